// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: reading the variables of a watch, through any pointers that lead to them.
 *
 * The pointers are followed at every sample, in the interrupt, which can read only
 * pages that page.c knows. So each step of a path keeps the few pages that
 * its pointer has led to lately. When it leads to another, the sample is unreadable,
 * and the resolver thread is asked to add that page.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "read.h"

/* Rounds in which to find two values that were there together */
#define PAIR_TRIES	8

/* A pointer that never rests gets a new page this often, after a burst. */
#define WANT_EVERY_NS	(10 * NSEC_PER_MSEC)
#define WANT_BURST_NS	(16 * WANT_EVERY_NS)

#define RESOLVE_BATCH	16

/* For each resolver thread: the paths that want a page, under varwatch_lock */
static struct path_queue {
	struct list_head paths;
	struct kthread_work work;
} queues[2];

bool varwatch_place_load(const struct varwatch_place *at, unsigned int size, u64 *raw)
{
	struct page *page = at->vp->page;
	bool ok;

	if (likely(page))
		return varwatch_load(page, at->vp->addr + at->offset, size, raw);

	/* The store itself may have replaced the page, and the resolver not got there yet. */
	if (!IS_ENABLED(CONFIG_VARWATCH_EXACT) || !at->by_writer ||
	    !get_user_page_fast_only(at->vp->addr, 0, &page))
		return false;
	ok = varwatch_load(page, at->vp->addr + at->offset, size, raw);
	put_page(page);
	return ok;
}

static bool load(const struct varwatch_place *at, u8 type, u64 *raw)
{
	return varwatch_place_load(at, varwatch_type_size(type), raw);
}

/* Checks an address that a watch is given, and takes off any tag in its top bits. */
int varwatch_prepare_variable(struct mm_struct *mm, __u64 *addr, u8 type)
{
	if (*addr <= ULONG_MAX)
		*addr = untagged_addr((unsigned long)*addr);
	return varwatch_fault_in(mm, *addr, varwatch_type_size(type));
}

/* @addr without its tag, or 0 if no variable of @size can be there */
unsigned long varwatch_usable_address(u64 addr, unsigned int size)
{
	unsigned long plain = untagged_addr((unsigned long)addr);

	/* In exact mode, this is where a breakpoint will go. */
	return addr <= ULONG_MAX && plain < TASK_SIZE_MAX && IS_ALIGNED(plain, size) ? plain : 0;
}

/* Where @pointer leads, or 0 if no variable of @type can be there */
static unsigned long step_to(const struct varwatch_path *path, u64 pointer, s64 offset, u8 type)
{
	u64 addr = pointer + offset;

	if (path->pointer_type == VARWATCH_U32)
		addr = (u32)addr;
	return pointer ? varwatch_usable_address(addr, varwatch_type_size(type)) : 0;
}

static struct varwatch_page *find_page(const struct varwatch_step *step, unsigned long addr)
{
	int i;

	for (i = 0; i < VARWATCH_STEP_PAGES && step->pages[i]; i++)
		if (step->pages[i]->addr == (addr & PAGE_MASK))
			return step->pages[i];
	return NULL;
}

/* Moves @at to @addr. Returns false if that is 0, or if @step lacks its page. */
bool varwatch_path_find(struct varwatch_path *path, int step, unsigned long addr,
			struct varwatch_place *at)
{
	at->vp = addr ? find_page(&path->steps[step], addr) : NULL;
	at->offset = offset_in_page(addr);
	if (!at->vp && !path->wanted) {
		path->wanted = addr;
		path->wanted_step = step;
	}
	return at->vp;
}

/* Moves @at from the first pointer to the variable, or returns false. */
static bool follow(struct varwatch_path *path, struct varwatch_place *at)
{
	unsigned long addr = 0;
	u64 pointer;
	int i;

	path->addr = 0;
	path->wanted = 0;
	for (i = 0; i < path->nr_steps; i++) {
		if (!load(at, path->pointer_type, &pointer))
			return false;
		smp_rmb(); /* the pointer before what it leads to, as in the program */

		addr = step_to(path, pointer, path->steps[i].offset,
			       i == path->nr_steps - 1 ? at->type : path->pointer_type);
		if (!varwatch_path_find(path, i, addr, at)) {
			path->tested_addr = 0;
			return false;
		}
	}
	path->addr = addr;
	return true;
}

