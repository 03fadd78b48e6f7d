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
 * Almost every sample finds that nothing has happened. So each watch has a slot,
 * in a dense array, that says which contents of one word are of no interest, and
 * the inner loop is one load and one masked range test per slot, whatever the
 * type and operator. Only what fails that test goes the slow way, through
 * sample(), which then sets the slot up anew. A slot that no content satisfies
 * stands for a watch that must always go that way, and also ends each array.
 */
#include <linux/cpu.h>
#include <linux/hrtimer.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>

#include <trace/events/varwatch.h>

#include "history.h"
#include "program.h"
#include "sampler.h"

/* Work is reckoned in instructions, roughly. An interrupt stops when it is out of credit. */
#define CREDIT		9000
#define COST_GROUP	110
#define COST_REQUEUE	11	/* for each group passed */
#define COST_BLOCK	40
#define COST_SLOT	8
#define COST_HISTORY	5	/* on top, for a slot that keeps one */
#define COST_SAMPLE	650
#define COST_RATE	1900	/* on top */
#define COST_POINTER	250	/* on top, for each, and for each read of a program */
#define COST_INSN	70	/* on top, for each, in each run */

/* A tick with so little to do, and so long until the next, is below any budget. */
#define LIGHT_WORK	500
#define LIGHT_GAP_NS	(500 * NSEC_PER_USEC)

#define BURST_NS	(2 * NSEC_PER_MSEC)
#define MAX_ENTRY_NS	(50 * NSEC_PER_USEC)
#define MAX_TICK_NS	(500 * NSEC_PER_USEC)
#define MAX_DEFER_NS	(10 * NSEC_PER_MSEC)
#define BLIND_NS	NSEC_PER_SEC

#define BLOCK_BYTES	4096

/**
 * struct varwatch_slot - all that the inner loop knows of a watch
 * @word: the aligned word with the variable
 * @first: nothing is to be done if ((*@word - @first) & @mask) < @count
 * @mask: see @first
 * @count: see @first
 * @watch: NULL in the slot after the last
 * @cursor: where the next sample goes; only in blocks that keep history
 */
struct varwatch_slot {
	const unsigned long *word;
	unsigned long first;
	unsigned long mask;
	unsigned long count;
	struct varwatch_watch *watch;
	struct varwatch_entry *cursor[];
};

#define PLAIN_STRIDE	sizeof(struct varwatch_slot)
#define HISTORY_STRIDE	(PLAIN_STRIDE + sizeof(struct varwatch_entry *))

/**
 * struct block - an array of slots; BLOCK_BYTES long, and aligned to that
 * @node: in the group's blocks
 * @spare_node: in the group's blocks with room, if it has any
 * @group: its group
 * @end: the slot after the last
 * @stride: size of a slot
 * @cost: of sweeping it, if nothing happens
 * @slots: the array
 */
struct block {
	struct list_head node;
	struct list_head spare_node;
	struct group *group;
	struct varwatch_slot *end;
	unsigned int stride;
	int cost;
	unsigned long slots[];
};

/**
 * struct group - the watches of one interval and @share
 * @node: in @share->groups
 * @all_node: in @share->all_groups
 * @wake: when it next needs the timer
 * @due: when the present or next sweep was meant to start
 * @interval: between sweeps
 * @sweeps: started so far
 * @overruns: sweeps left out
 * @resume: the slot at which a paused sweep goes on, or NULL
 * @blocks: never empty
 * @held: requests raised in this sweep; they wait for it, so that they share a record
 * @spare: blocks with room, plain and with history; under @share->mutex only
 * @share: whose they are
 */
struct group {
	struct list_head node;
	struct list_head all_node;
	u64 wake;
	u64 due;
	u64 interval;
	u64 sweeps;
	u64 overruns;
	struct varwatch_slot *resume;
	struct list_head blocks;
	struct list_head held;
	struct list_head spare[2];
	struct varwatch_share *share;
};

static struct varwatch_share privileged_share = {
	.mutex = __RT_MUTEX_INITIALIZER(privileged_share.mutex),
	.all_groups = LIST_HEAD_INIT(privileged_share.all_groups),
	.groups = LIST_HEAD_INIT(privileged_share.groups),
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
	u32 entry_ns;
} ticker;

static const unsigned long dummy_word;

static struct block *block_of(const struct varwatch_slot *slot)
{
	return (struct block *)ALIGN_DOWN((unsigned long)slot, BLOCK_BYTES);
}

static struct varwatch_slot *first_slot(struct block *block)
{
	return (struct varwatch_slot *)block->slots;
}

static struct varwatch_slot *step(struct varwatch_slot *slot, int bytes)
{
	return (void *)slot + bytes;
}

static void make_slow(struct varwatch_slot *slot)
{
	slot->word = &dummy_word;
	slot->count = 0;
}

