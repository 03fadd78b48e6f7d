// SPDX-License-Identifier: GPL-2.0
/* Kernel memory for each watch, from the growth of the slab and vmalloc totals. */
#include "bench.h"

static long kernel_bytes(void)
{
	return (read_field("/proc/meminfo", "SUnreclaim:") +
		read_field("/proc/meminfo", "SReclaimable:") +
		read_field("/proc/meminfo", "VmallocUsed:")) * 1024;
}

/* The watches stay, so that the next figure gains nothing from what these would free. */
static void measure(const char *name, int count, int step, struct varwatch_attr attr)
{
	struct varwatch_session *session = open_session(0);
	char *memory = calloc(count, step);
	long before;
	int i;

	if (!memory)
		err(1, "calloc");
	for (i = 0; i < count; i++)
		((volatile char *)memory)[i * step] = 1;
	attr.interval_ns = VARWATCH_MAX_TIME_NS;

	before = kernel_bytes();
	for (i = 0; i < count; i++) {
		attr.addr = (uintptr_t)memory + i * step;
		must_varwatch(varwatch_add(session, &attr));
	}
	figure((double)(kernel_bytes() - before) / count, "memory.%s", name);
}

void bench_memory(void)
{
	map_variables();
	measure("watch", MAX_VARIABLES, SPACING, plain_watch(0));
	measure("watch_on_own_page", 8192, getpagesize(), plain_watch(0));
	measure("watch_with_history", 16384, SPACING, job_watch(JOB_THRESHOLD, 0));
	measure("heartbeat_with_history", 4096, SPACING, job_watch(JOB_STALL, 0));
}
