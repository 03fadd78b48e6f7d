// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: what the snapshot thread does for watches that have fired or changed their
 * state. A trigger is delivered even if its watch has been removed meanwhile.
 */
#include <linux/sched/signal.h>

#include "history.h"
#include "program.h"

static bool add_latched_hit(struct varwatch_draft *draft, struct varwatch_watch *watch)
{
	u32 history = varwatch_history_to_send(watch);
	struct varwatch_hit *hit = varwatch_add_hit(draft, watch, history);

	if (!hit)
		return false;

	varwatch_trigger_describe(watch, hit);
	if (varwatch_history_len(watch)) {
		history = varwatch_history_latched(watch, (void *)(hit + 1), history);
		varwatch_section_trim(draft, hit, history * sizeof(struct varwatch_sample));
	}
	if (varwatch_values_room(watch))
		varwatch_values_add(draft, watch, varwatch_extra(watch)->fired_values);
	return true;
}

/* Under varwatch_lock */
static bool is_spent(struct varwatch_watch *watch)
{
	return watch->fired_at && (watch->flags & VARWATCH_F_ONESHOT);
}

/* Ends a watch that has done all it will do, once its trigger is in a record. */
static void end_if_done(struct varwatch_link *link, u32 id)
{
	struct varwatch_watch *watch = xa_load(&varwatch_link_watches(link)->by_id, id);
	bool spent;
	u8 state;

	if (!watch)
		return;

	raw_spin_lock_irq(&varwatch_lock);
	state = watch->state;
	spent = is_spent(watch);
	raw_spin_unlock_irq(&varwatch_lock);

	if (spent)
		varwatch_watch_end(watch, VARWATCH_END_ONESHOT);
	else if (state & VARWATCH_W_UNMAPPED)
		varwatch_watch_end(watch, VARWATCH_END_UNMAPPED);
}

static void take_pending(struct varwatch_link *link)
{
	struct varwatch_link_watches *watches = varwatch_link_watches(link);

	watches->taken = __llist_del_all(&watches->pending);
	watches->reordered = false;
}

/* @state is what the watch had as it ceased to be pending. Unless removed, it may be gone. */
static void emit_changes(struct varwatch_link *link, struct varwatch_watch *watch, u32 id, u8 state,
			 bool spent)
{
	bool blind = state & VARWATCH_W_BLIND;

	if (blind == !!(state & VARWATCH_W_EMITTED_BLIND) && !spent &&
	    !(state & (VARWATCH_W_REMOVED | VARWATCH_W_UNMAPPED)))
		return;

	varwatch_target_acquire(link->target);
	if (state & VARWATCH_W_REMOVED)
		varwatch_watch_free(watch);
	else if (!spent && !(state & VARWATCH_W_UNMAPPED))
		varwatch_emit_state(link, id,
				    blind ? VARWATCH_STATE_BLIND : VARWATCH_STATE_READABLE, 0);
	else if (!(state & VARWATCH_W_FIRED))
		end_if_done(link, id);
	varwatch_target_release(link->target);
}

/* Writes hits until @draft is full, and publishes changes of state. */
static bool fill_with_hits(struct varwatch_link *link, struct varwatch_draft *draft)
{
	struct varwatch_link_watches *watches = varwatch_link_watches(link);

	if (!watches->reordered)
		watches->taken = llist_reverse_order(watches->taken);
	watches->reordered = true;

	while (watches->taken) {
		struct varwatch_watch *watch = llist_entry(watches->taken, typeof(*watch),
							   pending_node);
		u32 id = watch->id;
		bool spent;
		u8 state;

		raw_spin_lock_irq(&varwatch_lock);
		if (watch->state & VARWATCH_W_FIRED) {
			/* The flag keeps the sampler's hands off what it has latched. */
			raw_spin_unlock_irq(&varwatch_lock);
			if (!add_latched_hit(draft, watch))
				return true;
			raw_spin_lock_irq(&varwatch_lock);
		}
		watches->taken = watch->pending_node.next;
		state = watch->state;
		spent = is_spent(watch);
		watch->state &= ~(VARWATCH_W_PENDING | VARWATCH_W_FIRED | VARWATCH_W_EMITTED_BLIND);
		if (state & VARWATCH_W_BLIND)
			watch->state |= VARWATCH_W_EMITTED_BLIND;
		raw_spin_unlock_irq(&varwatch_lock);

		emit_changes(link, watch, id, state, spent);
	}
	return false;
}

/* Sends the signals that the watches in @record ask for. A writer has had its own. */
static void send_signals(struct varwatch_link *link, struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;
	struct varwatch_attr *attr = NULL;

	while ((section = varwatch_next_section(record, section))) {
		struct varwatch_hit *hit = varwatch_body(section);

		if (section->type == VARWATCH_SECTION_WATCH)
			attr = varwatch_body(section);
		else if (section->type == VARWATCH_SECTION_HIT && attr->signal &&
			 !hit->writer_tid && !link->ended)
			kill_pid(link->target->pid, attr->signal, 1);
	}
}

/* Ends the watches in @record that are done. */
static void end_done_watches(struct varwatch_link *link, struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;

	while ((section = varwatch_next_section(record, section))) {
		struct varwatch_hit *hit = varwatch_body(section);

		if (section->type == VARWATCH_SECTION_HIT)
			end_if_done(link, hit->id);
	}
}

const struct varwatch_request_ops varwatch_deliver_ops = {
	.take		= take_pending,
	.fill		= fill_with_hits,
	.captured	= send_signals,
	.published	= end_done_watches,
};
