// SPDX-License-Identifier: GPL-2.0
/* A watch fires when the program is at fault, and neither misses that nor invents it. */
#include <sys/ptrace.h>
#include <sys/time.h>

#include "calls.h"

#define STALL	(30 * MSEC)

static volatile int32_t beat;
static volatile int32_t *stage;
static struct session *s;

static void check_stall_counts_from_now(int id, void (*let_go)(pid_t), pid_t tid)
{
	const struct varwatch_hit *hit;
	uint64_t since = now();

	WAIT_FOR(now() > since + 3 * STALL);
	await_samples(s, id, 2);
	CHECK_EQ(counts_of(s, id).triggers, 0);
	since = now();
	let_go(tid);
	hit = GET(skip_to(s, VARWATCH_RECORD_TRIGGER), HIT);
	CHECK_GE(hit->time_ns, since + STALL);
}

static void stop_for_tracer(void)
{
	OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	OK(raise(SIGSTOP));
	idle();
}

static void detach(pid_t pid)
{
	OK(ptrace(PTRACE_DETACH, pid, NULL, NULL));
}

TEST(a_stall_does_not_count_while_the_watcher_has_the_program_stopped)
{
	pid_t pid = spawn(stop_for_tracer);

	CHECK(WIFSTOPPED(wait_status(pid)));
	s = open_session();
	check_stall_counts_from_now(add(s, WATCH(beat, UNCHANGED, 0, .pid = pid,
						 .duration_ns = STALL)), detach, pid);
}

static void start_thread_on_request(void)
{
	WAIT_FOR(*stage);
	start_named("held", idle);
	idle();
}

static void release(pid_t tid)
{
	OK(try_release(s, tid));
}

TEST(a_hold_time_does_not_count_while_the_session_holds_the_thread)
{
	pid_t pid, tid;

	stage = map_shared(PAGE);
	pid = spawn(start_thread_on_request);
	s = open_session();
	OK(try_follow(s, pid, VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD, 3600 * SEC));
	EXPECT(s, THREAD_START);
	*stage = 1;
	tid = ((const struct varwatch_thread *)GET(EXPECT(s, THREAD_START), THREAD))->tid;
	check_stall_counts_from_now(add(s, WATCH(beat, EQ, 0, .pid = pid, .tid = tid,
						 .duration_ns = STALL)), release, tid);
}

TEST(a_program_that_somebody_else_has_stopped_is_stalled)
{
	pid_t pid = spawn(idle);

	OK(kill(pid, SIGSTOP));
	OK(waitpid(pid, NULL, WUNTRACED));
	s = open_session();
	EXPECT_HIT(s, add(s, WATCH(beat, UNCHANGED, 0, .pid = pid, .duration_ns = STALL)));
}

static void set_state(int id, int32_t value)
{
	beat = value;
	await_samples(s, id, 1);
}

/* Reports 1, and within the hold-off goes on to 2 and @last. Returns the first time, or 0. */
static uint64_t change_in_hold_off(uint64_t holdoff, int32_t last, int *id)
{
	uint64_t first;

	beat = 0;
	s = open_session();
	*id = add(s, WATCH(beat, CHANGED, 0, .holdoff_ns = holdoff));
	beat = 1;
	first = EXPECT_HIT(s, *id)->time_ns;
	set_state(*id, 2);
	set_state(*id, last);
	return now() < first + holdoff ? first : 0;
}

static bool end_in_another_state(uint64_t holdoff)
{
	const struct varwatch_hit *hit;
	int id;
	uint64_t first = change_in_hold_off(holdoff, 3, &id);

	if (!first)
		return false;
	hit = EXPECT_HIT(s, id);
	CHECK_GE(hit->time_ns, first + holdoff);
	CHECK_EQ(hit->value, 3);
	CHECK_EQ(hit->old_value, 2);
	CHECK_EQ(hit->number, 2);
	return true;
}

TEST(a_change_within_the_hold_off_is_reported_after_it)
{
	with_enough_time(end_in_another_state);
}

static bool end_in_the_reported_state(uint64_t holdoff)
{
	int id;
	uint64_t first = change_in_hold_off(holdoff, 1, &id);

	if (!first)
		return false;
	WAIT_FOR(now() > first + holdoff);
	await_samples(s, id, 2);
	CHECK_EQ(counts_of(s, id).triggers, 1);
	return true;
}

TEST(a_change_that_is_undone_within_the_hold_off_is_not)
{
	with_enough_time(end_in_the_reported_state);
}

