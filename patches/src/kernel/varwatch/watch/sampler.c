// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: taking samples.
 *
 * One user's watches with the same interval form a group, and a sweep samples each
 * of them once. All groups share one timer, since that is the only way to bound the
 * work of one interrupt: when its credit is used up, the sweep pauses, and other
 * groups that are due get their turn before it goes on.
 *
 * An interrupt works either for the privileged groups or for those of one user. The
 * privileged ones have the whole CPU budget to themselves. The users take turns in
 * what they leave of it.
 *
 * A group is a list of blocks, and a block an array of slots of one kind. The loops
 * of slot.c pass over nearly every sample. The others go the slow way, through sample().
 */
#include <linux/cpu.h>
#include <linux/hrtimer.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>

#include <trace/events/varwatch.h>

#include "program.h"
#include "slot.h"

/* Work is reckoned in instructions, roughly. An interrupt stops when it is out of credit. */
#define CREDIT		9000
#define COST_GROUP	110
#define COST_REQUEUE	11	/* for each group passed */
#define COST_BLOCK	40
#define COST_SAMPLE	750
#define COST_LATCH	1200	/* on top, for a trigger that copies its history */
#define COST_RATE	1900	/* on top */
#define COST_POINTER	250	/* on top, for each, and for each read of a program */
#define COST_INSN	200	/* on top, for each */

/* A tick with so little to do, and so long until the next, is below any budget. */
#define LIGHT_WORK	3000
#define LIGHT_GAP_NS	(500 * NSEC_PER_USEC)

#define BURST_NS	(2 * NSEC_PER_MSEC)
#define MAX_ENTRY_NS	(50 * NSEC_PER_USEC)
#define MAX_TICK_NS	(500 * NSEC_PER_USEC)
#define MAX_DEFER_NS	(10 * NSEC_PER_MSEC)
#define BLIND_NS	NSEC_PER_SEC

#define BLOCK_BYTES	4096

/* A block takes no more slots once it costs this much, as a sweep pauses only between two. */
#define BLOCK_COST	1500

/**
 * struct block - an array of slots; BLOCK_BYTES long, and aligned to that
 * @node: in the group's blocks
 * @spare_node: in the group's blocks with room, if it has any
 * @group: its group
 * @end: the slot after the last
 * @clock: for compact histories, or NULL
 * @kind: of its slots
 * @stride: size of a slot
 * @cost: of sweeping it, if nothing happens
 * @slots: the array
 */
struct block {
	struct list_head node;
	struct list_head spare_node;
	struct group *group;
	struct varwatch_slot *end;
	struct varwatch_clock *clock;
	u16 kind;
	u16 stride;
	int cost;
	u64 slots[];
};

/**
 * struct group - the watches of one interval and @share
 * @turn: in @share->groups
 * @all_node: in @share->all_groups
 * @due: when the present or next sweep was meant to start
 * @interval: between sweeps
 * @sweeps: started so far
 * @overruns: sweeps left out
 * @resume: the slot at which a paused sweep goes on, or NULL
 * @blocks: never empty
 * @held: requests raised in this sweep; they wait for it, so that they share a record
 * @spare: blocks with room, of each kind; under @share->mutex only
 * @share: whose they are
 */
struct group {
	struct varwatch_turn turn;
	struct list_head all_node;
	u64 due;
	u64 interval;
	u64 sweeps;
	u64 overruns;
	struct varwatch_slot *resume;
	struct list_head blocks;
	struct list_head held;
	struct list_head spare[VARWATCH_NR_SLOT_KINDS];
	struct varwatch_share *share;
};

static struct varwatch_share privileged_share = {
	.mutex = __RT_MUTEX_INITIALIZER(privileged_share.mutex),
	.all_groups = LIST_HEAD_INIT(privileged_share.all_groups),
	.groups = { LIST_HEAD_INIT(privileged_share.groups.node), U64_MAX },
};

/* The shares of users that have groups, and when the first is due. Under varwatch_lock. */
static LIST_HEAD(users);
static u64 users_wake = U64_MAX;

