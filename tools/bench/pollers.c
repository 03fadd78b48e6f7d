// SPDX-License-Identifier: GPL-2.0
/*
 * The peers that poll from user space. They run as real-time tasks, which is their
 * best case: each wake-up is on time and takes the scheduler's shortest path.
 */
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#define READ(address)	(*(typeof(*(address)) volatile *)(address))

#include "bench.h"
#include "by_hand.h"

static volatile struct {
	uint64_t sweeps;
	bool noticed;
	bool stop;
} *shared;

static struct load load;
static struct past past;
static struct object_past pasts[4096];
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
	const volatile int *end = next + load.count * step;

	for (; next != end; next += step)
		if (*next > THRESHOLD)
			return true;
	return false;
}

static bool sweep_in_place(void)
{
	return any_above(variable(0), SPACING / sizeof(int));
}

/* Unrolled eight times: a mix needs that, and for the other jobs it applies to the outer loop. */
static __always_inline bool sweep_job(enum job job)
{
	const struct sweep sweep = begin_sweep(&past, now());
	const int unrolled = job == JOB_MIX ? MIX_LEN : 1;
	const char *next = (const void *)object(0);
	struct object_past *next_past = pasts, *end = pasts + load.count;

	while (next_past != end) {
#pragma GCC unroll 8
		for (int i = 0; i < unrolled; i++, next += SPACING, next_past++)
			if (is_wrong(job_of(job, i), (const void *)next, next_past, &sweep))
				return true;
	}
	return false;
}

static bool sweep_with_history(void)
{
	switch (load.job) {
	case JOB_STALL:
		return sweep_job(JOB_STALL);
	case JOB_DIFF:
		return sweep_job(JOB_DIFF);
	case JOB_AGAINST:
		return sweep_job(JOB_AGAINST);
	case JOB_RATE:
		return sweep_job(JOB_RATE);
	case JOB_TERMS:
		return sweep_job(JOB_TERMS);
	case JOB_POINTER:
		return sweep_job(JOB_POINTER);
	case JOB_MIX:
		return sweep_job(JOB_MIX);
	default:
		return sweep_job(JOB_THRESHOLD);
	}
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

	for (first = 0; first < load.count; first += count) {
		count = load.count - first < IOV_MAX ? load.count - first : IOV_MAX;
		read_remote(first, count, &remote[first], count);
	}
	return any_above(copy, 1);
}

/* As if the variables were an array, which ends where the last one really is */
static bool sweep_contiguous(void)
{
	struct iovec from = {
		(int *)variable(load.count - 1) - (load.count - 1), load.count * sizeof(int)
	};
	int above = 0;

	read_remote(0, load.count, &from, 1);
	/* The rest is not what it is taken for. It is tested all the same, for what that costs. */
	for (const volatile int *next = copy; next != copy + load.count; next++)
		above = *next > THRESHOLD;
	return above;
}

static void prepare(struct load wanted)
{
	int i;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");
	load = wanted;
	memset(pasts, 0, sizeof(pasts));
	target = getpid();
	for (i = 0; i < load.count; i++)
		remote[i] = (struct iovec){ (int *)variable(i), sizeof(int) };
}

static void *run_thread(void *unused)
{
	poll_until_stopped(load.history ? sweep_with_history : sweep_in_place);
	return unused;
}

static void start_thread(struct load wanted)
{
	prepare(wanted);
	if (pthread_create(&thread, NULL, run_thread, NULL))
		errx(1, "cannot start the polling thread");
}

static void stop_thread(void)
{
	shared->stop = true;
	pthread_join(thread, NULL);
}

static void start_process(struct load wanted, bool (*sweep)(void))
{
	prepare(wanted);
	fflush(stdout);
	process = must(fork());
	if (!process) {
		poll_until_stopped(sweep);
		_exit(0);
	}
}

static void start_scattered(struct load wanted)
{
	start_process(wanted, sweep_scattered);
}

static void start_contiguous(struct load wanted)
{
	start_process(wanted, sweep_contiguous);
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
