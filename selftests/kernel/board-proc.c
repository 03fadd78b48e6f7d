// SPDX-License-Identifier: GPL-2.0
/* The text forms: /proc/varwatch and the kernel log. */
#include <float.h>
#include <math.h>

#include "calls.h"

static volatile int32_t depth;

/* Reports outlive a case, so each needs a name that no earlier one had. */
static struct varwatch_attr *named(const char *prefix, struct varwatch_attr *attr)
{
	snprintf(attr->name, sizeof(attr->name), "%s%d", prefix, getpgrp());
	return attr;
}

static char *report_of(struct varwatch_attr *attr)
{
	int id = add(NULL, attr);
	char *report = await_report(format("  name: %s,", attr->name));

	OK(try_remove(NULL, id));
	return report;
}

TEST(a_row_shows_the_watch_and_its_counts)
{
	struct session *s = open_session();
	int id = add(s, WATCH(depth, GT, 150, .interval_ns = 5 * MSEC));
	struct varwatch_counts before;
	struct watch_row row;

	depth = 151;
	EXPECT_HIT(s, id);
	depth = -12;
	await_samples(s, id, 2);
	before = counts_of(s, id);
	CHECK_EQ(find_rows(getpid(), "depth", &row), 1);
	CHECK_HAS(row.condition, ">150");
	CHECK_STR(row.value, "-12");
	CHECK_EQ(row.interval_ns, 5 * MSEC);
	CHECK_GE(row.effective_ns, 4 * MSEC);
	CHECK_BETWEEN(row.samples, before.samples, counts_of(s, id).samples);
	CHECK_EQ(row.unreadable, before.unreadable);
	CHECK_BETWEEN(row.overruns, before.overruns, counts_of(s, id).overruns);
	CHECK_EQ(row.triggers, 1);
}

TEST(every_kind_of_condition_is_one_distinct_token)
{
	static volatile int32_t other;
	struct varwatch_attr *attrs[] = {
		WATCH(depth, GT, 1), WATCH(depth, GE, 1), WATCH(depth, LT, 1),
		WATCH(depth, LE, 1), WATCH(depth, EQ, 1), WATCH(depth, NE, 1),
		WATCH(depth, INSIDE, 1, .upper = 2), WATCH(depth, INSIDE, 1, .upper = 3),
		WATCH(depth, OUTSIDE, 1, .upper = 2), WATCH(depth, CHANGED, 0),
		WATCH(depth, UNCHANGED, 0, .duration_ns = SEC),
		WATCH(depth, INCREASED, 1, .duration_ns = SEC),
		WATCH(depth, DECREASED, 1, .duration_ns = SEC),
		WATCH(depth, GT, 1, .duration_ns = SEC), WATCH(depth, GT, 1, .mask = 6),
		WATCH(depth, GT, 1, .flags = VARWATCH_F_DIFF, SECOND(other)),
		WATCH(depth, GT, 0, .flags = VARWATCH_F_AGAINST, SECOND(other)),
	};
	struct watch_row rows[ARRAY_SIZE(attrs)];

	for (size_t i = 0; i < ARRAY_SIZE(attrs); i++) {
		sprintf(attrs[i]->name, "kind%zu", i);
		add(NULL, attrs[i]);
		CHECK_EQ(find_rows(getpid(), attrs[i]->name, &rows[i]), 1);
		for (size_t j = 0; j < i; j++)
			if (!strcmp(rows[i].condition, rows[j].condition))
				FAIL("%zu and %zu both show as %s", j, i, rows[i].condition);
	}
}

static char *shown_value(struct varwatch_attr *attr)
{
	int id = add(NULL, attr);
	struct watch_row row;

	await_samples(NULL, id, 1);
	CHECK_EQ(find_rows(getpid(), NULL, &row), 1);
	OK(try_remove(NULL, id));
	return strdup(row.value);
}

