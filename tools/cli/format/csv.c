// SPDX-License-Identifier: GPL-2.0
/* The CSV format: one table, with a row for each sample, trigger, task and other event. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "format.h"
#include "series.h"

struct row {
	uint64_t time_ns;
	const char *event;
	int32_t pid;
	int32_t tid;
	const char *name;
	const char *value;
	const char *detail;
};

static void put_cell(FILE *f, const char *text)
{
	if (!text || !*text)
		return;
	putc('"', f);
	/* A spreadsheet would run these as a formula, even in quotes. */
	if (strchr("=+-@ ", *text))
		putc('\'', f);
	for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
		put_escaped_n(f, text, quote - text);
		fputs("\"\"", f);
	}
	put_escaped(f, text);
	putc('"', f);
}

static void put_row(FILE *f, const struct row *row)
{
	fprintf(f, "%" PRIu64 ",%s,%d,", row->time_ns, row->event, row->pid);
	if (row->tid)
		fprintf(f, "%d", row->tid);
	putc(',', f);
	put_cell(f, row->name);
	fprintf(f, ",%s,", row->value ?: "");
	put_cell(f, row->detail);
	putc('\n', f);
}

/* A number is the value, and anything else the detail. */
static void put_field_row(FILE *out, struct row row, const struct hit *hit,
			  const struct item *field)
{
	size_t size, digits;
	char *text;
	FILE *f = memory_stream(&text, &size);

	put_field_value(f, hit, field);
	memory_close(f);
	digits = strspn(text, "-+.0123456789e");
	row.event = is_shown(field) ? "shown" : "operand";
	row.name = field->name;
	row.value = digits ? text : NULL;
	row.detail = digits && text[digits] ? text + digits + 1 : text + digits;
	if (digits)
		text[digits] = '\0';
	put_row(out, &row);
	free(text);
}

static void put_hit_rows(struct view *view, int32_t pid, const struct hit *hit)
{
	char value[VALUE_TEXT_SIZE];
	struct row row = { 0, "sample", pid, hit->label.tid, hit->label.name, value, NULL };

	for (size_t i = series_advance(view->state, pid, hit);
	     i < hit->nr_history + hit->nr_later; i++) {
		row.time_ns = hit->history[i].time_ns;
		row.detail = enumerator_name(hit, hit->history[i].value);
		value_text(value, hit->attr.type, hit->history[i].value);
		put_row(view->out, &row);
	}
	row.time_ns = hit->head.time_ns;
	row.event = is_reading(hit) ? "watch" : "trigger";
	row.detail = hit->label.condition;
	value_text(value, hit->attr.type, hit->head.value);
	if (hit->head.flags & VARWATCH_HIT_NO_VALUE)
		row.value = NULL;
	put_row(view->out, &row);
	for (int shown = 0; shown < 2; shown++)
		for_each_field(field, hit, shown)
			put_field_row(view->out, row, hit, field);
}

static void put_task_row(FILE *f, const struct task *task)
{
	const struct frame *frame = own_frame(task) ?: task->kernel.frames;
	char cpu[VALUE_TEXT_SIZE], name[FRAME_NAME_SIZE];

	put_row(f, &(struct row){
		task->head.time_ns, task_state_name(task), task->head.pid, task->head.tid,
		task->comm, value_text(cpu, VARWATCH_U32, task->head.cpu),
		frame ? frame_name(name, frame) : NULL
	});
}

static void put_count_rows(FILE *f, const struct event *event, struct row row)
{
	struct count counts[MAX_COUNTS];
	char value[VALUE_TEXT_SIZE];

	for (size_t i = 0, nr = event_counts(event, counts); i < nr; i++) {
		/* The values of the "lost" rows add up to the records that were lost. */
		if (event->head.type == RECORD_SUMMARY)
			row.name = counts[i].name;
		else if (i)
			row.event = counts[i].name;
		row.value = value_text(value, VARWATCH_U64, counts[i].value);
		put_row(f, &row);
	}
}

static void csv_event(struct view *view, struct event *event)
{
	struct row row = { event->head.time_ns, event_name(event), event->head.pid, 0, "", "", "" };
	char value[VALUE_TEXT_SIZE];

	for (size_t i = 0; i < event->nr_hits; i++)
		put_hit_rows(view, event->head.pid, &event->hits[i]);
	switch (event->head.type) {
	case VARWATCH_RECORD_CRASH:
		row.tid = event->crash.tid;
		row.name = event->crash.comm;
		row.value = value_text(value, VARWATCH_U16, event->crash.signal);
		row.detail = event->crash.flags & VARWATCH_CRASH_OOM ? "oom" :
			     signal_name(event, event->crash.signal);
		put_row(view->out, &row);
		break;
	case VARWATCH_RECORD_WATCH_STATE:
		row.detail = watch_state_name(&event->state);
		for (size_t i = 0; i < event->nr_labels; i++) {
			row.name = event->labels[i].name;
			row.tid = event->labels[i].tid;
			put_row(view->out, &row);
		}
		break;
	case VARWATCH_RECORD_THREAD_START:
	case VARWATCH_RECORD_THREAD_EXIT:
		row.tid = event->thread.tid;
		row.name = event->tasks->comm;
		if (event->head.type == VARWATCH_RECORD_THREAD_EXIT)
			row.value = value_text(value, VARWATCH_S32, exit_code(&event->thread));
		put_row(view->out, &row);
		break;
	case VARWATCH_RECORD_STACK:
	case VARWATCH_RECORD_STACK_LIMIT:
		row.tid = event->stack.tid;
		row.name = event->stack_comm;
		row.value = value_text(value, VARWATCH_U64, event->stack.peak_bytes);
		put_row(view->out, &row);
		break;
	case VARWATCH_RECORD_LOST:
	case RECORD_SUMMARY:
		put_count_rows(view->out, event, row);
		break;
	case RECORD_MARK:
		if (event_is_known(event))
			put_row(view->out, &row);
		break;
	}
	for (size_t i = 0; i < event->nr_tasks && event_has_snapshot(event); i++)
		put_task_row(view->out, &event->tasks[i]);
}

static void csv_begin(struct view *view)
{
	fputs("time_ns,event,pid,tid,name,value,detail\n", view->out);
}

const struct format csv_format = {
	.name = "csv",
	.state_size = sizeof(struct series),
	.begin = csv_begin,
	.event = csv_event,
};
