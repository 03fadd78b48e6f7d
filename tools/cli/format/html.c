// SPDX-License-Identifier: GPL-2.0
/*
 * The HTML format. Markup goes to view->out, and everything else through
 * page->text, a stream that escapes it; no name from a capture is in an attribute.
 */
#include <inttypes.h>

#include "base/escape.h"
#include "format.h"

/* What a browser still opens with ease. The page says what it leaves out. */
#define MAX_RECORDS	200
#define MAX_MINOR	20000
#define MAX_PLOTS	32
#define MAX_CPUS	1024
#define MAX_WAITING	4
#define MAX_OPEN	6
#define MAX_EVENTS	1000000	/* of all timelines */

struct page {
	FILE *f;
	FILE *text;
	uint64_t records;
	uint64_t minor;
	uint64_t events;
	bool in_pre;
	bool in_table;
};

static void set_pre(struct page *page, bool wanted)
{
	if (page->in_pre != wanted)
		fputs(wanted ? "<pre>" : "</pre>\n", page->f);
	page->in_pre = wanted;
	page->in_table &= wanted;
}

static void put_title(struct page *page, const struct event *event, uint64_t number)
{
	fputs("<h2>", page->f);
	if (is_crash(event))
		put_death(page->text, event);
	else if (event->nr_hits)
		put_escaped(page->text, event->hits->label.condition);
	else if (event->head.type == VARWATCH_RECORD_STACK_LIMIT)
		put_stack_limit(page->text, event);
	else
		fputs("Snapshot", page->f);
	if (nr_triggers(event) > 1)
		fprintf(page->f, ", and %zu more", event->nr_hits - 1);
	fprintf(page->f, "</h2>\n<p>Record %" PRIu64 " &middot; ", number);
	put_heading(page->text, event);
	put_load(page->f, " &middot; ", event);
	fputs("</p>\n", page->f);
}

/* A box for each task, and on the arrow to the next what it waits for */
static void put_chain(struct page *page, const struct cause *cause)
{
	fputs("<ol class='chain'>", page->f);
	for (size_t i = 0; i < cause->length; i++) {
		const struct party *party = &cause->chain[i];
		const bool is_last = i + 1 == cause->length && cause->kind != CAUSE_DEADLOCK;

		fputs(is_last ? "<li class='blamed'><b>" : "<li><b>", page->f);
		put_party(page->text, party);
		fputs("</b><div>", page->f);
		if (party->task)
			put_user_place(page->text, "", party->task);
		fputs("</div></li>", page->f);
		if (is_last)
			break;
		fputs("<li class='arrow'>waits ", page->f);
		put_awaited(page->text, party->task);
		fputs("</li>", page->f);
	}
	if (cause->kind == CAUSE_DEADLOCK) {
		fputs("<li class='blamed'>back to <b>", page->f);
		put_party(page->text, &cause->chain[cause->length - 1].task->wait->holder);
		fputs("</b></li>", page->f);
	}
	fputs("</ol>", page->f);
}

static void put_steps(struct page *page, const struct story *story)
{
	fputs("<ol class='chain'>", page->f);
	for (size_t i = 0; i < story->length; i++) {
		const struct step *step = &story->steps[i];

		if (i)
			fprintf(page->f, "<li class='arrow'>%s</li>",
				step->nr_rivals ? "was queued behind" : "was woken by");
		fputs(i + 1 == story->length ? "<li class='blamed'><b>" : "<li><b>", page->f);
		put_who(page->text, step);
		fputs("</b><div>", page->f);
		if (step->hot)
			put_short_frame(page->text, step->hot);
		else if (step->site)
			put_user_place(page->text, "", step->site);
		fputs("</div></li>", page->f);
	}
	fputs("</ol>", page->f);
}

