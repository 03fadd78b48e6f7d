/* SPDX-License-Identifier: GPL-2.0 */
/* Capture files. Documentation/capture-format.rst is the specification. */
#ifndef VARWATCH_RECORD_CAPTURE_H
#define VARWATCH_RECORD_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_MAGIC		"VARWATCH"
#define CAPTURE_VERSION		2
#define CAPTURE_SYNC		"\xf7VWR"
#define CAPTURE_MAX_RECORD	(64U << 20)
/* A record is less than this many times the size of its packed bytes. */
#define CAPTURE_MAX_RATIO	1024

/* capture_block.flags */
#define CAPTURE_BIG_ENDIAN	(1U << 0)
#define CAPTURE_PACKED		(1U << 1)	/* this and the next two are of version 2 */
#define CAPTURE_IS_BASE		(1U << 2)
#define CAPTURE_NEEDS_BASE	(1U << 3)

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
	uint32_t base_crc;	/* with CAPTURE_NEEDS_BASE, the record_crc of the base */
	uint32_t crc;
};

uint32_t capture_crc(const void *bytes, size_t size);
/* The version in the file head at @bytes, or 0 if there is none */
uint32_t capture_version(const void *bytes);
/* Whether the file at @path begins as a capture does, with or without gzip */
bool is_capture(const char *path);

/* On failure the functions below print the reason, and return NULL or -1. */

/* Valid until the next capture_next() */
struct capture_record {
	const void *bytes;
	size_t size;
	bool big_endian;
	size_t stored_size;	/* in the file, without the head of its block */
};

struct capture_reader;

/* Takes over @fd, which may be of a gzip file. @name is for messages. */
struct capture_reader *capture_open(int fd, const char *name);
/* Returns 1 for a record and 0 at the end. Damage is skipped with a warning. */
int capture_next(struct capture_reader *reader, struct capture_record *record);
/* Warns that the record just returned is malformed, although its CRC is right. */
void capture_reject(struct capture_reader *reader);
void capture_close(struct capture_reader *reader);

#endif
