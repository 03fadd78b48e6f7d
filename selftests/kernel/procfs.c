// SPDX-License-Identifier: GPL-2.0
/* Parses /proc/varwatch and /proc/stackmon, and fails the case on a malformed row. */
#include <dirent.h>

#include "calls.h"

int find_rows(pid_t pid, const char *name, struct watch_row *found)
{
	char *text = read_text("/proc/varwatch"), *rest = text, *line;
	struct watch_row row;
	int count = 0;
	char extra;

	CHECK_HAS(strsep(&rest, "\n"), "name");
	while ((line = strsep(&rest, "\n")) && *line) {
		if (sscanf(line, "%127s %d %127s %63s %llu %llu %llu %llu %llu %llu %c", row.name,
			   &row.pid, row.condition, row.value, &row.interval_ns, &row.effective_ns,
			   &row.samples, &row.unreadable, &row.overruns, &row.triggers,
			   &extra) != 10)
			FAIL("malformed row: %s", line);
		if (row.pid != pid || (name && strcmp(row.name, name)))
			continue;
		count++;
		if (found)
			*found = row;
	}
	free(text);
	return count;
}

char *find_report(const char *part)
{
	char *text = read_text("/proc/varwatch"), *found = NULL, *next;
	long long newest = 0;

	for (char *report = strstr(text, "\n\n"); report; report = next) {
		report += 2;
		next = strstr(report, "\n\n");
		if (next)
			next[1] = 0;
		if (strstr(report, part) && number_after(report, "Timestamp (ns): ") > newest) {
			newest = number_after(report, "Timestamp (ns): ");
			found = report;
		}
	}
	if (!found)
		free(text);
	return found;
}

char *await_report(const char *part)
{
	char *report;

	WAIT_FOR((report = find_report(part)));
	return report;
}

bool find_stack_row(pid_t tid, struct stack_row *row)
{
	char *rest = read_text("/proc/stackmon"), *line;

	strsep(&rest, "\n");
	while ((line = strsep(&rest, "\n")) && *line) {
		if (sscanf(line, "%llu %llu %llu %llx-%llx pid: %d tid: %d %127[^\n]", &row->bytes,
			   &row->resident_pages, &row->peak_pages, &row->start, &row->end,
			   &row->pid, &row->tid, row->rest) != 8)
			FAIL("malformed row: %s", line);
		if (row->tid == tid)
			return true;
	}
	return false;
}

bool has_kallsyms(void)
{
	return !access("/proc/kallsyms", F_OK);
}

pid_t find_kernel_thread(const char *name)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	pid_t found = 0;

	while (!found && (entry = readdir(proc))) {
		int pid = atoi(entry->d_name), fd = open(format("/proc/%d/comm", pid), O_RDONLY);
		char comm[32] = "";

		if (fd < 0)
			continue;
		if (read(fd, comm, sizeof(comm) - 1) > 0 && !strcmp(comm, format("%s\n", name)) &&
		    !getpgid(pid))
			found = pid;
		close(fd);
	}
	closedir(proc);
	return found;
}

long long irq_count(const char *name, int cpu)
{
	char *column = strstr(read_text("/proc/interrupts"), format(" %s interrupts\n", name));
	long long count = 0;

	CHECK(column);
	while (column[-1] != ':')
		column--;
	for (int i = 0; i <= cpu; i++)
		count = strtoll(column, &column, 10);
	return count;
}
