// SPDX-License-Identifier: GPL-2.0
/* The types of constants, and the parts of an expression that have no variable. */
#include <elf.h>
#include <math.h>

#include <varwatch.h>

#include "expression.h"

uint8_t cast_type(const struct program *target, struct written_type type)
{
	const struct image *image = &target->modules->image;
	const bool char_has_sign = image->machine == EM_386 || image->machine == EM_X86_64 ||
				   image->machine == EM_MIPS;

	return integer_type(type.size ?: image->word,
			    type.is_plain_char ? char_has_sign : !type.is_unsigned);
}

static bool fits(uint8_t type, uint64_t value)
{
	return cut_to_type(type, 0, 0, value) == value;
}

void set_integer(struct node *node, uint64_t value, uint8_t type)
{
	node->kind = NODE_INTEGER;
	node->value = value;
	node->type = type < VARWATCH_U32 ? VARWATCH_S32 : type;
	if (node->type == VARWATCH_S32 && !fits(VARWATCH_S32, value))
		node->type = VARWATCH_S64;
}

/* As in C, the first type that holds it. Only a hexadecimal one is unsigned unasked. */
enum cond_result type_literal(const struct program *target, struct node *node)
{
	uint8_t type = cast_type(target, node->cast);

	if (node->is_negated && node->value > 1ULL << 63)
		return refuse_node(node, "the number does not fit in 64 bits");
	if (node->is_negated) {
		set_integer(node, -node->value, type);
		return COND_OK;
	}
	if (node->is_bits && type == VARWATCH_S32 && node->value > INT32_MAX)
		type = VARWATCH_U32;
	if (type == VARWATCH_U32 && node->value > UINT32_MAX)
		type = node->cast.is_unsigned ? VARWATCH_U64 : VARWATCH_S64;
	set_integer(node, node->value, node->value > INT64_MAX ? VARWATCH_U64 : type);
	return COND_OK;
}

bool make_integer(struct node *node)
{
	const double real = node->real;

	if (node->kind == NODE_REAL && real >= -0x1p63 && real < 0x1p63 && (int64_t)real == real)
		set_integer(node, (int64_t)real, VARWATCH_S64);
	else if (node->kind == NODE_REAL && real >= 0x1p63 && real < 0x1p64)
		set_integer(node, real, VARWATCH_U64);
	return node->kind == NODE_INTEGER;
}

double real_of(const struct node *node)
{
	return node->kind == NODE_REAL ? node->real : varwatch_to_double(node->type, node->value);
}

static enum cond_result fold_reals(struct node *node)
{
	const double a = real_of(node->left), b = real_of(node->right);

	switch (node->op) {
	case VARWATCH_I_ADD:
		node->real = a + b;
		break;
	case VARWATCH_I_SUB:
		node->real = a - b;
		break;
	case VARWATCH_I_MUL:
		node->real = a * b;
		break;
	case VARWATCH_I_DIV:
		node->real = a / b;
		break;
	case VARWATCH_I_MIN:
	case VARWATCH_I_MAX:
		node->real = (a < b) == (node->op == VARWATCH_I_MIN) ? a : b;
		break;
	default:
		return refuse_node(node, "this takes integers, or a variable");
	}
	node->kind = NODE_REAL;
	return COND_OK;
}

static enum cond_result fold_binary(struct node *node)
{
	const struct varwatch_value a = { node->left->value, .type = node->left->type };
	const struct varwatch_value b = { node->right->value, .type = node->right->type };
	const uint8_t type = result_type(node->op, a.type, b.type);
	const struct varwatch_insn insn = { .op = node->op, .type = working_type(type) };
	uint64_t value;

	if (!compute(&insn, &a, &b, &value))
		return refuse_node(node, "%s", node->op >= VARWATCH_I_SHL ?
				   "this shifts by more bits than there are" :
				   "this divides by zero");
	value = cut_to_type(insn.type, 0, 0, value);
	/* 1 << 63 and 0x80 | 0x7f are patterns of bits too. */
	node->is_bits = node->op >= VARWATCH_I_SHL && node->op <= VARWATCH_I_XOR;
	set_integer(node, value, type);
	return COND_OK;
}

/* In C, "flags | 1 == 5" is "flags | (1 == 5)", which nobody means. */
static bool is_stray_comparison(const struct node *node)
{
	return node->op && node->op <= VARWATCH_NE && is_constant(node) && !node->has_parentheses &&
	       !node->is_implied;
}

static enum cond_result fold_unary(const struct program *target, struct node *node)
{
	struct node *operand = node->left;
	const uint8_t type = cast_type(target, node->cast);

	if (node->kind == NODE_ABS && operand->kind == NODE_REAL) {
		node->kind = NODE_REAL;
		node->real = fabs(operand->real);
	} else if (node->kind == NODE_ABS) {
		set_integer(node, is_signed(operand->type) && (int64_t)operand->value < 0 ?
			    -operand->value : operand->value, operand->type);
	} else if (node->cast.is_bool) {
		set_integer(node, real_of(operand) != 0, type);
	} else {
		if (operand->kind == NODE_REAL && fabs(operand->real) < 0x1p63)
			operand->real = (int64_t)operand->real;
		if (!make_integer(operand))
			return refuse_node(operand, "the number does not fit in 64 bits");
		set_integer(node, cut_to_type(type, 0, 0, operand->value), type);
	}
	return COND_OK;
}

enum cond_result fold(const struct program *target, struct node *node)
{
	if (node->kind == NODE_CAST || node->kind == NODE_ABS)
		return is_constant(node->left) ? fold_unary(target, node) : COND_OK;
	if (node->kind != NODE_BINARY)
		return COND_OK;
	if ((node->op == VARWATCH_I_OR || node->op == VARWATCH_I_XOR) &&
	    (is_stray_comparison(node->left) || is_stray_comparison(node->right)))
		return refuse_node(node,
				   "as in C, a comparison binds tighter than | and ^; add parentheses");
	if (!is_constant(node->left) || !is_constant(node->right))
		return COND_OK;
	if (node->left->kind == NODE_REAL || node->right->kind == NODE_REAL)
		return fold_reals(node);
	return fold_binary(node);
}
