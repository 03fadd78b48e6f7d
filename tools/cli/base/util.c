// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "escape.h"
#include "util.h"

void out_of_memory(void)
{
	fputs("varwatch: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

void *allocated(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

char *xvasprintf(const char *fmt, va_list args)
{
	char *text;

	return allocated(vasprintf(&text, fmt, args) < 0 ? NULL : text);
}

bool notices_muted;
void (*notice_writer)(const char *text, size_t size);

static __printf(1, 0) void vnotice(const char *fmt, va_list args)
{
	char *text = xvasprintf(fmt, args), *message;
	const char *line = text, *end;
	size_t size;
	FILE *f = memory_stream(&message, &size);

	fputs("varwatch: ", f);
	/* An argument cannot start a line of its own in a one-line message. */
	while (strchr(fmt, '\n') && (end = strchr(line, '\n'))) {
		put_escaped_n(f, line, end - line);
		putc('\n', f);
		line = end + 1;
	}
	put_escaped(f, line);
	putc('\n', f);
	memory_close(f);
	if (notice_writer)
		notice_writer(message, size);
	else
		fwrite(message, 1, size, stderr);
	free(message);
	free(text);
}

void notice(const char *fmt, ...)
{
	va_list args;

	if (notices_muted)
		return;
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
	return allocated(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(count ?: 1, size ?: 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return allocated(reallocarray(old, count ?: 1, size ?: 1));
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t len)
{
	return allocated(strndup(text, len));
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

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void vappend(char **text, const char *fmt, va_list args)
{
	char *more = xvasprintf(fmt, args);
	size_t len = *text ? strlen(*text) : 0, size = strlen(more) + 1;

	*text = xreallocarray(*text, len + size, 1);
	memcpy(*text + len, more, size);
	free(more);
}

void append(char **text, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vappend(text, fmt, args);
	va_end(args);
}

const char *nth_name(const char *names, unsigned int index)
{
	while (*names && index--)
		names += strlen(names) + 1;
	return *names ? names : "unknown";
}

int write_all(int fd, const void *bytes, size_t size)
{
	while (size) {
		ssize_t done = write(fd, bytes, size);

		if (done < 0 && errno == EINTR)
			continue;
		if (done < 0)
			return -1;
		bytes = (const char *)bytes + done;
		size -= done;
	}
	return 0;
}

FILE *memory_stream(char **bytes, size_t *size)
{
	return allocated(open_memstream(bytes, size));
}

void memory_close(FILE *f)
{
	if (ferror(f) || fclose(f))
		out_of_memory();
}
