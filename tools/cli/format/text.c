// SPDX-License-Identifier: GPL-2.0
/* The text format: the cause, what fired, its history, the facts, and then the stacks. */
#include <inttypes.h>
#include <math.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/units.h"
#include "format.h"

#define LATEST_VALUES	8
#define BAR_WIDTH	20

struct text_state {
	bool in_table;		/* the line before was a row of stack sizes */
};

static void put_range(FILE *f, const struct hit *hit)
{
	const unsigned int type = hit->attr.type;
	uint64_t least = hit->history[0].value, most = least;
	char text[VALUE_TEXT_SIZE];

	for (size_t i = 1; i < hit->nr_history; i++) {
		uint64_t value = hit->history[i].value;

		if (value_is_less(type, value, least) || isnan(varwatch_to_double(type, least)))
			least = value;
		if (value_is_less(type, most, value) || isnan(varwatch_to_double(type, most)))
			most = value;
	}
	fprintf(f, "min %s", value_text(text, type, least));
	fprintf(f, ", max %s", value_text(text, type, most));
}

static void put_history(FILE *f, const struct hit *hit)
{
	const struct varwatch_sample *first = hit->history, *end = first + hit->nr_history, *at;
	char text[UNIT_LEN];
	int runs = 0;

	fprintf(f, "    history: %zu samples over %s, ", hit->nr_history,
		format_time(text, end[-1].time_ns - first->time_ns));
	put_range(f, hit);

	for (at = end - 1; at > first; at--)
		if (at[-1].value != at->value && ++runs == LATEST_VALUES)
			break;
	fputs(at > first ? ": ... " : ": ", f);
	while (at < end) {
		for (first = at; at < end && at->value == first->value; at++)
			;
		put_value(f, hit, first->value);
		/* While a duration is timed, only two of a run of equal samples are kept. */
		if (at - first > 1 && !hit->head.since_ns)
			fprintf(f, " (%td times)", at - first);
		fputs(at < end ? ", " : "\n", f);
	}
}

void put_stack(const struct lines *lines, const struct stack *stack, const struct frame *own,
	       const char *before_own)
{
	for (size_t at = 0, period; at < stack->nr;) {
		size_t repeats = frame_repeats(stack, at, &period);

		for (size_t i = 0; i < period; i++) {
			fputs(&stack->frames[at + i] == own ? before_own : lines->before,
			      lines->markup);
			put_frame(lines->text, &stack->frames[at + i]);
			fputs(lines->after, lines->markup);
		}
		if (repeats && period > 1)
			fprintf(lines->markup, "%s... the last %zu frames, %zu more times%s",
				lines->before, period, repeats, lines->after);
		else if (repeats)
			fprintf(lines->markup, "%s... the same, %zu more times%s", lines->before,
				repeats, lines->after);
		at += period * (repeats + 1);
	}
	if (stack->cut)
		fprintf(lines->markup, "%s... the rest was not copied: %s%s", lines->before,
			stack->cut, lines->after);
}

void put_stack_limit(FILE *f, const struct event *event)
{
	const struct varwatch_stack *stack = &event->stack;
	char peak[UNIT_LEN], size[UNIT_LEN], limit[UNIT_LEN];

	put_text(f, "%s (tid %d) has used %s of its %s stack; the limit is %s", event->stack_comm,
		 stack->tid, format_size(peak, stack->peak_bytes),
		 format_size(size, stack->size_bytes), format_size(limit, stack->limit_bytes));
}

void put_heading(FILE *f, const struct event *event)
{
	const unsigned int type = event->head.type;

	put_text(f, "%s in %s (pid %d) at ", type == VARWATCH_RECORD_TRIGGER ? "Trigger" :
		 type == VARWATCH_RECORD_SNAPSHOT ? "Snapshot" :
		 is_crash(event) ? "Crash" : "Stack limit",
		 target_name(event) ?: "a process", event->head.pid);
	put_wall_time(f, event->head.wall_ns);
}

static void put_causes(FILE *f, const struct event *event)
{
	for (size_t i = 0; i < event->nr_causes; i++) {
		fputs(i || is_crash(event) ? "Also" : "Cause", f);
		fputs(event->causes[i].is_inferred ? " (inferred): " : ": ", f);
		put_cause(f, &event->causes[i], "\n       ");
		putc('\n', f);
	}
	if (lacks_cause(event)) {
		put_no_cause(f, event, "\n       ");
		putc('\n', f);
	}
	if (event->nr_causes || lacks_cause(event) || is_crash(event))
		putc('\n', f);
}

