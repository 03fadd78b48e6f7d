/* SPDX-License-Identifier: GPL-2.0 */
/*
 * varwatch's hooks in the life of a task. For a process that nobody watches,
 * each costs one pointer test.
 */
#ifndef _LINUX_VARWATCH_H
#define _LINUX_VARWATCH_H

#include <linux/errno.h>
#include <linux/mman.h>
#include <linux/sched/signal.h>
#include <uapi/linux/varwatch.h>

void __varwatch_fork(struct task_struct *child);
void __varwatch_exec_begin(void);
void __varwatch_exec_commit(bool secure);
void __varwatch_exec(void);
void __varwatch_thread_exit(int code);
void __varwatch_process_exit(void);
void __varwatch_creds_changed(void);
void __varwatch_loaded(void);
void __varwatch_discover(bool is_exec);
void __varwatch_signal_handled(const kernel_siginfo_t *info);
void __varwatch_crash(const kernel_siginfo_t *info);

/* Sessions that look for processes by name or cgroup */
extern atomic_t varwatch_discoverers;

#ifdef CONFIG_VARWATCH

long varwatch_prctl(unsigned long op, unsigned long arg, unsigned long size,
		    unsigned long fd);

static inline bool varwatch_is_target(struct task_struct *task)
{
	return unlikely(rcu_access_pointer(task->signal->varwatch));
}

#else

static inline long varwatch_prctl(unsigned long op, unsigned long arg,
				  unsigned long size, unsigned long fd)
{
	return -EINVAL;
}

static inline bool varwatch_is_target(struct task_struct *task)
{
	return false;
}

#endif /* CONFIG_VARWATCH */

static inline void varwatch_task_init(struct task_struct *task)
{
#ifdef CONFIG_VARWATCH_THREADS
	task->varwatch_notified = 0;
#endif
#ifdef CONFIG_VARWATCH_TIMELINE
	task->varwatch_look_at = 0;
	task->varwatch_note_us = 0;
	task->varwatch_usual_us = 0;
#endif
}

/* @child is complete and visible, and has not run yet. */
static inline void varwatch_fork(struct task_struct *child)
{
	if (varwatch_is_target(current))
		__varwatch_fork(child);
}

/* The old program's threads and memory are still there. */
static inline void varwatch_exec_begin(void)
{
	if (varwatch_is_target(current))
		__varwatch_exec_begin();
}

/* They are gone, and exec_update_lock is held until the credentials are new too. */
static inline void varwatch_exec_commit(bool secure)
{
	if (!IS_ENABLED(CONFIG_VARWATCH))
		return;

	/* Pairs with varwatch_target_get(): either it sees the new mm, or we see it. */
	smp_mb();
	if (varwatch_is_target(current))
		__varwatch_exec_commit(secure);
}

static inline bool varwatch_is_discovering(void)
{
	return IS_ENABLED(CONFIG_VARWATCH_PROCESSES) &&
	       unlikely(atomic_read(&varwatch_discoverers));
}

/* The new program is mapped, and has not run yet. */
static inline void varwatch_exec(void)
{
	if (varwatch_is_target(current))
		__varwatch_exec();
	if (varwatch_is_discovering())
		__varwatch_discover(true);
}

/* The caller has changed its own name. */
static inline void varwatch_renamed(void)
{
	if (varwatch_is_discovering() && thread_group_leader(current))
		__varwatch_discover(false);
}

/* The last thing that a dynamic loader does to a program is to make its RELRO read-only. */
static inline void varwatch_mprotect(unsigned long start, unsigned long prot)
{
	if (IS_ENABLED(CONFIG_VARWATCH_PROCESSES) && varwatch_is_target(current) &&
	    prot == PROT_READ && start >= current->mm->start_code && start < current->mm->end_data)
		__varwatch_loaded();
}

/* The caller is about to run its handler for a signal. Under siglock. */
static inline void varwatch_signal_handled(const kernel_siginfo_t *info)
{
	if (IS_ENABLED(CONFIG_VARWATCH_CRASHES) && varwatch_is_target(current))
		__varwatch_signal_handled(info);
}

/* The caller dies of a signal that dumps core. Its other threads have not been killed yet. */
static inline void varwatch_crash(const kernel_siginfo_t *info)
{
	if (IS_ENABLED(CONFIG_VARWATCH_CRASHES) && varwatch_is_target(current))
		__varwatch_crash(info);
}

/* The caller is PF_EXITING, still counts in signal->live, and still has its mm. */
static inline void varwatch_thread_exit(int code)
{
	if (!IS_ENABLED(CONFIG_VARWATCH))
		return;

	/* Pairs with varwatch_target_get(): either it sees PF_EXITING, or we see it. */
	smp_mb();
	if (varwatch_is_target(current))
		__varwatch_thread_exit(code);
}

/* signal->live has reached 0, so every thread has passed varwatch_thread_exit(). */
static inline void varwatch_process_exit(void)
{
	if (varwatch_is_target(current))
		__varwatch_process_exit();
}

/* The caller's credentials or dumpability have changed. */
static inline void varwatch_creds_changed(void)
{
	if (!IS_ENABLED(CONFIG_VARWATCH))
		return;

	/* Pairs with varwatch_target_get(): one of us sees the other. */
	smp_mb();
	if (varwatch_is_target(current))
		__varwatch_creds_changed();
}

#endif /* _LINUX_VARWATCH_H */
