// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: reporting threads as they start and exit.
 *
 * A new thread is in its process's list some time before its parent gets to the
 * fork hook, so a subscription that lists the threads in between would hear of it
 * twice. Hence subscriptions are numbered, and a thread remembers the newest that
 * knows of it. Whoever comes first notifies all that are newer, and nobody gets an
 * exit who did not get the start. All of that is under the target's mutex.
 */
#include <linux/sched/task_stack.h>

#include "../base/arch.h"
#include "../snapshot/snapshot.h"
#include "process.h"

/**
 * struct follower - what a link's subscription to threads needs
 * @id: orders it among all other subscriptions
 * @listing: calls that are notifying it of the threads that exist
 * @exec_tid: the id that the thread which is in exec had before
 */
struct follower {
	u64 id;
	unsigned int listing;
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
	    varwatch_hold(link, thread, VARWATCH_FOLLOW_HOLD))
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

static struct varwatch_service service __ro_after_init = {
	.features			= VARWATCH_HAS_THREADS,
	.state_size[VARWATCH_IN_LINK]	= sizeof(struct follower),
	.on_follow			= follow,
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
