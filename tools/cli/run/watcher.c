// SPDX-License-Identifier: GPL-2.0
/* The loop of 'varwatch watch': its processes, their records, and the count of triggers. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "after.h"
#include "base/units.h"
#include "base/util.h"
#include "live.h"
#include "namesakes.h"
#include "ready.h"
#include "record/build.h"
#include "run.h"
#include "waiting.h"

/* Libraries are mostly loaded soon after the start, so the first retries come fast. */
#define FIRST_RETRY_NS	NSEC_PER_MSEC
#define LAST_RETRY_NS	(100 * NSEC_PER_MSEC)
#define SEARCH_NS	(250 * NSEC_PER_MSEC)
/* The least time between two recoveries, since losses come in runs */
#define RECOVERY_GAP_NS	(100 * NSEC_PER_MSEC)
#define FORGET_GAP_NS	NSEC_PER_SEC
/* No trigger is under way for this long. */
#define MAX_LATE_NS	(600 * NSEC_PER_SEC)

struct watcher {
	struct watch_plan *plan;
	struct monitor *monitor;
	struct namesakes namesakes;	/* with --name */
	struct watch_user **users;	/* the command's own first */
	size_t nr_users;
	struct watches **processes;
	size_t nr_processes;
	bool is_waiting;
	int waiting_fd;
	bool is_stopping;

	/* When each of these is next due */
	uint64_t search_ns;
	uint64_t retry_ns;
	uint64_t recovery_ns;
	uint64_t forget_ns;
	uint64_t live_ns;
	uint64_t retry_gap_ns;
	bool has_lost_records;

	struct varwatch_record last_counted;	/* the head of the trigger that -n counted last */
};

static uint64_t release_time(const struct watcher *watcher, const struct watch_user *user)
{
	return user->nr_held ? user->held[0]->time_ns + watcher->monitor->options->after_ns : NEVER;
}

static void release_oldest(struct watcher *watcher, struct watch_user *user)
{
	struct varwatch_record *record = add_aftermath(user->session, user->held[0]);
	struct output *output = watcher->monitor->output;

	free(user->held[0]);
	memmove(user->held, user->held + 1, --user->nr_held * sizeof(*user->held));
	user->triggers_read += count_hits(record);
	output_select_user(output, user->uid);
	if (output_record(output, record))
		exit(EXIT_FAILURE);
	free(record);
}

/* For when there will be no more to add to its triggers */
static void release_for(struct watcher *watcher, const struct watches *process)
{
	struct watch_user *user = process->user;
	size_t count = user->nr_held;

	while (count && user->held[count - 1]->pid != process->process.pid)
		count--;
	while (count--)
		release_oldest(watcher, user);
}

static struct watches *find_process(const struct watcher *watcher, pid_t pid)
{
	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watcher->processes[i]->process.pid == pid)
			return watcher->processes[i];
	return NULL;
}

static void retry_soon(struct watcher *watcher)
{
	watcher->retry_gap_ns = FIRST_RETRY_NS;
	watcher->retry_ns = 0;
}

static void add_process(struct watcher *watcher, struct watches *process)
{
	xpush(watcher->processes, watcher->nr_processes, process);
	retry_soon(watcher);
}

/* It changes the places of the later processes only. */
static void remove_process(struct watcher *watcher, struct watches *process,
			   enum namesake_state state)
{
	size_t kept = 0;

	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watcher->processes[i] != process)
			watcher->processes[kept++] = watcher->processes[i];
	watcher->nr_processes = kept;
	namesakes_set_state(&watcher->namesakes, process->process.pid, state);
	watches_detach(process);
}

static void end_process(struct watcher *watcher, struct watches *process, unsigned int reason)
{
	remove_process(watcher, process,
		       reason == VARWATCH_END_EXEC ? NAMESAKE_NEW : NAMESAKE_SKIPPED);
	if (reason == VARWATCH_END_EXEC)
		watcher->search_ns = 0;
}

/* For an end, if @reason is one, that no record has reported. */
static void report_end(struct watcher *watcher, struct watches *process, unsigned int reason)
{
	const pid_t pid = process->process.pid;

	if (!reason)
		return;
	release_for(watcher, process);
	if (watches_live(process) && output_ended(watches_output(process), pid, 0, reason))
		exit(EXIT_FAILURE);
	if (reason == VARWATCH_END_REVOKED)
		monitor_revoked(watcher->monitor, pid);
	end_process(watcher, process, reason);
}

