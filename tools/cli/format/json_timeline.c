// SPDX-License-Identifier: GPL-2.0
/* The "timeline" field of the JSON Lines format. */
#include "format.h"

static void json_who(struct json *json, const struct actor *actor, uint64_t time_ns)
{
	struct task who;

	actor_at(actor, time_ns, &who);
	json_int(json, "pid", who.head.pid);
	json_int(json, "tid", who.head.tid);
	json_string(json, "comm", who.comm);
}

static void json_span(struct json *json, const struct span *span)
{
	json_open(json, NULL, '{');
	json_who(json, span->actor, span->end_ns);
	json_string(json, "state", state_name(span->state));
	json_uint(json, "cpu", span->cpu);
	json_time(json, "start_ns", span->start_ns);
	json_time(json, "end_ns", span->end_ns);
	if (activity_of(span) == ACT_THROTTLED)
		json_bool(json, "throttled", true);
	if (waker_of(span)) {
		json_open(json, "waker", '{');
		json_who(json, span->waker, span->end_ns);
		json_close(json, '}');
	} else if (span->was_woken) {
		json_bool(json, "woken_by_interrupt", true);
	}
	json_close(json, '}');
}

void json_interrupt_source(struct json *json, const char *key, const struct varwatch_event *event)
{
	char *text;
	size_t size;
	FILE *f;

	/* Without privilege, their numbers are 0. */
	if (!event->other)
		return;
	f = memory_stream(&text, &size);
	put_interrupt(f, event);
	memory_close(f);
	json_string(json, key, text);
	free(text);
}

static void json_lane(struct json *json, const struct lane *lane)
{
	json_open(json, NULL, '{');
	json_uint(json, "cpu", lane->cpu);
	json_time(json, "start_ns", lane->start_ns);
	json_open(json, "interrupts", '[');
	for (size_t i = 0; i < lane->interrupts.nr; i++) {
		json_open(json, NULL, '{');
		json_time(json, "end_ns", lane->interrupts.items[i]->time_ns);
		json_time(json, "took_ns", lane->interrupts.items[i]->value);
		json_interrupt_source(json, "latest", lane->interrupts.items[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void json_timeline(struct json *json, const struct timeline *timeline)
{
	json_open(json, "timeline", '{');
	json_time(json, "start_ns", timeline->start_ns);
	json_time(json, "end_ns", timeline->end_ns);
	json_open(json, "cpus", '[');
	for (size_t i = 0; i < timeline->nr_lanes; i++)
		json_lane(json, &timeline->lanes[i]);
	json_close(json, ']');
	json_open(json, "spans", '[');
	for (size_t i = 0; i < timeline->nr_actors; i++)
		for (size_t j = 0; j < timeline->actors[i].spans.nr; j++)
			json_span(json, &timeline->actors[i].spans.items[j]);
	json_close(json, ']');
	json_close(json, '}');
}
