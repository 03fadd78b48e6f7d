// SPDX-License-Identifier: GPL-2.0
/* What a trigger says about the watches that fired and about the tasks of the machine. */
#include <sys/resource.h>

#include "calls.h"

static volatile int32_t depth;

static struct varwatch_record *trigger_on(struct session *s, pid_t pid)
{
	/* Not at once, when on one CPU only this thread could be running. */
	int id = add(s, WATCH(depth, EQ, 0, .pid = pid, .duration_ns = 3 * MSEC));
	struct varwatch_record *record = EXPECT(s, TRIGGER);

	OK(try_remove(s, id));
	return record;
}

static void check_kernel_stack(struct varwatch_record *record, const struct varwatch_task *task,
			       const char *call)
{
	CHECK_GE(count_matches(kernel_frames(record, task), "\n"), 2);
	if (has_kallsyms())
		CHECK_HAS(kernel_frames(record, task), call);
}

/* The parent of a vfork() sleeps in a way that counts as load. */
static void block(void)
{
	if (!vfork())
		idle();
}

static pid_t spawn_in_state(void (*fn)(void), char state)
{
	pid_t pid = spawn(fn);

	/* On the way there, it may pass through the same state for another reason. */
	for (int i = 0; i < 5; i++) {
		WAIT_FOR(task_state(pid) == state);
		usleep(1000);
	}
	return pid;
}

TEST(a_trigger_carries_the_watch_the_value_and_the_time)
{
	struct varwatch_attr *attr = WATCH(depth, GT, 150, .interval_ns = 2 * MSEC);
	struct session *s = open_session();
	int id = add(s, attr);
	uint64_t start = now(), wall = clock_ns(CLOCK_REALTIME);
	const struct varwatch_attr *watch;
	const struct varwatch_hit *hit;
	struct varwatch_record *record;

	await_samples(s, id, 1);
	depth = 151;
	record = EXPECT(s, TRIGGER);
	watch = GET(record, WATCH);
	hit = GET(record, HIT);
	CHECK_EQ(record->pid, getpid());
	CHECK_BETWEEN(record->time_ns, start, now());
	CHECK_BETWEEN(record->wall_ns, wall, clock_ns(CLOCK_REALTIME));
	CHECK_STR(watch->name, "depth");
	CHECK_EQ(watch->addr, attr->addr);
	CHECK_EQ(watch->type, VARWATCH_S32);
	CHECK_EQ(watch->op, VARWATCH_GT);
	CHECK_EQ(watch->threshold, 150);
	CHECK_EQ(watch->interval_ns, 2 * MSEC);
	CHECK_EQ(hit->id, id);
	CHECK_EQ(hit->value, 151);
	CHECK_EQ(hit->writer_tid, 0);
	CHECK_BETWEEN(hit->time_ns, start, now());
}

static long long load_average(void)
{
	double load;

	CHECK(sscanf(read_text("/proc/loadavg"), "%*f %*f %lf", &load) == 1);
	return load * 100 + 0.5;
}

TEST(a_trigger_describes_the_machine)
{
	const struct varwatch_system *system;
	long long load;

	for (int i = 0; i < 3; i++) {
		spawn_in_state(block, 'D');
		spawn(spin);
	}
	do {
		load = load_average();
		system = GET(trigger_on(open_session(), 0), SYSTEM);
	} while (load != load_average());
	CHECK_BETWEEN(system->load[2], load - 1, load + 1);
	CHECK_BETWEEN(system->running, 3, 50);
	CHECK_BETWEEN(system->blocked, 3, 50);
	CHECK_EQ(system->cpus, sysconf(_SC_NPROCESSORS_ONLN));
	CHECK_EQ(system->page_size, PAGE);
	CHECK_EQ(system->omitted_tasks, 0);
	CHECK(system->flags & VARWATCH_SYSTEM_ALL_TASKS);
}

TEST(watches_that_fire_in_one_tick_share_a_record)
{
	struct session *s = open_session();
	const struct varwatch_hit *hit;
	unsigned int ids = 0, seen = 0;
	struct varwatch_record *record;
	int id;

	/* Where the timer cannot run in between, one store is seen by all or none. */
	for (int i = 0; i < 8; i++) {
		id = add(s, WATCH(depth, GT, i, .interval_ns = 300 * MSEC));
		ids |= 1U << id;
	}
	await_samples(s, id, 0);
	depth = 100;
	record = EXPECT(s, TRIGGER);
	for_each_section(hit, record, HIT)
		seen |= 1U << hit->id;
	CHECK_EQ(seen, ids);
	CHECK_EQ(count_sections(record, VARWATCH_SECTION_WATCH), 8);
	CHECK_EQ(count_sections(record, VARWATCH_SECTION_SYSTEM), 1);
}

