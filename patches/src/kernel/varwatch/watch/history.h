/* SPDX-License-Identifier: GPL-2.0 */
/* The samples that led up to a trigger. */
#ifndef _VARWATCH_WATCH_HISTORY_H
#define _VARWATCH_WATCH_HISTORY_H

#include <linux/refcount.h>

#include "watch.h"

/* The values in a compact history, and the times in a clock */
#define VARWATCH_COMPACT_LEN	64
#define VARWATCH_CLOCK_LEN	256

/**
 * struct varwatch_clock - the times of the compact histories that are sampled together
 * @row: the number of the sweep that is under way, or else of the next
 * @is_open: one is under way
 * @is_lent: @latch is in use
 * @refs: that of the sampler, and those of the histories
 * @times: of the latest rows
 * @latch: for the first of the histories to need one
 *
 * Under varwatch_lock.
 */
struct varwatch_clock {
	u64 row;
	bool is_open;
	bool is_lent;
	refcount_t refs;
	u64 times[VARWATCH_CLOCK_LEN];
	struct varwatch_sample latch[VARWATCH_COMPACT_LEN];
};

/**
 * struct varwatch_history - the latest samples of a watch, in one of two forms
 * @len: as many as are wanted
 * @nr_uncopied: in the full form, entries that are still to be copied to the latch
 * @nr_latched: in the compact form, samples in the latch of @clock
 * @is_compact: it has @values, and not @ring
 * @is_frozen: @values stay as they were at the trigger, for lack of a latch
 * @ring: @len entries, of which unused ones have no time; then as many for the latch
 * @last: the last entry of @ring
 * @newest: the entry of the latest sample
 * @uncopied: the oldest entry that is still to be copied
 * @values: the contents of the variable, for each of the latest rows of @clock
 * @clock: referenced, from the time that the watch is sampled
 * @missing: bit n is set if row @noted - n has no sample. All later rows have one.
 * @noted: see @missing
 * @oldest_time: while @is_frozen, that of the oldest sample
 * @latest_row: the row of the latest sample that came while @is_frozen
 * @latest: its contents
 *
 * Under varwatch_lock.
 */
struct varwatch_history {
	u16 len;
	u16 nr_uncopied;
	u8 nr_latched;
	bool is_compact;
	bool is_frozen;
	union {
		struct {
			struct varwatch_sample *ring;
			struct varwatch_sample *last;
			struct varwatch_sample *newest;
			struct varwatch_sample *uncopied;
		};
		struct {
			u32 *values;
			struct varwatch_clock *clock;
			u64 missing;
			u64 noted;
			u64 oldest_time;
			u64 latest_row;
			u32 latest;
		};
	};
};

static inline struct varwatch_history *varwatch_history_of(const struct varwatch_watch *watch)
{
	return IS_ENABLED(CONFIG_VARWATCH_HISTORY) ? watch->history : NULL;
}

static inline u32 varwatch_history_len(const struct varwatch_watch *watch)
{
	return varwatch_history_of(watch) ? watch->history->len : 0;
}

/* If so, every sample must go through varwatch_history_push(). */
static inline bool varwatch_history_is_busy(const struct varwatch_history *history)
{
	return history->nr_uncopied || history->is_frozen;
}

static inline struct varwatch_sample *varwatch_history_after(struct varwatch_history *history,
							     struct varwatch_sample *entry)
{
	return unlikely(entry == history->last) ? history->ring : entry + 1;
}

/* Adds to a full history that is not busy. @data is as history.c describes. */
static inline void varwatch_history_add(struct varwatch_history *history, u64 data, u64 now)
{
	struct varwatch_sample *entry = varwatch_history_after(history, history->newest);

	entry->time_ns = now;
	entry->value = data;
	history->newest = entry;
}

/* Starts a row, unless a paused sweep has. Returns its index in the values of a history. */
static inline unsigned int varwatch_clock_open(struct varwatch_clock *clock, u64 now)
{
	if (likely(!clock->is_open))
		clock->times[clock->row % VARWATCH_CLOCK_LEN] = now;
	clock->is_open = true;
	return clock->row % VARWATCH_COMPACT_LEN;
}

static inline void varwatch_clock_close(struct varwatch_clock *clock)
{
	clock->row++;
	clock->is_open = false;
}

#define VARWATCH_HIT_RECORD	(sizeof(struct varwatch_record) + sizeof(struct varwatch_attr) + \
				 sizeof(struct varwatch_hit) + 2 * sizeof(struct varwatch_section))

/* history.c; but for the first two, these are called only for a watch that has a history */
#ifdef CONFIG_VARWATCH_HISTORY
size_t varwatch_history_bytes(u32 len);
u32 varwatch_history_read(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max,
			  u64 until);
#else
static inline size_t varwatch_history_bytes(u32 len)
{
	return 0;
}

static inline u32 varwatch_history_read(struct varwatch_watch *watch, struct varwatch_sample *to,
					u32 max, u64 until)
{
	return 0;
}
#endif
int varwatch_history_alloc(struct varwatch_watch *watch, u32 len);
void varwatch_history_free(struct varwatch_watch *watch);
bool varwatch_history_is_level(struct varwatch_watch *watch);
void varwatch_history_push(struct varwatch_watch *watch, u64 raw, u64 now);
void varwatch_history_latch(struct varwatch_watch *watch);
u32 varwatch_history_latched(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max);

/* compact.c; all but the first two are under varwatch_lock */
struct varwatch_clock *varwatch_clock_alloc(void);
void varwatch_clock_put(struct varwatch_clock *clock);
void varwatch_compact_start(struct varwatch_history *history, struct varwatch_clock *clock);
void varwatch_compact_push(struct varwatch_history *history, u32 raw);
void varwatch_compact_skip(struct varwatch_history *history);
void varwatch_compact_latch(struct varwatch_watch *watch);
u32 varwatch_compact_latched(struct varwatch_watch *watch, struct varwatch_sample *end, u32 max);
u32 varwatch_compact_read(struct varwatch_watch *watch, struct varwatch_sample *end, u32 max);

/* As much of its history as lets one hit of @watch fit into half a record */
static inline u32 varwatch_history_to_send(const struct varwatch_watch *watch)
{
	u32 room = watch->link->session->draft.size / 2 - VARWATCH_HIT_RECORD -
		   varwatch_values_room(watch);

	return min_t(u32, varwatch_history_len(watch), room / sizeof(struct varwatch_sample));
}

#endif /* _VARWATCH_WATCH_HISTORY_H */
