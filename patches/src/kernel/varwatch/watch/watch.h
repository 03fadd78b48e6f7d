/* SPDX-License-Identifier: GPL-2.0 */
/* A watch, and the sets of them that a session and a link have. */
#ifndef _VARWATCH_WATCH_H
#define _VARWATCH_WATCH_H

#include <linux/llist.h>
#include <linux/xarray.h>

#include "../session/service.h"
#include "../snapshot/snapshot.h"
#include "cond.h"
#include "page.h"

/**
 * struct varwatch_anchor - a page without which a watch ends
 * @node: listens to @page, while the watch is armed
 * @page: NULL if this is unused
 * @watch: the watch
 */
struct varwatch_anchor {
	struct hlist_node node;
	struct varwatch_page *page;
	struct varwatch_watch *watch;
};

#define VARWATCH_NR_ANCHORS	2
#define VARWATCH_NR_VARIABLES	2	/* of a condition that is no program */
#define VARWATCH_MAX_BREAKPOINTS 4

enum { VARWATCH_TEST, VARWATCH_SHOW, VARWATCH_NR_PROGRAMS };

/* What a watch takes besides its history and pointers, generously */
#define VARWATCH_WATCH_KB	1

/**
 * struct varwatch_extra - what a plain watch does without
 * @terms: of its condition
 * @watch: back to it
 * @page2: of the second variable
 * @offset2: within @page2
 * @paths: for each variable that pointers lead to. The watch's own page and offset,
 *	or @page2 and @offset2, are then those of the first pointer. After them, for
 *	each of @programs.
 * @programs: that of its condition, and that which shows more; either may be NULL
 * @fired_values: their results at the latest trigger; see values.c
 * @values_size: of @fired_values
 * @values_room: the most that those take in a record
 * @read_at: the time of the latest readable sample
 * @anchors: VARWATCH_NR_ANCHORS of them, or NULL
 * @launch: durations do not start until this says so, if not NULL
 * @fired_other: @terms.other at the latest trigger
 * @fired_old: likewise, @terms.old
 * @fired_since: likewise, when its duration began
 * @fired_source: likewise, VARWATCH_SOURCE_*
 * @fired_flags: likewise, VARWATCH_HIT_*
 * @changed_from: for VARWATCH_CHANGED, the value before the latest change
 * @thread: the watch ends with this thread, if not NULL
 * @thread_node: hashed by @thread
 * @exact: its breakpoints
 * @window: for @terms, if the condition is a rate
 */
struct varwatch_extra {
	struct varwatch_terms terms;
	struct varwatch_watch *watch;
	struct varwatch_page *page2;
	u32 offset2;
	struct varwatch_path *paths[VARWATCH_NR_VARIABLES + VARWATCH_NR_PROGRAMS];
	struct varwatch_program *programs[VARWATCH_NR_PROGRAMS];
	struct varwatch_value *fired_values;
	u32 values_size;
	u32 values_room;
	u64 read_at;
	struct varwatch_anchor *anchors;
	struct varwatch_launch *launch;
	u16 fired_source;
	u16 fired_flags;
	u64 fired_other;
	u64 fired_old;
	u64 fired_since;
	u64 changed_from;
	struct task_struct *thread;
	struct hlist_node thread_node;
	struct varwatch_exact *exact;
	struct varwatch_bucket window[];
};

/* varwatch_watch.state */
#define VARWATCH_W_DEFERRED	BIT(0)	/* fires when the hold-off ends, if still true */
#define VARWATCH_W_FIRED	BIT(1)	/* a trigger is latched, and not yet in a record */
#define VARWATCH_W_BLIND	BIT(2)
#define VARWATCH_W_EMITTED_BLIND BIT(3)	/* as far as the session knows */
#define VARWATCH_W_PENDING	BIT(4)	/* waits for the snapshot thread, or is with it */
#define VARWATCH_W_REMOVED	BIT(5)	/* whoever clears _PENDING frees it */
#define VARWATCH_W_UNMAPPED	BIT(6)	/* its anchor is, so it is about to end */
#define VARWATCH_W_HELD		BIT(7)	/* its thread had not run yet at the last sample */

/**
 * struct varwatch_watch - a watch
 * @cond: its condition; @cond.terms, if any, is within a struct varwatch_extra
 * @link: referenced
 * @page: of its variable; it and a reference to its space are kept until the watch is freed
 * @page_node: listens to @page
 * @slot: its place in the sampler
 * @history: its latest samples, or NULL
 * @pending_node: in its link's pending watches
 * @interval: as requested
 * @holdoff: may be 0
 * @fired_at: time of the latest trigger
 * @fired_value: its value
 * @counts: while there is a @slot, samples and overruns are relative to those
 *	of its group; use varwatch_sampler_counts()
 * @id: within the session
 * @offset: of the variable within @page
 * @extra_kb: memory for its history and pointers
 * @flags: VARWATCH_F_*
 * @state: VARWATCH_W_*
 * @signal: to send, or 0
 * @charged: counts against the session's account
 * @name: as given
 *
 * Added and removed under the target's mutex. What changes in between is under
 * varwatch_lock. With a short name it fits into 192 bytes.
 */
struct varwatch_watch {
	struct varwatch_cond cond;
	struct varwatch_link *link;
	struct varwatch_page *page;
	struct hlist_node page_node;
	struct varwatch_slot *slot;
	struct varwatch_history *history;
	struct llist_node pending_node;
	u64 interval;
	u64 holdoff;
	u64 fired_at;
	u64 fired_value;
	struct varwatch_counts counts;
	u32 id;
	u32 offset;
	u16 extra_kb;
	u16 flags;
	u8 state;
	u8 signal;
	bool charged;
	char name[];
};

