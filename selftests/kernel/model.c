// SPDX-License-Identifier: GPL-2.0
/*
 * The reference for conditions. It shares no method with the kernel: floats go
 * through the FPU, and integers are compared by sign and magnitude.
 */
#include <float.h>
#include <math.h>

#include "model.h"

unsigned int type_bits(int type)
{
	if (type_is_float(type))
		return type == VARWATCH_F32 ? 32 : 64;
	return 8 << (type - VARWATCH_U8) / 2;
}

bool type_is_float(int type)
{
	return type >= VARWATCH_F32;
}

static bool type_is_signed(int type)
{
	return !type_is_float(type) && (type - VARWATCH_U8) % 2;
}

static uint64_t wrap(uint64_t value, unsigned int bits, bool is_signed)
{
	if (bits == 64)
		return value;
	value %= 1ULL << bits;
	return is_signed && value >= 1ULL << (bits - 1) ? value - (1ULL << bits) : value;
}

static double to_double(int type, uint64_t bits)
{
	union { uint32_t bits; float value; } f32 = { bits };
	union { uint64_t bits; double value; } f64 = { bits };

	return type == VARWATCH_F32 ? f32.value : f64.value;
}

static uint64_t random_float(int type)
{
	static const double edges[] = {
		0, 1, 1.5, 2, 0.1, 1e6, INFINITY, NAN, FLT_MAX, FLT_MIN, FLT_TRUE_MIN, FLT_EPSILON,
		DBL_MAX, DBL_MIN, DBL_TRUE_MIN, DBL_EPSILON,
	};
	double value = edges[random_below(ARRAY_SIZE(edges))];

	if (!random_below(3))
		value = (double)random_below(1 << 26) / (1 + random_below(1000));
	if (random_below(2))
		value = -value;
	return type == VARWATCH_F32 ? f32_bits(value) : f64_bits(value);
}

static uint64_t nudge(uint64_t value)
{
	return random_below(2) ? value : value + random_below(5) - 2;
}

uint64_t random_raw(int type)
{
	unsigned int bits = type_bits(type);
	uint64_t value;

	if (!random_below(4))
		value = random64();
	else if (type_is_float(type))
		value = random_float(type);
	else if (random_below(2))
		value = (uint64_t)random_below(2) << (bits - 1);
	else
		value = (random_below(2) ? 1ULL : -1ULL) << random_below(bits);
	return wrap(nudge(value), bits, false);
}

/* Near the value, or anywhere in the type, or out of the type's reach. */
static uint64_t random_bound(const struct comparison *c)
{
	int type = c->attr.type;

	if (type_is_float(type))
		return random_below(2) ? random_raw(type) :
					 wrap(nudge(model_value(c)), type_bits(type), false);
	switch (random_below(4)) {
	case 0:
		return random_raw(VARWATCH_U64);
	case 1:
		return nudge(wrap(random_raw(type), type_bits(type), type_is_signed(type)));
	default:
		return nudge(model_value(c));
	}
}

static void random_field(int type, unsigned int width, uint8_t *offset_out, uint8_t *width_out)
{
	*width_out = width;
	*offset_out = width ? random_below(type_bits(type) - width + 1) : 0;
}

static unsigned int random_width(int type)
{
	return type_is_float(type) || random_below(3) ? 0 : 1 + random_below(type_bits(type));
}

static void add_second(struct comparison *c, bool diff)
{
	struct varwatch_attr *attr = &c->attr;

	attr->flags = diff ? VARWATCH_F_DIFF : VARWATCH_F_AGAINST;
	attr->type2 = diff || type_is_float(attr->type) ? attr->type :
							  VARWATCH_U8 + random_below(8);
	random_field(attr->type2, diff ? attr->bit_width : random_width(attr->type2),
		     &attr->bit_offset2, &attr->bit_width2);
	c->raw2 = random_below(3) ? random_raw(attr->type2) :
				    wrap(nudge(c->raw), type_bits(attr->type2), false);
}

static bool in_order(int type, uint64_t low, uint64_t high)
{
	if (type_is_float(type))
		return to_double(type, low) <= to_double(type, high);
	return type_is_signed(type) ? (int64_t)low <= (int64_t)high : low <= high;
}

struct comparison random_comparison(bool pairs)
{
	struct comparison c = {};
	struct varwatch_attr *attr = &c.attr;

	attr->type = VARWATCH_U8 + random_below(VARWATCH_F64);
	attr->op = VARWATCH_GT + random_below(VARWATCH_OUTSIDE);
	random_field(attr->type, random_width(attr->type), &attr->bit_offset, &attr->bit_width);
	c.raw = random_raw(attr->type);
	if (pairs && random_below(2))
		add_second(&c, attr->op > VARWATCH_NE || random_below(2));
	if (!type_is_float(attr->type) && !random_below(4))
		attr->mask = random_raw(random_below(2) ? attr->type : VARWATCH_U64);

