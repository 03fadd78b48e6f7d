// SPDX-License-Identifier: GPL-2.0
/*
 * The few sentences at the top of a report. Each states something that the
 * snapshot holds; none says "because".
 */
#include <string.h>

#include "base/escape.h"
#include "format.h"

#define MAX_FACTS	8	/* about the target's threads */
#define MAX_CROWDS	3	/* of other processes' blocked tasks */

/* The kernel function that called the scheduler */
static const char *wait_channel(const struct task *task)
{
	for (size_t i = 0; i < task->kernel.nr; i++) {
		const char *name = task->kernel.frames[i].symbol;

		if (name && !strstr(name, "schedule") && !strstr(name, "switch"))
			return name;
	}
	return NULL;
}

static bool runs_python(const struct task *task)
{
	for (size_t i = 0; i < task->user.nr && WITH_DWARF; i++)
		if (in_python(&task->user.frames[i]))
			return true;
	return false;
}

void put_user_place(FILE *f, const char *lead, const struct task *task)
{
	const struct frame *frame = own_frame(task);

	if (!frame)
		return;
	fputs(lead, f);
	if (in_runtime(frame) && runs_python(task))
		fputs("Python code", f);
	else
		put_short_frame(f, frame);
}

/* A stack that ends in the C library's own wrapper does not show who made the call. */
static bool shows_caller(const struct task *task)
{
	const struct frame *frame = own_frame(task);

	return frame && (frame != task->user.frames || runs_python(task) ||
			 (frame->file && task->user.nr > 1 && !in_runtime(frame)));
}

void put_place(FILE *f, const char *lead, const struct task *task)
{
	const char *channel = wants_cpu(task) ? NULL : wait_channel(task);
	const char *call = system_call(task);

	if (call)
		put_text(f, "%s%.*s()", lead, (int)strcspn(call, "."), call);
	else if (channel)
		put_text(f, "%s%s", lead, channel);
	if (call && channel && task->head.state == VARWATCH_TASK_BLOCKED)
		put_text(f, " (%s)", channel);
	if (!call && !channel)
		put_user_place(f, lead, task);
	else if (!call || shows_caller(task))
		put_user_place(f, ", called from ", task);
}

/* For the others, the system call says more. */
static bool waits_for_object(const struct task *task)
{
	return WITH_DWARF && task->wait &&
	       (is_futex_wait(task->wait) ? task->wait->kind != WAIT_FUTEX || task->wait->name :
					    task->wait->kind == WAIT_PAGE ||
					    task->wait->kind == WAIT_QUOTA);
}

static void put_subject(FILE *f, const struct group *group)
{
	const struct task *task = group->tasks[0];

	if (group->nr == 1)
		put_task(f, task);
	else
		put_text(f, "%zu %s (%s, ...)", group->nr, group_noun(group), task->comm);
	fputs(group->nr == 1 ? " was " : " were ", f);
	if (task->delay != DELAY_REAL)
		fputs("active", f);
	else
		fputs(waits_for_object(task) ? "waiting" : task_state_name(task), f);
}

static void put_rival(FILE *f, const struct task *rival, uint32_t cpu)
{
	if (!rival) {
		fprintf(f, ", waiting for CPU %u", cpu);
		return;
	}
	fprintf(f, rival->head.state == VARWATCH_TASK_RUNNING ? ", and CPU %u was running " :
		", and CPU %u was also wanted by ", cpu);
	put_task(f, rival);
	fputs(" at ", f);
	put_policy(f, rival);
	put_user_place(f, ", in ", rival);
}

static void put_group_fact(FILE *f, const struct group *group)
{
	const struct task *task = group->tasks[0];

	put_subject(f, group);
	if (task->delay != DELAY_REAL) {
		put_user_place(f, " in ", task);
		return;
	}
	if (waits_for_object(task)) {
		putc(' ', f);
		put_awaited(f, task);
		put_user_place(f, ", in ", task);
		return;
	}
	if (task->head.state == VARWATCH_TASK_RUNNABLE) {
		put_rival(f, task->rival, task->head.cpu);
		return;
	}
	if (task->head.state == VARWATCH_TASK_RUNNING)
		fprintf(f, " on CPU %u", task->head.cpu);
	put_place(f, group->nr > 1 ? " in the same call: " : " in ", task);
}

static void put_recursion(FILE *f, const struct stack *stack)
{
	char name[FRAME_NAME_SIZE];

	for (size_t at = 0, period; at < stack->nr; at++) {
		size_t repeats = frame_repeats(stack, at, &period);

		if (repeats) {
			put_text(f, "; %s is on its stack at least %zu times",
				 frame_name(name, &stack->frames[at]), repeats + 1);
			return;
		}
	}
}

