// SPDX-License-Identifier: GPL-2.0
/* Exact mode: a test after every store, on x86 and arm64, and a refusal elsewhere. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "calls.h"

#define EXACT	(VARWATCH_F_EXACT | EVERY_EDGE)

static volatile int32_t depth;
static struct session *s;

static bool has_exact_mode(void)
{
	return OK(try_call(VARWATCH_FEATURES, 0, 0, NULL)) & VARWATCH_HAS_EXACT;
}

/* A 32-bit Arm program has it only on arm64's kernel. */
#if !defined(__x86_64__) && !defined(__i386) && !defined(__aarch64__)
TEST(exact_mode_is_refused_and_not_replaced_by_sampling)
{
	if (has_exact_mode())
		skip("the kernel has CONFIG_VARWATCH_EXACT");
	s = open_session();
	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0, .flags = EXACT)), EOPNOTSUPP);
	CHECK_EQ(totals_of(s).watches, 0);
}
#endif

#if defined(__x86_64__) || defined(__i386) || defined(__aarch64__) || defined(__arm__)

static volatile int32_t others[4];
static volatile int turn;
static const char marker[] = "the writer's frame";

static void need_exact_mode(void)
{
	if (!has_exact_mode())
		skip("the kernel has no CONFIG_VARWATCH_EXACT");
}

static int start(const struct varwatch_attr *attr)
{
	need_exact_mode();
	s = open_session();
	return add(s, attr);
}

/* The variable is bad for one instruction. */
static noinline void blip(int32_t value)
{
	volatile char local[sizeof(marker)];

	for (size_t i = 0; i < sizeof(marker); i++)
		local[i] = marker[i];
	depth = value;
	depth = 7;
	depth = 7;
	(void)local[0];
}

static void expect_store(pid_t tid, int64_t value, int64_t old_value)
{
	struct varwatch_record *record = EXPECT(s, TRIGGER);
	const struct varwatch_hit *hit = GET(record, HIT);
	const struct varwatch_task *task = get_task(record, tid);
	const struct varwatch_regs *regs = DETAIL(record, task, USER_REGS);

	CHECK_EQ(hit->source, VARWATCH_SOURCE_STORE);
	CHECK_EQ(hit->writer_tid, tid);
	CHECK_EQ(hit->value, value);
	CHECK_EQ(hit->old_value, old_value);
	CHECK(task->flags & VARWATCH_TASK_ORIGIN);
	CHECK(regs);
	CHECK_BETWEEN(regs->pc - (ADDR(blip) & ~1), 1, 256);
	CHECK(user_stack_holds(record, task, marker, sizeof(marker)));
}

TEST(a_value_that_is_bad_for_one_instruction_is_caught_with_its_writer)
{
	int id;

	depth = 3;
	id = start(WATCH(depth, LT, 0, .flags = EXACT));
	blip(-5);
	expect_store(getpid(), -5, 3);
	CHECK_EQ(counts_of(s, id).samples, 3);
	CHECK_EQ(counts_of(s, id).triggers, 1);
	CHECK(reads(s, id, 7));
}

static void write_in_turn_1(void)
{
	WAIT_FOR(turn == 1);
	blip(-1);
}

static void write_at_once(void)
{
	blip(-2);
}

TEST(threads_from_before_and_after_the_watch_are_both_caught_and_named)
{
	pid_t older = start_named("older", write_in_turn_1);
	int id = start(WATCH(depth, LT, 0, .flags = EXACT));

	turn = 1;
	expect_store(older, -1, 0);
	WAIT_FOR(counts_of(s, id).samples == 3);
	expect_store(start_named("younger", write_at_once), -2, 7);
}

static void write_when_continued(void)
{
	raise(SIGSTOP);
	blip(-3);
}

TEST(a_writer_in_another_process_that_exits_at_once_is_captured)
{
	pid_t pid = spawn(write_when_continued);

	OK(waitpid(pid, NULL, WUNTRACED));
	start(WATCH(depth, LT, 0, .flags = EXACT, .pid = pid));
	OK(kill(pid, SIGCONT));
	reap(pid);
	expect_store(pid, -3, 0);
	EXPECT_END(s, 0, EXIT);
}

