// SPDX-License-Identifier: GPL-2.0
/* Clocks, loads and output that the benchmarks share. */
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <time.h>

#include "bench.h"

long check_errno(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

int check_varwatch(int result, const char *call)
{
	if (result < 0)
		errx(1, "%s: %s", call, varwatch_error());
	return result;
}

uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* A key's parts are separated by dots, and become a path in the JSON. */
void figure(double value, const char *key_format, ...)
{
	va_list args;

	va_start(args, key_format);
	vprintf(key_format, args);
	va_end(args);
	printf(" %.1f\n", value);
}

static int compare(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

uint64_t median(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

void set_sysctl(const char *name, long value)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	file = fopen(path, "w");
	if (!file || fprintf(file, "%ld\n", value) < 0 || fclose(file))
		err(1, "%s", path);
}

/* The number after @label in a file such as /proc/meminfo */
long read_field(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char word[64];
	long value;

	if (!file)
		err(1, "%s", path);
	while (fscanf(file, "%63s", word) == 1) {
		if (!strcmp(word, label) && fscanf(file, "%ld", &value) == 1) {
			fclose(file);
			return value;
		}
	}
	errx(1, "%s has no %s", path, label);
}

/* Returns how many equal rounds of work it did. The emulator is quickest at NOPs. */
uint64_t spin(uint64_t duration_ns)
{
	uint64_t end = now() + duration_ns, rounds = 0;
	int i;

	do {
		for (i = 0; i < 250; i++)
			asm volatile(".rept 400; nop; .endr");
		move_objects();
		rounds++;
	} while (now() < end);
	return rounds;
}

int open_event(struct perf_event_attr attr, int group)
{
	attr.size = sizeof(attr);
	return must(syscall(SYS_perf_event_open, &attr, -1, 0, group, PERF_FLAG_FD_CLOEXEC));
}

/* A perf event that an hrtimer drives */
int open_timer(struct perf_event_attr attr, uint64_t period_ns)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = period_ns;
	return open_event(attr, -1);
}

static struct {
	pthread_t *threads;
	int count;
	sem_t started, finished;
} sleepers;

static void *sleeper(void *unused)
{
	sem_post(&sleepers.started);
	sem_wait(&sleepers.finished);
	return unused;
}

/* Threads that wait on a futex, as those of an idle server do */
void start_sleepers(int count)
{
	pthread_attr_t attr;
	int i;

	sleepers.count = count;
	sleepers.threads = calloc(count, sizeof(*sleepers.threads));
	sem_init(&sleepers.started, 0, 0);
	sem_init(&sleepers.finished, 0, 0);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 64 << 10);

	for (i = 0; i < count; i++) {
		if (!sleepers.threads || pthread_create(&sleepers.threads[i], &attr, sleeper, NULL))
			errx(1, "cannot start thread %d", i);
		sem_wait(&sleepers.started);
	}
}

void stop_sleepers(void)
{
	int i;

	for (i = 0; i < sleepers.count; i++)
		sem_post(&sleepers.finished);
	for (i = 0; i < sleepers.count; i++)
		pthread_join(sleepers.threads[i], NULL);
	free(sleepers.threads);
}
