/* SPDX-License-Identifier: GPL-2.0 */
/* Records as a capture stores them: in blocks, and packed if that makes them smaller. */
#ifndef VARWATCH_RECORD_CAPTURE_BLOCK_H
#define VARWATCH_RECORD_CAPTURE_BLOCK_H

#include "capture.h"
#include "pack.h"
#include "section.h"

/* The trigger in a file against which the next ones may be packed. All zeros is none. */
struct base {
	struct bytes record;
	uint32_t crc;
	unsigned int uses;
};

struct capture_head make_capture_head(void);
/* With NULL for @base, the block stands alone. The caller frees its data. */
struct bytes make_block(const struct varwatch_record *record, struct base *base);
void forget_base(struct base *base);

/* The most that @record takes in a capture, without the head of its block */
size_t stored_size(const struct varwatch_record *record);
bool record_fits(const struct varwatch_record *record, uint64_t size);
/* As trim_record(), for @size bytes of a capture. It stays its owner's. */
struct varwatch_record *fit_record(const struct varwatch_record *record, uint64_t size);

#endif
