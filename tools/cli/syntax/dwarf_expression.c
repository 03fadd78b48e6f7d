// SPDX-License-Identifier: GPL-2.0
/*
 *	expression := the operators || && | ^, from the loosest, between tests
 *	test       := 'not' test | number [comparisons | range] ['for' time]
 *		    | number ('changed' | 'unchanged' 'for' time | rate)
 *	number     := the operators &, << >>, + - and * / %, between operands
 *	operand    := ('-' | '+' | '!' | '~' | '&' | cast | 'sizeof') operand
 *		    | '(' expression ')' | function '(' expression... ')' | literal | variable
 *
 * That is C, but for '&', which binds tighter than a comparison.
 */
#include <ctype.h>
#include <string.h>

#include "tree.h"

/* The operators of LOGIC_LEVELS are looser than a test, and the others tighter. */
#define LOGIC_LEVELS	4
#define NR_LEVELS	8

static const struct operator {
	const char *mark;
	const char *unless;	/* one of these follows */
	uint8_t op;
	uint8_t level;
} operators[] = {
	{ "||", "", VARWATCH_I_EITHER, 0 }, { "or", NULL, VARWATCH_I_EITHER, 0 },
	{ "&&", "", VARWATCH_I_BOTH, 1 }, { "and", NULL, VARWATCH_I_BOTH, 1 },
	{ "|", "|", VARWATCH_I_OR, 2 }, { "^", "", VARWATCH_I_XOR, 3 },
	{ "&", "&", VARWATCH_I_AND, 4 },
	{ "<<", "", VARWATCH_I_SHL, 5 }, { ">>", "", VARWATCH_I_SHR, 5 },
	{ "+", "", VARWATCH_I_ADD, 6 }, { "-", "", VARWATCH_I_SUB, 6 },
	{ "*", "", VARWATCH_I_MUL, 7 }, { "/", "", VARWATCH_I_DIV, 7 },
	{ "%", "", VARWATCH_I_MOD, 7 },
};

struct tree_parser {
	struct parser parser;
	struct tree *tree;
	unsigned int depth;
};

static struct node *parse_level(struct tree_parser *p, int level);
static struct node *parse_operand(struct tree_parser *p);

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		variable_free(tree->nodes[i]->variable);
		free(tree->nodes[i]);
	}
	free(tree->nodes);
}

/* For the text from @start to where the parser stands */
static struct node *add_node(struct tree_parser *p, enum node_kind kind, const char *start)
{
	struct node *node = xcalloc(1, sizeof(*node));

	node->kind = kind;
	node->syntax = p->parser.syntax;
	node->span = (struct span){ start, p->parser.at };
	node->cast.size = 4;
	xpush(p->tree->nodes, p->tree->count, node);
	return node;
}

/* NULL if @left is */
static struct node *add_unary(struct tree_parser *p, enum node_kind kind, const char *start,
			      struct node *left)
{
	struct node *node = left ? add_node(p, kind, start) : NULL;

	if (node)
		node->left = left;
	return node;
}

/* NULL if an operand is */
static struct node *add_binary(struct tree_parser *p, uint8_t op, const char *start,
			       struct node *left, struct node *right)
{
	struct node *node = right ? add_unary(p, NODE_BINARY, start, left) : NULL;

	if (node) {
		node->op = op;
		node->right = right;
	}
	return node;
}

static struct node *add_not(struct tree_parser *p, const char *start, struct node *operand)
{
	struct node *node = add_binary(p, VARWATCH_EQ, start, operand,
				       add_node(p, NODE_INTEGER, start));

	if (node)
		node->is_implied = true;
	return node;
}

static struct node *fail(struct tree_parser *p, struct span span, const char *problem)
{
	refuse(p->parser.syntax, span, "%s", problem);
	return NULL;
}

static bool expect(struct tree_parser *p, const char *mark, const char *what)
{
	if (accept_mark(&p->parser, mark))
		return true;
	skip_spaces(&p->parser);
	return *p->parser.at == ',' ? refuse_comma(&p->parser) : complain(&p->parser, what);
}

static struct node *parse_index(struct parser *parser)
{
	return parse_level((struct tree_parser *)parser, 0);
}

