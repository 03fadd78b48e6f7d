/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that --name and --cgroup stand for. */
#ifndef VARWATCH_RUN_SCOPE_H
#define VARWATCH_RUN_SCOPE_H

#include <varwatch.h>

#include "base/procfs.h"

/**
 * struct scope - at most one of the two is set
 * @name: of a process, its program's file, or that file's absolute path
 * @cgroup: a path as /proc/PID/cgroup gives it, with "" for the root
 */
struct scope {
	const char *name;
	const char *cgroup;
};

/* For @cgroup, from a path with or without the mount point. It exits if there is no cgroup v2. */
char *scope_cgroup(const char *path);
bool scope_has(const struct scope *scope, pid_t pid);
/* Has the kernel report, with these VARWATCH_FOLLOW_*, at least those that enter @scope. */
int scope_discover(const struct scope *scope, struct varwatch_session *session, uint32_t flags,
		   uint64_t hold_ns);

#endif
