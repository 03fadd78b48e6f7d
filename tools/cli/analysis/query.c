// SPDX-License-Identifier: GPL-2.0
/* Questions about tasks, frames and hits that several formats ask. */
#include <string.h>

#include "analysis.h"
#include "base/path.h"

#define MAX_PERIOD	16	/* frames in one round of a recursion */

const char *target_name(const struct event *event)
{
	const char *name = NULL;

	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct task *task = &event->tasks[i];

		if (task->head.pid == event->head.pid &&
		    (!name || task->head.tid == task->head.pid))
			name = task->comm;
	}
	return name;
}

bool in_runtime(const struct frame *frame)
{
	return !frame->module || is_runtime_library(frame->module) ||
	       (frame->file && !strncmp(frame->file, "/usr/include/", 13));
}

const struct frame *own_frame(const struct task *task)
{
	const struct frame *first = NULL;

	for (size_t i = 0; i < task->user.nr; i++) {
		const struct frame *frame = &task->user.frames[i];

		if (in_runtime(frame))
			continue;
		/* In a static program, the C library is the part without line numbers. */
		if (first && strcmp(first->module, frame->module))
			break;
		if (frame->file)
			return frame;
		first = first ?: frame;
	}
	return first ?: task->user.frames;
}

size_t frame_repeats(const struct stack *stack, size_t at, size_t *period)
{
	const struct frame *frames = stack->frames + at;
	const size_t left = stack->nr - at;

	for (*period = 1; *period <= MAX_PERIOD; ++*period) {
		size_t same = 0;

		while (same + *period < left &&
		       frames[same].address == frames[same + *period].address &&
		       frames[same].symbol == frames[same + *period].symbol)
			same++;
		if (same / *period >= 3)
			return same / *period;
	}
	*period = 1;
	return 0;
}

/* Half as much again for paths not taken, and room for a signal frame and the C library. */
uint64_t suggested_stack_size(const struct varwatch_stack *stack)
{
	uint64_t usable = stack->peak_bytes + stack->peak_bytes / 2 + (16 << 10);

	return align_up(usable + stack->tls_bytes, 4 << 10);
}

/* From a frame such as __x64_sys_read, __se_sys_read, ksys_read or sys_read */
const char *system_call(const struct task *task)
{
	for (size_t i = task->kernel.nr; i--;) {
		const char *name = task->kernel.frames[i].symbol ?: "";
		const char *call = strstr(name, "sys_");

		/* x64_sys_call is the dispatcher. */
		if (call && (call <= name + 1 || *name == '_') && strcmp(call, "sys_call"))
			return call + 4;
	}
	return NULL;
}

bool hit_has_old_value(const struct hit *hit)
{
	if (!(hit->attr.flags & VARWATCH_F_EXACT) || hit->head.source == VARWATCH_SOURCE_SAMPLE)
		return hit->attr.op == VARWATCH_CHANGED;
	return hit->head.source <= VARWATCH_SOURCE_KERNEL;
}

const char *hit_syscall_name(const struct hit *hit)
{
	const struct task *writer = hit->writer;
	const struct arch *arch;

	if (hit->head.source != VARWATCH_SOURCE_KERNEL || hit->head.syscall < 0 || !writer)
		return NULL;
	arch = writer->user_regs ? writer->user_regs->arch : NULL;
	return syscall_name(arch, hit->head.syscall) ?: system_call(writer);
}

uint64_t hit_address(const struct hit *hit)
{
	return hit->attr.nr_pointers ? hit->head.addr : hit->attr.addr;
}

bool caused_event(const struct task *task)
{
	return task->head.flags & VARWATCH_TASK_ORIGIN &&
	       (!task->store || task->store->head.source <= VARWATCH_SOURCE_KERNEL);
}

const struct task *running_on(const struct event *event, uint32_t cpu)
{
	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct task *task = &event->tasks[i];

		if (task->head.state == VARWATCH_TASK_RUNNING && task->head.cpu == cpu)
			return task;
	}
	return NULL;
}
