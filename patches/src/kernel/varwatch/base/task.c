// SPDX-License-Identifier: GPL-2.0
/* varwatch: finding processes, threads and their memory. */
#include <linux/oom.h>
#include <linux/pid_namespace.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "base.h"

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
 * while its target's mutex is held: it has yet to pass __varwatch_thread_exit().
 */
struct task_struct *varwatch_next_thread(struct task_struct *process, struct task_struct *prev,
					 unsigned int skip)
{
	struct list_head *head = &process->signal->thread_head, *pos = head;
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

/* The memory of @task's process, referenced, or NULL; its first thread may have none. */
struct mm_struct *varwatch_process_mm(struct task_struct *task)
{
	struct task_struct *thread = find_lock_task_mm(task);
	struct mm_struct *mm = thread && !(thread->flags & PF_KTHREAD) ? thread->mm : NULL;

	if (mm)
		mmget(mm);
	if (thread) {
		__acquire(&thread->alloc_lock);	/* find_lock_task_mm() has */
		task_unlock(thread);
	}
	return mm;
}

/* Returns, referenced, the first task in @ns with an id from *@nr on, and stores the id. */
struct task_struct *varwatch_next_task(struct pid_namespace *ns, int *nr)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	cond_resched();
	rcu_read_lock();
	while (!task && (pid = find_ge_pid(*nr, ns))) {
		task = get_pid_task(pid, PIDTYPE_PID);
		*nr = pid_nr_ns(pid, ns) + !task;
	}
	rcu_read_unlock();
	return task;
}

/* Sets all but the ids, the state and the time. Any context, and no lock is needed. */
void varwatch_describe_task(struct varwatch_task *info, struct task_struct *task)
{
	size_t len;

	*info = (struct varwatch_task) {
		.cpu = task_cpu(task),
		.flags = READ_ONCE(task->flags) & PF_KTHREAD ? VARWATCH_TASK_KTHREAD : 0,
	};
	/* At worst, these are from either side of a change. */
	data_race(({
		info->policy = task->policy;
		info->rt_priority = task->rt_priority;
		info->nice = task_nice(task);
	}));
	if (varwatch_is_worker(task))
		info->flags |= VARWATCH_TASK_VARWATCH;
	/* Not get_task_comm(): its lock sleeps on PREEMPT_RT. The last byte stays NUL. */
	data_race(memcpy(info->comm, task->comm, sizeof(info->comm) - 1));
	/* A short name may be followed by the tail of an earlier one. */
	len = strlen(info->comm);
	memset(info->comm + len, 0, sizeof(info->comm) - len);
}
