// SPDX-License-Identifier: GPL-2.0
/* Looking in /proc for the process that a task waits for. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/calls.h"
#include "base/procfs.h"
#include "peers.h"
#include "record/futex.h"

#define PROC_PATH_SIZE		48
/* The link to a descriptor has these permissions. */
#define FOR_READING		0400
#define FOR_WRITING		0200
#define DONT_ASK_SERVER		0x4000	/* AT_STATX_DONT_SYNC, for NFS and FUSE */
/* A task that has run for this long without sleeping is not just passing through. */
#define BUSY_NS			(20 * NSEC_PER_MSEC)

/* A pass over all processes */
struct search {
	struct task *task;
	uint64_t deadline_ns;
	/* How likely @pid is: 0 for not at all */
	int (*rate)(struct search *search);
	pid_t pid;
	int best, count;

	pid_t id;		/* to look for, in its own pid namespace; 0 for any */
	char link[PATH_MAX];	/* to look for: where a descriptor or a namespace leads */
	bool needs_lock;	/* on that descriptor */
	mode_t access;		/* FOR_*, of the descriptors that @pid has */
};

static bool is_late(const struct search *search)
{
	if (monotonic_ns() < search->deadline_ns)
		return false;
	search->task->peer.flags |= PEER_SKIPPED | PEER_GUESSED;
	return true;
}

static void consider(pid_t pid, void *data)
{
	struct search *search = data;
	int rating;

	search->pid = pid;
	rating = pid == getpid() || is_late(search) ? 0 : search->rate(search);
	search->count += !!rating;
	/* Of equals, the youngest, since a parent keeps what it made for its children */
	if (rating && rating >= search->best && pid != search->task->head.pid) {
		search->best = rating;
		search->task->peer.pid = pid;
	}
}

static void run_search(struct search *search, int (*rate)(struct search *search))
{
	search->rate = rate;
	visit_ids("/proc", consider, search);
	if (search->count > 1)
		search->task->peer.flags |= PEER_GUESSED;
	else if (search->count && !search->task->peer.pid)
		search->task->peer.flags |= PEER_SELF;
}

static char *proc_path(char path[PROC_PATH_SIZE], pid_t id, const char *format, int number)
{
	snprintf(path + sprintf(path, "/proc/%d/", id), PROC_PATH_SIZE / 2, format, number);
	return path;
}

static bool leads_to(const char *path, const char *wanted)
{
	char link[PATH_MAX];

	read_link(path, link);
	return !strcmp(link, wanted);
}

static void check_descriptor(int fd, void *data)
{
	struct search *search = data;
	char path[PROC_PATH_SIZE];
	struct stat st;

	if (is_late(search) || !leads_to(proc_path(path, search->pid, "fd/%d", fd), search->link) ||
	    lstat(path, &st))
		return;
	if (!search->needs_lock ||
	    read_labelled_number(proc_path(path, search->pid, "fdinfo/%d", fd), "\nlock:", 0))
		search->access |= st.st_mode & (FOR_READING | FOR_WRITING);
}

static int has_descriptor(struct search *search)
{
	char path[PROC_PATH_SIZE];

	search->access = 0;
	/* visit_ids() takes 0 for no number. */
	check_descriptor(0, search);
	visit_ids(proc_path(path, search->pid, "fd", 0), check_descriptor, search);
	return !!search->access;
}

/* One that has both ends has probably just inherited them. */
static int has_other_end(struct search *search)
{
	const mode_t wanted = search->task->peer.flags & PEER_WRITING ? FOR_READING : FOR_WRITING;

	if (search->pid == search->task->head.pid && status_number(search->pid, "\nThreads:") == 1)
		return 0;
	has_descriptor(search);
	return search->access == wanted ? 2 : !!(search->access & wanted);
}

static int is_child(struct search *search)
{
	return (pid_t)status_number(search->pid, "\nPPid:") == search->task->head.pid &&
	       (search->id <= 0 || id_in_own_namespace(search->pid) == search->id);
}

