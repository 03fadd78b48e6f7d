/* SPDX-License-Identifier: GPL-2.0 */
/* The samples that led up to a trigger. */
#ifndef _VARWATCH_WATCH_HISTORY_H
#define _VARWATCH_WATCH_HISTORY_H

#include "watch.h"

/* Histories are rings of these. Following a pointer is cheaper than wrapping an index. */
struct varwatch_entry {
	struct varwatch_entry *next;
	u64 time;		/* 0 if unused */
	u64 data;		/* see history.c */
};

/**
 * struct varwatch_history - the latest samples of a watch
 * @len: of @ring and @latch
 * @nr_uncopied: entries that are still to be copied to @latch
 * @ring: the samples
 * @cursor: where the sampler keeps the entry for the next sample
 * @latch: @ring as it was when the watch fired, once all of it is copied
 * @uncopied: the oldest entry that is still to be copied there
 */
struct varwatch_history {
	u32 len;
	u32 nr_uncopied;
	struct varwatch_entry *ring;
	struct varwatch_entry **cursor;
	struct varwatch_sample *latch;
	struct varwatch_entry *uncopied;
};

static inline u32 varwatch_history_len(const struct varwatch_watch *watch)
{
	return watch->history ? watch->history->len : 0;
}

#define VARWATCH_HIT_RECORD	(sizeof(struct varwatch_record) + sizeof(struct varwatch_attr) + \
				 sizeof(struct varwatch_hit) + 2 * sizeof(struct varwatch_section))

size_t varwatch_history_bytes(u32 len);
int varwatch_history_alloc(struct varwatch_watch *watch, u32 len);
void varwatch_history_free(struct varwatch_watch *watch);
void varwatch_history_push(struct varwatch_watch *watch, u64 raw, u64 now);
void varwatch_history_latch(struct varwatch_watch *watch);
u32 varwatch_history_latched(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max);
u32 varwatch_history_read(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max,
			  u64 until);

/* As much of its history as lets one hit of @watch fit into half a record */
static inline u32 varwatch_history_to_send(const struct varwatch_watch *watch)
{
	u32 room = watch->link->session->draft.size / 2 - VARWATCH_HIT_RECORD -
		   varwatch_values_room(watch);

	return min_t(u32, varwatch_history_len(watch), room / sizeof(struct varwatch_sample));
}

#endif /* _VARWATCH_WATCH_HISTORY_H */
