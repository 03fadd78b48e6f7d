// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: histories of four bytes a sample.
 *
 * The watches in one of the sampler's blocks are sampled together, so they can share
 * their times. Each sweep of the block is a row of its clock, and a history has only
 * a value for each of the latest rows.
 *
 * A trigger needs its history as it was. The clock has a latch for one. If that is in
 * use, the history is frozen until the trigger is in a record, and of the samples that
 * come meanwhile only the latest is kept. For such histories, the clock keeps its times
 * for four times as long as they are otherwise needed.
 */
#include <linux/slab.h>

#include "history.h"

struct varwatch_clock *varwatch_clock_alloc(void)
{
	struct varwatch_clock *clock = kzalloc(sizeof(*clock), VARWATCH_GFP);

	if (clock) {
		/* So that no row of a history has a negative number */
		clock->row = VARWATCH_COMPACT_LEN;
		refcount_set(&clock->refs, 1);
	}
	return clock;
}

void varwatch_clock_put(struct varwatch_clock *clock)
{
	if (clock && refcount_dec_and_test(&clock->refs))
		kfree(clock);
}

static u64 time_of(const struct varwatch_clock *clock, u64 row)
{
	return clock->times[row % VARWATCH_CLOCK_LEN];
}

/* Brings @history->missing up to the present row. */
static void note_rows(struct varwatch_history *history, bool are_missing)
{
	u64 rows = history->clock->row - history->noted, fill = are_missing ? U64_MAX : 0;

	if (rows < VARWATCH_COMPACT_LEN)
		history->missing = history->missing << rows | (fill & (BIT_ULL(rows) - 1));
	else
		history->missing = fill;
	history->noted = history->clock->row;
}

void varwatch_compact_start(struct varwatch_history *history, struct varwatch_clock *clock)
{
	refcount_inc(&clock->refs);
	history->clock = clock;
	note_rows(history, true);
}

/* A row that the sampler's inner loop has not served gets this, or varwatch_compact_push(). */
void varwatch_compact_skip(struct varwatch_history *history)
{
	if (!history->is_frozen) {
		note_rows(history, false);
		history->missing |= 1;
	}
}

void varwatch_compact_push(struct varwatch_history *history, u32 raw)
{
	if (history->is_frozen) {
		history->latest_row = history->clock->row;
		history->latest = raw;
		return;
	}

	note_rows(history, false);
	history->missing &= ~1ULL;
	history->values[history->noted % VARWATCH_COMPACT_LEN] = raw;
}

/* How many rows lie between the oldest sample and the one that has just been pushed */
static unsigned int greatest_age(const struct varwatch_history *history)
{
	return fls64(~history->missing) - 1;
}

/* Once the clock has forgotten its times, the samples of a frozen history are spaced evenly. */
static u64 frozen_time(const struct varwatch_watch *watch, u64 row)
{
	const struct varwatch_history *history = watch->history;
	unsigned int age = history->noted - row, rows = greatest_age(history);

	if (!age)
		return watch->fired_at;
	if (history->clock->row - (history->noted - rows) < VARWATCH_CLOCK_LEN)
		return time_of(history->clock, row);
	return watch->fired_at - div_u64((watch->fired_at - history->oldest_time) * age, rows);
}

/* Stores the newest samples, at most @max, so that they end at @end. Returns how many. */
static u32 read_rows(struct varwatch_watch *watch, struct varwatch_sample *end, u32 max)
{
	const struct varwatch_history *history = watch->history;
	const struct varwatch_clock *clock = history->clock;
	u64 row = history->is_frozen ? history->noted : max(history->noted, clock->row - 1);
	/* In a paused sweep, the oldest value may have made way for one that is not counted yet. */
	u64 written = clock->is_open && !history->is_frozen ? clock->row : row;
	struct varwatch_sample *to = end;

	for (; max && written - row < VARWATCH_COMPACT_LEN; row--) {
		if (row <= history->noted && (history->missing >> (history->noted - row) & 1))
			continue;
		to--;
		to->time_ns = history->is_frozen ? frozen_time(watch, row) : time_of(clock, row);
		to->value = history->values[row % VARWATCH_COMPACT_LEN];
		max--;
	}
	return end - to;
}

static bool has_latest(const struct varwatch_history *history)
{
	return history->is_frozen && history->latest_row > history->noted &&
	       history->clock->row - history->latest_row < VARWATCH_COMPACT_LEN;
}

/* The same, with any sample that has come since a trigger froze the history */
u32 varwatch_compact_read(struct varwatch_watch *watch, struct varwatch_sample *end, u32 max)
{
	const struct varwatch_history *history = watch->history;

	max = min_t(u32, max, history->len);
	if (!max || !has_latest(history))
		return read_rows(watch, end, max);

	end[-1].time_ns = time_of(history->clock, history->latest_row);
	end[-1].value = history->latest;
	return 1 + read_rows(watch, end - 1, max - 1);
}

static void thaw(struct varwatch_history *history)
{
	bool keeps_latest = has_latest(history);

	history->is_frozen = false;
	note_rows(history, true);
	if (keeps_latest) {
		history->missing &= ~BIT_ULL(history->noted - history->latest_row);
		history->values[history->latest_row % VARWATCH_COMPACT_LEN] = history->latest;
	}
}

static struct varwatch_sample *latch_end(struct varwatch_clock *clock)
{
	return clock->latch + ARRAY_SIZE(clock->latch);
}

/* @watch has just fired. */
void varwatch_compact_latch(struct varwatch_watch *watch)
{
	struct varwatch_history *history = watch->history;
	struct varwatch_clock *clock = history->clock;

	if (clock->is_lent) {
		history->is_frozen = true;
		history->oldest_time = time_of(clock, history->noted - greatest_age(history));
	} else {
		clock->is_lent = true;
		history->nr_latched = read_rows(watch, latch_end(clock), history->len);
		/* The sweep may have paused since the row began. */
		latch_end(clock)[-1].time_ns = watch->fired_at;
	}
}

/* Like varwatch_compact_read(), for the samples of the trigger, which are then let go. */
u32 varwatch_compact_latched(struct varwatch_watch *watch, struct varwatch_sample *end, u32 max)
{
	struct varwatch_history *history = watch->history;
	u32 count;

	if (history->is_frozen) {
		count = read_rows(watch, end, min_t(u32, max, history->len));
		thaw(history);
	} else {
		count = min_t(u32, max, history->nr_latched);
		memcpy(end - count, latch_end(history->clock) - count, count * sizeof(*end));
		history->clock->is_lent = false;
	}
	return count;
}
