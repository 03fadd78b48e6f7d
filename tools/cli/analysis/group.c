// SPDX-License-Identifier: GPL-2.0
/* Grouping tasks that are in the same place, and putting the telling ones first. */
#include <string.h>

#include "cause.h"

/* From the most likely to explain an incident; all but the last three are the target's. */
enum rank { ORIGIN, RUNNABLE, BLOCKED, CONTENDING, RUNNING, SLEEPING, IDLING, ON_CPU, OTHER, OWN };

static enum rank rank(const struct task *task)
{
	if (task->head.flags & VARWATCH_TASK_ORIGIN)
		return ORIGIN;
	if (task->own)
		return OWN;
	if (!(task->head.flags & VARWATCH_TASK_TARGET))
		return task->head.state == VARWATCH_TASK_RUNNING ? ON_CPU : OTHER;
	/* But for us it would have been running. */
	if (task->delay != DELAY_REAL)
		return RUNNING;
	switch (task->head.state) {
	case VARWATCH_TASK_RUNNABLE:
		return RUNNABLE;
	case VARWATCH_TASK_BLOCKED:
		return BLOCKED;
	case VARWATCH_TASK_RUNNING:
		return RUNNING;
	}
	if (!task->wait || !is_futex_wait(task->wait))
		return SLEEPING;
	return is_lock_wait(task->wait) ? CONTENDING : IDLING;
}

static int compare_stacks(const struct stack *a, const struct stack *b)
{
	int order = compare(a->nr, b->nr);

	for (size_t i = 0; i < a->nr && !order; i++)
		order = compare(a->frames[i].address, b->frames[i].address);
	return order;
}

/* A task that has or wants a CPU is told apart by which, and by its claim to it. */
static uint64_t cpu_claim(const struct task *task)
{
	const struct varwatch_task *head = &task->head;

	if (!wants_cpu(task))
		return 0;
	return (uint64_t)head->cpu << 24 | head->policy << 16 | head->rt_priority << 8 |
	       (uint8_t)head->nice;
}

static int compare_waits(const struct task *a, const struct task *b)
{
	if (!a->wait || !b->wait)
		return compare(!a->wait, !b->wait);
	return compare(a->wait->kind, b->wait->kind) ?:
	       strcmp(a->wait->name ?: "", b->wait->name ?: "") ?:
	       is_lock_wait(a->wait) ? compare(a->wait->address, b->wait->address) : 0;
}

static int compare_places(const struct task *a, const struct task *b)
{
	return compare(rank(a), rank(b)) ?: compare(a->head.state, b->head.state) ?:
	       compare(a->delay, b->delay) ?: compare(cpu_claim(a), cpu_claim(b)) ?:
	       strcmp(a->user.cut ?: "", b->user.cut ?: "") ?:
	       compare_stacks(&a->user, &b->user) ?: compare_stacks(&a->kernel, &b->kernel) ?:
	       compare_waits(a, b) ?: a->user.nr ? compare(a->head.pid, b->head.pid) : 0;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = *(const struct task **)left, *b = *(const struct task **)right;

	return compare_places(a, b) ?: compare(b->prominence, a->prominence) ?:
	       compare(a->head.tid, b->head.tid);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return compare(rank(*b->tasks) == ORIGIN, rank(*a->tasks) == ORIGIN) ?:
	       compare((*b->tasks)->prominence, (*a->tasks)->prominence) ?:
	       compare(rank(*a->tasks), rank(*b->tasks)) ?: compare(b->nr, a->nr) ?:
	       compare((*a->tasks)->head.tid, (*b->tasks)->head.tid);
}

void group_tasks(struct event *event)
{
	const struct task **sorted = event_alloc(event, event->nr_tasks, sizeof(*sorted));
	struct group *groups = event_alloc(event, event->nr_tasks, sizeof(*groups));
	size_t nr = 0;

	for (size_t i = 0; i < event->nr_tasks; i++)
		sorted[i] = &event->tasks[i];
	qsort(sorted, event->nr_tasks, sizeof(*sorted), compare_tasks);
	for (size_t i = 0; i < event->nr_tasks; i++) {
		if (!i || compare_places(sorted[i - 1], sorted[i]))
			groups[nr++].tasks = &sorted[i];
		groups[nr - 1].nr++;
	}
	qsort(groups, nr, sizeof(*groups), compare_groups);
	event->groups = groups;
	event->nr_groups = nr;
}
