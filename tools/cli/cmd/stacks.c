// SPDX-License-Identifier: GPL-2.0
/* varwatch stacks */
#include "base/units.h"
#include "base/util.h"
#include "cmd.h"
#include "run/run.h"

enum { OPT_LIMIT = OPT_OWN, OPT_TRAP, OPT_CHILDREN };

static void take_option(int option, void *data)
{
	struct stacks_options *own = data;

	if (option == OPT_TRAP) {
		own->limit_flags |= VARWATCH_LIMIT_TRAP;
	} else if (option == OPT_CHILDREN) {
		own->children = true;
	} else {
		own->limit = size_option("--limit", optarg);
		if (own->limit < 1024)
			die(EXIT_USAGE, "--limit '%s': that is under 1K; give the unit, as in 96K",
			    optarg);
	}
}

static const struct option names[] = {
	{ "limit", required_argument, NULL, OPT_LIMIT },
	{ "trap", no_argument, NULL, OPT_TRAP },
	{ "children", no_argument, NULL, OPT_CHILDREN },
	{}
};

static const struct subcommand subcommand = {
	.usage = "Usage: varwatch stacks [OPTION...] [-p PID | -- PROGRAM [ARG...]]\n",
	.help = LONG_HELP
		("Show each thread's stack: its size, its use and its peak. With a PROGRAM,\n"
		 "--limit or -d, follow the target and include the threads that exit.\n"
		 "\n"
		 "      --limit SIZE        record the call chain of a thread that goes this deep\n"
		 "      --trap              and send it SIGTRAP, for a debugger or a core\n"
		 "      --children          also measure its children, present and future\n"
		 "  -n, --count N           end after the limit is reached N times\n"),
	.examples = LONG_HELP
		("  varwatch stacks -- ./server\n"
		 "  varwatch stacks --limit 96K -p $(pidof server)\n"),
	.letters = "",
	.names = names,
	.take = take_option,
};

int cmd_stacks(int argc, char **argv)
{
	struct stacks_options own = {};
	struct options options;

	parse_options(&options, &subcommand, &own, argc, argv);
	if (!own.limit && (own.limit_flags || options.count))
		die(EXIT_USAGE,
		    "%s is about a limit; add --limit SIZE", options.count ? "-n" : "--trap");
	if (own.limit && !options.pid && !options.program)
		die(EXIT_USAGE,
		    "--limit needs -p PID or -- PROGRAM; for the whole system see /sys/kernel/stackmon/");
	own.follows = options.program || own.limit || options.duration_ns || own.children;
	if (own.follows)
		require_target(&options);

	options.output.expects_incidents = own.limit;
	return run_stacks(&options, &own);
}
