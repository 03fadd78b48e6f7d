// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: passing over the samples in which nothing happens.
 *
 * That is almost all of them. So each watch has a slot, in a dense array of slots of one
 * kind, that says which samples are of no interest. A loop for that kind reads each
 * variable, keeps its history, and stops at the first slot that needs more. The sampler
 * tests that watch in full, and sets the slot up anew.
 *
 * While a slot is fast, it has the latest state of the condition, and it may point into
 * the watch's page. A slow slot stops its loop at every sample. One ends each array.
 *
 * All of this is under varwatch_lock.
 */
#include "quick.h"
#include "slot.h"

/**
 * struct word_slot - for a variable anywhere in a word
 * @slot: the common part
 * @first: nothing is to be done if ((word - @first) & @mask) < @count
 * @mask: see @first
 * @count: see @first
 * @history: only in VARWATCH_SLOT_WORD_HISTORY
 */
struct word_slot {
	struct varwatch_slot slot;
	unsigned long first;
	unsigned long mask;
	unsigned long count;
	struct varwatch_history *history[];
};

/**
 * struct tracked_slot - for a condition that has to see each value
 * @slot: the common part
 * @history: or NULL
 * @vars: its variables
 * @paths: that lead to them, or NULL
 * @too_big: for VARWATCH_F_AGAINST, the bits that could make the difference overflow
 * @pairing: as in its terms
 * @is_level: the two newest entries of @history have the latest value
 * @track: the condition
 */
struct tracked_slot {
	struct varwatch_slot slot;
	struct varwatch_history *history;
	struct varwatch_source vars[VARWATCH_NR_VARIABLES];
	const struct varwatch_path *paths[VARWATCH_NR_VARIABLES];
	u64 too_big;
	u8 pairing;
	bool is_level;
	struct varwatch_track track;
};

/**
 * struct program_slot - for a program
 * @slot: the common part
 * @history: or NULL
 * @quick: the program
 * @value: its result for @history
 * @is_timing: @history keeps only the first and the latest of equal samples
 * @is_level: as above
 */
struct program_slot {
	struct varwatch_slot slot;
	struct varwatch_history *history;
	struct varwatch_quick *quick;
	const u64 *value;
	bool is_timing;
	bool is_level;
};

#define as(type, at)	container_of(at, struct type, slot)

/* What slow slots read and write */
const unsigned long varwatch_no_word;
static const struct varwatch_page no_page;
static u32 no_values[VARWATCH_COMPACT_LEN];

/* The size of each kind, and roughly the most instructions that its loop takes for one */
static const struct {
	u8 size;
	u8 cost;
} kinds[] = {
	[VARWATCH_SLOT_NARROW]		= { sizeof(struct varwatch_narrow_slot), 6 },
	[VARWATCH_SLOT_NARROW_HISTORY]	= { sizeof(struct varwatch_narrow_slot) + sizeof(long), 8 },
	[VARWATCH_SLOT_WORD]		= { sizeof(struct word_slot), 9 },
	[VARWATCH_SLOT_WORD_HISTORY]	= { sizeof(struct word_slot) + sizeof(long), 17 },
	[VARWATCH_SLOT_TIMED]		= { sizeof(struct tracked_slot), 80 },
	[VARWATCH_SLOT_DIFF]		= { sizeof(struct tracked_slot), 50 },
	[VARWATCH_SLOT_AGAINST]		= { sizeof(struct tracked_slot), 50 },
	[VARWATCH_SLOT_POINTER]		= { sizeof(struct tracked_slot), 45 },
	[VARWATCH_SLOT_GENERAL]		= { sizeof(struct tracked_slot), 130 },
	[VARWATCH_SLOT_PROGRAM]		= { sizeof(struct program_slot), 50 },
};

#define COST_POINTER	30	/* on top, for each */

enum varwatch_slot_kind varwatch_slot_kind(const struct varwatch_watch *watch)
{
	const struct varwatch_cond *cond = &watch->cond;