/* The pages that a trigger will show have to be known before it. */
static bool shows_through_pointers(struct varwatch_watch *watch)
{
	return varwatch_show_of(watch) && varwatch_show_of(watch)->code.follows;
}

/* Lets the inner loop deal with the watch for as long as samples are like @raw. */
static void make_fast(struct varwatch_watch *watch, u64 raw)
{
	struct varwatch_slot *slot = watch->slot;
	struct varwatch_quiet quiet;
	unsigned int shift;

	if (!watch->page->direct || (watch->state & (VARWATCH_W_DEFERRED | VARWATCH_W_HELD)) ||
	    (varwatch_history_len(watch) && watch->history->nr_uncopied) ||
	    (watch->cond.holds && (watch->flags & VARWATCH_F_REPEAT)) ||
	    shows_through_pointers(watch) ||
	    !varwatch_fits_word(watch) || !varwatch_cond_quiet(&watch->cond, raw, &quiet))
		return;

	shift = varwatch_word_shift(watch);
	slot->word = watch->page->direct + ALIGN_DOWN(watch->offset, sizeof(long));
	slot->first = (unsigned long)quiet.first << shift;
	slot->mask = (unsigned long)quiet.mask << shift;
	slot->count = ((unsigned long)quiet.span << shift) + 1 ?: ULONG_MAX;
}

