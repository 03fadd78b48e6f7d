// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "subject.h"

#define STACK_BYTES	(128 * 1024)
#define DEEP_BYTES	(100 * 1024)

static __thread volatile int counter;
static volatile int owner;
static volatile struct { unsigned int head, tail; } ring;
static sem_t turn;

pthread_t start_thread(void *(*job)(void *), long arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	if (pthread_create(&thread, &attr, job, (void *)arg))
		errx(1, "cannot create a thread");
	return thread;
}

static void introduce(const char *name)
{
	prctl(PR_SET_NAME, name);
	fprintf(stderr, "%s is %ld\n", name, syscall(SYS_gettid));
}

static void *count_to(void *value)
{
	introduce((long)value > 100 ? "high" : "low");
	counter = (long)value;
	await_samples();
	return NULL;
}

void count_per_thread(void)
{
	pthread_join(start_thread(count_to, 50), NULL);
	pthread_join(start_thread(count_to, 500), NULL);
	pthread_join(start_thread(count_to, 60), NULL);
	counter = 1;
	await_samples();
}

static void pin(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot run on CPU %d", cpu);
}

static void *poll_ring(void *unused)
{
	pin(1);
	introduce("poller");
	sem_post(&turn);
	for (;;)
		if (ring.tail != ring.head)
			ring.tail++;
	return unused;
}

static noinline void hog_cpu(volatile int *spinning)
{
	struct sched_param priority = { .sched_priority = 50 };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	introduce("hog");
	pin(1);
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority))
		errx(1, "cannot become a real-time task");
	for (;;)
		*spinning = 1;
}

void starve_poller(void)
{
	volatile int *spinning = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	pin(0);
	sem_init(&turn, 0, 0);
	start_thread(poll_ring, 0);
	sem_wait(&turn);
	if (!fork())
		hog_cpu(spinning);
	while (!*spinning)
		usleep(1000);
	ring.head += 1000;
}

static noinline int recurse(uintptr_t top)
{
	volatile char frame[1024];

	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = 1;
	if (top - (uintptr_t)frame < DEEP_BYTES)
		frame[0] = recurse(top);
	return frame[0];
}

static void *dive(void *unused)
{
	introduce("diver");
	recurse((uintptr_t)&unused);
	return NULL;
}

void go_deep(void)
{
	pthread_join(start_thread(dive, 0), NULL);
}

/* The value is wrong for one instruction. */
static noinline void *corrupt(void *value)
{
	sem_wait(&turn);
	introduce((long)value == 1 ? "early" : "late");
	owner = (long)value;
	owner = 0;
	return NULL;
}

void write_from_threads(void)
{
	pthread_t early;

	sem_init(&turn, 0, 0);
	early = start_thread(corrupt, 1);
	await_cue();
	sem_post(&turn);
	pthread_join(early, NULL);
	await_cue();
	sem_post(&turn);
	pthread_join(start_thread(corrupt, 2), NULL);
}

static void *work(void *unused)
{
	introduce("worker");
	return unused;
}

void start_threads(void)
{
	for (int i = 0; i < 2; i++)
		pthread_join(start_thread(work, 0), NULL);
}
