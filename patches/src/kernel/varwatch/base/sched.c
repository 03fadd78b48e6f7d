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

/* How long ago @task last ran. It leaves out the time that its CPU spent in interrupts. */
u64 varwatch_time_off_cpu(struct task_struct *task)
{
	struct rq_flags rf;
	struct rq *rq;
	s64 time = 0;

	rq = task_rq_lock(task, &rf);
	if (!task_current(rq, task)) {
		update_rq_clock(rq);
		time = rq_clock_task(rq) - task->se.exec_start;
	}
	task_rq_unlock(rq, task, &rf);
	return max_t(s64, time, 0);
}

/* For a runnable task, under its run queue's lock */
bool varwatch_is_throttled(struct task_struct *task)
{
#ifdef CONFIG_CFS_BANDWIDTH
	return task->sched_class == &fair_sched_class && task->se.cfs_rq->throttle_count;
#else
	return false;
#endif
}
