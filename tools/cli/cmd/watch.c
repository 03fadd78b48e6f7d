// SPDX-License-Identifier: GPL-2.0
/* varwatch watch */
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "cmd.h"
#include "run/run.h"

#define DEFAULT_HISTORY	64

struct watch_command {
	struct options options;
	struct watch_plan plan;
	const char *name;	/* of the processes, from --name */
	const char **shown;
	size_t nr_shown;
	int ready_fd;
	bool check_only;
	bool has_history;	/* --history was given */
};

enum {
	OPT_HISTORY = OPT_OWN,
	OPT_SHOW,
	OPT_BEFORE,
	OPT_AFTER,
	OPT_SPOOL,
	OPT_EXEC,
	OPT_HOLDOFF,
	OPT_SIGNAL,
	OPT_NAME,
	OPT_CHECK,
	OPT_READY_FD,
	OPT_FLAG = 1 << 16,	/* ORed with the VARWATCH_F_* that the option sets */
};

static int signal_option(const char *text)
{
	static const struct {
		char name[7];
		unsigned char number;
	} signals[] = {
		{ "HUP", SIGHUP }, { "INT", SIGINT }, { "QUIT", SIGQUIT }, { "ILL", SIGILL },
		{ "TRAP", SIGTRAP }, { "ABRT", SIGABRT }, { "BUS", SIGBUS }, { "FPE", SIGFPE },
		{ "KILL", SIGKILL }, { "USR1", SIGUSR1 }, { "SEGV", SIGSEGV }, { "USR2", SIGUSR2 },
		{ "PIPE", SIGPIPE }, { "ALRM", SIGALRM }, { "TERM", SIGTERM }, { "CHLD", SIGCHLD },
		{ "CONT", SIGCONT }, { "STOP", SIGSTOP }, { "TSTP", SIGTSTP }, { "TTIN", SIGTTIN },
		{ "TTOU", SIGTTOU }, { "URG", SIGURG }, { "XCPU", SIGXCPU }, { "XFSZ", SIGXFSZ },
		{ "VTALRM", SIGVTALRM }, { "PROF", SIGPROF }, { "WINCH", SIGWINCH },
		{ "IO", SIGIO }, { "PWR", SIGPWR }, { "SYS", SIGSYS },
	};
	const char *name = strncasecmp(text, "SIG", 3) ? text : text + 3;

	if (isdigit((unsigned char)*text))
		return number_option("--signal", text, 1, SIGRTMAX);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!strcasecmp(name, signals[i].name))
			return signals[i].number;
	die(EXIT_USAGE,
	    "--signal '%s': no such signal; give a name such as STOP or ABRT, or a number",
	    text);
}

static void exit_unless_ok(enum cond_result result)
{
	if (result > COND_OK)
		exit(result);
}

static void take_option(int option, void *data)
{
	struct watch_command *command = data;
	struct varwatch_attr *attr = &command->plan.defaults;

	switch (option) {
	case 'w':
		exit_unless_ok(cond_parse(&command->plan.parsed, optarg));
		break;
	case 'f':
		exit_unless_ok(cond_parse_file(&command->plan.parsed, optarg));
		break;
	case 'i':
		attr->interval_ns = period_option("-i", optarg);
		break;
	case OPT_HISTORY:
		attr->history = number_option("--history", optarg, 0, VARWATCH_MAX_HISTORY);
		command->has_history = true;
		break;
	case OPT_SHOW:
		xpush(command->shown, command->nr_shown, optarg);
		break;
	case OPT_BEFORE:
		command->options.before_ns = window_option("--before", optarg);
		break;
	case OPT_AFTER:
		command->options.after_ns = window_option("--after", optarg);
		break;
	case OPT_HOLDOFF:
		attr->flags &= ~VARWATCH_F_NO_HOLDOFF;
		attr->holdoff_ns = 0;
		if (time_option("--holdoff", optarg))
			attr->holdoff_ns = period_option("--holdoff", optarg);
		else
			attr->flags |= VARWATCH_F_NO_HOLDOFF;
		break;
	case OPT_SIGNAL:
		attr->signal = signal_option(optarg);
		break;
	case OPT_NAME:
		if (!*optarg)
			die(EXIT_USAGE, "--name needs the name of a process");
		command->name = optarg;
		break;
	case OPT_SPOOL:
		command->options.output.spool = optarg;
		break;
	case OPT_EXEC:
		command->options.output.exec = optarg;
		break;
	case OPT_CHECK:
		command->check_only = true;
		break;
	case OPT_READY_FD:
		command->ready_fd = number_option("--ready-fd", optarg, STDERR_FILENO + 1, INT_MAX);
		if (fcntl(command->ready_fd, F_SETFD, FD_CLOEXEC))
			die(EXIT_USAGE, "--ready-fd '%s': that descriptor is not open", optarg);
		break;
	default:
		attr->flags |= option & ~OPT_FLAG;
	}
}

