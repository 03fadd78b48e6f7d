// SPDX-License-Identifier: GPL-2.0
/* What a snapshot says of a task's wait, and of the far end of its stack. */
#include <linux/futex.h>

#include "calls.h"

#define LARGE_FRAME	(80 * KB)
#define MARKER		"the frame of a caller"

static volatile int32_t heartbeat;
static uint32_t *futex;
static volatile bool in_place;

static struct session *open_for_causes(uint32_t flags, uint32_t stack_bytes)
{
	return open_session_with(VARWATCH_S_CAUSES | flags, 0, stack_bytes);
}

static void wait_on_futex(void)
{
	for (;;)
		syscall(SYS_futex, futex, FUTEX_WAIT_PRIVATE, *futex, NULL);
}

static pid_t start_waiter(uint32_t *word)
{
	pid_t tid;

	futex = word;
	tid = start_named("waiter", wait_on_futex);
	WAIT_FOR(task_state(tid) == 'S');
	return tid;
}

static const struct varwatch_wait *wait_of(struct session *s, pid_t tid)
{
	struct varwatch_record *record = snapshot(s, getpid());

	return DETAIL(record, get_task(record, tid), WAIT);
}

TEST(only_a_session_that_asks_gets_waits)
{
	CHECK(try_call(VARWATCH_FEATURES, 0, 0, NULL) & VARWATCH_HAS_CAUSES);
	CHECK(!FIND(snapshot(open_session(), getpid()), WAIT));
	CHECK(FIND(snapshot(open_for_causes(0, 0), getpid()), WAIT));
}

static void check_words_across_pages(void)
{
	uint32_t *word = (uint32_t *)(map_private(2 * PAGE) + PAGE) - 2;
	const struct varwatch_wait *wait;
	pid_t tid;

	for (int i = -8; i < 16; i++)
		word[i] = 1000 + i;
	tid = start_waiter(word);
	wait = wait_of(open_for_causes(0, 0), tid);
	CHECK_EQ(wait->syscall, SYS_futex);
	CHECK_EQ(wait->args[0], ADDR(word));
	CHECK_EQ(wait->args[1], FUTEX_WAIT_PRIVATE);
	CHECK_EQ(wait->args[2], 1000);
	CHECK_EQ(wait->own_tid, tid);
	CHECK_EQ(wait->flags, VARWATCH_WAIT_WORDS);
	for (int i = 0; i < VARWATCH_WAIT_NR_WORDS; i++)
		CHECK_EQ(wait->words[i], 1000 + i - VARWATCH_WAIT_OWN_WORD);
}

TEST(a_wait_has_its_call_and_the_words_around_its_futex)
{
	check_words_across_pages();
	reap(spawn_as(0, check_words_across_pages));
}

TEST(words_that_the_program_could_not_read_are_zero)
{
	uint32_t *word = (uint32_t *)(map_private(2 * PAGE) + PAGE) - 1;
	const struct varwatch_wait *wait;

	word[0] = 7;
	word[1] = 8;
	OK(mprotect(word + 1, PAGE, PROT_NONE));
	wait = wait_of(open_for_causes(0, 0), start_waiter(word));
	CHECK_EQ(wait->words[VARWATCH_WAIT_OWN_WORD], 7);
	CHECK_EQ(wait->words[VARWATCH_WAIT_OWN_WORD + 1], 0);
}

TEST(a_session_without_user_stacks_gets_no_memory)
{
	static uint32_t word = 7;
	struct session *s = open_for_causes(VARWATCH_S_NO_USER_STACKS, 0);
	const struct varwatch_wait *wait = wait_of(s, start_waiter(&word));

	CHECK_EQ(wait->args[0], ADDR(&word));
	CHECK_EQ(wait->flags, 0);
	CHECK_EQ(wait->words[VARWATCH_WAIT_OWN_WORD], 0);
}

