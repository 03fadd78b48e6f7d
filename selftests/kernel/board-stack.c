// SPDX-License-Identifier: GPL-2.0
/* Current use, resident size and peak of every kind of stack, against a known depth. */
#include <sys/resource.h>

#include "depth.h"

#define ROOM		(128 * PAGE)
#define DEEP		(50 * PAGE)
#define SHALLOW		(10 * PAGE)
#define SS_AUTODISARM	(1U << 31)
#define MARKS		(VARWATCH_STACK_UPPER_BOUND | VARWATCH_STACK_SIGNAL | \
			 VARWATCH_STACK_FOREIGN)

static struct varwatch_stack seen;
static struct stack_row row;
static volatile pid_t parked;

static void look(void)
{
	seen = stack_of(0);
}

static void look_with_row(void)
{
	look();
	CHECK(find_stack_row(gettid(), &row));
}

/* Go deep, come back, and go a little way again. The three sizes then differ. */
static void *check_excursion(void *unused)
{
	size_t peak;

	dig(DEEP, NULL);
	dig(SHALLOW, look);
	peak = true_depth(&seen) + DEEP - SHALLOW;
	CHECK_EQ(seen.tid, gettid());
	CHECK_EQ(seen.pid, getpid());
	CHECK_NEAR(seen.current_bytes, true_depth(&seen));
	CHECK_GE(seen.resident_bytes, peak - PAGE);
	CHECK_EQ(seen.resident_bytes % PAGE, 0);
	if (seen.flags & VARWATCH_STACK_UPPER_BOUND)
		CHECK_BETWEEN(seen.peak_bytes, peak - PAGE, seen.size_bytes);
	else
		CHECK_NEAR(seen.peak_bytes, peak);
	return NULL;
}

static void run_on_stack(void *stack, size_t size, void *(*fn)(void *))
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	CHECK_EQ(pthread_attr_setstack(&attr, stack, size), 0);
	CHECK_EQ(pthread_create(&thread, &attr, fn, NULL), 0);
	join(thread);
}

static void *guarded_stack(size_t size)
{
	char *guard = map_private(size + 2 * PAGE);

	OK(mprotect(guard, PAGE, PROT_NONE));
	OK(mprotect(guard + PAGE + size, PAGE, PROT_NONE));
	return guard + PAGE;
}

static struct session *follow_stacks(void)
{
	struct session *s = open_session();

	OK(try_follow(s, 0, VARWATCH_FOLLOW_STACKS, 0));
	return s;
}

ROLE(main_excursion)
{
	struct rlimit limit;

	check_excursion(NULL);
	OK(getrlimit(RLIMIT_STACK, &limit));
	CHECK_EQ(seen.flags, VARWATCH_STACK_MAIN);
	CHECK_BETWEEN(seen.size_bytes, limit.rlim_cur - 128 * KB, limit.rlim_cur);
	CHECK_LE(seen.resident_bytes, DEEP + 8 * PAGE);
}

static void exec_main_excursion(void)
{
	/* The depth of the old program must not count. */
	dig(2 * DEEP, look);
	exec_role(NULL, "main_excursion");
}

TEST(the_main_thread_is_measured_afresh_after_exec)
{
	run_child(exec_main_excursion);
}

TEST(a_pthread_is_measured)
{
	join(start_thread_sized(ROOM, check_excursion, NULL));
	CHECK_EQ(seen.flags, 0);
	CHECK_BETWEEN(seen.size_bytes, ROOM - 4 * PAGE, ROOM + 4 * PAGE);
	CHECK_LE(seen.resident_bytes, DEEP + 4 * PAGE);
}

static void park(void)
{
	/* After a raw clone(), the C library would give the parent's id. */
	parked = syscall(SYS_gettid);
	idle();
}

static int dig_and_park(void *unused)
{
	dig(DEEP, NULL);
	dig(SHALLOW, park);
	return 0;
}

static void *park_pthread(void *unused)
{
	prctl(PR_SET_NAME, "parked one");
	dig_and_park(NULL);
	return NULL;
}

