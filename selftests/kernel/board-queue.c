// SPDX-License-Identifier: GPL-2.0
/* Snapshots that follow each other closely: their order, number, content and cost. */
#include "calls.h"

static volatile int32_t depth;
static struct session *s;

static pid_t kernel_thread(const char *name)
{
	pid_t tid = find_kernel_thread(name);

	CHECK(tid);
	return tid;
}

static pid_t snapshot_thread(void)
{
	return kernel_thread("varwatch/snap");
}

static pid_t users_thread(void)
{
	return kernel_thread("varwatch/usnap");
}

static struct session *open_users_session(void)
{
	struct session *session;

	OK(seteuid(test_user(0)));
	session = open_session();
	OK(seteuid(0));
	return session;
}

/* Until the caller sleeps, or for most of a second, @thread gets no CPU. */
static void hold_up(pid_t thread, int priority)
{
	pin_task(thread, 0);
	pin_to(0);
	set_fifo(priority);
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

/* Exits with 1 if the snapshot was taken before the revocation after all. */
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

	record = next_record(s);
	if (record->type == VARWATCH_RECORD_TRIGGER)
		_exit(1);
	CHECK_EQ(((const struct varwatch_state *)GET(record, STATE))->reason, VARWATCH_END_REVOKED);
	CHECK_EQ(((const struct varwatch_lost *)GET(EXPECT(s, LOST), LOST))->triggers, 1);
}

TEST(a_snapshot_that_is_taken_after_a_revocation_is_counted_and_not_delivered)
{
	open_users_session();
	hold_up(users_thread(), 50);
	WAIT_FOR(!wait_status(spawn_as(0, watch_a_target_that_hides)));
	unpin_task(users_thread());
}

static bool root_overtakes(uint64_t unused)
{
	struct session *user = open_users_session();
	uint64_t since;

	s = open_session();
	hold_up(users_thread(), 50);
	since = now();
	spin_until_fired(user, add(user, WATCH(depth, EQ, 0)));
	add(s, WATCH(depth, EQ, 0));
	while (!poll_record(s, 0))
		;
	if (poll_record(user, 0)) {
		/* Only the scheduler's reserve for normal tasks can have let it run. */
		CHECK_GE(now() - since, 500 * MSEC);
		return false;
	}
	EXPECT(user, TRIGGER);
	return true;
}

TEST(a_users_snapshot_waits_for_real_time_work_and_roots_does_not_wait_for_it)
{
	with_enough_time(root_overtakes);
	unpin_task(users_thread());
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
			missing += !DETAIL(record, task, USER_STACK) ||
				   !tail_size(DETAIL(record, task, USER_STACK));
			moved += !!(task->flags & VARWATCH_TASK_MOVED);
		}
		free(record);
	}
	unpin_task(snapshot_thread());
	CHECK_EQ(missing, 0);
	CHECK_LE(moved, caught / 4);
}

#if defined(__x86_64__) || defined(__aarch64__)
TEST(a_flood_of_exact_triggers_does_not_pile_up_in_the_kernel)
{
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 16 * MB, 0);
	add(s, WATCH(depth, CHANGED, 0, .flags = VARWATCH_F_EXACT | EVERY_EDGE));
	hold_up(snapshot_thread(), 99);
	for (int i = 1; i <= 200; i++)
		depth = i;
	CHECK_GE(totals_of(s).lost, 100);
	unpin_task(snapshot_thread());
	/* Later cases should not find the thread busy with these. */
	WAIT_FOR(!try_snapshot(s, 0));
}

TEST(a_one_shot_watch_ends_even_if_its_trigger_is_lost)
{
	static volatile int32_t once;
	const struct varwatch_state *state;
	int id;

	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 16 * MB, 0);
	add(s, WATCH(depth, CHANGED, 0, .flags = VARWATCH_F_EXACT | EVERY_EDGE));
	id = add(s, WATCH(once, GT, 0, .flags = VARWATCH_F_EXACT | VARWATCH_F_ONESHOT));
	hold_up(snapshot_thread(), 99);
	while (!totals_of(s).lost)
		depth++;
	once = 1;
	unpin_task(snapshot_thread());
	state = GET(skip_to(s, VARWATCH_RECORD_WATCH_STATE), STATE);
	CHECK_EQ(state->id, id);
	CHECK_EQ(state->reason, VARWATCH_END_ONESHOT);
}

static long long second_cpu_is_asked(struct session *session, int snapshots)
{
	long long before = irq_count("Function call", 1);

	while (snapshots--)
		free(snapshot(session, 0));
	return irq_count("Function call", 1) - before;
}

TEST(a_users_snapshot_does_not_interrupt_a_cpu_that_runs_a_stranger)
{
	struct session *user;
	pid_t stranger;

	need_cpus(2);
	stranger = spawn(spin);
	pin_task(stranger, 1);
	user = open_users_session();
	s = open_session();
	pin_task(snapshot_thread(), 0);
	pin_task(users_thread(), 0);
	pin_to(0);
	CHECK_GE(second_cpu_is_asked(s, 100), 90);
	/* The kernel has other uses for that interrupt. */
	CHECK_LE(second_cpu_is_asked(user, 100), 50);
	unpin_task(snapshot_thread());
	unpin_task(users_thread());
}
#endif

TEST(the_snapshot_thread_keeps_to_the_budget)
{
	uint64_t since, before, used;
	clockid_t clock;

	s = open_session();
	tune(SYSCTL("cpu_budget_percent"), "5");
	CHECK_EQ(clock_getcpuclockid(snapshot_thread(), &clock), 0);
	since = now();
	before = clock_ns(clock);
	while (now() < since + 2 * SEC)
		OK(try_snapshot(s, 0));
	used = clock_ns(clock) - before;

	/* The thread pays for all that before it takes another. */
	OK(try_snapshot(s, 0));
	CHECK_LE(100 * used / (now() - since), 10);

	/* Wait out its debt, which later cases would otherwise pay. */
	tune(SYSCTL("cpu_budget_percent"), "50");
	OK(try_snapshot(s, 0));
}
