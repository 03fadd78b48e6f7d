// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the samples that led up to a trigger.
 *
 * An entry holds the whole word that the sampler's inner loop read, where the
 * watch is one that the loop can serve, and otherwise the value. Words become
 * values only when somebody wants them, outside the interrupt.
 */
#include <linux/slab.h>

#include "varwatch_internal.h"

/* Entries read per stretch with interrupts off */
#define READ_BATCH	256

int varwatch_history_alloc(struct varwatch_extra *extra, u32 len)
{
	u32 i;

	extra->ring = kvcalloc(len, sizeof(*extra->ring) + sizeof(*extra->latch),
			       GFP_KERNEL_ACCOUNT);
	if (!extra->ring)
		return -ENOMEM;

	for (i = 0; i < len; i++)
		extra->ring[i].next = &extra->ring[(i + 1) % len];
	extra->cursor = extra->ring;
	extra->latch = (struct varwatch_sample *)&extra->ring[len];
	extra->history = len;
	return 0;
}

/* Adds the sample that was just tested. Any context, under varwatch_lock. */
void varwatch_history_push(struct varwatch_watch *watch, u64 raw, u64 now)
{
	struct varwatch_entry **cursor = varwatch_sampler_cursor(watch), *entry = *cursor;

	entry->time = now;
	entry->data = varwatch_fits_word(watch) ? raw << varwatch_word_shift(watch) :
						  watch->cond.value;
	*cursor = entry->next;
}

/* Sets the ring aside as it is now, while sampling goes on. Interrupt context. */
void varwatch_history_latch(struct varwatch_watch *watch)
{
	struct varwatch_entry *entry = *varwatch_sampler_cursor(watch);
	struct varwatch_extra *extra = varwatch_extra(watch);
	struct varwatch_sample *to = extra->latch, *end = to + extra->history;

	for (; to < end; to++, entry = entry->next) {
		to->time_ns = entry->time;
		to->value = entry->data;
	}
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
	struct varwatch_extra *extra = varwatch_extra(watch);

	return max ? decode(watch, to, extra->latch + extra->history - max, max) : 0;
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
	struct varwatch_extra *extra = varwatch_extra(watch);
	u32 len = varwatch_history_len(watch), left = max, index, n;
	u64 newer = U64_MAX;

	if (!len)
		return 0;

	raw_spin_lock_irq(&varwatch_lock);
	index = *varwatch_sampler_cursor(watch) - extra->ring;
	for (n = 1; n <= len && left; n++) {
		struct varwatch_entry *entry;

		index = (index ?: len) - 1;
		entry = &extra->ring[index];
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
