// SPDX-License-Identifier: GPL-2.0
/* What one user does costs neither root nor another user an incident. */
#include "calls.h"

#define QUOTA	1024

static volatile int32_t depth;

/* The caller stays root, and lends a user's identity to one call at a time. */
#define AS_USER(nth, call) ({					\
	OK(setresuid(test_user(nth), test_user(nth), 0));	\
	__auto_type result_ = (call);				\
	OK(setresuid(0, 0, 0));					\
	OK(prctl(PR_SET_DUMPABLE, 1));				\
	result_;						\
})

static struct session *open_lean(void)
{
	return open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
}

/* Rates of floats are the dearest condition. Returns the session. */
static struct session *fill_quota(int intervals)
{
	struct session *s = open_lean();
	static volatile float level;

	for (int i = 0; i < QUOTA; i++)
		add(s, WATCH(level, INCREASED, f32_bits(10), .duration_ns = SEC,
			     .interval_ns = MSEC + i % intervals));
	return s;
}

/* Of the next 300 samples that a watch takes or misses, the percentage taken */
static int percent_taken(struct session *s, int id)
{
	struct varwatch_counts before = counts_of(s, id), after;

	WAIT_FOR((after = counts_of(s, id)).samples >= before.samples + 300 ||
		 after.overruns >= before.overruns + 30000);
	after.samples -= before.samples;
	return 100 * after.samples / (after.samples + after.overruns - before.overruns);
}

/* A busy host costs samples too, so this tells only a share from next to nothing. */
TEST(a_user_at_the_quota_leaves_root_and_a_modest_user_their_samples)
{
	struct session *root = open_lean(), *modest = AS_USER(1, open_lean()), *greedy;
	int id = add(root, WATCH(depth, GT, 0)), alone = percent_taken(root, id);
	int modest_id = AS_USER(1, add(modest, WATCH(depth, GT, 0, .interval_ns = 5 * MSEC)));

	greedy = AS_USER(0, fill_quota(1));
	WAIT_FOR(percent_taken(root, id) >= alone / 3);
	WAIT_FOR(percent_taken(modest, modest_id) >= alone / 3);
	CHECK_GE(totals_of(greedy).counts.overruns, totals_of(greedy).counts.samples);
}

TEST(users_share_evenly_however_many_intervals_they_have)
{
	struct session *one = AS_USER(0, fill_quota(1)), *many = AS_USER(1, fill_quota(16));
	uint64_t before[] = { totals_of(one).counts.samples, totals_of(many).counts.samples };

	WAIT_FOR(totals_of(one).counts.samples >= before[0] + 8 * QUOTA ||
		 totals_of(many).counts.samples >= before[1] + 32 * QUOTA);
	CHECK_BETWEEN(totals_of(many).counts.samples - before[1], 4 * QUOTA, 16 * QUOTA);
}

TEST(users_get_samples_while_root_uses_the_whole_budget)
{
	struct session *root = fill_quota(1), *user = AS_USER(0, open_lean());

	await_samples(user, AS_USER(0, add(user, WATCH(depth, GT, 0))), 50);
	/* Overruns are counted at the end of a sweep, which takes long on a coarse timer. */
	WAIT_FOR(totals_of(root).counts.overruns >= totals_of(root).counts.samples);
}

TEST(users_cannot_use_up_roots_watches_or_intervals)
{
	struct session *root = open_lean(), *user = AS_USER(0, open_lean());

	tune(SYSCTL("max_watches"), "2");
	tune(SYSCTL("max_intervals"), "2");
	for (int i = 1; i <= 2; i++)
		AS_USER(0, add(user, WATCH(depth, GT, 0, .interval_ns = i * SEC)));
	CHECK_ERRNO(AS_USER(0, try_add(user, WATCH(depth, GT, 0))), ENOSPC);
	EXPECT_HIT(root, add(root, WATCH(depth, EQ, 0)));
}

TEST(a_users_threads_run_at_normal_priority)
{
	struct session *user = AS_USER(0, open_lean());

	CHECK_EQ(OK(sched_getscheduler(find_kernel_thread("varwatch/upages"))), SCHED_OTHER);
	CHECK_EQ(OK(sched_getscheduler(find_kernel_thread("varwatch/usnap"))), SCHED_OTHER);
	CHECK(find_kernel_thread("varwatch/upages") && find_kernel_thread("varwatch/usnap"));
	close_session(user);
	WAIT_FOR(!find_kernel_thread("varwatch/usnap"));
}

