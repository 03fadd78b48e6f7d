// SPDX-License-Identifier: GPL-2.0
/*
 * From waits to causes. Each thread of the target is a possible victim. Its wait is
 * followed from holder to holder, and then judged by two things.
 *
 * One is its kind. Nobody wants to wait for a lock, a disk or a CPU, so that is a
 * *hindrance* in itself. But a healthy thread spends its life waiting for input or for a
 * timer, so such an *ordinary* wait counts only if it began just as the variable went wrong.
 *
 * The other is its time. A wait that is much younger or older than the fault is not its
 * cause. A wrong cause is worse than none, so whatever is doubtful is left out.
 */
#include <sched.h>
#include <string.h>

#include "cause.h"

#define MAX_CAUSES	4
/* Shorter waits are part of normal work. */
#define MIN_WAIT_NS	(10 * NSEC_PER_MSEC)
#define LONG_WAIT_NS	(50 * NSEC_PER_MSEC)	/* without an onset to compare with */
#define POLICY_DEADLINE	6

/* How well a cause explains the trigger, from the best down */
enum merit { AT_ONSET, DURING, ORDINARY, SPINNING, ASLEEP, DOUBTFUL, NO_MERIT };

struct candidate {
	struct cause cause;
	enum merit merit;
	uint64_t distance_ns;	/* of its wait from the onset */
	int32_t root;		/* candidates with the same one have the same cause */
};

const char *cause_kind_name(const struct cause *cause)
{
	return nth_name("deadlock\0lock\0priority_inversion\0cpu\0io\0memory\0peer\0throttled\0"
			"stopped\0loop\0sleep\0interrupts\0", cause->kind);
}

int priority_of(const struct varwatch_task *task)
{
	switch (task->policy) {
	case POLICY_DEADLINE:
		return 200;
	case SCHED_FIFO:
	case SCHED_RR:
		return 100 + task->rt_priority;
	case SCHED_IDLE:
		return 0;
	}
	return 20 - task->nice;
}

static int priority(const struct task *task)
{
	return priority_of(&task->head);
}

static bool has_times(const struct task *task)
{
	return task->facts.since_ns;
}

static bool is_hindrance(const struct task *task)
{
	switch (task->wait->kind) {
	case WAIT_PIPE:
	case WAIT_SOCKET:
	case WAIT_POLL:
		return task->peer.flags & PEER_WRITING;
	case WAIT_FILE:
		return task->head.state == VARWATCH_TASK_BLOCKED || task->peer.flags & PEER_WRITING;
	case WAIT_PAGE:
	case WAIT_MEMORY:
	case WAIT_CPU:
	case WAIT_QUOTA:
	case WAIT_STOP:
	case WAIT_FREEZE:
		return true;
	default:
		return is_lock_wait(task->wait);
	}
}

/* Whether a holder's own wait is worth following */
static bool is_stuck(const struct task *holder, const struct task *waiter)
{
	if (!holder->wait || !holder->wait->holder.pid)
		return false;
	if (holder->wait->kind == WAIT_CPU)
		return priority(holder->rival) > priority(holder) &&
		       (!has_times(holder) || waited_ns(holder) >= MIN_WAIT_NS);
	/* What a debugger waits for is no part of the program's fault. */
	return waiter->wait->kind != WAIT_STOP;
}

bool is_in_chain(const struct cause *cause, const struct party *party)
{
	for (size_t i = 0; i < cause->length; i++)
		if (cause->chain[i].tid == party->tid)
			return true;
	return false;
}

/* Returns whether the chain closes into a cycle. */
static bool follow(struct cause *cause, struct task *task)
{
	cause->chain[cause->length++] = party_of(task);
	for (;;) {
		const struct wait *wait = task->wait;
		struct task *holder = wait->holder.task;

		if (!wait->holder.pid || cause->length == MAX_CHAIN)
			return false;
		cause->is_inferred |= wait->is_inferred;
		if (is_in_chain(cause, &wait->holder))
			return wait->kind != WAIT_CPU;
		cause->chain[cause->length++] = wait->holder;
		if (!holder || wait->kind == WAIT_CPU || wait->holder_forked ||
		    !is_stuck(holder, task))
			return false;
		task = holder;
	}
}

