/* SPDX-License-Identifier: GPL-2.0 */
/* Making records, in the host's byte order. The caller frees each. */
#ifndef VARWATCH_RECORD_BUILD_H
#define VARWATCH_RECORD_BUILD_H

#include "event.h"

struct builder {
	FILE *f;	/* for put_section() */
	char *bytes;
	size_t size;
};

/* build.c */
void begin_record(struct builder *builder, const struct varwatch_record *head);
void put_section(FILE *f, const struct section *section);
struct varwatch_record *end_record(struct builder *builder);

/* For struct host */
uint32_t this_boot(void);
/* A record of one section, stamped with the time */
struct varwatch_record *make_record(unsigned int type, int32_t pid, const struct section *section);
/* Opens a recording. With HOST_WILL_CLOSE, a summary or MARK_CONTINUED must close it. */
struct varwatch_record *make_host_record(uint32_t flags);
struct varwatch_record *make_mark(enum mark_kind kind);
struct varwatch_record *make_summary(const struct summary *summary);

/* trim.c */
/* The triggers that @record delivers */
size_t count_hits(const struct varwatch_record *record);
/*
 * The most telling parts of @record that fit into @size bytes: the watches, then
 * the target's threads, then the rest. The result counts what it lacks. It is NULL
 * if not even one watch fits, which cannot happen from TRIM_MIN_SIZE on.
 */
#define TRIM_MIN_SIZE	1024
struct varwatch_record *trim_record(const struct varwatch_record *record, size_t size);

#endif