TEST(a_wait_began_when_the_task_went_to_sleep)
{
	static uint32_t word;
	uint64_t before = now();
	pid_t tid = start_waiter(&word);
	uint64_t after = now();
	const struct varwatch_wait *wait;

	WAIT_FOR(now() > after + 300 * MSEC);
	wait = wait_of(open_for_causes(0, 0), tid);
	CHECK_BETWEEN(wait->start_ns, before, after);
	/* The scheduler's clock may tick only with the timer. */
	CHECK_BETWEEN(wait->since_ns, wait->start_ns, after + (now() - after) / 2);
}

/* A child of vfork() keeps its parent blocked. */
static void block(void)
{
	if (!syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0))
		idle();
}

TEST(a_bystander_that_is_off_the_cpu_shows_no_arguments)
{
	pid_t pid = spawn(block);
	const struct varwatch_wait *wait;

	WAIT_FOR(task_state(pid) == 'D');
	wait = wait_of(open_for_causes(0, 0), pid);
	CHECK(wait->since_ns);
	CHECK_EQ(wait->syscall, -1);
	CHECK_EQ(wait->args[0], 0);
	CHECK_EQ(wait->tls, 0);
}

static noinline void spin_in_large_frame(void)
{
	volatile char table[LARGE_FRAME];

	for (size_t i = 0;; i++) {
		table[i % sizeof(table)] = 1;
		in_place = i > sizeof(table) || table[0] == 2;
	}
}

static void call_large_frame(void)
{
	char marker[] = MARKER;

	asm volatile("" : : "r" (marker) : "memory");
	spin_in_large_frame();
	asm volatile("" : : "r" (marker) : "memory");
}

/* The stack part of a thread that the trigger has found on a CPU */
static const struct varwatch_memory *part_of_runner(struct session *s, int type)
{
	pid_t tid = start_named("runner", call_large_frame);

	WAIT_FOR(in_place);
	add(s, WATCH(heartbeat, EQ, 0, .flags = VARWATCH_F_REPEAT, .holdoff_ns = 50 * MSEC));
	for (;;) {
		struct varwatch_record *record = skip_to(s, VARWATCH_RECORD_TRIGGER);
		const struct varwatch_task *task = get_task(record, tid);

		if (task->state == VARWATCH_TASK_RUNNING)
			return task_detail(record, task, type);
	}
}

static bool has_marker(const struct varwatch_memory *memory)
{
	return memory && memmem(tail_of(memory), tail_size(memory), MARKER, sizeof(MARKER));
}

TEST(a_running_thread_gets_as_much_stack_as_was_asked_for)
{
	CHECK(has_marker(part_of_runner(open_session_with(0, 4 * MB, 256 * KB),
					VARWATCH_SECTION_USER_STACK)));
}

TEST(the_outer_stack_has_the_callers_of_a_large_frame)
{
	CHECK(has_marker(part_of_runner(open_for_causes(0, 0), VARWATCH_SECTION_OUTER_STACK)));
}

TEST(the_history_of_a_stall_leads_up_to_its_last_move)
{
	struct session *s = open_session();
	int id = add(s, WATCH(heartbeat, UNCHANGED, 0, .duration_ns = 300 * MSEC, .history = 8,
			      .flags = EVERY_EDGE));
	const struct varwatch_sample *samples;
	const struct varwatch_hit *hit;
	uint64_t moved = 0;

	while (heartbeat < 5) {
		moved = now();
		heartbeat++;
		await_samples(s, id, 3);
	}
	do
		hit = EXPECT_HIT(s, id);
	while (hit->value != 5);

	samples = tail_of(hit);
	CHECK_EQ(tail_size(hit), 8 * sizeof(*samples));
	CHECK_EQ(samples[5].value, 4);
	CHECK_EQ(samples[6].value, 5);
	CHECK_EQ(samples[6].time_ns, hit->since_ns);
	CHECK_EQ(samples[7].time_ns, hit->time_ns);
	/* A sample reads the clock before the variable. */
	CHECK_BETWEEN(hit->since_ns, moved - 100 * MSEC, hit->time_ns - 300 * MSEC);
}
