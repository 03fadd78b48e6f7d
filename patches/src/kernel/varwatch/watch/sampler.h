/* SPDX-License-Identifier: GPL-2.0 */
/* From a sample or a store to a trigger. */
#ifndef _VARWATCH_WATCH_SAMPLER_H
#define _VARWATCH_WATCH_SAMPLER_H

#include "watch.h"

/**
 * struct varwatch_turn - a place in the order of sweeps
 * @node: among the others
 * @wake: when it needs the timer; U64_MAX in the head of the list
 */
struct varwatch_turn {
	struct list_head node;
	u64 wake;
};

/**
 * struct varwatch_share - the groups of watches of one user, or the privileged ones
 * @mutex: for adding and removing slots, and for @all_groups
 * @all_groups: each group, started or not
 * @groups: those that have a slot, in the order of their next sweeps; under varwatch_lock
 * @node: in the sampler's users, while a user has @groups; likewise
 * @payer: the user's account, or NULL
 */
struct varwatch_share {
	struct rt_mutex mutex;
	struct list_head all_groups;
	struct varwatch_turn groups;
	struct list_head node;
	struct varwatch_account *payer;
};

/* sampler.c */
void varwatch_share_init(struct varwatch_account *account);
int varwatch_sampler_add(struct varwatch_watch *watch, u64 interval);
void varwatch_sampler_remove(struct varwatch_watch *watch);
u64 varwatch_sampler_counts(struct varwatch_watch *watch, struct varwatch_counts *counts);

/* slot.c */
void varwatch_sampler_park(struct varwatch_watch *watch);

/* trigger.c */
bool varwatch_trigger_test(struct varwatch_watch *watch, const u64 raw[2], u64 now);
bool varwatch_trigger_is_due(struct varwatch_watch *watch, u64 now);
void varwatch_trigger_latch(struct varwatch_watch *watch, struct list_head *held);
void varwatch_trigger_post(struct varwatch_watch *watch, u64 time, struct list_head *held);

/* pause.c */
u64 varwatch_awake_time(u64 now);
int varwatch_launch_wait(struct varwatch_watch *watch, struct task_struct *thread);
bool varwatch_was_held(struct varwatch_watch *watch);
void varwatch_launch_put(struct varwatch_launch *launch);

/* exact.c; none of these is called without CONFIG_VARWATCH_EXACT */
int varwatch_exact_add(struct varwatch_watch *watch);
void varwatch_exact_remove(struct varwatch_watch *watch);
bool varwatch_exact_sees_stores(struct varwatch_watch *watch);
void varwatch_exact_sample(struct varwatch_watch *watch, u64 raw[2], struct list_head *held);
struct varwatch_watch *varwatch_exact_thread_start(struct varwatch_link *link,
						   struct task_struct *thread);
void varwatch_exact_thread_exit(struct varwatch_link *link);

static inline bool varwatch_is_exact(const struct varwatch_watch *watch)
{
	return IS_ENABLED(CONFIG_VARWATCH_EXACT) && (watch->flags & VARWATCH_F_EXACT);
}

#endif /* _VARWATCH_WATCH_SAMPLER_H */
