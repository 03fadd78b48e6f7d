/* SPDX-License-Identifier: GPL-2.0 */
/* What every part of the command needs: errors, memory, strings, writing and the clock. */
#ifndef VARWATCH_BASE_UTIL_H
#define VARWATCH_BASE_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_USAGE	2	/* beside EXIT_SUCCESS and EXIT_FAILURE */

#define NSEC_PER_USEC	1000ULL
#define NSEC_PER_MSEC	1000000ULL
#define NSEC_PER_SEC	1000000000ULL

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define __printf(a, b)	__attribute__((__format__(__printf__, a, b)))

static inline uint64_t align_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/* For qsort() */
static inline int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/*
 * Print "varwatch: MESSAGE" on standard error. The message is escaped, so its
 * arguments may be anybody's text; newlines in the format itself are kept.
 */
__printf(1, 2) void notice(const char *fmt, ...);
__printf(2, 3) _Noreturn void die(int status, const char *fmt, ...);

/* While this is set, notice() prints nothing. */
extern bool notices_muted;
/* If set, it gets each message in place of standard error. */
extern void (*notice_writer)(const char *text, size_t size);

/*
 * Explains what getopt_long() refused, and exits. @c is what it returned; the
 * option string must start with ':' (after any '+').
 */
_Noreturn void die_bad_option(int c, char **argv);

_Noreturn void out_of_memory(void);

/* These exit when memory runs out. The first returns what an allocator has. */
void *allocated(void *memory);
void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t len);
__printf(1, 2) char *xasprintf(const char *fmt, ...);
__printf(1, 0) char *xvasprintf(const char *fmt, va_list args);

/* Append to a string on the heap, which may be NULL at first. */
__printf(2, 3) void append(char **text, const char *fmt, ...);
__printf(2, 0) void vappend(char **text, const char *fmt, va_list args);

/* @names is strings end to end, and then an empty one; past it, the name is "unknown". */
const char *nth_name(const char *names, unsigned int index);

/* Returns @array, which holds @count elements, with room for one more. */
void *xgrow(void *array, size_t count, size_t size);
/* Appends an item to such an array. Both @array and @count are assigned to. */
#define xpush(array, count, ...) \
	((array) = xgrow(array, count, sizeof(*(array))), (array)[(count)++] = (__VA_ARGS__))

uint64_t monotonic_ns(void);

/* Returns 0, or -1 with errno set. */
int write_all(int fd, const void *bytes, size_t size);

/* open_memstream() and its fclose(); they exit when memory runs out. */
FILE *memory_stream(char **bytes, size_t *size);
void memory_close(FILE *f);

#endif