TEST(each_width_sees_only_its_own_bytes)
{
	static volatile union {
		uint8_t u8[16];
		uint16_t u16[8];
		uint64_t u64[2];
	} area __attribute__((__aligned__(8)));
	int byte = start(WATCH(area.u8[1], NE, 0, .flags = EXACT));
	int half = add(s, WATCH(area.u16[2], NE, 0, .flags = EXACT));
	int wide = add(s, WATCH(area.u64[1], NE, 0, .flags = EXACT));

	area.u8[0] = 1;
	area.u8[2] = 1;
	area.u8[6] = 1;
	CHECK_EQ(totals_of(s).counts.samples, 0);
	area.u8[1] = 2;
	CHECK_EQ(EXPECT_HIT(s, byte)->value, 2);
	area.u8[5] = 3;
	CHECK_EQ(EXPECT_HIT(s, half)->value, 3 << 8);
	area.u8[15] = 4;
	CHECK_EQ(EXPECT_HIT(s, wide)->value, 4ULL << 56);
}

/* An x86 CPU names every breakpoint that a store hits, but QEMU names only the first. */
#if defined(__aarch64__) || defined(__arm__)
TEST(one_store_to_two_watched_variables_is_seen_by_both)
{
	static volatile union {
		uint16_t halves[2];
		uint32_t whole;
	} pair;
	int found = 0;

	start(WATCH(pair.halves[0], NE, 0, .flags = EXACT));
	add(s, WATCH(pair.halves[1], NE, 0, .flags = EXACT));
	pair.whole = 0x50005;
	pair.whole = 0;
	while (found != (1 << 1 | 1 << 2)) {
		const struct varwatch_hit *hit = GET(EXPECT(s, TRIGGER), HIT);

		CHECK_EQ(hit->source, VARWATCH_SOURCE_STORE);
		CHECK_EQ(hit->value, 5);
		found |= 1 << hit->id;
	}
}
#endif

/* On Arm, by a load-exclusive and a store-exclusive, which no debugger can step through */
#ifdef __aarch64__
#define EXCLUSIVE	__attribute__((__target__("arch=armv8-a,no-outline-atomics")))
#else
#define EXCLUSIVE
#endif

static noinline EXCLUSIVE void add_atomically(int32_t amount)
{
	__atomic_fetch_add(&depth, amount, __ATOMIC_SEQ_CST);
}

TEST(an_atomic_update_is_made_once_and_caught_with_its_writer)
{
	int id = start(WATCH(depth, LT, 0, .flags = EXACT));

	/* On a busy host, the pause in which arm64 lets a loop run can end first. */
	for (int tries = 1; ; tries++) {
		struct varwatch_record *record;
		const struct varwatch_regs *regs;
		const struct varwatch_hit *hit;

		add_atomically(-5);
		CHECK_EQ(depth, -5);
		record = EXPECT(s, TRIGGER);
		hit = GET(record, HIT);
		CHECK_EQ(hit->value, -5);
		if (hit->source == VARWATCH_SOURCE_STORE) {
			regs = DETAIL(record, get_task(record, getpid()), USER_REGS);
			CHECK_BETWEEN(regs->pc - (ADDR(add_atomically) & ~1), 1, 64);
			break;
		}
		CHECK_LE(tries, 10);
		add_atomically(5);
	}
	CHECK_EQ(counts_of(s, id).overruns, 0);
}

#ifdef __arm__
static noinline __attribute__((__target__("arm"))) void add_without_thumb(int32_t amount)
{
	__atomic_fetch_add(&depth, amount, __ATOMIC_SEQ_CST);
}
#else
#define add_without_thumb	add_atomically
#endif

static void *count_up(void *unused)
{
	for (int i = 0; i < 100; i++) {
		add_atomically(1);
		add_without_thumb(1);
	}
	return NULL;
}

