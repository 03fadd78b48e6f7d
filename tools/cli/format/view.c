// SPDX-License-Identifier: GPL-2.0
/* The one path from a record to a format, for live output and captures alike. */
#include <errno.h>
#include <string.h>

#include "base/util.h"
#include "format.h"

void view_begin(struct view *view, const struct file_search *search)
{
	struct file_search copy = *search;

	copy.quiet = view->format->names_missing;
	view->binaries = binaries_new(&copy);
	view->state = xcalloc(1, view->format->state_size);
	if (view->format->begin)
		view->format->begin(view);
}

static bool is_wanted(struct view *view, const struct event *event)
{
	bool snapshot = event_has_snapshot(event);

	if (view->done)
		return false;
	view->number += snapshot;
	if (!view->only || event->head.type == RECORD_HOST)
		return true;
	view->done = view->number == view->only;
	return snapshot && view->done;
}

static void warn_of_loss(const struct event *event)
{
	char *text, *rest;
	size_t size;
	FILE *f = memory_stream(&text, &size);

	put_accounting(f, event);
	memory_close(f);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		notice("warning: %s", line);
	free(text);
}

static void show(struct view *view, struct event *event)
{
	if ((view->only || view->format->only_stacks) && event_is_loss(event))
		warn_of_loss(event);
	if (!is_wanted(view, event))
		return;
	mark_readings(event);
	if (!view->format->no_stacks) {
		find_own_effect(event);
		unwind_event(view->binaries, event);
		/* The small recorder has no symbols, and leaves this to the host. */
		if (WITH_DWARF && event_has_snapshot(event)) {
			find_waits(event, view->binaries);
			build_timeline(event);
			find_later_wakers(event);
			find_causes(event);
			find_past_causes(event, view->binaries);
		}
		group_tasks(event);
	}
	view->format->event(view, event);
	if (WITH_DWARF)
		free_timeline(event->timeline);
}

void view_end_recording(struct view *view)
{
	struct event event = {
		.head.type = RECORD_MARK,
		.head.time_ns = view->last.time_ns,
		.head.wall_ns = view->last.wall_ns,
		.mark.kind = MARK_NOT_CLOSED,
	};

	if (view->open)
		show(view, &event);
	view->open = false;
	event_free(&event);
}

static void mark_new_boot(struct view *view, const struct event *host)
{
	struct event event = { .head = host->head, .host = host->host, .mark.kind = MARK_BOOT };

	event.head.type = RECORD_MARK;
	if (view->boot && host->host.boot && host->host.boot != view->boot)
		show(view, &event);
	view->boot = host->host.boot ?: view->boot;
	event_free(&event);
}

static void track_recording(struct view *view, const struct event *event)
{
	if (event->head.type == RECORD_HOST) {
		view_end_recording(view);
		if (WITH_DWARF)
			mark_new_boot(view, event);
		view->open = !view->done && event->host.flags & HOST_WILL_CLOSE;
	} else if (event->head.type == RECORD_SUMMARY || event->mark.kind == MARK_CONTINUED) {
		view->open = false;
	}
	view->last = event->head;
}

/* The kernel ends the watches of a process that has crashed as it does at any exit. */
static void track_crash(struct view *view, struct event *event)
{
	if (is_crash(event)) {
		view->crashed_pid = event->head.pid;
	} else if (event->state.reason == VARWATCH_END_EXIT && view->crashed_pid &&
		   event->head.pid == view->crashed_pid) {
		event->crash.flags = ENDED_BY_CRASH;
		view->crashed_pid = 0;
	}
}

bool view_record(struct view *view, const void *record, size_t size, bool big_endian)
{
	struct event event;
	bool sound = event_decode(&event, record, size, big_endian);

	if (sound) {
		track_recording(view, &event);
		track_crash(view, &event);
		show(view, &event);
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

static int view_flush(struct view *view)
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