static inline struct varwatch_extra *varwatch_extra(const struct varwatch_watch *watch)
{
	BUILD_BUG_ON(offsetof(struct varwatch_extra, terms));
	return (struct varwatch_extra *)watch->cond.terms;
}

static inline struct varwatch_path *varwatch_path_of(const struct varwatch_extra *extra, int i)
{
	return IS_ENABLED(CONFIG_VARWATCH_POINTERS) && extra ? extra->paths[i] : NULL;
}

static inline bool varwatch_has_pointers(const struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	return varwatch_path_of(extra, 0) || varwatch_path_of(extra, 1);
}

static inline bool varwatch_is_program(const struct varwatch_watch *watch)
{
	return IS_ENABLED(CONFIG_VARWATCH_PROGRAMS) && watch->cond.op == VARWATCH_PROGRAM;
}

static inline u32 varwatch_values_room(const struct varwatch_watch *watch)
{
	if (!IS_ENABLED(CONFIG_VARWATCH_PROGRAMS) || !watch->cond.terms)
		return 0;
	return varwatch_extra(watch)->values_room;
}

/* Whether a range test of one aligned word can stand in for the condition */
static inline bool varwatch_fits_word(const struct varwatch_watch *watch)
{
	return watch->cond.op < VARWATCH_UNCHANGED && !varwatch_cond_is_pair(&watch->cond) &&
	       !varwatch_has_pointers(watch) &&
	       varwatch_type_size(watch->cond.var.type) <= sizeof(long);
}

/* And whether it is of all the bits of a 32-bit variable */
static inline bool varwatch_is_narrow(const struct varwatch_watch *watch)
{
	return varwatch_fits_word(watch) && watch->cond.var.bits == 32 &&
	       varwatch_type_size(watch->cond.var.type) == 4 &&
	       !(watch->cond.terms && watch->cond.terms->mask);
}

/* Where in its aligned word a variable is */
static inline unsigned int varwatch_shift_in_word(u32 offset, u8 type)
{
	unsigned int byte = offset % sizeof(long);

#ifdef __BIG_ENDIAN
	byte = sizeof(long) - byte - varwatch_type_size(type);
#endif
	return byte * BITS_PER_BYTE;
}

static inline unsigned int varwatch_word_shift(const struct varwatch_watch *watch)
{
	return varwatch_shift_in_word(watch->offset, watch->cond.var.type);
}

static inline u64 varwatch_word_value(const struct varwatch_watch *watch, u64 word)
{
	return varwatch_cond_value(&watch->cond, word >> varwatch_word_shift(watch), 0);
}

/**
 * struct varwatch_session_watches - the watches of a session
 * @by_id: a watch that is found here lives for as long as the session's mutex is held
 * @past: counts of those that are gone; under the session's mutex
 * @add_mutex: lets one be added at a time, so that ids have no gaps
 * @last_id: the latest given out; under @add_mutex
 */
struct varwatch_session_watches {
	struct xarray by_id;
	struct varwatch_counts past;
	struct mutex add_mutex; /* see above */
	u32 last_id;
};

/**
 * struct varwatch_link_watches - the watches of a link
 * @by_id: under the target's mutex
 * @exacts: those in exact mode; likewise
 * @pending: those that have fired or changed their state; under varwatch_lock
 * @request: is raised while there are any
 * @taken: those that the snapshot thread has taken from there; its own
 * @reordered: it has put them into the order of events
 */
struct varwatch_link_watches {
	struct xarray by_id;
	struct list_head exacts;
	struct llist_head pending;
	struct varwatch_request request;
	struct llist_node *taken;
	bool reordered;
};

extern struct varwatch_service varwatch_watch_service;

static inline struct varwatch_session_watches *
varwatch_session_watches(struct varwatch_session *session)
{
	return varwatch_state(&varwatch_watch_service, SESSION, session);
}

static inline struct varwatch_link_watches *varwatch_link_watches(struct varwatch_link *link)
{
	return varwatch_state(&varwatch_watch_service, LINK, link);
}

/* add.c */
int varwatch_watch_add(struct varwatch_session *session, void *arg);

/* watch.c */
int varwatch_watch_arm(struct varwatch_watch *watch, u64 interval);
void varwatch_watch_remove(struct varwatch_watch *watch);
void varwatch_watch_end(struct varwatch_watch *watch, u8 reason);
void varwatch_watch_free(struct varwatch_watch *watch);
int varwatch_watch_charge(struct varwatch_watch *watch);
void varwatch_watch_dealloc(struct varwatch_watch *watch);
struct varwatch_watch *varwatch_watch_of_thread(struct task_struct *thread);
void varwatch_watch_status(struct varwatch_watch *watch, struct varwatch_status *status);
void varwatch_watch_add_counts(struct varwatch_watch *watch, struct varwatch_counts *sum);

/* describe.c */
void varwatch_watch_describe(struct varwatch_watch *watch, struct varwatch_attr *attr);
void varwatch_trigger_describe(struct varwatch_watch *watch, struct varwatch_hit *hit);
struct varwatch_hit *varwatch_add_hit(struct varwatch_draft *draft, struct varwatch_watch *watch,
				      u32 history);

/* crash.c */
void varwatch_add_all_watches(struct varwatch_link *link, struct varwatch_draft *draft,
			      struct varwatch_crash *crash);

/* deliver.c */
extern const struct varwatch_request_ops varwatch_deliver_ops;

#endif /* _VARWATCH_WATCH_H */