static void check_thread(pid_t tid, void *data)
{
	struct search *search = data;

	if (id_in_own_namespace(tid) == search->id)
		search->task->peer.tid = tid;
}

static int has_thread(struct search *search)
{
	char path[PROC_PATH_SIZE];

	if (search->task->peer.tid ||
	    !leads_to(proc_path(path, search->pid, "ns/pid", 0), search->link))
		return 0;
	visit_threads(search->pid, check_thread, search);
	return !!search->task->peer.tid;
}

static void find_lock_owner(const struct event *event, struct search *search)
{
	struct task *task = search->task;
	char path[PROC_PATH_SIZE];

	search->id = mutex_owner(task) ?: rwlock_writer(task);
	for (size_t i = 0; i < event->nr_tasks && search->id; i++)
		if (event->tasks[i].head.pid == task->head.pid &&
		    event->tasks[i].facts.own_tid == search->id)
			return;
	if (!search->id)
		return;

	if (task->facts.own_tid != task->head.tid) {
		read_link(proc_path(path, task->head.tid, "ns/pid", 0), search->link);
		run_search(search, has_thread);
	} else if (is_live_thread(search->id)) {
		task->peer.tid = search->id;
		task->peer.pid = status_number(search->id, "\nTgid:");
	} else if (getpgid(search->id) < 0 || status_number(search->id, "\nTgid:")) {
		/* It does not exist or is a zombie, and is not just hidden from us. */
		task->peer.flags |= PEER_GONE;
	}

	/* A private lock comes from another process only by fork(). Else the id has been reused. */
	if (task->facts.args[1] & FUTEX_PRIVATE_FLAG && task->peer.pid != task->head.pid &&
	    task->peer.pid != (pid_t)status_number(task->head.pid, "\nPPid:"))
		task->peer.pid = 0;
}

/* /proc/locks has each lock, and after it, marked with an arrow, those that wait for it. */
static void find_file_locker(struct search *search, int fd)
{
	struct task *task = search->task;
	char line[256], inode[PROC_PATH_SIZE];
	FILE *locks = fopen("/proc/locks", "re");
	pid_t holder = 0;

	proc_path(line, task->head.tid, "fdinfo/%d", fd);
	sprintf(inode, ":%llu ", (unsigned long long)read_labelled_number(line, "\nino:", 0));
	while (locks && fgets(line, sizeof(line), locks)) {
		const char *type = strstr(line, "WRITE") ?: strstr(line, "READ ");
		const pid_t pid = type ? atoi(type + strlen("WRITE")) : 0;

		if (!strchr(line, '>'))
			holder = pid;
		else if (pid == task->head.pid && strstr(line, inode))
			search->pid = holder;
	}
	if (locks)
		fclose(locks);

	/* A lock on an open file has no pid, or has been handed on by the process that took it. */
	holder = search->pid;
	search->needs_lock = true;
	if (holder > 0 && has_descriptor(search)) {
		task->peer.pid = holder;
		return;
	}
	run_search(search, has_descriptor);
	/* Another user's descriptors are hidden. */
	if (!task->peer.pid && holder > 0 && find_live_thread(holder)) {
		task->peer.pid = holder;
		task->peer.flags |= PEER_GUESSED;
	}
}

static void follow_descriptor(struct search *search, int fd, enum call_kind kind, char *name)
{
	struct task *task = search->task;
	char path[PROC_PATH_SIZE];
	unsigned long other;
	struct stat st;

	if (!read_link(proc_path(path, task->head.tid, "fd/%d", fd), name))
		return;
	strcpy(search->link, name);
	task->peer.object = OBJECT_FILE;
	if (kind == CALL_WRITE)
		task->peer.flags |= PEER_WRITING;

	/* A task that is blocked waits for a disk or a server, and so might a look at its file. */
	if (kind == CALL_LOCK) {
		find_file_locker(search, fd);
	} else if (task->head.state == VARWATCH_TASK_BLOCKED ||
		   fstatat(AT_FDCWD, path, &st, DONT_ASK_SERVER)) {
		return;
	} else if (S_ISFIFO(st.st_mode)) {
		task->peer.object = OBJECT_PIPE;
		run_search(search, has_other_end);
	} else if (S_ISSOCK(st.st_mode)) {
		other = find_other_socket(task, st.st_ino, name);
		sprintf(search->link, "socket:[%lu]", other);
		if (other)
			run_search(search, has_descriptor);
	}
}

