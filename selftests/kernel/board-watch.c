// SPDX-License-Identifier: GPL-2.0
/* The life of a watch: adding, firing, removing, and ending with its owner or target. */
#include "calls.h"

static volatile int32_t depth;
static volatile int32_t *stage;

TEST(the_kernel_tells_its_version_and_features)
{
	long features = OK(try_call(VARWATCH_FEATURES, 0, 0, NULL));

	CHECK_EQ(try_call(VARWATCH_VERSION, 0, 0, NULL), VARWATCH_ABI_VERSION);
	CHECK_EQ(!!(features & VARWATCH_HAS_STACK), !access("/proc/stackmon", F_OK));
	CHECK(features & VARWATCH_HAS_THREADS);
}

TEST(one_bare_prctl_gives_a_report)
{
	struct varwatch_attr attr = {
		.name = "bare", .addr = (uintptr_t)&depth, .type = VARWATCH_S32,
		.op = VARWATCH_GT, .threshold = 150, .interval_ns = 1000000,
	};

	CHECK_GE(OK(prctl(PR_SET_VARWATCH, VARWATCH_ADD, &attr, sizeof(attr), 0)), 1);
	depth = getpid() + 150;
	await_report(format("  name: bare, threshold: 150, value: %d\n", depth));
}

TEST(a_watch_fires_when_the_threshold_is_crossed_and_not_before)
{
	struct session *s = open_session();
	int id = add(s, WATCH(depth, GT, 150));

	depth = 150;
	await_samples(s, id, 3);
	CHECK_EQ(counts_of(s, id).triggers, 0);
	CHECK(!poll_record(s, 0));
	depth = 151;
	CHECK_EQ(EXPECT_HIT(s, id)->value, 151);
	CHECK_EQ(counts_of(s, id).triggers, 1);
}

TEST(a_condition_that_is_true_at_the_first_sample_fires)
{
	struct session *s = open_session();

	depth = -7;
	CHECK_EQ(EXPECT_HIT(s, add(s, WATCH(depth, LT, 0)))->value, -7);
}

TEST(each_width_is_read_alone_and_extended_by_its_sign)
{
	static const int64_t expected[] = {
		[VARWATCH_U8] = 0x81, [VARWATCH_S8] = (int8_t)0x81,
		[VARWATCH_U16] = 0x8181, [VARWATCH_S16] = (int16_t)0x8181,
		[VARWATCH_U32] = 0x81818181, [VARWATCH_S32] = (int32_t)0x81818181,
		[VARWATCH_U64] = 0x8181818181818181, [VARWATCH_S64] = 0x8181818181818181,
	};
	struct session *s = open_session();
	char *end = map_private(PAGE) + PAGE;

	for (int type = VARWATCH_U8; type <= VARWATCH_S64; type++) {
		size_t size = 1 << (type - VARWATCH_U8) / 2;
		struct varwatch_attr attr = {
			.addr = ADDR(end - size), .type = type, .op = VARWATCH_NE,
		};
		int id;

		memset(end - 16, 0x55, 16);
		memset(end - size, 0x81, size);
		id = add(s, &attr);
		CHECK_EQ(EXPECT_HIT(s, id)->value, expected[type]);
		OK(try_remove(s, id));
	}
}

TEST(a_value_that_flips_sign_is_never_torn)
{
	static volatile long word = 1;
	struct varwatch_attr wide = {
		.addr = ADDR(&word), .type = sizeof(word) == 8 ? VARWATCH_S64 : VARWATCH_S32,
		.op = VARWATCH_OUTSIDE, .threshold = -1, .upper = 1, .interval_ns = 100 * USEC,
	};
	struct session *s = open_session();
	int id = add(s, &wide);

	add(s, WATCH(depth, GT, 50, .interval_ns = 100 * USEC));
	add(s, WATCH(depth, LT, -50, .interval_ns = 100 * USEC));
	while (counts_of(s, id).samples < 500) {
		for (int i = 0; i < 100000; i++) {
			depth = -1;
			word = -1;
			depth = 1;
			word = 1;
		}
	}
	CHECK_EQ(totals_of(s).counts.triggers, 0);
}

