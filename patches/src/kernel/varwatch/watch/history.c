// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the samples that led up to a trigger.
 *
 * The usual history, a short one of a 32-bit variable whose condition has no duration,
 * is compact: see compact.c. Any other is full: a ring of entries with their own times.
 *
 * Where a range test of one word serves the watch, an entry holds that whole word, and
 * otherwise the value. Words become values only when somebody wants them, outside the
 * interrupt.
 *
 * A trigger needs the ring as it was, but an interrupt must not copy thousands of
 * entries. So it only notes where the ring stood. From then on a sample first saves
 * the entry that it overwrites, and the snapshot thread saves the rest.
 */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "history.h"

/* Entries read per stretch with interrupts off */
#define READ_BATCH	256

/* One in the ring, and one in the latch */
#define ENTRY_BYTES	(2 * sizeof(struct varwatch_sample))

/* Above this, the slab's powers of two would waste too much. */
#define SLAB_BYTES	(2 * PAGE_SIZE)

/* What a full history of @len samples takes from the machine */
size_t varwatch_history_bytes(u32 len)
{
	size_t size = len * ENTRY_BYTES;

	return size > SLAB_BYTES ? PAGE_ALIGN(size) : size ? roundup_pow_of_two(size) : 0;
}

static bool can_be_compact(const struct varwatch_watch *watch, u32 len)
{
	return len <= VARWATCH_COMPACT_LEN && varwatch_is_narrow(watch) &&
	       !(watch->cond.terms && watch->cond.terms->duration) &&
	       !(watch->flags & VARWATCH_F_EXACT);
}

/* For a watch that has its condition and pointers. Even on an error, it is to be freed. */
int varwatch_history_alloc(struct varwatch_watch *watch, u32 len)
{
	struct varwatch_history *history = kzalloc(sizeof(*history), VARWATCH_GFP_ACCOUNT);
	size_t size = len * ENTRY_BYTES;

	if (!history)
		return -ENOMEM;

	watch->history = history;
	history->len = len;
	history->is_compact = can_be_compact(watch, len);
	if (history->is_compact) {
		history->values = kcalloc(VARWATCH_COMPACT_LEN, sizeof(*history->values),
					  VARWATCH_GFP_ACCOUNT);
		return history->values ? 0 : -ENOMEM;
	}

	history->ring = size > SLAB_BYTES ? __vmalloc(size, VARWATCH_GFP_ACCOUNT | __GFP_ZERO) :
					    kzalloc(size, VARWATCH_GFP_ACCOUNT);
	if (!history->ring)
		return -ENOMEM;

	history->last = &history->ring[len - 1];
	history->newest = history->last;
	return 0;
}

void varwatch_history_free(struct varwatch_watch *watch)
{
	struct varwatch_history *history = watch->history;

	if (history->is_compact) {
		varwatch_clock_put(history->clock);
		kfree(history->values);
	} else {
		kvfree(history->ring);
	}
	kfree(history);
}

static struct varwatch_sample *latch_end(struct varwatch_history *history)
{
	return history->ring + 2 * history->len;
}

/* Copies the next entry to the latch. Under varwatch_lock. */
static void save_entry(struct varwatch_history *history)
{
	*(latch_end(history) - history->nr_uncopied--) = *history->uncopied;
	history->uncopied = varwatch_history_after(history, history->uncopied);
}

static struct varwatch_sample *entry_before(struct varwatch_history *history,
					    struct varwatch_sample *entry)
{
	return entry == history->ring ? history->last : entry - 1;
}

static u64 value_of(struct varwatch_watch *watch, u64 data)
{
	if (watch->history->is_compact)
		return varwatch_cond_value(&watch->cond, data, 0);
	return varwatch_fits_word(watch) ? varwatch_word_value(watch, data) : data;
}

/* Whether the two newest entries of a full history have the latest value. Under varwatch_lock. */
bool varwatch_history_is_level(struct varwatch_watch *watch)
{
	struct varwatch_sample *newest = watch->history->newest;
	struct varwatch_sample *older = entry_before(watch->history, newest);

	return older->time_ns && value_of(watch, newest->value) == watch->cond.value &&
	       value_of(watch, older->value) == watch->cond.value;
}

