// SPDX-License-Identifier: GPL-2.0
/* What an unprivileged user may watch, keep and see. */
#include <linux/capability.h>

#include "calls.h"

static volatile int32_t depth;
static volatile int32_t *stage;
static pid_t victim;
static struct session *s;

static void leave(void)
{
}

static void check_all_refused(void)
{
	struct varwatch_stack stack;
	struct stack_row row;

	s = open_session();
	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0, .pid = victim)), EPERM);
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .pid = victim)), EPERM);
	CHECK_ERRNO(try_snapshot(s, victim), EPERM);
	CHECK_ERRNO(try_follow(s, victim, VARWATCH_FOLLOW_THREADS, 0), EPERM);
	CHECK_ERRNO(try_limit(s, victim, VARWATCH_LIMIT_TRAP, KB), EPERM);
	CHECK_ERRNO(try_stack_info(victim, &stack), EPERM);
	CHECK(!find_stack_row(victim, &row));
	CHECK(find_stack_row(getpid(), &row));
	CHECK(!strstr(read_text(format("/proc/%d/status", victim)), "stack usage:"));
}

TEST(a_user_cannot_reach_another_users_process_or_roots)
{
	victim = spawn_as(1, idle);
	reap(spawn_as(0, check_all_refused));
	victim = getpid();
	reap(spawn_as(0, check_all_refused));
}

static void hide(void)
{
	WAIT_FOR(*stage);
	OK(prctl(PR_SET_DUMPABLE, 0));
	depth = 1;
	*stage = 2;
	idle();
}

TEST(a_user_cannot_reach_an_own_process_that_is_not_dumpable)
{
	stage = map_shared(PAGE);
	become(test_user(0));
	victim = spawn(hide);
	*stage = 1;
	WAIT_FOR(*stage == 2);
	check_all_refused();
}

TEST(a_session_from_root_gives_a_user_no_right_to_a_process)
{
	s = open_session();
	victim = spawn(idle);
	become(test_user(0));
	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0, .pid = victim)), EPERM);
	CHECK_ERRNO(try_snapshot(s, victim), EPERM);
}

TEST(the_privileged_flags_are_refused_to_a_user)
{
	bool has_exact = OK(try_call(VARWATCH_FEATURES, 0, 0, NULL)) & VARWATCH_HAS_EXACT;

	become(test_user(0));
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .flags = VARWATCH_F_LOG)), EPERM);
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .flags = VARWATCH_F_STOP_TRACE)), EPERM);
	if (has_exact)
		CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .flags = VARWATCH_F_EXACT)), EPERM);
}

/* Become the first test user, with this capability and no other. */
static void become_capable(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {
		{ .effective = 1U << capability, .permitted = 1U << capability },
	};

	OK(prctl(PR_SET_KEEPCAPS, 1));
	become(test_user(0));
	OK(syscall(SYS_capset, &header, sets));
}

TEST(a_watch_with_a_signal_takes_the_right_to_send_it)
{
	victim = spawn(idle);
	become_capable(CAP_SYS_PTRACE);
	add(NULL, WATCH(depth, GT, 0, .pid = victim));
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .pid = victim, .signal = SIGKILL)), EPERM);
}

TEST(the_stack_of_a_stranger_takes_the_right_to_trace_any_process)
{
	const struct varwatch_task *task;
	struct varwatch_record *record;

	victim = spawn(spin);
	become_capable(CAP_SYS_ADMIN);
	s = open_session();
	do {
		add(s, WATCH(depth, EQ, 0));
		record = EXPECT(s, TRIGGER);
		task = find_task(record, victim);
	} while (!task || !DETAIL(record, task, USER_REGS));
	CHECK(!DETAIL(record, task, USER_STACK));
	CHECK(!find_mapping(record, victim, ADDR(spin)));
}

