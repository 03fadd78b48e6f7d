/* SPDX-License-Identifier: GPL-2.0 */
/* What every part of the command needs: errors, memory, units and safe text. */
#ifndef VARWATCH_UTIL_H
#define VARWATCH_UTIL_H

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

/*
 * Print "varwatch: MESSAGE" on standard error. The message is escaped, so its
 * arguments may be anybody's text; newlines in the format itself are kept.
 */
__printf(1, 2) void notice(const char *fmt, ...);
__printf(2, 3) _Noreturn void die(int status, const char *fmt, ...);

/*
 * Explains what getopt_long() refused, and exits. @c is what it returned; the
 * option string must start with ':' (after any '+').
 */
_Noreturn void die_bad_option(int c, char **argv);

/* These exit when memory runs out. */
void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t len);
__printf(1, 2) char *xasprintf(const char *fmt, ...);

/* Returns @array, which holds @count elements, with room for one more. */
void *xgrow(void *array, size_t count, size_t size);

/*
 * Parse "1.5ms", "200 MS", "0" (ns, us, ms, s, min, h, d) or "64K", "1 MiB",
 * "4096" (powers of 1024). With @end they stop after the unit and point there;
 * without, nothing else may follow. They return NULL, or what is wrong.
 */
const char *parse_time(const char *text, const char **end, uint64_t *ns);
const char *parse_size(const char *text, const char **end, uint64_t *bytes);

/* The same for the argument of @option; they exit with EXIT_USAGE. */
uint64_t time_option(const char *option, const char *text);
uint64_t size_option(const char *option, const char *text);
uint64_t number_option(const char *option, const char *text, uint64_t min, uint64_t max);

/* For people: "1.5ms", "96K". Both return @buf. */
#define UNIT_LEN	32
char *format_time(char buf[UNIT_LEN], uint64_t ns);
char *format_size(char buf[UNIT_LEN], uint64_t bytes);

/* Length of the valid UTF-8 sequence that starts @text, or 0. */
size_t utf8_length(const char *text, size_t len);

/* Writes at most @len bytes of @text, with controls and bad UTF-8 as \xNN. */
void put_escaped_n(FILE *out, const char *text, size_t len);
void put_escaped(FILE *out, const char *text);

/* The start of a file in /proc, as a string; an empty one if it cannot be read. */
void read_small_file(const char *path, char *text, size_t size);

uint64_t monotonic_ns(void);

#endif