static size_t await_parked(void)
{
	WAIT_FOR(parked && task_state(parked) == 'S');
	seen = stack_of(parked);
	return true_depth(&seen);
}

TEST(a_raw_clone_is_measured)
{
	char *stack = guarded_stack(ROOM);
	size_t depth;

	OK(clone(dig_and_park, stack + ROOM, CLONE_VM | SIGCHLD, NULL));
	depth = await_parked();
	CHECK_EQ(seen.start, ADDR(stack));
	CHECK_EQ(seen.end, ADDR(stack + ROOM));
	CHECK_BETWEEN(seen.size_bytes, ROOM - 256, ROOM);
	CHECK_NEAR(seen.current_bytes, depth);
	CHECK_NEAR(seen.peak_bytes, depth + DEEP - SHALLOW);
}

TEST(proc_stackmon_shows_the_three_sizes)
{
	size_t depth, peak;

	start_thread_sized(ROOM, park_pthread, NULL);
	depth = await_parked();
	peak = depth + DEEP - SHALLOW;
	CHECK(find_stack_row(parked, &row));
	CHECK_EQ(row.pid, getpid());
	CHECK_NEAR(row.bytes, depth);
	CHECK_BETWEEN(row.peak_pages, peak / PAGE, peak / PAGE + 2);
	CHECK_BETWEEN(row.resident_pages, peak / PAGE, peak / PAGE + 4);
	CHECK_BETWEEN(dig_bottom, row.start, row.end);
	CHECK_HAS(read_text("/proc/self/maps"), format("%08llx-%08llx ", row.start, row.end));
	CHECK(!strncmp(row.rest, "parked", 6) && !strchr(row.rest, '\t'));
	CHECK_STR(seen.comm, "parked one");
	CHECK(find_stack_row(getpid(), &row));
	CHECK(!find_stack_row(2, &row));
}

TEST(a_thread_name_cannot_forge_a_row_or_a_mark)
{
	CHECK(find_stack_row(start_named("a\tforeign\n1 1", idle), &row));
	CHECK(!strstr(row.rest, "\tforeign"));
	CHECK(!find_stack_row(-1, &row));
}

TEST(status_shows_each_threads_current_use)
{
	size_t depth;

	start_thread_sized(ROOM, park_pthread, NULL);
	depth = await_parked();
	CHECK_NEAR(number_after(read_text(format("/proc/self/task/%d/status", parked)),
				"\nstack usage:") * KB, depth);
	CHECK_BETWEEN(number_after(read_text("/proc/self/status"), "\nstack usage:"), 1, 16);
}

static char *line_with(const char *file, pid_t tid, const char *label)
{
	char *text = read_text(format("/proc/self/task/%d/%s", tid, file));

	CHECK_EQ(count_matches(text, label), 1);
	*strstr(text, label) = 0;
	return strrchr(text, '\n') + 1;
}

TEST(maps_and_smaps_label_only_that_threads_stack)
{
	static const char *const files[] = { "maps", "smaps" };
	unsigned long long start, end;

	start_named("other", idle);
	start_thread_sized(ROOM, park_pthread, NULL);
	await_parked();
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		CHECK(sscanf(line_with(files[i], parked, " [thread stack]\n"), "%llx-%llx",
			     &start, &end) == 2);
		CHECK_BETWEEN(dig_bottom, start, end);
		CHECK(sscanf(line_with(files[i], getpid(), " [stack]\n"), "%llx-%llx",
			     &start, &end) == 2);
		CHECK_BETWEEN(ADDR(&start), start, end);
		CHECK(!strstr(read_text(format("/proc/self/%s", files[i])), "[thread stack]"));
	}
}

static void announce_and_spin(void)
{
	parked = gettid();
	spin();
}

static void *spin_deep(void *unused)
{
	dig(DEEP, announce_and_spin);
	return NULL;
}

TEST(a_running_thread_is_measured)
{
	start_thread_sized(ROOM, spin_deep, NULL);
	WAIT_FOR(parked);
	seen = stack_of(parked);
	CHECK_NEAR(seen.peak_bytes, true_depth(&seen));
	WAIT_FOR(stack_of(parked).current_bytes + PAGE >= true_depth(&seen));
}