/* A thread that has waited since it was born has never moved the variable. */
static bool began_at_onset(const struct onset *onset, const struct task *task)
{
	const struct varwatch_wait *facts = &task->facts;

	return onset->kind != ONSET_NONE && !onset->is_open && waited_ns(task) >= MIN_WAIT_NS &&
	       facts->since_ns >= onset->earliest_ns && facts->since_ns <= onset->latest_ns &&
	       facts->start_ns < onset->earliest_ns;
}

/* poll() mostly has a time limit, and two idle processes may both listen to each other. */
static bool is_deadlock(const struct onset *onset, const struct cause *cause)
{
	bool has_hindrance = false;

	for (size_t i = 0; i < cause->length; i++) {
		if (cause->chain[i].task->wait->kind == WAIT_POLL)
			return false;
		has_hindrance |= is_hindrance(cause->chain[i].task);
	}
	return has_hindrance || !cause->is_inferred || began_at_onset(onset, cause->chain[0].task);
}

static bool is_inversion(const struct cause *cause)
{
	const struct task *holder = cause->length > 2 ? cause->chain[cause->length - 2].task : NULL;

	return holder && holder->wait->kind == WAIT_CPU &&
	       priority(holder->rival) < priority(cause->chain[0].task);
}

/* Returns false for a wait that is no cause, however it is timed. */
static bool classify(struct cause *cause, const struct task *task)
{
	const struct wait *wait = task->wait;

	/* A pipe between threads is no more than a condition variable. */
	if (task->peer.flags & PEER_SELF && wait->kind != WAIT_FILE_LOCK)
		return false;
	switch (wait->kind) {
	case WAIT_MUTEX:
	case WAIT_RWLOCK:
	case WAIT_ONCE:
	case WAIT_FILE_LOCK:
		cause->kind = CAUSE_LOCK;
		cause->is_inferred |= !wait->holder.pid;
		return true;
	case WAIT_PIPE:
	case WAIT_SOCKET:
	case WAIT_PROCESS:
	case WAIT_THREAD:
		cause->kind = CAUSE_PEER;
		cause->is_inferred |= !wait->holder.pid;
		return true;
	case WAIT_POLL:
		cause->kind = CAUSE_PEER;
		cause->is_inferred |= !wait->holder.pid;
		return wait->holder.pid || task->peer.object == OBJECT_TCP;
	case WAIT_FILE:
	case WAIT_PAGE:
		cause->kind = CAUSE_IO;
		cause->is_inferred |= !is_hindrance(task);
		/* A healthy program is often seen in a short one. */
		return has_times(task);
	case WAIT_MEMORY:
		cause->kind = CAUSE_MEMORY;
		return true;
	case WAIT_CPU:
		cause->kind = CAUSE_CPU;
		cause->is_inferred |= !task->rival || priority(task->rival) <= priority(task);
		return has_times(task) || !cause->is_inferred;
	case WAIT_QUOTA:
		cause->kind = CAUSE_THROTTLED;
		return true;
	case WAIT_STOP:
	case WAIT_FREEZE:
		cause->kind = CAUSE_STOPPED;
		return true;
	case WAIT_TIMER:
		cause->kind = CAUSE_SLEEP;
		cause->is_inferred = true;
		return true;
	default:
		return false;
	}
}

/* Whoever moved it has either woken up for each move, or been running all that time. */
static bool could_have_moved_it(const struct onset *onset, const struct task *task)
{
	return task->facts.sleeps >= onset->nr_moves ||
	       task->facts.runtime_ns >= onset->moving_ns / 4;
}

static uint64_t age_of(const struct onset *onset)
{
	const uint64_t now = onset->hit->head.time_ns;

	return now > onset->time_ns ? now - onset->time_ns : 0;
}

static bool is_long(const struct onset *onset, const struct task *task)
{
	if (onset->kind == ONSET_NONE)
		return waited_ns(task) >= LONG_WAIT_NS;
	return waited_ns(task) >= MIN_WAIT_NS && waited_ns(task) >= age_of(onset) / 4;
}

static enum merit judge_hindrance(const struct onset *onset, const struct task *task)
{
	const enum wait_kind kind = task->wait->kind;
	const uint64_t since = task->facts.since_ns;

