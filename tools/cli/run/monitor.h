/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A running command: its session, its target and its output, and the loop that
 * waits on them. Signals and a process's exit are global, so there is only one.
 */
#ifndef VARWATCH_RUN_MONITOR_H
#define VARWATCH_RUN_MONITOR_H

#include <varwatch.h>

#include "output.h"
#include "target.h"

#define NEVER	UINT64_MAX

/* What the options that all commands share have asked for */
struct options {
	pid_t pid;
	char **program;
	uint64_t count;		/* 0 for no limit */
	uint64_t duration_ns;	/* likewise */
	uint64_t before_ns;	/* 0 for no timeline */
	uint64_t after_ns;
	struct output_options output;
	struct varwatch_session_attr session;
};

struct monitor {
	const struct options *options;
	struct varwatch_session_attr attr;	/* of its sessions */
	bool wants_peers;	/* each snapshot gets what its tasks wait for; see peers.h */
	struct varwatch_session *session;
	struct output *output;
	struct target target;
	uint64_t end_ns;	/* from -d */
	uint64_t counted;	/* towards -n */
	struct varwatch_totals more;	/* what the summary adds to the totals of @session */
	int *more_fds;		/* of other sessions; they wake the wait as @input does */
	size_t nr_more_fds;
	int input;		/* a descriptor to wait on too, or -1 */
	bool exited;
	bool failed;		/* in part: the command goes on, and then exits with 1 */
};

enum monitor_event {
	MONITOR_RECORD,
	MONITOR_TIMEOUT,
	MONITOR_INPUT,
	MONITOR_RELOAD,	/* SIGUSR1, after monitor_catch_reload() */
	MONITOR_EXIT,	/* of the target, after its last record */
	MONITOR_END,	/* -n, -d or a signal */
};

/*
 * All of these exit on failure, and then terminate a program that was started.
 *
 * monitor_open() opens the session, and attaches to the target or forks it.
 * monitor_start() opens the output and starts the clock. It comes as late as it
 * can, so that a command that is refused leaves no capture behind.
 */
struct monitor *monitor_open(const struct options *options);
void monitor_start(struct monitor *monitor);
void monitor_catch_reload(void);
enum monitor_event monitor_next(struct monitor *monitor, uint64_t wake_ns,
				const struct varwatch_record **record);
/* A record that is there already, or NULL. The last gives none once -n is reached. */
const struct varwatch_record *read_record(struct varwatch_session *session);
const struct varwatch_record *monitor_read(struct monitor *monitor);
const struct varwatch_record *monitor_pending(struct monitor *monitor);
bool monitor_count_reached(const struct monitor *monitor);
/* With the peers, if they are wanted. The caller frees it. */
struct varwatch_record *monitor_complete(struct monitor *monitor,
					 const struct varwatch_record *record);
/* Sleeps until then, unless the command is to end at once. */
void monitor_linger(struct monitor *monitor, uint64_t until_ns);
void monitor_output(struct monitor *monitor, const struct varwatch_record *record);
/* Says that the right to process @pid is lost, as monitor_output() does for such a record. */
void monitor_revoked(struct monitor *monitor, pid_t pid);
/* For a session, other than its own, that is about to be closed */
void monitor_add_totals(struct monitor *monitor, struct varwatch_session *session);
/* Ends the output with the summary. Returns the exit status. */
int monitor_close(struct monitor *monitor);

/* Exits with the library's reason if @result is an error of doing @action to the target. */
void monitor_check(const struct monitor *monitor, int result, const char *action);

#endif
