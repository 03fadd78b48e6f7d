// SPDX-License-Identifier: GPL-2.0
/* report --list: a line for each record that --record can choose. */
#include <inttypes.h>

#include "analysis/signature.h"
#include "format.h"

static void list_begin(struct view *view)
{
	fprintf(view->out, "%6s  %-30s  %-11s  %7s  %-15s  %s\n", "RECORD", "TIME", "EVENT", "PID",
		"NAME", "SIGNATURE");
}

static void list_event(struct view *view, struct event *event)
{
	const char *name = target_name(event) ?: "-";

	if (!event_has_snapshot(event))
		return;
	fprintf(view->out, "%6" PRIu64 "  ", view->number);
	put_wall_time(view->out, event->head.wall_ns);
	put_text(view->out, "  %-11s  %7d  %-15s  %s\n", event_name(event), event->head.pid, name,
		 find_signature(event) ?: "-");
}

const struct format list_format = {
	.name = "list",
	.only_stacks = true,
	.begin = list_begin,
	.event = list_event,
};
