// SPDX-License-Identifier: GPL-2.0
/* Many watches, many intervals and many threads leave the machine usable. */
#include <limits.h>
#include <linux/futex.h>
#include <sys/resource.h>

#include "calls.h"

static volatile int32_t *values;
static struct session *s;

/* Their ids are 1 to @count. */
static void add_many(int count, uint64_t interval_ns)
{
	allow_time(3 * deadline());
	values = map_private(count * sizeof(*values));
	memset((void *)values, 0, count * sizeof(*values));
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	for (int i = 0; i < count; i++)
		CHECK_EQ(add(s, WATCH(values[i], GT, 0, .interval_ns = interval_ns)), i + 1);
	CHECK_EQ(totals_of(s).watches, count);
}

static void check_fires(int index)
{
	values[index] = index + 1;
	CHECK_EQ(EXPECT_HIT(s, index + 1)->value, index + 1);
}

static void start_a_program(void)
{
	exec_role(NULL, "quitter");
}

static void check_usable_on_every_cpu(void)
{
	for (int cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu--;) {
		pin_to(cpu);
		run_child(start_a_program);
	}
}

TEST(there_can_be_128_distinct_intervals)
{
	values = map_private(PAGE);
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	for (int i = 0; i < 128; i++)
		add(s, WATCH(values[i], GT, 0, .interval_ns = 20 * MSEC + i * 100 * USEC));
	for (int i = 0; i < 128; i++) {
		WAIT_FOR(counts_of(s, i + 1).samples);
		CHECK_EQ(status_of(s, i + 1).interval_ns, 20 * MSEC + i * 100 * USEC);
	}
	for (int i = 0; i < 128; i += 9)
		check_fires(i);
}

TEST(watches_with_one_interval_share_a_timer)
{
	int before;

	if (access("/proc/timer_list", R_OK))
		skip("no /proc/timer_list");
	before = count_matches(read_text("/proc/timer_list"), "\n #");
	add_many(500, SEC);
	CHECK_LE(count_matches(read_text("/proc/timer_list"), "\n #"), before + 20);
}

TEST(removing_watches_in_any_order_leaves_the_rest_right)
{
	bool removed[3000] = {};

	add_many(ARRAY_SIZE(removed), 20 * MSEC);
	for (int i = 0; i < 4000; i++) {
		int index = random_below(ARRAY_SIZE(removed));

		if (!removed[index])
			OK(try_remove(s, index + 1));
		removed[index] = true;
		values[index] = 1;
	}
	for (int left = 10; left;) {
		int index = random_below(ARRAY_SIZE(removed));

		if (!values[index]) {
			check_fires(index);
			left--;
		}
	}
	CHECK_EQ(totals_of(s).counts.triggers, 10);
}

TEST(at_2_us_4096_watches_leave_the_machine_usable_and_show_their_real_interval)
{
	struct watch_row row;

	tune(SYSCTL("min_interval_ns"), "2000");
	add_many(4095, 2 * USEC);
	add(s, WATCH(*values, LT, 0, .interval_ns = 2 * USEC));
	check_usable_on_every_cpu();
	check_fires(4000);
	WAIT_FOR(counts_of(s, 4096).overruns);
	CHECK_EQ(find_rows(getpid(), "*values", &row), 1);
	CHECK_EQ(row.interval_ns, 2 * USEC);
	CHECK_GE(row.effective_ns, 4 * USEC);
	CHECK_GE(row.overruns, 1);
}

#define GAPS	21

/* Where caches alias, a read sets up a TLB entry, which QEMU takes long over. */
#ifdef __mips__
#define SOME_WATCHES	128
#else
#define SOME_WATCHES	2048
#endif