/* Heap memory, with the neighbours and the leftovers that heap memory has. */
static void *dirty_heap_stack(void)
{
	char *block = malloc(2 * ROOM);

	memset(block, 0x77, 2 * ROOM);
	return (void *)(ADDR(block + ROOM / 2) & ~63UL);
}

TEST(a_used_stack_from_malloc_gives_an_upper_bound)
{
	run_on_stack(dirty_heap_stack(), ROOM, check_excursion);
	CHECK_EQ(seen.flags, VARWATCH_STACK_UPPER_BOUND);
}

TEST(a_used_stack_is_an_upper_bound_for_a_follower_too)
{
	follow_stacks();
	run_on_stack(dirty_heap_stack(), ROOM, check_excursion);
	CHECK_EQ(seen.flags, VARWATCH_STACK_UPPER_BOUND);
}

TEST(a_clean_stack_from_malloc_is_exact_or_flagged)
{
	follow_stacks();
	run_on_stack(calloc(1, ROOM), ROOM, check_excursion);
}

static void *dig_deeper(void *unused)
{
	dig(2 * DEEP, NULL);
	return NULL;
}

static void *check_excursion_with_row(void *unused)
{
	check_excursion(NULL);
	look_with_row();
	return NULL;
}

TEST(a_reused_stack_is_flagged_as_an_upper_bound)
{
	void *stack = guarded_stack(ROOM);

	run_on_stack(stack, ROOM, dig_deeper);
	run_on_stack(stack, ROOM, check_excursion_with_row);
	CHECK_EQ(seen.flags, VARWATCH_STACK_UPPER_BOUND);
	CHECK_HAS(row.rest, "\tupper-bound");
}

TEST(a_stack_from_the_librarys_cache_is_exact_or_flagged)
{
	join(start_thread_sized(ROOM, dig_deeper, NULL));
	join(start_thread_sized(ROOM, check_excursion, NULL));
	follow_stacks();
	join(start_thread_sized(ROOM, check_excursion, NULL));
}

static void look_in_child(void)
{
	uintptr_t top = seen.top;

	dig(DEEP, look);
	CHECK_EQ(seen.top, top);
	CHECK_EQ(seen.flags & (VARWATCH_STACK_MAIN | VARWATCH_STACK_FOREIGN), 0);
	check_excursion(NULL);
}

static void *fork_from_thread(void *unused)
{
	look();
	run_child(look_in_child);
	return NULL;
}

TEST(a_child_forked_from_a_thread_keeps_that_threads_stack)
{
	join(start_thread_sized(ROOM, fork_from_thread, NULL));
}

TEST(mlockall_makes_a_stack_resident_but_not_deep)
{
	OK(mlockall(MCL_FUTURE));
	join(start_thread_sized(ROOM, check_excursion, NULL));
	CHECK_EQ(seen.flags, 0);
	CHECK_GE(seen.resident_bytes, ROOM - 4 * PAGE);
}

#if defined(__x86_64__) || defined(__aarch64__)
TEST(a_huge_page_makes_a_stack_resident_but_not_deep)
{
	char *stack = (void *)(ADDR(map_private(6 * MB) + 2 * MB + PAGE) & ~(2 * MB - 1));

	need_huge_pages();
	OK(mprotect(stack - PAGE, PAGE, PROT_NONE));
	OK(madvise(stack, 2 * MB, MADV_HUGEPAGE));
	run_on_stack(stack, 2 * MB, check_excursion);
	CHECK_GE(number_after(read_text("/proc/self/smaps_rollup"), "AnonHugePages:"), 2048);
	CHECK_EQ(seen.flags, 0);
	CHECK_GE(seen.resident_bytes, 2 * MB - 4 * PAGE);
}
#endif

TEST(measuring_does_not_touch_the_stack)
{
	start_thread_sized(8 * MB, park_pthread, NULL);
	await_parked();
	CHECK(find_stack_row(parked, &row));
	CHECK_EQ(stack_of(parked).resident_bytes, seen.resident_bytes);
	CHECK_LE(seen.resident_bytes, DEEP + 4 * PAGE);
}