void put_origin(FILE *f, const struct event *event, const struct task *task)
{
	const struct hit *store = task->store;

	put_task(f, task);
	if (event->head.type == VARWATCH_RECORD_STACK_LIMIT) {
		fputs(" reached the limit", f);
		put_user_place(f, " in ", task);
		put_recursion(f, &task->user);
	} else if (is_crash(event)) {
		fputs(" got the signal", f);
		put_user_place(f, " in ", task);
		put_recursion(f, &task->user);
	} else if (!caused_event(task)) {
		fputs(" may be innocent: the value had changed unseen before it wrote", f);
		put_user_place(f, ", in ", task);
	} else if (!store || store->head.source == VARWATCH_SOURCE_STORE) {
		fputs(" stored the value", f);
		put_user_place(f, " in ", task);
	} else if (store->head.syscall < 0) {
		fputs(" had the value stored by the kernel", f);
		put_user_place(f, ", while in ", task);
	} else {
		put_text(f, " stored the value through %s%s",
			 hit_syscall_name(store) ?: "a system call",
			 hit_syscall_name(store) ? "()" : "");
		if (shows_caller(task))
			put_user_place(f, ", called from ", task);
	}
}

void put_facts(const struct lines *lines, const struct event *event)
{
	size_t facts = 0, crowds = 0;

	for (size_t i = 0; i < event->nr_groups; i++) {
		const struct group *group = &event->groups[i];
		const struct task *task = group->tasks[0];

		if (task->head.flags & VARWATCH_TASK_TARGET) {
			if (facts++ >= MAX_FACTS)
				continue;
		} else if (task->head.state != VARWATCH_TASK_BLOCKED || task->own ||
			   task->delay != DELAY_REAL || crowds++ >= MAX_CROWDS) {
			continue;
		}
		fputs(lines->before, lines->markup);
		if (task->head.flags & VARWATCH_TASK_ORIGIN)
			put_origin(lines->text, event, task);
		else
			put_group_fact(lines->text, group);
		fputs(lines->after, lines->markup);
	}
}

static void put_gap(const struct lines *lines, const char *fmt, unsigned int count)
{
	if (!count)
		return;
	fputs(lines->before, lines->markup);
	fprintf(lines->text, fmt, count);
	fputs(lines->after, lines->markup);
}

/* A stack that is only too long says so at its end, and has shown its telling frames. */
static void put_cut_gaps(const struct lines *lines, const struct event *event)
{
	unsigned int swapped = 0, locked = 0, skipped = 0;

	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct task *task = &event->tasks[i];

		swapped += task->user.cut && task->inner.cut == VARWATCH_CUT_SWAP;
		locked += task->user.cut && task->inner.cut == VARWATCH_CUT_LOCKED;
		skipped += !!(task->peer.flags & PEER_SKIPPED);
	}
	put_gap(lines, "threads whose files and peers the recorder had no time to look up: %u",
		WITH_DWARF ? skipped : 0);
	put_gap(lines, "user stacks that end early because they were in swap: %u", swapped);
	put_gap(lines, "user stacks that end early because the address space was locked: %u",
		locked);
}

void put_gaps(const struct lines *lines, const struct event *event)
{
	const struct varwatch_system *system = &event->system;

	put_gap(lines, system->flags & VARWATCH_SYSTEM_PERSISTED ?
		"this is a short copy, recovered from pstore after a reset" :
		"this record was trimmed to fit into the capture; see --max-size",
		event->is_trimmed);
	put_gap(lines, is_crash(event) ? "%u more watches were left out" :
					 "%u more watches fired, and were left out",
		event->trimmed.hits + event->crash.omitted_watches);
	put_gap(lines, "%u older samples were left out", event->trimmed.samples);
	put_gap(lines, "the process was killed at once, so there are no stacks", was_killed(event));
	put_gap(lines, "%u tasks did not fit into the record and were left out",
		system->omitted_tasks);
	put_gap(lines, "%u stacks, mappings or symbols were left out", system->omitted_details);
	put_gap(lines, "no thread of the target was found: it may have exited or called exec",
		!target_name(event) && !system->omitted_tasks);
	put_cut_gaps(lines, event);
	put_gap(lines, "other processes and kernel stacks are shown only with CAP_SYS_ADMIN",
		!(system->flags & VARWATCH_SYSTEM_ALL_TASKS) && !was_killed(event));
	put_gap(lines,
		"for the cause and whole stacks, use -o and run 'varwatch report' on the host",
		!WITH_DWARF && event->nr_mappings);
	for (size_t i = 0; i < event->nr_mappings; i++) {
		if (!event->mappings[i].problem)
			continue;
		fputs(lines->before, lines->markup);
		put_escaped(lines->text, event->mappings[i].problem);
		fputs(lines->after, lines->markup);
	}
}
