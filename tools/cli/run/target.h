/* SPDX-License-Identifier: GPL-2.0 */
/* The process under observation: given by pid, found by name, or started. */
#ifndef VARWATCH_RUN_TARGET_H
#define VARWATCH_RUN_TARGET_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/procfs.h"

struct program;

struct target {
	pid_t pid;		/* 0 while there is none */
	int pidfd;		/* readable once it has exited */
	const char *program;	/* if this command started it */
	int exec_socket;	/* to the child, until its exec */
	bool traced;		/* stopped, until target_resume() */
};

/* The functions without a result exit on failure. */
void target_attach(struct target *target, pid_t pid);
bool target_try_attach(struct target *target, pid_t pid);
bool target_has_exited(const struct target *target);
/* Lets go of it. One that was started is terminated, if it still runs. */
void target_close(struct target *target);

/* The file that exec would run for @name. */
char *find_program(const char *name);

/* Forks a child that waits for one of the next three before it runs @argv. */
void target_fork(struct target *target, char **argv);
void target_exec(struct target *target);
/* These two leave it stopped: at its first instruction, or where main() starts. */
void target_stop_at_exec(struct target *target);
struct program *target_stop_at_main(struct target *target);
/* Detaches from a stopped target, so that a debugger can have it. */
void target_resume(struct target *target);

#endif
