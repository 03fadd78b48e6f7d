// SPDX-License-Identifier: GPL-2.0
/* varwatch: giving a thread's stack to whoever asks, and to its followers when it exits. */
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>

#include "stack.h"

/* VARWATCH_STACK_INFO */
static int get_info(struct varwatch_session *unused, void *arg)
{
	struct varwatch_stack *info = arg;
	struct task_struct *task;
	int err;

	if (info->reserved)
		return -EINVAL;

	task = info->tid ? find_get_task_by_vpid(info->tid) : get_task_struct(current);
	if (!task)
		return -ESRCH;
	err = varwatch_stack_inspect(task, task_active_pid_ns(current), info);
	put_task_struct(task);
	return err;
}

static bool follows_stacks(struct varwatch_link *link)
{
	return link->follow & VARWATCH_FOLLOW_STACKS;
}

static bool is_followed(struct varwatch_target *target)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node)
		if (follows_stacks(link))
			return true;
	return false;
}

/* Returns false if the caller was killed on its way to an exec. Its exit will try again. */
static bool measure_own(struct varwatch_stack *info)
{
	if (current->flags & PF_EXITING)
		mmap_read_lock(current->mm);
	else if (mmap_read_lock_killable(current->mm))
		return false;

	varwatch_stack_measure(current, current->mm, info);
	mmap_read_unlock(current->mm);
	return true;
}

/* The calling thread is done with its stack, through exit or exec. */
static void emit_stack(struct varwatch_target *target)
{
	struct varwatch_stack info, *copy;
	struct varwatch_draft *draft;
	struct varwatch_link *link;
	bool measured;

	if (!current->mm || !is_followed(target) ||
	    varwatch_stack_describe(current, current->mm, &init_pid_ns, &info))
		return;

	/* This may wait for long. */
	rt_mutex_unlock(&target->mutex);
	measured = measure_own(&info);
	rt_mutex_lock(&target->mutex);
	if (!measured)
		return;

	/* So that a follower finds either the live thread or the record, and never both. */
	if (current->flags & PF_EXITING)
		WRITE_ONCE(current->varwatch_stack.top, 0);

	list_for_each_entry(link, &target->links, target_node) {
		if (!follows_stacks(link))
			continue;

		draft = varwatch_begin_small(VARWATCH_RECORD_STACK, link);
		copy = varwatch_add(draft, STACK, varwatch_stack, 0);
		*copy = info;
		copy->flags |= VARWATCH_STACK_EXITED;
		copy->tid = task_pid_nr_ns(current, link->session->ns);
		copy->pid = draft->record->pid;
		varwatch_publish(link->session, draft->record);
	}
}

static void thread_exit(struct varwatch_target *target, int code)
{
	emit_stack(target);
}

static void follow(struct varwatch_link *link, u32 old_flags, bool is_running)
{
	if ((link->follow ^ old_flags) & VARWATCH_FOLLOW_STACKS)
		varwatch_stack_track(follows_stacks(link));
}

static struct varwatch_service service __ro_after_init = {
	.features				= VARWATCH_HAS_STACK,
	.operations[VARWATCH_STACK_INFO]	= get_info,
	.on_follow				= follow,
	.on_exec_begin				= emit_stack,
	.on_thread_exit				= thread_exit,
};

static int __init varwatch_stack_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_stack_init);
