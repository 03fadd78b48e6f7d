// SPDX-License-Identifier: GPL-2.0
/* Following processes through fork, exec and exit, holding them, and finding them by name. */
#include "calls.h"

#define PROCESSES	VARWATCH_FOLLOW_PROCESSES
#define HOLDING		(PROCESSES | VARWATCH_FOLLOW_HOLD_FORK | VARWATCH_FOLLOW_HOLD_EXEC)
#define HELD		VARWATCH_PROCESS_HELD
#define FOUND		(VARWATCH_PROCESS_HELD | VARWATCH_PROCESS_DISCOVERED)
#define FOREVER		(3600 * SEC)
#define NAME		"sought-after"

static struct session *s;
static void (*job)(void);
static volatile struct {
	int go, ran;
} *shared;

static void run_job(void)
{
	WAIT_FOR(shared->go);
	job();
}

static pid_t launch(void (*fn)(void), uint32_t flags, uint64_t hold_ns)
{
	pid_t pid;

	shared = map_shared(PAGE);
	job = fn;
	pid = spawn(run_job);
	s = open_session();
	OK(try_follow(s, pid, flags, hold_ns));
	shared->go = 1;
	return pid;
}

static const struct varwatch_process *expect_step(int event, int flags)
{
	const struct varwatch_process *step = GET(skip_to(s, VARWATCH_RECORD_PROCESS), PROCESS);

	CHECK_EQ(step->event, event);
	CHECK_EQ(step->flags, flags);
	return step;
}

static void await_hold(pid_t tid)
{
	/* Linux 5 shows a sleep that is no load as idle only if it is not killable. */
	char held = is_linux_since(6, 0) ? 'I' : 'D';

	WAIT_FOR(task_state(tid) == held);
}

ROLE(exits_with_5)
{
	_exit(5);
}

static void run_and_exec(void)
{
	shared->ran = 1;
	exec_role("/proc/self/exe", "exits_with_5");
}

static void fork_one_that_execs(void)
{
	CHECK_EQ(wait_status(spawn(run_and_exec)), 5 << 8);
}

TEST(a_child_is_held_at_its_fork_and_at_its_exec)
{
	pid_t pid = launch(fork_one_that_execs, HOLDING, FOREVER);
	const struct varwatch_process *step = expect_step(VARWATCH_PROCESS_FORK, HELD);
	pid_t child = step->tid;

	CHECK_EQ(step->parent, pid);
	await_hold(child);
	CHECK(!shared->ran);
	OK(try_release(s, child));

	CHECK_EQ(expect_step(VARWATCH_PROCESS_EXEC, HELD)->tid, child);
	await_hold(child);
	OK(try_release(s, child));
	CHECK_EQ(expect_step(VARWATCH_PROCESS_EXIT, 0)->wait_status, 5 << 8);
	CHECK_EQ(expect_step(VARWATCH_PROCESS_EXIT, 0)->tid, pid);
	reap(pid);
}

static void protect_pages(void)
{
	static char own[2 * 64 * KB] = { 1 };
	void *page = (void *)((ADDR(own) + PAGE - 1) & -PAGE);

	OK(mprotect(map_private(PAGE), PAGE, PROT_READ));
	shared->ran = 1;
	OK(mprotect(page, PAGE, PROT_READ));
	shared->ran = 2;
	OK(mprotect(page, PAGE, PROT_READ));
}

TEST(a_process_is_held_once_as_it_seals_its_own_data)
{
	pid_t pid = launch(protect_pages, PROCESSES | VARWATCH_FOLLOW_HOLD_LOADED, FOREVER);

	expect_step(VARWATCH_PROCESS_LOADED, HELD);
	await_hold(pid);
	CHECK_EQ(shared->ran, 1);
	OK(try_release(s, pid));
	expect_step(VARWATCH_PROCESS_EXIT, 0);
	reap(pid);
}

static void count_run(void)
{
	shared->ran++;
}

static void fork_three(void)
{
	run_child(count_run);
	run_child(count_run);
	WAIT_FOR(shared->go == 2);
	run_child(count_run);
}