TEST(threads_that_contend_with_atomic_updates_get_on_and_lose_none)
{
	int id = start(WATCH(depth, GE, 600, .flags = EXACT));
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_thread(count_up, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join(threads[i]);
	CHECK_EQ(depth, 600);
	CHECK_EQ(EXPECT_HIT(s, id)->value, 600);
	CHECK_BETWEEN(counts_of(s, id).samples, 300, 600);
	CHECK_EQ(counts_of(s, id).overruns, 0);
}

#ifdef __aarch64__
TEST(a_store_exclusive_that_is_not_tried_again_leaves_no_lasting_gap)
{
	int id = start(WATCH(depth, LT, 0, .flags = EXACT));
	int clock = add(s, WATCH(others[0], LT, 0));
	uint32_t failed, value;

	__asm__ volatile("ldxr %w1, %2\n\tstxr %w0, %w1, %2"
			 : "=&r"(failed), "=&r"(value), "+Q"(depth));
	CHECK(failed);
	WAIT_FOR((depth = 7) && counts_of(s, id).samples);
	await_samples(s, clock, 2);
	blip(-4);
	expect_store(getpid(), -4, 7);
}
#endif

TEST(a_store_to_either_variable_of_a_pair_is_tested)
{
	int id = start(WATCH(depth, GT, 10, .flags = EXACT | VARWATCH_F_DIFF, SECOND(others[0])));

	depth = 10;
	others[0] = -1;
	others[0] = 0;
	CHECK_EQ(EXPECT_HIT(s, id)->value, 11);
	depth = 10;
	depth = 12;
	CHECK_EQ(EXPECT_HIT(s, id)->value, 12);
}

TEST(history_holds_the_stores)
{
	int id = start(WATCH(depth, GT, 9, .flags = EXACT, .history = 4));
	const struct varwatch_sample *samples;
	const struct varwatch_hit *hit;

	for (int i = 1; i <= 10; i++)
		depth = i;
	hit = EXPECT_HIT(s, id);
	samples = tail_of(hit);
	CHECK_EQ(tail_size(hit), 4 * sizeof(*samples));
	for (int i = 0; i < 4; i++)
		CHECK_EQ(samples[i].value, 7 + i);
}

static void read_into_depth(int32_t value)
{
	int fds[2];

	OK(pipe(fds));
	OK(write(fds[1], &value, sizeof(value)));
	OK(read(fds[0], (void *)&depth, sizeof(depth)));
}

#if defined(__aarch64__) || defined(__arm__)
TEST(a_store_by_a_system_call_is_caught_and_not_blamed_on_the_next_writer)
{
	const struct varwatch_hit *hit;
	int id;

	depth = 10;
	id = start(WATCH(depth, LT, 0, .flags = EXACT));
	read_into_depth(-5);
	depth = 1;
	hit = EXPECT_HIT(s, id);
	CHECK_EQ(hit->source, VARWATCH_SOURCE_UNSEEN);
	CHECK_EQ(hit->value, -5);
	CHECK_EQ(counts_of(s, id).triggers, 1);
}
#else
TEST(a_store_by_a_system_call_is_put_down_to_that_call)
{
	const struct varwatch_hit *hit;
	int id;

	depth = 10;
	id = start(WATCH(depth, LT, 0, .flags = EXACT));
	read_into_depth(-5);
	depth += 1;
	hit = EXPECT_HIT(s, id);
	CHECK_EQ(hit->source, VARWATCH_SOURCE_KERNEL);
	CHECK_EQ(hit->syscall, SYS_read);
	CHECK_EQ(hit->writer_tid, getpid());
	CHECK_EQ(hit->value, -5);
	CHECK_EQ(hit->old_value, 10);
	CHECK_EQ(counts_of(s, id).triggers, 1);
}

TEST(the_bytes_of_one_system_call_are_tested_together)
{
	int id;

	depth = 0xff;
	id = start(WATCH(depth, EQ, 0, .flags = EXACT));
	read_into_depth(0x100);
	CHECK_EQ(counts_of(s, id).samples, 1);
	CHECK_EQ(counts_of(s, id).triggers, 0);
}
#endif

TEST(a_forked_childs_copy_is_not_watched)
{
	int id = start(WATCH(depth, LT, 0, .flags = EXACT));

	run_child(write_at_once);
	CHECK_EQ(counts_of(s, id).samples, 0);
	CHECK(!poll_record(s, 0));
}

/* Returns a variable, and in *@alias a second mapping of it that no breakpoint covers. */
static volatile int32_t *map_twice(volatile int32_t **alias)
{
	volatile int32_t *var = map_shared(PAGE);

	*alias = (void *)OK(mremap((void *)var, 0, PAGE, MREMAP_MAYMOVE));
	return var;
}

TEST(a_value_that_no_breakpoint_saw_fires_and_blames_nobody)
{
	volatile int32_t *alias, *var = map_twice(&alias);
	int id = start(WATCH(*var, LT, 0, .flags = EXACT));
	const struct varwatch_hit *hit;

	*alias = -5;
	hit = EXPECT_HIT(s, id);
	CHECK_EQ(hit->source, VARWATCH_SOURCE_UNSEEN);
	CHECK_EQ(hit->writer_tid, 0);
	CHECK_EQ(hit->value, -5);
}

TEST(a_writer_that_comes_after_an_unseen_change_is_not_simply_blamed)
{
	volatile int32_t *alias, *var = map_twice(&alias);
	int id = start(WATCH(*var, LT, 0, .flags = EXACT)), clock = add(s, WATCH(depth, LT, 0));

	*alias = -5;
	await_samples(s, clock, 2);
	*var += 1;
	CHECK_EQ(EXPECT_HIT(s, id)->source, VARWATCH_SOURCE_UNSEEN);
}

static bool change_last_in_hold_off(uint64_t holdoff)
{
	const struct varwatch_hit *hit;
	uint64_t since = now();
	int id;

	depth = 0;
	id = start(WATCH(depth, CHANGED, 0, .flags = VARWATCH_F_EXACT, .holdoff_ns = holdoff));
	depth = 1;
	depth = 2;
	if (now() >= since + holdoff) {
		close_session(s);
		return false;
	}
	CHECK_EQ(EXPECT_HIT(s, id)->value, 1);
	hit = EXPECT_HIT(s, id);
	CHECK_EQ(hit->value, 2);
	CHECK_EQ(hit->source, VARWATCH_SOURCE_SAMPLE);
	return true;
}

TEST(a_store_within_the_hold_off_fires_after_it_with_no_further_store)
{
	with_enough_time(change_last_in_hold_off);
}

TEST(the_breakpoint_moves_with_a_pointer)
{
	static volatile int32_t *volatile pointer = &others[0];
	int id = start(&(struct varwatch_attr) {
		.addr = ADDR(&pointer), .nr_pointers = 1, .type = VARWATCH_S32,
		.op = VARWATCH_LT, .flags = EXACT,
	}), clock = add(s, WATCH(others[1], LT, 0));

	pointer = &depth;
	others[0] = -9;
	for (uint64_t stores = counts_of(s, id).samples; counts_of(s, id).samples == stores;)
		depth = 7;
	await_samples(s, clock, 2);
	blip(-4);
	expect_store(getpid(), -4, 7);
	CHECK_EQ(counts_of(s, id).triggers, 1);
}

TEST(the_store_that_copies_a_page_is_seen)
{
	volatile int32_t *var = map_private(PAGE);
	int id = start(WATCH(*var, CHANGED, 0, .flags = EXACT));

	/* First the zero page is replaced, then a page that a child shares. */
	for (int value = 1; value <= 8; value++) {
		*var = value;
		CHECK_EQ(EXPECT_HIT(s, id)->value, value);
		spawn(idle);
	}
	CHECK_EQ(counts_of(s, id).unreadable, 0);
}

static volatile pid_t signalled;

static void note_signal(int signal)
{
	signalled = gettid();
	others[0] = depth;
}

TEST(a_signal_reaches_the_writer_before_its_next_instruction)
{
	pid_t tid;

	signal(SIGUSR1, note_signal);
	start(WATCH(depth, LT, 0, .flags = EXACT | VARWATCH_F_ONESHOT, .signal = SIGUSR1));
	tid = start_named("writer", write_at_once);
	expect_store(tid, -2, 0);
	EXPECT_END(s, 1, ONESHOT);
	WAIT_FOR(others[0]);
	CHECK_EQ(others[0], -2);
	CHECK_EQ(signalled, tid);
}

TEST(a_watch_that_is_bound_to_a_thread_takes_only_its_debug_register)
{
	pid_t tid = start_named("owner", write_in_turn_1);
	int id = start(WATCH(depth, LT, 0, .flags = EXACT, .tid = tid));

	for (int i = 0; i < 4; i++)
		add(s, WATCH(others[i], LT, 0, .flags = EXACT, .tid = getpid()));
	turn = 1;
	expect_store(tid, -1, 0);
	EXPECT_END(s, id, THREAD_EXIT);
}

TEST(every_trigger_of_a_flood_is_delivered_or_counted_as_lost)
{
	struct varwatch_record *record;
	int id = start(WATCH(depth, CHANGED, 0, .flags = EXACT)), seen = 0;

	for (int i = 1; i <= 300; i++)
		depth = i;
	OK(try_remove(s, id));
	while (seen + s->lost < 300) {
		record = next_record(s);
		seen += record->type == VARWATCH_RECORD_TRIGGER;
	}
	CHECK_EQ(totals_of(s).counts.triggers, 300);
	CHECK_EQ(seen + totals_of(s).lost_triggers, 300);
}

TEST(a_condition_that_needs_a_clock_is_refused)
{
	start(WATCH(depth, CHANGED, 0, .flags = EXACT));
	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0, .flags = EXACT, .duration_ns = SEC)), EINVAL);
	CHECK_ERRNO(try_add(s, WATCH(depth, UNCHANGED, 0, .flags = EXACT, .duration_ns = SEC)),
		    EINVAL);
}