TEST(the_administrator_can_shut_users_out)
{
	struct varwatch_session_attr attr = {};

	tune(SYSCTL("unprivileged"), "0");
	add(open_session(), WATCH(depth, GT, 0));
	become(test_user(0));
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0)), EPERM);
	CHECK_ERRNO(try_struct(VARWATCH_OPEN, &attr, NULL), EPERM);
	CHECK_ERRNO(try_limit(NULL, 0, 0, MB), EPERM);
	CHECK_EQ(try_call(VARWATCH_VERSION, 0, 0, NULL), VARWATCH_ABI_VERSION);
}

static void check_only_own_threads(struct varwatch_record *record)
{
	const struct varwatch_system *system = GET(record, SYSTEM);
	const struct varwatch_mapping *mapping;
	const struct varwatch_task *task;

	CHECK_EQ(system->flags & VARWATCH_SYSTEM_ALL_TASKS, 0);
	CHECK(DETAIL(record, get_task(record, getpid()), USER_REGS));
	for_each_section(task, record, TASK)
		CHECK_EQ(task->pid, getpid());
	for_each_section(mapping, record, MAPPING)
		CHECK_EQ(mapping->pid, getpid());
	CHECK(!FIND(record, KERNEL_STACK) && !FIND(record, KERNEL_REGS) && !FIND(record, SYMBOL));
}

static void look_as_user(void)
{
	s = open_session();
	start_named("own", spin);
	for (int i = 0; i < 5; i++) {
		add(s, WATCH(depth, EQ, 0));
		check_only_own_threads(EXPECT(s, TRIGGER));
	}
	check_only_own_threads(snapshot(s, 0));
}

TEST(a_user_sees_only_the_targets_threads_and_nothing_of_the_kernel)
{
	spawn(spin);
	spawn_as(1, spin);
	reap(spawn_as(0, look_as_user));
}

static void look_as_root_of_a_namespace(void)
{
	if (unshare(CLONE_NEWUSER))
		skip("no user namespaces");
	CHECK_ERRNO(try_add(NULL, WATCH(depth, GT, 0, .flags = VARWATCH_F_LOG)), EPERM);
	look_as_user();
}

TEST(the_root_of_a_user_namespace_is_not_privileged)
{
	spawn(spin);
	reap(spawn_as(0, look_as_root_of_a_namespace));
}

static void fire_and_idle(void)
{
	struct varwatch_attr *attr = WATCH(depth, EQ, 0);

	sprintf(attr->name, "secret%d", getpid());
	add(NULL, attr);
	idle();
}

static void check_victim_is_invisible(void)
{
	CHECK(!strstr(read_text("/proc/varwatch"), format("secret%d", victim)));
}

static void check_victim_is_visible(void)
{
	char *report = await_report(format("name: secret%d,", victim));

	CHECK_EQ(count_matches(report, "\ntask: "), 1);
	CHECK(!strstr(report, "+0x"));
}

TEST(proc_varwatch_shows_a_user_only_that_users_watches_and_reports)
{
	spawn(spin);
	victim = spawn_as(1, fire_and_idle);
	await_report(format("name: secret%d,", victim));
	reap(spawn_as(0, check_victim_is_invisible));
	reap(spawn_as(1, check_victim_is_visible));
	kill_child(victim);
	reap(spawn_as(0, check_victim_is_invisible));
	reap(spawn_as(1, check_victim_is_visible));

	victim = spawn(fire_and_idle);
	await_report(format("name: secret%d,", victim));
	reap(spawn_as(0, check_victim_is_invisible));
}

TEST(proc_varwatch_does_not_show_a_user_what_root_watches_in_that_users_process)
{
	struct varwatch_attr *attr;

	victim = spawn_as(0, idle);
	attr = WATCH(depth, EQ, 0, .pid = victim);
	sprintf(attr->name, "secret%d", victim);
	add(NULL, attr);
	await_report(format("name: secret%d,", victim));
	reap(spawn_as(0, check_victim_is_invisible));
}

