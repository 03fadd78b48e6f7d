// SPDX-License-Identifier: GPL-2.0
/* How soon the last kernel stack is taken, by varwatch and by a reader of /proc. */
#include <fcntl.h>
#include <glob.h>

#include "bench.h"

#define RUNS		9
#define MAX_THREADS	256

/* A process of @threads threads, the caller included, with one watch */
struct varwatch_session *start_incidents(int threads, uint32_t flags)
{
	struct varwatch_session *session = open_session(flags | VARWATCH_S_CAUSES);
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

/* Its best case: the files are open already, and it knows at once that it is needed. */
static void time_proc(int threads)
{
	int files[MAX_THREADS], run, i;
	uint64_t times[RUNS];
	char text[4096];
	glob_t paths;

	start_sleepers(threads - 1);
	if (glob("/proc/self/task/*/stack", 0, NULL, &paths) || paths.gl_pathc != (size_t)threads)
		errx(1, "/proc does not list %d stacks", threads);
	for (i = 0; i < threads; i++)
		files[i] = must(open(paths.gl_pathv[i], O_RDONLY));
	globfree(&paths);

	for (run = 0; run < RUNS; run++) {
		uint64_t start = now();

		for (i = 0; i < threads; i++)
			must(pread(files[i], text, sizeof(text), 0));
		times[run] = now() - start;
	}
	for (i = 0; i < threads; i++)
		close(files[i]);
	stop_sleepers();
	figure(median(times, RUNS), "snapshot.proc.%d.last_stack", threads);
}

void bench_snapshot(void)
{
	int threads;

	map_variables();
	for (threads = 16; threads <= MAX_THREADS; threads *= 16) {
		time_varwatch("kernel", threads, false);
		time_varwatch("user", threads, true);
		time_proc(threads);
	}
}
