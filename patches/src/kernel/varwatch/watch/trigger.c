// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: deciding when a watch fires.
 *
 * The interrupt can neither allocate nor publish. It leaves what it knows in the
 * watch itself, and puts the watch on its link's pending list, for deliver.c.
 */
#include "history.h"
#include "program.h"
#include "sampler.h"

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
	bool restart = varwatch_was_held(watch);
	int i;

	for (i = 0; i < VARWATCH_NR_VARIABLES; i++) {
		struct varwatch_path *path = varwatch_path_of(extra, i);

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

	if (unlikely((watch->state & VARWATCH_W_HELD) || varwatch_has_pointers(watch)) &&
	    !varwatch_is_program(watch))
		restart_if_new(watch);

	*edge = !cond->holds;
	/* A clock that stands still would make any rate seem higher. */
	varwatch_cond_test(cond, raw[0], raw[1],
			   varwatch_op_is_rate(cond->op) ? now : varwatch_awake_time(now));
	if (varwatch_is_program(watch))
		*edge |= varwatch_test_of(watch)->has_changed;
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
	bool timed;
	s64 lasted;
	int i;

	watch->fired_at = now;
	watch->fired_value = watch->cond.value;
	if (!extra)
		return;

	extra->fired_other = extra->terms.other;
	lasted = varwatch_awake_time(now) - extra->terms.since;
	timed = extra->terms.timing && extra->terms.duration &&
		lasted >= (s64)extra->terms.duration;
	extra->fired_since = timed ? now - lasted : 0;
	extra->fired_flags = varwatch_has_value(watch) ? 0 : VARWATCH_HIT_NO_VALUE;
	if (timed && varwatch_is_program(watch) && varwatch_test_of(watch)->is_stalled)
		extra->fired_flags |= VARWATCH_HIT_STALLED;
	if (watch->cond.op == VARWATCH_CHANGED)
		extra->fired_old = extra->changed_from;
	else if (watch->flags & VARWATCH_F_EXACT)
		extra->fired_old = extra->terms.old;
	for (i = 0; i < VARWATCH_NR_VARIABLES; i++)
		if (varwatch_path_of(extra, i))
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

	if (varwatch_history_len(watch) && varwatch_has_value(watch))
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
	struct varwatch_link_watches *watches = varwatch_link_watches(watch->link);

	lockdep_assert_held(&varwatch_lock);

	if (!(watch->state & VARWATCH_W_PENDING)) {
		watch->state |= VARWATCH_W_PENDING;
		__llist_add(&watch->pending_node, &watches->pending);
	}
	varwatch_raise(&watches->request, time, held);
}

/* Hands the trigger to the snapshot thread. Interrupt context, under varwatch_lock. */
void varwatch_trigger_latch(struct varwatch_watch *watch, struct list_head *held)
{
	if (varwatch_values_room(watch))
		varwatch_values_latch(watch, varwatch_extra(watch)->fired_values);
	watch->state |= VARWATCH_W_FIRED;
	varwatch_trigger_post(watch, watch->fired_at, held);
	if (varwatch_history_len(watch))
		varwatch_history_latch(watch);
}
