// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scalar.h"
#include "base/util.h"
#include "capture_file.h"

/* After a power cut, a file system may show zeros in place of the block that it was writing. */
#define MAX_TORN_SIZE	4096

static int put_bytes(struct capture_file *file, const void *bytes, size_t size)
{
	int error;

	if (!write_all(file->fd, bytes, size) && (!file->regular || !fdatasync(file->fd))) {
		file->size += size;
		return 0;
	}
	error = errno;
	if (file->regular && ftruncate(file->fd, file->size))
		notice("cannot cut a partial record off %s: %s", file->path, strerror(errno));
	errno = error;
	return -1;
}

int capture_file_put(struct capture_file *file, const struct varwatch_record *record)
{
	const struct capture_head head = make_capture_head();
	struct bytes block;
	int ret;

	if (!file->size && put_bytes(file, &head, sizeof(head)))
		return -1;
	block = make_block(record, &file->base);
	ret = put_bytes(file, block.data, block.size);
	if (ret)
		forget_base(&file->base);
	free(block.data);
	return ret;
}

int capture_file_empty(struct capture_file *file)
{
	if (ftruncate(file->fd, 0))
		return -1;
	file->size = 0;
	forget_base(&file->base);
	return 0;
}

void sync_directory_of(const char *path)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

enum content { CONTENT_OTHER, CONTENT_CAPTURE, CONTENT_VERSION_1, CONTENT_TORN_HEAD };

/* Of a file that begins with these bytes. One that may be anything else is never written to. */
static enum content classify(const char *bytes, size_t size)
{
	const struct capture_head head = make_capture_head();
	struct capture_block block;
	size_t at = 0;

	while (at < size && at < sizeof(head) && bytes[at] == ((const char *)&head)[at])
		at++;
	if (at == sizeof(head))
		return CONTENT_CAPTURE;
	if (size >= sizeof(head) && capture_version(bytes) == 1)
		return CONTENT_VERSION_1;
	while (at < size && !bytes[at])
		at++;
	if (at == size && size <= MAX_TORN_SIZE)
		return CONTENT_TORN_HEAD;

	/* The head is damaged, and a sound block follows. A sound head is another version's. */
	if (size < sizeof(head) + sizeof(block))
		return CONTENT_OTHER;
	at = offsetof(struct capture_head, crc);
	if (load_word(bytes + at, sizeof(head.crc), false) == capture_crc(bytes, at))
		return CONTENT_OTHER;
	memcpy(&block, bytes + sizeof(head), sizeof(block));
	if (!memcmp(block.sync, CAPTURE_SYNC, sizeof(block.sync)) &&
	    le32toh(block.crc) == capture_crc(&block, offsetof(struct capture_block, crc)))
		return CONTENT_CAPTURE;
	return CONTENT_OTHER;
}

static int fail_reported(void)
{
	errno = 0;
	return -1;
}

/* Its records are valid as they are, but a reader of version 1 would misread the new ones. */
static int raise_version(struct capture_file *file)
{
	const struct capture_head head = make_capture_head();

	return fcntl(file->fd, F_SETFL, 0) ?: write_all(file->fd, &head, sizeof(head)) ?:
	       fcntl(file->fd, F_SETFL, O_APPEND);
}

static int prepare_append(struct capture_file *file)
{
	int fd = open(file->path, O_RDONLY | O_CLOEXEC);
	char start[MAX_TORN_SIZE + 1];
	enum content content;
	ssize_t size;

	if (fd < 0)
		return -1;
	size = read(fd, start, sizeof(start));
	close(fd);
	if (size < 0)
		return -1;
	content = classify(start, size);
	if (content == CONTENT_TORN_HEAD)
		return fchmod(file->fd, 0600) ?: capture_file_empty(file);
	if (content == CONTENT_VERSION_1)
		return raise_version(file);
	if (content == CONTENT_CAPTURE)
		return 0;
	notice("%s is not a capture, so it cannot be appended to; choose another name", file->path);
	return fail_reported();
}

static int prepare(struct capture_file *file, enum capture_policy policy)
{
	struct stat st;

	if (fstat(file->fd, &st))
		return -1;
	file->regular = S_ISREG(st.st_mode);
	if (!file->regular)
		return 0;
	if (flock(file->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		notice("another process is writing to %s; choose another name", file->path);
		return fail_reported();
	}
	file->size = st.st_size;
	if (file->created) {
		sync_directory_of(file->path);
		return 0;
	}
	if (policy == CAPTURE_APPEND)
		return prepare_append(file);
	if (policy == CAPTURE_OVERWRITE)
		return fchmod(file->fd, 0600) ?: capture_file_empty(file);
	notice("%s exists; choose another name, or use --overwrite or --append", file->path);
	return fail_reported();
}

int capture_file_open(struct capture_file *file, const char *path, enum capture_policy policy)
{
	const int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;
	int error;

	*file = (struct capture_file){ .path = path };
	file->fd = open(path, flags | O_CREAT | O_EXCL, 0600);
	file->created = file->fd >= 0;
	if (file->fd < 0 && errno == EEXIST)
		file->fd = open(path, flags);
	if (file->fd >= 0 && !prepare(file, policy))
		return 0;
	error = errno;
	capture_file_close(file);
	errno = error;
	return -1;
}

bool capture_file_is_in_place(const struct capture_file *file)
{
	struct stat ours, named;

	return !file->regular ||
	       (!fstat(file->fd, &ours) && !stat(file->path, &named) &&
		ours.st_dev == named.st_dev && ours.st_ino == named.st_ino &&
		(uint64_t)ours.st_size >= file->size);
}

bool capture_file_was_cut(const struct capture_file *file)
{
	struct stat st;

	return !fstat(file->fd, &st) && (uint64_t)st.st_size < file->size;
}

int capture_file_close(struct capture_file *file)
{
	int fd = file->fd;

	file->fd = -1;
	forget_base(&file->base);
	return fd < 0 ? 0 : close(fd);
}
