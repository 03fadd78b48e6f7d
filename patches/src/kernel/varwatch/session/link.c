// SPDX-License-Identifier: GPL-2.0
/* varwatch: targets, the links that sessions have to them, and the hooks in their lives. */
#include <linux/cred.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "../internal.h"

static bool is_live(struct task_struct *task)
{
	return !(READ_ONCE(task->flags) & PF_EXITING) && varwatch_has_user_mode(task);
}

/**
 * varwatch_find_task - look up a process for the caller, who must be able to ptrace it
 * @pid: any of its threads, or 0 for the caller
 * @mm: receives its memory, referenced
 *
 * Return: a live thread of it, referenced, or an error pointer.
 */
struct task_struct *varwatch_find_task(pid_t pid, struct mm_struct **mm)
{
	struct task_struct *task, *thread, *found = NULL;

	rcu_read_lock();
	task = pid ? find_task_by_vpid(pid) : current;
	if (task && is_live(task)) {
		found = task;
	} else if (task && thread_group_leader(task)) {
		/* The first thread has exited, and the process may go on. */
		for_each_thread(task, thread) {
			if (is_live(thread)) {
				found = thread;
				break;
			}
		}
	}
	if (found)
		get_task_struct(found);
	rcu_read_unlock();
	if (!found)
		return ERR_PTR(-ESRCH);

	*mm = mm_access(found, PTRACE_MODE_ATTACH_REALCREDS);
	if (!IS_ERR_OR_NULL(*mm))
		return found;

	put_task_struct(found);
	if (*mm == ERR_PTR(-EACCES))
		return ERR_PTR(-EPERM);
	return *mm ? ERR_CAST(*mm) : ERR_PTR(-ESRCH);
}

/*
 * Steps to the next thread that has none of the PF_* flags in @skip, moving the
 * reference along. If @prev has gone meanwhile, the list is searched for its
 * place by age, which is all but exact. A thread without PF_EXITING cannot go
 * while varwatch_mutex is held: it has yet to pass __varwatch_thread_exit().
 */
struct task_struct *varwatch_next_thread(struct varwatch_target *target, struct task_struct *prev,
					 unsigned int skip)
{
	struct list_head *head = &target->task->signal->thread_head, *pos = head;
	struct task_struct *next = NULL;
	u64 after = 0;

	rcu_read_lock();
	if (prev && pid_alive(prev))
		pos = &prev->thread_node;
	else if (prev)
		after = prev->start_time;

	while ((pos = rcu_dereference(list_next_rcu(pos))) != head) {
		struct task_struct *thread = list_entry(pos, struct task_struct, thread_node);

		if (thread->start_time > after && !(READ_ONCE(thread->flags) & skip)) {
			next = get_task_struct(thread);
			break;
		}
	}
	rcu_read_unlock();

	if (prev)
		put_task_struct(prev);
	return next;
}

/*
 * The memory of @task's process, referenced, or NULL; its first thread may have
 * none. If @cred is not NULL, it receives the credentials that go with it.
 */
struct mm_struct *varwatch_process_mm(struct task_struct *task, const struct cred **cred)
{
	struct task_struct *thread;
	struct mm_struct *mm = NULL;

	rcu_read_lock();
	for_each_thread(task, thread) {
		mm = get_task_mm(thread);
		if (mm)
			break;
	}
	if (cred)
		*cred = get_task_cred(mm ? thread : task);
	rcu_read_unlock();
	return mm;
}

/* What varwatch_may_inspect() needs to know of @target; both come referenced. */
const struct cred *varwatch_target_cred(struct varwatch_target *target,
					struct user_namespace **ptrace_ns)
{
	const struct cred *cred;
	struct mm_struct *mm = varwatch_process_mm(target->task, &cred);

	*ptrace_ns = mm ? varwatch_ptrace_ns(mm) : &init_user_ns;
	/* Without CONFIG_USER_NS, this turns NULL into the initial one. */
	if (*ptrace_ns)
		*ptrace_ns = get_user_ns(*ptrace_ns);
	if (mm)
		mmput_async(mm);
	return cred;
}

