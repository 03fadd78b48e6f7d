// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/util.h"
#include "build.h"
#include "owner.h"

struct varwatch_record *set_owner(struct varwatch_record *record, uint32_t uid)
{
	const struct owner owner = { .uid = uid };
	struct builder builder;

	if (uid == OWN_USER || get_owner(record) == uid)
		return record;
	begin_record(&builder, record);
	fwrite((const char *)record + record->head_size, record->size - record->head_size, 1,
	       builder.f);
	put_section(builder.f, &(struct section){
		SECTION_OWNER, (const void *)&owner, sizeof(owner), NULL, 0 });
	free(record);
	return end_record(&builder);
}

uint32_t get_owner(const struct varwatch_record *record)
{
	struct owner owner;

	return varwatch_find_section(record, SECTION_OWNER, &owner, sizeof(owner)) ? owner.uid :
										     OWN_USER;
}

struct varwatch_record *copy_saved_record(const struct capture_record *saved)
{
	struct event event;
	bool sound;

	if (saved->big_endian != HOST_BIG_ENDIAN)
		return NULL;
	sound = event_decode(&event, saved->bytes, saved->size, saved->big_endian) &&
		event.head.size == saved->size;
	event_free(&event);
	return sound ? memcpy(xmalloc(saved->size), saved->bytes, saved->size) : NULL;
}

uint64_t *bytes_held(struct holdings *holdings, uint32_t uid)
{
	for (size_t i = 0; i < holdings->count; i++)
		if (holdings->items[i].uid == uid)
			return &holdings->items[i].bytes;
	holdings->items = xgrow(holdings->items, holdings->count, sizeof(*holdings->items));
	holdings->items[holdings->count] = (struct holding){ .uid = uid };
	return &holdings->items[holdings->count++].bytes;
}