static void report_skipped(const struct watches *process)
{
	notice("passing over process %d, in which none of the conditions can be watched",
	       process->process.pid);
}

static void check_processes(struct watcher *watcher)
{
	for (size_t i = watcher->nr_processes; i--;) {
		struct watches *process = watcher->processes[i];
		unsigned int reason = watches_check_program(process);

		if (!reason && watcher->plan->by_name && watches_all_failed(process)) {
			report_skipped(process);
			remove_process(watcher, process, NAMESAKE_SKIPPED);
		}
		report_end(watcher, process, reason);
	}
}

static struct watch_user *add_user(struct watcher *watcher, uint32_t uid,
				   struct varwatch_session *session)
{
	struct watch_user *user = xcalloc(1, sizeof(*user));

	user->uid = uid;
	user->session = session;
	xpush(watcher->users, watcher->nr_users, user);
	return user;
}

static struct watch_user *get_user(struct watcher *watcher, uid_t uid)
{
	struct varwatch_session *session;

	if (uid == geteuid())
		return watcher->users[0];
	for (size_t i = 1; i < watcher->nr_users; i++)
		if (watcher->users[i]->uid == uid)
			return watcher->users[i];
	if (!varwatch_open(&session, &watcher->monitor->attr)) {
		output_add_session(watcher->monitor->output, session);
		return add_user(watcher, uid, session);
	}
	notice("cannot open a session for the processes of user %u: %s", uid, varwatch_error());
	return NULL;
}

/* What is wrong with a program is said once, however many processes run it. */
static bool attach_namesake(pid_t pid, uid_t uid, bool is_copy, bool is_known, void *data)
{
	struct watcher *watcher = data;
	struct watch_user *user;
	struct watches *process;

	/* A search can miss a process for a moment, as in the middle of its exec. */
	if (find_process(watcher, pid))
		return true;
	user = get_user(watcher, uid);
	if (!user)
		return false;
	cond_set_quiet(is_known);
	process = watches_attach(watcher->plan, user, pid, NULL, is_copy);
	cond_set_quiet(false);
	if (!process)
		return false;
	if (watches_all_failed(process)) {
		if (!is_known)
			report_skipped(process);
		watches_detach(process);
		return false;
	}
	watches_announce(process);
	add_process(watcher, process);
	return true;
}

static void set_waiting(struct watcher *watcher, bool is_waiting)
{
	if (is_waiting == watcher->is_waiting)
		return;
	watcher->is_waiting = is_waiting;
	if (is_waiting) {
		watcher->waiting_fd = waiting_announce(watcher->namesakes.name);
		notice("waiting for a process named '%s'", watcher->namesakes.name);
	} else if (watcher->waiting_fd >= 0) {
		close(watcher->waiting_fd);
	}
}

static bool needs_retry(const struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watcher->processes[i]->has_new_watches ||
		    watches_pending(watcher->processes[i]))
			return true;
	return false;
}

static void retry(struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watches_pending(watcher->processes[i]))
			watches_retry(watcher->processes[i]);
	check_processes(watcher);
	watcher->retry_ns = monotonic_ns() + watcher->retry_gap_ns;
	watcher->retry_gap_ns += watcher->retry_gap_ns / 4;
	if (watcher->retry_gap_ns > LAST_RETRY_NS)
		watcher->retry_gap_ns = LAST_RETRY_NS;
}

static void recover(struct watcher *watcher)
{
	uint64_t start_ns = monotonic_ns(), now;

	watcher->has_lost_records = false;
	for (size_t i = watcher->nr_processes; i--;)
		report_end(watcher, watcher->processes[i], watches_recover(watcher->processes[i]));
	/* Most of the time goes to reading records, however many watches there are to ask for. */
	now = monotonic_ns();
	watcher->recovery_ns = now + RECOVERY_GAP_NS + 2 * (now - start_ns);
}

/*
 * A trigger can come after the end of its watch, and needs the watch's condition.
 * So that is kept until every trigger that has fired is read or lost. If they
 * fire so often that there is no such moment, it is kept for a long time.
 */
