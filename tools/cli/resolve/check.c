// SPDX-License-Identifier: GPL-2.0
/* Whether a condition makes sense for its variables' types, and its numbers in those types. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lookup.h"

struct checker {
	const struct syntax *syntax;
	const struct term *terms;
	const struct cond *cond;
	struct varwatch_attr *attr;
	struct integer min, max;	/* of an integer left side */
	uint64_t all_bits;
};

static const char empty_range[] = "the range is empty; put its lower bound first";

static uint64_t to_bits(struct integer integer)
{
	return integer.negative ? -integer.magnitude : integer.magnitude;
}

static bool less(struct integer a, struct integer b)
{
	if (a.negative != b.negative)
		return a.negative;
	return a.negative ? a.magnitude > b.magnitude : a.magnitude < b.magnitude;
}

static enum cond_result refuse_term(const struct checker *checker, enum role role,
				    const char *problem)
{
	return refuse(checker->syntax, checker->terms[role].span, "%s", problem);
}

static enum cond_result refuse_range(const struct checker *checker, enum role role,
				     const char *problem)
{
	return refuse(checker->syntax, checker->terms[role].span,
		      "%s: '%s' ranges from %s%" PRIu64 " to %" PRIu64, problem,
		      checker->cond->name, checker->min.negative ? "-" : "",
		      checker->min.magnitude, checker->max.magnitude);
}

/* 1e6 will do for an integer; 1.5 will not. */
static enum cond_result get_integer(const struct checker *checker, enum role role,
				    struct integer *integer)
{
	const struct term *term = &checker->terms[role];
	double real;

	*integer = term->integer;
	if (term->kind != TERM_REAL)
		return COND_OK;
	real = strtod(term->span.start, NULL);
	integer->negative = real < 0;
	real = integer->negative ? -real : real;
	if (real < 0x1p64) {
		integer->magnitude = real;
		if (integer->magnitude == real)
			return COND_OK;
	}
	return refuse(checker->syntax, term->span, "'%s' is an integer, so give a whole number",
		      checker->cond->name);
}

static enum cond_result check_mask(struct checker *checker)
{
	struct varwatch_attr *attr = checker->attr;
	struct integer mask;

	if (get_integer(checker, MASK, &mask))
		return COND_BAD;
	attr->mask = to_bits(mask) & checker->all_bits;
	if (!attr->mask || mask.magnitude > checker->all_bits)
		return refuse(checker->syntax, checker->terms[MASK].span,
			      "a mask picks some of the variable's %u bits, and no others",
			      place_bits(&checker->cond->bindings->place));
	/* Bits have no sign. */
	attr->type -= is_signed(attr->type);
	checker->min = (struct integer){};
	checker->max.magnitude = checker->cond->bindings->place.boolean ? 1 : attr->mask;
	return COND_OK;
}

static enum cond_result get_bound(const struct checker *checker, enum role role,
				  struct integer *bound)
{
	uint8_t op = checker->attr->op;

	if (get_integer(checker, role, bound))
		return COND_BAD;
	/* An int can equal 0xdeadbeef. */
	if (checker->terms[role].is_bits && (op == VARWATCH_EQ || op == VARWATCH_NE) &&
	    checker->min.negative && less(checker->max, *bound) &&
	    bound->magnitude <= checker->all_bits)
		*bound = (struct integer){ checker->all_bits - bound->magnitude + 1, true };
	if (less(*bound, checker->min) || less(checker->max, *bound))
		return refuse_range(checker, role, "the variable cannot reach this value");
	return COND_OK;
}

/* A rate adds up a counter's steps, so one that can wrap can move by more than its range. */
static bool can_wrap(const struct checker *checker)
{
	unsigned int bits = place_bits(&checker->cond->bindings->place);

	return !is_signed(checker->attr->type) && bits >= 16 &&
	       checker->max.magnitude >> (bits - 4) == 15;
}

static enum cond_result check_integer_rate(const struct checker *checker)
{
	struct integer amount;

