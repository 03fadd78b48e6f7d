// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: exact mode, which tests a condition after every store.
 *
 * Each thread of the target has hardware breakpoints of its own. They ignore the
 * kernel's stores, so their handler only ever interrupts user code, and so never
 * a holder of varwatch_lock, the sampler or a snapshot on the same CPU.
 *
 * The handler only tests. If the watch fires, the writer records itself on its way
 * back to user mode: its registers and stack are still those of the store, and it
 * is free to allocate. The rest of the snapshot follows as for any other trigger.
 */
#include <linux/hw_breakpoint.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/workqueue.h>

#include "varwatch_internal.h"

#define WINDOW_NS	NSEC_PER_SEC

/**
 * struct varwatch_exact - the breakpoints of a watch
 * @watch: NULL once it is removed, under varwatch_mutex
 * @node: in the link's exacts
 * @writers: by pid
 * @window_start: since when @stores are counted; under varwatch_lock
 * @stores: so far; likewise
 * @throttled: the breakpoints are off, and @unthrottle is queued or running
 * @unthrottle: turns them on at the end of the window; or frees this, if it is too
 *	late to cancel it
 */
struct varwatch_exact {
	struct varwatch_watch *watch;
	struct list_head node;
	struct xarray writers;
	u64 window_start;
	unsigned int stores;
	bool throttled;
	struct delayed_work unthrottle;
};

/**
 * struct writer - one thread, as a possible writer
 * @watch: NULL once its breakpoints are gone, under varwatch_mutex
 * @events: one for each variable
 * @refs: the watch's, and that of @work while it is queued
 * @work: does what the handler cannot
 * @over_rate: the store was one too many
 * @fired: it fired
 * @hit: with these values
 */
struct writer {
	struct varwatch_watch *watch;
	struct perf_event *events[2];
	refcount_t refs;
	struct callback_head work;
	bool over_rate;
	bool fired;
	struct varwatch_hit hit;
};

static void put_writer(struct writer *writer)
{
	if (refcount_dec_and_test(&writer->refs))
		kfree(writer);
}

static void raise_trigger(struct varwatch_watch *watch, const struct varwatch_hit *seen)
{
	struct varwatch_link *link = watch->link;
	struct varwatch_session *session = link->session;
	u32 history = varwatch_history_to_send(watch);
	u32 size = VARWATCH_HIT_RECORD + history * sizeof(struct varwatch_sample);
	struct varwatch_request *request;
	struct varwatch_hit *hit;

	request = varwatch_request_alloc(link, VARWATCH_RECORD_TRIGGER, size,
					 session->user_stack_bytes, seen->time_ns);
	if (IS_ERR(request))
		return;

	hit = varwatch_add_hit(&request->head, watch, history);
	*hit = *seen;
	hit->writer_tid = task_pid_nr_ns(current, session->ns);
	history = varwatch_history_read(watch, (void *)(hit + 1), history, hit->time_ns);
	varwatch_section_trim(&request->head, hit, history * sizeof(struct varwatch_sample));
	varwatch_request_submit(request, current);
}

static void switch_breakpoints(struct varwatch_exact *exact, bool off)
{
	struct writer *writer;
	unsigned long pid;
	int i;

	exact->throttled = off;
	xa_for_each(&exact->writers, pid, writer) {
		for (i = 0; i < ARRAY_SIZE(writer->events) && writer->events[i]; i++) {
			if (off)
				perf_event_disable(writer->events[i]);
			else
				perf_event_enable(writer->events[i]);
		}
		cond_resched();
	}
}

static void throttle(struct varwatch_watch *watch)
{
	struct varwatch_exact *exact = varwatch_extra(watch)->exact;
	s64 left;

	switch_breakpoints(exact, true);

	raw_spin_lock_irq(&varwatch_lock);
	watch->counts.overruns++;
	left = exact->window_start + WINDOW_NS - ktime_get_ns();
	raw_spin_unlock_irq(&varwatch_lock);

	varwatch_tell_state(watch->link, watch->id, VARWATCH_STATE_THROTTLED, 0);
	queue_delayed_work(system_unbound_wq, &exact->unthrottle,
			   nsecs_to_jiffies(max(left, 0LL)) + 1);
}

