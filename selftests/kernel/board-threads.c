// SPDX-License-Identifier: GPL-2.0
/* Following threads from before their first instruction to their exit, and holding them. */
#include <sys/ptrace.h>

#include "calls.h"

#define THREADS	VARWATCH_FOLLOW_THREADS
#define HOLD	(VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD)
#define FOREVER	(3600 * SEC)

static struct session *s;
static void (*job)(void);
static volatile struct {
	int go, ran, stop;
	pid_t tid;
	uintptr_t tls, frame;
} *shared;

static uintptr_t thread_pointer(void)
{
#ifdef __powerpc__
	register uintptr_t r2 __asm__("r2");

	return r2;
#else
	return ADDR(__builtin_thread_pointer());
#endif
}

static void run_job(void)
{
	WAIT_FOR(shared->go);
	job();
}

static const struct varwatch_thread *expect_start(uint32_t flags)
{
	const struct varwatch_thread *thread = GET(EXPECT(s, THREAD_START), THREAD);

	CHECK_EQ(thread->flags, flags);
	return thread;
}

static void expect_exit(pid_t tid, int status)
{
	const struct varwatch_thread *thread = GET(EXPECT(s, THREAD_EXIT), THREAD);

	CHECK_EQ(thread->tid, tid);
	CHECK_EQ(thread->wait_status, status);
}

/* Start a process, follow it, and only then let it run @fn. */
static pid_t launch(void (*fn)(void), uint32_t flags, uint64_t hold_ns)
{
	pid_t pid;

	shared = map_shared(PAGE);
	job = fn;
	pid = spawn(run_job);
	s = s ?: open_session();
	OK(try_follow(s, pid, flags, hold_ns));
	CHECK_EQ(expect_start(VARWATCH_THREAD_EXISTING)->tid, pid);
	shared->go = 1;
	return pid;
}

static void *introduce_self(void *unused)
{
	shared->tid = gettid();
	shared->tls = thread_pointer();
	shared->frame = ADDR(__builtin_frame_address(0));
	shared->ran = 1;
	return NULL;
}

static void run_one_thread(void)
{
	join(start_thread(introduce_self, NULL));
	WAIT_FOR(syscall(SYS_tgkill, getpid(), shared->tid, 0));
	_exit(42);
}

TEST(a_thread_is_seen_from_before_its_first_instruction_to_its_exit)
{
	pid_t pid = launch(run_one_thread, THREADS, 0);
	struct varwatch_record *record = EXPECT(s, THREAD_START);
	const struct varwatch_thread *thread = GET(record, THREAD);
	const struct varwatch_regs *regs = GET(record, USER_REGS);

	CHECK_EQ(wait_status(pid), 42 << 8);
	CHECK_EQ(record->pid, pid);
	CHECK_EQ(thread->tid, shared->tid);
	CHECK_EQ(thread->flags, 0);
	CHECK_EQ(thread->tls, shared->tls);
	CHECK_STR(format("%s\n", thread->comm), read_text("/proc/self/comm"));
	CHECK_BETWEEN(regs->sp - shared->frame, 1, 2 * KB);
	CHECK(find_mapping(record, pid, regs->pc));
	expect_exit(shared->tid, 0);
	expect_exit(pid, 42 << 8);
	EXPECT_END(s, 0, EXIT);
}

static void start_two_and_idle(void)
{
	start_named("one", idle);
	start_named("two", idle);
	idle();
}

TEST(every_thread_of_a_killed_process_exits_with_the_signal)
{
	pid_t pid = launch(start_two_and_idle, THREADS, 0);
	pid_t sum = pid + expect_start(0)->tid + expect_start(0)->tid;

	kill_child(pid);
	for (int i = 0; i < 3; i++) {
		const struct varwatch_thread *thread = GET(EXPECT(s, THREAD_EXIT), THREAD);

		CHECK_EQ(thread->wait_status, SIGKILL);
		sum -= thread->tid;
	}
	CHECK_EQ(sum, 0);
	EXPECT_END(s, 0, EXIT);
}

