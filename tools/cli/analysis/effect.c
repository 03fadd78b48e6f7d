// SPDX-License-Identifier: GPL-2.0
/*
 * Telling varwatch's own effect from the state of the machine. A snapshot takes a
 * CPU, and the recorder runs and writes to the disk; neither is ever a finding.
 */
#include <string.h>

#include "analysis.h"
#include "base/util.h"

#define MAX_CPUS	8192

struct cpu {
	const struct task *running;
	const struct task *waiting[2];	/* the two with the best claims, of those not our own */
};

bool is_recorder(const struct event *event, int32_t pid)
{
	for (size_t i = 0; i < event->nr_recorders; i++)
		if (event->recorders[i] == pid)
			return true;
	return false;
}

static bool is_own(const struct event *event, const struct task *task)
{
	if (task->head.flags & VARWATCH_TASK_TARGET)
		return false;
	if (task->head.flags & VARWATCH_TASK_VARWATCH)
		return true;
	if (task->head.flags & VARWATCH_TASK_KTHREAD)
		return !strncmp(task->comm, "varwatch/", 9);
	if (is_recorder(event, task->head.pid))
		return true;
	/* Any program can take this name, so it counts only where there is nothing better. */
	return !event->nr_recorders && !strcmp(task->comm, "varwatch");
}

/* As a thread is while it copies its own stack for us, or forks */
static bool is_blocked_in_varwatch(const struct task *task)
{
	for (size_t i = 0; i < task->kernel.nr; i++) {
		const char *name = task->kernel.frames[i].symbol ?: "";

		if (!strncmp(name, "varwatch_", 9) || !strcmp(name, "copy_own_stack"))
			return task->head.state == VARWATCH_TASK_BLOCKED;
	}
	return false;
}

static void add_waiting(struct cpu *cpu, const struct task *task)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpu->waiting) && task; i++) {
		const struct task *other = cpu->waiting[i];

		if (!other || task->head.rt_priority > other->head.rt_priority) {
			cpu->waiting[i] = task;
			task = other;
		}
	}
}

/*
 * The CPUs are asked first, and the other tasks looked at later. A kernel thread of
 * ordinary priority works in short bursts, so one that was seen much earlier has
 * probably finished, or has itself been waiting for the snapshot ever since.
 */
static bool is_stale(const struct task *rival, const struct task *task)
{
	return rival->head.flags & VARWATCH_TASK_KTHREAD && !rival->head.rt_priority &&
	       task->head.time_ns > rival->head.time_ns + NSEC_PER_MSEC;
}

static void judge_runnable(const struct event *event, struct task *task, const struct cpu *cpu)
{
	const struct task *other = cpu->waiting[cpu->waiting[0] == task];
	/* Only the kernel that came with this recorder says when a CPU was free. */
	const bool knows_recorders = event->nr_recorders;

	if (task->head.flags & VARWATCH_TASK_CPU_FREE) {
		task->delay = DELAY_OURS;
	} else if (cpu->running && !cpu->running->own && !is_stale(cpu->running, task)) {
		task->delay = DELAY_REAL;
		task->rival = cpu->running;
	} else if (knows_recorders && other && other->head.rt_priority >= task->head.rt_priority) {
		/* We took the CPU, but from a task that would have kept it. */
		task->delay = DELAY_REAL;
		task->rival = other;
	} else if (cpu->running && cpu->running->own) {
		task->delay = DELAY_OURS;
	} else if (knows_recorders && !(event->system.flags & VARWATCH_SYSTEM_ALL_TASKS)) {
		task->delay = DELAY_REAL;
	} else {
		task->delay = DELAY_UNKNOWN;
	}
}

void find_own_effect(struct event *event)
{
	struct task *end;
	struct cpu *cpus;
	size_t nr = 0;

	if (!event->nr_tasks)
		return;
	end = event->tasks + event->nr_tasks;
	for (struct task *task = event->tasks; task < end; task++)
		if (task->head.cpu < MAX_CPUS && task->head.cpu >= nr)
			nr = task->head.cpu + 1;
	cpus = event_alloc(event, nr, sizeof(*cpus));
	for (struct task *task = event->tasks; task < end; task++) {
		task->own = is_own(event, task);
		if (is_blocked_in_varwatch(task))
			task->delay = DELAY_OURS;
		if (task->head.cpu >= nr)
			continue;
		if (task->head.state == VARWATCH_TASK_RUNNING && !cpus[task->head.cpu].running)
			cpus[task->head.cpu].running = task;
		else if (wants_cpu(task) && !task->own)
			add_waiting(&cpus[task->head.cpu], task);
	}
	for (struct task *task = event->tasks; task < end; task++)
		if (task->head.state == VARWATCH_TASK_RUNNABLE)
			judge_runnable(event, task, task->head.cpu < nr ? &cpus[task->head.cpu] :
									  &(struct cpu){});
}
