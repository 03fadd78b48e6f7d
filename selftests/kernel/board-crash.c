// SPDX-License-Identifier: GPL-2.0
/* The record of a process that dies of a signal. */
#include <setjmp.h>

#include "calls.h"

#define BAD_ADDRESS	0x120
#define HISTORY		16

static volatile int32_t depth, other;
static volatile int *volatile bad_pointer = (int *)BAD_ADDRESS;
static struct session *s;
static void (*job)(void);
static volatile struct {
	int ready, go;
	pid_t sleeper;
} *shared;

static void run_job(void)
{
	shared->sleeper = start_named("sleeper", idle);
	depth = 7;
	shared->ready = 1;
	WAIT_FOR(shared->go);
	other = 9;
	job();
}

/* Starts a process with a second thread and @count watches, and lets it run @fn. */
static pid_t launch_with(void (*fn)(void), int count, uint32_t history)
{
	pid_t pid;
	int id = 0;

	shared = map_shared(PAGE);
	job = fn;
	pid = spawn(run_job);
	WAIT_FOR(shared->ready);
	s = s ?: open_session();
	OK(try_follow(s, pid, VARWATCH_FOLLOW_CRASHES, 0));
	add(s, WATCH(other, GT, 100, .pid = pid, .interval_ns = 3600 * SEC));
	while (--count)
		id = add(s, WATCH(depth, GT, 100, .pid = pid, .history = history));
	await_samples(s, id, HISTORY);
	shared->go = 1;
	return pid;
}

static pid_t launch(void (*fn)(void))
{
	return launch_with(fn, 2, HISTORY);
}

static void check_watches(struct varwatch_record *record)
{
	const struct varwatch_hit *first = GET(record, HIT);
	const struct varwatch_hit *second = next_section(record, first, VARWATCH_SECTION_HIT);
	const struct varwatch_sample *samples = tail_of(second);

	CHECK_EQ(first->value, 9);
	CHECK_EQ(second->number, 0);
	CHECK_EQ(tail_size(second), HISTORY * sizeof(*samples));
	CHECK_EQ(samples[HISTORY - 1].value, 7);
}

static const struct varwatch_crash *expect_crash(pid_t pid, int signal, int flags)
{
	struct varwatch_record *record = EXPECT(s, CRASH);
	const struct varwatch_crash *crash = GET(record, CRASH);

	CHECK_EQ(wait_status(pid) & 0x7f, signal);
	CHECK_EQ(record->pid, pid);
	CHECK_EQ(crash->signal, signal);
	CHECK_EQ(crash->flags, flags);
	check_watches(record);
	if (flags & VARWATCH_CRASH_KILLED) {
		CHECK(!FIND(record, TASK));
	} else {
		CHECK(get_task(record, crash->tid)->flags & VARWATCH_TASK_ORIGIN);
		CHECK(tail_size(DETAIL(record, get_task(record, pid), USER_STACK)));
		CHECK(tail_size(DETAIL(record, get_task(record, shared->sleeper), USER_STACK)));
	}
	EXPECT_END(s, 0, EXIT);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
	return crash;
}

static void fault(void)
{
	*bad_pointer = 1;
}

TEST(a_fault_gives_its_address_every_thread_and_every_watch)
{
	pid_t pid = launch(fault);
	const struct varwatch_crash *crash = expect_crash(pid, SIGSEGV, VARWATCH_CRASH_FAULT);

	CHECK_EQ(crash->fault_addr, BAD_ADDRESS);
	CHECK_EQ(crash->tid, pid);
	CHECK_EQ(crash->code, SEGV_MAPERR);
}

static void call_abort(int signal)
{
	abort();
}

static void fault_into_abort(void)
{
	signal(SIGSEGV, call_abort);
	fault();
}

TEST(a_handler_that_gives_up_does_not_hide_the_fault)
{
	const struct varwatch_crash *crash;

	crash = expect_crash(launch(fault_into_abort), SIGABRT,
			     VARWATCH_CRASH_FAULT | VARWATCH_CRASH_HANDLED);
	CHECK_EQ(crash->fault_addr, BAD_ADDRESS);
	CHECK_EQ(crash->fault_signal, SIGSEGV);
}

static sigjmp_buf recovery;

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static void recover_and_abort(void)
{
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, true))
		fault();
	abort();
}

TEST(a_fault_that_was_survived_is_not_blamed_later)
{
	pid_t pid = launch(recover_and_abort);

	CHECK_EQ(expect_crash(pid, SIGABRT, 0)->sender, pid);
}

static noinline int recurse(volatile char *above)
{
	volatile char frame[1000];

	frame[0] = *above;
	return frame[0] ? recurse(frame) + frame[0] : 0;
}

static void *overflow(void *unused)
{
	return (void *)(long)recurse("x");
}

static void overflow_in_thread(void)
{
	join(start_thread_sized(256 * KB, overflow, NULL));
}

TEST(a_stack_that_has_overflowed_is_copied_from_its_end)
{
	const struct varwatch_crash *crash;
	struct varwatch_record *record;

	launch(overflow_in_thread);
	record = EXPECT(s, CRASH);
	crash = GET(record, CRASH);
	CHECK_GE(tail_size(DETAIL(record, get_task(record, crash->tid), USER_STACK)), 8 * KB);
}

static void kill_self(void)
{
	raise(SIGKILL);
}

TEST(sigkill_leaves_the_histories)
{
	expect_crash(launch(kill_self), SIGKILL, VARWATCH_CRASH_KILLED);
}

static void terminate_self(void)
{
	raise(SIGTERM);
}

TEST(other_ends_are_no_crash)
{
	CHECK_EQ(wait_status(launch(terminate_self)), SIGTERM);
	EXPECT_END(s, 0, EXIT);
}

static void *fault_in_thread(void *unused)
{
	fault();
	return NULL;
}

static void fault_twice(void)
{
	start_thread(fault_in_thread, NULL);
	fault();
}

TEST(two_threads_that_crash_give_one_record)
{
	pid_t pid = launch(fault_twice);

	CHECK(get_task(EXPECT(s, CRASH), shared->sleeper));
	CHECK_EQ(wait_status(pid) & 0x7f, SIGSEGV);
	EXPECT_END(s, 0, EXIT);
}

TEST(in_a_small_record_histories_give_way_before_watches_do)
{
	const struct varwatch_crash *crash;
	const struct varwatch_hit *hit;
	struct varwatch_record *record;

	s = open_session_with(0, 32 * KB, 0);
	launch_with(fault, 10, 1000);
	record = EXPECT(s, CRASH);
	CHECK_EQ(count_sections(record, VARWATCH_SECTION_HIT), 10);
	for_each_section(hit, record, HIT)
		CHECK(hit->id == 1 || tail_size(hit) >= HISTORY * sizeof(struct varwatch_sample));

	s = open_session_with(0, 32 * KB, 0);
	launch_with(fault, 30, 0);
	record = EXPECT(s, CRASH);
	crash = GET(record, CRASH);
	CHECK(crash->omitted_watches);
	CHECK_EQ(count_sections(record, VARWATCH_SECTION_HIT) + crash->omitted_watches, 30);
}
