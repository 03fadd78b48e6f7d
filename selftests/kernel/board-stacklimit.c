// SPDX-License-Identifier: GPL-2.0
/* Stack limits, for one process and for the whole system. */
#include <sys/ptrace.h>
#include <sys/resource.h>

#include "depth.h"

/* Far above what any other program in the system uses. */
#define LIMIT	(1024 * KB)
#define OVER	(LIMIT + 16 * KB)
#define UNDER	(LIMIT - 16 * KB)
#define ROOM	(2 * LIMIT)

static volatile pid_t trapped;
static volatile int traps;
static volatile uintptr_t trapped_at;

static void note_trap(int signal)
{
	trapped = gettid();
	trapped_at = ADDR(&signal);
	traps++;
}

static void catch_traps(void)
{
	signal(SIGTRAP, note_trap);
}

static void limit_system(const char *action)
{
	tune(STACKMON("stacksize"), "%lu", LIMIT / KB);
	tune(STACKMON("action"), "%s", action);
	tune(STACKMON("mode"), "1");
}

static void await_line(int log, pid_t pid, pid_t tid, const char *comm)
{
	WAIT_FOR(kernel_logged(log, format("pid:%d (%s) tid:%d stack size ", pid, comm, tid)));
}

/* Be on a CPU for many ticks. */
static void linger(void)
{
	uint64_t since = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < since + 100 * MSEC)
		;
}

TEST(the_defaults_are_off_256_kb_every_tick_and_trap)
{
	if (strstr(read_text("/proc/cmdline"), "stackmon="))
		skip("booted with stackmon=");
	CHECK_STR(read_text(STACKMON("mode")), "0\n");
	CHECK_STR(read_text(STACKMON("stacksize")), "256\n");
	CHECK_STR(read_text(STACKMON("ticks")), "1\n");
	CHECK_STR(read_text(STACKMON("action")), "trap\n");
}

static void check_refused(const char *path, const char *good, const char *bad)
{
	tune(path, "%s\n", good);
	if (!write_text(path, bad))
		FAIL("%s took '%s'", path, bad);
	CHECK(errno == EINVAL || errno == ERANGE);
	CHECK_STR(read_text(path), format("%s\n", good));
}

TEST(a_bad_sysfs_value_is_refused_and_the_old_one_stays)
{
	static const char *const numbers[] = {
		"0", "-1", "12x", "\n", "1 2", "99999999999999999999",
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		check_refused(STACKMON("stacksize"), "4096", numbers[i]);
		check_refused(STACKMON("ticks"), "7", numbers[i]);
	}
	check_refused(STACKMON("mode"), "0", "on and off");
	check_refused(STACKMON("action"), "log", "kill");
	check_refused(STACKMON("action"), "trap", "logs");
}

static void change_settings_as_user(void)
{
	become(test_user(0));
	CHECK_ERRNO(write_text(STACKMON("mode"), "1"), EACCES);
	CHECK_ERRNO(write_text(STACKMON("stacksize"), "1"), EACCES);
}

TEST(only_root_changes_the_settings)
{
	run_child(change_settings_as_user);
}

TEST(the_system_limit_traps_the_thread_that_reaches_it)
{
	int log = open_kernel_log();
	pid_t tid;

	catch_traps();
	OK(prctl(PR_SET_NAME, "digger"));
	limit_system("trap");
	dig_in_thread(ROOM, UNDER, linger);
	CHECK_EQ(traps, 0);
	tid = dig_in_thread(ROOM, OVER, NULL);
	CHECK_EQ(traps, 1);
	CHECK_EQ(trapped, tid);
	CHECK_LE(trapped_at, dig_start - UNDER);
	await_line(log, getpid(), tid, "digger");
}

TEST(any_mode_but_0_is_on_and_0_is_off_again)
{
	catch_traps();
	limit_system("trap");
	tune(STACKMON("mode"), "7");
	dig_in_thread(ROOM, OVER, NULL);
	CHECK_EQ(traps, 1);
	tune(STACKMON("mode"), "0");
	dig_in_thread(2 * ROOM, OVER, linger);
	CHECK_EQ(traps, 1);
}

static void overflow_main_thread(void)
{
	OK(setrlimit(RLIMIT_CORE, &(struct rlimit) {}));
	dig(OVER, NULL);
}

