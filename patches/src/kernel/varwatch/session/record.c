// SPDX-License-Identifier: GPL-2.0
/* varwatch: building records. Every byte of one is written, padding included. */
#include <linux/ktime.h>

#include "record.h"

void varwatch_draft_begin(struct varwatch_draft *draft, u16 type, struct varwatch_link *link,
			  u64 time)
{
	*draft->record = (struct varwatch_record) {
		.size = sizeof(struct varwatch_record),
		.type = type,
		.head_size = sizeof(struct varwatch_record),
		.pid = pid_nr_ns(link->target->pid, link->session->ns),
		.time_ns = time,
		.wall_ns = ktime_mono_to_real(time),
	};
}

/* Starts a small record about something that is happening now. */
struct varwatch_draft *varwatch_begin_small(u16 type, struct varwatch_link *link)
{
	struct varwatch_target *target = link->target;

	lockdep_assert_held(&target->mutex);

	varwatch_draft_begin(&target->draft, type, link, ktime_get_ns());
	return &target->draft;
}

/* The longest tail that a section with such a struct could still have */
u32 varwatch_draft_room(const struct varwatch_draft *draft, u32 struct_size)
{
	u32 used = draft->record->size + sizeof(struct varwatch_section) + struct_size;

	return used < draft->size ? ALIGN_DOWN(draft->size - used, 8) : 0;
}

static struct varwatch_section *section_of(void *body)
{
	return (struct varwatch_section *)body - 1;
}

/* Sets the length of the tail of the last section. It can only shrink. */
void varwatch_section_trim(struct varwatch_draft *draft, void *body, u32 tail)
{
	struct varwatch_section *section = section_of(body);
	void *end;

	section->size = sizeof(*section) + section->struct_size + tail;
	end = (void *)section + section->size;
	memset(end, 0, -section->size % 8);
	draft->record->size = ALIGN(end - (void *)draft->record, 8);
}

/* Takes the last section back. */
void varwatch_section_drop(struct varwatch_draft *draft, void *body)
{
	draft->record->size = (void *)section_of(body) - (void *)draft->record;
}

/* Returns the section's struct, zeroed, or NULL. The tail is the caller's to fill. */
void *varwatch_section_add(struct varwatch_draft *draft, u16 type, u32 struct_size, u32 tail)
{
	struct varwatch_section *section = (void *)draft->record + draft->record->size;

	if (draft->record->size + sizeof(*section) + struct_size + ALIGN(tail, 8) > draft->size)
		return NULL;

	section->type = type;
	section->struct_size = struct_size;
	memset(varwatch_body(section), 0, struct_size);
	varwatch_section_trim(draft, varwatch_body(section), tail);
	return varwatch_body(section);
}

u32 varwatch_count_hits(struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;
	u32 hits = 0;

	if (record->type != VARWATCH_RECORD_TRIGGER)
		return 0;

	while ((section = varwatch_next_section(record, section)))
		hits += section->type == VARWATCH_SECTION_HIT;
	return hits;
}
