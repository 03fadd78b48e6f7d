// SPDX-License-Identifier: GPL-2.0
/* varwatch stacks */
#include <errno.h>

#include "commands.h"
#include "monitor.h"
#include "units.h"
#include "util.h"

/* Rows of text wait for the end, to form one table after the program's own output. */
#define MAX_WAITING_ROWS	4096

struct survey {
	struct monitor *monitor;
	uint64_t limit;
	uint32_t limit_flags;
	uint32_t follow_flags;
	struct varwatch_record *rows[MAX_WAITING_ROWS];
	size_t nr_rows;
	size_t nr_shown;
	int error;		/* of the last thread that could not be read */
};

enum { OPT_LIMIT = OPT_OWN, OPT_TRAP, OPT_CHILDREN };

static void take_option(int option, void *data)
{
	struct survey *survey = data;

	if (option == OPT_TRAP) {
		survey->limit_flags |= VARWATCH_LIMIT_TRAP;
	} else if (option == OPT_CHILDREN) {
		survey->follow_flags |= VARWATCH_FOLLOW_CHILDREN;
	} else {
		survey->limit = size_option("--limit", optarg);
		if (survey->limit < 1024)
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

static const struct syntax syntax = {
	.usage = "Usage: varwatch stacks [OPTION...] [-p PID | -- PROGRAM [ARG...]]\n",
	.help = LONG_HELP
		("Show each thread's stack: its size, its use and its peak. With a PROGRAM,\n"
		 "--limit or -d, follow the target and include the threads that exit.\n"
		 "\n"
		 "      --limit SIZE        record the call chain of a thread that goes this deep\n"
		 "      --trap              and send it SIGTRAP, for a debugger or a core\n"
		 "      --children          also measure the processes that it forks\n"
		 "  -n, --count N           end after the limit is reached N times\n"),
	.examples = LONG_HELP
		("  varwatch stacks -- ./server\n"
		 "  varwatch stacks --limit 96K -p $(pidof server)\n"),
	.letters = "",
	.names = names,
	.take = take_option,
};

static void show_thread(pid_t tid, void *data)
{
	struct survey *survey = data;
	struct varwatch_stack stack;
	int err = varwatch_get_stack(tid, &stack);

	if (err) {
		survey->error = err;
		return;
	}
	if (output_stack(survey->monitor->output, &stack))
		exit(EXIT_FAILURE);
	survey->nr_shown++;
}

static void show_process(pid_t pid, void *data)
{
	char threads[32];

	snprintf(threads, sizeof(threads), "/proc/%d/task", pid);
	visit_ids(threads, show_thread, data);
}

static void show_present(struct survey *survey)
{
	struct monitor *monitor = survey->monitor;

	monitor_start(monitor);
	if (!monitor->target.pid) {
		visit_ids("/proc", show_process, survey);
		if (!survey->nr_shown)
			die(EXIT_FAILURE, "cannot read any stack: %s",
			    survey->error ? varwatch_error() : "is /proc mounted?");
		return;
	}
	show_process(monitor->target.pid, survey);
	if (!survey->nr_shown)
		monitor_check(monitor, survey->error, "read the stacks of");
}

static void show_rows(struct survey *survey)
{
	for (size_t i = 0; i < survey->nr_rows; i++) {
		monitor_output(survey->monitor, survey->rows[i]);
		free(survey->rows[i]);
	}
	survey->nr_rows = 0;
}

static void show_record(struct survey *survey, const struct varwatch_record *record)
{
	struct monitor *monitor = survey->monitor;

	if (record->type == VARWATCH_RECORD_STACK && !monitor->options->output.json) {
		if (survey->nr_rows == MAX_WAITING_ROWS)
			show_rows(survey);
		survey->rows[survey->nr_rows] = xmalloc(record->size);
		memcpy(survey->rows[survey->nr_rows++], record, record->size);
		return;
	}
	monitor->counted += record->type == VARWATCH_RECORD_STACK_LIMIT;
	monitor_output(monitor, record);
}

static void follow(struct survey *survey)
{
	struct monitor *monitor = survey->monitor;
	const struct varwatch_record *record;
	struct target *target = &monitor->target;
	enum monitor_event event;

	if (target->program)
		target_stop_at_exec(target);
	monitor_check(monitor, varwatch_subscribe(monitor->session, target->pid,
						  survey->follow_flags, 0), "follow");
	if (survey->limit)
		monitor_check(monitor, varwatch_limit_stacks(monitor->session, target->pid,
							     survey->limit, survey->limit_flags),
			      "limit the stacks of");
	monitor_start(monitor);
	if (!target->program)
		notice("following the stacks of process %d", target->pid);
	target_resume(target);

	while ((event = monitor_next(monitor, NEVER, &record)) == MONITOR_RECORD)
		show_record(survey, record);

	/* The threads that are left are read as they are, and not again as they exit. */
	varwatch_subscribe(monitor->session, target->pid, 0, 0);
	varwatch_limit_stacks(monitor->session, target->pid, 0, 0);
	while ((record = monitor_pending(monitor)))
		show_record(survey, record);
	show_rows(survey);
	if (event == MONITOR_END)
		show_process(target->pid, survey);
}

int cmd_stacks(int argc, char **argv)
{
	static struct survey survey;
	struct options options;
	bool follows;

	survey.follow_flags = VARWATCH_FOLLOW_STACKS;
	parse_options(&options, &syntax, &survey, argc, argv);
	if (!survey.limit && (survey.limit_flags || options.count))
		die(EXIT_USAGE,
		    "%s is about a limit; add --limit SIZE", options.count ? "-n" : "--trap");
	if (survey.limit && !options.pid && !options.program)
		die(EXIT_USAGE,
		    "--limit needs -p PID or -- PROGRAM; for the whole system see /sys/kernel/stackmon/");
	follows = options.program || survey.limit || options.duration_ns ||
		  survey.follow_flags & VARWATCH_FOLLOW_CHILDREN;
	if (follows)
		require_target(&options);

	survey.monitor = monitor_open(&options);
	if (follows)
		follow(&survey);
	else
		show_present(&survey);
	return monitor_close(survey.monitor);
}