TEST(values_are_shown_exactly)
{
	static const double values[] = {
		0.0, -0.0, 1.75, -1.1, FLT_TRUE_MIN, DBL_TRUE_MIN, 3e38, INFINITY, -INFINITY,
	};
	static volatile uint64_t u64 = UINT64_MAX;
	static volatile int64_t s64 = INT64_MIN;
	static volatile double f64;
	static volatile float f32;

	CHECK_STR(shown_value(WATCH(u64, EQ, 1)), "18446744073709551615");
	CHECK_STR(shown_value(WATCH(s64, EQ, 1)), "-9223372036854775808");
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		f32 = values[i];
		f64 = values[i];
		CHECK_EQ(f32_bits(strtof(shown_value(WATCH(f32, EQ, 7)), NULL)), f32_bits(f32));
		CHECK_EQ(f64_bits(strtod(shown_value(WATCH(f64, EQ, 7)), NULL)), f64_bits(f64));
	}
	f32 = NAN;
	CHECK(isnan(strtof(shown_value(WATCH(f32, EQ, 7)), NULL)));
}

TEST(a_table_of_many_pages_has_every_row_once)
{
	struct session *s = open_session();

	for (int i = 0; i < 700; i++)
		add(i % 2 ? s : NULL, WATCH(depth, GT, 1, .interval_ns = SEC));
	CHECK_EQ(find_rows(getpid(), NULL, NULL), 700);
}

TEST(a_report_has_the_promised_lines)
{
	pid_t tid = start_named("worker-0", idle);
	uint64_t start = clock_ns(CLOCK_REALTIME);
	char *report, *task, end;
	long long timestamp;
	unsigned int load;

	WAIT_FOR(task_state(tid) == 'S');
	depth = 151;
	report = report_of(named("temp", WATCH(depth, GT, 150)));
	CHECK(strstr(report, "Threshold reached:\n  name: ") == report);
	CHECK_HAS(report, format("  name: temp%d, threshold: 150, value: 151\n", getpid()));
	CHECK_HAS(report, "\n    condition:");
	timestamp = number_after(report, "\nTimestamp (ns): ");
	CHECK_BETWEEN(timestamp, start, clock_ns(CLOCK_REALTIME));
	CHECK_HAS(report, "\nRecent Load: ");
	CHECK(sscanf(strstr(report, "Recent Load"), "Recent Load: %*u.%*2u, %*u.%*2u, %*u.%2u%c",
		     &load, &end) == 2);
	CHECK_EQ(end, '\n');

	task = format("\ntask: name worker-0, pid %d, state sleeping\n", tid);
	CHECK_HAS(report, task);
	CHECK_HAS(strstr(report, task), "\n  cpu:");
	if (has_kallsyms())
		CHECK_HAS(strstr(report, task), PAUSE_FUNCTION "+0x");
}

TEST(variables_that_fire_in_one_tick_share_a_report)
{
	struct varwatch_attr *a = named("a", WATCH(depth, GT, 1, .interval_ns = 300 * MSEC));
	struct varwatch_attr *b = named("b", WATCH(depth, GT, 2, .interval_ns = 300 * MSEC));
	char *report;

	add(NULL, a);
	await_samples(NULL, add(NULL, b), 0);
	depth = 3;
	report = await_report(format("  name: %s, threshold: 1, value: 3\n", a->name));
	CHECK_HAS(report, format("  name: %s, threshold: 2, value: 3\n", b->name));
	CHECK_EQ(count_matches(report, "Threshold reached:"), 1);
}

static void fire_and_exit(void)
{
	int id = add(NULL, named("gone", WATCH(depth, EQ, 0)));

	WAIT_FOR(counts_of(NULL, id).triggers);
}

TEST(a_report_outlives_a_process_that_exits_at_once)
{
	run_child(fire_and_exit);
	CHECK(find_report(format("  name: gone%d,", getpid())));
}

