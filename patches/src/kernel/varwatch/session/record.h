/* SPDX-License-Identifier: GPL-2.0 */
/* Building records, and publishing them to a session. */
#ifndef _VARWATCH_SESSION_RECORD_H
#define _VARWATCH_SESSION_RECORD_H

#include "session.h"

/* record.c */
void varwatch_draft_begin(struct varwatch_draft *draft, u16 type, struct varwatch_link *link,
			  u64 time);
struct varwatch_draft *varwatch_begin_small(u16 type, struct varwatch_link *link);
u32 varwatch_draft_room(const struct varwatch_draft *draft, u32 struct_size);
void *varwatch_section_add(struct varwatch_draft *draft, u16 type, u32 struct_size, u32 tail);
void varwatch_section_trim(struct varwatch_draft *draft, void *body, u32 tail);
void varwatch_section_drop(struct varwatch_draft *draft, void *body);
u32 varwatch_count_hits(struct varwatch_record *record);

#define varwatch_add(draft, TYPE, type, tail) \
	((struct type *)varwatch_section_add(draft, VARWATCH_SECTION_##TYPE, \
					     sizeof(struct type), tail))

static inline void *varwatch_body(struct varwatch_section *section)
{
	return section + 1;
}

static inline u32 varwatch_tail_size(const struct varwatch_section *section)
{
	return section->size - sizeof(*section) - section->struct_size;
}

/* With NULL for @prev, the first; after the last, NULL */
static inline struct varwatch_section *
varwatch_next_section(struct varwatch_record *record, struct varwatch_section *prev)
{
	void *next = prev ? (void *)prev + ALIGN(prev->size, 8) : record + 1;

	return next < (void *)record + record->size ? next : NULL;
}

/* buffer.c */
void varwatch_publish(struct varwatch_session *session, struct varwatch_record *record);
void varwatch_count_lost(struct varwatch_session *session, u32 triggers);
void varwatch_emit_state(struct varwatch_link *link, u32 id, u16 state, u16 reason);
bool varwatch_is_readable(struct varwatch_session *session);
ssize_t varwatch_read_records(struct varwatch_session *session, char __user *buf, size_t count);

#endif /* _VARWATCH_SESSION_RECORD_H */
