// SPDX-License-Identifier: GPL-2.0
/*
 * usage: subject ACT...
 *
 * The program that the tests watch. It performs its acts in order, and exits.
 * Those with threads are in subject-threads.c, and those of a service in
 * subject-service.c.
 */
#include <err.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "subject.h"

static volatile int seven = 7, depth, many[2000];
static volatile float gain = -2;
static volatile enum { IDLE, BUSY, BROKEN } state;
static volatile struct { unsigned int heartbeat; } loop;
static volatile struct connection { int fd, errors; } *volatile conn;
static sigset_t cue;

/* The fewest samples of any watch on this process, or -1 if there is none. */
static long long fewest_samples(void)
{
	FILE *table = fopen("/proc/varwatch", "r");
	long long fewest = -1, samples;
	char line[512];
	int pid;

	if (!table)
		err(1, "/proc/varwatch");
	while (fgets(line, sizeof(line), table) && *line != '\n')
		if (sscanf(line, "%*s %d %*s %*s %*s %*s %lld", &pid, &samples) == 2 &&
		    pid == getpid() && (fewest < 0 || samples < fewest))
			fewest = samples;
	fclose(table);
	return fewest;
}

void await_samples(void)
{
	long long before;

	while ((before = fewest_samples()) < 0)
		usleep(10000);
	while (fewest_samples() < before + 2)
		usleep(2000);
}

void await_cue(void)
{
	int signal;

	fprintf(stderr, "ready %d\n", getpid());
	sigwait(&cue, &signal);
}

void idle(void)
{
	for (;;)
		pause();
}

static void inspect(void)
{
	int watched = fewest_samples() >= 0;
	FILE *status = fopen("/proc/self/status", "r");
	char line[512];

	fprintf(stderr, "watched: %d\n", watched);
	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, "TracerPid:", 10) || !strncmp(line, "SigIgn:", 7))
			fputs(line, stderr);
}

static void ramp(void)
{
	for (int step = 0; step <= 200; step += 40) {
		depth = step;
		await_samples();
	}
}

static void step_gain(void)
{
	static const float steps[] = { -2, NAN, 1.5, 1.75 };

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		gain = steps[i];
		await_samples();
	}
}

static void break_down(void)
{
	state = BROKEN;
	many[1] = seven;
	await_samples();
}

static void connect_late(void)
{
	volatile struct connection *fresh = calloc(1, sizeof(*fresh));

	fresh->errors = 3;
	conn = fresh;
	await_samples();
}

static noinline void blocking_callback(void)
{
	int never[2];
	char byte;

	if (pipe(never) || read(never[0], &byte, 1))
		err(1, "pipe");
}

static void stall(void)
{
	void (*volatile callback)(void) = blocking_callback;

	for (int beat = 0; beat < 3; beat++) {
		loop.heartbeat++;
		usleep(1000);
	}
	callback();
	loop.heartbeat++;
}

static void ignore_sigterm(void)
{
	signal(SIGTERM, SIG_IGN);
}

static void exec_idle(void)
{
	execl("/proc/self/exe", "subject", "idle", NULL);
}

static void restart_raised(void)
{
	execl("./service", "service", "raise", "idle", NULL);
}

static void hide(void)
{
	prctl(PR_SET_DUMPABLE, 0);
}

static void fail(void)
{
	exit(3);
}

static const struct {
	const char *name;
	void (*perform)(void);
} acts[] = {
	{ "cue", await_cue }, { "idle", idle }, { "inspect", inspect }, { "ramp", ramp },
	{ "gain", step_gain }, { "break", break_down }, { "connect", connect_late },
	{ "stall", stall }, { "stubborn", ignore_sigterm }, { "exec", exec_idle }, { "fail", fail },
	{ "count", count_per_thread }, { "starve", starve_poller }, { "deep", go_deep },
	{ "write", write_from_threads }, { "threads", start_threads }, { "hide", hide },
	{ "raise", raise_level }, { "flip", flip_level }, { "leaderless", leave_main_thread },
	{ "helper", fork_helper }, { "worker", fork_worker }, { "crowd", start_crowd },
	{ "churn", churn_threads }, { "fill", fill_slots }, { "random", fire_at_random },
	{ "restart", restart_raised },
	{}
};

int main(int argc, char **argv)
{
	sigemptyset(&cue);
	sigaddset(&cue, SIGUSR1);
	sigprocmask(SIG_BLOCK, &cue, NULL);
	for (int i = 1, act; i < argc; i++) {
		for (act = 0; acts[act].name && strcmp(acts[act].name, argv[i]); act++)
			;
		if (!acts[act].name)
			errx(2, "no act '%s'", argv[i]);
		acts[act].perform();
	}
	return 0;
}