/* The users' groups, and the privileged ones */
static atomic_t nr_groups[2];

/* For starting and cancelling the timer; taken inside cpus_read_lock() */
static DEFINE_RT_MUTEX(ticker_mutex);

/* What the privileged groups, or all the users', have spent */
struct budget {
	u64 paid_until;
	u64 not_before;
};

/* Only ever touched on the timer's CPU, with interrupts off, or with it cancelled */
static struct {
	struct hrtimer timer;
	struct budget privileged;
	struct budget users;
	u64 not_before;
	u64 user_served_at;
	u32 entry_ns;
	unsigned long seen[2];	/* what a loop has read for the slot that stops it */
} ticker;

static struct block *block_of(const struct varwatch_slot *slot)
{
	return (struct block *)ALIGN_DOWN((unsigned long)slot, BLOCK_BYTES);
}

static struct varwatch_slot *first_slot(struct block *block)
{
	return (struct varwatch_slot *)block->slots;
}

static bool has_clock(const struct block *block)
{
	return IS_ENABLED(CONFIG_VARWATCH_HISTORY) && block->kind == VARWATCH_SLOT_NARROW_HISTORY;
}

/* The pages that a trigger will show have to be known before it. */
static bool shows_through_pointers(struct varwatch_watch *watch)
{
	return varwatch_show_of(watch) && varwatch_show_of(watch)->code.follows;
}

/* Whether there is more to do at the next sample, even if that is like the last */
static bool needs_each_sample(struct varwatch_watch *watch)
{
	return (watch->state & (VARWATCH_W_DEFERRED | VARWATCH_W_HELD)) ||
	       (varwatch_history_of(watch) && varwatch_history_is_busy(watch->history)) ||
	       (watch->cond.holds && (watch->flags & VARWATCH_F_REPEAT)) ||
	       shows_through_pointers(watch);
}

static bool is_long_gone(const struct varwatch_page *vp, u64 now)
{
	return vp && !vp->page && (s64)(now - vp->lost_at) > BLIND_NS;
}

static bool is_blind(struct varwatch_watch *watch, u64 now)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	if (varwatch_has_pointers(watch) || varwatch_is_program(watch))
		return (s64)(now - extra->read_at) > BLIND_NS;
	return is_long_gone(watch->page, now) || (extra && is_long_gone(extra->page2, now));
}

static int cost_of(struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	int cost = COST_SAMPLE, i;

	for (i = 0; i < ARRAY_SIZE(extra->paths); i++)
		if (varwatch_path_of(extra, i))
			cost += extra->paths[i]->nr_steps * COST_POINTER;
	for (i = 0; varwatch_values_room(watch) && i < VARWATCH_NR_PROGRAMS; i++) {
		struct varwatch_code *code = extra->programs[i] ? &extra->programs[i]->code : NULL;

		if (code)
			cost += code->nr_insns * COST_INSN + code->nr_rates * COST_RATE;
	}
	return varwatch_op_is_rate(watch->cond.op) ? cost + COST_RATE : cost;
}

static void set_blind(struct varwatch_watch *watch, bool blind, struct group *group)
{
	if (blind != !!(watch->state & VARWATCH_W_BLIND)) {
		watch->state ^= VARWATCH_W_BLIND;
		varwatch_trigger_post(watch, 0, &group->held);
	}
}

/* Returns false if the sample is unreadable. */
static bool get_sample(struct block *block, struct varwatch_slot *slot, const unsigned long *seen,
		       u64 now, u64 raw[2])
{
	struct varwatch_watch *watch = slot->watch;

	if (varwatch_slot_take(slot, block->kind, seen, raw))
		return !varwatch_is_program(watch) || varwatch_program_test(watch, now, raw);
	if (varwatch_is_exact(watch) && varwatch_exact_sees_stores(watch))
		now = 0;
	return varwatch_read(watch, false, now, raw);
}

