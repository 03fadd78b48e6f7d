// SPDX-License-Identifier: GPL-2.0
/* varwatch: the links between sessions and targets, from the check of a right to their end. */
#include <linux/cred.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "record.h"
#include "service.h"

#define DEFAULT_HOLD_NS		(10ULL * NSEC_PER_SEC)

/* Makes a link on the authority of @cred, without a check. Under @target->mutex. */
struct varwatch_link *varwatch_link_create(struct varwatch_session *session,
					   struct varwatch_target *target,
					   const struct cred *cred, bool charge)
{
	struct varwatch_link *link;
	int err;

	lockdep_assert_held(&target->mutex);

	link = kzalloc(sizeof(*link) + varwatch_state_size[VARWATCH_IN_LINK], VARWATCH_GFP);
	if (!link)
		return ERR_PTR(-ENOMEM);
	refcount_set(&link->refs, 1);
	link->session = session;
	link->target = target;
	link->charged = charge;
	varwatch_call_services(link_init, link);

	rt_mutex_lock(&session->mutex);
	err = session->closed ? -EBADF : varwatch_charge(session->account, VARWATCH_USE_KB, charge);
	if (!err)
		list_add_tail(&link->session_node, &session->links);
	rt_mutex_unlock(&session->mutex);
	if (err) {
		kfree(link);
		return ERR_PTR(err);
	}

	refcount_inc(&session->refs);
	refcount_inc(&target->refs);
	link->cred = get_cred(cred);
	list_add_tail(&link->target_node, &target->links);
	return link;
}

void varwatch_link_put(struct varwatch_link *link)
{
	struct varwatch_session *session = link->session;

	lockdep_assert_held(&link->target->mutex);

	if (!refcount_dec_and_test(&link->refs))
		return;

	rt_mutex_lock(&session->mutex);
	list_del(&link->session_node);
	rt_mutex_unlock(&session->mutex);
	list_del(&link->target_node);
	varwatch_target_put(link->target);
	varwatch_uncharge(session->account, VARWATCH_USE_KB, link->charged);
	varwatch_session_put(session);
	put_cred(link->cred);
	kfree(link);
}

/* Puts @link, and releases its target. */
void varwatch_link_release(struct varwatch_link *link)
{
	struct varwatch_target *target = link->target;

	varwatch_link_put(link);
	varwatch_target_release(target);
}

/* A service has put an item on @link, or taken one off. Each holds a reference. */
void varwatch_link_count_item(struct varwatch_link *link, bool added)
{
	lockdep_assert_held(&link->target->mutex);

	link->nr_items += added ? 1 : -1;
	if (added)
		refcount_inc(&link->refs);
	else
		varwatch_link_put(link);
}

/* Returns, referenced, a link that has not ended, or NULL. Under @target->mutex. */
struct varwatch_link *varwatch_link_find(struct varwatch_session *session,
					 struct varwatch_target *target)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &target->links, target_node) {
		if (link->session == session && !link->ended) {
			refcount_inc(&link->refs);
			return link;
		}
	}
	return NULL;
}

static struct varwatch_link *create_for_caller(struct varwatch_session *session,
					       struct varwatch_target *target)
{
	struct varwatch_link *link;

	link = varwatch_link_create(session, target, current_cred(), !varwatch_privileged());
	if (!IS_ERR(link))
		link->self = same_thread_group(target->task, current);
	return link;
}

/**
 * varwatch_link_acquire - get the link to a process that varwatch_find_task() has found
 * @session: on whose behalf
 * @task: the thread that was found
 * @mm: its memory then
 *
 * Return: the link, referenced and with its target acquired; or an error pointer.
 */
struct varwatch_link *varwatch_link_acquire(struct varwatch_session *session,
					    struct task_struct *task, struct mm_struct *mm)
{
	struct varwatch_target *target = varwatch_target_get(task);
	struct varwatch_link *link;

	if (!target)
		return ERR_PTR(-ENOMEM);
	rt_mutex_lock(&target->mutex);

	/* Look again, now that the hooks will report any change. */
	if (!target->pid || !atomic_read(&task->signal->live) || READ_ONCE(task->mm) != mm)
		link = ERR_PTR(-ESRCH);
	else if (!ptrace_may_access(task, PTRACE_MODE_ATTACH_REALCREDS))
		link = ERR_PTR(-EPERM);
	else
		link = varwatch_link_find(session, target) ?: create_for_caller(session, target);

	if (IS_ERR(link))
		varwatch_target_release(target);
	return link;
}

