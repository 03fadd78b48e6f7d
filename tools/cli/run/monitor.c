// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "backlog.h"
#include "base/util.h"
#include "exec.h"
#include "monitor.h"
#include "peers.h"

/* How long an ending may take, should the reader of the only output be stuck. */
#define ENDING_SECONDS	60

static struct monitor the_monitor;
static volatile sig_atomic_t signalled, wants_reload;
static sigset_t caught_signals;

static void request_end(int signal)
{
	if (!signalled && !output_is_saved(&the_monitor.options->output))
		alarm(ENDING_SECONDS);
	signalled = signal;
}

static void request_reload(int signal)
{
	wants_reload = signal;
}

void monitor_catch_reload(void)
{
	struct sigaction action = { .sa_handler = request_reload, .sa_flags = SA_RESTART };

	sigaction(SIGUSR1, &action, NULL);
	sigaddset(&caught_signals, SIGUSR1);
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = request_end, .sa_flags = SA_RESTART };
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction old;

		sigaction(signals[i], NULL, &old);
		if (signals[i] == SIGHUP && old.sa_handler == SIG_IGN)
			continue;	/* under nohup */
		sigaction(signals[i], &action, NULL);
		sigaddset(&caught_signals, signals[i]);
	}
	/* These become errors of the write, so that there is a message and a clean end. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* The session goes first: a held thread could not act on SIGTERM. */
static void close_session_and_target(void)
{
	varwatch_close(the_monitor.session);
	the_monitor.session = NULL;
	target_close(&the_monitor.target);
}

struct monitor *monitor_open(const struct options *options)
{
	struct monitor *monitor = &the_monitor;
	const int features = varwatch_features();

	monitor->options = options;
	monitor->input = -1;
	monitor->attr = options->session;
	if (features > 0 && features & VARWATCH_HAS_CAUSES)
		monitor->attr.flags |= VARWATCH_S_CAUSES;
	/* The small recorder leaves causes to the host, which needs a capture. */
	monitor->wants_peers = output_is_saved(&options->output) ||
			       (WITH_DWARF && !options->output.brief);
	atexit(close_session_and_target);
	/* Before the session exists, so that the waiting child does not keep it open. */
	if (options->program)
		target_fork(&monitor->target, options->program);
	if (varwatch_open(&monitor->session, &monitor->attr))
		die(EXIT_FAILURE, "cannot open a session: %s", varwatch_error());
	if (options->pid)
		target_attach(&monitor->target, options->pid);
	return monitor;
}

void monitor_start(struct monitor *monitor)
{
	uint64_t duration_ns = monitor->options->duration_ns;

	catch_signals();
	monitor->output = output_open(&monitor->options->output);
	if (!monitor->output)
		exit(EXIT_FAILURE);
	output_add_session(monitor->output, monitor->session);
	monitor->end_ns = duration_ns ? monotonic_ns() + duration_ns : NEVER;
}

void monitor_check(const struct monitor *monitor, int result, const char *action)
{
	if (result < 0)
		die(EXIT_FAILURE, "cannot %s process %d: %s", action, monitor->target.pid,
		    varwatch_error());
}

bool monitor_count_reached(const struct monitor *monitor)
{
	return monitor->options->count && monitor->counted >= monitor->options->count;
}

const struct varwatch_record *read_record(struct varwatch_session *session)
{
	const struct varwatch_record *record;

	if (varwatch_read(session, &record, 0) < 0)
		die(EXIT_FAILURE, "cannot read records: %s", varwatch_error());
	return record;
}

const struct varwatch_record *monitor_read(struct monitor *monitor)
{
	return read_record(monitor->session);
}

const struct varwatch_record *monitor_pending(struct monitor *monitor)
{
	return monitor_count_reached(monitor) ? NULL : monitor_read(monitor);
}

/* Returns whether there is input. */
static bool sleep_for(struct monitor *monitor, uint64_t ns)
{
	enum { INPUT, TARGET, SESSION, BACKLOG, EXEC = BACKLOG + BACKLOG_FDS,
	       MORE = EXEC + EXEC_FDS };
	const size_t count = MORE + monitor->nr_more_fds;
	struct pollfd *fds = xcalloc(count, sizeof(*fds));
	struct timespec timeout = { .tv_sec = ns / NSEC_PER_SEC, .tv_nsec = ns % NSEC_PER_SEC };
	bool forever = ns / NSEC_PER_SEC > INT32_MAX;
	bool has_input;
	sigset_t mask;

	fds[INPUT].fd = monitor->input;
	fds[TARGET].fd = monitor->target.pid ? monitor->target.pidfd : -1;
	fds[SESSION].fd = varwatch_fd(monitor->session);
	for (size_t i = 0; i < count; i++) {
		fds[i].events = POLLIN;
		if (i >= MORE)
			fds[i].fd = monitor->more_fds[i - MORE];
	}
	backlog_poll_fds(fds + BACKLOG);
	exec_poll_fds(fds + EXEC);
	/* A signal between the test and the sleep must not be slept through. */
	sigprocmask(SIG_BLOCK, &caught_signals, &mask);
	if (!signalled && !wants_reload &&
	    ppoll(fds, count, forever ? NULL : &timeout, &mask) < 0 && errno != EINTR)
		die(EXIT_FAILURE, "cannot wait for records: %s", strerror(errno));
	sigprocmask(SIG_SETMASK, &mask, NULL);
	backlog_flush();
	exec_continue();
	monitor->exited = fds[TARGET].revents;
	has_input = fds[INPUT].revents;
	for (size_t i = MORE; i < count; i++)
		has_input |= fds[i].revents;
	free(fds);
	return has_input;
}

