// SPDX-License-Identifier: GPL-2.0
/* Reading the use of stacks, once or as threads come and go. */
#include <errno.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/util.h"
#include "run.h"

/* Rows of text wait for the end, to form one table after the program's own output. */
#define MAX_WAITING_ROWS	4096

struct stack_reader {
	struct monitor *monitor;
	const struct stacks_options *own;
	uint32_t follow_flags;
	pid_t *pids;		/* the processes that are followed */
	size_t nr_pids;
	struct varwatch_record *rows[MAX_WAITING_ROWS];
	size_t nr_rows;
	struct varwatch_stack *live;	/* threads that were read as they ran */
	size_t nr_live;
	int error;		/* of the last thread that could not be read */
};

static void read_thread(pid_t tid, void *data)
{
	struct stack_reader *reader = data;
	struct varwatch_stack stack;
	int err = varwatch_get_stack(tid, &stack);

	if (err) {
		reader->error = err;
		return;
	}
	xpush(reader->live, reader->nr_live, stack);
}

static void read_process(pid_t pid, void *data)
{
	visit_threads(pid, read_thread, data);
}

static void show_live(struct stack_reader *reader)
{
	for (size_t i = 0; i < reader->nr_live; i++)
		if (reader->live[i].tid && output_stack(reader->monitor->output, &reader->live[i]))
			exit(EXIT_FAILURE);
}

static void show_present(struct stack_reader *reader)
{
	struct monitor *monitor = reader->monitor;

	if (monitor->target.pid) {
		read_process(monitor->target.pid, reader);
		if (!reader->nr_live)
			monitor_check(monitor, reader->error, "read the stacks of");
	} else {
		visit_ids("/proc", read_process, reader);
		if (!reader->nr_live)
			die(EXIT_FAILURE, "cannot read any stack: %s",
			    reader->error ? varwatch_error() : "is /proc mounted?");
	}
	monitor_start(monitor);
	show_live(reader);
}

static pid_t *find_pid(struct stack_reader *reader, pid_t pid)
{
	for (size_t i = 0; i < reader->nr_pids; i++)
		if (reader->pids[i] == pid)
			return &reader->pids[i];
	return NULL;
}

static void follow_if_child(pid_t pid, void *data)
{
	struct stack_reader *reader = data;
	struct task_stat stat;
	int err;

	if (pid == getpid() || find_pid(reader, pid) || !read_task_stat(pid, &stat) ||
	    !find_pid(reader, stat.parent))
		return;

	/* Even if it is out of reach, its own children may not be. */
	xpush(reader->pids, reader->nr_pids, pid);
	err = varwatch_subscribe(reader->monitor->session, pid, reader->follow_flags, 0);
	if (err && err != -ESRCH) {
		notice("cannot follow child process %d: %s", pid, varwatch_error());
		reader->monitor->failed = true;
	}
}

/* The kernel follows only new children. A parent goes first, so that none slips between. */
static void follow_present_children(struct stack_reader *reader)
{
	size_t known = 0;

	/* Ids wrap, so a child may be listed before its parent. */
	while (reader->follow_flags & VARWATCH_FOLLOW_CHILDREN && known < reader->nr_pids) {
		known = reader->nr_pids;
		visit_ids("/proc", follow_if_child, reader);
	}
}

static void forget_if_ended(struct stack_reader *reader, const struct varwatch_record *record)
{
	pid_t *pid = find_pid(reader, record->pid);
	struct varwatch_state state;

	if (!varwatch_find_section(record, VARWATCH_SECTION_STATE, &state, sizeof(state)) ||
	    state.state != VARWATCH_STATE_ENDED || state.reason == VARWATCH_END_EXEC)
		return;
	if (state.reason == VARWATCH_END_REVOKED && record->pid != reader->monitor->target.pid)
		notice("child process %d has become privileged, and gets no more rows; run as root",
		       record->pid);
	if (pid)
		*pid = reader->pids[--reader->nr_pids];
}

static void print_rows(struct stack_reader *reader)
{
	for (size_t i = 0; i < reader->nr_rows; i++) {
		if (output_record_to(reader->monitor->output, reader->rows[i], OUTPUT_STREAM))
			exit(EXIT_FAILURE);
		free(reader->rows[i]);
	}
	reader->nr_rows = 0;
}

