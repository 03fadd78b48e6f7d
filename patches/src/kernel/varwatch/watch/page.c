// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: knowing which page is behind each watched address.
 *
 * Pinning a page would be wrong: after fork(), munmap() or migration it holds
 * stale or foreign data, and it stands in the way of compaction. So pages are
 * cached without a reference, the way a secondary MMU does it. An MMU notifier
 * forgets a page before its mapping changes, and the resolver thread finds its
 * successor. That thread neither faults nor waits for mmap_lock, so no target
 * can hold it up; what it cannot find, it tries again later. A stalled program
 * never touches its counter again, so a page that stays in swap or in its file is
 * fetched by a work item, which may wait for the disk.
 */
#include <linux/highmem.h>
#include <linux/mmu_notifier.h>
#include <linux/rtmutex.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "../base/alias.h"
#include "page.h"

#define RESOLVE_BATCH	64
#define LONGEST_RETRY	DIV_ROUND_UP(HZ, 32)

/* Until then, the program or a migration is likely to bring the page back. */
#define FETCH_AFTER_NS	(50 * NSEC_PER_MSEC)
#define TO_FETCH	XA_MARK_0

/**
 * struct resolver - the state of a resolver thread
 * @thread: the thread
 * @callback: for the listeners
 * @wanted: pages to look for now; under varwatch_lock
 * @missing: those that were not found; likewise
 * @retried_at: when @missing were last looked for, in jiffies
 * @retry_delay: until the next time
 * @work: does that
 */
struct resolver {
	struct varwatch_worker *thread;
	void (*callback)(enum varwatch_page_event event, struct hlist_node *node);
	struct list_head wanted;
	struct list_head missing;
	unsigned long retried_at;
	unsigned long retry_delay;
	struct kthread_delayed_work work;
};

static struct resolver resolvers[2];

/**
 * struct varwatch_space - an address space with watched pages
 * @notifier: each watch holds a reference; this holds the mm with mmgrab()
 * @refs: that of @notifier, and those of the resolver and of @fetch while they use it
 * @resolver: finds its pages. An address space has one of these for each resolver.
 * @fetch: brings in the @pages that are marked TO_FETCH
 * @mutex: for adding and removing @pages, and held while one is being looked for
 * @pages: by page number; may be read under RCU
 * @lock: for the fields below. It is raw, as the OOM reaper must not sleep.
 * @nr_pages: in @pages
 * @invalidating: invalidations under way
 * @start: none of them starts below this
 * @end: nor ends above this
 * @forgot: one of them has taken a page
 */
struct varwatch_space {
	struct mmu_notifier notifier;
	refcount_t refs;
	struct resolver *resolver;
	struct work_struct fetch;
	struct rt_mutex mutex;
	struct xarray pages;
	raw_spinlock_t lock; /* see above */
	unsigned int nr_pages;
	unsigned int invalidating;
	unsigned long start;
	unsigned long end;
	bool forgot;
};

static struct varwatch_space *to_space(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct varwatch_space, notifier);
}

/* The caller keeps a page alive, and with it a session, and with that the thread. */
static void wake_resolver(struct resolver *resolver)
{
	kthread_mod_delayed_work(resolver->thread->worker, &resolver->work, 0);
}

/* Interrupts get a turn after each listener, however many share the page. */
static void notify(struct varwatch_page *vp, enum varwatch_page_event event)
{
	struct hlist_node *node;
	unsigned long flags;

	hlist_for_each(node, &vp->listeners[event]) {
		raw_spin_lock_irqsave(&varwatch_lock, flags);
		vp->space->resolver->callback(event, node);
		raw_spin_unlock_irqrestore(&varwatch_lock, flags);
	}
}

static void forget(struct varwatch_page *vp)
{
	unsigned long flags;

	lockdep_assert_held(&vp->space->lock);

	vp->seq++;
	if (!vp->page)
		return;

	raw_spin_lock_irqsave(&varwatch_lock, flags);
	vp->direct = NULL;
	raw_spin_unlock_irqrestore(&varwatch_lock, flags);
	notify(vp, VARWATCH_PAGE_LOST);

	raw_spin_lock_irqsave(&varwatch_lock, flags);
	vp->page = NULL;
	vp->lost_at = ktime_get_ns();
	list_move(&vp->node, &vp->space->resolver->wanted);
	raw_spin_unlock_irqrestore(&varwatch_lock, flags);
	vp->space->forgot = true;
}

