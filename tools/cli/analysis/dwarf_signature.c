// SPDX-License-Identifier: GPL-2.0
/*
 * An incident's signature: text that is the same whenever the same fault recurs.
 *
 *	beats unchanged for 500ms | lock | auditor > audit_ledger
 *
 * It has the condition or signal, the kind of cause, and the culprit's own functions from
 * caller to callee. It has nothing that differs between runs or builds: no address, line
 * number, id or value, and no frame of the C library.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "signature.h"
#include "timeline.h"

/* A thread that stands still is told by its innermost functions. */
#define STILL_DEPTH	4
/*
 * One that runs is somewhere else at each look, and only its outermost functions stay. An
 * endless loop needs more of them, as it is the same thread that does the usual work.
 */
#define RUNNING_DEPTH	2
#define LOOP_DEPTH	8
/* Frames that may lie on top of a recursion, wherever it was when the stack ran out */
#define MAX_ABOVE_RECURSION	8

/* Strings on the heap */
struct names {
	char **items;
	size_t count;
};

static void free_names(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Joins those that have no order of their own, each once, and frees them. */
static char *join_sorted(struct names *names, const char *separator)
{
	char *text = NULL;

	if (names->count)
		qsort(names->items, names->count, sizeof(*names->items), compare_names);
	for (size_t i = 0; i < names->count; i++)
		if (!i || strcmp(names->items[i], names->items[i - 1]))
			append(&text, "%s%s", i ? separator : "", names->items[i]);
	free_names(names);
	return text;
}

/* "s32@depth" is "depth", "ports[2]" is any port, and "u8@0x601040" may have moved. */
static char *general_condition(const char *condition)
{
	char *text = xmalloc(strlen(condition) + 1), *out = text;
	const char *at = condition;

	while (*at) {
		const size_t digits = strspn(at + 1, "0123456789");

		if (strchr("suf", *at) && digits && at[1 + digits] == '@') {
			at += digits + 2;
			if (!isdigit((unsigned char)*at))
				continue;
			*out++ = '@';
			while (isalnum((unsigned char)*at))
				at++;
		} else if (*at == '[' && digits && at[1 + digits] == ']') {
			out = stpcpy(out, "[*]");
			at += digits + 2;
		} else {
			*out++ = *at++;
		}
	}
	*out = '\0';
	return text;
}

/* "kworker/3:1" and "worker-12" are numbered anew in each run. */
static char *general_comm(const char *comm)
{
	char *text = xmalloc(strlen(comm) + 1), *out = text;

	for (const char *at = comm; *at; at++)
		if (!isdigit((unsigned char)*at))
			*out++ = *at;
		else if (!isdigit((unsigned char)at[1]))
			*out++ = 'N';
	*out = '\0';
	return text;
}

static char *function_of(const struct frame *frame, bool is_running)
{
	char *name;

	if (frame->symbol)
		return xstrdup(frame->symbol);
	name = xstrdup(base_name(frame->module));
	trim_deleted(name);
	if (!is_running)
		append(&name, "+0x%" PRIx64, frame->offset);
	return name;
}

/* As own_frame() judges, which has found @first. */
static bool is_own(const struct frame *frame, const struct frame *first)
{
	if (in_runtime(frame))
		return false;
	if (frame == first)
		return true;
	if (frame->guessed && !frame->symbol)
		return false;
	return frame->file || !first->file || strcmp(frame->module ?: "", first->module ?: "");
}

/* Innermost first. A function that calls itself stands once, however deep it has gone. */
static struct names own_functions(const struct task *task, bool is_running)
{
	const struct frame *first = own_frame(task);
	struct names names = {};

	for (const struct frame *at = first; at && at < task->user.frames + task->user.nr; at++) {
		char *name;

		if (!is_own(at, first))
			continue;
		name = function_of(at, is_running);
		if (names.count && !strcmp(names.items[names.count - 1], name))
			free(name);
		else
			xpush(names.items, names.count, name);
		if (!strcmp(at->symbol ?: "", "main"))
			break;
	}
	return names;
}

/* NULL if none of its frames are the program's own */
static char *call_path(const struct task *task, bool is_running, size_t depth)
{
	struct names names = own_functions(task, is_running);
	const size_t count = names.count < depth ? names.count : depth;
	const size_t end = is_running ? names.count : count;
	char *text = NULL;

	for (size_t i = 0; i < count; i++)
		append(&text, "%s%s", i ? SIGNATURE_CALL : "", names.items[end - 1 - i]);
	free_names(&names);
	return text;
}

/* The functions that call each other at the top of its stack, or NULL */
static char *recursion(const struct task *task)
{
	const struct frame *first = own_frame(task);
	const size_t top = first ? first - task->user.frames : 0;
	struct names names = {};
	size_t period;

	for (size_t at = top; at < task->user.nr && at <= top + MAX_ABOVE_RECURSION; at++) {
		if (!frame_repeats(&task->user, at, &period))
			continue;
		for (size_t i = at; i < at + period; i++)
			if (is_own(&task->user.frames[i], first))
				xpush(names.items, names.count,
				      function_of(&task->user.frames[i], false));
		break;
	}
	return join_sorted(&names, ", ");
}

/* These strike a thread wherever it happens to be. */
static bool is_place_arbitrary(const struct task *task)
{
	return task->wait && (task->wait->kind == WAIT_MEMORY || task->wait->kind == WAIT_QUOTA ||
			      task->wait->kind == WAIT_STOP || task->wait->kind == WAIT_FREEZE);
}

/* Another process is told by its name if its functions have none, as they change with its build. */
static char *place_of(const struct event *event, const struct party *party, const struct task *task,
		      bool is_running, size_t depth)
{
	const bool is_other = party->pid != event->head.pid;
	const struct frame *frame = task ? own_frame(task) : NULL;

	if (frame && !in_runtime(frame) && !is_place_arbitrary(task) &&
	    (frame->symbol || !is_other))
		return call_path(task, is_running, is_running ? depth : STILL_DEPTH);
	return is_other && *party->comm ? general_comm(party->comm) : NULL;
}

static char *deadlock_places(const struct event *event, const struct cause *cause)
{
	const struct party *party = cause->chain + cause->length;
	const int32_t first = party[-1].task->wait->holder.tid;
	struct names names = {};

	/* The chain may begin with threads that only wait for the cycle. */
	do {
		char *place;

		party--;
		place = place_of(event, party, party->task, false, 0);
		if (place)
			xpush(names.items, names.count, place);
	} while (party > cause->chain && party->tid != first);
	return join_sorted(&names, " & ");
}

/* One that has exited has left no frames, so the thread that waits for it stands in. */
static const struct party *blamed_party(const struct event *event, const struct cause *cause)
{
	const struct party *last = &cause->chain[cause->length - 1];

	return cause->length > 1 && !cause->story && !last->task &&
	       (last->pid == event->head.pid || !*last->comm) ? last - 1 : last;
}

static const struct step *last_step(const struct cause *cause)
{
	return &cause->story->steps[cause->story->length - 1];
}

static char *past_place(const struct event *event, const struct cause *cause)
{
	const struct step *step = last_step(cause);
	const bool is_placed = step->activity == ACT_RUNNING || step->activity == ACT_WAITING ||
			       step->activity == ACT_DISK;

	if (step->hot && step->hot->symbol && !in_runtime(step->hot))
		return xstrdup(step->hot->symbol);
	return place_of(event, blamed_party(event, cause), is_placed ? step->site : NULL,
			step->activity == ACT_RUNNING, RUNNING_DEPTH);
}

static char *cause_place(const struct event *event, const struct cause *cause)
{
	const struct party *party = blamed_party(event, cause);

	if (cause->story)
		return past_place(event, cause);
	if (cause->kind == CAUSE_DEADLOCK)
		return deadlock_places(event, cause);
	/* With no rival in sight, there is only the victim. */
	if (cause->kind == CAUSE_CPU && cause->length == 1)
		return NULL;
	return place_of(event, party, party->task, party->task && wants_cpu(party->task),
			cause->kind == CAUSE_LOOP ? LOOP_DEPTH : RUNNING_DEPTH);
}

struct blame find_blame(const struct event *event)
{
	const struct task *origin = origin_of(event);
	const struct cause *cause = event->causes;

	if (is_crash(event) && !(was_signalled(event) && event->nr_causes))
		return (struct blame){ "crash", NULL, origin };
	if (event->nr_causes)
		return (struct blame){
			cause_kind_name(cause), cause,
			cause->story ? last_step(cause)->site : blamed_party(event, cause)->task
		};
	if (event->head.type == VARWATCH_RECORD_STACK_LIMIT)
		return (struct blame){ "stack_limit", NULL, origin };
	return (struct blame){ origin ? "store" : NULL, NULL, origin };
}

static char *origin_place(const struct event *event, const struct task *task)
{
	const bool ran_out_of_stack = is_crash(event) ?
				      find_mishap(event, task) == MISHAP_STACK_OVERFLOW :
				      event->head.type == VARWATCH_RECORD_STACK_LIMIT;

	return (ran_out_of_stack ? recursion(task) : NULL) ?: call_path(task, false, STILL_DEPTH);
}

static char *blamed_place(const struct event *event, const struct blame *blame)
{
	if (blame->cause)
		return cause_place(event, blame->cause);
	if (blame->task)
		return origin_place(event, blame->task);
	return is_crash(event) ? general_comm(event->crash.comm) : NULL;
}

/* What made the record, or NULL if its kind says that */
static char *occasion(const struct event *event)
{
	if (is_crash(event))
		return xstrdup(event->crash.flags & VARWATCH_CRASH_OOM ? "out of memory" :
			       signal_name(event, first_signal(event)));
	return event->nr_hits ? general_condition(event->hits->label.condition) : NULL;
}

const char *find_signature(struct event *event)
{
	char *text, *place, *signature;
	struct blame blame;

	if (!event_has_snapshot(event) || event->head.type == VARWATCH_RECORD_SNAPSHOT)
		return NULL;
	blame = find_blame(event);
	place = blamed_place(event, &blame);
	text = occasion(event);
	append(&text, "%s%s", text ? " | " : "", blame.kind ?: "no cause");
	if (place)
		append(&text, " | %s", place);
	signature = event_strdup(event, text);
	free(place);
	free(text);
	return signature;
}
