// SPDX-License-Identifier: GPL-2.0
/* varwatch: the limits that bind all of it, and the lock that its interrupts take. */
#include "base.h"

DEFINE_RAW_SPINLOCK(varwatch_lock);

struct varwatch_sysctls varwatch_sysctls __read_mostly = {
	.min_interval_ns = 10 * NSEC_PER_USEC,
	.min_user_interval_ns = NSEC_PER_MSEC,
	.cpu_budget_percent = 25,
	.max_watches = 262144,
	.max_intervals = 256,
	.max_user = {
		[VARWATCH_USE_WATCHES] = 1024,
		[VARWATCH_USE_INTERVALS] = 16,
		[VARWATCH_USE_KB] = 16384,
	},
	.unprivileged = 1,
	.thread_priority = MAX_RT_PRIO - 2,
	.exact_max_rate = 20000,
	.timeline_kb = 256,
};

/* KiB in watches and buffers, without privilege and with it */
static atomic_long_t reserved_kb[2];

/*
 * Called before an allocation whose size or number a user chooses. varwatch holds no
 * more than it leaves available, or the next allocation of the watched program could
 * be the one that invokes the OOM killer.
 */
int varwatch_reserve(bool privileged, unsigned int kb)
{
	long held = atomic_long_add_return(kb, &reserved_kb[privileged]);

	if (held + kb <= si_mem_available() << (PAGE_SHIFT - 10))
		return 0;
	varwatch_unreserve(privileged, kb);
	return -ENOMEM;
}

void varwatch_unreserve(bool privileged, unsigned int kb)
{
	atomic_long_sub(kb, &reserved_kb[privileged]);
}