static __thread volatile int32_t counter;

static void idle_with_tls(void)
{
	introduce_self(NULL);
	idle();
}

TEST(existing_threads_are_listed_once_with_their_thread_pointer)
{
	const struct varwatch_thread *thread;

	shared = map_shared(PAGE);
	start_named("old", idle_with_tls);
	WAIT_FOR(shared->ran);
	s = open_session();
	OK(try_follow(s, 0, THREADS, 0));
	thread = expect_start(VARWATCH_THREAD_EXISTING);
	CHECK_EQ(thread->tid, getpid());
	CHECK_EQ(thread->tls, thread_pointer());
	thread = expect_start(VARWATCH_THREAD_EXISTING);
	CHECK_EQ(thread->tid, shared->tid);
	CHECK_EQ(thread->tls, shared->tls);
	CHECK_STR(thread->comm, "old");

	OK(try_follow(s, 0, THREADS | VARWATCH_FOLLOW_CHILDREN, 0));
	CHECK(!poll_record(s, 0));
}

TEST(flags_0_unsubscribes_one_session_and_not_another)
{
	struct session *other = open_session();

	shared = map_shared(PAGE);
	s = open_session();
	OK(try_follow(other, 0, THREADS, 0));
	OK(try_follow(s, 0, THREADS, 0));
	EXPECT(other, THREAD_START);
	expect_start(VARWATCH_THREAD_EXISTING);
	OK(try_follow(other, 0, 0, 0));
	join(start_thread(introduce_self, NULL));
	expect_start(0);
	expect_exit(shared->tid, 0);
	CHECK(!poll_record(other, 0));
}

static void exec_quitter(void)
{
	exec_role(NULL, "quitter");
}

static struct varwatch_record *expect_exec(pid_t pid, pid_t old_tid, uint32_t flags)
{
	struct varwatch_record *record = skip_to(s, VARWATCH_RECORD_THREAD_START);
	const struct varwatch_thread *thread = GET(record, THREAD);

	CHECK_EQ(thread->flags, VARWATCH_THREAD_EXEC | flags);
	CHECK_EQ(thread->tid, pid);
	CHECK_EQ(thread->old_tid, old_tid);
	CHECK_EQ(thread->tls, 0);
	return record;
}

TEST(exec_starts_a_thread_at_the_entry_point_and_holds_it)
{
	pid_t pid = launch(exec_quitter, HOLD, FOREVER);
	struct varwatch_record *record = expect_exec(pid, pid, VARWATCH_THREAD_HELD);
	const struct varwatch_regs *regs = GET(record, USER_REGS);
	int memory = OK(open(format("/proc/%d/mem", pid), O_RDONLY));
	long argc;

	/* No instruction has moved the stack pointer off argc. */
	OK(pread(memory, &argc, sizeof(argc), regs->sp));
	CHECK_EQ(argc, 3);
	CHECK(find_mapping(record, pid, regs->pc));
	CHECK_EQ(waitpid(pid, NULL, WNOHANG), 0);
	OK(try_release(s, pid));
	expect_exit(pid, 0);
	reap(pid);
}

TEST(a_thread_that_is_held_at_exec_has_closed_its_close_on_exec_files)
{
	int fds[2];
	char byte;
	pid_t pid;

	OK(pipe2(fds, O_CLOEXEC | O_NONBLOCK));
	pid = launch(exec_quitter, HOLD, FOREVER);
	close(fds[1]);
	expect_exec(pid, pid, VARWATCH_THREAD_HELD);
	WAIT_FOR(read(fds[0], &byte, 1) == 0);
}

static void exec_from_thread(void)
{
	start_named("execer", exec_quitter);
	idle();
}

