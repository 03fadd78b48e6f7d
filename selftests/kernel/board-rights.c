// SPDX-License-Identifier: GPL-2.0
/* Each rule of ptrace holds by itself, where no other rule would refuse as well. */
#include <grp.h>
#include <linux/capability.h>

#include "calls.h"

static volatile int32_t depth;
static volatile int32_t *stage;
static struct session *s;
static pid_t victim;

static void add_secret_watch(void)
{
	struct varwatch_attr *attr = WATCH(depth, GT, 0);

	sprintf(attr->name, "secret%d", getpid());
	add(NULL, attr);
}

static bool victim_is_visible(void)
{
	return strstr(read_text("/proc/varwatch"), format("secret%d", victim));
}

static void check_visible(void)
{
	CHECK(victim_is_visible());
}

static void check_invisible(void)
{
	CHECK(!victim_is_visible());
}

static void set_capabilities(uint32_t set)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { .effective = set, .permitted = set } };

	OK(syscall(SYS_capset, &header, sets));
}

/* The real, effective and saved user id, and then the same three group ids */
#define NR_IDS	6

static int odd_id;

static void fire_with_one_odd_id(void)
{
	uid_t ids[NR_IDS];

	for (int i = 0; i < NR_IDS; i++)
		ids[i] = test_user(i == odd_id);
	OK(prctl(PR_SET_KEEPCAPS, 1));
	become(test_user(0));
	set_capabilities(1 << CAP_SETUID | 1 << CAP_SETGID);
	add_secret_watch();
	OK(setresgid(ids[3], ids[4], ids[5]));
	OK(setresuid(ids[0], ids[1], ids[2]));
	set_capabilities(0);
	OK(prctl(PR_SET_DUMPABLE, 1));
	depth = 1;
	idle();
}

TEST(any_one_id_that_differs_hides_a_process)
{
	/* In the last round none does. */
	for (odd_id = 0; odd_id <= NR_IDS; odd_id++) {
		victim = spawn(fire_with_one_odd_id);
		await_report(format("name: secret%d,", victim));
		reap(spawn_as(0, odd_id < NR_IDS ? check_invisible : check_visible));
		kill_child(victim);
	}
}

static void fire_and_idle(void)
{
	depth = 1;
	add_secret_watch();
	idle();
}

static void look_from_a_user_namespace(void)
{
	check_visible();
	OK(unshare(CLONE_NEWUSER));
	check_invisible();
}

TEST(a_user_namespace_hides_the_same_users_processes_outside_it)
{
	victim = spawn_as(0, fire_and_idle);
	await_report(format("name: secret%d,", victim));
	reap(spawn_as(0, look_from_a_user_namespace));
}

TEST(effective_ids_give_no_right_to_attach)
{
	victim = spawn_as(1, idle);
	OK(setgroups(0, NULL));
	OK(setresgid(test_user(0), test_user(1), test_user(1)));
	OK(setresuid(test_user(0), test_user(1), test_user(1)));
	s = open_session();
	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0, .pid = victim)), EPERM);
	CHECK_ERRNO(try_snapshot(s, victim), EPERM);
	CHECK_ERRNO(try_follow(s, victim, VARWATCH_FOLLOW_STACKS, 0), EPERM);
	CHECK_ERRNO(try_limit(s, victim, 0, MB), EPERM);
}

static void hide(void)
{
	OK(prctl(PR_SET_DUMPABLE, 0));
}

ROLE(hider)
{
	hide();
}

/* The first process that ends for a reason other than exec must have been revoked. */
static void check_revoked(void)
{
	const struct varwatch_state *state;

	do
		state = GET(skip_to(s, VARWATCH_RECORD_WATCH_STATE), STATE);
	while (state->reason == VARWATCH_END_EXEC);
	CHECK_EQ(state->reason, VARWATCH_END_REVOKED);
}

static void follow_self_then_exec(void)
{
	OK(try_follow(s, 0, VARWATCH_FOLLOW_STACKS, 0));
	exec_role(NULL, "hider");
}

TEST(the_consent_of_a_program_does_not_bind_the_one_that_it_execs)
{
	become(test_user(0));
	s = open_session();
	run_child(follow_self_then_exec);
	check_revoked();
}

TEST(the_consent_of_a_process_does_not_bind_its_child)
{
	become(test_user(0));
	s = open_session();
	OK(try_follow(s, 0, VARWATCH_FOLLOW_STACKS | VARWATCH_FOLLOW_CHILDREN, 0));
	run_child(hide);
	check_revoked();
}

static void work_in_the_kernel(void)
{
	for (;;)
		munmap(memset(map_private(MB), 1, MB), MB);
}

static void check_report_is_bare(void)
{
	char *report = await_report(format("name: secret%d,", victim));

	CHECK_EQ(count_matches(report, "\ntask: "), 1);
	CHECK(!strstr(report, " pc: "));
	CHECK(!strstr(report, "0x"));
}

static void fire_while_asleep(void)
{
	struct varwatch_attr *attr = WATCH(*stage, GT, 0);

	sprintf(attr->name, "secret%d", getpid());
	add(NULL, attr);
	stage[1] = 1;
	idle();
}

TEST(a_users_report_has_no_registers_of_the_kernel_or_of_a_stranger)
{
	uint64_t end = now() + deadline();
	char *whole;

	stage = map_shared(PAGE);
	for (int cpu = 0; cpu < nr_cpus(); cpu++)
		pin_task(spawn(work_in_the_kernel), cpu);

	/* Only a report in which root finds both can show that they are left out. */
	do {
		CHECK(now() < end);
		stage[0] = 0;
		stage[1] = 0;
		victim = spawn_as(0, fire_while_asleep);
		WAIT_FOR(stage[1] && task_state(victim) == 'S');
		*stage = 1;
		whole = await_report(format("name: secret%d,", victim));
		reap(spawn_as(0, check_report_is_bare));
		kill_child(victim);
	} while (!strstr(whole, "user pc: ") || !strstr(whole, "kernel pc: "));
}

static void fire_all_the_time(void)
{
	add(NULL, WATCH(depth, EQ, 0, .flags = EVERY_SAMPLE));
	spin();
}

/* What the CPUs were running is asked once, for all the snapshots that are due. */
TEST(a_user_sees_no_task_that_was_caught_for_another_users_snapshot)
{
	const struct varwatch_task *task;
	struct varwatch_record *record;

	victim = spawn_as(1, fire_all_the_time);
	await_report(format("process: %d\n", victim));
	become(test_user(0));
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	add(s, WATCH(depth, EQ, 0, .flags = EVERY_SAMPLE));
	for (int i = 0; i < 100; i++) {
		record = skip_to(s, VARWATCH_RECORD_TRIGGER);
		for_each_section(task, record, TASK)
			CHECK_EQ(task->pid, getpid());
	}
}
