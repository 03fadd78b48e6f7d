// SPDX-License-Identifier: GPL-2.0
/*
 * When the variable began to go wrong. Most threads are waiting at any moment, and it
 * is this time that tells the wait that matters from those of idle threads.
 */
#include "cause.h"

/* For the time between a store and the wait that follows it */
#define SLACK_NS	(5 * NSEC_PER_MSEC)
/* A step of this many times all the steps before it does not continue them. */
#define LEAP_RATIO	8

/* The changes in a stretch of history */
struct steps {
	size_t count;
	size_t first, last;	/* the samples that showed them */
};

static struct steps count_steps(const struct hit *hit, size_t from)
{
	struct steps steps = {};

	for (size_t i = from + 1; i < hit->nr_history; i++) {
		if (hit->history[i].value == hit->history[i - 1].value)
			continue;
		if (!steps.count++)
			steps.first = i;
		steps.last = i;
	}
	return steps;
}

static uint64_t usual_gap(const struct hit *hit, const struct steps *steps)
{
	if (steps->count < 2)
		return 0;
	return (hit->history[steps->last].time_ns - hit->history[steps->first].time_ns) /
	       (steps->count - 1);
}

static uint64_t before(uint64_t time, uint64_t span)
{
	return time > span ? time - span : 1;
}

/* @seen_ns is the last time at which all was known to be well. */
static void set_times(struct onset *onset, uint64_t seen_ns, uint64_t time_ns, uint64_t gap_ns)
{
	const uint64_t age = before(onset->hit->head.time_ns, time_ns);

	onset->time_ns = time_ns;
	onset->earliest_ns = before(seen_ns, SLACK_NS);
	onset->latest_ns = time_ns + 2 * gap_ns + age / 8 + SLACK_NS;
}

/* A thread that moves a variable waits after it has done so, and within its usual period. */
static void find_duration(const struct hit *hit, struct onset *onset)
{
	const struct steps steps = count_steps(hit, 0);
	const uint64_t since = hit->head.since_ns ?:
			       before(hit->head.time_ns, hit->attr.duration_ns);
	uint64_t seen = before(since, hit->attr.interval_ns);

	for (size_t i = 0; i < hit->nr_history && hit->history[i].time_ns < since; i++)
		seen = hit->history[i].time_ns;
	onset->kind = hit->attr.op == VARWATCH_UNCHANGED ? ONSET_STALL : ONSET_HELD;
	onset->is_open = !hit_saw_beginning(hit);
	if (onset->kind == ONSET_HELD) {
		set_times(onset, seen, since, 0);
		return;
	}
	set_times(onset, seen, since, usual_gap(hit, &steps));
	onset->nr_moves = steps.count;
	onset->moving_ns = steps.count * usual_gap(hit, &steps);
}

/* Where the run of samples begins in which the value only ever got worse */
static size_t start_of_climb(const struct hit *hit, bool upwards)
{
	size_t at = hit->nr_history - 1;

	for (; at; at--) {
		const uint64_t earlier = hit->history[at - 1].value, later = hit->history[at].value;

		if (value_is_less(hit->attr.type, upwards ? later : earlier,
				  upwards ? earlier : later))
			break;
	}
	return at;
}

/* The history began in the middle of the climb. Most such variables start from 0. */
static void extrapolate(const struct hit *hit, bool upwards, struct onset *onset)
{
	const struct varwatch_sample *first = hit->history, *last = first + hit->nr_history - 1;
	const double from = varwatch_to_double(hit->attr.type, first->value);
	const double to = varwatch_to_double(hit->attr.type, last->value);
	const double span = from / (to - from) * (last->time_ns - first->time_ns);

	if (!upwards || !(span >= 0 && span < first->time_ns)) {
		onset->is_open = true;
		return;
	}
	/* The rate of the last few samples says only roughly what it was before. */
	onset->is_rough = true;
	onset->time_ns = first->time_ns - span;
	onset->earliest_ns = before(onset->time_ns, span + SLACK_NS);
	onset->latest_ns -= span / 2;
}

static bool gets_worse_upwards(const struct hit *hit)
{
	switch (hit->attr.op) {
	case VARWATCH_GT:
	case VARWATCH_GE:
	case VARWATCH_INCREASED:
		return true;
	case VARWATCH_LT:
	case VARWATCH_LE:
	case VARWATCH_DECREASED:
		return false;
	}
	return value_is_less(hit->attr.type, hit->history[0].value, hit->head.value);
}

/* A value that jitters has often risen a few times in a row before the leap that fires. */
static bool is_leap(const struct hit *hit, size_t start, size_t last)
{
	const double from = varwatch_to_double(hit->attr.type, hit->history[start].value);
	const double via = varwatch_to_double(hit->attr.type, hit->history[last - 1].value);
	const double to = varwatch_to_double(hit->attr.type, hit->history[last].value);

	return (to - via) / (via - from) > LEAP_RATIO;
}

static bool find_climb(const struct hit *hit, struct onset *onset)
{
	const bool upwards = gets_worse_upwards(hit);
	const size_t start = start_of_climb(hit, upwards);
	const struct steps steps = count_steps(hit, start);
	const uint64_t gap = usual_gap(hit, &steps);
	uint64_t time;

	if (steps.count < 3 || is_leap(hit, start, steps.last))
		return false;
	time = hit->history[steps.first].time_ns;
	onset->kind = ONSET_CLIMB;
	/* A consumer stops at some time before the next item arrives. */
	set_times(onset, before(hit->history[steps.first - 1].time_ns, 2 * gap), time, gap);
	if (!start && time - hit->history[0].time_ns <= 3 * gap)
		extrapolate(hit, upwards, onset);
	return true;
}

void find_onset(const struct event *event, struct onset *onset)
{
	for (size_t i = 0; i < nr_triggers(event) && onset->kind == ONSET_NONE; i++) {
		const struct hit *hit = &event->hits[i];
		const unsigned int op = hit->attr.op;

		onset->hit = hit;
		if (op != VARWATCH_UNCHANGED && op != VARWATCH_CHANGED && hit->nr_history &&
		    find_climb(hit, onset))
			return;
		if (hit->attr.duration_ns && op != VARWATCH_INCREASED && op != VARWATCH_DECREASED)
			find_duration(hit, onset);
	}
}
