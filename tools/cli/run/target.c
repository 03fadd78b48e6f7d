// SPDX-License-Identifier: GPL-2.0
/* Attaching to a process, and letting go of it. launch.c starts one. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "target.h"

#define TERMINATE_GRACE_MS	5000

bool target_try_attach(struct target *target, pid_t pid)
{
	target->pidfd = syscall(SYS_pidfd_open, pid, 0);
	target->pid = target->pidfd < 0 ? 0 : pid;
	return target->pid;
}

void target_attach(struct target *target, pid_t pid)
{
	if (target_try_attach(target, pid))
		return;
	if (errno == ESRCH)
		die(EXIT_FAILURE, "no such process: %d; has it exited?", pid);
	if (errno == EINVAL || errno == ENOENT)
		die(EXIT_FAILURE,
		    "%d is a thread; give -p its process, the Tgid in /proc/%d/status",
		    pid, pid);
	die(EXIT_FAILURE, "cannot open process %d: %s", pid, strerror(errno));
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
