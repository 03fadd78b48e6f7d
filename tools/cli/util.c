// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

static void *checked(void *memory)
{
	if (!memory) {
		fputs("varwatch: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

static __printf(1, 0) char *xvasprintf(const char *fmt, va_list args)
{
	char *text;

	return checked(vasprintf(&text, fmt, args) < 0 ? NULL : text);
}

static __printf(1, 0) void vnotice(const char *fmt, va_list args)
{
	char *text = xvasprintf(fmt, args);
	const char *line = text, *end;

	fputs("varwatch: ", stderr);
	/* An argument cannot start a line of its own in a one-line message. */
	while (strchr(fmt, '\n') && (end = strchr(line, '\n'))) {
		put_escaped_n(stderr, line, end - line);
		fputc('\n', stderr);
		line = end + 1;
	}
	put_escaped(stderr, line);
	fputc('\n', stderr);
	free(text);
}

void notice(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vnotice(fmt, args);
	va_end(args);
}

void die(int status, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vnotice(fmt, args);
	va_end(args);
	exit(status);
}

void die_bad_option(int c, char **argv)
{
	const char *option = argv[optind - 1];
	char letter[] = { '-', optopt, '\0' };

	/* Inside a cluster of letters, optind has not moved on yet. */
	if (c != ':' && optopt > 0 && optopt < 128 && strncmp(option, "--", 2))
		option = letter;
	die(EXIT_USAGE, "%s '%s'; see 'varwatch %s --help'",
	    c == ':' ? "a value must follow" : "unknown option", option, argv[0]);
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ?: 1, size ?: 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ?: 1, size ?: 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t len)
{
	return checked(strndup(text, len));
}

char *xasprintf(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	text = xvasprintf(fmt, args);
	va_end(args);
	return text;
}

void *xgrow(void *array, size_t count, size_t size)
{
	/* The room is implied by the count: it doubles at each power of two. */
	if (count & (count - 1))
		return array;
	return xreallocarray(array, count ? 2 * count : 1, size);
}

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

uint64_t size_option(const char *option, const char *text)
{
	return scaled_option(option, text, parse_size);
}

uint64_t number_option(const char *option, const char *text, uint64_t min, uint64_t max)
{
	static const struct unit no_units[] = { { "", 1 }, {} };
	uint64_t value;

	if (strchr(text, '.') || parse_scaled(text, NULL, no_units, &value) ||
	    value < min || value > max)
		die(EXIT_USAGE, "%s '%s': expected a whole number from %" PRIu64 " to %" PRIu64,
		    option, text, min, max);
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

static size_t utf8_decode(const char *text, size_t len, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = len ? *text : 0xff;
	size_t size = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

	if (!size || size > len || lead >= 0xf8)
		return 0;
	*code = size == 1 ? lead : lead & (0x7f >> size);
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < least[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

size_t utf8_length(const char *text, size_t len)
{
	uint32_t code;

	return utf8_decode(text, len, &code);
}

/* C0 and C1 controls, and the characters that break or reorder a line. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void put_escaped_n(FILE *out, const char *text, size_t len)
{
	const char *end = text + strnlen(text, len);

	while (text < end) {
		uint32_t code;
		size_t size = utf8_decode(text, end - text, &code);

		if (size && !is_control(code))
			text += fwrite(text, 1, size, out) ?: size;
		else
			fprintf(out, "\\x%02x", (unsigned char)*text++);
	}
}

void put_escaped(FILE *out, const char *text)
{
	put_escaped_n(out, text, strlen(text));
}

void read_small_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? 0 : read(fd, text, size - 1);

	text[len > 0 ? len : 0] = '\0';
	if (fd >= 0)
		close(fd);
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
