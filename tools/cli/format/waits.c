// SPDX-License-Identifier: GPL-2.0
/* The words for what a task waits for. */
#include <inttypes.h>

#include "format.h"

void put_duration(FILE *f, uint64_t ns)
{
	if (ns < NSEC_PER_MSEC)
		fprintf(f, "%" PRIu64 " us", (uint64_t)(ns / NSEC_PER_USEC));
	else if (ns < 10 * NSEC_PER_SEC)
		fprintf(f, "%" PRIu64 " ms", (uint64_t)(ns / NSEC_PER_MSEC));
	else if (ns < 600 * NSEC_PER_SEC)
		fprintf(f, "%" PRIu64 " s", (uint64_t)(ns / NSEC_PER_SEC));
	else
		fprintf(f, "%" PRIu64 " min", (uint64_t)(ns / NSEC_PER_SEC / 60));
}

const char *wait_kind_name(const struct wait *wait)
{
	static const char *const names[WAIT_FREEZE + 1] = {
		[WAIT_MUTEX] = "mutex",
		[WAIT_RWLOCK] = "rwlock",
		[WAIT_ONCE] = "futex",
		[WAIT_CONDITION] = "condition",
		[WAIT_SEMAPHORE] = "semaphore",
		[WAIT_BARRIER] = "futex",
		[WAIT_THREAD] = "thread",
		[WAIT_FUTEX] = "futex",
		[WAIT_PROCESS] = "process",
		[WAIT_FILE_LOCK] = "file_lock",
		[WAIT_PIPE] = "pipe",
		[WAIT_SOCKET] = "socket",
		[WAIT_POLL] = "poll",
		[WAIT_FILE] = "file",
		[WAIT_PAGE] = "page",
		[WAIT_MEMORY] = "page",
		[WAIT_CPU] = "cpu",
		[WAIT_QUOTA] = "cpu",
		[WAIT_TIMER] = "timer",
	};

	return names[wait->kind];
}

/* "the mutex 'ledger'", or "a mutex" */
static void put_object(FILE *f, const char *lead, const char *noun, const struct wait *wait)
{
	if (wait->name)
		put_text(f, "%s the %s '%s'", lead, noun, wait->name);
	else if (is_lock_wait(wait) && wait->address)
		fprintf(f, "%s the %s at 0x%" PRIx64, lead, noun, wait->address);
	else
		fprintf(f, "%s a %s", lead, noun);
}

static void put_descriptor(FILE *f, const struct task *task)
{
	const struct wait *wait = task->wait;
	const bool is_pipe = wait->kind == WAIT_PIPE || task->peer.object == OBJECT_PIPE;
	const char *lead = task->peer.flags & PEER_WRITING ? "to write to" :
			   task->peer.object ? "to read from" : "for";

	if (wait->kind == WAIT_POLL && !task->peer.object)
		fputs("for any of its descriptors", f);
	else if (wait->kind == WAIT_FILE && task->head.state == VARWATCH_TASK_BLOCKED)
		put_object(f, "for I/O on", "file", wait);
	else if (wait->kind == WAIT_FILE || task->peer.object == OBJECT_FILE)
		put_object(f, lead, "file", wait);
	else
		put_object(f, lead, is_pipe ? "pipe" : "socket", wait);
}

void put_awaited(FILE *f, const struct task *task)
{
	const struct wait *wait = task->wait;

	switch (wait->kind) {
	case WAIT_MUTEX:
		put_object(f, "for", "mutex", wait);
		break;
	case WAIT_RWLOCK:
		put_object(f, "for", "read-write lock", wait);
		break;
	case WAIT_ONCE:
		put_object(f, "for", "initialisation guard", wait);
		break;
	case WAIT_CONDITION:
		put_object(f, "on", "condition variable", wait);
		break;
	case WAIT_SEMAPHORE:
		put_object(f, "on", "semaphore", wait);
		break;
	case WAIT_BARRIER:
		put_object(f, "at", "barrier", wait);
		break;
	case WAIT_FUTEX:
		put_object(f, "on", "futex", wait);
		break;
	case WAIT_THREAD:
		fputs("for a thread to end", f);
		break;
	case WAIT_PROCESS:
		fputs("for a child process", f);
		break;
	case WAIT_FILE_LOCK:
		put_object(f, "for a lock on", "file", wait);
		break;
	case WAIT_PAGE:
		if (wait->name)
			put_object(f, "for a page of", "file", wait);
		else
			fputs(task->facts.flags & VARWATCH_WAIT_IO ? "for a page from the disk" :
								     "for a page of memory", f);
		break;
	case WAIT_MEMORY:
		fputs("for memory to be reclaimed", f);
		break;
	case WAIT_CPU:
		fprintf(f, "for CPU %u", task->head.cpu);
		break;
	case WAIT_QUOTA:
		put_object(f, "for more CPU time for", "throttled cgroup", wait);
		break;
	case WAIT_TIMER:
		fputs("for a timer", f);
		break;
	case WAIT_STOP:
		fputs(task->facts.tracer ? "for a debugger" : "for SIGCONT", f);
		break;
	case WAIT_FREEZE:
		put_object(f, "for the thawing of", "cgroup", wait);
		break;
	default:
		put_descriptor(f, task);
	}
}
