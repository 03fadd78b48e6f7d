// SPDX-License-Identifier: GPL-2.0
/* Questions about tasks, frames and hits that several formats ask. */
#include <ctype.h>
#include <string.h>

#include "base/calls.h"
#include "base/path.h"
#include "crash.h"

#define MAX_PERIOD	16	/* frames in one round of a recursion */

const char *target_name(const struct event *event)
{
	const char *name = is_crash(event) ? event->crash.comm : NULL;

	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct task *task = &event->tasks[i];

		if (task->head.pid == event->head.pid &&
		    (!name || task->head.tid == task->head.pid))
			name = task->comm;
	}
	return name;
}

const struct arch *target_arch(const struct event *event)
{
	for (size_t i = 0; i < event->nr_tasks; i++)
		if (event->tasks[i].head.pid == event->head.pid && task_arch(&event->tasks[i]))
			return task_arch(&event->tasks[i]);
	return NULL;
}

uint64_t target_auxv(const struct event *event, uint64_t type)
{
	const struct arch *arch = target_arch(event);
	const size_t size = arch ? arch->word_size : 0;

	for (size_t at = 0; size && at + 2 * size <= event->auxv_size; at += 2 * size)
		if (load_word(event->auxv + at, size, event->big_endian) == type)
			return load_word(event->auxv + at + size, size, event->big_endian);
	return 0;
}

/* For runtimes that are linked into the program, or inlined there */
static bool is_runtime_source(const char *file)
{
	static const char *const parts[] = {
		"/include/c++/", "/rustc/", "/src/rustc-", "library/std/src/", "library/core/src/",
		"library/alloc/src/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(file, parts[i]))
			return true;
	return !strncmp(file, "/usr/include/", 13);
}

static bool is_runtime_function(const char *name)
{
	static const char *const prefixes[] = {
		"std::", "__gnu_cxx::", "__gthread_", "core::", "alloc::", "_$LT$std..",
		"_$LT$core..", "runtime.", "runtime/", "internal/", "sync.", "syscall.", "time.",
		"os.", "net.",
	};
	const size_t type = strcspn(name, " <(");

	/* A C++ template's name begins with the type that it returns. */
	if (name[type] == ' ')
		name += type + 1;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

bool in_python(const struct frame *frame)
{
	const char *name = base_name(frame->module ?: "");

	if (!strncmp(name, "lib", 3))
		name += 3;
	return (!strncmp(name, "python", 6) && (!name[6] || isdigit((unsigned char)name[6]))) ||
	       strstr(frame->module ?: "", "/lib-dynload/");
}

bool in_runtime(const struct frame *frame)
{
	/* Code in no file has a name only if a perf map gave it one. */
	if (!frame->module || !WITH_DWARF)
		return frame->module ? is_runtime_library(frame->module) : !frame->symbol;
	return is_runtime_library(frame->module) || in_python(frame) ||
	       !strncmp(base_name(frame->module), "libstd-", 7) ||
	       is_runtime_source(frame->file ?: "") || is_runtime_function(frame->symbol ?: "");
}

const struct frame *own_frame(const struct task *task)
{
	const struct frame *first = NULL;

	for (size_t i = task->nr_handler_frames; i < task->user.nr; i++) {
		const struct frame *frame = &task->user.frames[i];

		if (in_runtime(frame))
			continue;
		/* In a static program, the C library is the part without line numbers. */
		if (first && strcmp(first->module ?: "", frame->module ?: ""))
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

/* From a frame such as __x64_sys_read, __se_sys_read or ksys_read, or else from its number */
const char *system_call(const struct task *task)
{
	for (size_t i = task->kernel.nr; i--;) {
		const char *name = task->kernel.frames[i].symbol ?: "";
		const char *call = strstr(name, "sys_");

		/* x64_sys_call is the dispatcher. */
		if (call && (call <= name + 1 || *name == '_') && strcmp(call, "sys_call"))
			return call + 4;
	}
	if (!task->facts.since_ns || wants_cpu(task))
		return NULL;
	return syscall_name(task_arch(task), task->facts.syscall);
}

bool in_kernel_function(const struct task *task, const char *part)
{
	for (size_t i = 0; i < task->kernel.nr; i++)
		if (strstr(task->kernel.frames[i].symbol ?: "", part))
			return true;
	return false;
}

bool hit_has_old_value(const struct hit *hit)
{
	if (is_reading(hit))
		return false;
	if (!(hit->attr.flags & VARWATCH_F_EXACT) || hit->head.source == VARWATCH_SOURCE_SAMPLE)
		return hit->attr.op == VARWATCH_CHANGED;
	return hit->head.source <= VARWATCH_SOURCE_KERNEL;
}

bool hit_has_other(const struct hit *hit)
{
	return hit->attr.flags & VARWATCH_F_AGAINST && !is_reading(hit);
}

bool hit_saw_beginning(const struct hit *hit)
{
	/* A run of equal samples takes two places. A history that is full says nothing. */
	return hit->nr_history >= hit->attr.history || hit->nr_history > 2 ||
	       (hit->nr_history && hit->history[0].value != hit->head.value);
}

const char *hit_syscall_name(const struct hit *hit)
{
	const struct task *writer = hit->writer;

	if (hit->head.source != VARWATCH_SOURCE_KERNEL || hit->head.syscall < 0 || !writer)
		return NULL;
	return syscall_name(task_arch(writer), hit->head.syscall) ?: system_call(writer);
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

const struct task *origin_of(const struct event *event)
{
	for (size_t i = 0; i < event->nr_tasks; i++)
		if (caused_event(&event->tasks[i]))
			return &event->tasks[i];
	return NULL;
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
