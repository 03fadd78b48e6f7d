// SPDX-License-Identifier: GPL-2.0
/*
 * Which thread was held up before the trigger, and when.
 *
 * A thread's life is a series of *rounds* of work, with routine sleeps between them. A
 * delay is a round that took much longer than that thread's rounds usually do. It bears
 * on the trigger if the thread stored the value just after it, or if it covers the time
 * in which the variable was going wrong.
 *
 * Any thread may have a long round by chance. So a delay in which it only worked, or waited
 * for work, counts only if it *fits*: the value that fired is its length, in some unit.
 */
#include <string.h>

#include "timeline.h"

#define MAX_HOLDUPS	16	/* whose stories are looked into */
#define MAX_PAST_CAUSES	2
/* A shorter delay that does not fit is part of normal work. */
#define LONG_DELAY_NS	(50 * NSEC_PER_MSEC)
#define LEAST_DELAY_NS	(100 * NSEC_PER_USEC)
/* Interrupts are counted in lumps, and a wait has a site, only from about here on. */
#define RESOLUTION_NS	NSEC_PER_MSEC
#define SLACK_NS	(5 * NSEC_PER_MSEC)
/* By this factor, a value may differ from the delay that it fits. */
#define MAX_MISFIT	1.6

/**
 * struct moment - when the variable showed the fault
 * @hit: or NULL for a snapshot
 * @store: the value was stored within this period
 * @fault: and was going wrong during this one; empty if it did so in one step
 * @writer: the thread that stored it or owns it, if that is known; else 0
 */
struct moment {
	const struct hit *hit;
	struct period store;
	struct period fault;
	int32_t writer;
};

/**
 * struct holdup - a round that was unusually long
 * @actor: the thread
 * @period: the round, up to the trigger
 * @usual: a usual round, or an empty period
 * @misfit: the factor by which the value differs from it, or 0 if it does not fit
 * @ran_at_store: the thread was running when the value was stored
 * @is_fault: it covers the time in which the variable was going wrong
 * @cause: what it comes to
 * @is_unwanted: that is more than work, or a wait for work
 */
struct holdup {
	const struct actor *actor;
	struct period period;
	struct period usual;
	double misfit;
	bool ran_at_store;
	bool is_fault;
	struct cause cause;
	bool is_unwanted;
};

struct search {
	struct event *event;
	struct moment moment;
	/* Whether the thread that is being searched ran in @moment.store, and about then */
	bool ran_at_store, ran_near_store;
	struct holdup holdups[MAX_HOLDUPS];
	size_t nr_holdups;
};

static struct moment find_moment(const struct event *event)
{
	const struct hit *hit = nr_triggers(event) ? event->hits : NULL;
	struct moment moment = { hit, { 0, event->head.time_ns }, {}, 0 };
	const struct onset *onset = event->onset;

	if (!hit)
		return moment;
	if (onset && onset->kind != ONSET_NONE) {
		hit = onset->hit;
		moment.fault = (struct period){ onset->time_ns, hit->head.time_ns };
	}
	moment.hit = hit;
	moment.writer = hit->head.writer_tid ?: hit->label.tid ?: hit->attr.tid;
	if (hit->attr.op == VARWATCH_UNCHANGED) {
		moment.store = (struct period){};
		return moment;
	}
	moment.store.to = hit->head.since_ns ?: hit->head.time_ns;
	moment.store.from = moment.store.to - hit->attr.interval_ns;
	for (size_t i = 0; i < hit->nr_history && hit->history[i].time_ns < moment.store.to; i++)
		moment.store.from = hit->history[i].time_ns;
	return moment;
}

/* The value may be in seconds, milliseconds, microseconds or nanoseconds. */
static double misfit_of(const struct hit *hit, uint64_t ns)
{
	double ratio = ns ? varwatch_to_double(hit->attr.type, hit->head.value) / ns : 0;

	for (int unit = 0; unit < 4; unit++, ratio *= 1000)
		if (ratio >= 1 / MAX_MISFIT && ratio <= MAX_MISFIT)
			return ratio < 1 ? 1 / ratio : ratio;
	return 0;
}

static bool ran_during(const struct actor *actor, struct period period)
{
	for_each_span(span, &actor->spans, period)
		if (span->state == VARWATCH_TASK_RUNNING)
			return true;
	return false;
}

static struct period near_store(const struct moment *moment)
{
	struct period store = moment->store;

	store.from -= store.from > SLACK_NS ? SLACK_NS : store.from;
	return store;
}

/* Whether the thread could have stored the value right after @period, or a sleep later */
static bool ends_at_store(const struct search *search, struct period period, uint64_t sleep_ns)
{
	const uint64_t length = length_of(period);
	const uint64_t slack = SLACK_NS + length / 4 + (sleep_ns < length ? sleep_ns : length);

	return !search->moment.hit ||
	       (search->ran_near_store && period.to + slack >= near_store(&search->moment).from);
}

