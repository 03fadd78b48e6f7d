// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: reporting threads as they start and exit, and holding new ones.
 *
 * A new thread is in its process's list some time before its parent gets to the
 * fork hook, so a subscription that lists the threads in between would hear of it
 * twice. Hence subscriptions are numbered, and a thread remembers the newest that
 * knows of it. Whoever comes first notifies all that are newer, and nobody gets an
 * exit who did not get the start. All of that is under the target's mutex.
 */
#include <linux/cgroup.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "../base/arch.h"
#include "../session/service.h"
#include "../snapshot/snapshot.h"

/**
 * struct hold - a thread that waits before its first instruction
 * @work: where it waits. It frees this itself, once @node is on no list.
 * @node: in the link's holds, until it is released
 * @thread: the thread
 * @tid: its id, as the session knows it
 * @released: set after @node is taken off
 * @deadline: it goes on by itself then
 */
struct hold {
	struct callback_head work;
	struct list_head node;
	struct task_struct *thread;
	pid_t tid;
	bool released;
	ktime_t deadline;
};

/**
 * struct follower - what a link's subscription to threads needs
 * @id: orders it among all other subscriptions
 * @listing: calls that are notifying it of the threads that exist
 * @holds: threads that it holds
 * @exec_tid: the id that the thread which is in exec had before
 */
struct follower {
	u64 id;
	unsigned int listing;
	struct list_head holds;
	pid_t exec_tid;
};

/* Threads that are listed before others get the target's mutex */
#define LIST_BATCH	32

static struct varwatch_service service;
static atomic64_t last_follow_id;

static struct follower *follower(struct varwatch_link *link)
{
	return varwatch_state(&service, LINK, link);
}

static void wait_for_release(struct callback_head *work)
{
	struct hold *hold = container_of(work, struct hold, work);
	struct varwatch_target *target;

	/* As in the wait for a vfork() child: for a cgroup, this is as good as frozen. */
	cgroup_enter_frozen();
	while (!(current->flags & PF_EXITING)) {
		set_current_state(TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE);
		if (READ_ONCE(hold->released) || fatal_signal_pending(current) ||
		    !schedule_hrtimeout(&hold->deadline, HRTIMER_MODE_ABS))
			break;
	}
	__set_current_state(TASK_RUNNING);
	cgroup_leave_frozen(current->flags & PF_EXITING);

	/* With no target, it has been released, and whoever did that is done with it. */
	target = varwatch_target_acquire_of(current);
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

static bool hold_thread(struct varwatch_link *link, struct task_struct *thread, pid_t tid)
{
	struct hold *hold = kzalloc(sizeof(*hold), VARWATCH_GFP);

	if (!hold)
		return false;

	hold->thread = thread;
	hold->tid = tid;
	hold->deadline = ktime_get_ns() + link->hold_ns;
	init_task_work(&hold->work, let_others_go_first);
	if (task_work_add(thread, &hold->work, TWA_RESUME)) {
		kfree(hold);
		return false;
	}
	list_add_tail(&hold->node, &follower(link)->holds);
	return true;
}

/* Lets thread @tid go, or with 0 all of them. Returns how many that was. */
static int release_threads(struct varwatch_link *link, pid_t tid)
{
	struct hold *hold, *next;
	int count = 0;

	list_for_each_entry_safe(hold, next, &follower(link)->holds, node) {
		if (tid && hold->tid != tid)
			continue;

		list_del_init(&hold->node);
		WRITE_ONCE(hold->released, true);
		wake_up_state(hold->thread, TASK_UNINTERRUPTIBLE);
		count++;
		if (tid)
			break;
	}
	return count;
}

static bool holds(struct varwatch_link *link, struct task_struct *thread)
{
	struct hold *hold;

	list_for_each_entry(hold, &follower(link)->holds, node)
		if (hold->thread == thread)
			return true;
	return false;
}

static struct varwatch_thread *add_thread(struct varwatch_draft *draft, struct varwatch_link *link,
					  struct task_struct *thread)
{
	struct varwatch_thread *info = varwatch_add(draft, THREAD, varwatch_thread, 0);

	info->tid = task_pid_nr_ns(thread, link->session->ns);
	get_task_comm(info->comm, thread);
	return info;
}

/* @thread has not passed the exit hook, so it has a stack. */
static void emit_start(struct varwatch_link *link, struct task_struct *thread, u32 flags)
{
	struct varwatch_draft *draft = varwatch_begin_small(VARWATCH_RECORD_THREAD_START, link);
	struct varwatch_thread *info = add_thread(draft, link, thread);
	struct pt_regs *regs = task_pt_regs(thread);

	info->flags = flags;
	if (flags & VARWATCH_THREAD_EXEC)
		info->old_tid = follower(link)->exec_tid ?: info->tid;
	else
		info->tls = varwatch_tls(thread, regs);

	if ((link->follow & VARWATCH_FOLLOW_HOLD) && !(flags & VARWATCH_THREAD_EXISTING) &&
	    hold_thread(link, thread, info->tid))
		info->flags |= VARWATCH_THREAD_HELD;

	varwatch_add_regs(draft, VARWATCH_SECTION_USER_REGS, regs,
			  varwatch_is_compat(thread, regs));
	/* So that the PC can be named even if the process is gone by the time it is read */
	if (link->session->user_stack_bytes)
		varwatch_add_mapping_at(draft, link->session, thread, instruction_pointer(regs));
	varwatch_publish(link->session, draft->record);
}

static bool follows_threads(struct varwatch_link *link)
{
	return link->follow & VARWATCH_FOLLOW_THREADS;
}

/* Notifies all that do not know of @thread. If a listing @found it, it is new only to others. */
static void notify_start(struct varwatch_target *target, struct task_struct *thread, bool found)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node)
		if (follows_threads(link) && follower(link)->id > thread->varwatch_notified)
			emit_start(link, thread,
				   found && follower(link)->listing ? VARWATCH_THREAD_EXISTING : 0);
	thread->varwatch_notified = atomic64_read(&last_follow_id);
}

