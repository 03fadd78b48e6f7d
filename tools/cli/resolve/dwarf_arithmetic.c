// SPDX-License-Identifier: GPL-2.0
/* Computing as the kernel does, for constants and for "varwatch print". */
#include <string.h>

#include <varwatch.h>

#include "expression.h"

uint64_t real_bits(uint8_t type, double real)
{
	const union { float real; uint32_t bits; } f32 = { real };
	const union { double real; uint64_t bits; } f64 = { real };

	return type == VARWATCH_F32 ? f32.bits : f64.bits;
}

static bool is_negative(const struct varwatch_value *number)
{
	return is_signed(number->type) && (int64_t)number->value < 0;
}

static bool is_less(const struct varwatch_value *a, const struct varwatch_value *b)
{
	if (is_float(a->type))
		return value_is_less(a->type, a->value, b->value);
	return is_negative(a) != is_negative(b) ? is_negative(a) : a->value < b->value;
}

static bool is_equal(const struct varwatch_value *a, const struct varwatch_value *b)
{
	if (is_float(a->type))
		return varwatch_to_double(a->type, a->value) ==
		       varwatch_to_double(b->type, b->value);
	return !is_less(a, b) && !is_less(b, a);
}

static bool holds(uint8_t op, const struct varwatch_value *a, const struct varwatch_value *b)
{
	if (op >= VARWATCH_EQ)
		return is_equal(a, b) == (op == VARWATCH_EQ);
	return (op <= VARWATCH_GE ? is_less(b, a) : is_less(a, b)) ||
	       ((op == VARWATCH_GE || op == VARWATCH_LE) && is_equal(a, b));
}

static bool divide(const struct varwatch_insn *insn, uint64_t a, uint64_t b, uint64_t *result)
{
	if (!b || (is_signed(insn->type) && (int64_t)a == INT64_MIN && (int64_t)b == -1))
		return false;
	*result = is_signed(insn->type) ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
	if (insn->op == VARWATCH_I_MOD)
		*result = a - *result * b;
	return true;
}

static uint64_t combine(const struct varwatch_insn *insn, const struct varwatch_value *a,
			const struct varwatch_value *b)
{
	switch (insn->op) {
	case VARWATCH_I_ADD:
		return a->value + b->value;
	case VARWATCH_I_SUB:
		if (!is_float(insn->type))
			return a->value - b->value;
		return real_bits(insn->type, varwatch_to_double(a->type, a->value) -
					     varwatch_to_double(b->type, b->value));
	case VARWATCH_I_MUL:
		return a->value * b->value;
	case VARWATCH_I_AND:
		return a->value & b->value;
	case VARWATCH_I_OR:
		return a->value | b->value;
	case VARWATCH_I_XOR:
		return a->value ^ b->value;
	case VARWATCH_I_MIN:
		return is_less(b, a) ? b->value : a->value;
	case VARWATCH_I_MAX:
		return is_less(a, b) ? b->value : a->value;
	case VARWATCH_I_BOTH:
		return a->value && b->value;
	case VARWATCH_I_EITHER:
		return a->value || b->value;
	}
	return insn->op <= VARWATCH_NE ? holds(insn->op, a, b) : insn->arg;
}

bool compute(const struct varwatch_insn *insn, const struct varwatch_value *a,
	     const struct varwatch_value *b, uint64_t *result)
{
	const uint64_t left = cut_to_type(insn->type, 0, 0, a->value);

	switch (insn->op) {
	case VARWATCH_I_INDEX:
		*result = a->value + b->value * insn->arg;
		return a->value;
	case VARWATCH_I_BOUND:
		*result = a->value;
		return a->value < (uint64_t)insn->arg;
	case VARWATCH_I_DIV:
	case VARWATCH_I_MOD:
		return divide(insn, left, cut_to_type(insn->type, 0, 0, b->value), result);
	case VARWATCH_I_SHL:
	case VARWATCH_I_SHR:
		if (b->value >= 8 * type_size(insn->type))
			return false;
		*result = insn->op == VARWATCH_I_SHL ? left << b->value :
			  is_signed(insn->type) ? (uint64_t)((int64_t)left >> b->value) :
						  left >> b->value;
		return true;
	}
	*result = combine(insn, a, b);
	return true;
}

uint8_t result_type(uint8_t op, uint8_t a, uint8_t b)
{
	const uint8_t wider = type_size(a) > type_size(b) ? a : b;

	if (op <= VARWATCH_NE || op >= VARWATCH_I_BOTH)
		return VARWATCH_S32;
	if (op == VARWATCH_I_SHL || op == VARWATCH_I_SHR)
		return a;
	/* The one that is chosen keeps its true value. */
	if ((op == VARWATCH_I_MIN || op == VARWATCH_I_MAX) && is_signed(a) != is_signed(b))
		return op == VARWATCH_I_MAX && (a == VARWATCH_U64 || b == VARWATCH_U64) ?
		       VARWATCH_U64 : VARWATCH_S64;
	return type_size(a) != type_size(b) ? wider : is_signed(a) ? b : a;
}

uint8_t working_type(uint8_t type)
{
	return type == VARWATCH_S32 ? VARWATCH_S64 : type;
}