/* The slow way, for a slot that has stopped its loop. Returns its cost. Interrupt context. */
static noinline int sample(struct block *block, struct varwatch_slot *slot,
			   const unsigned long *seen, u64 now)
{
	struct varwatch_watch *watch = slot->watch;
	struct group *group = block->group;
	int cost = cost_of(watch);
	u64 raw[2] = {};

	if (shows_through_pointers(watch))
		varwatch_program_look(varwatch_show_of(watch), varwatch_show_of(watch)->values,
				      NULL);
	if (!get_sample(block, slot, seen, now, raw)) {
		watch->counts.unreadable += !varwatch_is_exact(watch);
		if (has_clock(block))
			varwatch_compact_skip(watch->history);
		if (is_blind(watch, now))
			set_blind(watch, true, group);
		return cost;
	}

	set_blind(watch, false, group);
	if (watch->cond.terms)
		varwatch_extra(watch)->read_at = now;

	if (varwatch_is_exact(watch)) {
		varwatch_exact_sample(watch, raw, &group->held);
		return cost;
	}
	if (varwatch_trigger_test(watch, raw, now)) {
		cost += has_clock(block) && !block->clock->is_lent ? COST_LATCH : 0;
		varwatch_trigger_latch(watch, &group->held);
	}
	if (!needs_each_sample(watch))
		varwatch_slot_make_fast(slot, block->kind, raw[0], now);
	return cost;
}

/* Returns the first slot, from @slot on, that needs more than its loop. */
static __always_inline struct varwatch_slot *scan(struct block *block, struct varwatch_slot *slot,
						  unsigned long *seen, u64 now)
{
	if (trace_varwatch_sample_enabled()) {
		if (has_clock(block))
			varwatch_clock_open(block->clock, now);
		if (slot->watch)
			varwatch_sampler_park(slot->watch);
		return slot;
	}
	if (block->kind == VARWATCH_SLOT_NARROW)
		return varwatch_scan_narrow(slot, false, seen, 0);
	if (has_clock(block))
		return varwatch_scan_narrow(slot, true, seen,
					    varwatch_clock_open(block->clock, now));
	return varwatch_scan(slot, block->kind, seen, now);
}

static noinline void count_overruns(struct group *group, u64 now)
{
	u64 missed = div64_u64(now - group->due, group->interval) + 1;

	group->overruns += missed;
	group->due += missed * group->interval;
}

static __always_inline void end_sweep(struct group *group, u64 now)
{
	group->resume = NULL;
	group->due += group->interval;
	if (unlikely(group->due <= now))
		count_overruns(group, now);
	group->turn.wake = group->due;
	if (unlikely(!list_empty(&group->held)))
		varwatch_release_requests(&group->held);
}

/* Starts or resumes a sweep, and returns the credit left. Interrupt context. */
static __always_inline int sweep(struct group *group, u64 now, int credit)
{
	struct varwatch_slot *slot = group->resume;
	struct block *block;

	if (likely(!slot)) {
		group->sweeps++;
		block = list_first_entry(&group->blocks, struct block, node);
		slot = first_slot(block);
	} else {
		block = block_of(slot);
	}

	do {
		slot = scan(block, slot, ticker.seen, now);
		if (unlikely(slot->watch)) {
			/* A program waits for a tick with credit left, and keeps its turn. */
			if (credit < CREDIT / 2 && varwatch_values_room(slot->watch) &&
			    !varwatch_slot_is_fast(slot)) {
				group->resume = slot;
				return 0;
			}
			credit -= sample(block, slot, ticker.seen, now);
			slot = varwatch_slot_step(slot, block->stride);
			continue;
		}

		if (has_clock(block))
			varwatch_clock_close(block->clock);
		credit -= block->cost;
		if (likely(list_is_last(&block->node, &group->blocks))) {
			end_sweep(group, now);
			return credit;
		}
		block = list_next_entry(block, node);
		slot = first_slot(block);
	} while (credit > 0);

	group->resume = slot;
	group->turn.wake = now;
	return credit;
}

static struct varwatch_turn *turn_after(struct varwatch_turn *turn)
{
	return list_next_entry(turn, node);
}