TEST(hits_that_do_not_fit_follow_in_further_records)
{
	struct session *s = open_session_with(VARWATCH_S_NO_USER_STACKS, 256 * KB, 0);
	const struct varwatch_hit *hit;
	char seen[501] = {};
	int hits = 0;

	for (int i = 0; i < 500; i++)
		add(s, WATCH(depth, GT, 0, .interval_ns = 50 * MSEC));
	depth = 1;
	while (hits < 500) {
		struct varwatch_record *record = EXPECT(s, TRIGGER);

		for_each_section(hit, record, HIT) {
			CHECK_BETWEEN(hit->id, 1, 500);
			CHECK_EQ(seen[hit->id]++, 0);
			hits++;
		}
	}
	CHECK_GE(s->next_seq, 3);
}

TEST(each_target_gets_a_record_of_its_own)
{
	struct session *s = open_session();
	volatile int32_t *shared = map_shared(PAGE);
	pid_t a = spawn(idle), b = spawn(idle), first;

	add(s, WATCH(*shared, GT, 0, .pid = a));
	add(s, WATCH(*shared, GT, 0, .pid = b));
	*shared = 1;
	first = EXPECT(s, TRIGGER)->pid;
	CHECK(first == a || first == b);
	CHECK_EQ(EXPECT(s, TRIGGER)->pid, a + b - first);
}

TEST(the_sleeping_threads_of_the_target_are_listed_first)
{
	const struct varwatch_task *task;
	bool past_target = false;
	struct varwatch_record *record;
	pid_t tids[3];

	spawn(spin);
	for (int i = 0; i < 3; i++) {
		tids[i] = start_named(format("worker-%d", i), idle);
		WAIT_FOR(task_state(tids[i]) == 'S');
	}
	record = trigger_on(open_session(), 0);
	for (int i = 0; i < 3; i++) {
		task = get_task(record, tids[i]);
		CHECK_EQ(task->pid, getpid());
		CHECK_EQ(task->state, VARWATCH_TASK_SLEEPING);
		CHECK_EQ(task->flags, VARWATCH_TASK_TARGET);
		CHECK_STR(task->comm, format("worker-%d", i));
		CHECK_BETWEEN(task->time_ns, record->time_ns, now());
		check_kernel_stack(record, task, PAUSE_FUNCTION);
	}
	for_each_section(task, record, TASK) {
		bool is_target = task->flags & VARWATCH_TASK_TARGET;

		CHECK_EQ(is_target, task->pid == getpid());
		/* Those that were on a CPU are looked at sooner. */
		if (task->state == VARWATCH_TASK_RUNNING)
			continue;
		CHECK(!(is_target && past_target));
		past_target |= !is_target;
	}
}

TEST(a_blocked_stranger_is_listed_and_a_sleeping_one_is_not)
{
	pid_t blocked = spawn_in_state(block, 'D'), asleep = spawn_in_state(idle, 'S');
	struct varwatch_record *record = trigger_on(open_session(), 0);
	const struct varwatch_task *task = get_task(record, blocked);

	CHECK_EQ(task->state, VARWATCH_TASK_BLOCKED);
	CHECK_EQ(task->flags, 0);
	check_kernel_stack(record, task, "kernel_clone");
	CHECK(!DETAIL(record, task, USER_STACK));
	CHECK(!find_task(record, asleep));
}

TEST(idle_kernel_threads_are_not_taken_for_blocked)
{
	struct session *s = open_session();
	const struct varwatch_system *system;

	WAIT_FOR((system = GET(snapshot(s, 0), SYSTEM))->blocked == 0);
}

TEST(a_stopped_target_is_shown_as_stopped)
{
	pid_t pid = spawn(idle);

	OK(kill(pid, SIGSTOP));
	OK(waitpid(pid, NULL, WUNTRACED));
	CHECK_EQ(get_task(trigger_on(open_session(), pid), pid)->state, VARWATCH_TASK_STOPPED);
}

static const struct varwatch_task *await_running(struct session *s, pid_t target, pid_t tid,
						 uint32_t in_user, struct varwatch_record **record)
{
	const struct varwatch_task *task;

	WAIT_FOR((task = find_task(*record = trigger_on(s, target), tid)) &&
		 task->state == VARWATCH_TASK_RUNNING &&
		 (task->flags & VARWATCH_TASK_IN_USER) == in_user);
	return task;
}

static int chosen_cpu;

static void spin_on_chosen_cpu(void)
{
	pin_to(chosen_cpu);
	spin();
}