static bool covers_fault(const struct moment *moment, struct period period)
{
	const struct span fault = { .start_ns = moment->fault.from, .end_ns = moment->fault.to };
	const uint64_t age = length_of(moment->fault);

	return age >= 2 * SLACK_NS && length_of(overlap(&fault, period)) >= age / 2 &&
	       period.from + age / 2 >= moment->fault.from;
}

static bool is_likelier(const struct holdup *a, const struct holdup *b)
{
	return (compare(!!a->misfit, !!b->misfit) ?:
		compare(length_of(a->period), length_of(b->period))) > 0;
}

static void consider(struct search *search, const struct actor *actor, struct period period,
		     struct period usual, uint64_t sleep_ns)
{
	const struct moment *moment = &search->moment;
	const uint64_t length = length_of(period), usual_ns = length_of(usual);
	struct holdup holdup = { .actor = actor, .period = period, .usual = usual };
	struct holdup *least = search->holdups;
	bool is_recent;

	if (length < LEAST_DELAY_NS || length < usual_ns + usual_ns / 2)
		return;
	is_recent = ends_at_store(search, period, sleep_ns);
	holdup.is_fault = covers_fault(moment, period);
	if (is_recent && moment->hit)
		holdup.misfit = misfit_of(moment->hit, length) ?:
			       misfit_of(moment->hit, length - usual_ns) ?:
			       misfit_of(moment->hit, length + sleep_ns);
	/* A short delay fits by chance all too easily. */
	if (length < RESOLUTION_NS && length < 4 * usual_ns)
		holdup.misfit = 0;
	if (!holdup.misfit && !holdup.is_fault && !(is_recent && length >= LONG_DELAY_NS))
		return;
	holdup.ran_at_store = search->ran_at_store;

	if (search->nr_holdups < MAX_HOLDUPS) {
		search->holdups[search->nr_holdups++] = holdup;
		return;
	}
	for (struct holdup *other = search->holdups; other < search->holdups + MAX_HOLDUPS; other++)
		least = is_likelier(least, other) ? other : least;
	if (is_likelier(&holdup, least))
		*least = holdup;
}

static uint64_t span_length(const struct span *span)
{
	return span->end_ns - span->start_ns;
}

/* How long the thread's sleeps are at most, but for one or two: by a timer, and by a task */
static void find_usual_sleeps(const struct actor *actor, uint64_t usual[2])
{
	uint64_t longest[2][3] = {};

	for (const struct span *span = actor->spans.items;
	     span < actor->spans.items + actor->spans.nr; span++) {
		uint64_t *top = longest[!!waker_of(span)], length = span_length(span);

		for (size_t i = 0; i < 3 && activity_of(span) == ACT_WAITING; i++) {
			const uint64_t other = top[i];

			if (length > other) {
				top[i] = length;
				length = other;
			}
		}
	}
	for (size_t i = 0; i < 2; i++)
		usual[i] = longest[i][2] ?: longest[i][1];
}

static bool is_lock_site(const struct task *site)
{
	return site && site->wait && is_lock_wait(site->wait);
}

static bool is_routine(const struct event *event, const struct span *span, const uint64_t usual[2])
{
	if (activity_of(span) != ACT_WAITING || span_length(span) > 2 * usual[!!waker_of(span)])
		return false;
	return span_length(span) < RESOLUTION_NS || !is_lock_site(site_of_wait(event, span));
}

static int compare_lengths(const void *left, const void *right)
{
	return compare(length_of(*(const struct period *)left),
		       length_of(*(const struct period *)right));
}

/* Three quarters of them are no longer. It sorts @periods. */
static struct period usual_of(struct period *periods, size_t count)
{
	if (count < 2)
		return (struct period){};
	qsort(periods, count, sizeof(*periods), compare_lengths);
	return periods[(count - 2) * 3 / 4];
}

/* For a thread that never sleeps, each time off the CPU stands for a round. */
static void search_busy_thread(struct search *search, const struct actor *actor, struct period all)
{
	struct period *periods = NULL, usual;
	size_t count = 0;

	for_each_span(span, &actor->spans, all) {
		if (span->state == VARWATCH_TASK_RUNNING)
			continue;
		if (count && periods[count - 1].to == span->start_ns)
			periods[count - 1].to = overlap(span, all).to;
		else
			xpush(periods, count, overlap(span, all));
	}
	usual = usual_of(periods, count);
	for (size_t i = 0; i < count; i++)
		consider(search, actor, periods[i], usual, 0);
	if (length_of(search->moment.fault))
		consider(search, actor, search->moment.fault, (struct period){}, 0);
	free(periods);
}

