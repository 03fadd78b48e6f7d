// SPDX-License-Identifier: GPL-2.0
/* The events that tell how whole a recording is: losses, marks and the summary. */
#include <inttypes.h>

#include "format.h"

size_t event_counts(const struct event *event, struct count counts[MAX_COUNTS])
{
	const struct summary *summary = &event->summary;
	struct count *at = counts;

	if (event->head.type == VARWATCH_RECORD_LOST) {
		*at++ = (struct count){ "records", event->lost.records };
		if (event->has_lost_triggers)
			*at++ = (struct count){ "lost_triggers", event->lost.triggers };
	} else if (event->head.type == RECORD_SUMMARY) {
		*at++ = (struct count){ "samples", summary->counts.samples };
		*at++ = (struct count){ "unreadable", summary->counts.unreadable };
		*at++ = (struct count){ "overruns", summary->counts.overruns };
		*at++ = (struct count){ "triggers", summary->counts.triggers };
		*at++ = (struct count){ "suppressed", summary->counts.suppressed };
		*at++ = (struct count){ "lost", summary->lost };
		if (event->has_lost_triggers)
			*at++ = (struct count){ "lost_triggers", summary->lost_triggers };
		if (summary->left_out)
			*at++ = (struct count){ "left_out", summary->left_out };
		if (summary->unprinted)
			*at++ = (struct count){ "unprinted", summary->unprinted };
	}
	return at - counts;
}

bool event_is_loss(const struct event *event)
{
	const struct summary *summary = &event->summary;

	if (event->head.type == RECORD_MARK)
		return event_is_known(event) && event->mark.kind != MARK_BOOT;
	return event->head.type == RECORD_SUMMARY &&
	       (summary->lost || summary->lost_triggers || summary->left_out);
}

static void put_summary(FILE *f, const struct event *event)
{
	const struct summary *summary = &event->summary;
	const struct varwatch_counts *counts = &summary->counts;

	/* Only a command that watches has samples to tell of. */
	if (counts->samples || counts->triggers || summary->lost_triggers) {
		fprintf(f, "Summary: %" PRIu64 " samples, %" PRIu64 " unreadable, %" PRIu64
			" overruns, %" PRIu64 " triggers, %" PRIu64 " suppressed, %" PRIu64 " lost",
			(uint64_t)counts->samples, (uint64_t)counts->unreadable,
			(uint64_t)counts->overruns, (uint64_t)counts->triggers,
			(uint64_t)counts->suppressed, summary->lost);
		if (event->has_lost_triggers)
			fprintf(f, " records, %" PRIu64 " lost triggers", summary->lost_triggers);
		putc('\n', f);
	} else if (summary->lost) {
		fprintf(f, "Summary: %" PRIu64 " records lost\n", summary->lost);
	}
	if (summary->left_out)
		fprintf(f, "%" PRIu64 " records were left out of the capture for lack of room\n",
			summary->left_out);
	if (summary->unprinted)
		fprintf(f, "%" PRIu64 " events were not printed: the output was closed or unread\n",
			summary->unprinted);
}

static void put_mark(FILE *f, const struct event *event)
{
	if (event->mark.kind == MARK_FULL) {
		fputs("The capture became full at ", f);
		put_wall_time(f, event->head.wall_ns);
		fputs(": later records were left out\n", f);
	} else if (event->mark.kind == MARK_NOT_CLOSED) {
		fputs("The recording was not closed: it has no summary, and stops at ", f);
		put_wall_time(f, event->head.wall_ns);
		fputs(". The recorder was cut short, or is still running.\n", f);
	} else if (WITH_DWARF && event->mark.kind == MARK_BOOT) {
		fprintf(f, "The machine has booted again (boot %08x), and recording resumed at ",
			event->host.boot);
		put_wall_time(f, event->head.wall_ns);
		putc('\n', f);
	}
}

void put_accounting(FILE *f, const struct event *event)
{
	switch (event->head.type) {
	case VARWATCH_RECORD_LOST:
		fprintf(f, "Lost %" PRIu64 " records here", (uint64_t)event->lost.records);
		if (event->has_lost_triggers)
			fprintf(f, ", with %" PRIu64 " triggers", (uint64_t)event->lost.triggers);
		fputs(": the kernel's buffer was full\n", f);
		break;
	case RECORD_SUMMARY:
		put_summary(f, event);
		break;
	case RECORD_MARK:
		put_mark(f, event);
		break;
	}
}
