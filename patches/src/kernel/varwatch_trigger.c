// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: when a watch fires, and how the news gets from the interrupt into a record.
 *
 * The interrupt can neither allocate nor publish. It leaves what it knows in the
 * watch itself, and puts the watch on its link's news list. The snapshot thread
 * takes it from there, even if the watch has been removed meanwhile.
 */
#include <linux/sched/signal.h>

#include "varwatch_internal.h"

#define CREATE_TRACE_POINTS
#include <trace/events/varwatch.h>

static pid_t tgid_of(const struct varwatch_watch *watch)
{
	return pid_nr(watch->link->target->pid);
}

/**
 * varwatch_trigger_test - take a readable sample
 * @watch: of this watch
 * @raw: the content of its variable
 * @raw2: that of its second variable
 * @now: the time
 *
 * An edge makes a trigger owed. It is paid once the hold-off is over and the one
 * before is in a record, or is forgiven if the condition stops holding first.
 *
 * Context: Any, under varwatch_lock.
 * Return: true if the watch fires.
 */
bool varwatch_trigger_test(struct varwatch_watch *watch, u64 raw, u64 raw2, u64 now)
{
	bool edge = !watch->cond.holds || watch->cond.op == VARWATCH_CHANGED;
	bool holds = varwatch_cond_test(&watch->cond, raw, raw2, now);

	if (varwatch_history_len(watch))
		varwatch_history_push(watch, raw, now);
	if (trace_varwatch_sample_enabled())
		trace_varwatch_sample(watch->name, tgid_of(watch), watch->id, watch->cond.var.type,
				      watch->cond.value);

	if (!holds || (watch->fired_at && (watch->flags & VARWATCH_F_ONESHOT))) {
		watch->state &= ~VARWATCH_W_OWED;
		return false;
	}
	if (!edge && !(watch->flags & VARWATCH_F_REPEAT) && !(watch->state & VARWATCH_W_OWED))
		return false;

	if ((watch->state & VARWATCH_W_FIRED) ||
	    (watch->fired_at && now - watch->fired_at < watch->holdoff)) {
		watch->state |= VARWATCH_W_OWED;
		watch->counts.suppressed += edge;
		return false;
	}

	watch->state &= ~VARWATCH_W_OWED;
	watch->fired_at = now;
	watch->counts.triggers++;
	if (trace_varwatch_trigger_enabled())
		trace_varwatch_trigger(watch->name, tgid_of(watch), watch->id, watch->cond.var.type,
				       watch->cond.value);
	if (watch->flags & VARWATCH_F_STOP_TRACE)
		tracing_off();
	return true;
}

/* Has the snapshot thread look at @watch. Interrupt context, under varwatch_lock. */
void varwatch_trigger_post(struct varwatch_watch *watch, u64 time, struct list_head *held)
{
	struct varwatch_link *link = watch->link;

	if (!(watch->state & VARWATCH_W_NEWS)) {
		watch->state |= VARWATCH_W_NEWS;
		watch->next_news = link->news;
		link->news = watch;
	}
	varwatch_raise(&link->request, time, held);
}

/* Keeps the sample that fired. Interrupt context, under varwatch_lock. */
void varwatch_trigger_latch(struct varwatch_watch *watch, u64 now, struct list_head *held)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	watch->state |= VARWATCH_W_FIRED;
	watch->fired_value = watch->cond.value;
	varwatch_trigger_post(watch, now, held);

	if (extra) {
		extra->fired_other = extra->terms.other;
		extra->fired_old = extra->terms.old;
		if (extra->history)
			varwatch_history_latch(watch);
	}
}

/* Adds a WATCH and a HIT with room for @history samples, or returns NULL. */
struct varwatch_hit *varwatch_add_hit(struct varwatch_draft *draft, struct varwatch_watch *watch,
				      u32 history)
{
	struct varwatch_attr *attr = varwatch_add(draft, WATCH, varwatch_attr, 0);
	struct varwatch_hit *hit;

	if (!attr)
		return NULL;

	hit = varwatch_add(draft, HIT, varwatch_hit, history * sizeof(struct varwatch_sample));
	if (!hit) {
		varwatch_section_drop(draft, attr);
		return NULL;
	}

	varwatch_watch_describe(watch, attr);
	hit->id = watch->id;
	hit->sample_size = sizeof(struct varwatch_sample);
	return hit;
}

