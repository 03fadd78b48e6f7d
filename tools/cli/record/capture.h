/* SPDX-License-Identifier: GPL-2.0 */
/* Capture files. Documentation/capture-format.rst is the specification. */
#ifndef VARWATCH_RECORD_CAPTURE_H
#define VARWATCH_RECORD_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_MAGIC		"VARWATCH"
#define CAPTURE_VERSION		1
#define CAPTURE_SYNC		"\xf7VWR"
#define CAPTURE_MAX_RECORD	(64U << 20)
#define CAPTURE_BIG_ENDIAN	(1U << 0)	/* capture_block.flags */

/* The numbers in both heads are little-endian, and each ends with its own CRC. */
struct capture_head {
	char magic[8];
	uint32_t version;
	uint32_t crc;
};

/* Precedes each record. */
struct capture_block {
	char sync[4];
	uint32_t flags;
	uint32_t size;
	uint32_t record_crc;
	uint32_t reserved;
	uint32_t crc;
};

uint32_t capture_crc(const void *bytes, size_t size);
/* Whether the file at @path begins as a capture does */
bool is_capture(const char *path);

/* On failure the functions below print the reason, and return NULL or -1. */

/* Valid until the next capture_next() */
struct capture_record {
	const void *bytes;
	size_t size;
	bool big_endian;
};

struct capture_reader;

/* Takes over @fd. @name is for messages. */
struct capture_reader *capture_open(int fd, const char *name);
/* Returns 1 for a record and 0 at the end. Damage is skipped with a warning. */
int capture_next(struct capture_reader *reader, struct capture_record *record);
/* Warns that the record just returned is malformed, although its CRC is right. */
void capture_reject(struct capture_reader *reader);
void capture_close(struct capture_reader *reader);

#endif
