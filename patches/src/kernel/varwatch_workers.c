// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the two kernel threads, which exist only while a session does.
 *
 * One finds watched pages again, the other takes snapshots; they are two so that
 * a long snapshot costs no samples. A real-time hog is often what is being looked
 * for, so they run above the usual priorities, and pay for that with a budget.
 */
#include <linux/sched/cputime.h>
#include <linux/sched/isolation.h>
#include <linux/workqueue.h>
#include <uapi/linux/sched/types.h>

#include "varwatch_internal.h"

/* After a quiet spell, a thread may use its share of this much time in one go. */
#define BURST_NS	(400 * NSEC_PER_MSEC)
#define STEP_NS		(40 * NSEC_PER_MSEC)

struct varwatch_worker varwatch_resolver, varwatch_snapshotter;

/* Taken outside varwatch_mutex. @users may drop without it, but not rise. */
static DEFINE_MUTEX(workers_mutex);
static atomic_t users;

static void set_priority(struct varwatch_worker *worker)
{
	struct sched_param param = {
		.sched_priority = READ_ONCE(varwatch_sysctls.thread_priority),
	};

	if (worker->worker)
		sched_setscheduler_nocheck(worker->worker->task, SCHED_FIFO, &param);
}

void varwatch_workers_retune(void)
{
	mutex_lock(&workers_mutex);
	set_priority(&varwatch_resolver);
	set_priority(&varwatch_snapshotter);
	mutex_unlock(&workers_mutex);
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

static int start(struct varwatch_worker *worker, const char *name, const struct cpumask *cpus,
		 void (*prepare)(void))
{
	struct kthread_worker *new;

	if (worker->worker)
		return 0;

	new = kthread_create_worker(0, "varwatch/%s", name);
	if (IS_ERR(new))
		return PTR_ERR(new);

	prepare();
	worker->worker = new;
	worker->runtime = 0;
	set_cpus_allowed_ptr(new->task, cpus);
	set_priority(worker);
	return 0;
}

static void stop(struct varwatch_worker *worker)
{
	if (worker->worker)
		kthread_destroy_worker(worker->worker);
	worker->worker = NULL;
}

static void stop_if_unused(struct work_struct *work)
{
	mutex_lock(&workers_mutex);
	if (!atomic_read(&users)) {
		if (varwatch_resolver.worker)
			varwatch_resolver_stop();
		stop(&varwatch_resolver);
		stop(&varwatch_snapshotter);
		varwatch_cpus_stop();
	}
	mutex_unlock(&workers_mutex);
}

static DECLARE_WORK(stop_work, stop_if_unused);

/* The caller may be one of the threads, so somebody else stops them. */
void varwatch_workers_put(void)
{
	if (atomic_dec_and_test(&users))
		queue_work(system_unbound_wq, &stop_work);
}

int varwatch_workers_get(void)
{
	cpumask_var_t cpus;
	int cpu, err;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		if (!cpu_is_isolated(cpu))
			cpumask_set_cpu(cpu, cpus);

	mutex_lock(&workers_mutex);
	atomic_inc(&users);
	err = varwatch_cpus_start() ?:
	      start(&varwatch_resolver, "pages", cpus, varwatch_resolver_start) ?:
	      start(&varwatch_snapshotter, "snap", cpus, varwatch_requests_start);
	mutex_unlock(&workers_mutex);

	free_cpumask_var(cpus);
	if (err)
		varwatch_workers_put();
	return err;
}
