// SPDX-License-Identifier: GPL-2.0
/* varwatch: /proc/sys/kernel/varwatch/. */
#include <linux/sysctl.h>

#include "base/base.h"

static const unsigned int shortest_interval = 2 * NSEC_PER_USEC;
static const unsigned int longest_floor = NSEC_PER_SEC;
static const unsigned int most_percent = 50;
static const unsigned int most_intervals = 1024;
static const unsigned int most_priority = MAX_RT_PRIO - 1;
static const unsigned int __maybe_unused ring_kb[] = { 4, 65536 };

static int set_priority(VARWATCH_CTL_CONST struct ctl_table *table, int write, void *buffer,
			size_t *len, loff_t *pos)
{
	int err = proc_douintvec_minmax(table, write, buffer, len, pos);

	if (write && !err)
		varwatch_workers_retune();
	return err;
}

#define KNOB(name, field, handler, min, max) {		\
	.procname	= name,				\
	.data		= &varwatch_sysctls.field,	\
	.maxlen		= sizeof(unsigned int),		\
	.mode		= 0644,				\
	.proc_handler	= handler,			\
	.extra1		= (void *)(min),		\
	.extra2		= (void *)(max),		\
}

#define NUMBER(name, field, min, max)	KNOB(name, field, proc_douintvec_minmax, min, max)

static struct ctl_table knobs[] = {
	NUMBER("min_interval_ns", min_interval_ns, &shortest_interval, &longest_floor),
	NUMBER("min_user_interval_ns", min_user_interval_ns, &shortest_interval, &longest_floor),
	NUMBER("cpu_budget_percent", cpu_budget_percent, SYSCTL_ONE, &most_percent),
	NUMBER("max_watches", max_watches, SYSCTL_ZERO, SYSCTL_INT_MAX),
	NUMBER("max_intervals", max_intervals, SYSCTL_ZERO, &most_intervals),
	NUMBER("max_user_watches", max_user[VARWATCH_USE_WATCHES], SYSCTL_ZERO, SYSCTL_INT_MAX),
	NUMBER("max_user_intervals", max_user[VARWATCH_USE_INTERVALS], SYSCTL_ZERO,
	       &most_intervals),
	NUMBER("max_user_kb", max_user[VARWATCH_USE_KB], SYSCTL_ZERO, SYSCTL_INT_MAX),
	NUMBER("unprivileged", unprivileged, SYSCTL_ZERO, SYSCTL_ONE),
	KNOB("thread_priority", thread_priority, set_priority, SYSCTL_ONE, &most_priority),
#ifdef CONFIG_VARWATCH_EXACT
	NUMBER("exact_max_rate", exact_max_rate, SYSCTL_ONE, SYSCTL_INT_MAX),
#endif
#ifdef CONFIG_VARWATCH_TIMELINE
	NUMBER("timeline_kb", timeline_kb, &ring_kb[0], &ring_kb[1]),
	NUMBER("unprivileged_timeline", unprivileged_timeline, SYSCTL_ZERO, SYSCTL_ONE),
#endif
	VARWATCH_CTL_END
};

static int __init varwatch_sysctl_init(void)
{
	register_sysctl_init("kernel/varwatch", knobs);
	return 0;
}
late_initcall(varwatch_sysctl_init);
