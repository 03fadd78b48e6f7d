// SPDX-License-Identifier: GPL-2.0
/* varwatch: keeping a thread from user mode until its monitor has looked at it. */
#include <linux/cgroup.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "process.h"

/**
 * struct hold - a thread that waits on its way to user mode
 * @work: where it waits. It frees this itself, once @node is on no list.
 * @node: in the link's holds, until it is released
 * @session: of that link; valid only as long
 * @thread: the thread
 * @tid: its id, as the session knows it
 * @needs: it is released when the subscription loses this VARWATCH_FOLLOW_* flag
 * @released: set after @node is taken off
 * @deadline: it goes on by itself then
 */
struct hold {
	struct callback_head work;
	struct list_head node;
	struct varwatch_session *session;
	struct task_struct *thread;
	pid_t tid;
	u32 needs;
	bool released;
	ktime_t deadline;
};

static struct varwatch_service service;

static struct list_head *holds_of(struct varwatch_link *link)
{
	return varwatch_state(&service, LINK, link);
}

/* Whether a hold has timed out since the session last released a thread */
static bool *stuck_flag(struct varwatch_session *session)
{
	return varwatch_state(&service, SESSION, session);
}

bool varwatch_is_stuck(struct varwatch_session *session)
{
	return READ_ONCE(*stuck_flag(session));
}

static void wait_for_release(struct callback_head *work)
{
	struct hold *hold = container_of(work, struct hold, work);
	struct varwatch_target *target;
	bool timed_out = false;

	/* As in the wait for a vfork() child: for a cgroup, this is as good as frozen. */
	cgroup_enter_frozen();
	while (!timed_out && !(current->flags & PF_EXITING)) {
		set_current_state(TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE);
		if (READ_ONCE(hold->released) || fatal_signal_pending(current))
			break;
		timed_out = !varwatch_sleep_until(&hold->deadline);
	}
	__set_current_state(TASK_RUNNING);
	cgroup_leave_frozen(current->flags & PF_EXITING);

	/* With no target, it has been released, and whoever did that is done with it. */
	target = varwatch_target_acquire_of(current);
	if (timed_out && !hold->released)
		WRITE_ONCE(*stuck_flag(hold->session), true);
	list_del(&hold->node);
	varwatch_target_release(target);
	kfree(hold);
}

/*
 * Task work runs newest first, and exec has left some that closes files. Going to
 * the back of the queue keeps whoever waits for such a close from waiting for us.
 */
static void let_others_go_first(struct callback_head *work)
{
	init_task_work(work, wait_for_release);
	if (task_work_add(current, work, TWA_RESUME))
		wait_for_release(work);
}

/* Returns whether @thread will wait. @needs is a flag of the link's subscription. */
bool varwatch_hold(struct varwatch_link *link, struct task_struct *thread, u32 needs)
{
	struct hold *hold = kzalloc(sizeof(*hold), VARWATCH_GFP);

	lockdep_assert_held(&link->target->mutex);

	if (!hold)
		return false;

	hold->session = link->session;
	hold->thread = thread;
	hold->tid = task_pid_nr_ns(thread, link->session->ns);
	hold->needs = needs;
	hold->deadline = ktime_get_ns() + link->hold_ns;
	init_task_work(&hold->work, let_others_go_first);
	if (task_work_add(thread, &hold->work, TWA_RESUME)) {
		kfree(hold);
		return false;
	}
	list_add_tail(&hold->node, holds_of(link));
	return true;
}

static void let_go(struct hold *hold)
{
	list_del_init(&hold->node);
	WRITE_ONCE(hold->released, true);
	wake_up_state(hold->thread, TASK_UNINTERRUPTIBLE);
}

/* Lets go the thread that @arg names, or with 0 all. Returns 1 if there is no more to do. */
static int release_on_link(struct varwatch_link *link, void *arg)
{
	pid_t tid = *(unsigned long *)arg;
	struct hold *hold, *next;

	list_for_each_entry_safe(hold, next, holds_of(link), node) {
		if (tid && hold->tid != tid)
			continue;
		let_go(hold);
		if (tid)
			return 1;
	}
	return 0;
}

/* VARWATCH_RELEASE */
static int release(struct varwatch_session *session, void *arg)
{
	WRITE_ONCE(*stuck_flag(session), false);
	if (varwatch_walk_links(session, release_on_link, arg))
		return 0;
	return *(unsigned long *)arg ? -ENOENT : 0;
}

static bool holds(struct varwatch_link *link, struct task_struct *thread)
{
	struct hold *hold;

	list_for_each_entry(hold, holds_of(link), node)
		if (hold->thread == thread)
			return true;
	return false;
}

static void follow(struct varwatch_link *link, u32 old_flags, bool is_running)
{
	struct hold *hold, *next;

	list_for_each_entry_safe(hold, next, holds_of(link), node)
		if (!(link->follow & hold->needs))
			let_go(hold);
}

static void link_init(struct varwatch_link *link)
{
	INIT_LIST_HEAD(holds_of(link));
}

static struct varwatch_service service __ro_after_init = {
	.state_size[VARWATCH_IN_SESSION]	= sizeof(bool),
	.state_size[VARWATCH_IN_LINK]		= sizeof(struct list_head),
	.operations[VARWATCH_RELEASE]		= release,
	.on_link_init				= link_init,
	.on_follow				= follow,
	.holds					= holds,
};

static int __init varwatch_hold_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_hold_init);
