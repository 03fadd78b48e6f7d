// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "cmd.h"

/* The small recorder leaves these to the host. */
#if !WITH_DWARF
#define cmd_resolve	NULL
#define cmd_list	NULL
#define cmd_print	NULL
#define cmd_report	NULL
#define cmd_triage	NULL
#endif

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *purpose;
} commands[] = {
	{ "watch", cmd_watch, "record what every task is doing when a variable goes wrong" },
	{ "list", cmd_list, LONG_HELP("list the variables that can be watched") },
	{ "print", cmd_print, LONG_HELP("print the values of variables now") },
	{ "resolve", cmd_resolve, LONG_HELP("turn names into raw conditions, for a board") },
	{ "snapshot", cmd_snapshot, "record what every task is doing now" },
	{ "threads", cmd_threads, "follow threads from first instruction to exit" },
	{ "stacks", cmd_stacks, "measure or limit each thread's stack" },
	{ "report", cmd_report, LONG_HELP("read a capture, as text, HTML, a core and more") },
	{ "triage", cmd_triage, LONG_HELP("group the incidents in many captures by fault") },
	{ "status", cmd_status, "list the watches on this machine" },
};

static void usage(FILE *out)
{
	fputs("Usage: varwatch COMMAND [OPTION...]\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].run)
			fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].purpose);
	fputs("\nFor example:\n"
	      "  varwatch watch -p $(pidof server) -w 'loop.heartbeat unchanged for 200ms'\n"
	      "  varwatch stacks -- ./server\n"
	      "\n'varwatch COMMAND --help' lists the options of each.\n", out);
}

static int dispatch(int argc, char **argv)
{
	const char *name = argv[0];

	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
		puts("varwatch " VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(name, commands[i].name))
			continue;
		if (commands[i].run)
			return commands[i].run(argc, argv);
		die(EXIT_USAGE, "this is the small recorder; run '%s' on the host", name);
	}
	die(EXIT_USAGE, "unknown command '%s'; see 'varwatch --help'", name);
}

/* Or the capture could become standard error, and have messages written into it. */
static void fill_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

int main(int argc, char **argv)
{
	static char errors[BUFSIZ];
	int status;

	fill_standard_descriptors();
	/* One write a line, so that messages stay whole beside the target's. */
	setvbuf(stderr, errors, _IOLBF, sizeof(errors));
	if (argc < 2) {
		usage(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && status == EXIT_SUCCESS)
		die(EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
	return status;
}
