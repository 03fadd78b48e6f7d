// SPDX-License-Identifier: GPL-2.0
/* The faults that triage has found, as text and as JSON Lines. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "triage.h"

#define SHORT_ID_DIGITS	12
#define INDENT		"            "

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void put_triage_totals(FILE *f, const struct triage *triage)
{
	fprintf(f, "%" PRIu64 " incident%s in %zu group%s, from %zu capture%s.",
		triage->nr_incidents, plural(triage->nr_incidents), triage->nr_faults,
		plural(triage->nr_faults), triage->nr_read, plural(triage->nr_read));
	if (triage->nr_passed_over)
		fprintf(f, " %zu more could not be read.", triage->nr_passed_over);
	if (triage->nr_losses)
		fputs(" Some recordings are incomplete, so there may have been more.", f);
}

void put_build(FILE *f, const struct build *build)
{
	put_text(f, "%s %.*s (%" PRIu64 ")", build->file, SHORT_ID_DIGITS,
		 *build->id ? build->id : "no build ID", build->count);
}

/* A file's name comes from whoever uploaded it, and this is made to be pasted into a shell. */
static void put_shell_path(FILE *f, const char *lead, const char *path)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
	const char *quote = path[strspn(path, plain)] ? "'" : "";

	fprintf(f, "%s%s%s", lead, quote, *path == '-' && path[1] ? "./" : "");
	for (const char *end; (end = strchr(path, '\'')); path = end + 1) {
		put_escaped_n(f, path, end - path);
		fputs("'\\''", f);
	}
	put_text(f, "%s%s", path, quote);
}

void put_report_command(FILE *f, const struct view *view, const struct example *example)
{
	const struct file_search *search = binaries_search(view->binaries);

	fputs("varwatch report", f);
	if (search->sysroot)
		put_shell_path(f, " --sysroot ", search->sysroot);
	for (size_t i = 0; i < search->nr_dirs; i++)
		put_shell_path(f, " --debug-dir ", search->dirs[i]);
	fprintf(f, " --record %" PRIu64, example->record);
	put_shell_path(f, " ", example->capture);
}

static void put_lines(FILE *f, const char *label, const char *text)
{
	for (size_t len; *text; text += len + !!text[len], label = INDENT) {
		len = strcspn(text, "\n");
		fprintf(f, "%s%.*s\n", label, (int)len, text);
	}
}

static void put_fault(struct view *view, const struct fault *fault)
{
	FILE *f = view->out;

	put_text(f, "%" PRIu64 " time%s: %s\n", fault->count, plural(fault->count),
		 fault->signature);
	put_lines(f, "  Cause:    ", fault->example.cause);
	put_lines(f, "  Culprit:  ", fault->example.stack);
	fputs("  First:    ", f);
	put_wall_time(f, fault->first_wall_ns);
	fputs("\n  Last:     ", f);
	put_wall_time(f, fault->last_wall_ns);
	for (size_t i = 0; i < fault->nr_builds; i++) {
		fputs(i ? "\n" INDENT : "\n  Builds:   ", f);
		put_build(f, &fault->builds[i]);
	}
	fputs("\n  Open:     ", f);
	put_report_command(f, view, &fault->example);
	putc('\n', f);
}

static void print_text(struct view *view, const struct triage *triage)
{
	put_triage_totals(view->out, triage);
	putc('\n', view->out);
	for (size_t i = 0; i < triage->nr_faults; i++) {
		putc('\n', view->out);
		put_fault(view, triage->faults[i]);
	}
}

static void json_builds(struct json *json, const struct fault *fault)
{
	json_open(json, "builds", '[');
	for (size_t i = 0; i < fault->nr_builds; i++) {
		const struct build *build = &fault->builds[i];

		json_open(json, NULL, '{');
		json_string(json, "file", build->file);
		if (*build->id)
			json_string(json, "build_id", build->id);
		json_uint(json, "count", build->count);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void print_json(struct view *view, const struct triage *triage)
{
	for (size_t i = 0; i < triage->nr_faults && !view->failed; i++) {
		const struct fault *fault = triage->faults[i];
		struct json json;

		json_begin(&json);
		json_string(&json, "event", "group");
		json_string(&json, "signature", fault->signature);
		json_uint(&json, "count", fault->count);
		json_time(&json, "first_wall_ns", fault->first_wall_ns);
		json_time(&json, "last_wall_ns", fault->last_wall_ns);
		json_number(&json, "cause", fault->example.cause_json);
		json_builds(&json, fault);
		json_open(&json, "example", '{');
		json_string(&json, "capture", fault->example.capture);
		json_uint(&json, "record", fault->example.record);
		json_close(&json, '}');
		json_open(&json, "captures", '[');
		for (size_t j = 0; j < fault->nr_captures; j++)
			json_string(&json, NULL, fault->captures[j]);
		json_close(&json, ']');
		if (json_end(&json, view->out))
			view_write_failed(view);
	}
}

static void text_end(struct view *view)
{
	triage_end(view, print_text);
}

static void json_lines_end(struct view *view)
{
	triage_end(view, print_json);
}

const struct format triage_text_format = {
	.name = "text",
	.state_size = sizeof(struct triage),
	.event = triage_event,
	.end = text_end,
};

const struct format triage_json_format = {
	.name = "json",
	.state_size = sizeof(struct triage),
	.event = triage_event,
	.end = json_lines_end,
};
