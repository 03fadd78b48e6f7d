/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_ANNOTATE_H
#define VARWATCH_ANNOTATE_H

#include "record.h"

/* The declared watches. All zeros is the empty set. */
struct labels {
	void *tree;
};

void labels_add(struct labels *labels, const struct output_watch *watch);
void labels_remove(struct labels *labels, uint32_t id);
void labels_clear(struct labels *labels);

/*
 * A copy of a kernel record that stands alone, or NULL if it is malformed.
 * Watches whose end it tells of leave @labels. The caller frees the result.
 */
struct varwatch_record *annotate(struct labels *labels, const struct varwatch_record *record);

/* A record of one section, stamped with the time. The caller frees it. */
struct varwatch_record *make_record(unsigned int type, int32_t pid, const struct section *section);

#endif /* VARWATCH_ANNOTATE_H */
