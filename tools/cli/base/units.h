/* SPDX-License-Identifier: GPL-2.0 */
/* Times and sizes, as people write them. */
#ifndef VARWATCH_BASE_UNITS_H
#define VARWATCH_BASE_UNITS_H

#include <stdint.h>

/*
 * Parse "1.5ms", "200 MS", "0" (ns, us, ms, s, min, h, d) or "64K", "1 MiB",
 * "4096" (powers of 1024). With @end they stop after the unit and point there;
 * without, nothing else may follow. They return NULL, or what is wrong.
 */
const char *parse_time(const char *text, const char **end, uint64_t *ns);
const char *parse_size(const char *text, const char **end, uint64_t *bytes);
/* A time from 1 ns to a day, as the kernel takes for an interval or a limit */
const char *parse_period(const char *text, const char **end, uint64_t *ns);
const char *parse_whole(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* The same for the argument of @option; they exit with EXIT_USAGE. */
uint64_t time_option(const char *option, const char *text);
uint64_t period_option(const char *option, const char *text);
uint64_t size_option(const char *option, const char *text);
uint64_t number_option(const char *option, const char *text, uint64_t min, uint64_t max);
const char *directory_option(const char *option, const char *path);

/* For people: "1.5ms", "96K". Both return @buf. */
#define UNIT_LEN	32
char *format_time(char buf[UNIT_LEN], uint64_t ns);
char *format_size(char buf[UNIT_LEN], uint64_t bytes);

#endif
