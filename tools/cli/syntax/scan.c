// SPDX-License-Identifier: GPL-2.0
/* The words and numbers of a condition, and pointing at a mistake among them. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/escape.h"
#include "syntax.h"

bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

const char *name_end(const char *text)
{
	while (is_name_char(*text))
		text++;
	return text;
}

void skip_spaces(struct parser *parser)
{
	parser->at += strspn(parser->at, " ");
}

bool accept_mark(struct parser *parser, const char *mark)
{
	const char *at = parser->at + strspn(parser->at, " ");

	if (strncasecmp(at, mark, strlen(mark)))
		return false;
	parser->at = at + strlen(mark);
	return true;
}

bool accept_word(struct parser *parser, const char *word)
{
	struct parser ahead = *parser;

	if (!accept_mark(&ahead, word) || is_name_char(*ahead.at))
		return false;
	*parser = ahead;
	return true;
}

bool complain(struct parser *parser, const char *what)
{
	skip_spaces(parser);
	refuse(parser->syntax, (struct span){ parser->at, name_end(parser->at) },
	       "expected %s", what);
	return false;
}

bool scan_unsigned(struct parser *parser, const char *what, uint64_t *value)
{
	const char *problem = NULL, *digits;
	struct span span;
	int base = 10;
	char *end;

	skip_spaces(parser);
	digits = parser->at;
	span = (struct span){ digits, name_end(digits) };
	if (!isdigit((unsigned char)*digits))
		return complain(parser, what);
	if (*digits == '0' && tolower((unsigned char)digits[1]) == 'x') {
		base = 16;
	} else if (*digits == '0' && tolower((unsigned char)digits[1]) == 'b' &&
		   isdigit((unsigned char)digits[2])) {
		base = 2;
		digits += 2;
	}

	errno = 0;
	*value = strtoull(digits, &end, base);
	/* C's suffixes change nothing. */
	if (end + strspn(end, "uUlL") != span.end)
		problem = "this is not a number; write one such as 150 or 0x96";
	else if (errno == ERANGE)
		problem = "the number does not fit in 64 bits";
	else if (base == 10 && *digits == '0' && *value >= 8)
		problem = "a leading 0 could mean octal; leave it out, or write 0x for hexadecimal";
	if (problem)
		refuse(parser->syntax, span, "%s", problem);
	parser->at = span.end;
	return !problem;
}

static void underline(const char *from, const char *to, char mark)
{
	for (; from < to; from++)
		if ((*from & 0xc0) != 0x80)
			putc(mark, stderr);
}

enum cond_result refuse(const struct syntax *syntax, struct span span, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	set_error(syntax->origin, fmt, args);
	va_end(args);
	if (errors_are_quiet())
		return COND_BAD;

	fputs("  ", stderr);
	put_escaped(stderr, syntax->source);
	fputs("\n  ", stderr);
	underline(syntax->source, span.start, ' ');
	putc('^', stderr);
	underline(span.start + 1, span.end, '~');
	putc('\n', stderr);
	return COND_BAD;
}