/* The address that a watch was given for its first variable, or its @second */
static struct varwatch_place start_of(struct varwatch_watch *watch, bool second, bool by_writer)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	if (second)
		return (struct varwatch_place){
			extra->page2, extra->offset2, extra->terms.var2.type, by_writer
		};
	return (struct varwatch_place){
		watch->page, watch->offset, watch->cond.var.type, by_writer
	};
}

/* Asks the resolver for the page that @path wants, if any. Under varwatch_lock. */
void varwatch_path_request(struct varwatch_path *path)
{
	bool privileged;
	u64 now;

	if (!path->wanted || !list_empty(&path->node))
		return;

	privileged = path->watch->link->session->privileged;
	now = ktime_get_ns();
	if (path->paid_until > now + WANT_BURST_NS)
		return;

	path->paid_until = max(path->paid_until, now) + WANT_EVERY_NS;
	list_add_tail(&path->node, &queues[privileged].paths);
	kthread_queue_work(varwatch_resolvers[privileged].worker, &queues[privileged].work);
}

static bool locate(struct varwatch_watch *watch, bool second, bool by_writer,
		   struct varwatch_place *at)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	struct varwatch_path *path = extra ? extra->paths[second] : NULL;

	*at = start_of(watch, second, by_writer);
	if (!path || follow(path, at))
		return true;
	varwatch_path_request(path);
	return false;
}

/* The object may have been replaced, and freed, while it was being read. */
static bool is_still_at(struct varwatch_watch *watch, bool second, const struct varwatch_place *at)
{
	struct varwatch_place now;

	smp_rmb(); /* the variable before the second look at its pointers */
	return locate(watch, second, at->by_writer, &now) && now.vp == at->vp &&
	       now.offset == at->offset;
}

/*
 * Two variables cannot be read at once, and a head and a tail from different
 * moments can differ by anything. So they are read by turns, until one is the
 * same before and after a read of the other: then they had these values together.
 */
static bool load_pair(const struct varwatch_place *at, u64 *raw)
{
	int turn;

	for (turn = 0; turn <= 2 * PAIR_TRIES; turn++) {
		u64 before = raw[turn & 1];

		if (!load(&at[turn & 1], at[turn & 1].type, &raw[turn & 1]))
			break;
		if (turn > 1 && raw[turn & 1] == before)
			return true;
		smp_rmb(); /* the turns stay in order; the target's stores are its affair */
	}
	return false;
}

/* See varwatch_read(). */
bool varwatch_read_plain(struct varwatch_watch *watch, bool by_writer, u64 raw[2])
{
	bool pair = varwatch_cond_is_pair(&watch->cond);
	struct varwatch_place at[2];

	if (!locate(watch, false, by_writer, &at[0]) ||
	    (pair && !locate(watch, true, by_writer, &at[1])))
		return false;
	if (!(pair ? load_pair(at, raw) : load(at, at->type, raw)))
		return false;

	return !varwatch_has_pointers(watch) ||
	       (is_still_at(watch, false, &at[0]) && (!pair || is_still_at(watch, true, &at[1])));
}