static void put_causes(struct page *page, const struct event *event)
{
	if (is_crash(event)) {
		fputs("<div class='cause'><b>Cause:</b> ", page->f);
		put_crash(page->text, event, "\n");
		fputs("</div>\n", page->f);
	}
	for (size_t i = 0; i < event->nr_causes; i++) {
		const struct cause *cause = &event->causes[i];

		fprintf(page->f, "<div class='cause'><b>%s%s:</b> ",
			i || is_crash(event) ? "Also" : "Cause",
			cause->is_inferred ? " (inferred)" : "");
		put_cause(page->text, cause, "\n");
		if (cause->length > 1 && cause->story)
			put_steps(page, cause->story);
		else if (cause->length > 1 || cause->kind == CAUSE_DEADLOCK)
			put_chain(page, cause);
		fputs("</div>\n", page->f);
	}
	if (lacks_cause(event)) {
		fputs("<div class='cause none'>", page->f);
		put_no_cause(page->text, event, "\n");
		fputs("</div>\n", page->f);
	}
}

static void put_histories(struct page *page, const struct event *event)
{
	fputs("<div><h3>History</h3>\n", page->f);
	for (size_t i = 0; i < event->nr_hits; i++) {
		fputs("<figure><figcaption>", page->f);
		if (event->nr_hits > 1 || is_crash(event))
			put_text(page->text, "%s: ", event->hits[i].label.condition);
		put_hit(page->text, &event->hits[i]);
		put_fields(page->text, &event->hits[i], "; ", "");
		fputs("</figcaption>", page->f);
		if (i < MAX_PLOTS)
			put_plot(page->f, &event->hits[i]);
		fputs("</figure>\n", page->f);
	}
	fputs("</div>\n", page->f);
}

static void put_waiting(struct page *page, const struct event *event, uint32_t cpu)
{
	size_t count = 0;

	for (size_t i = 0; i < event->nr_groups; i++) {
		const struct group *group = &event->groups[i];

		if (group->tasks[0]->head.state != VARWATCH_TASK_RUNNABLE ||
		    group->tasks[0]->head.cpu != cpu || group->tasks[0]->own ||
		    group->tasks[0]->delay != DELAY_REAL)
			continue;
		for (size_t j = 0; j < group->nr && count + j < MAX_WAITING; j++) {
			fputs(count + j ? ", " : "<div class='waiting'>waiting: ", page->f);
			put_task(page->text, group->tasks[j]);
		}
		count += group->nr;
	}
	if (count > MAX_WAITING)
		fprintf(page->f, " and %zu more", count - MAX_WAITING);
	if (count)
		fputs("</div>", page->f);
}

static void put_cpu(struct page *page, const struct event *event, uint32_t cpu)
{
	const struct task *task = running_on(event, cpu);
	const struct frame *frame = NULL;

	fprintf(page->f, "<li><span class='state %s'></span><b>CPU %u</b> ", task ? "running" : "",
		cpu);
	if (task && task->own) {
		fputs("varwatch itself", page->f);
	} else if (task) {
		frame = own_frame(task) ?: task->kernel.frames;
		put_task(page->text, task);
		fputs(" at ", page->f);
		put_policy(page->text, task);
	} else {
		fputs(event->system.flags & VARWATCH_SYSTEM_ALL_TASKS ?
		      "idle, or not recorded" : "not running the target", page->f);
	}
	if (frame) {
		fputs("<div>", page->f);
		put_short_frame(page->text, frame);
		fputs("</div>", page->f);
	}
	put_waiting(page, event, cpu);
	fputs("</li>\n", page->f);
}

static void put_cpus(struct page *page, const struct event *event)
{
	bool used[MAX_CPUS] = {};

	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct task *task = &event->tasks[i];

		if (task->head.cpu < MAX_CPUS && wants_cpu(task))
			used[task->head.cpu] = true;
	}
	fputs("<h3>CPUs</h3><ul class='cpus'>\n", page->f);
	for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (used[cpu] || cpu < event->system.cpus)
			put_cpu(page, event, cpu);
	fputs("</ul>\n", page->f);
}

