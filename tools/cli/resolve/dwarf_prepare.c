// SPDX-License-Identifier: GPL-2.0
/*
 * Giving the names in an expression their meanings. A bare name is the first of: an
 * enumerator of what it is compared with, a variable, any other enumerator, a constant
 * of the C standard, and a macro.
 */
#include <string.h>

#include "expression.h"

#define MAX_NODES	8192	/* with those of macros */

static enum cond_result prepare(struct resolver *resolver, struct node *node, struct lookup *other);

void expression_free(struct expression *expression)
{
	if (!expression)
		return;
	tree_free(&expression->tree);
	for (size_t i = 0; i < expression->nr_borrowed; i++)
		syntax_free(expression->borrowed[i]);
	free(expression->borrowed);
	free(expression->shown);
	free(expression);
}

static struct expression *expression_of(struct resolver *resolver)
{
	resolver->expression = resolver->expression ?: xcalloc(1, sizeof(*resolver->expression));
	return resolver->expression;
}

/* Has @node mean what @text does. A mistake in that is shown there. */
static enum cond_result substitute(struct resolver *resolver, struct node *node, const char *text)
{
	struct expression *expression = resolver->expression;
	struct syntax *syntax = xcalloc(1, sizeof(*syntax));
	enum cond_result result;
	struct node *meaning;

	xpush(expression->borrowed, expression->nr_borrowed, syntax);
	syntax->source = xstrdup(text);
	syntax->origin = xasprintf("%sin '%.*s': ", resolver->syntax.origin,
				   span_length(node->span), node->span.start);
	if (expression->depth == MAX_NESTING || expression->tree.count > MAX_NODES ||
	    strlen(text) > MAX_CODE_BYTES)
		return refuse_node(node, "this expands without end, or to over %d terms",
				   MAX_NODES);

	meaning = parse_expression(&expression->tree, syntax);
	expression->depth++;
	result = meaning ? prepare(resolver, meaning, NULL) : COND_BAD;
	expression->depth--;
	if (result || !is_constant(meaning)) {
		node->meaning = meaning;
		return result;
	}
	node->kind = meaning->kind;
	node->type = meaning->type;
	node->value = meaning->value;
	node->real = meaning->real;
	node->is_bits = meaning->is_bits;
	return COND_OK;
}

static bool is_bare_name(const struct node *node)
{
	const struct variable *variable = node->variable;

	return variable && !variable->is_raw && !variable->nr_steps && !variable->module &&
	       !variable->file;
}

static bool find_enumerator(struct resolver *resolver, struct node *node, struct lookup *other)
{
	struct term term = { .span = node->span, .variable = node->variable };
	struct lookup none = { .target = resolver->target };

	if (!lookup_enumerator(other ?: &none, &term))
		return false;
	set_integer(node, term.integer.negative ? -term.integer.magnitude : term.integer.magnitude,
		    !term.integer.negative && term.integer.magnitude > INT64_MAX ? VARWATCH_U64 :
										   VARWATCH_S32);
	return true;
}

static enum cond_result prepare_indexes(struct resolver *resolver, struct variable *variable)
{
	for (struct step *step = variable->steps; step < variable->steps + variable->nr_steps;
	     step++) {
		const enum cond_result result = prepare(resolver, step->node, NULL);

		if (result)
			return result;
		if (!step->node || !is_constant(step->node))
			continue;
		if (!make_integer(step->node) ||
		    (is_signed(step->node->type) && (int64_t)step->node->value < 0))
			return refuse_node(step->node,
					   "expected an index from 0 up, or * for every element");
		step->index = step->node->value;
		step->node = NULL;
	}
	return COND_OK;
}

static enum cond_result find(struct resolver *resolver, struct node *node, struct lookup *other,
			     bool quietly)
{
	const bool was_quiet = errors_are_quiet();
	const size_t first = resolver->nr_lookups;
	enum cond_result result;

	cond_set_quiet(was_quiet || quietly);
	result = resolve_variable(resolver, (struct lookup){
		.syntax = node->syntax, .variable = node->variable, .compared = other,
		.takes_whole = true });
	cond_set_quiet(was_quiet);
	if (result)
		forget_lookups(resolver, first);
	else
		node->lookup = &resolver->lookups[first];
	return result;
}

static enum cond_result prepare_name(struct resolver *resolver, struct node *node,
				     struct lookup *other)
{
	enum cond_result result;
	const char *text;

	if (find_enumerator(resolver, node, other) || !find(resolver, node, other, true) ||
	    find_standard_constant(resolver->target, node->variable->name, node))
		return COND_OK;
	result = find_macro(resolver->target, node, &text);
	if (result || !text || !strcmp(text, node->variable->name))
		return result ?: find(resolver, node, other, false);
	return substitute(resolver, node, text);
}

static enum cond_result prepare_variable(struct resolver *resolver, struct node *node)
{
	struct variable *variable = node->variable;
	enum cond_result result = prepare_indexes(resolver, variable) ?:
				  find(resolver, node, NULL, false);
	char *text;