TEST(a_thread_that_execs_takes_the_leaders_id)
{
	pid_t pid = launch(exec_from_thread, THREADS, 0), tid = expect_start(0)->tid;
	const struct varwatch_thread *leader = GET(EXPECT(s, THREAD_EXIT), THREAD);

	CHECK_EQ(leader->tid, pid);
	expect_exec(pid, tid, 0);
	expect_exit(pid, 0);
	EXPECT_END(s, 0, EXIT);
}

static void fork_one(void)
{
	CHECK_EQ(wait_status(spawn(run_one_thread)), 42 << 8);
}

TEST(children_are_not_followed_unless_asked)
{
	pid_t pid = launch(fork_one, THREADS, 0);

	expect_exit(pid, 0);
}

static void fork_two_generations(void)
{
	run_child(fork_one);
}

TEST(children_and_theirs_are_followed_on_request)
{
	pid_t pid = launch(fork_two_generations, THREADS | VARWATCH_FOLLOW_CHILDREN, 0), tids[3];

	for (int i = 0; i < 3; i++) {
		struct varwatch_record *record = EXPECT(s, THREAD_START);

		tids[i] = ((const struct varwatch_thread *)GET(record, THREAD))->tid;
		CHECK_EQ(record->pid, tids[i < 2 ? i : 1]);
	}
	expect_exit(tids[2], 0);
	expect_exit(tids[1], 42 << 8);
	EXPECT_END(s, 0, EXIT);
	expect_exit(tids[0], 0);
	EXPECT_END(s, 0, EXIT);
	expect_exit(pid, 0);
}

static pid_t held_tid;

static void check_still_held(void)
{
	/* A snapshot is a full round through the scheduler. */
	WAIT_FOR(task_state(held_tid) != 'R');
	for (int i = 0; i < 3; i++)
		OK(try_snapshot(open_session_with(0, 64 * KB, 0), 0));
	CHECK_EQ(shared->ran, 0);
}

static pid_t hold_one(uint64_t hold_ns)
{
	pid_t pid = launch(run_one_thread, HOLD, hold_ns);

	held_tid = expect_start(VARWATCH_THREAD_HELD)->tid;
	return pid;
}

TEST(a_held_thread_has_run_no_user_code)
{
	pid_t pid = launch(run_one_thread, HOLD, FOREVER);
	struct varwatch_record *start = EXPECT(s, THREAD_START), *later;
	const struct varwatch_regs *first = GET(start, USER_REGS), *regs;

	held_tid = ((const struct varwatch_thread *)GET(start, THREAD))->tid;
	check_still_held();
	later = snapshot(s, pid);
	regs = DETAIL(later, get_task(later, held_tid), USER_REGS);
	CHECK(regs);
	CHECK_EQ(regs->pc, first->pc);
	CHECK_EQ(regs->sp, first->sp);
	CHECK_NE(get_task(later, held_tid)->state, VARWATCH_TASK_BLOCKED);

	CHECK_ERRNO(try_release(s, pid), ENOENT);
	CHECK_ERRNO(try_release(open_session(), held_tid), ENOENT);
	OK(try_release(s, held_tid));
	CHECK_EQ(wait_status(pid), 42 << 8);
	CHECK_ERRNO(try_release(s, held_tid), ENOENT);
}

TEST(a_held_thread_runs_when_the_time_limit_passes)
{
	uint64_t since = now();

	hold_one(300 * MSEC);
	WAIT_FOR(shared->ran);
	CHECK_GE(now(), since + 300 * MSEC);
}

TEST(unsubscribing_releases_a_held_thread)
{
	pid_t pid = hold_one(FOREVER);

	OK(try_follow(s, pid, 0, 0));
	WAIT_FOR(shared->ran);
}

TEST(a_held_thread_can_be_killed)
{
	kill_child(hold_one(FOREVER));
	CHECK_EQ(shared->ran, 0);
}

