// SPDX-License-Identifier: GPL-2.0
/* A command's live output: each record goes to the capture, and then to the stream. */
#include "annotate.h"
#include "capture.h"
#include "format.h"

struct output {
	struct labels labels;
	struct capture_writer *capture;
	struct view view;
};

struct output *output_open(const struct output_options *options)
{
	struct output *out = xcalloc(1, sizeof(*out));

	if (options->capture) {
		out->capture = capture_create(options);
		if (!out->capture) {
			free(out);
			return NULL;
		}
	}
	if (options->stream) {
		out->view.format = options->json ? &json_format : &text_format;
		out->view.out = options->stream;
		out->view.out_name = "the output";
		view_begin(&out->view, &(struct search){ .live = true });
	}
	return out;
}

/* Frees @record. If one destination fails, the other still gets it. */
static int deliver(struct output *out, struct varwatch_record *record)
{
	int ret = out->capture ? capture_append(out->capture, record) : 0;

	if (out->view.out) {
		view_record(&out->view, record, record->size, HOST_BIG_ENDIAN);
		ret |= view_flush(&out->view);
	}
	free(record);
	return ret;
}

int output_record(struct output *out, const struct varwatch_record *record)
{
	struct varwatch_record *annotated = annotate(&out->labels, record);

	if (annotated)
		return deliver(out, annotated);
	notice("the kernel sent a malformed record of type %u; please report this", record->type);
	return -1;
}

int output_stack(struct output *out, const struct varwatch_stack *stack)
{
	const struct section section = {
		.type = VARWATCH_SECTION_STACK, .body = (const void *)stack,
		.body_size = sizeof(*stack),
	};

	return deliver(out, make_record(VARWATCH_RECORD_STACK, stack->pid, &section));
}

int output_summary(struct output *out, const struct varwatch_totals *totals)
{
	const struct summary summary = {
		totals->counts, totals->lost, out->capture ? capture_left_out(out->capture) : 0,
		totals->lost_triggers, 0
	};
	const struct section section = {
		.type = SECTION_SUMMARY, .body = (const void *)&summary,
		.body_size = sizeof(summary),
	};

	return deliver(out, make_record(RECORD_SUMMARY, 0, &section));
}

void output_declare(struct output *out, const struct output_watch *watch)
{
	labels_add(&out->labels, watch);
}

void output_forget(struct output *out, uint32_t id)
{
	labels_remove(&out->labels, id);
}

int output_close(struct output *out)
{
	int ret = 0;

	if (!out)
		return 0;
	if (out->capture)
		ret = capture_finish(out->capture);
	if (out->view.out)
		ret |= view_end(&out->view);
	labels_clear(&out->labels);
	free(out);
	return ret;
}
