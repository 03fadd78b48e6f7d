// SPDX-License-Identifier: GPL-2.0
/* The words for a cause that the timeline shows, and for the timeline itself. */
#include "base/path.h"
#include "format.h"

void put_who(FILE *f, const struct step *step)
{
	const struct varwatch_task *head = &step->who.head;

	if (!head->tid) {
		fputs("Another task", f);
		return;
	}
	put_text(f, "%s (", step->who.comm);
	if (head->flags & VARWATCH_TASK_TARGET)
		fprintf(f, "tid %d", head->tid);
	else if (head->tid == head->pid)
		fprintf(f, "pid %d", head->pid);
	else
		fprintf(f, "pid %d, tid %d", head->pid, head->tid);
	if (step->nr_rivals || head->rt_priority) {
		fputs(", ", f);
		put_policy(f, &step->who);
	}
	fputs(head->state == VARWATCH_TASK_EXITED ? ", has exited)" : ")", f);
}

void put_interrupt(FILE *f, const struct varwatch_event *interrupt)
{
	if (interrupt->flags & VARWATCH_EVENT_SOFT)
		fprintf(f, "the %s softirq",
			nth_name("HI\0TIMER\0NET_TX\0NET_RX\0BLOCK\0IRQ_POLL\0TASKLET\0SCHED\0"
				 "HRTIMER\0RCU\0", interrupt->other));
	else if (interrupt->other == VARWATCH_TIMER_INTERRUPT)
		fputs("timers", f);
	else
		fprintf(f, "IRQ %d", interrupt->other);
}

static void put_hot_place(FILE *f, const struct step *step)
{
	char name[FRAME_NAME_SIZE];

	if (step->in_kernel && !(step->who.head.flags & VARWATCH_TASK_KTHREAD))
		fprintf(f, ", mostly in the kernel%s", step->hot ? ", by way of " : "");
	else if (step->hot)
		fputs(", mostly in ", f);
	if (step->hot)
		put_text(f, "%s%s", frame_name(name, step->hot), step->hot->symbol ? "()" : "");
	if (step->site && (!step->hot || in_runtime(step->hot)) &&
	    !in_runtime(own_frame(step->site)))
		put_user_place(f, ", called from ", step->site);
	else if (step->hot && step->hot->file)
		put_text(f, " at %s:%u", base_name(step->hot->file), step->hot->line);
}

static void put_past_wait(FILE *f, const struct step *step)
{
	const struct wait *wait = step->site ? step->site->wait : NULL;

	fputs(wait && wait->kind == WAIT_TIMER ? "slept for " : "waited ", f);
	put_duration(f, step->ns);
	if (wait && is_futex_wait(wait)) {
		putc(' ', f);
		put_awaited(f, step->site);
		put_user_place(f, ", in ", step->site);
	} else if (step->site) {
		put_place(f, " in ", step->site);
	}
}

static void put_activity(FILE *f, const struct step *step)
{
	static const struct {
		const char *before, *after;
	} words[NR_ACTIVITIES] = {
		[ACT_RUNNING] = { "ran for ", "" },
		[ACT_RUNNABLE] = { "was runnable for ", "" },
		[ACT_THROTTLED] = { "was held back for ", " by its cgroup's CPU quota" },
		[ACT_INTERRUPTED] = { "lost ", " to interrupts" },
		[ACT_DISK] = { "waited ", " for the disk" },
		[ACT_FAULTING] = { "spent ", " in page faults" },
		[ACT_RECLAIMING] = { "spent ", " on reclaiming memory" },
		[ACT_STOPPED] = { "was stopped for ", "" },
	};

	if (step->activity == ACT_WAITING) {
		put_past_wait(f, step);
		return;
	}
	fputs(words[step->activity].before, f);
	put_duration(f, step->ns);
	fputs(words[step->activity].after, f);
	if (step->activity == ACT_INTERRUPTED)
		fprintf(f, " on CPU %u", step->span->cpu);
	/* Without privilege, their numbers are 0. */
	if (step->interrupt && step->interrupt->other) {
		fputs(", mostly to ", f);
		put_interrupt(f, step->interrupt);
	}
	if (step->activity == ACT_RUNNING)
		put_hot_place(f, step);
	else if (step->site)
		put_user_place(f, ", in ", step->site);
}

