// SPDX-License-Identifier: GPL-2.0
/* Cases that need boot parameters. host-boot.sh starts a guest for them. */
#include "depth.h"
#include "timeline.h"

#define ISOLATED 1

static volatile int32_t depth;
static volatile int traps;

static void check_settings(const char *stacksize, const char *mode, const char *ticks)
{
	CHECK_STR(read_text(STACKMON("stacksize")), stacksize);
	CHECK_STR(read_text(STACKMON("mode")), mode);
	CHECK_STR(read_text(STACKMON("ticks")), ticks);
}

static void count_trap(int signal)
{
	traps++;
}

/* stackmon=2048:1:5 */
TEST(good_stackmon_sets_the_limit_from_boot)
{
	check_settings("2048\n", "1\n", "5\n");
	signal(SIGTRAP, count_trap);
	dig_in_thread(4 * MB, 2 * MB - 16 * KB, NULL);
	CHECK_EQ(traps, 0);
	dig_in_thread(5 * MB, 2 * MB + 16 * KB, NULL);
	CHECK_EQ(traps, 1);
}

/* stackmon= with each of these */
TEST(bad_stackmon_is_logged_and_ignored)
{
	static const char *const values[] = { "64:1:x", "0:1:1", "64:1:0", "64:1:1:1", "-64:1:1" };

	check_settings("256\n", "0\n", "1\n");
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		int log = OK(open("/dev/kmsg", O_RDONLY | O_NONBLOCK));

		CHECK_HAS(read_text("/proc/cmdline"), format("stackmon=%s", values[i]));
		CHECK(kernel_logged(log, "Kernel command line:"));
		CHECK(kernel_logged(log, values[i]));
	}
}

static long long ipis(void)
{
	return irq_count("IRQ work", ISOLATED) + irq_count("Function call", ISOLATED) +
	       irq_count("Rescheduling", ISOLATED);
}

static volatile int *ready;

static void work_isolated(void)
{
	pin_to(ISOLATED);
	/* Even a watch that is added from there has its timer elsewhere. */
	*ready = add(NULL, WATCH(depth, GT, 0, .interval_ns = 200 * USEC));
	spin();
}

static pid_t start_isolated(void)
{
	pid_t pid;

	CHECK_EQ(read_number("/sys/devices/system/cpu/isolated"), ISOLATED);
	ready = map_shared(PAGE);
	pid = spawn(work_isolated);
	WAIT_FOR(*ready);
	return pid;
}

/* isolcpus=1, and so on */
TEST(isolated_cpu_gets_no_interrupts_from_sampling)
{
	struct session *s = open_session();
	int id = add(s, WATCH(depth, GT, 0, .pid = start_isolated(), .interval_ns = 300 * USEC));
	long long timer, others;
	struct timespec tick;
	uint64_t since;

	OK(clock_getres(CLOCK_MONOTONIC_COARSE, &tick));
	await_samples(s, id, 1);
	since = now();
	timer = irq_count("Local timer", ISOLATED);
	others = ipis();
	await_samples(s, id, 3000);
	timer = irq_count("Local timer", ISOLATED) - timer;
	/* The scheduler's tick remains, and what the kernel sends anyway. */
	CHECK_LE(timer, (now() - since) / tick.tv_nsec + 20);
	CHECK_LE(ipis() - others, 20);
}

static void check_snapshots(uint32_t flags, pid_t target, pid_t worker, bool spared)
{
	struct session *s = open_session_with(flags, 0, 0);
	long long before = ipis();

	for (int i = 0; i < 30; i++) {
		const struct varwatch_task *task;
		struct varwatch_record *record;

		add(s, WATCH(depth, EQ, 0, .pid = target));
		record = EXPECT(s, TRIGGER);
		task = get_task(record, worker);
		CHECK_EQ(task->cpu, ISOLATED);
		if (task->state != VARWATCH_TASK_RUNNING)
			continue;
		CHECK_EQ(!!(task->flags & VARWATCH_TASK_SPARED), spared);
		CHECK_EQ(!DETAIL(record, task, USER_STACK), spared);
	}
	CHECK_EQ(ipis() - before < 15, spared);
}

TEST(isolated_cpu_is_interrupted_for_a_snapshot_of_the_target_there)
{
	pid_t worker = start_isolated();

	check_snapshots(0, worker, worker, false);
}

TEST(isolated_cpu_is_not_interrupted_for_a_stranger)
{
	check_snapshots(0, 0, start_isolated(), true);
}

TEST(isolated_cpu_is_never_interrupted_by_a_session_that_spares_it)
{
	pid_t worker = start_isolated();

	check_snapshots(VARWATCH_S_SPARE_ISOLATED, worker, worker, true);
}

TEST(isolated_cpu_is_not_interrupted_for_a_timeline)
{
	pid_t worker = start_isolated();
	struct session *s = open_timeline();
	long long before = ipis();
	int ticks = 0;

	for (int i = 0; i < 30; i++) {
		usleep(10000);
		ticks = count_events(snapshot(s, getpid()), VARWATCH_EVENT_TICK, worker, 0);
	}
	CHECK_GE(ticks, 10);
	CHECK_LE(ipis() - before, 14);
}

/* lockdown=confidentiality */
TEST(lockdown_hides_kernel_registers_and_addresses_from_root)
{
	struct session *s = open_session();
	const uint64_t *frames;

	CHECK_HAS(read_text("/sys/kernel/security/lockdown"), "[confidentiality]");
	for (int i = 0; i < 10; i++) {
		struct varwatch_record *record;

		add(s, WATCH(depth, EQ, 0));
		record = EXPECT(s, TRIGGER);
		CHECK(DETAIL(record, get_task(record, getpid()), USER_REGS));
		CHECK(!FIND(record, KERNEL_REGS));
		for_each_section(frames, record, KERNEL_STACK)
			for (size_t j = 0; j < tail_size(frames) / sizeof(*frames); j++)
				CHECK_EQ(frames[j] >> 32, 0);
	}
}

static noinline void recurse(int levels)
{
	volatile char frame[32 * KB];

	memset((void *)frame, levels, sizeof(frame));
	if (levels)
		recurse(levels - 1);
	frame[0]++;
}

/* For guest-gdb.sh */
ROLE(recursion)
{
	OK(try_limit(NULL, 0, VARWATCH_LIMIT_TRAP, 256 * KB));
	recurse(20);
}
