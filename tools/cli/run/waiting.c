// SPDX-License-Identifier: GPL-2.0
/*
 * A recorder that waits holds an empty memfd, whose name shows in /proc/PID/fd.
 * That needs no writable directory, is seen only by its owner and root, and
 * cannot outlive the recorder.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/path.h"
#include "base/procfs.h"
#include "base/util.h"
#include "waiting.h"

#define LABEL		"varwatch waits for "
#define LINK_PREFIX	"/memfd:" LABEL
#define MAX_MEMFD_NAME	249

struct visitor {
	void (*visit)(pid_t recorder, const char *name);
	struct task_stat self;
	pid_t pid;
};

int waiting_announce(const char *name)
{
	char label[MAX_MEMFD_NAME + 1];

	snprintf(label, sizeof(label), LABEL "%s", name);
	return memfd_create(label, MFD_CLOEXEC);
}

static void visit_descriptor(int fd, void *data)
{
	const struct visitor *visitor = data;
	char path[48], link[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", visitor->pid, fd);
	if (read_link(path, link) && !strncmp(link, LINK_PREFIX, strlen(LINK_PREFIX)))
		visitor->visit(visitor->pid, link + strlen(LINK_PREFIX));
}

static void visit_process(pid_t pid, void *data)
{
	struct visitor *visitor = data;
	struct task_stat stat;
	char path[32];

	/* Other programs may have a great many descriptors. */
	if (!read_task_stat(pid, &stat) ||
	    (!strstr(stat.comm, "varwatch") && strcmp(stat.comm, visitor->self.comm)))
		return;
	visitor->pid = pid;
	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	visit_ids(path, visit_descriptor, visitor);
}

void waiting_visit(void (*visit)(pid_t recorder, const char *name))
{
	struct visitor visitor = { .visit = visit };

	read_task_stat(getpid(), &visitor.self);
	visit_ids("/proc", visit_process, &visitor);
}
