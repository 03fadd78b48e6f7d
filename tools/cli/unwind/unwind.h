/* SPDX-License-Identifier: GPL-2.0 */
/* From registers and stack bytes to frames: dwarf_unwind.c, or nodwarf.c. */
#ifndef VARWATCH_UNWIND_UNWIND_H
#define VARWATCH_UNWIND_UNWIND_H

#include "program/program.h"
#include "record/event.h"

/* The binaries that are open. They are kept from one event to the next. */
struct binaries;

struct binaries *binaries_new(const struct file_search *search);
const struct file_search *binaries_search(const struct binaries *binaries);
void binaries_free(struct binaries *binaries);

/* Fills in each task's user frames, which are valid until the next call. */
void unwind_event(struct binaries *binaries, struct event *event);
/* Likewise for one more task with user registers, which is not in the snapshot */
void unwind_task(struct binaries *binaries, const struct event *event, struct task *task);

/* The variable, down to a member such as "cache.lock", that @task has at @address; or NULL */
const char *variable_name(struct binaries *binaries, struct event *event, const struct task *task,
			  uint64_t address);

/* For a stack that the unwinder could not follow past the end of the copy */
const char *cut_reason(const struct task *task);

#endif