static void search_thread(struct search *search, const struct actor *actor)
{
	const struct moment *moment = &search->moment;
	struct period all = { actor->spans.items->start_ns, moment->store.to }, *rounds = NULL;
	struct period round, usual;
	uint64_t sleeps[2];
	size_t count = 0;

	if (moment->fault.to > all.to)
		all.to = moment->fault.to;
	round = (struct period){ all.from, all.from };
	search->ran_at_store = ran_during(actor, moment->store);
	search->ran_near_store = ran_during(actor, near_store(moment));
	find_usual_sleeps(actor, sleeps);
	for_each_span(span, &actor->spans, all) {
		if (!is_routine(search->event, span, sleeps)) {
			round.to = overlap(span, all).to;
			continue;
		}
		if (length_of(round))
			xpush(rounds, count, round);
		round = (struct period){ span->end_ns, span->end_ns };
	}
	if (length_of(round))
		xpush(rounds, count, round);

	usual = usual_of(rounds, count);
	if (count == 1 && rounds->from == all.from)
		search_busy_thread(search, actor, all);
	else
		for (size_t i = 0; i < count; i++)
			consider(search, actor, rounds[i], usual, sleeps[0]);
	free(rounds);
}

/* What took more time than usual. NR_ACTIVITIES if no one thing did. */
static enum activity find_excess(const struct timeline *timeline, const struct holdup *holdup,
				 const struct account *account)
{
	const struct account usual = take_account(timeline, holdup->actor, holdup->usual);
	const uint64_t excess = length_of(holdup->period) - length_of(holdup->usual);
	enum activity chief = NR_ACTIVITIES;
	uint64_t most = excess / 3;

	for (enum activity activity = 0; activity < NR_ACTIVITIES; activity++) {
		if (account->ns[activity] > usual.ns[activity] + most) {
			most = account->ns[activity] - usual.ns[activity];
			chief = activity;
		}
	}
	/* Without ticks, the CPU itself may have stood still, as in a virtual machine. */
	if ((chief == ACT_RUNNING && account->nr_ticks < 2) ||
	    (chief == ACT_INTERRUPTED && most < RESOLUTION_NS))
		return NR_ACTIVITIES;
	return chief;
}

static enum cause_kind kind_of_past_wait(const struct story *story)
{
	const struct step *first = story->steps, *last = first + story->length - 1;
	const struct wait *wait = first->site ? first->site->wait : NULL;

	if (is_lock_site(first->site))
		return last->nr_rivals && last->who.head.tid &&
		       priority_of(&last->who.head) < priority_of(&first->who.head) &&
		       priority_of(&last->who.head) > priority_of(&last[-1].who.head) ?
		       CAUSE_INVERSION : CAUSE_LOCK;
	if (first->span->state == VARWATCH_TASK_BLOCKED && wait && wait->kind == WAIT_FILE)
		return CAUSE_IO;
	return story->length > 1 || (wait && wait->kind == WAIT_SOCKET) ? CAUSE_PEER : CAUSE_SLEEP;
}

static enum cause_kind kind_of_story(const struct story *story)
{
	static const enum cause_kind kinds[NR_ACTIVITIES] = {
		[ACT_RUNNING] = CAUSE_LOOP,
		[ACT_RUNNABLE] = CAUSE_CPU,
		[ACT_THROTTLED] = CAUSE_THROTTLED,
		[ACT_INTERRUPTED] = CAUSE_INTERRUPTS,
		[ACT_DISK] = CAUSE_IO,
		[ACT_FAULTING] = CAUSE_MEMORY,
		[ACT_RECLAIMING] = CAUSE_MEMORY,
		[ACT_STOPPED] = CAUSE_STOPPED,
	};
	const struct step *step = story->steps;

	if (step->activity == ACT_WAITING)
		return kind_of_past_wait(story);
	if (step->activity == ACT_FAULTING && step->span && step->span->flags & VARWATCH_EVENT_IO)
		return CAUSE_IO;
	return kinds[step->activity];
}

static bool has_unwanted_step(const struct story *story)
{
	for (const struct step *step = story->steps; step < story->steps + story->length; step++)
		if (step->ns && (step->activity > ACT_WAITING ||
				 (step->activity == ACT_WAITING && is_lock_site(step->site))))
			return true;
	return false;
}

