// SPDX-License-Identifier: GPL-2.0
/* Runs the named benchmarks in the guest, and prints a "key value" line for each figure. */
#include "bench.h"

static const struct benchmark {
	const char *name;
	void (*run)(void);
} benchmarks[] = {
	{ "exec-child", child_exec },
	{ "stores-child", child_stores },
	{ "floor", bench_floor },
	{ "varwatch", bench_varwatch },
	{ "peers", bench_peers },
	{ "others", bench_others },
	{ "growth", bench_growth },
	{ "memory", bench_memory },
	{ "irqs", bench_irqs },
	{ "snapshot", bench_snapshot },
	{ "exact", bench_exact },
	{ "timeline", bench_timeline },
	{ "unused", bench_unused },
	{ "ps", bench_ps },
	{ "profile", bench_profile },
};

int main(int argc, char **argv)
{
	size_t i;

	if (argc != 2)
		errx(2, "takes one benchmark; tools/bench/run is the way to start it");

	for (i = 0; i < ARRAY_SIZE(benchmarks); i++) {
		if (!strcmp(argv[1], benchmarks[i].name)) {
			benchmarks[i].run();
			return 0;
		}
	}
	errx(2, "no benchmark '%s'", argv[1]);
}
