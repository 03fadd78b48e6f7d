/* SPDX-License-Identifier: GPL-2.0 */
/* A condition as it was written. */
#ifndef VARWATCH_SYNTAX_SYNTAX_H
#define VARWATCH_SYNTAX_SYNTAX_H

#include "base/code.h"
#include "base/place.h"
#include "base/result.h"

#define MAX_CONDITION_BYTES	1024
#define MAX_CODE_BYTES		16384	/* the raw form of an expression */
#define MAX_LINE_BYTES		32768	/* a condition with all that it shows */
#define MAX_STEPS		32	/* members and indexes in a variable */
#define MAX_ELEMENT_SIZE	INT32_MAX
#define MAX_CONDITIONS		262144	/* in all, with each element of a [*] */

#define NO_BREAK_SPACE		"\xc2\xa0"	/* comes with text copied from a web page */

/* A part of syntax.source. */
struct span {
	const char *start, *end;
};

enum step_kind {
	STEP_MEMBER,		/* .name */
	STEP_ARROW,		/* ->name */
	STEP_INDEX,		/* [3] */
	STEP_EVERY,		/* [*] */
	STEP_STAR,		/* a leading *, which comes last */
};

struct step {
	enum step_kind kind;
	struct span span;	/* of the name or the index */
	char *name;
	char *file;		/* before '::', in quotes: where the struct is defined */
	char *base;		/* before '::': the base class that has the member */
	uint64_t index;
	struct node *node;	/* an index that is an expression; not owned */
	bool is_call;		/* as in .size() */
};

struct variable {
	struct span span;
	struct span name_span;
	char *module;		/* before ':' */
	char *build_id;		/* after '~' */
	char *file;		/* before '::', in quotes */
	char *name;		/* with its C++ scopes; NULL in u32@0x10 and u32@exe+0x10 */
	char *label;		/* in braces */
	struct step *steps;
	unsigned int nr_steps;
	bool is_raw;
	bool has_offset;	/* u32@name+4: @name may turn out to be a module */
	struct place raw;	/* without its module, or its symbol's address */
};

enum term_kind {
	TERM_NONE,
	TERM_INTEGER,
	TERM_REAL,
	TERM_VARIABLE,		/* or an enumerator, which looks the same */
};

struct integer {
	uint64_t magnitude;
	bool negative;		/* never with a magnitude of 0 */
};

struct term {
	enum term_kind kind;
	struct span span;
	struct integer integer;
	bool is_bits;		/* written in hexadecimal or binary */
	bool is_computed;	/* @span is not the number, but an enumerator or the like */
	struct variable *variable;
};

/* LEFT - SUBTRAHEND & MASK inside THRESHOLD..UPPER */
enum role {
	LEFT,
	SUBTRAHEND,
	MASK,
	THRESHOLD,
	UPPER,
	NR_ROLES
};

enum form {
	FORM_NONE,		/* it only shows things */
	FORM_PLAIN,		/* terms and an op */
	FORM_CODE,		/* items */
	FORM_EXPRESSION,	/* its source is parsed anew each time that it is resolved */
};

struct written_item {
	struct item item;
	struct variable *variable;	/* if it takes a place */
};

struct syntax {
	enum form form;
	struct syntax *next;	/* the first thing that it shows, or the next */
	struct written_item *items;
	size_t nr_items;
	char *source;
	char *origin;		/* "FILE:LINE: ", or "" */
	char *settings;		/* its options but --show, each after a space; or NULL */
	struct term terms[NR_ROLES];
	uint8_t op;
	struct span duration;
	uint64_t duration_ns;
};

struct parser {
	struct syntax *syntax;
	const char *at;
	struct node *(*parse_index)(struct parser *parser);	/* NULL if that must be a number */
};

static inline int span_length(struct span span)
{
	return span.end - span.start;
}

/* source.c. Each function that returns false or NULL has said why. */
struct syntax *syntax_parse(const char *text, const char *origin);
/* Lets the line's own options override those in @attr. */
void syntax_apply_settings(const struct syntax *syntax, struct varwatch_attr *attr);
/* Adds what a --show says to @syntax. */
bool syntax_add_shown(struct syntax *syntax, const char *text);
/* A variable alone, as the left term */
struct syntax *syntax_parse_variable(const char *text);
struct syntax *syntax_new(const char *text, const char *origin);
void syntax_free(struct syntax *syntax);

/* parse.c */
extern const char *const op_names[];
bool parse_plain(struct parser *parser);
bool parse_variable_term(struct parser *parser, enum role role);
/* Returns 0 if there is none. */
uint8_t parse_op(struct parser *parser);
const char *real_end(const char *text);

/* parse_code.c */
bool parse_code(struct parser *parser);
bool parse_variable_as_code(struct parser *parser);

/* dwarf_pasted.c */
void replace_pasted(char *text);

/* parse_variable.c */
extern const char *const type_names[];
bool parse_variable(struct parser *parser, struct variable *variable);
bool parse_steps(struct parser *parser, struct variable *variable);
/* Leaves *@label alone if none follows. */
bool parse_label(struct parser *parser, char **label);
void variable_free(struct variable *variable);

/* scan.c. The accept functions skip spaces first, and move on only if they match. */
bool is_name_char(char c);
const char *name_end(const char *text);
void skip_spaces(struct parser *parser);
bool accept_mark(struct parser *parser, const char *mark);
bool accept_word(struct parser *parser, const char *word);
bool scan_unsigned(struct parser *parser, const char *what, uint64_t *value);

/* Say that @what was expected here. Returns false. */
bool complain(struct parser *parser, const char *what);

/* Print a mistake, with a caret under @span. Returns COND_BAD. */
__printf(3, 4) enum cond_result refuse(const struct syntax *syntax, struct span span,
				       const char *fmt, ...);

static inline enum cond_result refuse_pointers(const struct syntax *syntax, struct span span)
{
	return refuse(syntax, span, "a variable can be behind at most %d pointers", MAX_POINTERS);
}

#endif