/* Returns, referenced, the first task in @ns with an id from *@nr on, and stores the id. */
struct task_struct *varwatch_next_task(struct pid_namespace *ns, int *nr)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	cond_resched();
	rcu_read_lock();
	while (!task && (pid = idr_get_next(&ns->idr, nr))) {
		task = pid_task(pid, PIDTYPE_PID);
		if (task)
			get_task_struct(task);
		else
			++*nr;
	}
	rcu_read_unlock();
	return task;
}

/* Makes the process of @task a target, and returns a reference. Under varwatch_mutex. */
struct varwatch_target *varwatch_target_get(struct task_struct *task)
{
	struct varwatch_target *target = varwatch_target_of(task);

	if (target) {
		target->refs++;
		return target;
	}

	target = kzalloc(sizeof(*target), VARWATCH_GFP);
	if (!target)
		return ERR_PTR(-ENOMEM);

	target->refs = 1;
	target->task = get_task_struct(task);
	INIT_LIST_HEAD(&target->links);
	rcu_assign_pointer(task->signal->varwatch, target);

	/*
	 * From here on the hooks wait for varwatch_mutex. What happened before
	 * they could see the pointer, the caller sees. Pairs with the barriers in
	 * varwatch_creds_changed(), varwatch_exec_commit() and
	 * varwatch_thread_exit(), with that of atomic_dec_and_test() on
	 * signal->live in do_exit(), and through the lock with copy_process().
	 */
	smp_mb();
	read_lock(&tasklist_lock);
	target->pid = get_pid(task_tgid(task));
	read_unlock(&tasklist_lock);
	return target;
}

void varwatch_target_put(struct varwatch_target *target)
{
	if (--target->refs)
		return;

	RCU_INIT_POINTER(target->task->signal->varwatch, NULL);
	put_task_struct(target->task);
	put_pid(target->pid);
	kfree_rcu(target, rcu);
}

/* Makes a link on the authority of @cred, without a check. */
struct varwatch_link *varwatch_link_create(struct varwatch_session *session,
					   struct task_struct *task,
					   const struct cred *cred, bool charge)
{
	struct varwatch_target *target = varwatch_target_get(task);
	struct varwatch_link *link;
	int err;

	if (IS_ERR(target))
		return ERR_CAST(target);

	link = kzalloc(sizeof(*link), VARWATCH_GFP);
	err = link ? varwatch_charge(session->account, VARWATCH_USE_KB, charge) : -ENOMEM;
	if (err) {
		kfree(link);
		varwatch_target_put(target);
		return ERR_PTR(err);
	}

	refcount_set(&link->refs, 1);
	session->refs++;
	link->session = session;
	link->target = target;
	link->cred = get_cred(cred);
	link->charged = charge;
	link->request.link = link;
	INIT_LIST_HEAD(&link->request.node);
	INIT_LIST_HEAD(&link->requests);
	INIT_LIST_HEAD(&link->queue_node);
	INIT_LIST_HEAD(&link->holds);
	INIT_LIST_HEAD(&link->exacts);
	list_add_tail(&link->session_node, &session->links);
	list_add_tail(&link->target_node, &target->links);
	return link;
}

void varwatch_link_put(struct varwatch_link *link)
{
	lockdep_assert_held(&varwatch_mutex);

	if (!refcount_dec_and_test(&link->refs))
		return;

	list_del(&link->session_node);
	list_del(&link->target_node);
	varwatch_target_put(link->target);
	varwatch_uncharge(link->session->account, VARWATCH_USE_KB, link->charged);
	varwatch_session_put(link->session);
	put_cred(link->cred);
	kfree(link);
}

static struct varwatch_link *find_link(struct varwatch_session *session, struct task_struct *task)
{
	struct varwatch_target *target = varwatch_target_of(task);
	struct varwatch_link *link;