static void forget_range(struct varwatch_space *space, unsigned long start, unsigned long end,
			 bool unmapped)
{
	struct varwatch_page *vp;
	unsigned long index;

	rcu_read_lock();
	xa_for_each_range(&space->pages, index, vp, start >> PAGE_SHIFT, (end - 1) >> PAGE_SHIFT) {
		raw_spin_lock(&space->lock);
		forget(vp);
		if (unmapped)
			notify(vp, VARWATCH_PAGE_UNMAPPED);
		raw_spin_unlock(&space->lock);
	}
	rcu_read_unlock();
}

/* Write protection, as in fork(), leaves the page in place. A copy-on-write is notified anew. */
static bool keeps_pages(const struct mmu_notifier_range *range)
{
	return range->event == MMU_NOTIFY_PROTECTION_PAGE || range->event == MMU_NOTIFY_SOFT_DIRTY;
}

static int invalidate_start(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct varwatch_space *space = to_space(notifier);

	if (keeps_pages(range))
		return 0;

	raw_spin_lock(&space->lock);
	if (space->invalidating++) {
		space->start = min(space->start, range->start);
		space->end = max(space->end, range->end);
	} else {
		space->start = range->start;
		space->end = range->end;
	}
	raw_spin_unlock(&space->lock);
	forget_range(space, range->start, range->end, range->event == MMU_NOTIFY_UNMAP);
	return 0;
}

static void invalidate_end(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct varwatch_space *space = to_space(notifier);

	if (keeps_pages(range))
		return;

	raw_spin_lock(&space->lock);
	space->invalidating--;
	if (space->forgot && space->nr_pages)
		wake_resolver(space->resolver);
	space->forgot = false;
	raw_spin_unlock(&space->lock);
}

/* The mm is being torn down, and no invalidation will say so. */
static void release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	forget_range(to_space(notifier), 0, ULONG_MAX, false);
}

/*
 * The sampler uses these pages all the time, and says so. Otherwise the page of a
 * stalled counter would be just the one that reclaim evicts.
 */
static VARWATCH_YOUNG is_young(struct mmu_notifier *notifier, struct mm_struct *mm,
			       unsigned long start, unsigned long end)
{
	unsigned long index = start >> PAGE_SHIFT;

	return !!xa_find(&to_space(notifier)->pages, &index, (end - 1) >> PAGE_SHIFT, XA_PRESENT);
}

static void unref_space(struct varwatch_space *space)
{
	if (refcount_dec_and_test(&space->refs)) {
		mmdrop(space->notifier.mm);
		kfree(space);
	}
}

static void free_notifier(struct mmu_notifier *notifier)
{
	unref_space(to_space(notifier));
}

static void fetch_marked(struct work_struct *work)
{
	struct varwatch_space *space = container_of(work, struct varwatch_space, fetch);
	struct mm_struct *mm = space->notifier.mm;
	unsigned long index;
	void *entry;

	if (mmget_not_zero(mm)) {
		xa_for_each_marked(&space->pages, index, entry, TO_FETCH) {
			xa_clear_mark(&space->pages, index, TO_FETCH);
			varwatch_fetch(mm, index << PAGE_SHIFT);
			cond_resched();
		}
		mmput(mm);
	}
	unref_space(space);
}

static void request_fetch(struct varwatch_page *vp)
{
	struct varwatch_space *space = vp->space;

	xa_set_mark(&space->pages, vp->addr >> PAGE_SHIFT, TO_FETCH);
	refcount_inc(&space->refs);
	if (!queue_work(system_unbound_wq, &space->fetch))
		refcount_dec(&space->refs);
}

static struct mmu_notifier *alloc_notifier(struct mm_struct *mm)
{
	struct varwatch_space *space = kzalloc(sizeof(*space), VARWATCH_GFP);

	if (!space)
		return ERR_PTR(-ENOMEM);
	refcount_set(&space->refs, 1);
	INIT_WORK(&space->fetch, fetch_marked);
	rt_mutex_init(&space->mutex);
	raw_spin_lock_init(&space->lock);
	xa_init(&space->pages);
	space->notifier.mm = mm;
	mmgrab(mm);
	return &space->notifier;
}

/* mmu_notifier_get() tells the two spaces of an mm apart by the address of these. */
static const struct mmu_notifier_ops notifier_ops[2] = {
	[0 ... 1] = {
		.release		= release,
		.clear_flush_young	= is_young,
		.clear_young		= is_young,
		.invalidate_range_start	= invalidate_start,
		.invalidate_range_end	= invalidate_end,
		.alloc_notifier		= alloc_notifier,
		.free_notifier		= free_notifier,
	},
};

/* Waits for mmap_lock, so not under a target's mutex. */
struct varwatch_space *varwatch_space_get(struct mm_struct *mm, bool privileged)
{
	struct mmu_notifier *notifier = ERR_PTR(-EINTR);
	sigset_t all, blocked;

