// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: testing a condition.
 *
 * A "raw" number is the content of a variable, zero-extended. A "value" is in
 * the form that the UAPI defines. A "key" is a value mapped to an unsigned
 * number of the same order, which is how floats are compared without an FPU.
 */
#include <linux/bitops.h>
#include <linux/bits.h>
#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "cond.h"

#define KEY_ZERO	BIT_ULL(63)
#define PAIRINGS	(VARWATCH_F_DIFF | VARWATCH_F_AGAINST)

/* Results of compare(). Where there is a NaN, it is none of them. */
#define IS_LESS		BIT(0)
#define IS_EQUAL	BIT(1)
#define IS_GREATER	BIT(2)
#define NOT_LESS	(IS_GREATER | IS_EQUAL)

static u64 low_bits(unsigned int bits)
{
	return ~0ULL >> (64 - bits);
}

static u64 float_sign(u8 type)
{
	return type == VARWATCH_F32 ? BIT_ULL(31) : BIT_ULL(63);
}

static int float_fraction_bits(u8 type)
{
	return type == VARWATCH_F32 ? 23 : 52;
}

static u64 float_infinity(u8 type)
{
	return float_sign(type) - BIT_ULL(float_fraction_bits(type));
}

static bool is_nan(u8 type, u64 value)
{
	return varwatch_type_is_float(type) &&
	       (value & (float_sign(type) - 1)) > float_infinity(type);
}

/* Splits a magnitude. The significand gets three spare low bits, for rounding. */
static u64 float_unpack(u64 magnitude, int fraction, int *exponent)
{
	*exponent = max_t(int, magnitude >> fraction, 1);
	return (magnitude - ((u64)(*exponent - 1) << fraction)) << 3;
}

/* IEEE 754 subtraction, rounding to nearest even */
u64 varwatch_float_sub(u8 type, u64 a, u64 b)
{
	u64 sign = float_sign(type), infinity = float_infinity(type);
	int fraction = float_fraction_bits(type);
	int exponent, shift;
	u64 sum, small;

	b ^= sign;
	if ((a & ~sign) < (b & ~sign))
		swap(a, b);
	if ((a & ~sign) >= infinity)
		return (a ^ b) == sign ? sign - 1 : a;

	sum = float_unpack(a & ~sign, fraction, &exponent);
	small = float_unpack(b & ~sign, fraction, &shift);
	shift = min(exponent - shift, 63);
	small = (small >> shift) | (small & (BIT_ULL(shift) - 1) ? 1 : 0);
	sum = (a ^ b) & sign ? sum - small : sum + small;
	if (!sum)
		return a & b & sign;

	shift = min(fraction + 4 - fls64(sum), exponent - 1);
	sum = shift < 0 ? (sum >> 1) | (sum & 1) : sum << shift;
	exponent -= shift;
	sum = (sum + 3 + ((sum >> 3) & 1)) >> 3;

	return (a & sign) | min(((u64)(exponent - 1) << fraction) + sum, infinity);
}

static u64 key(u8 type, u64 value)
{
	if (varwatch_type_is_float(type)) {
		u64 magnitude = value & (float_sign(type) - 1);

		return value & float_sign(type) ? KEY_ZERO - magnitude : KEY_ZERO + magnitude;
	}
	return varwatch_type_is_signed(type) ? value ^ KEY_ZERO : value;
}

static unsigned int compare(u8 type, u64 a, u64 b)
{
	if (is_nan(type, a) || is_nan(type, b))
		return 0;
	a = key(type, a);
	b = key(type, b);
	if (a == b)
		return IS_EQUAL;
	return a < b ? IS_LESS : IS_GREATER;
}

/* Compares numbers, where C would first turn a negative one into a huge one. */
static unsigned int compare_mixed(u8 type_a, u64 a, u8 type_b, u64 b)
{
	bool a_negative = varwatch_type_is_signed(type_a) && (s64)a < 0;
	bool b_negative = varwatch_type_is_signed(type_b) && (s64)b < 0;

	if (a_negative != b_negative)
		return a_negative ? IS_LESS : IS_GREATER;
	return compare(varwatch_type_is_float(type_a) ? type_a : VARWATCH_U64, a, b);
}

/* Cuts @number down to the width of @field, and extends it again. */
static u64 wrap(const struct varwatch_field *field, u64 number)
{
	if (varwatch_type_is_signed(field->type))
		return sign_extend64(number, field->bits - 1);
	return number & low_bits(field->bits);
}

