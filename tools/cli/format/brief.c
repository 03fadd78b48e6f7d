// SPDX-License-Identifier: GPL-2.0
/*
 * The brief format, for the system log: one short line for each notable event.
 * More people can read the log than the capture, so no line has an address.
 */
#include <ctype.h>
#include <string.h>

#include "base/escape.h"
#include "base/scalar.h"
#include "format.h"

#define MAX_TEXT	80	/* bytes of a condition or a name */
#define MIN_ADDRESS	4096

/* A raw condition, such as "s32@0x601040 > 5", loses its address. */
static void put_public_text(FILE *f, const char *text)
{
	const char *at = text;

	while (*at && at - text < MAX_TEXT) {
		size_t len = utf8_length(at, strnlen(at, 4)) ?: 1;

		put_escaped_n(f, at, len);
		if (*at == '@' && isdigit((unsigned char)at[1 + strspn(at + 1, " *(")])) {
			len += strspn(at + 1, " *(");
			put_escaped_n(f, at + 1, len - 1);
			while (isalnum((unsigned char)at[len]))
				len++;
			fputs("ADDRESS", f);
		}
		at += len;
	}
	if (*at)
		fputs("...", f);
}

/* The record does not tell a pointer from a count, so this goes by size. */
static bool may_be_address(const struct hit *hit)
{
	const uint64_t value = hit->head.value;

	return !is_float(hit->attr.type) && type_size(hit->attr.type) >= 4 &&
	       value >= MIN_ADDRESS && -value >= MIN_ADDRESS;
}

static void put_snapshot(struct view *view, const struct event *event)
{
	FILE *f = view->out;

	put_heading(f, event);
	if (is_crash(event)) {
		fputs(": ", f);
		put_death(f, event);
	} else if (event->nr_hits) {
		char value[VALUE_TEXT_SIZE];

		fputs(": ", f);
		put_public_text(f, event->hits->label.condition);
		if (!(event->hits->head.flags & VARWATCH_HIT_NO_VALUE) &&
		    !may_be_address(event->hits))
			fprintf(f, " (value %s)", value_text(value, event->hits->attr.type,
							     event->hits->head.value));
		if (event->nr_hits > 1)
			fprintf(f, ", and %zu more", event->nr_hits - 1);
	} else if (event->head.type == VARWATCH_RECORD_STACK_LIMIT) {
		fputs(": ", f);
		put_stack_limit(f, event);
	}
	if (view->capture)
		put_text(f, "; see %s", view->capture);
	putc('\n', f);
}

static void brief_event(struct view *view, struct event *event)
{
	if (event_has_snapshot(event))
		put_snapshot(view, event);
	else if (event->head.type != VARWATCH_RECORD_WATCH_STATE)
		put_accounting(view->out, event);
	else if (event->state.reason != VARWATCH_END_THREAD_EXIT)
		put_watch_state(view->out, event, put_public_text);
}

const struct format brief_format = {
	.name = "brief",
	.no_stacks = true,
	.event = brief_event,
};
