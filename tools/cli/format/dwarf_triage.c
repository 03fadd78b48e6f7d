// SPDX-License-Identifier: GPL-2.0
/*
 * Gathering incidents by signature. Of each fault it keeps counts and one example as text,
 * so memory grows with the faults and not with the captures.
 */
#include <elf.h>
#include <search.h>
#include <string.h>

#include "analysis/signature.h"
#include "base/path.h"
#include "triage.h"

#define MAX_EXAMPLE_FRAMES	16

static int compare_signatures(const void *left, const void *right)
{
	const struct fault *a = left, *b = right;

	return strcmp(a->signature, b->signature);
}

static struct fault *find_fault(const struct triage *triage, const char *signature)
{
	const struct fault key = { .signature = (char *)signature };
	struct fault **node = tfind(&key, &triage->tree, compare_signatures);

	return node ? *node : NULL;
}

static struct fault *get_fault(struct triage *triage, const char *signature)
{
	struct fault *fault = find_fault(triage, signature);

	if (fault)
		return fault;
	fault = xcalloc(1, sizeof(*fault));
	fault->signature = xstrdup(signature);
	allocated(tsearch(fault, &triage->tree, compare_signatures));
	xpush(triage->faults, triage->nr_faults, fault);
	return fault;
}

static void free_example(struct example *example)
{
	free(example->capture);
	free(example->cause);
	free(example->cause_json);
	free(example->stack);
}

static void free_fault(void *item)
{
	struct fault *fault = item;

	for (size_t i = 0; i < fault->nr_builds; i++)
		free(fault->builds[i].file);
	for (size_t i = 0; i < fault->nr_captures; i++)
		free(fault->captures[i]);
	free_example(&fault->example);
	free(fault->builds);
	free(fault->captures);
	free(fault->signature);
	free(fault);
}

static void add_incidents(struct fault *fault, uint64_t count, uint64_t first_ns, uint64_t last_ns)
{
	if (!fault->count || first_ns < fault->first_wall_ns)
		fault->first_wall_ns = first_ns;
	if (last_ns > fault->last_wall_ns)
		fault->last_wall_ns = last_ns;
	fault->count += count;
}

static void add_build(struct fault *fault, const struct build *build)
{
	for (struct build *at = fault->builds; at && at < fault->builds + fault->nr_builds; at++) {
		if (strcmp(at->id, build->id) || strcmp(at->file, build->file))
			continue;
		at->count += build->count;
		if (build->last_wall_ns > at->last_wall_ns)
			at->last_wall_ns = build->last_wall_ns;
		return;
	}
	xpush(fault->builds, fault->nr_builds, *build);
	fault->builds[fault->nr_builds - 1].file = xstrdup(build->file);
}

static void add_mapping(struct fault *fault, const struct event *event,
			const struct mapping *mapping)
{
	struct build build = { xstrdup(base_name(mapping->path)), "", 1, event->head.wall_ns };

	trim_deleted(build.file);
	build_id_text(build.id, &mapping->head);
	add_build(fault, &build);
	free(build.file);
}

static void add_builds(struct fault *fault, const struct event *event, const struct task *culprit)
{
	const struct mapping *program = find_mapping(event, event->head.pid,
						     target_auxv(event, AT_ENTRY));
	const struct frame *frame = culprit ? own_frame(culprit) : NULL;
	const struct mapping *blamed = NULL;

	if (frame && frame->module && !in_runtime(frame))
		blamed = find_mapping(event, culprit->head.pid, frame->address);
	if (program)
		add_mapping(fault, event, program);
	if (blamed && (!program || strcmp(blamed->path, program->path)))
		add_mapping(fault, event, blamed);
}

static char *cause_text(const struct event *event, const struct blame *blame, const char *separator)
{
	char *text;
	size_t size;
	FILE *f = memory_stream(&text, &size);

	if (blame->cause) {
		put_cause(f, blame->cause, separator);
	} else if (is_crash(event)) {
		put_crash(f, event, separator);
	} else if (blame->task) {
		put_origin(f, event, blame->task);
		putc('.', f);
	} else if (lacks_cause(event)) {
		put_no_cause(f, event, separator);
	} else {
		fputs("No cause found.", f);
	}
	memory_close(f);
	return text;
}

static char *cause_json(const struct event *event, const struct blame *blame)
{
	struct json json = {};

	if (!blame->kind)
		return xstrdup("null");
	json.f = memory_stream(&json.line, &json.size);
	if (blame->cause) {
		json_cause(&json, blame->cause);
	} else {
		struct cause cause = { .length = !!blame->task };
		char *text = cause_text(event, blame, " ");

		if (blame->task)
			cause.chain[0] = party_of((struct task *)blame->task);
		json_cause_as(&json, &cause, blame->kind, text);
		free(text);
	}
	memory_close(json.f);
	return json.line;
}

static char *stack_text(const struct task *task)
{
	struct stack stack = task ? task->user : (struct stack){};
	char *text;
	size_t size;
	FILE *f = memory_stream(&text, &size);

	if (stack.nr > MAX_EXAMPLE_FRAMES)
		stack = (struct stack){ stack.frames, MAX_EXAMPLE_FRAMES, NULL };
	put_stack(&(struct lines){ f, f, "  ", "\n" }, &stack, task ? own_frame(task) : NULL, "> ");
	if (task && stack.nr < task->user.nr)
		fputs("  ...\n", f);
	memory_close(f);
	return text;
}

