// SPDX-License-Identifier: GPL-2.0
/* Reading a capture as a stream, in the memory of its few largest records. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "capture.h"
#include "gzip.h"
#include "pack.h"

#define CHUNK		(64 << 10)
#define MAX_WARNINGS	20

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

/* How far to look for a record in a file whose head is not a capture's */
#define MAX_SEARCH	(1 << 20)

struct capture_reader {
	int fd;
	const char *name;
	struct gzip *gzip;	/* or NULL */
	uint8_t *buffer;
	size_t capacity;
	size_t start, end;	/* of the bytes not yet consumed */
	uint64_t offset;	/* in the file, of @start */
	uint64_t last;		/* in the file, of the block last returned */
	uint64_t wasted;	/* bytes whose CRC was wrong */
	struct bytes unpacked;	/* the record last returned, if it was packed */
	struct bytes base;	/* the latest that others may be packed against */
	uint32_t base_crc;
	unsigned int warnings;
	bool at_end, failed;
};

static __printf(2, 3) void warn(struct capture_reader *reader, const char *fmt, ...)
{
	char text[128];
	va_list args;

	if (reader->warnings > MAX_WARNINGS)
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	notice("warning: %s %s", reader->name,
	       reader->warnings++ < MAX_WARNINGS ? text : "has more damage, which is not listed");
}

/* The buffer grows only as bytes arrive, whatever size the file claims. */
static void make_room(struct capture_reader *reader)
{
	if (reader->start > reader->capacity / 4) {
		reader->end -= reader->start;
		memmove(reader->buffer, reader->buffer + reader->start, reader->end);
		reader->start = 0;
	} else {
		reader->capacity += reader->capacity / 2 + CHUNK;
		reader->buffer = xreallocarray(reader->buffer, reader->capacity, 1);
	}
}

static ssize_t read_more(struct capture_reader *reader)
{
	uint8_t *to = reader->buffer + reader->end;
	const size_t room = reader->capacity - reader->end;

	if (WITH_DWARF && reader->gzip)
		return gzip_read(reader->gzip, to, room);
	return read(reader->fd, to, room);
}

/* Returns the next @size bytes, or NULL if the file ends first. */
static const uint8_t *peek(struct capture_reader *reader, size_t size)
{
	while (reader->end - reader->start < size) {
		ssize_t got;

		if (reader->at_end)
			return NULL;
		if (reader->end == reader->capacity)
			make_room(reader);
		got = read_more(reader);
		if (got > 0) {
			reader->end += got;
		} else if (!got || errno != EINTR) {
			reader->at_end = true;
			reader->failed = got < 0;
			if (reader->failed)
				notice("cannot read %s: %s", reader->name, strerror(errno));
		}
	}
	return reader->buffer + reader->start;
}

static void consume(struct capture_reader *reader, size_t size)
{
	reader->start += size;
	reader->offset += size;
}

/* Advances to a sound block head that starts before @limit. */
static bool find_block(struct capture_reader *reader, struct capture_block *block, uint64_t limit)
{
	const uint8_t *at;

	for (; reader->offset < limit && (at = peek(reader, sizeof(*block))); consume(reader, 1)) {
		if (memcmp(at, CAPTURE_SYNC, sizeof(block->sync)))
			continue;
		memcpy(block, at, sizeof(*block));
		if (le32toh(block->crc) == capture_crc(at, offsetof(struct capture_block, crc)) &&
		    le32toh(block->size) <= CAPTURE_MAX_RECORD)
			return true;
	}
	return false;
}

uint32_t capture_version(const void *bytes)
{
	struct capture_head head;

	memcpy(&head, bytes, sizeof(head));
	if (memcmp(head.magic, CAPTURE_MAGIC, sizeof(head.magic)) ||
	    le32toh(head.crc) != capture_crc(&head, offsetof(struct capture_head, crc)))
		return 0;
	return le32toh(head.version);
}

static bool is_known_version(uint32_t version)
{
	return version && version <= CAPTURE_VERSION;
}

/* Returns the stored bytes of the next sound block in @record, and 1; else as capture_next(). */
static int next_block(struct capture_reader *reader, struct capture_block *head,
		      struct capture_record *record)
{
	const uint8_t *at = peek(reader, sizeof(struct capture_head));
	struct capture_block block;
	uint64_t from;

	/* Where two captures were joined */
	if (at && is_known_version(capture_version(at)))
		consume(reader, sizeof(struct capture_head));
	from = reader->offset;