u64 varwatch_field_value(const struct varwatch_field *field, u64 raw)
{
	return wrap(field, raw >> field->shift);
}

/* The left side of the condition, given the contents of its variables */
u64 varwatch_cond_value(const struct varwatch_cond *cond, u64 raw, u64 raw2)
{
	const struct varwatch_terms *terms = cond->terms;
	u64 value = varwatch_field_value(&cond->var, raw);

	if (!terms)
		return value;

	if (terms->pairing == VARWATCH_F_DIFF) {
		u64 other = varwatch_field_value(&terms->var2, raw2);

		if (varwatch_type_is_float(cond->var.type))
			return varwatch_float_sub(cond->var.type, value, other);
		value = wrap(&cond->var, value - other);
	}
	return terms->mask ? value & terms->mask : value;
}

static bool satisfies(unsigned int order, u8 op)
{
	static const u8 accepts[] = {
		[VARWATCH_GT] = IS_GREATER,
		[VARWATCH_GE] = IS_GREATER | IS_EQUAL,
		[VARWATCH_LT] = IS_LESS,
		[VARWATCH_LE] = IS_LESS | IS_EQUAL,
		[VARWATCH_EQ] = IS_EQUAL,
	};

	return op == VARWATCH_NE ? order != IS_EQUAL : order & accepts[op];
}

/* @op is one of VARWATCH_GT to VARWATCH_NE. A float goes only with its own type. */
bool varwatch_compare(u8 op, u8 type_a, u64 a, u8 type_b, u64 b)
{
	return satisfies(compare_mixed(type_a, a, type_b, b), op);
}

static bool test_comparison(const struct varwatch_cond *cond)
{
	const struct varwatch_terms *terms = cond->terms;
	u8 type = cond->var.type;
	unsigned int order;

	if (terms && terms->pairing == VARWATCH_F_AGAINST)
		order = compare_mixed(type, cond->value, terms->var2.type, terms->other);
	else
		order = compare(type, cond->value, cond->threshold);

	switch (cond->op) {
	case VARWATCH_INSIDE:
		return (order & NOT_LESS) &&
		       (compare(type, cond->value, terms->upper) & (IS_LESS | IS_EQUAL));
	case VARWATCH_OUTSIDE:
		return order == IS_LESS || compare(type, cond->value, terms->upper) == IS_GREATER;
	default:
		return satisfies(order, cond->op);
	}
}

static bool may_wrap(const struct varwatch_field *var)
{
	return !varwatch_type_is_float(var->type) && !varwatch_type_is_signed(var->type) &&
	       var->bits >= 16;
}

/*
 * An unsigned variable of 16 bits or more may be a counter that wraps. It is taken
 * to have done so only if it steps from the top sixteenth of its range to the bottom
 * one, which gives 1, or back, which gives -1.
 */
static int count_wrap(const struct varwatch_field *var, u64 from, u64 to)
{
	if (!may_wrap(var))
		return 0;

	from >>= var->bits - 4;
	to >>= var->bits - 4;
	return (from == 15 && to == 0) - (from == 0 && to == 15);
}

/* Compares with @amount how far the value has moved, the watched way, since @start. */
static unsigned int compare_progress(const struct varwatch_cond *cond,
				     const struct varwatch_bucket *start, u64 amount)
{
	const struct varwatch_field *var = &cond->var;
	s64 wraps = cond->terms->wraps - start->wraps;
	u64 from = start->value, to = cond->value, step;

	if (cond->op == VARWATCH_DECREASED) {
		swap(from, to);
		wraps = -wraps;
	}
	if (varwatch_type_is_float(var->type))
		return compare(var->type, varwatch_float_sub(var->type, to, from), amount);

	/* A subtraction of two-digit numbers, whose upper digits are the wraps */
	step = to - from;
	if (compare(var->type, to, from) == IS_LESS) {
		step &= low_bits(var->bits);
		wraps--;
	}
	if (wraps < 0)
		return IS_LESS;
	if (wraps) {
		if ((u64)wraps >> (64 - var->bits))
			return IS_GREATER;
		step += (u64)wraps << var->bits;
	}
	return compare(VARWATCH_U64, step, amount);
}

static u64 bucket_length(const struct varwatch_terms *terms)
{
	return terms->duration / VARWATCH_BUCKETS + 1;
}

