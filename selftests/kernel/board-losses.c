// SPDX-License-Identifier: GPL-2.0
/* Every trigger is delivered or counted, and asking for too much memory harms nobody. */
#include "calls.h"

#define BURST	300

static volatile int32_t depths[BURST];
static volatile int32_t *shared;

struct tally {
	uint64_t delivered;
	uint64_t told_lost;
};

/* Returns false if nothing was waiting. */
static bool read_one(struct session *s, struct tally *tally)
{
	struct varwatch_record *record = poll_record(s, 0);
	const struct varwatch_lost *lost;

	if (!record)
		return false;
	lost = FIND(record, LOST);
	tally->told_lost += lost ? lost->triggers : 0;
	tally->delivered += count_sections(record, VARWATCH_SECTION_HIT);
	free(record);
	return true;
}

/* Returns how many triggers were lost. */
static uint64_t check_invariant(struct session *s, struct tally *tally)
{
	struct varwatch_totals totals;

	OK(try_call(VARWATCH_REMOVE_ALL, 0, 0, s));
	totals = totals_of(s);
	while (read_one(s, tally))
		;
	CHECK_EQ(totals.counts.triggers, tally->delivered + totals.lost_triggers);
	CHECK_EQ(tally->told_lost, totals.lost_triggers);
	return totals.lost_triggers;
}

enum { GO, ENDING };
enum { BY_EXIT, BY_EXEC, BY_HIDING, BY_REMOVAL, NR_ENDINGS };

static void burst_and_end(void)
{
	WAIT_FOR(shared[GO]);
	for (int round = shared[GO]; round; round--) {
		for (int i = 0; i < BURST; i++)
			depths[i] = round;
		usleep(3000);
	}
	if (shared[ENDING] == BY_EXEC)
		exec_role(NULL, "quitter");
	if (shared[ENDING] == BY_HIDING)
		OK(prctl(PR_SET_DUMPABLE, 0));
	shared[GO] = 0;
	if (shared[ENDING] != BY_EXIT)
		idle();
}

static bool is_over(pid_t pid)
{
	return shared[ENDING] < BY_HIDING ? task_state(pid) == 'Z' : !shared[GO];
}

static void mix_bursts_and_endings(void)
{
	uint64_t delivered = 0, lost = 0;

	for (int round = 0; round < 12 || !delivered || !lost; round++) {
		struct session *s = open_session_with(0, VARWATCH_MIN_BUFFER << random_below(5), 0);
		bool reading = random_below(2);
		struct tally tally = {};
		pid_t pid;

		shared = map_shared(PAGE);
		shared[ENDING] = round % NR_ENDINGS;
		pid = spawn(burst_and_end);
		for (int i = random_below(BURST); i >= 0; i--)
			add(s, WATCH(depths[i], CHANGED, 0, .pid = pid, .flags = EVERY_EDGE,
				     .history = random_below(8), .interval_ns = 2 * MSEC));
		shared[GO] = 1 + random_below(6);
		while (!is_over(pid))
			if (!reading || !read_one(s, &tally))
				usleep(1000);
		lost += check_invariant(s, &tally);
		delivered += tally.delivered;
		close_session(s);
		OK(kill(pid, SIGKILL));
		wait_status(pid);
	}
}

TEST(every_trigger_is_delivered_or_counted_through_bursts_exits_execs_and_slow_readers)
{
	reap(spawn_as(0, mix_bursts_and_endings));
}

static void fire_and_exec(void)
{
	WAIT_FOR(shared[GO]);
	for (int i = 0; i < BURST; i++)
		depths[i] = 1;
	WAIT_FOR(!shared[GO]);
	exec_role(NULL, "sleeper");
}

/* An exec waits two seconds, and at the lowest budget these records take longer. */
TEST(triggers_that_an_exec_overtakes_are_still_delivered)
{
	struct session *s = open_session_with(VARWATCH_S_NO_USER_STACKS, VARWATCH_MIN_BUFFER, 0);
	int hits = 0, late = 0;
	bool ended = false;
	pid_t pid;

	for (int i = 0; i < 100; i++)
		spawn(idle);
	shared = map_shared(PAGE);
	pid = spawn(fire_and_exec);
	for (int i = 0; i < BURST; i++)
		add(s, WATCH(depths[i], GT, 0, .pid = pid, .history = 256,
			     .interval_ns = 20 * MSEC));
	tune(SYSCTL("cpu_budget_percent"), "1");
	shared[GO] = 1;
	while (totals_of(s).counts.triggers < BURST)
		hits += count_sections(next_record(s), VARWATCH_SECTION_HIT);
	shared[GO] = 0;

	while (!ended || hits + totals_of(s).lost_triggers < BURST) {
		struct varwatch_record *record = next_record(s);

		hits += count_sections(record, VARWATCH_SECTION_HIT);
		if (ended && record->type == VARWATCH_RECORD_TRIGGER) {
			CHECK(!FIND(record, TASK));
			late++;
		} else if (FIND(record, STATE) && !totals_of(s).watches) {
			tune(SYSCTL("cpu_budget_percent"), "25");
			ended = true;
		}
	}
	CHECK_GE(late, 1);
}

/* The ring goes round several times while the trigger waits behind others. */
TEST(a_history_is_that_of_the_trigger_however_late_it_is_copied)
{
	struct session *s = open_session();
	const struct varwatch_sample *samples;
	const struct varwatch_hit *hit;
	pid_t snapshotter = find_kernel_thread("varwatch/snap");
	uint64_t goal;
	int id = add(s, WATCH(depths[0], EQ, 1, .history = 16));

	await_samples(s, id, 16);
	pin_task(snapshotter, 0);
	pin_to(0);
	set_fifo(99);
	depths[0] = 1;
	while (!counts_of(s, id).triggers)
		;
	depths[0] = 2;
	goal = counts_of(s, id).samples + 40;
	while (counts_of(s, id).samples < goal)
		;
	unpin_task(snapshotter);

	hit = EXPECT_HIT(s, id);
	samples = tail_of(hit);
	CHECK_EQ(tail_size(hit), 16 * hit->sample_size);
	for (int i = 0; i < 16; i++)
		CHECK_EQ(samples[i].value, i == 15);
	CHECK_EQ(samples[15].time_ns, hit->time_ns);
	CHECK(reads(s, id, 2));
}

static long long available_kb(void)
{
	return number_after(read_text("/proc/meminfo"), "MemAvailable:");
}

TEST(histories_leave_half_of_the_memory_and_kill_nobody)
{
	struct session *s = open_session();
	long long before = available_kb();

	allow_time(3 * deadline());
	while (try_add(s, WATCH(depths[0], GT, 0, .history = VARWATCH_MAX_HISTORY,
				.interval_ns = 1000 * SEC)) > 0)
		;
	CHECK_EQ(errno, ENOMEM);
	/* KASAN's shadow comes on top. */
	CHECK_GE(available_kb(), before / 3);
	close_session(s);
	s = open_session();
	add(s, WATCH(depths[0], GT, 0, .history = VARWATCH_MAX_HISTORY));
}