	if (!has_times(task))
		return DURING;
	/* A tracer stops its task for a moment at every system call. */
	if (kind == WAIT_STOP || kind == WAIT_FREEZE)
		return waited_ns(task) < MIN_WAIT_NS ? NO_MERIT :
		       began_at_onset(onset, task) ? AT_ONSET : DURING;
	/* These two come in many short waits. */
	if (kind == WAIT_MEMORY && onset->kind != ONSET_NONE)
		return began_at_onset(onset, task) ? AT_ONSET : DURING;
	if (!is_long(onset, task))
		return kind == WAIT_QUOTA ? DOUBTFUL : NO_MERIT;
	if (onset->kind == ONSET_NONE)
		return DURING;
	if (since > onset->latest_ns)
		return DURING;
	if (since >= onset->earliest_ns)
		return AT_ONSET;
	/* Whatever set a flag may have taken any time to notice. */
	if (onset->is_open || onset->kind == ONSET_HELD)
		return DURING;
	/* It may have taken a while for the work that was queued to run out. */
	return onset->earliest_ns - since <= age_of(onset) / 2 ? DOUBTFUL : NO_MERIT;
}

static bool ends_in_hindrance(const struct cause *cause)
{
	for (size_t i = 1; i < cause->length; i++) {
		const struct task *task = cause->chain[i].task;

		if (task && task->wait && is_hindrance(task) && waited_ns(task) >= MIN_WAIT_NS)
			return true;
	}
	return false;
}

static enum merit judge(const struct onset *onset, struct cause *cause, bool is_alone)
{
	const struct task *task = cause->chain[0].task;
	enum merit merit;

	if (cause->kind == CAUSE_DEADLOCK) {
		merit = judge_hindrance(onset, task);
		/* However young or old it is, it will not end. */
		if (merit == NO_MERIT)
			merit = task->facts.since_ns > onset->time_ns ? DURING : DOUBTFUL;
		/* A thread that only joins one of its members is a bystander. */
		return is_hindrance(task) || merit != DURING ? merit : ORDINARY;
	}
	if (is_hindrance(task))
		return judge_hindrance(onset, task);
	if (cause->kind == CAUSE_SLEEP)
		return began_at_onset(onset, task) && could_have_moved_it(onset, task) ?
		       ASLEEP : NO_MERIT;
	if (began_at_onset(onset, task))
		return ends_in_hindrance(cause) ? AT_ONSET : ORDINARY;
	if (judge_hindrance(onset, task) > DURING)
		return NO_MERIT;
	/* With no other thread, there is no doubt whose wait it is. */
	if (is_alone && onset->kind != ONSET_NONE && has_times(task))
		return ORDINARY;
	return ends_in_hindrance(cause) && task->wait->kind != WAIT_THREAD ? ORDINARY : NO_MERIT;
}

/* A signal, a cgroup or a disk holds up many threads of a process at once. */
static int32_t root_of(const struct cause *cause)
{
	const struct party *last = &cause->chain[cause->length - 1];
	int32_t least;

	if (cause->kind == CAUSE_DEADLOCK) {
		const int32_t first = last->task->wait->holder.tid;

		for (least = last->tid; last->tid != first; last--)
			least = last[-1].tid < least ? last[-1].tid : least;
		return least;
	}
	if (!last->task || !last->task->wait)
		return last->tid;
	if (is_lock_wait(last->task->wait) && last->task->wait->address)
		return last->task->wait->address | 1U << 30;
	return is_hindrance(last->task) && !last->task->wait->holder.pid ? last->pid : last->tid;
}

static bool is_within(const struct task *task, const char *function)
{
	for (size_t i = 0; i < task->user.nr; i++)
		if (!strcmp(task->user.frames[i].symbol ?: "", function))
			return true;
	return false;
}

/*
 * The threads of an idle pool queue for a lock, while the one that has it awaits work.
 * They all run the same code.
 */
static bool may_be_idle_pool(const struct cause *cause)
{
	const struct task *last = cause->chain[cause->length - 1].task;
	const struct frame *frame = own_frame(cause->chain[0].task);

	return cause->kind == CAUSE_LOCK && cause->length > 1 && last && last->wait &&
	       last->wait->kind >= WAIT_PIPE && last->wait->kind <= WAIT_POLL &&
	       !is_hindrance(last) && (!frame || !frame->symbol || is_within(last, frame->symbol));
}

