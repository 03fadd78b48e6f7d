// SPDX-License-Identifier: GPL-2.0
/* What a store that does not fire costs, in exact mode and under gdb's watchpoint. */
#include "bench.h"

static volatile int stored;

/* Each store changes the value, as gdb does not look at one that does not. */
static double time_stores(int count)
{
	uint64_t start = now();
	int i;

	for (i = 1; i <= count; i++)
		stored = i & 63;
	return (double)(now() - start) / count;
}

void child_stores(void)
{
	time_stores(10);
	printf("cost %f\n", time_stores(200));
	fflush(stdout);
	stored = THRESHOLD + 1;
}

static void time_gdb(void)
{
	char command[256], line[256];
	double cost = 0;
	int value = 0;
	FILE *gdb;

	snprintf(command, sizeof(command), "%s -ex 'watch stored if stored > %d' -ex continue %s",
		 "gdb -nx -batch -ex 'break child_stores' -ex run", THRESHOLD,
		 "--args ./measure stores-child");
	gdb = popen(command, "r");
	if (!gdb)
		err(1, "gdb");
	while (fgets(line, sizeof(line), gdb)) {
		if (!strncmp(line, "Watchpoint", strlen("Watchpoint")))
			errx(1, "gdb has no hardware watchpoint, and would single-step");
		if (sscanf(line, "cost %lf", &cost) != 1 &&
		    sscanf(line, "New value = %d", &value) != 1)
			continue;
	}
	if (pclose(gdb) || !cost || value != THRESHOLD + 1)
		errx(1, "gdb did not stop at the last store");
	figure(cost, "exact.gdb");
}

static void time_varwatch(void)
{
	struct varwatch_attr attr = VARWATCH_IF(stored, VARWATCH_GT, THRESHOLD);
	struct varwatch_session *session = open_session(0);
	struct varwatch_status status;
	const int count = 5000;
	double cost;
	int id;

	set_sysctl("varwatch/exact_max_rate", 1000000);
	attr.flags = VARWATCH_F_EXACT;
	id = must_varwatch(varwatch_add(session, &attr));
	cost = time_stores(count);

	must_varwatch(varwatch_get_status(session, id, &status, NULL, 0));
	if (status.counts.samples < (uint64_t)count || status.counts.overruns)
		errx(1, "exact mode saw %llu of %d stores", status.counts.samples, count);
	stored = THRESHOLD + 1;
	next_trigger(session);
	varwatch_close(session);
	figure(cost, "exact.varwatch");
}

void bench_exact(void)
{
	time_varwatch();
	time_gdb();
}
