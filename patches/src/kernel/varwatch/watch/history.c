// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the samples that led up to a trigger.
 *
 * An entry holds the whole word that the sampler's inner loop read, where the
 * watch is one that the loop can serve, and otherwise the value. Words become
 * values only when somebody wants them, outside the interrupt.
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

#define ENTRY_BYTES	(sizeof(struct varwatch_entry) + sizeof(struct varwatch_sample))

/* Above this, the slab's powers of two would waste too much. */
#define SLAB_BYTES	(2 * PAGE_SIZE)

/* What a history of @len samples takes from the machine */
size_t varwatch_history_bytes(u32 len)
{
	size_t size = len * ENTRY_BYTES;

	return size > SLAB_BYTES ? PAGE_ALIGN(size) : size ? roundup_pow_of_two(size) : 0;
}

int varwatch_history_alloc(struct varwatch_watch *watch, u32 len)
{
	struct varwatch_history *history = kzalloc(sizeof(*history), VARWATCH_GFP_ACCOUNT);
	size_t size = len * ENTRY_BYTES;
	u32 i;

	if (!history)
		return -ENOMEM;

	watch->history = history;
	history->ring = size > SLAB_BYTES ? __vmalloc(size, VARWATCH_GFP_ACCOUNT | __GFP_ZERO) :
					  kzalloc(size, VARWATCH_GFP_ACCOUNT);
	if (!history->ring)
		return -ENOMEM;

	for (i = 0; i < len; i++)
		history->ring[i].next = &history->ring[(i + 1) % len];
	history->latch = (struct varwatch_sample *)&history->ring[len];
	history->len = len;
	return 0;
}

void varwatch_history_free(struct varwatch_watch *watch)
{
	if (watch->history)
		kvfree(watch->history->ring);
	kfree(watch->history);
}

/* Copies the next entry to the latch. Under varwatch_lock. */
static void save_entry(struct varwatch_history *history)
{
	struct varwatch_entry *entry = history->uncopied;

	history->latch[history->len - history->nr_uncopied--] =
		(struct varwatch_sample){ entry->time, entry->data };
	history->uncopied = entry->next;
}

static struct varwatch_entry *entry_before(struct varwatch_history *history,
					   struct varwatch_entry *entry)
{
	return (entry == history->ring ? history->ring + history->len : entry) - 1;
}

/* A stall would fill the ring with one value, and push out what led up to it. */
static bool extends_stall(struct varwatch_watch *watch, struct varwatch_entry *newest, u64 data)
{
	struct varwatch_history *history = watch->history;
	struct varwatch_entry *older = entry_before(history, newest);
	struct varwatch_terms *terms = watch->cond.terms;

	if (!terms || !terms->timing || !terms->duration || history->nr_uncopied || !older->time)
		return false;
	if (!varwatch_fits_word(watch))
		return newest->data == data && older->data == data;
	return varwatch_word_value(watch, newest->data) == watch->cond.value &&
	       varwatch_word_value(watch, older->data) == watch->cond.value;
}

/*
 * Adds the sample that was just tested. While a duration is being timed, only the first
 * and the latest of equal samples are kept. Any context, under varwatch_lock.
 */
void varwatch_history_push(struct varwatch_watch *watch, u64 raw, u64 now)
{
	u64 data = varwatch_fits_word(watch) ? raw << varwatch_word_shift(watch) :
					       watch->cond.value;
	struct varwatch_history *history = watch->history;
	struct varwatch_entry *entry = *history->cursor, *newest = entry_before(history, entry);

	if (extends_stall(watch, newest, data)) {
		newest->time = now;
		return;
	}
	if (history->nr_uncopied && history->uncopied == entry)
		save_entry(history);

	entry->time = now;
	entry->data = data;
	*history->cursor = entry->next;
}

/*
 * Sets the ring aside as it is now, while sampling goes on. Until all of it is copied,
 * every sample must go through varwatch_history_push(). Interrupt context.
 */
void varwatch_history_latch(struct varwatch_watch *watch)
{
	struct varwatch_history *history = watch->history;

	history->uncopied = *history->cursor;
	history->nr_uncopied = history->len;
}

/* Turns @len copies of entries into samples; @to may be @from, or lie before it. */
static u32 decode(struct varwatch_watch *watch, struct varwatch_sample *to,
		  const struct varwatch_sample *from, u32 len)
{
	u32 count = 0;

	for (; len--; from++) {
		struct varwatch_sample sample = *from;

		if (!sample.time_ns)
			continue;
		if (varwatch_fits_word(watch))
			sample.value = varwatch_word_value(watch, sample.value);
		to[count++] = sample;
	}
	return count;
}

/* The newest @max samples that were latched. VARWATCH_W_FIRED keeps them in place. */
u32 varwatch_history_latched(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max)
{
	struct varwatch_history *history = watch->history;
	u32 n, left;

	do {
		raw_spin_lock_irq(&varwatch_lock);
		for (n = min_t(u32, history->nr_uncopied, READ_BATCH); n; n--)
			save_entry(history);
		left = history->nr_uncopied;
		raw_spin_unlock_irq(&varwatch_lock);
	} while (left);

	return max ? decode(watch, to, history->latch + history->len - max, max) : 0;
}

/**
 * varwatch_history_read - copy from the live ring
 * @watch: a watch that cannot be removed meanwhile
 * @to: receives the samples, oldest first
 * @max: how many at most
 * @until: leave out any that are newer than this
 *
 * Goes back from the newest, and stops where the sampler has overtaken it.
 *
 * Return: the number of samples.
 */
u32 varwatch_history_read(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max,
			  u64 until)
{
	struct varwatch_history *history = watch->history;
	u32 len = varwatch_history_len(watch), left = max, index, n;
	u64 newer = U64_MAX;

	if (!len)
		return 0;

	raw_spin_lock_irq(&varwatch_lock);
	index = *history->cursor - history->ring;
	for (n = 1; n <= len && left; n++) {
		struct varwatch_entry *entry;

		index = (index ?: len) - 1;
		entry = &history->ring[index];
		if (entry->time > newer)
			break;
		newer = entry->time;
		if (newer <= until)
			to[--left] = (struct varwatch_sample){ newer, entry->data };

		if (!(n % READ_BATCH)) {
			raw_spin_unlock_irq(&varwatch_lock);
			raw_spin_lock_irq(&varwatch_lock);
		}
	}
	raw_spin_unlock_irq(&varwatch_lock);

	return decode(watch, to, to + left, max - left);
}
