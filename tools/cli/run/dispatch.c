// SPDX-License-Identifier: GPL-2.0
/* What 'varwatch watch' does with each record, and the count of triggers. */
#include <errno.h>

#include "base/util.h"
#include "record/build.h"
#include "watcher.h"

/* Whether an end of all watches is that of an earlier program of the same process */
static bool is_outdated(struct watches *process, unsigned int reason)
{
	for (size_t i = 0; i < process->armed.count; i++)
		if (!process->armed.items[i].ended)
			return watches_kernel_has(process, &process->armed.items[i]) &&
			       !watches_program_end(process);
	return reason == VARWATCH_END_EXEC && !watches_program_end(process);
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
	if (!process && state.reason == VARWATCH_END_REVOKED)
		members_remove(watcher, record->pid);
	if (state.id ? !watch : !process || is_outdated(process, state.reason))
		return;
	if (!state.id)
		users_release_for(watcher, process->user, record->pid);
	monitor_output(watcher->monitor, record);
	if (state.state != VARWATCH_STATE_ENDED)
		return;
	if (watch)
		watches_ended(process, watch, state.reason);
	else
		watcher_end_process(watcher, process, state.reason);
	if (state.reason == VARWATCH_END_UNMAPPED)
		watcher_retry_soon(watcher);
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
	/* Otherwise the hold has gone with the watches, and the thread may be in another. */
	if (thread.flags & VARWATCH_THREAD_HELD && process)
		varwatch_release(user->session, thread.tid);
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
			output_pass_over(monitor->output, record);
			return;
		}
		if (user->uid == OWN_USER ||
		    watcher_count_processes(watcher, user) == watcher->nr_processes) {
			monitor->counted++;
			watcher->last_counted = *record;
		}
	}
	watcher->has_incident = true;
	if (!monitor->options->after_ns) {
		user->triggers_read += hits;
		monitor_output(monitor, record);
		return;
	}
	if (user->nr_held == MAX_HELD)
		users_release_oldest(watcher, user);
	user->held[user->nr_held++] = monitor_complete(monitor, record);
}

/* A repeat counts as an edge that came during a hold-off. */
static void handle_trigger_of_many(struct watcher *watcher, struct watches *process,
				   const struct varwatch_record *record)
{
	struct varwatch_record *news = drop_repeats(watcher, process, record);
	const size_t repeats = count_hits(record) - count_hits(news);

	process->user->triggers_read += repeats;
	watcher->monitor->more.counts.triggers -= repeats;
	watcher->monitor->more.counts.suppressed += repeats;
	if (count_hits(news))
		handle_trigger(watcher, process->user, news);
	if (repeats)
		output_pass_over(watcher->monitor->output, record);
	free(news);
}

static void handle_crash(struct watcher *watcher, struct watch_user *user,
			 const struct varwatch_record *record)
{
	const struct member *member = members_find(watcher, record->pid);

	if (!member || member->state == MEMBER_BYSTANDER || member->user != user ||
	    monitor_count_reached(watcher->monitor)) {
		output_pass_over(watcher->monitor->output, record);
		return;
	}
	users_release_for(watcher, user, record->pid);
	watcher->has_incident = true;
	monitor_output(watcher->monitor, record);
}

void dispatch_record(struct watcher *watcher, struct watch_user *user,
		     const struct varwatch_record *record)
{
	struct watches *process = watcher_find(watcher, record->pid);

	if (record->time_ns > user->read_ns)
		user->read_ns = record->time_ns;
	/* It has become another user's with an exec. */
	if (process && process->user != user)
		process = NULL;
	output_select_user(watcher->monitor->output, user->uid);
	switch (record->type) {
	case VARWATCH_RECORD_TRIGGER:
		if (process && watcher->plan->is_tolerant)
			handle_trigger_of_many(watcher, process, record);
		else
			handle_trigger(watcher, user, record);
		break;
	case VARWATCH_RECORD_CRASH:
		handle_crash(watcher, user, record);
		break;
	case VARWATCH_RECORD_PROCESS:
		members_handle(watcher, user, record);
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

/* Returns false if no record is waiting. */
bool dispatch_next(struct watcher *watcher, struct watch_user *user)
{
	const uint64_t now = monotonic_ns();
	const struct varwatch_record *record = read_record(user->session);

	if (record)
		dispatch_record(watcher, user, record);
	else
		user->read_ns = now;
	return record;
}

/* Once the removal returns, every trigger that has fired is in the buffer or counted as lost. */
void dispatch_rest(struct watcher *watcher, struct watch_user *user)
{
	while (varwatch_remove_all(user->session) == -EINTR)
		;
	while (dispatch_next(watcher, user))
		;
	while (user->nr_held)
		users_release_oldest(watcher, user);
}
