// SPDX-License-Identifier: GPL-2.0
/* The kernel's own watch/cond.c, built for the host, against plain C arithmetic. */
#include "model.h"
#include "shim.h"
#include "../../patches/src/kernel/varwatch/watch/cond.h"

#define STEPS 60

struct subject {
	struct varwatch_cond cond;
	struct varwatch_terms terms;
	struct varwatch_bucket window[VARWATCH_BUCKETS + 1];
};

#define VERIFY(truth, c)	((truth) ? (void)0 : FAIL("not true: %s: %s", #truth, describe(c)))

static struct varwatch_cond *set_up(struct subject *subject, const struct comparison *c)
{
	memset(subject, 0, sizeof(*subject));
	VERIFY(!varwatch_cond_check(&c->attr), c);
	varwatch_cond_init(&subject->cond, &c->attr,
			   varwatch_cond_needs_terms(&c->attr) ? &subject->terms : NULL,
			   subject->window);
	return &subject->cond;
}

static void check_once(const struct comparison *c)
{
	struct subject subject;
	struct varwatch_cond *cond = set_up(&subject, c);

	VERIFY(varwatch_cond_test(cond, c->raw, c->raw2, 1) == model_holds(c), c);
	VERIFY(same_value(c->attr.type, cond->value, model_value(c)), c);
}

/* A condition of one variable, with any operator but a rate. */
static struct comparison random_timed(void)
{
	struct comparison c = random_comparison(false);

	c.attr.duration_ns = random_below(2) * random_below(30);
	if (!random_below(3)) {
		c.attr.op = c.attr.duration_ns ? VARWATCH_UNCHANGED : VARWATCH_CHANGED;
		c.attr.upper = 0;
	}
	return c;
}

TEST(comparisons_of_every_type_agree_with_c)
{
	int held = 0;

	for (int i = 0; i < 1000000; i++) {
		struct comparison c = random_comparison(true);

		check_once(&c);
		held += model_holds(&c);
	}
	CHECK_BETWEEN(held, 300000, 700000);
}

TEST(every_byte_agrees_with_c_for_every_threshold)
{
	struct comparison c = {};

	for (c.attr.type = VARWATCH_U8; c.attr.type <= VARWATCH_S8; c.attr.type++)
		for (c.attr.op = VARWATCH_GT; c.attr.op <= VARWATCH_NE; c.attr.op++)
			for (c.attr.threshold = -130; c.attr.threshold <= 257; c.attr.threshold++)
				for (c.raw = 0; c.raw <= UINT8_MAX; c.raw++)
					check_once(&c);
}

TEST(float_differences_round_as_the_fpu_does)
{
	struct comparison c = { .attr = { .op = VARWATCH_GT, .flags = VARWATCH_F_DIFF } };

	for (int i = 0; i < 1000000; i++) {
		int type = VARWATCH_F32 + i % 2, bits = type_bits(type);

		c.attr.type = type;
		c.attr.type2 = type;
		c.raw = random_raw(type);
		/* Close exponents, where digits cancel and ties arise. */
		c.raw2 = cut(type, random64() << random_below(bits)) >> (4 + random_below(20));
		c.raw2 ^= c.raw;
		c.raw2 ^= (uint64_t)random_below(2) << (bits - 1);
		check_once(&c);
	}
}

TEST(a_condition_describes_itself_as_it_was_given)
{
	for (int i = 0; i < 100000; i++) {
		struct comparison c = i % 2 ? random_comparison(true) : random_timed();
		struct varwatch_attr told = { .flags = c.attr.flags };
		struct subject subject;

		varwatch_cond_describe(set_up(&subject, &c), &told);
		/* A field that fills its type is the whole variable. */
		c.attr.bit_width %= type_bits(c.attr.type);
		if (c.attr.type2)
			c.attr.bit_width2 %= type_bits(c.attr.type2);
		VERIFY(!memcmp(&told, &c.attr, sizeof(told)), &c);
	}
}

TEST(hold_times_stalls_and_changes_agree_with_the_whole_history)
{
	for (int i = 0; i < 20000; i++) {
		struct comparison c = random_timed();
		uint64_t times[STEPS], values[STEPS], time = 0;
		struct subject subject;
		struct varwatch_cond *cond = set_up(&subject, &c);
		bool holds[STEPS], expected;

		for (int n = 0; n < STEPS; n++) {
			int from = n;

			c.raw = wander(&c);
			time += 1 + random_below(10);
			times[n] = time;
			values[n] = model_value(&c);
			holds[n] = model_holds(&c);
			if (c.attr.op == VARWATCH_CHANGED) {
				expected = n && values[n] != values[n - 1];
			} else if (c.attr.op == VARWATCH_UNCHANGED) {
				while (from && values[from - 1] == values[n])
					from--;
				expected = time - times[from] >= c.attr.duration_ns;
			} else {
				while (from && holds[from - 1])
					from--;
				expected = holds[n] && time - times[from] >= c.attr.duration_ns;
			}
			VERIFY(varwatch_cond_test(cond, c.raw, 0, time) == expected, &c);
		}
	}
}