/* Each splits the mapping, if it is applied to a part of it. */
static long change(int how, void *start, size_t size)
{
	switch (how) {
	case 0:
		return mlock(start, size);
	case 1:
		return madvise(start, size, MADV_DONTDUMP);
	default:
		return mprotect(start, size, how == 2 ? PROT_READ : PROT_NONE);
	}
}

#define NR_CHANGES	4

static volatile int traps;

static void *split_and_dig(void *how)
{
	char room[3 * PAGE];
	void *key = (void *)((ADDR(room) + PAGE) & -PAGE);
	struct varwatch_stack whole = stack_of(0);
	int mappings = count_matches(read_text("/proc/self/maps"), "\n");

	memset(key, 1, PAGE);
	OK(change((long)how, key, PAGE));
	CHECK_GE(count_matches(read_text("/proc/self/maps"), "\n"), mappings + 2);
	dig(DEEP, NULL);
	dig(SHALLOW, look);
	CHECK_EQ(seen.flags, whole.flags);
	CHECK_EQ(seen.size_bytes, whole.size_bytes);
	CHECK_NEAR(seen.current_bytes, seen.top - dig_bottom);
	/* A trap puts a signal frame below the deepest point: over a page, on arm64. */
	CHECK_BETWEEN(seen.peak_bytes - (seen.top - dig_bottom + DEEP - SHALLOW), -(long)PAGE,
		      (traps ? 2 : 1) * PAGE);
	CHECK_BETWEEN(dig_bottom, seen.start, seen.end);
	OK(mprotect(key, PAGE, PROT_READ | PROT_WRITE));
	return NULL;
}

static long next_change;

static void split_a_pthread(void)
{
	join(start_thread_sized(ROOM, split_and_dig, (void *)next_change));
}

static void split_the_main_thread(void)
{
	split_and_dig((void *)next_change);
}

TEST(a_stack_whose_mapping_is_split_is_measured_whole)
{
	for (next_change = 0; next_change < NR_CHANGES; next_change++) {
		run_child(split_a_pthread);
		run_child(split_the_main_thread);
	}
}

TEST(a_stack_that_was_split_before_its_thread_began_is_measured_whole)
{
	char *stack = guarded_stack(ROOM);

	OK(mlock(stack + ROOM - 4 * PAGE, 4 * PAGE));
	run_on_stack(stack, ROOM, check_excursion);
	CHECK_GE(seen.size_bytes, ROOM - 4 * PAGE);
	CHECK_LE(seen.peak_bytes, DEEP + 4 * PAGE);
}

static void count_trap(int signal)
{
	traps++;
}

static void split_under_a_limit(void)
{
	signal(SIGTRAP, count_trap);
	OK(try_limit(open_session(), 0, VARWATCH_LIMIT_TRAP, DEEP / 2));
	split_a_pthread();
	CHECK_EQ(traps, 1);
	split_the_main_thread();
	CHECK_EQ(traps, 2);
}

TEST(a_limit_is_reached_below_a_split)
{
	for (next_change = 0; next_change < NR_CHANGES; next_change++)
		run_child(split_under_a_limit);
}

/* It calls nothing, so not even a return address lies below the zeros. */
static noinline void dig_zeros(void)
{
	volatile long area[200 * KB / sizeof(long)];

	dig_bottom = ADDR(area);
	for (size_t i = ARRAY_SIZE(area); i--;)
		area[i] = 0;
}

static void *check_zeros(void *unused)
{
	dig_zeros();
	look();
	CHECK_NEAR(seen.peak_bytes, seen.top - dig_bottom);
	return NULL;
}

TEST(a_frame_of_zeros_counts)
{
	join(start_thread_sized(ROOM, check_zeros, NULL));
	check_zeros(NULL);
}

static void *discard_unwatched(void *unused)
{
	dig(DEEP, NULL);
	OK(madvise((void *)(dig_bottom & -PAGE), DEEP - 8 * PAGE, MADV_DONTNEED));
	look();
	CHECK_BETWEEN(seen.peak_bytes, true_depth(&seen), true_depth(&seen) + PAGE);
	CHECK_EQ(seen.flags, VARWATCH_STACK_UPPER_BOUND);
	return NULL;
}

