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

/* Only commands have an id. The greeting, events and complaints of noise have none. */
static const char *await_reply(void)
{
	static char line[512];

	while (fgets(line, sizeof(line), replies))
		if (strstr(line, "\"id\": 1"))
			return line;
	errx(1, "no answer on " PORT);
}

static void connect_monitor(void)
{
	int fd = must(open(PORT, O_RDWR | O_NOCTTY | O_CLOEXEC));
	struct termios mode;

	must(tcgetattr(fd, &mode));
	cfmakeraw(&mode);
	must(tcsetattr(fd, TCSAFLUSH, &mode));
	replies = fdopen(fd, "r");

	/* 0xff resets QMP's parser, to which the port may have echoed part of the greeting. */
	dprintf(fd, "\xff{\"execute\": \"qmp_capabilities\", \"id\": 1}\n");
	/* It refuses if an earlier benchmark has connected, which does no harm. */
	await_reply();
}

static __attribute__((format(printf, 1, 2))) void monitor(const char *format, ...)
{
	int fd = fileno(replies);
	const char *reply;
	va_list args;

	dprintf(fd, "{\"execute\": \"human-monitor-command\", \"id\": 1, ");
	dprintf(fd, "\"arguments\": {\"command-line\": \"");
	va_start(args, format);
	vdprintf(fd, format, args);
	va_end(args);
	dprintf(fd, "\"}}\n");
	reply = await_reply();
	if (!strstr(reply, "\"return\": \"\""))
		errx(1, "QEMU answered %s", reply);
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
