// SPDX-License-Identifier: GPL-2.0
/* varwatch: the operations on watches, and what becomes of them as their target changes. */
#include <linux/slab.h>

#include "history.h"
#include "read.h"
#include "sampler.h"

/* VARWATCH_REMOVE */
static int remove_watch(struct varwatch_session *session, void *arg)
{
	unsigned long id = *(unsigned long *)arg;
	struct varwatch_link *link = NULL;
	struct varwatch_watch *watch;

	rt_mutex_lock(&session->mutex);
	watch = xa_load(&varwatch_session_watches(session)->by_id, id);
	if (watch) {
		link = watch->link;
		refcount_inc(&link->refs);
	}
	rt_mutex_unlock(&session->mutex);
	if (!link)
		return -ENOENT;

	varwatch_target_acquire(link->target);
	watch = xa_load(&varwatch_link_watches(link)->by_id, id);
	if (watch) {
		varwatch_watch_remove(watch);
		varwatch_link_flush(link);
	}
	varwatch_link_release(link);
	return watch ? 0 : -ENOENT;
}

static int remove_from_link(struct varwatch_link *link, void *unused)
{
	struct varwatch_watch *watch;
	unsigned long id;

	xa_for_each(&varwatch_link_watches(link)->by_id, id, watch) {
		varwatch_watch_remove(watch);
		cond_resched();
	}
	return 0;
}

static int flush_link(struct varwatch_link *link, void *unused)
{
	return varwatch_link_flush(link);
}

/* VARWATCH_REMOVE_ALL */
static int remove_all(struct varwatch_session *session, void *unused)
{
	varwatch_walk_links(session, remove_from_link, NULL);
	return varwatch_walk_links(session, flush_link, NULL);
}

/* VARWATCH_STATUS */
static int get_status(struct varwatch_session *session, void *arg)
{
	struct varwatch_status *status = arg;
	u32 len = status->history ? min_t(u32, status->nr_history, VARWATCH_MAX_HISTORY) : 0;
	u32 stride = status->sample_size ?: VARWATCH_SAMPLE_SIZE_VER0, i;
	void __user *to = (void __user *)(uintptr_t)status->history;
	struct varwatch_sample *samples;
	struct varwatch_watch *watch;
	int err;

	if (stride < VARWATCH_SAMPLE_SIZE_VER0)
		return -EINVAL;
	if (stride > PAGE_SIZE)
		return -E2BIG;
	if (status->history != (uintptr_t)status->history)
		return -EFAULT;

	samples = kvmalloc_array(len, sizeof(*samples), VARWATCH_GFP_ACCOUNT);
	if (!samples)
		return -ENOMEM;

	rt_mutex_lock(&session->mutex);
	watch = xa_load(&varwatch_session_watches(session)->by_id, status->id);
	if (watch) {
		varwatch_watch_status(watch, status);
		status->nr_history = varwatch_history_read(watch, samples, len, U64_MAX);
	}
	rt_mutex_unlock(&session->mutex);

	err = watch ? 0 : -ENOENT;
	for (i = 0; !err && i < status->nr_history; i++)
		err = varwatch_put_struct(to + i * stride, stride, &samples[i], sizeof(*samples));
	kvfree(samples);
	return err;
}

/* VARWATCH_TOTALS */
static int get_totals(struct varwatch_session *session, void *arg)
{
	struct varwatch_session_watches *watches = varwatch_session_watches(session);
	struct varwatch_totals *totals = arg;
	struct varwatch_watch *watch;
	unsigned long id;

	rt_mutex_lock(&session->mutex);
	totals->counts = watches->past;
	totals->lost = session->lost.records;
	totals->lost_triggers = session->lost.triggers;
	xa_for_each(&watches->by_id, id, watch) {
		varwatch_watch_add_counts(watch, &totals->counts);
		totals->watches++;
		cond_resched();
	}
	rt_mutex_unlock(&session->mutex);
	return 0;
}

static void link_end(struct varwatch_link *link, u8 reason)
{
	remove_from_link(link, NULL);
}

