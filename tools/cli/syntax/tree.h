/* SPDX-License-Identifier: GPL-2.0 */
/* An expression as it was written. The small recorder has none of this. */
#ifndef VARWATCH_SYNTAX_TREE_H
#define VARWATCH_SYNTAX_TREE_H

#include "syntax.h"

#define MAX_NESTING	32

enum node_kind {
	NODE_INTEGER,
	NODE_REAL,
	NODE_VARIABLE,		/* or an enumerator or a macro, which look the same */
	NODE_ADDRESS,		/* &left */
	NODE_SIZEOF,		/* of left, or else of the type in cast */
	NODE_CAST,
	NODE_ABS,
	NODE_BINARY,		/* op is a comparison, or VARWATCH_I_ADD to _EITHER */
	NODE_RANGE,		/* op is VARWATCH_INSIDE or _OUTSIDE, from right to upper */
	NODE_TIMER,		/* op is VARWATCH_I_FOR, or _CHANGED to _DECREASED by right */
};

/* An integer type, as far as it is known without the target */
struct written_type {
	uint8_t size;		/* 0 for that of a long */
	bool is_unsigned;
	bool is_plain_char;
	bool is_bool;
};

struct lookup;

struct node {
	enum node_kind kind;
	uint8_t op;
	const struct syntax *syntax;	/* which @span is in */
	struct span span;
	struct node *left, *right, *upper;
	struct variable *variable;
	struct written_type cast;	/* for an integer, what its suffix asks for at least */
	uint64_t value;			/* of an integer, extended; or a time */
	double real;
	bool is_bits;		/* written in hexadecimal or binary */
	bool is_negated;	/* an integer whose @value is still its magnitude */
	bool is_literal;	/* strtod() gives @real from @span */
	bool is_word;		/* true, false or NULL */
	bool is_tag;		/* a name after "struct" or "union" */
	bool is_implied;	/* a comparison that stands for '!' */
	bool has_parentheses;

	/* From resolving it: */
	bool is_prepared;
	uint8_t type;		/* of an integer, in C */
	struct lookup *lookup;
	struct node *meaning;	/* of a macro or a call that is no constant */
};

/* Owns nodes, which may share their operands. Starts zeroed. */
struct tree {
	struct node **nodes;
	size_t count;
};

/* dwarf_expression.c. Returns NULL after saying why. */
struct node *parse_expression(struct tree *tree, const struct syntax *syntax);
void tree_free(struct tree *tree);

/* dwarf_literal.c. The first two return whether one starts here; *@ok, whether it is right. */
bool parse_literal(struct parser *parser, struct node *node, bool *ok);
bool parse_type_name(struct parser *parser, struct written_type *type);
bool parse_long_time(struct parser *parser, uint64_t *ns);
bool refuse_comma(struct parser *parser);

#endif