static int compare_gaps(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

/* The median time between samples, which the stalls of a busy host do not move. */
static uint64_t gap_within_budget(int id, int percent)
{
	struct varwatch_sample samples[GAPS + 1];
	struct varwatch_status status = { .history = ADDR(samples), .nr_history = GAPS + 1 };
	uint64_t gaps[GAPS];

	OK(write_text(SYSCTL("cpu_budget_percent"), format("%d", percent)));
	await_samples(s, id, GAPS + 1);
	OK(try_status(s, id, &status));
	CHECK_EQ(status.nr_history, GAPS + 1);
	for (int i = 0; i < GAPS; i++)
		gaps[i] = samples[i + 1].time_ns - samples[i].time_ns;
	qsort(gaps, GAPS, sizeof(*gaps), compare_gaps);
	return gaps[GAPS / 2];
}

TEST(on_one_cpu_65536_watches_at_2_us_work_within_the_budget)
{
	struct timespec resolution;
	uint64_t short_gap;
	int id;

	for (int cpu = 1; cpu < nr_cpus(); cpu++) {
		char *online = format("/sys/devices/system/cpu/cpu%d/online", cpu);

		if (!access(online, W_OK))
			tune(online, "0");
	}
	tune(SYSCTL("min_interval_ns"), "2000");
	tune(SYSCTL("cpu_budget_percent"), "25");
	add_many(65536, 2 * USEC);
	check_usable_on_every_cpu();
	check_fires(0);
	check_fires(33333);
	check_fires(65535);

	/* If each read has to map its page, a sweep of so many takes seconds: too long to count. */
	close_session(s);
	add_many(SOME_WATCHES, 2 * USEC);

	/* Without high-resolution timers, the tick sets the pace before the budget does. */
	OK(clock_getres(CLOCK_MONOTONIC, &resolution));
	if (resolution.tv_nsec != 1)
		return;
	id = add(s, WATCH(*values, LT, 0, .interval_ns = 2 * USEC, .history = GAPS + 1));
	short_gap = gap_within_budget(id, 50);
	CHECK_GE(gap_within_budget(id, 1), 5 * short_gap);
}

#if defined(__x86_64__) || defined(__aarch64__)
/* Not a barrier: if one of the crowd came last, it would have to wake the rest from within it. */
static volatile int go, arrived;

static void *join_the_crowd(void *unused)
{
	__sync_add_and_fetch(&arrived, 1);
	while (!go)
		syscall(SYS_futex, &go, FUTEX_WAIT_PRIVATE, 0, NULL);
	spin();
}

static int count_runnable_tasks(void)
{
	return number_after(read_text("/proc/stat"), "procs_running");
}

TEST(with_5000_runnable_threads_the_report_says_how_many_it_left_out)
{
	const struct varwatch_system *system;
	struct varwatch_record *record;

	allow_time(3 * deadline());
	values = map_private(PAGE);
	s = open_session_with(0, 256 * KB, 0);
	/* A first watch locks every mapping, and lockdep can count only 4,095 of them. */
	add(s, WATCH(*values, GT, 0, .interval_ns = SEC));
	/* A small kernel starts with 4,096. */
	tune("/proc/sys/kernel/pid_max", "32768");
	/* A thread that waits for a page is not runnable. */
	OK(mlockall(MCL_CURRENT));
	OK(setpriority(PRIO_PROCESS, 0, 19));
	for (int i = 0; i < 5000; i++)
		start_thread_sized(PTHREAD_STACK_MIN + 16 * KB, join_the_crowd, NULL);
	set_fifo(10);
	WAIT_FOR(arrived == 5000);
	go = 1;
	OK(syscall(SYS_futex, &go, FUTEX_WAKE_PRIVATE, INT_MAX));
	WAIT_FOR(count_runnable_tasks() > 5000);

	add(s, WATCH(*values, EQ, 0));
	record = skip_to(s, VARWATCH_RECORD_TRIGGER);
	system = GET(record, SYSTEM);
	CHECK_GE(system->running, 5000);
	CHECK_GE(system->omitted_tasks, 1);
	CHECK_BETWEEN(system->omitted_tasks + count_sections(record, VARWATCH_SECTION_TASK),
		      5001, 5050);
}
#endif
