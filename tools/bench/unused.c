// SPDX-License-Identifier: GPL-2.0
/* The paths that varwatch has hooks in, while nothing uses it. Run with it on, and off. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "bench.h"

#define RUNS	201
#define THREADS	10000

static const char *kernel(void)
{
	return varwatch_features() < 0 ? "off" : "on";
}

/* Among equal real-time tasks, who runs next does not depend on the past. */
static void take_turns(void)
{
	struct sched_param param = { .sched_priority = 1 };

	must(sched_setscheduler(0, SCHED_FIFO, &param));
}

/* Its standard input is a pipe to the parent. */
void child_exec(void)
{
	uint64_t started = now();

	must(write(STDIN_FILENO, &started, sizeof(started)));
	_exit(0);
}

static void time_processes(void)
{
	uint64_t forks[RUNS], execs[RUNS], exits[RUNS], times[2];
	int ends[2], i;

	must(pipe(ends));
	must(dup2(ends[1], STDIN_FILENO));
	for (i = 0; i < RUNS; i++) {
		uint64_t start = now(), ended;

		if (!must(fork())) {
			start = now();
			must(write(STDIN_FILENO, &start, sizeof(start)));
			execl("measure", "measure", "exec-child", NULL);
			_exit(127);
		}
		forks[i] = now() - start;
		must(wait(NULL));
		ended = now();

		if (read(ends[0], times, sizeof(times)) != sizeof(times))
			errx(1, "exec failed");
		execs[i] = times[1] - times[0];
		exits[i] = ended - times[1];
	}
	figure(median(forks, RUNS), "unused.%s.fork", kernel());
	figure(median(execs, RUNS), "unused.%s.exec", kernel());
	figure(median(exits, RUNS), "unused.%s.exit", kernel());
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void run_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static void trace_thread(void)
{
	char name[32];

	snprintf(name, sizeof(name), "thread-%s", kernel());
	trace_start(name);
	run_thread();
	trace_stop();
}

static volatile char *fresh;

/* A read, as clearing a page for a write would hide the rest. */
static void fault(void)
{
	(void)*fresh;
	fresh += getpagesize();
}

static void yield(void)
{
	sched_yield();
}

static uint64_t time_step(void (*step)(void))
{
	uint64_t times[RUNS];
	int i;

	for (i = 0; i < RUNS; i++) {
		uint64_t start = now();

		step();
		times[i] = now() - start;
	}
	return median(times, RUNS);
}

static void time_switches(void)
{
	if (!must(fork())) {
		time_step(yield);
		_exit(0);
	}
	figure(time_step(yield) / 2.0, "unused.%s.switch", kernel());
	must(wait(NULL));
}

static void count_wakeups(void)
{
	long interrupts = read_field("/proc/interrupts", "LOC:");
	long switches = read_field("/proc/stat", "ctxt");

	sleep(60);
	figure(read_field("/proc/interrupts", "LOC:") - interrupts, "unused.%s.idle_interrupts",
	       kernel());
	figure(read_field("/proc/stat", "ctxt") - switches, "unused.%s.idle_switches", kernel());
}

void bench_unused(void)
{
	/* What the boot has left to do is done by then. */
	sleep(60);
	count_wakeups();

	take_turns();
	time_processes();
	figure(time_step(run_thread), "unused.%s.thread", kernel());

	fresh = mmap(NULL, RUNS * getpagesize(), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (fresh == MAP_FAILED)
		err(1, "mmap");
	figure(time_step(fault), "unused.%s.fault", kernel());
	time_switches();
	trace_thread();
}

static long run_ps(void)
{
	FILE *ps = popen("ps -eL", "r");
	char line[256];
	long lines = 0;

	while (ps && fgets(line, sizeof(line), ps))
		lines++;
	if (!ps || pclose(ps))
		errx(1, "ps failed");
	return lines;
}

/* Not the elapsed time: the guest's clock races ahead while ps waits for a host's file. */
static uint64_t children_cpu_time(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_CHILDREN, &usage));
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000ULL;
}

void bench_ps(void)
{
	uint64_t start;

	/* The first run brings ps and its libraries into memory. */
	run_ps();
	set_sysctl("threads-max", 2 * THREADS);
	start_sleepers(THREADS - 1);

	start = children_cpu_time();
	if (run_ps() < THREADS)
		errx(1, "ps did not list every thread");
	figure(children_cpu_time() - start, "unused.%s.ps", kernel());
}