/* What the threads that may have moved the variable are doing */
struct census {
	size_t nr_threads;
	size_t nr_busy;
	size_t nr_active;	/* that have run since the onset */
	size_t nr_idlers;	/* that began to wait with it */
	bool is_complete;
};

static bool consider_waiter(const struct onset *onset, const struct census *census,
			    struct task *task, struct candidate *candidate)
{
	const bool is_alone = census->nr_threads == 1 && census->is_complete;
	struct cause *cause = &candidate->cause;
	const uint64_t since = task->facts.since_ns;
	bool is_cycle;

	if (!task->wait)
		return false;
	is_cycle = follow(cause, task);
	if (!classify(cause, task))
		return false;
	if (is_cycle && is_deadlock(onset, cause))
		cause->kind = CAUSE_DEADLOCK;
	else if (is_inversion(cause))
		cause->kind = CAUSE_INVERSION;

	candidate->merit = judge(onset, cause, is_alone);
	candidate->distance_ns = since > onset->time_ns ? since - onset->time_ns :
							  onset->time_ns - since;
	/* Any of the idle threads may happen to begin an ordinary wait at about that time. */
	if (!is_hindrance(task) && cause->kind != CAUSE_DEADLOCK && !is_alone)
		cause->is_inferred |= onset->is_rough || !could_have_moved_it(onset, task) ||
				      (candidate->merit == ORDINARY && census->nr_idlers > 1);
	cause->is_inferred |= may_be_idle_pool(cause);
	/* A task that has just woken up has not run for long either. */
	cause->is_inferred |= candidate->merit == DOUBTFUL || !has_times(task) ||
			      (cause->kind == CAUSE_CPU && onset->kind == ONSET_NONE) ||
			      (cause->kind == CAUSE_MEMORY && waited_ns(task) < MIN_WAIT_NS);
	return candidate->merit != NO_MERIT;
}

/*
 * A thread in an endless loop waits for nothing. What marks it is that it has used about
 * as much CPU time as has passed since the onset, where a bystander was busy before too.
 */
static bool consider_runner(const struct onset *onset, const struct census *census,
			    struct task *task, struct candidate *candidate)
{
	const struct varwatch_wait *facts = &task->facts;
	uint64_t age, life_before;
	bool is_newly_busy;

	if (onset->kind == ONSET_NONE || !(task->peer.flags & PEER_BUSY))
		return false;
	age = age_of(onset);
	life_before = onset->time_ns > facts->start_ns ? onset->time_ns - facts->start_ns : 0;
	is_newly_busy = facts->runtime_ns <= age + life_before / 3 && !onset->is_open;
	if (facts->runtime_ns < age / 4)
		return false;
	/* It may well be this thread that drives a variable up. */
	if (onset->kind == ONSET_CLIMB ?
	    !is_newly_busy || life_before < age / 2 || census->nr_active < 2 :
	    !is_newly_busy && (census->nr_busy > 1 || onset->idler))
		return false;

	*candidate = (struct candidate){
		.cause = { CAUSE_LOOP, true, { party_of(task) }, 1, 0, NULL },
		.merit = SPINNING,
		.distance_ns = facts->runtime_ns,
	};
	return true;
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
	const struct cause *x = &a->cause, *y = &b->cause;
	int order = compare(a->merit, b->merit);

	/* A deadlock is told from within. Else, the victim is the one that the others hold up. */
	if (!order && a->root == b->root)
		order = x->kind == CAUSE_DEADLOCK ? compare(x->length, y->length) :
						    compare(y->length, x->length);
	if (!order && a->root != b->root)
		order = compare(x->kind != CAUSE_DEADLOCK, y->kind != CAUSE_DEADLOCK) ?:
			compare(x->is_inferred, y->is_inferred);
	return (order ?: compare(a->distance_ns, b->distance_ns)) < 0;
}

