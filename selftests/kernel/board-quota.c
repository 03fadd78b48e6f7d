// SPDX-License-Identifier: GPL-2.0
/* Floors, quotas and system-wide limits: the excess is refused and the rest goes on. */
#include "calls.h"

static volatile int32_t depth;
static volatile int32_t counters[64];

static struct session *open_small(void)
{
	return open_session_with(VARWATCH_S_NO_USER_STACKS, 64 * KB, 0);
}

TEST(all_64_counters_work_and_the_excess_over_the_quota_is_refused)
{
	const struct varwatch_hit *hit;
	struct session *s;
	int ids[64], hits = 0;

	tune(SYSCTL("max_user_watches"), "64");
	become(test_user(0));
	s = open_session();
	for (int i = 0; i < 64; i++)
		ids[i] = add(s, WATCH(counters[i], GT, 0));
	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0)), EDQUOT);
	for (int i = 0; i < 64; i++)
		counters[i] = i + 1;
	while (hits < 64) {
		struct varwatch_record *record = EXPECT(s, TRIGGER);

		for_each_section(hit, record, HIT) {
			CHECK_BETWEEN(hit->value, 1, 64);
			CHECK_EQ(hit->id, ids[hit->value - 1]);
			ids[hit->value - 1] = 0;
			hits++;
		}
	}
	OK(try_remove(s, 1));
	add(s, WATCH(depth, GT, 0));
}

static void add_over_quota(void)
{
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0)), EDQUOT);
	CHECK_ERRNO(try_add(open_small(), WATCH(depth, GT, 0)), EDQUOT);
}

static void add_two(void)
{
	add(NULL, WATCH(depth, GT, 0));
	add(open_small(), WATCH(depth, GT, 0));
}

static void add_two_and_idle(void)
{
	add_two();
	idle();
}

static void add_two_and_be_refused(void)
{
	WAIT_FOR(try_add(NULL, WATCH(depth, GT, 0)) > 0);
	WAIT_FOR(try_add(NULL, WATCH(depth, GT, 0)) > 0);
	add_over_quota();
}

TEST(a_quota_covers_all_of_a_users_sessions_and_processes_and_no_one_elses)
{
	pid_t holder;

	tune(SYSCTL("max_user_watches"), "2");
	holder = spawn_as(0, add_two_and_idle);
	WAIT_FOR(find_rows(holder, NULL, NULL) == 2);
	reap(spawn_as(0, add_over_quota));
	reap(spawn_as(1, add_two));
	add_two();
	add_two();
	kill_child(holder);
	reap(spawn_as(0, add_two_and_be_refused));
}

static void add_over_quota_in_user_namespace(void)
{
	if (unshare(CLONE_NEWUSER))
		skip("no user namespaces");
	add_over_quota();
}

TEST(a_user_namespace_gives_no_new_quota)
{
	tune(SYSCTL("max_user_watches"), "2");
	become(test_user(0));
	add_two();
	run_child(add_over_quota_in_user_namespace);
}

TEST(a_user_has_a_quota_of_distinct_intervals)
{
	int last = 0;

	tune(SYSCTL("max_user_intervals"), "3");
	become(test_user(0));
	for (int i = 1; i <= 3; i++)
		last = add(NULL, WATCH(depth, GT, 0, .interval_ns = i * SEC));
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .interval_ns = 4 * SEC)), EDQUOT);
	add(NULL, WATCH(depth, GT, 0, .interval_ns = 2 * SEC));
	OK(try_remove(NULL, last));
	add(NULL, WATCH(depth, GT, 0, .interval_ns = 4 * SEC));
}

TEST(buffers_and_history_are_charged_to_the_user)
{
	struct varwatch_session_attr attr = { .buffer_bytes = 512 * KB };
	struct session *s;
	int count = 0;

	tune(SYSCTL("max_user_kb"), "1200");
	become(test_user(0));
	s = open_session_with(0, 512 * KB, 0);
	CHECK_ERRNO(try_struct(VARWATCH_OPEN, &attr, NULL), EDQUOT);
	while (try_add(s, WATCH(depth, GT, 0, .history = VARWATCH_MAX_HISTORY)) > 0)
		CHECK_LE(++count, 3);
	CHECK_EQ(errno, EDQUOT);
	CHECK_GE(count, 1);
	add(s, WATCH(depth, GT, 0));
	close_session(s);
	WAIT_FOR(try_struct(VARWATCH_OPEN, &attr, NULL) > 0);
}

static void grant_kb(int kb)
{
	OK(seteuid(0));
	OK(write_text(SYSCTL("max_user_kb"), format("%d", kb)));
	OK(seteuid(test_user(0)));
}

