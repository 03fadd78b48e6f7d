// SPDX-License-Identifier: GPL-2.0
/* When a true condition fires, what history it carries, and what it does. */
#include <sys/resource.h>

#include "calls.h"

static volatile int32_t depth;
static struct session *s;

static int start(const struct varwatch_attr *attr)
{
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	return add(s, attr);
}

static void set(int id, int value)
{
	depth = value;
	await_samples(s, id, 1);
}

TEST(a_watch_fires_once_for_each_edge)
{
	int id = start(WATCH(depth, GT, 0, .flags = EVERY_EDGE));

	for (int i = 1; i <= 3; i++) {
		set(id, i);
		CHECK_EQ(EXPECT_HIT(s, id)->value, i);
		set(id, 100);
		set(id, 0);
		CHECK_EQ(counts_of(s, id).triggers, i);
	}
	CHECK_EQ(counts_of(s, id).suppressed, 0);
}

TEST(a_condition_that_stays_true_does_not_fire_again)
{
	int id = start(WATCH(depth, EQ, 0, .holdoff_ns = MSEC));

	EXPECT_HIT(s, id);
	await_samples(s, id, 20);
	CHECK_EQ(counts_of(s, id).triggers, 1);
}

TEST(edges_in_a_hold_off_are_counted_and_sampling_goes_on)
{
	int id = start(WATCH(depth, EQ, 0, .holdoff_ns = 3600 * SEC));

	EXPECT_HIT(s, id);
	for (int i = 1; i <= 3; i++) {
		set(id, i);
		CHECK_EQ(status_of(s, id).value, i);
		set(id, 0);
	}
	CHECK_EQ(counts_of(s, id).triggers, 1);
	CHECK_EQ(counts_of(s, id).suppressed, 3);
	CHECK_EQ(totals_of(s).counts.suppressed, 3);
}

/* Fire, then make an edge in the hold-off and leave @last. Returns the first time, or 0. */
static uint64_t make_suppressed_edge(uint64_t holdoff, int last, int *id)
{
	uint64_t first;

	depth = 1;
	*id = start(WATCH(depth, GT, 0, .holdoff_ns = holdoff));
	first = EXPECT_HIT(s, *id)->time_ns;
	set(*id, 0);
	set(*id, 2);
	set(*id, last);
	return now() < first + holdoff ? first : 0;
}

static bool keep_it_true(uint64_t holdoff)
{
	const struct varwatch_hit *hit;
	int id;
	uint64_t first = make_suppressed_edge(holdoff, 3, &id);

	if (!first)
		return false;
	hit = EXPECT_HIT(s, id);
	CHECK_GE(hit->time_ns, first + holdoff);
	CHECK_EQ(hit->value, 3);
	CHECK_EQ(counts_of(s, id).suppressed, 1);
	return true;
}

TEST(a_suppressed_edge_fires_after_the_hold_off_if_still_true)
{
	with_enough_time(keep_it_true);
}

static bool make_it_false(uint64_t holdoff)
{
	int id;
	uint64_t first = make_suppressed_edge(holdoff, 0, &id);

	if (!first)
		return false;
	WAIT_FOR(now() > first + holdoff);
	await_samples(s, id, 2);
	CHECK_EQ(counts_of(s, id).triggers, 1);
	depth = 4;
	CHECK_EQ(EXPECT_HIT(s, id)->value, 4);
	return true;
}

TEST(a_suppressed_edge_is_forgotten_if_false_again)
{
	with_enough_time(make_it_false);
}

TEST(repeat_fires_after_every_hold_off_while_true)
{
	int id = start(WATCH(depth, EQ, 0, .flags = VARWATCH_F_REPEAT, .holdoff_ns = 30 * MSEC));
	uint64_t last = EXPECT_HIT(s, id)->time_ns, triggers;

	for (int i = 0; i < 4; i++) {
		uint64_t time = EXPECT_HIT(s, id)->time_ns;

		CHECK_GE(time, last + 30 * MSEC);
		last = time;
	}
	set(id, 1);
	triggers = counts_of(s, id).triggers;
	await_samples(s, id, 40);
	CHECK_EQ(counts_of(s, id).triggers, triggers);
	CHECK_EQ(counts_of(s, id).suppressed, 0);
}

TEST(the_default_hold_off_is_a_second)
{
	int id = start(WATCH(depth, EQ, 0, .flags = VARWATCH_F_REPEAT));
	uint64_t last = EXPECT_HIT(s, id)->time_ns, gap;

	/* A stalled machine makes a gap longer, never shorter. */
	do {
		gap = EXPECT_HIT(s, id)->time_ns - last;
		CHECK_GE(gap, SEC);
		last += gap;
	} while (gap > 1500 * MSEC);
}

TEST(a_one_shot_watch_fires_once_and_ends)
{
	int id = start(WATCH(depth, EQ, 0, .flags = VARWATCH_F_ONESHOT | EVERY_SAMPLE));

	EXPECT_HIT(s, id);
	EXPECT_END(s, id, ONESHOT);
	WAIT_FOR(totals_of(s).watches == 0);
	CHECK_EQ(totals_of(s).counts.triggers, 1);
	CHECK_ERRNO(try_remove(s, id), ENOENT);
}

