// SPDX-License-Identifier: GPL-2.0
/* varwatch watch: its options and its loop. watches.c does the arming. */
#include <ctype.h>
#include <signal.h>
#include <strings.h>

#include "commands.h"
#include "live.h"
#include "units.h"
#include "util.h"
#include "watches.h"

#define DEFAULT_HISTORY	64

/* Pointers are mostly set soon after the start, so the first retries come fast. */
#define FIRST_RETRY_NS	NSEC_PER_MSEC
#define LAST_RETRY_NS	(100 * NSEC_PER_MSEC)
#define SEARCH_NS	(250 * NSEC_PER_MSEC)

struct watcher {
	struct options options;
	struct cond_list parsed;
	struct watches watches;
	const char *name;	/* of the process, from --name */
	uint64_t retry_gap_ns;
	uint64_t retry_ns;	/* when to look again for what is awaited */
	uint64_t live_ns;
};

enum {
	OPT_HISTORY = OPT_OWN,
	OPT_HOLDOFF,
	OPT_SIGNAL,
	OPT_NAME,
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
	struct watcher *watcher = data;
	struct varwatch_attr *attr = &watcher->watches.defaults;

	switch (option) {
	case 'w':
		exit_unless_ok(cond_parse(&watcher->parsed, optarg));
		break;
	case 'f':
		exit_unless_ok(cond_parse_file(&watcher->parsed, optarg));
		break;
	case 'i':
		attr->interval_ns = period_option("-i", optarg);
		break;
	case OPT_HISTORY:
		attr->history = number_option("--history", optarg, 0, VARWATCH_MAX_HISTORY);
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
		watcher->name = optarg;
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
	{ "holdoff", required_argument, NULL, OPT_HOLDOFF },
	{ "signal", required_argument, NULL, OPT_SIGNAL },
	{ "name", required_argument, NULL, OPT_NAME },
	{ "repeat", no_argument, NULL, OPT_FLAG | VARWATCH_F_REPEAT },
	{ "oneshot", no_argument, NULL, OPT_FLAG | VARWATCH_F_ONESHOT },
	{ "exact", no_argument, NULL, OPT_FLAG | VARWATCH_F_EXACT },
	{ "dmesg", no_argument, NULL, OPT_FLAG | VARWATCH_F_LOG },
	{ "stop-trace", no_argument, NULL, OPT_FLAG | VARWATCH_F_STOP_TRACE },
	{}
};

static const struct syntax syntax = {
	.usage = "Usage: varwatch watch -w CONDITION [OPTION...] {-p PID | -- PROGRAM [ARG...]}\n",
	.help = LONG_HELP
		("When a condition becomes true, record what every task is doing.\n"
		 "\n"
		 "  -w, --watch CONDITION   'depth > 150', 'depth > 150 for 5ms', 'used > limit',\n"
		 "                          'temp outside 10..80', 'flags & 0x4 != 0',\n"
		 "                          'head - tail >= 900', 'beat unchanged for 200ms',\n"
		 "                          'state changed', 'drops increased by 10 within 1s'\n"
		 "  -f, --file FILE         a condition on each line; # starts a comment\n"
		 "  -i, --interval TIME     between samples (1ms)\n"
		 "      --history N         samples that a trigger carries (64, at most 4096)\n"
		 "      --holdoff TIME      least time between a watch's triggers (1s; 0 for none)\n"
		 "      --repeat            fire after every hold-off while it stays true\n"
		 "      --oneshot           each watch ends after its first trigger\n"
		 "      --exact             test every store, and name the writer (x86)\n"
		 "      --signal SIG        then signal the target: STOP for gdb, ABRT for a core\n"
		 "      --dmesg             also report to the kernel log\n"
		 "      --stop-trace        also stop the ftrace buffer\n"
		 "      --name NAME         as the target: wait for a process of this name, and\n"
		 "                          attach again whenever it restarts\n"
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

static void check_options(const struct watcher *watcher)
{
	const struct options *options = &watcher->options;
	uint32_t flags = watcher->watches.defaults.flags;

	if (!watcher->parsed.count)
		die(EXIT_USAGE, "no condition; add one such as -w 'depth > 150', or -f FILE");
	if (!watcher->name)
		require_target(options);
	else if (options->pid || options->program)
		die(EXIT_USAGE, "give one target: -p PID, --name NAME or -- PROGRAM");
	if (flags & VARWATCH_F_REPEAT && flags & VARWATCH_F_ONESHOT)
		die(EXIT_USAGE, "give --repeat or --oneshot, not both");
	if (options->program) {
		char *path = find_program(options->program[0]);

		exit_unless_ok(cond_check_program(&watcher->parsed, path));
		free(path);
	}
}

/* Returns false if a process that was found by name has gone again. */
static bool attach(struct watcher *watcher)
{
	struct target *target = &watcher->watches.monitor->target;
	struct cond_target *program;

	program = target->program ? target_stop_at_main(target) : cond_target_open(target->pid);
	if (!program && (!watcher->name || !target_has_exited(target)))
		exit(EXIT_FAILURE);
	if (!program) {
		target_close(target);
		return false;
	}
	watches_attach(&watcher->watches, program);
	watcher->retry_gap_ns = FIRST_RETRY_NS;
	watcher->retry_ns = 0;
	return true;
}

static void detach(struct watcher *watcher)
{
	struct monitor *monitor = watcher->watches.monitor;

	if (watcher->watches.locals.count)
		varwatch_subscribe(monitor->session, monitor->target.pid, 0, 0);
	watches_detach(&watcher->watches);
}

static void wait_for_name(struct watcher *watcher)
{
	struct monitor *monitor = watcher->watches.monitor;

	target_close(&monitor->target);
	monitor->exited = false;
	watcher->retry_ns = 0;
	notice("waiting for a process named '%s'", watcher->name);
}

static bool is_awaiting(const struct watcher *watcher)
{
	return !watcher->watches.monitor->target.pid || watches_are_pending(&watcher->watches);
}

static void retry(struct watcher *watcher)
{
	struct target *target = &watcher->watches.monitor->target;

	if (target->pid) {
		watches_retry(&watcher->watches);
		watcher->retry_ns = monotonic_ns() + watcher->retry_gap_ns;
		watcher->retry_gap_ns += watcher->retry_gap_ns / 4;
		if (watcher->retry_gap_ns > LAST_RETRY_NS)
			watcher->retry_gap_ns = LAST_RETRY_NS;
	} else if (target_find(target, watcher->name) && attach(watcher)) {
		watches_announce(&watcher->watches);
	} else {
		watcher->retry_ns = monotonic_ns() + SEARCH_NS;
	}
}

static void handle_state(struct watcher *watcher, const struct varwatch_record *record)
{
	struct varwatch_state state = {};

	varwatch_find_section(record, VARWATCH_SECTION_STATE, &state, sizeof(state));
	if (state.state != VARWATCH_STATE_ENDED)
		return;
	if (state.id) {
		watches_ended(&watcher->watches, state.id);
		return;
	}
	detach(watcher);
	if (state.reason == VARWATCH_END_EXEC && watcher->name)
		wait_for_name(watcher);
}

static void handle_record(struct watcher *watcher, const struct varwatch_record *record)
{
	struct monitor *monitor = watcher->watches.monitor;
	struct varwatch_thread thread = {};

	varwatch_find_section(record, VARWATCH_SECTION_THREAD, &thread, sizeof(thread));
	switch (record->type) {
	case VARWATCH_RECORD_THREAD_START:
		watches_thread_started(&watcher->watches, &thread);
		if (thread.flags & VARWATCH_THREAD_HELD)
			varwatch_release(monitor->session, thread.tid);
		return;
	case VARWATCH_RECORD_THREAD_EXIT:
		watches_thread_exited(&watcher->watches, thread.tid);
		return;
	}
	monitor->counted += record->type == VARWATCH_RECORD_TRIGGER;
	monitor_output(monitor, record);
	if (record->type == VARWATCH_RECORD_WATCH_STATE && record->pid == monitor->target.pid)
		handle_state(watcher, record);
}

static void start(struct watcher *watcher)
{
	struct monitor *monitor = watcher->watches.monitor;
	const struct varwatch_record *record;

	if (watcher->name) {
		monitor_start(monitor);
		wait_for_name(watcher);
		return;
	}
	attach(watcher);
	monitor_start(monitor);
	watches_announce(&watcher->watches);
	/* The first thread's own variables too are armed before main() runs. */
	while (monitor->target.traced && watcher->watches.locals.count &&
	       !watcher->watches.threads.count && (record = monitor_pending(monitor)))
		handle_record(watcher, record);
	target_resume(&monitor->target);
}

static void run(struct watcher *watcher)
{
	struct monitor *monitor = watcher->watches.monitor;
	const struct varwatch_record *record;

	/* A process given by pid is of no interest once its last watch has ended. */
	while (!watcher->options.pid || watches_remain(&watcher->watches)) {
		uint64_t wake_ns = watcher->live_ns;

		if (is_awaiting(watcher) && watcher->retry_ns < wake_ns)
			wake_ns = watcher->retry_ns;
		switch (monitor_next(monitor, wake_ns, &record)) {
		case MONITOR_RECORD:
			handle_record(watcher, record);
			break;
		case MONITOR_EXIT:
			if (!watcher->name)
				return;
			detach(watcher);
			wait_for_name(watcher);
			break;
		case MONITOR_END:
			return;
		default:
			break;
		}
		if (is_awaiting(watcher) && monotonic_ns() >= watcher->retry_ns)
			retry(watcher);
		if (HAS_LIVE_VIEW && monotonic_ns() >= watcher->live_ns)
			watcher->live_ns = live_update(&watcher->watches);
	}
}

/* Removal waits for a snapshot under way, so no trigger that has fired is lost. */
static void stop(struct watcher *watcher)
{
	struct monitor *monitor = watcher->watches.monitor;
	const struct varwatch_record *record;

	live_close();
	watcher->name = NULL;
	if (watcher->watches.locals.count)
		varwatch_subscribe(monitor->session, monitor->target.pid, 0, 0);
	varwatch_remove_all(monitor->session);
	while ((record = monitor_pending(monitor)))
		if (record->type != VARWATCH_RECORD_THREAD_START)
			handle_record(watcher, record);
	watches_detach(&watcher->watches);
}

int cmd_watch(int argc, char **argv)
{
	static struct watcher watcher;
	struct output_options *output = &watcher.options.output;
	struct watches *watches = &watcher.watches;

	watches->parsed = &watcher.parsed;
	watches->defaults.interval_ns = NSEC_PER_MSEC;
	watches->defaults.history = DEFAULT_HISTORY;
	parse_options(&watcher.options, &syntax, &watcher, argc, argv);
	check_options(&watcher);

	watches->monitor = monitor_open(&watcher.options);
	start(&watcher);
	watcher.live_ns = NEVER;
	if (HAS_LIVE_VIEW && output->stream && !output->json && live_open())
		watcher.live_ns = 0;
	run(&watcher);
	stop(&watcher);
	cond_list_free(&watcher.parsed);
	return monitor_close(watches->monitor, true);
}
