// SPDX-License-Identifier: GPL-2.0
/* Taking snapshots, once or on a schedule. */
#include <errno.h>

#include "base/util.h"
#include "program/program.h"
#include "run.h"

/* Jitter spans one whole period, so that every phase of the program is as likely. */
static uint64_t next_time(uint64_t period_ns, bool jitter, uint64_t last_ns)
{
	uint64_t gap = period_ns, now = monotonic_ns();

	if (jitter)
		gap = gap / 2 + ((uint64_t)rand() << 31 | rand()) % gap;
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

int run_snapshots(const struct options *options, uint64_t period_ns, bool jitter)
{
	struct monitor *monitor = monitor_open(options);
	const struct varwatch_record *record;
	enum monitor_event event;
	uint64_t due;

	/* A profile is of the target alone, and its schedule must hold. */
	monitor->wants_peers &= !period_ns;
	if (options->program)
		program_close(target_stop_at_main(&monitor->target));
	if (options->before_ns)
		monitor_check(monitor, varwatch_set_timeline(monitor->session, monitor->target.pid,
							     options->before_ns), "record");
	due = monotonic_ns();
	srand(due);
	if (options->before_ns || (options->program && period_ns)) {
		monitor_start(monitor);
		target_resume(&monitor->target);
	} else {
		take_snapshot(monitor);
		monitor_start(monitor);
	}

	due = options->before_ns ? monotonic_ns() + options->before_ns :
				   next_time(period_ns, jitter, due);
	while ((event = monitor_next(monitor, due, &record)) < MONITOR_EXIT) {
		if (event == MONITOR_RECORD) {
			monitor->counted += record->type == VARWATCH_RECORD_SNAPSHOT;
			monitor_output(monitor, record);
		} else {
			due = take_snapshot(monitor) ? next_time(period_ns, jitter, due) : NEVER;
		}
	}
	while ((record = monitor_pending(monitor)))
		monitor_output(monitor, record);
	return monitor_close(monitor);
}
