// SPDX-License-Identifier: GPL-2.0
/* Watches through CPU hotplug, freezing, the OOM killer and failing allocations. */
#include <sys/ptrace.h>

#include "calls.h"
#include "cgroup.h"

#define HOLD	(VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD)

static volatile int32_t depth;
static volatile int32_t other;
static volatile int32_t *stage;
static struct session *s;

TEST(sampling_and_snapshots_go_on_as_a_cpu_comes_and_goes)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";
	struct session *busy = open_session();
	int ids[4], period = 3;

	need_cpus(2);
	s = open_session();
	tune(online, "1");
	add(busy, WATCH(other, EQ, 0, .flags = VARWATCH_F_REPEAT, .holdoff_ns = 20 * MSEC));
	spawn(spin);
	for (int round = 0; round < 3; round++) {
		const struct varwatch_system *system;

		/* Timers of their own, started from the CPU that is to go. */
		pin_to(1);
		for (int i = 0; i < 4; i++)
			ids[i] = add(s, WATCH(depth, LT, 0, .interval_ns = ++period * MSEC));
		for (int up = 0; up <= 1; up++) {
			OK(write_text(online, up ? "1" : "0"));
			for (int i = 0; i < 4; i++)
				await_samples(s, ids[i], 2);
			system = GET(snapshot(s, 0), SYSTEM);
			CHECK_EQ(system->cpus, nr_cpus() - !up);
		}
	}
}

static void *note_run(void *unused)
{
	*stage = 2;
	return NULL;
}

static void start_thread_on_request(void)
{
	WAIT_FOR(*stage);
	join(start_thread(note_run, NULL));
}

static pid_t hold_a_thread(void)
{
	pid_t pid;

	stage = map_shared(PAGE);
	pid = spawn(start_thread_on_request);
	s = open_session();
	OK(try_follow(s, pid, HOLD, 3600 * SEC));
	EXPECT(s, THREAD_START);
	*stage = 1;
	EXPECT(s, THREAD_START);
	return pid;
}

static void check_held_until_released(pid_t pid)
{
	snapshot(s, pid);
	CHECK_EQ(*stage, 1);
	OK(try_release(s, 0));
	reap(pid);
}

static void read_forever(void)
{
	struct session *own = open_session();

	FAIL("read() gave %zd: %m", read(own->fd, own->buffer, own->room));
}

static void freeze_for_a_second(void)
{
	/* The second is a delay loop, which a busy host can miscalibrate on the other CPUs. */
	pin_to(0);
	tune("/sys/module/suspend/parameters/pm_test_delay", "1");
	write_afterwards("/sys/power/pm_test", "none");
	OK(write_text("/sys/power/pm_test", "freezer"));
	OK(write_text("/sys/power/state", "freeze"));
}

TEST(the_time_for_which_the_machine_is_frozen_is_no_stall)
{
	uint64_t since = now();

	s = open_session();
	add(s, WATCH(depth, UNCHANGED, 0, .duration_ns = 800 * MSEC));
	add(s, WATCH(depth, EQ, 0, .duration_ns = 800 * MSEC, .interval_ns = 3 * MSEC));
	freeze_for_a_second();
	/* If both fire at one tick, they share a record. */
	for (int hits = 0; hits < 2;) {
		struct varwatch_record *record = EXPECT(s, TRIGGER);

		CHECK_GE(record->time_ns, since + 1800 * MSEC);
		hits += count_sections(record, VARWATCH_SECTION_HIT);
	}
}

TEST(the_machine_can_be_frozen_with_watches_readers_and_a_held_thread)
{
	pid_t pid = hold_a_thread();
	struct session *busy = open_session();
	int id = add(busy, WATCH(depth, EQ, 0, .flags = VARWATCH_F_REPEAT,
				 .holdoff_ns = 50 * MSEC));

	start_named("reader", read_forever);
	freeze_for_a_second();
	await_samples(busy, id, 2);
	check_held_until_released(pid);
}

TEST(a_held_thread_can_be_frozen_with_its_cgroup_and_stays_held)
{
	pid_t pid = hold_a_thread();
	const struct varwatch_task *task;
	struct varwatch_record *record;

	enter_cgroup(pid);
	tune(CGROUP("cgroup.freeze"), "1");
	WAIT_FOR(strstr(read_text(CGROUP("cgroup.events")), "frozen 1"));
	record = snapshot(s, pid);
	task = get_task(record, pid);
	CHECK_EQ(task->state, VARWATCH_TASK_STOPPED);
	OK(write_text(CGROUP("cgroup.freeze"), "0"));
	WAIT_FOR(strstr(read_text(CGROUP("cgroup.events")), "frozen 0"));
	check_held_until_released(pid);
}

