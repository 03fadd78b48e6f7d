// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <varwatch.h>

#include "units.h"
#include "util.h"

struct unit {
	const char *name;
	uint64_t scale;
};

/* The units that are printed come first, from small to large. */
#define PRINTED_UNITS	4

static const struct unit time_units[] = {
	{ "ns", 1 }, { "us", NSEC_PER_USEC }, { "ms", NSEC_PER_MSEC }, { "s", NSEC_PER_SEC },
	{ "\302\265s", NSEC_PER_USEC }, { "\316\274s", NSEC_PER_USEC },	/* micro sign, mu */
	{ "sec", NSEC_PER_SEC }, { "m", 60 * NSEC_PER_SEC }, { "min", 60 * NSEC_PER_SEC },
	{ "h", 3600 * NSEC_PER_SEC }, { "d", 86400 * NSEC_PER_SEC },
	{}
};

static const struct unit size_units[] = {
	{ "", 1 }, { "K", 1 << 10 }, { "M", 1 << 20 }, { "G", 1 << 30 }, { "B", 1 },
	{ "KB", 1 << 10 }, { "MB", 1 << 20 }, { "GB", 1 << 30 },
	{ "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 },
	{}
};

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static const char *skip_digits(const char *text)
{
	return text + strspn(text, "0123456789");
}

/* Returns 0, -EINVAL for no number, -ENOENT for no known unit, or -ERANGE. */
static int parse_scaled(const char *text, const char **end, const struct unit *unit,
			uint64_t *result)
{
	const char *start = skip_spaces(text), *point = skip_digits(start);
	const char *stop = *point == '.' ? skip_digits(point + 1) : point;
	const char *name = skip_spaces(stop), *digit;
	uint64_t whole = 0, part = 0;
	size_t len = 0;

	if (point == start && stop <= point + 1)
		return -EINVAL;
	while (isalpha((unsigned char)name[len]) || name[len] & 0x80)
		len++;
	while (unit->name && (strlen(unit->name) != len || strncasecmp(name, unit->name, len)))
		unit++;
	/* Zero is the same in every unit. */
	if (!unit->name && (len || start + strspn(start, "0.") < stop))
		return -ENOENT;

	for (digit = start; digit < point; digit++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *digit - '0', &whole))
			return -ERANGE;
	for (digit = stop - 1; digit > point; digit--)
		part = (part + (*digit - '0') * unit->scale) / 10;
	if (__builtin_mul_overflow(whole, unit->scale, &whole) ||
	    __builtin_add_overflow(whole, part, result))
		return -ERANGE;

	if (end)
		*end = len ? name + len : stop;
	return end || !*skip_spaces(name + len) ? 0 : -EINVAL;
}

const char *parse_time(const char *text, const char **end, uint64_t *ns)
{
	switch (parse_scaled(text, end, time_units, ns)) {
	case 0:
		return NULL;
	case -ENOENT:
		return "a time needs a unit: ns, us, ms, s, min, h or d";
	case -ERANGE:
		return "the time is too long";
	}
	return "expected a time, such as 200ms";
}

const char *parse_size(const char *text, const char **end, uint64_t *bytes)
{
	switch (parse_scaled(text, end, size_units, bytes)) {
	case 0:
		return NULL;
	case -ENOENT:
		return "the unit of a size is K, M or G, or none for bytes";
	case -ERANGE:
		return "the size is too large";
	}
	return "expected a size, such as 96K";
}

const char *parse_period(const char *text, const char **end, uint64_t *ns)
{
	const char *problem = parse_time(text, end, ns);

	if (!problem && (!*ns || *ns > VARWATCH_MAX_TIME_NS))
		return "expected a time from 1ns to 24h";
	return problem;
}

static uint64_t scaled_option(const char *option, const char *text,
			      const char *(*parse)(const char *, const char **, uint64_t *))
{
	uint64_t value;
	const char *problem = parse(text, NULL, &value);

	if (problem)
		die(EXIT_USAGE, "%s '%s': %s", option, text, problem);
	return value;
}

uint64_t time_option(const char *option, const char *text)
{
	return scaled_option(option, text, parse_time);
}

uint64_t period_option(const char *option, const char *text)
{
	return scaled_option(option, text, parse_period);
}

uint64_t size_option(const char *option, const char *text)
{
	return scaled_option(option, text, parse_size);
}

const char *parse_whole(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	static const struct unit no_units[] = { { "", 1 }, {} };
	static char problem[80];

	if (!strchr(text, '.') && !parse_scaled(text, NULL, no_units, value) && *value >= min &&
	    *value <= max)
		return NULL;
	snprintf(problem, sizeof(problem), "expected a whole number from %" PRIu64 " to %" PRIu64,
		 min, max);
	return problem;
}

uint64_t number_option(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t value;
	const char *problem = parse_whole(text, min, max, &value);

	if (problem)
		die(EXIT_USAGE, "%s '%s': %s", option, text, problem);
	return value;
}

static char *format_scaled(char buf[UNIT_LEN], const struct unit *units, uint64_t value)
{
	const struct unit *unit = &units[PRINTED_UNITS - 1];
	unsigned int tenths;

	while (unit > units && value < unit->scale)
		unit--;
	tenths = value % unit->scale * 10 / unit->scale;
	if (tenths)
		snprintf(buf, UNIT_LEN, "%" PRIu64 ".%u%s", value / unit->scale, tenths % 10,
			 unit->name);
	else
		snprintf(buf, UNIT_LEN, "%" PRIu64 "%s", value / unit->scale, unit->name);
	return buf;
}

char *format_time(char buf[UNIT_LEN], uint64_t ns)
{
	return format_scaled(buf, time_units, ns);
}

char *format_size(char buf[UNIT_LEN], uint64_t bytes)
{
	return format_scaled(buf, size_units, bytes);
}

const char *directory_option(const char *option, const char *path)
{
	struct stat st;

	if (stat(path, &st) || !S_ISDIR(st.st_mode))
		die(EXIT_USAGE, "%s '%s': no such directory", option, path);
	return path;
}
