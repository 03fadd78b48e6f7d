// SPDX-License-Identifier: GPL-2.0
/* Finding the plain condition in an expression, such as "0 > refs": it is far cheaper to sample. */
#include <string.h>

#include "expression.h"

static bool lower_variable(struct term *term, const struct node *node)
{
	/* The text of a plain one has no room for the parentheses of (*p).x. */
	if (!is_variable(node) || node->lookup->nr_detours ||
	    node->lookup->is_whole || *node->variable->span.start == '(')
		return false;
	*term = (struct term){ TERM_VARIABLE, node->variable->span, .variable = node->variable };
	return true;
}

static bool lower_number(struct term *term, const struct node *node)
{
	const bool negative = is_signed(node->type) && (int64_t)node->value < 0;

	*term = (struct term){ TERM_REAL, .span = node->span };
	if (node->kind != NODE_INTEGER)
		return node->kind == NODE_REAL && node->is_literal;

	term->kind = TERM_INTEGER;
	term->integer = (struct integer){ negative ? -node->value : node->value, negative };
	term->is_bits = node->is_bits && !negative;
	term->is_computed = true;
	return true;
}

static bool is_pointer(const struct lookup *lookup)
{
	return has_pointer_type(lookup) || lookup->place.element_size;
}

static bool lower_difference(struct term *terms, const struct node *node)
{
	const struct lookup *a, *b;

	if (node->kind != NODE_BINARY || node->op != VARWATCH_I_SUB)
		return lower_variable(&terms[LEFT], node);
	if (!lower_variable(&terms[LEFT], node->left) ||
	    !lower_variable(&terms[SUBTRAHEND], node->right))
		return false;
	a = node->left->lookup;
	b = node->right->lookup;
	return type_size(a->place.type) == type_size(b->place.type) &&
	       is_pointer(a) == is_pointer(b);
}

/* A plain mask leaves no sign, and picks only bits that the variable has. */
static bool lower_left(struct term *terms, const struct node *node)
{
	const struct node *first = node->left;
	const struct place *place;

	if (node->kind != NODE_BINARY || node->op != VARWATCH_I_AND)
		return lower_difference(terms, node);
	if (!lower_difference(terms, first) || node->right->kind != NODE_INTEGER)
		return false;
	place = &(first->lookup ?: first->left->lookup)->place;
	return lower_number(&terms[MASK], node->right) && !terms[MASK].integer.negative &&
	       !(node->right->value >> 1 >> (place_bits(place) - 1));
}

static bool lower_test(struct syntax *plain, const struct node *node)
{
	static const uint8_t mirrored[] = {
		0, VARWATCH_LT, VARWATCH_LE, VARWATCH_GT, VARWATCH_GE, VARWATCH_EQ, VARWATCH_NE,
	};
	struct term *terms = plain->terms;

	plain->op = node->op;
	if (is_comparison(node) && is_constant(node->left)) {
		plain->op = mirrored[node->op];
		return lower_left(terms, node->right) &&
		       lower_number(&terms[THRESHOLD], node->left);
	}
	if (is_comparison(node) || node->kind == NODE_RANGE || node->kind == NODE_TIMER)
		return node->op != VARWATCH_I_FOR && lower_left(terms, node->left) &&
		       (!node->right || lower_number(&terms[THRESHOLD], node->right)) &&
		       (!node->upper || lower_number(&terms[UPPER], node->upper));

	plain->op = VARWATCH_NE;
	terms[THRESHOLD] = (struct term){ TERM_INTEGER, node->span, .is_computed = true };
	return lower_left(terms, node);
}

bool lower_to_plain(struct syntax *syntax, struct node *node)
{
	struct syntax plain = *syntax;

	memset(plain.terms, 0, sizeof(plain.terms));
	plain.duration_ns = node->kind == NODE_TIMER ? node->value : 0;
	if (node->kind == NODE_TIMER && node->op == VARWATCH_I_FOR) {
		node = node->left;
		if (node->kind == NODE_TIMER)
			return false;
	}
	if (!lower_test(&plain, node))
		return false;
	*syntax = plain;
	return true;
}
