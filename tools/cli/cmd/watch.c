// SPDX-License-Identifier: GPL-2.0
/* varwatch watch */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "cmd.h"
#include "run/run.h"
#include "syntax/setting.h"

struct watch_command {
	struct options options;
	struct watch_plan plan;
	int ready_fd;
	bool check_only;
};

enum {
	OPT_SHOW = OPT_OWN,
	OPT_BEFORE,
	OPT_AFTER,
	OPT_SPOOL,
	OPT_EXEC,
	OPT_NAME,
	OPT_CGROUP,
	OPT_CHILDREN,
	OPT_NO_CRASHES,
	OPT_ERROR_EXITCODE,
	OPT_CHECK,
	OPT_READY_FD,
};

static void exit_unless_ok(enum cond_result result)
{
	if (result > COND_OK)
		exit(result);
}

static void take_setting(struct varwatch_attr *attr, int option)
{
	const char *problem = setting_apply(attr, option, optarg);
	const struct option *setting = setting_names;

	while (setting->val != option)
		setting++;
	if (problem && option == SETTING_INTERVAL)
		die(EXIT_USAGE, "-i '%s': %s", optarg, problem);
	if (problem)
		die(EXIT_USAGE, "--%s '%s': %s", setting->name, optarg, problem);
}

static void take_option(int option, void *data)
{
	struct watch_command *command = data;
	struct watch_plan *plan = &command->plan;

	switch (option) {
	case 'w':
	case 'f':
		xpush(plan->sources, plan->nr_sources,
		      (struct condition_source){ optarg, option == 'f' });
		break;
	case OPT_SHOW:
		xpush(plan->shown, plan->nr_shown, optarg);
		break;
	case OPT_BEFORE:
		command->options.before_ns = window_option("--before", optarg);
		break;
	case OPT_AFTER:
		command->options.after_ns = window_option("--after", optarg);
		break;
	case OPT_NAME:
		if (!*optarg)
			die(EXIT_USAGE, "--name needs the name of a process");
		plan->scope.name = optarg;
		break;
	case OPT_CGROUP:
		if (!*optarg)
			die(EXIT_USAGE, "--cgroup needs the path of a cgroup");
		plan->scope.cgroup = optarg;
		break;
	case OPT_CHILDREN:
		plan->watches_children = true;
		break;
	case OPT_NO_CRASHES:
		plan->ignores_crashes = true;
		break;
	case OPT_ERROR_EXITCODE:
		plan->error_status = number_option("--error-exitcode", optarg, 0, 255);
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
		take_setting(&plan->defaults, option);
	}
}

static const struct option names[] = {
	{ "watch", required_argument, NULL, 'w' },
	{ "file", required_argument, NULL, 'f' },
	{ "show", required_argument, NULL, OPT_SHOW },
	{ "before", required_argument, NULL, OPT_BEFORE },
	{ "after", required_argument, NULL, OPT_AFTER },
	{ "name", required_argument, NULL, OPT_NAME },
	{ "cgroup", required_argument, NULL, OPT_CGROUP },
	{ "children", no_argument, NULL, OPT_CHILDREN },
	{ "no-crashes", no_argument, NULL, OPT_NO_CRASHES },
	{ "error-exitcode", required_argument, NULL, OPT_ERROR_EXITCODE },
	{ "spool", required_argument, NULL, OPT_SPOOL },
	{ "exec", required_argument, NULL, OPT_EXEC },
	{ "check", no_argument, NULL, OPT_CHECK },
	{ "ready-fd", required_argument, NULL, OPT_READY_FD },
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
		 "  -f, --file FILE         a condition on each line, with any options of its\n"
		 "                          own; # starts a comment; SIGUSR1 reads it again\n"
		 "  -i, --interval TIME     between samples (1ms)\n"
		 "      --history N         samples that a trigger carries (64, at most 4096)\n"
		 "      --before TIME       also record who ran and who woke whom, that far back\n"
		 "      --after TIME        go on with that and the history, after the trigger\n"
		 "      --holdoff TIME      least time between a watch's triggers (1s; 0 for none)\n"
		 "      --repeat            fire after every hold-off while it stays true\n"
		 "      --oneshot           each watch ends after its first trigger\n"
		 "      --exact             test every store, and name the writer (x86, arm64)\n"
		 "      --signal SIG        then signal the target: STOP for gdb, ABRT for a core\n"
		 "      --dmesg             also report to the kernel log\n"
		 "      --stop-trace        also stop the ftrace buffer\n"
		 "      --name NAME         as the target: every process of this name, now and\n"
		 "                          whenever one starts\n"
		 "      --cgroup PATH       likewise, every process in this cgroup\n"
		 "      --children          also what the target forks, and what those fork\n"
		 "      --no-crashes        no record when a process dies of a signal\n"
		 "      --error-exitcode N  exit with N if there was a trigger or a crash\n"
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
		 "  varwatch watch -w 's32@depth > 150' --json --name server\n"
		 "  varwatch watch -f nginx.watch --cgroup system.slice/nginx.service -o x.vw\n"),
	.letters = "w:f:i:",
	.names = names,
	.more_names = setting_names,
	.take = take_option,
};

static void check_options(const struct watch_command *command)
{
	const struct options *options = &command->options;
	const struct scope *scope = &command->plan.scope;
	uint32_t flags = command->plan.defaults.flags;

	if (!command->plan.parsed.count)
		die(EXIT_USAGE, "no condition; add one such as -w 'depth > 150', or -f FILE");
	if (!scope->name && !scope->cgroup)
		require_target(options);
	else if (options->pid || options->program || (scope->name && scope->cgroup))
		die(EXIT_USAGE,
		    "give one target: -p PID, --name NAME, --cgroup PATH or -- PROGRAM");
	if (flags & VARWATCH_F_REPEAT && flags & VARWATCH_F_ONESHOT)
		die(EXIT_USAGE, "give --repeat or --oneshot, not both");
	/* With --children, the variables may be those of a program that it starts. */
	if (options->program && !command->plan.watches_children) {
		char *path = find_program(options->program[0]);

		exit_unless_ok(cond_check_program(&command->plan.parsed, path));
		free(path);
	}
}

int cmd_watch(int argc, char **argv)
{
	static struct watch_command command;

	command.plan.defaults.interval_ns = NSEC_PER_MSEC;
	command.plan.defaults.history = HISTORY_UNSET;
	command.ready_fd = -1;
	parse_options(&command.options, &subcommand, &command, argc, argv);
	exit_unless_ok(plan_parse(&command.plan, &command.plan.parsed));
	check_options(&command);
	if (command.check_only)
		return EXIT_SUCCESS;
	if (command.plan.scope.cgroup)
		command.plan.scope.cgroup = scope_cgroup(command.plan.scope.cgroup);
	command.options.output.expects_incidents = true;
	return run_watcher(&command.plan, &command.options, command.ready_fd);
}
