// SPDX-License-Identifier: GPL-2.0
/* From the CPUs' events to spans: what state each task was in, and for how long. */
#include <string.h>

#include "timeline.h"

/* An event, and where it happened */
struct entry {
	const struct varwatch_event *event;
	struct lane *lane;
	size_t order;
};

size_t first_span_after(const struct spans *spans, uint64_t time_ns)
{
	size_t low = 0, high = spans->nr;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (spans->items[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t first_event_after(const struct events *events, uint64_t time_ns)
{
	size_t low = 0, high = events->nr;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (events->items[middle]->time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int compare_with_lane(const void *cpu, const void *lane)
{
	return compare(*(const uint32_t *)cpu, ((const struct lane *)lane)->cpu);
}

struct lane *find_lane(const struct timeline *timeline, uint32_t cpu)
{
	return bsearch(&cpu, timeline->lanes, timeline->nr_lanes, sizeof(*timeline->lanes),
		       compare_with_lane);
}

static int compare_with_actor(const void *tid, const void *actor)
{
	return compare(*(const int32_t *)tid, ((const struct actor *)actor)->head.tid);
}

/* NULL for the idle task */
static struct actor *find_actor(struct timeline *timeline, int32_t tid)
{
	if (!tid)
		return NULL;
	return bsearch(&tid, timeline->actors, timeline->nr_actors, sizeof(*timeline->actors),
		       compare_with_actor) ?: &timeline->another;
}

void actor_at(const struct actor *actor, uint64_t time_ns, struct task *who)
{
	size_t low = 0, high = actor->nr_names - 1;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (actor->names[middle].time_ns && actor->names[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	who->head = actor->head;
	memcpy(who->comm, actor->names[low].comm, VARWATCH_COMM_LEN);
	who->comm[VARWATCH_COMM_LEN] = '\0';
}

/* A time of 0, for the name that it still has, comes last; and of two such, that with an exit. */
static int compare_names(const void *left, const void *right)
{
	const struct varwatch_task *a = left, *b = right;

	return compare(a->tid, b->tid) ?: compare(a->time_ns - 1, b->time_ns - 1) ?:
	       compare(a->state == VARWATCH_TASK_EXITED, b->state == VARWATCH_TASK_EXITED);
}

static bool is_own(const struct event *event, const struct varwatch_task *task)
{
	return task->flags & VARWATCH_TASK_VARWATCH ||
	       (!(task->flags & VARWATCH_TASK_TARGET) && is_recorder(event, task->pid));
}

/* A thread of the target that has slept all along is in no event. */
static void add_actors(struct timeline *timeline, struct event *event)
{
	static const struct varwatch_task another = { .comm = "another task" };
	struct actor *actor = NULL;

	for (size_t i = 0; i < event->nr_tasks; i++) {
		struct varwatch_task name = event->tasks[i].head;

		name.time_ns = 0;
		name.state = 0;
		if (name.flags & VARWATCH_TASK_TARGET)
			xpush(event->names, event->nr_names, name);
	}
	if (event->nr_names)
		qsort(event->names, event->nr_names, sizeof(*event->names), compare_names);

	timeline->another = (struct actor){ .head = another, .names = &another, .nr_names = 1 };
	timeline->actors = event_alloc(event, event->nr_names, sizeof(*timeline->actors));
	for (size_t i = 0; i < event->nr_names; i++) {
		const struct varwatch_task *name = &event->names[i];

		if (name->tid <= 0)
			continue;
		if (!actor || actor->head.tid != name->tid) {
			actor = &timeline->actors[timeline->nr_actors++];
			actor->names = name;
		}
		actor->nr_names++;
		actor->head = *name;
		actor->own = is_own(event, name);
	}
	for (size_t i = 0; i < event->nr_tasks; i++) {
		actor = find_actor(timeline, event->tasks[i].head.tid);
		if (actor && actor != &timeline->another)
			actor->task = &event->tasks[i];
	}
}

static int compare_cpu_events(const void *left, const void *right)
{
	const struct varwatch_cpu_timeline *a = left, *b = right;

	return compare(a->cpu, b->cpu) ?: compare(a->end_ns, b->end_ns);
}

/* With --after, a CPU has a second part, which counts if it joins the first. */
static void add_lanes(struct timeline *timeline, struct event *event)
{
	struct lane *lane = NULL;

	qsort(event->cpus, event->nr_cpus, sizeof(*event->cpus), compare_cpu_events);
	timeline->lanes = event_alloc(event, event->nr_cpus, sizeof(*timeline->lanes));
	for (const struct cpu_events *part = event->cpus; part < event->cpus + event->nr_cpus;
	     part++) {
		if (!lane || lane->cpu != part->head.cpu) {
			lane = &timeline->lanes[timeline->nr_lanes++];
			lane->cpu = part->head.cpu;
			lane->start_ns = part->head.start_ns;
		} else if (part->head.start_ns > lane->end_ns) {
			continue;
		}
		for (size_t i = 0; i < part->nr; i++)
			if (part->events[i].time_ns > lane->end_ns)
				xpush(lane->events.items, lane->events.nr, &part->events[i]);
		lane->end_ns = part->head.end_ns;
		lane->last_tid = part->head.tid;
	}

	timeline->end_ns = UINT64_MAX;
	for (lane = timeline->lanes; lane < timeline->lanes + timeline->nr_lanes; lane++) {
		if (lane->start_ns > timeline->start_ns)
			timeline->start_ns = lane->start_ns;
		if (lane->end_ns < timeline->end_ns)
			timeline->end_ns = lane->end_ns;
	}
	if (timeline->start_ns > timeline->end_ns)
		timeline->start_ns = timeline->end_ns;
}

/* Ends the open span, and opens one in @state. */
static void change(struct timeline *timeline, struct actor *actor, uint64_t time_ns,
		   unsigned int state, uint32_t cpu)
{
	struct span *open = &actor->open;

	open->end_ns = time_ns;
	if (open->state && open->state < VARWATCH_TASK_EXITED && time_ns > open->start_ns &&
	    actor != &timeline->another)
		xpush(actor->spans.items, actor->spans.nr, *open);
	*open = (struct span){
		.start_ns = time_ns, .actor = actor, .cpu = cpu, .state = state,
		.priority = NO_PRIORITY,
	};
}

/* For a task's first event, which shows the state that it had been in since the start */
static void assume(struct timeline *timeline, struct actor *actor, unsigned int state, uint32_t cpu)
{
	if (!actor->open.actor)
		change(timeline, actor, timeline->start_ns, state, cpu);
}

/* When one thread uses up the quota, those that are queued are held back with it. */
static void throttle_siblings(struct timeline *timeline, uint64_t time_ns)
{
	if (time_ns < timeline->throttled_ns + NSEC_PER_MSEC)
		return;
	timeline->throttled_ns = time_ns;
	for (struct actor *actor = timeline->actors; actor < timeline->actors + timeline->nr_actors;
	     actor++) {
		if (!(actor->head.flags & VARWATCH_TASK_TARGET) ||
		    activity_of(&actor->open) != ACT_RUNNABLE)
			continue;
		change(timeline, actor, time_ns, VARWATCH_TASK_RUNNABLE, actor->open.cpu);
		actor->open.flags = VARWATCH_EVENT_THROTTLED;
	}
}

static void take_switch(struct timeline *timeline, const struct entry *entry)
{
	const struct varwatch_event *event = entry->event;
	struct actor *prev = find_actor(timeline, event->tid);
	struct actor *next = find_actor(timeline, event->other);
	const uint32_t cpu = entry->lane->cpu;

	/* The CPUs' clocks differ a little, so it may seem to be running elsewhere already. */
	if (prev && (prev->open.state != VARWATCH_TASK_RUNNING || prev->open.cpu == cpu)) {
		change(timeline, prev, event->time_ns, event->flags & VARWATCH_EVENT_STATE, cpu);
		prev->open.flags = event->flags & ~VARWATCH_EVENT_STATE;
	}
	if (event->flags & VARWATCH_EVENT_THROTTLED)
		throttle_siblings(timeline, event->time_ns);
	if (!next)
		return;
	assume(timeline, next, VARWATCH_TASK_RUNNABLE, cpu);
	if (is_wait(&next->open) && next->was_woken_early)
		next->open.state = VARWATCH_TASK_RUNNABLE;
	if (next->open.state == VARWATCH_TASK_RUNNABLE)
		next->open.cpu = cpu;
	next->open.behind_idle = !prev;
	change(timeline, next, event->time_ns, VARWATCH_TASK_RUNNING, cpu);
	next->open.priority = event->priority;
	next->was_woken_early = false;
}

static void take_wake(struct timeline *timeline, struct actor *actor, const struct entry *entry)
{
	const struct varwatch_event *event = entry->event;
	const uint32_t cpu = actor->open.state ? actor->open.cpu : entry->lane->cpu;

	if (!(event->flags & VARWATCH_EVENT_NEW)) {
		assume(timeline, actor, VARWATCH_TASK_SLEEPING, cpu);
		actor->was_woken_early = actor->open.state == VARWATCH_TASK_RUNNING;
		if (!is_wait(&actor->open))
			return;
		actor->open.waker = find_actor(timeline, event->other);
		actor->open.wake_flags = event->flags;
		actor->open.was_woken = true;
	}
	change(timeline, actor, event->time_ns, VARWATCH_TASK_RUNNABLE, cpu);
	actor->open.flags = event->flags & VARWATCH_EVENT_THROTTLED;
}

/* Which queue it has joined shows when it leaves that one too. */
static void take_move(struct timeline *timeline, struct actor *actor,
		      const struct varwatch_event *event)
{
	const uint8_t flags = actor->open.flags;

	if (actor->open.state != VARWATCH_TASK_RUNNABLE)
		return;
	actor->open.cpu = event->other;
	change(timeline, actor, event->time_ns, VARWATCH_TASK_RUNNABLE, event->other);
	actor->open.flags = flags;
}

static void take_event(struct timeline *timeline, const struct entry *entry)
{
	const struct varwatch_event *event = entry->event;
	struct actor *actor = find_actor(timeline, event->tid);

	if (event->type == VARWATCH_EVENT_SWITCH)
		take_switch(timeline, entry);
	else if (event->type == VARWATCH_EVENT_INTERRUPT)
		xpush(entry->lane->interrupts.items, entry->lane->interrupts.nr, event);
	else if (actor && event->type == VARWATCH_EVENT_WAKE)
		take_wake(timeline, actor, entry);
	else if (actor && event->type == VARWATCH_EVENT_MOVE)
		take_move(timeline, actor, event);
	else if (actor && event->type == VARWATCH_EVENT_TICK)
		xpush(actor->ticks.items, actor->ticks.nr, event);
}

/* Whoever leaves the CPU first has had it from the start. */
static void begin_lane(struct timeline *timeline, const struct lane *lane)
{
	size_t at = first_event_after(&lane->events, timeline->start_ns - !!timeline->start_ns);
	struct actor *actor;

	while (at < lane->events.nr && lane->events.items[at]->type != VARWATCH_EVENT_SWITCH)
		at++;
	actor = find_actor(timeline, at < lane->events.nr ? lane->events.items[at]->tid :
							    lane->last_tid);
	if (actor)
		assume(timeline, actor, VARWATCH_TASK_RUNNING, lane->cpu);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare(a->event->time_ns, b->event->time_ns) ?: compare(a->order, b->order);
}

static void replay(struct timeline *timeline)
{
	struct entry *entries = NULL;
	size_t count = 0;

	for (struct lane *lane = timeline->lanes; lane < timeline->lanes + timeline->nr_lanes;
	     lane++) {
		begin_lane(timeline, lane);
		for (size_t i = 0; i < lane->events.nr; i++) {
			const struct entry entry = { lane->events.items[i], lane, count };

			if (entry.event->time_ns >= timeline->start_ns &&
			    entry.event->time_ns <= timeline->end_ns)
				xpush(entries, count, entry);
		}
	}
	if (count)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t i = 0; i < count; i++)
		take_event(timeline, &entries[i]);
	free(entries);
}

static void finish_actor(struct timeline *timeline, struct actor *actor)
{
	const struct task *task = actor->task;

	if (task && task->head.state != VARWATCH_TASK_RUNNING &&
	    task->facts.start_ns <= timeline->start_ns)
		assume(timeline, actor, task->head.state, task->head.cpu);
	if (task && task->head.state == VARWATCH_TASK_RUNNABLE &&
	    actor->open.state == VARWATCH_TASK_RUNNABLE &&
	    actor->open.start_ns < task->head.time_ns)
		actor->open.cpu = task->head.cpu;
	change(timeline, actor, timeline->end_ns, 0, 0);

	for (size_t i = 0; i < actor->spans.nr; i++) {
		const struct span *span = &actor->spans.items[i];
		struct lane *lane = find_lane(timeline, span->cpu);

		if (lane && span->state == VARWATCH_TASK_RUNNING)
			xpush(lane->runs.items, lane->runs.nr, *span);
	}
}

static int compare_spans(const void *left, const void *right)
{
	return compare(((const struct span *)left)->end_ns, ((const struct span *)right)->end_ns);
}

/* A CPU runs one task at a time, whatever a capture says. */
static void order_runs(struct spans *runs)
{
	if (runs->nr)
		qsort(runs->items, runs->nr, sizeof(*runs->items), compare_spans);
	for (size_t i = 1; i < runs->nr; i++)
		if (runs->items[i].start_ns < runs->items[i - 1].end_ns)
			runs->items[i].start_ns = runs->items[i - 1].end_ns;
}

void build_timeline(struct event *event)
{
	struct timeline *timeline;

	if (!event->nr_cpus)
		return;
	timeline = event_alloc(event, 1, sizeof(*timeline));
	event->timeline = timeline;
	add_actors(timeline, event);
	add_lanes(timeline, event);
	replay(timeline);
	for (size_t i = 0; i < timeline->nr_actors; i++)
		finish_actor(timeline, &timeline->actors[i]);
	for (size_t i = 0; i < timeline->nr_lanes; i++)
		order_runs(&timeline->lanes[i].runs);
}

void free_timeline(struct timeline *timeline)
{
	if (!timeline)
		return;
	for (size_t i = 0; i < timeline->nr_actors; i++) {
		free(timeline->actors[i].spans.items);
		free(timeline->actors[i].ticks.items);
	}
	for (size_t i = 0; i < timeline->nr_lanes; i++) {
		free(timeline->lanes[i].events.items);
		free(timeline->lanes[i].interrupts.items);
		free(timeline->lanes[i].runs.items);
	}
	free(timeline->another.ticks.items);
}
