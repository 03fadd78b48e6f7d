// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: targets, the processes that it has to do with.
 *
 * Each has its own mutex, so that the fork, exec and exit of one never wait for work
 * that another user has asked for on another. To acquire a target is to take a reference
 * and that mutex, which lets the caller drop the last link.
 */
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "service.h"

/* For setting and clearing signal->varwatch */
static DEFINE_SPINLOCK(targets_lock);

static struct varwatch_target *get_existing(struct task_struct *task)
{
	struct varwatch_target *target;

	rcu_read_lock();
	target = rcu_dereference(task->signal->varwatch);
	if (target && !refcount_inc_not_zero(&target->refs))
		target = NULL;
	rcu_read_unlock();
	return target;
}

static struct varwatch_target *get_new(struct task_struct *task)
{
	struct varwatch_target *new, *target;

	new = kzalloc(sizeof(*new) + varwatch_state_size[VARWATCH_IN_TARGET], VARWATCH_GFP);
	if (!new)
		return NULL;
	refcount_set(&new->refs, 1);
	rt_mutex_init(&new->mutex);
	INIT_LIST_HEAD(&new->links);
	new->draft.record = (void *)new->small_record;
	new->draft.size = sizeof(new->small_record);

	spin_lock(&targets_lock);
	target = get_existing(task);
	if (!target) {
		new->task = get_task_struct(task);
		new->pid = get_task_pid(task, PIDTYPE_TGID);
		rcu_assign_pointer(task->signal->varwatch, new);
		swap(target, new);
	}
	spin_unlock(&targets_lock);
	kfree(new);
	return target;
}

/* Makes the process of @task a target. Returns a reference, or NULL if there is no memory. */
struct varwatch_target *varwatch_target_get(struct task_struct *task)
{
	struct varwatch_target *target = get_existing(task) ?: get_new(task);

	/*
	 * From here on the hooks wait for its mutex. What happened before they could
	 * see the pointer, the caller sees. Pairs with the barriers in
	 * varwatch_creds_changed(), varwatch_exec_commit() and varwatch_thread_exit(),
	 * with that of atomic_dec_and_test() on signal->live in do_exit(), and through
	 * the lock with copy_process().
	 */
	smp_mb();
	read_lock(&tasklist_lock);
	read_unlock(&tasklist_lock);
	return target;
}

void varwatch_target_put(struct varwatch_target *target)
{
	bool is_last;

	if (refcount_dec_not_one(&target->refs))
		return;

	spin_lock(&targets_lock);
	is_last = refcount_dec_and_test(&target->refs);
	if (is_last)
		RCU_INIT_POINTER(target->task->signal->varwatch, NULL);
	spin_unlock(&targets_lock);
	if (!is_last)
		return;

	WARN_ON_ONCE(!list_empty(&target->links));
	put_task_struct(target->task);
	put_pid(target->pid);
	kfree_rcu(target, rcu);
}

/* The caller has a reference already, to @target or to one of its links. */
void varwatch_target_acquire(struct varwatch_target *target)
{
	refcount_inc(&target->refs);
	rt_mutex_lock(&target->mutex);
}

/* Returns NULL if the process of @task is no target. */
struct varwatch_target *varwatch_target_acquire_of(struct task_struct *task)
{
	struct varwatch_target *target = get_existing(task);

	if (target)
		rt_mutex_lock(&target->mutex);
	return target;
}

/* @target may be NULL. */
void varwatch_target_release(struct varwatch_target *target)
{
	if (target) {
		rt_mutex_unlock(&target->mutex);
		varwatch_target_put(target);
	}
}

/* Lets whoever waits for an acquired @target have it. Anything may have changed afterwards. */
void varwatch_target_yield(struct varwatch_target *target)
{
	rt_mutex_unlock(&target->mutex);
	cond_resched();
	rt_mutex_lock(&target->mutex);
}