	if (varwatch_history_of(watch) && watch->history->is_compact)
		return VARWATCH_SLOT_NARROW_HISTORY;
	if (varwatch_history_of(watch) && varwatch_fits_word(watch))
		return VARWATCH_SLOT_WORD_HISTORY;
	if (varwatch_is_narrow(watch))
		return VARWATCH_SLOT_NARROW;
	if (varwatch_fits_word(watch))
		return VARWATCH_SLOT_WORD;
	if (varwatch_is_program(watch))
		return VARWATCH_SLOT_PROGRAM;
	if (varwatch_has_pointers(watch))
		return varwatch_cond_is_pair(cond) || cond->op >= VARWATCH_UNCHANGED ?
		       VARWATCH_SLOT_GENERAL : VARWATCH_SLOT_POINTER;
	/* This also gets what is wider than a word, and so is always slow. */
	if (!varwatch_cond_is_pair(cond))
		return VARWATCH_SLOT_TIMED;
	if (cond->op >= VARWATCH_UNCHANGED)
		return VARWATCH_SLOT_GENERAL;
	return cond->terms->pairing == VARWATCH_F_DIFF ? VARWATCH_SLOT_DIFF : VARWATCH_SLOT_AGAINST;
}

unsigned int varwatch_slot_size(enum varwatch_slot_kind kind)
{
	return kinds[kind].size;
}

/* Of passing over a sample of @watch */
int varwatch_slot_cost(const struct varwatch_watch *watch)
{
	int cost = kinds[varwatch_slot_kind(watch)].cost, i;

	if (varwatch_is_program(watch))
		return cost + varwatch_test_of(watch)->quick->cost;
	for (i = 0; varwatch_has_pointers(watch) && i < VARWATCH_NR_VARIABLES; i++)
		if (varwatch_extra(watch)->paths[i])
			cost += varwatch_extra(watch)->paths[i]->nr_steps * COST_POINTER;
	return cost;
}

/* Whatever @slot has held is forgotten. */
void varwatch_slot_make_slow(struct varwatch_slot *slot, enum varwatch_slot_kind kind)
{
	slot->word = &varwatch_no_word;
	switch (kind) {
	case VARWATCH_SLOT_NARROW_HISTORY:
		as(varwatch_narrow_slot, slot)->values[0] = no_values;
		fallthrough;
	case VARWATCH_SLOT_NARROW:
		as(varwatch_narrow_slot, slot)->count = 0;
		break;
	case VARWATCH_SLOT_WORD ... VARWATCH_SLOT_WORD_HISTORY:
		as(word_slot, slot)->count = 0;
		break;
	case VARWATCH_SLOT_TIMED ... VARWATCH_SLOT_GENERAL:
		as(tracked_slot, slot)->track.kind = VARWATCH_TRACK_RANGE;
		as(tracked_slot, slot)->track.count = 0;
		as(tracked_slot, slot)->vars[1].vp = &no_page;
		break;
	default:
		break;
	}
}

static void start_range(struct varwatch_slot *slot, enum varwatch_slot_kind kind, u64 raw)
{
	struct varwatch_watch *watch = slot->watch;
	unsigned int shift = varwatch_word_shift(watch);
	struct varwatch_quiet quiet;

	if (!varwatch_cond_quiet(&watch->cond, raw, &quiet))
		return;

	if (kind <= VARWATCH_SLOT_NARROW_HISTORY) {
		struct varwatch_narrow_slot *at = as(varwatch_narrow_slot, slot);

		slot->word = watch->page->direct + watch->offset;
		at->first = quiet.first;
		at->count = (u32)quiet.span + 1 ?: U32_MAX;
		if (kind == VARWATCH_SLOT_NARROW_HISTORY)
			at->values[0] = watch->history->values;
	} else {
		struct word_slot *at = as(word_slot, slot);

		slot->word = watch->page->direct + ALIGN_DOWN(watch->offset, sizeof(long));
		at->first = (unsigned long)quiet.first << shift;
		at->mask = (unsigned long)quiet.mask << shift;
		at->count = ((unsigned long)quiet.span << shift) + 1 ?: ULONG_MAX;
		if (kind == VARWATCH_SLOT_WORD_HISTORY)
			at->history[0] = watch->history;
	}
}

static bool find_variables(struct tracked_slot *at)
{
	struct varwatch_watch *watch = at->slot.watch;
	const struct varwatch_terms *terms = watch->cond.terms;
	const struct varwatch_field *fields[] = { &watch->cond.var, &terms->var2 };
	int i;

	at->pairing = terms->pairing;
	at->too_big = terms->mask ? BIT_ULL(63) : 0;
	for (i = 0; i <= !!terms->pairing; i++) {
		struct varwatch_place place = varwatch_start_of(watch, i, false);

		at->paths[i] = varwatch_path_of(varwatch_extra(watch), i);
		if (!varwatch_source_init(&at->vars[i], at->paths[i] ? &at->paths[i]->end : &place,
					  fields[i]))
			return false;
		if (fields[i]->bits >= 63)
			at->too_big = BIT_ULL(63);
	}
	if (terms->mask)
		at->vars[0].cut.mask &= terms->mask;
	return true;
}

