// SPDX-License-Identifier: GPL-2.0
/* Giving a member its watches, within limits, or passing it over. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "watcher.h"

/* Watched at once: of a whole service, and with --name of each user */
#define MAX_WATCHED		1024
#define MAX_WATCHED_PER_USER	32
/* Reading a program takes time, which one user's processes must not keep from another's. */
#define MAX_TRIES		8
#define TRIES_NS		(250 * NSEC_PER_MSEC)

#define MAX_PROGRAMS		256
/* A new library can give an old program the variable. */
#define LACKS_NS		(60 * NSEC_PER_SEC)
/* A server that forks for each request would fill the log. */
#define MAX_ANNOUNCED_FORKS	64

void attach_report_skipped(const struct watches *process)
{
	notice("passing over process %d, in which none of the conditions can be watched",
	       process->process.pid);
}

/* The entry for the program that @member runs. *@is_known says whether it had one. */
static struct tried_program *find_program_entry(struct watcher *watcher,
						const struct member *member, bool *is_known)
{
	struct tried_program wanted = {};
	struct stat file;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", find_live_thread(member->pid));
	if (!stat(path, &file))
		wanted = (struct tried_program){
			{ file.st_dev, file.st_ino, file.st_ctime, member->user->uid }, 0 };
	*is_known = true;
	for (size_t i = 0; i < watcher->nr_programs; i++)
		if (!memcmp(watcher->programs[i].identity, wanted.identity,
			    sizeof(wanted.identity)))
			return &watcher->programs[i];

	/* One that has gone already is no news either. */
	*is_known = !wanted.identity[1];
	watcher->nr_programs %= MAX_PROGRAMS;
	xpush(watcher->programs, watcher->nr_programs, wanted);
	return &watcher->programs[watcher->nr_programs - 1];
}

static bool has_room(struct watcher *watcher, const struct member *member)
{
	const struct watch_plan *plan = watcher->plan;
	const bool is_trusted = member->user->uid == OWN_USER &&
				(!plan->scope.name || plan->watches_children);
	const unsigned int most = is_trusted ? MAX_WATCHED : MAX_WATCHED_PER_USER;
	const size_t count = watcher_count_processes(watcher, member->user);

	if (count >= most && !watcher->has_reported_limit)
		notice("process %d is not watched for now: user %u has %u others", member->pid,
		       member->user->uid == OWN_USER ? geteuid() : member->user->uid, most);
	watcher->has_reported_limit |= count >= most;
	return count < most;
}

static bool may_read_program(struct watch_user *user)
{
	const uint64_t now = monotonic_ns();

	if (now - user->tries_ns >= TRIES_NS) {
		user->tries_ns = now;
		user->nr_tries = 0;
	}
	return user->uid == OWN_USER || user->nr_tries++ < MAX_TRIES;
}

static bool lacks_all(const struct watches *process)
{
	for_each_condition(condition, process)
		if (condition->state != CONDITION_FAILED)
			return false;
	return !watches_program_end(process) && !program_is_through_loader(process->program);
}

/* What is wrong with a program is said once, however many processes run it. */
static struct watches *try_attach(struct watcher *watcher, const struct member *member,
				  const struct watches *parent)
{
	bool is_known;
	struct tried_program *program = find_program_entry(watcher, member, &is_known);
	struct watches *process;

	if (program->lacks_until_ns > monotonic_ns())
		return NULL;
	cond_set_quiet(is_known);
	process = watches_attach(watcher->plan, member->user, member->pid, NULL, member->is_copy,
				 parent);
	cond_set_quiet(false);
	if (!process || !watches_all_failed(process))
		return process;

	if (lacks_all(process))
		program->lacks_until_ns = monotonic_ns() + LACKS_NS;
	if (!is_known && !watches_program_end(process))
		attach_report_skipped(process);
	watches_detach(process);
	return NULL;
}

void attach_member(struct watcher *watcher, struct member *member, bool is_new_fork)
{
	const struct watch_plan *plan = watcher->plan;
	const struct watches *parent = is_new_fork ? watcher_find(watcher, member->parent) : NULL;
	struct watches *process;

	if (!has_room(watcher, member) || (!parent && !may_read_program(member->user))) {
		member->state = MEMBER_WAITING;
		member->due_ns = monotonic_ns() + TRIES_NS;
		return;
	}

	member->state = MEMBER_TRIED;
	member->due_ns = NEVER;
	process = try_attach(watcher, member, parent);
	if (!process) {
		if (plan->scope.name && !plan->watches_children)
			members_remove(watcher, member->pid);
		return;
	}

	watcher->nr_announced_forks += !!parent;
	notices_muted = parent && watcher->nr_announced_forks > MAX_ANNOUNCED_FORKS;
	watches_announce(process);
	notices_muted = false;
	watcher_add(watcher, process);
	/* Its first thread's own variables are armed too before it is released. */
	if (process->follows_threads)
		watches_list_threads(process);
}