static void unthrottle(struct work_struct *work)
{
	struct varwatch_exact *exact = container_of(work, struct varwatch_exact, unthrottle.work);

	varwatch_enter();
	if (exact->watch) {
		/* The old value of the next store is not that of the last one seen. */
		raw_spin_lock_irq(&varwatch_lock);
		varwatch_peek(exact->watch, &exact->watch->cond.value);
		exact->window_start = 0;
		raw_spin_unlock_irq(&varwatch_lock);
		switch_breakpoints(exact, false);
	} else {
		kfree(exact);
	}
	varwatch_leave();
}

/* The writer does this itself, so not even a real-time one can keep it from being done. */
static void after_store(struct callback_head *work)
{
	struct writer *writer = container_of(work, struct writer, work);
	struct varwatch_watch *watch;

	varwatch_enter();
	watch = writer->watch;
	if (watch && writer->fired) {
		raise_trigger(watch, &writer->hit);
		/* To the writer, so that it gets no further than the store. */
		if (watch->signal)
			send_sig(watch->signal, current, 1);
	}
	if (watch && writer->over_rate && !varwatch_extra(watch)->exact->throttled)
		throttle(watch);
	varwatch_leave();
	put_writer(writer);
}

static bool is_over_rate(struct varwatch_exact *exact, u64 now)
{
	if (now - exact->window_start >= WINDOW_NS) {
		exact->window_start = now;
		exact->stores = 0;
	}
	return ++exact->stores > READ_ONCE(varwatch_sysctls.exact_max_rate);
}

/* The store itself may have replaced the page, and the resolver not got there yet. */
static struct page *get_written_page(struct varwatch_page *vp)
{
	struct page *page;

	if (vp && !vp->page && get_user_page_fast_only(vp->addr, 0, &page))
		return page;
	return NULL;
}

static bool read_after_store(struct varwatch_watch *watch, u64 *raw, u64 *raw2)
{
	struct varwatch_page *vp2 = varwatch_extra(watch)->page2;
	struct page *page, *page2;
	bool ok;

	if (likely(varwatch_read_cached(watch, raw, raw2)))
		return true;

	page = get_written_page(watch->page);
	page2 = get_written_page(vp2);
	ok = varwatch_read(watch, page ?: watch->page->page, page2 ?: vp2 ? vp2->page : NULL,
			   raw, raw2);
	if (page)
		put_page(page);
	if (page2)
		put_page(page2);
	return ok;
}

/* A debug exception from user mode, with interrupts off */
static void on_store(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct writer *writer = event->overflow_handler_context;
	struct varwatch_watch *watch = writer->watch;
	struct varwatch_extra *extra = varwatch_extra(watch);
	u64 raw, raw2, now;

	/* One instruction can hit both breakpoints of a pair. */
	if (!user_mode(regs) || refcount_read(&writer->refs) > 1)
		return;

	raw_spin_lock(&varwatch_lock);
	now = ktime_get_ns();
	watch->counts.samples++;
	writer->over_rate = is_over_rate(extra->exact, now);
	writer->fired = false;
	if (!read_after_store(watch, &raw, &raw2))
		watch->counts.unreadable++;
	else
		writer->fired = varwatch_trigger_test(watch, raw, raw2, now);

	if (writer->fired)
		writer->hit = (struct varwatch_hit) {
			.id = watch->id,
			.time_ns = now,
			.value = watch->cond.value,
			.other = extra->terms.other,
			.old_value = extra->terms.old,
		};
	raw_spin_unlock(&varwatch_lock);

	if (writer->fired || writer->over_rate) {
		refcount_inc(&writer->refs);
		if (task_work_add(current, &writer->work, TWA_RESUME))
			refcount_dec(&writer->refs);
	}
}

static void disarm(struct writer *writer)
{
	unregister_hw_breakpoint(writer->events[0]);
	unregister_hw_breakpoint(writer->events[1]);
	writer->watch = NULL;
	put_writer(writer);
}