static void watch_new_pages(void)
{
	for (;;) {
		volatile int32_t *var = memset(map_private(64 * KB), 1, 64 * KB);

		try_add(NULL, WATCH(*var, GT, 0, .history = 1024, .interval_ns = 10 * MSEC));
	}
}

static void exhaust_memory(void)
{
	WAIT_FOR(*stage);
	start_named("eater", watch_new_pages);
	watch_new_pages();
}

TEST(a_target_is_oom_killed_while_it_adds_watches)
{
	s = open_session();
	for (int round = 0; round < 2; round++) {
		pid_t pid;

		stage = map_shared(PAGE);
		pid = spawn(exhaust_memory);
		enter_cgroup(pid);
		tune(CGROUP("memory.max"), "6M");
		tune(CGROUP("memory.swap.max"), "0");
		add(s, WATCH(depth, GT, 0, .pid = pid));
		*stage = 1;
		CHECK_EQ(wait_status(pid), SIGKILL);
		EXPECT_END(s, 0, EXIT);
		WAIT_FOR(!find_rows(pid, NULL, NULL));
	}
}

static void add_until_refused(void)
{
	WAIT_FOR(*stage);
	while (try_add(NULL, WATCH(depth, GT, 0, .history = VARWATCH_MAX_HISTORY)) > 0)
		;
	_exit(errno);
}

TEST(a_cgroups_limit_refuses_a_history_and_kills_nobody)
{
	pid_t pid;

	stage = map_shared(PAGE);
	pid = spawn(add_until_refused);
	enter_cgroup(pid);
	tune(CGROUP("memory.max"), "6M");
	*stage = 1;
	CHECK_EQ(wait_status(pid), ENOMEM << 8);
}

static void watch_and_be_held(void)
{
	add(NULL, WATCH(depth, GT, 0));
	WAIT_FOR(*stage);
	/* In Linux 5.15, a lone thread that stops at its exit does not count as exiting yet. */
	start_named("second", idle);
	OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	raise(SIGSTOP);
}

/* process_mrelease() does the OOM reaper's work, where a notifier may not block. */
TEST(a_target_whose_memory_is_reaped_becomes_unreadable)
{
	int id, pidfd;
	pid_t pid;

	if (syscall(SYS_process_mrelease, -1, 0) && errno == ENOSYS)
		skip("no process_mrelease(), as before Linux 5.15");
	stage = map_shared(PAGE);
	s = open_session();
	depth = -7;
	pid = spawn(watch_and_be_held);
	pidfd = OK(syscall(SYS_pidfd_open, pid, 0));
	id = add(s, WATCH(depth, GE, 0, .pid = pid));
	*stage = 1;
	CHECK(WIFSTOPPED(wait_status(pid)));
	AWAIT_VALUE(s, id, -7);

	/* It stops again on its way out, with its memory and its watches still there. */
	OK(ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACEEXIT));
	OK(ptrace(PTRACE_CONT, pid, NULL, NULL));
	CHECK_EQ(wait_status(pid) >> 16, PTRACE_EVENT_EXIT);
	OK(syscall(SYS_process_mrelease, pidfd, 0));
	/* Long enough for the page to be fetched from the program's file, if it ever were */
	WAIT_FOR(counts_of(s, id).unreadable > 300);
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

TEST(a_session_is_charged_to_the_memory_cgroup)
{
	long long before;

	enter_cgroup(getpid());
	before = read_number(CGROUP("memory.current"));
	open_session_with(0, 8 * MB, 0);
	CHECK_GE(read_number(CGROUP("memory.current")), before + 7 * MB);
}

static long (*operation)(void);
static int nth;

static int inject_failure(void)
{
	int fd = OK(open("/proc/thread-self/fail-nth", O_RDWR));

	OK(dprintf(fd, "%d", nth));
	return fd;
}

/* Returns whether there were @nth allocations, so that one has failed. */
static bool stop_injecting(int fd)
{
	char left[16] = "";

	OK(pread(fd, left, sizeof(left) - 1, 0));
	OK(write(fd, "0", 1));
	return !atoi(left);
}

/* Run @fn in one new process after another, until it exits with 1 for want of allocations. */
static void fail_allocations_from(int first, void (*fn)(void))
{
	int status = 0;

	for (nth = first; !status; nth++)
		status = wait_status(spawn(fn));
	CHECK_EQ(status, 1 << 8);
}

static void fail_each_allocation(void (*fn)(void))
{
	tune("/sys/kernel/debug/failslab/ignore-gfp-wait", "N");
	tune("/sys/kernel/debug/failslab/verbose", "0");
	fail_allocations_from(1, fn);
	CHECK_GE(nth, 3);
}