static void start_tracked(struct tracked_slot *at, enum varwatch_slot_kind kind, u64 now)
{
	struct varwatch_watch *watch = at->slot.watch;

	if (!watch->cond.terms || !varwatch_track_start(&at->track, &watch->cond, now) ||
	    !find_variables(at)) {
		varwatch_slot_make_slow(&at->slot, kind);
		return;
	}

	at->slot.word = at->vars[0].vp->direct + at->vars[0].offset;
	at->history = varwatch_history_of(watch);
	at->is_level = varwatch_history_of(watch) && varwatch_history_is_level(watch);
}

static void start_program(struct program_slot *at, u64 now)
{
	struct varwatch_watch *watch = at->slot.watch;
	struct varwatch_program *program = varwatch_test_of(watch);

	if (!varwatch_quick_start(program, now))
		return;

	at->slot.word = program;
	at->quick = program->quick;
	at->value = &program->values[program->value].value;
	at->history = varwatch_history_of(watch);
	at->is_timing = watch->cond.terms->timing && watch->cond.terms->duration;
	at->is_level = varwatch_history_of(watch) && varwatch_history_is_level(watch);
}

/*
 * Lets its loop deal with a slow slot, if that can be done, for as long as samples are like
 * the one that has just been read and tested: @raw, at @now.
 */
void varwatch_slot_make_fast(struct varwatch_slot *slot, enum varwatch_slot_kind kind, u64 raw,
			     u64 now)
{
	if (!slot->watch->page->direct)
		return;

	if (kind <= VARWATCH_SLOT_WORD_HISTORY)
		start_range(slot, kind, raw);
	else if (kind <= VARWATCH_SLOT_GENERAL)
		start_tracked(as(tracked_slot, slot), kind, now);
	else if (varwatch_is_program(slot->watch))
		start_program(as(program_slot, slot), now);
}

/* Hands the state of a fast slot back to its watch. */
static void leave(struct varwatch_slot *slot, enum varwatch_slot_kind kind)
{
	struct varwatch_watch *watch = slot->watch;

	if (varwatch_is_program(watch)) {
		varwatch_quick_end(varwatch_test_of(watch));
		watch->cond.value = *as(program_slot, slot)->value;
	} else if (kind >= VARWATCH_SLOT_TIMED) {
		varwatch_track_end(&as(tracked_slot, slot)->track);
	}
	varwatch_slot_make_slow(slot, kind);
}

/**
 * varwatch_slot_take - make the slot that has stopped its loop slow
 * @slot: the slot
 * @kind: its kind
 * @seen: as the loop has left it
 * @raw: receives the contents of the variables, but for a program, whose inputs get them
 *
 * The sample is what the loop has seen, and not a second look, or a short-lived value would
 * be missed.
 *
 * Return: false if the loop has seen nothing.
 */
bool varwatch_slot_take(struct varwatch_slot *slot, enum varwatch_slot_kind kind,
			const unsigned long seen[2], u64 raw[2])
{
	int i;

	if (!varwatch_slot_is_fast(slot))
		return false;

	if (kind <= VARWATCH_SLOT_NARROW_HISTORY)
		raw[0] = (u32)(seen[0] + as(varwatch_narrow_slot, slot)->first);
	else if (kind <= VARWATCH_SLOT_WORD_HISTORY)
		raw[0] = seen[0] >> varwatch_word_shift(slot->watch);
	else if (kind <= VARWATCH_SLOT_GENERAL)
		for (i = 0; i <= !!as(tracked_slot, slot)->pairing; i++)
			raw[i] = seen[i] >> as(tracked_slot, slot)->vars[i].shift;
	leave(slot, kind);
	return true;
}

/* A range keeps no value, and this may be the last one known. */
static void keep_value(struct varwatch_slot *slot, enum varwatch_slot_kind kind)
{
	struct varwatch_watch *watch = slot->watch;

	if (kind <= VARWATCH_SLOT_NARROW_HISTORY) {
		struct varwatch_narrow_slot *at = as(varwatch_narrow_slot, slot);
		u32 raw = READ_ONCE(*(const u32 *)slot->word);

		if (raw - at->first < at->count)
			watch->cond.value = varwatch_cond_value(&watch->cond, raw, 0);
	} else {
		struct word_slot *at = as(word_slot, slot);
		unsigned long word = READ_ONCE(*(const unsigned long *)slot->word);

		if (((word - at->first) & at->mask) < at->count)
			watch->cond.value = varwatch_word_value(watch, word);
	}
}

