// SPDX-License-Identifier: GPL-2.0
/* The perfetto format: Trace Event JSON, with counters, instants and the timeline. */
#include <inttypes.h>
#include <math.h>

#include "format.h"
#include "series.h"

struct trace {
	struct json json;
	struct series series;
	struct period shown;	/* by the latest timeline, which the next may overlap */
	int32_t shown_pid;
	uint64_t nr_arrows;
};

/* No process has this id, so the CPUs can be its threads. */
#define CPUS_PID	(1 << 30)

static void json_microseconds(struct json *json, const char *key, uint64_t ns)
{
	char text[VALUE_TEXT_SIZE];

	snprintf(text, sizeof(text), "%" PRIu64 ".%03u", ns / 1000, (unsigned int)(ns % 1000));
	json_number(json, key, text);
}

/* Leaves the event open. @tid is 0 for the whole process. */
static void open_event(struct json *json, const char *phase, const char *name, uint64_t ns,
		       int32_t pid, int32_t tid)
{
	json_open(json, NULL, '{');
	json_string(json, "ph", phase);
	json_string(json, "cat", "varwatch");
	json_string(json, "name", name);
	json_microseconds(json, "ts", ns);
	json_int(json, "pid", pid);
	json_int(json, "tid", tid ?: pid);
}

/* Likewise, and its "args" */
static void begin_event(struct json *json, const char *phase, const char *name, uint64_t ns,
			int32_t pid, int32_t tid)
{
	open_event(json, phase, name, ns, pid, tid);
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

static void put_watch(struct trace *trace, int32_t pid, const struct hit *hit)
{
	char *name = hit->label.tid ? xasprintf("%s (tid %d)", hit->label.name, hit->label.tid) :
				      xstrdup(hit->label.name);
	const struct varwatch_sample fired = { hit->head.time_ns, hit->head.value };
	struct json *json = &trace->json;

	for (size_t i = series_advance(&trace->series, pid, hit);
	     i < hit->nr_history + hit->nr_later; i++)
		put_counter(json, pid, name, hit, &hit->history[i]);
	if (!hit->nr_history)
		put_counter(json, pid, name, hit, &fired);
	free(name);
	if (is_reading(hit))
		return;

	begin_event(json, "i", hit->label.condition, hit->head.time_ns, pid, 0);
	json_string(json, "event", "trigger");
	json_string(json, "name", hit->label.name);
	if (!(hit->head.flags & VARWATCH_HIT_NO_VALUE))
		json_value(json, "value", hit->attr.type, hit->head.value);
	json_fields(json, hit, 1, false);
	json_fields(json, hit, 1, true);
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
		    event->thread.tid ?: event->stack.tid ?: event->crash.tid);
	switch (event->head.type) {
	case VARWATCH_RECORD_CRASH:
		json_crash_fields(json, event);
		json_fields(json, event->hits, event->nr_hits, true);
		break;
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

static void begin_slice(struct json *json, const char *name, struct period period, int32_t pid,
			int32_t tid)
{
	open_event(json, "X", name, period.from, pid, tid);
	json_microseconds(json, "dur", length_of(period));
	json_open(json, "args", '{');
}

/* From the waker's slice at that time to the next one of the task that it woke */
static void put_arrow(struct trace *trace, const struct span *span)
{
	const struct varwatch_task *ends[] = { &span->waker->head, &span->actor->head };

	trace->nr_arrows++;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		open_event(&trace->json, i ? "f" : "s", "wake-up", span->end_ns, ends[i]->pid,
			   ends[i]->tid);
		json_uint(&trace->json, "id", trace->nr_arrows);
		if (i)
			json_string(&trace->json, "bp", "e");
		json_open(&trace->json, "args", '{');
		end_event(&trace->json);
	}
}

static void put_actor(struct trace *trace, const struct actor *actor, struct period period)
{
	struct json *json = &trace->json;
	struct task who = {};

	actor_at(actor, period.to, &who);
	put_names(json, &who);
	for_each_span(span, &actor->spans, period) {
		begin_slice(json, state_name(span->state), overlap(span, period), who.head.pid,
			    who.head.tid);
		json_uint(json, "cpu", span->cpu);
		end_event(json);
		if (waker_of(span) && span->waker->head.tid)
			put_arrow(trace, span);
	}
}

static void put_lane(struct json *json, const struct lane *lane, struct period period)
{
	const int32_t tid = CPUS_PID + 1 + (lane->cpu & 0xffff);
	struct task who = { .head = { .pid = CPUS_PID, .tid = tid } };

	snprintf(who.comm, sizeof(who.comm), "CPU %u", lane->cpu);
	put_names(json, &who);
	for_each_span(run, &lane->runs, period) {
		actor_at(run->actor, run->end_ns, &who);
		begin_slice(json, who.comm, overlap(run, period), CPUS_PID, tid);
		json_int(json, "tid", who.head.tid);
		end_event(json);
	}
	for (size_t i = first_event_after(&lane->interrupts, period.from); i < lane->interrupts.nr;
	     i++) {
		begin_event(json, "i", "interrupts", lane->interrupts.items[i]->time_ns, CPUS_PID,
			    tid);
		json_microseconds(json, "took_us", lane->interrupts.items[i]->value);
		json_interrupt_source(json, "latest", lane->interrupts.items[i]);
		end_event(json);
	}
}

static void put_slices(struct trace *trace, const struct event *event)
{
	const struct timeline *timeline = event->timeline;
	struct period period = { timeline->start_ns, timeline->end_ns };
	const struct task cpus = { .head = { .pid = CPUS_PID, .tid = CPUS_PID }, .comm = "CPUs" };

	/* An earlier time means that the machine has restarted. */
	if (trace->shown_pid == event->head.pid && trace->shown.to > period.from &&
	    trace->shown.to <= period.to)
		period.from = trace->shown.to;
	trace->shown = period;
	trace->shown_pid = event->head.pid;
	put_name(&trace->json, "process_name", &cpus);
	for (size_t i = 0; i < timeline->nr_actors; i++)
		put_actor(trace, &timeline->actors[i], period);
	for (size_t i = 0; i < timeline->nr_lanes; i++)
		put_lane(&trace->json, &timeline->lanes[i], period);
}

static void perfetto_event(struct view *view, struct event *event)
{
	struct trace *trace = view->state;

	if (event_is_known(event))
		put_instant(&trace->json, event);
	for (size_t i = 0; i < event->nr_hits; i++)
		put_watch(trace, event->head.pid, &event->hits[i]);
	for (size_t i = 0; i < event->nr_tasks; i++) {
		if (event_has_snapshot(event))
			put_task_event(&trace->json, &event->tasks[i]);
		else
			put_names(&trace->json, &event->tasks[i]);
	}
	if (event->timeline)
		put_slices(trace, event);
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