static void put_since(FILE *f, const struct hit *hit)
{
	char text[UNIT_LEN];

	fprintf(f, "    %s %s before the trigger\n",
		!hit_saw_beginning(hit) ? "it has been so since the watch began," :
		hit->attr.op == VARWATCH_UNCHANGED ? "it last moved" : "it became true",
		format_time(text, hit->head.time_ns - hit->head.since_ns));
}

static void put_later_sample(FILE *f, const struct hit *hit, const struct varwatch_sample *sample)
{
	put_value(f, hit, sample->value);
	fputs(" after ", f);
	put_duration(f, sample->time_ns - hit->head.time_ns);
}

/* The first change, and the last value */
static void put_later(FILE *f, const struct hit *hit)
{
	const struct varwatch_sample *first = hit->history + hit->nr_history;
	const struct varwatch_sample *last = first + hit->nr_later - 1;

	while (first < last && first->value == hit->head.value)
		first++;
	fputs(first->value == hit->head.value ? "    afterwards: still " : "    afterwards: ", f);
	put_later_sample(f, hit, first);
	if (first < last) {
		fputs(", and ", f);
		put_later_sample(f, hit, last);
	}
	putc('\n', f);
}

static void put_snapshot(FILE *f, const struct event *event, uint64_t number)
{
	put_heading(f, event);
	putc('\n', f);
	if (is_crash(event)) {
		fputs("Cause: ", f);
		put_crash(f, event, "\n       ");
		putc('\n', f);
	}
	if (WITH_DWARF)
		put_causes(f, event);
	for (size_t i = 0; i < event->nr_hits; i++) {
		const struct hit *hit = &event->hits[i];

		put_text(f, "  %s: ", hit->label.condition);
		put_hit(f, hit);
		putc('\n', f);
		put_fields(f, hit, "    ", "\n");
		if (hit->head.since_ns)
			put_since(f, hit);
		if (hit->nr_history > 1)
			put_history(f, hit);
		if (WITH_DWARF && hit->nr_later)
			put_later(f, hit);
	}
	if (event->head.type == VARWATCH_RECORD_STACK_LIMIT) {
		fputs("  ", f);
		put_stack_limit(f, event);
		putc('\n', f);
	}
	fprintf(f, "  record %" PRIu64, number);
	put_load(f, "; ", event);
	fputs("\n\n", f);
	if (WITH_DWARF)
		put_timeline(&(struct lines){ f, f, "  * ", "\n" }, event);
	put_facts(&(struct lines){ f, f, "  * ", "\n" }, event);
	put_gaps(&(struct lines){ f, f, "  note: ", "\n" }, event);

	for (size_t i = 0; i < event->nr_groups; i++) {
		const struct task *task = event->groups[i].tasks[0];

		fputs("\n  ", f);
		put_group(f, &event->groups[i]);
		putc('\n', f);
		put_stack(&(struct lines){ f, f, "    kernel  ", "\n" }, &task->kernel, NULL, NULL);
		put_stack(&(struct lines){ f, f, "    user    ", "\n" }, &task->user,
			  own_frame(task), "    user  > ");
	}
	putc('\n', f);
}

void put_watch_state(FILE *f, const struct event *event, void (*put_name)(FILE *, const char *))
{
	static const char *const changes[] = {
		[VARWATCH_STATE_BLIND] = ": unreadable or behind a null pointer for over a second",
		[VARWATCH_STATE_READABLE] = " again",
		[VARWATCH_STATE_THROTTLED] = ": it is written too often, and goes on by sampling",
	};
	static const char *const reasons[] = {
		[VARWATCH_END_EXIT] = ": the process exited",
		[VARWATCH_END_EXEC] = ": the process called exec",
		[VARWATCH_END_REVOKED] = ": the process changed its credentials, which revoked it",
		[VARWATCH_END_ONESHOT] = ": it was to fire once",
		[VARWATCH_END_THREAD_EXIT] = ": the thread exited",
		[VARWATCH_END_NO_BREAKPOINT] = ": no debug register was left for a new thread",
		[VARWATCH_END_UNMAPPED] = ": the library or memory that held it was unmapped",
	};
	const struct varwatch_state *state = &event->state;
	const char *why = state->state < ARRAY_SIZE(changes) ? changes[state->state] : NULL;

	if (state->state == VARWATCH_STATE_ENDED && state->reason < ARRAY_SIZE(reasons))
		why = reasons[state->reason];
	if (event->crash.flags & ENDED_BY_CRASH)
		why = ": the process died";
	if (event->nr_labels == 1) {
		fputs("Watch ", f);
		put_name(f, event->labels->name);
		if (event->labels->tid)
			fprintf(f, " in thread %d", event->labels->tid);
	} else if (state->id) {
		fprintf(f, "Watch %u", state->id);
	} else if (event->nr_labels) {
		fprintf(f, "All %zu watches", event->nr_labels);
	} else {
		return;
	}
	fprintf(f, " %s%s%s\n", state->state == VARWATCH_STATE_ENDED ? "" : "is ",
		watch_state_name(state), why ?: "");
}

