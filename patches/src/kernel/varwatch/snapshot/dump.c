// SPDX-License-Identifier: GPL-2.0
/* varwatch: catching one task as it is: state, registers and stacks. */
#include <linux/cgroup.h>
#include <linux/sched/loadavg.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "../base/arch.h"
#include "dump.h"

/* If this is the same later, and the task is not on a CPU, it has not run in between. */
unsigned long varwatch_switches(struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* With PREEMPT_RT a task sleeps for a spinlock, in a state that does not count as load. */
bool varwatch_is_blocked(struct task_struct *task)
{
	if (!(varwatch_task_state(task) & TASK_RTLOCK_WAIT))
		return task_contributes_to_load(task);
	/* Without the scheduler's locks, this is a hint. */
	return !data_race(task_is_runnable(task));
}

static u8 state_of(struct task_struct *task)
{
	unsigned int state = varwatch_task_state(task);

	if (task_curr(task))
		return VARWATCH_TASK_RUNNING;
	if (varwatch_is_blocked(task))
		return VARWATCH_TASK_BLOCKED;
	if (task_is_runnable(task) || (state & (TASK_WAKING | TASK_NEW)))
		return VARWATCH_TASK_RUNNABLE;
	if (state & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN) || cgroup_task_frozen(task))
		return VARWATCH_TASK_STOPPED;
	return VARWATCH_TASK_SLEEPING;
}

static void save_user_regs(struct varwatch_dump *dump, struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);

	/* A task that the kernel started has none until its first exec. */
	if (varwatch_has_user_mode(task) && regs && user_mode(regs)) {
		dump->user_regs = *regs;
		dump->compat = varwatch_is_compat(task, regs);
		dump->has_user_regs = true;
	}
}

/* The task is the caller, or is held still. */
static void describe(struct varwatch_dump *dump, struct task_struct *task)
{
	struct varwatch_task *info = &dump->info;

	varwatch_describe_task(info, task);
	info->state = state_of(task);

	dump->nr_frames = 0;
	dump->inner = (struct varwatch_stack_part) { .cut = VARWATCH_CUT_SIZE };
	dump->outer.len = 0;
	dump->has_kernel_regs = false;
	dump->has_user_regs = false;
	dump->switches = varwatch_switches(task);

	/* The registers of a task that is on another CPU mean nothing. */
	if (task == current || info->state != VARWATCH_TASK_RUNNING)
		save_user_regs(dump, task);
	if (IS_ENABLED(CONFIG_VARWATCH_CAUSES))
		varwatch_dump_wait(dump, task);
}

static void hold(struct varwatch_dump *dump, struct task_struct *task)
{
	rcu_read_lock();
	if (pid_alive(task)) {
		dump->tid = get_pid(task_pid(task));
		dump->pid = get_pid(task_tgid(task));
	}
	rcu_read_unlock();
	dump->task = get_task_struct(task);
}

/* Empties the dump. Process context. */
void varwatch_dump_release(struct varwatch_dump *dump)
{
	if (!dump->task)
		return;
	put_task_struct(dump->task);
	put_pid(dump->tid);
	put_pid(dump->pid);
	dump->task = NULL;
	dump->tid = NULL;
	dump->pid = NULL;
}

/* Fills an empty dump with the task that this interrupt came upon. Interrupt context. */
void varwatch_dump_interrupted(struct varwatch_dump *dump)
{
	struct pt_regs *regs = varwatch_irq_regs();

	hold(dump, current);
	describe(dump, current);

	if (!regs) {
		dump->nr_frames = stack_trace_save(dump->frames, VARWATCH_MAX_FRAMES, 0);
	} else if (user_mode(regs)) {
		dump->info.flags |= VARWATCH_TASK_IN_USER;
	} else {
		dump->kernel_regs = *regs;
		dump->has_kernel_regs = true;
		dump->nr_frames = varwatch_save_irq_stack(regs, dump->frames, VARWATCH_MAX_FRAMES);
	}
	dump->info.time_ns = ktime_get_ns();
}

struct still_call {
	struct varwatch_dump *dump;
	bool kernel;
};

/* Under the scheduler's locks. Returns whether the task is off the CPU. */
static int dump_still(struct task_struct *task, void *arg)
{
	struct still_call *call = arg;
	struct varwatch_dump *dump = call->dump;

	describe(dump, task);
	if (dump->info.state == VARWATCH_TASK_RUNNING)
		return false;

	if (call->kernel)
		dump->nr_frames = varwatch_save_stack(task, dump->frames, VARWATCH_MAX_FRAMES);
	return true;
}

/**
 * varwatch_dump_task - catch a task without interrupting it
 * @dump: empty; it is filled unless the task is dead
 * @task: the task
 * @kernel: unwind its kernel stack
 *
 * Return: false if it is dead, or is on a CPU and so has given only its state.
 */
bool varwatch_dump_task(struct varwatch_dump *dump, struct task_struct *task, bool kernel)
{
	struct still_call call = { dump, kernel };
	bool still;

	if (READ_ONCE(task->exit_state) || !try_get_task_stack(task))
		return false;

	hold(dump, task);
	still = task_call_func(task, dump_still, &call);
	dump->info.time_ns = ktime_get_ns();
	put_task_stack(task);
	return still;
}

/**
 * varwatch_dump_origin - catch the thread that caused an event, before it moves on
 * @task: the caller, on its way back to user mode; or a task that is off the CPU
 * @inner_bytes: how much to keep of the live end of its user stack
 * @outer_bytes: and of the outer part
 *
 * Return: a dump for varwatch_dump_free(), or NULL. The snapshot then shows the
 * thread as it finds it.
 */
struct varwatch_dump *varwatch_dump_origin(struct task_struct *task, u32 inner_bytes,
					   u32 outer_bytes)
{
	struct varwatch_dump *dump;

	dump = kvmalloc(sizeof(*dump) + inner_bytes + outer_bytes, VARWATCH_GFP);
	if (!dump)
		return NULL;
	memset(dump, 0, sizeof(*dump));
	dump->stack = (u8 *)(dump + 1);

	if (task == current) {
		hold(dump, task);
		describe(dump, task);
		dump->info.flags |= VARWATCH_TASK_IN_USER;
		dump->info.time_ns = ktime_get_ns();
	} else if (!varwatch_dump_task(dump, task, true)) {
		varwatch_dump_free(dump);
		return NULL;
	}

	dump->info.flags |= VARWATCH_TASK_ORIGIN;
	varwatch_dump_copy_stack(dump, inner_bytes, outer_bytes);
	return dump;
}

void varwatch_dump_free(struct varwatch_dump *dump)
{
	if (dump)
		varwatch_dump_release(dump);
	kvfree(dump);
}

bool varwatch_add_regs(struct varwatch_draft *draft, u16 type, struct pt_regs *regs, bool compat)
{
	struct varwatch_regs *head;
	u64 *to;
	int i;

	BUILD_BUG_ON(VARWATCH_NR_REGS * sizeof(long) > sizeof(*regs));

	head = varwatch_section_add(draft, type, sizeof(*head), VARWATCH_NR_REGS * sizeof(u64));
	if (!head)
		return false;

	head->pc = instruction_pointer(regs);
	head->sp = type == VARWATCH_SECTION_KERNEL_REGS ? varwatch_kernel_sp(regs) :
							  user_stack_pointer(regs);
	head->machine = ELF_ARCH;
	head->flags = compat ? VARWATCH_REGS_COMPAT : 0;
	for (i = 0, to = (u64 *)(head + 1); i < VARWATCH_NR_REGS; i++)
		to[i] = varwatch_reg(regs, i);
	return true;
}