TEST(the_first_report_of_a_process_and_its_latest_three_are_kept)
{
	for (int i = 0; i < 6; i++)
		report_of(named(format("r%d-", i), WATCH(depth, EQ, 0)));
	for (int i = 0; i < 6; i++)
		CHECK_EQ(!!find_report(format("  name: r%d-%d,", i, getpid())), i == 0 || i >= 3);
}

TEST(repeats_push_out_neither_their_first_report_nor_another_watchs)
{
	static volatile int32_t count = 100;
	struct session *s = open_session();
	int id;

	report_of(named("early", WATCH(depth, EQ, 0)));
	report_of(named("rare", WATCH(depth, EQ, 0)));
	id = add(s, named("noisy", WATCH(count, CHANGED, 0, .flags = EVERY_EDGE)));
	for (int i = 0; i < 8; i++) {
		count++;
		EXPECT_HIT(s, id);
	}
	await_report(format("noisy%d, threshold: 0, value: 108", getpid()));
	CHECK(find_report(format("noisy%d, threshold: 0, value: 101", getpid())));
	CHECK(find_report(format("  name: rare%d,", getpid())));
}

static void fire_once(void)
{
	report_of(named(format("p%d-", getpid()), WATCH(depth, EQ, 0)));
}

TEST(reports_of_dead_processes_do_not_pile_up)
{
	pid_t first = spawn(fire_once);
	int count = 0;

	reap(first);
	while (find_report(format("  name: p%d-%d,", first, getpid()))) {
		CHECK_LE(++count, 300);
		run_child(fire_once);
	}
}

TEST(a_noisy_user_does_not_push_out_the_reports_of_another)
{
	run_child(fire_and_exit);
	for (int i = 0; i < 40; i++)
		reap(spawn_as(0, fire_once));
	CHECK(find_report(format("  name: gone%d,", getpid())));
}

TEST(users_who_fill_all_the_reports_give_up_their_own)
{
	run_child(fire_and_exit);
	for (int i = 0; i < 48; i++)
		reap(spawn_as(i % 3, fire_once));
	CHECK(find_report(format("  name: gone%d,", getpid())));
	CHECK_EQ(count_matches(read_text("/proc/varwatch"), "Threshold reached:"), 32);
}

TEST(a_report_says_how_many_hits_it_left_out)
{
	struct session *s = open_session_with(VARWATCH_S_NO_USER_STACKS, 2 * MB, 0);
	char *report;
	int id = 0;

	for (int i = 0; i < 600; i++)
		id = add(s, named("many", WATCH(depth, GT, 0, .interval_ns = 500 * MSEC)));
	do {
		depth = 0;
		await_samples(s, id, 1);
		depth = 1;
	} while (count_sections(EXPECT(s, TRIGGER), VARWATCH_SECTION_HIT) < 600);
	report = await_report(" more\n");
	CHECK_EQ(count_matches(report, "  name: many") + number_after(report, "\n  and "), 600);
}

TEST(a_comparison_of_two_variables_is_reported_with_both_values)
{
	static volatile uint8_t limit = 200;

	depth = 201;
	CHECK_HAS(report_of(named("pair", WATCH(depth, GT, 0, .flags = VARWATCH_F_AGAINST,
						SECOND(limit)))), "threshold: 200, value: 201\n");
}

TEST(a_name_cannot_forge_a_row_a_report_or_a_log_line)
{
	struct varwatch_attr *attr = WATCH(depth, EQ, 0, .flags = VARWATCH_F_LOG);
	int log = open_kernel_log();
	char *report;

	OK(prctl(PR_SET_NAME, "x\ntask: forged"));
	sprintf(attr->name, "a b\n\033[2J\\%d", getpid());
	add(NULL, attr);
	CHECK_EQ(find_rows(getpid(), format("a\\040b\\012\\033[2J\\134%d", getpid()), NULL), 1);
	report = await_report(format("[2J\\134%d,", getpid()));
	CHECK(!strchr(report, '\033'));
	CHECK(!strstr(report, "\ntask: forged"));
	CHECK_HAS(report, "x\\012task:");
	/* /dev/kmsg shows a backslash as \x5c. */
	WAIT_FOR(kernel_logged(log, "b\\x5c012\\x5c033[2J"));
}