/*
 * How many allocations a fork makes varies from one to the next, so a pass can
 * step over the one that sets @stage. That is among the last.
 */
static void fail_until_staged(void (*fn)(void))
{
	stage = map_shared(PAGE);
	allow_time(3 * deadline());
	fail_each_allocation(fn);
	for (int pass = 0; pass < 30 && !*stage; pass++)
		fail_allocations_from(nth > 20 ? nth - 20 : 1, fn);
	CHECK(*stage);
}

static void operate_without_memory(void)
{
	bool injected;
	int fd, error;

	s = open_session_with(0, 64 * KB, 0);
	start_named("second", idle);
	fd = inject_failure();
	error = operation() < 0 ? errno : 0;
	injected = stop_injecting(fd);
	if (error) {
		CHECK_EQ(error, ENOMEM);
		CHECK_EQ(totals_of(s).watches + totals_of(NULL).watches, 0);
		OK(operation());
	}
	_exit(!injected);
}

static void check_unwinds(long (*fn)(void))
{
	operation = fn;
	fail_each_allocation(operate_without_memory);

	/* Nothing stays charged: the only place in the system is free. */
	tune(SYSCTL("max_watches"), "1");
	tune(SYSCTL("max_intervals"), "1");
	WAIT_FOR(try_add(NULL, WATCH(depth, GT, 0, .interval_ns = 77 * MSEC)) > 0);
}

#define UNWINDS(name, call)						\
	static long try_##name##_once(void)				\
	{								\
		return call;						\
	}								\
	TEST(a_failed_allocation_unwinds_in_##name)			\
	{								\
		check_unwinds(try_##name##_once);			\
	}

static struct varwatch_session_attr small = { .buffer_bytes = VARWATCH_MIN_BUFFER };

UNWINDS(open, try_struct(VARWATCH_OPEN, &small, NULL))
UNWINDS(a_plain_watch, try_add(NULL, WATCH(depth, GT, 0)))
UNWINDS(a_full_watch, try_add(s, WATCH(depth, INCREASED, 1, .duration_ns = SEC, .history = 8,
				       .flags = VARWATCH_F_DIFF, SECOND(*(int32_t *)&errno),
				       .tid = gettid())))
UNWINDS(a_watch_with_pointers, try_add(s, WATCH(depth, GT, 0, .nr_pointers = 1,
						.pointer_size = 4, .anchor = ADDR(&errno),
						.anchor2 = ADDR(stdin))))
UNWINDS(an_exact_watch, try_add(s, WATCH(depth, GT, 0, SECOND(other),
					 .flags = VARWATCH_F_EXACT | VARWATCH_F_DIFF)))
UNWINDS(a_snapshot, try_snapshot(s, 0))
UNWINDS(a_subscription, try_follow(s, 0, HOLD | VARWATCH_FOLLOW_STACKS, 0))
UNWINDS(a_stack_limit, try_limit(NULL, 0, 0, MB))

static int store_and_leave(void *unused)
{
	depth = 1;
	return 0;
}

/* A new thread's store is caught, or the session is told that it may not be. */
static void start_thread_without_memory(void)
{
	char *stack = map_private(64 * KB);
	struct varwatch_record *record;
	int id, tid, fd;
	bool injected;

	s = open_session();
	id = add(s, WATCH(depth, GT, 0, .flags = VARWATCH_F_EXACT));
	fd = inject_failure();
	tid = clone(store_and_leave, stack + 64 * KB,
		    CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, NULL);
	injected = stop_injecting(fd);
	if (tid > 0) {
		record = next_record(s);
		if (record->type != VARWATCH_RECORD_TRIGGER) {
			const struct varwatch_state *state = GET(record, STATE);

			CHECK_EQ(state->id, id);
			CHECK_EQ(state->reason, VARWATCH_END_NO_BREAKPOINT);
			*stage = 1;
		}
	}
	_exit(!injected);
}

TEST(an_exact_watch_that_cannot_cover_a_new_thread_ends_and_says_so)
{
	fail_until_staged(start_thread_without_memory);
}

static void fork_without_memory(void)
{
	bool injected;
	pid_t pid;
	int fd;

	s = open_session();
	OK(try_follow(s, 0, HOLD | VARWATCH_FOLLOW_CHILDREN, MSEC));
	EXPECT(s, THREAD_START);
	fd = inject_failure();
	pid = fork();
	if (!pid)
		_exit(0);
	injected = stop_injecting(fd);
	if (pid > 0) {
		reap(pid);
		CHECK(poll_record(s, 0));
		*stage |= s->lost;
	}
	_exit(!injected);
}

TEST(a_child_that_cannot_be_followed_is_counted_as_lost)
{
	fail_until_staged(fork_without_memory);
}
