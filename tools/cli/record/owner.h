/* SPDX-License-Identifier: GPL-2.0 */
/* Whose process a record is about, and how much of a capture each user holds. */
#ifndef VARWATCH_RECORD_OWNER_H
#define VARWATCH_RECORD_OWNER_H

#include "capture.h"
#include "section.h"

/* The recorder's own user, whose records have no SECTION_OWNER */
#define OWN_USER	UINT32_MAX

/* Frees @record, and returns it with that owner. */
struct varwatch_record *set_owner(struct varwatch_record *record, uint32_t uid);
uint32_t get_owner(const struct varwatch_record *record);
/* An aligned copy, or NULL if it is malformed or of another byte order. The caller frees it. */
struct varwatch_record *copy_saved_record(const struct capture_record *saved);

struct holding {
	uint32_t uid;
	uint64_t bytes;
};

/* Starts zeroed. */
struct holdings {
	struct holding *items;
	size_t count;
};

/* Adds an entry for @uid if there is none. */
uint64_t *bytes_held(struct holdings *holdings, uint32_t uid);

#endif
