// SPDX-License-Identifier: GPL-2.0
/* varwatch threads */
#include "base/units.h"
#include "cmd.h"
#include "run/run.h"

struct threads_options {
	uint32_t flags;
	uint64_t hold_ns;
};

enum { OPT_HOLD = OPT_OWN, OPT_HOLD_LIMIT, OPT_CHILDREN };

static void take_option(int option, void *data)
{
	struct threads_options *own = data;

	if (option == OPT_HOLD_LIMIT)
		own->hold_ns = period_option("--hold-limit", optarg);
	own->flags |= option == OPT_CHILDREN ? VARWATCH_FOLLOW_CHILDREN : VARWATCH_FOLLOW_HOLD;
}

static const struct option names[] = {
	{ "hold", no_argument, NULL, OPT_HOLD },
	{ "hold-limit", required_argument, NULL, OPT_HOLD_LIMIT },
	{ "children", no_argument, NULL, OPT_CHILDREN },
	{}
};

static const struct subcommand subcommand = {
	.usage = "Usage: varwatch threads [OPTION...] {-p PID | -- PROGRAM [ARG...]}\n",
	.help = LONG_HELP
		("Print each thread as it starts and exits. A debugger can be attached too.\n"
		 "\n"
		 "      --hold              a new thread waits until Enter releases it\n"
		 "      --hold-limit TIME   hold for at most this (10s; 1min at a terminal)\n"
		 "      --children          also follow the processes that it forks\n"
		 "  -n, --count N           end after N starts and exits\n"),
	.examples = LONG_HELP
		("  varwatch threads -p $(pidof server)\n"
		 "  varwatch threads --hold -- ./server\n"),
	.letters = "",
	.names = names,
	.take = take_option,
};

int cmd_threads(int argc, char **argv)
{
	struct threads_options own = { .flags = VARWATCH_FOLLOW_THREADS };
	struct options options;

	parse_options(&options, &subcommand, &own, argc, argv);
	require_target(&options);
	return run_threads(&options, own.flags, own.hold_ns);
}
