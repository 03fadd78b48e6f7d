// SPDX-License-Identifier: GPL-2.0
/* usage: legacy NAME. Watches a variable through watch.h; SIGUSR2 lowers it, SIGUSR1 cancels. */
#include <err.h>
#include <signal.h>
#include <stdio.h>

#include <watch.h>

static volatile short temp = -200;

int main(int argc, char **argv)
{
	watch_arg arg = {
		.task_id = getpid(), .ptr = (void *)&temp, .length_byte = 3,
		.threshold = -150, .time_ns = 2000,
	};
	sigset_t signals;
	int signal;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	strncpy(arg.name, argv[argc - 1], MAX_NAME_LEN);
	if (start_watch(arg) != -1 || errno != EINVAL)
		errx(1, "a size of 3 was not refused");
	arg.length_byte = sizeof(temp);
	if (start_watch(arg))
		err(1, "start_watch");
	while (!sigwait(&signals, &signal) && signal == SIGUSR2)
		temp -= 100;
	if (cancel_all_watch())
		err(1, "cancel_all_watch");
	warnx("cancelled");
	return pause();
}
