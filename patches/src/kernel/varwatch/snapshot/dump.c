// SPDX-License-Identifier: GPL-2.0
/* varwatch: catching one task as it is: state, registers and stacks. */
#include <linux/cgroup.h>
#include <linux/sched/loadavg.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "../base/arch.h"
#include "../internal.h"

/* If this is the same later, and the task is not on a CPU, it has not run in between. */
unsigned long varwatch_switches(struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* With PREEMPT_RT a task sleeps for a spinlock, in a state that does not count as load. */
bool varwatch_is_blocked(struct task_struct *task)
{
	return task_contributes_to_load(task) ||
	       ((READ_ONCE(task->__state) & TASK_RTLOCK_WAIT) && !data_race(task_is_runnable(task)));
}

static u8 state_of(struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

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

/* The task is the caller, or is held still. */
static void describe(struct varwatch_probe *probe, struct task_struct *task)
{
	struct varwatch_task *info = &probe->info;

	*info = (struct varwatch_task) {
		.cpu = task_cpu(task),
		.flags = READ_ONCE(task->flags) & PF_KTHREAD ? VARWATCH_TASK_KTHREAD : 0,
		.state = state_of(task),
		.policy = task->policy,
		.rt_priority = task->rt_priority,
		.nice = task_nice(task),
	};
	if (varwatch_is_worker(task))
		info->flags |= VARWATCH_TASK_VARWATCH;
	/* Not get_task_comm(): its lock sleeps on PREEMPT_RT. The last byte stays NUL. */
	data_race(memcpy(info->comm, task->comm, sizeof(info->comm) - 1));

	probe->nr_frames = 0;
	probe->stack_len = 0;
	probe->stack_cut = VARWATCH_CUT_SIZE;
	probe->has_kernel_regs = false;
	probe->has_user_regs = false;
	probe->switches = varwatch_switches(task);
}

static void save_user_regs(struct varwatch_probe *probe, struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);

	/* A task that the kernel started has none until its first exec. */
	if (varwatch_has_user_mode(task) && regs && user_mode(regs)) {
		probe->user_regs = *regs;
		probe->compat = varwatch_is_compat(task, regs);
		probe->has_user_regs = true;
	}
}

static void hold(struct varwatch_probe *probe, struct task_struct *task)
{
	rcu_read_lock();
	if (pid_alive(task)) {
		probe->tid = get_pid(task_pid(task));
		probe->pid = get_pid(task_tgid(task));
	}
	rcu_read_unlock();
	probe->task = get_task_struct(task);
}

/* Empties the probe. Process context. */
void varwatch_probe_release(struct varwatch_probe *probe)
{
	if (!probe->task)
		return;
	put_task_struct(probe->task);
	put_pid(probe->tid);
	put_pid(probe->pid);
	probe->task = NULL;
	probe->tid = NULL;
	probe->pid = NULL;
}

/* Fills an empty probe with the task that this interrupt came upon. Interrupt context. */
void varwatch_probe_interrupted(struct varwatch_probe *probe)
{
	struct pt_regs *regs = varwatch_irq_regs();

	hold(probe, current);
	describe(probe, current);
	save_user_regs(probe, current);

	if (!regs) {
		probe->nr_frames = stack_trace_save(probe->frames, VARWATCH_MAX_FRAMES, 0);
	} else if (user_mode(regs)) {
		probe->info.flags |= VARWATCH_TASK_IN_USER;
	} else {
		probe->kernel_regs = *regs;
		probe->has_kernel_regs = true;
		probe->nr_frames = stack_trace_save_regs(regs, probe->frames,
							 VARWATCH_MAX_FRAMES, 0);
	}
	probe->info.time_ns = ktime_get_ns();
}

struct still_call {
	struct varwatch_probe *probe;
	bool kernel;
};

/* Under the scheduler's locks. Returns whether the task is off the CPU. */
static int probe_still(struct task_struct *task, void *arg)
{
	struct still_call *call = arg;
	struct varwatch_probe *probe = call->probe;

	describe(probe, task);
	if (probe->info.state == VARWATCH_TASK_RUNNING)
		return false;

	save_user_regs(probe, task);
	if (call->kernel)
		probe->nr_frames = varwatch_save_stack(task, probe->frames, VARWATCH_MAX_FRAMES);
	return true;
}

/**
 * varwatch_probe_task - catch a task without interrupting it
 * @probe: empty; it is filled unless the task is dead
 * @task: the task
 * @kernel: unwind its kernel stack
 *
 * Return: false if it is dead, or is on a CPU and so has given only its state.
 */
bool varwatch_probe_task(struct varwatch_probe *probe, struct task_struct *task, bool kernel)
{
	struct still_call call = { probe, kernel };
	bool still;

	if (READ_ONCE(task->exit_state) || !try_get_task_stack(task))
		return false;

	hold(probe, task);
	still = task_call_func(task, probe_still, &call);
	probe->info.time_ns = ktime_get_ns();
	put_task_stack(task);
	return still;
}

/* Fills @probe->stack, up to @size bytes. Returns false if it is worth another try. */
bool varwatch_probe_copy_stack(struct varwatch_probe *probe, u32 size)
{
	if (!probe->has_user_regs)
		return true;

	varwatch_copy_stack(probe, size);
	return probe->stack_cut != VARWATCH_CUT_LOCKED;
}

/**
 * varwatch_probe_origin - catch the thread that caused an event, before it moves on
 * @task: the caller, on its way back to user mode; or a task that is off the CPU
 * @stack_bytes: how much of its user stack to keep
 *
 * Return: a probe for varwatch_probe_free(), or NULL. The snapshot then shows the
 * thread as it finds it.
 */
struct varwatch_probe *varwatch_probe_origin(struct task_struct *task, u32 stack_bytes)
{
	struct varwatch_probe *probe;

	probe = kvmalloc(sizeof(*probe) + stack_bytes, VARWATCH_GFP);
	if (!probe)
		return NULL;
	memset(probe, 0, sizeof(*probe));
	probe->stack = (u8 *)(probe + 1);

	if (task == current) {
		hold(probe, task);
		describe(probe, task);
		save_user_regs(probe, task);
		probe->info.flags |= VARWATCH_TASK_IN_USER;
		probe->info.time_ns = ktime_get_ns();
	} else if (!varwatch_probe_task(probe, task, true)) {
		varwatch_probe_free(probe);
		return NULL;
	}

	probe->info.flags |= VARWATCH_TASK_ORIGIN;
	varwatch_probe_copy_stack(probe, stack_bytes);
	return probe;
}

void varwatch_probe_free(struct varwatch_probe *probe)
{
	if (probe)
		varwatch_probe_release(probe);
	kvfree(probe);
}
