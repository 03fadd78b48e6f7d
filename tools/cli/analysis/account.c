// SPDX-License-Identifier: GPL-2.0
/* Where a task's time went, between two moments. */
#include "timeline.h"

enum activity activity_of(const struct span *span)
{
	if (span->state == VARWATCH_TASK_RUNNING)
		return ACT_RUNNING;
	if (span->state == VARWATCH_TASK_RUNNABLE)
		return span->flags & VARWATCH_EVENT_THROTTLED ? ACT_THROTTLED : ACT_RUNNABLE;
	if (span->state == VARWATCH_TASK_STOPPED)
		return ACT_STOPPED;
	if (span->flags & VARWATCH_EVENT_MEMORY && !(span->flags & VARWATCH_EVENT_IO))
		return ACT_RECLAIMING;
	if (span->flags & VARWATCH_EVENT_FAULT)
		return ACT_FAULTING;
	return span->flags & VARWATCH_EVENT_IO ? ACT_DISK : ACT_WAITING;
}

#define for_each_event(at, events, period)							\
	for (size_t (at) = first_event_after(events, (period).from);				\
	     (at) < (events)->nr && (events)->items[at]->time_ns <= (period).to; (at)++)

static uint64_t interrupted_ns(const struct lane *lane, struct period period)
{
	uint64_t sum = 0;

	if (!lane)
		return 0;
	for_each_event(at, &lane->interrupts, period)
		sum += lane->interrupts.items[at]->value;
	return sum < length_of(period) ? sum : length_of(period);
}

/* The majority vote of Boyer and Moore, by time */
const struct varwatch_event *chief_interrupt(const struct timeline *timeline, uint32_t cpu,
					     struct period period)
{
	const struct lane *lane = find_lane(timeline, cpu);
	const struct varwatch_event *chief = NULL;
	uint64_t lead = 0;

	if (!lane)
		return NULL;
	for_each_event(at, &lane->interrupts, period) {
		const struct varwatch_event *event = lane->interrupts.items[at];

		if (chief && chief->other == event->other && chief->flags == event->flags) {
			lead += event->value;
		} else if (lead >= event->value) {
			lead -= event->value;
		} else {
			lead = event->value - lead;
			chief = event;
		}
	}
	return chief;
}

static void add_time(struct account *account, enum activity activity, const struct span *span,
		     uint64_t ns, uint64_t most[NR_ACTIVITIES])
{
	account->ns[activity] += ns;
	if (ns > most[activity]) {
		most[activity] = ns;
		account->longest[activity] = span;
	}
}

/* Only ticks show what a task that stays on its CPU does in the kernel. */
static void divide_running(struct account *account, const struct actor *actor, struct period period)
{
	size_t faulting = 0, reclaiming = 0;
	uint64_t each;

	for_each_event(at, &actor->ticks, period) {
		const uint8_t flags = actor->ticks.items[at]->flags;

		account->nr_ticks++;
		if (flags & VARWATCH_EVENT_MEMORY)
			reclaiming++;
		else if (flags & VARWATCH_EVENT_FAULT)
			faulting++;
	}
	if (account->nr_ticks < 2)
		return;
	each = account->ns[ACT_RUNNING] / account->nr_ticks;
	account->ns[ACT_RUNNING] -= each * (faulting + reclaiming);
	account->ns[ACT_FAULTING] += each * faulting;
	account->ns[ACT_RECLAIMING] += each * reclaiming;
}

struct account take_account(const struct timeline *timeline, const struct actor *actor,
			    struct period period)
{
	uint64_t most[NR_ACTIVITIES] = {};
	struct account account = {};

	for_each_span(span, &actor->spans, period) {
		const struct period part = overlap(span, period);
		const enum activity activity = activity_of(span);
		uint64_t taken = 0;

		if (activity == ACT_RUNNING || activity == ACT_RUNNABLE)
			taken = interrupted_ns(find_lane(timeline, span->cpu), part);
		add_time(&account, ACT_INTERRUPTED, span, taken, most);
		add_time(&account, activity, span, length_of(part) - taken, most);
	}
	divide_running(&account, actor, period);
	return account;
}