static void forget_ended_of(struct watch_user *user, struct output *output)
{
	const uint64_t now = monotonic_ns();
	struct varwatch_totals totals;
	size_t count;

	if (!varwatch_get_totals(user->session, &totals) &&
	    totals.counts.triggers == user->triggers_read + totals.lost_triggers)
		count = user->nr_ended_ids;
	else if (now - user->old_ids_ns > MAX_LATE_NS)
		count = user->nr_old_ids;
	else
		return;
	output_select_user(output, user->uid);
	for (size_t i = 0; i < count; i++)
		output_forget(output, user->ended_ids[i]);
	user->nr_ended_ids -= count;
	memmove(user->ended_ids, user->ended_ids + count,
		user->nr_ended_ids * sizeof(*user->ended_ids));
	user->nr_old_ids = user->nr_ended_ids;
	user->old_ids_ns = now;
}

static bool has_ended_watches(const struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_users; i++)
		if (watcher->users[i]->nr_ended_ids)
			return true;
	return false;
}

static void forget_ended(struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_users; i++)
		if (watcher->users[i]->nr_ended_ids)
			forget_ended_of(watcher->users[i], watcher->monitor->output);
	watcher->forget_ns = monotonic_ns() + FORGET_GAP_NS;
}

/* Whether an end of all watches is that of an earlier program of the same process */
static bool is_outdated(struct watches *process)
{
	for (size_t i = 0; i < process->armed.count; i++)
		if (!process->armed.items[i].ended)
			return watches_kernel_has(process, &process->armed.items[i]) &&
			       !watches_program_end(process);
	return false;
}

/* The state of a watch that is known to have ended has been reported already. */
static void handle_state(struct watcher *watcher, struct watches *process,
			 const struct varwatch_record *record)
{
	struct varwatch_state state = {};
	struct watch *watch = NULL;

	varwatch_find_section(record, VARWATCH_SECTION_STATE, &state, sizeof(state));
	if (process && state.id)
		watch = watches_find(process, state.id);
	if (state.id ? !watch : !process || is_outdated(process))
		return;
	if (!state.id)
		release_for(watcher, process);
	monitor_output(watcher->monitor, record);
	if (state.state != VARWATCH_STATE_ENDED)
		return;
	if (watch)
		watches_ended(process, watch, state.reason);
	else
		end_process(watcher, process, state.reason);
	if (state.reason == VARWATCH_END_UNMAPPED)
		retry_soon(watcher);
}

static void handle_thread(struct watcher *watcher, struct watch_user *user, struct watches *process,
			  const struct varwatch_record *record)
{
	struct varwatch_thread thread = {};

	varwatch_find_section(record, VARWATCH_SECTION_THREAD, &thread, sizeof(thread));
	if (process && record->type == VARWATCH_RECORD_THREAD_EXIT)
		watches_thread_exited(process, thread.tid);
	else if (process && !watcher->is_stopping)
		watches_thread_started(process, &thread);
	if (thread.flags & VARWATCH_THREAD_HELD)
		varwatch_release(user->session, thread.tid);
}

static size_t count_processes(const struct watcher *watcher, const struct watch_user *user)
{
	size_t count = 0;

	for (size_t i = 0; i < watcher->nr_processes; i++)
		count += watcher->processes[i]->user == user;
	return count;
}

/*
 * The watches that fire in one tick may take several records, which -n counts as
 * one. A stranger's triggers never end the watch on someone else's process.
 */
static void handle_trigger(struct watcher *watcher, struct watch_user *user,
			   const struct varwatch_record *record)
{
	struct monitor *monitor = watcher->monitor;
	const size_t hits = count_hits(record);

	if (record->time_ns != watcher->last_counted.time_ns ||
	    record->pid != watcher->last_counted.pid) {
		if (monitor_count_reached(monitor)) {
			monitor->more.lost_triggers += hits;
			user->triggers_read += hits;
			return;
		}
		if (user->uid == OWN_USER ||
		    count_processes(watcher, user) == watcher->nr_processes) {
			monitor->counted++;
			watcher->last_counted = *record;
		}
	}
	if (!monitor->options->after_ns) {
		user->triggers_read += hits;
		monitor_output(monitor, record);
		return;
	}
	if (user->nr_held == MAX_HELD)
		release_oldest(watcher, user);
	user->held[user->nr_held++] = monitor_complete(monitor, record);
}

