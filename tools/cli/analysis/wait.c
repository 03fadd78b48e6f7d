// SPDX-License-Identifier: GPL-2.0
/* What each task waits for, from its state, its system call and what the recorder found. */
#include <arpa/inet.h>
#include <string.h>

#include "base/calls.h"
#include "cause.h"

#define NO_WAIT		(-1)
#define MAX_NAMES	256	/* different variables that are looked up for one record */

/* A record without facts about waits still has the registers that held the call. */
static void facts_from_registers(struct task *task)
{
	const struct arch *arch = task_arch(task);
	uint64_t words[ARRAY_SIZE(arch->call_words)];

	task->facts.syscall = -1;
	if (!arch || !arch->call_words[3])
		return;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!register_value(task->user_regs, arch->call_words[i], &words[i]))
			return;
	task->facts.syscall = words[0];
	memcpy(task->facts.args, words + 1, sizeof(words) - sizeof(*words));
}

/* Each 32 bits of the address are printed as a number, in the recorder's byte order. */
static const char *tcp_name(struct event *event, const char *hex)
{
	const size_t digits = strcspn(hex, ":");
	char text[INET6_ADDRSTRLEN], name[INET6_ADDRSTRLEN + 16];
	uint8_t bytes[16];

	if ((digits != 8 && digits != 32) || !hex[digits])
		return NULL;
	for (size_t i = 0; i < digits / 8; i++) {
		char word[9] = {};

		memcpy(word, hex + 8 * i, 8);
		store_word(bytes + 4 * i, 4, event->big_endian, strtoul(word, NULL, 16));
	}
	inet_ntop(digits == 8 ? AF_INET : AF_INET6, bytes, text, sizeof(text));
	snprintf(name, sizeof(name), digits == 8 ? "%s:%u" : "[%s]:%u", text,
		 (uint16_t)strtoul(hex + digits + 1, NULL, 16));
	return event_strdup(event, name);
}

static int kind_of_descriptor(const struct task *task)
{
	const char *call = waiting_call_name(task_arch(task), task->facts.syscall);

	switch (task->peer.object) {
	case OBJECT_PIPE:
		return WAIT_PIPE;
	case OBJECT_SOCKET:
	case OBJECT_TCP:
		return WAIT_SOCKET;
	case OBJECT_FILE:
		/* The process may have ended before the recorder had more than the name. */
		return strncmp(task->object ?: "", "pipe:[", 6) ? WAIT_FILE : WAIT_PIPE;
	}
	if (in_kernel_function(task, "pipe_"))
		return WAIT_PIPE;
	if (in_kernel_function(task, "sock_") || !strncmp(call, "recv", 4) ||
	    !strncmp(call, "accept", 6))
		return WAIT_SOCKET;
	return WAIT_FILE;
}

static int kind_of_call(const struct task *task)
{
	const struct varwatch_wait *facts = &task->facts;

	switch (call_kind(task_arch(task), facts->syscall)) {
	case CALL_FUTEX:
		return WAIT_FUTEX;
	case CALL_READ:
	case CALL_WRITE:
		return kind_of_descriptor(task);
	case CALL_LOCK:
		return WAIT_FILE_LOCK;
	case CALL_POLL:
		if (facts->args[1])
			return WAIT_POLL;
		/* With no time-out either, it stands for pause(), which arm64 and riscv64 lack. */
		return facts->args[2] && (int32_t)facts->args[2] != -1 ? WAIT_TIMER : NO_WAIT;
	case CALL_SELECT:
		return (int32_t)facts->args[0] ? WAIT_POLL : WAIT_TIMER;
	case CALL_EPOLL:
		return WAIT_POLL;
	case CALL_SLEEP:
		return WAIT_TIMER;
	case CALL_VFORK:
		return task->peer.pid && task->head.state == VARWATCH_TASK_BLOCKED ? WAIT_PROCESS :
										     NO_WAIT;
	case CALL_WAIT_PID:
	case CALL_WAIT_ID:
		return WAIT_PROCESS;
	default:
		return NO_WAIT;
	}
}

/* Without CONFIG_PSI, only the kernel stack shows a wait for reclaim. */
static bool lacks_memory(const struct task *task)
{
	if (task->facts.flags & VARWATCH_WAIT_IO || task->head.flags & VARWATCH_TASK_KTHREAD)
		return false;
	return task->facts.flags & VARWATCH_WAIT_MEMORY ||
	       in_kernel_function(task, "handle_over_high") ||
	       in_kernel_function(task, "try_to_free_");
}

