// SPDX-License-Identifier: GPL-2.0
/*
 * Whose doing a delay was. A task that was runnable leads to the one that had its CPU, and
 * there the story ends. One that waited leads to its waker, and the story goes on with
 * whatever that did during the wait.
 */
#include <sched.h>
#include <string.h>

#include "timeline.h"

/* A record has 48 for the time before its trigger, and as many for the time after. */
#define MAX_SITES	96
/* That are looked up to find where a task ran */
#define MAX_TICKS	128
/* Between the clocks of two readings of a timeline */
#define SKEW_NS		(50 * NSEC_PER_USEC)

static struct site *end_of_sites(const struct event *event)
{
	return event->sites + (event->nr_sites < MAX_SITES ? event->nr_sites : MAX_SITES);
}

void describe_sites(struct event *event, struct binaries *binaries)
{
	for (struct site *site = event->sites; site < end_of_sites(event); site++) {
		if (!site->task.user_regs)
			continue;
		unwind_task(binaries, event, &site->task);
		describe_past_wait(event, binaries, &site->task);
	}
}

static const struct task *site_at(const struct event *event, const struct actor *actor,
				  uint64_t time_ns)
{
	for (struct site *site = event->sites; site < end_of_sites(event); site++)
		if (site->head.tid == actor->head.tid && site->task.user.nr &&
		    site->head.since_ns <= time_ns + SKEW_NS && time_ns <= site->head.time_ns)
			return &site->task;
	return NULL;
}

/* For one that has not ended, the snapshot shows the place. */
const struct task *site_of_wait(const struct event *event, const struct span *span)
{
	const struct task *task = span->actor->task;

	if (task && task->user.nr && span->start_ns < task->head.time_ns &&
	    span->end_ns > task->head.time_ns)
		return task;
	return span->was_woken ? site_at(event, span->actor, span->end_ns) : NULL;
}

static void find_later_waker(const struct actor *actor, struct task *task)
{
	const size_t at = first_span_after(&actor->spans, task->head.time_ns);
	const struct actor *waker = at < actor->spans.nr ? waker_of(&actor->spans.items[at]) : NULL;
	struct wait *wait = task->wait;

	/* One that was waiting for the same lock has only passed it on. */
	if (!waker || !waker->task || waker->own ||
	    (waker->task->wait && waker->task->wait->address == wait->address))
		return;
	/* It may have taken the lock since, unless the snapshot points to it too. */
	wait->is_inferred = wait->holder.task != waker->task;
	wait->holder = party_of(waker->task);
}

void find_later_wakers(struct event *event)
{
	for (size_t i = 0; event->timeline && i < event->timeline->nr_actors; i++) {
		const struct actor *actor = &event->timeline->actors[i];
		const struct wait *wait = actor->task ? actor->task->wait : NULL;

		if (wait && is_lock_wait(wait) && is_futex_wait(wait) && !wait->holder_is_gone &&
		    !wait->holder_forked && (!wait->holder.pid || wait->is_inferred))
			find_later_waker(actor, actor->task);
	}
}

static struct step *add_step(struct story *story, const struct actor *actor, struct period period)
{
	struct step *step = &story->steps[story->length++];

	*step = (struct step){ .actor = actor };
	actor_at(actor, period.from + length_of(period) / 2, &step->who);
	return step;
}

/* A task may have changed its priority since. */
static void set_priority(struct varwatch_task *head, unsigned int priority)
{
	if (priority == NO_PRIORITY || !priority)
		return;
	if (priority <= 100) {
		head->policy = head->policy == SCHED_RR ? SCHED_RR : SCHED_FIFO;
		head->rt_priority = 100 - priority;
	} else {
		if (head->policy == SCHED_FIFO || head->policy == SCHED_RR)
			head->policy = SCHED_OTHER;
		head->rt_priority = 0;
		head->nice = priority - 121;
	}
}

struct rivalry {
	struct actor *chief;
	const struct span *run;		/* one of its spans */
	size_t count;
	uint64_t queued_ns, taken_ns, ours_ns;
};

static void count_rivals(const struct timeline *timeline, const struct span *queued,
			 struct period period, struct rivalry *rivalry)
{
	const struct lane *lane = find_lane(timeline, queued->cpu);

