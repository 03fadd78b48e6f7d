// SPDX-License-Identifier: GPL-2.0
/* A process chooses its own name, so nothing of an incident ever becomes a part of the command. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "exec.h"

#define MAX_WAITING	256
/* After this long, a command gives way to one that waits. */
#define STUCK_NS	(600 * NSEC_PER_SEC)
#define FINISH_NS	(5 * NSEC_PER_SEC)

struct request {
	const char *command;
	struct incident incident;
	char *capture;
};

struct runner {
	pid_t pid;	/* 0 while it is free */
	int pidfd;
	uint64_t start_ns;
};

static struct runner runners[EXEC_FDS];
static struct request waiting[MAX_WAITING];
static size_t nr_waiting;
static uint64_t nr_skipped;
static int last_status;

static void remove_request(size_t index)
{
	free(waiting[index].incident.condition);
	free(waiting[index].capture);
	memmove(waiting + index, waiting + index + 1, (--nr_waiting - index) * sizeof(*waiting));
}

static _Noreturn void become_command(const struct request *request)
{
	const struct incident *incident = &request->incident;
	sigset_t none;

	/* Ctrl-C is for the recorder, and standard output for its events. */
	setsid();
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setenv("VARWATCH_EVENT", incident->event, true);
	setenv("VARWATCH_PID", xasprintf("%d", incident->pid), true);
	setenv("VARWATCH_NAME", incident->name, true);
	setenv("VARWATCH_CONDITION", incident->condition, true);
	setenv("VARWATCH_CAPTURE", request->capture, true);
	execl("/bin/sh", "sh", "-c", request->command, NULL);
	_exit(127);
}

static void start(struct runner *runner, const struct request *request)
{
	const pid_t pid = fork();

	if (!pid)
		become_command(request);
	if (pid < 0)
		notice("cannot run the command of --exec: %s", strerror(errno));
	else
		*runner = (struct runner){ pid, syscall(SYS_pidfd_open, pid, 0), monotonic_ns() };
}

/* A command that fails in the same way each time is reported once. */
static void reap(struct runner *runner)
{
	int status = 0;

	if (!waitpid(runner->pid, &status, WNOHANG))
		return;
	if (status && status != last_status)
		notice("the command of --exec ended with %s %d",
		       WIFSIGNALED(status) ? "signal" : "status",
		       WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	last_status = status;
	close(runner->pidfd);
	runner->pid = 0;
}

/* The oldest request of the kind that has the most waiting, or the fewest */
static size_t find_request(bool most)
{
	size_t found = 0, found_count = 0;

	for (size_t i = 0; i < nr_waiting; i++) {
		size_t count = 0;

		for (size_t j = 0; j < nr_waiting; j++)
			count += waiting[j].incident.kind == waiting[i].incident.kind;
		if (!i || (most ? count > found_count : count < found_count)) {
			found = i;
			found_count = count;
		}
	}
	return found;
}

void exec_continue(void)
{
	for (struct runner *runner = runners; runner < runners + EXEC_FDS; runner++) {
		if (runner->pid)
			reap(runner);
		while (!runner->pid && nr_waiting) {
			const size_t next = find_request(false);
			const char *capture = waiting[next].capture;

			/* The spool may have given it up for a newer one. */
			if (*capture && access(capture, F_OK))
				nr_skipped++;
			else
				start(runner, &waiting[next]);
			remove_request(next);
		}
	}
	for (struct runner *runner = runners; nr_waiting && runner < runners + EXEC_FDS; runner++)
		if (runner->pid && monotonic_ns() - runner->start_ns > STUCK_NS)
			kill(-runner->pid, SIGKILL);
}

void exec_request(const char *command, const struct incident *incident, const char *capture)
{
	struct request *request;

	if (nr_waiting == MAX_WAITING) {
		if (!nr_skipped++)
			notice("the command of --exec is too slow, so it skips some repeats");
		remove_request(find_request(true));
	}
	request = &waiting[nr_waiting++];
	*request = (struct request){ command, *incident, xstrdup(capture ?: "") };
	request->incident.condition = xstrdup(incident->condition);
	exec_continue();
}

void exec_poll_fds(struct pollfd fds[EXEC_FDS])
{
	for (int i = 0; i < EXEC_FDS; i++)
		fds[i] = (struct pollfd){ runners[i].pid ? runners[i].pidfd : -1, POLLIN, 0 };
}

static bool is_any_running(void)
{
	for (int i = 0; i < EXEC_FDS; i++)
		if (runners[i].pid)
			return true;
	return false;
}

void exec_finish(void)
{
	const uint64_t end_ns = monotonic_ns() + FINISH_NS;
	struct pollfd fds[EXEC_FDS];
	uint64_t now;

	while (is_any_running() && (now = monotonic_ns()) < end_ns) {
		exec_poll_fds(fds);
		if (poll(fds, EXEC_FDS, (end_ns - now) / NSEC_PER_MSEC + 1) < 0)
			break;
		exec_continue();
	}
	for (; nr_waiting; nr_skipped++)
		remove_request(0);
	if (nr_skipped)
		notice("the command of --exec was not run for %llu incidents",
		       (unsigned long long)nr_skipped);
	nr_skipped = 0;
}