static const struct option names[] = {
	{ "watch", required_argument, NULL, 'w' },
	{ "file", required_argument, NULL, 'f' },
	{ "interval", required_argument, NULL, 'i' },
	{ "history", required_argument, NULL, OPT_HISTORY },
	{ "show", required_argument, NULL, OPT_SHOW },
	{ "before", required_argument, NULL, OPT_BEFORE },
	{ "after", required_argument, NULL, OPT_AFTER },
	{ "holdoff", required_argument, NULL, OPT_HOLDOFF },
	{ "signal", required_argument, NULL, OPT_SIGNAL },
	{ "name", required_argument, NULL, OPT_NAME },
	{ "spool", required_argument, NULL, OPT_SPOOL },
	{ "exec", required_argument, NULL, OPT_EXEC },
	{ "check", no_argument, NULL, OPT_CHECK },
	{ "ready-fd", required_argument, NULL, OPT_READY_FD },
	{ "repeat", no_argument, NULL, OPT_FLAG | VARWATCH_F_REPEAT },
	{ "oneshot", no_argument, NULL, OPT_FLAG | VARWATCH_F_ONESHOT },
	{ "exact", no_argument, NULL, OPT_FLAG | VARWATCH_F_EXACT },
	{ "dmesg", no_argument, NULL, OPT_FLAG | VARWATCH_F_LOG },
	{ "stop-trace", no_argument, NULL, OPT_FLAG | VARWATCH_F_STOP_TRACE },
	{}
};

static const struct subcommand subcommand = {
	.usage = "Usage: varwatch watch -w CONDITION [OPTION...] {-p PID | -- PROGRAM [ARG...]}\n",
	.help = LONG_HELP
		("When a condition becomes true, record what every task is doing.\n"
		 "\n"
		 "  -w, --watch CONDITION   'depth > 150', 'depth > 150 for 5ms', 'used > limit',\n"
		 "                          'temp outside 10..80', 'flags & 0x4 != 0',\n"
		 "                          'head - tail >= 900', 'beat unchanged for 200ms',\n"
		 "                          'state changed', 'drops increased by 10 within 1s',\n"
		 "                          'used > limit * 9 / 10 && mode == RUNNING'\n"
		 "      --show EXPRESSION   also read this at each trigger: a number, a string,\n"
		 "                          or a small struct or array\n"
		 "  -f, --file FILE         a condition on each line; # starts a comment\n"
		 "  -i, --interval TIME     between samples (1ms)\n"
		 "      --history N         samples that a trigger carries (64, at most 4096)\n"
		 "      --before TIME       also record who ran and who woke whom, that far back\n"
		 "      --after TIME        go on with that and the history, after the trigger\n"
		 "      --holdoff TIME      least time between a watch's triggers (1s; 0 for none)\n"
		 "      --repeat            fire after every hold-off while it stays true\n"
		 "      --oneshot           each watch ends after its first trigger\n"
		 "      --exact             test every store, and name the writer (x86)\n"
		 "      --signal SIG        then signal the target: STOP for gdb, ABRT for a core\n"
		 "      --dmesg             also report to the kernel log\n"
		 "      --stop-trace        also stop the ftrace buffer\n"
		 "      --name NAME         as the target: every process of this name, now and\n"
		 "                          whenever one starts\n"
		 "      --spool DIR         save a capture there for each trigger or crash, within\n"
		 "                          --max-size in all (64M)\n"
		 "      --exec COMMAND      run this after each, with $VARWATCH_CAPTURE and so on\n"
		 "      --check             only check the options and conditions\n"
		 "      --ready-fd FD       write 'ready' to FD once the recording has begun\n"
		 "  -n, --count N           end after N triggers\n"),
	.examples = LONG_HELP
		("  varwatch watch -p $(pidof server) -w 'loop.heartbeat unchanged for 200ms'\n"
		 "  varwatch watch -w 'ports[*].depth > 150' -n 1 -o incident.vw -- ./server\n"
		 "  varwatch watch -w 'conn->state == CLOSED' --exact -p 412\n"
		 "  varwatch watch -w 's32@depth > 150' --json --name server\n"),
	.letters = "w:f:i:",
	.names = names,
	.take = take_option,
};

static void check_options(const struct watch_command *command)
{
	const struct options *options = &command->options;
	uint32_t flags = command->plan.defaults.flags;

	if (!command->plan.parsed.count)
		die(EXIT_USAGE, "no condition; add one such as -w 'depth > 150', or -f FILE");
	if (!command->name)
		require_target(options);
	else if (options->pid || options->program)
		die(EXIT_USAGE, "give one target: -p PID, --name NAME or -- PROGRAM");
	if (flags & VARWATCH_F_REPEAT && flags & VARWATCH_F_ONESHOT)
		die(EXIT_USAGE, "give --repeat or --oneshot, not both");
	if (options->program) {
		char *path = find_program(options->program[0]);

		exit_unless_ok(cond_check_program(&command->plan.parsed, path));
		free(path);
	}
}

/* The history is to cover the time that --before and --after ask for. */
static uint32_t default_history(const struct options *options, uint64_t interval_ns)
{
	const uint64_t longer = options->before_ns > options->after_ns ? options->before_ns :
									 options->after_ns;
	const uint64_t count = DEFAULT_HISTORY + longer / interval_ns;

	return count < VARWATCH_MAX_HISTORY ? count : VARWATCH_MAX_HISTORY;
}

int cmd_watch(int argc, char **argv)
{
	static struct watch_command command;

	command.plan.defaults.interval_ns = NSEC_PER_MSEC;
	command.ready_fd = -1;
	parse_options(&command.options, &subcommand, &command, argc, argv);
	for (size_t i = 0; i < command.nr_shown; i++)
		exit_unless_ok(cond_add_shown(&command.plan.parsed, command.shown[i]));
	check_options(&command);
	if (!command.has_history)
		command.plan.defaults.history = default_history(&command.options,
								command.plan.defaults.interval_ns);
	if (command.check_only)
		return EXIT_SUCCESS;
	command.options.output.expects_incidents = true;
	return run_watcher(&command.plan, &command.options, command.name, command.ready_fd);
}
