// SPDX-License-Identifier: GPL-2.0
/*
 * Which processes 'varwatch watch' covers, as they fork, exec and exit.
 *
 * The kernel reports each step of a member, and holds it meanwhile if it is to get watches.
 * Records can be lost and a scan can overtake them, so a step may be seen twice.
 */
#include <errno.h>
#include <unistd.h>

#include "base/util.h"
#include "watcher.h"

/* A child that lives this long beside its parent is no step on the way to a daemon. */
#define STAYS_NS	(500 * NSEC_PER_MSEC)
/* For a loader that never says that it is done */
#define LOADING_NS	NSEC_PER_SEC
#define MAX_SCANS	4

struct member *members_find(const struct watcher *watcher, pid_t pid)
{
	for (size_t i = 0; i < watcher->nr_members; i++)
		if (watcher->members[i].pid == pid)
			return &watcher->members[i];
	return NULL;
}

const struct member *members_any(const struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_members; i++)
		if (watcher->members[i].state != MEMBER_BYSTANDER)
			return &watcher->members[i];
	return NULL;
}

static int subscribe(struct watch_user *user, pid_t pid, uint32_t flags)
{
	return varwatch_subscribe(user->session, pid, flags, PROCESS_HOLD_NS);
}

static struct member *push(struct watcher *watcher, pid_t pid, pid_t parent,
			   struct watch_user *user, enum member_state state)
{
	const struct member member = {
		pid, parent, user, state,
		.due_ns = state == MEMBER_BYSTANDER ? monotonic_ns() + STAYS_NS : NEVER,
	};

	xpush(watcher->members, watcher->nr_members, member);
	return &watcher->members[watcher->nr_members - 1];
}

struct member *members_add(struct watcher *watcher, pid_t pid, pid_t parent,
			   struct watch_user *user, enum member_state state)
{
	const uint32_t flags = watcher->plan->follow;

	return flags && subscribe(user, pid, flags) ? NULL :
						      push(watcher, pid, parent, user, state);
}

void members_expect_exec(struct watcher *watcher, pid_t pid)
{
	struct member *member = members_find(watcher, pid);

	if (member && watcher->plan->watches_forks)
		member->due_ns = monotonic_ns() + LOADING_NS;
}

void members_remove(struct watcher *watcher, pid_t pid)
{
	struct member *member = members_find(watcher, pid);

	if (!member)
		return;
	subscribe(member->user, pid, 0);
	for (size_t i = 0; i < watcher->nr_members; i++) {
		struct member *other = &watcher->members[i];

		if (other->parent == pid)
			other->parent = member->parent;
	}
	memmove(member, member + 1,
		(watcher->members + --watcher->nr_members - member) * sizeof(*member));
}

void members_note_gone(struct watcher *watcher, pid_t pid)
{
	struct member *member = members_find(watcher, pid);

	if (!member || member->gone_ns)
		return;
	member->gone_ns = monotonic_ns();
	member->user->gone_ns = member->gone_ns;
}

void members_unsubscribe(const struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->nr_members; i++)
		subscribe(watcher->members[i].user, watcher->members[i].pid, 0);
}

/* Anyone can give a process any name, so with --name each user's go into a session apart. */
static struct watch_user *user_of(struct watcher *watcher, pid_t pid)
{
	char path[32];

	if (!watcher->plan->scope.name)
		return watcher->users[0];
	/* The real uid, which a user cannot change by running a set-uid program. */
	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return users_get(watcher, read_labelled_number(path, "\nUid:", geteuid()));
}

static void report_children(struct watcher *watcher, const struct member *child)
{
	const struct member *parent = members_find(watcher, child->parent);

	if (watcher->has_reported_children || !parent || !watcher_find(watcher, parent->pid))
		return;
	watcher->has_reported_children = true;
	notice("process %d has forked %d, which is not watched; add --children to watch it too",
	       parent->pid, child->pid);
}

/* Whether it may be a helper, or a master whose workers do the work */
static bool has_kin(const struct watcher *watcher, const struct member *member)
{
	if (watcher->plan->watches_children || watcher->plan->scope.cgroup)
		return watcher->nr_processes;
	for (size_t i = 0; i < watcher->nr_members; i++)
		if (&watcher->members[i] != member && watcher->members[i].state == MEMBER_TRIED &&
		    watcher->members[i].stack_start == member->stack_start)
			return true;
	return false;
}