/* @level in the variable's format. Counters start just short of wrapping. */
static uint64_t raw_level(int type, int level)
{
	if (type_is_float(type))
		return type == VARWATCH_F32 ? f32_bits(level) : f64_bits(level);
	return cut(type, type == VARWATCH_U8 ? level + 128 : level);
}

static void check_rate(struct comparison *c, int amount)
{
	int type = c->attr.type, sign = c->attr.op == VARWATCH_INCREASED ? 1 : -1;
	uint64_t window = c->attr.duration_ns, times[STEPS], time = random_below(1 << 30);
	struct subject subject;
	struct varwatch_cond *cond = set_up(&subject, c);
	int levels[STEPS], level = 0;

	for (int n = 0; n < STEPS; n++) {
		bool possible = false, certain = false, verdict;

		level = (level + (int)random_below(21) - 10) % 120;
		time += 1 + random_below(random_below(20) ? window / 8 + 1 : 2 * window);
		levels[n] = level;
		times[n] = time;
		for (int from = 0; from < n; from++) {
			if (sign * (level - levels[from]) < amount)
				continue;
			possible |= time - times[from] <= window;
			certain |= time - times[from] <= window * 15 / 16;
		}
		c->raw = raw_level(type, level);
		verdict = varwatch_cond_test(cond, c->raw, 0, time);
		VERIFY(!verdict || possible, c);
		VERIFY(verdict || !certain, c);
	}
}

TEST(a_rate_is_never_false_and_never_missed_within_15_16_of_its_window)
{
	for (int i = 0; i < 20000; i++) {
		struct comparison c = {};
		int amount = 1 + random_below(30);

		c.attr.type = VARWATCH_U8 + random_below(VARWATCH_F64);
		c.attr.op = VARWATCH_INCREASED + random_below(2);
		c.attr.duration_ns = 1 + random_below(random_below(2) ? 200 : 1000000);
		c.attr.threshold = type_is_float(c.attr.type) ? raw_level(c.attr.type, amount) :
								(uint64_t)amount;
		check_rate(&c, amount);
	}
}

/* The steps of an unsigned counter, added up in a type that cannot overflow */
static void check_steps(struct comparison *c)
{
	unsigned int bits = c->attr.bit_width ?: type_bits(c->attr.type);
	__int128 range = (__int128)1 << bits, position = 0, lowest = 0;
	int sign = c->attr.op == VARWATCH_INCREASED ? 1 : -1;
	struct subject subject;
	struct varwatch_cond *cond = set_up(&subject, c);

	for (int n = 0; n < STEPS; n++) {
		/* Half of them are near an end of the range. */
		static const int sixteenths[] = { 0, 0, 15, 15, 1, 14, 7, 8 };
		__int128 from = c->raw, step;

		c->raw = range / 16 * sixteenths[random_below(8)] + random64() % (range / 16);
		step = c->raw - from;
		if (from >= range / 16 * 15 && c->raw < range / 16)
			step += range;
		else if (from < range / 16 && c->raw >= range / 16 * 15)
			step -= range;
		position += n ? sign * step : 0;
		lowest = min(lowest, position);
		VERIFY(varwatch_cond_test(cond, c->raw, 0, n + 1) ==
		       (position - lowest >= (uint64_t)c->attr.threshold), c);
	}
}

TEST(a_rate_adds_up_steps_and_wraps_only_between_the_ends_of_the_range)
{
	static const int types[] = { VARWATCH_U16, VARWATCH_U32, VARWATCH_U64 };

	for (int i = 0; i < 20000; i++) {
		struct comparison c = {};

		c.attr.type = types[random_below(ARRAY_SIZE(types))];
		c.attr.bit_width = random_below(2) *
				   (16 + random_below(type_bits(c.attr.type) - 15));
		c.attr.op = VARWATCH_INCREASED + random_below(2);
		c.attr.duration_ns = SEC;
		c.attr.threshold = random64() >> random_below(64) ?: 1;
		check_steps(&c);
	}
}

static bool is_quiet(const struct varwatch_quiet *quiet, uint64_t raw)
{
	return ((raw - quiet->first) & quiet->mask) <= quiet->span;
}

TEST(skipping_quiet_samples_changes_no_verdict)
{
	int skipped = 0;

	for (int i = 0; i < 30000; i++) {
		struct comparison c = i % 8 ? random_timed() : random_comparison(true);
		struct subject all, few;
		struct varwatch_cond *eager = set_up(&all, &c), *lazy = set_up(&few, &c);
		struct varwatch_quiet quiet;
		bool has_quiet = false;
		uint64_t time = 0;

		for (int n = 0; n < STEPS; n++) {
			c.raw = wander(&c);
			c.raw2 = c.attr.type2 ? random_raw(c.attr.type2) : 0;
			time += 1 + random_below(10);
			if (has_quiet && is_quiet(&quiet, c.raw)) {
				skipped++;
			} else {
				varwatch_cond_test(lazy, c.raw, c.raw2, time);
				has_quiet = varwatch_cond_quiet(lazy, c.raw, &quiet);
				VERIFY(!has_quiet || is_quiet(&quiet, c.raw), &c);
			}
			VERIFY(varwatch_cond_test(eager, c.raw, c.raw2, time) == lazy->holds, &c);
		}
	}
	CHECK_GE(skipped, 30000 * STEPS / 3);
}

