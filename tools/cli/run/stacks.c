// SPDX-License-Identifier: GPL-2.0
/* Reading the use of stacks, once or as threads come and go. */
#include <errno.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/util.h"
#include "run.h"

/* Rows of text wait for the end, to form one table after the program's own output. */
#define MAX_WAITING_ROWS	4096

struct survey {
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
	struct survey *survey = data;
	struct varwatch_stack stack;
	int err = varwatch_get_stack(tid, &stack);

	if (err) {
		survey->error = err;
		return;
	}
	survey->live = xgrow(survey->live, survey->nr_live, sizeof(stack));
	survey->live[survey->nr_live++] = stack;
}

static void read_process(pid_t pid, void *data)
{
	visit_threads(pid, read_thread, data);
}

static void show_live(struct survey *survey)
{
	for (size_t i = 0; i < survey->nr_live; i++)
		if (survey->live[i].tid && output_stack(survey->monitor->output, &survey->live[i]))
			exit(EXIT_FAILURE);
}

static void show_present(struct survey *survey)
{
	struct monitor *monitor = survey->monitor;

	if (monitor->target.pid) {
		read_process(monitor->target.pid, survey);
		if (!survey->nr_live)
			monitor_check(monitor, survey->error, "read the stacks of");
	} else {
		visit_ids("/proc", read_process, survey);
		if (!survey->nr_live)
			die(EXIT_FAILURE, "cannot read any stack: %s",
			    survey->error ? varwatch_error() : "is /proc mounted?");
	}
	monitor_start(monitor);
	show_live(survey);
}

static pid_t *find_pid(struct survey *survey, pid_t pid)
{
	for (size_t i = 0; i < survey->nr_pids; i++)
		if (survey->pids[i] == pid)
			return &survey->pids[i];
	return NULL;
}

static void add_pid(struct survey *survey, pid_t pid)
{
	survey->pids = xgrow(survey->pids, survey->nr_pids, sizeof(pid));
	survey->pids[survey->nr_pids++] = pid;
}

static void follow_if_child(pid_t pid, void *data)
{
	struct survey *survey = data;
	struct task_stat stat;
	int err;

	if (pid == getpid() || find_pid(survey, pid) || !read_task_stat(pid, &stat) ||
	    !find_pid(survey, stat.parent))
		return;

	/* Even if it is out of reach, its own children may not be. */
	add_pid(survey, pid);
	err = varwatch_subscribe(survey->monitor->session, pid, survey->follow_flags, 0);
	if (err && err != -ESRCH) {
		notice("cannot follow child process %d: %s", pid, varwatch_error());
		survey->monitor->failed = true;
	}
}

/* The kernel follows only new children. A parent goes first, so that none slips between. */
static void follow_present_children(struct survey *survey)
{
	size_t known = 0;

	/* Ids wrap, so a child may be listed before its parent. */
	while (survey->follow_flags & VARWATCH_FOLLOW_CHILDREN && known < survey->nr_pids) {
		known = survey->nr_pids;
		visit_ids("/proc", follow_if_child, survey);
	}
}

static void forget_if_ended(struct survey *survey, const struct varwatch_record *record)
{
	pid_t *pid = find_pid(survey, record->pid);
	struct varwatch_state state;

	if (!varwatch_find_section(record, VARWATCH_SECTION_STATE, &state, sizeof(state)) ||
	    state.state != VARWATCH_STATE_ENDED || state.reason == VARWATCH_END_EXEC)
		return;
	if (state.reason == VARWATCH_END_REVOKED && record->pid != survey->monitor->target.pid)
		notice("child process %d has become privileged, and gets no more rows; run as root",
		       record->pid);
	if (pid)
		*pid = survey->pids[--survey->nr_pids];
}

static void print_rows(struct survey *survey)
{
	for (size_t i = 0; i < survey->nr_rows; i++) {
		if (output_record_to(survey->monitor->output, survey->rows[i], OUTPUT_STREAM))
			exit(EXIT_FAILURE);
		free(survey->rows[i]);
	}
	survey->nr_rows = 0;
}

static void save_row(struct survey *survey, const struct varwatch_record *record)
{
	if (output_record_to(survey->monitor->output, record, OUTPUT_CAPTURE))
		exit(EXIT_FAILURE);
	if (survey->nr_rows == MAX_WAITING_ROWS)
		print_rows(survey);
	survey->rows[survey->nr_rows++] = memcpy(xmalloc(record->size), record, record->size);
}