static void attach_running(struct watcher *watcher, struct member *member)
{
	struct task_stat stat = {};

	read_task_stat(member->pid, &stat);
	member->stack_start = stat.stack_start;
	member->is_copy = has_kin(watcher, member);
	attach_member(watcher, member, false);
}

/* An ancestor comes first, so that its children count as the copies. */
static void scan_process(pid_t pid, void *data)
{
	struct watcher *watcher = data;
	const struct watch_plan *plan = watcher->plan;
	enum member_state state = MEMBER_WAITING;
	const struct member *parent;
	struct watch_user *user;
	struct task_stat stat;
	struct member *member;
	bool is_in_scope;

	if (pid == getpid() || members_find(watcher, pid) || !read_task_stat(pid, &stat) ||
	    stat.is_kernel_thread)
		return;
	is_in_scope = scope_has(&plan->scope, pid);
	if (is_in_scope && stat.parent > pid)
		scan_process(stat.parent, watcher);
	parent = members_find(watcher, stat.parent);
	if (!is_in_scope && !(parent && plan->watches_children)) {
		if (!parent || !stat.is_fork || plan->watches_forks)
			return;
		state = MEMBER_BYSTANDER;
	}

	user = parent ? parent->user : user_of(watcher, pid);
	member = user ? members_add(watcher, pid, parent ? parent->pid : 0, user, state) : NULL;
	if (member && state == MEMBER_WAITING)
		attach_running(watcher, member);
}

void members_scan(struct watcher *watcher)
{
	size_t count = SIZE_MAX;

	for (size_t i = 0; i < watcher->nr_members; i++) {
		struct member *member = &watcher->members[i];

		if (!find_live_thread(member->pid))
			members_note_gone(watcher, member->pid);
		else if (member->state == MEMBER_TRIED && watcher->plan->watches_forks &&
			 !watcher_find(watcher, member->pid))
			member->due_ns = 0;
	}
	/* A process may fork before it is subscribed to, and its child may have a lower pid. */
	for (int scans = 0; scans < MAX_SCANS && count != watcher->nr_members; scans++) {
		count = watcher->nr_members;
		if (!visit_ids("/proc", scan_process, watcher))
			die(EXIT_FAILURE, "cannot read /proc: %s", strerror(errno));
	}
}

static void handle_fork(struct watcher *watcher, struct watch_user *user, pid_t pid,
			const struct varwatch_process *step)
{
	const struct member *parent = members_find(watcher, step->parent);
	struct member *member;
	uint64_t stack_start;

	if (members_find(watcher, pid))
		return;
	if (!parent) {
		subscribe(user, pid, 0);
		return;
	}

	stack_start = parent->stack_start;
	member = push(watcher, pid, parent->pid, user,
		      watcher->plan->watches_forks ? MEMBER_TRIED : MEMBER_BYSTANDER);
	member->stack_start = stack_start;
	member->is_copy = true;
	/* In its parent's memory, it only gets ready for an exec. */
	if (step->flags & VARWATCH_PROCESS_VFORK)
		member->due_ns = NEVER;
	else if (watcher->plan->watches_forks)
		attach_member(watcher, member, true);
}

/* It runs another program, or has taken another name. */
static void handle_exec(struct watcher *watcher, struct watch_user *user, pid_t pid)
{
	const struct watch_plan *plan = watcher->plan;
	struct member *member = members_find(watcher, pid);
	struct watches *process = watcher_find(watcher, pid);
	const pid_t parent = member ? member->parent : 0;
	struct watch_user *owner = NULL;

	if (process)
		watcher_report_end(watcher, process, watches_program_end(process));
	process = watcher_find(watcher, pid);
	if (process) {
		/* Another session has reported the same step. */
		if (user != process->user)
			subscribe(user, pid, 0);
		return;
	}
	/* The watches of a single target end with its program, and only its crash still counts. */
	if (member && member->state == MEMBER_TRIED && !plan->watches_forks) {
		subscribe(user, pid, plan->follow & VARWATCH_FOLLOW_CRASHES);
		return;
	}

	if (member && plan->watches_children)
		owner = member->user;
	else if (scope_has(&plan->scope, pid))
		owner = user_of(watcher, pid);
	if (member && member->user != owner) {
		members_remove(watcher, pid);
		member = NULL;
	}
	if (owner && !member)
		member = members_add(watcher, pid, parent, owner, MEMBER_WAITING);

	if (member && program_is_loading(pid) &&
	    !subscribe(owner, pid, plan->follow | VARWATCH_FOLLOW_HOLD_LOADED)) {
		member->state = MEMBER_WAITING;
		member->due_ns = monotonic_ns() + LOADING_NS;
	} else if (member) {
		attach_running(watcher, member);
	}
	if (user != owner)
		subscribe(user, pid, 0);
}

