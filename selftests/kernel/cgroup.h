/* SPDX-License-Identifier: GPL-2.0 */
/* One cgroup for the cases that need to freeze a process or starve it of memory. */
#ifndef CGROUP_H
#define CGROUP_H

#include <sys/stat.h>

#include "harness.h"

#define CGROUP(file)	"/sys/fs/cgroup/varwatch-test/" file

static inline void enter_cgroup(pid_t pid)
{
	OK(write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	CHECK(!mkdir(CGROUP(""), 0755) || errno == EEXIST);
	OK(write_text(CGROUP("cgroup.procs"), format("%d", pid)));
}

#endif