TEST(a_large_step_is_a_rise_or_a_fall_and_no_wrap)
{
	static volatile uint16_t level = 40000;
	int up, down;

	s = open_session();
	up = add(s, WATCH(level, INCREASED, 1000, .duration_ns = 600 * SEC));
	down = add(s, WATCH(level, DECREASED, 1000, .duration_ns = 600 * SEC));
	await_samples(s, down, 1);
	level = 0;
	EXPECT_HIT(s, down);
	CHECK_EQ(counts_of(s, up).triggers, 0);
	level = 40000;
	EXPECT_HIT(s, up);
}

static void stall_without_page_table_entry(volatile int32_t *var)
{
	int id;

	*var = 100;
	s = open_session();
	id = add(s, WATCH(*var, UNCHANGED, 0, .duration_ns = 300 * MSEC, .flags = EVERY_SAMPLE));
	OK(madvise((void *)var, PAGE, MADV_DONTNEED));
	for (uint64_t since = now(); EXPECT_HIT(s, id)->time_ns < since;)
		;
}

TEST(a_stall_in_shared_memory_fires_after_the_page_was_unmapped)
{
	stall_without_page_table_entry(map_shared(PAGE));
}

TEST(what_another_process_writes_is_seen_after_the_page_was_unmapped)
{
	int fd = make_file(PAGE), id;
	int32_t *var = (void *)OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0));

	s = open_session();
	id = add(s, WATCH(*var, EQ, 9));
	OK(madvise(var, PAGE, MADV_DONTNEED));
	OK(pwrite(fd, &(int32_t) { 9 }, sizeof(*var), 0));
	EXPECT_HIT(s, id);
}

TEST(a_page_that_was_given_back_is_not_brought_in_again)
{
	volatile int32_t *vars[] = { map_private(PAGE), map_shared(PAGE) };
	static const int advice[] = { MADV_DONTNEED, MADV_REMOVE };
	uint64_t since;
	int id;

	s = open_session();
	for (size_t i = 0; i < ARRAY_SIZE(vars); i++) {
		*vars[i] = 1;
		id = add(s, WATCH(*vars[i], EQ, 0));
		OK(madvise((void *)vars[i], PAGE, advice[i]));
	}
	since = now();
	WAIT_FOR(now() > since + 300 * MSEC);
	await_unreadable(s, id);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
}

static volatile int ticks;

static void tick(int signal)
{
	ticks++;
}

/* Exits with 1 if no signal came during the call. */
static void add_under_timer(void)
{
	struct sigaction action = { .sa_handler = tick, .sa_flags = SA_RESTART };
	struct itimerval timer = { { 0, 2000 }, { 0, 2000 } };
	char *area = map_private(2000 * PAGE);
	int before;

	/* The first watch locks every mapping, which takes longer than a period. */
	for (int i = 0; i < 2000; i += 2)
		OK(mprotect(area + i * PAGE, PAGE, PROT_READ));
	OK(sigaction(SIGALRM, &action, NULL));
	OK(setitimer(ITIMER_REAL, &timer, NULL));
	before = ticks;
	add(NULL, WATCH(beat, GT, 0));
	_exit(ticks == before);
}

TEST(the_first_watch_of_a_process_is_not_interrupted_by_its_timer)
{
	for (int interrupted = 0; interrupted < 5;)
		interrupted += !wait_status(spawn(add_under_timer));
}

static void wake_often(void)
{
	for (;;)
		usleep(50);
}

static bool is_idle_cpus_waiter(struct varwatch_record *record, pid_t tid)
{
	const struct varwatch_task *task;

	for_each_section(task, record, TASK)
		if (task->state == VARWATCH_TASK_RUNNING && task->cpu == 0)
			return false;
	return get_task(record, tid)->state == VARWATCH_TASK_RUNNABLE;
}

TEST(a_thread_that_waits_only_for_the_snapshot_thread_is_marked)
{
	pid_t tid = start_named("waker", wake_often), snapshotter;
	struct varwatch_record *record;

	s = open_session();
	snapshotter = find_kernel_thread("varwatch/snap");
	pin_task(tid, 0);
	pin_task(snapshotter, 0);
	pin_to(nr_cpus() - 1);
	add(s, WATCH(beat, EQ, 0, .flags = VARWATCH_F_REPEAT, .holdoff_ns = 20 * MSEC));
	for (int seen = 0; seen < 3;) {
		record = EXPECT(s, TRIGGER);
		if (is_idle_cpus_waiter(record, tid)) {
			CHECK(get_task(record, tid)->flags & VARWATCH_TASK_CPU_FREE);
			seen++;
		}
	}
	unpin_task(snapshotter);
}