TEST(a_subscription_and_a_waiting_snapshot_are_charged_to_the_user_too)
{
	struct varwatch_session_attr attr = { .buffer_bytes = 64 * KB };
	struct session s;
	int kb = 64;

	tune(SYSCTL("max_user_kb"), "0");
	OK(setresuid(test_user(0), test_user(0), 0));
	while ((s.fd = try_struct(VARWATCH_OPEN, &attr, NULL)) < 0)
		grant_kb(kb++);
	CHECK_ERRNO(try_follow(&s, 0, VARWATCH_FOLLOW_THREADS, 0), EDQUOT);
	while (try_follow(&s, 0, VARWATCH_FOLLOW_THREADS, 0))
		grant_kb(kb++);
	CHECK_ERRNO(try_snapshot(&s, 0), EDQUOT);
	grant_kb(kb + 8);
	for (int i = 0; i < 10; i++)
		OK(try_snapshot(&s, 0));
}

TEST(the_system_wide_limits_bind_root_too)
{
	int first;

	tune(SYSCTL("max_watches"), "3");
	tune(SYSCTL("max_intervals"), "2");
	first = add(NULL, WATCH(depth, GT, 0));
	add(NULL, WATCH(depth, GT, 0, .interval_ns = SEC));
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .interval_ns = 2 * SEC)), ENOSPC);
	add(open_small(), WATCH(depth, GT, 0, .interval_ns = SEC));
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0)), ENOSPC);
	await_samples(NULL, first, 1);
	OK(try_remove(NULL, first));
	add(NULL, WATCH(depth, GT, 0, .interval_ns = 2 * SEC));
}

static void check_floor(uint64_t floor)
{
	uint64_t since = now(), samples;
	int id = add(NULL, WATCH(depth, GT, 0, .interval_ns = 1));

	await_samples(NULL, id, 5);
	CHECK_EQ(status_of(NULL, id).interval_ns, 1);
	CHECK_GE(status_of(NULL, id).effective_ns, floor * 9 / 10);
	samples = counts_of(NULL, id).samples;
	CHECK_LE(samples, (now() - since) / floor + 2);
	OK(try_remove(NULL, id));
}

static void check_user_floor(void)
{
	check_floor(read_number(SYSCTL("min_user_interval_ns")));
}

TEST(a_short_interval_is_raised_to_the_floor)
{
	CHECK_EQ(read_number(SYSCTL("min_interval_ns")), 10 * USEC);
	CHECK_EQ(read_number(SYSCTL("min_user_interval_ns")), MSEC);
	check_floor(10 * USEC);
	reap(spawn_as(0, check_user_floor));
	tune(SYSCTL("min_user_interval_ns"), "%llu", 30 * MSEC);
	reap(spawn_as(0, check_user_floor));
	tune(SYSCTL("min_interval_ns"), "%llu", 20 * MSEC);
	check_floor(20 * MSEC);
}

TEST(a_bad_sysctl_value_is_refused_and_the_old_one_stays)
{
	static const char *const bad[][2] = {
		{ SYSCTL("min_interval_ns"), "1999" }, { SYSCTL("min_user_interval_ns"), "0" },
		{ SYSCTL("cpu_budget_percent"), "0" }, { SYSCTL("cpu_budget_percent"), "51" },
		{ SYSCTL("max_watches"), "-1" }, { SYSCTL("max_user_kb"), "many" },
		{ SYSCTL("unprivileged"), "2" }, { SYSCTL("thread_priority"), "100" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		long long old = read_number(bad[i][0]);

		tune(bad[i][0], "%lld", old);
		CHECK_ERRNO(write_text(bad[i][0], bad[i][1]), EINVAL);
		CHECK_EQ(read_number(bad[i][0]), old);
	}
	become(test_user(0));
	CHECK_ERRNO(write_text(SYSCTL("max_user_watches"), "99999"), EACCES);
}

/* How many of varwatch's kernel threads there are at this priority, or with -1 at any. */
static int count_kernel_threads(int priority)
{
	pid_t threads[] = {
		find_kernel_thread("varwatch/pages"), find_kernel_thread("varwatch/snap"),
	};
	struct sched_param param;
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		if (threads[i] && !sched_getparam(threads[i], &param))
			count += priority < 0 || param.sched_priority == priority;
	return count;
}

TEST(there_is_no_kernel_thread_while_varwatch_is_unused)
{
	struct session *s = open_small();

	CHECK_GE(count_kernel_threads(-1), 1);
	close_session(s);
	WAIT_FOR(!count_kernel_threads(-1));
}

static void flood(void)
{
	struct session *s = open_session();

	for (int i = 0; i < 200; i++)
		add(s, WATCH(depth, EQ, 0, .flags = EVERY_SAMPLE,
			     .interval_ns = (1 + i % 8) * MSEC));
	for (;;)
		free(next_record(s));
}

TEST(a_user_who_floods_starves_neither_root_nor_another_user)
{
	pid_t flooder = spawn_as(0, flood);
	struct session *s = open_small();

	WAIT_FOR(find_rows(flooder, NULL, NULL) == 200);
	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
	become(test_user(1));
	s = open_small();
	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
}

TEST(the_kernel_threads_run_at_the_priority_of_the_sysctl)
{
	struct session *s = open_small();

	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
	CHECK_GE(count_kernel_threads(-1), 1);
	CHECK_EQ(count_kernel_threads(98), count_kernel_threads(-1));
	tune(SYSCTL("thread_priority"), "37");
	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
	CHECK_EQ(count_kernel_threads(37), count_kernel_threads(-1));
}
