// SPDX-License-Identifier: GPL-2.0
/* The loop of 'varwatch watch': its processes, and the jobs that come due. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "live.h"
#include "ready.h"
#include "run.h"
#include "waiting.h"
#include "watcher.h"

/* Libraries are mostly loaded soon after the start, so the first retries come fast. */
#define FIRST_RETRY_NS	NSEC_PER_MSEC
#define LAST_RETRY_NS	(100 * NSEC_PER_MSEC)
/* The least time between two recoveries, since losses come in runs */
#define RECOVERY_GAP_NS	(100 * NSEC_PER_MSEC)

struct watches *watcher_find(const struct watcher *watcher, pid_t pid)
{
	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watcher->processes[i]->process.pid == pid)
			return watcher->processes[i];
	return NULL;
}

size_t watcher_count_processes(const struct watcher *watcher, const struct watch_user *user)
{
	size_t count = 0;

	for (size_t i = 0; i < watcher->nr_processes; i++)
		count += watcher->processes[i]->user == user;
	return count;
}

void watcher_retry_soon(struct watcher *watcher)
{
	watcher->retry_gap_ns = FIRST_RETRY_NS;
	watcher->retry_ns = 0;
}

void watcher_add(struct watcher *watcher, struct watches *process)
{
	xpush(watcher->processes, watcher->nr_processes, process);
	watcher_retry_soon(watcher);
}

/* It changes the places of the later processes only. */
static void remove_process(struct watcher *watcher, struct watches *process)
{
	size_t kept = 0;

	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watcher->processes[i] != process)
			watcher->processes[kept++] = watcher->processes[i];
	watcher->nr_processes = kept;
	watcher->was_armed |= process->was_armed || process->idle.count;
	watches_detach(process);
}

void watcher_end_process(struct watcher *watcher, struct watches *process, unsigned int reason)
{
	const pid_t pid = process->process.pid;

	watcher->target_is_exiting = reason == VARWATCH_END_EXIT;
	remove_process(watcher, process);
	if (reason == VARWATCH_END_EXEC)
		members_expect_exec(watcher, pid);
	else if (reason == VARWATCH_END_EXIT)
		members_note_gone(watcher, pid);
	else
		members_remove(watcher, pid);
}

void watcher_report_end(struct watcher *watcher, struct watches *process, unsigned int reason)
{
	const pid_t pid = process->process.pid;

	if (!reason)
		return;
	users_release_for(watcher, process->user, pid);
	if (watches_live(process) && output_ended(watches_output(process), pid, 0, reason))
		exit(EXIT_FAILURE);
	if (reason == VARWATCH_END_REVOKED)
		monitor_revoked(watcher->monitor, pid);
	watcher_end_process(watcher, process, reason);
}

static void check_processes(struct watcher *watcher)
{
	for (size_t i = watcher->nr_processes; i--;) {
		struct watches *process = watcher->processes[i];
		unsigned int reason = watches_check_program(process);

		if (!reason && watcher->plan->is_tolerant && watches_all_failed(process)) {
			attach_report_skipped(process);
			remove_process(watcher, process);
		}
		watcher_report_end(watcher, process, reason);
	}
}