static long long runtime_of(const char *thread)
{
	clockid_t clock;

	CHECK_EQ(clock_getcpuclockid(find_kernel_thread(thread), &clock), 0);
	return clock_ns(clock);
}

TEST(the_real_time_threads_do_no_work_for_a_user)
{
	struct session *root = open_lean(), *user = AS_USER(0, open_lean());
	volatile int32_t *var = map_private(PAGE);
	int id = AS_USER(0, add(user, WATCH(*var, CHANGED, 0, .flags = EVERY_EDGE)));
	long long before;

	WAIT_FOR(task_state(find_kernel_thread("varwatch/snap")) == 'S' &&
		 task_state(find_kernel_thread("varwatch/pages")) == 'S');
	before = runtime_of("varwatch/snap") + runtime_of("varwatch/pages");
	*var = 1;
	EXPECT_HIT(user, id);
	snapshot(user, 0);
	CHECK_EQ(runtime_of("varwatch/snap") + runtime_of("varwatch/pages"), before);
	close_session(root);
}

TEST(a_users_trigger_arrives_while_roots_watch_fires_at_every_sample)
{
	struct session *root = open_session(), *user = AS_USER(0, open_lean());

	for (int i = 0; i < 50; i++)
		start_named("ballast", idle);
	add(root, WATCH(depth, EQ, 0, .flags = EVERY_SAMPLE));
	WAIT_FOR(totals_of(root).counts.triggers > 3);
	EXPECT_HIT(user, AS_USER(0, add(user, WATCH(depth, EQ, 0))));
}

static struct session *open_small_with(const struct varwatch_attr *attr)
{
	struct session *s = open_session_with(VARWATCH_S_NO_USER_STACKS, VARWATCH_MIN_BUFFER, 0);

	add(s, attr);
	return s;
}

static uint64_t served_at(struct varwatch_record *record)
{
	return get_task(record, getpid())->time_ns;
}

/* The other user's requests are older, and all but one have to wait. */
TEST(users_take_turns_at_the_snapshot_thread_however_many_sessions_they_have)
{
	static volatile int32_t late;
	struct session *many[40], *one = AS_USER(1, open_small_with(WATCH(late, GT, 0)));
	pid_t thread = find_kernel_thread("varwatch/usnap");
	struct varwatch_record *record;
	int before = 0, after = 0;

	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = AS_USER(0, open_small_with(WATCH(depth, GT, 0)));
	pin_task(thread, 0);
	pin_to(0);
	set_fifo(50);
	depth = 1;
	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		while (!counts_of(many[i], 1).triggers)
			;
	late = 1;
	while (!counts_of(one, 1).triggers)
		;
	record = EXPECT(one, TRIGGER);
	unpin_task(thread);

	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		uint64_t time = served_at(EXPECT(many[i], TRIGGER));

		before += time > record->time_ns && time < served_at(record);
		after += time > served_at(record);
	}
	CHECK_LE(before, 2);
	CHECK_GE(after, 1);
}

static void map_much_code_and_spin(void)
{
	char *area = (char *)OK(mmap(NULL, 20000 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1,
				     0));

	for (int i = 0; i < 20000; i += 2)
		OK(mprotect(area + i * PAGE, PAGE, PROT_READ | PROT_EXEC));
	pin_to(1);
	OK(prctl(PR_SET_NAME, "mapped"));
	spin();
}

TEST(a_bystanders_mappings_do_not_hold_up_roots_snapshot)
{
	struct session *s = open_session_with(0, 8 * MB, 0);
	const struct varwatch_task *task;
	struct varwatch_record *record;
	pid_t pid;

	need_cpus(2);
	pid = spawn_as(0, map_much_code_and_spin);
	pin_to(0);
	WAIT_FOR(!strcmp(read_text(format("/proc/%d/comm", pid)), "mapped\n"));
	/* Only a task on a CPU has its stack and mappings recorded. */
	WAIT_FOR((task = find_task(record = snapshot(s, 0), pid)) &&
		 DETAIL(record, task, USER_STACK));
	CHECK_BETWEEN(count_sections(record, VARWATCH_SECTION_MAPPING), 1000, 4096);
	CHECK_GE(((const struct varwatch_system *)GET(record, SYSTEM))->omitted_details, 1);
}