	if (get_integer(checker, THRESHOLD, &amount))
		return COND_BAD;
	if (amount.negative || !amount.magnitude)
		return refuse_term(checker, THRESHOLD, "the amount must be more than 0");
	if (!can_wrap(checker) &&
	    amount.magnitude > checker->max.magnitude + checker->min.magnitude)
		return refuse_range(checker, THRESHOLD, "the variable cannot change by this much");
	checker->attr->threshold = amount.magnitude;
	return COND_OK;
}

static enum cond_result check_integers(const struct checker *checker)
{
	struct varwatch_attr *attr = checker->attr;
	struct integer low, high;
	bool below, above;

	if (attr->op >= VARWATCH_INCREASED)
		return check_integer_rate(checker);
	if (get_bound(checker, THRESHOLD, &low))
		return COND_BAD;
	attr->threshold = to_bits(low);
	high = low;
	if (checker->terms[UPPER].kind) {
		if (get_bound(checker, UPPER, &high))
			return COND_BAD;
		if (less(high, low))
			return refuse_term(checker, UPPER, empty_range);
		attr->upper = to_bits(high);
	}

	below = less(checker->min, low);
	above = less(high, checker->max);
	if ((attr->op == VARWATCH_GT && !above) || (attr->op == VARWATCH_LT && !below) ||
	    (attr->op == VARWATCH_OUTSIDE && !below && !above))
		return refuse_range(checker, THRESHOLD, "this can never be true");
	if ((attr->op == VARWATCH_EQ || attr->op == VARWATCH_NE) && attr->mask &&
	    low.magnitude & ~attr->mask)
		return refuse_term(checker, THRESHOLD,
				   "the variable cannot reach this value: it has bits that the mask removes");
	return COND_OK;
}

/* Round a number to the variable's type, as a C constant of that type is rounded. */
static enum cond_result get_real(const struct checker *checker, enum role role, double *real,
				 __s64 *bits)
{
	const struct term *term = &checker->terms[role];
	bool written = term->kind == TERM_REAL, negative = term->integer.negative;
	const char *text = term->span.start;

	if (checker->attr->type == VARWATCH_F32) {
		float single = written ? strtof(text, NULL) : (float)term->integer.magnitude;
		uint32_t word;

		single = negative ? -single : single;
		memcpy(&word, &single, sizeof(word));
		*bits = word;
		*real = single;
	} else {
		*real = written ? strtod(text, NULL) : (double)term->integer.magnitude;
		*real = negative ? -*real : *real;
		memcpy(bits, real, sizeof(*bits));
	}
	if (isnan(*real))
		return refuse_term(checker, role,
				   "nothing compares with NaN; to catch one, write 'x != x'");
	if (isinf(*real) && strncasecmp(text + strspn(text, "+-"), "inf", 3))
		return refuse(checker->syntax, term->span,
			      "the variable cannot reach this value: it is too large for %s",
			      type_names[checker->attr->type]);
	return COND_OK;
}

static enum cond_result check_reals(const struct checker *checker)
{
	struct varwatch_attr *attr = checker->attr;
	__s64 bits;
	double low, high;

	if (get_real(checker, THRESHOLD, &low, &bits))
		return COND_BAD;
	attr->threshold = bits;
	high = low;
	if (checker->terms[UPPER].kind) {
		if (get_real(checker, UPPER, &high, &bits))
			return COND_BAD;
		attr->upper = bits;
	}
	if (high < low)
		return refuse_term(checker, UPPER, empty_range);
	if (attr->op >= VARWATCH_INCREASED && low <= 0)
		return refuse_term(checker, THRESHOLD, "the amount must be more than 0");
	if ((attr->op == VARWATCH_GT && low == INFINITY) ||
	    (attr->op == VARWATCH_LT && low == -INFINITY) ||
	    (attr->op == VARWATCH_OUTSIDE && low == -INFINITY && high == INFINITY))
		return refuse_term(checker, THRESHOLD,
				   "this can never be true: nothing is beyond infinity");
	return COND_OK;
}

