// SPDX-License-Identifier: GPL-2.0
/*
 * A service that forks, execs, becomes a daemon and crashes. It does what its arguments
 * say, in order. Those between "[" and "]" are done by a new child, which then exits.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

volatile int level, other;
volatile unsigned int beat;
volatile int *volatile common;
volatile int *volatile nowhere = (int *)0x40;

static char **next;

/* How many watches this process has, with the samples of the last one */
static int count_watches(unsigned long long *samples)
{
	FILE *table = fopen("/proc/varwatch", "r");
	char line[512];
	int count = 0;

	while (table && fgets(line, sizeof(line), table)) {
		unsigned long long taken;
		int pid;

		if (sscanf(line, "%*s %d %*s %*s %*s %*s %llu", &pid, &taken) != 2 ||
		    pid != getpid())
			continue;
		*samples = taken;
		count++;
	}
	if (table)
		fclose(table);
	return count;
}

static void inspect(void)
{
	unsigned long long samples;

	fprintf(stderr, "%d has %d watches\n", getpid(), count_watches(&samples));
}

/* Until its watches have certainly seen the variables as they are */
static void settle(void)
{
	unsigned long long first = 0, samples = 0;

	count_watches(&first);
	while (count_watches(&samples) && samples < first + 5)
		usleep(5000);
}

static void cue(void)
{
	sigset_t set;
	int signal;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fprintf(stderr, "%s is %d\n", *next++, getpid());
	sigwait(&set, &signal);
}

static void start_child(void)
{
	if (!fork())
		return;
	for (int depth = 1; depth; next++)
		depth += !strcmp(*next, "[") - !strcmp(*next, "]");
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void __attribute__((__noipa__)) write_through_bad_pointer(void)
{
	*nowhere = 1;
}

static void raise_again(int number)
{
	fprintf(stderr, "the handler ran\n");
	signal(number, SIG_DFL);
	raise(number);
}

static void do_act(const char *act, char *program)
{
	pthread_t thread;

	if (!strcmp(act, "[")) {
		start_child();
	} else if (!strcmp(act, "]")) {
		exit(0);
	} else if (!strcmp(act, "exec")) {
		next[-1] = program;
		execv(program, next - 1);
	} else if (!strcmp(act, "daemon")) {
		if (daemon(1, 1))
			exit(1);
	} else if (!strcmp(act, "system")) {
		if (system(*next++))
			exit(1);
	} else if (!strcmp(act, "rename")) {
		prctl(PR_SET_NAME, *next++);
	} else if (!strcmp(act, "wait")) {
		while (wait(NULL) > 0)
			;
	} else if (!strcmp(act, "inspect")) {
		inspect();
	} else if (!strcmp(act, "cue")) {
		cue();
	} else if (!strcmp(act, "raise")) {
		level = 500;
		settle();
	} else if (!strcmp(act, "share")) {
		common = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
			      0);
		*common = 1;
	} else if (!strcmp(act, "raise-common")) {
		*common = 500;
	} else if (!strcmp(act, "settle")) {
		settle();
	} else if (!strcmp(act, "beat")) {
		for (;; usleep(2000))
			beat++;
	} else if (!strcmp(act, "tick")) {
		beat++;
	} else if (!strcmp(act, "thread")) {
		pthread_create(&thread, NULL, sleep_for_ever, NULL);
	} else if (!strcmp(act, "handler")) {
		signal(SIGSEGV, raise_again);
	} else if (!strcmp(act, "segv")) {
		other = 42;
		settle();
		write_through_bad_pointer();
	} else {
		exit(2);
	}
}

int main(int argc, char **argv)
{
	for (next = argv + (argc > 0); *next;)
		do_act(*next++, argv[0]);
	return 0;
}