	/*
	 * Registering gives up at any signal. Starting again would not be enough, as
	 * an interval timer may well be faster than that.
	 */
	siginitsetinv(&all, sigmask(SIGKILL) | sigmask(SIGSTOP));
	sigprocmask(SIG_BLOCK, &all, &blocked);
	if (!mmap_write_lock_killable(mm)) {
		notifier = mmu_notifier_get_locked(&notifier_ops[privileged], mm);
		if (!IS_ERR(notifier) && !to_space(notifier)->resolver)
			to_space(notifier)->resolver = &resolvers[privileged];
		mmap_write_unlock(mm);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);

	return IS_ERR(notifier) ? ERR_CAST(notifier) : to_space(notifier);
}

void varwatch_space_put(struct varwatch_space *space)
{
	mmu_notifier_put(&space->notifier);
}

/* Reads from any page that is in memory. It may sleep, but neither faults nor waits for the mm. */
bool varwatch_space_load(struct varwatch_space *space, unsigned long addr, unsigned int size,
			 u64 *raw)
{
	struct mm_struct *mm = space->notifier.mm;
	struct page *page = NULL;
	bool ok;

	if (!mmget_not_zero(mm))
		return false;
	if (mmap_read_trylock(mm)) {
		page = varwatch_lookup_page(vma_lookup(mm, addr), addr);
		mmap_read_unlock(mm);
	}
	mmput_async(mm);
	if (!page)
		return false;

	ok = varwatch_load(page, addr, size, raw);
	put_page(page);
	return ok;
}

/*
 * An invalidation that overlaps the look-up either started before it, and is
 * within @space->start and @space->end, or after, and changes @vp->seq.
 */
static bool look_up(struct varwatch_page *vp, struct mm_struct *mm)
{
	struct varwatch_space *space = vp->space;
	struct vm_area_struct *vma;
	struct page *page = NULL;
	unsigned int seq;
	bool ok;

	raw_spin_lock(&space->lock);
	seq = vp->seq;
	ok = !space->invalidating || vp->addr + PAGE_SIZE <= space->start || vp->addr >= space->end;
	raw_spin_unlock(&space->lock);

	if (ok && mmap_read_trylock(mm)) {
		vma = vma_lookup(mm, vp->addr);
		page = varwatch_lookup_page(vma, vp->addr);
		/* With no page, nothing writes @vp->lost_at. */
		if (!page && ktime_get_ns() - vp->lost_at > FETCH_AFTER_NS &&
		    varwatch_may_fetch(vma, vp->addr))
			request_fetch(vp);
		mmap_read_unlock(mm);
	}
	if (!page)
		return false;

	raw_spin_lock(&space->lock);
	ok = vp->seq == seq;
	if (ok) {
		unsigned long flags;

		raw_spin_lock_irqsave(&varwatch_lock, flags);
		vp->page = page;
		vp->direct = varwatch_direct_address(page);
		list_del_init(&vp->node);
		raw_spin_unlock_irqrestore(&varwatch_lock, flags);
	}
	raw_spin_unlock(&space->lock);
	put_page(page);
	return ok;
}

/* Returns whether @vp has its page now. If not, it stays on the list that it is on. */
static bool resolve(struct varwatch_page *vp)
{
	struct mm_struct *mm = vp->space->notifier.mm;
	/* Only the holder of the mutex sets it. */
	bool found = data_race(vp->page);

	lockdep_assert_held(&vp->space->mutex);

	if (!found && mmget_not_zero(mm)) {
		found = look_up(vp, mm);
		mmput_async(mm);
	}
	return found;
}

/* Takes over a reference. If a user keeps the space busy, the page waits for the next try. */
static void resolve_in(struct varwatch_space *space, unsigned long addr)
{
	struct varwatch_page *vp;

	if (rt_mutex_trylock(&space->mutex)) {
		vp = xa_load(&space->pages, addr >> PAGE_SHIFT);
		if (vp)
			resolve(vp);
		rt_mutex_unlock(&space->mutex);
	}
	unref_space(space);
}