/* Moves @turn, whose time has become later, behind all that wake no later. Returns the cost. */
static int requeue(struct varwatch_turn *turn)
{
	struct varwatch_turn *before = turn;
	int cost = 0;

	for (; turn_after(before)->wake <= turn->wake; before = turn_after(before))
		cost += COST_REQUEUE;
	if (before != turn)
		list_move(&turn->node, &before->node);
	return cost;
}

static u64 first_wake(struct varwatch_share *share)
{
	return turn_after(&share->groups)->wake;
}

/* Sweeps the groups of @share that are due, as far as the credit goes. Returns what is left. */
static __always_inline int sweep_due(struct varwatch_share *share, u64 now)
{
	struct varwatch_turn *turn = turn_after(&share->groups);
	int credit = CREDIT;

	while (turn->wake <= now && credit > 0) {
		credit = sweep(container_of(turn, struct group, turn), now, credit) - COST_GROUP;
		if (likely(turn_after(turn)->wake > turn->wake && turn->wake > now))
			break;
		credit -= requeue(turn);
		turn = turn_after(&share->groups);
	}
	return credit;
}

static void spend(struct budget *budget, u64 now, u32 cost)
{
	budget->not_before = varwatch_budget(&budget->paid_until, now, cost, BURST_NS);
}

/*
 * Books a tick that started at @start. The next may not come before the budget
 * allows, nor before the CPU has had as long to itself.
 *
 * Getting into the interrupt costs time too, on some machines most of it. How late
 * a tick starts is a measure of that, but has other causes as well, so what is
 * booked follows the least lateness of late.
 */
static void pace(u64 start, bool privileged)
{
	u64 end = ktime_get_ns();
	u32 cost = min_t(u64, end - start, MAX_TICK_NS);

	if (likely(hrtimer_is_hres_active(&ticker.timer))) {
		u32 most = min_t(u32, ticker.entry_ns + ticker.entry_ns / 8 + 8, MAX_ENTRY_NS);

		ticker.entry_ns = min_t(u64, start - hrtimer_get_expires(&ticker.timer), most);
		cost += ticker.entry_ns;
	}
	ticker.not_before = end + cost;

	if (privileged) {
		spend(&ticker.privileged, end, cost);
		/* Not all of it, so that users are never shut out. */
		cost -= cost / 8;
	}
	spend(&ticker.users, end, cost);
}

/* When the privileged groups, due at @wake, or the users next need and may have the timer */
static u64 next_turn(u64 wake, const struct budget *budget)
{
	return max(wake, budget->not_before);
}

/* For a tick in which nobody has the turn */
static struct varwatch_share no_share = {
	.groups = { LIST_HEAD_INIT(no_share.groups.node), U64_MAX },
};

/* Who has the turn. Among the users who are due, it is the one who has waited longest. */
static noinline struct varwatch_share *choose_share(u64 now)
{
	bool privileged = next_turn(first_wake(&privileged_share), &ticker.privileged) <= now;
	u64 waited = now - max(users_wake, ticker.user_served_at);
	struct varwatch_share *user;

	/* Without high-resolution timers, the privileged groups can be due at every tick. */
	if (next_turn(users_wake, &ticker.users) <= now && (!privileged || waited > MAX_DEFER_NS)) {
		list_for_each_entry(user, &users, node) {
			if (first_wake(user) <= now) {
				list_move_tail(&user->node, &users);
				ticker.user_served_at = now;
				return user;
			}
		}
	}
	return privileged ? &privileged_share : &no_share;
}

static bool is_light(int credit, u64 now, u64 wake)
{
	return credit >= CREDIT - LIGHT_WORK && wake >= now + LIGHT_GAP_NS;
}

/* Unlocks, books a tick that has served @share, and returns the time for the next. */
static noinline u64 end_tick(struct varwatch_share *share, int credit, u64 now)
	__releases(&varwatch_lock)
{
	bool privileged = share == &privileged_share;
	u64 wake = first_wake(&privileged_share), user_wake = U64_MAX;
	struct varwatch_share *user;

	if (privileged) {
		user_wake = users_wake;
	} else {
		list_for_each_entry(user, &users, node)
			user_wake = min(user_wake, first_wake(user));
		users_wake = user_wake;
	}
	raw_spin_unlock(&varwatch_lock);

	/* If waiting users made a privileged tick count, it would be they who paid for it. */
	if (!is_light(credit, now, privileged ? wake : min(wake, user_wake)))
		pace(now, privileged);

	wake = min(next_turn(wake, &ticker.privileged), next_turn(user_wake, &ticker.users));
	return max(wake, ticker.not_before);
}