static void on_signal(int signal)
{
	shared->ran = 1;
}

TEST(a_signal_does_not_make_a_held_thread_run_its_handler)
{
	pid_t pid;

	signal(SIGUSR1, on_signal);
	pid = hold_one(FOREVER);
	OK(syscall(SYS_tgkill, pid, held_tid, SIGUSR1));
	check_still_held();
	OK(try_release(s, 0));
	CHECK_EQ(wait_status(pid), 42 << 8);
}

TEST(a_thread_waits_for_every_session_that_holds_it)
{
	struct session *second = open_session();

	shared = map_shared(PAGE);
	s = open_session();
	OK(try_follow(s, 0, HOLD, FOREVER));
	OK(try_follow(second, 0, HOLD, FOREVER));
	start_thread(introduce_self, NULL);
	expect_start(VARWATCH_THREAD_EXISTING);
	held_tid = expect_start(VARWATCH_THREAD_HELD)->tid;
	EXPECT(second, THREAD_START);
	EXPECT(second, THREAD_START);
	OK(try_release(s, held_tid));
	check_still_held();
	OK(try_release(second, held_tid));
	WAIT_FOR(shared->ran);
}

static void *count_self(void *unused)
{
	__sync_fetch_and_add(&shared->ran, 1);
	return NULL;
}

static void monitor_parent(void)
{
	s = open_session();
	OK(try_follow(s, getppid(), HOLD, FOREVER));
	expect_start(VARWATCH_THREAD_EXISTING);
	shared->go = 1;
	for (int i = 0; i < 5; i++)
		held_tid = expect_start(VARWATCH_THREAD_HELD)->tid;
	check_still_held();
	shared->stop = 1;
	idle();
}

TEST(killing_the_monitor_releases_all_held_threads)
{
	pid_t monitor;

	shared = map_shared(PAGE);
	monitor = spawn(monitor_parent);
	WAIT_FOR(shared->go);
	for (int i = 0; i < 5; i++)
		start_thread(count_self, NULL);
	WAIT_FOR(shared->stop);
	kill_child(monitor);
	WAIT_FOR(shared->ran == 5);
}

static void *count_up(void *goal)
{
	while (counter < (long)goal)
		counter++;
	idle();
}

TEST(a_thread_local_is_watched_in_each_threads_own_copy)
{
	long offset = ADDR(&counter) - thread_pointer();
	const struct varwatch_attr *watch;
	struct varwatch_record *record;
	pid_t tids[3];

	s = open_session();
	OK(try_follow(s, 0, HOLD, FOREVER));
	expect_start(VARWATCH_THREAD_EXISTING);
	for (long i = 0; i < 3; i++) {
		struct varwatch_attr attr = *WATCH(counter, GT, 100);
		const struct varwatch_thread *thread;

		start_thread(count_up, (void *)(i == 1 ? 101 : i + 7));
		thread = expect_start(VARWATCH_THREAD_HELD);
		tids[i] = thread->tid;
		attr.addr = (uintptr_t)(thread->tls + offset);
		attr.tid = thread->tid;
		add(s, &attr);
	}
	OK(try_release(s, 0));
	record = EXPECT(s, TRIGGER);
	watch = GET(record, WATCH);
	CHECK_EQ(watch->tid, tids[1]);
	AWAIT_VALUE(s, 1, 7);
	AWAIT_VALUE(s, 3, 9);
	CHECK_EQ(totals_of(s).counts.triggers, 1);
}

static void run_one_thread_traced(void)
{
	OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	raise(SIGSTOP);
	run_one_thread();
}

