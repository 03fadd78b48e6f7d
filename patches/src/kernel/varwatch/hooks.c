// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: what happens when a target forks, execs, exits or changes its credentials.
 * <linux/varwatch.h> says where each hook is called.
 */
#include <linux/cred.h>

#include "session/service.h"
#include "snapshot/snapshot.h"

/* What a child inherits of a subscription to processes, without VARWATCH_FOLLOW_CHILDREN */
#define PROCESS_FLAGS (VARWATCH_FOLLOW_PROCESSES | VARWATCH_FOLLOW_HOLD_FORK | \
		       VARWATCH_FOLLOW_HOLD_EXEC | VARWATCH_FOLLOW_CRASHES)

static u32 inherited_flags(struct varwatch_link *parent)
{
	if (parent->follow & VARWATCH_FOLLOW_CHILDREN)
		return parent->follow & ~VARWATCH_FOLLOW_HOLD_LOADED;
	return parent->follow & VARWATCH_FOLLOW_PROCESSES ? parent->follow & PROCESS_FLAGS : 0;
}

/* A new process cannot be forking itself, so the two mutexes are always taken in this order. */
static void follow_child(struct varwatch_link *parent, struct task_struct *child)
{
	struct varwatch_target *target = varwatch_target_get(child);
	struct varwatch_link *link = ERR_PTR(-ENOMEM);

	if (target) {
		rt_mutex_lock_nested(&target->mutex, SINGLE_DEPTH_NESTING);
		link = varwatch_link_create(parent->session, target, parent->cred, parent->charged);
	}
	if (IS_ERR(link)) {
		varwatch_count_lost(parent->session, 0);
		varwatch_target_release(target);
		return;
	}

	varwatch_link_follow(link, inherited_flags(parent), parent->hold_ns, false);
	varwatch_call_services(fork, link, child);
	varwatch_call_services(thread_start, target, child);
	varwatch_link_release(link);
}

void __varwatch_fork(struct task_struct *child)
{
	struct varwatch_target *target;
	struct varwatch_link *link;

	target = varwatch_has_user_mode(child) ? varwatch_target_acquire_of(current) : NULL;
	if (!target)
		return;

	if (same_thread_group(child, current)) {
		varwatch_call_services(thread_start, target, child);
	} else {
		list_for_each_entry(link, &target->links, target_node)
			if (inherited_flags(link))
				follow_child(link, child);
	}
	varwatch_target_release(target);
}

void __varwatch_exec_begin(void)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);

	if (!target)
		return;

	varwatch_flush(target);
	varwatch_call_services_reverse(exec_begin, target);
	varwatch_target_release(target);
}

/*
 * Links can be made on the strength of the old program for as long as it has its
 * memory, so only now have all of them been. @secure covers changes of security
 * label too, which the ids would not show.
 */
void __varwatch_exec_commit(bool secure)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);
	struct varwatch_link *link, *next;

	if (!target)
		return;

	list_for_each_entry_safe(link, next, &target->links, target_node) {
		link->self = false;
		if (secure && !varwatch_may_ptrace_in(link->cred, current_user_ns()))
			varwatch_link_end(link, VARWATCH_END_REVOKED);
	}
	varwatch_target_release(target);
}

/* The caller's program is over, for this VARWATCH_END_* reason. */
static void end_program(u8 reason)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);
	struct varwatch_session *own = NULL;
	struct varwatch_link *link, *next;

	if (!target)
		return;

	list_for_each_entry_safe(link, next, &target->links, target_node)
		varwatch_link_end(link, reason);
	if (reason == VARWATCH_END_EXEC)
		varwatch_call_services(exec, target);
	swap(own, target->own);
	varwatch_target_release(target);

	/* It may watch other processes, whose mutexes do not nest within this one. */
	if (own) {
		varwatch_session_close(own);
		varwatch_target_put(target);
	}
}

void __varwatch_exec(void)
{
	end_program(VARWATCH_END_EXEC);
}

void __varwatch_thread_exit(int code)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);

	if (!target)
		return;

	/* A program that dies right after a trigger must still be in the snapshot. */
	if (varwatch_ends_process(code))
		varwatch_flush(target);
	varwatch_call_services_reverse(thread_exit, target, code);
	varwatch_target_release(target);
}

void __varwatch_process_exit(void)
{
	end_program(VARWATCH_END_EXIT);
}

void __varwatch_creds_changed(void)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);
	struct varwatch_link *link, *next;

	if (!target)
		return;

	list_for_each_entry_safe(link, next, &target->links, target_node)
		if (!link->self && !varwatch_may_inspect(link->cred, current_real_cred(),
							 varwatch_task_ptrace_ns(current)))
			varwatch_link_end(link, VARWATCH_END_REVOKED);
	varwatch_target_release(target);
}
