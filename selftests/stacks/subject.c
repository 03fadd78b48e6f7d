// SPDX-License-Identifier: GPL-2.0
/*
 * usage: subject STACK_BYTES THREADS [wait]
 *
 * Runs threads called "worker", one after another, that each go 48 KiB deep and have
 * 64 KiB of thread-local storage. With "wait" it then says "ready" and waits.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NEIGHBOUR_BYTES	(64 << 20)

static __thread volatile char storage[64 << 10];

static void *work(void *unused)
{
	volatile char frame[48 << 10];

	prctl(PR_SET_NAME, "worker");
	for (size_t i = sizeof(frame); i; i -= 256)
		frame[i - 256] = 1;
	storage[0] = frame[0];
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t attr;
	pthread_t thread;

	/* The first stack is mapped right below this, and may merge with it. */
	if (mmap(NULL, NEIGHBOUR_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		 -1, 0) == MAP_FAILED)
		err(1, "mmap");
	pthread_attr_init(&attr);
	if (argc < 3 || pthread_attr_setstacksize(&attr, atol(argv[1])))
		errx(2, "usage: subject STACK_BYTES THREADS [wait]");

	for (int i = atoi(argv[2]); i; i--)
		if (pthread_create(&thread, &attr, work, NULL) || pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	if (argc > 3) {
		fprintf(stderr, "ready %d\n", getpid());
		pause();
	}
	return 0;
}
