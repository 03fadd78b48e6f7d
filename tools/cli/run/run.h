/* SPDX-License-Identifier: GPL-2.0 */
/* What each subcommand does once its options are read. All return the exit status. */
#ifndef VARWATCH_RUN_RUN_H
#define VARWATCH_RUN_RUN_H

#include "watches.h"

/*
 * Watches the target of @options, or the scope of @plan, until the command ends. Unless
 * @ready_fd is -1, a good start is reported there.
 */
int run_watcher(struct watch_plan *plan, const struct options *options, int ready_fd);

/* One snapshot, or with @period_ns a series. */
int run_snapshots(const struct options *options, uint64_t period_ns, bool jitter);
/* @flags are VARWATCH_FOLLOW_*. A @hold_ns of 0 stands for the default. */
int run_threads(const struct options *options, uint32_t flags, uint64_t hold_ns);

struct stacks_options {
	uint64_t limit;
	uint32_t limit_flags;
	bool children;
	bool follows;		/* the target over time, rather than reading its stacks once */
};

int run_stacks(const struct options *options, const struct stacks_options *own);

#endif
