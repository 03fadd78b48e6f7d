// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: reporting threads as they start and exit, and holding new ones.
 *
 * A new thread is in its process's list some time before its parent gets to the
 * fork hook, so a subscription that lists the threads in between would hear of it
 * twice. Hence subscriptions are numbered, and a thread remembers the newest that
 * knows of it: whoever comes first tells all that are newer, and nobody is told
 * of an exit who was not told of the start. All of that is under varwatch_mutex.
 */
#include <linux/cgroup.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "../base/arch.h"
#include "../internal.h"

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

#define LIST_BATCH	32

static u64 last_follow_id;

static void wait_for_release(struct callback_head *work)
{
	struct hold *hold = container_of(work, struct hold, work);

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

	varwatch_enter();
	list_del(&hold->node);
	varwatch_leave();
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
	list_add_tail(&hold->node, &link->holds);
	return true;
}

/* Lets thread @tid go, or with 0 all of them. Returns how many that was. */
int varwatch_threads_release(struct varwatch_link *link, pid_t tid)
{
	struct hold *hold, *next;
	int count = 0;

	list_for_each_entry_safe(hold, next, &link->holds, node) {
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

bool varwatch_threads_holds(struct varwatch_link *link, struct task_struct *thread)
{
	struct hold *hold;

	list_for_each_entry(hold, &link->holds, node)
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
	struct varwatch_draft *draft = varwatch_small_record_begin(VARWATCH_RECORD_THREAD_START, link);
	struct varwatch_thread *info = add_thread(draft, link, thread);
	struct pt_regs *regs = task_pt_regs(thread);

	info->flags = flags;
	if (flags & VARWATCH_THREAD_EXEC)
		info->old_tid = link->exec_tid ?: info->tid;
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

/* Tells all that do not know of @thread. If a listing @found it, it is new only to others. */
static void notify_start(struct varwatch_target *target, struct task_struct *thread, bool found)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node)
		if (follows_threads(link) && link->follow_id > thread->varwatch_notified)
			emit_start(link, thread,
				   found && link->listing ? VARWATCH_THREAD_EXISTING : 0);
	thread->varwatch_notified = last_follow_id;
}

void varwatch_threads_subscribe(struct varwatch_link *link)
{
	link->follow_id = ++last_follow_id;
}

/*
 * Tells @link of the threads that it does not know yet. There may be very many, so
 * it drops varwatch_mutex now and then.
 */
void varwatch_threads_list(struct varwatch_link *link)
{
	struct task_struct *thread = NULL;
	unsigned int count = 0;

	link->listing++;
	while (follows_threads(link) &&
	       (thread = varwatch_next_thread(link->target, thread, VARWATCH_PF_DONE))) {
		notify_start(link->target, thread, true);
		if (++count % LIST_BATCH)
			continue;

		varwatch_yield();
		/* Once it is out of the list, only starting again is sure to miss nobody. */
		if (READ_ONCE(thread->flags) & PF_EXITING) {
			put_task_struct(thread);
			thread = NULL;
		}
	}
	if (thread)
		put_task_struct(thread);
	link->listing--;
}

void varwatch_threads_start(struct varwatch_target *target, struct task_struct *thread)
{
	notify_start(target, thread, false);
}

void varwatch_threads_exec(struct varwatch_target *target)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node)
		if (follows_threads(link))
			emit_start(link, current, VARWATCH_THREAD_EXEC);
}

void varwatch_threads_exit(struct varwatch_target *target, int code)
{
	struct varwatch_draft *draft;
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node) {
		if (!follows_threads(link) || link->follow_id > current->varwatch_notified)
			continue;

		draft = varwatch_small_record_begin(VARWATCH_RECORD_THREAD_EXIT, link);
		add_thread(draft, link, current)->wait_status = code;
		varwatch_publish(link->session, draft->record);
	}
}