static void put_thread(FILE *f, const struct event *event)
{
	const struct varwatch_thread *thread = &event->thread;
	const struct task *task = event->tasks;

	put_text(f, "Thread %d (%s) of pid %d ", thread->tid, task->comm, event->head.pid);
	if (event->head.type == VARWATCH_RECORD_THREAD_EXIT) {
		if (WIFSIGNALED(thread->wait_status))
			fprintf(f, "exited on signal %d\n", WTERMSIG(thread->wait_status));
		else
			fprintf(f, "exited with code %d\n", exit_code(thread));
		return;
	}
	fputs(thread->flags & VARWATCH_THREAD_EXISTING ? "exists" :
	      thread->flags & VARWATCH_THREAD_EXEC ? "started a program" : "started", f);
	if (task->user.nr) {
		fprintf(f, ": pc 0x%" PRIx64 ", sp 0x%" PRIx64, task->user_regs->pc,
			task->user_regs->sp);
		if (task->user.frames->module) {
			fputs(", in ", f);
			put_frame(f, task->user.frames);
		}
	}
	fputs(thread->flags & VARWATCH_THREAD_HELD ? " [held]\n" : "\n", f);
}

static void put_stack_row(FILE *f, const struct event *event, bool heading)
{
	const struct varwatch_stack *stack = &event->stack;
	const uint64_t sizes[] = {
		stack->size_bytes, stack->current_bytes, stack->peak_bytes,
		suggested_stack_size(stack),
	};
	unsigned int percent = stack->peak_bytes ? 100 : 0;
	char text[UNIT_LEN];

	if (heading)
		fprintf(f, "    PID     TID    SIZE     NOW    PEAK SUGGEST  USE %*s NAME\n",
			BAR_WIDTH + 2, "");
	if (stack->peak_bytes < stack->size_bytes)
		percent = 100.0 * stack->peak_bytes / stack->size_bytes + 0.5;
	fprintf(f, "%7d %7d", stack->pid, stack->tid);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		fprintf(f, " %7s", format_size(text, sizes[i]));
	fprintf(f, " %3u%% [", percent);
	for (unsigned int i = 0; i < BAR_WIDTH; i++)
		putc(i * 100 < percent * BAR_WIDTH ? '#' : '.', f);
	put_text(f, "] %s%s%s%s%s\n", event->stack_comm,
		 stack->flags & VARWATCH_STACK_EXITED ? " (exited)" : "",
		 stack->flags & VARWATCH_STACK_UPPER_BOUND ? " (peak is an upper bound)" : "",
		 stack->flags & VARWATCH_STACK_SIGNAL ? " (on its signal stack)" : "",
		 stack->flags & VARWATCH_STACK_FOREIGN ? " (on a foreign stack)" : "");
}

void put_minor_event(FILE *f, const struct event *event, bool *in_table)
{
	switch (event->head.type) {
	case VARWATCH_RECORD_WATCH_STATE:
		put_watch_state(f, event, put_escaped);
		break;
	case VARWATCH_RECORD_THREAD_START:
	case VARWATCH_RECORD_THREAD_EXIT:
		put_thread(f, event);
		break;
	case VARWATCH_RECORD_STACK:
		put_stack_row(f, event, !*in_table);
		*in_table = true;
		break;
	default:
		put_accounting(f, event);
	}
}

static void text_event(struct view *view, struct event *event)
{
	struct text_state *state = view->state;

	if (event_has_snapshot(event)) {
		put_snapshot(view->out, event, view->number);
		state->in_table = false;
	} else {
		put_minor_event(view->out, event, &state->in_table);
	}
}

const struct format text_format = {
	.name = "text",
	.state_size = sizeof(struct text_state),
	.names_missing = true,
	.event = text_event,
};
