// SPDX-License-Identifier: GPL-2.0
/* How every format names and describes things. */
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "base/escape.h"
#include "base/path.h"
#include "format.h"

#define MAX_MEMBERS	6	/* tasks of a group that are named */
#define POLICY_FIFO	1
#define POLICY_RR	2

void put_text(FILE *f, const char *fmt, ...)
{
	bool line = fmt[strlen(fmt) - 1] == '\n';
	va_list args;
	char *text;

	va_start(args, fmt);
	text = xvasprintf(fmt, args);
	va_end(args);
	put_escaped_n(f, text, strlen(text) - line);
	if (line)
		putc('\n', f);
	free(text);
}

const char *event_name(const struct event *event)
{
	static const char names[] =
		"trigger\0snapshot\0watch_state\0thread_start\0thread_exit\0stack\0stack_limit\0"
		"lost\0";

	if (is_crash(event))
		return "crash";
	if (event->head.type == RECORD_SUMMARY)
		return "summary";
	if (event->head.type == RECORD_MARK)
		return nth_name("capture_full\0unknown\0not_closed\0boot\0", event->mark.kind - 1);
	return nth_name(names, event->head.type - 1);
}

bool event_is_known(const struct event *event)
{
	return strcmp(event_name(event), "unknown");
}

const char *state_name(unsigned int state)
{
	return nth_name("running\0runnable\0blocked\0sleeping\0stopped\0", state - 1);
}

const char *task_state_name(const struct task *task)
{
	return state_name(task->head.state);
}

const char *policy_name(const struct task *task)
{
	static const char names[] =
		"SCHED_OTHER\0SCHED_FIFO\0SCHED_RR\0SCHED_BATCH\0unknown\0SCHED_IDLE\0"
		"SCHED_DEADLINE\0SCHED_EXT\0";

	return nth_name(names, task->head.policy);
}

const char *watch_state_name(const struct varwatch_state *state)
{
	return nth_name("blind\0readable\0ended\0throttled\0", state->state - 1);
}

const char *end_reason_name(const struct varwatch_state *state)
{
	return nth_name("exit\0exec\0revoked\0oneshot\0thread_exit\0no_breakpoint\0unmapped\0",
			state->reason - 1);
}

const char *enumerator_name(const struct hit *hit, uint64_t value)
{
	for (size_t i = 0; WITH_DWARF && i < hit->label.nr_enumerators; i++)
		if ((uint64_t)hit->label.enumerators[i].value == value)
			return hit->label.enumerators[i].name;
	return NULL;
}

const char *frame_name(char buf[FRAME_NAME_SIZE], const struct frame *frame)
{
	if (frame->symbol)
		return frame->symbol;
	if (frame->module)
		snprintf(buf, FRAME_NAME_SIZE, "%.255s+0x%" PRIx64, base_name(frame->module),
			 frame->offset);
	else
		snprintf(buf, FRAME_NAME_SIZE, "0x%" PRIx64, frame->address);
	return buf;
}

