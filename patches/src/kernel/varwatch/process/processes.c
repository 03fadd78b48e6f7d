// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: reporting processes as they fork, exec and exit.
 *
 * Only user space can tell what a name means in a program, so a process can be held
 * until its monitor has set its watches: at a fork, at an exec, and once more when the
 * dynamic loader has given the variables their places and values.
 */
#include "process.h"

static bool follows_processes(struct varwatch_link *link)
{
	return link->follow & VARWATCH_FOLLOW_PROCESSES;
}

/* Publishes a PROCESS record. With VARWATCH_PROCESS_HELD in @flags, it tries to hold @thread. */
void varwatch_emit_process(struct varwatch_link *link, struct task_struct *thread, u16 event,
			   u16 flags)
{
	struct varwatch_draft *draft = varwatch_begin_small(VARWATCH_RECORD_PROCESS, link);
	struct varwatch_process *info = varwatch_add(draft, PROCESS, varwatch_process, 0);

	/* A monitor that is stuck costs a service one wait, and not one at every fork. */
	if ((flags & VARWATCH_PROCESS_HELD) &&
	    (varwatch_is_stuck(link->session) ||
	     !varwatch_hold(link, thread, VARWATCH_FOLLOW_PROCESSES)))
		flags &= ~VARWATCH_PROCESS_HELD;

	info->event = event;
	info->flags = flags;
	info->tid = task_pid_nr_ns(thread, link->session->ns);
	if (event == VARWATCH_PROCESS_FORK)
		info->parent = task_tgid_nr_ns(current, link->session->ns);
	if (event == VARWATCH_PROCESS_EXIT)
		info->wait_status = READ_ONCE(thread->signal->group_exit_code);
	varwatch_publish(link->session, draft->record);
}

static u16 held_if(struct varwatch_link *link, u32 flag)
{
	return link->follow & flag ? VARWATCH_PROCESS_HELD : 0;
}

static void forked(struct varwatch_link *link, struct task_struct *child)
{
	if (follows_processes(link))
		varwatch_emit_process(link, child, VARWATCH_PROCESS_FORK,
				      child->mm == current->mm ? VARWATCH_PROCESS_VFORK :
				      held_if(link, VARWATCH_FOLLOW_HOLD_FORK));
}

static void exec(struct varwatch_target *target)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node)
		if (follows_processes(link))
			varwatch_emit_process(link, current, VARWATCH_PROCESS_EXEC,
					      held_if(link, VARWATCH_FOLLOW_HOLD_EXEC));
}

void __varwatch_loaded(void)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);
	struct varwatch_link *link;

	if (!target)
		return;

	list_for_each_entry(link, &target->links, target_node) {
		if (!(link->follow & VARWATCH_FOLLOW_HOLD_LOADED))
			continue;
		link->follow &= ~VARWATCH_FOLLOW_HOLD_LOADED;
		varwatch_emit_process(link, current, VARWATCH_PROCESS_LOADED,
				      VARWATCH_PROCESS_HELD);
	}
	varwatch_target_release(target);
}

static void link_end(struct varwatch_link *link, u8 reason)
{
	/* Closing the session gives the same reason. */
	if (reason == VARWATCH_END_EXIT && follows_processes(link) &&
	    same_thread_group(link->target->task, current))
		varwatch_emit_process(link, current, VARWATCH_PROCESS_EXIT, 0);
}

static struct varwatch_service service __ro_after_init = {
	.features	= VARWATCH_HAS_PROCESSES,
	.on_link_end	= link_end,
	.on_fork	= forked,
	.on_exec	= exec,
};

static int __init varwatch_processes_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_processes_init);