static void follow_call(const struct event *event, struct search *search, char *name)
{
	const struct varwatch_wait *facts = &search->task->facts;
	const enum call_kind kind = call_kind(task_arch(search->task), facts->syscall);
	struct pollfd first;

	if (kind == CALL_FUTEX) {
		find_lock_owner(event, search);
	} else if (kind == CALL_READ || kind == CALL_WRITE || kind == CALL_LOCK) {
		follow_descriptor(search, facts->args[0], kind, name);
	} else if (kind == CALL_POLL && facts->args[1] == 1 && facts->flags & VARWATCH_WAIT_WORDS) {
		memcpy(&first, futex_words(search->task), sizeof(first));
		follow_descriptor(search, first.fd, first.events & POLLOUT ? CALL_WRITE : CALL_READ,
				  name);
	} else if (kind >= CALL_WAIT_PID) {
		if (kind == CALL_WAIT_PID)
			search->id = facts->args[0];
		else if (kind == CALL_WAIT_ID && facts->args[0] == P_PID)
			search->id = facts->args[1];
		run_search(search, is_child);
	}
}

static void name_cgroup(struct task *task, char *name)
{
	char path[PROC_PATH_SIZE], *unified;

	read_small_file(proc_path(path, task->head.tid, "cgroup", 0), name, PATH_MAX);
	unified = strstr(name, "0::");
	if (!unified)
		return;
	unified[strcspn(unified, "\n")] = '\0';
	memmove(name, unified + 3, strlen(unified + 3) + 1);
	task->peer.object = OBJECT_CGROUP;
}

/* One switch may be the snapshot's doing. */
static bool is_still_busy(const struct task *task)
{
	const uint64_t passed = monotonic_ns() - task->head.time_ns;
	struct task_stat stat;

	if (passed < BUSY_NS)
		nanosleep(&(struct timespec){ .tv_nsec = BUSY_NS - passed }, NULL);
	return read_task_stat(task->head.tid, &stat) && stat.state == 'R' &&
	       (uint32_t)status_number(task->head.tid, "\nvoluntary_ctxt_switches:") -
	       task->facts.sleeps <= 1;
}

void find_peer(const struct event *event, struct task *task, uint64_t deadline_ns,
	       char name[PATH_MAX])
{
	struct search search = { .task = task, .deadline_ns = deadline_ns };
	struct task_stat stat;

	if (is_late(&search))
		return;
	if (task->facts.flags & (VARWATCH_WAIT_THROTTLED | VARWATCH_WAIT_FROZEN))
		name_cgroup(task, name);
	else if (task->head.state == VARWATCH_TASK_STOPPED)
		task->peer.pid = task->facts.tracer == getpid() ? 0 : task->facts.tracer;
	else if (!wants_cpu(task))
		follow_call(event, &search, name);
	else if (event->nr_hits && task->facts.runtime_ns >= BUSY_NS && is_still_busy(task))
		task->peer.flags |= PEER_BUSY;

	if (!task->peer.pid || !read_task_stat(task->peer.tid ?: task->peer.pid, &stat))
		return;
	memcpy(task->peer.comm, stat.comm, sizeof(stat.comm));
	/* Which of its threads is at fault is not known, unless all are stopped. */
	if (!task->peer.tid && stat.state != 'T' && status_number(task->peer.pid, "\nThreads:") > 1)
		task->peer.flags |= PEER_GUESSED;
}
