/* SPDX-License-Identifier: GPL-2.0 */
/* TAP for tests in C and C++. A test is a function named for the behaviour it shows. */
#ifndef CLI_TAP_H
#define CLI_TAP_H

#include <stdbool.h>
#include <stdio.h>

static int tap_count, tap_failures;
static bool tap_failed;
static const char *tap_skipped;

static inline bool tap_expect(bool truth, const char *text, int line)
{
	if (!truth)
		printf("# line %d: expected %s\n", line, text);
	tap_failed |= !truth;
	return truth;
}

static inline void tap_run(void (*test)(void), const char *name)
{
	tap_failed = false;
	tap_skipped = NULL;
	test();
	tap_failures += tap_failed;
	printf("%sok %d ", tap_failed ? "not " : "", ++tap_count);
	for (; *name; name++)
		putchar(*name == '_' ? ' ' : *name);
	printf("%s%s\n", tap_skipped ? " # SKIP " : "", tap_skipped ? tap_skipped : "");
	fflush(stdout);
}

static inline int tap_finish(void)
{
	printf("1..%d\n", tap_count);
	return tap_failures > 0;
}

#define EXPECT(truth)	tap_expect(truth, #truth, __LINE__)
#define RUN(test)	tap_run(test, #test)

#endif