static void handle_record(struct watcher *watcher, struct watch_user *user,
			  const struct varwatch_record *record)
{
	struct watches *process = find_process(watcher, record->pid);

	/* It has become another user's with an exec. */
	if (process && process->user != user)
		process = NULL;
	output_select_user(watcher->monitor->output, user->uid);
	switch (record->type) {
	case VARWATCH_RECORD_TRIGGER:
		handle_trigger(watcher, user, record);
		break;
	case VARWATCH_RECORD_WATCH_STATE:
		handle_state(watcher, process, record);
		break;
	case VARWATCH_RECORD_THREAD_START:
	case VARWATCH_RECORD_THREAD_EXIT:
		handle_thread(watcher, user, process, record);
		break;
	default:
		watcher->has_lost_records |= record->type == VARWATCH_RECORD_LOST;
		monitor_output(watcher->monitor, record);
	}
}

/* Once the removal returns, every trigger that has fired is in the buffer or counted as lost. */
static void drain(struct watcher *watcher, struct watch_user *user)
{
	const struct varwatch_record *record;

	while (varwatch_remove_all(user->session) == -EINTR)
		;
	while ((record = read_record(user->session)))
		handle_record(watcher, user, record);
	while (user->nr_held)
		release_oldest(watcher, user);
}

/* Has the monitor wait on the other users' sessions, after closing those that have no process. */
static void close_unused_sessions(struct watcher *watcher)
{
	struct monitor *monitor = watcher->monitor;
	size_t kept = 1;

	monitor->more_fds = xreallocarray(monitor->more_fds, watcher->nr_users, sizeof(int));
	for (size_t i = 1; i < watcher->nr_users; i++) {
		struct watch_user *user = watcher->users[i];

		if (count_processes(watcher, user)) {
			monitor->more_fds[kept - 1] = varwatch_fd(user->session);
			watcher->users[kept++] = user;
			continue;
		}
		drain(watcher, user);
		if (user->nr_ended_ids)
			forget_ended_of(user, monitor->output);
		monitor_add_totals(monitor, user->session);
		varwatch_close(user->session);
		free(user->ended_ids);
		free(user);
	}
	watcher->nr_users = kept;
	monitor->nr_more_fds = kept - 1;
}

static void search(struct watcher *watcher)
{
	check_processes(watcher);
	namesakes_search(&watcher->namesakes);
	close_unused_sessions(watcher);
	set_waiting(watcher, !watcher->nr_processes);
	watcher->search_ns = monotonic_ns() + SEARCH_NS;
}

static void warn_of_min_interval(const struct varwatch_attr *attr)
{
	const char *path = geteuid() ? "/proc/sys/kernel/varwatch/min_user_interval_ns" :
				       "/proc/sys/kernel/varwatch/min_interval_ns";
	const uint64_t floor = read_labelled_number(path, "", 0);
	char least[UNIT_LEN], asked[UNIT_LEN];

	if (attr->interval_ns < floor && !(attr->flags & VARWATCH_F_EXACT))
		notice("sampling every %s, not %s: that is the floor in %s",
		       format_time(least, floor), format_time(asked, attr->interval_ns), path);
}

static void start_by_name(struct watcher *watcher)
{
	struct rlimit files;

	/* Each process takes a few descriptors. */
	if (!prlimit(0, RLIMIT_NOFILE, NULL, &files)) {
		files.rlim_cur = files.rlim_max;
		prlimit(0, RLIMIT_NOFILE, &files, NULL);
	}
	monitor_start(watcher->monitor);
	warn_of_min_interval(&watcher->plan->defaults);
	set_waiting(watcher, true);
}

static void start_on_target(struct watcher *watcher)
{
	struct monitor *monitor = watcher->monitor;
	struct target *target = &monitor->target;
	struct program *program = target->program ? target_stop_at_main(target) : NULL;
	struct watches *process = watches_attach(watcher->plan, watcher->users[0], target->pid,
						 program, false);

	add_process(watcher, process);
	monitor_start(monitor);
	warn_of_min_interval(&watcher->plan->defaults);
	watches_announce(process);
	/* The first thread's own variables too are armed before main() runs. */
	if (target->traced && process->follows_threads)
		watches_list_threads(process);
	target_resume(target);
}

static void run_if_due(struct watcher *watcher, bool needed, const uint64_t *due_ns,
		       void (*job)(struct watcher *), uint64_t *wake_ns)
{
	if (needed && monotonic_ns() >= *due_ns)
		job(watcher);
	if (needed && *due_ns < *wake_ns)
		*wake_ns = *due_ns;
}

