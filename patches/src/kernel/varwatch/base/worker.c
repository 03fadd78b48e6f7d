// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the kernel threads, which exist only while a session needs them.
 *
 * One finds watched pages again, the other takes snapshots; they are two so that
 * a long snapshot costs no samples. Each keeps to a CPU budget.
 *
 * There is such a pair for privileged sessions. A real-time hog is often what is
 * being looked for, so it runs above the usual priorities. All other sessions share
 * a second pair, at normal priority, so that they can delay neither the first nor
 * the machine's real-time work.
 */
#include <linux/sched/cputime.h>
#include <linux/sched/isolation.h>
#include <uapi/linux/sched/types.h>

#include "base.h"

/* After a quiet spell, a thread may use its share of this much time in one go. */
#define BURST_NS	(400 * NSEC_PER_MSEC)
#define STEP_NS		(40 * NSEC_PER_MSEC)

struct varwatch_worker varwatch_resolvers[2], varwatch_snapshotters[2];

/* Keeps a real-time thread from exiting while its priority is set */
static DEFINE_MUTEX(priority_mutex);

static void set_priority(struct varwatch_worker *worker)
{
	struct sched_param param = {
		.sched_priority = READ_ONCE(varwatch_sysctls.thread_priority),
	};
	struct task_struct *task = READ_ONCE(worker->task);

	if (task)
		sched_setscheduler_nocheck(task, SCHED_FIFO, &param);
}

void varwatch_workers_retune(void)
{
	mutex_lock(&priority_mutex);
	set_priority(&varwatch_resolvers[true]);
	set_priority(&varwatch_snapshotters[true]);
	mutex_unlock(&priority_mutex);
}

/* Any context */
bool varwatch_is_worker(struct task_struct *task)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(varwatch_resolvers); i++)
		if (task == READ_ONCE(varwatch_resolvers[i].task) ||
		    task == READ_ONCE(varwatch_snapshotters[i].task))
			return true;
	return false;
}

/* Called by a thread between jobs: sleeps until its budget allows the next. */
void varwatch_worker_pace(struct varwatch_worker *worker)
{
	u64 runtime = task_sched_runtime(current), now = ktime_get_ns(), until = 0;

	while (worker->runtime < runtime) {
		u32 cost = min_t(u64, runtime - worker->runtime, STEP_NS);

		until = varwatch_budget(&worker->paid_until, now, cost, BURST_NS);
		worker->runtime += cost;
	}
	if (until > now)
		schedule_timeout_idle(nsecs_to_jiffies(until - now) + 1);
}

/* The caller keeps other calls for @worker out. */
int varwatch_worker_start(struct varwatch_worker *worker, const char *name, bool privileged)
{
	struct kthread_worker *new;
	cpumask_var_t cpus;
	int cpu;

	if (!zalloc_cpumask_var(&cpus, VARWATCH_GFP))
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		if (!cpu_is_isolated(cpu))
			cpumask_set_cpu(cpu, cpus);

	new = kthread_create_worker(0, "varwatch/%s%s", privileged ? "" : "u", name);
	if (!IS_ERR(new)) {
		worker->worker = new;
		worker->runtime = 0;
		varwatch_run_worker(new, cpus);
		WRITE_ONCE(worker->task, new->task);
		if (privileged)
			varwatch_workers_retune();
	}
	free_cpumask_var(cpus);
	return PTR_ERR_OR_ZERO(new);
}

void varwatch_worker_stop(struct varwatch_worker *worker)
{
	mutex_lock(&priority_mutex);
	WRITE_ONCE(worker->task, NULL);
	mutex_unlock(&priority_mutex);

	if (worker->worker)
		kthread_destroy_worker(worker->worker);
	worker->worker = NULL;
}