/* The result does not depend on the order in which the captures are read. */
static bool is_better(const struct example *a, const struct example *b)
{
	return !b->capture || (compare(a->rank, b->rank) ?: compare(a->wall_ns, b->wall_ns) ?:
			       strcmp(b->capture, a->capture)) > 0;
}

static void offer_example(struct fault *fault, const struct view *view, const struct event *event,
			  const struct blame *blame)
{
	struct example example = {
		.capture = (char *)view->capture,
		.record = view->number,
		.wall_ns = event->head.wall_ns,
		.rank = 2 * !event->is_trimmed + !(blame->cause && blame->cause->is_inferred),
	};

	if (!is_better(&example, &fault->example))
		return;
	example.capture = xstrdup(view->capture);
	example.cause = cause_text(event, blame, "\n");
	example.cause_json = cause_json(event, blame);
	example.stack = stack_text(blame->task);
	free_example(&fault->example);
	fault->example = example;
}

void triage_event(struct view *view, struct event *event)
{
	struct triage *triage = view->state;
	const char *signature = find_signature(event);
	struct fault *fault;
	struct blame blame;

	triage->nr_losses += event_is_loss(event);
	if (!signature)
		return;
	blame = find_blame(event);
	fault = get_fault(triage, signature);
	fault->is_loop = blame.cause && blame.cause->kind == CAUSE_LOOP;
	triage->nr_incidents++;
	add_incidents(fault, 1, event->head.wall_ns, event->head.wall_ns);
	add_builds(fault, event, blame.task);
	offer_example(fault, view, event, &blame);
	if (view->format == &triage_json_format &&
	    (!fault->nr_captures || strcmp(fault->captures[fault->nr_captures - 1], view->capture)))
		xpush(fault->captures, fault->nr_captures, xstrdup(view->capture));
}

void triage_set_totals(struct view *view, size_t nr_read, size_t nr_passed_over)
{
	struct triage *triage = view->state;

	triage->nr_read = nr_read;
	triage->nr_passed_over = nr_passed_over;
}

/*
 * An endless loop is caught now in its own function, and now in one that this calls. So a
 * loop belongs with the outermost of its callers in which one has been seen.
 */
static struct fault *enclosing_loop(const struct triage *triage, const struct fault *fault)
{
	char *signature = xstrdup(fault->signature);
	struct fault *outer = NULL;

	for (char *at = signature; !outer && (at = strstr(at, SIGNATURE_CALL)); at++) {
		*at = '\0';
		outer = find_fault(triage, signature);
		*at = *SIGNATURE_CALL;
	}
	free(signature);
	return outer;
}

static void merge(struct fault *into, struct fault *from)
{
	add_incidents(into, from->count, from->first_wall_ns, from->last_wall_ns);
	for (size_t i = 0; i < from->nr_builds; i++)
		add_build(into, &from->builds[i]);
	while (from->nr_captures)
		xpush(into->captures, into->nr_captures, from->captures[--from->nr_captures]);
}

static int compare_faults(const void *left, const void *right)
{
	const struct fault *a = *(struct fault *const *)left, *b = *(struct fault *const *)right;

	return compare(b->count, a->count) ?: strcmp(a->signature, b->signature);
}

static int compare_builds(const void *left, const void *right)
{
	const struct build *a = left, *b = right;

	return compare(b->last_wall_ns, a->last_wall_ns) ?: strcmp(a->file, b->file) ?:
	       strcmp(a->id, b->id);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort_captures(struct fault *fault)
{
	size_t kept = 1;

	qsort(fault->captures, fault->nr_captures, sizeof(*fault->captures), compare_paths);
	for (size_t i = 1; i < fault->nr_captures; i++) {
		if (strcmp(fault->captures[i], fault->captures[kept - 1]))
			fault->captures[kept++] = fault->captures[i];
		else
			free(fault->captures[i]);
	}
	fault->nr_captures = kept;
}

void triage_end(struct view *view, void (*print)(struct view *view, const struct triage *triage))
{
	struct triage *triage = view->state;
	size_t kept = 0;

	for (size_t i = 0; i < triage->nr_faults; i++) {
		struct fault *fault = triage->faults[i];
		struct fault *outer = fault->is_loop ? enclosing_loop(triage, fault) : NULL;

		if (outer)
			merge(outer, fault);
		else
			triage->faults[kept++] = fault;
	}
	triage->nr_faults = kept;
	for (size_t i = 0; i < kept; i++) {
		struct fault *fault = triage->faults[i];

		if (fault->nr_builds)
			qsort(fault->builds, fault->nr_builds, sizeof(*fault->builds),
			      compare_builds);
		if (fault->nr_captures)
			sort_captures(fault);
	}
	if (kept)
		qsort(triage->faults, kept, sizeof(*triage->faults), compare_faults);
	print(view, triage);
	tdestroy(triage->tree, free_fault);
	free(triage->faults);
}
