// SPDX-License-Identifier: GPL-2.0
/* varwatch: a watch from the time that it is armed until it is freed. */
#include <linux/hashtable.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "history.h"
#include "program.h"
#include "sampler.h"

/* Those that are not charged to an account, and those that are */
static atomic_t nr_watches[2];

/* Those that are bound to a thread */
static DEFINE_SPINLOCK(thread_watches_lock);
static DEFINE_HASHTABLE(thread_watches, 7);

static void walk_anchors(struct varwatch_watch *watch, void (*fn)(struct varwatch_anchor *))
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	int i;

	for (i = 0; extra && extra->anchors && i < VARWATCH_NR_ANCHORS; i++)
		if (extra->anchors[i].page)
			fn(&extra->anchors[i]);
}

static void listen_to_anchor(struct varwatch_anchor *anchor)
{
	varwatch_page_listen(anchor->page, VARWATCH_PAGE_UNMAPPED, &anchor->node);
}

static void unlisten_to_anchor(struct varwatch_anchor *anchor)
{
	varwatch_page_unlisten(anchor->page, &anchor->node);
}

/* Frees the memory of a watch that has not been charged, or no longer is. */
void varwatch_watch_dealloc(struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	int i;

	if (extra) {
		if (extra->thread)
			put_task_struct(extra->thread);
		varwatch_launch_put(extra->launch);
		kfree(extra->anchors);
		for (i = 0; i < ARRAY_SIZE(extra->paths); i++)
			kfree(extra->paths[i]);
		varwatch_programs_free(extra->programs);
		kfree(extra->fired_values);
		kfree(extra);
	}
	if (varwatch_history_of(watch))
		varwatch_history_free(watch);
	varwatch_unreserve(!watch->charged, watch->extra_kb + VARWATCH_WATCH_KB);
	kfree(watch);
}

/* The users' watches do not count against the privileged ones, nor the other way round. */
int varwatch_watch_charge(struct varwatch_watch *watch)
{
	struct varwatch_account *account = watch->link->session->account;
	atomic_t *count = &nr_watches[watch->charged];
	int err = -ENOSPC;

	if (atomic_inc_return(count) <= READ_ONCE(varwatch_sysctls.max_watches))
		err = varwatch_charge(account, VARWATCH_USE_WATCHES, watch->charged);
	if (!err && watch->charged) {
		err = varwatch_charge(account, VARWATCH_USE_KB, watch->extra_kb);
		if (err)
			varwatch_uncharge(account, VARWATCH_USE_WATCHES, 1);
	}
	if (err)
		atomic_dec(count);
	return err;
}

static void put_anchor(struct varwatch_anchor *anchor)
{
	varwatch_page_put(anchor->page);
}

static void put_extra_pages(struct varwatch_extra *extra)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(extra->paths); i++)
		if (varwatch_path_of(extra, i))
			varwatch_path_release(extra->paths[i]);
	if (extra->page2)
		varwatch_page_put(extra->page2);
	walk_anchors(extra->watch, put_anchor);
}

/* Frees a watch that is no longer sampled, and is not pending. Under the target's mutex. */
void varwatch_watch_free(struct varwatch_watch *watch)
{
	struct varwatch_account *account = watch->link->session->account;

	if (varwatch_extra(watch))
		put_extra_pages(varwatch_extra(watch));
	if (watch->page) {
		struct varwatch_space *space = watch->page->space;

		varwatch_page_put(watch->page);
		varwatch_space_put(space);
	}

	atomic_dec(&nr_watches[watch->charged]);
	if (watch->charged) {
		varwatch_uncharge(account, VARWATCH_USE_WATCHES, 1);
		varwatch_uncharge(account, VARWATCH_USE_KB, watch->extra_kb);
	}
	varwatch_link_put(watch->link);
	varwatch_watch_dealloc(watch);
}

static int start_sampling(struct varwatch_watch *watch, u64 interval)
{
	int err = varwatch_is_exact(watch) ? varwatch_exact_add(watch) : 0;

	if (err)
		return err;

	varwatch_page_listen(watch->page, VARWATCH_PAGE_LOST, &watch->page_node);
	err = varwatch_sampler_add(watch, interval);
	if (err) {
		varwatch_page_unlisten(watch->page, &watch->page_node);
		if (varwatch_is_exact(watch))
			varwatch_exact_remove(watch);
	}
	return err;
}