TEST(a_fifth_variable_is_refused_until_a_debug_register_is_free)
{
	int first = start(WATCH(others[0], LT, 0, .flags = EXACT));

	start_named("bystander", idle);
	for (int i = 1; i < 4; i++)
		add(s, WATCH(others[i], LT, 0, .flags = EXACT));
	CHECK_ERRNO(try_add(s, WATCH(depth, LT, 0, .flags = EXACT)), EBUSY);
	CHECK_EQ(totals_of(s).watches, 4);
	OK(try_remove(s, first));
	CHECK_ERRNO(try_add(s, WATCH(depth, LT, 0, .flags = EXACT | VARWATCH_F_DIFF,
				     SECOND(others[0]))), EBUSY);
	add(s, WATCH(depth, LT, 0, .flags = EXACT));
	blip(-1);
	expect_store(getpid(), -1, 0);
}

static int take_debug_register(pid_t tid, int cpu, int nth)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attr), .bp_type = HW_BREAKPOINT_W,
		.bp_addr = ADDR(&others[nth]), .bp_len = 4, .exclude_kernel = 1,
	};

	return syscall(SYS_perf_event_open, &attr, tid, cpu, -1, 0);
}

TEST(a_thread_whose_debug_registers_are_taken_fails_the_whole_watch)
{
	pid_t busy = start_named("debugged", idle);

	start(WATCH(depth, LT, 0));
	for (int i = 0; i < 4; i++)
		OK(take_debug_register(busy, -1, i));
	CHECK_ERRNO(try_add(s, WATCH(depth, LT, 0, .flags = EXACT)), EBUSY);
	for (int i = 0; i < 4; i++)
		OK(take_debug_register(0, -1, i));
}

