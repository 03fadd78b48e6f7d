// SPDX-License-Identifier: GPL-2.0
/*
 * The peers that poll from user space. They run as real-time tasks, which is their
 * best case: each wake-up is on time and takes the scheduler's shortest path.
 */
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "bench.h"

static volatile struct {
	uint64_t sweeps;
	bool noticed;
	bool stop;
} *shared;

static int nr_variables;
static pid_t target, process;
static pthread_t thread;
static struct iovec remote[MAX_VARIABLES];
static int copy[MAX_VARIABLES];

static void poll_until_stopped(bool (*sweep)(void))
{
	struct sched_param param = { .sched_priority = 1 };
	uint64_t due = now();

	must(sched_setscheduler(0, SCHED_FIFO, &param));
	while (!shared->stop) {
		struct timespec until;

		if (sweep())
			shared->noticed = true;
		shared->sweeps++;

		due += ((now() - due) / INTERVAL_NS + 1) * INTERVAL_NS;
		until.tv_sec = due / SECOND;
		until.tv_nsec = due % SECOND;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	}
}

static bool any_above(const volatile int *next, int step)
{
	const volatile int *end = next + nr_variables * step;

	for (; next != end; next += step)
		if (*next > THRESHOLD)
			return true;
	return false;
}

static bool sweep_in_place(void)
{
	return any_above(variable(0), SPACING / sizeof(int));
}

static void read_remote(int first, int count, const struct iovec *from, int iovecs)
{
	struct iovec to = { &copy[first], count * sizeof(int) };

	if (process_vm_readv(target, &to, 1, from, iovecs, 0) != (ssize_t)to.iov_len)
		err(1, "process_vm_readv");
}

static bool sweep_scattered(void)
{
	int first, count;

	for (first = 0; first < nr_variables; first += count) {
		count = nr_variables - first < IOV_MAX ? nr_variables - first : IOV_MAX;
		read_remote(first, count, &remote[first], count);
	}
	return any_above(copy, 1);
}

/* As if the variables were an array, which ends where the last one really is */
static bool sweep_contiguous(void)
{
	struct iovec from = {
		(int *)variable(nr_variables - 1) - (nr_variables - 1), nr_variables * sizeof(int)
	};

	read_remote(0, nr_variables, &from, 1);
	return any_above(copy, 1);
}

static void prepare(int count)
{
	int i;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");
	nr_variables = count;
	target = getpid();
	for (i = 0; i < count; i++)
		remote[i] = (struct iovec){ (int *)variable(i), sizeof(int) };
}

static void *run_thread(void *unused)
{
	poll_until_stopped(sweep_in_place);
	return unused;
}

static void start_thread(int count)
{
	prepare(count);
	if (pthread_create(&thread, NULL, run_thread, NULL))
		errx(1, "cannot start the polling thread");
}

static void stop_thread(void)
{
	shared->stop = true;
	pthread_join(thread, NULL);
}

static void start_process(int count, bool (*sweep)(void))
{
	prepare(count);
	fflush(stdout);
	process = must(fork());
	if (!process) {
		poll_until_stopped(sweep);
		_exit(0);
	}
}

static void start_scattered(int count)
{
	start_process(count, sweep_scattered);
}

static void start_contiguous(int count)
{
	start_process(count, sweep_contiguous);
}

static void stop_process(void)
{
	shared->stop = true;
	must(waitpid(process, NULL, 0));
}

static uint64_t sweeps(void)
{
	return shared->sweeps;
}

static bool has_noticed(void)
{
	return shared->noticed;
}

const struct sampler thread_sampler = {
	"thread", start_thread, sweeps, NULL, has_noticed, stop_thread
};

const struct sampler scattered_sampler = {
	"readv_scattered", start_scattered, sweeps, NULL, has_noticed, stop_process
};

const struct sampler contiguous_sampler = {
	"readv_contiguous", start_contiguous, sweeps, NULL, has_noticed, stop_process
};
