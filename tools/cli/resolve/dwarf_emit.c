// SPDX-License-Identifier: GPL-2.0
/* From an expression whose names are known to instructions, by the rules of C. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "expression.h"

static const struct result refused;

static uint8_t emit_op(struct emitter *emitter, uint8_t op, uint8_t type, uint8_t a, uint8_t b)
{
	return emit(emitter, (struct varwatch_insn){ op, type, .a = a, .b = b }, NULL);
}

static struct result truth_at(uint8_t at)
{
	return (struct result){ at, .type = VARWATCH_S32 };
}

/* A constant takes the kind of number, integer or real, that it is used with. */
static struct result emit_beside(struct emitter *emitter, const struct node *node, uint8_t other)
{
	struct node copy = *node;
	double real;

	if (!is_constant(node))
		return emit_node(emitter, node);
	if (!is_float(other)) {
		if (!make_integer(&copy))
			return refuse_emitting(emitter, node,
					       "the kernel uses no floating point unit, and this goes with an integer; give a whole number, or a fraction as in '* 9 / 10'");
		return (struct result){ emit_integer(emitter, copy.type, copy.value),
					.type = copy.type };
	}
	real = real_of(node);
	if (isnan(real))
		return refuse_emitting(emitter, node,
				       "nothing compares with NaN; to catch one, write 'x != x'");
	return (struct result){ emit_integer(emitter, other, real_bits(other, real)),
				.type = other };
}

static bool is_array(const struct node *node)
{
	return is_variable(node) && node->lookup->is_whole &&
	       dwarf_tag(&node->lookup->definition->type) == DW_TAG_array_type;
}

/* Beside a pointer, an array stands for its first element's address. */
static struct result emit_decayed(struct emitter *emitter, const struct node *node)
{
	struct result result = emit_address(emitter, node);

	node->lookup->dimension++;
	result.element_size = size_of_variable(node->lookup);
	node->lookup->dimension--;
	return result;
}

static bool emit_operands(struct emitter *emitter, const struct node *left,
			  const struct node *right, struct result *a, struct result *b)
{
	if (is_constant(left)) {
		*b = emit_node(emitter, right);
		*a = emit_beside(emitter, left, b->type);
	} else {
		*a = emit_node(emitter, left);
		*b = a->is_pointer && is_array(right) ? emit_decayed(emitter, right) :
							emit_beside(emitter, right, a->type);
	}
	if (a->type != b->type && (is_float(a->type) || is_float(b->type)))
		return stop_emitting(emitter, right,
				     "%s and %s do not go together: a floating-point variable needs another of its own type",
				     type_names[a->type], type_names[b->type]);
	return !emitter->result;
}

static bool is_truth(const struct node *node)
{
	return is_comparison(node) || node->kind >= NODE_RANGE ||
	       (node->kind == NODE_BINARY && node->op >= VARWATCH_I_BOTH);
}

/* An integer that is 0 if @node is false; with @strict, 1 if it is true */
static uint8_t emit_truth(struct emitter *emitter, const struct node *node, bool strict)
{
	const struct result result = emit_node(emitter, node);

	if (is_truth(node) || (!strict && !is_float(result.type)))
		return result.at;
	return emit_op(emitter, VARWATCH_NE, VARWATCH_S32, result.at,
		       emit_integer(emitter, result.type, 0));
}

/* Integers are compared by their true values, so "== -1" must not go unnoticed if unsigned. */
static uint8_t emit_equal(struct emitter *emitter, const struct node *variable,
			  const struct node *number, uint8_t at)
{
	const struct place *place = &variable->lookup->place;
	const unsigned int bits = place_bits(place);
	const uint64_t cut = cut_to_type(place->type, 0, bits, number->value);

	if (cut == number->value &&
	    ((int64_t)cut >= 0 || is_signed(place->type) == is_signed(number->type)))
		return at;
	if (number->is_bits && !(number->value >> 1 >> (bits - 1)))
		return emit_integer(emitter, place->type, cut);
	return stop_emitting(emitter, number,
			     "the variable cannot reach this value: it is %ssigned, and has %u bits",
			     is_signed(place->type) ? "" : "un", bits);
}

static bool is_integer_variable(const struct node *node)
{
	return is_variable(node) && !is_float(node->lookup->place.type);
}