	if (result || !variable->nr_steps || !variable->steps[variable->nr_steps - 1].is_call)
		return result;
	text = expand_call(node);
	result = text ? substitute(resolver, node, text) : COND_BAD;
	free(text);
	return result;
}

static enum cond_result prepare_sizeof(struct resolver *resolver, struct node *node)
{
	struct program *target = resolver->target;
	struct node *operand = node->left;
	uint64_t size = operand ? 0 : type_size(cast_type(target, node->cast));
	enum cond_result result;

	if (operand && is_bare_name(operand) &&
	    (operand->is_tag || find(resolver, operand, NULL, true)))
		size = size_of_type(target, operand->variable->name, operand->is_tag) ?:
		       size_of_type(target, operand->variable->name, true);
	if (!size && !operand->is_tag) {
		result = operand->lookup ? COND_OK : prepare(resolver, operand, NULL);
		if (result)
			return result;
		size = operand->lookup && !operand->meaning ? size_of_variable(operand->lookup) : 0;
	}
	if (!size)
		return refuse_node(operand, "sizeof takes a type or a variable of known size");
	set_integer(node, size, pointer_type(target));
	return COND_OK;
}

/* In "FAILED == state", the right side says whose enumerator the left may be. */
static enum cond_result prepare_operands(struct resolver *resolver, struct node *node)
{
	struct node *first = node->left, *second = node->right;
	struct lookup none = { .target = resolver->target }, *other;
	enum cond_result result;

	if (is_comparison(node) && is_bare_name(first) &&
	    !is_variable_name(&none, first->variable)) {
		first = node->right;
		second = node->left;
	}
	result = prepare(resolver, first, NULL);
	other = first && !first->meaning && node->op <= VARWATCH_I_AND ? first->lookup : NULL;
	return result ?: prepare(resolver, second, other) ?: prepare(resolver, node->upper, other);
}

/* @other is the variable that @node is compared with, or NULL. */
static enum cond_result prepare(struct resolver *resolver, struct node *node, struct lookup *other)
{
	if (!node || node->is_prepared)
		return COND_OK;
	node->is_prepared = true;
	if (node->kind == NODE_INTEGER)
		return node->is_word && find_enumerator(resolver, node, other) ? COND_OK :
		       type_literal(resolver->target, node);
	if (node->kind == NODE_VARIABLE)
		return is_bare_name(node) ? prepare_name(resolver, node, other) :
					    prepare_variable(resolver, node);

	if (node->kind == NODE_SIZEOF)
		return prepare_sizeof(resolver, node);
	return prepare_operands(resolver, node) ?: fold(resolver->target, node);
}

static enum cond_result prepare_text(struct resolver *resolver, const struct syntax *syntax,
				     struct node **root)
{
	*root = parse_expression(&expression_of(resolver)->tree, syntax);
	return *root ? prepare(resolver, *root, NULL) : COND_BAD;
}

/* Whether the variables of a plain condition are there, and need no instructions */
static bool resolves_as_plain(struct resolver *resolver)
{
	const struct lookup *left = &resolver->lookups[LEFT];
	const struct lookup *subtrahend = &resolver->lookups[SUBTRAHEND];
	const bool was_quiet = errors_are_quiet();
	bool resolves;

	cond_set_quiet(true);
	resolves = !resolve_terms(resolver) && !left->nr_detours &&
		   !resolver->lookups[resolver->second].nr_detours &&
		   (resolver->second != SUBTRAHEND ||
		    (type_size(left->place.type) == type_size(subtrahend->place.type) &&
		     !left->place.element_size == !subtrahend->place.element_size));
	cond_set_quiet(was_quiet);
	return resolves;
}

enum cond_result prepare_condition(struct resolver *resolver)
{
	struct syntax *syntax = &resolver->syntax;
	enum cond_result result;
	struct node *root;

	if (syntax->form == FORM_PLAIN && resolves_as_plain(resolver))
		return COND_OK;
	forget_lookups(resolver, 0);
	result = prepare_text(resolver, syntax, &root);
	if (result)
		return result;
	syntax->form = FORM_EXPRESSION;
	if (lower_to_plain(syntax, root)) {
		forget_lookups(resolver, 0);
		return resolve_terms(resolver);
	}
	syntax->op = 0;
	resolver->expression->condition = root;
	return COND_OK;
}

/* A std::string is shown as its characters. */
static enum cond_result prepare_string(struct resolver *resolver, struct node *node)
{
	Dwarf_Die *type = node->lookup && node->lookup->is_whole && !node->meaning ?
			  &node->lookup->definition->type : NULL;
	enum cond_result result;
	char *text;

	if (!type || strncmp(dwarf_diename(type) ?: "", "basic_string<char,", 18))
		return COND_OK;
	text = xasprintf("(%.*s)._M_dataplus._M_p", span_length(node->variable->span),
			 node->variable->span.start);
	result = substitute(resolver, node, text);
	free(text);
	return result;
}

enum cond_result prepare_shown(struct resolver *resolver, const struct syntax *syntax)
{
	struct node *root;
	const enum cond_result result = prepare_text(resolver, syntax, &root);

	xpush(resolver->expression->shown, resolver->expression->nr_shown, root);
	return result ?: prepare_string(resolver, root);
}
