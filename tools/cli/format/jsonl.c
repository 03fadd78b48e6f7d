// SPDX-License-Identifier: GPL-2.0
/* The JSON Lines format. A field that has been released stays. */
#include <string.h>
#include <sys/wait.h>

#include "analysis/signature.h"
#include "format.h"

static void json_registers(struct json *json, const char *key, const struct registers *regs)
{
	char buf[REGISTER_NAME_SIZE];
	uint64_t value;

	json_open(json, key, '{');
	if (regs) {
		json_address(json, "pc", regs->pc);
		json_address(json, "sp", regs->sp);
	}
	for (unsigned int i = 0; regs && regs->arch && i < regs->arch->nr_words; i++) {
		const char *name = register_name(buf, regs->arch, i);

		if (register_value(regs, i, &value) && strcmp(name, "pc") && strcmp(name, "sp"))
			json_address(json, name, value);
	}
	json_close(json, '}');
}

static void json_frame_fields(struct json *json, const struct frame *frame)
{
	char name[FRAME_NAME_SIZE];

	json_string(json, "symbol", frame_name(name, frame));
	if (frame->file) {
		json_string(json, "file", frame->file);
		json_uint(json, "line", frame->line);
	}
	if (frame->module)
		json_string(json, "module", frame->module);
	if (frame->module || frame->detail)
		json_address(json, "offset", frame->offset);
	json_flag(json, "inlined", frame->inlined);
	json_flag(json, "tail_call", WITH_DWARF && frame->tail_call);
	json_flag(json, "guessed", frame->guessed);
}

