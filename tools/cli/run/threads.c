// SPDX-License-Identifier: GPL-2.0
/* Following threads, and releasing those that are held. */
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "run.h"

/* A person needs longer than a script. */
#define TERMINAL_HOLD_NS	(60 * NSEC_PER_SEC)
#define DEFAULT_HOLD_NS		(10 * NSEC_PER_SEC)
/* For a new thread to get to where it is held */
#define HOLD_DELAY_NS		(250 * NSEC_PER_MSEC)

struct follower {
	struct monitor *monitor;
	uint32_t flags;
	uint64_t hold_ns;
	int keyboard;		/* -1 once it has closed */
	pid_t *held;		/* in the order of their start; those before @first are released */
	size_t nr_held;
	size_t first;
	uint64_t search_ns;	/* when to call find_held() */
};

/* Enter is for this command, so the program that it starts must not read it. */
static int take_keyboard(void)
{
	int keyboard = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(STDIN_FILENO);
	if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
		die(EXIT_FAILURE, "cannot open /dev/null");
	return keyboard;
}

/* Input is read only while a thread waits, so that each line typed ahead releases one. */
static void update_input(struct follower *follower)
{
	if (follower->first == follower->nr_held || follower->keyboard < 0) {
		follower->first = 0;
		follower->nr_held = 0;
	}
	follower->monitor->input = follower->nr_held ? follower->keyboard : -1;
}

static void read_key(struct follower *follower)
{
	struct varwatch_session *session = follower->monitor->session;
	char key, limit[UNIT_LEN];

	if (read(follower->keyboard, &key, 1) != 1) {
		notice("no more input; each held thread runs after %s",
		       format_time(limit, follower->hold_ns));
		follower->keyboard = -1;
	} else if (key == '\n') {
		/* Pass over those that ran out of time or were killed. */
		while (follower->first < follower->nr_held)
			if (!varwatch_release(session, follower->held[follower->first++]))
				break;
	}
	update_input(follower);
}

static void add_held(struct follower *follower, pid_t tid)
{
	if (follower->keyboard < 0)
		return;
	for (size_t i = follower->first; i < follower->nr_held; i++)
		if (follower->held[i] == tid)
			return;
	notice("thread %d is held; Enter releases it", tid);
	xpush(follower->held, follower->nr_held, tid);
	update_input(follower);
}

/*
 * A held thread sleeps without counting as load, as otherwise only kernel threads do.
 * Before Linux 6.6, /proc may show that as any uninterruptible sleep.
 */
static bool is_state_of_held(char state)
{
	struct utsname kernel;

	return state == 'I' ||
	       (state == 'D' && !uname(&kernel) && strverscmp(kernel.release, "6.6") < 0);
}

static void add_if_held(pid_t tid, void *data)
{
	struct task_stat stat;

	if (read_task_stat(tid, &stat) && is_state_of_held(stat.state))
		add_held(data, tid);
}

static void find_held_if_followed(pid_t pid, void *data)
{
	struct follower *follower = data;
	struct task_stat stat;
	pid_t ancestor = pid;

	while (ancestor != follower->monitor->target.pid) {
		if (!(follower->flags & VARWATCH_FOLLOW_CHILDREN) ||
		    !read_task_stat(ancestor, &stat))
			return;
		ancestor = stat.parent;
	}
	visit_threads(pid, add_if_held, follower);
}

static void show(struct follower *follower, const struct varwatch_record *record)
{
	struct monitor *monitor = follower->monitor;
	struct varwatch_thread thread = {};

	if (varwatch_find_section(record, VARWATCH_SECTION_THREAD, &thread, sizeof(thread))) {
		/* Until its exec, a program that was started is a copy of this one. */
		if (monitor->options->program && thread.flags & VARWATCH_THREAD_EXISTING)
			return;
		monitor->counted++;
	}
	monitor_output(monitor, record);
	if (thread.flags & VARWATCH_THREAD_HELD)
		add_held(follower, thread.tid);
	if (record->type == VARWATCH_RECORD_LOST && follower->keyboard >= 0 &&
	    follower->search_ns == NEVER)
		follower->search_ns = monotonic_ns() + HOLD_DELAY_NS;
}

/* After a loss: those whose records never came. */
static void find_held(struct follower *follower)
{
	visit_ids("/proc", find_held_if_followed, follower);
	follower->search_ns = NEVER;
}

int run_threads(const struct options *options, uint32_t flags, uint64_t hold_ns)
{
	struct follower follower = {
		.flags = flags, .hold_ns = hold_ns, .keyboard = -1, .search_ns = NEVER,
	};
	const struct varwatch_record *record;
	enum monitor_event event;
	struct monitor *monitor;

	if (follower.flags & VARWATCH_FOLLOW_HOLD) {
		follower.keyboard = take_keyboard();
		if (!follower.hold_ns)
			follower.hold_ns = isatty(follower.keyboard) ? TERMINAL_HOLD_NS :
								       DEFAULT_HOLD_NS;
	}

	monitor = monitor_open(options);
	follower.monitor = monitor;
	monitor_check(monitor, varwatch_subscribe(monitor->session, monitor->target.pid,
						  follower.flags, follower.hold_ns), "follow");
	monitor_start(monitor);
	if (options->program)
		target_exec(&monitor->target);

	while ((event = monitor_next(monitor, follower.search_ns, &record)) < MONITOR_EXIT) {
		if (event == MONITOR_RECORD)
			show(&follower, record);
		else if (event == MONITOR_TIMEOUT)
			find_held(&follower);
		else
			read_key(&follower);
	}
	varwatch_subscribe(monitor->session, monitor->target.pid, 0, 0);
	follower.keyboard = -1;
	while ((record = monitor_pending(monitor)))
		show(&follower, record);
	free(follower.held);
	return monitor_close(monitor);
}