/* A watch that would miss a thread's stores is no longer exact, and so it ends. */
static void thread_start(struct varwatch_target *target, struct task_struct *thread)
{
	struct varwatch_link *link, *next;
	struct varwatch_watch *watch;

	list_for_each_entry_safe(link, next, &target->links, target_node) {
		refcount_inc(&link->refs);
		while (IS_ENABLED(CONFIG_VARWATCH_EXACT) &&
		       (watch = varwatch_exact_thread_start(link, thread)))
			varwatch_watch_end(watch, VARWATCH_END_NO_BREAKPOINT);
		varwatch_link_put(link);
	}
}

static void thread_exit(struct varwatch_target *target, int code)
{
	struct varwatch_watch *watch;
	struct varwatch_link *link;

	/* The thread should be in the snapshot of a watch on its own variable. */
	if (varwatch_watch_of_thread(current))
		varwatch_flush(target);
	while ((watch = varwatch_watch_of_thread(current)))
		varwatch_watch_end(watch, VARWATCH_END_THREAD_EXIT);

	if (IS_ENABLED(CONFIG_VARWATCH_EXACT))
		list_for_each_entry(link, &target->links, target_node)
			varwatch_exact_thread_exit(link);
}

static void on_page_event(enum varwatch_page_event event, struct hlist_node *node)
{
	struct varwatch_watch *watch;

	if (event == VARWATCH_PAGE_LOST) {
		varwatch_sampler_park(hlist_entry(node, struct varwatch_watch, page_node));
		return;
	}

	/* From here on the watch reads nothing, whatever is mapped next. */
	watch = hlist_entry(node, struct varwatch_anchor, node)->watch;
	varwatch_sampler_park(watch);
	watch->state |= VARWATCH_W_UNMAPPED;
	varwatch_trigger_post(watch, 0, NULL);
}

static int start(bool privileged)
{
	if (IS_ENABLED(CONFIG_VARWATCH_POINTERS))
		varwatch_pointers_start(privileged);
	return varwatch_resolver_start(privileged, on_page_event);
}

static void session_init(struct varwatch_session *session)
{
	xa_init(&varwatch_session_watches(session)->by_id);
	mutex_init(&varwatch_session_watches(session)->add_mutex);
}

static void link_init(struct varwatch_link *link)
{
	struct varwatch_link_watches *watches = varwatch_link_watches(link);

	xa_init(&watches->by_id);
	INIT_LIST_HEAD(&watches->exacts);
	INIT_LIST_HEAD(&watches->request.node);
	watches->request.link = link;
	watches->request.ops = &varwatch_deliver_ops;
}

static int __init varwatch_watch_init(void)
{
	varwatch_watch_service = (struct varwatch_service) {
		.features = (IS_ENABLED(CONFIG_VARWATCH_PROGRAMS) ? VARWATCH_HAS_PROGRAMS : 0) |
			    (IS_ENABLED(CONFIG_VARWATCH_EXACT) ? VARWATCH_HAS_EXACT : 0),
		.state_size = {
			[VARWATCH_IN_ACCOUNT]	= sizeof(struct varwatch_share),
			[VARWATCH_IN_SESSION]	= sizeof(struct varwatch_session_watches),
			[VARWATCH_IN_LINK]	= sizeof(struct varwatch_link_watches),
		},
		.operations = {
			[VARWATCH_ADD]		= varwatch_watch_add,
			[VARWATCH_REMOVE]	= remove_watch,
			[VARWATCH_REMOVE_ALL]	= remove_all,
			[VARWATCH_STATUS]	= get_status,
			[VARWATCH_TOTALS]	= get_totals,
		},
		.on_start		= start,
		.on_stop		= varwatch_resolver_stop,
		.on_account_init	= varwatch_share_init,
		.on_session_init	= session_init,
		.on_link_init		= link_init,
		.on_link_end		= link_end,
		.on_thread_start	= thread_start,
		.on_thread_exit		= thread_exit,
	};
	if (IS_ENABLED(CONFIG_VARWATCH_CRASHES))
		varwatch_watch_service.on_crash = varwatch_add_all_watches;
	return varwatch_service_register(&varwatch_watch_service);
}
subsys_initcall(varwatch_watch_init);
