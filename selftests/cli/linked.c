// SPDX-License-Identifier: GPL-2.0
/* A position-independent program that links one library, and loads another on SIGUSR1. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int in_program = 7;

static __attribute__((constructor)) void fork_before_main(void)
{
	if (getenv("FORK_BEFORE_MAIN") && !fork())
		in_program = 8;
}

int main(void)
{
	sigset_t load;
	int signal;

	sigemptyset(&load);
	sigaddset(&load, SIGUSR1);
	sigprocmask(SIG_BLOCK, &load, NULL);
	fprintf(stderr, "running with %d\n", in_program);
	if (in_program == 8)
		return 0;
	sigwait(&load, &signal);
	if (!dlopen("libplugin.so", RTLD_NOW))
		return 1;
	return pause();
}
