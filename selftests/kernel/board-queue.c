// SPDX-License-Identifier: GPL-2.0
/* Snapshots that follow each other closely: their order, number, content and cost. */
#include "calls.h"

static volatile int32_t depth;
static struct session *s;

static pid_t snapshot_thread(void)
{
	pid_t tid = find_kernel_thread("varwatch/snap");

	CHECK(tid);
	return tid;
}

/* Until the caller sleeps, the snapshot thread gets no CPU. */
static void hold_up_snapshots(void)
{
	pin_task(snapshot_thread(), 0);
	pin_to(0);
	set_fifo(99);
}

/* The thread may outlive this case, and so is given its CPUs back. */
static void let_snapshots_go(void)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	OK(sched_setaffinity(snapshot_thread(), sizeof(all), &all));
}

static void spin_until_fired(struct session *session, int id)
{
	while (!counts_of(session, id).triggers)
		;
}

static void fire_then_hide(void)
{
	/* Copy the page now: later, no kernel thread could find the copy. */
	depth = 0;
	OK(raise(SIGSTOP));
	depth = 1;
	spin_until_fired(s, 1);
	OK(prctl(PR_SET_DUMPABLE, 0));
	OK(raise(SIGSTOP));
}

static void await_stop(pid_t pid)
{
	int status;

	OK(waitpid(pid, &status, WUNTRACED));
	CHECK(WIFSTOPPED(status));
}

static void watch_a_target_that_hides(void)
{
	struct varwatch_record *record;
	pid_t pid;

	s = open_session();
	pid = spawn(fire_then_hide);
	await_stop(pid);
	add(s, WATCH(depth, GT, 0, .pid = pid));
	OK(kill(pid, SIGCONT));
	await_stop(pid);

	/* The target may have slept, and so have let its trigger through in time. */
	do {
		record = next_record(s);
	} while (record->type == VARWATCH_RECORD_TRIGGER);
	CHECK_EQ(((const struct varwatch_state *)GET(record, STATE))->reason, VARWATCH_END_REVOKED);
	if (record->seq == 1)
		EXPECT(s, LOST);
}

TEST(a_snapshot_that_is_taken_after_a_revocation_is_counted_and_not_delivered)
{
	open_session();
	hold_up_snapshots();
	for (int i = 0; i < 3; i++)
		reap(spawn_as(0, watch_a_target_that_hides));
	let_snapshots_go();
}

static bool root_overtakes(struct session *user, pid_t sleeper)
{
	uint64_t root_time;

	spin_until_fired(user, add(user, WATCH(depth, EQ, 0)));
	spin_until_fired(s, add(s, WATCH(depth, EQ, 0)));
	root_time = get_task(EXPECT(s, TRIGGER), sleeper)->time_ns;
	return root_time < get_task(EXPECT(user, TRIGGER), sleeper)->time_ns;
}

TEST(a_privileged_snapshot_overtakes_a_users)
{
	pid_t sleeper = start_named("sleeper", idle);
	struct session *user;

	OK(seteuid(test_user(0)));
	user = open_session();
	OK(seteuid(0));
	s = open_session();
	hold_up_snapshots();
	WAIT_FOR(root_overtakes(user, sleeper));
	let_snapshots_go();
}

static void spin_on_second_cpu(void)
{
	pin_to(1);
	spin();
}

/* Whichever of them has copied its stack may lose the CPU to another on its way out. */
TEST(snapshots_in_quick_succession_each_have_the_stack_of_the_running_task)
{
	pid_t spinners[3];
	int caught = 0, missing = 0, moved = 0;

	need_cpus(2);
	for (size_t i = 0; i < ARRAY_SIZE(spinners); i++)
		spinners[i] = spawn(spin_on_second_cpu);
	s = open_session();
	pin_task(snapshot_thread(), 0);
	pin_to(0);
	while (caught < 100) {
		struct varwatch_record *record = snapshot(s, 0);

		for (size_t i = 0; i < ARRAY_SIZE(spinners); i++) {
			const struct varwatch_task *task = find_task(record, spinners[i]);

			if (!task || task->state != VARWATCH_TASK_RUNNING ||
			    !DETAIL(record, task, USER_REGS))
				continue;
			caught++;
			missing += !DETAIL(record, task, USER_STACK);
			moved += !!(task->flags & VARWATCH_TASK_MOVED);
		}
		free(record);
	}
	let_snapshots_go();
	CHECK_EQ(missing, 0);
	CHECK_LE(moved, caught / 4);
}

#ifdef __x86_64__
TEST(a_flood_of_exact_triggers_does_not_pile_up_in_the_kernel)
{
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 16 * MB, 0);
	add(s, WATCH(depth, CHANGED, 0, .flags = VARWATCH_F_EXACT | EVERY_EDGE));
	hold_up_snapshots();
	for (int i = 1; i <= 200; i++)
		depth = i;
	CHECK_GE(totals_of(s).lost, 100);
	let_snapshots_go();
	/* Later cases should not find the thread busy with these. */
	WAIT_FOR(!try_snapshot(s, 0));
}

static long long second_cpu_is_asked(struct session *session, int snapshots)
{
	long long before = irq_count("CAL:", 1);

	while (snapshots--)
		free(snapshot(session, 0));
	return irq_count("CAL:", 1) - before;
}

TEST(a_users_snapshot_does_not_interrupt_a_cpu_that_runs_a_stranger)
{
	struct session *user;

	need_cpus(2);
	spawn(spin_on_second_cpu);
	OK(seteuid(test_user(0)));
	user = open_session();
	OK(seteuid(0));
	s = open_session();
	pin_task(snapshot_thread(), 0);
	pin_to(0);
	WAIT_FOR(second_cpu_is_asked(s, 30) >= 30);
	/* The kernel has other uses for that interrupt. */
	WAIT_FOR(second_cpu_is_asked(user, 30) < 15);
	let_snapshots_go();
}
#endif

/* Of one CPU, while snapshots are asked for without a pause */
static int percent_used(void)
{
	uint64_t since, before;
	clockid_t clock;

	CHECK_EQ(clock_getcpuclockid(snapshot_thread(), &clock), 0);
	since = now();
	before = clock_ns(clock);
	while (now() < since + 2 * SEC)
		OK(try_snapshot(s, 0));
	return 100 * (clock_ns(clock) - before) / (now() - since);
}

TEST(the_snapshot_thread_keeps_to_the_budget)
{
	s = open_session();
	tune(SYSCTL("cpu_budget_percent"), "5");
	WAIT_FOR(percent_used() <= 10);

	/* Wait out its debt, which later cases would otherwise pay. */
	tune(SYSCTL("cpu_budget_percent"), "50");
	OK(try_snapshot(s, 0));
}