/*
 * Notifies @link of the threads that it does not know yet. There may be very many,
 * so it drops the target's mutex now and then.
 */
static void list_threads(struct varwatch_link *link)
{
	struct task_struct *process = link->target->task;
	struct task_struct *thread = NULL;
	unsigned int count = 0;

	follower(link)->listing++;
	while (follows_threads(link) &&
	       (thread = varwatch_next_thread(process, thread, VARWATCH_PF_DONE))) {
		notify_start(link->target, thread, true);
		if (++count % LIST_BATCH)
			continue;

		varwatch_target_yield(link->target);
		/* Once it is out of the list, only starting again is sure to miss nobody. */
		if (READ_ONCE(thread->flags) & PF_EXITING) {
			put_task_struct(thread);
			thread = NULL;
		}
	}
	if (thread)
		put_task_struct(thread);
	follower(link)->listing--;
}

static void follow(struct varwatch_link *link, u32 old_flags, bool is_running)
{
	if (link->follow & ~old_flags & VARWATCH_FOLLOW_THREADS)
		follower(link)->id = atomic64_inc_return(&last_follow_id);
	if (!(link->follow & VARWATCH_FOLLOW_HOLD))
		release_threads(link, 0);
	if (is_running)
		list_threads(link);
}

static void thread_start(struct varwatch_target *target, struct task_struct *thread)
{
	notify_start(target, thread, false);
}

static void exec_begin(struct varwatch_target *target)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node)
		follower(link)->exec_tid = task_pid_nr_ns(current, link->session->ns);
}

static void exec(struct varwatch_target *target)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node)
		if (follows_threads(link))
			emit_start(link, current, VARWATCH_THREAD_EXEC);
}

static void thread_exit(struct varwatch_target *target, int code)
{
	struct varwatch_draft *draft;
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node) {
		if (!follows_threads(link) || follower(link)->id > current->varwatch_notified)
			continue;

		draft = varwatch_begin_small(VARWATCH_RECORD_THREAD_EXIT, link);
		add_thread(draft, link, current)->wait_status = code;
		varwatch_publish(link->session, draft->record);
	}
}

static int release_on_link(struct varwatch_link *link, void *arg)
{
	pid_t tid = *(unsigned long *)arg;

	return release_threads(link, tid) && tid;
}

/* VARWATCH_RELEASE */
static int release(struct varwatch_session *session, void *arg)
{
	if (varwatch_walk_links(session, release_on_link, arg))
		return 0;
	return *(unsigned long *)arg ? -ENOENT : 0;
}

static void link_init(struct varwatch_link *link)
{
	INIT_LIST_HEAD(&follower(link)->holds);
}

static struct varwatch_service service __ro_after_init = {
	.features			= VARWATCH_HAS_THREADS,
	.state_size[VARWATCH_IN_LINK]	= sizeof(struct follower),
	.operations[VARWATCH_RELEASE]	= release,
	.on_link_init			= link_init,
	.on_follow			= follow,
	.holds				= holds,
	.on_thread_start		= thread_start,
	.on_exec_begin			= exec_begin,
	.on_exec			= exec,
	.on_thread_exit			= thread_exit,
};

static int __init varwatch_threads_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_threads_init);