/* After a slow loader, it has been attached already, and its watches wait. */
static void handle_loaded(struct watcher *watcher, pid_t pid)
{
	struct member *member = members_find(watcher, pid);
	struct watches *process = watcher_find(watcher, pid);

	if (process)
		watches_retry(process);
	else if (member && member->state == MEMBER_WAITING)
		attach_running(watcher, member);
}

static size_t count_children(const struct watcher *watcher, pid_t pid)
{
	size_t count = 0;

	for (size_t i = 0; i < watcher->nr_members; i++)
		count += watcher->members[i].parent == pid;
	return count;
}

/* A program becomes a daemon by leaving a copy of itself behind. */
static void follow_heirs(struct watcher *watcher, pid_t pid)
{
	const bool has_many = count_children(watcher, pid) > 1;

	for (size_t i = 0; i < watcher->nr_members; i++) {
		struct member *heir = &watcher->members[i];

		if (heir->parent != pid || heir->state != MEMBER_BYSTANDER)
			continue;
		notice("process %d has become a daemon; following %d", pid, heir->pid);
		watcher->plan->is_tolerant = true;
		heir->is_copy = has_many;
		attach_member(watcher, heir, true);
	}
}

static void handle_exit(struct watcher *watcher, pid_t pid, int wait_status)
{
	const struct member *member = members_find(watcher, pid);

	if (!member)
		return;
	if (member->state == MEMBER_BYSTANDER && member->due_ns != NEVER &&
	    !count_children(watcher, pid))
		report_children(watcher, member);
	else if (member->state != MEMBER_BYSTANDER && !wait_status)
		follow_heirs(watcher, pid);
	members_remove(watcher, pid);
}

void members_handle(struct watcher *watcher, struct watch_user *user,
		    const struct varwatch_record *record)
{
	struct varwatch_process step = {};

	varwatch_find_section(record, VARWATCH_SECTION_PROCESS, &step, sizeof(step));
	switch (watcher->is_stopping ? 0 : step.event) {
	case VARWATCH_PROCESS_FORK:
		handle_fork(watcher, user, record->pid, &step);
		break;
	case VARWATCH_PROCESS_EXEC:
	case VARWATCH_PROCESS_NAMED:
		handle_exec(watcher, user, record->pid);
		break;
	case VARWATCH_PROCESS_LOADED:
		handle_loaded(watcher, record->pid);
		break;
	case VARWATCH_PROCESS_EXIT:
		handle_exit(watcher, record->pid, step.wait_status);
		break;
	}
	if (step.flags & VARWATCH_PROCESS_HELD)
		varwatch_release(user->session, step.tid);
}

static void look_again(struct watcher *watcher, struct member *member)
{
	const struct watch_plan *plan = watcher->plan;

	member->due_ns = NEVER;
	if (member->state == MEMBER_BYSTANDER)
		report_children(watcher, member);
	else if (watcher_find(watcher, member->pid))
		return;
	else if (plan->watches_forks && !plan->watches_children &&
		 !scope_has(&plan->scope, member->pid))
		members_remove(watcher, member->pid);
	else
		attach_running(watcher, member);
}

uint64_t members_run_due(struct watcher *watcher)
{
	const uint64_t now = monotonic_ns();
	uint64_t wake_ns = NEVER;

	/* The oldest first. Each then either is due later, or has left its place to the next. */
	for (size_t i = 0; i < watcher->nr_members; i++)
		while (i < watcher->nr_members && watcher->members[i].due_ns <= now)
			look_again(watcher, &watcher->members[i]);
	for (size_t i = watcher->nr_members; i--;) {
		const struct member *member = &watcher->members[i];

		if (member->gone_ns && member->gone_ns < member->user->read_ns)
			members_remove(watcher, member->pid);
		else if (member->gone_ns)
			wake_ns = 0;
		else if (member->due_ns < wake_ns)
			wake_ns = member->due_ns;
	}
	return wake_ns;
}