static void put_end(FILE *f, const struct story *story)
{
	const struct span *span = story->steps->span;
	const char *event = story->event_name;
	uint64_t end_ns = story->period.to;

	if (span && story->steps->activity != ACT_RUNNING &&
	    span->end_ns - span->start_ns >= story->steps->ns)
		end_ns = span->end_ns;
	if (end_ns >= story->event_ns) {
		fprintf(f, ", up to the %s.", event);
		return;
	}
	fputs(", until ", f);
	put_duration(f, story->event_ns - end_ns);
	fprintf(f, " before the %s.", event);
}

static void put_rival(FILE *f, const struct step *step)
{
	fprintf(f, " had CPU %u for ", step->span->cpu);
	put_duration(f, step->ns);
	fputs(" of that", f);
	put_hot_place(f, step);
}

static void put_waker(FILE *f, const struct story *story, const struct step *step)
{
	const struct wait *wait = step[-1].site ? step[-1].site->wait : NULL;

	fprintf(f, " %s%s", story->is_guess ? "probably " : "",
		wait && is_lock_wait(wait) ? "released it" : "ended that wait");
	if (step->wake_site)
		put_user_place(f, " in ", step->wake_site);
	if (step->ns) {
		fputs(", after it ", f);
		put_activity(f, step);
	}
}

void put_story(FILE *f, const struct cause *cause, const char *separator)
{
	const struct story *story = cause->story;

	if (cause->kind == CAUSE_INVERSION)
		fputs("Priority inversion: ", f);
	put_who(f, story->steps);
	putc(' ', f);
	put_activity(f, story->steps);
	if (story->is_open)
		fputs(", from before the timeline begins", f);
	put_end(f, story);
	for (const struct step *step = story->steps + 1; step < story->steps + story->length;
	     step++) {
		fputs(separator, f);
		put_who(f, step);
		if (step->nr_rivals)
			put_rival(f, step);
		else
			put_waker(f, story, step);
		putc('.', f);
	}
}

static void put_share(FILE *f, const char *lead, uint64_t ns, const char *what)
{
	fputs(lead, f);
	put_duration(f, ns);
	fputs(what, f);
}

static void put_account(FILE *f, const struct story *story)
{
	static const char names[] =
		" running\0 waiting\0 runnable\0 throttled\0 in interrupts\0 for the disk\0"
		" in page faults\0 in reclaim\0 stopped\0";
	const char *lead = ": ";

	put_who(f, story->steps);
	put_share(f, " took ", length_of(story->period), "");
	if (story->usual_ns)
		put_share(f, ", where it usually takes ", story->usual_ns, "");
	for (enum activity activity = 0; activity < NR_ACTIVITIES; activity++) {
		if (story->account.ns[activity] < NSEC_PER_USEC)
			continue;
		put_share(f, lead, story->account.ns[activity], nth_name(names, activity));
		lead = ", ";
	}
}

void put_timeline(const struct lines *lines, const struct event *event)
{
	const struct timeline *timeline = event->timeline;
	const uint64_t now = event->head.time_ns;

	if (!timeline)
		return;
	fputs(lines->before, lines->markup);
	put_share(lines->text, "the timeline reaches ",
		  length_of((struct period){ timeline->start_ns, now }), " back");
	put_share(lines->text, " and ", length_of((struct period){ now, timeline->end_ns }),
		  " forward");
	fputs(lines->after, lines->markup);
	for (size_t i = 0; i < event->nr_causes; i++) {
		if (!event->causes[i].story)
			continue;
		fputs(lines->before, lines->markup);
		put_account(lines->text, event->causes[i].story);
		fputs(lines->after, lines->markup);
	}
}
