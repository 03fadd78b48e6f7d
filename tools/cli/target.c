// SPDX-License-Identifier: GPL-2.0
/* Finding a process, and letting go of it. launch.c starts one. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/varwatch.h>

#include "path.h"
#include "target.h"
#include "util.h"

#define TERMINATE_GRACE_MS	5000
#define PF_KTHREAD		0x00200000	/* in /proc/PID/stat */

static bool try_attach(struct target *target, pid_t pid)
{
	target->pidfd = syscall(SYS_pidfd_open, pid, 0);
	target->pid = target->pidfd < 0 ? 0 : pid;
	return target->pid;
}

void target_attach(struct target *target, pid_t pid)
{
	if (try_attach(target, pid))
		return;
	if (errno == ESRCH)
		die(EXIT_FAILURE, "no such process: %d; has it exited?", pid);
	if (errno == EINVAL || errno == ENOENT)
		die(EXIT_FAILURE,
		    "%d is a thread; give -p its process, the Tgid in /proc/%d/status",
		    pid, pid);
	die(EXIT_FAILURE, "cannot open process %d: %s", pid, strerror(errno));
}

bool visit_ids(const char *directory, void (*visit)(pid_t id, void *data), void *data)
{
	DIR *dir = opendir(directory);
	struct dirent *entry;

	if (!dir)
		return false;
	while ((entry = readdir(dir)))
		if (atoi(entry->d_name) > 0)
			visit(atoi(entry->d_name), data);
	closedir(dir);
	return true;
}

struct search {
	const char *name;
	pid_t pid;
	unsigned long long start_time;
};

/* Whether the program's file is @name, for one that has renamed itself or has a long name. */
static bool runs_file(pid_t pid, const char *name)
{
	char link[32], path[PATH_MAX];
	ssize_t len;

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	len = readlink(link, path, sizeof(path) - 1);
	if (len <= 0)
		return false;
	path[len] = '\0';
	trim_deleted(path);
	return !strcmp(name[0] == '/' ? path : base_name(path), name);
}

/* Field @number of /proc/PID/stat, as proc(5) counts; @rest is where the third starts. */
static unsigned long long stat_field(const char *rest, int number)
{
	while (rest && number-- > 3)
		rest = strchr(rest + 1, ' ');
	return rest ? strtoull(rest, NULL, 10) : 0;
}

static void consider(pid_t pid, void *data)
{
	struct search *search = data;
	char path[32], stat[512], *comm, *rest;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	read_small_file(path, stat, sizeof(stat));
	comm = strchr(stat, '(');
	rest = strrchr(stat, ')');
	if (!comm || !rest || !rest[1] || pid == getpid())
		return;
	*rest = '\0';
	rest += 2;

	/* One with no memory is on its way out. */
	if (stat_field(rest, 9) & PF_KTHREAD || !stat_field(rest, 23))
		return;
	if (strncmp(comm + 1, search->name, VARWATCH_COMM_LEN - 1) && !runs_file(pid, search->name))
		return;
	if (!search->pid || stat_field(rest, 22) < search->start_time) {
		search->pid = pid;
		search->start_time = stat_field(rest, 22);
	}
}

bool target_find(struct target *target, const char *name)
{
	struct search search = { .name = name };

	if (!visit_ids("/proc", consider, &search))
		die(EXIT_FAILURE, "cannot read /proc: %s", strerror(errno));
	return search.pid && try_attach(target, search.pid);
}

static bool exits_within(const struct target *target, int timeout_ms)
{
	struct pollfd exited = { .fd = target->pidfd, .events = POLLIN };
	int ready;

	while ((ready = poll(&exited, 1, timeout_ms)) < 0 && errno == EINTR)
		;
	return ready > 0;
}

bool target_has_exited(const struct target *target)
{
	return exits_within(target, 0);
}

static void terminate(struct target *target)
{
	/* One that has not started yet has nothing to clean up. */
	kill(target->pid, target->traced ? SIGKILL : SIGTERM);
	kill(target->pid, SIGCONT);
	if (!exits_within(target, TERMINATE_GRACE_MS)) {
		notice("%s did not end on SIGTERM; killing it", target->program);
		kill(target->pid, SIGKILL);
	}
	waitpid(target->pid, NULL, 0);
}

static void reap(struct target *target)
{
	int status = 0;

	waitpid(target->pid, &status, 0);
	if (WIFSIGNALED(status))
		notice("%s ended with signal %d", target->program, WTERMSIG(status));
	else if (WEXITSTATUS(status))
		notice("%s exited with status %d", target->program, WEXITSTATUS(status));
}

void target_close(struct target *target)
{
	if (!target->pid)
		return;
	if (target->program && target_has_exited(target))
		reap(target);
	else if (target->program)
		terminate(target);
	close(target->pidfd);
	*target = (struct target){};
}
