// SPDX-License-Identifier: GPL-2.0
/*
 * Names for code that was made at run time. Java, Node.js and others list it in
 * /tmp/perf-PID.map, as lines of "START SIZE NAME". That file does not last, so the
 * names that a record needs go into the record.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "annotate.h"
#include "base/procfs.h"

#define MAX_ADDRESSES	2048
#define MAX_MAP_BYTES	(32 << 20)
#define MAX_LINE	512

struct wanted {
	uint64_t address;
	char *name;
};

/* The place of the first that is not below @address. They are kept in order. */
static size_t place_of(const struct wanted *wanted, size_t count, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = (low + count) / 2;

		if (wanted[middle].address < address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static size_t find_addresses(const struct event *event, int32_t pid, struct wanted *wanted)
{
	size_t count = 0;
	uint64_t word;

	for (size_t nth = 0; nth < event->nr_tasks; nth++) {
		const struct task *task = &event->tasks[nth];
		size_t at = 0;

		while (task->head.pid == pid && count < MAX_ADDRESSES &&
		       next_task_word(event, task, &at, &word)) {
			const struct mapping *mapping = find_mapping(event, pid, word);
			const size_t i = place_of(wanted, count, word);

			if (!mapping || *mapping->path || (i < count && wanted[i].address == word))
				continue;
			memmove(wanted + i + 1, wanted + i, (count++ - i) * sizeof(*wanted));
			wanted[i] = (struct wanted){ word, NULL };
		}
	}
	return count;
}

/* Anyone can write to /tmp, so only the process's own user and root are believed. */
static FILE *open_map(int32_t pid)
{
	char path[64];
	struct stat st;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%d.map", pid,
		 id_in_own_namespace(pid));
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_size <= MAX_MAP_BYTES &&
	    (!st.st_uid || st.st_uid == status_number(pid, "\nUid:")))
		return allocated(fdopen(fd, "r"));
	close(fd);
	return NULL;
}

static void add_names_of(FILE *f, const struct event *event, int32_t pid)
{
	FILE *map = open_map(pid);
	struct wanted wanted[MAX_ADDRESSES];
	const size_t count = map ? find_addresses(event, pid, wanted) : 0;
	char line[MAX_LINE], *name;

	/* A later line is of newer code in the same place. The file may grow as it is read. */
	for (long left = MAX_MAP_BYTES / 16; count && left-- && fgets(line, sizeof(line), map);) {
		const uint64_t start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);

		for (size_t i = place_of(wanted, count, start);
		     i < count && wanted[i].address - start < size && *name == ' '; i++) {
			free(wanted[i].name);
			wanted[i].name = xstrndup(name + 1, strcspn(name + 1, "\r\n"));
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct jit_symbol symbol = { .address = wanted[i].address, .pid = pid };

		name = wanted[i].name;
		if (name)
			put_section(f, &(struct section){ SECTION_JIT, (const void *)&symbol,
				    sizeof(symbol), (const void *)name, strlen(name) + 1 });
		free(name);
	}
	if (map)
		fclose(map);
}

void add_jit_names(FILE *f, const struct event *event)
{
	int32_t done = 0;

	for (size_t i = 0; i < event->nr_mappings; i++) {
		const struct mapping *mapping = &event->mappings[i];

		if (!*mapping->path && mapping->head.pid != done) {
			done = mapping->head.pid;
			add_names_of(f, event, done);
		}
	}
}
