/* SPDX-License-Identifier: GPL-2.0 */
/* What the sampler's inner loops know of a watch. */
#ifndef _VARWATCH_WATCH_SLOT_H
#define _VARWATCH_WATCH_SLOT_H

#include "history.h"

/* Each has a loop of its own. A watch keeps its kind for life. */
enum varwatch_slot_kind {
	VARWATCH_SLOT_NARROW,		/* a range of a whole 32-bit variable */
	VARWATCH_SLOT_NARROW_HISTORY,	/* with a compact history */
	VARWATCH_SLOT_WORD,		/* a range of any part of a word */
	VARWATCH_SLOT_WORD_HISTORY,	/* with a full history */
	VARWATCH_SLOT_TIMED,		/* a stall or a rate of one variable */
	VARWATCH_SLOT_DIFF,		/* a range of the difference of two */
	VARWATCH_SLOT_AGAINST,		/* one against another */
	VARWATCH_SLOT_POINTER,		/* a range of one variable that pointers lead to */
	VARWATCH_SLOT_GENERAL,		/* any other plain condition */
	VARWATCH_SLOT_PROGRAM,
	VARWATCH_NR_SLOT_KINDS
};

/**
 * struct varwatch_slot - what every kind starts with
 * @word: the first thing that its loop reads; &varwatch_no_word while it is slow
 * @watch: NULL in the slot after the last
 */
struct varwatch_slot {
	const void *word;
	struct varwatch_watch *watch;
};

/**
 * struct varwatch_narrow_slot - for a whole 32-bit variable
 * @slot: see above
 * @first: nothing is to be done if variable - @first < @count
 * @count: see @first
 * @values: of its history; only in VARWATCH_SLOT_NARROW_HISTORY
 */
struct varwatch_narrow_slot {
	struct varwatch_slot slot;
	u32 first;
	u32 count;
	u32 *values[];
};

extern const unsigned long varwatch_no_word;

static inline bool varwatch_slot_is_fast(const struct varwatch_slot *slot)
{
	return slot->word != &varwatch_no_word;
}

static inline struct varwatch_slot *varwatch_slot_step(struct varwatch_slot *slot, int bytes)
{
	return (void *)slot + bytes;
}

/*
 * Deals with slot number @n and returns true. Or it leaves the variable less @first in *@seen:
 * keeping a copy of the variable itself would take one more instruction for every slot.
 */
static __always_inline bool varwatch_pass_narrow(struct varwatch_slot **slot, int n, int stride,
						 unsigned long *seen, unsigned long row)
{
	struct varwatch_narrow_slot *at = (void *)*slot + n * stride;
	u32 into = READ_ONCE(*(const u32 *)at->slot.word);

	if (stride > sizeof(*at))
		at->values[0][row] = into;
	into -= at->first;
	if (likely(into < at->count))
		return true;

	*seen = into;
	*slot = &at->slot;
	return false;
}

/* The loop for most watches, and so unrolled and inline. It is like varwatch_scan(). */
static __always_inline struct varwatch_slot *
varwatch_scan_narrow(struct varwatch_slot *slot, bool history, unsigned long *seen,
		     unsigned long row)
{
	const int stride = sizeof(struct varwatch_narrow_slot) + (history ? sizeof(u32 *) : 0);

	while (varwatch_pass_narrow(&slot, 0, stride, seen, row) &&
	       varwatch_pass_narrow(&slot, 1, stride, seen, row) &&
	       varwatch_pass_narrow(&slot, 2, stride, seen, row) &&
	       varwatch_pass_narrow(&slot, 3, stride, seen, row))
		slot = varwatch_slot_step(slot, 4 * stride);
	return slot;
}

enum varwatch_slot_kind varwatch_slot_kind(const struct varwatch_watch *watch);
unsigned int varwatch_slot_size(enum varwatch_slot_kind kind);
int varwatch_slot_cost(const struct varwatch_watch *watch);
void varwatch_slot_make_slow(struct varwatch_slot *slot, enum varwatch_slot_kind kind);
void varwatch_slot_make_fast(struct varwatch_slot *slot, enum varwatch_slot_kind kind, u64 raw,
			     u64 now);
bool varwatch_slot_take(struct varwatch_slot *slot, enum varwatch_slot_kind kind,
			const unsigned long seen[2], u64 raw[2]);
struct varwatch_slot *varwatch_scan(struct varwatch_slot *slot, enum varwatch_slot_kind kind,
				    unsigned long seen[2], u64 now);

#endif /* _VARWATCH_WATCH_SLOT_H */
