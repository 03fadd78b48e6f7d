// SPDX-License-Identifier: GPL-2.0
/* A watch reads the object that its pointers lead to now, and ends with its anchor. */
#include <stddef.h>

#include "calls.h"

#define POISON	0x7777

struct object {
	struct object *volatile next;
	volatile int32_t backlog;
	volatile int32_t limit;
};

static struct object *volatile conn;
static struct session *s;

#define BACKLOG	offsetof(struct object, backlog)

/* The attributes for "conn->backlog @cond @value" */
#define THROUGH_CONN(cond, value, ...) (&(struct varwatch_attr) {		\
	.name = "backlog", .addr = ADDR(&conn), .type = VARWATCH_S32,		\
	.nr_pointers = 1, .offsets = { BACKLOG },				\
	.op = VARWATCH_##cond, .threshold = (value), __VA_ARGS__ })

/* Each is on a page of its own, between two that stay mapped. */
static struct object *new_object(int32_t backlog)
{
	struct object *object = map_private(3 * PAGE) + PAGE;

	object->backlog = backlog;
	return object;
}

static int start(const struct varwatch_attr *attr)
{
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	return add(s, attr);
}

TEST(the_new_object_fires_and_the_old_one_does_not)
{
	const struct varwatch_attr *told;
	struct varwatch_record *record;
	const struct varwatch_hit *hit;
	struct object *old;
	int id;

	conn = new_object(1);
	id = start(THROUGH_CONN(GT, 100, .history = 4));
	CHECK_EQ(status_of(s, id).value, 1);
	old = conn;
	conn = new_object(2);
	old->backlog = POISON;
	AWAIT_VALUE(s, id, 2);
	CHECK_EQ(counts_of(s, id).triggers, 0);

	conn->backlog = 500;
	record = EXPECT(s, TRIGGER);
	hit = GET(record, HIT);
	told = GET(record, WATCH);
	CHECK_EQ(hit->value, 500);
	CHECK_EQ(hit->addr, ADDR(&conn->backlog));
	CHECK_EQ(told->addr, ADDR(&conn));
	CHECK_EQ(told->nr_pointers, 1);
	CHECK_EQ(told->offsets[0], BACKLOG);
	CHECK_EQ(told->pointer_size, sizeof(conn));
}

TEST(a_null_unmapped_or_misaligned_pointer_is_unreadable_and_never_fires)
{
	struct object *good = new_object(5), *gone = new_object(0);
	void *bad[] = { NULL, gone, (char *)good + 1, (void *)-PAGE };
	int id = start(THROUGH_CONN(NE, 5));

	OK(munmap(gone, PAGE));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		conn = bad[i];
		await_unreadable(s, id);
		CHECK_EQ(status_of(s, id).flags & VARWATCH_STATUS_READABLE, 0);
		conn = good;
		await_samples(s, id, 2);
	}
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

TEST(a_watch_behind_a_null_pointer_is_blind_until_it_is_set)
{
	int id = start(THROUGH_CONN(GT, 100));
	const struct varwatch_state *state = GET(next_record(s), STATE);

	CHECK_EQ(state->state, VARWATCH_STATE_BLIND);
	conn = new_object(101);
	CHECK_EQ(EXPECT_HIT(s, id)->value, 101);
}