static void json_frames(struct json *json, const char *key, const struct stack *stack, bool hidden)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < stack->nr; i++) {
		json_open(json, NULL, '{');
		json_address(json, "address", hidden ? 0 : stack->frames[i].address);
		json_frame_fields(json, &stack->frames[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_wait(struct json *json, const struct task *task)
{
	const struct wait *wait = task->wait;

	if (!wait || !wait_kind_name(wait))
		return;
	json_open(json, "waits_on", '{');
	json_string(json, "kind", wait_kind_name(wait));
	if (wait->name)
		json_string(json, "name", wait->name);
	if (wait->address)
		json_address(json, "address", wait->address);
	if (wait->holder.pid) {
		json_open(json, "holder", '{');
		json_int(json, "pid", wait->holder.pid);
		json_int(json, "tid", wait->holder.tid);
		json_flag(json, "exited", wait->holder_is_gone);
		json_flag(json, "inferred", wait->is_inferred);
		json_close(json, '}');
	}
	if (task->facts.since_ns)
		json_time(json, "since_ns", task->facts.since_ns);
	json_close(json, '}');
}

void json_cause_as(struct json *json, const struct cause *cause, const char *kind,
		   const char *text)
{
	json_open(json, NULL, '{');
	json_string(json, "kind", kind);
	json_string(json, "certainty", cause->is_inferred ? "inferred" : "observed");
	json_string(json, "text", text);
	json_open(json, "chain", '[');
	for (size_t i = 0; i < cause->length; i++) {
		json_open(json, NULL, '{');
		json_int(json, "pid", cause->chain[i].pid);
		json_int(json, "tid", cause->chain[i].tid);
		json_string(json, "comm", cause->chain[i].comm);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void json_cause(struct json *json, const struct cause *cause)
{
	char *text;
	size_t size;
	FILE *f = memory_stream(&text, &size);

	put_cause(f, cause, " ");
	memory_close(f);
	json_cause_as(json, cause, cause_kind_name(cause), text);
	free(text);
}

static void json_task(struct json *json, const struct event *event, const struct task *task)
{
	const struct varwatch_task *head = &task->head;

	json_open(json, NULL, '{');
	json_int(json, "pid", head->pid);
	json_int(json, "tid", head->tid);
	json_string(json, "comm", task->comm);
	json_string(json, "state", task_state_name(task));
	json_uint(json, "cpu", head->cpu);
	json_time(json, "time_ns", head->time_ns);
	json_string(json, "policy", policy_name(task));
	json_uint(json, "rt_priority", head->rt_priority);
	json_int(json, "nice", head->nice);
	json_flag(json, "target", head->flags & VARWATCH_TASK_TARGET);
	json_flag(json, "origin", caused_event(task));
	json_flag(json, "varwatch", task->own);
	json_flag(json, "cpu_free", task->delay == DELAY_OURS && wants_cpu(task));
	json_flag(json, "kernel_thread", head->flags & VARWATCH_TASK_KTHREAD);
	json_flag(json, "in_user", head->flags & VARWATCH_TASK_IN_USER);
	json_flag(json, "spared", head->flags & VARWATCH_TASK_SPARED);
	json_flag(json, "moved", head->flags & VARWATCH_TASK_MOVED);
	json_flag(json, "peer", head->flags & TASK_PEER);
	if (WITH_DWARF)
		json_wait(json, task);
	json_frames(json, "kernel_stack", &task->kernel,
		    event->system.flags & VARWATCH_SYSTEM_HIDDEN_ADDRS);
	json_frames(json, "user_stack", &task->user, false);
	json_flag(json, "user_stack_cut", task->user.cut);
	if (task->user.cut)
		json_string(json, "user_stack_cut_reason",
			    nth_name("unknown\0size\0room\0swap\0locked\0signal_stack\0",
				     task->inner.cut - 1));
	json_registers(json, "registers", task->user_regs ?: task->kernel_regs);
	if (task->kernel_regs)
		json_registers(json, "kernel_registers", task->kernel_regs);
	json_close(json, '}');
}

static void json_source_fields(struct json *json, const struct hit *hit)
{
	const struct varwatch_hit *head = &hit->head;

	if (hit_source_name(hit))
		json_string(json, "source", hit_source_name(hit));
	if (head->source <= VARWATCH_SOURCE_KERNEL)
		json_nonzero(json, "writer_tid", head->writer_tid);
	else
		json_nonzero(json, "next_writer_tid", head->writer_tid);
	if (head->source == VARWATCH_SOURCE_KERNEL && head->syscall >= 0)
		json_int(json, "syscall_number", head->syscall);
	if (hit_syscall_name(hit))
		json_string(json, "syscall", hit_syscall_name(hit));
}

static void json_hit(struct json *json, const struct hit *hit)
{
	const char *enumerator = enumerator_name(hit, hit->head.value);
	const unsigned int type = hit->attr.type;

	json_open(json, NULL, '{');
	json_string(json, "name", hit->label.name);
	json_string(json, "condition", hit->label.condition);
	if (hit->head.flags & VARWATCH_HIT_NO_VALUE) {
		json_number(json, "value", "null");
	} else {
		json_value(json, "value", type, hit->head.value);
		if (enumerator)
			json_string(json, "enumerator", enumerator);
	}
	json_fields(json, hit, 1, false);
	if (hit_has_other(hit))
		json_value(json, "other", hit->attr.type2, hit->head.other);
	if (hit_has_old_value(hit))
		json_value(json, "old_value", type, hit->head.old_value);
	json_nonzero(json, "tid", hit->label.tid);
	if (is_reading(hit))
		json_uint(json, "triggers", hit->head.number);
	json_source_fields(json, hit);
	json_address(json, "address", hit_address(hit));
	json_time(json, "time_ns", hit->head.time_ns);
	if (hit->head.since_ns)
		json_time(json, "since_ns", hit->head.since_ns);
	json_open(json, "history", '[');
	for (size_t i = 0; i < hit->nr_history + hit->nr_later; i++) {
		json_open(json, NULL, '{');
		json_time(json, "time_ns", hit->history[i].time_ns);
		json_value(json, "value", type, hit->history[i].value);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void json_load_fields(struct json *json, const struct varwatch_system *system)
{
	char text[VALUE_TEXT_SIZE];

	json_open(json, "load", '[');
	for (size_t i = 0; i < ARRAY_SIZE(system->load); i++) {
		snprintf(text, sizeof(text), "%u.%02u", system->load[i] / 100,
			 system->load[i] % 100);
		json_number(json, NULL, text);
	}
	json_close(json, ']');
	json_uint(json, "running", system->running);
	json_uint(json, "blocked", system->blocked);
	json_uint(json, "cpus", system->cpus);
}

static void json_snapshot_fields(struct json *json, struct event *event)
{
	const struct varwatch_system *system = &event->system;

	json_fields(json, event->hits, event->nr_hits, true);
	if (WITH_DWARF) {
		const char *signature = find_signature(event);

		if (signature)
			json_string(json, "signature", signature);
		json_open(json, "causes", '[');
		for (size_t i = 0; i < event->nr_causes; i++)
			json_cause(json, &event->causes[i]);
		json_close(json, ']');
		if (event->timeline)
			json_timeline(json, event->timeline);
	}
	if (!was_killed(event))
		json_load_fields(json, system);
	json_uint(json, "omitted_tasks", system->omitted_tasks);
	json_uint(json, "omitted_details", system->omitted_details);
	json_flag(json, "recovered", system->flags & VARWATCH_SYSTEM_PERSISTED);
	json_flag(json, "trimmed", event->is_trimmed);
	json_nonzero(json, "omitted_watches", event->trimmed.hits + event->crash.omitted_watches);
	json_nonzero(json, "omitted_samples", event->trimmed.samples);
	json_open(json, "tasks", '[');
	for (size_t i = 0; i < event->nr_tasks; i++)
		json_task(json, event, &event->tasks[i]);
	json_close(json, ']');
	json_open(json, "missing_binaries", '[');
	for (size_t i = 0; i < event->nr_mappings; i++)
		if (event->mappings[i].problem && !event->mappings[i].binary)
			json_string(json, NULL, event->mappings[i].path);
	json_close(json, ']');
	json_open(json, "unverified_binaries", '[');
	for (size_t i = 0; i < event->nr_mappings; i++)
		if (event->mappings[i].unverified)
			json_string(json, NULL, event->mappings[i].path);
	json_close(json, ']');
}

static void json_thread_fields(struct json *json, const struct event *event)
{
	const struct varwatch_thread *thread = &event->thread;
	const struct task *task = event->tasks;

	json_int(json, "tid", thread->tid);
	json_string(json, "comm", task->comm);
	if (event->head.type == VARWATCH_RECORD_THREAD_EXIT) {
		json_int(json, "exit_code", exit_code(thread));
		if (WIFSIGNALED(thread->wait_status))
			json_int(json, "signal", WTERMSIG(thread->wait_status));
		return;
	}
	json_bool(json, "existing", thread->flags & VARWATCH_THREAD_EXISTING);
	json_bool(json, "exec", thread->flags & VARWATCH_THREAD_EXEC);
	json_bool(json, "held", thread->flags & VARWATCH_THREAD_HELD);
	json_nonzero(json, "old_tid", thread->old_tid);
	if (task->user.nr)
		json_frame_fields(json, task->user.frames);
	json_registers(json, "registers", task->user_regs);
}

void json_stack_fields(struct json *json, const struct event *event)
{
	const struct varwatch_stack *stack = &event->stack;

	json_int(json, "tid", stack->tid);
	json_string(json, "comm", event->stack_comm);
	json_uint(json, "current_bytes", stack->current_bytes);
	json_uint(json, "peak_bytes", stack->peak_bytes);
	json_uint(json, "resident_bytes", stack->resident_bytes);
	json_uint(json, "size_bytes", stack->size_bytes);
	json_uint(json, "tls_bytes", stack->tls_bytes);
	json_uint(json, "suggested_bytes", suggested_stack_size(stack));
	json_nonzero(json, "limit_bytes", stack->limit_bytes);
	json_bool(json, "exited", stack->flags & VARWATCH_STACK_EXITED);
	json_bool(json, "upper_bound", stack->flags & VARWATCH_STACK_UPPER_BOUND);
	json_bool(json, "signal_stack", stack->flags & VARWATCH_STACK_SIGNAL);
	json_bool(json, "foreign", stack->flags & VARWATCH_STACK_FOREIGN);
}

void json_count_fields(struct json *json, const struct event *event)
{
	struct count counts[MAX_COUNTS];

	for (size_t i = 0, nr = event_counts(event, counts); i < nr; i++)
		json_uint(json, counts[i].name, counts[i].value);
}

static void json_state_fields(struct json *json, const struct event *event,
			      const struct watch_label *label)
{
	char id[VALUE_TEXT_SIZE];

	value_text(id, VARWATCH_U32, event->state.id);
	json_string(json, "name", label ? label->name : id);
	json_string(json, "state", watch_state_name(&event->state));
	if (event->state.state == VARWATCH_STATE_ENDED)
		json_string(json, "reason", end_reason_name(&event->state));
	if (label) {
		json_string(json, "condition", label->condition);
		json_nonzero(json, "tid", label->tid);
	}
}

static void put_line(struct view *view, struct event *event, const struct watch_label *label)
{
	struct json json;

	json_begin(&json);
	json_string(&json, "event", event_name(event));
	json_time(&json, "time_ns", event->head.time_ns);
	json_time(&json, "wall_ns", event->head.wall_ns);
	json_nonzero(&json, "seq", event->head.seq);
	if (event->head.type != RECORD_SUMMARY && event->head.type != RECORD_MARK)
		json_int(&json, "pid", event->head.pid);

	switch (event->head.type) {
	case VARWATCH_RECORD_CRASH:
	case VARWATCH_RECORD_TRIGGER:
		if (is_crash(event))
			json_crash_fields(&json, event);
		json_open(&json, "watches", '[');
		for (size_t i = 0; i < event->nr_hits; i++)
			json_hit(&json, &event->hits[i]);
		json_close(&json, ']');
		break;
	case VARWATCH_RECORD_WATCH_STATE:
		json_state_fields(&json, event, label);
		break;
	case VARWATCH_RECORD_THREAD_START:
	case VARWATCH_RECORD_THREAD_EXIT:
		json_thread_fields(&json, event);
		break;
	case VARWATCH_RECORD_STACK:
	case VARWATCH_RECORD_STACK_LIMIT:
		json_stack_fields(&json, event);
		break;
	default:
		json_count_fields(&json, event);
	}
	if (event_has_snapshot(event)) {
		json_uint(&json, "record", view->number);
		json_snapshot_fields(&json, event);
	}
	if (json_end(&json, view->out))
		view_write_failed(view);
}

static void jsonl_event(struct view *view, struct event *event)
{
	if (event->head.type == VARWATCH_RECORD_WATCH_STATE) {
		for (size_t i = 0; i < event->nr_labels; i++)
			put_line(view, event, &event->labels[i]);
		if (event->nr_labels || !event->state.id)
			return;
	}
	if (event_is_known(event))
		put_line(view, event, NULL);
}

const struct format json_format = {
	.name = "json",
	.event = jsonl_event,
};
