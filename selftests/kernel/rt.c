// SPDX-License-Identifier: GPL-2.0
/* What only a kernel with PREEMPT_RT can show. */
#include <sys/eventfd.h>

#include "calls.h"

static volatile int32_t depth;
static int counter;

/* Each call takes the counter's spinlock. */
static void count_up(void)
{
	for (;;)
		OK(eventfd_write(counter, 1));
}

static void spin_for(uint64_t ns)
{
	for (uint64_t end = now() + ns; now() < end;)
		;
}

/* Returns false unless the holder was preempted inside the lock, and stayed there. */
static bool catch_waiter(struct session *s, pid_t waiter)
{
	struct varwatch_record *record;

	spin_for(20 * MSEC);
	if (task_state(waiter) != 'D')
		return false;

	depth++;
	while (!(record = poll_record(s, 0)))
		;
	if (task_state(waiter) != 'D')
		return false;
	CHECK_EQ(get_task(record, waiter)->state, VARWATCH_TASK_BLOCKED);
	CHECK_HAS(kernel_frames(record, get_task(record, waiter)), "eventfd_write");
	return true;
}

TEST(a_task_that_sleeps_for_a_spinlock_is_listed_as_blocked)
{
	struct session *s = open_session();
	pid_t waiter;

	need_cpus(2);
	counter = OK(eventfd(0, 0));
	pin_task(spawn(count_up), 0);
	waiter = spawn(count_up);
	pin_task(waiter, 1);
	add(s, WATCH(depth, CHANGED, 0, .flags = EVERY_EDGE));
	pin_to(0);
	set_fifo(50);
	WAIT_FOR(catch_waiter(s, waiter));
}
