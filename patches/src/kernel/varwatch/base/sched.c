// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: what only the scheduler knows about a task.
 *
 * The scheduler keeps these facts anyway, so reading them at a snapshot costs nothing
 * before it. Its times are on a clock that each run queue has for itself, which is why
 * this one file needs its private header.
 */
/* sched.h needs these, and leaves them to whoever includes it. */
#include <linux/mmu_context.h>
#include <linux/sched/clock.h>
#include <linux/sched/cputime.h>

#include "../../sched/sched.h"
#include "base.h"

/*
 * How long ago @task last ran, without the time that its CPU spent in interrupts. Negative
 * if that is not known: the scheduler forgets it when it moves a task to another CPU.
 */
s64 varwatch_time_off_cpu(struct task_struct *task)
{
	struct rq_flags rf;
	struct rq *rq;
	s64 time = 0;

	rq = task_rq_lock(task, &rf);
	if (!task->se.exec_start && task->se.sum_exec_runtime) {
		time = -1;
	} else if (rcu_access_pointer(rq->curr) != task) {
		update_rq_clock(rq);
		time = max_t(s64, rq_clock_task(rq) - task->se.exec_start, 0);
	}
	task_rq_unlock(rq, task, &rf);
	__release(rq->lock);	/* sparse sees it taken, and not given back */
	return time;
}

/* Under its run queue's lock; or under its pi_lock, which makes it a hint */
bool varwatch_is_throttled(struct task_struct *task)
{
#ifdef CONFIG_CFS_BANDWIDTH
	/* Only the first of those locks keeps it from changing. */
	return data_race(task->sched_class == &fair_sched_class && task->se.cfs_rq->throttle_count);
#else
	return false;
#endif
}
