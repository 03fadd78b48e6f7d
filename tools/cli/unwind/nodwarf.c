// SPDX-License-Identifier: GPL-2.0
/* The small recorder shows where each task was, and leaves unwinding to the host. */
#include "unwind.h"

struct binaries *binaries_new(const struct file_search *search)
{
	(void)search;
	return NULL;
}

void binaries_free(struct binaries *binaries)
{
	(void)binaries;
}

void unwind_task(struct binaries *binaries, const struct event *event, struct task *task)
{
	const uint64_t pc = task->user_regs->pc;
	const struct frame frame = bare_frame(find_mapping(event, task->head.pid, pc), pc);

	(void)binaries;
	push_frame(&task->user, &frame);
	if (!task->inner.size && task->inner.cut)
		task->user.cut = cut_reason(task);
}

void unwind_event(struct binaries *binaries, struct event *event)
{
	for (size_t i = 0; i < event->nr_tasks; i++)
		if (event->tasks[i].user_regs)
			unwind_task(binaries, event, &event->tasks[i]);
}

const char *variable_name(struct binaries *binaries, struct event *event, const struct task *task,
			  uint64_t address)
{
	(void)binaries;
	(void)event;
	(void)task;
	(void)address;
	return NULL;
}