TEST(pages_that_were_discarded_while_nobody_looked_count)
{
	join(start_thread_sized(ROOM, discard_unwatched, NULL));
}

static void look_in_handler(int signal)
{
	look_with_row();
}

static void check_elsewhere(uint32_t flag, const char *mark)
{
	CHECK_EQ(seen.flags & MARKS, flag);
	CHECK_EQ(seen.current_bytes, 0);
	CHECK_NEAR(seen.peak_bytes, true_depth(&seen));
	CHECK_HAS(row.rest, mark);
	look();
	CHECK_EQ(seen.flags & MARKS, 0);
}

static void *visit_signal_stack(void *unused)
{
	struct sigaction action = { .sa_handler = look_in_handler, .sa_flags = SA_ONSTACK };
	stack_t stack = { .ss_sp = map_private(ROOM), .ss_size = ROOM };

	dig(SHALLOW, NULL);
	OK(sigaltstack(&stack, NULL));
	OK(sigaction(SIGUSR1, &action, NULL));
	raise(SIGUSR1);
	check_elsewhere(VARWATCH_STACK_SIGNAL, "\tsignal-stack");
	return NULL;
}

TEST(a_thread_on_its_signal_stack_is_marked)
{
	join(start_thread_sized(ROOM, visit_signal_stack, NULL));
}

/* musl has no makecontext(). A handler on a disarmed signal stack is as foreign. */
static void *visit_coroutine(void *memory)
{
	struct sigaction action = { .sa_handler = look_in_handler, .sa_flags = SA_ONSTACK };
	stack_t stack = { .ss_sp = memory, .ss_size = ROOM, .ss_flags = SS_AUTODISARM };

	dig(SHALLOW, NULL);
	OK(sigaltstack(&stack, NULL));
	OK(sigaction(SIGUSR1, &action, NULL));
	raise(SIGUSR1);
	check_elsewhere(VARWATCH_STACK_FOREIGN, "\tforeign");
	return NULL;
}

TEST(a_thread_in_a_coroutine_is_foreign_and_not_gigabytes_deep)
{
	static char far_below[8 * MB];

	join(start_thread_sized(ROOM, visit_coroutine, far_below));
}

TEST(the_main_thread_in_a_coroutine_is_foreign)
{
	visit_coroutine(map_private(ROOM));
}

static void check_exit_record(struct session *s, pid_t tid)
{
	const struct varwatch_stack *stack = GET(EXPECT(s, STACK), STACK);

	CHECK_EQ(stack->tid, tid);
	CHECK_EQ(stack->flags & ~VARWATCH_STACK_UPPER_BOUND, VARWATCH_STACK_EXITED);
	CHECK_NEAR(stack->peak_bytes, true_depth(stack));
	seen = *stack;
}

TEST(the_peak_of_a_thread_that_has_exited_is_reported)
{
	struct session *s = follow_stacks();

	check_exit_record(s, dig_in_thread(128 * KB, 100 * KB, NULL));
	CHECK_EQ(seen.flags, VARWATCH_STACK_EXITED);
	CHECK_BETWEEN(seen.size_bytes, 128 * KB - 4 * PAGE, 128 * KB + 4 * PAGE);
}

TEST(the_peak_outlasts_the_exit_under_mlockall)
{
	struct session *s = follow_stacks();

	OK(mlockall(MCL_FUTURE));
	check_exit_record(s, dig_in_thread(ROOM, DEEP, NULL));
}

static void dig_deep(void)
{
	dig(100 * KB, NULL);
}

/* musl unmaps such a thread's stack before the thread exits. */
TEST(the_peak_of_a_detached_thread_is_reported)
{
	struct session *s = follow_stacks();
	const struct varwatch_stack *stack;
	pid_t tid = start_named("detached", dig_deep);

	stack = GET(EXPECT(s, STACK), STACK);
	CHECK_EQ(stack->tid, tid);
	CHECK_NEAR(stack->peak_bytes, stack->top - dig_bottom);
}