	if (attr->flags & VARWATCH_F_AGAINST)
		return c;
	do {
		attr->threshold = random_bound(&c);
		attr->upper = attr->op > VARWATCH_NE ? random_bound(&c) : 0;
	} while (attr->op > VARWATCH_NE && !in_order(attr->type, attr->threshold, attr->upper));
	return c;
}

uint64_t cut(int type, uint64_t raw)
{
	return wrap(raw, type_bits(type), false);
}

uint64_t wander(const struct comparison *c)
{
	const struct varwatch_attr *attr = &c->attr;
	uint64_t step = (uint64_t)(random_below(7) - 3LL) << attr->bit_offset;

	switch (random_below(6)) {
	case 0:
		return random_raw(attr->type);
	case 1:
		return cut(attr->type, ((uint64_t)attr->threshold << attr->bit_offset) + step);
	case 2:
		return cut(attr->type, ((uint64_t)attr->upper << attr->bit_offset) + step);
	case 3:
		return cut(attr->type, c->raw + step);
	default:
		return c->raw;
	}
}

static uint64_t field(int type, unsigned int offset, unsigned int width, uint64_t raw)
{
	return wrap(raw >> offset, width ?: type_bits(type), type_is_signed(type));
}

static uint64_t second_value(const struct comparison *c)
{
	return field(c->attr.type2, c->attr.bit_offset2, c->attr.bit_width2, c->raw2);
}

uint64_t model_value(const struct comparison *c)
{
	const struct varwatch_attr *attr = &c->attr;
	uint64_t value = field(attr->type, attr->bit_offset, attr->bit_width, c->raw);
	uint64_t mask = attr->mask ?: UINT64_MAX;

	if (!(attr->flags & VARWATCH_F_DIFF))
		return value & mask;
	if (attr->type == VARWATCH_F32)
		return f32_bits((float)to_double(attr->type, value) -
				(float)to_double(attr->type, c->raw2));
	if (attr->type == VARWATCH_F64)
		return f64_bits(to_double(attr->type, value) - to_double(attr->type, c->raw2));
	return field(attr->type, 0, attr->bit_width, value - second_value(c)) & mask;
}

/* A number that compares with 0 as @a does with @b. */
static double order(int type_a, uint64_t a, int type_b, uint64_t b)
{
	bool a_negative = type_is_signed(type_a) && (int64_t)a < 0;
	bool b_negative = type_is_signed(type_b) && (int64_t)b < 0;

	if (type_is_float(type_a)) {
		double x = to_double(type_a, a), y = to_double(type_b, b);

		return isunordered(x, y) ? NAN : (x > y) - (x < y);
	}
	if (a_negative != b_negative)
		return a_negative ? -1 : 1;
	return (a > b) - (a < b);
}

bool model_holds(const struct comparison *c)
{
	const struct varwatch_attr *attr = &c->attr;
	uint64_t value = model_value(c);
	double low = order(attr->type, value, attr->type, attr->threshold);
	double high = order(attr->type, value, attr->type, attr->upper);

	if (attr->flags & VARWATCH_F_AGAINST)
		low = order(attr->type, value, attr->type2, second_value(c));
	switch (attr->op) {
	case VARWATCH_GT:
		return low > 0;
	case VARWATCH_GE:
		return low >= 0;
	case VARWATCH_LT:
		return low < 0;
	case VARWATCH_LE:
		return low <= 0;
	case VARWATCH_EQ:
		return low == 0;
	case VARWATCH_NE:
		return low != 0;
	case VARWATCH_INSIDE:
		return low >= 0 && high <= 0;
	default:
		return low < 0 || high > 0;
	}
}

bool same_value(int type, uint64_t a, uint64_t b)
{
	return a == b ||
	       (type_is_float(type) && isnan(to_double(type, a)) && isnan(to_double(type, b)));
}

static char *describe_variable(int type, int offset, int width, unsigned long long raw)
{
	return format("%#llx (type %d, field %d+%d)", raw, type, offset, width);
}

char *describe(const struct comparison *c)
{
	const struct varwatch_attr *attr = &c->attr;

	return format("op %u %#llx..%#llx, flags %#x, mask %#llx, of %s and %s", attr->op,
		      attr->threshold, attr->upper, attr->flags, attr->mask,
		      describe_variable(attr->type, attr->bit_offset, attr->bit_width, c->raw),
		      describe_variable(attr->type2, attr->bit_offset2, attr->bit_width2, c->raw2));
}
