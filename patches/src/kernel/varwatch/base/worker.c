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
#include <linux/workqueue.h>
#include <uapi/linux/sched/types.h>

#include "../internal.h"

/* After a quiet spell, a thread may use its share of this much time in one go. */
#define BURST_NS	(400 * NSEC_PER_MSEC)
#define STEP_NS		(40 * NSEC_PER_MSEC)

struct varwatch_worker varwatch_resolvers[2], varwatch_snapshotters[2];

/**
 * struct pair - the lifetime of a pair of threads
 * @mutex: for starting and stopping them; taken outside varwatch_mutex
 * @users: sessions; may drop without @mutex, but not rise
 * @stop_work: stops them
 */
struct pair {
	struct mutex mutex; /* see above */
	atomic_t users;
	struct work_struct stop_work;
};

static void stop_if_unused(struct work_struct *work);

#define PAIR(i) {								\
	.mutex = __MUTEX_INITIALIZER(pairs[i].mutex),				\
	.stop_work = __WORK_INITIALIZER(pairs[i].stop_work, stop_if_unused),	\
}

static struct pair pairs[2] = { PAIR(false), PAIR(true) };

static void set_priority(struct varwatch_worker *worker)
{
	struct sched_param param = {
		.sched_priority = READ_ONCE(varwatch_sysctls.thread_priority),
	};

	if (worker->worker)
		sched_setscheduler_nocheck(worker->task, SCHED_FIFO, &param);
}

void varwatch_workers_retune(void)
{
	mutex_lock(&pairs[true].mutex);
	set_priority(&varwatch_resolvers[true]);
	set_priority(&varwatch_snapshotters[true]);
	mutex_unlock(&pairs[true].mutex);
}

/* Any context */
bool varwatch_is_worker(struct task_struct *task)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(pairs); i++)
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

static int start(struct varwatch_worker *worker, const char *name, bool privileged,
		 const struct cpumask *cpus, void (*prepare)(bool privileged))
{
	struct kthread_worker *new;

	if (worker->worker)
		return 0;

	new = kthread_create_worker(0, "varwatch/%s%s", privileged ? "" : "u", name);
	if (IS_ERR(new))
		return PTR_ERR(new);

	prepare(privileged);
	worker->worker = new;
	WRITE_ONCE(worker->task, new->task);
	worker->runtime = 0;
	set_cpus_allowed_ptr(new->task, cpus);
	if (privileged)
		set_priority(worker);
	return 0;
}

static void stop(struct varwatch_worker *worker)
{
	WRITE_ONCE(worker->task, NULL);
	if (worker->worker)
		kthread_destroy_worker(worker->worker);
	worker->worker = NULL;
}

static void stop_if_unused(struct work_struct *work)
{
	struct pair *pair = container_of(work, struct pair, stop_work);
	bool privileged = pair == &pairs[true];

	mutex_lock(&pair->mutex);
	if (!atomic_read(&pair->users)) {
		if (varwatch_resolvers[privileged].worker)
			varwatch_resolver_stop(privileged);
		stop(&varwatch_resolvers[privileged]);
		stop(&varwatch_snapshotters[privileged]);
		varwatch_cpus_stop(privileged);
	}
	mutex_unlock(&pair->mutex);
}

/* The caller may be one of the threads, so somebody else stops them. */
void varwatch_workers_put(bool privileged)
{
	if (atomic_dec_and_test(&pairs[privileged].users))
		queue_work(system_unbound_wq, &pairs[privileged].stop_work);
}

int varwatch_workers_get(bool privileged)
{
	struct pair *pair = &pairs[privileged];
	cpumask_var_t cpus;
	int cpu, err;

	if (!zalloc_cpumask_var(&cpus, VARWATCH_GFP))
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		if (!cpu_is_isolated(cpu))
			cpumask_set_cpu(cpu, cpus);

	mutex_lock(&pair->mutex);
	atomic_inc(&pair->users);
	err = varwatch_cpus_start(privileged) ?:
	      start(&varwatch_resolvers[privileged], "pages", privileged, cpus,
		    varwatch_resolver_start) ?:
	      start(&varwatch_snapshotters[privileged], "snap", privileged, cpus,
		    varwatch_requests_start);
	mutex_unlock(&pair->mutex);

	free_cpumask_var(cpus);
	if (err)
		varwatch_workers_put(privileged);
	return err;
}