TEST(without_a_handler_the_process_ends)
{
	limit_system("trap");
	CHECK_EQ(WTERMSIG(wait_status(spawn(overflow_main_thread))), SIGTRAP);
}

static void overflow_traced(void)
{
	OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	overflow_main_thread();
}

TEST(a_debugger_stops_the_thread_while_it_is_deep)
{
	int status;
	pid_t pid;

	limit_system("trap");
	pid = spawn(overflow_traced);
	status = wait_status(pid);
	CHECK(WIFSTOPPED(status));
	CHECK_EQ(WSTOPSIG(status), SIGTRAP);
	CHECK_GE(stack_of(pid).current_bytes, LIMIT);
	OK(ptrace(PTRACE_CONT, pid, NULL, NULL));
	reap(pid);
}

TEST(action_log_only_logs_the_whole_line)
{
	char *text = calloc(1, 8 * KB), *line;
	int log = open_kernel_log();
	unsigned long size;
	int len = 0;

	OK(prctl(PR_SET_NAME, "dig\nger"));
	limit_system("log");
	dig(OVER, linger);
	WAIT_FOR(read(log, text, 8 * KB - 1) > 0 && (line = strstr(text, "stack size ")));
	CHECK_HAS(text, format("pid:%d (dig", getpid()));
	CHECK(!strstr(text, "\\x0a"));
	CHECK(sscanf(line, "stack size %lu exceeds max stack size.%n", &size, &len) == 1);
	CHECK_EQ(line[len], '\n');
	CHECK_BETWEEN(size, LIMIT, OVER + 4 * PAGE);
	CHECK(!kernel_logged(log, "exceeds max stack size"));
}

static void spin_until_trapped(void)
{
	uint64_t end = now() + deadline();

	while (!traps)
		CHECK(now() < end);
	linger();
}

TEST(the_periodic_check_finds_a_thread_on_pages_that_it_had_before)
{
	catch_traps();
	dig(OVER + 64 * KB, NULL);
	tune(STACKMON("ticks"), "3");
	limit_system("trap");
	dig(OVER, spin_until_trapped);
	CHECK_EQ(trapped, getpid());
}

static void limit_system_and_sleep(void)
{
	limit_system("trap");
	WAIT_FOR(traps);
}

TEST(a_thread_that_is_already_too_deep_is_found)
{
	catch_traps();
	dig(OVER, limit_system_and_sleep);
}

TEST(each_crossing_is_reported_once)
{
	catch_traps();
	limit_system("trap");
	for (int crossing = 0; crossing < 3; crossing++) {
		traps = 0;
		dig(OVER + 100 * KB, spin_until_trapped);
		CHECK_EQ(traps, 1);
		linger();
	}
}

TEST(a_process_limit_gives_a_record_with_the_deep_call_chain)
{
	struct session *s = open_session_with(0, 4 * MB, 0);
	const struct varwatch_memory *memory;
	const struct varwatch_stack *stack;
	const struct varwatch_task *task;
	const struct varwatch_regs *regs;
	struct varwatch_record *record;
	pid_t tid;

	OK(try_limit(s, 0, 0, 96 * KB));
	tid = dig_in_thread(128 * KB, 100 * KB, NULL);
	record = EXPECT(s, STACK_LIMIT);
	stack = GET(record, STACK);
	CHECK_EQ(stack->tid, tid);
	CHECK_EQ(stack->limit_bytes, 96 * KB);
	CHECK_BETWEEN(stack->peak_bytes, 96 * KB, true_depth(stack) + PAGE);

	task = get_task(record, tid);
	CHECK(task->flags & VARWATCH_TASK_ORIGIN);
	regs = DETAIL(record, task, USER_REGS);
	memory = DETAIL(record, task, USER_STACK);
	CHECK(regs && memory);
	CHECK_BETWEEN(regs->pc - (ADDR(dig) & ~1UL), 0, 512);
	CHECK_GE(memory->addr + tail_size(memory), dig_start);
	CHECK(!poll_record(s, 0));
}

TEST(a_process_limit_without_a_session_logs)
{
	int log = open_kernel_log();

	OK(prctl(PR_SET_NAME, "digger"));
	OK(try_limit(NULL, 0, 0, LIMIT));
	await_line(log, getpid(), dig_in_thread(ROOM, OVER, NULL), "digger");
}