static int set_breakpoint(struct writer *writer, int i, struct task_struct *thread,
			  unsigned long addr, u8 type)
{
	struct perf_event_attr attr;
	struct perf_event *event;

	hw_breakpoint_init(&attr);
	attr.bp_addr = addr;
	attr.bp_len = varwatch_type_size(type);
	attr.bp_type = HW_BREAKPOINT_W;
	attr.exclude_kernel = 1;
	attr.disabled = varwatch_extra(writer->watch)->exact->throttled;

	event = register_user_hw_breakpoint(&attr, on_store, writer, thread);
	if (!IS_ERR(event))
		writer->events[i] = event;
	return PTR_ERR_OR_ZERO(event);
}

static int arm(struct varwatch_watch *watch, struct task_struct *thread)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	struct writer *writer;
	int err;

	/* A new thread can be found in the list before its parent gets to the hook. */
	if (xa_load(&extra->exact->writers, thread->pid))
		return 0;

	writer = kzalloc(sizeof(*writer), GFP_KERNEL_ACCOUNT);
	if (!writer)
		return -ENOMEM;
	writer->watch = watch;
	refcount_set(&writer->refs, 1);
	init_task_work(&writer->work, after_store);

	err = xa_insert(&extra->exact->writers, thread->pid, writer, GFP_KERNEL_ACCOUNT) ?:
	      set_breakpoint(writer, 0, thread, watch->page->addr + watch->offset,
			     watch->cond.var.type);
	if (!err && extra->page2)
		err = set_breakpoint(writer, 1, thread, extra->page2->addr + extra->offset2,
				     extra->terms.var2.type);
	if (err) {
		xa_erase(&extra->exact->writers, thread->pid);
		disarm(writer);
	}
	return err == -ESRCH ? 0 : err;
}

/*
 * A thread's own variable is watched in that thread alone. There are only four
 * debug registers, so one for each thread's copy in every thread would never do.
 */
static bool is_for(struct varwatch_watch *watch, struct task_struct *thread)
{
	struct task_struct *owner = varwatch_extra(watch)->thread;

	return !owner || owner == thread;
}

int varwatch_exact_add(struct varwatch_watch *watch)
{
	struct varwatch_exact *exact = kzalloc(sizeof(*exact), GFP_KERNEL_ACCOUNT);
	struct task_struct *thread = NULL;
	int err = 0;

	if (!exact)
		return -ENOMEM;

	exact->watch = watch;
	xa_init_flags(&exact->writers, XA_FLAGS_ACCOUNT);
	INIT_DELAYED_WORK(&exact->unthrottle, unthrottle);
	list_add_tail(&exact->node, &watch->link->exacts);
	varwatch_extra(watch)->exact = exact;

	while ((thread = varwatch_next_thread(watch->link->target, thread, VARWATCH_PF_DONE))) {
		err = is_for(watch, thread) ? arm(watch, thread) : 0;
		if (err) {
			put_task_struct(thread);
			varwatch_exact_remove(watch);
			break;
		}
		cond_resched();
	}

	if (err == -ENOSPC)
		return -EBUSY;
	return err && err != -ENOMEM ? -EOPNOTSUPP : err;
}

void varwatch_exact_remove(struct varwatch_watch *watch)
{
	struct varwatch_exact *exact = varwatch_extra(watch)->exact;
	struct writer *writer;
	unsigned long pid;

	xa_for_each(&exact->writers, pid, writer) {
		disarm(writer);
		cond_resched();
	}
	xa_destroy(&exact->writers);
	list_del(&exact->node);

	exact->watch = NULL;
	if (!exact->throttled || cancel_delayed_work(&exact->unthrottle))
		kfree(exact);
}

/* A watch that would miss a thread's stores is no longer exact, and so it ends. */
void varwatch_exact_thread_start(struct varwatch_link *link, struct task_struct *thread)
{
	struct varwatch_exact *exact, *next;

	refcount_inc(&link->refs);
	list_for_each_entry_safe(exact, next, &link->exacts, node)
		if (is_for(exact->watch, thread) && arm(exact->watch, thread))
			varwatch_watch_end(exact->watch, VARWATCH_END_NO_BREAKPOINT);
	varwatch_link_put(link);
}

void varwatch_exact_thread_exit(struct varwatch_link *link)
{
	struct varwatch_exact *exact;
	struct writer *writer;

	list_for_each_entry(exact, &link->exacts, node) {
		writer = xa_erase(&exact->writers, current->pid);
		if (writer)
			disarm(writer);
	}
}
