// SPDX-License-Identifier: GPL-2.0
/* Each user's session, with its triggers that wait for --after and its watches that have ended. */
#include <unistd.h>

#include "after.h"
#include "base/util.h"
#include "record/build.h"
#include "watcher.h"

#define FORGET_GAP_NS	NSEC_PER_SEC
/* No trigger is under way for this long. */
#define MAX_LATE_NS	(600 * NSEC_PER_SEC)

struct watch_user *users_add(struct watcher *watcher, uint32_t uid,
			     struct varwatch_session *session)
{
	struct watch_user *user = xcalloc(1, sizeof(*user));

	user->uid = uid;
	user->session = session;
	xpush(watcher->users, watcher->nr_users, user);
	return user;
}

struct watch_user *users_get(struct watcher *watcher, uid_t uid)
{
	struct varwatch_session *session;

	if (uid == geteuid())
		return watcher->users[0];
	for (size_t i = 1; i < watcher->nr_users; i++)
		if (watcher->users[i]->uid == uid)
			return watcher->users[i];
	if (!varwatch_open(&session, &watcher->monitor->attr)) {
		output_add_session(watcher->monitor->output, session);
		xpush(watcher->monitor->more_fds, watcher->monitor->nr_more_fds,
		      varwatch_fd(session));
		return users_add(watcher, uid, session);
	}
	notice("cannot open a session for the processes of user %u: %s", uid, varwatch_error());
	return NULL;
}

uint64_t users_release_time(const struct watcher *watcher, const struct watch_user *user)
{
	return user->nr_held ? user->held[0]->time_ns + watcher->monitor->options->after_ns : NEVER;
}

void users_release_oldest(struct watcher *watcher, struct watch_user *user)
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
void users_release_for(struct watcher *watcher, struct watch_user *user, pid_t pid)
{
	size_t count = user->nr_held;

	while (count && user->held[count - 1]->pid != pid)
		count--;
	while (count--)
		users_release_oldest(watcher, user);
}

/*
 * A trigger can come after the end of its watch, and needs the watch's condition.
 * So that is kept until every trigger that has fired, and any crash, is read or lost.
 * If they fire so often that there is no such moment, it is kept for a long time.
 */
void users_forget_ended_of(struct watch_user *user, struct output *output)
{
	const uint64_t now = monotonic_ns();
	struct varwatch_totals totals;
	size_t count;

	if (user->read_ns >= user->gone_ns && !varwatch_get_totals(user->session, &totals) &&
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

bool users_have_ended_watches(const struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_users; i++)
		if (watcher->users[i]->nr_ended_ids)
			return true;
	return false;
}

void users_forget_ended(struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_users; i++)
		if (watcher->users[i]->nr_ended_ids)
			users_forget_ended_of(watcher->users[i], watcher->monitor->output);
	watcher->forget_ns = monotonic_ns() + FORGET_GAP_NS;
}
