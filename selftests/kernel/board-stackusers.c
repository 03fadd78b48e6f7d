// SPDX-License-Identifier: GPL-2.0
/* What one user does with stacks and their limits costs no other user anything. */
#include "depth.h"

#define LIMIT	(1024 * KB)
#define VAST	(512 * MB)

static volatile int32_t *stage;
static pid_t victim;

/* The pages are there before any limit is, so only the periodic check can find it. */
static void arrive_and_idle(void)
{
	*stage = 1;
	idle();
}

static void sleep_deep(void)
{
	dig(LIMIT + 64 * KB, arrive_and_idle);
}

static void start_deep_sleeper(int user)
{
	stage = map_shared(PAGE);
	victim = spawn_as(user, sleep_deep);
	WAIT_FOR(*stage && task_state(victim) == 'S');
}

static void limit_system(void)
{
	tune(STACKMON("stacksize"), "%lu", LIMIT / KB);
	tune(STACKMON("action"), "log");
	tune(STACKMON("mode"), "1");
}

static void keep_setting_limits(void)
{
	for (int i = 0; ; i++) {
		OK(try_limit(NULL, 0, 0, i % 2 ? 0 : 8 * MB));
		*stage = 2;
	}
}

static void dig_again_when_told(void)
{
	dig(LIMIT + 128 * KB, NULL);
	*stage = 1;
	WAIT_FOR(*stage == 2);
	sleep_deep();
}

TEST(a_user_who_keeps_changing_a_limit_does_not_put_off_roots_check)
{
	struct session *s = open_session();

	stage = map_shared(PAGE);
	victim = spawn(dig_again_when_told);
	WAIT_FOR(*stage);
	OK(try_limit(s, victim, 0, LIMIT));
	spawn_as(0, keep_setting_limits);
	CHECK_EQ(EXPECT(s, STACK_LIMIT)->pid, victim);
}

static void limit_victim_higher(void)
{
	struct session *s = open_session();

	OK(try_limit(s, victim, 0, LIMIT + 32 * KB));
	EXPECT(s, STACK_LIMIT);
	*stage = 2;
	idle();
}

TEST(a_thread_that_was_reported_for_a_users_limit_is_reported_for_roots_too)
{
	struct session *s = open_session();
	int log = open_kernel_log();

	start_deep_sleeper(0);
	spawn_as(0, limit_victim_higher);
	WAIT_FOR(*stage == 2);
	OK(try_limit(s, victim, 0, LIMIT));
	CHECK_EQ(EXPECT(s, STACK_LIMIT)->pid, victim);
	limit_system();
	WAIT_FOR(kernel_logged(log, format("tid:%d stack size ", victim)));
}

static noinline void leap(void)
{
	volatile char frame[LIMIT + 64 * KB];

	/* On PowerPC the first page faults before the stack pointer has moved. */
	frame[0] = 1;
	frame[PAGE] = 1;
	CHECK(frame[0]);
}

static void cross_often(void)
{
	for (int i = 0; i < 150; i++)
		run_child(leap);
}

TEST(a_user_who_keeps_reaching_the_system_limit_uses_up_nobody_elses_lines)
{
	int log = open_kernel_log();

	limit_system();
	reap(spawn_as(0, cross_often));
	for (int user = 1; user >= 0; user--) {
		victim = user ? spawn_as(user, leap) : spawn(leap);
		reap(victim);
		CHECK(kernel_logged(log, format("tid:%d stack size ", victim)));
	}
}

static void *park(void *unused)
{
	*stage = gettid();
	idle();
}

/* Reading costs the user no memory but page tables, which a measurement has to walk. */
static void start_on_vast_stack(void)
{
	char *memory = (char *)OK(mmap(NULL, VAST + PAGE, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	pthread_attr_t attr;
	pthread_t thread;

	OK(mprotect(memory, PAGE, PROT_NONE));
	memory += PAGE;
	madvise(memory, VAST, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < VAST; i += 16 * PAGE)
		CHECK(!((volatile char *)memory)[i]);
	pthread_attr_init(&attr);
	CHECK_EQ(pthread_attr_setstack(&attr, memory, VAST), 0);
	CHECK_EQ(pthread_create(&thread, &attr, park, NULL), 0);
	idle();
}

static void check_owner_sees_all(void)
{
	CHECK_LE(stack_of(*stage).peak_bytes, 4 * PAGE);
}

TEST(a_look_at_another_users_stack_walks_64_mb_and_bounds_the_rest)
{
	struct varwatch_stack stack;

	stage = map_shared(PAGE);
	spawn_as(0, start_on_vast_stack);
	WAIT_FOR(*stage);
	stack = stack_of(*stage);
	CHECK_EQ(stack.flags, VARWATCH_STACK_UPPER_BOUND);
	/* A page table is walked whole or not at all, and with 64 KiB pages one maps 512 MB. */
	CHECK_BETWEEN(stack.peak_bytes, VAST - 65 * MB, PAGE < 64 * KB ? VAST - 56 * MB : VAST);
	reap(spawn_as(0, check_owner_sees_all));
}

static void start_on_locked_stack(void)
{
	OK(mlockall(MCL_FUTURE));
	start_thread_sized(20 * MB, park, NULL);
	become(test_user(0));
	stage[1] = 1;
	idle();
}

TEST(a_look_at_another_users_stack_reads_16_mb_and_bounds_the_rest)
{
	struct varwatch_stack stack;

	stage = map_shared(PAGE);
	spawn(start_on_locked_stack);
	WAIT_FOR(stage[0] && stage[1]);
	stack = stack_of(*stage);
	CHECK_EQ(stack.flags, VARWATCH_STACK_UPPER_BOUND);
	CHECK_BETWEEN(stack.peak_bytes, 4 * MB - 4 * PAGE, 4 * MB + 4 * PAGE);
}

#if defined(__x86_64__) || defined(__aarch64__)
static void occupy_cpu_1(void)
{
	pin_to(1);
	*stage = 1;
	spin();
}

static bool switches_unnoticed(struct session *s)
{
	long long before = irq_count("Function call", 1) + irq_count("IRQ work", 1);

	OK(try_follow(s, 0, VARWATCH_FOLLOW_STACKS, 0));
	OK(try_follow(s, 0, 0, 0));
	return irq_count("Function call", 1) + irq_count("IRQ work", 1) == before;
}

/* A busy CPU gets a stray interrupt now and then, but not in every round. */
TEST(starting_and_ending_tracking_interrupts_no_other_cpu)
{
	struct session *s;
	int quiet = 0;

	need_cpus(2);
	stage = map_shared(PAGE);
	pin_to(0);
	spawn(occupy_cpu_1);
	WAIT_FOR(*stage);
	become(test_user(0));
	s = open_session();
	for (int round = 0; round < 500 && quiet < 10; round++)
		quiet += switches_unnoticed(s);
	CHECK_GE(quiet, 10);
}
#endif