static void take_record(struct survey *survey, const struct varwatch_record *record)
{
	struct monitor *monitor = survey->monitor;

	switch (record->type) {
	case VARWATCH_RECORD_THREAD_START:
		if (!find_pid(survey, record->pid))
			add_pid(survey, record->pid);
		return;
	case VARWATCH_RECORD_THREAD_EXIT:
		return;
	case VARWATCH_RECORD_WATCH_STATE:
		forget_if_ended(survey, record);
		break;
	case VARWATCH_RECORD_STACK:
		if (monitor->options->output.json)
			break;
		save_row(survey, record);
		return;
	case VARWATCH_RECORD_STACK_LIMIT:
		if (monitor_has_counted_out(monitor))
			return;
		monitor->counted++;
		break;
	}
	monitor_output(monitor, record);
}

/* A thread that has exited since it was read keeps only its last row. */
static void drop_live_row(struct survey *survey, const struct varwatch_record *record)
{
	struct varwatch_stack stack;

	if (!varwatch_find_section(record, VARWATCH_SECTION_STACK, &stack, sizeof(stack)))
		return;
	for (size_t i = 0; i < survey->nr_live; i++)
		if (survey->live[i].tid == stack.tid && survey->live[i].top == stack.top)
			survey->live[i].tid = 0;
}

/* Threads are read before the subscriptions end, or one could exit unseen in between. */
static void show_remaining(struct survey *survey)
{
	struct varwatch_session *session = survey->monitor->session;
	uint64_t read_ns = monotonic_ns();
	const struct varwatch_record *record;

	follow_present_children(survey);
	varwatch_limit_stacks(session, survey->monitor->target.pid, 0, 0);
	for (size_t i = 0; i < survey->nr_pids; i++) {
		read_process(survey->pids[i], survey);
		varwatch_subscribe(session, survey->pids[i], 0, 0);
	}

	/* Not monitor_pending(), which would leave the rows behind the last of -n. */
	while ((record = monitor_read(survey->monitor))) {
		if (record->type == VARWATCH_RECORD_THREAD_START &&
		    !find_pid(survey, record->pid)) {
			read_process(record->pid, survey);
			varwatch_subscribe(session, record->pid, 0, 0);
		}
		if (record->type == VARWATCH_RECORD_STACK && record->time_ns >= read_ns)
			drop_live_row(survey, record);
		take_record(survey, record);
	}
	print_rows(survey);
	show_live(survey);
}

static void follow(struct survey *survey)
{
	struct monitor *monitor = survey->monitor;
	const struct varwatch_record *record;
	struct target *target = &monitor->target;

	/* Only its start reveals a child that outlives its parent. */
	if (survey->follow_flags & VARWATCH_FOLLOW_CHILDREN &&
	    varwatch_features() & VARWATCH_HAS_THREADS)
		survey->follow_flags |= VARWATCH_FOLLOW_THREADS;

	if (target->program)
		target_stop_at_exec(target);
	monitor_check(monitor, varwatch_subscribe(monitor->session, target->pid,
						  survey->follow_flags, 0), "follow");
	add_pid(survey, target->pid);
	follow_present_children(survey);
	if (survey->own->limit)
		monitor_check(monitor, varwatch_limit_stacks(monitor->session, target->pid,
							     survey->own->limit,
							     survey->own->limit_flags),
			      "limit the stacks of");
	monitor_start(monitor);
	if (!target->program)
		notice("following the stacks of process %d", target->pid);
	target_resume(target);

	while (monitor_next(monitor, NEVER, &record) == MONITOR_RECORD)
		take_record(survey, record);
	show_remaining(survey);
}

int run_stacks(const struct options *options, const struct stacks_options *own)
{
	static struct survey survey;

	survey.own = own;
	survey.follow_flags = VARWATCH_FOLLOW_STACKS;
	if (own->children)
		survey.follow_flags |= VARWATCH_FOLLOW_CHILDREN;
	survey.monitor = monitor_open(options);
	if (own->follows)
		follow(&survey);
	else
		show_present(&survey);
	return monitor_close(survey.monitor);
}