TEST(a_plain_comparison_is_quiet_all_the_way_to_its_threshold)
{
	struct comparison c = { .attr = { .type = VARWATCH_S16, .op = VARWATCH_GT } };
	struct varwatch_quiet quiet;
	struct subject subject;

	c.attr.threshold = 150;
	varwatch_cond_test(set_up(&subject, &c), 7, 0, 1);
	CHECK(varwatch_cond_quiet(&subject.cond, 7, &quiet));
	for (int value = INT16_MIN; value <= INT16_MAX; value++)
		if (value != 150)
			CHECK_EQ(is_quiet(&quiet, (uint16_t)value), value < 150);
}

static uint64_t number_of(const struct varwatch_cond *cond, const struct comparison *c, bool *fits)
{
	const uint64_t value = varwatch_cond_value(cond, c->raw, c->raw2);
	uint64_t other;

	*fits = true;
	if (cond->terms->pairing != VARWATCH_F_AGAINST)
		return value;
	other = varwatch_field_value(&cond->terms->var2, c->raw2);
	if (cond->terms->mask || cond->var.bits >= 63 || cond->terms->var2.bits >= 63)
		*fits = !((value | other) >> 63);
	return value - other;
}

/* As the sampler's loops do it */
static bool is_on_track(struct varwatch_track *track, const struct comparison *c, uint64_t time)
{
	const uint64_t value = varwatch_cond_value(track->cond, c->raw, c->raw2);
	bool fits;
	const uint64_t number = number_of(track->cond, c, &fits);

	if (track->kind == VARWATCH_TRACK_STALL)
		return varwatch_track_stall(track, value, time);
	if (track->kind == VARWATCH_TRACK_RATE)
		return varwatch_track_rate(track, value, time);
	return fits && varwatch_track_range(track, value, number);
}

/* Returns how many samples the track has taken. @move changes the variables. */
static int check_track(struct comparison c, void (*move)(struct comparison *c))
{
	struct subject all, few;
	struct varwatch_cond *eager = set_up(&all, &c), *lazy = set_up(&few, &c);
	uint64_t time = random_below(1000);
	struct varwatch_track track;
	bool is_tracked = false;
	int taken = 0;

	varwatch_cond_init(eager, &c.attr, &all.terms, all.window);
	varwatch_cond_init(lazy, &c.attr, &few.terms, few.window);
	for (int n = 0; n < 4 * STEPS; n++) {
		move(&c);
		time += 1 + random_below(random_below(50) ? 10 : 1000);
		varwatch_cond_test(eager, c.raw, c.raw2, time);
		if (is_tracked && is_on_track(&track, &c, time)) {
			taken++;
		} else {
			if (is_tracked)
				varwatch_track_end(&track);
			varwatch_cond_test(lazy, c.raw, c.raw2, time);
			VERIFY(!all.terms.timing || all.terms.since == few.terms.since, &c);
			is_tracked = varwatch_track_start(&track, lazy, time);
		}
		VERIFY(eager->holds == lazy->holds, &c);
		VERIFY(!memcmp(all.window, few.window, sizeof(all.window)), &c);
	}
	return taken;
}

static void wander_both(struct comparison *c)
{
	c->raw = wander(c);
	if (c->attr.type2 && !random_below(3))
		c->raw2 = random_below(2) ? random_raw(c->attr.type2) :
					    cut(c->attr.type2, c->raw + random_below(3) - 1);
}

TEST(a_track_changes_no_verdict_of_a_comparison_or_a_stall)
{
	int taken = 0;

	for (int i = 0; i < 20000; i++) {
		struct comparison c = i % 2 ? random_timed() : random_comparison(true);

		if (c.attr.op <= VARWATCH_OUTSIDE)
			c.attr.duration_ns = random_below(2) * random_below(30);
		taken += check_track(c, wander_both);
	}
	CHECK_GE(taken, 20000 * 4 * STEPS / 2);
}

/* Small steps, that drift with the threshold's lowest bit and so cross the ends of the range */
static void drift(struct comparison *c)
{
	if (random_below(100))
		c->raw = cut(c->attr.type, c->raw + random_below(4) - 1 - (c->attr.threshold & 1));
	else
		c->raw = random_raw(c->attr.type);
}

TEST(a_track_changes_neither_the_verdict_nor_the_window_of_a_rate)
{
	int taken = 0;

	for (int i = 0; i < 20000; i++) {
		struct comparison c = {};

		c.attr.type = VARWATCH_U8 + random_below(VARWATCH_S64);
		c.attr.op = VARWATCH_INCREASED + random_below(2);
		c.attr.duration_ns = 1 + random_below(500);
		c.attr.threshold = random_below(8) ? 1 + random_below(40) :
						     (random64() >> (1 + random_below(63))) + 1;
		c.raw = random_raw(c.attr.type);
		taken += check_track(c, drift);
	}
	CHECK_GE(taken, 20000 * 4 * STEPS / 2);
}
