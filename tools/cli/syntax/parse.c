// SPDX-License-Identifier: GPL-2.0
/*
 * A plain condition: one that the kernel tests without instructions.
 *
 *	condition := left comparison value ['for' time]
 *		   | left ('inside' | 'outside') value '..' value ['for' time]
 *		   | left 'changed'
 *		   | left 'unchanged' 'for' time
 *		   | left ('increased' | 'decreased') 'by' value 'within' time
 *	left      := variable ['-' variable] ['&' value]
 *	value     := number | character | enumerator | variable
 *
 * Parentheses may stand where they change nothing, since C needs them there.
 */
#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "syntax.h"

const char *const op_names[] = {
	[VARWATCH_GT] = ">", [VARWATCH_GE] = ">=", [VARWATCH_LT] = "<", [VARWATCH_LE] = "<=",
	[VARWATCH_EQ] = "==", [VARWATCH_NE] = "!=",
	[VARWATCH_INSIDE] = "inside", [VARWATCH_OUTSIDE] = "outside",
	[VARWATCH_CHANGED] = "changed", [VARWATCH_UNCHANGED] = "unchanged",
	[VARWATCH_INCREASED] = "increased", [VARWATCH_DECREASED] = "decreased",
};

bool parse_variable_term(struct parser *parser, enum role role)
{
	struct term *term = &parser->syntax->terms[role];

	term->kind = TERM_VARIABLE;
	term->variable = xcalloc(1, sizeof(*term->variable));
	if (!parse_variable(parser, term->variable))
		return false;
	term->span = term->variable->span;
	return true;
}

/* Where the number at @text ends if it has a fraction or an exponent, or is inf or nan. */
const char *real_end(const char *text)
{
	char *end;

	strtod(text, &end);
	/* In "1..5" the point is not the number's. */
	if (end > text && end[-1] == '.' && *end == '.')
		end--;
	if (end == text)
		return NULL;
	if (isalpha((unsigned char)*text))
		return is_name_char(*end) || (*end && strchr("[-:", *end)) ||
		       (*end == '.' && end[1] != '.') ? NULL : end;
	if (text + strcspn(text, strncasecmp(text, "0x", 2) ? ".eE" : ".pP") >= end)
		return NULL;
	/* As in C's 1.5f. */
	end += tolower((unsigned char)*end) == 'f';
	return is_name_char(*end) ? NULL : end;
}

static bool parse_word_constant(struct parser *parser, struct integer *integer)
{
	const char *at = parser->at;

	if (at[0] == '\'' && at[1] && at[2] == '\'' && at[3] != ':') {
		integer->magnitude = (unsigned char)at[1];
		parser->at += 3;
		return true;
	}
	integer->magnitude = accept_word(parser, "true");
	return integer->magnitude || accept_word(parser, "false") || accept_word(parser, "null") ||
	       accept_word(parser, "nullptr");
}

static bool parse_value(struct parser *parser, enum role role)
{
	struct term *term = &parser->syntax->terms[role];
	const char *digits, *end;

	skip_spaces(parser);
	term->span.start = parser->at;
	digits = parser->at + (*parser->at == '-' || *parser->at == '+');
	end = is_name_char(*digits) || *digits == '.' ? real_end(digits) : NULL;
	term->kind = end ? TERM_REAL : TERM_INTEGER;
	if (end) {
		parser->at = end;
	} else if (isdigit((unsigned char)*digits)) {
		parser->at = digits;
		if (!scan_unsigned(parser, "a number", &term->integer.magnitude))
			return false;
		term->integer.negative = *term->span.start == '-' && term->integer.magnitude;
		term->is_bits = *digits == '0' && isalpha((unsigned char)digits[1]);
	} else if (!parse_word_constant(parser, &term->integer)) {
		if (*parser->at && (is_name_char(*parser->at) || strchr("*:'\"/", *parser->at)))
			return parse_variable_term(parser, role);
		return complain(parser, "a number or a variable");
	}
	term->span.end = parser->at;
	return true;
}

static void close_parentheses(struct parser *parser, unsigned int *open)
{
	while (*open && accept_mark(parser, ")"))
		--*open;
}

static bool parse_left(struct parser *parser)
{
	unsigned int open = 0;

	while (accept_mark(parser, "("))
		open++;
	if (!parse_variable_term(parser, LEFT))
		return false;
	if (accept_mark(parser, "-") && !parse_variable_term(parser, SUBTRAHEND))
		return false;
	close_parentheses(parser, &open);
	if (accept_mark(parser, "&") && !parse_value(parser, MASK))
		return false;
	close_parentheses(parser, &open);
	return !open || complain(parser, "')'");
}

static bool parse_duration(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;
	const char *problem, *end;

	skip_spaces(parser);
	end = name_end(parser->at + strspn(parser->at, "0123456789."));
	problem = parse_time(parser->at, &end, &syntax->duration_ns);
	if (!problem && syntax->duration_ns > VARWATCH_MAX_TIME_NS)
		problem = "the time is too long; the most is 24h";
	if (!problem && !syntax->duration_ns && syntax->op > VARWATCH_CHANGED)
		problem = "the time must be more than 0";
	syntax->duration = (struct span){ parser->at, end };
	parser->at = end;
	if (problem)
		refuse(syntax, syntax->duration, "%s", problem);
	return !problem;
}

uint8_t parse_op(struct parser *parser)
{
	uint8_t op;

	/* Downwards, so that ">=" is tried before ">". */
	for (op = VARWATCH_DECREASED; op; op--)
		if ((op > VARWATCH_NE ? accept_word : accept_mark)(parser, op_names[op]))
			break;
	return op;
}

static bool parse_test(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;

	syntax->op = parse_op(parser);
	switch (syntax->op) {
	case 0:
		return complain(parser,
				"one of > >= < <= == != inside outside changed unchanged increased decreased");
	case VARWATCH_CHANGED:
		return true;
	case VARWATCH_UNCHANGED:
		if (!accept_word(parser, "for"))
			return complain(parser, "'for' and a time, as in 'unchanged for 200ms'");
		return parse_duration(parser);
	case VARWATCH_INCREASED:
	case VARWATCH_DECREASED:
		if (!accept_word(parser, "by"))
			return complain(parser, "'by' and an amount, as in 'by 10 within 1s'");
		if (!parse_value(parser, THRESHOLD))
			return false;
		if (!accept_word(parser, "within"))
			return complain(parser, "'within' and a time, as in 'by 10 within 1s'");
		return parse_duration(parser);
	}

	if (!parse_value(parser, THRESHOLD))
		return false;
	if (syntax->op > VARWATCH_NE) {
		if (!accept_mark(parser, ".."))
			return complain(parser, "'..' and an upper bound, as in 10..80");
		if (!parse_value(parser, UPPER))
			return false;
	}
	return !accept_word(parser, "for") || parse_duration(parser);
}

bool parse_plain(struct parser *parser)
{
	return parse_left(parser) && parse_test(parser);
}
