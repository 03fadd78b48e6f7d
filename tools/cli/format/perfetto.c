// SPDX-License-Identifier: GPL-2.0
/* The perfetto format: Trace Event JSON, with a counter for each watch and instants. */
#include <inttypes.h>
#include <math.h>

#include "format.h"
#include "series.h"

struct trace {
	struct json json;
	struct series series;
};

/* Leaves the event's "args" open. @tid is 0 for the whole process. */
static void begin_event(struct json *json, const char *phase, const char *name, uint64_t ns,
			int32_t pid, int32_t tid)
{
	char microseconds[VALUE_TEXT_SIZE];

	snprintf(microseconds, sizeof(microseconds), "%" PRIu64 ".%03u", ns / 1000,
		 (unsigned int)(ns % 1000));
	json_open(json, NULL, '{');
	json_string(json, "ph", phase);
	json_string(json, "cat", "varwatch");
	json_string(json, "name", name);
	json_number(json, "ts", microseconds);
	json_int(json, "pid", pid);
	json_int(json, "tid", tid ?: pid);
	if (*phase == 'i')
		json_string(json, "s", !pid ? "g" : tid ? "t" : "p");
	json_open(json, "args", '{');
}

static void end_event(struct json *json)
{
	json_close(json, '}');
	json_close(json, '}');
	putc('\n', json->f);
}

static void put_name(struct json *json, const char *kind, const struct task *task)
{
	begin_event(json, "M", kind, 0, task->head.pid, task->head.tid);
	json_string(json, "name", task->comm);
	end_event(json);
}

static void put_names(struct json *json, const struct task *task)
{
	if (task->head.tid == task->head.pid)
		put_name(json, "process_name", task);
	put_name(json, "thread_name", task);
}

static void put_counter(struct json *json, int32_t pid, const char *name, const struct hit *hit,
			const struct varwatch_sample *sample)
{
	/* A counter has no place for these; the trigger's own value is in its instant. */
	if (!isfinite(varwatch_to_double(hit->attr.type, sample->value)))
		return;
	begin_event(json, "C", name, sample->time_ns, pid, 0);
	json_value(json, "value", hit->attr.type, sample->value);
	end_event(json);
}

static void put_trigger(struct trace *trace, int32_t pid, const struct hit *hit)
{
	char *name = hit->label.tid ? xasprintf("%s (tid %d)", hit->label.name, hit->label.tid) :
				      xstrdup(hit->label.name);
	const struct varwatch_sample fired = { hit->head.time_ns, hit->head.value };
	struct json *json = &trace->json;

	for (size_t i = series_advance(&trace->series, pid, hit); i < hit->nr_history; i++)
		put_counter(json, pid, name, hit, &hit->history[i]);
	if (!hit->nr_history)
		put_counter(json, pid, name, hit, &fired);
	free(name);

	begin_event(json, "i", hit->label.condition, hit->head.time_ns, pid, 0);
	json_string(json, "event", "trigger");
	json_string(json, "name", hit->label.name);
	json_value(json, "value", hit->attr.type, hit->head.value);
	end_event(json);
}

static void put_frames(struct json *json, const char *key, const struct stack *stack)
{
	char buf[FRAME_NAME_SIZE];

	json_open(json, key, '[');
	for (size_t i = 0; i < stack->nr; i++) {
		const struct frame *frame = &stack->frames[i];
		const char *name = frame_name(buf, frame);
		char *text = NULL;

		if (frame->file)
			text = xasprintf("%s at %s:%u", name, frame->file, frame->line);
		json_string(json, NULL, text ?: name);
		free(text);
	}
	json_close(json, ']');
}

static void put_task_event(struct json *json, const struct task *task)
{
	put_names(json, task);
	begin_event(json, "i", task_state_name(task), task->head.time_ns, task->head.pid,
		    task->head.tid);
	json_uint(json, "cpu", task->head.cpu);
	json_string(json, "policy", policy_name(task));
	json_uint(json, "rt_priority", task->head.rt_priority);
	put_frames(json, "kernel_stack", &task->kernel);
	put_frames(json, "user_stack", &task->user);
	end_event(json);
}

static void put_instant(struct json *json, const struct event *event)
{
	begin_event(json, "i", event_name(event), event->head.time_ns, event->head.pid,
		    event->thread.tid ?: event->stack.tid);
	switch (event->head.type) {
	case VARWATCH_RECORD_WATCH_STATE:
		json_string(json, "state", watch_state_name(&event->state));
		if (event->nr_labels == 1)
			json_string(json, "name", event->labels->name);
		break;
	case VARWATCH_RECORD_THREAD_EXIT:
		json_int(json, "exit_code", exit_code(&event->thread));
		break;
	case VARWATCH_RECORD_STACK:
	case VARWATCH_RECORD_STACK_LIMIT:
		json_stack_fields(json, event);
		break;
	default:
		json_count_fields(json, event);
	}
	end_event(json);
}

static void perfetto_event(struct view *view, struct event *event)
{
	struct trace *trace = view->state;

	if (event_is_known(event))
		put_instant(&trace->json, event);
	for (size_t i = 0; i < event->nr_hits; i++)
		put_trigger(trace, event->head.pid, &event->hits[i]);
	for (size_t i = 0; i < event->nr_tasks; i++) {
		if (event_has_snapshot(event))
			put_task_event(&trace->json, &event->tasks[i]);
		else
			put_names(&trace->json, &event->tasks[i]);
	}
}

static void perfetto_begin(struct view *view)
{
	struct json *json = &((struct trace *)view->state)->json;

	json->f = view->out;
	json_open(json, NULL, '{');
	json_string(json, "displayTimeUnit", "ns");
	json_open(json, "traceEvents", '[');
}

static void perfetto_end(struct view *view)
{
	fputs("]}\n", view->out);
}

const struct format perfetto_format = {
	.name = "perfetto",
	.state_size = sizeof(struct trace),
	.begin = perfetto_begin,
	.event = perfetto_event,
	.end = perfetto_end,
};