static struct node *parse_call(struct tree_parser *p, struct span name)
{
	struct parser *parser = &p->parser;
	const bool is_abs = accept_word(parser, "abs") || accept_word(parser, "labs") ||
			    accept_word(parser, "llabs") || accept_word(parser, "fabs");
	const uint8_t op = is_abs ? 0 : accept_word(parser, "min") ? VARWATCH_I_MIN :
			   accept_word(parser, "max") ? VARWATCH_I_MAX :
			   accept_word(parser, "isnan") ? VARWATCH_NE : 0;
	struct node *first, *second;

	if (!is_abs && !op) {
		refuse(parser->syntax, name,
		       "no such function as %.*s(): the kernel calls nothing in the program, and has only abs(), min(), max() and isnan()",
		       span_length(name), name.start);
		return NULL;
	}
	accept_mark(parser, "(");
	first = parse_level(p, 0);
	second = first;
	if (first && op > VARWATCH_NE)
		second = expect(p, ",", "',' and a second value") ? parse_level(p, 0) : NULL;
	if (!second || !expect(p, ")", "')'"))
		return NULL;
	return is_abs ? add_unary(p, NODE_ABS, name.start, first) :
			add_binary(p, op, name.start, first, second);
}

static struct node *parse_parenthesised(struct tree_parser *p, const char *start)
{
	struct node *node = parse_level(p, 0);
	struct variable *variable;

	if (!node || !expect(p, ")", "')'"))
		return NULL;
	node->has_parentheses = true;
	variable = node->variable;
	if (!variable || variable->is_raw)
		return node;

	/* As in (*pool).used */
	start = parse_steps(&p->parser, variable) ? start : NULL;
	if (start && variable->nr_steps &&
	    variable->steps[variable->nr_steps - 1].span.start > node->span.end) {
		node->span = (struct span){ start, p->parser.at };
		variable->span = node->span;
	}
	return start ? node : NULL;
}

static struct node *parse_leaf(struct tree_parser *p)
{
	struct parser *parser = &p->parser;
	const char *start = parser->at, *end = name_end(start);
	struct node *node = add_node(p, NODE_INTEGER, start);
	bool ok;

	if (!parse_literal(parser, node, &ok)) {
		const char *quote = *start == '"' ? strchr(start + 1, '"') : NULL;

		if (end > start && end[strspn(end, " ")] == '(')
			return parse_call(p, (struct span){ start, end });
		if (quote && !strpbrk(quote + 1, ":~"))
			return fail(p, (struct span){ start, quote + 1 },
				    "strings are not compared; compare a character, as in name[0] == 'i', and give the string to --show");
		if (!*start || (!is_name_char(*start) && !strchr("*:'\"/", *start)))
			return complain(parser, "a number or a variable") ? node : NULL;
		node->kind = NODE_VARIABLE;
		node->variable = xcalloc(1, sizeof(*node->variable));
		ok = parse_variable(parser, node->variable);
	}
	node->span.end = parser->at;
	return ok ? node : NULL;
}

/* A minus on a plain number makes a negative one, even where C would take it for unsigned. */
static struct node *negate(struct tree_parser *p, const char *start, struct node *node)
{
	if (!node || node->kind > NODE_REAL || node->is_negated || node->cast.is_unsigned ||
	    node->is_word)
		return add_binary(p, VARWATCH_I_SUB, start, add_node(p, NODE_INTEGER, start), node);

	node->is_literal &= node->span.start == start + 1;
	node->is_negated = true;
	node->real = -node->real;
	node->span = (struct span){ start, p->parser.at };
	return node;
}

static struct node *parse_typed(struct tree_parser *p, enum node_kind kind, const char *start,
				struct written_type type)
{
	struct node *node = kind == NODE_CAST ? add_unary(p, kind, start, parse_operand(p)) :
						add_node(p, kind, start);

	if (node)
		node->cast = type;
	return node;
}

/* What follows "sizeof" */
static struct node *parse_sizeof(struct tree_parser *p, const char *start)
{
	struct parser ahead = p->parser;
	const bool is_open = accept_mark(&ahead, "(");
	struct written_type type;
	struct node *name;

	if (is_open && parse_type_name(&ahead, &type)) {
		p->parser = ahead;
		return parse_typed(p, NODE_SIZEOF, start, type);
	}
	if (!is_open || (!accept_word(&ahead, "struct") && !accept_word(&ahead, "union")))
		return add_unary(p, NODE_SIZEOF, start, parse_operand(p));