/*
 * Has the next sample of @watch go the slow way. That is needed before its page goes, and
 * before anything but a sample follows its pointers or runs its program.
 */
void varwatch_sampler_park(struct varwatch_watch *watch)
{
	enum varwatch_slot_kind kind;

	if (!watch->slot || !varwatch_slot_is_fast(watch->slot))
		return;

	kind = varwatch_slot_kind(watch);
	if (kind <= VARWATCH_SLOT_WORD_HISTORY)
		keep_value(watch->slot, kind);
	else
		varwatch_extra(watch)->read_at = ktime_get_ns();
	leave(watch->slot, kind);
}

static __always_inline struct varwatch_slot *scan_words(struct varwatch_slot *slot, bool history,
							unsigned long *seen, u64 now)
{
	struct word_slot *at = as(word_slot, slot);

	for (;; at = history ? (void *)&at->history[1] : at + 1) {
		unsigned long word = READ_ONCE(*(const unsigned long *)at->slot.word);

		if (unlikely(((word - at->first) & at->mask) >= at->count)) {
			*seen = word;
			return &at->slot;
		}
		if (history)
			varwatch_history_add(at->history[0], word, now);
	}
}

static __always_inline bool keeps(const struct varwatch_history *history)
{
	return IS_ENABLED(CONFIG_VARWATCH_HISTORY) && likely(history);
}

/* As varwatch_history_push() does while a duration is being timed */
static __always_inline void add_timed(struct varwatch_history *history, bool *is_level, bool moved,
				      u64 value, u64 now)
{
	if (!moved && *is_level)
		history->newest->time_ns = now;
	else
		varwatch_history_add(history, value, now);
	*is_level = !moved;
}

/* Whether the pointers are those that the last slow sample has followed */
static __always_inline bool is_in_place(const struct varwatch_path *path)
{
	const struct varwatch_step *step;
	int left;

	if (!IS_ENABLED(CONFIG_VARWATCH_POINTERS) || !path)
		return true;

	step = path->steps;
	left = path->nr_steps;
	do {
		const void *at = step->from.vp->direct;

		if (unlikely(!at))
			return false;
		at += step->from.offset;
		if (step->pointer != (path->pointer_type == VARWATCH_U32 ?
				      READ_ONCE(*(const u32 *)at) :
				      READ_ONCE(*(const unsigned long *)at)))
			return false;
		step++;
	} while (--left);
	return true;
}

/* Reads @words as varwatch_read_plain() would, but gives up at the first obstacle. */
static __always_inline bool read_tracked(const struct tracked_slot *at, bool follows, u8 pairing,
					 unsigned long words[2])
{
	const unsigned long *first = at->slot.word, *second;

	if (follows) {
		if (!varwatch_slot_is_fast(&at->slot) || !is_in_place(at->paths[0]) ||
		    (pairing && !is_in_place(at->paths[1])) ||
		    !varwatch_source_find(&at->vars[0], &first))
			return false;
		smp_rmb(); /* the pointers before what they lead to */
	}

	words[0] = READ_ONCE(*first);
	if (pairing) {
		if (!varwatch_source_find(&at->vars[1], &second))
			return false;
		smp_rmb(); /* the second variable between two reads of the first */
		words[1] = READ_ONCE(*second);
		smp_rmb(); /* likewise */
		if (READ_ONCE(*first) != words[0])
			return false;
	}
	if (!follows)
		return true;

	smp_rmb(); /* the variables before the second look at their pointers */
	return is_in_place(at->paths[0]) && (!pairing || is_in_place(at->paths[1]));
}

