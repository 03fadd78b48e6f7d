/* SPDX-License-Identifier: GPL-2.0 */
/* A condition as it was written. */
#ifndef VARWATCH_SYNTAX_SYNTAX_H
#define VARWATCH_SYNTAX_SYNTAX_H

#include "base/place.h"
#include "base/result.h"

#define MAX_CONDITION_BYTES	1024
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
	uint64_t index;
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
	bool is_enumerator;	/* set as it is resolved */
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

struct syntax {
	char *source;
	char *origin;		/* "FILE:LINE: ", or "" */
	struct term terms[NR_ROLES];
	uint8_t op;
	struct span duration;
	uint64_t duration_ns;
};

struct parser {
	struct syntax *syntax;
	const char *at;
};

static inline int span_length(struct span span)
{
	return span.end - span.start;
}

/* parse.c. Each function that returns false or NULL has said why. */
extern const char *const op_names[];
struct syntax *syntax_parse(const char *text, const char *origin);
void syntax_free(struct syntax *syntax);

/* parse_variable.c */
extern const char *const type_names[];
bool parse_variable(struct parser *parser, struct variable *variable);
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
