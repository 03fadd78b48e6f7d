// SPDX-License-Identifier: GPL-2.0
/* The folded format, for flame graphs: "thread;outer;inner;kernel_[k] count". */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/escape.h"
#include "base/util.h"
#include "format.h"

/* Past this the counts so far are printed. The tools add up lines that repeat. */
#define MAX_HELD	(4 << 20)

struct folded_stack {
	char *line;
	uint64_t count;
};

struct folded_state {
	void *tree;
	struct folded_stack **stacks;
	size_t nr_stacks;
	size_t held;
};

static int compare_lines(const void *left, const void *right)
{
	const struct folded_stack *a = left, *b = right;

	return strcmp(a->line, b->line);
}

static void free_stack(void *item)
{
	free(((struct folded_stack *)item)->line);
	free(item);
}

static void folded_flush(struct view *view)
{
	struct folded_state *state = view->state;

	for (size_t i = 0; i < state->nr_stacks; i++)
		fprintf(view->out, "%s %" PRIu64 "\n", state->stacks[i]->line,
			state->stacks[i]->count);
	tdestroy(state->tree, free_stack);
	free(state->stacks);
	*state = (struct folded_state){};
}

static void put_name(FILE *f, const char *name)
{
	for (const char *end; (end = strchr(name, ';')); name = end + 1) {
		put_escaped_n(f, name, end - name);
		putc(':', f);
	}
	put_escaped(f, name);
}

static void put_frames(FILE *f, const struct stack *stack, const char *suffix)
{
	char name[FRAME_NAME_SIZE];

	for (size_t i = stack->nr; i--;) {
		putc(';', f);
		put_name(f, frame_name(name, &stack->frames[i]));
		fputs(suffix, f);
	}
}

static void count_task(struct folded_state *state, const struct task *task)
{
	struct folded_stack **node, *stack = xcalloc(1, sizeof(*stack));
	size_t size;
	FILE *f = memory_stream(&stack->line, &size);

	put_name(f, *task->comm ? task->comm : "?");
	put_frames(f, &task->user, "");
	put_frames(f, &task->kernel, "_[k]");
	memory_close(f);

	node = allocated(tsearch(stack, &state->tree, compare_lines));
	(*node)->count++;
	if (*node != stack) {
		free_stack(stack);
		return;
	}
	xpush(state->stacks, state->nr_stacks, stack);
	state->held += size + 128;
}

static void folded_event(struct view *view, struct event *event)
{
	struct folded_state *state = view->state;

	for (size_t i = 0; i < event->nr_tasks && event_has_snapshot(event); i++)
		if (!(event->tasks[i].head.flags & TASK_PEER))
			count_task(state, &event->tasks[i]);
	if (state->held > MAX_HELD)
		folded_flush(view);
}

const struct format folded_format = {
	.name = "folded",
	.only_stacks = true,
	.state_size = sizeof(struct folded_state),
	.event = folded_event,
	.end = folded_flush,
};