/* Keeps the best of each root, best first. @best has room for one more than MAX_CAUSES. */
static void offer(struct candidate *best, size_t *count, struct candidate *candidate)
{
	size_t at = 0;

	candidate->root = root_of(&candidate->cause);
	while (at < *count && best[at].root != candidate->root)
		at++;
	if (at < *count) {
		if (!is_better(candidate, &best[at]))
			return;
	} else if (*count < MAX_CAUSES) {
		++*count;
	}
	for (; at && is_better(candidate, &best[at - 1]); at--)
		best[at] = best[at - 1];
	best[at] = *candidate;
}

/* The variable of one thread is held up only by that thread. */
static bool may_be_victim(const struct onset *onset, const struct task *task)
{
	const int32_t owner = onset->hit ? onset->hit->label.tid ?: onset->hit->attr.tid : 0;

	return task->head.flags & VARWATCH_TASK_TARGET && (!owner || owner == task->head.tid);
}

static struct census take_census(struct event *event, struct onset *onset)
{
	struct census census = { .is_complete = !event->system.omitted_tasks };

	for (struct task *task = event->tasks; task < event->tasks + event->nr_tasks; task++) {
		if (!may_be_victim(onset, task))
			continue;
		census.nr_threads++;
		census.nr_busy += !!(task->peer.flags & PEER_BUSY);
		census.nr_active += task->facts.since_ns > onset->latest_ns;
		if (!wants_cpu(task) && began_at_onset(onset, task)) {
			onset->idler = onset->idler ?: task;
			census.nr_idlers++;
			task->prominence = 1;
		}
	}
	return census;
}

/* The threads that have come to wait for the same thing, outside its own chain */
static void count_others(const struct event *event, const int32_t *roots, struct candidate *best)
{
	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct party party = party_of(&event->tasks[i]);

		if (roots[i] == best->root && !is_in_chain(&best->cause, &party))
			best->cause.nr_others++;
	}
}

/*
 * A signal from outside often ends a hang. A thread's own fault has nothing to do with what
 * the others wait for, and only a deadlock is worth telling of beside it.
 */
static bool is_relevant(const struct event *event, const struct cause *cause)
{
	return !is_crash(event) || was_signalled(event) || cause->kind == CAUSE_DEADLOCK;
}

void find_causes(struct event *event)
{
	struct candidate best[MAX_CAUSES + 1];
	struct census census;
	struct onset *onset;
	size_t count = 0;
	int32_t *roots;

	/* Who made the store or went too deep is known, and is no matter of waiting. */
	for (size_t i = 0; i < event->nr_tasks && !is_crash(event); i++)
		if (event->tasks[i].head.flags & VARWATCH_TASK_ORIGIN)
			return;
	if (event->head.type == VARWATCH_RECORD_STACK_LIMIT || !event->nr_tasks)
		return;

	onset = event_alloc(event, 1, sizeof(*onset));
	event->onset = onset;
	find_onset(event, onset);
	census = take_census(event, onset);
	roots = event_alloc(event, event->nr_tasks, sizeof(*roots));
	for (struct task *task = event->tasks; task < event->tasks + event->nr_tasks; task++) {
		struct candidate candidate = {};

		if (may_be_victim(onset, task) &&
		    (consider_waiter(onset, &census, task, &candidate) ||
		     consider_runner(onset, &census, task, &candidate)) &&
		    is_relevant(event, &candidate.cause)) {
			offer(best, &count, &candidate);
			if (task->wait && is_hindrance(task))
				roots[task - event->tasks] = candidate.root;
		}
	}

	/* Beside a hindrance, the rest are more likely its effects than further causes. */
	while (count > 1 && best[count - 1].merit > best[0].merit &&
	       best[count - 1].merit > DURING && best[count - 1].cause.kind != CAUSE_DEADLOCK)
		count--;
	if (count > 1 && best[0].merit == ORDINARY)
		for (size_t i = 0; i < count; i++)
			best[i].cause.is_inferred |= best[i].merit == ORDINARY;
	event->causes = event_alloc(event, count, sizeof(*event->causes));
	event->nr_causes = count;
	for (size_t i = 0; i < count; i++) {
		count_others(event, roots, &best[i]);
		event->causes[i] = best[i].cause;
	}
	for (size_t i = 0; count && i < event->causes->length; i++)
		if (event->causes->chain[i].task)
			event->causes->chain[i].task->prominence = 2 + MAX_CHAIN - i;
}
