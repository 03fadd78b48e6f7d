// SPDX-License-Identifier: GPL-2.0
/* varwatch: every watch of a process that has crashed, with its history. */
#include <linux/slab.h>

#include "history.h"
#include "program.h"

/* What a watch takes in a record, but for its history */
static u32 fixed_bytes(struct varwatch_watch *watch)
{
	return VARWATCH_HIT_RECORD - sizeof(struct varwatch_record) + varwatch_values_room(watch);
}

static bool add_watch(struct varwatch_draft *draft, struct varwatch_watch *watch, u32 history)
{
	struct varwatch_hit *hit = varwatch_add_hit(draft, watch, history);
	struct varwatch_value *values = NULL;

	if (!hit)
		return false;

	if (varwatch_values_room(watch))
		values = kzalloc(varwatch_extra(watch)->values_size, VARWATCH_GFP);
	history = varwatch_history_read(watch, (void *)(hit + 1), history, U64_MAX);
	varwatch_section_trim(draft, hit, history * sizeof(struct varwatch_sample));

	raw_spin_lock_irq(&varwatch_lock);
	*hit = (struct varwatch_hit) {
		.id = watch->id,
		.time_ns = ktime_get_ns(),
		.value = watch->cond.value,
		.number = watch->counts.triggers,
		.sample_size = sizeof(struct varwatch_sample),
	};
	if (!varwatch_peek(watch, 0, &hit->value))
		hit->flags = VARWATCH_HIT_NO_VALUE;
	if (values)
		varwatch_values_latch(watch, values);
	raw_spin_unlock_irq(&varwatch_lock);

	if (values)
		varwatch_values_add(draft, watch, values);
	kfree(values);
	return true;
}

/* The service's on_crash(). If room is short, all histories give up the same part. */
void varwatch_add_all_watches(struct varwatch_link *link, struct varwatch_draft *draft,
			      struct varwatch_crash *crash)
{
	struct xarray *watches = &varwatch_link_watches(link)->by_id;
	u64 fixed = 0, histories = 0, room;
	struct varwatch_watch *watch;
	unsigned long id;

	xa_for_each(watches, id, watch) {
		fixed += fixed_bytes(watch);
		histories += varwatch_history_len(watch) * sizeof(struct varwatch_sample);
	}
	if (!draft->record) {
		draft->size += min_t(u64, fixed + histories, VARWATCH_MAX_BUFFER);
		return;
	}

	room = draft->size - draft->record->size;
	room -= min(room, fixed);
	xa_for_each(watches, id, watch) {
		u32 history = varwatch_history_len(watch);

		if (histories > room)
			history = div64_u64(history * room, histories);
		crash->omitted_watches += !add_watch(draft, watch, history);
		cond_resched();
	}
}