/* Returns whether it is a cause. */
static bool explain(struct search *search, struct holdup *holdup)
{
	struct event *event = search->event;
	struct story *story = event_alloc(event, 1, sizeof(*story));
	const struct step *first = story->steps;
	struct cause *cause = &holdup->cause;
	enum activity activity;

	story->period = holdup->period;
	story->event_ns = event->head.time_ns;
	story->event_name = is_crash(event) ? "crash" : event->nr_hits ? "trigger" : "snapshot";
	story->is_open = holdup->period.from <= event->timeline->start_ns;
	story->usual_ns = length_of(holdup->usual);
	story->account = take_account(event->timeline, holdup->actor, holdup->period);
	activity = find_excess(event->timeline, holdup, &story->account);
	if (activity == NR_ACTIVITIES || !tell_story(event, story, holdup->actor, activity))
		return false;
	/* A wait that goes on is the snapshot's to explain. */
	if (activity == ACT_WAITING &&
	    (first->ns < length_of(holdup->period) / 3 || first->span->end_ns > holdup->period.to))
		return false;
	holdup->is_unwanted = has_unwanted_step(story);
	if (!holdup->is_unwanted && !(holdup->misfit && story->usual_ns))
		return false;

	cause->story = story;
	cause->kind = kind_of_story(story);
	cause->is_inferred = story->is_guess || !search->moment.hit || cause->kind == CAUSE_SLEEP ||
			     (cause->kind == CAUSE_LOCK && story->length == 1) ||
			     (cause->kind == CAUSE_PEER && (!holdup->misfit || story->length == 1));
	for (const struct step *step = first; step < first + story->length; step++)
		cause->chain[cause->length++] = (struct party){
			step->who.head.pid, step->who.head.tid, step->who.comm, step->actor->task
		};
	return true;
}

/* Whoever kept the victim waiting had a long round too, and so may any bystander of a hog. */
static int compare_holdups(const void *left, const void *right)
{
	const struct holdup *a = left, *b = right;

	return compare(!!b->misfit, !!a->misfit) ?: compare(b->is_unwanted, a->is_unwanted) ?:
	       compare(b->cause.length, a->cause.length) ?:
	       compare(b->ran_at_store, a->ran_at_store) ?: compare(a->misfit, b->misfit) ?:
	       compare(length_of(b->period), length_of(a->period));
}

static bool share_a_task(const struct cause *a, const struct cause *b)
{
	for (size_t i = 0; i < a->length; i++)
		if (is_in_chain(b, &a->chain[i]))
			return true;
	return false;
}

/* What the snapshot has observed as the variable went wrong stays first. */
static bool goes_first(const struct event *event, const struct holdup *holdup)
{
	return !event->nr_causes || holdup->misfit ||
	       (nr_triggers(event) && (event->causes->is_inferred || !holdup->is_fault));
}

/* Appends @cause, unless it tells of the same tasks as an earlier one. */
static bool add_cause(struct cause *causes, size_t *count, const struct cause *cause)
{
	for (size_t i = 0; i < *count; i++)
		if ((cause->story || causes[i].story) &&
		    (share_a_task(cause, &causes[i]) ||
		     (cause->kind == causes[i].kind && cause->length == 1)))
			return false;
	causes[(*count)++] = *cause;
	return true;
}

static void merge_causes(struct search *search, struct binaries *binaries)
{
	struct event *event = search->event;
	struct cause *causes = event_alloc(event, event->nr_causes + MAX_PAST_CAUSES,
					   sizeof(*causes));
	const bool is_first = goes_first(event, search->holdups);
	size_t count = 0, nr_past = 0;

	for (size_t i = 0; i < event->nr_causes && !is_first; i++)
		add_cause(causes, &count, &event->causes[i]);
	for (size_t i = 0; i < search->nr_holdups && nr_past < MAX_PAST_CAUSES; i++) {
		const struct holdup *holdup = &search->holdups[i];

		if ((!i || holdup->is_unwanted) && add_cause(causes, &count, &holdup->cause)) {
			add_places(event, binaries, holdup->cause.story);
			nr_past++;
		}
	}
	for (size_t i = 0; i < event->nr_causes && is_first; i++)
		add_cause(causes, &count, &event->causes[i]);
	event->causes = causes;
	event->nr_causes = count;
}

void find_past_causes(struct event *event, struct binaries *binaries)
{
	const struct timeline *timeline = event->timeline;
	struct search *search;
	size_t count = 0;

	if (!timeline || event->head.type == VARWATCH_RECORD_STACK_LIMIT ||
	    (is_crash(event) && !was_signalled(event)))
		return;
	search = event_alloc(event, 1, sizeof(*search));
	search->event = event;
	search->moment = find_moment(event);
	describe_sites(event, binaries);
	for (size_t i = 0; i < timeline->nr_actors; i++) {
		const struct actor *actor = &timeline->actors[i];
		const int32_t writer = search->moment.writer;

		if (actor->head.flags & VARWATCH_TASK_TARGET && actor->spans.nr &&
		    (!writer || writer == actor->head.tid))
			search_thread(search, actor);
	}

	for (size_t i = 0; i < search->nr_holdups; i++)
		if (explain(search, &search->holdups[i]))
			search->holdups[count++] = search->holdups[i];
	search->nr_holdups = count;
	if (!count)
		return;
	qsort(search->holdups, count, sizeof(*search->holdups), compare_holdups);
	merge_causes(search, binaries);
}
