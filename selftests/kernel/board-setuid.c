// SPDX-License-Identifier: GPL-2.0
/* No right that a user has to a process reaches a privileged program that it execs. */
#include <endian.h>
#include <linux/capability.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "depth.h"

#define RACES 30

static volatile int32_t depth;
static volatile int32_t *stage;
static pid_t victim;
static struct session *s;
static char *setuid_program;

/* A copy of this program that is set-user-ID root, and has no name to be found by. */
static void make_setuid_program(void)
{
	int self = OK(open("/proc/self/exe", O_RDONLY)), copy = make_file(0);

	while (OK(sendfile(copy, self, NULL, MB)))
		;
	OK(fchmod(copy, 04755));
	setuid_program = format("/proc/self/fd/%ld",
				OK(open(format("/proc/self/fd/%d", copy), O_RDONLY)));
	close(copy);
}

static void leave(void)
{
}

ROLE(privileged)
{
	CHECK_EQ(geteuid(), 0);
	join(start_thread(do_nothing, NULL));
	run_child(leave);
}

static void exec_setuid(void)
{
	WAIT_FOR(*stage);
	exec_role(setuid_program, "privileged");
}

TEST(nothing_of_a_user_survives_a_setuid_exec)
{
	const struct varwatch_state *state = NULL;
	struct varwatch_record *record;

	stage = map_shared(PAGE);
	make_setuid_program();
	become(test_user(0));
	victim = spawn(exec_setuid);
	s = open_session();
	add(s, WATCH(depth, GT, 0, .pid = victim));
	OK(try_follow(s, victim, VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD |
		      VARWATCH_FOLLOW_CHILDREN, 3600 * SEC));
	EXPECT(s, THREAD_START);
	*stage = 1;
	reap(victim);
	while ((record = poll_record(s, 0)))
		state = GET(record, STATE);
	CHECK(state);
	CHECK_EQ(state->reason, VARWATCH_END_REVOKED);
}

static void limit_self_then_exec_setuid(void)
{
	OK(try_limit(s, 0, VARWATCH_LIMIT_TRAP, 100 * KB));
	OK(try_limit(NULL, 0, VARWATCH_LIMIT_TRAP, 100 * KB));
	OK(try_follow(s, 0, VARWATCH_FOLLOW_THREADS, 0));
	exec_role(setuid_program, "privileged_and_deep");
}

ROLE(privileged_and_deep)
{
	CHECK_EQ(geteuid(), 0);
	join(start_thread(do_nothing, NULL));
	dig(200 * KB, NULL);
}

TEST(what_a_user_sets_on_itself_does_not_survive_a_setuid_exec_either)
{
	struct varwatch_record *record;

	make_setuid_program();
	become(test_user(0));
	s = open_session();
	run_child(limit_self_then_exec_setuid);
	EXPECT(s, THREAD_START);
	while ((record = poll_record(s, 0)))
		CHECK_EQ(record->type, VARWATCH_RECORD_WATCH_STATE);
}

static void follow_self_then_exec(void)
{
	OK(try_follow(s, 0, VARWATCH_FOLLOW_THREADS, 0));
	exec_role(setuid_program, "quitter");
}

static void check_exec_revokes(void)
{
	become(test_user(0));
	s = open_session();
	run_child(follow_self_then_exec);
	EXPECT(s, THREAD_START);
	EXPECT_END(s, 0, REVOKED);
	CHECK(!poll_record(s, 0));
}

TEST(a_program_that_the_user_may_run_but_not_read_is_not_followed)
{
	make_setuid_program();
	OK(chmod(setuid_program, 0711));
	check_exec_revokes();
}

/* This changes no id and no capability, as with a change of security label. */
TEST(a_secure_exec_revokes_even_if_the_credentials_look_the_same)
{
	struct vfs_cap_data none = { htole32(VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE) };

	make_setuid_program();
	OK(chmod(setuid_program, 0755));
	OK(setxattr(setuid_program, "security.capability", &none, sizeof(none), 0));
	check_exec_revokes();
}

static void *keep_subscribing(void *unused)
{
	for (;;) {
		try_follow(s, 0, VARWATCH_FOLLOW_THREADS, 0);
		*stage = 1;
	}
	return NULL;
}

static void subscribe_amid_exec(void)
{
	*stage = 0;
	start_thread(keep_subscribing, NULL);
	start_thread(keep_subscribing, NULL);
	exec_setuid();
}

/* The other threads of a process run on for a while after its exec has begun. */
TEST(a_subscription_that_another_thread_makes_during_the_exec_is_revoked)
{
	const struct varwatch_thread *thread;
	struct varwatch_record *record;

	stage = map_shared(PAGE);
	make_setuid_program();
	become(test_user(0));
	s = open_session();
	allow_time(deadline());
	for (int i = 0; i < RACES; i++) {
		run_child(subscribe_amid_exec);
		while ((record = poll_record(s, 0))) {
			thread = FIND(record, THREAD);
			CHECK(!thread || !(thread->flags & VARWATCH_THREAD_EXEC));
		}
	}
}

static void ask_until_refused(void)
{
	uint64_t top = stack_of(victim).top;
	struct varwatch_stack stack;

	*stage = 1;
	while (!try_stack_info(victim, &stack))
		CHECK_EQ(stack.top, top);
	CHECK(errno == EPERM || errno == ESRCH);
}

static void exec_at_real_time_priority(void)
{
	set_fifo(1);
	become(test_user(0));
	/* A longer environment puts the new stack's top elsewhere, randomised or not. */
	OK(setenv("PADDING", format("%*s", 5000, ""), 1));
	*stage = 0;
	WAIT_FOR(*stage);
	usleep(10000);
	exec_role(setuid_program, "sleeper");
}

/* A whole exec fits between two steps of a caller that has lost its CPU. */
TEST(a_query_that_the_exec_overtakes_does_not_tell_where_the_new_stack_is)
{
	stage = map_shared(PAGE);
	make_setuid_program();
	pin_to(0);
	allow_time(deadline());
	for (int i = 0; i < RACES; i++) {
		*stage = -1;
		victim = spawn(exec_at_real_time_priority);
		WAIT_FOR(!*stage);
		reap(spawn_as(0, ask_until_refused));
		kill_child(victim);
	}
}

static int old_maps;

static int open_maps_then_exec(void *unused)
{
	old_maps = OK(open("/proc/self/maps", O_RDONLY));
	exec_role(setuid_program, "sleeper");
}

/* The parent of a vfork() keeps the old memory alive, and can map what it likes in it. */
TEST(the_maps_of_the_old_program_do_not_tell_where_the_new_stack_is)
{
	char *stack = map_private(256 * KB), *maps;
	uintptr_t page;

	make_setuid_program();
	/* These push the new stack well below that of this process. */
	for (int i = 0; i < 6; i++)
		OK(setenv(format("PADDING%d", i), format("%*s", 100000, ""), 1));
	victim = OK(clone(open_maps_then_exec, stack + 256 * KB,
			  CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, NULL));
	WAIT_FOR(stack_of(victim).flags & VARWATCH_STACK_MAIN);
	page = (stack_of(victim).top - 1) & -PAGE;
	OK(mmap((void *)page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
		-1, 0));

	maps = read_fd(old_maps);
	CHECK_HAS(maps, format("%lx-", (unsigned long)page));
	CHECK(!strstr(maps, "[thread stack]"));
}
