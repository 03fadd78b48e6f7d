// SPDX-License-Identifier: GPL-2.0
/* varwatch snapshot */
#include <errno.h>

#include "base/util.h"
#include "commands.h"
#include "options.h"
#include "program/program.h"

struct schedule {
	uint64_t period_ns;
	bool jitter;
};

enum { OPT_EVERY = OPT_OWN, OPT_JITTER };

static void take_option(int option, void *data)
{
	struct schedule *schedule = data;

	if (option == OPT_EVERY)
		schedule->period_ns = period_option("--every", optarg);
	else
		schedule->jitter = true;
}

static const struct option names[] = {
	{ "every", required_argument, NULL, OPT_EVERY },
	{ "jitter", no_argument, NULL, OPT_JITTER },
	{}
};

static const struct syntax syntax = {
	.usage = "Usage: varwatch snapshot [OPTION...] {-p PID | -- PROGRAM [ARG...]}\n",
	.help = LONG_HELP
		("Record what every task is doing, without stopping the target.\n"
		 "\n"
		 "      --every TIME        go on taking snapshots, this far apart\n"
		 "      --jitter            at random times, that far apart on average\n"
		 "  -n, --count N           end after N snapshots (1 without --every)\n"),
	.examples = LONG_HELP
		("  varwatch snapshot -p $(pidof server)\n"
		 "  varwatch snapshot --every 10ms --jitter -q -o profile.vw -- ./server\n"),
	.letters = "",
	.names = names,
	.take = take_option,
};

/* Jitter spans one whole period, so that every phase of the program is as likely. */
static uint64_t next_time(const struct schedule *schedule, uint64_t last_ns)
{
	uint64_t gap = schedule->period_ns, now = monotonic_ns();

	if (schedule->jitter)
		gap = gap / 2 + ((uint64_t)random() << 31 | random()) % gap;
	/* After a delay the missed ones are left out, not taken in a burst. */
	return last_ns + gap > now ? last_ns + gap : now;
}

/* False if the target has gone since the last one. */
static bool take_snapshot(struct monitor *monitor)
{
	int result = varwatch_snapshot(monitor->session, monitor->target.pid);

	if (result == -ESRCH && (monitor->counted || monitor->target.program))
		return false;
	if (result != -EINTR)
		monitor_check(monitor, result, "take a snapshot of");
	target_resume(&monitor->target);
	return true;
}

int cmd_snapshot(int argc, char **argv)
{
	const struct varwatch_record *record;
	struct schedule schedule = {};
	enum monitor_event event;
	struct monitor *monitor;
	struct options options;
	uint64_t due;

	parse_options(&options, &syntax, &schedule, argc, argv);
	require_target(&options);
	if (!schedule.period_ns && (schedule.jitter || options.duration_ns))
		die(EXIT_USAGE, "%s is for a series of snapshots; add --every TIME",
		    schedule.jitter ? "--jitter" : "-d");
	if (!schedule.period_ns && !options.count)
		options.count = 1;

	monitor = monitor_open(&options);
	if (options.program)
		cond_target_close(target_stop_at_main(&monitor->target));
	due = monotonic_ns();
	srandom(due);
	if (options.program && schedule.period_ns) {
		monitor_start(monitor);
		target_resume(&monitor->target);
	} else {
		take_snapshot(monitor);
		monitor_start(monitor);
	}

	due = next_time(&schedule, due);
	while ((event = monitor_next(monitor, due, &record)) < MONITOR_EXIT) {
		if (event == MONITOR_RECORD) {
			monitor->counted += record->type == VARWATCH_RECORD_SNAPSHOT;
			monitor_output(monitor, record);
		} else {
			due = take_snapshot(monitor) ? next_time(&schedule, due) : NEVER;
		}
	}
	while ((record = monitor_pending(monitor)))
		monitor_output(monitor, record);
	return monitor_close(monitor);
}