/* A stall would fill the ring with one value, and push out what led up to it. */
static bool extends_stall(struct varwatch_watch *watch)
{
	struct varwatch_terms *terms = watch->cond.terms;

	return terms && terms->timing && terms->duration && !watch->history->nr_uncopied &&
	       varwatch_history_is_level(watch);
}

/*
 * Adds the sample that was just tested. While a duration is being timed, only the first
 * and the latest of equal samples are kept. Any context, under varwatch_lock.
 */
void varwatch_history_push(struct varwatch_watch *watch, u64 raw, u64 now)
{
	struct varwatch_history *history = watch->history;

	if (history->is_compact) {
		varwatch_compact_push(history, raw);
		return;
	}
	if (extends_stall(watch)) {
		history->newest->time_ns = now;
		return;
	}

	if (history->nr_uncopied &&
	    history->uncopied == varwatch_history_after(history, history->newest))
		save_entry(history);
	varwatch_history_add(history, varwatch_fits_word(watch) ?
			     raw << varwatch_word_shift(watch) : watch->cond.value, now);
}

/* Sets the history aside as it is now, while sampling goes on. Interrupt context. */
void varwatch_history_latch(struct varwatch_watch *watch)
{
	struct varwatch_history *history = watch->history;

	if (history->is_compact) {
		varwatch_compact_latch(watch);
	} else {
		history->uncopied = varwatch_history_after(history, history->newest);
		history->nr_uncopied = history->len;
	}
}

/* Turns the @len copies of entries that end at @end into samples at @to, which may overlap. */
static u32 decode(struct varwatch_watch *watch, struct varwatch_sample *to,
		  const struct varwatch_sample *end, u32 len)
{
	const struct varwatch_sample *from;
	u32 count = 0;

	for (from = end - len; from < end; from++)
		if (from->time_ns)
			to[count++] = (struct varwatch_sample){
				from->time_ns, value_of(watch, from->value)
			};
	return count;
}

/* The newest @max samples that were latched, once. VARWATCH_W_FIRED keeps them in place. */
u32 varwatch_history_latched(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max)
{
	struct varwatch_history *history = watch->history;
	u32 n, left;

	if (history->is_compact) {
		raw_spin_lock_irq(&varwatch_lock);
		n = varwatch_compact_latched(watch, to + max, max);
		raw_spin_unlock_irq(&varwatch_lock);
		return decode(watch, to, to + max, n);
	}

	do {
		raw_spin_lock_irq(&varwatch_lock);
		for (n = min_t(u32, history->nr_uncopied, READ_BATCH); n; n--)
			save_entry(history);
		left = history->nr_uncopied;
		raw_spin_unlock_irq(&varwatch_lock);
	} while (left);

	return decode(watch, to, latch_end(history), max);
}

/*
 * Like varwatch_compact_read(), but it gives up varwatch_lock now and then. So it goes
 * back from the newest, and stops where the sampler has overtaken it.
 */
static u32 read_ring(struct varwatch_history *history, struct varwatch_sample *end, u32 max,
		     u64 until)
{
	struct varwatch_sample *entry = history->newest;
	u64 newer = U64_MAX;
	u32 count = 0, n;

	for (n = 1; n <= history->len && count < max && entry->time_ns <= newer; n++) {
		newer = entry->time_ns;
		if (newer <= until)
			*(end - ++count) = *entry;
		entry = entry_before(history, entry);

		if (!(n % READ_BATCH)) {
			raw_spin_unlock_irq(&varwatch_lock);
			raw_spin_lock_irq(&varwatch_lock);
		}
	}
	return count;
}

/**
 * varwatch_history_read - copy the latest samples
 * @watch: a watch that cannot be removed meanwhile
 * @to: receives the samples, oldest first
 * @max: how many at most
 * @until: in exact mode, leave out any that are newer than this
 *
 * Return: the number of samples.
 */
u32 varwatch_history_read(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max,
			  u64 until)
{
	u32 count;

	if (!watch->history)
		return 0;

	raw_spin_lock_irq(&varwatch_lock);
	count = watch->history->is_compact ? varwatch_compact_read(watch, to + max, max) :
					     read_ring(watch->history, to + max, max, until);
	raw_spin_unlock_irq(&varwatch_lock);

	return decode(watch, to, to + max, count);
}
