/* SPDX-License-Identifier: GPL-2.0 */
/* What an event shows, apart from how any format puts it. */
#ifndef VARWATCH_ANALYSIS_ANALYSIS_H
#define VARWATCH_ANALYSIS_ANALYSIS_H

#include "record/event.h"

/* Tasks that are in the same state at the same place */
struct group {
	const struct task **tasks;
	size_t nr;
};

/* effect.c. Sets each task's @own, @delay and @rival. */
void find_own_effect(struct event *event);
bool is_recorder(const struct event *event, int32_t pid);

/* group.c */
void group_tasks(struct event *event);

/* query.c */
/* The target's name, or NULL if the snapshot has none of its threads */
const char *target_name(const struct event *event);
/* From the auxiliary vector of the target; 0 if the record lacks it */
uint64_t target_auxv(const struct event *event, uint64_t type);
const struct arch *target_arch(const struct event *event);
bool in_python(const struct frame *frame);
/* Whether it is in the library or interpreter of a language, and not in the program */
bool in_runtime(const struct frame *frame);
/* The innermost frame of the program's own code, or else the innermost of all */
const struct frame *own_frame(const struct task *task);
/* How often the *@period frames from @at repeat after themselves; 0 if hardly. */
size_t frame_repeats(const struct stack *stack, size_t at, size_t *period);
uint64_t suggested_stack_size(const struct varwatch_stack *stack);
/* Whether @hit->head.old_value is what the variable held just before */
bool hit_has_old_value(const struct hit *hit);
/* Whether @hit->head.other is the value of the right side */
bool hit_has_other(const struct hit *hit);
/* For a hit with a duration: false if that may have been under way before the first sample */
bool hit_saw_beginning(const struct hit *hit);
/* The system call in which the kernel made the store, or NULL */
const char *hit_syscall_name(const struct hit *hit);
/* Where the variable was: past the pointers, if any lead to it. 0 if that is not known. */
uint64_t hit_address(const struct hit *hit);
/* Whether it is known to have made the store, gone too deep or crashed */
bool caused_event(const struct task *task);
/* That task, or NULL */
const struct task *origin_of(const struct event *event);
/* The one that it is in, or NULL. A suffix such as ".isra.0" may follow the name. */
const char *system_call(const struct task *task);
/* Whether a function on its kernel stack has @part in its name */
bool in_kernel_function(const struct task *task, const char *part);
/* The task that was on @cpu, or NULL */
const struct task *running_on(const struct event *event, uint32_t cpu);

#endif
