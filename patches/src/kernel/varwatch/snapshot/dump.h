/* SPDX-License-Identifier: GPL-2.0 */
/* Within the snapshot layer: dumps of tasks, and what gathers them. */
#ifndef _VARWATCH_SNAPSHOT_DUMP_H
#define _VARWATCH_SNAPSHOT_DUMP_H

#include <linux/ptrace.h>
#include <linux/sizes.h>

#include "snapshot.h"

#define VARWATCH_MAX_FRAMES	64

/**
 * struct varwatch_stack_part - a stretch of a user stack that has been copied
 * @addr: where it begins
 * @len: its bytes
 * @cut: VARWATCH_CUT_*, why there are no more
 */
struct varwatch_stack_part {
	unsigned long addr;
	u32 len;
	u32 cut;
};

/**
 * struct varwatch_dump - one task, caught at one moment
 * @info: its state; the ids are filled in when it is written to a record
 * @task: referenced; NULL if the dump is empty
 * @tid: referenced
 * @pid: referenced
 * @nr_frames: in @frames
 * @has_kernel_regs: @kernel_regs is valid
 * @has_user_regs: @user_regs is valid
 * @compat: they are those of a 32-bit program
 * @switches: of @task, when it was caught off the CPU
 * @frames: its kernel stack
 * @kernel_regs: where it was interrupted
 * @user_regs: where it entered the kernel
 * @wait: what it waits for, as far as that must be read while it is held still
 * @inner: the live end of its user stack
 * @outer: a second part of that stack, if one was wanted and is needed
 * @stack: the bytes of @inner, and from the next multiple of 8 those of @outer.
 *	Whoever owns the dump provides the room.
 */
struct varwatch_dump {
	struct varwatch_task info;
	struct task_struct *task;
	struct pid *tid;
	struct pid *pid;
	unsigned int nr_frames;
	bool has_kernel_regs;
	bool has_user_regs;
	bool compat;
	unsigned long switches;
	unsigned long frames[VARWATCH_MAX_FRAMES];
	struct pt_regs kernel_regs;
	struct pt_regs user_regs;
	struct varwatch_wait wait;
	struct varwatch_stack_part inner;
	struct varwatch_stack_part outer;
	u8 *stack;
};

static inline bool varwatch_wants_causes(struct varwatch_session *session)
{
	return IS_ENABLED(CONFIG_VARWATCH_CAUSES) && (session->flags & VARWATCH_S_CAUSES);
}

/* The most that @session is given of the live end of a user stack */
static inline u32 varwatch_inner_bytes(struct varwatch_session *session)
{
	return IS_ENABLED(CONFIG_VARWATCH_USER_STACKS) ? session->user_stack_bytes : 0;
}

/* The most that @session is given of the outer part of a user stack */
static inline u32 varwatch_outer_bytes(struct varwatch_session *session)
{
	if (!varwatch_wants_causes(session))
		return 0;
	return min_t(u32, varwatch_inner_bytes(session), SZ_16K);
}

/* dump.c */
bool varwatch_is_blocked(struct task_struct *task);
bool varwatch_dump_task(struct varwatch_dump *dump, struct task_struct *task, bool kernel);
void varwatch_dump_interrupted(struct varwatch_dump *dump);
unsigned long varwatch_switches(struct task_struct *task);
void varwatch_dump_release(struct varwatch_dump *dump);
struct varwatch_dump *varwatch_dump_origin(struct task_struct *task, u32 inner_bytes,
					   u32 outer_bytes);
void varwatch_dump_free(struct varwatch_dump *dump);

/* user_stack.c */
#ifdef CONFIG_VARWATCH_USER_STACKS
bool varwatch_dump_copy_stack(struct varwatch_dump *dump, u32 inner_bytes, u32 outer_bytes);
#else
static inline bool varwatch_dump_copy_stack(struct varwatch_dump *dump, u32 inner_bytes,
					    u32 outer_bytes)
{
	return true;
}
#endif

/* wait.c */
void varwatch_dump_wait(struct varwatch_dump *dump, struct task_struct *task);
bool varwatch_add_wait(struct varwatch_draft *draft, struct varwatch_session *session,
		       struct varwatch_dump *dump, bool has_regs, bool has_memory);

/* mapping.c */
bool varwatch_put_path(struct varwatch_draft *draft, void *body, struct varwatch_session *session,
		       struct vm_area_struct *vma);

/* cpus.c */
int varwatch_cpus_start(bool privileged);
void varwatch_cpus_stop(bool privileged);
void varwatch_cpus_ask(struct varwatch_link *link, u64 since);
bool varwatch_cpu_ask(int cpu, struct varwatch_link *link, u64 since);
struct varwatch_dump *varwatch_cpu_answer(int cpu, bool privileged, u64 since);
bool varwatch_cpu_is_contended(int cpu, bool privileged);
bool varwatch_cpu_copy_stack(int cpu, bool privileged, bool last_try);
void varwatch_cpus_forget(bool privileged);

/* snapshot.c */
struct varwatch_system *varwatch_snapshot(struct varwatch_link *link, struct varwatch_dump *origin,
					  u64 time, struct varwatch_draft *draft);

#endif /* _VARWATCH_SNAPSHOT_DUMP_H */