static void update_waiting(struct watcher *watcher)
{
	const struct scope *scope = &watcher->plan->scope;
	const bool is_waiting = (scope->name || scope->cgroup) && !watcher->nr_processes;

	if (is_waiting == watcher->is_waiting)
		return;
	watcher->is_waiting = is_waiting;
	if (is_waiting) {
		watcher->waiting_fd = waiting_announce(scope->name ?: scope->cgroup);
		notice("waiting for a process %s '%s'", scope->name ? "named" : "in cgroup",
		       scope->name ?: scope->cgroup);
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
		watcher_report_end(watcher, watcher->processes[i],
				   watches_recover(watcher->processes[i]));
	if (watcher->plan->follow & VARWATCH_FOLLOW_PROCESSES) {
		members_scan(watcher);
		/* The record of a hold may be among the lost. */
		for (size_t i = 0; i < watcher->nr_members; i++)
			varwatch_release(watcher->members[i].user->session,
					 watcher->members[i].pid);
	}
	/* Most of the time goes to reading records, however many watches there are to ask for. */
	now = monotonic_ns();
	watcher->recovery_ns = now + RECOVERY_GAP_NS + 2 * (now - start_ns);
}

static bool has_members(const struct watcher *watcher, const struct watch_user *user)
{
	for (size_t i = 0; i < watcher->nr_members; i++)
		if (watcher->members[i].user == user)
			return true;
	return watcher_count_processes(watcher, user);
}

/* Closes the other users' sessions that have no process. */
static void close_unused_sessions(struct watcher *watcher)
{
	struct monitor *monitor = watcher->monitor;
	size_t kept = 1;

	for (size_t i = 1; i < watcher->nr_users; i++) {
		struct watch_user *user = watcher->users[i];

		if (has_members(watcher, user)) {
			monitor->more_fds[kept - 1] = varwatch_fd(user->session);
			watcher->users[kept++] = user;
			continue;
		}
		dispatch_rest(watcher, user);
		if (user->nr_ended_ids)
			users_forget_ended_of(user, monitor->output);
		monitor_add_totals(monitor, user->session);
		varwatch_close(user->session);
		free(user->ended_ids);
		free(user);
	}
	watcher->nr_users = kept;
	monitor->nr_more_fds = kept - 1;
}

static void warn_of_min_interval(const struct watch_plan *plan)
{
	const char *path = geteuid() ? "/proc/sys/kernel/varwatch/min_user_interval_ns" :
				       "/proc/sys/kernel/varwatch/min_interval_ns";
	const uint64_t floor = read_labelled_number(path, "", 0);
	char least[UNIT_LEN], asked[UNIT_LEN];

	for (size_t i = 0; i < plan->parsed.count; i++) {
		const struct varwatch_attr attr = plan_attr(plan, plan->parsed.items[i]);

		if (attr.interval_ns >= floor || attr.flags & VARWATCH_F_EXACT)
			continue;
		notice("sampling every %s, not %s: that is the floor in %s",
		       format_time(least, floor), format_time(asked, attr.interval_ns), path);
		return;
	}
}

static void choose_subscription(struct watch_plan *plan)
{
	const int features = varwatch_features();
	struct rlimit files;

	plan->watches_forks = plan->watches_children || plan->scope.name || plan->scope.cgroup;
	plan->is_tolerant = plan->watches_forks;
	if (features & VARWATCH_HAS_CRASHES && !plan->ignores_crashes)
		plan->follow |= VARWATCH_FOLLOW_CRASHES;
	if (features & VARWATCH_HAS_PROCESSES)
		plan->follow |= VARWATCH_FOLLOW_PROCESSES;
	if (!plan->watches_forks)
		return;

	if (!(features & VARWATCH_HAS_PROCESSES))
		die(EXIT_FAILURE, "--children, --name and --cgroup need %s",
		    "a kernel with CONFIG_VARWATCH_PROCESSES=y");
	plan->follow |= VARWATCH_FOLLOW_HOLD_FORK;
	if (plan->watches_children)
		plan->follow |= VARWATCH_FOLLOW_HOLD_EXEC;
	/* Each process takes a few descriptors. */
	if (!prlimit(0, RLIMIT_NOFILE, NULL, &files)) {
		files.rlim_cur = files.rlim_max;
		prlimit(0, RLIMIT_NOFILE, &files, NULL);
	}
}

static void start_on_scope(struct watcher *watcher)
{
	const struct watch_plan *plan = watcher->plan;

	if (scope_discover(&plan->scope, watcher->monitor->session, plan->follow, PROCESS_HOLD_NS))
		die(EXIT_FAILURE, "cannot look for processes: %s", varwatch_error());
	monitor_start(watcher->monitor);
	warn_of_min_interval(plan);
	update_waiting(watcher);
	members_scan(watcher);
}

static void start_on_target(struct watcher *watcher)
{
	struct monitor *monitor = watcher->monitor;
	struct target *target = &monitor->target;
	struct watch_user *user = watcher->users[0];
	struct program *program = target->program ? target_stop_at_main(target) : NULL;
	/* If this fails, attaching says why. */
	const bool is_member = members_add(watcher, target->pid, 0, user, MEMBER_TRIED);
	struct watches *process = watches_attach(watcher->plan, user, target->pid, program, false,
						 NULL);

	if (!is_member)
		die(EXIT_FAILURE, "cannot follow process %d: %s", target->pid, varwatch_error());
	monitor_start(monitor);
	warn_of_min_interval(watcher->plan);
	if (process) {
		watcher_add(watcher, process);
		watches_announce(process);
	}
	/* The first thread's own variables too are armed before main() runs. */
	if (process && target->traced && process->follows_threads)
		watches_list_threads(process);
	if (watcher->plan->follow & VARWATCH_FOLLOW_PROCESSES)
		members_scan(watcher);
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
	uint64_t wake_ns = NEVER, due_ns;

	for (size_t i = 0; i < watcher->nr_users; i++) {
		while ((due_ns = users_release_time(watcher, watcher->users[i])) <= monotonic_ns())
			users_release_oldest(watcher, watcher->users[i]);
		if (due_ns < wake_ns)
			wake_ns = due_ns;
	}
	run_if_due(watcher, watcher->has_lost_records, &watcher->recovery_ns, recover, &wake_ns);
	due_ns = members_run_due(watcher);
	if (due_ns < wake_ns)
		wake_ns = due_ns;
	run_if_due(watcher, needs_retry(watcher), &watcher->retry_ns, retry, &wake_ns);
	run_if_due(watcher, users_have_ended_watches(watcher), &watcher->forget_ns,
		   users_forget_ended, &wake_ns);
	close_unused_sessions(watcher);
	update_waiting(watcher);
	run_if_due(watcher, true, &watcher->live_ns, update_live_view, &wake_ns);
	return wake_ns;
}

/* A process given by pid is of no interest once its last watch has ended. */
static bool has_work(const struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watches_remain(watcher->processes[i]))
			return true;
	return !watcher->monitor->options->pid || watcher->plan->watches_children ||
	       watcher->target_is_exiting;
}