	p->parser = ahead;
	name = parse_operand(p);
	if (!name || !expect(p, ")", "')'"))
		return NULL;
	name->is_tag = true;
	return add_unary(p, NODE_SIZEOF, start, name);
}

static struct node *parse_prefixed(struct tree_parser *p)
{
	struct parser *parser = &p->parser;
	const char *start = parser->at;
	struct written_type type;
	struct node *node;

	if (accept_mark(parser, "("))
		return parse_type_name(parser, &type) ? parse_typed(p, NODE_CAST, start, type) :
							parse_parenthesised(p, start);
	if (accept_mark(parser, "-"))
		return negate(p, start, parse_operand(p));
	if (accept_mark(parser, "+"))
		return parse_operand(p);
	if (accept_mark(parser, "!"))
		return add_not(p, start, parse_operand(p));
	if (accept_mark(parser, "&"))
		return add_unary(p, NODE_ADDRESS, start, parse_operand(p));
	if (accept_mark(parser, "~")) {
		node = add_node(p, NODE_INTEGER, start);
		node->value = 1;
		node->is_negated = true;
		return add_binary(p, VARWATCH_I_XOR, start, parse_operand(p), node);
	}
	return accept_word(parser, "sizeof") ? parse_sizeof(p, start) : parse_leaf(p);
}

static struct node *parse_operand(struct tree_parser *p)
{
	struct node *node;

	skip_spaces(&p->parser);
	if (p->depth > MAX_NESTING) {
		refuse(p->parser.syntax, (struct span){ p->parser.at, p->parser.at },
		       "an expression can be nested at most %d deep", MAX_NESTING);
		return NULL;
	}
	p->depth++;
	node = parse_prefixed(p);
	p->depth--;
	return node;
}