static enum cond_result check_second(const struct checker *checker)
{
	const struct place *first = &checker->cond->bindings[0].place;
	const struct place *second = &checker->cond->bindings[1].place;
	bool difference = checker->terms[SUBTRAHEND].kind;
	enum role role = difference ? SUBTRAHEND : THRESHOLD;
	struct varwatch_attr *attr = checker->attr;

	if ((is_float(first->type) || is_float(second->type)) && first->type != second->type)
		return refuse(checker->syntax, checker->terms[role].span,
			      "%s and %s do not go together: a floating-point variable needs another of its own type",
			      type_names[first->type], type_names[second->type]);
	if (difference && type_size(first->type) != type_size(second->type))
		return refuse(checker->syntax, checker->terms[role].span,
			      "a difference needs variables of one width, and these are %s and %s",
			      type_names[first->type], type_names[second->type]);
	if (difference && (first->element_size ?: 1) != (second->element_size ?: 1))
		return refuse_term(checker, role,
				   "a pointer can be subtracted only from another whose elements have the same size; for a distance in bytes, give both in raw form");
	attr->flags = difference ? VARWATCH_F_DIFF : VARWATCH_F_AGAINST;
	attr->type2 = second->type;
	attr->bit_offset2 = second->bit_offset;
	attr->bit_width2 = second->bit_width;
	return COND_OK;
}

/* The user counts the elements between two pointers, and the kernel the bytes. */
static enum cond_result scale_to_bytes(const struct checker *checker)
{
	uint64_t size = cond_element_size(checker->cond);
	struct varwatch_attr *attr = checker->attr;

	if (attr->mask && size & (size - 1))
		return refuse_term(checker, MASK,
				   "a difference of pointers can be masked only if the size of their elements is a power of two");
	attr->mask *= size;
	attr->threshold *= size;
	attr->upper *= size;
	return COND_OK;
}

enum cond_result check_condition(const struct syntax *syntax, struct cond *cond)
{
	const struct place *place = &cond->bindings[0].place, *second = &cond->bindings[1].place;
	const struct term *terms = syntax->terms;
	struct checker checker = {
		.syntax = syntax, .terms = terms, .cond = cond, .attr = &cond->attr,
		.all_bits = UINT64_MAX >> (64 - place_bits(place)),
	};

	cond->attr.op = syntax->op;
	cond->attr.duration_ns = syntax->duration_ns;
	cond->attr.type = place->type;
	cond->attr.bit_offset = place->bit_offset;
	cond->attr.bit_width = place->bit_width;

	checker.max.magnitude = checker.all_bits >> is_signed(place->type);
	if (is_signed(place->type))
		checker.min = (struct integer){ checker.max.magnitude + 1, true };
	else if (place->boolean && !terms[SUBTRAHEND].kind)
		checker.max.magnitude = 1;
	if (place->element_size > 1) {
		checker.min.magnitude /= place->element_size;
		checker.max.magnitude /= place->element_size;
		checker.all_bits = checker.max.magnitude;
	}

	if (!terms[SUBTRAHEND].kind && (place->element_size || second->element_size))
		return refuse_term(&checker, place->element_size ? LEFT : THRESHOLD,
				   "the size of an element counts only in a difference of two pointers");
	if (second->type && check_second(&checker))
		return COND_BAD;
	if (terms[MASK].kind && is_float(place->type))
		return refuse_term(&checker, MASK, "only an integer can be masked");
	if (terms[MASK].kind && check_mask(&checker))
		return COND_BAD;
	if ((terms[THRESHOLD].kind == TERM_INTEGER || terms[THRESHOLD].kind == TERM_REAL) &&
	    (is_float(place->type) ? check_reals(&checker) : check_integers(&checker)))
		return COND_BAD;
	return scale_to_bytes(&checker);
}