/* The target has exited. Its daemon or one of its children takes its place, if any is left. */
static bool replace_target(struct watcher *watcher)
{
	struct target *target = &watcher->monitor->target;
	const char *program = target->program;
	const struct member *member;

	members_remove(watcher, target->pid);
	if (!members_any(watcher))
		return false;
	target_close(target);
	watcher->target_is_exiting = false;
	/* If that has gone too, its records may tell of a child. */
	while ((member = members_any(watcher)) && !target_try_attach(target, member->pid))
		if (!dispatch_next(watcher, watcher->users[0]))
			members_remove(watcher, member->pid);
	target->program = program;
	return member;
}

/* The users take turns. Returns whether any had a record. */
static bool read_other_users(struct watcher *watcher)
{
	bool any = false;

	for (size_t i = 1; i < watcher->nr_users; i++)
		any |= dispatch_next(watcher, watcher->users[i]);
	return any;
}

static void run(struct watcher *watcher)
{
	const struct varwatch_record *record;
	enum monitor_event event;

	do {
		uint64_t wake_ns = run_jobs(watcher);
		const uint64_t now = monotonic_ns();

		if (!has_work(watcher))
			return;
		if (read_other_users(watcher))
			wake_ns = 0;
		event = monitor_next(watcher->monitor, wake_ns, &record);
		if (event == MONITOR_RECORD)
			dispatch_record(watcher, watcher->users[0], record);
		else if (event == MONITOR_RELOAD)
			reload_conditions(watcher);
		else if (event != MONITOR_END)
			watcher->users[0]->read_ns = now;
	} while (event < MONITOR_EXIT || (event == MONITOR_EXIT && replace_target(watcher)));
}

static void stop(struct watcher *watcher)
{
	if (HAS_LIVE_VIEW)
		live_close();
	watcher->is_stopping = true;
	watcher->plan->follow = 0;
	members_unsubscribe(watcher);
	/* The last trigger of -n still gets its time. */
	for (size_t i = 0; i < watcher->nr_users; i++) {
		struct watch_user *user = watcher->users[i];

		while (user->nr_held) {
			monitor_linger(watcher->monitor, users_release_time(watcher, user));
			users_release_oldest(watcher, user);
		}
	}
	for (size_t i = 0; i < watcher->nr_users; i++)
		dispatch_rest(watcher, watcher->users[i]);
	while (watcher->nr_processes)
		remove_process(watcher, watcher->processes[0]);
	/* What this command has started ends with it. The monitor sees to its target. */
	while (watcher->nr_members) {
		const struct member *member = &watcher->members[--watcher->nr_members];

		if (watcher->monitor->options->program && member->state != MEMBER_BYSTANDER &&
		    !member->gone_ns && member->pid != watcher->monitor->target.pid)
			kill(member->pid, SIGTERM);
	}
	close_unused_sessions(watcher);
}

int run_watcher(struct watch_plan *plan, const struct options *options, int ready_fd)
{
	static struct watcher watcher;
	const bool has_target = options->pid || options->program;
	int status;

	plan->monitor = monitor_open(options);
	monitor_catch_reload();
	choose_subscription(plan);
	watcher.plan = plan;
	watcher.monitor = plan->monitor;
	users_add(&watcher, OWN_USER, plan->monitor->session);
	if (has_target)
		start_on_target(&watcher);
	else
		start_on_scope(&watcher);
	report_ready(ready_fd, options->program);
	watcher.live_ns = NEVER;
	if (HAS_LIVE_VIEW && options->output.stream && !options->output.json &&
	    !options->output.brief && live_open())
		watcher.live_ns = 0;
	run(&watcher);
	stop(&watcher);
	status = monitor_close(watcher.monitor);
	if (has_target && plan->watches_children && !watcher.was_armed) {
		notice("no process had any of the variables, so nothing was watched");
		status = EXIT_USAGE;
	}
	return watcher.has_incident && plan->error_status ? plan->error_status : status;
}
