// SPDX-License-Identifier: GPL-2.0
/* Pid namespaces, hidepid and kptr_restrict bound what a watcher sees. */
#include <sys/mount.h>

#include "calls.h"

static volatile int32_t depth;
static pid_t outsider;

static pid_t spawn_in_namespace(void (*fn)(void))
{
	pid_t pid = OK(syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0));

	if (!pid) {
		OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		OK(mount("proc", "/proc", "proc", 0, NULL));
		fn();
		_exit(0);
	}
	return pid;
}

static void fire_and_spin(void)
{
	OK(prctl(PR_SET_NAME, "outsider"));
	add(NULL, WATCH(depth, EQ, 0));
	spin();
}

static void start_outsider(void)
{
	outsider = spawn(fire_and_spin);
	await_report(format("outsider, pid %d,", outsider));
}

static void look_from_inside(void)
{
	struct session *s = open_session();
	const struct varwatch_mapping *mapping;
	const struct varwatch_task *task;
	pid_t spinner = spawn(spin);
	struct stack_row row;
	struct varwatch_record *record;

	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0, .pid = outsider)), ESRCH);
	add(NULL, WATCH(depth, EQ, 0));
	for (int i = 0; i < 5; i++) {
		add(s, WATCH(depth, EQ, 0));
		record = EXPECT(s, TRIGGER);
		CHECK_EQ(record->pid, 1);
		get_task(record, spinner);
		for_each_section(task, record, TASK)
			CHECK_BETWEEN(task->tid, 1, spinner);
		for_each_section(mapping, record, MAPPING)
			CHECK_BETWEEN(mapping->pid, 1, spinner);
	}
	CHECK_EQ(find_rows(1, NULL, NULL), 6);
	CHECK_EQ(find_rows(0, NULL, NULL), 0);
	await_report(", pid 1, ");
	CHECK(!strstr(read_text("/proc/varwatch"), "outsider"));
	CHECK(find_stack_row(spinner, &row));
	CHECK_EQ(count_matches(read_text("/proc/stackmon"), " tid: "), 2);
}

TEST(inside_a_pid_namespace_even_root_sees_only_its_tasks_by_its_ids)
{
	start_outsider();
	reap(spawn_in_namespace(look_from_inside));
}

TEST(from_outside_a_container_ids_are_the_readers)
{
	struct session *s = open_session();
	pid_t pid = spawn_in_namespace(idle);
	const struct varwatch_thread *thread;
	struct varwatch_record *record;

	add(s, WATCH(depth, EQ, 0, .pid = pid));
	record = EXPECT(s, TRIGGER);
	CHECK_EQ(record->pid, pid);
	CHECK_EQ(get_task(record, pid)->pid, pid);
	CHECK(find_mapping(record, pid, ADDR(idle)));
	CHECK_EQ(find_rows(pid, NULL, NULL), 1);
	OK(try_follow(s, pid, VARWATCH_FOLLOW_THREADS, 0));
	thread = GET(EXPECT(s, THREAD_START), THREAD);
	CHECK_EQ(thread->tid, pid);
	CHECK_EQ(stack_of(pid).pid, pid);
}

static void look_through_hidepid(void)
{
	struct stack_row row;

	add(NULL, WATCH(depth, GT, 0));
	CHECK_EQ(find_rows(getpid(), NULL, NULL), 1);
	CHECK_EQ(find_rows(outsider, NULL, NULL), 0);
	CHECK(!strstr(read_text("/proc/varwatch"), "outsider"));
	CHECK(find_stack_row(getpid(), &row));
	CHECK_EQ(count_matches(read_text("/proc/stackmon"), " tid: "), 1);
}

TEST(with_hidepid_a_user_learns_of_no_foreign_task)
{
	start_outsider();
	OK(unshare(CLONE_NEWNS));
	OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	OK(mount("proc", "/proc", "proc", 0, "hidepid=2"));
	reap(spawn_as(0, look_through_hidepid));
}

static void work_in_the_kernel(void)
{
	for (;;)
		munmap(memset(map_private(MB), 1, MB), MB);
}

static bool shows_kernel_addresses(struct session *s)
{
	bool found = false;

	for (int i = 0; i < 10; i++) {
		struct varwatch_record *record = snapshot(s, 0);
		const struct varwatch_system *system = GET(record, SYSTEM);
		bool hidden = system->flags & VARWATCH_SYSTEM_HIDDEN_ADDRS;
		const struct varwatch_symbol *symbol;
		const uint64_t *frames;

		CHECK_HAS(kernel_frames(record, get_task(record, getpid())), "prctl");
		found |= !hidden;
		CHECK(!hidden || !FIND(record, KERNEL_REGS));
		for_each_section(symbol, record, SYMBOL)
			CHECK_EQ(symbol->addr >> 63, !hidden);
		for_each_section(frames, record, KERNEL_STACK)
			for (size_t j = 0; hidden && j < tail_size(frames) / sizeof(*frames); j++)
				CHECK_EQ(frames[j] >> 32, 0);
	}
	return found;
}

TEST(kptr_restrict_hides_kernel_addresses_and_keeps_their_names)
{
	spawn(work_in_the_kernel);
	tune("/proc/sys/kernel/kptr_restrict", "0");
	CHECK(shows_kernel_addresses(open_session()));
	tune("/proc/sys/kernel/kptr_restrict", "2");
	CHECK(!shows_kernel_addresses(open_session()));
	add(NULL, WATCH(depth, EQ, 0));
	CHECK(!strstr(await_report(format(", pid %d, ", getpid())), "ffffffff8"));
}