/* The bucket for @now, whose stretch of time began *@into ago */
static struct varwatch_bucket *find_bucket(const struct varwatch_terms *terms, u64 now, u64 *into)
{
	unsigned int i;

	div_u64_rem(div64_u64_rem(now, bucket_length(terms), into), VARWATCH_BUCKETS + 1, &i);
	return &terms->window[i];
}

static bool is_in_window(const struct varwatch_terms *terms, const struct varwatch_bucket *bucket,
			 u64 now)
{
	return bucket->time && now - bucket->time <= terms->duration;
}

/*
 * Each bucket keeps the sample of its stretch of time that makes the best start
 * for a rise (or fall). Only real samples from within the window are compared,
 * so a rate is never seen where there was none.
 */
static bool test_rate(struct varwatch_cond *cond, u64 now)
{
	struct varwatch_terms *terms = cond->terms;
	struct varwatch_bucket *bucket;
	u64 into;

	if (is_nan(cond->var.type, cond->value))
		return false;

	terms->wraps += count_wrap(&cond->var, terms->old, cond->value);

	bucket = find_bucket(terms, now, &into);
	if (!bucket->time || now - bucket->time > into ||
	    compare_progress(cond, bucket, 0) != IS_GREATER)
		*bucket = (struct varwatch_bucket){ now, cond->value, terms->wraps };

	for (bucket = terms->window; bucket <= &terms->window[VARWATCH_BUCKETS]; bucket++)
		if (is_in_window(terms, bucket, now) &&
		    (compare_progress(cond, bucket, cond->threshold) & NOT_LESS))
			return true;
	return false;
}

static bool has_lasted(struct varwatch_terms *terms, u64 now)
{
	if (!terms->timing) {
		terms->timing = true;
		terms->since = now;
	}
	/* A tick may have read the time just before the watch was added. */
	return (s64)(now - terms->since) >= (s64)terms->duration;
}

static bool test_terms(struct varwatch_cond *cond, u64 raw2, u64 now)
{
	struct varwatch_terms *terms = cond->terms;

	switch (cond->op) {
	case VARWATCH_CHANGED:
		return cond->value != terms->old;
	case VARWATCH_UNCHANGED:
		if (cond->value != terms->old)
			terms->timing = false;
		return has_lasted(terms, now);
	case VARWATCH_INCREASED:
	case VARWATCH_DECREASED:
		return test_rate(cond, now);
	case VARWATCH_PROGRAM:
		return raw2 & VARWATCH_HOLDS;
	default:
		if (test_comparison(cond))
			return has_lasted(terms, now);
		terms->timing = false;
		return false;
	}
}

/**
 * varwatch_cond_test - take a sample into account
 * @cond: the condition
 * @raw: the content of its variable
 * @raw2: that of its second variable, if it has one; or the verdict of its program
 * @now: the time; not 0, and never less than in the call before
 *
 * Return: whether the condition holds.
 */
bool varwatch_cond_test(struct varwatch_cond *cond, u64 raw, u64 raw2, u64 now)
{
	u64 value = varwatch_cond_value(cond, raw, raw2);
	struct varwatch_terms *terms = cond->terms;

	if (terms) {
		terms->old = cond->primed ? cond->value : value;
		if (terms->pairing)
			terms->other = varwatch_field_value(&terms->var2, raw2);
	}
	cond->value = value;
	cond->primed = true;
	cond->holds = terms ? test_terms(cond, raw2, now) : test_comparison(cond);
	return cond->holds;
}

/* Starts durations and rates anew, and makes a true verdict an edge. @cond has terms. */
void varwatch_cond_restart(struct varwatch_cond *cond)
{
	int i;

	cond->holds = false;
	cond->terms->timing = false;
	for (i = 0; varwatch_op_is_rate(cond->op) && i <= VARWATCH_BUCKETS; i++)
		cond->terms->window[i].time = 0;
}

/* Shrinks the run of keys around @at until it is all on one side of @bound. */
static void exclude(u8 type, u64 bound, u64 at, u64 *below, u64 *above)
{
	if (is_nan(type, bound))
		return;

	bound = key(type, bound);
	if (bound <= at)
		*below = min(*below, bound < at ? at - bound - 1 : 0);
	if (bound >= at)
		*above = min(*above, bound > at ? bound - at - 1 : 0);
}

