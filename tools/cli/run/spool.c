// SPDX-License-Identifier: GPL-2.0
/*
 * The names of the files say all that is needed to choose among them. So there is
 * no index to go wrong, and an uploader may take any file away at any time.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "capture_file.h"
#include "record/build.h"
#include "spool.h"

#define DEFAULT_SIZE	(64 << 20)
/* A file is taken to fill whole blocks of this size. */
#define BLOCK		4096
#define MAX_SHARE	4	/* a capture takes a quarter at most */
#define MAX_SHRINKING	4	/* and is cut to a quarter before a first or a newest one goes */
#define SLACK_SHARE	32	/* freed beyond the need, so that few captures need a new listing */

/* In the order in which they are given up */
enum standing { REPEAT, NEWEST, FIRST };

struct entry {
	char *path;		/* NULL once it is removed */
	uint64_t number;
	uint64_t kind;		/* the family, and then 32 bits for the kind */
	uint64_t size;
	enum standing standing;
};

struct spool {
	const char *directory;
	char *new_path;		/* of a capture until it is complete */
	int lock;
	uint64_t max_size;
	uint64_t used;		/* or less, if files were taken away */
	uint64_t last_number;
	struct entry *entries;	/* by kind, and then by number */
	size_t nr_entries;
	struct shortfall shortfall;
	bool is_failing;
};

/* NUMBER-EVENT-FAMILY-KIND-TIME.vw, and anything after that, such as ".gz" */
static bool parse_name(struct entry *entry, const char *name)
{
	char *end;

	entry->number = strtoull(name, &end, 10);
	if (end - name < 8 || *end != '-')
		return false;
	name = strchr(end + 1, '-');
	if (!name)
		return false;
	entry->kind = strtoull(name + 1, &end, 16) << 32;
	if (end - name != 5 || *end != '-')
		return false;
	entry->kind |= strtoull(end + 1, &end, 16);
	return end - name == 14 && *end == '-' && strstr(end, "Z.vw");
}

