// SPDX-License-Identifier: GPL-2.0
/* A mistake in a condition, with a caret under it. */
#include "base/escape.h"
#include "syntax.h"

static void underline(const char *from, const char *to, char mark)
{
	for (; from < to; from++)
		if ((*from & 0xc0) != 0x80)
			fputc(mark, stderr);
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
	fputc('^', stderr);
	underline(span.start + 1, span.end, '~');
	fputc('\n', stderr);
	return COND_BAD;
}
