// SPDX-License-Identifier: GPL-2.0
/*
 * A small event loop with a fault to order, for the recipes in the manual:
 *
 *	server [stall | flood | corrupt]
 *
 * Without one, it serves a few requests on a worker thread and exits.
 */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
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
		usleep(5000);
	}
}
