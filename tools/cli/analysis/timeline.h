/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the CPUs' events to the causes that have gone by the trigger, in four steps:
 *
 *   timeline.c   each task's time, as spans in one state each
 *   account.c    where a task's time went, between two moments
 *   story.c      whose doing that was, from each task to the one that it waited for
 *   delay.c      which thread was held up, and when, compared with its usual behaviour
 */
#ifndef VARWATCH_ANALYSIS_TIMELINE_H
#define VARWATCH_ANALYSIS_TIMELINE_H

#include "cause.h"

/**
 * struct span - a time that a task spent in one state
 * @start_ns: no earlier than the timeline's
 * @end_ns: and no later
 * @actor: the task
 * @waker: for a wait, the task that had the CPU on which it was ended; or NULL
 * @cpu: on which it ran, was queued, or went to sleep
 * @state: VARWATCH_TASK_*
 * @flags: VARWATCH_EVENT_*, of the event that began it
 * @wake_flags: likewise, of the one that ended a wait
 * @priority: while it ran, as in struct varwatch_event; or NO_PRIORITY
 * @was_woken: it is a wait, and it has ended
 * @behind_idle: it is runnable, on a CPU that was idle just before it ran
 */
struct span {
	uint64_t start_ns;
	uint64_t end_ns;
	struct actor *actor;
	struct actor *waker;
	uint32_t cpu;
	uint8_t state;
	uint8_t flags;
	uint8_t wake_flags;
	uint8_t priority;
	bool was_woken;
	bool behind_idle;
};

#define NO_PRIORITY	0xff

static inline bool is_wait(const struct span *span)
{
	return span->state >= VARWATCH_TASK_BLOCKED;
}

/* A wake-up from an interrupt is not the work of the task that it interrupted. */
static inline struct actor *waker_of(const struct span *span)
{
	return span->wake_flags & (VARWATCH_EVENT_HARD | VARWATCH_EVENT_SOFT) ? NULL : span->waker;
}

/* All of these are in the order of time. */
struct spans {
	struct span *items;
	size_t nr;
};

struct events {
	const struct varwatch_event **items;
	size_t nr;
};

/**
 * struct actor - a task in the timeline
 * @head: as it was last; all its ids are 0 for "another task"
 * @names: that it has had, oldest first; the last is that of @head
 * @nr_names: how many
 * @task: the same in the snapshot, or NULL
 * @own: it is a part of varwatch
 * @spans: with no gap between them
 * @ticks: that found it running
 * @open: while the timeline is built, the span that has not ended yet
 * @was_woken_early: likewise; a wake-up came before it had left the CPU
 * @rivalry_ns: while a rival is looked for, how long this one had the CPU
 */
struct actor {
	struct varwatch_task head;
	const struct varwatch_task *names;
	size_t nr_names;
	struct task *task;
	bool own;
	struct spans spans;
	struct events ticks;

	struct span open;
	bool was_woken_early;
	uint64_t rivalry_ns;
};

/* One CPU. Without privilege, @runs has only those of the target's threads. */
struct lane {
	uint32_t cpu;
	uint64_t start_ns;	/* how far back its own events go */
	uint64_t end_ns;
	int32_t last_tid;
	struct events events;
	struct events interrupts;
	struct spans runs;
};

/* From @start_ns to @end_ns, no CPU's events are missing. */
struct timeline {
	uint64_t start_ns;
	uint64_t end_ns;
	struct actor *actors;	/* by id */
	struct lane *lanes;	/* by CPU */
	size_t nr_actors, nr_lanes;
	struct actor another;
	uint64_t throttled_ns;	/* while it is built: when the target was last seen throttled */
};

/* timeline.c. Sets @event->timeline, if the record has one. */
void build_timeline(struct event *event);
void free_timeline(struct timeline *timeline);
struct lane *find_lane(const struct timeline *timeline, uint32_t cpu);
/* The index of the first that ends, or happens, after @time_ns */
size_t first_span_after(const struct spans *spans, uint64_t time_ns);
size_t first_event_after(const struct events *events, uint64_t time_ns);
/* Sets @who's head and name to those that @actor had at @time_ns. */
void actor_at(const struct actor *actor, uint64_t time_ns, struct task *who);