/* How far the bits of the value can count down and up, and leave its comparison as it is */
static void find_run(const struct varwatch_cond *cond, u64 *below, u64 *above)
{
	const struct varwatch_field *var = &cond->var;
	u64 mask = low_bits(var->bits), sign = BIT_ULL(var->bits - 1);
	bool descending = varwatch_type_is_float(var->type) && (cond->value & sign);
	u64 at = key(var->type, cond->value);

	*below = 0;
	*above = 0;
	if (cond->op > VARWATCH_OUTSIDE || is_nan(var->type, cond->value) ||
	    (cond->terms && cond->terms->mask))
		return;

	if (varwatch_type_is_float(var->type)) {
		*below = cond->value & ~sign;
		*above = float_infinity(var->type) - *below;
	} else {
		*below = (cond->value + (varwatch_type_is_signed(var->type) ? sign : 0)) & mask;
		*above = mask - *below;
	}

	/* As the bits of a negative float count up, its key counts down. */
	if (descending)
		swap(below, above);
	exclude(var->type, cond->threshold, at, below, above);
	if (cond->op >= VARWATCH_INSIDE)
		exclude(var->type, cond->terms->upper, at, below, above);
}

/* Likewise, for any comparison of @value with @bound, which may be of another type */
void varwatch_find_run(const struct varwatch_field *field, u64 value, u8 bound_type, u64 bound,
		       u64 *below, u64 *above)
{
	struct varwatch_cond cond = { .threshold = bound, .value = value, .var = *field };
	bool is_mixed = varwatch_type_is_signed(bound_type) != varwatch_type_is_signed(field->type);

	/* If the top bit of @bound means one thing to each, the value may not change at all. */
	cond.op = is_mixed && (s64)bound < 0 ? VARWATCH_CHANGED : VARWATCH_GT;
	find_run(&cond, below, above);
}

/* Whether the same sample again could get another verdict */
static bool is_unsettled(const struct varwatch_cond *cond)
{
	if (cond->op == VARWATCH_CHANGED)
		return cond->holds;
	return cond->terms && cond->terms->timing && !cond->holds;
}

/**
 * varwatch_cond_quiet - find samples that need no test
 * @cond: the condition, just tested with @raw
 * @raw: the content of its variable
 * @quiet: receives a set of contents that includes @raw
 *
 * For as long as samples stay within @quiet, testing them would repeat the
 * latest verdict, and skipping them changes no later one. This turns every
 * type and operator into the one masked range test of the sampler's loop.
 *
 * Return: false if there is no such set, because time or a second variable
 * has a say.
 */
bool varwatch_cond_quiet(const struct varwatch_cond *cond, u64 raw,
			 struct varwatch_quiet *quiet)
{
	const struct varwatch_terms *terms = cond->terms;
	const struct varwatch_field *var = &cond->var;
	u64 mask = low_bits(var->bits), below, above;

	if (varwatch_cond_is_pair(cond) || varwatch_op_is_rate(cond->op) || is_unsettled(cond))
		return false;

	/* The bits above a signed field are copies of its sign. */
	if (terms && terms->mask)
		mask &= terms->mask | (terms->mask & ~mask ? BIT_ULL(var->bits - 1) : 0);
	find_run(cond, &below, &above);

	quiet->first = (((raw >> var->shift) - below) & mask) << var->shift;
	quiet->mask = mask << var->shift;
	quiet->span = (below + above) << var->shift;
	return true;
}

/* A range of all numbers loses its last, which only costs that one a full test. */
static void set_range(struct varwatch_track *track, u64 first, u64 last)
{
	track->first = first;
	track->count = last - first + 1 ?: ~0ULL;
}

/* The differences that get the latest verdict. A range may wrap, and so can be all but 0. */
static void track_against(struct varwatch_track *track, u8 op, bool holds)
{
	bool if_equal = satisfies(IS_EQUAL, op) == holds;
	bool if_less = satisfies(IS_LESS, op) == holds;
	bool if_greater = satisfies(IS_GREATER, op) == holds;

	if (if_greater)
		set_range(track, !if_equal, if_less ? ~0ULL : KEY_ZERO - 1);
	else
		set_range(track, if_less ? KEY_ZERO : 0, if_equal ? 0 : ~0ULL);
}

/* Ends the range short of the key that would make a rate, from a sample with @key. */
static void allow_for_start(struct varwatch_track *track, u64 key)
{
	u64 into = key - track->first, count = into + track->cond->threshold;

	if (count > into)
		track->count = min(track->count, count);
}

