// SPDX-License-Identifier: GPL-2.0
/*
 * Most of a record repeats within it, so each is first packed by itself, and damage
 * to it costs no other. Only a trigger that stays large is packed against an earlier one.
 */
#include <endian.h>
#include <string.h>

#include "base/util.h"
#include "build.h"
#include "capture_block.h"
#include "owner.h"

#define MIN_PACKED_SIZE		512
#define SMALL_PERCENT		30
/* How many triggers are lost with their base, at most */
#define MAX_BASE_USES		15
#define OWNER_ROOM		(sizeof(struct varwatch_section) + sizeof(struct owner))

struct capture_head make_capture_head(void)
{
	struct capture_head head = { .version = htole32(CAPTURE_VERSION) };

	memcpy(head.magic, CAPTURE_MAGIC, sizeof(head.magic));
	head.crc = htole32(capture_crc(&head, offsetof(struct capture_head, crc)));
	return head;
}

/* The first condition stays readable, so that grep finds its captures on a board. */
static struct bytes pack_record(struct bytes base, const struct varwatch_record *record)
{
	struct section_walk walk = walk_of(record);
	size_t verbatim = record->size / CAPTURE_MAX_RATIO;
	struct section first;

	if (next_section(&walk, &first) > 0 && first.type == SECTION_LABEL &&
	    walk.offset > verbatim)
		verbatim = walk.offset;
	return pack(base, record, record->size, verbatim);
}

/* It has no data if the record is better stored as it is. */
static struct bytes pack_alone(const struct varwatch_record *record)
{
	struct bytes packed = {};

	if (record->size >= MIN_PACKED_SIZE)
		packed = pack_record(packed, record);
	if (packed.data && packed.size < record->size)
		return packed;
	free(packed.data);
	return (struct bytes){ NULL, record->size };
}

void forget_base(struct base *base)
{
	free(base->record.data);
	*base = (struct base){};
}

/* Replaces @packed if the base saves half of it. */
static bool pack_against(struct base *base, const struct varwatch_record *record,
			 struct bytes *packed)
{
	struct bytes changes;

	if (!base->record.data || base->uses == MAX_BASE_USES)
		return false;
	changes = pack_record(base->record, record);
	if (changes.size > packed->size / 2) {
		free(changes.data);
		return false;
	}
	free(packed->data);
	*packed = changes;
	base->uses++;
	return true;
}

struct bytes make_block(const struct varwatch_record *record, struct base *base)
{
	uint32_t flags = HOST_BIG_ENDIAN ? CAPTURE_BIG_ENDIAN : 0;
	struct bytes packed = pack_alone(record), block;
	struct capture_block head = {};
	const void *stored;

	if (packed.data)
		flags |= CAPTURE_PACKED;
	if (packed.data && base && record->type == VARWATCH_RECORD_TRIGGER &&
	    packed.size > record->size / 100 * SMALL_PERCENT)
		flags |= pack_against(base, record, &packed) ? CAPTURE_NEEDS_BASE : CAPTURE_IS_BASE;
	stored = packed.data ?: (const void *)record;

	memcpy(head.sync, CAPTURE_SYNC, sizeof(head.sync));
	head.flags = htole32(flags);
	head.size = htole32(packed.size);
	head.record_crc = htole32(capture_crc(stored, packed.size));
	head.base_crc = flags & CAPTURE_NEEDS_BASE ? base->crc : 0;
	head.crc = htole32(capture_crc(&head, offsetof(struct capture_block, crc)));
	if (flags & CAPTURE_IS_BASE) {
		forget_base(base);
		base->record.data = memcpy(xmalloc(record->size), record, record->size);
		base->record.size = record->size;
		base->crc = head.record_crc;
	}
	block.size = sizeof(head) + packed.size;
	block.data = xmalloc(block.size);
	memcpy(mempcpy(block.data, &head, sizeof(head)), stored, packed.size);
	free(packed.data);
	return block;
}

size_t stored_size(const struct varwatch_record *record)
{
	const struct bytes packed = pack_alone(record);

	free(packed.data);
	return packed.size;
}

bool record_fits(const struct varwatch_record *record, uint64_t size)
{
	return record->size <= size ||
	       (record->size <= CAPTURE_MAX_RECORD && stored_size(record) <= size);
}

static struct varwatch_record *trim(const struct varwatch_record *record, uint64_t size)
{
	struct varwatch_record *trimmed;

	if (size < record->size)
		size -= size < OWNER_ROOM ? size : OWNER_ROOM;
	trimmed = trim_record(record, size);
	return trimmed ? set_owner(trimmed, get_owner(record)) : NULL;
}

struct varwatch_record *fit_record(const struct varwatch_record *record, uint64_t size)
{
	uint64_t plain = record->size < CAPTURE_MAX_RECORD ? record->size : CAPTURE_MAX_RECORD;

	/* What is left of it packs differently, so this closes in on the size. */
	while (plain > size) {
		struct varwatch_record *trimmed = trim(record, plain);
		const size_t stored = trimmed ? stored_size(trimmed) : 0;

		if (stored <= size)
			return trimmed;
		free(trimmed);
		plain = plain * size / stored * 7 / 8;
	}
	return trim(record, size);
}
