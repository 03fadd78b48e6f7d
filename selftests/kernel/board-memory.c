// SPDX-License-Identifier: GPL-2.0
/* A watch reads what is at its address now, whatever happens to the mapping. */
#include <sys/ptrace.h>

#include "calls.h"

#define CANARY	0x5ca1ab1e

static struct session *s;

/* A watch that fires only on a value that the variable never holds. */
static int watch(volatile int32_t *var)
{
	s = s ?: open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	return add(s, WATCH(*var, LT, 0, .history = 1));
}

static void check_follows(int id, volatile int32_t *var)
{
	static int32_t value = 1000;

	AWAIT_VALUE(s, id, *var);
	*var = ++value;
	AWAIT_VALUE(s, id, value);
}

static void await_state(int id, int expected)
{
	const struct varwatch_state *state = GET(next_record(s), STATE);

	CHECK_EQ(state->id, id);
	CHECK_EQ(state->state, expected);
}

TEST(stack_heap_data_and_shared_memory_are_read)
{
	static volatile int32_t data = 3;
	volatile int32_t local = 4;
	volatile int32_t *vars[] = { &data, &local, calloc(1, sizeof(local)), map_shared(PAGE) };

	for (size_t i = 0; i < ARRAY_SIZE(vars); i++)
		check_follows(watch(vars[i]), vars[i]);
}

TEST(an_untouched_bss_page_is_zero_and_its_first_write_is_seen)
{
	static volatile int32_t bss[64 * KB];
	int id = watch(&bss[32 * KB]);

	AWAIT_VALUE(s, id, 0);
	CHECK_EQ(counts_of(s, id).unreadable, 0);
	bss[32 * KB] = -1;
	CHECK_EQ(EXPECT_HIT(s, id)->value, -1);
}

TEST(a_read_only_file_mapping_shows_what_is_written_to_the_file)
{
	int fd = make_file(PAGE);
	int id = watch((void *)OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0)));

	AWAIT_VALUE(s, id, 0);
	OK(pwrite(fd, &(int32_t) { -9 }, sizeof(int32_t), 0));
	CHECK_EQ(EXPECT_HIT(s, id)->value, -9);
}

