// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: time that does not count towards a duration.
 *
 * A heartbeat also stalls while the machine suspends, and while the watcher itself
 * keeps the program stopped in order to add its watches. Neither is a fault.
 */
#include <linux/ptrace.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/task_work.h>

#include "sampler.h"

/*
 * CLOCK_MONOTONIC stops while the machine sleeps, but tasks are frozen long before
 * that and thawed long after. Under varwatch_lock.
 */
static u64 suspended_at, resumed_at, suspended_ns;

/* @now, on a clock that stands still while tasks may be frozen. Under varwatch_lock. */
u64 varwatch_awake_time(u64 now)
{
	if (!IS_ENABLED(CONFIG_PM_SLEEP))
		return now;
	/* The caller may have read the time before it got the lock. */
	return (suspended_at ?: max(now, resumed_at)) - suspended_ns;
}

static int on_power_event(struct notifier_block *block, unsigned long event, void *unused)
{
	bool suspending = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			  event == PM_RESTORE_PREPARE;

	raw_spin_lock_irq(&varwatch_lock);
	if (suspending && !suspended_at) {
		suspended_at = ktime_get_ns();
	} else if (!suspending && suspended_at) {
		resumed_at = ktime_get_ns();
		suspended_ns += resumed_at - suspended_at;
		suspended_at = 0;
	}
	raw_spin_unlock_irq(&varwatch_lock);
	return NOTIFY_DONE;
}

static int __init varwatch_pause_init(void)
{
	/* Early, as another notifier may take long, and the program may depend on it. */
	static struct notifier_block block = {
		.notifier_call = on_power_event,
		.priority = INT_MAX,
	};

	return register_pm_notifier(&block);
}
subsys_initcall(varwatch_pause_init);

/**
 * struct varwatch_launch - the moment at which a stopped thread goes on
 * @work: runs on its way back to user mode
 * @refs: the watch's, and that of @work until it has run
 */
struct varwatch_launch {
	struct callback_head work;
	refcount_t refs;
};

void varwatch_launch_put(struct varwatch_launch *launch)
{
	if (launch && refcount_dec_and_test(&launch->refs))
		kfree(launch);
}

/* Whether the thread of @watch had not run yet at the sample before. Under varwatch_lock. */
bool varwatch_was_held(struct varwatch_watch *watch)
{
	bool held = watch->state & VARWATCH_W_HELD;

	if (held && refcount_read(&varwatch_extra(watch)->launch->refs) == 1)
		watch->state &= ~VARWATCH_W_HELD;
	return held;
}

static void end_launch(struct callback_head *work)
{
	varwatch_launch_put(container_of(work, struct varwatch_launch, work));
}

/* A hold is task work too, and may be queued behind this. */
static void end_launch_last(struct callback_head *work)
{
	init_task_work(work, end_launch);
	if (task_work_add(current, work, TWA_RESUME))
		end_launch(work);
}

static bool is_stopped_by_caller(struct task_struct *thread)
{
	struct task_struct *tracer;
	bool stopped;

	rcu_read_lock();
	tracer = ptrace_parent(thread);
	stopped = tracer && same_thread_group(tracer, current) && task_is_traced(thread);
	rcu_read_unlock();
	return stopped;
}

/*
 * If the caller keeps @thread from running, has the duration of @watch start only
 * when it runs. Under the target's mutex, before the first sample.
 */
int varwatch_launch_wait(struct varwatch_watch *watch, struct task_struct *thread)
{
	struct varwatch_launch *launch;

	if (!is_stopped_by_caller(thread) && !varwatch_services_hold(watch->link, thread))
		return 0;

	launch = kmalloc(sizeof(*launch), VARWATCH_GFP);
	if (!launch)
		return -ENOMEM;

	refcount_set(&launch->refs, 2);
	init_task_work(&launch->work, end_launch_last);
	if (task_work_add(thread, &launch->work, TWA_RESUME))
		end_launch(&launch->work);
	varwatch_extra(watch)->launch = launch;
	watch->state |= VARWATCH_W_HELD;
	return 0;
}