/* The watch's page is about to go. Under varwatch_lock. */
void varwatch_sampler_park(struct varwatch_watch *watch)
{
	struct varwatch_slot *slot = watch->slot;
	u64 raw;

	if (!slot || !slot->count)
		return;

	/* The inner loop keeps no value, and this will be the last one known. */
	raw = READ_ONCE(*slot->word);
	if (((raw - slot->first) & slot->mask) < slot->count)
		watch->cond.value = varwatch_word_value(watch, raw);
	make_slow(slot);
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

	for (i = 0; extra && i < ARRAY_SIZE(extra->paths); i++)
		if (extra->paths[i])
			cost += extra->paths[i]->nr_steps * COST_POINTER;
	for (i = 0; extra && i < VARWATCH_NR_PROGRAMS; i++) {
		struct varwatch_code *code = extra->programs[i] ? &extra->programs[i]->code : NULL;

		if (code)
			cost += code->nr_insns * COST_INSN * (code->nr_timers ? 2 : 1) +
				code->nr_rates * COST_RATE;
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

/*
 * The slow way. If the slot was fast, the sample is what the inner loop has @seen,
 * and not a second look, or a short-lived value would be missed.
 * Returns its cost. Interrupt context.
 */
static noinline int sample(struct group *group, struct varwatch_slot *slot, unsigned long seen,
			   u64 now)
{
	struct varwatch_watch *watch = slot->watch;
	bool exact = varwatch_is_exact(watch), was_fast = slot->count;
	u64 raw[2] = {};

	make_slow(slot);
	if (shows_through_pointers(watch))
		varwatch_program_look(varwatch_show_of(watch), varwatch_show_of(watch)->values,
				      NULL);
	if (was_fast) {
		raw[0] = seen >> varwatch_word_shift(watch);
	} else if (!varwatch_read(watch, false,
				  exact && varwatch_exact_sees_stores(watch) ? 0 : now, raw)) {
		watch->counts.unreadable += !exact;
		if (is_blind(watch, now))
			set_blind(watch, true, group);
		return cost_of(watch);
	}

	set_blind(watch, false, group);
	if (watch->cond.terms)
		varwatch_extra(watch)->read_at = now;

	if (exact) {
		varwatch_exact_sample(watch, raw, &group->held);
	} else {
		if (varwatch_trigger_test(watch, raw, now))
			varwatch_trigger_latch(watch, &group->held);
		make_fast(watch, raw[0]);
	}
	return cost_of(watch);
}

/* Deals with *@slot and steps on; or returns false, with what it has read in *@seen. */
static __always_inline bool pass(struct varwatch_slot **slot, unsigned long *seen, bool history,
				 u64 now)
{
	struct varwatch_slot *at = *slot;

	*seen = READ_ONCE(*at->word);
	if (unlikely(((*seen - at->first) & at->mask) >= at->count))
		return false;

	if (history) {
		struct varwatch_entry *entry = at->cursor[0];

		entry->time = now;
		entry->data = *seen;
		at->cursor[0] = entry->next;
	}
	*slot = step(at, history ? HISTORY_STRIDE : PLAIN_STRIDE);
	return true;
}

/* The inner loop, unrolled. Returns the first slot that needs more. */
static __always_inline struct varwatch_slot *scan(struct varwatch_slot *slot, unsigned long *seen,
						  bool history, u64 now)
{
	while (pass(&slot, seen, history, now) && pass(&slot, seen, history, now) &&
	       pass(&slot, seen, history, now) && pass(&slot, seen, history, now))
		;
	return slot;
}

static void end_sweep(struct group *group, u64 now)
{
	group->resume = NULL;
	group->due += group->interval;
	if (unlikely(group->due <= now)) {
		u64 missed = div64_u64(now - group->due, group->interval) + 1;

		group->overruns += missed;
		group->due += missed * group->interval;
	}
	group->wake = group->due;
	if (unlikely(!list_empty(&group->held)))
		varwatch_release_requests(&group->held);
}

/* Starts or resumes a sweep, and returns the credit left. Interrupt context. */
static int sweep(struct group *group, u64 now, int credit)
{
	struct varwatch_slot *slot = group->resume;
	struct block *block;
	unsigned long seen;

	if (!slot) {
		group->sweeps++;
		slot = first_slot(list_first_entry(&group->blocks, struct block, node));
	}

	for (block = block_of(slot); credit > 0;) {
		if (trace_varwatch_sample_enabled())
			seen = READ_ONCE(*slot->word);
		else if (block->stride == PLAIN_STRIDE)
			slot = scan(slot, &seen, false, now);
		else
			slot = scan(slot, &seen, true, now);

		if (slot->watch) {
			/* A program waits for a tick with credit left, and keeps its turn. */
			if (credit < CREDIT / 2 && !slot->count &&
			    varwatch_values_room(slot->watch)) {
				group->resume = slot;
				return 0;
			}
			credit -= sample(group, slot, seen, now);
			slot = step(slot, block->stride);
			continue;
		}

		credit -= block->cost;
		if (list_is_last(&block->node, &group->blocks)) {
			end_sweep(group, now);
			return credit;
		}
		block = list_next_entry(block, node);
		slot = first_slot(block);
	}

	group->resume = slot;
	group->wake = now;
	return credit;
}

/* Moves the first of @groups behind all that wake no later. Returns the cost. */
static int requeue(struct list_head *groups, struct group *group)
{
	struct list_head *before = &group->node;
	int cost = 0;

	while (before->next != groups &&
	       list_entry(before->next, struct group, node)->wake <= group->wake) {
		before = before->next;
		cost += COST_REQUEUE;
	}
	if (before != &group->node)
		list_move(&group->node, before);
	return cost;
}

static u64 first_wake(struct list_head *groups)
{
	return list_empty(groups) ? U64_MAX : list_first_entry(groups, struct group, node)->wake;
}

/* Sweeps those of @groups that are due, as far as the credit goes. Returns what is left. */
static __always_inline int sweep_due(struct list_head *groups, u64 now)
{
	int credit = CREDIT;

	do {
		struct group *group = list_first_entry(groups, struct group, node);

		credit = sweep(group, now, credit) - COST_GROUP;
		if (!list_is_last(&group->node, groups))
			credit -= requeue(groups, group);
	} while (credit > 0 && first_wake(groups) <= now);
	return credit;
}

/* Gives a turn to the user who is due and has waited longest. Returns the credit left. */
static noinline int sweep_for_user(u64 now)
{
	struct varwatch_share *user, *served = NULL;
	int credit = CREDIT;

	users_wake = U64_MAX;
	list_for_each_entry(user, &users, node) {
		if (!served && first_wake(&user->groups) <= now) {
			credit = sweep_due(&user->groups, now);
			served = user;
		}
		users_wake = min(users_wake, first_wake(&user->groups));
	}
	if (served)
		list_move_tail(&served->node, &users);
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

/* Hard interrupt context, on PREEMPT_RT too */
static enum hrtimer_restart tick(struct hrtimer *timer)
{
	u64 now = ktime_get_ns(), wake, user_wake;
	int credit = CREDIT;
	bool privileged;

	raw_spin_lock(&varwatch_lock);
	privileged = next_turn(first_wake(&privileged_share.groups), &ticker.privileged) <= now;
	user_wake = next_turn(users_wake, &ticker.users);
	if (unlikely(user_wake <= now) && (!privileged || now - user_wake > MAX_DEFER_NS)) {
		privileged = false;
		credit = sweep_for_user(now);
	} else if (likely(privileged)) {
		credit = sweep_due(&privileged_share.groups, now);
	}
	wake = first_wake(&privileged_share.groups);
	user_wake = users_wake;
	raw_spin_unlock(&varwatch_lock);

	if (credit < CREDIT - LIGHT_WORK || min(wake, user_wake) < now + LIGHT_GAP_NS)
		pace(now, privileged);

	wake = min(next_turn(wake, &ticker.privileged), next_turn(user_wake, &ticker.users));
	if (unlikely(wake == U64_MAX))
		return HRTIMER_NORESTART;
	hrtimer_set_expires(timer, max(wake, ticker.not_before));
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
	INIT_LIST_HEAD(&share->groups);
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
	int err = 0;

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
	INIT_LIST_HEAD(&group->node);
	INIT_LIST_HEAD(&group->blocks);
	INIT_LIST_HEAD(&group->held);
	INIT_LIST_HEAD(&group->spare[0]);
	INIT_LIST_HEAD(&group->spare[1]);
	list_add(&group->all_node, &share->all_groups);
	return group;
}

/* Under varwatch_lock */
static void group_start(struct group *group)
{
	struct varwatch_share *share = group->share;

	group->due = ktime_get_ns();
	group->wake = group->due;
	if (share->payer) {
		if (list_empty(&share->groups))
			list_add_tail(&share->node, &users);
		users_wake = min(users_wake, group->wake);
	}
	list_add(&group->node, &share->groups);
	requeue(&share->groups, group);
}

/* Under varwatch_lock */
static void group_stop(struct group *group)
{
	list_del(&group->node);
	if (group->share->payer && list_empty(&group->share->groups))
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

static struct list_head *spare_list(struct block *block)
{
	return &block->group->spare[block->stride == HISTORY_STRIDE];
}

static struct block *block_with_room(struct group *group, bool history)
{
	struct block *block;

	block = list_first_entry_or_null(&group->spare[history], struct block, spare_node);
	if (block)
		return block;

	/* kmalloc() aligns a power of two to its size. */
	block = kzalloc(BLOCK_BYTES, VARWATCH_GFP);
	if (!block)
		return NULL;

	block->group = group;
	block->stride = history ? HISTORY_STRIDE : PLAIN_STRIDE;
	block->cost = COST_BLOCK;
	block->end = first_slot(block);
	make_slow(block->end);
	INIT_LIST_HEAD(&block->node);
	list_add(&block->spare_node, spare_list(block));
	return block;
}

static int slot_cost(const struct block *block)
{
	return block->stride == PLAIN_STRIDE ? COST_SLOT : COST_SLOT + COST_HISTORY;
}

/* In exact mode, the counts are of stores. */
static bool counts_sweeps(struct varwatch_watch *watch)
{
	return watch->slot && !varwatch_is_exact(watch);
}

/* Returns 1 if the group is new, so that the timer does not know of it; 0; or an error. */
static int add_slot(struct varwatch_share *share, struct varwatch_watch *watch, u64 interval)
{
	bool history = varwatch_history_len(watch), is_new;
	struct group *group = get_group(share, interval);
	struct varwatch_slot *slot;
	struct block *block;

	if (IS_ERR(group))
		return PTR_ERR(group);

	block = block_with_room(group, history);
	if (!block) {
		group_free_if_empty(group);
		return -ENOMEM;
	}

	raw_spin_lock_irq(&varwatch_lock);
	slot = block->end;
	slot->watch = watch;
	if (history) {
		slot->cursor[0] = watch->history->ring;
		watch->history->cursor = slot->cursor;
	}
	watch->slot = slot;
	if (counts_sweeps(watch)) {
		watch->counts.samples = -group->sweeps;
		watch->counts.overruns = -group->overruns;
	}

	block->end = step(slot, block->stride);
	block->end->watch = NULL;
	make_slow(block->end);
	block->cost += slot_cost(block);
	if (list_empty(&block->node))
		list_add_tail(&block->node, &group->blocks);

	is_new = list_empty(&group->node);
	if (is_new)
		group_start(group);
	raw_spin_unlock_irq(&varwatch_lock);

	if (block_of(step(block->end, 2 * block->stride - 1)) != block)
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
		if (stride == HISTORY_STRIDE)
			to->watch->history->cursor = to->cursor;
	}
}

/* Closes the gap at @hole, so that a paused sweep neither skips a slot nor repeats one. */
static void remove_slot(struct block *block, struct varwatch_slot *hole)
{
	struct group *group = block->group;

	if (group->resume > hole && group->resume <= block->end) {
		group->resume = step(group->resume, -block->stride);
		move_slot(hole, group->resume, block->stride);
		hole = group->resume;
	}

	block->end = step(block->end, -block->stride);
	move_slot(hole, block->end, block->stride);
	block->end->watch = NULL;
	make_slow(block->end);
	block->cost -= slot_cost(block);
}

static void unlink_block(struct block *block)
{
	struct group *group = block->group;

	if (group->resume == block->end) {
		if (list_is_last(&block->node, &group->blocks))
			group->resume = list_is_singular(&group->blocks) ?
					NULL : list_prev_entry(block, node)->end;
		else
			group->resume = first_slot(list_next_entry(block, node));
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
		kfree(block);
		group_free_if_empty(group);
	} else {
		list_add(&block->spare_node, spare_list(block));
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