TEST(a_private_file_mapping_is_followed_to_its_copy)
{
	int fd = make_file(PAGE);
	int32_t *var = (void *)OK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
	int id = watch(var);

	check_follows(id, var);
	OK(pwrite(fd, &(int32_t) { -9 }, sizeof(int32_t), 0));
	check_follows(id, var);
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

TEST(after_fork_parent_and_child_each_have_their_own_value)
{
	volatile int32_t *var = map_private(PAGE), *go = map_shared(PAGE);
	int id, in_child;
	pid_t pid;

	*var = 1;
	id = watch(var);
	AWAIT_VALUE(s, id, 1);
	pid = OK(fork());
	if (!pid) {
		WAIT_FOR(*go);
		/* By now the page that the watch began with is the child's alone. */
		*var = -2;
		idle();
	}
	in_child = add(s, WATCH(*var, EQ, 99, .pid = pid, .history = 1));
	check_follows(id, var);
	AWAIT_VALUE(s, in_child, 1);
	*go = 1;
	AWAIT_VALUE(s, in_child, -2);
	check_follows(id, var);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
}

static int add_and_exec(void *var)
{
	watch(var);
	exec_role(NULL, "quitter");
}

TEST(a_vfork_child_takes_only_its_own_watches_of_the_shared_memory_with_it)
{
	volatile int32_t *var = map_private(PAGE);
	int id = watch(var);

	reap(OK(clone(add_and_exec, map_private(128 * KB) + 128 * KB,
		      CLONE_VM | CLONE_VFORK | SIGCHLD, (void *)var)));
	EXPECT_END(s, 0, EXEC);
	CHECK_EQ(totals_of(s).watches, 1);
	OK(madvise((void *)var, PAGE, MADV_DONTNEED));
	check_follows(id, var);
}

TEST(an_unmapped_page_is_unreadable_and_never_zero_and_sampling_resumes)
{
	volatile int32_t *var = map_private(3 * PAGE) + PAGE, *fresh = map_private(PAGE);
	struct varwatch_status before, after;
	int id;

	*var = 7;
	*fresh = 8;
	s = open_session();
	id = add(s, WATCH(*var, LT, 7));
	AWAIT_VALUE(s, id, 7);
	OK(munmap((void *)var, PAGE));
	await_unreadable(s, id);
	before = status_of(s, id);
	await_state(id, VARWATCH_STATE_BLIND);
	after = status_of(s, id);
	CHECK_EQ(after.flags & VARWATCH_STATUS_READABLE, 0);
	CHECK_EQ(after.value, 7);
	CHECK_EQ(after.counts.samples - before.counts.samples,
		 after.counts.unreadable - before.counts.unreadable);

	OK(mremap((void *)fresh, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, var));
	await_state(id, VARWATCH_STATE_READABLE);
	AWAIT_VALUE(s, id, 8);
	CHECK_EQ(counts_of(s, id).triggers, 0);
	*var = 6;
	CHECK_EQ(EXPECT_HIT(s, id)->value, 6);
}

TEST(a_blind_watch_says_so_after_a_second_and_only_once)
{
	volatile int32_t *var = map_private(3 * PAGE) + PAGE;
	int id = watch(var);
	uint64_t since = now();
	struct varwatch_record *record;

	OK(munmap((void *)var, PAGE));
	record = next_record(s);
	CHECK(FIND(record, STATE));
	CHECK_GE(record->time_ns, since + SEC * 9 / 10);
	WAIT_FOR(now() > record->time_ns + 1200 * MSEC);
	await_unreadable(s, id);
	CHECK(!poll_record(s, 0));
}

TEST(no_condition_fires_while_its_page_is_gone)
{
	volatile int32_t *var = map_private(3 * PAGE) + PAGE;
	uint64_t since;
	int id;

	*var = 50;
	id = watch(var);
	add(s, WATCH(*var, NE, 50));
	add(s, WATCH(*var, CHANGED, 0));
	add(s, WATCH(*var, DECREASED, 1, .duration_ns = SEC));
	await_samples(s, id, 2);
	OK(munmap((void *)var, PAGE));
	since = now();
	WAIT_FOR(now() > since + 100 * MSEC);
	await_unreadable(s, id);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
}

static bool stall_unseen(uint64_t stall)
{
	volatile int32_t *var = map_private(3 * PAGE) + PAGE;
	uint64_t since = now();
	int id;

	s = open_session();
	id = add(s, WATCH(*var, UNCHANGED, 0, .duration_ns = stall));
	await_samples(s, id, 0);
	OK(munmap((void *)var, PAGE));
	if (now() >= since + stall)
		return false;
	WAIT_FOR(now() > since + 2 * stall);
	await_unreadable(s, id);
	CHECK_EQ(counts_of(s, id).triggers, 0);
	return true;
}

TEST(a_page_that_is_gone_is_not_a_stalled_counter)
{
	with_enough_time(stall_unseen);
}

TEST(a_watch_stays_at_its_address_through_mremap)
{
	volatile int32_t *var = map_private(3 * PAGE) + PAGE, *moved = map_private(PAGE);
	int id = watch(var);

	check_follows(id, var);
	OK(mremap((void *)var, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
	*moved = -1;
	await_unreadable(s, id);
	check_follows(id, map_at((void *)var, PAGE));
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

TEST(a_discarded_page_is_followed_to_its_successor)
{
	volatile int32_t *var = map_private(PAGE);
	int id = watch(var);

	check_follows(id, var);
	OK(madvise((void *)var, PAGE, MADV_DONTNEED));
	check_follows(id, var);
}

TEST(a_page_is_not_read_while_it_is_prot_none)
{
	volatile int32_t *var = map_private(PAGE);
	int id = watch(var);

	check_follows(id, var);
	OK(mprotect((void *)var, PAGE, PROT_NONE));
	await_unreadable(s, id);
	CHECK_EQ(status_of(s, id).flags & VARWATCH_STATUS_READABLE, 0);
	OK(mprotect((void *)var, PAGE, PROT_READ | PROT_WRITE));
	check_follows(id, var);
}

TEST(a_truncated_file_is_unreadable_until_it_grows_again)
{
	int fd = make_file(PAGE);
	int32_t *var = (void *)OK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	int id = watch(var);

	check_follows(id, var);
	OK(ftruncate(fd, 0));
	await_unreadable(s, id);
	CHECK_ERRNO(try_add(s, WATCH(*var, LT, 0)), EFAULT);
	OK(ftruncate(fd, PAGE));
	check_follows(id, var);
}

TEST(watches_on_one_page_and_on_the_next_are_independent)
{
	volatile int32_t *a = map_private(2 * PAGE), *b = a + 1, *next = (void *)a + PAGE;
	int first = watch(a), second = watch(b), third = watch(next);

	OK(try_remove(s, first));
	check_follows(second, b);
	OK(munmap((void *)a, PAGE));
	await_unreadable(s, second);
	check_follows(third, next);
}

static void scatter_canaries(void)
{
	for (;;) {
		int32_t *pages = map_private(16 * PAGE);

		for (int i = 0; i < 16; i++)
			pages[i * PAGE / sizeof(*pages)] = CANARY;
		OK(munmap(pages, 16 * PAGE));
	}
}

TEST(a_freed_page_is_never_read)
{
	volatile int32_t *var = map_private(3 * PAGE) + PAGE;
	int id;

	s = open_session();
	id = add(s, WATCH(*var, OUTSIDE, 0, .upper = 1, .interval_ns = 500 * USEC));
	/* A freed page goes to the next user on the same CPU. */
	pin_to(nr_cpus() - 1);
	spawn(scatter_canaries);
	for (int round = 0; round < 40; round++) {
		*var = 1;
		await_samples(s, id, 0);
		for (int i = 0; i < round % 4 * 10; i++)
			*(volatile int32_t *)map_at((void *)var, PAGE) = 1;
		OK(munmap((void *)var, PAGE));
		await_unreadable(s, id);
		map_at((void *)var, PAGE);
	}
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

static void exec_under_tracer(void)
{
	OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	OK(raise(SIGSTOP));
	exec_role(NULL, "quitter");
}

/* A tracer stops an exec after the old memory is freed, and before its watches end. */
TEST(memory_that_exec_has_freed_is_not_read)
{
	static volatile int32_t old;
	pid_t pid = spawn(exec_under_tracer);
	int id;

	CHECK(WIFSTOPPED(wait_status(pid)));
	id = add(NULL, WATCH(old, NE, 0, .pid = pid));
	await_samples(NULL, id, 1);
	OK(ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACEEXEC));
	OK(ptrace(PTRACE_CONT, pid, NULL, NULL));
	CHECK_EQ(wait_status(pid) >> 16, PTRACE_EVENT_EXEC);
	await_unreadable(NULL, id);
	CHECK_EQ(counts_of(NULL, id).triggers, 0);
}
