/* SPDX-License-Identifier: GPL-2.0 */
/* The loop of 'varwatch watch': its processes, their records, and the count of triggers. */
#ifndef VARWATCH_RUN_WATCHER_H
#define VARWATCH_RUN_WATCHER_H

#include "watches.h"

/*
 * Watches the target of @options, or with @name every process of that name,
 * until the command ends. Unless @ready_fd is -1, it is told of a good start.
 * Returns the exit status.
 */
int run_watcher(struct watch_plan *plan, const struct options *options, const char *name,
		int ready_fd);

#endif
