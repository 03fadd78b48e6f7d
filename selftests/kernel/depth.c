// SPDX-License-Identifier: GPL-2.0
#include "depth.h"

volatile uintptr_t dig_start, dig_bottom;

noinline void dig(size_t bytes, void (*at_bottom)(void))
{
	volatile long area[bytes / sizeof(long)];

	dig_start = ADDR(area) + bytes;
	dig_bottom = ADDR(area);
	for (size_t i = bytes / sizeof(long); i--;)
		area[i] = -1;
	if (at_bottom)
		at_bottom();
	area[0] = -2;
}

struct job {
	size_t bytes;
	void (*at_bottom)(void);
};

static void *run_job(void *arg)
{
	const struct job *job = arg;

	dig(job->bytes, job->at_bottom);
	return (void *)(long)gettid();
}

pid_t dig_in_thread(size_t stack_size, size_t bytes, void (*at_bottom)(void))
{
	struct job job = { bytes, at_bottom };
	pid_t tid = (long)join(start_thread_sized(stack_size, run_job, &job));

	/* A thread can be joined a moment before it is gone. */
	WAIT_FOR(syscall(SYS_tgkill, getpid(), tid, 0));
	return tid;
}

size_t true_depth(const struct varwatch_stack *stack)
{
	/* Under a case in the main thread lie the frames of the harness. */
	CHECK_BETWEEN(stack->top - dig_start, 0, (stack->flags & VARWATCH_STACK_MAIN ? 8 : 2) * KB);
	CHECK_BETWEEN(dig_bottom, stack->start, stack->end);
	return stack->top - dig_bottom;
}
