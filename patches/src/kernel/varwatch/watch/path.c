// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: following the pointers that lead to a variable.
 *
 * The pointers are followed at every sample, in the interrupt, which can read only
 * pages that page.c knows. So each step of a path keeps the few pages that
 * its pointer has led to lately. When it leads to another, the sample is unreadable,
 * and the resolver thread is asked to add that page.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "read.h"
#include "sampler.h"

/* A pointer that never rests gets a new page this often, after a burst. */
#define WANT_EVERY_NS	(10 * NSEC_PER_MSEC)
#define WANT_BURST_NS	(16 * WANT_EVERY_NS)

#define RESOLVE_BATCH	16

/* For each resolver thread: the paths that want a page, under varwatch_lock */
static struct path_queue {
	struct list_head paths;
	struct kthread_work work;
} queues[2];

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
bool varwatch_path_follow(struct varwatch_path *path, struct varwatch_place *at)
{
	unsigned long addr = 0;
	u64 pointer;
	int i;

	path->addr = 0;
	path->wanted = 0;
	for (i = 0; i < path->nr_steps; i++) {
		if (!varwatch_place_load(at, varwatch_type_size(path->pointer_type), &pointer))
			return false;
		smp_rmb(); /* the pointer before what it leads to, as in the program */

		path->steps[i].from = *at;
		path->steps[i].pointer = pointer;
		addr = step_to(path, pointer, path->steps[i].offset,
			       i == path->nr_steps - 1 ? at->type : path->pointer_type);
		if (!varwatch_path_find(path, i, addr, at)) {
			path->tested_addr = 0;
			return false;
		}
	}
	path->addr = addr;
	path->end = *at;
	return true;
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

/* Gives @path the pages that its pointers lead to now. Under the target's mutex. */
void varwatch_path_resolve(struct varwatch_path *path)
{
	struct varwatch_watch *watch = path->watch;
	int n;

	/* A copy of bytes can take two pages. */
	for (n = 0; n < 2 * path->nr_steps; n++) {
		bool second = path == varwatch_extra(watch)->paths[1];
		struct varwatch_place at = varwatch_start_of(watch, second, false);
		struct varwatch_page **pages, *new, *oldest;
		unsigned long addr;

		raw_spin_lock_irq(&varwatch_lock);
		varwatch_sampler_park(watch);
		if (path->walk)
			path->walk(path);
		else
			varwatch_path_follow(path, &at);
		addr = path->wanted;
		pages = path->steps[path->wanted_step].pages;
		raw_spin_unlock_irq(&varwatch_lock);

		new = addr ? varwatch_page_get(watch->page->space, addr) : NULL;
		if (!new)
			break;

		raw_spin_lock_irq(&varwatch_lock);
		varwatch_sampler_park(watch);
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