/* Hard interrupt context, on PREEMPT_RT too. A light tick without users takes no detour. */
static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct varwatch_share *share = &privileged_share;
	u64 now = ktime_get_ns(), wake;
	int credit;

	raw_spin_lock(&varwatch_lock);
	if (unlikely(users_wake != U64_MAX || ticker.privileged.not_before > now))
		share = choose_share(now);

	credit = sweep_due(share, now);

	wake = first_wake(&privileged_share);
	if (likely(users_wake == U64_MAX && is_light(credit, now, wake)))
		raw_spin_unlock(&varwatch_lock);
	else
		wake = end_tick(share, credit, now);

	if (unlikely(wake == U64_MAX))
		return HRTIMER_NORESTART;
	hrtimer_set_expires(timer, wake);
	return HRTIMER_RESTART;
}

static void start_here(void *unused)
{
	hrtimer_start(&ticker.timer, max(ktime_get_ns(), ticker.not_before),
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

/* Has the timer look at the groups now, on a CPU that is neither isolated nor @leaving. */
static void restart_timer(unsigned int leaving)
{
	unsigned int cpu, home = nr_cpu_ids;

	for_each_online_cpu(cpu) {
		if (cpu != leaving &&
		    (home == nr_cpu_ids || (cpu_is_isolated(home) && !cpu_is_isolated(cpu))))
			home = cpu;
	}

	rt_mutex_lock(&ticker_mutex);
	/* Nobody gets a sample in between. */
	preempt_disable();
	hrtimer_cancel(&ticker.timer);
	smp_call_function_single(home, start_here, NULL, true);
	preempt_enable();
	rt_mutex_unlock(&ticker_mutex);
}

/* Left alone, the timer would move to any CPU at all. */
static int cpu_leaving(unsigned int cpu)
{
	if (hrtimer_active(&ticker.timer))
		restart_timer(cpu);
	return 0;
}

/* It may have had to go to an isolated one. */
static int cpu_arrived(unsigned int cpu)
{
	return cpu_leaving(nr_cpu_ids);
}

void varwatch_share_init(struct varwatch_account *account)
{
	struct varwatch_share *share = varwatch_state(&varwatch_watch_service, ACCOUNT, account);

	rt_mutex_init(&share->mutex);
	INIT_LIST_HEAD(&share->all_groups);
	INIT_LIST_HEAD(&share->groups.node);
	share->groups.wake = U64_MAX;
	share->payer = account;
}

static struct varwatch_share *share_of(struct varwatch_watch *watch)
{
	if (!watch->charged)
		return &privileged_share;
	return varwatch_state(&varwatch_watch_service, ACCOUNT, watch->link->session->account);
}

/* A new group is not in the timer's lists until it has a slot. */
static struct group *get_group(struct varwatch_share *share, u64 interval)
{
	atomic_t *count = &nr_groups[!share->payer];
	struct group *group;
	int err = 0, i;

	list_for_each_entry(group, &share->all_groups, all_node)
		if (group->interval == interval)
			return group;

	group = kzalloc(sizeof(*group), VARWATCH_GFP);
	if (!group)
		return ERR_PTR(-ENOMEM);

	if (atomic_inc_return(count) > READ_ONCE(varwatch_sysctls.max_intervals))
		err = -ENOSPC;
	else if (share->payer)
		err = varwatch_charge(share->payer, VARWATCH_USE_INTERVALS, 1);
	if (err) {
		atomic_dec(count);
		kfree(group);
		return ERR_PTR(err);
	}

	group->share = share;
	group->interval = interval;
	INIT_LIST_HEAD(&group->turn.node);
	INIT_LIST_HEAD(&group->blocks);
	INIT_LIST_HEAD(&group->held);
	for (i = 0; i < ARRAY_SIZE(group->spare); i++)
		INIT_LIST_HEAD(&group->spare[i]);
	list_add(&group->all_node, &share->all_groups);
	return group;
}

/* Under varwatch_lock */
static void group_start(struct group *group)
{
	struct varwatch_share *share = group->share;

	group->due = ktime_get_ns();
	group->turn.wake = group->due;
	if (share->payer) {
		if (list_empty(&share->groups.node))
			list_add_tail(&share->node, &users);
		users_wake = min(users_wake, group->turn.wake);
	}
	list_add(&group->turn.node, &share->groups.node);
	requeue(&group->turn);
}

/* Under varwatch_lock */
static void group_stop(struct group *group)
{
	list_del(&group->turn.node);
	if (group->share->payer && list_empty(&group->share->groups.node))
		list_del(&group->share->node);
	varwatch_release_requests(&group->held);
}

static void group_free_if_empty(struct group *group)
{
	struct varwatch_account *payer = group->share->payer;

	if (!list_empty(&group->blocks))
		return;

	list_del(&group->all_node);
	if (payer)
		varwatch_uncharge(payer, VARWATCH_USE_INTERVALS, 1);
	kfree(group);

	/* Whoever counts a group after this also starts the timer after it. */
	rt_mutex_lock(&ticker_mutex);
	if (atomic_dec_and_test(&nr_groups[!payer]) && !atomic_read(&nr_groups[!!payer]))
		hrtimer_cancel(&ticker.timer);
	rt_mutex_unlock(&ticker_mutex);
}

static void end_block_at(struct block *block, struct varwatch_slot *end)
{
	block->end = end;
	end->watch = NULL;
	varwatch_slot_make_slow(end, block->kind);
}

static struct block *block_with_room(struct group *group, enum varwatch_slot_kind kind)
{
	struct block *block;

	block = list_first_entry_or_null(&group->spare[kind], struct block, spare_node);
	if (block)
		return block;

	/* kmalloc() aligns a power of two to its size. */
	block = kzalloc(BLOCK_BYTES, VARWATCH_GFP);
	if (!block)
		return NULL;

	block->kind = kind;
	if (has_clock(block)) {
		block->clock = varwatch_clock_alloc();
		if (!block->clock) {
			kfree(block);
			return NULL;
		}
	}

	block->group = group;
	block->stride = varwatch_slot_size(kind);
	block->cost = COST_BLOCK;
	end_block_at(block, first_slot(block));
	INIT_LIST_HEAD(&block->node);
	list_add(&block->spare_node, &group->spare[kind]);
	return block;
}

static bool is_full(struct block *block)
{
	return block->cost >= BLOCK_COST ||
	       block_of(varwatch_slot_step(block->end, 2 * block->stride - 1)) != block;
}

/* In exact mode, the counts are of stores. */
static bool counts_sweeps(struct varwatch_watch *watch)
{
	return watch->slot && !varwatch_is_exact(watch);
}

/* Returns 1 if the group is new, so that the timer does not know of it; 0; or an error. */
static int add_slot(struct varwatch_share *share, struct varwatch_watch *watch, u64 interval)
{
	struct group *group = get_group(share, interval);
	struct varwatch_slot *slot;
	struct block *block;
	bool is_new;

	if (IS_ERR(group))
		return PTR_ERR(group);

	block = block_with_room(group, varwatch_slot_kind(watch));
	if (!block) {
		group_free_if_empty(group);
		return -ENOMEM;
	}

	raw_spin_lock_irq(&varwatch_lock);
	slot = block->end;
	slot->watch = watch;
	if (has_clock(block))
		varwatch_compact_start(watch->history, block->clock);
	watch->slot = slot;
	if (counts_sweeps(watch)) {
		watch->counts.samples = -group->sweeps;
		watch->counts.overruns = -group->overruns;
	}

	end_block_at(block, varwatch_slot_step(slot, block->stride));
	block->cost += varwatch_slot_cost(watch);
	if (list_empty(&block->node))
		list_add_tail(&block->node, &group->blocks);

	is_new = list_empty(&group->turn.node);
	if (is_new)
		group_start(group);
	raw_spin_unlock_irq(&varwatch_lock);

	if (is_full(block))
		list_del_init(&block->spare_node);
	return is_new;
}

/* Starts to sample @watch, every @interval. */
int varwatch_sampler_add(struct varwatch_watch *watch, u64 interval)
{
	struct varwatch_share *share = share_of(watch);
	int ret;

	rt_mutex_lock(&share->mutex);
	ret = add_slot(share, watch, interval);
	rt_mutex_unlock(&share->mutex);
	if (ret <= 0)
		return ret;

	cpus_read_lock();
	restart_timer(nr_cpu_ids);
	cpus_read_unlock();
	return 0;
}

static void move_slot(struct varwatch_slot *to, struct varwatch_slot *from, unsigned int stride)
{
	if (to != from) {
		memcpy(to, from, stride);
		to->watch->slot = to;
	}
}

/* Closes the gap at @hole, so that a paused sweep neither skips a slot nor repeats one. */
static void remove_slot(struct block *block, struct varwatch_slot *hole)
{
	struct varwatch_slot *last = varwatch_slot_step(block->end, -block->stride);
	struct group *group = block->group;

	block->cost -= varwatch_slot_cost(hole->watch);
	if (group->resume > hole && group->resume <= block->end) {
		group->resume = varwatch_slot_step(group->resume, -block->stride);
		move_slot(hole, group->resume, block->stride);
		hole = group->resume;
	}

	move_slot(hole, last, block->stride);
	end_block_at(block, last);
}

static void unlink_block(struct block *block)
{
	struct group *group = block->group;

	if (group->resume == block->end) {
		if (list_is_last(&block->node, &group->blocks)) {
			end_sweep(group, group->turn.wake);
			requeue(&group->turn);
		} else {
			group->resume = first_slot(list_next_entry(block, node));
		}
	}

	list_del(&block->node);
	if (list_empty(&group->blocks))
		group_stop(group);
}

/* After this, @watch->counts are final. */
void varwatch_sampler_remove(struct varwatch_watch *watch)
{
	struct varwatch_share *share = share_of(watch);
	struct block *block;
	struct group *group;
	bool empty;

	rt_mutex_lock(&share->mutex);
	block = block_of(watch->slot);
	group = block->group;

	raw_spin_lock_irq(&varwatch_lock);
	varwatch_sampler_counts(watch, &watch->counts);
	remove_slot(block, watch->slot);
	watch->slot = NULL;
	empty = block->end == first_slot(block);
	if (empty)
		unlink_block(block);
	raw_spin_unlock_irq(&varwatch_lock);

	list_del_init(&block->spare_node);
	if (empty) {
		if (has_clock(block))
			varwatch_clock_put(block->clock);
		kfree(block);
		group_free_if_empty(group);
	} else if (!is_full(block)) {
		list_add(&block->spare_node, &group->spare[block->kind]);
	}
	rt_mutex_unlock(&share->mutex);
}

/* Fills in @counts, and returns the mean time between samples. Under varwatch_lock. */
u64 varwatch_sampler_counts(struct varwatch_watch *watch, struct varwatch_counts *counts)
{
	struct group *group;

	*counts = watch->counts;
	if (!counts_sweeps(watch))
		return 0;

	group = block_of(watch->slot)->group;
	counts->overruns += group->overruns;
	/* A watch that joins a paused sweep is sampled in it without being counted. */
	counts->samples = max3(counts->samples + group->sweeps, counts->unreadable,
			       counts->triggers);
	if (!counts->samples)
		return group->interval;
	return group->interval + div64_u64(group->interval * counts->overruns, counts->samples);
}

static int __init varwatch_sampler_init(void)
{
	hrtimer_setup(&ticker.timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	return min(cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "varwatch:online", cpu_arrived,
					     cpu_leaving), 0);
}
subsys_initcall(varwatch_sampler_init);