static bool track_rate(struct varwatch_track *track, const struct varwatch_cond *cond, u64 now)
{
	const struct varwatch_field *var = &cond->var;
	const struct varwatch_terms *terms = cond->terms;
	u64 lowest = 0, highest = ~0ULL, least_key = ~0ULL, into;
	const struct varwatch_bucket *bucket;

	if (cond->holds || varwatch_type_is_float(var->type))
		return false;

	track->kind = VARWATCH_TRACK_RATE;
	track->flip = key(var->type, 0) ^ (cond->op == VARWATCH_DECREASED ? ~0ULL : 0);
	for (bucket = terms->window; bucket <= &terms->window[VARWATCH_BUCKETS]; bucket++) {
		if (!is_in_window(terms, bucket, now))
			continue;
		if (bucket->wraps != terms->wraps)
			return false;
		least_key = min(least_key, bucket->value ^ track->flip);
	}

	/* Without the far sixteenth of the values, no step can be a wrap. */
	if (may_wrap(var) && cond->value >> (var->bits - 1))
		lowest = BIT_ULL(var->bits - 4);
	else if (may_wrap(var))
		highest = 15 * BIT_ULL(var->bits - 4) - 1;
	if (cond->op == VARWATCH_DECREASED)
		set_range(track, ~highest, ~lowest);
	else
		set_range(track, lowest, highest);
	if (least_key < track->first)
		return false;
	allow_for_start(track, least_key);

	track->bucket = find_bucket(terms, now, &into);
	track->until = now - into + bucket_length(terms);
	track->best = track->bucket->value ^ track->flip;
	return true;
}

/**
 * varwatch_track_start - have the next samples tested cheaply
 * @track: is set up
 * @cond: has terms, and has just been tested. It is out of date until varwatch_track_end().
 * @now: the time of that test
 *
 * For VARWATCH_F_AGAINST, the caller must see to it that the difference fits into an s64.
 *
 * Return: false if every sample needs the full test for now.
 */
bool varwatch_track_start(struct varwatch_track *track, struct varwatch_cond *cond, u64 now)
{
	const struct varwatch_terms *terms = cond->terms;
	u64 below, above;

	track->cond = cond;
	track->value = cond->value;
	if (terms->pairing && varwatch_type_is_float(cond->var.type))
		return false;
	if (varwatch_op_is_rate(cond->op))
		return track_rate(track, cond, now);

	if (cond->op == VARWATCH_UNCHANGED && terms->timing && !cond->holds) {
		track->kind = VARWATCH_TRACK_STALL;
		track->duration = terms->duration;
		track->until = terms->since + terms->duration;
		return true;
	}

	track->kind = VARWATCH_TRACK_RANGE;
	if (terms->pairing == VARWATCH_F_AGAINST) {
		track_against(track, cond->op, cond->holds);
	} else {
		find_run(cond, &below, &above);
		set_range(track, cond->value - below, cond->value + above);
	}
	return !is_unsettled(cond);
}

/* A sample of a rate is the first of its bucket, or a better start than the one there. */
void varwatch_track_new_best(struct varwatch_track *track, u64 value, u64 now)
{
	const struct varwatch_terms *terms = track->cond->terms;
	u64 into;

	if (now >= track->until) {
		track->bucket = find_bucket(terms, now, &into);
		track->until = now - into + bucket_length(terms);
	}
	*track->bucket = (struct varwatch_bucket){ now, value, terms->wraps };
	track->best = value ^ track->flip;
	allow_for_start(track, track->best);
}

/* Brings the condition up to date. */
void varwatch_track_end(struct varwatch_track *track)
{
	track->cond->value = track->value;
	if (track->kind == VARWATCH_TRACK_STALL)
		track->cond->terms->since = track->until - track->duration;
}

bool varwatch_field_is_valid(u8 type, u8 offset, u8 width)
{
	if (type < VARWATCH_U8 || type > VARWATCH_F64)
		return false;
	if (!width)
		return !offset;
	return !varwatch_type_is_float(type) && offset + width <= 8 * varwatch_type_size(type);
}