static int kind_of_wait(const struct task *task)
{
	const uint32_t flags = task->facts.flags;
	int kind;

	if (flags & VARWATCH_WAIT_THROTTLED)
		return WAIT_QUOTA;
	if (flags & VARWATCH_WAIT_FROZEN)
		return WAIT_FREEZE;
	if (task->head.state == VARWATCH_TASK_STOPPED)
		return WAIT_STOP;
	if (lacks_memory(task))
		return WAIT_MEMORY;
	if (task->head.state == VARWATCH_TASK_RUNNING || task->delay != DELAY_REAL)
		return NO_WAIT;
	if (task->head.state == VARWATCH_TASK_RUNNABLE)
		return WAIT_CPU;
	if (flags & VARWATCH_WAIT_FAULT || in_kernel_function(task, "handle_mm_fault"))
		return WAIT_PAGE;
	kind = kind_of_call(task);
	if (kind == NO_WAIT &&
	    (flags & VARWATCH_WAIT_IO || in_kernel_function(task, "io_schedule")))
		return WAIT_FILE;
	/* Without registers, as for a task of another process */
	return kind == NO_WAIT && in_kernel_function(task, "futex_wait") ? WAIT_FUTEX : kind;
}

static void describe_wait(const struct roster *roster, struct task *task)
{
	struct event *event = roster->event;
	struct wait *wait;
	int kind;

	if (!task->facts.start_ns)
		facts_from_registers(task);
	/* The command holds a program that it has started while it arms the watches. */
	if (task->facts.tracer && is_recorder(event, task->facts.tracer)) {
		task->delay = DELAY_OURS;
		return;
	}
	kind = kind_of_wait(task);
	/* The thread that crashed is waiting for nothing but its record. */
	if (kind == NO_WAIT || task->own || (is_crash(event) && caused_event(task)))
		return;

	wait = event_alloc(event, 1, sizeof(*wait));
	task->wait = wait;
	wait->kind = kind;
	if (kind == WAIT_PAGE)
		wait->address = task->facts.fault_addr;
	if (task->object)
		wait->name = task->peer.object == OBJECT_TCP ? tcp_name(event, task->object) :
							       task->object;
	if (kind == WAIT_QUOTA)
		task->delay = DELAY_REAL;
	if (kind == WAIT_CPU && task->rival)
		wait->holder = party_of(event->tasks + (task->rival - event->tasks));
	if (kind == WAIT_FUTEX && task_arch(task))
		describe_futex(roster, task);
}

/* The tasks whose futexes have been looked up. Many threads may wait for one. */
struct named {
	const struct task *tasks[MAX_NAMES];
	size_t count;
};

static void name_futex(struct named *named, struct event *event, struct binaries *binaries,
		       const struct task *task)
{
	struct wait *wait = task->wait;

	if (!is_futex_wait(wait) || !wait->address || wait->kind == WAIT_THREAD)
		return;
	for (size_t i = 0; i < named->count; i++) {
		const struct task *other = named->tasks[i];

		if (other->head.pid == task->head.pid && other->wait->address == wait->address) {
			wait->name = other->wait->name;
			return;
		}
	}
	if (named->count < MAX_NAMES) {
		named->tasks[named->count++] = task;
		wait->name = variable_name(binaries, event, task, wait->address);
	}
}

void find_waits(struct event *event, struct binaries *binaries)
{
	struct task *const end = event->tasks + event->nr_tasks;
	struct named named = {};
	struct roster roster;

	if (!event->nr_tasks)
		return;
	roster_init(&roster, event);
	for (struct task *task = event->tasks; task < end; task++)
		describe_wait(&roster, task);

	/* These choose among threads by what they wait for. */
	for (struct task *task = event->tasks; task < end; task++) {
		struct wait *wait = task->wait;

		if (!wait)
			continue;
		if (!is_futex_wait(wait) && wait->kind != WAIT_CPU && task->peer.pid)
			set_holder_to_peer(&roster, task);
		if (!is_lock_wait(wait) || !wait->address)
			continue;
		if (!wait->holder.pid)
			infer_lock_holder(&roster, task);
		name_futex(&named, event, binaries, task);
	}
	/* Locks have come first, should there be too many names. */
	for (struct task *task = event->tasks; task < end; task++)
		if (task->wait && !is_lock_wait(task->wait))
			name_futex(&named, event, binaries, task);
}

void describe_past_wait(struct event *event, struct binaries *binaries, struct task *task)
{
	const int kind = task->facts.syscall < 0 ? WAIT_PAGE : kind_of_call(task);

	if (kind == NO_WAIT || !task_arch(task))
		return;
	task->wait = event_alloc(event, 1, sizeof(*task->wait));
	task->wait->kind = kind;
	if (kind != WAIT_FUTEX)
		return;
	/* Without the memory around the futex, no holder is looked for. */
	describe_futex(NULL, task);
	if (task->wait->kind != WAIT_THREAD)
		task->wait->name = variable_name(binaries, event, task, task->wait->address);
}
