// SPDX-License-Identifier: GPL-2.0
/* The faults that triage has found, as one page: a table of them all, then a card for each. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "triage.h"

static void put_row(FILE *f, FILE *text, const struct triage *triage, size_t index)
{
	const struct fault *fault = triage->faults[index];

	fprintf(f, "<tr><td>%" PRIu64 "</td><td><meter max='%" PRIu64 "' value='%" PRIu64
		"'></meter></td><td><a href='#group-%zu'>", fault->count, triage->faults[0]->count,
		fault->count, index + 1);
	put_escaped(text, fault->signature);
	fputs("</a></td><td>", f);
	put_wall_time(text, fault->last_wall_ns);
	fputs("</td></tr>\n", f);
}

static void put_frames(FILE *f, FILE *text, const char *lines)
{
	fputs("<details open><summary>The culprit's stack</summary><ol>", f);
	for (size_t len; *lines; lines += len + 1) {
		len = strcspn(lines, "\n");
		fputs(*lines == '>' ? "<li class='own'>" : "<li>", f);
		fwrite(lines + 2, 1, len - 2, text);
		fputs("</li>\n", f);
	}
	fputs("</ol></details>\n", f);
}

static void put_card(struct view *view, FILE *text, const struct fault *fault, size_t number)
{
	FILE *f = view->out;

	fprintf(f, "<section id='group-%zu' data-number='%zu'><h2>", number, number);
	put_escaped(text, fault->signature);
	fprintf(f, "</h2>\n<p>%" PRIu64 " time%s &middot; first ", fault->count,
		fault->count == 1 ? "" : "s");
	put_wall_time(text, fault->first_wall_ns);
	fputs(" &middot; last ", f);
	put_wall_time(text, fault->last_wall_ns);
	fputs("</p>\n<div class='cause'>", f);
	fputs(fault->example.cause, text);
	fputs("</div>\n", f);
	if (*fault->example.stack)
		put_frames(f, text, fault->example.stack);
	fputs(fault->nr_builds ? "<h3>Builds</h3><ul>" : "<ul>", f);
	for (size_t i = 0; i < fault->nr_builds; i++) {
		fputs("<li>", f);
		put_build(text, &fault->builds[i]);
		fputs("</li>", f);
	}
	fputs("</ul>\n<h3>Open</h3><code>", f);
	put_report_command(text, view, &fault->example);
	fputs("</code></section>\n", f);
}

static void print_html(struct view *view, const struct triage *triage)
{
	FILE *f = view->out, *text = html_text_stream(f);

	put_page_start(f, "triage");
	fputs("<article><p>", f);
	put_triage_totals(text, triage);
	fputs("</p>\n<table><tr><th>Times</th><th></th><th>Signature</th><th>Last</th></tr>\n", f);
	for (size_t i = 0; i < triage->nr_faults; i++)
		put_row(f, text, triage, i);
	fputs("</table></article>\n", f);
	for (size_t i = 0; i < triage->nr_faults; i++)
		put_card(view, text, triage->faults[i], i + 1);
	fputs(html_page_end, f);
	fclose(text);
}

static void html_end(struct view *view)
{
	triage_end(view, print_html);
}

const struct format triage_html_format = {
	.name = "html",
	.state_size = sizeof(struct triage),
	.event = triage_event,
	.end = html_end,
};