enum monitor_event monitor_next(struct monitor *monitor, uint64_t wake_ns,
				const struct varwatch_record **record)
{
	for (;;) {
		uint64_t now = monotonic_ns();

		if (signalled || now >= monitor->end_ns || monitor_count_reached(monitor))
			return MONITOR_END;
		if (wants_reload) {
			wants_reload = 0;
			return MONITOR_RELOAD;
		}
		*record = monitor_pending(monitor);
		if (*record)
			return MONITOR_RECORD;
		if (monitor->exited) {
			monitor->exited = false;
			return MONITOR_EXIT;
		}
		if (wake_ns > monitor->end_ns)
			wake_ns = monitor->end_ns;
		if (sleep_for(monitor, wake_ns > now ? wake_ns - now : 0))
			return MONITOR_INPUT;
		if (!monitor->exited && wake_ns < monitor->end_ns && monotonic_ns() >= wake_ns)
			return MONITOR_TIMEOUT;
	}
}

void monitor_revoked(struct monitor *monitor, pid_t pid)
{
	notice("process %d has changed its credentials or made itself undumpable; run as root",
	       pid);
	monitor->failed = true;
	if (monitor->options->pid && pid == monitor->target.pid)
		monitor->end_ns = 0;
}

struct varwatch_record *monitor_complete(struct monitor *monitor,
					 const struct varwatch_record *record)
{
	struct varwatch_record *fuller = NULL;

	if (monitor->wants_peers &&
	    (record->type == VARWATCH_RECORD_TRIGGER || record->type == VARWATCH_RECORD_SNAPSHOT))
		fuller = add_peers(record, &monitor->attr);
	return fuller ?: memcpy(xmalloc(record->size), record, record->size);
}

void monitor_linger(struct monitor *monitor, uint64_t until_ns)
{
	struct pollfd gone = { monitor->target.pid ? monitor->target.pidfd : -1, POLLIN, 0 };
	const uint64_t now = monotonic_ns();

	if (until_ns > monitor->end_ns)
		until_ns = monitor->end_ns;
	if (!signalled && until_ns > now)
		poll(&gone, 1, (until_ns - now) / NSEC_PER_MSEC + 1);
}

void monitor_output(struct monitor *monitor, const struct varwatch_record *record)
{
	struct varwatch_record *complete = monitor_complete(monitor, record);
	struct varwatch_state state;

	if (output_record(monitor->output, complete))
		exit(EXIT_FAILURE);
	free(complete);
	if (record->type == VARWATCH_RECORD_WATCH_STATE &&
	    (!monitor->target.pid || record->pid == monitor->target.pid) &&
	    varwatch_find_section(record, VARWATCH_SECTION_STATE, &state, sizeof(state)) &&
	    state.reason == VARWATCH_END_REVOKED)
		monitor_revoked(monitor, record->pid);
}

void monitor_add_totals(struct monitor *monitor, struct varwatch_session *session)
{
	struct varwatch_totals totals, *sum = &monitor->more;

	if (varwatch_get_totals(session, &totals))
		die(EXIT_FAILURE, "cannot read the totals: %s", varwatch_error());
	sum->counts.samples += totals.counts.samples;
	sum->counts.unreadable += totals.counts.unreadable;
	sum->counts.overruns += totals.counts.overruns;
	sum->counts.triggers += totals.counts.triggers;
	sum->counts.suppressed += totals.counts.suppressed;
	sum->lost += totals.lost;
	sum->lost_triggers += totals.lost_triggers;
}

int monitor_close(struct monitor *monitor)
{
	int err;

	monitor_add_totals(monitor, monitor->session);
	close_session_and_target();
	err = output_summary(monitor->output, &monitor->more, signalled ? 0 : monitor->end_ns);
	if (monitor->more.lost)
		notice("records were lost because the buffer was full; raise --buffer");
	err |= output_close(monitor->output);
	return err || monitor->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
