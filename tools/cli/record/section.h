/* SPDX-License-Identifier: GPL-2.0 */
/* The sections of a record, and those that the recorder adds to the kernel's. */
#ifndef VARWATCH_RECORD_SECTION_H
#define VARWATCH_RECORD_SECTION_H

#include <varwatch.h>

#include "base/scalar.h"
#include "base/util.h"
#include "program/digest.h"

/* The recorder's own types. The kernel's are below 0x8000. */
#define RECORD_HOST		0x8001	/* HOST */
#define RECORD_SUMMARY		0x8002	/* SUMMARY */
#define RECORD_MARK		0x8003	/* MARK */

#define SECTION_HOST		0x8001	/* host; "name release machine" and NUL */
#define SECTION_SUMMARY		0x8002	/* summary */
#define SECTION_LABEL		0x8003	/* label_head; name and condition, each with NUL */
#define SECTION_ENUMERATOR	0x8004	/* enumerator_head; name and NUL. After its LABEL. */
#define SECTION_IMAGE		0x8005	/* none; the ELF file of the MAPPING before */
#define SECTION_MARK		0x8006	/* mark */
#define SECTION_TRIMMED		0x8007	/* trimmed */
#define SECTION_DIGEST		0x8008	/* digest, of the MAPPING before */
#define SECTION_RECORDER	0x8009	/* recorder */
#define SECTION_OWNER		0x800a	/* owner */
#define SECTION_PEER		0x800b	/* peer; a name and NUL. After its TASK. */
#define SECTION_JIT		0x800c	/* jit_symbol; a name and NUL */
#define SECTION_LATER		0x800d	/* later; varwatch_sample[], from after a HIT */
#define SECTION_FIELD		0x800e	/* a field of base/code.h; name and NUL. After its LABEL. */

/* These structs grow as the kernel's do: at the end, from these sizes. */
#define HOST_SIZE_VER0		0
#define SUMMARY_SIZE_VER0	56
#define LABEL_SIZE_VER0		8
#define ENUMERATOR_SIZE_VER0	8
#define MARK_SIZE_VER0		8
#define TRIMMED_SIZE_VER0	8
#define DIGEST_SIZE_VER0	48
#define RECORDER_SIZE_VER0	8
#define PEER_SIZE_VER0		32
#define JIT_SIZE_VER0		16
#define LATER_SIZE_VER0		8

/* In varwatch_task.flags: from a later snapshot, of a process that a task waited for */
#define TASK_PEER		(1U << 31)

/* The recording that starts here is to end with a summary or MARK_CONTINUED. */
#define HOST_WILL_CLOSE		(1U << 0)

struct host {
	uint32_t flags;
	uint32_t boot;		/* the first 8 digits of the boot ID, or 0 */
};

struct summary {
	struct varwatch_counts counts;
	uint64_t lost;		/* records */
	uint64_t left_out;	/* records that the capture had no room for */
	uint64_t lost_triggers;	/* those of counts.triggers that were not delivered */
	uint64_t unprinted;	/* events that the output did not take */
};

/* The user of a process that --name found, if it is not the recorder's own */
struct owner {
	uint32_t uid;
	uint32_t reserved;
};

struct label_head {
	uint32_t id;
	int32_t tid;
	uint32_t element_size;
	uint32_t reserved;
};

struct enumerator_head {
	int64_t value;
};

enum mark_kind {
	MARK_FULL = 1,		/* records are left out from here on */
	MARK_CONTINUED,		/* the recording goes on in another file */
	MARK_NOT_CLOSED,	/* never saved: the reader makes it where the end is missing */
	MARK_BOOT,		/* likewise, where a recording is of another boot */
};

struct mark {
	uint32_t kind;
	uint32_t reserved;
};

/* What trim_record() took out, beside the omissions that varwatch_system counts */
struct trimmed {
	uint32_t hits;
	uint32_t samples;	/* of the hits that remain */
};

/* A process of this command, whose threads are no part of the incident */
struct recorder {
	int32_t pid;
	uint32_t reserved;
};

#define MAX_RECORDERS	64

/* What the name after a struct peer is */
enum peer_object {
	OBJECT_NONE,
	OBJECT_FILE,
	OBJECT_PIPE,
	OBJECT_SOCKET,
	OBJECT_TCP,		/* an address and port, as in /proc/net/tcp */
	OBJECT_CGROUP,
};

#define PEER_GUESSED	(1U << 0)	/* @pid is only the likeliest of several */
#define PEER_GONE	(1U << 1)	/* the owner that its lock names does not exist */
#define PEER_WRITING	(1U << 2)	/* the task waits for room, and not for data */
#define PEER_BUSY	(1U << 3)	/* the task was still running, and had not slept */
#define PEER_SKIPPED	(1U << 4)	/* the recorder had no time to look */
#define PEER_SELF	(1U << 5)	/* only its own process has what it waits for */

/* What the recorder found out about a task's wait, a moment after the snapshot */
struct peer {
	int32_t pid;		/* that it waits for, or 0 */
	int32_t tid;		/* likewise, if the thread is known */
	uint32_t object;	/* enum peer_object */
	uint32_t flags;
	char comm[VARWATCH_COMM_LEN];
};

/* An address in code that was made at run time */
struct jit_symbol {
	uint64_t address;
	int32_t pid;
	uint32_t reserved;
};

struct later {
	uint32_t id;		/* of the watch */
	uint32_t reserved;
};

static inline size_t sample_stride(const struct varwatch_hit *hit)
{
	return hit->sample_size ?: VARWATCH_SAMPLE_SIZE_VER0;
}

struct section {
	unsigned int type;
	const uint8_t *body;
	size_t body_size;
	const uint8_t *tail;
	size_t tail_size;
};

struct section_walk {
	const uint8_t *record;
	size_t size;
	size_t offset;
	bool big_endian;
};

/* Of a record that was made on this machine */
static inline struct section_walk walk_of(const struct varwatch_record *record)
{
	return (struct section_walk){
		(const void *)record, record->size, record->head_size, HOST_BIG_ENDIAN
	};
}

/* Returns 1 for a section, 0 at the end, or -1 for one that does not fit. */
int next_section(struct section_walk *walk, struct section *section);

#endif
