/* SPDX-License-Identifier: GPL-2.0 */
/* How the steps from a condition to a watch end, and the errors that they keep. */
#ifndef VARWATCH_BASE_RESULT_H
#define VARWATCH_BASE_RESULT_H

#include "util.h"

/* The two errors have been printed, unless cond_set_quiet(), and are the command's exit status. */
enum cond_result {
	COND_WAIT = -1,		/* not yet: see program_wait_reason() */
	COND_OK = 0,
	COND_FAILED = 1,	/* the target or a file cannot be read */
	COND_BAD = 2,		/* a mistake in a condition */
};

/*
 * While @quiet, none of those steps prints an error, or spends time on guessing
 * what was meant. cond_error() gives the last error in either case, as one line
 * that has not been escaped.
 */
void cond_set_quiet(bool quiet);
const char *cond_error(void);
bool errors_are_quiet(void);

/* Keep an error, and print it unless quiet. The second returns @result. */
__printf(2, 0) void set_error(const char *origin, const char *fmt, va_list args);
__printf(2, 3) enum cond_result fail_with(enum cond_result result, const char *fmt, ...);

#endif
