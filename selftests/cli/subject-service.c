// SPDX-License-Identifier: GPL-2.0
/* The subject's acts as a service that runs unattended. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "subject.h"

#define NR_SLOTS	200
#define CROWD		120

static volatile int level, slots[NR_SLOTS];
static volatile unsigned int beat;
static __thread volatile int mine;

void raise_level(void)
{
	level = 500;
}

void flip_level(void)
{
	for (;;) {
		level = 500 - level;
		usleep(20000);
	}
}

static void *raise_and_idle(void *unused)
{
	raise_level();
	idle();
	return unused;
}

void leave_main_thread(void)
{
	start_thread(raise_and_idle, 0);
	pthread_exit(NULL);
}

static int fork_as(const char *name)
{
	if (fork())
		return 0;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	fprintf(stderr, "%s is %d\n", name, getpid());
	return 1;
}

void fork_helper(void)
{
	if (fork_as("helper"))
		idle();
}

/* It runs the loop until its cue. */
void fork_worker(void)
{
	sigset_t pending;

	if (!fork_as("worker"))
		return;
	while (!sigpending(&pending) && !sigismember(&pending, SIGUSR1)) {
		beat++;
		usleep(5000);
	}
	idle();
}

static void *keep_value(void *value)
{
	mine = (long)value;
	idle();
	return NULL;
}

void start_crowd(void)
{
	for (int i = 1; i <= CROWD; i++)
		start_thread(keep_value, i == CROWD ? 500 : 0);
}

static void *set_value(void *value)
{
	mine = (long)value;
	if (value)
		usleep(5000);
	return NULL;
}

void churn_threads(void)
{
	for (int i = 0; i < CROWD; i++)
		pthread_join(start_thread(set_value, 0), NULL);
}

void fill_slots(void)
{
	for (int i = 0; i < NR_SLOTS; i++)
		slots[i] = 1;
}

/* Bursts of triggers among threads that come and go, as $SEED decides */
void fire_at_random(void)
{
	unsigned int seed = atoi(getenv("SEED") ?: "0");

	for (int round = 0; round < 6; round++) {
		for (int i = 0, count = rand_r(&seed) % NR_SLOTS; i < count; i++)
			slots[i] = 0;
		for (int count = rand_r(&seed) % 4; count > 0; count--)
			pthread_detach(start_thread(set_value, 500));
		usleep(rand_r(&seed) % 30000);
		fill_slots();
		usleep(rand_r(&seed) % 30000);
	}
}