/* The samples are in order and show each of @from..@to, and nothing else. */
static void check_ramp(const struct varwatch_sample *samples, size_t count, int from, int to)
{
	CHECK_EQ(samples[0].value, from);
	CHECK_EQ(samples[count - 1].value, to);
	for (size_t i = 1; i < count; i++) {
		CHECK_GE(samples[i].time_ns, samples[i - 1].time_ns + 1);
		CHECK_BETWEEN(samples[i].value - samples[i - 1].value, 0, 1);
	}
}

TEST(history_leads_up_to_the_sample_that_fired)
{
	int id = start(WATCH(depth, GT, 4, .history = 4096, .interval_ns = 20 * MSEC));
	const struct varwatch_sample *samples;
	const struct varwatch_hit *hit;
	size_t count;

	for (int i = 0; i <= 5; i++)
		set(id, i);
	hit = EXPECT_HIT(s, id);
	samples = tail_of(hit);
	count = tail_size(hit) / sizeof(*samples);
	CHECK_BETWEEN(count, 6, counts_of(s, id).samples);
	check_ramp(samples, count, 0, 5);
	CHECK_EQ(samples[count - 1].time_ns, hit->time_ns);
	CHECK_EQ(samples[count - 2].value, 4);
}

TEST(history_keeps_only_the_newest_samples)
{
	int id = start(WATCH(depth, GT, 1, .history = 7));
	const struct varwatch_hit *hit;

	await_samples(s, id, 10);
	depth = 1;
	await_samples(s, id, 10);
	depth = 2;
	hit = EXPECT_HIT(s, id);
	CHECK_EQ(tail_size(hit), 7 * sizeof(struct varwatch_sample));
	check_ramp(tail_of(hit), 7, 1, 2);
}

TEST(a_history_that_is_too_long_for_the_buffer_still_ends_with_the_hit)
{
	const struct varwatch_hit *hit;
	int id;

	s = open_session_with(0, VARWATCH_MIN_BUFFER, 0);
	id = add(s, WATCH(depth, GT, 0, .history = 4096));
	await_samples(s, id, VARWATCH_MIN_BUFFER / 2 / sizeof(struct varwatch_sample));
	depth = 1;
	hit = EXPECT_HIT(s, id);
	check_ramp(tail_of(hit), tail_size(hit) / sizeof(struct varwatch_sample), 0, 1);
}

TEST(status_gives_the_newest_history_that_fits)
{
	int id = start(WATCH(depth, GT, 9, .history = 8)), plain = add(s, WATCH(depth, GT, 9));
	struct varwatch_sample samples[16] = {};
	struct varwatch_status status = { .history = ADDR(samples), .nr_history = 3 };
	uint64_t since;

	await_samples(s, id, 8);
	depth = 1;
	since = now();
	await_samples(s, id, 4);
	OK(try_status(s, id, &status));
	CHECK_EQ(status.nr_history, 3);
	check_ramp(samples, 3, 1, 1);
	CHECK_BETWEEN(samples[0].time_ns, since, now());
	CHECK_EQ(samples[3].time_ns, 0);

	status.nr_history = ARRAY_SIZE(samples);
	OK(try_status(s, id, &status));
	CHECK_EQ(status.nr_history, 8);
	OK(try_status(s, plain, &status));
	CHECK_LE(status.nr_history, 1);
}

TEST(a_signal_stops_the_target_after_its_snapshot)
{
	pid_t pid = spawn(spin);
	struct varwatch_record *record;
	int status;

	start(WATCH(depth, EQ, 0, .pid = pid, .signal = SIGSTOP));
	OK(waitpid(pid, &status, WUNTRACED));
	CHECK(WIFSTOPPED(status));
	CHECK_EQ(WSTOPSIG(status), SIGSTOP);
	record = EXPECT(s, TRIGGER);
	CHECK_NE(get_task(record, pid)->state, VARWATCH_TASK_STOPPED);
}

static void abort_own_process(void)
{
	OK(setrlimit(RLIMIT_CORE, &(struct rlimit) {}));
	add(NULL, WATCH(depth, EQ, 0, .signal = SIGABRT));
	idle();
}

TEST(a_signal_ends_a_process_that_watches_itself)
{
	CHECK_EQ(WTERMSIG(wait_status(spawn(abort_own_process))), SIGABRT);
}

TEST(each_watch_of_a_tick_sends_its_own_signal)
{
	sigset_t set;
	int first, second;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGUSR2);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	start(WATCH(depth, GT, 0, .signal = SIGUSR1));
	add(s, WATCH(depth, GT, 0, .signal = SIGUSR2));
	depth = 1;
	CHECK_EQ(sigwait(&set, &first), 0);
	CHECK_EQ(sigwait(&set, &second), 0);
	CHECK_NE(first, second);
}
