// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "path.h"
#include "procfs.h"
#include "util.h"

/* In the flags of /proc/PID/stat */
#define PF_FORKNOEXEC	0x00000040
#define PF_KTHREAD	0x00200000

bool visit_ids(const char *directory, void (*visit)(pid_t id, void *data), void *data)
{
	DIR *dir = opendir(directory);
	struct dirent *entry;

	if (!dir)
		return false;
	while ((entry = readdir(dir)))
		if (atoi(entry->d_name) > 0)
			visit(atoi(entry->d_name), data);
	closedir(dir);
	return true;
}

bool visit_threads(pid_t pid, void (*visit)(pid_t tid, void *data), void *data)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return visit_ids(path, visit, data);
}

/* Field @number, as proc(5) counts; @rest is where the third starts. */
static uint64_t stat_field(const char *rest, int number)
{
	while (rest && number-- > 3)
		rest = strchr(rest + 1, ' ');
	return rest ? strtoull(rest, NULL, 10) : 0;
}

bool read_task_stat(pid_t id, struct task_stat *stat)
{
	char path[32], line[1024], *comm, *rest;

	snprintf(path, sizeof(path), "/proc/%d/stat", id);
	read_small_file(path, line, sizeof(line));
	comm = strchr(line, '(');
	rest = strrchr(line, ')');
	if (!comm || !rest || !rest[1])
		return false;
	*rest = '\0';
	rest += 2;
	*stat = (struct task_stat){
		.state = *rest,
		.parent = stat_field(rest, 4),
		.is_kernel_thread = stat_field(rest, 9) & PF_KTHREAD,
		.is_fork = stat_field(rest, 9) & PF_FORKNOEXEC,
		.nr_threads = stat_field(rest, 20),
		.start_time = stat_field(rest, 22),
		.has_memory = stat_field(rest, 23),
		.stack_start = stat_field(rest, 28),
	};
	memcpy(stat->comm, comm + 1, strnlen(comm + 1, sizeof(stat->comm) - 1));
	return true;
}

bool is_live_thread(pid_t tid)
{
	struct task_stat stat;

	return read_task_stat(tid, &stat) && stat.has_memory;
}

static void keep_first_live(pid_t tid, void *data)
{
	pid_t *found = data;

	if (!*found && is_live_thread(tid))
		*found = tid;
}

pid_t find_live_thread(pid_t pid)
{
	pid_t found = 0;

	keep_first_live(pid, &found);
	if (!found)
		visit_threads(pid, keep_first_live, &found);
	return found;
}

int open_process_memory(pid_t pid)
{
	pid_t tid = find_live_thread(pid);
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	errno = ESRCH;
	return tid ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

uint64_t read_labelled_number(const char *path, const char *label, uint64_t fallback)
{
	char text[4096];
	const char *at;

	read_small_file(path, text, sizeof(text));
	at = strstr(text, label);
	return at ? strtoull(at + strlen(label), NULL, 10) : fallback;
}

uint64_t status_number(pid_t id, const char *label)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", id);
	return read_labelled_number(path, label, 0);
}

pid_t id_in_own_namespace(pid_t id)
{
	char path[32], text[4096], *at;

	snprintf(path, sizeof(path), "/proc/%d/status", id);
	read_small_file(path, text, sizeof(text));
	/* It ends the line before this one. */
	at = strstr(text, "\nNSpgid:");
	if (!at)
		return id;
	*at = '\0';
	return atoi(strrchr(text, '\t'));
}
