// SPDX-License-Identifier: GPL-2.0
/* Writing a capture: one write and one sync for each record. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "annotate.h"
#include "capture.h"
#include "stream.h"
#include "util.h"

#define MIN_SIZE	4096
/* Kept free under the size limit, so that the summary can say what was left out */
#define SUMMARY_ROOM	256

struct capture_writer {
	struct output_options options;
	int fd;
	uint64_t size;
	uint64_t left_out;
	bool regular;
	bool unused;	/* created by us, and holds no event yet */
};

uint32_t capture_crc(const void *bytes, size_t size)
{
	static uint32_t table[256];
	const uint8_t *at = bytes;
	uint32_t crc = ~0U;

	if (!table[1]) {
		for (unsigned int i = 0; i < ARRAY_SIZE(table); i++) {
			table[i] = i;
			for (int bit = 0; bit < 8; bit++)
				table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
		}
	}
	while (size--)
		crc = crc >> 8 ^ table[(crc ^ *at++) & 0xff];
	return ~crc;
}

bool is_capture(const char *path)
{
	char magic[sizeof(CAPTURE_MAGIC) - 1];
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool found;

	if (fd < 0)
		return false;
	found = pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
		!memcmp(magic, CAPTURE_MAGIC, sizeof(magic));
	close(fd);
	return found;
}

static int failed(const struct capture_writer *writer, const char *verb)
{
	bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;

	notice("cannot %s the capture %s: %s%s", verb, writer->options.capture, strerror(errno),
	       full ? "; the records before this one are kept: free some space, or use --max-size" :
		      "");
	return -1;
}

static int put(struct capture_writer *writer, const void *bytes, size_t size)
{
	if (!write_all(writer->fd, bytes, size) && (!writer->regular || !fdatasync(writer->fd))) {
		writer->size += size;
		return 0;
	}
	failed(writer, "write");
	if (writer->regular && ftruncate(writer->fd, writer->size))
		failed(writer, "trim");
	return -1;
}

static int put_record(struct capture_writer *writer, const struct varwatch_record *record)
{
	struct capture_block block = {
		.flags = htole32(HOST_BIG_ENDIAN ? CAPTURE_BIG_ENDIAN : 0),
		.size = htole32(record->size),
		.record_crc = htole32(capture_crc(record, record->size)),
	};
	char *bytes = xmalloc(sizeof(block) + record->size);
	int ret;

	memcpy(block.sync, CAPTURE_SYNC, sizeof(block.sync));
	block.crc = htole32(capture_crc(&block, offsetof(struct capture_block, crc)));
	memcpy(mempcpy(bytes, &block, sizeof(block)), record, record->size);
	ret = put(writer, bytes, sizeof(block) + record->size);
	free(bytes);
	return ret;
}

static bool fits(const struct capture_writer *writer, uint64_t used,
		 const struct varwatch_record *record)
{
	uint64_t need = sizeof(struct capture_block) + record->size;

	if (record->type != RECORD_SUMMARY)
		need += SUMMARY_ROOM;
	return record->size <= CAPTURE_MAX_RECORD &&
	       (!writer->options.max_size || used + need <= writer->options.max_size);
}

static int put_preamble(struct capture_writer *writer)
{
	struct capture_head head = { .version = htole32(CAPTURE_VERSION) };
	struct varwatch_record *record;
	struct utsname host;
	char *text;
	int ret;

	memcpy(head.magic, CAPTURE_MAGIC, sizeof(head.magic));
	head.crc = htole32(capture_crc(&head, offsetof(struct capture_head, crc)));
	if (!writer->size && put(writer, &head, sizeof(head)))
		return -1;

	uname(&host);
	text = xasprintf("%s %s %s", host.nodename, host.release, host.machine);
	record = make_record(RECORD_HOST, 0, &(struct section){
		.type = SECTION_HOST, .tail = (uint8_t *)text, .tail_size = strlen(text) + 1 });
	ret = fits(writer, writer->size, record) ? put_record(writer, record) : 0;
	free(record);
	free(text);
	return ret;
}

/* Without this a power cut could lose the file's name. Not every file system offers it. */
static void sync_directory(const char *path)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

/* Readies a regular file that existed, and has @size bytes. */
static int reuse_file(struct capture_writer *writer, enum capture_policy policy, off_t size)
{
	const char *path = writer->options.capture;

	if (policy == CAPTURE_REFUSE) {
		notice("%s exists; choose another name, or use --overwrite or --append", path);
		return -1;
	}
	if (policy == CAPTURE_OVERWRITE || !size)
		return fchmod(writer->fd, 0600) || ftruncate(writer->fd, 0) ?
		       failed(writer, "overwrite") : 0;
	if (!is_capture(path)) {
		notice("%s is not a capture, so it cannot be appended to; choose another name",
		       path);
		return -1;
	}
	writer->size = size;
	return 0;
}

static int open_file(struct capture_writer *writer, enum capture_policy policy)
{
	const int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;
	const char *path = writer->options.capture;
	struct stat st;

	writer->size = 0;
	writer->fd = open(path, flags | O_CREAT | O_EXCL, 0600);
	writer->unused = writer->fd >= 0;
	if (writer->fd < 0 && errno == EEXIST)
		writer->fd = open(path, flags);
	if (writer->fd < 0 || fstat(writer->fd, &st))
		return failed(writer, "create");

	writer->regular = S_ISREG(st.st_mode);
	if (writer->regular && flock(writer->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		notice("another process is writing to %s; choose another name", path);
		return -1;
	}
	if (writer->unused)
		sync_directory(path);
	else if (writer->regular && reuse_file(writer, policy, st.st_size))
		return -1;
	return put_preamble(writer);
}

static int rotate(struct capture_writer *writer)
{
	char *old = xasprintf("%s.old", writer->options.capture);
	int ret = rename(writer->options.capture, old) ? failed(writer, "rename") : 0;

	free(old);
	if (ret)
		return ret;
	close(writer->fd);
	return open_file(writer, CAPTURE_REFUSE);
}

/* A handler, since a program that we start would inherit SIG_IGN. */
static void let_write_fail(int signal)
{
	(void)signal;
}

struct capture_writer *capture_create(const struct output_options *options)
{
	struct capture_writer *writer;

	if (options->max_size && options->max_size < MIN_SIZE) {
		notice("--max-size is too small for a capture; give at least 4K");
		return NULL;
	}
	signal(SIGXFSZ, let_write_fail);
	writer = xcalloc(1, sizeof(*writer));
	writer->options = *options;
	if (open_file(writer, options->policy)) {
		capture_finish(writer);
		return NULL;
	}
	return writer;
}

int capture_append(struct capture_writer *writer, const struct varwatch_record *record)
{
	/* A record that no file could hold is no reason to drop the older ones. */
	if (writer->options.rotate && writer->regular && !fits(writer, writer->size, record) &&
	    fits(writer, MIN_SIZE / 8, record) && rotate(writer))
		return -1;
	if (!fits(writer, writer->size, record)) {
		if (!writer->left_out++)
			notice("%s is full: records that would pass --max-size are left out",
			       writer->options.capture);
		return 0;
	}
	writer->unused = false;
	return put_record(writer, record);
}

uint64_t capture_left_out(const struct capture_writer *writer)
{
	return writer->left_out;
}

int capture_finish(struct capture_writer *writer)
{
	int ret = writer->fd >= 0 && close(writer->fd) ? failed(writer, "write") : 0;

	/* A command that failed to start must not stand in the way of the next try. */
	if (writer->unused)
		unlink(writer->options.capture);
	free(writer);
	return ret;
}
