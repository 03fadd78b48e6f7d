// SPDX-License-Identifier: GPL-2.0
/* How soon the last kernel stack is taken, by varwatch and by a reader of /proc. */
#include <dirent.h>
#include <fcntl.h>

#include "bench.h"

#define RUNS	9

/* A process of @threads threads, the caller included, with one watch */
struct varwatch_session *start_incidents(int threads, uint32_t flags)
{
	struct varwatch_session *session = open_session(flags);
	struct varwatch_attr attr = VARWATCH_IF_CHANGED(*variable(0));

	attr.flags = VARWATCH_F_NO_HOLDOFF;
	attr.interval_ns = INTERVAL_NS;
	start_sleepers(threads - 1);
	add_watches(session, attr, 1);
	spin(10 * MS);
	return session;
}

const struct varwatch_record *cause_incident(struct varwatch_session *session)
{
	*variable(0) ^= 1;
	return next_trigger(session);
}

void stop_incidents(struct varwatch_session *session)
{
	varwatch_close(session);
	stop_sleepers();
}

/* A task's time is taken after its stack. */
static uint64_t last_stack_time(const struct varwatch_record *record, int threads, int type)
{
	const struct varwatch_section *section = NULL;
	struct varwatch_task task = {};
	uint64_t last = 0;
	int stacks = 0;

	while ((section = varwatch_next_section(record, section))) {
		if (section->type == VARWATCH_SECTION_TASK)
			varwatch_section_struct(section, &task, sizeof(task));
		if (section->type == VARWATCH_SECTION_KERNEL_STACK && task.time_ns > last)
			last = task.time_ns;
		stacks += section->type == type && (task.flags & VARWATCH_TASK_TARGET);
	}
	/* The caller may have been caught in user mode, with no kernel stack. */
	if (stacks < threads - 1)
		errx(1, "a snapshot of %d threads has only %d stacks", threads, stacks);
	return last;
}

static void time_varwatch(const char *name, int threads, bool user_stacks)
{
	int type = user_stacks ? VARWATCH_SECTION_USER_STACK : VARWATCH_SECTION_KERNEL_STACK;
	uint64_t to_stack[RUNS], to_reader[RUNS];
	struct varwatch_session *session;
	int i;

	session = start_incidents(threads, user_stacks ? 0 : VARWATCH_S_NO_USER_STACKS);
	for (i = 0; i < RUNS; i++) {
		const struct varwatch_record *record = cause_incident(session);
		uint64_t arrived = now();
		struct varwatch_hit hit;

		if (!varwatch_find_section(record, VARWATCH_SECTION_HIT, &hit, sizeof(hit)))
			errx(1, "a trigger has no hit");
		to_stack[i] = last_stack_time(record, threads, type) - hit.time_ns;
		to_reader[i] = arrived - hit.time_ns;
		usleep(100000);
	}
	stop_incidents(session);
	figure(median(to_stack, RUNS), "snapshot.%s.%d.last_stack", name, threads);
	figure(median(to_reader, RUNS), "snapshot.%s.%d.delivered", name, threads);
}

static void read_proc_stacks(void)
{
	DIR *tasks = opendir("/proc/self/task");
	char path[300], text[4096];
	struct dirent *entry;
	int fd;

	if (!tasks)
		err(1, "/proc/self/task");
	while ((entry = readdir(tasks))) {
		if (entry->d_name[0] == '.')
			continue;
		strcpy(stpcpy(path, entry->d_name), "/stack");
		fd = must(openat(dirfd(tasks), path, O_RDONLY));
		must(read(fd, text, sizeof(text)));
		close(fd);
	}
	closedir(tasks);
}

/* Its best case: cached names, and no time spent on noticing that it is needed */
static void time_proc(int threads)
{
	uint64_t times[RUNS];
	int i;

	start_sleepers(threads - 1);
	for (i = 0; i < RUNS; i++) {
		uint64_t start = now();

		read_proc_stacks();
		times[i] = now() - start;
	}
	stop_sleepers();
	figure(median(times, RUNS), "snapshot.proc.%d.last_stack", threads);
}

void bench_snapshot(void)
{
	int threads;

	map_variables();
	for (threads = 16; threads <= 256; threads *= 16) {
		time_varwatch("kernel", threads, false);
		time_varwatch("user", threads, true);
		time_proc(threads);
	}
}