TEST(each_pointer_of_the_longest_chain_is_followed)
{
	struct varwatch_attr attr = *THROUGH_CONN(GT, 100);
	struct object *volatile *link = &conn;
	int id;

	attr.nr_pointers = VARWATCH_MAX_POINTERS;
	attr.offsets[0] = 0;
	attr.offsets[VARWATCH_MAX_POINTERS - 1] = BACKLOG;
	id = start(&attr);
	for (int first = 0; first < VARWATCH_MAX_POINTERS; first++) {
		struct object *chain = NULL;

		for (int i = first; i < VARWATCH_MAX_POINTERS; i++) {
			struct object *object = new_object(chain ? POISON : first + 1);

			object->next = chain;
			chain = object;
		}
		*link = chain;
		AWAIT_VALUE(s, id, first + 1);
		link = &chain->next;
	}
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

TEST(both_variables_of_a_pair_can_be_behind_pointers)
{
	struct object *next = new_object(30);
	const struct varwatch_hit *hit;
	int id;

	conn = new_object(30);
	conn->limit = 40;
	id = start(THROUGH_CONN(GT, 0, .flags = VARWATCH_F_AGAINST, .addr2 = ADDR(&conn),
				.type2 = VARWATCH_S32, .nr_pointers2 = 1,
				.offsets2 = { offsetof(struct object, limit) }));
	await_samples(s, id, 2);
	next->limit = 20;
	conn = next;
	hit = EXPECT_HIT(s, id);
	CHECK_EQ(hit->other, 20);
	CHECK_EQ(hit->addr2, ADDR(&next->limit));
}

TEST(a_rate_starts_anew_with_a_new_object)
{
	int id;

	conn = new_object(0);
	id = start(THROUGH_CONN(INCREASED, 50, .duration_ns = 600 * SEC));
	await_samples(s, id, 2);
	conn = new_object(1000);
	AWAIT_VALUE(s, id, 1000);
	await_samples(s, id, 2);
	CHECK_EQ(counts_of(s, id).triggers, 0);
	conn->backlog = 1050;
	EXPECT_HIT(s, id);
}

static bool stall_in_second_object(uint64_t stall)
{
	uint64_t since = now(), moved;
	int id;

	conn = new_object(7);
	id = start(THROUGH_CONN(UNCHANGED, 0, .duration_ns = stall));
	WAIT_FOR(now() > since + stall / 2);
	moved = now();
	conn = new_object(7);
	if (now() >= since + stall)
		return false;
	CHECK_GE(EXPECT_HIT(s, id)->time_ns, moved + stall);
	return true;
}

TEST(a_duration_starts_anew_with_a_new_object)
{
	with_enough_time(stall_in_second_object);
}

/* Each object is poisoned as soon as the pointer has left it. */
static void swap_objects(void)
{
	struct object *objects = map_private(KB * sizeof(*objects));

	for (unsigned int i = 0;; i++) {
		struct object *old = conn;

		objects[i % 256].backlog = 0;
		__sync_synchronize();
		conn = &objects[i % 256];
		__sync_synchronize();
		old->backlog = POISON;
		/*
		 * A pointer that leaves and comes back within one sample cannot be seen to, and
		 * an emulated CPU can stall for a whole round. This waits for any such sample.
		 */
		if (!(i % 128))
			totals_of(s);
	}
}

TEST(an_object_that_is_freed_during_a_sample_does_not_fire)
{
	struct varwatch_counts counts;
	int id;

	conn = new_object(0);
	id = start(THROUGH_CONN(EQ, POISON, .interval_ns = 100 * USEC));
	pin_task(start_named("swapper", swap_objects), nr_cpus() - 1);
	WAIT_FOR(counts_of(s, id).samples > 2000);
	counts = counts_of(s, id);
	CHECK_EQ(counts.triggers, 0);
	/* With one CPU, the pointer cannot move during a sample. */
	if (nr_cpus() > 1)
		WAIT_FOR(counts_of(s, id).unreadable > counts.unreadable);
}

TEST(double_buffers_cost_no_samples)
{
	struct object *buffers[] = { new_object(0), new_object(1) };
	uint64_t unreadable = 0;
	int id = start(THROUGH_CONN(GT, 100));

	for (int i = 0; i < 20; i++) {
		conn = buffers[i % 2];
		AWAIT_VALUE(s, id, i % 2);
		await_samples(s, id, 1);
		if (i == 1)
			unreadable = counts_of(s, id).unreadable;
	}
	/* One can be lost to each change that falls within a sample. */
	CHECK_LE(counts_of(s, id).unreadable - unreadable, 3);
}

static long long resolver_wakeups(void)
{
	return number_after(read_text(format("/proc/%d/status",
					     find_kernel_thread("varwatch/pages"))),
			    "\nvoluntary_ctxt_switches:");
}

/* In exact mode, its page would get a breakpoint. */
TEST(a_pointer_into_the_kernel_is_not_even_looked_up)
{
	int id = start(THROUGH_CONN(GT, 100));
	long long before;

	/* A 32-bit program may have all of its addresses to itself. */
	conn = sizeof(conn) == 8 ? (void *)-(2 * MB) : NULL;
	before = resolver_wakeups();
	WAIT_FOR(counts_of(s, id).unreadable > 300);
	/* One may be left from the pointer's own page. A missing page would be tried often. */
	CHECK_LE(resolver_wakeups() - before, 2);
}

static void roam(void)
{
	char *area = memset(map_private(256 * PAGE), 0, 256 * PAGE);

	for (unsigned int i = 0;; i++)
		conn = (void *)area + i % 256 * PAGE;
}

TEST(a_pointer_that_never_rests_does_not_swamp_the_resolver)
{
	int id = start(THROUGH_CONN(GT, 100, .interval_ns = 200 * USEC));
	uint64_t since = now();
	long long before = resolver_wakeups();

	start_named("roamer", roam);
	WAIT_FOR(counts_of(s, id).unreadable > 2000);
	/* 100 a second after a burst of 16, and each may have to wait for a lock as well */
	CHECK_LE(resolver_wakeups() - before, 2 * ((now() - since) / (10 * MSEC) + 20));
}

TEST(a_bad_path_is_refused)
{
	struct varwatch_attr attr = *THROUGH_CONN(GT, 0);

	CHECK_ERRNO(try_add(NULL, THROUGH_CONN(GT, 0, .pointer_size = 2)), EINVAL);
	CHECK_ERRNO(try_add(NULL, THROUGH_CONN(GT, 0, .nr_pointers2 = 1)), EINVAL);
	CHECK_ERRNO(try_add(NULL, THROUGH_CONN(GT, 0, .reserved = { 1 })), EINVAL);
	attr.offsets[1] = 8;
	CHECK_ERRNO(try_add(NULL, &attr), EINVAL);
	attr.nr_pointers = VARWATCH_MAX_POINTERS + 1;
	CHECK_ERRNO(try_add(NULL, &attr), EINVAL);
	attr.nr_pointers = 2;
	attr.addr++;
	CHECK_ERRNO(try_add(NULL, &attr), EDOM);
	attr.addr = 0;
	CHECK_ERRNO(try_add(NULL, &attr), EFAULT);
}

TEST(a_watch_ends_with_its_anchor_and_never_reads_what_comes_next)
{
	struct object *library = new_object(1), *stranger = new_object(POISON);
	int id = start(WATCH(library->backlog, GT, 100, .anchor = ADDR(library)));

	await_samples(s, id, 2);
	OK(mremap(stranger, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, library));
	EXPECT_END(s, id, UNMAPPED);
	CHECK_EQ(totals_of(s).watches, 0);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
}

TEST(either_anchor_ends_a_watch_whose_variable_is_elsewhere)
{
	struct object *heap = new_object(1), *libraries[] = { new_object(0), new_object(0) };
	int first = start(WATCH(heap->backlog, GT, 100, .anchor = ADDR(libraries[0])));
	int second = add(s, WATCH(heap->backlog, GT, 100, .anchor2 = ADDR(libraries[1]),
				  .anchor = ADDR(heap)));

	await_samples(s, second, 2);
	OK(munmap(libraries[0], PAGE));
	OK(munmap(libraries[1], PAGE));
	heap->backlog = POISON;
	EXPECT_END(s, first, UNMAPPED);
	EXPECT_END(s, second, UNMAPPED);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
	CHECK_ERRNO(try_add(s, WATCH(heap->backlog, GT, 0, .anchor = ADDR(libraries[0]))), EFAULT);
}

TEST(an_anchor_that_stays_mapped_keeps_its_watch)
{
	struct object *library = new_object(1);
	int id = start(WATCH(library->backlog, GT, 100, .anchor = ADDR(library)));

	spawn(idle);
	OK(mprotect(library, PAGE, PROT_READ));
	OK(mprotect(library, PAGE, PROT_READ | PROT_WRITE));
	OK(madvise(library, PAGE, MADV_DONTNEED));
	library->backlog = 101;
	EXPECT_HIT(s, id);
	CHECK_EQ(totals_of(s).watches, 1);
}