TEST(a_watch_with_no_name_still_has_a_whole_row)
{
	struct varwatch_attr attr = {
		.addr = ADDR(&depth), .type = VARWATCH_S32, .op = VARWATCH_GT,
	};

	add(NULL, &attr);
	CHECK_EQ(find_rows(getpid(), NULL, NULL), 1);
}

TEST(a_report_goes_to_the_kernel_log_only_on_request)
{
	int log = open_kernel_log(), whole_log = open_kernel_log();

	report_of(named("quiet", WATCH(depth, EQ, 0)));
	report_of(named("loud", WATCH(depth, EQ, 0, .flags = VARWATCH_F_LOG)));
	WAIT_FOR(kernel_logged(log, "Threshold reached:"));
	WAIT_FOR(kernel_logged(log, format("  name: loud%d, threshold: 0, value: 0", getpid())));
	WAIT_FOR(kernel_logged(log, "Timestamp (ns): "));
	WAIT_FOR(kernel_logged(log, "Recent Load: "));
	WAIT_FOR(kernel_logged(log, format(", pid %d, state ", getpid())));
	CHECK(!kernel_logged(whole_log, "name: quiet"));
}

/* The log may be open to all, and an address would undo address randomisation. */
TEST(the_kernel_log_has_a_file_and_an_offset_and_no_address)
{
	static volatile int32_t limit = -1;
	static char line[8 * KB];
	struct session *s = open_session();
	int log = open_kernel_log(), id;
	bool named_pc = false, hid_second = false;
	ssize_t len;

	/* The trigger comes while this runs, and the record is made while it still lives. */
	id = add(s, WATCH(depth, LT, 0, .flags = VARWATCH_F_LOG | VARWATCH_F_AGAINST,
			  SECOND(limit)));
	while (!named_pc) {
		limit = -1;
		await_samples(s, id, 1);
		limit = 1;
		while (!poll_record(s, 0))
			for (volatile int i = 0; i < 1000000; i++)
				;
		for (uint64_t end = now() + SEC; !named_pc && now() < end; usleep(1000)) {
			while ((len = read(log, line, sizeof(line) - 1)) > 0) {
				line[len] = 0;
				CHECK(!strstr(line, "pc: 0x") && !strstr(line, "sp: 0x"));
				CHECK(!strstr(line, "@0x"));
				hid_second |= !!strstr(line, "condition: <@other");
				named_pc |= !!strstr(line, "user pc: board-proc+0x");
			}
		}
	}
	CHECK(hid_second);
}

TEST(the_kernel_log_gets_only_the_first_tasks_of_a_crowd)
{
	int log = open_kernel_log();
	char *report;

	for (int i = 0; i < 70; i++)
		start_named("crowd", idle);
	report = report_of(named("crowd", WATCH(depth, EQ, 0, .flags = VARWATCH_F_LOG)));
	CHECK_EQ(count_matches(report, "task: name crowd"), 70);
	WAIT_FOR(kernel_logged(log, "more tasks in /proc/varwatch"));
}

TEST(the_kernel_log_is_rate_limited)
{
	int log = open_kernel_log(), logged = 0;
	struct session *s = open_session();
	uint64_t since = now(), most;
	int id = add(s, WATCH(depth, EQ, 0, .flags = VARWATCH_F_LOG | EVERY_SAMPLE)), before;

	for (int i = 0; i < 60; i++)
		skip_to(s, VARWATCH_RECORD_TRIGGER);
	OK(try_remove(s, id));
	most = most_log_entries(now() - since);

	/* They are printed by a worker, some time later. */
	do {
		before = logged;
		sleep(1);
		while (kernel_logged(log, "Threshold reached:"))
			logged++;
	} while (logged > before);
	CHECK_LE(logged, most);
}
