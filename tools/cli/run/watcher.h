/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of 'varwatch watch' share. */
#ifndef VARWATCH_RUN_WATCHER_H
#define VARWATCH_RUN_WATCHER_H

#include "watches.h"

enum member_state {
	MEMBER_BYSTANDER,	/* a child without --children, which may become the daemon */
	MEMBER_WAITING,		/* for its loader, or for room under a limit */
	MEMBER_TRIED,		/* it is watched, or has been passed over */
};

/* A process whose forks, execs and end the kernel reports */
struct member {
	pid_t pid;
	pid_t parent;		/* its nearest ancestor among the members, or 0 */
	struct watch_user *user;
	enum member_state state;
	bool is_copy;		/* it may be a helper that never runs the loop */
	uint64_t stack_start;	/* the same for forks of one program */
	uint64_t gone_ns;	/* when it was found dead, or 0 */
	uint64_t due_ns;	/* when to look at it again, or NEVER */
};

/* A program's file that has been tried */
struct tried_program {
	uint64_t identity[4];
	uint64_t lacks_until_ns;	/* until then, it is taken to have none of the variables */
};

struct watcher {
	struct watch_plan *plan;
	struct monitor *monitor;
	struct watch_user **users;	/* the command's own first */
	size_t nr_users;
	struct watches **processes;	/* the members that are watched */
	size_t nr_processes;
	struct member *members;
	size_t nr_members;
	struct tried_program *programs;
	size_t nr_programs;
	unsigned int nr_announced_forks;
	bool was_armed;			/* any watch, ever */
	bool has_reported_children;
	bool has_reported_limit;
	bool has_incident;
	bool target_is_exiting;
	bool is_waiting;
	int waiting_fd;
	bool is_stopping;

	/* When each of these is next due */
	uint64_t retry_ns;
	uint64_t recovery_ns;
	uint64_t forget_ns;
	uint64_t live_ns;
	uint64_t retry_gap_ns;
	bool has_lost_records;

	struct varwatch_record last_counted;	/* the head of the trigger that -n counted last */
};

/* watcher.c */
struct watches *watcher_find(const struct watcher *watcher, pid_t pid);
size_t watcher_count_processes(const struct watcher *watcher, const struct watch_user *user);
void watcher_add(struct watcher *watcher, struct watches *process);
/* For an end, if @reason is one, that no record has reported. */
void watcher_report_end(struct watcher *watcher, struct watches *process, unsigned int reason);
void watcher_retry_soon(struct watcher *watcher);
void watcher_end_process(struct watcher *watcher, struct watches *process, unsigned int reason);

/* users.c */
struct watch_user *users_add(struct watcher *watcher, uint32_t uid,
			     struct varwatch_session *session);
/* Opens a session if @uid has none. NULL if it has said why not. */
struct watch_user *users_get(struct watcher *watcher, uid_t uid);
/* When the oldest trigger's wait for --after is over, or NEVER */
uint64_t users_release_time(const struct watcher *watcher, const struct watch_user *user);
void users_release_oldest(struct watcher *watcher, struct watch_user *user);
void users_release_for(struct watcher *watcher, struct watch_user *user, pid_t pid);
bool users_have_ended_watches(const struct watcher *watcher);
void users_forget_ended(struct watcher *watcher);
void users_forget_ended_of(struct watch_user *user, struct output *output);

/* dispatch.c */
void dispatch_record(struct watcher *watcher, struct watch_user *user,
		     const struct varwatch_record *record);
bool dispatch_next(struct watcher *watcher, struct watch_user *user);
void dispatch_rest(struct watcher *watcher, struct watch_user *user);

/* members.c. A pointer to a member lasts until another is added or removed. */
struct member *members_find(const struct watcher *watcher, pid_t pid);
/* Subscribes to the process, and does not watch it yet. NULL if it cannot. */
struct member *members_add(struct watcher *watcher, pid_t pid, pid_t parent,
			   struct watch_user *user, enum member_state state);
/* Its program has ended. It is tried again soon, even if no record of the exec follows. */
void members_expect_exec(struct watcher *watcher, pid_t pid);
void members_remove(struct watcher *watcher, pid_t pid);
/* It is dead. It stays a member until its last records, such as its crash, have been read. */
void members_note_gone(struct watcher *watcher, pid_t pid);
/* Ends every subscription. */
void members_unsubscribe(const struct watcher *watcher);
/* Catches up with /proc: at the start, and after records were lost. */
void members_scan(struct watcher *watcher);
void members_handle(struct watcher *watcher, struct watch_user *user,
		    const struct varwatch_record *record);
/* Returns when to call it again. */
uint64_t members_run_due(struct watcher *watcher);
/* A member that is, or could be, watched; or NULL */
const struct member *members_any(const struct watcher *watcher);

/* attach.c. It watches the member, passes it over, or leaves it waiting. */
void attach_member(struct watcher *watcher, struct member *member, bool is_new_fork);
void attach_report_skipped(const struct watches *process);

/* repeats.c. Returns @record without the hits that say nothing new, for the caller to free. */
struct varwatch_record *drop_repeats(struct watcher *watcher, struct watches *process,
				     const struct varwatch_record *record);

/* reload.c */
void reload_conditions(struct watcher *watcher);

#endif
