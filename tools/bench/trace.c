// SPDX-License-Identifier: GPL-2.0
/*
 * Has the emulator log each kernel instruction that it runs. tools/bench/qemu connects
 * the second serial port to QMP.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <termios.h>

#include "bench.h"

#define PORT	"/dev/ttyS1"

static FILE *replies;

static void await_reply(void)
{
	char line[512];

	while (fgets(line, sizeof(line), replies)) {
		if (strstr(line, "{\"return\": \"\"}"))
			return;
		if (strstr(line, "{\"return\": \""))
			errx(1, "QEMU answered %s", line);
	}
	errx(1, "no answer on " PORT);
}

/* QMP refuses a second greeting, which does no harm. */
static void connect_monitor(void)
{
	int fd = must(open(PORT, O_RDWR | O_NOCTTY | O_CLOEXEC));
	struct termios mode;

	must(tcgetattr(fd, &mode));
	cfmakeraw(&mode);
	must(tcsetattr(fd, TCSAFLUSH, &mode));
	replies = fdopen(fd, "r");
	dprintf(fd, "{\"execute\": \"qmp_capabilities\"}\n");
}

static __attribute__((format(printf, 1, 2))) void monitor(const char *format, ...)
{
	int fd = fileno(replies);
	va_list args;

	dprintf(fd, "{\"execute\": \"human-monitor-command\", ");
	dprintf(fd, "\"arguments\": {\"command-line\": \"");
	va_start(args, format);
	vdprintf(fd, format, args);
	va_end(args);
	dprintf(fd, "\"}}\n");
	await_reply();
}

/* The log is named relative to QEMU's directory. */
void trace_start(const char *name)
{
	if (!replies)
		connect_monitor();
	monitor("logfile %s.trace", name);
	monitor("singlestep on");
	monitor("log exec,nochain");
	getppid();	/* a mark in the trace, after the serial driver's work */
}

void trace_stop(void)
{
	getppid();
	monitor("log none");
	monitor("singlestep off");
}