static void fire_undumpable(void)
{
	become(test_user(0));
	OK(prctl(PR_SET_DUMPABLE, 0));
	fire_and_idle();
}

static void fire_in_another_group(void)
{
	OK(setresuid(test_user(0), test_user(0), test_user(0)));
	OK(prctl(PR_SET_DUMPABLE, 1));
	fire_and_idle();
}

static void fire_with_a_capability(void)
{
	become_capable(CAP_NET_RAW);
	fire_and_idle();
}

TEST(proc_varwatch_does_not_show_a_user_an_own_process_that_ptrace_would_not)
{
	static void (*const victims[])(void) = {
		fire_undumpable, fire_in_another_group, fire_with_a_capability,
	};

	for (size_t i = 0; i < ARRAY_SIZE(victims); i++) {
		victim = spawn(victims[i]);
		await_report(format("name: secret%d,", victim));
		reap(spawn_as(0, check_victim_is_invisible));
	}
}

TEST(the_proc_files_are_judged_by_who_opened_them)
{
	int fd, stacks;

	victim = spawn(fire_and_idle);
	await_report(format("name: secret%d,", victim));
	OK(setresuid(test_user(0), test_user(0), 0));
	fd = OK(open("/proc/varwatch", O_RDONLY));
	stacks = OK(open("/proc/stackmon", O_RDONLY));
	OK(setresuid(0, 0, 0));
	CHECK(!strstr(read_fd(stacks), format("pid: %d ", victim)));
	CHECK(!strstr(read_fd(fd), format("secret%d", victim)));
}

static void watch_victim_until_revoked(void)
{
	s = open_session();
	await_samples(s, add(s, WATCH(depth, GT, 0, .pid = victim)), 1);
	OK(try_follow(s, victim, VARWATCH_FOLLOW_STACKS, 0));
	*stage = 1;
	WAIT_FOR(*stage == 3);
	EXPECT_END(s, 0, REVOKED);
	CHECK_EQ(totals_of(s).watches, 0);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
	OK(kill(victim, SIGKILL));
	WAIT_FOR(task_state(victim) == 'Z');
	CHECK(!poll_record(s, 0));
}

TEST(a_target_that_becomes_undumpable_sheds_a_users_watch_and_keeps_roots)
{
	pid_t watcher;
	int id;

	stage = map_shared(PAGE);
	victim = spawn_as(0, hide);
	id = add(NULL, WATCH(depth, GT, 0, .pid = victim));
	watcher = spawn_as(0, watch_victim_until_revoked);
	WAIT_FOR(*stage == 2 && counts_of(NULL, id).triggers);
	*stage = 3;
	reap(watcher);
}

static void drop_root(void)
{
	int own = add(NULL, WATCH(depth, GT, 0));

	WAIT_FOR(*stage);
	OK(setresuid(test_user(0), test_user(0), test_user(0)));
	depth = 1;
	WAIT_FOR(counts_of(NULL, own).triggers);
	*stage = 2;
	idle();
}

TEST(a_daemon_that_drops_root_keeps_its_own_watches_and_roots)
{
	int id;

	stage = map_shared(PAGE);
	s = open_session();
	id = add(s, WATCH(depth, GT, 0, .pid = spawn(drop_root)));
	*stage = 1;
	EXPECT_HIT(s, id);
	WAIT_FOR(*stage == 2);
}

static void fork_secret_child(void)
{
	WAIT_FOR(*stage);
	OK(prctl(PR_SET_DUMPABLE, 0));
	run_child(leave);
}

TEST(the_children_of_an_undumpable_target_are_not_followed)
{
	stage = map_shared(PAGE);
	become(test_user(0));
	victim = spawn(fork_secret_child);
	s = open_session();
	OK(try_follow(s, victim, VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_CHILDREN, 0));
	EXPECT(s, THREAD_START);
	*stage = 1;
	reap(victim);
	EXPECT_END(s, 0, REVOKED);
	CHECK(!poll_record(s, 0));
}
