/* SPDX-License-Identifier: GPL-2.0 */
/* Asking for a timeline, and finding things in one. */
#ifndef TIMELINE_H
#define TIMELINE_H

#include "calls.h"

static inline long try_timeline(const struct session *s, pid_t pid, uint64_t before_ns)
{
	struct varwatch_timeline attr = { .pid = pid, .before_ns = before_ns };

	return try_struct(VARWATCH_TIMELINE, &attr, s);
}

/* A session that has the timeline of this process */
static inline struct session *open_timeline(void)
{
	struct session *s = open_session_with(0, 4 * MB, 0);

	OK(try_timeline(s, 0, VARWATCH_MAX_BEFORE_NS));
	return s;
}

static inline const struct varwatch_event *events_of(const struct varwatch_cpu_timeline *cpu)
{
	return tail_of(cpu);
}

/* The next event in @record after @event, or with NULL the first. *@cpu is where it happened. */
static inline const struct varwatch_event *next_event(struct varwatch_record *record,
						      const struct varwatch_cpu_timeline **cpu,
						      const struct varwatch_event *event)
{
	if (event && ++event < events_of(*cpu) + cpu[0]->nr_events)
		return event;
	do {
		*cpu = next_section(record, event ? *cpu : NULL, VARWATCH_SECTION_TIMELINE);
	} while (*cpu && (event = events_of(*cpu)) && !cpu[0]->nr_events);
	return *cpu ? event : NULL;
}

/* Within for_each_event(), the CPU of the event */
static const struct varwatch_cpu_timeline *its_cpu;

#define for_each_event(event, record)							\
	for (const struct varwatch_event *(event) = next_event(record, &its_cpu, NULL);	\
	     (event); (event) = next_event(record, &its_cpu, event))

/* With 0 for @other, whoever that was */
static inline int count_events(struct varwatch_record *record, int type, pid_t tid, pid_t other)
{
	int count = 0;

	for_each_event(event, record)
		count += event->type == type && event->tid == tid &&
			 (!other || event->other == other);
	return count;
}

/* The name that it had last, or with @is_old one before that; or NULL */
static inline const struct varwatch_task *find_name(struct varwatch_record *record, pid_t tid,
						    bool is_old)
{
	const struct varwatch_task *name;

	for_each_section(name, record, NAME)
		if (name->tid == tid && !!name->time_ns == is_old)
			return name;
	return NULL;
}

static int ping[2], pong[2];

static inline void echo(void)
{
	char byte;

	while (read(ping[0], &byte, 1) == 1)
		OK(write(pong[1], &byte, 1));
}

static inline pid_t start_echo(void)
{
	OK(pipe(ping));
	OK(pipe(pong));
	return start_named("echo", echo);
}

static inline void exchange(int count)
{
	char byte = 0;

	while (count--) {
		OK(write(ping[1], &byte, 1));
		OK(read(pong[0], &byte, 1));
	}
}

#endif