/* The number gives the order, since a board's clock may start anew at each boot. */
static char *make_path(struct spool *spool, const struct incident *incident, uint64_t wall_ns)
{
	const time_t seconds = wall_ns / NSEC_PER_SEC;
	struct tm tm = {};

	spool->last_number++;
	gmtime_r(&seconds, &tm);
	return xasprintf("%s/%08llu-%s-%04x-%08x-%d%02d%02dT%02d%02d%02dZ.vw", spool->directory,
			 (unsigned long long)spool->last_number, incident->event,
			 incident->family, incident->kind, tm.tm_year + 1900, tm.tm_mon + 1,
			 tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare(a->kind, b->kind) ?: compare(a->number, b->number);
}

static void forget_entries(struct spool *spool)
{
	while (spool->nr_entries)
		free(spool->entries[--spool->nr_entries].path);
	free(spool->entries);
	spool->entries = NULL;
}

static void list_entries(struct spool *spool)
{
	DIR *directory = opendir(spool->directory);
	const struct dirent *file;

	spool->used = 0;
	while (directory && (file = readdir(directory))) {
		struct entry entry = { .path = xasprintf("%s/%s", spool->directory, file->d_name) };
		struct stat st;

		if (!parse_name(&entry, file->d_name) || stat(entry.path, &st) ||
		    !S_ISREG(st.st_mode)) {
			free(entry.path);
			continue;
		}
		entry.size = align_up(st.st_size, BLOCK);
		spool->used += entry.size;
		if (entry.number > spool->last_number)
			spool->last_number = entry.number;
		xpush(spool->entries, spool->nr_entries, entry);
	}
	if (directory)
		closedir(directory);
	if (spool->entries)
		qsort(spool->entries, spool->nr_entries, sizeof(*spool->entries), compare_entries);
}

/* As they stand once a capture of @kind is added. Returns whether that is the first of its kind. */
static bool rank_entries(struct spool *spool, uint64_t kind)
{
	bool is_first = true;

	for (size_t i = 0; i < spool->nr_entries; i++) {
		struct entry *entry = &spool->entries[i];

		if (!i || entry[-1].kind != entry->kind)
			entry->standing = FIRST;
		else if (entry->kind != kind &&
			 (i + 1 == spool->nr_entries || entry[1].kind != entry->kind))
			entry->standing = NEWEST;
		is_first &= entry->kind != kind;
	}
	return is_first;
}

/*
 * The oldest repeat of the kind whose repeats take the most room. Without @repeats,
 * the least of the family that takes the most. NULL if there is none.
 */
static struct entry *find_victim(struct spool *spool, bool repeats)
{
	const unsigned int shift = repeats ? 0 : 32;
	struct entry *victim = NULL, *least = NULL;
	uint64_t most = 0, size = 0;

	for (size_t i = 0; i < spool->nr_entries; i++) {
		struct entry *entry = &spool->entries[i];

		if (!entry->path || (repeats && entry->standing != REPEAT))
			continue;
		if (least && least->kind >> shift != entry->kind >> shift) {
			least = NULL;
			size = 0;
		}
		if (!least || (compare(entry->standing, least->standing) ?:
			       compare(entry->number, least->number)) < 0)
			least = entry;
		size += entry->size;
		if (size >= most) {
			most = size;
			victim = least;
		}
	}
	return victim;
}

static void remove_down_to(struct spool *spool, uint64_t size, bool repeats)
{
	struct entry *victim;

	while (spool->used > size && (victim = find_victim(spool, repeats))) {
		if (!unlink(victim->path) || errno == ENOENT)
			spool->used -= victim->size;
		free(victim->path);
		victim->path = NULL;
	}
}

/* --max-size, or what the disk allows. Its last blocks are left for the file system's own needs. */
static uint64_t find_limit(const struct spool *spool)
{
	uint64_t limit = spool->max_size;
	struct statvfs disk;

	if (!statvfs(spool->directory, &disk) && disk.f_blocks) {
		const uint64_t blocks = disk.f_bavail > 2 ? disk.f_bavail - 2 : 0;

		if (limit > spool->used + blocks * disk.f_frsize)
			limit = spool->used + blocks * disk.f_frsize;
	}
	return limit / BLOCK * BLOCK;
}

static uint64_t allowed_size(uint64_t size, uint64_t limit)
{
	return align_up(size < limit / MAX_SHARE ? size : limit / MAX_SHARE, BLOCK);
}

/* For a capture of @kind and @size. Returns the size that it may have, which can be 0. */
static uint64_t make_room(struct spool *spool, uint64_t kind, uint64_t size)
{
	uint64_t limit = find_limit(spool);
	bool is_first;

	if (spool->used + allowed_size(size, limit) <= limit)
		return allowed_size(size, limit);

	list_entries(spool);
	is_first = rank_entries(spool, kind);
	limit = find_limit(spool);
	size = allowed_size(size, limit);
	if (spool->used + size > limit)
		remove_down_to(spool, (limit - size) - (limit - size) / SLACK_SHARE, true);
	/* Only a new kind is worth that, or a limit that has been lowered. */
	remove_down_to(spool, is_first ? limit - align_up(size / MAX_SHRINKING, BLOCK) : limit,
		       false);
	forget_entries(spool);
	if (spool->used + size <= limit)
		return size;
	return spool->used < limit ? limit - spool->used : 0;
}

/* Returns false, with errno set, if it has failed. Then it leaves nothing behind. */
static bool write_capture(struct spool *spool, const char *path, struct bytes host,
			  struct bytes incident)
{
	const struct capture_head head = make_capture_head();
	int fd, error;

	unlink(spool->new_path);
	fd = open(spool->new_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return false;
	if (!write_all(fd, &head, sizeof(head)) && !write_all(fd, host.data, host.size) &&
	    !write_all(fd, incident.data, incident.size) && !fsync(fd) &&
	    !rename(spool->new_path, path)) {
		close(fd);
		sync_directory_of(path);
		return true;
	}
	error = errno;
	close(fd);
	unlink(spool->new_path);
	errno = error;
	return false;
}

/* An uploader may have removed it, with the captures. */
static int make_directory(const char *path)
{
	if (mkdir(path, 0700))
		return errno == EEXIST ? 0 : -1;
	sync_directory_of(path);
	return 0;
}

char *spool_save(struct spool *spool, const struct varwatch_record *host,
		 const struct varwatch_record *record, const struct incident *incident)
{
	const uint64_t kind = (uint64_t)incident->family << 32 | incident->kind;
	struct bytes host_block = make_block(host, NULL), block = make_block(record, NULL);
	const size_t opening = sizeof(struct capture_head) + host_block.size;
	size_t hits = count_hits(record);
	uint64_t room;
	char *path;

	make_directory(spool->directory);
	room = make_room(spool, kind, opening + block.size);
	if (room && room < opening + block.size) {
		struct varwatch_record *trimmed =
			fit_record(record, room - opening - sizeof(struct capture_block));

		free(block.data);
		block = make_block(trimmed, NULL);
		spool->shortfall.triggers += hits - count_hits(trimmed);
		hits = count_hits(trimmed);
		free(trimmed);
	}
	path = make_path(spool, incident, record->wall_ns);
	errno = ENOSPC;
	if (room && write_capture(spool, path, host_block, block)) {
		spool->used += align_up(opening + block.size, BLOCK);
	} else {
		if (!spool->is_failing)
			notice("cannot save a capture in %s: %s; the recording goes on",
			       spool->directory,
			       room ? strerror(errno) : "what must be kept leaves no room");
		spool->shortfall.records++;
		spool->shortfall.triggers += hits;
		free(path);
		path = NULL;
	}
	spool->is_failing = !path;
	free(host_block.data);
	free(block.data);
	return path;
}

static bool take_directory(struct spool *spool)
{
	if (!make_directory(spool->directory))
		spool->lock = open(spool->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (spool->lock < 0 || access(spool->directory, W_OK)) {
		notice("cannot use the spool %s: %s", spool->directory, strerror(errno));
		return false;
	}
	if (flock(spool->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		notice("another process is writing to %s; choose another name", spool->directory);
		return false;
	}
	return true;
}

struct spool *spool_open(const char *directory, uint64_t max_size)
{
	struct spool *spool = xcalloc(1, sizeof(*spool));

	spool->directory = directory;
	spool->new_path = xasprintf("%s/.new", directory);
	spool->lock = -1;
	spool->max_size = max_size ?: DEFAULT_SIZE;
	if (!take_directory(spool)) {
		spool_close(spool);
		return NULL;
	}
	unlink(spool->new_path);
	list_entries(spool);
	forget_entries(spool);
	return spool;
}

struct shortfall spool_shortfall(const struct spool *spool)
{
	return spool->shortfall;
}

void spool_close(struct spool *spool)
{
	close(spool->lock);
	free(spool->new_path);
	free(spool);
}