/* Gives @path the pages that its pointers lead to now. Under the target's mutex. */
void varwatch_path_resolve(struct varwatch_path *path)
{
	struct varwatch_watch *watch = path->watch;
	int n;

	/* A copy of bytes can take two pages. */
	for (n = 0; n < 2 * path->nr_steps; n++) {
		bool second = path == varwatch_extra(watch)->paths[1];
		struct varwatch_place at = start_of(watch, second, false);
		struct varwatch_page **pages, *new, *oldest;
		unsigned long addr;

		raw_spin_lock_irq(&varwatch_lock);
		if (path->walk)
			path->walk(path);
		else
			follow(path, &at);
		addr = path->wanted;
		pages = path->steps[path->wanted_step].pages;
		raw_spin_unlock_irq(&varwatch_lock);

		new = addr ? varwatch_page_get(watch->page->space, addr) : NULL;
		if (!new)
			break;

		raw_spin_lock_irq(&varwatch_lock);
		oldest = pages[VARWATCH_STEP_PAGES - 1];
		memmove(pages + 1, pages, (VARWATCH_STEP_PAGES - 1) * sizeof(*pages));
		pages[0] = new;
		raw_spin_unlock_irq(&varwatch_lock);
		if (oldest)
			varwatch_page_put(oldest);
	}

	raw_spin_lock_irq(&varwatch_lock);
	list_del_init(&path->node);
	raw_spin_unlock_irq(&varwatch_lock);
}

/* Returns false if no path was waiting. */
static bool resolve_first(struct path_queue *queue)
{
	struct varwatch_link *link = NULL;
	struct varwatch_extra *extra;
	struct varwatch_watch *watch;
	struct varwatch_path *path;
	u32 id, i;

	raw_spin_lock_irq(&varwatch_lock);
	path = list_first_entry_or_null(&queue->paths, struct varwatch_path, node);
	if (path) {
		list_del_init(&path->node);
		id = path->watch->id;
		link = path->watch->link;
		refcount_inc(&link->refs);
	}
	raw_spin_unlock_irq(&varwatch_lock);
	if (!link)
		return false;

	varwatch_target_acquire(link->target);
	watch = xa_load(&varwatch_link_watches(link)->by_id, id);
	/* The id of a watch that could not be added goes to the next, which may be a plain one. */
	extra = watch ? varwatch_extra(watch) : NULL;
	for (i = 0; extra && i < ARRAY_SIZE(extra->paths); i++)
		if (extra->paths[i])
			varwatch_path_resolve(extra->paths[i]);
	varwatch_link_release(link);
	return true;
}

static void resolve_paths(struct kthread_work *work)
{
	struct path_queue *queue = container_of(work, struct path_queue, work);
	struct varwatch_worker *resolver = &varwatch_resolvers[queue - queues];
	int n;

	varwatch_worker_pace(resolver);
	for (n = 0; n < RESOLVE_BATCH; n++)
		if (!resolve_first(queue))
			return;

	/* The last of them may have ended the last session, and the thread be stopping. */
	raw_spin_lock_irq(&varwatch_lock);
	if (!list_empty(&queue->paths))
		kthread_queue_work(resolver->worker, work);
	raw_spin_unlock_irq(&varwatch_lock);
}

/* A work item stays bound to its thread, so a new thread needs it set up anew. */
void varwatch_pointers_start(bool privileged)
{
	INIT_LIST_HEAD(&queues[privileged].paths);
	kthread_init_work(&queues[privileged].work, resolve_paths);
}

/* Returns NULL if there is no memory. It is freed with kfree(), after varwatch_path_release(). */
struct varwatch_path *varwatch_path_alloc(struct varwatch_watch *watch, const s64 *offsets,
					  u8 nr_steps, u8 pointer_type)
{
	struct varwatch_path *path;

	path = kzalloc(struct_size(path, steps, nr_steps), VARWATCH_GFP_ACCOUNT);
	if (!path)
		return NULL;

	path->watch = watch;
	path->pointer_type = pointer_type;
	path->nr_steps = nr_steps;
	INIT_LIST_HEAD(&path->node);
	while (offsets && nr_steps--)
		path->steps[nr_steps].offset = offsets[nr_steps];
	return path;
}

/* Puts the pages of a path that is no longer followed. Under the target's mutex. */
void varwatch_path_release(struct varwatch_path *path)
{
	int i, j;

	raw_spin_lock_irq(&varwatch_lock);
	list_del(&path->node);
	raw_spin_unlock_irq(&varwatch_lock);

	for (i = 0; i < path->nr_steps; i++)
		for (j = 0; j < VARWATCH_STEP_PAGES && path->steps[i].pages[j]; j++)
			varwatch_page_put(path->steps[i].pages[j]);
}