/* Starts a complete watch, and lists it under its id. On an error, nothing has changed. */
int varwatch_watch_arm(struct varwatch_watch *watch, u64 interval)
{
	struct xarray *in_session = &varwatch_session_watches(watch->link->session)->by_id;
	struct xarray *in_link = &varwatch_link_watches(watch->link)->by_id;
	struct varwatch_extra *extra = varwatch_extra(watch);
	int err;

	lockdep_assert_held(&watch->link->target->mutex);

	/* The session's readers do not take the target's mutex, so they see it last. */
	err = xa_reserve(in_session, watch->id, VARWATCH_GFP) ?:
	      xa_insert(in_link, watch->id, watch, VARWATCH_GFP) ?:
	      start_sampling(watch, interval);
	if (err) {
		xa_erase(in_link, watch->id);
		xa_erase(in_session, watch->id);
		return err;
	}
	xa_store(in_session, watch->id, watch, 0);

	walk_anchors(watch, listen_to_anchor);
	if (extra && extra->thread) {
		spin_lock(&thread_watches_lock);
		hash_add(thread_watches, &extra->thread_node, (unsigned long)extra->thread);
		spin_unlock(&thread_watches_lock);
	}
	varwatch_link_count_item(watch->link, true);
	return 0;
}

/* A trigger that the watch has latched is still delivered. */
void varwatch_watch_remove(struct varwatch_watch *watch)
{
	struct varwatch_link *link = watch->link;
	struct varwatch_session_watches *watches = varwatch_session_watches(link->session);
	struct varwatch_extra *extra = varwatch_extra(watch);
	bool is_pending;

	lockdep_assert_held(&link->target->mutex);

	walk_anchors(watch, unlisten_to_anchor);
	if (varwatch_is_exact(watch))
		varwatch_exact_remove(watch);
	if (extra && extra->thread) {
		spin_lock(&thread_watches_lock);
		hash_del(&extra->thread_node);
		spin_unlock(&thread_watches_lock);
	}

	/* In one step, so that the session's totals have it exactly once */
	rt_mutex_lock(&link->session->mutex);
	varwatch_sampler_remove(watch);
	xa_erase(&watches->by_id, watch->id);
	varwatch_watch_add_counts(watch, &watches->past);
	rt_mutex_unlock(&link->session->mutex);

	varwatch_page_unlisten(watch->page, &watch->page_node);
	xa_erase(&varwatch_link_watches(link)->by_id, watch->id);
	varwatch_link_count_item(link, false);

	raw_spin_lock_irq(&varwatch_lock);
	watch->state |= VARWATCH_W_REMOVED;
	is_pending = watch->state & VARWATCH_W_PENDING;
	raw_spin_unlock_irq(&varwatch_lock);
	if (!is_pending)
		varwatch_watch_free(watch);
}

/* Removes a watch that its owner has not asked to, and says why. */
void varwatch_watch_end(struct varwatch_watch *watch, u8 reason)
{
	struct varwatch_link *link = watch->link;
	u32 id = watch->id;

	/* Whoever reads of the end must find the watch gone. */
	refcount_inc(&link->refs);
	varwatch_watch_remove(watch);
	varwatch_emit_state(link, id, VARWATCH_STATE_ENDED, reason);
	varwatch_link_put(link);
}

/* Any watch that is bound to @thread, or NULL. Under its target's mutex. */
struct varwatch_watch *varwatch_watch_of_thread(struct task_struct *thread)
{
	struct varwatch_extra *extra;

	spin_lock(&thread_watches_lock);
	hash_for_each_possible(thread_watches, extra, thread_node, (unsigned long)thread)
		if (extra->thread == thread)
			break;
	spin_unlock(&thread_watches_lock);
	return extra ? extra->watch : NULL;
}

void varwatch_watch_status(struct varwatch_watch *watch, struct varwatch_status *status)
{
	status->interval_ns = watch->interval;

	raw_spin_lock_irq(&varwatch_lock);
	status->value = watch->cond.value;
	status->flags = varwatch_peek(watch, 0, &status->value) ? VARWATCH_STATUS_READABLE : 0;
	status->effective_ns = varwatch_sampler_counts(watch, &status->counts);
	raw_spin_unlock_irq(&varwatch_lock);
}

void varwatch_watch_add_counts(struct varwatch_watch *watch, struct varwatch_counts *sum)
{
	struct varwatch_counts counts;

	raw_spin_lock_irq(&varwatch_lock);
	varwatch_sampler_counts(watch, &counts);
	raw_spin_unlock_irq(&varwatch_lock);

	sum->samples += counts.samples;
	sum->unreadable += counts.unreadable;
	sum->overruns += counts.overruns;
	sum->triggers += counts.triggers;
	sum->suppressed += counts.suppressed;
}
