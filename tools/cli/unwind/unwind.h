/* SPDX-License-Identifier: GPL-2.0 */
/* From registers and stack bytes to frames: dwarf_unwind.c, or nodwarf.c. */
#ifndef VARWATCH_UNWIND_UNWIND_H
#define VARWATCH_UNWIND_UNWIND_H

#include "record/event.h"

/**
 * struct search - where binaries are looked for
 * @sysroot: the target's files, or NULL
 * @dirs: more directories, with binaries or debug files under any name
 * @nr_dirs: how many
 * @capture_dir: the capture's own directory, or NULL
 * @live: the record is fresh, so its pids can be looked up in /proc
 * @quiet: do not name missing binaries on standard error; the format does
 */
struct search {
	const char *sysroot;
	const char **dirs;
	size_t nr_dirs;
	const char *capture_dir;
	bool live;
	bool quiet;
};

/* The binaries that are open. They are kept from one event to the next. */
struct binaries;

struct binaries *binaries_new(const struct search *search);
void binaries_free(struct binaries *binaries);

/* Fills in each task's user frames, which are valid until the next call. */
void unwind_event(struct binaries *binaries, struct event *event);

/* For a stack that the unwinder could not follow past the end of the copy */
const char *cut_reason(const struct task *task);

#endif