TEST(exec_gives_the_debug_registers_back)
{
	volatile int *go = map_shared(PAGE);
	pid_t pid = OK(fork());

	if (!pid) {
		WAIT_FOR(*go);
		exec_role(NULL, "sleeper");
	}
	start(WATCH(depth, LT, 0, .flags = EXACT, .pid = pid));
	*go = 1;
	EXPECT_END(s, 0, EXEC);
	for (int i = 0; i < 4; i++)
		WAIT_FOR(take_debug_register(pid, -1, i) >= 0);
}

static volatile unsigned long stores;

static void write_forever(void)
{
	for (;; stores++)
		depth = turn;
}

TEST(a_tight_loop_is_throttled_and_told_and_caught_again_later)
{
	const struct varwatch_state *state;
	int id;

	need_exact_mode();
	tune(SYSCTL("exact_max_rate"), "50");
	id = start(WATCH(depth, LT, 0, .flags = EXACT));
	start_named("writer", write_forever);
	state = GET(EXPECT(s, WATCH_STATE), STATE);
	CHECK_EQ(state->id, id);
	CHECK_EQ(state->state, VARWATCH_STATE_THROTTLED);
	CHECK_GE(counts_of(s, id).overruns, 1);
	WAIT_FOR(stores > 100 * counts_of(s, id).samples);
	turn = -1;
	skip_to(s, VARWATCH_RECORD_TRIGGER);
}

