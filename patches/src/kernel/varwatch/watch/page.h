/* SPDX-License-Identifier: GPL-2.0 */
/* Which page is behind a watched address. */
#ifndef _VARWATCH_WATCH_PAGE_H
#define _VARWATCH_WATCH_PAGE_H

#include "../base/base.h"

struct varwatch_space;

/* What a listener can ask to hear of */
enum varwatch_page_event {
	VARWATCH_PAGE_LOST,	/* it is about to go, perhaps to be replaced */
	VARWATCH_PAGE_UNMAPPED,	/* the address is no longer that of the same mapping */
	VARWATCH_NR_PAGE_EVENTS
};

/* Is called with the listener's node, under varwatch_lock */
typedef void varwatch_page_fn(enum varwatch_page_event event, struct hlist_node *node);

/**
 * struct varwatch_page - a page of a target's address space that holds variables
 * @page: what is mapped there now, or NULL. No reference is held: it is cleared
 *	before the mapping changes, so it can be read for as long as
 *	varwatch_lock is held.
 * @direct: the address of @page, if slots may point into it
 * @lost_at: when @page became NULL
 * @node: on one of the resolver's lists, while @page is NULL
 * @listeners: for each event; under @space->lock
 * @space: the address space
 * @addr: the user address
 * @seq: counts invalidations; under @space->lock
 * @users: references; under @space->mutex
 * @rcu: an invalidation finds it without one
 *
 * Under varwatch_lock, unless noted.
 */
struct varwatch_page {
	struct page *page;
	void *direct;
	u64 lost_at;
	struct list_head node;
	struct hlist_head listeners[VARWATCH_NR_PAGE_EVENTS];
	struct varwatch_space *space;
	unsigned long addr;
	unsigned int seq;
	unsigned int users;
	struct rcu_head rcu;
};

struct varwatch_space *varwatch_space_get(struct mm_struct *mm, bool privileged);
void varwatch_space_put(struct varwatch_space *space);
bool varwatch_space_load(struct varwatch_space *space, unsigned long addr, unsigned int size,
			 u64 *raw);
struct varwatch_page *varwatch_page_get(struct varwatch_space *space, unsigned long addr);
void varwatch_page_put(struct varwatch_page *vp);
void varwatch_page_listen(struct varwatch_page *vp, enum varwatch_page_event event,
			  struct hlist_node *node);
void varwatch_page_unlisten(struct varwatch_page *vp, struct hlist_node *node);
int varwatch_resolver_start(bool privileged, varwatch_page_fn callback);
void varwatch_resolver_stop(bool privileged);

#endif /* _VARWATCH_WATCH_PAGE_H */