/* Calls @fn, with the target acquired, if the caller has the right to process @pid. */
int varwatch_with_link(struct varwatch_session *session, pid_t pid, varwatch_link_fn *fn,
		       void *arg)
{
	struct varwatch_link *link;
	struct task_struct *task;
	struct mm_struct *mm;
	int ret;

	task = varwatch_find_task(pid, &mm);
	if (IS_ERR(task))
		return PTR_ERR(task);

	link = varwatch_link_acquire(session, task, mm);
	ret = PTR_ERR_OR_ZERO(link);
	if (!ret) {
		ret = fn(link, arg);
		varwatch_link_release(link);
	}

	mmput(mm);
	put_task_struct(task);
	return ret;
}

/* Returns, referenced, the link after @prev or the first. One that is referenced stays listed. */
static struct varwatch_link *next_link(struct varwatch_session *session, struct varwatch_link *prev)
{
	struct varwatch_link *link = list_prepare_entry(prev, &session->links, session_node);

	rt_mutex_lock(&session->mutex);
	list_for_each_entry_continue(link, &session->links, session_node) {
		if (refcount_inc_not_zero(&link->refs)) {
			rt_mutex_unlock(&session->mutex);
			return link;
		}
	}
	rt_mutex_unlock(&session->mutex);
	return NULL;
}

/* Calls @fn for each link, with its target acquired, until one returns something but 0. */
int varwatch_walk_links(struct varwatch_session *session, varwatch_link_fn *fn, void *arg)
{
	struct varwatch_link *link, *next;
	int ret = 0;

	for (link = next_link(session, NULL); link; link = next) {
		varwatch_target_acquire(link->target);
		ret = fn(link, arg);
		next = ret ? NULL : next_link(session, link);
		varwatch_link_release(link);
		cond_resched();
	}
	return ret;
}

/*
 * Changes the subscription. The caller holds a reference to @link. If the process
 * @is_running, and not newly forked, this may drop the target's mutex.
 */
void varwatch_link_follow(struct varwatch_link *link, u32 flags, u64 hold_ns, bool is_running)
{
	u32 old = link->follow;

	link->follow = flags;
	link->hold_ns = hold_ns ?: DEFAULT_HOLD_NS;
	if (!flags != !old)
		varwatch_link_count_item(link, flags);
	varwatch_call_services(follow, link, old, is_running);
}

/* Ends all that a session has on a process, but for what outlasts an exec. */
void varwatch_link_end(struct varwatch_link *link, u8 reason)
{
	bool had_items = link->nr_items;

	lockdep_assert_held(&link->target->mutex);

	if (link->ended)
		return;

	refcount_inc(&link->refs);
	varwatch_call_services_reverse(link_end, link, reason);
	if (reason != VARWATCH_END_EXEC)
		varwatch_link_follow(link, 0, 0, false);
	/* Last, so that whoever reads of the end finds the items gone. */
	if (had_items)
		varwatch_emit_state(link, 0, VARWATCH_STATE_ENDED, reason);
	if (!link->nr_items)
		WRITE_ONCE(link->ended, reason);
	varwatch_link_put(link);
}

static int end_for_close(struct varwatch_link *link, void *unused)
{
	varwatch_link_end(link, VARWATCH_END_EXIT);
	return 0;
}

/* Ends all that @session does, and drops its owner's reference. No target may be acquired. */
void varwatch_session_close(struct varwatch_session *session)
{
	rt_mutex_lock(&session->mutex);
	session->closed = true;
	rt_mutex_unlock(&session->mutex);

	varwatch_session_unlist(session);
	varwatch_walk_links(session, end_for_close, NULL);
	varwatch_session_put(session);
}

/* If the calling process has no session of its own yet, *@new becomes it and is cleared. */
static struct varwatch_session *get_own(struct varwatch_target *target,
					struct varwatch_session **new)
{
	if (!target->own && *new) {
		refcount_inc(&target->refs);
		swap(target->own, *new);
	}
	if (target->own)
		refcount_inc(&target->own->refs);
	return target->own;
}

/**
 * varwatch_own_session - the session that stands for the calling process
 * @create: make it, if there is none yet
 *
 * Return: a reference, NULL if there is none and !@create, or an error pointer.
 */
struct varwatch_session *varwatch_own_session(bool create)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);
	struct varwatch_session *new = NULL, *session = target ? get_own(target, &new) : NULL;

	varwatch_target_release(target);
	if (session || !create)
		return session;

	new = varwatch_session_create(0, 0, 0);
	if (IS_ERR(new))
		return new;

	session = ERR_PTR(-ENOMEM);
	target = varwatch_target_get(current);
	if (target) {
		rt_mutex_lock(&target->mutex);
		session = get_own(target, &new);
		varwatch_target_release(target);
	}
	if (new)
		varwatch_session_close(new);
	return session;
}
