// SPDX-License-Identifier: GPL-2.0
/* Decoding the sections that --before and --after add to a record. */
#include <string.h>

#include "event.h"
#include "layout.h"

static struct packed element(const struct event *event, const struct section *section,
			     size_t index, size_t stride)
{
	return (struct packed){ section->tail + index * stride, stride, event->big_endian };
}

static bool decode_cpu(struct event *event, const struct section *section, struct packed from)
{
	struct cpu_events cpu = {};

	if (!unpack_cpu_timeline(&cpu.head, from) || cpu.head.event_size < VARWATCH_EVENT_SIZE_VER0)
		return false;
	cpu.nr = section->tail_size / cpu.head.event_size;
	cpu.events = event_alloc(event, cpu.nr, sizeof(*cpu.events));
	for (size_t i = 0; i < cpu.nr; i++)
		unpack_event(&cpu.events[i], element(event, section, i, cpu.head.event_size));
	/* trim_record() has taken out the oldest. */
	if (cpu.nr < cpu.head.nr_events)
		cpu.head.start_ns = cpu.nr ? cpu.events->time_ns : cpu.head.end_ns;
	xpush(event->cpus, event->nr_cpus, cpu);
	return true;
}

static bool decode_name(struct event *event, struct packed from)
{
	struct varwatch_task name;

	if (!unpack_task(&name, from))
		return false;
	xpush(event->names, event->nr_names, name);
	return true;
}

/* As a task, it can be unwound, and asked what it waited for. */
static bool decode_site(struct event *event, const struct section *section, struct packed from)
{
	struct site site = {};
	struct task *task = &site.task;

	if (!unpack_site(&site.head, from))
		return false;
	task->head.pid = event->head.pid;
	task->head.tid = site.head.tid;
	task->head.state = VARWATCH_TASK_SLEEPING;
	task->facts.since_ns = site.head.since_ns;
	task->facts.syscall = site.head.syscall;
	memcpy(task->facts.args, site.head.args, sizeof(site.head.args));
	task->inner = (struct memory){
		site.head.stack_addr, section->tail, section->tail_size, VARWATCH_CUT_SIZE
	};
	xpush(event->sites, event->nr_sites, site);
	return true;
}

/* These come in the order of their hits, so @event->nr_extended need never go back. */
static bool decode_later_samples(struct event *event, const struct section *section,
				 struct packed from)
{
	const size_t stride = sizeof(struct varwatch_sample), count = section->tail_size / stride;
	struct varwatch_sample *history;
	struct later later;
	struct hit *hit;

	if (!unpack_later(&later, from))
		return false;
	do {
		if (event->nr_extended == event->nr_hits)
			return true;
		hit = &event->hits[event->nr_extended++];
	} while (hit->head.id != later.id);

	history = event_alloc(event, hit->nr_history + count, stride);
	if (hit->nr_history)
		memcpy(history, hit->history, hit->nr_history * stride);
	hit->history = history;
	hit->nr_later = count;
	history += hit->nr_history;
	for (size_t i = 0; i < count; i++) {
		unpack_sample(&history[i], element(event, section, i, stride));
		if (hit->label.element_size > 1)
			history[i].value = (int64_t)history[i].value / hit->label.element_size;
	}
	return true;
}

bool decode_timeline_section(struct event *event, const struct section *section)
{
	const struct packed from = { section->body, section->body_size, event->big_endian };

	switch (section->type) {
	case VARWATCH_SECTION_TIMELINE:
		return decode_cpu(event, section, from);
	case VARWATCH_SECTION_NAME:
		return decode_name(event, from);
	case VARWATCH_SECTION_SITE:
		return decode_site(event, section, from);
	case VARWATCH_SECTION_SITE_REGS:
		return event->nr_sites &&
		       decode_registers(event, section,
					&event->sites[event->nr_sites - 1].task.user_regs);
	case SECTION_LATER:
		return decode_later_samples(event, section, from);
	}
	return true;
}
