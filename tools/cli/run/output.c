// SPDX-License-Identifier: GPL-2.0
/* A command's live output: each record goes to the capture, and then to the stream. */
#include <string.h>

#include "backlog.h"
#include "base/util.h"
#include "capture_write.h"
#include "format/format.h"
#include "record/annotate.h"
#include "record/owner.h"

/* Each user's watches are in a session of their own, which numbers them from 1. */
struct user_labels {
	uint32_t uid;
	struct labels labels;
};

struct output {
	struct user_labels *users;
	size_t nr_users;
	struct user_labels *user;	/* the one that is selected */
	struct capture_writer *capture;
	FILE *stream;
	struct view view;
};

void output_select_user(struct output *out, uint32_t uid)
{
	for (size_t i = 0; i < out->nr_users; i++) {
		out->user = &out->users[i];
		if (out->user->uid == uid)
			return;
	}
	out->users = xgrow(out->users, out->nr_users, sizeof(*out->users));
	out->user = &out->users[out->nr_users++];
	*out->user = (struct user_labels){ .uid = uid };
}

struct output *output_open(const struct output_options *options)
{
	struct output *out = xcalloc(1, sizeof(*out));

	if (options->capture) {
		out->capture = capture_create(options);
		if (!out->capture) {
			free(out);
			return NULL;
		}
		backlog_enable();
	}
	output_select_user(out, OWN_USER);
	out->stream = options->stream;
	if (out->stream) {
		out->view.format = options->json ? &json_format :
				   options->brief ? &brief_format : &text_format;
		out->view.out = out->stream;
		out->view.out_name = "the output";
		out->view.capture = options->capture;
		view_begin(&out->view, &(struct file_search){ .live = true });
	}
	return out;
}

static int print(struct output *out, const struct varwatch_record *record)
{
	char *text;
	size_t size;

	/* Unwinding takes time, so an event that would be dropped is not formatted. */
	if (backlog_is_full()) {
		backlog_count_unprinted(count_hits(record));
		return 0;
	}
	out->view.out = memory_stream(&text, &size);
	view_record(&out->view, record, record->size, HOST_BIG_ENDIAN);
	memory_close(out->view.out);
	out->view.out = out->stream;
	/* A record can give several lines of JSON, and each is an event. */
	for (size_t at = 0, len; at < size; at += len) {
		const char *end = out->view.format == &json_format ? strchr(text + at, '\n') : NULL;

		len = end ? end + 1 - text - at : size - at;
		if (out->capture)
			backlog_print_event(text + at, len, count_hits(record));
		else if (write_all(fileno(out->stream), text + at, len))
			view_write_failed(&out->view);
	}
	free(text);
	return out->view.failed ? -1 : 0;
}

/* Frees @record. If one destination fails, the other still gets it. */
static int deliver(struct output *out, struct varwatch_record *record,
		   enum output_destination where)
{
	int ret = 0;

	if (out->capture && where & OUTPUT_CAPTURE)
		ret = capture_append(out->capture, record);
	if (out->stream && where & OUTPUT_STREAM)
		ret |= print(out, record);
	free(record);
	return ret;
}

int output_record_to(struct output *out, const struct varwatch_record *record,
		     enum output_destination where)
{
	struct varwatch_record *annotated = annotate(&out->user->labels, record);

	if (annotated)
		return deliver(out, set_owner(annotated, out->user->uid), where);
	notice("the kernel sent a malformed record of type %u; please report this", record->type);
	return -1;
}

int output_record(struct output *out, const struct varwatch_record *record)
{
	return output_record_to(out, record, OUTPUT_BOTH);
}

int output_stack(struct output *out, const struct varwatch_stack *stack)
{
	const struct section section = {
		.type = VARWATCH_SECTION_STACK, .body = (const void *)stack,
		.body_size = sizeof(*stack),
	};

	return deliver(out, make_record(VARWATCH_RECORD_STACK, stack->pid, &section), OUTPUT_BOTH);
}

int output_ended(struct output *out, int32_t pid, uint32_t id, unsigned int reason)
{
	const struct varwatch_state state = { id, VARWATCH_STATE_ENDED, reason };
	const struct section section = {
		.type = VARWATCH_SECTION_STATE, .body = (const void *)&state,
		.body_size = sizeof(state),
	};
	struct varwatch_record *record = make_record(VARWATCH_RECORD_WATCH_STATE, pid, &section);
	int ret = output_record(out, record);

	free(record);
	return ret;
}

int output_summary(struct output *out, const struct varwatch_totals *totals, uint64_t until_ns)
{
	const struct shortfall unprinted = backlog_drain(until_ns);
	struct varwatch_record *saved, *printed;
	struct shortfall unsaved = {};
	struct summary summary;
	int ret;

	if (out->capture)
		unsaved = capture_shortfall(out->capture);
	summary = (struct summary){
		.counts = totals->counts,
		.lost = totals->lost,
		.left_out = unsaved.records,
		.lost_triggers = totals->lost_triggers + unsaved.triggers,
		.unprinted = unprinted.records,
	};
	saved = make_summary(&summary);
	summary.lost_triggers = totals->lost_triggers + unprinted.triggers;
	printed = make_summary(&summary);
	*printed = *saved;	/* the head, with its times */
	ret = deliver(out, saved, OUTPUT_CAPTURE);
	ret |= deliver(out, printed, OUTPUT_STREAM);
	if (unprinted.records)
		notice("%llu events were not printed, as the output was closed or not read",
		       (unsigned long long)unprinted.records);
	return ret;
}

void output_declare(struct output *out, const struct watch_label *watch)
{
	labels_add(&out->user->labels, watch);
}

void output_forget(struct output *out, uint32_t id)
{
	labels_remove(&out->user->labels, id);
}

int output_close(struct output *out)
{
	int ret = 0;

	if (!out)
		return 0;
	if (out->capture)
		ret = capture_finish(out->capture);
	if (out->stream)
		ret |= view_end(&out->view);
	for (size_t i = 0; i < out->nr_users; i++)
		labels_clear(&out->users[i].labels);
	free(out->users);
	free(out);
	return ret;
}