TEST(a_task_in_user_mode_on_any_cpu_shows_its_pc)
{
	struct session *s = open_session();

	for (chosen_cpu = 0; chosen_cpu < nr_cpus(); chosen_cpu++) {
		pid_t pid = spawn(spin_on_chosen_cpu);
		const struct varwatch_task *task;
		const struct varwatch_regs *regs;
		struct varwatch_record *record;

		WAIT_FOR((task = await_running(s, 0, pid, VARWATCH_TASK_IN_USER, &record)) &&
			 (regs = DETAIL(record, task, USER_REGS)) &&
			 regs->pc - (ADDR(spin) & ~1UL) < 32);
		CHECK_EQ(task->cpu, chosen_cpu);
		CHECK(!DETAIL(record, task, KERNEL_REGS));
		CHECK(DETAIL(record, task, USER_STACK));
		CHECK(find_mapping(record, pid, regs->pc));
		kill_child(pid);
	}
}

static void work_in_the_kernel(void)
{
	int fd = OK(open("/dev/zero", O_RDONLY));
	char *buffer = map_private(MB);

	pin_to(chosen_cpu);
	for (;;)
		OK(read(fd, buffer, MB));
}

TEST(a_task_in_the_kernel_on_any_cpu_shows_its_stack_and_registers)
{
	struct session *s = open_session();

	for (chosen_cpu = 0; chosen_cpu < nr_cpus(); chosen_cpu++) {
		pid_t pid = spawn(work_in_the_kernel);
		const struct varwatch_task *task;
		struct varwatch_record *record;

		WAIT_FOR((task = await_running(s, 0, pid, 0, &record)) &&
			 (int)task->cpu == chosen_cpu && DETAIL(record, task, KERNEL_REGS) &&
			 count_matches(kernel_frames(record, task), "\n") >= 2 &&
			 (!has_kallsyms() || strstr(kernel_frames(record, task), "vfs_read")));
		CHECK(DETAIL(record, task, USER_REGS));
		kill_child(pid);
	}
}

static void spin_nicely(void)
{
	OK(setpriority(PRIO_PROCESS, 0, 7));
	spin_on_chosen_cpu();
}

static void hog(void)
{
	OK(prctl(PR_SET_NAME, "hog"));
	pin_to(chosen_cpu);
	set_fifo(50);
	spin();
}

TEST(a_starved_target_is_runnable_and_the_hog_on_its_cpu_is_named)
{
	struct session *s = open_session();
	const struct varwatch_task *task;
	pid_t victim, culprit;
	struct varwatch_record *record;

	set_fifo(60);
	victim = OK(fork());
	if (!victim) {
		CHECK_EQ(pthread_setschedparam(pthread_self(), SCHED_OTHER,
					       &(struct sched_param) {}), 0);
		spin_nicely();
	}
	WAIT_FOR(getpriority(PRIO_PROCESS, victim) == 7 &&
		 strstr(read_text(format("/proc/%d/status", victim)), "Cpus_allowed_list:\t0\n"));
	culprit = spawn(hog);
	WAIT_FOR((task = await_running(s, victim, culprit, VARWATCH_TASK_IN_USER, &record)) &&
		 task->rt_priority == 50 &&
		 get_task(record, victim)->state == VARWATCH_TASK_RUNNABLE);
	CHECK_STR(task->comm, "hog");
	CHECK_EQ(task->cpu, 0);
	CHECK_EQ(task->policy, SCHED_FIFO);

	task = get_task(record, victim);
	CHECK_EQ(task->cpu, 0);
	CHECK_EQ(task->policy, SCHED_OTHER);
	CHECK_EQ(task->nice, 7);
	CHECK_EQ(task->flags & VARWATCH_TASK_CPU_FREE, 0);
	CHECK(DETAIL(record, task, KERNEL_STACK));
}

TEST(every_runnable_stranger_is_listed)
{
	struct varwatch_record *record;
	pid_t pids[6];

	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		pids[i] = spawn(spin);
	record = trigger_on(open_session(), 0);
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		CHECK_LE(get_task(record, pids[i])->state, VARWATCH_TASK_BLOCKED);
}

TEST(tasks_that_do_not_fit_are_counted)
{
	struct session *s = open_session_with(0, VARWATCH_MIN_BUFFER, 0);
	const struct varwatch_system *system;
	struct varwatch_record *record;

	for (int i = 0; i < 200; i++)
		start_named("extra", idle);
	record = snapshot(s, 0);
	system = GET(record, SYSTEM);
	CHECK_GE(system->omitted_tasks, 1);
	CHECK_BETWEEN(system->omitted_tasks + count_sections(record, VARWATCH_SECTION_TASK),
		      201, 220);
}

TEST(a_snapshot_on_demand_is_queued_when_the_call_returns)
{
	struct session *s = open_session();
	pid_t pid = spawn_in_state(idle, 'S');
	struct varwatch_record *record;

	OK(try_snapshot(s, pid));
	record = poll_record(s, 0);
	CHECK(record);
	CHECK_EQ(record->type, VARWATCH_RECORD_SNAPSHOT);
	CHECK_EQ(record->pid, pid);
	CHECK(!FIND(record, HIT));
	CHECK_EQ(get_task(record, pid)->state, VARWATCH_TASK_SLEEPING);
}
