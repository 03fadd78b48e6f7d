// SPDX-License-Identifier: GPL-2.0
/* Every kind of condition, evaluated by the running kernel. */
#include <math.h>

#include "model.h"

#define BATCH 200

static struct session *s;
static int id;

static void start(const struct varwatch_attr *attr)
{
	struct varwatch_attr copy = *attr;

	copy.flags |= EVERY_EDGE;
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 64 * KB, 0);
	id = add(s, &copy);
}

/* After the statement, the watch stays silent; or fires with this value. */
#define QUIET(statement) ({					\
	uint64_t before = counts_of(s, id).triggers;		\
								\
	statement;						\
	await_samples(s, id, 2);				\
	CHECK_EQ(counts_of(s, id).triggers, before);		\
	CHECK(!poll_record(s, 0));				\
})

#define FIRES(statement, expected) ({				\
	const struct varwatch_hit *hit_;			\
								\
	statement;						\
	hit_ = EXPECT_HIT(s, id);				\
	CHECK_EQ(hit_->value, expected);			\
	hit_;							\
})

static void store(uint64_t addr, int type, uint64_t raw)
{
	volatile void *var = (void *)(uintptr_t)addr;

	switch (type_bits(type)) {
	case 8:
		*(volatile uint8_t *)var = raw;
		break;
	case 16:
		*(volatile uint16_t *)var = raw;
		break;
	case 32:
		*(volatile uint32_t *)var = raw;
		break;
	default:
		*(volatile uint64_t *)var = raw;
	}
}

/* Anywhere in @slot, with noise around it. */
static uint64_t place(uint64_t *slot, int type, uint64_t raw)
{
	uint64_t addr = ADDR(slot) + random_below(64 / type_bits(type)) * type_bits(type) / 8;

	*slot = random64();
	store(addr, type, raw);
	return addr;
}

static void check_verdict(int id, const struct comparison *c, unsigned int edges)
{
	struct varwatch_sample newest = { .value = model_value(c) };
	struct varwatch_status status = { .history = ADDR(&newest), .nr_history = 1 };

	OK(try_status(s, id, &status));
	if (!same_value(c->attr.type, status.value, model_value(c)) ||
	    !same_value(c->attr.type, newest.value, model_value(c)))
		FAIL("the value is %#llx, sampled as %#llx: %s", status.value, newest.value,
		     describe(c));
	if (status.counts.triggers + status.counts.suppressed != edges)
		FAIL("%llu triggers, not %u: %s", status.counts.triggers, edges, describe(c));
}

/* Returns whether that made an edge. A wider store than a word could be seen halfway. */
static bool move_on(struct comparison *c)
{
	bool held = model_holds(c);

	if (type_bits(c->attr.type) <= 8 * sizeof(long))
		c->raw = wander(c);
	store(c->attr.addr, c->attr.type, c->raw);
	return !held && model_holds(c);
}

/* The first sample takes the sampler's slow way, and most later ones its inner loop. */
static void check_batch(uint64_t (*slots)[2])
{
	static struct comparison batch[BATCH];
	unsigned int edges[BATCH];

	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	for (int i = 0; i < BATCH; i++) {
		struct comparison *c = &batch[i];

		*c = random_comparison(i % 2);
		c->attr.interval_ns = 20 * MSEC;
		c->attr.holdoff_ns = 3600 * SEC;
		c->attr.history = random_below(2);
		c->attr.addr = place(&slots[i][0], c->attr.type, c->raw);
		if (c->attr.type2)
			c->attr.addr2 = place(&slots[i][1], c->attr.type2, c->raw2);
		edges[i] = model_holds(c);
		if (try_add(s, &c->attr) != i + 1)
			FAIL("%m: %s", describe(c));
	}
	for (int step = 0; step < 8; step++) {
		for (int i = 0; step && i < BATCH; i++)
			edges[i] += move_on(&batch[i]);
		/* A history shows a sample only once its sweep, which may pause, has ended. */
		await_samples(s, BATCH, 2);
		for (int i = 0; i < BATCH; i++)
			check_verdict(i + 1, &batch[i], edges[i]);
	}
	close_session(s);
}