	if (target) {
		list_for_each_entry(link, &target->links, target_node) {
			if (link->session == session && !link->ended) {
				refcount_inc(&link->refs);
				return link;
			}
		}
	}

	link = varwatch_link_create(session, task, current_cred(), !varwatch_privileged());
	if (!IS_ERR(link))
		link->self = same_thread_group(task, current);
	return link;
}

/* Returns a reference to the link for what varwatch_find_task() has found. */
struct varwatch_link *varwatch_link_get(struct varwatch_session *session,
					struct task_struct *task, struct mm_struct *mm)
{
	struct varwatch_link *link;
	int err = 0;

	if (session->closed)
		return ERR_PTR(-EBADF);

	link = find_link(session, task);
	if (IS_ERR(link))
		return link;

	/* Look again, now that the hooks will tell of any change. */
	if (!atomic_read(&task->signal->live) || READ_ONCE(task->mm) != mm)
		err = -ESRCH;
	else if (!ptrace_may_access(task, PTRACE_MODE_ATTACH_REALCREDS))
		err = -EPERM;
	if (!err)
		return link;

	varwatch_link_put(link);
	return ERR_PTR(err);
}

/* Calls @fn, under varwatch_mutex, if the caller has the right to process @pid. */
int varwatch_with_link(struct varwatch_session *session, pid_t pid,
		       int (*fn)(struct varwatch_link *link, const void *arg), const void *arg)
{
	struct varwatch_link *link;
	struct task_struct *task;
	struct mm_struct *mm;
	int ret;

	task = varwatch_find_task(pid, &mm);
	if (IS_ERR(task))
		return PTR_ERR(task);

	varwatch_enter();
	link = varwatch_link_get(session, task, mm);
	ret = PTR_ERR_OR_ZERO(link);
	if (!ret) {
		ret = fn(link, arg);
		varwatch_link_put(link);
	}
	varwatch_leave();

	mmput(mm);
	put_task_struct(task);
	return ret;
}

/* Changes the subscription. The caller holds a reference to @link. */
void varwatch_link_follow(struct varwatch_link *link, u32 flags, u64 hold_ns)
{
	u32 old = link->follow;

	link->follow = flags;
	link->hold_ns = hold_ns;
	if (flags && !old)
		refcount_inc(&link->refs);
	if ((flags ^ old) & VARWATCH_FOLLOW_STACKS)
		varwatch_stack_follow(flags & VARWATCH_FOLLOW_STACKS);
	if (flags & ~old & VARWATCH_FOLLOW_THREADS)
		varwatch_threads_subscribe(link);
	if (!(flags & VARWATCH_FOLLOW_HOLD))
		varwatch_threads_release(link, 0);
	if (old && !flags)
		varwatch_link_put(link);
}

/* Ends all that a session has on a process, but for what outlasts an exec. */
void varwatch_link_end(struct varwatch_link *link, u8 reason)
{
	if (link->ended)
		return;

	refcount_inc(&link->refs);
	if (link->nr_watches || link->follow || link->stack_limit)
		varwatch_emit_state(link, 0, VARWATCH_STATE_ENDED, reason);
	if (link->nr_watches)
		varwatch_watch_remove_all(link->session, link);

	if (reason != VARWATCH_END_EXEC || !(link->follow || link->stack_limit)) {
		WRITE_ONCE(link->ended, reason);
		varwatch_link_follow(link, 0, 0);
		varwatch_stack_lift_limit(link);
	}
	varwatch_link_put(link);
}

/* Takes varwatch_mutex, and returns the caller's target, referenced, if it still is one. */
static struct varwatch_target *enter_hook(void)
{
	struct varwatch_target *target;

	varwatch_enter();
	target = varwatch_target_of(current);
	if (target)
		target->refs++;
	else
		varwatch_leave();
	return target;
}

static void leave_hook(struct varwatch_target *target)
{
	varwatch_target_put(target);
	varwatch_leave();
}