TEST(a_tracer_can_follow_the_same_threads)
{
	pid_t pid = launch(run_one_thread_traced, THREADS, 0), who;
	int status, clones = 0;

	CHECK(WIFSTOPPED(wait_status(pid)));
	OK(ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACECLONE));
	OK(ptrace(PTRACE_CONT, pid, NULL, NULL));
	while ((who = OK(waitpid(-1, &status, __WALL))) != pid || WIFSTOPPED(status)) {
		clones += status >> 16 == PTRACE_EVENT_CLONE;
		if (WIFSTOPPED(status))
			OK(ptrace(PTRACE_CONT, who, NULL, NULL));
	}
	CHECK_EQ(clones, 1);
	CHECK_EQ(expect_start(0)->tid, shared->tid);
	expect_exit(shared->tid, 0);
	expect_exit(pid, 42 << 8);
}

/* Counts starts and exits until the target ends. If none is lost, they must pair up. */
static void tally(int *starts, int *exits)
{
	char *alive = calloc(1, read_number("/proc/sys/kernel/pid_max"));
	struct varwatch_record *record;

	while ((record = next_record(s))->type != VARWATCH_RECORD_WATCH_STATE) {
		const struct varwatch_thread *thread = GET(record, THREAD);
		bool is_start = record->type == VARWATCH_RECORD_THREAD_START;

		if (alive[thread->tid] == is_start)
			FAIL("thread %d %s twice", thread->tid, is_start ? "starts" : "exits");
		alive[thread->tid] = is_start;
		*(is_start ? starts : exits) += 1;
		free(record);
	}
}

static int churn_count;

static void churn(void)
{
	pthread_t threads[10];

	for (int done = 0; done < churn_count && !shared->stop; done += ARRAY_SIZE(threads)) {
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			threads[i] = start_thread(count_self, NULL);
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			join(threads[i]);
	}
}

TEST(ten_thousand_threads_give_as_many_starts_and_exits)
{
	int starts = 0, exits = 0;
	pid_t pid;

	allow_time(5 * deadline());
	shared = map_shared(PAGE);
	churn_count = 10000;
	job = churn;
	s = open_session_with(0, 16 * MB, 0);
	pid = spawn(run_job);
	OK(try_follow(s, pid, THREADS, 0));
	shared->go = 1;
	reap(pid);
	tally(&starts, &exits);
	CHECK_EQ(starts, 1 + 10000);
	CHECK_EQ(exits, 1 + 10000);
}

TEST(a_small_buffer_gives_an_exact_count_of_lost_thread_events)
{
	struct varwatch_record *record;
	int records = 0;

	churn_count = 200;
	s = open_session_with(0, VARWATCH_MIN_BUFFER, 0);
	reap(launch(churn, THREADS, 0));
	while ((record = poll_record(s, 0)))
		records += record->type != VARWATCH_RECORD_LOST;
	CHECK_GE(s->lost, 1);
	CHECK_EQ(s->lost, totals_of(s).lost);
	/* Also the first thread's exit, and the end of the process. */
	CHECK_EQ(records + s->lost, 2 * 200 + 2);
}

static void *churn_in_thread(void *unused)
{
	churn();
	return NULL;
}

static void churn_twice(void)
{
	pthread_t other = start_thread(churn_in_thread, NULL);

	churn();
	join(other);
}

TEST(attaching_amid_thread_creation_leaves_no_gap_and_no_duplicate)
{
	struct session *sessions[12];
	pid_t pid;

	shared = map_shared(PAGE);
	churn_count = INT32_MAX;
	pid = spawn(churn_twice);
	for (size_t i = 0; i < ARRAY_SIZE(sessions); i++) {
		int ran = shared->ran;

		sessions[i] = open_session_with(0, 2 * MB, 0);
		WAIT_FOR(shared->ran > ran);
		OK(try_follow(sessions[i], pid, THREADS, 0));
	}
	shared->stop = 1;
	for (size_t i = 0; i < ARRAY_SIZE(sessions); i++) {
		int starts = 0, exits = 0;

		s = sessions[i];
		tally(&starts, &exits);
		CHECK_GE(starts, 1);
		CHECK_EQ(starts, exits);
	}
}
