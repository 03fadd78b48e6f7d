// SPDX-License-Identifier: GPL-2.0
/* varwatch snapshot */
#include "base/units.h"
#include "base/util.h"
#include "cmd.h"
#include "run/run.h"

struct schedule {
	uint64_t period_ns;
	uint64_t before_ns;
	bool jitter;
};

enum { OPT_EVERY = OPT_OWN, OPT_JITTER, OPT_BEFORE };

static void take_option(int option, void *data)
{
	struct schedule *schedule = data;

	if (option == OPT_EVERY)
		schedule->period_ns = period_option("--every", optarg);
	else if (option == OPT_BEFORE)
		schedule->before_ns = window_option("--before", optarg);
	else
		schedule->jitter = true;
}

static const struct option names[] = {
	{ "every", required_argument, NULL, OPT_EVERY },
	{ "jitter", no_argument, NULL, OPT_JITTER },
	{ "before", required_argument, NULL, OPT_BEFORE },
	{}
};

static const struct subcommand subcommand = {
	.usage = "Usage: varwatch snapshot [OPTION...] {-p PID | -- PROGRAM [ARG...]}\n",
	.help = LONG_HELP
		("Record what every task is doing, without stopping the target.\n"
		 "\n"
		 "      --every TIME        go on taking snapshots, this far apart\n"
		 "      --jitter            at random times, that far apart on average\n"
		 "      --before TIME       first record who runs and who wakes whom, that long\n"
		 "  -n, --count N           end after N snapshots (1 without --every)\n"),
	.examples = LONG_HELP
		("  varwatch snapshot -p $(pidof server)\n"
		 "  varwatch snapshot --every 10ms --jitter -q -o profile.vw -- ./server\n"),
	.letters = "",
	.names = names,
	.take = take_option,
};

int cmd_snapshot(int argc, char **argv)
{
	struct schedule schedule = {};
	struct options options;

	parse_options(&options, &subcommand, &schedule, argc, argv);
	require_target(&options);
	if (!schedule.period_ns && (schedule.jitter || options.duration_ns))
		die(EXIT_USAGE, "%s is for a series of snapshots; add --every TIME",
		    schedule.jitter ? "--jitter" : "-d");
	if (!schedule.period_ns && !options.count)
		options.count = 1;
	options.before_ns = schedule.before_ns;

	return run_snapshots(&options, schedule.period_ns, schedule.jitter);
}