TEST(a_removed_watch_no_longer_fires_and_the_others_do)
{
	struct session *s = open_session();
	int removed = add(s, WATCH(depth, GT, 1)), kept = add(s, WATCH(depth, GT, 1));
	struct varwatch_record *record;

	OK(try_remove(s, removed));
	CHECK_ERRNO(try_remove(s, removed), ENOENT);
	depth = 2;
	record = EXPECT(s, TRIGGER);
	CHECK_EQ(count_sections(record, VARWATCH_SECTION_HIT), 1);
	CHECK_EQ(((const struct varwatch_hit *)GET(record, HIT))->id, kept);
	CHECK_EQ(totals_of(s).watches, 1);
}

TEST(ids_are_not_used_again)
{
	struct session *s = open_session();
	int first = add(s, WATCH(depth, GT, 1));

	OK(try_remove(s, first));
	CHECK_NE(add(s, WATCH(depth, GT, 1)), first);
}

TEST(remove_all_touches_only_its_own_session)
{
	struct session *a = open_session(), *b = open_session();
	int own = add(NULL, WATCH(depth, LT, 0)), kept = add(b, WATCH(depth, GT, 1));

	add(a, WATCH(depth, GT, 1));
	add(a, WATCH(depth, GT, 1, .interval_ns = 2 * MSEC));
	OK(try_call(VARWATCH_REMOVE_ALL, 0, 0, a));
	CHECK_EQ(totals_of(a).watches, 0);
	depth = 2;
	EXPECT_HIT(b, kept);
	await_samples(NULL, own, 3);
	CHECK(!poll_record(a, 0));
	CHECK_EQ(find_rows(getpid(), NULL, NULL), 2);
}

static void watch_then_remove_all(void)
{
	CHECK_ERRNO(try_remove(NULL, 1), ENOENT);
	OK(try_call(VARWATCH_REMOVE_ALL, 0, 0, NULL));
	add(NULL, WATCH(depth, GT, 1));
	CHECK_EQ(totals_of(NULL).watches, 1);
	OK(try_call(VARWATCH_REMOVE_ALL, 0, 0, NULL));
	CHECK_EQ(find_rows(getpid(), NULL, NULL), 0);
}

TEST(a_child_neither_inherits_nor_removes_its_parents_watches)
{
	int id = add(NULL, WATCH(depth, GT, 1));

	run_child(watch_then_remove_all);
	depth = 2;
	WAIT_FOR(counts_of(NULL, id).triggers == 1);
}

static void deepen_on_request(void)
{
	WAIT_FOR(*stage);
	depth = 200;
	idle();
}

TEST(another_process_is_watched_in_its_own_memory)
{
	struct session *s = open_session();
	struct varwatch_record *record;
	pid_t pid;
	int id;

	stage = map_shared(PAGE);
	pid = spawn(deepen_on_request);
	id = add(s, WATCH(depth, GT, 150, .pid = pid));
	depth = 999;
	await_samples(s, id, 2);
	*stage = 1;
	record = EXPECT(s, TRIGGER);
	CHECK_EQ(record->pid, pid);
	CHECK_EQ(((const struct varwatch_hit *)GET(record, HIT))->value, 200);
}

TEST(a_watch_without_a_session_on_another_process_ends_with_its_owner)
{
	pid_t target = getpid(), owner = OK(fork());

	if (!owner) {
		add(NULL, WATCH(depth, GT, 1, .pid = target));
		idle();
	}
	WAIT_FOR(find_rows(target, NULL, NULL) == 1);
	kill_child(owner);
	WAIT_FOR(find_rows(target, NULL, NULL) == 0);
}

TEST(closing_the_last_descriptor_removes_the_watches)
{
	struct session *s = open_session();
	int id = add(s, WATCH(depth, GT, 1)), copy = OK(dup(s->fd));

	CHECK_EQ(fcntl(s->fd, F_GETFD), FD_CLOEXEC);
	OK(close(s->fd));
	s->fd = copy;
	await_samples(s, id, 1);
	close_session(s);
	WAIT_FOR(find_rows(getpid(), NULL, NULL) == 0);
}

TEST(watches_end_when_the_target_exits)
{
	struct session *s = open_session();
	pid_t pid = spawn(idle);
	int id = add(s, WATCH(depth, GT, 1, .pid = pid));

	add(s, WATCH(depth, GT, 2, .pid = pid));
	kill_child(pid);
	EXPECT_END(s, 0, EXIT);
	CHECK_EQ(totals_of(s).watches, 0);
	CHECK_ERRNO(try_remove(s, id), ENOENT);
	CHECK(!poll_record(s, 0));
}