static void save_row(struct stack_reader *reader, const struct varwatch_record *record)
{
	if (output_record_to(reader->monitor->output, record, OUTPUT_CAPTURE))
		exit(EXIT_FAILURE);
	if (reader->nr_rows == MAX_WAITING_ROWS)
		print_rows(reader);
	reader->rows[reader->nr_rows++] = memcpy(xmalloc(record->size), record, record->size);
}

static void take_record(struct stack_reader *reader, const struct varwatch_record *record)
{
	struct monitor *monitor = reader->monitor;

	switch (record->type) {
	case VARWATCH_RECORD_THREAD_START:
		if (!find_pid(reader, record->pid))
			xpush(reader->pids, reader->nr_pids, record->pid);
		return;
	case VARWATCH_RECORD_THREAD_EXIT:
		return;
	case VARWATCH_RECORD_WATCH_STATE:
		forget_if_ended(reader, record);
		break;
	case VARWATCH_RECORD_STACK:
		if (monitor->options->output.json)
			break;
		save_row(reader, record);
		return;
	case VARWATCH_RECORD_STACK_LIMIT:
		if (monitor_count_reached(monitor))
			return;
		monitor->counted++;
		break;
	}
	monitor_output(monitor, record);
}

/* A thread that has exited since it was read keeps only its last row. */
static void drop_live_row(struct stack_reader *reader, const struct varwatch_record *record)
{
	struct varwatch_stack stack;

	if (!varwatch_find_section(record, VARWATCH_SECTION_STACK, &stack, sizeof(stack)))
		return;
	for (size_t i = 0; i < reader->nr_live; i++)
		if (reader->live[i].tid == stack.tid && reader->live[i].top == stack.top)
			reader->live[i].tid = 0;
}

/* Threads are read before the subscriptions end, or one could exit unseen in between. */
static void show_remaining(struct stack_reader *reader)
{
	struct varwatch_session *session = reader->monitor->session;
	uint64_t read_ns = monotonic_ns();
	const struct varwatch_record *record;

	follow_present_children(reader);
	varwatch_limit_stacks(session, reader->monitor->target.pid, 0, 0);
	for (size_t i = 0; i < reader->nr_pids; i++) {
		read_process(reader->pids[i], reader);
		varwatch_subscribe(session, reader->pids[i], 0, 0);
	}

	/* Not monitor_pending(), which would leave the rows behind the last of -n. */
	while ((record = monitor_read(reader->monitor))) {
		if (record->type == VARWATCH_RECORD_THREAD_START &&
		    !find_pid(reader, record->pid)) {
			read_process(record->pid, reader);
			varwatch_subscribe(session, record->pid, 0, 0);
		}
		if (record->type == VARWATCH_RECORD_STACK && record->time_ns >= read_ns)
			drop_live_row(reader, record);
		take_record(reader, record);
	}
	print_rows(reader);
	show_live(reader);
}

static void follow(struct stack_reader *reader)
{
	struct monitor *monitor = reader->monitor;
	const struct varwatch_record *record;
	struct target *target = &monitor->target;

	/* Only its start reveals a child that outlives its parent. */
	if (reader->follow_flags & VARWATCH_FOLLOW_CHILDREN &&
	    varwatch_features() & VARWATCH_HAS_THREADS)
		reader->follow_flags |= VARWATCH_FOLLOW_THREADS;

	if (target->program)
		target_stop_at_exec(target);
	monitor_check(monitor, varwatch_subscribe(monitor->session, target->pid,
						  reader->follow_flags, 0), "follow");
	xpush(reader->pids, reader->nr_pids, target->pid);
	follow_present_children(reader);
	if (reader->own->limit)
		monitor_check(monitor, varwatch_limit_stacks(monitor->session, target->pid,
							     reader->own->limit,
							     reader->own->limit_flags),
			      "limit the stacks of");
	monitor_start(monitor);
	if (!target->program)
		notice("following the stacks of process %d", target->pid);
	target_resume(target);

	while (monitor_next(monitor, NEVER, &record) == MONITOR_RECORD)
		take_record(reader, record);
	show_remaining(reader);
}

int run_stacks(const struct options *options, const struct stacks_options *own)
{
	static struct stack_reader reader;

	reader.own = own;
	reader.follow_flags = VARWATCH_FOLLOW_STACKS;
	if (own->children)
		reader.follow_flags |= VARWATCH_FOLLOW_CHILDREN;
	reader.monitor = monitor_open(options);
	if (own->follows)
		follow(&reader);
	else
		show_present(&reader);
	return monitor_close(reader.monitor);
}
