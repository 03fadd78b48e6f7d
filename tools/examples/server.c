// SPDX-License-Identifier: GPL-2.0
/*
 * A small event loop with a fault to order, for the recipes in the manual:
 *
 *	server [stall | flood | corrupt | jitter]
 *
 * Without one, it serves a few requests on a worker thread and exits.
 */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORKER_STACK	(256 << 10)
#define FAULT_AT_BEAT	100

static volatile struct {
	unsigned long heartbeat;
} loop;

static volatile struct {
	unsigned int head, tail;
} ring;

static volatile int balance = 100;

static pthread_mutex_t settings_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long latency_us;

static __attribute__((noinline)) void wait_for_reply(void)
{
	int ends[2];
	char reply;

	if (pipe(ends) || read(ends[0], &reply, 1) < 0)
		err(1, "no reply");
}

static __attribute__((noinline)) void *refund(void *unused)
{
	balance -= 150;
	balance += 150;
	return unused;
}

static __attribute__((noinline)) int parse_nested(int levels)
{
	volatile char token[4000];

	token[0] = levels;
	return (levels ? parse_nested(levels - 1) : 0) + token[0];
}

static void *serve(void *unused)
{
	parse_nested(30);
	return unused;
}

static void *reload_settings(void *unused)
{
	pthread_mutex_lock(&settings_lock);
	usleep(300000);
	pthread_mutex_unlock(&settings_lock);
	return unused;
}

static long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void apply_settings(void)
{
	const long long start = now_us();

	pthread_mutex_lock(&settings_lock);
	pthread_mutex_unlock(&settings_lock);
	latency_us = now_us() - start;
}

static void run_worker(void *(*job)(void *))
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, WORKER_STACK);
	if (pthread_create(&thread, &attr, job, NULL))
		errx(1, "cannot start a worker");
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	pthread_t reloader;

	if (argc < 2) {
		run_worker(serve);
		return 0;
	}

	for (;; loop.heartbeat++) {
		bool faulty = loop.heartbeat >= FAULT_AT_BEAT;

		ring.head += 10;
		if (!faulty || strcmp(argv[1], "flood"))
			ring.tail = ring.head;
		if (faulty && !strcmp(argv[1], "stall"))
			wait_for_reply();
		if (faulty && !strcmp(argv[1], "corrupt"))
			run_worker(refund);
		if (loop.heartbeat == FAULT_AT_BEAT && !strcmp(argv[1], "jitter") &&
		    pthread_create(&reloader, NULL, reload_settings, NULL))
			errx(1, "cannot start a thread");
		apply_settings();
		usleep(5000);
	}
}
