/* SPDX-License-Identifier: GPL-2.0 */
/* Within the snapshot layer: dumps of tasks, and what gathers them. */
#ifndef _VARWATCH_SNAPSHOT_DUMP_H
#define _VARWATCH_SNAPSHOT_DUMP_H

#include <linux/ptrace.h>

#include "snapshot.h"

#define VARWATCH_MAX_FRAMES	64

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
 * @stack_addr: where @stack was copied from
 * @stack_len: bytes in @stack
 * @stack_cut: VARWATCH_CUT_*, why there are no more
 * @stack: a copy of its user stack; whoever owns the dump provides the room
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
	unsigned long stack_addr;
	u32 stack_len;
	u32 stack_cut;
	u8 *stack;
};

/* dump.c */
bool varwatch_is_blocked(struct task_struct *task);
bool varwatch_dump_task(struct varwatch_dump *dump, struct task_struct *task, bool kernel);
void varwatch_dump_interrupted(struct varwatch_dump *dump);
unsigned long varwatch_switches(struct task_struct *task);
void varwatch_dump_release(struct varwatch_dump *dump);
struct varwatch_dump *varwatch_dump_origin(struct task_struct *task, u32 stack_bytes);
void varwatch_dump_free(struct varwatch_dump *dump);
bool varwatch_dump_copy_stack(struct varwatch_dump *dump, u32 size);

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

/* symbols.c */
void varwatch_add_symbols(struct varwatch_draft *draft, struct varwatch_session *session);

#endif /* _VARWATCH_SNAPSHOT_DUMP_H */