static struct result emit_comparison(struct emitter *emitter, uint8_t op, const struct node *left,
				     const struct node *right)
{
	struct result a, b;

	if (!emit_operands(emitter, left, right, &a, &b))
		return refused;
	if (op >= VARWATCH_EQ && is_integer_variable(left) && right->kind == NODE_INTEGER)
		b.at = emit_equal(emitter, left, right, b.at);
	if (op >= VARWATCH_EQ && is_integer_variable(right) && left->kind == NODE_INTEGER)
		a.at = emit_equal(emitter, right, left, a.at);
	return truth_at(emit_op(emitter, op, VARWATCH_S32, a.at, b.at));
}

static struct result emit_range(struct emitter *emitter, const struct node *node)
{
	const bool inside = node->op == VARWATCH_INSIDE;
	const struct node *low = node->right, *high = node->upper;
	uint8_t a, b;

	if (is_constant(low) && is_constant(high) && real_of(low) > real_of(high))
		return refuse_emitting(emitter, high,
				       "the range is empty; put its lower bound first");
	a = emit_comparison(emitter, inside ? VARWATCH_GE : VARWATCH_LT, node->left, low).at;
	b = emit_comparison(emitter, inside ? VARWATCH_LE : VARWATCH_GT, node->left, high).at;
	return truth_at(emit_op(emitter, inside ? VARWATCH_I_BOTH : VARWATCH_I_EITHER, VARWATCH_S32,
				a, b));
}

static struct result emit_timer(struct emitter *emitter, const struct node *node)
{
	struct varwatch_insn insn = { node->op, VARWATCH_S32, .arg = node->value };
	const struct node *amount = node->right;
	struct result a, b;

	if (emitter->is_shown)
		return refuse_emitting(emitter, node,
				       "this is read once, so it cannot have a test of time");
	if (!amount) {
		insn.a = node->op == VARWATCH_I_FOR ? emit_truth(emitter, node->left, false) :
						      emit_node(emitter, node->left).at;
	} else if (!is_constant(amount) || !(real_of(amount) > 0)) {
		insn.a = stop_emitting(emitter, amount,
				       "the amount must be more than 0, and constant");
	} else if (emit_operands(emitter, node->left, amount, &a, &b)) {
		insn.a = a.at;
		insn.b = b.at;
	}
	return truth_at(emit(emitter, insn, NULL));
}

/* The kernel can subtract floats, and that is all. */
static struct result emit_real_arithmetic(struct emitter *emitter, const struct node *node,
					  struct result a, struct result b)
{
	if (node->op == VARWATCH_I_ADD)
		b.at = emit_op(emitter, VARWATCH_I_SUB, a.type,
			       emit_integer(emitter, a.type, 0), b.at);
	else if (node->op != VARWATCH_I_SUB && node->op < VARWATCH_I_MIN)
		return refuse_emitting(emitter, node,
				       "the kernel uses no floating point unit, so it can only add, subtract and compare floating-point numbers; scale the threshold instead");
	a.at = emit_op(emitter, node->op == VARWATCH_I_ADD ? VARWATCH_I_SUB : node->op, a.type,
		       a.at, b.at);
	return a;
}

static struct result emit_pointer_arithmetic(struct emitter *emitter, const struct node *node,
					     struct result a, struct result b)
{
	const uint8_t word = pointer_type(emitter->resolver->target), distance = word + 1;
	struct result pointer = a.is_pointer ? a : b;
	uint8_t size;

	if (!pointer.element_size)
		return refuse_emitting(emitter, a.is_pointer ? node->left : node->right,
				       "this has elements of unknown size");
	if (b.is_pointer && (node->op == VARWATCH_I_SUB ? a.element_size != b.element_size :
							  a.is_pointer))
		return refuse_emitting(emitter, node->right,
				       "a pointer can be subtracted only from another whose elements have the same size; for a distance in bytes, cast both to long");

	size = emit_integer(emitter, distance, pointer.element_size);
	if (a.is_pointer && b.is_pointer)
		return (struct result){
			emit_op(emitter, VARWATCH_I_DIV, distance,
				emit_op(emitter, VARWATCH_I_SUB, distance, a.at, b.at), size),
			.type = distance,
		};
	pointer.at = emit_op(emitter, node->op, word, pointer.at,
			     emit_op(emitter, VARWATCH_I_MUL, word,
				     a.is_pointer ? b.at : a.at, size));
	return pointer;
}