static void update_live_view(struct watcher *watcher)
{
	if (HAS_LIVE_VIEW)
		watcher->live_ns = live_update(watcher->plan, watcher->processes,
					       watcher->nr_processes);
}

/* Each job may make work for those after it. Returns when the next is due. */
static uint64_t run_jobs(struct watcher *watcher)
{
	uint64_t wake_ns = NEVER;

	for (size_t i = 0; i < watcher->nr_users; i++) {
		uint64_t due_ns;

		while ((due_ns = release_time(watcher, watcher->users[i])) <= monotonic_ns())
			release_oldest(watcher, watcher->users[i]);
		if (due_ns < wake_ns)
			wake_ns = due_ns;
	}
	run_if_due(watcher, watcher->has_lost_records, &watcher->recovery_ns, recover, &wake_ns);
	run_if_due(watcher, watcher->plan->by_name, &watcher->search_ns, search, &wake_ns);
	run_if_due(watcher, needs_retry(watcher), &watcher->retry_ns, retry, &wake_ns);
	run_if_due(watcher, has_ended_watches(watcher), &watcher->forget_ns, forget_ended,
		   &wake_ns);
	run_if_due(watcher, true, &watcher->live_ns, update_live_view, &wake_ns);
	return wake_ns;
}

/* A process given by pid is of no interest once its last watch has ended. */
static bool has_work(const struct watcher *watcher)
{
	return !watcher->monitor->options->pid ||
	       (watcher->nr_processes && watches_remain(watcher->processes[0]));
}

/* The users take turns. Returns whether any had a record. */
static bool read_other_users(struct watcher *watcher)
{
	bool any = false;

	for (size_t i = 1; i < watcher->nr_users; i++) {
		const struct varwatch_record *record = read_record(watcher->users[i]->session);

		if (record)
			handle_record(watcher, watcher->users[i], record);
		any |= !!record;
	}
	return any;
}

static void run(struct watcher *watcher)
{
	const struct varwatch_record *record;
	enum monitor_event event;

	do {
		uint64_t wake_ns = run_jobs(watcher);

		if (!has_work(watcher))
			return;
		if (read_other_users(watcher))
			wake_ns = 0;
		event = monitor_next(watcher->monitor, wake_ns, &record);
		if (event == MONITOR_RECORD)
			handle_record(watcher, watcher->users[0], record);
	} while (event < MONITOR_EXIT);
}

static void stop(struct watcher *watcher)
{
	if (HAS_LIVE_VIEW)
		live_close();
	watcher->is_stopping = true;
	for (size_t i = 0; i < watcher->nr_processes; i++) {
		const struct watches *process = watcher->processes[i];

		if (process->follows_threads)
			varwatch_subscribe(process->user->session, process->process.pid, 0, 0);
	}
	/* The last trigger of -n still gets its time. */
	for (size_t i = 0; i < watcher->nr_users; i++) {
		while (watcher->users[i]->nr_held) {
			monitor_linger(watcher->monitor, release_time(watcher, watcher->users[i]));
			release_oldest(watcher, watcher->users[i]);
		}
	}
	for (size_t i = 0; i < watcher->nr_users; i++)
		drain(watcher, watcher->users[i]);
	while (watcher->nr_processes)
		remove_process(watcher, watcher->processes[0], NAMESAKE_NEW);
	close_unused_sessions(watcher);
}

int run_watcher(struct watch_plan *plan, const struct options *options, const char *name,
		int ready_fd)
{
	static struct watcher watcher;

	plan->monitor = monitor_open(options);
	plan->by_name = name;
	watcher.plan = plan;
	watcher.monitor = plan->monitor;
	add_user(&watcher, OWN_USER, plan->monitor->session);
	watcher.namesakes = (struct namesakes){
		.name = name, .attach = attach_namesake, .data = &watcher,
	};
	if (name)
		start_by_name(&watcher);
	else
		start_on_target(&watcher);
	report_ready(ready_fd, options->program);
	watcher.live_ns = NEVER;
	if (HAS_LIVE_VIEW && options->output.stream && !options->output.json &&
	    !options->output.brief && live_open())
		watcher.live_ns = 0;
	run(&watcher);
	stop(&watcher);
	return monitor_close(watcher.monitor);
}