static bool write_while_throttled(uint64_t unused)
{
	const struct varwatch_hit *hit;
	uint64_t since = now();
	int id;

	depth = 0;
	id = start(WATCH(depth, LT, 0, .flags = EXACT));
	while (!counts_of(s, id).overruns)
		depth = 0;
	depth = -1;
	hit = GET(skip_to(s, VARWATCH_RECORD_TRIGGER), HIT);
	close_session(s);
	if (hit->time_ns > since + SEC)
		return false;
	CHECK_EQ(hit->source, VARWATCH_SOURCE_SAMPLE);
	CHECK_EQ(hit->writer_tid, 0);
	return true;
}

TEST(a_throttled_watch_goes_on_by_sampling)
{
	need_exact_mode();
	tune(SYSCTL("exact_max_rate"), "5");
	with_enough_time(write_while_throttled);
}

static void *hog(void *unused)
{
	spin();
}

TEST(a_real_time_writer_cannot_starve_its_own_throttle)
{
	uint64_t since = now(), samples;
	int id;

	need_exact_mode();
	tune(SYSCTL("exact_max_rate"), "50");
	id = start(WATCH(depth, LT, 0, .flags = EXACT));
	for (int cpu = nr_cpus() - 1; cpu > 0; cpu--) {
		pin_to(cpu);
		set_fifo(50);
		start_thread(hog, NULL);
	}
	pin_to(0);
	set_fifo(50);
	for (int i = 0; i < 2000; i++)
		depth = i;
	samples = counts_of(s, id).samples;
	CHECK_LE(samples, 60 * ((now() - since) / SEC + 1));
}

static void raise_events(void)
{
	static int next_cpu;

	pin_to(__sync_fetch_and_add(&next_cpu, 1) % nr_cpus());
	while (!turn) {
		blip(-1);
		others[0] ^= 1;
		join(start_thread(do_nothing, NULL));
		/* This waits for the snapshot thread, so that its queue stays short. */
		OK(try_snapshot(s, 0));
	}
	idle();
}

TEST(sampled_and_exact_triggers_and_thread_events_make_one_whole_stream)
{
	int exact = 0, sampled = 0, threads = 0;
	const struct varwatch_hit *hit;
	struct varwatch_record *record;

	start(WATCH(depth, LT, 0, .flags = VARWATCH_F_EXACT, .holdoff_ns = 10 * MSEC));
	add(s, WATCH(others[0], CHANGED, 0, .flags = EVERY_EDGE, .interval_ns = 700 * USEC));
	add(s, WATCH(others[1], EQ, 0, .flags = VARWATCH_F_REPEAT, .holdoff_ns = 10 * MSEC));
	OK(try_follow(s, 0, VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_STACKS, 0));
	for (int i = 0; i < 3; i++)
		start_named("raiser", raise_events);
	while (exact < 25 || sampled < 25 || threads < 25) {
		record = next_record(s);
		for_each_section(hit, record, HIT) {
			CHECK_EQ(!!hit->writer_tid,
				 hit->id == 1 && hit->source != VARWATCH_SOURCE_SAMPLE);
			*(hit->writer_tid ? &exact : &sampled) += 1;
		}
		threads += record->type == VARWATCH_RECORD_THREAD_START;
		free(record);
	}
	turn = 1;
	OK(try_follow(s, 0, 0, 0));
	OK(try_call(VARWATCH_REMOVE_ALL, 0, 0, s));
	while (poll_record(s, 0))
		;
	CHECK_EQ(s->lost, totals_of(s).lost);
}

#endif
