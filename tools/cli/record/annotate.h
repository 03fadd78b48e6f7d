/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_RECORD_ANNOTATE_H
#define VARWATCH_RECORD_ANNOTATE_H

#include "build.h"

/* The files whose digests have been taken */
struct known_files {
	void *tree;
	size_t count;
};

/* The declared watches, and what else lasts from record to record. All zeros is empty. */
struct labels {
	void *tree;
	struct known_files files;
};

void labels_add(struct labels *labels, const struct watch_label *watch);
void labels_remove(struct labels *labels, uint32_t id);
void labels_clear(struct labels *labels);

/*
 * A copy of a kernel record that stands alone, or NULL if it is malformed.
 * A watch that has ended stays in @labels, as its last trigger may come later.
 * The caller frees the result.
 */
struct varwatch_record *annotate(struct labels *labels, const struct varwatch_record *record);

/*
 * identify.c. Sets @mapping's build ID if its file has one, and else @digest, whose
 * size is 0 if the file that was mapped can no longer be read.
 */
void identify_file(struct known_files *files, struct varwatch_mapping *mapping, const char *path,
		   struct digest *digest);
void forget_files(struct known_files *files);

/* jit.c. Writes what perf maps say about the addresses on the stacks of @event. */
void add_jit_names(FILE *f, const struct event *event);

#endif