static void put_stacks(struct page *page, const struct event *event)
{
	const struct lines frames = { page->text, page->f, "<li>", "</li>\n" };

	fputs("<h3>Stacks</h3>\n", page->f);
	for (size_t i = 0; i < event->nr_groups; i++) {
		const struct group *group = &event->groups[i];
		const struct task *task = group->tasks[0];

		fprintf(page->f, "<details%s><summary><span class='state %s'></span>",
			i < MAX_OPEN ? " open" : "", task_state_name(task));
		put_group(page->text, group);
		/* So that a search finds the threads that the summary has no room for */
		fputs("</summary><span hidden>", page->f);
		for (size_t j = 1; j < group->nr; j++)
			put_task(page->text, group->tasks[j]);
		fputs("</span>\n<ol class='kernel'>", page->f);
		put_stack(&frames, &task->kernel, NULL, NULL);
		fputs("</ol><ol>", page->f);
		put_stack(&frames, &task->user, own_frame(task), "<li class='own'>");
		fputs("</ol></details>\n", page->f);
	}
}

static void put_past(struct page *page, const struct event *event)
{
	const struct lines items = { page->text, page->f, "<li>", "</li>\n" };

	fputs("<h3>Timeline</h3><ul class='facts'>\n", page->f);
	put_timeline(&items, event);
	fputs("</ul>\n", page->f);
	if (page->events < MAX_EVENTS)
		put_lanes(&items, event);
	else
		fputs("<p>The page has no room for more lanes; see --record.</p>\n", page->f);
	for (size_t i = 0; i < event->nr_cpus; i++)
		page->events += event->cpus[i].nr + 1;
}

static void put_record(struct page *page, const struct event *event, uint64_t number)
{
	const struct lines items = { page->text, page->f, "<li>", "</li>\n" };

	fprintf(page->f, "<section data-number='%" PRIu64 "'>", number);
	put_title(page, event, number);
	put_causes(page, event);
	if (event->timeline)
		put_past(page, event);
	fputs("<div class='columns'>", page->f);
	if (event->nr_hits)
		put_histories(page, event);
	fputs("<div><h3>At that moment</h3><ul class='facts'>\n", page->f);
	put_facts(&items, event);
	fputs("</ul><ul class='gaps'>\n", page->f);
	put_gaps(&items, event);
	fputs("</ul></div></div>\n", page->f);
	if (!was_killed(event)) {
		put_cpus(page, event);
		put_stacks(page, event);
	}
	fputs("</section>\n", page->f);
}

static void html_event(struct view *view, struct event *event)
{
	struct page *page = view->state;

	if (event_has_snapshot(event)) {
		if (++page->records > MAX_RECORDS)
			return;
		set_pre(page, false);
		put_record(page, event, view->number);
	} else if (event->head.type != RECORD_SUMMARY && event->head.type != RECORD_MARK &&
		   ++page->minor > MAX_MINOR) {
		return;
	} else if (event->host_name) {
		set_pre(page, false);
		fputs("<p>Host and kernel: ", page->f);
		put_escaped(page->text, event->host_name);
		fputs("</p>\n", page->f);
	} else {
		set_pre(page, true);
		put_minor_event(page->text, event, &page->in_table);
	}
}

static void html_begin(struct view *view)
{
	struct page *page = view->state;

	page->f = view->out;
	page->text = html_text_stream(page->f);
	put_page_start(page->f, "report");
}

static void html_end(struct view *view)
{
	struct page *page = view->state;

	set_pre(page, false);
	if (page->records > MAX_RECORDS) {
		fprintf(page->f, "<p>The first %d of %" PRIu64 " records; see --record.</p>\n",
			MAX_RECORDS, page->records);
		notice("warning: the page has the first %d of %" PRIu64 " records; see --record",
		       MAX_RECORDS, page->records);
	}
	if (page->minor > MAX_MINOR)
		fprintf(page->f, "<p>%" PRIu64 " more events are only in the text format.</p>\n",
			page->minor - MAX_MINOR);
	if (page->events)
		fputs(html_lanes_script, page->f);
	fputs(html_page_end, page->f);
	fclose(page->text);
}

const struct format html_format = {
	.name = "html",
	.state_size = sizeof(struct page),
	.begin = html_begin,
	.event = html_event,
	.end = html_end,
};
