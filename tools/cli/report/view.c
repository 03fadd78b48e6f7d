// SPDX-License-Identifier: GPL-2.0
/* The one path from a record to a format, for live output and captures alike. */
#include <errno.h>
#include <string.h>

#include "format.h"

void view_begin(struct view *view, const struct search *search)
{
	struct search copy = *search;

	copy.quiet = view->format->names_missing;
	view->binaries = binaries_new(&copy);
	view->state = xcalloc(1, view->format->state_size);
	if (view->format->begin)
		view->format->begin(view);
}

static bool is_wanted(struct view *view, const struct event *event)
{
	bool snapshot = event_has_snapshot(event);

	view->number += snapshot;
	if (!view->only || event->head.type == RECORD_HOST)
		return true;
	view->done = view->number == view->only;
	return snapshot && view->done;
}

bool view_record(struct view *view, const void *record, size_t size, bool big_endian)
{
	struct event event;
	bool sound = event_decode(&event, record, size, big_endian);

	if (sound && is_wanted(view, &event)) {
		unwind_event(view->binaries, &event);
		group_tasks(&event);
		view->format->event(view, &event);
	}
	event_free(&event);
	return sound;
}

void view_write_failed(struct view *view)
{
	if (!view->failed)
		notice("cannot write to %s: %s", view->out_name, strerror(errno));
	view->failed = true;
}

int view_flush(struct view *view)
{
	if (fflush(view->out) || ferror(view->out))
		view_write_failed(view);
	return view->failed ? -1 : 0;
}

int view_end(struct view *view)
{
	if (view->format->end)
		view->format->end(view);
	binaries_free(view->binaries);
	free(view->state);
	return view_flush(view);
}