/* The caller's program is over. */
static void end_program(struct varwatch_target *target, u8 reason)
{
	struct varwatch_session *own = target->own;
	struct varwatch_link *link, *next;

	list_for_each_entry_safe(link, next, &target->links, target_node)
		varwatch_link_end(link, reason);

	if (own) {
		target->own = NULL;
		varwatch_session_close(own);
		varwatch_target_put(target);
	}
}

static void follow_child(struct varwatch_link *parent, struct task_struct *child)
{
	struct varwatch_link *link;

	link = varwatch_link_create(parent->session, child, parent->cred, parent->charged);
	if (IS_ERR(link)) {
		varwatch_count_lost(parent->session, 0);
		return;
	}
	varwatch_link_follow(link, parent->follow, parent->hold_ns);
	varwatch_threads_start(link->target, child);
	varwatch_link_put(link);
}

void __varwatch_fork(struct task_struct *child)
{
	struct varwatch_target *target = varwatch_has_user_mode(child) ? enter_hook() : NULL;
	struct varwatch_link *link, *next;

	if (!target)
		return;

	if (same_thread_group(child, current))
		varwatch_threads_start(target, child);

	list_for_each_entry_safe(link, next, &target->links, target_node) {
		if (same_thread_group(child, current))
			varwatch_exact_thread_start(link, child);
		else if (link->follow & VARWATCH_FOLLOW_CHILDREN)
			follow_child(link, child);
	}
	leave_hook(target);
}

void __varwatch_exec_begin(void)
{
	struct varwatch_target *target;
	struct varwatch_link *link;

	varwatch_stack_report_exit();

	target = enter_hook();
	if (!target)
		return;

	varwatch_flush(target);
	list_for_each_entry(link, &target->links, target_node)
		link->exec_tid = task_pid_nr_ns(current, link->session->ns);
	leave_hook(target);
}

/*
 * Links can be made on the strength of the old program for as long as it has its
 * memory, so only now have all of them been. @secure covers changes of security
 * label too, which the ids would not show.
 */
void __varwatch_exec_commit(bool secure)
{
	struct varwatch_target *target = enter_hook();
	struct varwatch_link *link, *next;

	if (!target)
		return;

	list_for_each_entry_safe(link, next, &target->links, target_node) {
		link->self = false;
		if (secure && !varwatch_may_ptrace_in(link->cred, current_user_ns()))
			varwatch_link_end(link, VARWATCH_END_REVOKED);
	}
	leave_hook(target);
}

void __varwatch_exec(void)
{
	struct varwatch_target *target = enter_hook();

	if (!target)
		return;

	end_program(target, VARWATCH_END_EXEC);
	varwatch_threads_exec(target);
	leave_hook(target);
}

void __varwatch_thread_exit(int code)
{
	struct varwatch_target *target;
	struct varwatch_link *link;

	varwatch_stack_report_exit();

	target = enter_hook();
	if (!target)
		return;

	/* A program that dies right after a trigger must still be in the snapshot. */
	if (READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT)
		varwatch_flush(target);

	varwatch_watch_thread_exit();
	list_for_each_entry(link, &target->links, target_node)
		varwatch_exact_thread_exit(link);
	varwatch_threads_exit(target, code);
	leave_hook(target);
}

void __varwatch_process_exit(void)
{
	struct varwatch_target *target = enter_hook();

	if (!target)
		return;

	end_program(target, VARWATCH_END_EXIT);
	leave_hook(target);
}

void __varwatch_creds_changed(void)
{
	struct varwatch_target *target = enter_hook();
	struct varwatch_link *link, *next;

	if (!target)
		return;

	list_for_each_entry_safe(link, next, &target->links, target_node)
		if (!link->self && !varwatch_may_inspect(link->cred, current_real_cred(),
							 varwatch_ptrace_ns(current->mm)))
			varwatch_link_end(link, VARWATCH_END_REVOKED);
	leave_hook(target);
}