struct period {
	uint64_t from, to;
};

static inline uint64_t length_of(struct period period)
{
	return period.to > period.from ? period.to - period.from : 0;
}

static inline struct period overlap(const struct span *span, struct period period)
{
	return (struct period){
		span->start_ns > period.from ? span->start_ns : period.from,
		span->end_ns < period.to ? span->end_ns : period.to,
	};
}

#define for_each_span(at, spans, period)							\
	for (const struct span *(at) = (spans)->items + first_span_after(spans, (period).from);	\
	     (at) < (spans)->items + (spans)->nr && (at)->start_ns < (period).to; (at)++)

enum activity {
	ACT_RUNNING,
	ACT_WAITING,
	/* Nobody wants these. */
	ACT_RUNNABLE,
	ACT_THROTTLED,
	ACT_INTERRUPTED,
	ACT_DISK,
	ACT_FAULTING,
	ACT_RECLAIMING,
	ACT_STOPPED,
	NR_ACTIVITIES
};

struct account {
	uint64_t ns[NR_ACTIVITIES];
	const struct span *longest[NR_ACTIVITIES];	/* or NULL */
	size_t nr_ticks;
};

/* account.c */
enum activity activity_of(const struct span *span);
struct account take_account(const struct timeline *timeline, const struct actor *actor,
			    struct period period);
/* The interrupt that took most of @period on @cpu, or NULL */
const struct varwatch_event *chief_interrupt(const struct timeline *timeline, uint32_t cpu,
					     struct period period);

/**
 * struct step - one task's part in a story
 * @actor: the task
 * @who: as it was then
 * @activity: what took most of its time while the task before it was held up
 * @ns: how long that took; 0 if nothing stands out
 * @span: the longest of that activity, or NULL
 * @site: where it waited or ran, or NULL
 * @wake_site: where it ended the wait of the task before it, or NULL
 * @hot: the function that it ran most, or NULL
 * @in_kernel: it ran mostly in the kernel
 * @interrupt: the one that took most of its time, or NULL
 * @nr_rivals: if it had the CPU that the task before it wanted: how many did
 */
struct step {
	const struct actor *actor;
	struct task who;
	enum activity activity;
	uint64_t ns;
	const struct span *span;
	const struct task *site;
	const struct task *wake_site;
	const struct frame *hot;
	bool in_kernel;
	const struct varwatch_event *interrupt;
	size_t nr_rivals;
};

#define MAX_STEPS_IN_STORY	8

/**
 * struct story - a delay, and what led to it
 * @period: of the delay
 * @event_ns: of the trigger, crash or snapshot
 * @event_name: which of the three
 * @is_open: it began before the timeline
 * @usual_ns: how long the same takes that thread otherwise, or 0 if that is not known
 * @account: of the first task, for @period
 * @steps: from the thread that was held up to the task that is to blame
 * @length: of @steps
 * @is_guess: some waker is only likely
 */
struct story {
	struct period period;
	uint64_t event_ns;
	const char *event_name;
	bool is_open;
	uint64_t usual_ns;
	struct account account;
	struct step steps[MAX_STEPS_IN_STORY];
	size_t length;
	bool is_guess;
};

/* story.c */
/* Unwinds the sites, and finds what each waited for. */
void describe_sites(struct event *event, struct binaries *binaries);
/* Where the wait @span took place, or NULL */
const struct task *site_of_wait(const struct event *event, const struct span *span);
/* Fills in the steps. Returns false if the delay was varwatch's doing, or nobody's that is seen. */
bool tell_story(struct event *event, struct story *story, const struct actor *victim,
		enum activity activity);
/* Finds the functions that ran, which takes too long to do for stories that are not told. */
void add_places(struct event *event, struct binaries *binaries, struct story *story);

/* With --after, a lock's holder shows itself by ending the wait. For before find_causes(). */
void find_later_wakers(struct event *event);

/* delay.c. Adds to the causes that find_causes() has found in the snapshot. */
void find_past_causes(struct event *event, struct binaries *binaries);

#endif