	rivalry->queued_ns += length_of(period);
	if (!lane)
		return;
	for_each_span(run, &lane->runs, period) {
		const uint64_t ns = length_of(overlap(run, period));

		if (run->actor->own) {
			rivalry->ours_ns += ns;
			continue;
		}
		rivalry->count += ns && !run->actor->rivalry_ns;
		rivalry->taken_ns += ns;
		run->actor->rivalry_ns += ns;
		if (!rivalry->chief || run->actor->rivalry_ns >= rivalry->chief->rivalry_ns) {
			rivalry->chief = run->actor;
			rivalry->run = run;
		}
	}
}

/* Returns false if the CPU was mostly idle, or varwatch's. */
static bool add_rival(const struct event *event, struct story *story, const struct actor *actor,
		      struct period period)
{
	struct timeline *timeline = event->timeline;
	const struct span *queued = story->steps[story->length - 1].span;
	struct rivalry rivalry = {};
	struct step *step;

	for (size_t i = 0; i < timeline->nr_actors; i++)
		timeline->actors[i].rivalry_ns = 0;
	for_each_span(span, &actor->spans, period)
		if (activity_of(span) == ACT_RUNNABLE)
			count_rivals(timeline, span, overlap(span, period), &rivalry);

	if (rivalry.chief && rivalry.taken_ns >= rivalry.queued_ns / 2) {
		step = add_step(story, rivalry.chief, overlap(rivalry.run, period));
		step->span = rivalry.run;
		/* Both have lost the time that went to interrupts. */
		step->ns = rivalry.chief->rivalry_ns < step[-1].ns ? rivalry.chief->rivalry_ns :
								     step[-1].ns;
		step->nr_rivals = rivalry.count;
		set_priority(&step->who.head, rivalry.run->priority);
		return true;
	}
	if (event->system.flags & VARWATCH_SYSTEM_ALL_TASKS || !queued || queued->behind_idle)
		return false;
	step = add_step(story, &timeline->another, period);
	step->span = queued;
	step->ns = rivalry.queued_ns - rivalry.taken_ns;
	step->nr_rivals = 1;
	return true;
}

/* What is sent to a socket on this machine arrives in a softirq, on the sender's CPU. */
static const struct actor *find_waker(struct story *story, const struct step *step)
{
	const struct span *span = step->span;
	const struct wait *wait = step->site ? step->site->wait : NULL;

	if (waker_of(span) || span->wake_flags & VARWATCH_EVENT_HARD || !span->waker)
		return waker_of(span);
	if (span->waker->head.flags & VARWATCH_TASK_KTHREAD || !wait || is_futex_wait(wait) ||
	    wait->kind == WAIT_TIMER || span->state != VARWATCH_TASK_SLEEPING)
		return NULL;
	story->is_guess = true;
	return span->waker;
}

static bool is_in_story(const struct story *story, const struct actor *actor)
{
	for (size_t i = 0; i < story->length; i++)
		if (story->steps[i].actor == actor)
			return true;
	return false;
}

static void set_activity(struct event *event, struct step *step, const struct account *account,
			 enum activity activity, struct period period)
{
	const struct span *span = account->longest[activity];

	step->activity = activity;
	step->span = span;
	step->ns = account->ns[activity];
	if (span && activity == ACT_WAITING)
		step->ns = length_of(overlap(span, period));
	if (span && is_wait(span))
		step->site = site_of_wait(event, span);
	if (span && activity == ACT_INTERRUPTED)
		step->interrupt = chief_interrupt(event->timeline, span->cpu, period);
}

static enum activity chief_activity(const struct account *account)
{
	enum activity chief = ACT_RUNNING;

	for (enum activity activity = 0; activity < NR_ACTIVITIES; activity++)
		if (account->ns[activity] > account->ns[chief])
			chief = activity;
	return chief;
}

bool tell_story(struct event *event, struct story *story, const struct actor *victim,
		enum activity activity)
{
	struct period period = story->period;
	struct step *step = add_step(story, victim, period);

