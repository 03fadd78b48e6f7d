/* SPDX-License-Identifier: GPL-2.0 */
/* What a crash record means. */
#ifndef VARWATCH_ANALYSIS_CRASH_H
#define VARWATCH_ANALYSIS_CRASH_H

#include "analysis.h"

static inline bool is_crash(const struct event *event)
{
	return event->head.type == VARWATCH_RECORD_CRASH;
}

/* The process died at once, so the record has only its watches. */
static inline bool was_killed(const struct event *event)
{
	return is_crash(event) && event->crash.flags & VARWATCH_CRASH_KILLED;
}

/* The watches that have fired. A crash lists them all, and none is what made the record. */
static inline size_t nr_triggers(const struct event *event)
{
	return is_crash(event) ? 0 : event->nr_hits;
}

/* In hit.head.flags: it is from such a list, and has a value and a history but no more. */
#define HIT_IS_READING	(1U << 31)

static inline bool is_reading(const struct hit *hit)
{
	return hit->head.flags & HIT_IS_READING;
}

/* Sets that flag. */
void mark_readings(struct event *event);

/* In event.crash.flags, of the record that then ends the watches of that process */
#define ENDED_BY_CRASH	(1U << 15)

/* "SIGSEGV", by the numbers of the target's architecture */
const char *signal_name(const struct event *event, unsigned int signal);
/* That of the fault, where a handler has gone on to die of another */
unsigned int first_signal(const struct event *event);
/* Whether the signal came from outside, as from a watchdog, and not from the thread's own act */
bool was_signalled(const struct event *event);

enum mishap {
	MISHAP_UNKNOWN,
	MISHAP_NULL_POINTER,
	MISHAP_STACK_OVERFLOW,
	MISHAP_BAD_JUMP,
	MISHAP_UNMAPPED,
	MISHAP_FORBIDDEN,
	MISHAP_WILD_POINTER,
	MISHAP_MISALIGNED,
	MISHAP_FILE_ENDED,
	MISHAP_DIVISION,
	MISHAP_INSTRUCTION,
	MISHAP_ASSERTION,
	MISHAP_HEAP,
	MISHAP_BUFFER,
	MISHAP_EXCEPTION,
};

/* What @task, which got the signal, did wrong. Its stack must have been unwound. */
enum mishap find_mishap(const struct event *event, const struct task *task);

#endif
