/* SPDX-License-Identifier: GPL-2.0 */
/* The lowest layer: what knows nothing of sessions or watches. */
#ifndef _VARWATCH_BASE_H
#define _VARWATCH_BASE_H

#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/spinlock.h>
#include <linux/varwatch.h>

#include "compat.h"

/* limits.c */

/* For all that an interrupt touches. It is never held for more than a bounded stretch. */
extern raw_spinlock_t varwatch_lock;

/* Fails rather than invoke the OOM killer, whose victim might be the watched program */
#define VARWATCH_GFP		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * Also charged to the caller's cgroup, whose owner can make that sleep for seconds. So it
 * is not for use under a mutex that others wait for; there, the quotas have to do.
 */
#define VARWATCH_GFP_ACCOUNT	(VARWATCH_GFP | __GFP_ACCOUNT)

enum varwatch_resource {
	VARWATCH_USE_WATCHES,
	VARWATCH_USE_INTERVALS,
	VARWATCH_USE_KB,
	VARWATCH_NR_RESOURCES
};

struct varwatch_sysctls {
	unsigned int min_interval_ns;
	unsigned int min_user_interval_ns;
	unsigned int cpu_budget_percent;
	unsigned int max_watches;
	unsigned int max_intervals;
	unsigned int max_user[VARWATCH_NR_RESOURCES];
	unsigned int unprivileged;
	unsigned int thread_priority;
	unsigned int exact_max_rate;
	unsigned int timeline_kb;
	unsigned int unprivileged_timeline;
};

extern struct varwatch_sysctls varwatch_sysctls;

int varwatch_reserve(bool privileged, unsigned int kb);
void varwatch_unreserve(bool privileged, unsigned int kb);

/*
 * A leaky bucket for CPU time. Books @cost, of less than 2^32 / 100 ns, to
 * *@paid_until, and returns the time before which no more work may start. Idle
 * time earns credit for @window ns at most.
 */
static inline u64 varwatch_budget(u64 *paid_until, u64 now, u32 cost, u32 window)
{
	*paid_until = max(*paid_until, now) +
		      cost * 100 / READ_ONCE(varwatch_sysctls.cpu_budget_percent);
	return max_t(s64, *paid_until - window, 0);
}

/* worker.c */

/**
 * struct varwatch_worker - a kernel thread with a CPU budget
 * @worker: NULL while it is not running
 * @task: its task
 * @runtime: the CPU time that has been booked
 * @paid_until: for varwatch_budget()
 */
struct varwatch_worker {
	struct kthread_worker *worker;
	struct task_struct *task;
	u64 runtime;
	u64 paid_until;
};

/* Here and wherever their state is kept, the index is whether a session is privileged. */
extern struct varwatch_worker varwatch_resolvers[2], varwatch_snapshotters[2];

int varwatch_worker_start(struct varwatch_worker *worker, const char *name, bool privileged);
void varwatch_worker_stop(struct varwatch_worker *worker);
void varwatch_worker_pace(struct varwatch_worker *worker);
void varwatch_workers_retune(void);
bool varwatch_is_worker(struct task_struct *task);

/* memory.c */
int varwatch_check_vma(struct vm_area_struct *vma);
int varwatch_fault_in(struct mm_struct *mm, u64 addr, unsigned int size);
struct page *varwatch_lookup_page(struct vm_area_struct *vma, unsigned long addr);
bool varwatch_is_paged_out(struct vm_area_struct *vma, unsigned long addr);
bool varwatch_may_fetch(struct vm_area_struct *vma, unsigned long addr);
void varwatch_fetch(struct mm_struct *mm, unsigned long addr);
bool varwatch_load(struct page *page, unsigned long user_addr, unsigned int size, u64 *raw);
int varwatch_put_struct(void __user *to, size_t to_size, const void *from, size_t from_size);

/* sched.c */
s64 varwatch_time_off_cpu(struct task_struct *task);
bool varwatch_is_throttled(struct task_struct *task);

/* task.c */

/* For varwatch_next_thread(): those that will run no more user code, or never did */
#define VARWATCH_PF_DONE	(PF_EXITING | PF_IO_WORKER)

struct task_struct *varwatch_find_task(pid_t pid, struct mm_struct **mm);
struct task_struct *varwatch_next_thread(struct task_struct *process, struct task_struct *prev,
					 unsigned int skip);
struct task_struct *varwatch_next_task(struct pid_namespace *ns, int *nr);
struct mm_struct *varwatch_process_mm(struct task_struct *task);
void varwatch_describe_task(struct varwatch_task *info, struct task_struct *task);

/* Whether it reclaims memory, or waits for lack of it */
static inline bool varwatch_lacks_memory(struct task_struct *task)
{
#ifdef CONFIG_PSI
	if (task->in_memstall)
		return true;
#endif
	return READ_ONCE(task->flags) & PF_MEMALLOC;
}

static inline bool varwatch_has_user_mode(struct task_struct *task)
{
	return !(READ_ONCE(task->flags) & (PF_KTHREAD | PF_IO_WORKER));
}

/* escape.c */
#define VARWATCH_TEXT_LEN	(4 * VARWATCH_NAME_LEN + 32)

char *varwatch_escape(char *buf, const char *name, const char *also);

#endif /* _VARWATCH_BASE_H */