/* Two counters of one width are subtracted in that width, so that they may wrap around. */
static bool is_difference(const struct node *node)
{
	const struct place *a, *b;

	if (node->op != VARWATCH_I_SUB || !is_integer_variable(node->left) ||
	    !is_integer_variable(node->right))
		return false;
	a = &node->left->lookup->place;
	b = &node->right->lookup->place;
	return type_size(a->type) == type_size(b->type);
}

static struct result emit_arithmetic(struct emitter *emitter, const struct node *node)
{
	const bool shifts = node->op == VARWATCH_I_SHL || node->op == VARWATCH_I_SHR;
	const bool divides = node->op == VARWATCH_I_DIV || node->op == VARWATCH_I_MOD;
	const struct node *right = node->right;
	struct result a, b;
	uint8_t type;

	if (!emit_operands(emitter, node->left, right, &a, &b))
		return refused;
	if (is_float(a.type))
		return emit_real_arithmetic(emitter, node, a, b);
	if ((a.is_pointer || b.is_pointer) && node->op <= VARWATCH_I_SUB)
		return emit_pointer_arithmetic(emitter, node, a, b);
	if (is_difference(node)) {
		const struct place *place = &node->left->lookup->place;

		a.at = emit(emitter, (struct varwatch_insn){
			VARWATCH_I_SUB, place->type, 0, place->bit_width, a.at, .b = b.at }, NULL);
		a.is_difference = true;
		return a;
	}

	type = result_type(node->op, a.type, b.type);
	if (right->kind == NODE_INTEGER &&
	    (shifts ? right->value >= 8 * type_size(type) : divides && !right->value))
		return refuse_emitting(emitter, node, "%s",
				       divides ? "this divides by zero" :
				       "this shifts by more bits than there are");
	if (shifts && !is_constant(right) && type != working_type(type))
		b.at = emit(emitter, (struct varwatch_insn){
			VARWATCH_I_BOUND, VARWATCH_S64, .a = b.at,
			.arg = 8 * type_size(type) }, NULL);
	return (struct result){ emit_op(emitter, node->op, working_type(type), a.at, b.at),
				.type = type };
}

static struct result convert(struct emitter *emitter, uint8_t at, uint8_t type, uint8_t bit_width)
{
	const struct varwatch_insn insn = { VARWATCH_I_OR, type, 0, bit_width, at, .b = at };

	return (struct result){
		emit(emitter, insn, NULL),
		.type = type < VARWATCH_U32 ? VARWATCH_S32 : type,
	};
}

static struct result emit_cast(struct emitter *emitter, const struct node *node)
{
	struct result a;

	if (node->cast.is_bool)
		return truth_at(emit_truth(emitter, node->left, true));
	a = emit_node(emitter, node->left);
	if (is_float(a.type))
		return refuse_emitting(emitter, node,
				       "the kernel uses no floating point unit, so it cannot convert this; compare it as it is");
	return convert(emitter, a.at, cast_type(emitter->resolver->target, node->cast), 0);
}

/* As in C, its operand is taken as signed, so that abs(a - b) is a distance. */
static struct result emit_abs(struct emitter *emitter, const struct node *node)
{
	struct result a = emit_node(emitter, node->left);
	uint8_t type;

	if (!a.at)
		return refused;
	if (a.is_difference) {
		const struct varwatch_insn insn = *emitted(emitter, a.at);

		a = convert(emitter, a.at, insn.type + !is_signed(insn.type), insn.bit_width);
	} else if (!is_float(a.type) && !is_signed(a.type)) {
		a = convert(emitter, a.at, a.type + 1, 0);
	}
	type = working_type(a.type);
	a.at = emit_op(emitter, VARWATCH_I_MAX, type, a.at,
		       emit_op(emitter, VARWATCH_I_SUB, type,
			       emit_integer(emitter, type, 0), a.at));
	return a;
}

/* The members that stand behind a call are none of the user's operands, and the call is. */
static struct result emit_named(struct emitter *emitter, const struct node *node)
{
	const bool was_hidden = emitter->is_hidden;
	struct result result;

	emitter->is_hidden |= !!node->meaning;
	result = node->meaning ? emit_node(emitter, node->meaning) : emit_variable(emitter, node);
	emitter->is_hidden = was_hidden;
	if (!emitter->is_hidden)
		add_number_field(emitter, node, result.at);
	return result;
}

