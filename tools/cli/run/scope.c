// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/path.h"
#include "base/util.h"
#include "scope.h"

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
static bool runs_file(pid_t tid, const char *name)
{
	char link[32], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	if (!read_link(link, path))
		return false;
	if (is_file(path, name))
		return true;
	return (!strncmp(base_name(path), "ld-", 3) || !strncmp(base_name(path), "ld.so", 5)) &&
	       strstr(base_name(path), ".so") && has_argument(tid, name);
}

/* Whether the cgroup v2 of @pid is @cgroup, or is below it */
static bool is_in_cgroup(pid_t pid, const char *cgroup)
{
	char path[32], lines[2 * PATH_MAX] = "\n";
	const size_t len = strlen(cgroup);
	const char *own;

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	read_small_file(path, lines + 1, sizeof(lines) - 1);
	own = strstr(lines, "\n0::");
	if (!own)
		return false;
	own += strlen("\n0::");
	return !strncmp(own, cgroup, len) && (own[len] == '/' || own[len] == '\n');
}

bool scope_has(const struct scope *scope, pid_t pid)
{
	struct task_stat process;

	if (scope->cgroup)
		return is_in_cgroup(pid, scope->cgroup);
	return scope->name && read_task_stat(pid, &process) &&
	       (has_comm(&process, scope->name) ||
		runs_file(process.has_memory ? pid : find_live_thread(pid), scope->name));
}

char *scope_cgroup(const char *path)
{
	char *cgroup = xstrdup("");
	bool has_mount = false;
	struct statfs fs;

	if (!is_in_cgroup(getpid(), ""))
		die(EXIT_FAILURE, "--cgroup needs cgroup v2, which is not mounted; use --name");
	for (const char *part = path; *(part += strspn(part, "/")); part += strcspn(part, "/")) {
		append(&cgroup, "/%.*s", (int)strcspn(part, "/"), part);
		if (has_mount || statfs(cgroup, &fs))
			continue;
		if (fs.f_type == CGROUP_SUPER_MAGIC)
			die(EXIT_USAGE, "--cgroup '%s': that is cgroup v1; give one of v2", path);
		has_mount = fs.f_type == CGROUP2_SUPER_MAGIC;
		if (has_mount)
			*cgroup = '\0';
	}
	return cgroup;
}

int scope_discover(const struct scope *scope, struct varwatch_session *session, uint32_t flags,
		   uint64_t hold_ns)
{
	struct varwatch_discover discover = { .flags = flags, .hold_ns = hold_ns };

	if (scope->cgroup) {
		discover.cgroup = (uintptr_t)(*scope->cgroup ? scope->cgroup : "/");
	} else {
		snprintf(discover.names[0], VARWATCH_COMM_LEN, "%s",
			 scope->name[0] == '/' ? base_name(scope->name) : scope->name);
		memcpy(discover.names[1], "ld-*", sizeof("ld-*"));
		memcpy(discover.names[2], "ld.so*", sizeof("ld.so*"));
	}
	return varwatch_subscribe_matching(session, &discover);
}
