// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/procfs.h"
#include "base/util.h"
#include "namesakes.h"

/* Reading a program takes time, which one user's processes must not keep from another's. */
#define MAX_TRIES_PER_USER	8

struct search {
	const struct namesakes *previous;
	struct namesake *items;
	size_t count;
};

static int compare_pids(const void *a, const void *b)
{
	return ((const struct namesake *)a)->pid - ((const struct namesake *)b)->pid;
}

static int compare_users_and_ages(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;

	return compare(a->uid, b->uid) ?: compare(a->start_time, b->start_time) ?:
	       compare_pids(a, b);
}

static struct namesake *find(const struct namesakes *namesakes, pid_t pid)
{
	const struct namesake key = { .pid = pid };

	if (!namesakes->count)
		return NULL;
	return bsearch(&key, namesakes->items, namesakes->count, sizeof(key), compare_pids);
}

/* A path stands for a file only, whatever a process calls itself. */
static bool has_comm(const struct task_stat *process, const char *name)
{
	return name[0] != '/' && !strncmp(process->comm, name, sizeof(process->comm) - 1);
}

static bool is_file(const char *path, const char *name)
{
	return !strcmp(name[0] == '/' ? path : base_name(path), name);
}

/* A program that is started through the dynamic loader is among the loader's arguments. */
static bool has_argument(pid_t tid, const char *name)
{
	char path[32], arguments[PATH_MAX] = "";

	snprintf(path, sizeof(path), "/proc/%d/cmdline", tid);
	read_small_file(path, arguments, sizeof(arguments) - 1);
	for (const char *argument = arguments; *argument; argument += strlen(argument) + 1)
		if (is_file(argument, name))
			return true;
	return false;
}

/* For one that has renamed itself, or has a long name. */
static bool runs_file(pid_t tid, const char *link, const char *name)
{
	char path[PATH_MAX];

	if (!read_link(link, path))
		return false;
	if (is_file(path, name))
		return true;
	return (!strncmp(base_name(path), "ld-", 3) || !strncmp(base_name(path), "ld.so", 5)) &&
	       strstr(base_name(path), ".so") && has_argument(tid, name);
}

static bool runs_same_program(const struct namesake *a, const struct namesake *b)
{
	return a->program_inode == b->program_inode && a->stack_start == b->stack_start;
}

static void consider(pid_t pid, void *data)
{
	struct search *search = data;
	const char *name = search->previous->name;
	const struct namesake *known = find(search->previous, pid);
	struct task_stat process, thread;
	struct namesake found;
	struct stat program;
	char path[32];
	pid_t tid;

	if (pid == getpid() || !read_task_stat(pid, &process) || process.is_kernel_thread)
		return;
	tid = process.has_memory ? pid : find_live_thread(pid);
	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	/* One that is being watched counts towards the limit under any name. */
	if (!(known && known->state == NAMESAKE_WATCHED) && !has_comm(&process, name) &&
	    !runs_file(tid, path, name))
		return;
	if (!tid || !read_task_stat(tid, &thread))
		return;

	found = (struct namesake){
		.pid = pid,
		.is_fork = process.is_fork,
		.start_time = process.start_time,
		.stack_start = thread.stack_start,
		.program_inode = stat(path, &program) ? 0 : program.st_ino,
	};
	/* The real uid, which a user cannot change by running a set-uid program. */
	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	found.uid = read_labelled_number(path, "\nUid:", (uid_t)-1);
	if (known && (known->state == NAMESAKE_WATCHED ||
		      (known->start_time == found.start_time && runs_same_program(known, &found))))
		found.state = known->state;
	xpush(search->items, search->count, found);
}

static bool is_copy(const struct search *search, const struct namesake *process)
{
	for (size_t i = 0; process->is_fork && i < search->count; i++) {
		const struct namesake *other = &search->items[i];

		if (runs_same_program(other, process) &&
		    (other->start_time < process->start_time ||
		     (other->start_time == process->start_time && other->pid < process->pid)))
			return true;
	}
	return false;
}

static bool has_known_program(const struct search *search, const struct namesake *process)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->items[i].state != NAMESAKE_NEW &&
		    search->items[i].program_inode == process->program_inode)
			return true;
	return false;
}

static bool try_attach(struct namesakes *namesakes, const struct search *search,
		       struct namesake *process)
{
	bool watched = namesakes->attach(process->pid, process->uid, is_copy(search, process),
					 has_known_program(search, process), namesakes->data);

	process->state = watched ? NAMESAKE_WATCHED : NAMESAKE_SKIPPED;
	return watched;
}

/* Takes the processes of one user, oldest first. Returns false if the limit left one out. */
static bool attach_for_user(struct namesakes *namesakes, const struct search *search,
			    struct namesake *first, const struct namesake *end)
{
	unsigned int watched = 0, tries = 0;
	struct namesake *process;

	for (process = first; process < end; process++)
		watched += process->state == NAMESAKE_WATCHED;
	for (process = first; process < end && tries < MAX_TRIES_PER_USER; process++) {
		if (process->state != NAMESAKE_NEW)
			continue;
		if (watched >= MAX_WATCHED_PER_USER) {
			if (!namesakes->at_limit)
				notice("process %d is not watched for now: user %u has %d others",
				       process->pid, process->uid, MAX_WATCHED_PER_USER);
			return false;
		}
		watched += try_attach(namesakes, search, process);
		tries++;
	}
	return true;
}

void namesakes_search(struct namesakes *namesakes)
{
	struct search search = { .previous = namesakes };
	bool at_limit = false;

	if (!visit_ids("/proc", consider, &search))
		die(EXIT_FAILURE, "cannot read /proc: %s", strerror(errno));
	if (search.count) {
		qsort(search.items, search.count, sizeof(*search.items), compare_users_and_ages);
		for (size_t first = 0, end = 0; first < search.count; first = end) {
			while (end < search.count &&
			       search.items[end].uid == search.items[first].uid)
				end++;
			at_limit |= !attach_for_user(namesakes, &search, search.items + first,
						     search.items + end);
		}
		qsort(search.items, search.count, sizeof(*search.items), compare_pids);
	}
	free(namesakes->items);
	namesakes->items = search.items;
	namesakes->count = search.count;
	namesakes->at_limit = at_limit;
}

void namesakes_set_state(struct namesakes *namesakes, pid_t pid, enum namesake_state state)
{
	struct namesake *process = find(namesakes, pid);

	if (process)
		process->state = state;
}