TEST(random_comparisons_agree_with_c)
{
	for (int round = 0; round < 3; round++)
		check_batch(map_private(BATCH * 16));
}

TEST(a_float_fires_once_past_a_nan_and_its_threshold)
{
	static volatile float gain = -2;

	start(WATCH(gain, GT, f32_bits(1.5)));
	QUIET();
	QUIET(gain = NAN);
	QUIET(gain = 1.5);
	FIRES(gain = 1.75, f32_bits(1.75));
	QUIET(gain = 2);
}

TEST(a_nan_is_unequal_and_the_two_zeroes_are_equal)
{
	static volatile double gain;

	start(WATCH(gain, NE, f64_bits(0)));
	QUIET(gain = -0.0);
	FIRES(gain = NAN, f64_bits(NAN));
}

TEST(outside_excludes_the_bounds)
{
	static volatile int16_t temp = 20;

	start(WATCH(temp, OUTSIDE, -10, .upper = 80));
	QUIET(temp = 80);
	FIRES(temp = 81, 81);
	QUIET(temp = -10);
	FIRES(temp = -11, -11);
}

TEST(inside_includes_the_bounds)
{
	static volatile uint8_t temp = 9;

	start(WATCH(temp, INSIDE, 10, .upper = 200));
	QUIET();
	FIRES(temp = 10, 10);
	QUIET(temp = 201);
	FIRES(temp = 200, 200);
}

TEST(a_mask_hides_the_other_bits)
{
	static volatile uint32_t flags;

	start(WATCH(flags, NE, 0, .mask = 4));
	QUIET(flags = ~4U);
	FIRES(flags = 7, 4);
}

TEST(a_bit_field_has_its_own_sign)
{
	static volatile int32_t word;

	start(WATCH(word, LT, 0, .bit_offset = 9, .bit_width = 3));
	QUIET(word = ~(4 << 9));
	FIRES(word = 5 << 9, -3);
}

TEST(a_difference_survives_wrap_around)
{
	static volatile uint16_t head = 65000, tail = 65000;

	start(WATCH(head, GE, 900, .flags = VARWATCH_F_DIFF, SECOND(tail)));
	QUIET(head += 899);
	FIRES(head++, 900);
	QUIET(tail += 600);
}

TEST(one_variable_is_compared_with_another_on_another_page)
{
	volatile int8_t *used = map_private(PAGE);
	volatile uint32_t *limit = map_private(PAGE);

	*limit = 100;
	start(WATCH(*used, GT, 0, .flags = VARWATCH_F_AGAINST, SECOND(*limit)));
	QUIET(*used = -1);
	QUIET(*used = 100);
	CHECK_EQ(FIRES(*limit = 99, 100)->other, 99);
	OK(munmap((void *)limit, PAGE));
	await_unreadable(s, id);
}

static struct {
	volatile uint32_t head;
	char apart[8192];
	volatile uint32_t tail;
} ring = { .head = -1000, .tail = -1000 };

static void run_ring(void)
{
	for (;;) {
		__atomic_store_n(&ring.head, ring.head + 8, __ATOMIC_RELEASE);
		__atomic_store_n(&ring.tail, ring.tail + 8, __ATOMIC_RELEASE);
	}
}

static void run_ring_on_every_cpu_in_turn(void)
{
	pid_t tid = start_named("ring", run_ring);

	for (int cpu = 0; cpu < nr_cpus(); cpu++) {
		uint64_t goal = counts_of(s, id).samples + 300;

		pin_task(tid, cpu);
		WAIT_FOR(counts_of(s, id).samples >= goal);
	}
}

TEST(a_ring_that_is_never_over_its_limit_cannot_fire)
{
	start(WATCH(ring.head, GT, 8, .flags = VARWATCH_F_DIFF, SECOND(ring.tail),
		    .interval_ns = 500 * USEC));
	add(s, WATCH(*(volatile int32_t *)&ring.tail, OUTSIDE, -8, .flags = VARWATCH_F_DIFF,
		     SECOND(*(volatile int32_t *)&ring.head), .interval_ns = 500 * USEC));
	run_ring_on_every_cpu_in_turn();
	await_samples(s, id, 1);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
}