static void overflow_unharmed(void)
{
	dig(OVER, linger);
	CHECK_EQ(traps, 0);
}

TEST(a_process_limit_spares_other_processes)
{
	catch_traps();
	OK(try_limit(open_session(), spawn(idle), VARWATCH_LIMIT_TRAP, LIMIT));
	overflow_unharmed();
}

TEST(a_limit_ends_when_it_is_lifted_or_its_session_is_closed)
{
	struct session *lifted = open_session(), *closed = open_session();

	catch_traps();
	OK(try_limit(lifted, 0, VARWATCH_LIMIT_TRAP, LIMIT));
	OK(try_limit(closed, 0, VARWATCH_LIMIT_TRAP, LIMIT));
	OK(try_limit(lifted, 0, 0, 0));
	close_session(closed);
	overflow_unharmed();
	CHECK(!poll_record(lifted, 0));
}

TEST(each_session_is_told_at_its_own_limit)
{
	struct session *low = open_session(), *high = open_session(), *highest = open_session();
	const struct varwatch_stack *stack;

	OK(try_limit(low, 0, 0, 64 * KB));
	OK(try_limit(high, 0, 0, 128 * KB));
	OK(try_limit(highest, 0, 0, 512 * KB));
	dig_in_thread(ROOM, 200 * KB, NULL);
	stack = GET(EXPECT(low, STACK_LIMIT), STACK);
	CHECK_EQ(stack->limit_bytes, 64 * KB);
	stack = GET(EXPECT(high, STACK_LIMIT), STACK);
	CHECK_EQ(stack->limit_bytes, 128 * KB);
	CHECK(!poll_record(low, 0) && !poll_record(high, 0) && !poll_record(highest, 0));
}

ROLE(overflower)
{
	overflow_main_thread();
}

TEST(a_limit_lasts_through_exec)
{
	struct session *s = open_session();
	pid_t pid = OK(fork());

	if (!pid) {
		OK(try_limit(s, 0, VARWATCH_LIMIT_TRAP, LIMIT));
		exec_role(NULL, "overflower");
	}
	CHECK_EQ(WTERMSIG(wait_status(pid)), SIGTRAP);
	CHECK_EQ(skip_to(s, VARWATCH_RECORD_STACK_LIMIT)->pid, pid);
}

TEST(init_is_never_reported)
{
	struct session *s = open_session();
	pid_t sleeper = spawn(idle);

	/* Both sleep, so only the periodic check can find them, and it starts with init. */
	OK(try_limit(s, 1, 0, 16));
	OK(try_limit(s, sleeper, 0, 16));
	CHECK_EQ(EXPECT(s, STACK_LIMIT)->pid, sleeper);
	snapshot(s, 0);
	CHECK_EQ(s->next_seq, 3);
}

static void use_much_signal_stack(int signal)
{
	dig(OVER, linger);
}

TEST(depth_on_a_signal_stack_does_not_count)
{
	struct sigaction action = { .sa_handler = use_much_signal_stack, .sa_flags = SA_ONSTACK };
	stack_t stack = { .ss_sp = map_private(ROOM), .ss_size = ROOM };

	catch_traps();
	limit_system("trap");
	OK(sigaltstack(&stack, NULL));
	OK(sigaction(SIGUSR1, &action, NULL));
	raise(SIGUSR1);
	CHECK_EQ(traps, 0);
}

/* Last, as it uses up the lines that a process's own limit may log. */
TEST(a_user_can_neither_flood_the_log_nor_crowd_out_the_system_limit)
{
	int log = open_kernel_log(), logged = 0;
	uint64_t since = now();

	OK(prctl(PR_SET_NAME, "digger"));
	limit_system("log");
	become(test_user(0));
	OK(try_limit(NULL, 0, 0, 32 * KB));
	/* A larger stack each time, so that it is new and the crossing is a fault. */
	for (int i = 0; i < 120; i++)
		dig_in_thread((128 + 4 * i) * KB, 48 * KB, NULL);
	while (kernel_logged(log, "(digger)"))
		logged++;
	CHECK_LE(logged, most_log_entries(now() - since));
	await_line(log, getpid(), dig_in_thread(ROOM, OVER, NULL), "digger");
}