static bool refuse_misspelling(struct tree_parser *p)
{
	static const char *const mistakes[][2] = {
		{ "=>", ">=" }, { "=<", "<=" }, { "<>", "!=" }, { "=!", "!=" }, { "===", "==" },
		{ "!==", "!=" }, { "==", NULL }, { "=", "==" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		struct parser ahead = p->parser;

		if (!accept_mark(&ahead, mistakes[i][0]))
			continue;
		if (mistakes[i][1])
			refuse(ahead.syntax,
			       (struct span){ ahead.at - strlen(mistakes[i][0]), ahead.at },
			       "%s is no comparison; write %s", mistakes[i][0], mistakes[i][1]);
		return mistakes[i][1];
	}
	return false;
}

static bool is_bare_mask(const struct node *node)
{
	return node->kind == NODE_BINARY && node->op == VARWATCH_I_AND && !node->has_parentheses;
}

/* 10 < x < 20 means what it does in mathematics, and no other chain is clear. */
static struct node *parse_comparisons(struct tree_parser *p, const char *start, struct node *left,
				      uint8_t op)
{
	struct node *right = parse_level(p, LOGIC_LEVELS);
	struct node *all = add_binary(p, op, start, left, right);

	while (all) {
		struct parser ahead = p->parser;
		const uint8_t next = parse_op(&ahead);

		if (!next || next > VARWATCH_NE)
			break;
		if (op > VARWATCH_LE || (next - 1) / 2 != (op - 1) / 2 || is_bare_mask(right))
			return fail(p, (struct span){ start, ahead.at },
				    "these comparisons can be read in two ways; join them with &&, or add parentheses");
		p->parser = ahead;
		left = right;
		right = parse_level(p, LOGIC_LEVELS);
		all = add_binary(p, VARWATCH_I_BOTH, start, all,
				 add_binary(p, next, left->span.start, left, right));
	}
	return all;
}

static struct node *parse_range(struct tree_parser *p, const char *start, struct node *left,
				uint8_t op)
{
	const bool brackets = accept_mark(&p->parser, "[");
	struct node *low = parse_level(p, LOGIC_LEVELS), *high, *node;

	if (!low || (!(brackets && accept_mark(&p->parser, ",")) &&
		     !expect(p, "..", "'..' and an upper bound, as in 10..80")))
		return NULL;
	high = parse_level(p, LOGIC_LEVELS);
	if (!high || (brackets && !expect(p, "]", "']'")))
		return NULL;
	node = add_binary(p, op, start, left, low);
	node->kind = NODE_RANGE;
	node->upper = high;
	return node;
}

static bool expect_word(struct tree_parser *p, const char *word, const char *what)
{
	return accept_word(&p->parser, word) || complain(&p->parser, what);
}

static struct node *parse_timer(struct tree_parser *p, const char *start, struct node *left,
				uint8_t op)
{
	struct node *amount = NULL, *node;
	const char *time;
	uint64_t ns = 0;

	if (op == VARWATCH_UNCHANGED &&
	    !expect_word(p, "for", "'for' and a time, as in 'unchanged for 200ms'"))
		return NULL;
	if (op == VARWATCH_INCREASED || op == VARWATCH_DECREASED) {
		if (expect_word(p, "by", "'by' and an amount, as in 'by 10 within 1s'"))
			amount = parse_level(p, LOGIC_LEVELS);
		if (!amount ||
		    !expect_word(p, "within", "'within' and a time, as in 'by 10 within 1s'"))
			return NULL;
	}
	time = p->parser.at + strspn(p->parser.at, " ");
	if (op != VARWATCH_CHANGED && !parse_long_time(&p->parser, &ns))
		return NULL;
	if (op != VARWATCH_CHANGED && !ns)
		return op == VARWATCH_I_FOR ? left :
		       fail(p, (struct span){ time, p->parser.at }, "the time must be more than 0");

	node = add_unary(p, NODE_TIMER, start, left);
	node->op = op;
	node->right = amount;
	node->value = ns;
	return node;
}

/* Whether "not" is the operator here, and not a variable of that name */
static bool accept_not(struct parser *parser)
{
	struct parser ahead = *parser;

	if (!accept_word(&ahead, "not"))
		return false;
	skip_spaces(&ahead);
	if (!is_name_char(*ahead.at) && (!*ahead.at || !strchr("('*!", *ahead.at)))
		return false;
	*parser = ahead;
	return true;
}

static struct node *parse_test(struct tree_parser *p)
{
	const char *start = p->parser.at + strspn(p->parser.at, " ");
	struct node *node;
	uint8_t op;

	if (accept_not(&p->parser))
		return add_not(p, start, parse_test(p));
	node = parse_level(p, LOGIC_LEVELS);
	if (!node || refuse_misspelling(p))
		return NULL;

	op = parse_op(&p->parser);
	if (op >= VARWATCH_CHANGED)
		return parse_timer(p, start, node, op);
	if (op)
		node = (op > VARWATCH_NE ? parse_range : parse_comparisons)(p, start, node, op);
	return node && accept_word(&p->parser, "for") ?
	       parse_timer(p, start, node, VARWATCH_I_FOR) : node;
}

static uint8_t accept_operator(struct parser *parser, int level)
{
	for (const struct operator *it = operators; it < operators + ARRAY_SIZE(operators); it++) {
		struct parser ahead = *parser;

		if (it->level != level ||
		    !(it->unless ? accept_mark : accept_word)(&ahead, it->mark) ||
		    (it->unless && *ahead.at && strchr(it->unless, *ahead.at)))
			continue;
		*parser = ahead;
		return it->op;
	}
	return 0;
}

static struct node *parse_tighter(struct tree_parser *p, int level)
{
	if (level == LOGIC_LEVELS - 1)
		return parse_test(p);
	return level == NR_LEVELS - 1 ? parse_operand(p) : parse_level(p, level + 1);
}

static struct node *parse_level(struct tree_parser *p, int level)
{
	const char *start = p->parser.at + strspn(p->parser.at, " ");
	struct node *node = parse_tighter(p, level);
	uint8_t op;

	while (node && (op = accept_operator(&p->parser, level)))
		node = add_binary(p, op, start, node, parse_tighter(p, level));
	return node;
}

struct node *parse_expression(struct tree *tree, const struct syntax *syntax)
{
	struct tree_parser p = {
		{ (struct syntax *)syntax, syntax->source, parse_index }, tree, 0
	};
	struct node *node = parse_level(&p, 0);

	if (!node)
		return NULL;
	accept_mark(&p.parser, ";");
	skip_spaces(&p.parser);
	if (*p.parser.at == ',')
		return refuse_comma(&p.parser) ? node : NULL;
	return !*p.parser.at ? node :
	       fail(&p, (struct span){ p.parser.at, strchr(p.parser.at, '\0') },
		    "unexpected text; expected an operator such as > or &&, or the end");
}