static __always_inline bool test_tracked(struct tracked_slot *at, bool timed, u8 pairing,
					 const unsigned long words[2], u64 now, u64 awake)
{
	u64 other = pairing ? varwatch_cut(&at->vars[1].cut, words[1]) : 0, value;
	struct varwatch_track *track = &at->track;

	if (pairing == VARWATCH_F_DIFF)
		value = varwatch_cut_less(&at->vars[0].cut, words[0], other);
	else
		value = varwatch_cut(&at->vars[0].cut, words[0]);

	if (timed && track->kind == VARWATCH_TRACK_STALL) {
		bool moved = value != track->value;

		if (unlikely(!varwatch_track_stall(track, value, awake)))
			return false;
		if (keeps(at->history))
			add_timed(at->history, &at->is_level, moved, value, now);
		return true;
	}

	if (timed && track->kind == VARWATCH_TRACK_RATE) {
		if (!varwatch_track_rate(track, value, now))
			return false;
	} else if (pairing == VARWATCH_F_AGAINST) {
		if (unlikely((value | other) & at->too_big) ||
		    !varwatch_track_range(track, value, value - other))
			return false;
	} else if (!varwatch_track_range(track, value, value)) {
		return false;
	}
	if (keeps(at->history))
		varwatch_history_add(at->history, value, now);
	return true;
}

/* @kind is a constant, so that each loop has only what it needs. */
static __always_inline struct varwatch_slot *
scan_tracked(struct varwatch_slot *slot, enum varwatch_slot_kind kind, unsigned long *seen, u64 now)
{
	bool general = kind == VARWATCH_SLOT_GENERAL;
	bool follows = general || kind == VARWATCH_SLOT_POINTER;
	bool timed = general || kind == VARWATCH_SLOT_TIMED;
	u64 awake = timed ? varwatch_awake_time(now) : 0;
	struct tracked_slot *at;

	for (at = as(tracked_slot, slot);; at++) {
		u8 pairing = kind == VARWATCH_SLOT_DIFF ? VARWATCH_F_DIFF :
			     kind == VARWATCH_SLOT_AGAINST ? VARWATCH_F_AGAINST :
			     general ? at->pairing : 0;
		unsigned long words[2] = {};

		if (unlikely(!read_tracked(at, follows, pairing, words))) {
			if (at->slot.watch)
				varwatch_sampler_park(at->slot.watch);
			return &at->slot;
		}
		if (unlikely(!test_tracked(at, timed, pairing, words, now, awake))) {
			seen[0] = words[0];
			seen[1] = words[1];
			return &at->slot;
		}
	}
}

static struct varwatch_slot *scan_programs(struct varwatch_slot *slot, u64 now)
{
	u64 awake = varwatch_awake_time(now);
	struct program_slot *at;

	for (at = as(program_slot, slot); varwatch_slot_is_fast(&at->slot); at++) {
		u64 before = *at->value;
		enum varwatch_quick_result result = varwatch_quick_run(at->quick, now, awake);

		if (unlikely(result != VARWATCH_QUICK_SAME)) {
			if (result == VARWATCH_QUICK_UNREAD)
				varwatch_sampler_park(at->slot.watch);
			break;
		}
		if (keeps(at->history))
			add_timed(at->history, &at->is_level,
				  !at->is_timing || *at->value != before, *at->value, now);
	}
	return &at->slot;
}

/**
 * varwatch_scan - pass over slots, for as long as nothing happens
 * @slot: the first
 * @kind: any but the narrow ones, which have varwatch_scan_narrow()
 * @seen: receives what was read for the slot that is returned, if that is fast
 * @now: the time
 *
 * Return: the first slot that needs more.
 */
struct varwatch_slot *varwatch_scan(struct varwatch_slot *slot, enum varwatch_slot_kind kind,
				    unsigned long seen[2], u64 now)
{
	switch (kind) {
	case VARWATCH_SLOT_WORD:
		return scan_words(slot, false, seen, now);
	case VARWATCH_SLOT_WORD_HISTORY:
		return scan_words(slot, IS_ENABLED(CONFIG_VARWATCH_HISTORY), seen, now);
	case VARWATCH_SLOT_TIMED:
		return scan_tracked(slot, VARWATCH_SLOT_TIMED, seen, now);
	case VARWATCH_SLOT_DIFF:
		return scan_tracked(slot, VARWATCH_SLOT_DIFF, seen, now);
	case VARWATCH_SLOT_AGAINST:
		return scan_tracked(slot, VARWATCH_SLOT_AGAINST, seen, now);
	case VARWATCH_SLOT_POINTER:
		return IS_ENABLED(CONFIG_VARWATCH_POINTERS) ?
		       scan_tracked(slot, VARWATCH_SLOT_POINTER, seen, now) : slot;
	case VARWATCH_SLOT_GENERAL:
		return scan_tracked(slot, VARWATCH_SLOT_GENERAL, seen, now);
	default:
		return IS_ENABLED(CONFIG_VARWATCH_PROGRAMS) ? scan_programs(slot, now) : slot;
	}
}