TEST(the_peak_of_a_detached_thread_outlasts_the_exit_under_mlockall)
{
	struct session *s = follow_stacks();
	const struct varwatch_stack *stack;

	OK(mlockall(MCL_FUTURE));
	start_named("detached", dig_deep);
	stack = GET(EXPECT(s, STACK), STACK);
	CHECK_NEAR(stack->peak_bytes, stack->top - dig_bottom);
}

static volatile bool followed;

static void *dig_zeros_early(void *unused)
{
	pthread_detach(pthread_self());
	dig_zeros();
	parked = gettid();
	WAIT_FOR(followed);
	return NULL;
}

TEST(a_peak_from_before_the_subscription_outlasts_the_exit)
{
	const struct varwatch_stack *stack;
	struct session *s;

	start_thread_sized(ROOM, dig_zeros_early, NULL);
	WAIT_FOR(parked);
	s = follow_stacks();
	followed = true;
	stack = GET(EXPECT(s, STACK), STACK);
	CHECK_NEAR(stack->peak_bytes, stack->top - dig_bottom);
}

#define CROWD	16

static volatile int32_t *go;

static void exit_from_a_crowd(void)
{
	WAIT_FOR(*go);
	for (int i = 1; i < CROWD; i++)
		start_named("member", idle);
}

TEST(every_thread_is_reported_when_one_calls_exit)
{
	struct session *s = open_session();

	go = map_shared(PAGE);
	for (int run = 0; run < 100; run++) {
		pid_t pid;

		*go = 0;
		pid = spawn(exit_from_a_crowd);
		OK(try_follow(s, pid, VARWATCH_FOLLOW_STACKS, 0));
		*go = 1;
		reap(pid);
		for (int i = 0; i < CROWD; i++)
			CHECK_EQ(EXPECT(s, STACK)->pid, pid);
		EXPECT_END(s, 0, EXIT);
	}
}

static void *discard_own_stack(void *unused)
{
	dig(DEEP, NULL);
	OK(madvise((void *)(dig_bottom & ~(PAGE - 1)), DEEP - 8 * PAGE, MADV_DONTNEED));
	look();
	CHECK_NEAR(seen.peak_bytes, true_depth(&seen));
	CHECK_LE(seen.resident_bytes, 12 * PAGE);
	return NULL;
}

TEST(the_peak_outlasts_discarded_pages)
{
	follow_stacks();
	join(start_thread_sized(ROOM, discard_own_stack, NULL));
}

static void trap(int signal)
{
	parked = gettid();
}

TEST(a_96_kb_limit_catches_a_moment_at_100_kb)
{
	pid_t tid;

	signal(SIGTRAP, trap);
	OK(try_limit(NULL, 0, VARWATCH_LIMIT_TRAP, 96 * KB));
	dig_in_thread(128 * KB, 88 * KB, NULL);
	CHECK_EQ(parked, 0);
	tid = dig_in_thread(132 * KB, 100 * KB, NULL);
	CHECK_EQ(parked, tid);
}

static void dig_then_exec(void)
{
	WAIT_FOR(*go);
	dig(DEEP, NULL);
	exec_role(NULL, "quitter");
}

TEST(each_program_of_a_process_has_its_own_peak)
{
	struct session *s = open_session();
	const struct varwatch_stack *stack;
	pid_t pid;

	go = map_shared(PAGE);
	pid = spawn(dig_then_exec);
	OK(try_follow(s, pid, VARWATCH_FOLLOW_STACKS, 0));
	*go = 1;
	reap(pid);
	stack = GET(skip_to(s, VARWATCH_RECORD_STACK), STACK);
	CHECK_BETWEEN(stack->peak_bytes, DEEP, DEEP + 4 * PAGE);
	stack = GET(skip_to(s, VARWATCH_RECORD_STACK), STACK);
	CHECK_EQ(stack->flags, VARWATCH_STACK_MAIN | VARWATCH_STACK_EXITED);
	CHECK_BETWEEN(stack->peak_bytes, 1, SHALLOW);
}
