// SPDX-License-Identifier: GPL-2.0
/* Finding the tasks of a record by their ids. */
#include <string.h>

#include "cause.h"

static int32_t own_id(const struct task *task)
{
	return task->facts.own_tid ?: task->head.tid;
}

static int compare_with(const struct task *task, int32_t pid, int32_t own_tid)
{
	return compare((uint32_t)task->head.pid, (uint32_t)pid) ?:
	       compare((uint32_t)own_id(task), (uint32_t)own_tid);
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = *(struct task *const *)left, *b = *(struct task *const *)right;

	return compare_with(a, b->head.pid, own_id(b));
}

void roster_init(struct roster *roster, struct event *event)
{
	*roster = (struct roster){ .event = event };
	roster->tasks = event_alloc(event, event->nr_tasks, sizeof(*roster->tasks));
	for (size_t i = 0; i < event->nr_tasks; i++)
		roster->tasks[i] = &event->tasks[i];
	qsort(roster->tasks, event->nr_tasks, sizeof(*roster->tasks), compare_tasks);
}

/* The place of the first task that is not before these ids */
static size_t place_of(const struct roster *roster, int32_t pid, int32_t own_tid)
{
	size_t low = 0, high = roster->event->nr_tasks;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (compare_with(roster->tasks[middle], pid, own_tid) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct task **threads_of(const struct roster *roster, int32_t pid, size_t *count)
{
	const size_t first = place_of(roster, pid, 0);

	*count = place_of(roster, pid, -1) - first;
	return roster->tasks + first;
}

struct task *thread_by_own_id(const struct roster *roster, int32_t pid, int32_t own_tid)
{
	const size_t at = place_of(roster, pid, own_tid);

	if (at == roster->event->nr_tasks || compare_with(roster->tasks[at], pid, own_tid))
		return NULL;
	return roster->tasks[at];
}

/* How likely a thread is to be the one in its process that keeps another waiting */
static int suspicion(const struct task *task)
{
	const bool is_main = task->head.tid == task->head.pid;

	if (!task->wait)
		return (wants_cpu(task) ? 6 : 0) + is_main;
	switch (task->wait->kind) {
	case WAIT_CONDITION:
	case WAIT_SEMAPHORE:
	case WAIT_FUTEX:
	case WAIT_THREAD:
		return is_main;
	case WAIT_POLL:
		return 2 + is_main;
	case WAIT_TIMER:
		return 4 + is_main;
	default:
		return (is_lock_wait(task->wait) ? 8 : 6) + is_main;
	}
}

void set_holder_to_peer(const struct roster *roster, struct task *task)
{
	const struct peer *peer = &task->peer;
	struct wait *wait = task->wait;
	struct task *best = NULL, **threads;
	size_t count, awake = 0;

	threads = threads_of(roster, peer->pid, &count);
	for (size_t i = 0; i < count; i++) {
		if (threads[i] == task || (peer->tid && threads[i]->head.tid != peer->tid))
			continue;
		awake += threads[i]->head.state != VARWATCH_TASK_STOPPED;
		if (!best || suspicion(threads[i]) > suspicion(best))
			best = threads[i];
	}
	/* It is the process that has a descriptor or a child's id, and none of its threads. */
	wait->is_inferred |= peer->flags & PEER_GUESSED || awake > 1;
	if (best)
		wait->holder = party_of(best);
	else
		wait->holder = (struct party){
			peer->pid, peer->tid ?: peer->pid,
			memcpy(event_alloc(roster->event, sizeof(peer->comm) + 1, 1), peer->comm,
			       sizeof(peer->comm)), NULL
		};
}
