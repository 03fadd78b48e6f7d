// SPDX-License-Identifier: GPL-2.0
/* No right that a user has to a process reaches a privileged program that it execs. */
#include <endian.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "depth.h"

/* How often a race must be seen to happen */
#define RACES 10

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

/* The subscription must have ended before it could tell of the new program. */
static void check_revoked_in_time(void)
{
	const struct varwatch_thread *thread;
	struct varwatch_record *record;
	const struct varwatch_state *state = NULL;

	while ((record = poll_record(s, 0))) {
		thread = FIND(record, THREAD);
		CHECK(!thread || !(thread->flags & VARWATCH_THREAD_EXEC));
		state = FIND(record, STATE);
	}
	CHECK(state);
	CHECK_EQ(state->reason, VARWATCH_END_REVOKED);
}

static void exec_beside_a_thread(void)
{
	stage[1] = start_named("bystander", idle);
	exec_setuid();
}

/* An exec waits for the other threads to go, and a traced one stays until its tracer reaps it. */
TEST(a_subscription_that_is_made_during_the_exec_is_revoked)
{
	stage = map_shared(PAGE);
	make_setuid_program();
	become(test_user(0));
	s = open_session();
	victim = spawn(exec_beside_a_thread);
	WAIT_FOR(stage[1]);
	OK(ptrace(PTRACE_SEIZE, stage[1], NULL, NULL));
	*stage = 1;
	WAIT_FOR(task_state(stage[1]) == 'Z');
	OK(try_follow(s, victim, VARWATCH_FOLLOW_THREADS, 0));
	wait_status(stage[1]);
	reap(victim);
	check_revoked_in_time();
}

/* This takes a kernel that preempts, if only voluntarily, as the x86 and arm64 guests do. */
#if defined(__x86_64__) || defined(__aarch64__)
static struct session *lookout;

/* The record of the stack that is about to go shows that the exec has begun. */
static void subscribe_once_exec_has_begun(void)
{
	set_fifo(1);
	stage[2] = 1;
	EXPECT(lookout, STACK);
	try_follow(s, 0, VARWATCH_FOLLOW_THREADS, 0);
	idle();
}

static void subscribe_amid_exec(void)
{
	start_named("subscriber", subscribe_once_exec_has_begun);
	WAIT_FOR(stage[2]);
	become(test_user(0));
	OK(try_follow(lookout, 0, VARWATCH_FOLLOW_STACKS, 0));
	/* The record for this one is where the exec is preempted. */
	OK(try_follow(open_session(), 0, VARWATCH_FOLLOW_STACKS, 0));
	exec_setuid();
}

/* The other threads of a process run on for a moment after its exec has begun. */
TEST(a_subscription_that_another_thread_makes_during_the_exec_is_revoked)
{
	uint64_t end = now() + deadline();

	stage = map_shared(PAGE);
	*stage = 1;
	make_setuid_program();
	pin_to(0);
	for (int races = 0; races < RACES;) {
		CHECK(now() < end);
		stage[2] = 0;
		s = open_session();
		lookout = open_session();
		run_child(subscribe_amid_exec);
		/* The subscriber may be killed before it learns that its call has worked. */
		if (OK(poll(&(struct pollfd) { s->fd, POLLIN }, 1, 0))) {
			check_revoked_in_time();
			races++;
		}
		close_session(s);
		close_session(lookout);
	}
}
#endif

/* In memory that the two sides of a race share */
static volatile struct {
	struct varwatch_stack stack;
	bool exec_begun;
	bool overtaken;
} *query;
static int exec_pipe[2];

/*
 * The victim spoils the argument before its exec. So a query that is refused for want of the
 * right, and not for its argument, was in the kernel when the exec began.
 */
static void ask_until_exec(void)
{
	uint64_t top = stack_of(victim).top;

	*stage = 1;
	for (;;) {
		query->stack.tid = victim;
		if (query->exec_begun)
			return;
		if (try_struct(VARWATCH_STACK_INFO, &query->stack, NULL))
			break;
		CHECK_EQ(query->stack.top, top);
	}
	CHECK(errno == EPERM || errno == EINVAL);
	query->overtaken = errno == EPERM;
}

static void exec_at_real_time_priority(void)
{
	set_fifo(2);
	become(test_user(0));
	/* A longer environment puts the new stack's top elsewhere, randomised or not. */
	OK(setenv("PADDING", format("%*s", 5000, ""), 1));
	*stage = 0;
	WAIT_FOR(*stage);
	usleep(1000 + random_below(1000));
	query->stack.reserved = 1;
	query->exec_begun = true;
	OK(write(exec_pipe[1], "", 1));
	exec_role(setuid_program, "sleeper");
}

/* An exec sleeps for its files, and the query must not get the CPU back then. */
static void occupy_cpu_during_exec(uint64_t old_top)
{
	char byte;

	set_fifo(1);
	OK(read(exec_pipe[0], &byte, 1));
	while (stack_of(victim).top == old_top)
		;
	CHECK_EQ(pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param) {}), 0);
}

/* A whole exec fits between two steps of a caller that has lost its CPU. */
TEST(a_query_that_the_exec_overtakes_does_not_tell_where_the_new_stack_is)
{
	uint64_t end = now() + deadline();

	stage = map_shared(PAGE);
	query = map_shared(PAGE);
	make_setuid_program();
	pin_to(0);
	OK(pipe(exec_pipe));
	for (int races = 0; races < RACES; races += query->overtaken) {
		pid_t asker;

		CHECK(now() < end);
		memset((void *)query, 0, sizeof(*query));
		*stage = -1;
		victim = spawn(exec_at_real_time_priority);
		WAIT_FOR(!*stage);
		asker = spawn_as(0, ask_until_exec);
		occupy_cpu_during_exec(stack_of(0).top);
		reap(asker);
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