static void watch_then_exec(void)
{
	add(NULL, WATCH(depth, GT, 1));
	WAIT_FOR(*stage);
	exec_role(NULL, "sleeper");
}

TEST(watches_end_when_the_target_execs)
{
	struct session *s = open_session();
	pid_t pid;

	stage = map_shared(PAGE);
	pid = spawn(watch_then_exec);
	add(s, WATCH(depth, GT, 1, .pid = pid));
	WAIT_FOR(find_rows(pid, NULL, NULL) == 2);
	*stage = 1;
	EXPECT_END(s, 0, EXEC);
	WAIT_FOR(find_rows(pid, NULL, NULL) == 0);
	CHECK_NE(task_state(pid), 'Z');
}

TEST(a_failed_exec_keeps_the_watches)
{
	int id = add(NULL, WATCH(depth, GT, 1));

	CHECK_ERRNO(execl("/proc/self/status", "status", NULL), EACCES);
	await_samples(NULL, id, 2);
}

static void *add_own_watch(void *unused)
{
	return (void *)(long)add(NULL, WATCH(depth, GT, 1));
}

TEST(a_watch_outlives_the_thread_that_added_it)
{
	int id = (long)join(start_thread(add_own_watch, NULL));

	depth = 2;
	WAIT_FOR(counts_of(NULL, id).triggers == 1);
}

static void leave_a_thread_behind(void)
{
	start_named("heir", deepen_on_request);
	syscall(SYS_exit, 0);
}

TEST(a_process_whose_first_thread_has_exited_can_be_watched)
{
	struct session *s = open_session();
	pid_t pid;
	int id;

	stage = map_shared(PAGE);
	pid = spawn(leave_a_thread_behind);
	WAIT_FOR(task_state(pid) == 'Z');
	id = add(s, WATCH(depth, GT, 1, .pid = pid));
	*stage = 1;
	CHECK_EQ(EXPECT_HIT(s, id)->value, 200);
}

static void exit_on_request(void)
{
	WAIT_FOR(*stage);
}

TEST(a_watch_that_is_bound_to_a_thread_ends_with_it)
{
	struct session *s = open_session();
	int bound, unbound;

	stage = map_shared(PAGE);
	bound = add(s, WATCH(depth, GT, 1, .tid = start_named("brief", exit_on_request)));
	unbound = add(s, WATCH(depth, GT, 1));
	*stage = 1;
	EXPECT_END(s, bound, THREAD_EXIT);
	depth = 2;
	EXPECT_HIT(s, unbound);
	CHECK_EQ(totals_of(s).counts.triggers, 1);
}

TEST(status_gives_the_value_and_the_default_interval)
{
	struct session *s = open_session();
	int id = add(s, WATCH(depth, GT, 150));

	depth = -3;
	AWAIT_VALUE(s, id, -3);
	CHECK_EQ(status_of(s, id).interval_ns, MSEC);
	CHECK_GE(status_of(s, id).effective_ns, MSEC * 9 / 10);
}

TEST(samples_come_no_faster_than_the_interval)
{
	uint64_t start = now(), samples;
	int id = add(NULL, WATCH(depth, GT, 1, .interval_ns = 20 * MSEC));

	await_samples(NULL, id, 5);
	samples = counts_of(NULL, id).samples;
	CHECK_LE(samples, (now() - start) / (20 * MSEC) + 2);
}

TEST(totals_include_watches_that_are_gone)
{
	struct session *s = open_session();
	int id = add(s, WATCH(depth, EQ, 0));
	struct varwatch_totals totals;
	uint64_t samples;

	EXPECT_HIT(s, id);
	await_samples(s, id, 3);
	samples = counts_of(s, id).samples;
	OK(try_remove(s, id));
	totals = totals_of(s);
	CHECK_EQ(totals.watches, 0);
	CHECK_EQ(totals.lost, 0);
	CHECK_EQ(totals.counts.triggers, 1);
	CHECK_GE(totals.counts.samples, samples);
}

TEST(a_session_never_gets_descriptor_0)
{
	struct session *s;

	close(0);
	s = open_session();
	CHECK_GE(s->fd, 1);
	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
}