TEST(a_monitor_that_is_stuck_costs_one_wait)
{
	pid_t pid = launch(fork_three, HOLDING, 100 * MSEC);

	WAIT_FOR(shared->ran == 2);
	expect_step(VARWATCH_PROCESS_FORK, HELD);
	expect_step(VARWATCH_PROCESS_EXIT, 0);
	expect_step(VARWATCH_PROCESS_FORK, 0);
	expect_step(VARWATCH_PROCESS_EXIT, 0);
	OK(try_release(s, 0));
	shared->go = 2;
	expect_step(VARWATCH_PROCESS_FORK, HELD);
	reap(pid);
}

static void spawn_like_system(void)
{
	if (!vfork())
		_exit(0);
}

TEST(a_child_in_its_parents_memory_is_not_held)
{
	reap(launch(spawn_like_system, HOLDING, FOREVER));
	expect_step(VARWATCH_PROCESS_FORK, VARWATCH_PROCESS_VFORK);
}

static int try_discover(const char *name)
{
	struct varwatch_discover attr = { .flags = PROCESSES, .hold_ns = FOREVER };

	strcpy(attr.names[1], name);
	return try_struct(VARWATCH_DISCOVER, &attr, s);
}

static void take_name(void)
{
	OK(prctl(PR_SET_NAME, NAME));
}

static void take_longer_name(void)
{
	OK(prctl(PR_SET_NAME, NAME "2"));
}

static void exec_again(void)
{
	exec_role("/proc/self/exe", "exits_with_5");
}

TEST(a_process_is_found_by_its_name_and_goes_on_when_the_session_closes)
{
	pid_t pid;

	s = open_session();
	OK(try_discover(NAME));
	run_child(take_longer_name);
	CHECK(!poll_record(s, 0));

	pid = OK(fork());
	if (!pid) {
		close(s->fd);
		take_name();
		_exit(0);
	}
	CHECK_EQ(expect_step(VARWATCH_PROCESS_NAMED, FOUND)->tid, pid);
	await_hold(pid);
	close_session(s);
	reap(pid);
}

TEST(a_process_is_found_by_its_programs_file)
{
	pid_t pid;

	s = open_session();
	OK(try_discover("board-proce*"));
	pid = spawn(exec_again);
	CHECK_EQ(expect_step(VARWATCH_PROCESS_EXEC, FOUND)->tid, pid);
	OK(try_release(s, pid));
	CHECK_EQ(wait_status(pid), 5 << 8);
}

static void take_name_undumpable(void)
{
	OK(prctl(PR_SET_DUMPABLE, 0));
	take_name();
}

static void discover_as_user(void)
{
	pid_t pid;

	s = open_session();
	OK(try_discover(NAME));
	shared->ran = 1;
	WAIT_FOR(shared->go);
	run_child(take_name_undumpable);
	CHECK(!poll_record(s, 0));

	pid = spawn(take_name);
	CHECK_EQ(expect_step(VARWATCH_PROCESS_NAMED, FOUND)->tid, pid);
	OK(try_release(s, pid));
	reap(pid);
}

TEST(only_a_process_that_the_watcher_may_ptrace_is_found)
{
	pid_t watcher;

	shared = map_shared(PAGE);
	watcher = spawn_as(0, discover_as_user);
	WAIT_FOR(shared->ran);
	run_child(take_name);
	reap(spawn_as(1, take_name));
	shared->go = 1;
	reap(watcher);
}

TEST(bad_requests_are_refused)
{
	struct varwatch_discover attr = { .flags = VARWATCH_FOLLOW_THREADS | PROCESSES };

	s = open_session();
	CHECK_ERRNO(try_follow(s, 0, VARWATCH_FOLLOW_HOLD_FORK, 0), EINVAL);
	CHECK_ERRNO(try_struct(VARWATCH_DISCOVER, &attr, s), EINVAL);
	attr.flags = PROCESSES;
	CHECK_ERRNO(try_struct(VARWATCH_DISCOVER, &attr, NULL), EBADF);
	memset(attr.names[0], 'x', sizeof(attr.names[0]));
	CHECK_ERRNO(try_struct(VARWATCH_DISCOVER, &attr, s), ENAMETOOLONG);
	OK(try_discover(NAME));
	CHECK_ERRNO(try_discover(NAME), EEXIST);
}