static struct result emit_anew(struct emitter *emitter, const struct node *node)
{
	uint8_t a;

	switch (node->kind) {
	case NODE_VARIABLE:
		return emit_named(emitter, node);
	case NODE_ADDRESS:
		return emit_address(emitter, node->left);
	case NODE_CAST:
		return emit_cast(emitter, node);
	case NODE_ABS:
		return emit_abs(emitter, node);
	case NODE_RANGE:
		return emit_range(emitter, node);
	case NODE_TIMER:
		return emit_timer(emitter, node);
	case NODE_BINARY:
		break;
	default:
		return emit_beside(emitter, node,
				   node->kind == NODE_REAL ? VARWATCH_F64 : node->type);
	}
	if (is_comparison(node))
		return emit_comparison(emitter, node->op, node->left, node->right);
	if (node->op < VARWATCH_I_BOTH)
		return emit_arithmetic(emitter, node);
	a = emit_truth(emitter, node->left, false);
	return truth_at(emit_op(emitter, node->op, VARWATCH_S32, a,
				emit_truth(emitter, node->right, false)));
}

/* Nodes share operands, so without a bound on visits, nesting would double the work. */
struct result emit_node(struct emitter *emitter, const struct node *node)
{
	struct result result = truth_at(0);

	if (++emitter->nr_visits > MAX_VISITS)
		result.at = stop_emitting(emitter, emitter->root, "this is too long");
	if (!emitter->result)
		result = emit_anew(emitter, node);
	return emitter->result ? truth_at(0) : result;
}

/* The side of the first test that is no constant; with @implied, "!x" and "x" are tests too. */
static const struct node *find_subject(const struct node *node, bool implied)
{
	if (is_constant(node))
		return NULL;
	if (node->kind == NODE_BINARY && node->op >= VARWATCH_I_BOTH)
		return find_subject(node->left, implied) ?: find_subject(node->right, implied);
	if (node->is_implied || (node->kind == NODE_TIMER && node->op == VARWATCH_I_FOR))
		return find_subject(node->left, implied);
	if (!is_truth(node))
		return implied ? node : NULL;
	return is_constant(node->left) ? node->right : node->left;
}

static enum cond_result emit_condition(struct emitter *emitter, const struct node *root)
{
	const struct node *subject = find_subject(root, false) ?: find_subject(root, true);
	struct cond *cond = emitter->cond;
	uint8_t verdict, value, type;

	if (!subject || is_constant(subject))
		return refuse_node(root, "this has no variable, so there is nothing to watch");
	verdict = emit_truth(emitter, root, false);
	value = emit_node(emitter, subject).at;
	/* The kernel takes the last instruction for the verdict. */
	if (verdict != cond->nr_insns[0])
		emit_op(emitter, VARWATCH_I_BOTH, VARWATCH_U8, verdict, verdict);
	if (emitter->result)
		return emitter->result;
	if (cond->nr_bindings == NR_SIDES)
		return refuse_node(root, "this has no variable, so there is nothing to watch");

	type = emitted(emitter, value)->type;
	add_field(emitter, (struct varwatch_insn){ FIELD_VALUE, type, .a = value },
		  node_text(emitter->resolver, subject));
	add_field(emitter, (struct varwatch_insn){ .op = FIELD_TEXT }, xstrdup(cond->text));
	if (is_variable(subject) && !cond->enumeration) {
		cond->enumeration = lookup_enumeration(subject->lookup);
		if (cond->enumeration)
			cond->enumeration->references++;
	}
	return check_limits(emitter);
}

enum cond_result emit_expression(struct resolver *resolver, struct cond *cond)
{
	const struct expression *expression = resolver->expression;
	const char *source = resolver->syntax.source;
	struct emitter emitter = { resolver, cond, .root = expression->condition };

	if (resolver->syntax.form == FORM_EXPRESSION) {
		free(cond->text);
		cond->text = node_text(resolver, &(struct node){
			.span = { source, source + strlen(source) } });
	}
	if (expression->condition)
		emitter.result = emit_condition(&emitter, expression->condition);

	emitter.is_shown = true;
	emitter.is_hidden = true;
	for (size_t i = 0; i < expression->nr_shown && !emitter.result; i++) {
		emitter.root = expression->shown[i];
		emit_shown(&emitter, emitter.root);
		emitter.result = emitter.result ?: check_limits(&emitter);
	}
	return emitter.result;
}
