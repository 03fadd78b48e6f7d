// SPDX-License-Identifier: GPL-2.0
/* The last error, for a caller that has asked for quiet. */
#include "result.h"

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

void set_error(const char *origin, const char *fmt, va_list args)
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