	while (find_block(reader, &block, UINT64_MAX)) {
		size_t size = le32toh(block.size);

		at = peek(reader, sizeof(block) + size);
		if (at && capture_crc(at + sizeof(block), size) == le32toh(block.record_crc)) {
			if (reader->offset != from)
				warn(reader, "is damaged: skipped %" PRIu64 " bytes at offset %"
				     PRIu64, reader->offset - from, from);
			record->bytes = at + sizeof(block);
			record->size = size;
			record->stored_size = size;
			*head = block;
			record->big_endian = le32toh(block.flags) & CAPTURE_BIG_ENDIAN;
			reader->last = reader->offset;
			consume(reader, sizeof(block) + size);
			return 1;
		}
		/*
		 * A record that was cut short may have whole ones after it, so look
		 * inside. Stop doing so if a crafted file makes that quadratic.
		 */
		reader->wasted += at ? size : 0;
		consume(reader, sizeof(block));
		if (at && reader->wasted > 4 * reader->offset + CAPTURE_MAX_RECORD)
			consume(reader, size);
	}
	if (reader->failed)
		return -1;
	consume(reader, reader->end - reader->start);
	if (reader->offset != from)
		warn(reader, "is cut off or damaged: its last %" PRIu64 " bytes are no record",
		     reader->offset - from);
	return 0;
}

static bool unpack_block(struct capture_reader *reader, const struct capture_block *block,
			 struct capture_record *record)
{
	const uint32_t flags = le32toh(block->flags);
	const bool is_large = record->size >= CAPTURE_MAX_RECORD / CAPTURE_MAX_RATIO;
	const struct bytes base = flags & CAPTURE_NEEDS_BASE ? reader->base : (struct bytes){};
	struct bytes *to = flags & CAPTURE_IS_BASE ? &reader->base : &reader->unpacked;
	struct bytes plain;

	if (flags & CAPTURE_NEEDS_BASE && (!base.data || block->base_crc != reader->base_crc)) {
		warn(reader, "is damaged: the record at offset %" PRIu64 " repeats a lost one",
		     reader->last);
		return false;
	}
	plain = unpack(base, record->bytes, record->size,
		       is_large ? CAPTURE_MAX_RECORD : record->size * CAPTURE_MAX_RATIO);
	if (!plain.data) {
		capture_reject(reader);
		return false;
	}
	free(to->data);
	*to = plain;
	if (flags & CAPTURE_IS_BASE)
		reader->base_crc = block->record_crc;
	record->bytes = plain.data;
	record->size = plain.size;
	return true;
}

int capture_next(struct capture_reader *reader, struct capture_record *record)
{
	struct capture_block block;
	int more;

	while ((more = next_block(reader, &block, record)) > 0)
		if (!(le32toh(block.flags) & CAPTURE_PACKED) ||
		    unpack_block(reader, &block, record))
			break;
	return more;
}

void capture_reject(struct capture_reader *reader)
{
	warn(reader, "is damaged: skipped a malformed record at offset %" PRIu64, reader->last);
}

static bool read_head(struct capture_reader *reader)
{
	const uint8_t *at = peek(reader, sizeof(struct capture_head));
	const unsigned int version = at ? capture_version(at) : 0;
	struct capture_block block;

	if (is_known_version(version))
		return true;
	if (version) {
		notice("%s has capture format %u, and this varwatch reads up to %d; upgrade it",
		       reader->name, version, CAPTURE_VERSION);
	} else if (find_block(reader, &block, MAX_SEARCH)) {
		warn(reader, "is damaged: its head is missing");
		return true;
	} else if (!reader->failed) {
		notice("%s is %s; 'varwatch watch -o FILE' makes one", reader->name,
		       reader->end ? "not a capture" : "empty, so not a capture");
	}
	return false;
}

static struct capture_reader *new_reader(int fd, const char *name)
{
	struct capture_reader *reader = xcalloc(1, sizeof(*reader));
	const uint8_t *at;

	reader->fd = fd;
	reader->name = name;
	at = peek(reader, strlen(GZIP_MAGIC));
	if (WITH_DWARF && at && !memcmp(at, GZIP_MAGIC, strlen(GZIP_MAGIC))) {
		reader->gzip = gzip_open(fd, name, at, reader->end);
		reader->end = 0;
	}
	return reader;
}

bool is_capture(const char *path)
{
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const bool muted = notices_muted;
	struct capture_reader *reader;
	const uint8_t *at;
	bool found;

	if (fd < 0)
		return false;
	/* What is read from a pipe would be missing for its real reader. */
	if (lseek(fd, 0, SEEK_SET)) {
		close(fd);
		return false;
	}
	notices_muted = true;
	reader = new_reader(fd, path);
	at = peek(reader, strlen(CAPTURE_MAGIC));
	found = at && !memcmp(at, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC));
	capture_close(reader);
	notices_muted = muted;
	return found;
}

struct capture_reader *capture_open(int fd, const char *name)
{
	struct capture_reader *reader = new_reader(fd, name);

	if (read_head(reader))
		return reader;
	capture_close(reader);
	return NULL;
}

void capture_close(struct capture_reader *reader)
{
	if (WITH_DWARF && reader->gzip)
		gzip_close(reader->gzip);
	close(reader->fd);
	free(reader->unpacked.data);
	free(reader->base.data);
	free(reader->buffer);
	free(reader);
}
