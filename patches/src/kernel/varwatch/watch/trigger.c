// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: when a watch fires, and how that gets from the interrupt into a record.
 *
 * The interrupt can neither allocate nor publish. It leaves what it knows in the
 * watch itself, and puts the watch on its link's pending list. The snapshot thread
 * takes it from there, even if the watch has been removed meanwhile.
 */
#include <linux/sched/signal.h>

#include "../internal.h"

#define CREATE_TRACE_POINTS
#include <trace/events/varwatch.h>

static pid_t tgid_of(const struct varwatch_watch *watch)
{
	return pid_nr(watch->link->target->pid);
}

/* A duration or a rate is that of one object, and of a program that has been let run. */
static void restart_if_new(struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	bool restart = watch->state & VARWATCH_W_HELD;
	int i;

	if (restart && varwatch_launch_is_over(extra->launch))
		watch->state &= ~VARWATCH_W_HELD;

	for (i = 0; i < ARRAY_SIZE(extra->paths); i++) {
		struct varwatch_path *path = extra->paths[i];

		if (path) {
			restart |= path->addr != path->tested_addr;
			path->tested_addr = path->addr;
		}
	}
	if (restart)
		varwatch_cond_restart(&watch->cond);
}

/* Returns whether the condition holds, and in *@edge whether that is new. */
static bool test(struct varwatch_watch *watch, const u64 raw[2], u64 now, bool *edge)
{
	struct varwatch_cond *cond = &watch->cond;
	struct varwatch_extra *extra = varwatch_extra(watch);

	if (unlikely((watch->state & VARWATCH_W_HELD) || varwatch_has_pointers(watch)))
		restart_if_new(watch);

	*edge = !cond->holds;
	/* A clock that stands still would make any rate seem higher. */
	varwatch_cond_test(cond, raw[0], raw[1],
			   varwatch_op_is_rate(cond->op) ? now : varwatch_awake_time(now));
	if (cond->op != VARWATCH_CHANGED)
		return cond->holds;

	/* A change that could not be reported at once is still to be, unless it is undone. */
	*edge = cond->holds;
	if (*edge)
		extra->changed_from = extra->terms.old;
	return *edge || ((watch->state & VARWATCH_W_DEFERRED) && cond->value != watch->fired_value);
}

/* Whether the watch could fire at @now. Under varwatch_lock. */
bool varwatch_trigger_is_due(struct varwatch_watch *watch, u64 now)
{
	return !(watch->state & VARWATCH_W_FIRED) &&
	       (!watch->fired_at || now - watch->fired_at >= watch->holdoff);
}

static void keep_sample(struct varwatch_watch *watch, u64 now)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	int i;

	watch->fired_at = now;
	watch->fired_value = watch->cond.value;
	if (!extra)
		return;

	extra->fired_other = extra->terms.other;
	if (watch->cond.op == VARWATCH_CHANGED)
		extra->fired_old = extra->changed_from;
	else if (watch->flags & VARWATCH_F_EXACT)
		extra->fired_old = extra->terms.old;
	for (i = 0; i < ARRAY_SIZE(extra->paths); i++)
		if (extra->paths[i])
			extra->paths[i]->fired_addr = extra->paths[i]->addr;
}

/**
 * varwatch_trigger_test - take a readable sample
 * @watch: of this watch
 * @raw: the contents of its variables
 * @now: the time
 *
 * An edge fires at once if it can. Otherwise it is deferred until the hold-off is over
 * and the trigger before is in a record, and dropped if the condition stops holding.
 *
 * Context: Any, under varwatch_lock.
 * Return: true if the watch fires. The caller must then deliver the trigger, or
 * have it counted as lost.
 */
bool varwatch_trigger_test(struct varwatch_watch *watch, const u64 raw[2], u64 now)
{
	bool edge, holds = test(watch, raw, now, &edge);

	if (varwatch_history_len(watch))
		varwatch_history_push(watch, raw[0], now);
	if (trace_varwatch_sample_enabled())
		trace_varwatch_sample(watch->name, tgid_of(watch), watch->id, watch->cond.var.type,
				      watch->cond.value);

	if (!holds || (watch->fired_at && (watch->flags & VARWATCH_F_ONESHOT))) {
		watch->state &= ~VARWATCH_W_DEFERRED;
		return false;
	}
	if (!edge && !(watch->flags & VARWATCH_F_REPEAT) && !(watch->state & VARWATCH_W_DEFERRED))
		return false;

	if (!varwatch_trigger_is_due(watch, now)) {
		watch->state |= VARWATCH_W_DEFERRED;
		watch->counts.suppressed += edge;
		return false;
	}

	watch->state &= ~VARWATCH_W_DEFERRED;
	keep_sample(watch, now);
	watch->counts.triggers++;
	if (trace_varwatch_trigger_enabled())
		trace_varwatch_trigger(watch->name, tgid_of(watch), watch->id, watch->cond.var.type,
				       watch->cond.value);
	if (watch->flags & VARWATCH_F_STOP_TRACE)
		tracing_off();
	return true;
}

