/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_ANNOTATE_H
#define VARWATCH_ANNOTATE_H

#include "build.h"

/* The declared watches. All zeros is the empty set. */
struct labels {
	void *tree;
};

void labels_add(struct labels *labels, const struct output_watch *watch);
void labels_remove(struct labels *labels, uint32_t id);
void labels_clear(struct labels *labels);

/*
 * A copy of a kernel record that stands alone, or NULL if it is malformed.
 * A watch that has ended stays in @labels, as its last trigger may come later.
 * The caller frees the result.
 */
struct varwatch_record *annotate(struct labels *labels, const struct varwatch_record *record);

#endif /* VARWATCH_ANNOTATE_H */