TEST(every_change_is_an_edge)
{
	static volatile int32_t state = 5;

	start(WATCH(state, CHANGED, 0));
	QUIET();
	CHECK_EQ(FIRES(state = 6, 6)->old_value, 5);
	CHECK_EQ(FIRES(state = -7, -7)->old_value, 6);
	QUIET();
}

TEST(a_masked_change_ignores_the_other_bits)
{
	static volatile uint8_t state;

	start(WATCH(state, CHANGED, 0, .mask = 0xf0));
	QUIET();
	QUIET(state = 0x0f);
	FIRES(state = 0x1f, 0x10);
}

TEST(a_comparison_fires_only_when_it_has_held_long_enough)
{
	static volatile int32_t depth;
	uint64_t since;

	start(WATCH(depth, GT, 150, .duration_ns = 100 * MSEC));
	since = now();
	CHECK_GE(FIRES(depth = 151, 151)->time_ns, since + 90 * MSEC);
	QUIET();
}

static bool interrupt_the_hold(uint64_t hold)
{
	static volatile int32_t depth;
	uint64_t since = now();

	depth = 151;
	start(WATCH(depth, GT, 150, .duration_ns = hold));
	WAIT_FOR(now() > since + hold / 2);
	depth = 0;
	await_samples(s, id, 1);
	if (now() >= since + hold)
		return false;
	since = now();
	CHECK_GE(FIRES(depth = 152, 152)->time_ns, since + hold * 9 / 10);
	return true;
}

TEST(one_false_sample_restarts_the_hold_time)
{
	with_enough_time(interrupt_the_hold);
}

static bool stall_a_heartbeat(uint64_t stall)
{
	static volatile uint32_t heartbeat;
	uint64_t first = now(), last = first;

	start(WATCH(heartbeat, UNCHANGED, 0, .duration_ns = stall));
	while (last < first + 2 * stall) {
		uint64_t before = last;

		last = now();
		heartbeat++;
		await_samples(s, id, 0);
		if (now() - before >= stall)
			return false;
	}
	CHECK_EQ(counts_of(s, id).triggers, 0);
	CHECK_GE(FIRES(, heartbeat)->time_ns, last + stall * 9 / 10);
	QUIET();
	FIRES(heartbeat++, heartbeat);
	return true;
}

TEST(a_heartbeat_fires_each_time_it_stalls_and_never_while_it_beats)
{
	with_enough_time(stall_a_heartbeat);
}

TEST(a_rise_within_the_window_fires_across_wrap_around)
{
	static volatile uint32_t drops = -5;

	start(WATCH(drops, INCREASED, 10, .duration_ns = 3600 * SEC));
	QUIET();
	QUIET(drops += 4);
	QUIET(drops += 5);
	FIRES(drops++, 5);
}

TEST(a_rise_is_measured_from_the_lowest_point)
{
	static volatile int8_t level = 50;

	start(WATCH(level, INCREASED, 10, .duration_ns = 3600 * SEC));
	QUIET();
	QUIET(level = -100);
	FIRES(level = -90, -90);
}

TEST(a_fall_within_the_window_fires)
{
	static volatile double charge = 4.0;

	start(WATCH(charge, DECREASED, f64_bits(0.5), .duration_ns = 3600 * SEC));
	QUIET();
	QUIET(charge = 8.0);
	QUIET(charge = 7.75);
	FIRES(charge = 7.5, f64_bits(7.5));
}

TEST(a_rise_that_takes_longer_than_the_window_does_not_fire)
{
	static volatile int32_t drops;

	start(WATCH(drops, INCREASED, 10, .duration_ns = 50 * MSEC));
	for (int i = 0; i < 5; i++) {
		uint64_t since;

		QUIET(drops += 6);
		since = now();
		WAIT_FOR(now() > since + 60 * MSEC);
	}
}