/* Has the snapshot thread look at @watch. Any context, under varwatch_lock. */
void varwatch_trigger_post(struct varwatch_watch *watch, u64 time, struct list_head *held)
{
	struct varwatch_link *link = watch->link;

	if (!(watch->state & VARWATCH_W_PENDING)) {
		watch->state |= VARWATCH_W_PENDING;
		watch->next_pending = link->pending;
		link->pending = watch;
	}
	varwatch_raise(&link->request, time, held);
}

/* Hands the trigger to the snapshot thread. Interrupt context, under varwatch_lock. */
void varwatch_trigger_latch(struct varwatch_watch *watch, struct list_head *held)
{
	watch->state |= VARWATCH_W_FIRED;
	varwatch_trigger_post(watch, watch->fired_at, held);
	if (varwatch_history_len(watch))
		varwatch_history_latch(watch);
}

/* Fills @hit from the latest trigger. Under varwatch_lock, or while VARWATCH_W_FIRED. */
void varwatch_trigger_describe(struct varwatch_watch *watch, struct varwatch_hit *hit)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	*hit = (struct varwatch_hit) {
		.id = watch->id,
		.time_ns = watch->fired_at,
		.value = watch->fired_value,
		.number = watch->counts.triggers,
		.sample_size = sizeof(struct varwatch_sample),
	};
	if (!extra)
		return;

	hit->other = extra->fired_other;
	hit->old_value = extra->fired_old;
	hit->source = extra->fired_source;
	hit->addr = extra->paths[0] ? extra->paths[0]->fired_addr : 0;
	hit->addr2 = extra->paths[1] ? extra->paths[1]->fired_addr : 0;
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
	return hit;
}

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
	return true;
}

/* Puts a list that was taken from &varwatch_link.pending into the order of events. */
struct varwatch_watch *varwatch_order_pending(struct varwatch_watch *pending)
{
	struct varwatch_watch *ordered = NULL, *next;

	for (; pending; pending = next) {
		next = pending->next_pending;
		pending->next_pending = ordered;
		ordered = pending;
	}
	return ordered;
}

/* Ends a watch that has done all it will do, once its trigger is in a record. */
static void end_if_done(struct varwatch_session *session, u32 id)
{
	struct varwatch_watch *watch = xa_load(&session->watches, id);
	bool spent;
	u8 state;

	if (!watch)
		return;

	raw_spin_lock_irq(&varwatch_lock);
	state = watch->state;
	spent = watch->fired_at && (watch->flags & VARWATCH_F_ONESHOT);
	raw_spin_unlock_irq(&varwatch_lock);

	if (spent)
		varwatch_watch_end(watch, VARWATCH_END_ONESHOT);
	else if (state & VARWATCH_W_UNMAPPED)
		varwatch_watch_end(watch, VARWATCH_END_UNMAPPED);
}

/**
 * varwatch_emit_pending - write the hits, and publish changes of state
 * @draft: for the hits
 * @pending: the watches
 *
 * Context: The snapshot thread.
 * Return: the watches that are left because @draft is full.
 */
struct varwatch_watch *varwatch_emit_pending(struct varwatch_draft *draft,
					  struct varwatch_watch *pending)
{
	while (pending) {
		struct varwatch_watch *watch = pending;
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
		pending = watch->next_pending;
		state = watch->state;
		watch->state &= ~(VARWATCH_W_PENDING | VARWATCH_W_FIRED | VARWATCH_W_EMITTED_BLIND);
		if (state & VARWATCH_W_BLIND)
			watch->state |= VARWATCH_W_EMITTED_BLIND;
		raw_spin_unlock_irq(&varwatch_lock);

		sight = state & VARWATCH_W_BLIND ? VARWATCH_STATE_BLIND : VARWATCH_STATE_READABLE;
		changed = !(state & VARWATCH_W_BLIND) != !(state & VARWATCH_W_EMITTED_BLIND);
		if (!changed && !(state & (VARWATCH_W_REMOVED | VARWATCH_W_UNMAPPED)))
			continue;

		varwatch_enter();
		if (state & VARWATCH_W_REMOVED)
			varwatch_watch_free(watch);
		else if (!(state & VARWATCH_W_UNMAPPED))
			varwatch_emit_state(link, id, sight, 0);
		else if (!(state & VARWATCH_W_FIRED))
			end_if_done(link->session, id);
		varwatch_leave();
	}
	return pending;
}

/* Sends the signals that the watches in @record ask for. A writer has had its own. */
void varwatch_trigger_signal(struct varwatch_link *link, struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;
	struct varwatch_attr *attr = NULL;

	while ((section = varwatch_next_section(record, section))) {
		struct varwatch_hit *hit = varwatch_body(section);

		if (section->type == VARWATCH_SECTION_WATCH)
			attr = varwatch_body(section);
		else if (section->type != VARWATCH_SECTION_HIT)
			break;
		else if (attr->signal && !hit->writer_tid && !READ_ONCE(link->ended))
			kill_pid(link->target->pid, attr->signal, 1);
	}
}

/* Ends the watches in @record that are done. Under varwatch_mutex. */
void varwatch_trigger_finish(struct varwatch_link *link, struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;

	while ((section = varwatch_next_section(record, section))) {
		struct varwatch_hit *hit = varwatch_body(section);

		if (section->type == VARWATCH_SECTION_HIT)
			end_if_done(link->session, hit->id);
	}
}
