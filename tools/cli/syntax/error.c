// SPDX-License-Identifier: GPL-2.0
/* Errors: kept for the caller, and printed with a caret unless it asks for quiet. */
#include "base/escape.h"
#include "syntax.h"

static char *last_error;
static bool quiet;

void cond_set_quiet(bool on)
{
	quiet = on;
}

bool errors_are_quiet(void)
{
	return quiet;
}

const char *cond_error(void)
{
	return last_error ?: "";
}

static __printf(2, 0) void set_error(const char *origin, const char *fmt, va_list args)
{
	char *message = xstrdup(origin);

	vappend(&message, fmt, args);
	free(last_error);
	last_error = message;
	if (!quiet)
		notice("%s", message);
}

enum cond_result fail_with(enum cond_result result, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	set_error("", fmt, args);
	va_end(args);
	return result;
}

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
	if (quiet)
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