	set_activity(event, step, &story->account, activity, period);
	while (step->activity == ACT_WAITING && step->span &&
	       story->length < MAX_STEPS_IN_STORY - 1) {
		const struct actor *waker = find_waker(story, step);
		const uint64_t woken_ns = step->span->end_ns;
		struct account account;

		if (waker && waker->own)
			return story->length > 1;
		if (!waker || is_in_story(story, waker) || woken_ns > period.to)
			break;
		period = overlap(step->span, period);
		account = take_account(event->timeline, waker, period);
		step = add_step(story, waker, period);
		step->wake_site = site_at(event, waker, woken_ns);
		set_activity(event, step, &account, chief_activity(&account), period);
		/* Then it was busy with many things, and no one of them is to blame. */
		if (step->ns < length_of(period) / 3) {
			step->ns = 0;
			return true;
		}
	}
	if (step->activity != ACT_RUNNABLE)
		return true;
	return add_rival(event, story, step->actor, period) || story->length > 1;
}

static bool is_same_function(const struct frame *a, const struct frame *b)
{
	if (a->symbol || b->symbol)
		return a->symbol && b->symbol && !strcmp(a->symbol, b->symbol);
	return a->module == b->module;
}

/* The one of @frames whose function is the commonest, if that has a third of them */
static const struct frame *commonest(const struct frame *const *frames, size_t count)
{
	const struct frame *best = NULL;
	size_t most = count / 3;

	for (size_t i = 0; i < count; i++) {
		size_t same = 0;

		for (size_t j = i; j < count; j++)
			same += is_same_function(frames[i], frames[j]);
		if (same > most) {
			most = same;
			best = frames[i];
		}
	}
	return best;
}

static const struct frame *frame_at(struct event *event, struct binaries *binaries,
				    const struct arch *arch, int32_t pid, uint64_t pc)
{
	struct registers regs = { .arch = arch, .pc = pc };
	struct task task = { .head.pid = pid, .user_regs = &regs };
	struct frame *frame = event_alloc(event, 1, sizeof(*frame));

	unwind_task(binaries, event, &task);
	*frame = *own_frame(&task);
	free(task.user.frames);
	return frame;
}

static void find_hot_function(struct event *event, struct binaries *binaries, struct step *step,
			      struct period period)
{
	const struct events *ticks = &step->actor->ticks;
	const size_t first = first_event_after(ticks, period.from);
	const size_t end = first_event_after(ticks, period.to);
	const struct arch *arch = target_arch(event);
	const struct frame *frames[MAX_TICKS];
	size_t count = 0, in_kernel = 0;

	for (size_t i = first; i < end; i += (end - first + MAX_TICKS - 1) / MAX_TICKS) {
		in_kernel += !!(ticks->items[i]->flags & VARWATCH_EVENT_KERNEL);
		frames[count++] = frame_at(event, binaries, arch, step->who.head.pid,
					   ticks->items[i]->value);
	}
	step->hot = commonest(frames, count);
	if (step->hot && !step->hot->symbol && !step->hot->module)
		step->hot = NULL;
	step->in_kernel = in_kernel > count / 2;
}

/* A tick shows only the innermost function, which may be the C library's. */
static void find_hot_site(const struct event *event, struct step *step, struct period period)
{
	const struct frame *frames[MAX_SITES], *best;
	const struct task *tasks[MAX_SITES];
	size_t count = 0;

	for (struct site *site = event->sites; site < end_of_sites(event); site++) {
		if (site->head.tid != step->who.head.tid || !site->task.user.nr ||
		    site->head.since_ns <= period.from || site->head.time_ns >= period.to)
			continue;
		tasks[count] = &site->task;
		frames[count++] = own_frame(&site->task);
	}
	best = commonest(frames, count);
	for (size_t i = 0; i < count && best && !step->site; i++)
		if (frames[i] == best)
			step->site = tasks[i];
}

void add_places(struct event *event, struct binaries *binaries, struct story *story)
{
	struct period period = story->period;

	for (struct step *step = story->steps; step < story->steps + story->length; step++) {
		if (step->activity == ACT_RUNNING && step->actor->head.tid)
			find_hot_function(event, binaries, step, period);
		if (!step->site && step->activity != ACT_WAITING && step->activity != ACT_RUNNABLE)
			find_hot_site(event, step, period);
		if (step->activity == ACT_WAITING && step->span)
			period = overlap(step->span, period);
	}
}