int exit_code(const struct varwatch_thread *thread)
{
	int status = thread->wait_status;

	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void put_wall_time(FILE *f, uint64_t wall_ns)
{
	time_t seconds = wall_ns / NSEC_PER_SEC;
	struct tm tm = {};

	gmtime_r(&seconds, &tm);
	fprintf(f, "%d-%02d-%02d %02d:%02d:%02d.%06u UTC", tm.tm_year + 1900, tm.tm_mon + 1,
		tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec,
		(unsigned int)(wall_ns % NSEC_PER_SEC / NSEC_PER_USEC));
}

void put_value(FILE *f, const struct hit *hit, uint64_t value)
{
	const char *name = enumerator_name(hit, value);
	char text[VALUE_TEXT_SIZE];

	fputs(value_text(text, hit->attr.type, value), f);
	if (name)
		put_text(f, " (%s)", name);
}

const char *hit_source_name(const struct hit *hit)
{
	if (!(hit->attr.flags & VARWATCH_F_EXACT) || is_reading(hit))
		return NULL;
	return nth_name("store\0kernel\0unseen\0sample\0", hit->head.source);
}

static void put_source(FILE *f, const struct hit *hit)
{
	const char *call = hit_syscall_name(hit);

	switch (hit->head.source) {
	case VARWATCH_SOURCE_KERNEL:
		if (call)
			put_text(f, "; stored by the system call %s()", call);
		else if (hit->head.syscall >= 0)
			fprintf(f, "; stored by system call %d", hit->head.syscall);
		else
			fputs("; stored by the kernel, outside any system call", f);
		break;
	case VARWATCH_SOURCE_UNSEEN:
		fputs("; the value changed unseen", f);
		break;
	case VARWATCH_SOURCE_SAMPLE:
		fputs("; found by sampling, so the writer is not known", f);
		break;
	}
}

void put_hit(FILE *f, const struct hit *hit)
{
	char text[VALUE_TEXT_SIZE];

	put_text(f, "%s = ", hit->label.name);
	if (hit->head.flags & VARWATCH_HIT_NO_VALUE)
		fputs("unreadable", f);
	else
		put_value(f, hit, hit->head.value);
	if (hit_has_other(hit))
		fprintf(f, ", against %s", value_text(text, hit->attr.type2, hit->head.other));
	if (hit_has_old_value(hit)) {
		fputs(", was ", f);
		put_value(f, hit, hit->head.old_value);
	}
	if (hit->label.tid)
		fprintf(f, ", in thread %d", hit->label.tid);
	if (hit->head.addr)
		fprintf(f, ", at 0x%" PRIx64, (uint64_t)hit->head.addr);
	if (is_reading(hit))
		fprintf(f, "; triggers so far: %" PRIu64, (uint64_t)hit->head.number);
	put_source(f, hit);
}

void put_load(FILE *f, const char *lead, const struct event *event)
{
	const struct varwatch_system *system = &event->system;

	if (was_killed(event))
		return;
	fprintf(f, "%sload", lead);
	for (size_t i = 0; i < ARRAY_SIZE(system->load); i++)
		fprintf(f, " %u.%02u", system->load[i] / 100, system->load[i] % 100);
	fprintf(f, " on %u CPU%s; %u running or runnable, %u blocked", system->cpus,
		system->cpus == 1 ? "" : "s", system->running, system->blocked);
}

void put_task(FILE *f, const struct task *task)
{
	if (task->head.flags & VARWATCH_TASK_TARGET)
		put_text(f, "%s (tid %d)", task->comm, task->head.tid);
	else if (task->head.tid == task->head.pid)
		put_text(f, "%s (pid %d)", task->comm, task->head.pid);
	else
		put_text(f, "%s (pid %d, tid %d)", task->comm, task->head.pid, task->head.tid);
}

void put_policy(FILE *f, const struct task *task)
{
	fputs(policy_name(task), f);
	if (task->head.policy == POLICY_FIFO || task->head.policy == POLICY_RR)
		fprintf(f, " %u", task->head.rt_priority);
	else if (task->head.nice)
		fprintf(f, " nice %d", task->head.nice);
}

const char *group_noun(const struct group *group)
{
	size_t siblings = 0, leaders = 0;

	for (size_t i = 0; i < group->nr; i++) {
		const struct varwatch_task *task = &group->tasks[i]->head;

		siblings += task->pid == group->tasks[0]->head.pid ||
			    task->flags & VARWATCH_TASK_KTHREAD;
		leaders += task->pid == task->tid;
	}
	return siblings == group->nr ? "threads" : leaders == group->nr ? "processes" : "tasks";
}

void put_group(FILE *f, const struct group *group)
{
	const struct task *task = group->tasks[0];

	if (group->nr > 1)
		fprintf(f, "%zu %s: ", group->nr, group_noun(group));
	for (size_t i = 0; i < group->nr && i < MAX_MEMBERS; i++) {
		fputs(i ? ", " : "", f);
		put_task(f, group->tasks[i]);
	}
	if (group->nr > MAX_MEMBERS)
		fprintf(f, " and %zu more", group->nr - MAX_MEMBERS);
	fprintf(f, ": %s", task_state_name(task));
	if (wants_cpu(task)) {
		fprintf(f, " on CPU %u, ", task->head.cpu);
		put_policy(f, task);
	}
	if (task->own)
		fputs("; a part of varwatch", f);
	else if (task->delay == DELAY_OURS)
		fputs("; only varwatch was in its way", f);
	else if (task->delay == DELAY_UNKNOWN)
		fputs("; nothing else is known to have been in its way", f);
	if (task->head.flags & TASK_PEER)
		fputs("; seen a moment later", f);
	if (task->head.flags & VARWATCH_TASK_SPARED)
		fputs("; not interrupted, so it has no stack", f);
	if (task->head.flags & VARWATCH_TASK_MOVED)
		fputs("; it ran while its stack was copied, so outer frames may be wrong", f);
}

void put_frame(FILE *f, const struct frame *frame)
{
	char name[FRAME_NAME_SIZE];

	put_text(f, "%s%s%s", frame->guessed ? "? " : "", frame_name(name, frame),
		 frame->detail ?: "");
	if (frame->file)
		put_text(f, " at %s:%u", frame->file, frame->line);
	else if (frame->symbol && frame->module)
		put_text(f, " in %s", base_name(frame->module));
	if (frame->inlined)
		fputs(" (inlined)", f);
	if (WITH_DWARF && frame->tail_call)
		fputs(" (tail call)", f);
}

void put_short_frame(FILE *f, const struct frame *frame)
{
	char name[FRAME_NAME_SIZE];

	put_escaped(f, frame_name(name, frame));
	if (frame->file)
		put_text(f, " at %s:%u", base_name(frame->file), frame->line);
	if (frame->guessed)
		fputs(" (a guess)", f);
}