static bool pair_is_valid(const struct varwatch_attr *attr)
{
	if (!(attr->flags & PAIRINGS))
		return !(attr->addr2 || attr->type2 || attr->bit_offset2 || attr->bit_width2);

	if (!varwatch_field_is_valid(attr->type2, attr->bit_offset2, attr->bit_width2))
		return false;
	if (attr->type != attr->type2 &&
	    (varwatch_type_is_float(attr->type) || varwatch_type_is_float(attr->type2)))
		return false;
	if (attr->flags & VARWATCH_F_AGAINST)
		return !(attr->flags & VARWATCH_F_DIFF) && attr->op <= VARWATCH_NE;
	return varwatch_type_size(attr->type) == varwatch_type_size(attr->type2);
}

/* Returns 0, or -EINVAL if @attr does not describe a condition. */
int varwatch_cond_check(const struct varwatch_attr *attr)
{
	u8 op = attr->op;

	if (op == VARWATCH_PROGRAM)
		return attr->addr || attr->nr_pointers || attr->bit_offset || attr->bit_width ||
		       attr->threshold || attr->upper || attr->mask || attr->duration_ns ||
		       (attr->flags & PAIRINGS) || !pair_is_valid(attr) ? -EINVAL : 0;

	if (op < VARWATCH_GT || op > VARWATCH_DECREASED ||
	    !varwatch_field_is_valid(attr->type, attr->bit_offset, attr->bit_width) ||
	    !pair_is_valid(attr))
		return -EINVAL;
	if (attr->mask && varwatch_type_is_float(attr->type))
		return -EINVAL;
	if (attr->type == VARWATCH_F32 && (u64)(attr->threshold | attr->upper) >> 32)
		return -EINVAL;
	if (attr->upper && op != VARWATCH_INSIDE && op != VARWATCH_OUTSIDE)
		return -EINVAL;
	if (attr->duration_ns ? op == VARWATCH_CHANGED : op >= VARWATCH_UNCHANGED)
		return -EINVAL;
	if (varwatch_op_is_rate(op) && compare(attr->type, attr->threshold, 0) != IS_GREATER)
		return -EINVAL;
	return 0;
}

bool varwatch_cond_needs_terms(const struct varwatch_attr *attr)
{
	return attr->op > VARWATCH_NE || attr->mask || attr->duration_ns ||
	       (attr->flags & PAIRINGS);
}

static void field_init(struct varwatch_field *field, u8 type, u8 offset, u8 width)
{
	field->type = type;
	field->shift = offset;
	field->bits = width ?: 8 * varwatch_type_size(type);
}

/**
 * varwatch_cond_init - set up a condition
 * @cond: zeroed
 * @attr: has passed varwatch_cond_check()
 * @terms: zeroed; may be NULL unless varwatch_cond_needs_terms()
 * @window: for a rate, VARWATCH_BUCKETS + 1 zeroed buckets
 */
void varwatch_cond_init(struct varwatch_cond *cond, const struct varwatch_attr *attr,
			struct varwatch_terms *terms, struct varwatch_bucket *window)
{
	field_init(&cond->var, attr->type, attr->bit_offset, attr->bit_width);
	cond->op = attr->op;
	cond->threshold = attr->threshold;
	cond->terms = terms;
	if (!terms)
		return;

	terms->upper = attr->upper;
	terms->mask = attr->mask;
	terms->duration = attr->duration_ns;
	terms->window = window;
	terms->pairing = attr->flags & PAIRINGS;
	if (terms->pairing)
		field_init(&terms->var2, attr->type2, attr->bit_offset2, attr->bit_width2);
}

static u8 field_width(const struct varwatch_field *field)
{
	return field->bits == 8 * varwatch_type_size(field->type) ? 0 : field->bits;
}

/* The reverse of varwatch_cond_init(), into a zeroed @attr */
void varwatch_cond_describe(const struct varwatch_cond *cond, struct varwatch_attr *attr)
{
	const struct varwatch_terms *terms = cond->terms;

	attr->type = cond->var.type;
	attr->bit_offset = cond->var.shift;
	attr->bit_width = field_width(&cond->var);
	attr->op = cond->op;
	attr->threshold = cond->threshold;
	if (!terms || cond->op == VARWATCH_PROGRAM)
		return;

	attr->upper = terms->upper;
	attr->mask = terms->mask;
	attr->duration_ns = terms->duration;
	if (terms->pairing) {
		attr->type2 = terms->var2.type;
		attr->bit_offset2 = terms->var2.shift;
		attr->bit_width2 = field_width(&terms->var2);
	}
}