static bool add_latched_hit(struct varwatch_draft *draft, struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	u32 history = varwatch_history_to_send(watch);
	struct varwatch_hit *hit = varwatch_add_hit(draft, watch, history);

	if (!hit)
		return false;

	hit->time_ns = watch->fired_at;
	hit->value = watch->fired_value;
	if (extra) {
		hit->other = extra->fired_other;
		if (watch->cond.op == VARWATCH_CHANGED)
			hit->old_value = extra->fired_old;
		history = varwatch_history_latched(watch, (void *)(hit + 1), history);
		varwatch_section_trim(draft, hit, history * sizeof(struct varwatch_sample));
	}
	return true;
}

/* Puts a list that was taken from &varwatch_link.news into the order of events. */
struct varwatch_watch *varwatch_order_news(struct varwatch_watch *news)
{
	struct varwatch_watch *ordered = NULL, *next;

	for (; news; news = next) {
		next = news->next_news;
		news->next_news = ordered;
		ordered = news;
	}
	return ordered;
}

/**
 * varwatch_tell_news - write the hits, and publish changes of state
 * @draft: for the hits
 * @news: the watches
 *
 * Context: The snapshot thread.
 * Return: the watches that are left because @draft is full.
 */
struct varwatch_watch *varwatch_tell_news(struct varwatch_draft *draft,
					  struct varwatch_watch *news)
{
	while (news) {
		struct varwatch_watch *watch = news;
		struct varwatch_link *link = watch->link;
		u32 id = watch->id;
		bool changed;
		u8 state, sight;

		raw_spin_lock_irq(&varwatch_lock);
		if (watch->state & VARWATCH_W_FIRED) {
			/* The flag keeps the sampler's hands off what it has latched. */
			raw_spin_unlock_irq(&varwatch_lock);
			if (!add_latched_hit(draft, watch))
				break;
			raw_spin_lock_irq(&varwatch_lock);
		}
		news = watch->next_news;
		state = watch->state;
		watch->state &= ~(VARWATCH_W_NEWS | VARWATCH_W_FIRED | VARWATCH_W_TOLD_BLIND);
		if (state & VARWATCH_W_BLIND)
			watch->state |= VARWATCH_W_TOLD_BLIND;
		raw_spin_unlock_irq(&varwatch_lock);

		sight = state & VARWATCH_W_BLIND ? VARWATCH_STATE_BLIND : VARWATCH_STATE_READABLE;
		changed = !(state & VARWATCH_W_BLIND) != !(state & VARWATCH_W_TOLD_BLIND);
		if (changed || (state & VARWATCH_W_REMOVED)) {
			varwatch_enter();
			if (state & VARWATCH_W_REMOVED)
				varwatch_watch_free(watch);
			else
				varwatch_tell_state(link, id, sight, 0);
			varwatch_leave();
		}
	}
	return news;
}

/* Sends the signals that the watches in @record ask for. Exact ones have sent theirs. */
void varwatch_trigger_signal(struct varwatch_link *link, struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;

	while ((section = varwatch_next_section(record, section))) {
		struct varwatch_attr *attr = varwatch_body(section);

		if (section->type == VARWATCH_SECTION_SYSTEM)
			break;
		if (section->type == VARWATCH_SECTION_WATCH && attr->signal &&
		    !(attr->flags & VARWATCH_F_EXACT) && !READ_ONCE(link->ended))
			kill_pid(link->target->pid, attr->signal, 1);
	}
}

/* Ends the one-shot watches in @record. Under varwatch_mutex. */
void varwatch_trigger_finish(struct varwatch_link *link, struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;

	while ((section = varwatch_next_section(record, section))) {
		struct varwatch_hit *hit = varwatch_body(section);
		struct varwatch_watch *watch;

		if (section->type != VARWATCH_SECTION_HIT)
			continue;
		watch = xa_load(&link->session->watches, hit->id);
		if (watch && (watch->flags & VARWATCH_F_ONESHOT))
			varwatch_watch_end(watch, VARWATCH_END_ONESHOT);
	}
}