static void resolve_wanted(struct kthread_work *work)
{
	struct resolver *r = container_of(work, struct resolver, work.work);
	unsigned long now = jiffies, addr;
	struct varwatch_space *space;
	struct varwatch_page *vp;
	bool more, any_missing;
	int n;

	varwatch_worker_pace(r->thread);

	raw_spin_lock_irq(&varwatch_lock);
	/* A page that has only just gone is likely to be back soon. */
	if (!list_empty(&r->wanted))
		r->retry_delay = 1;
	if (now - r->retried_at >= r->retry_delay) {
		if (list_empty(&r->wanted))
			r->retry_delay = clamp_t(unsigned long, 2 * r->retry_delay, 1,
						 LONGEST_RETRY);
		list_splice_tail_init(&r->missing, &r->wanted);
		r->retried_at = now;
	}

	for (n = 0; n < RESOLVE_BATCH && !list_empty(&r->wanted); n++) {
		vp = list_first_entry(&r->wanted, struct varwatch_page, node);
		list_move_tail(&vp->node, &r->missing);
		space = vp->space;
		addr = vp->addr;
		refcount_inc(&space->refs);
		raw_spin_unlock_irq(&varwatch_lock);
		resolve_in(space, addr);
		raw_spin_lock_irq(&varwatch_lock);
	}
	more = !list_empty(&r->wanted);
	any_missing = !list_empty(&r->missing);
	raw_spin_unlock_irq(&varwatch_lock);

	if (more || any_missing)
		kthread_queue_delayed_work(r->thread->worker, &r->work, more ? 0 : r->retry_delay);
}

int varwatch_resolver_start(bool privileged, varwatch_page_fn callback)
{
	struct resolver *resolver = &resolvers[privileged];

	resolver->thread = &varwatch_resolvers[privileged];
	resolver->callback = callback;
	INIT_LIST_HEAD(&resolver->wanted);
	INIT_LIST_HEAD(&resolver->missing);
	/* A work item stays bound to its thread, so a new thread needs it set up anew. */
	kthread_init_delayed_work(&resolver->work, resolve_wanted);
	return varwatch_worker_start(resolver->thread, "pages", privileged);
}

void varwatch_resolver_stop(bool privileged)
{
	if (varwatch_resolvers[privileged].worker)
		kthread_cancel_delayed_work_sync(&resolvers[privileged].work);
	varwatch_worker_stop(&varwatch_resolvers[privileged]);
}

static struct varwatch_page *page_create(struct varwatch_space *space, unsigned long addr)
{
	struct varwatch_page *vp = kzalloc(sizeof(*vp), VARWATCH_GFP);

	if (!vp)
		return NULL;

	vp->space = space;
	vp->addr = addr & PAGE_MASK;
	vp->lost_at = ktime_get_ns();
	if (xa_insert(&space->pages, addr >> PAGE_SHIFT, vp, VARWATCH_GFP)) {
		kfree(vp);
		return NULL;
	}

	raw_spin_lock(&space->lock);
	space->nr_pages++;
	raw_spin_lock_irq(&varwatch_lock);
	list_add(&vp->node, &space->resolver->wanted);
	raw_spin_unlock_irq(&varwatch_lock);
	raw_spin_unlock(&space->lock);
	return vp;
}

/**
 * varwatch_page_get - start to keep track of the page of a variable
 * @space: its address space, which the caller keeps referenced until it puts the page
 * @addr: its address
 *
 * Return: the page, or NULL if there is no memory.
 */
struct varwatch_page *varwatch_page_get(struct varwatch_space *space, unsigned long addr)
{
	struct varwatch_page *vp;
	bool found = true;

	rt_mutex_lock(&space->mutex);
	vp = xa_load(&space->pages, addr >> PAGE_SHIFT) ?: page_create(space, addr);
	if (vp) {
		vp->users++;
		/* Look at once, so that the first sample is readable. */
		found = resolve(vp);
	}
	rt_mutex_unlock(&space->mutex);

	if (!found)
		wake_resolver(space->resolver);
	return vp;
}

void varwatch_page_put(struct varwatch_page *vp)
{
	struct varwatch_space *space = vp->space;

	rt_mutex_lock(&space->mutex);
	if (!--vp->users) {
		xa_erase(&space->pages, vp->addr >> PAGE_SHIFT);

		/* An invalidation that has found it already will find nothing to do. */
		raw_spin_lock(&space->lock);
		space->nr_pages--;
		raw_spin_lock_irq(&varwatch_lock);
		vp->page = NULL;
		list_del(&vp->node);
		raw_spin_unlock_irq(&varwatch_lock);
		raw_spin_unlock(&space->lock);
		kfree_rcu(vp, rcu);
	}
	rt_mutex_unlock(&space->mutex);
}

/* The caller keeps its reference to @vp until it has called varwatch_page_unlisten(). */
void varwatch_page_listen(struct varwatch_page *vp, enum varwatch_page_event event,
			  struct hlist_node *node)
{
	raw_spin_lock(&vp->space->lock);
	hlist_add_head(node, &vp->listeners[event]);
	raw_spin_unlock(&vp->space->lock);
}

void varwatch_page_unlisten(struct varwatch_page *vp, struct hlist_node *node)
{
	raw_spin_lock(&vp->space->lock);
	hlist_del_init(node);
	raw_spin_unlock(&vp->space->lock);
}
