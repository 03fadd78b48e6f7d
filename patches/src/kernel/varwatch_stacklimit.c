// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: limits on user stacks, for the whole system and for one process.
 *
 * A thread is checked at each fault on its stack, which catches the shortest
 * excursion onto a new page, and every few ticks, which catches one onto pages
 * that were there. The periodic check also notices when a thread is back under a
 * limit, so that its next crossing is reported again.
 */
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/workqueue.h>

#include "varwatch_stack.h"

/* However many threads there are, the periodic check takes one part in this of a CPU. */
#define CHECK_SHARE	10

struct varwatch_stackmon varwatch_stackmon = {
	.stacksize = 256,
	.ticks = 1,
	.trap = true,
};

/* Limits in force: the system's, and one for each link that has one */
static unsigned int nr_limits;

static u32 system_limit(void)
{
	if (!READ_ONCE(varwatch_stackmon.mode))
		return 0;
	return READ_ONCE(varwatch_stackmon.stacksize) * SZ_1K;
}

static bool is_crossed(u32 limit, u32 reported, u32 depth)
{
	return reported < limit && limit <= depth;
}

/* Quick, lockless, and errs towards yes */
static bool may_have_crossed(struct task_struct *task, u32 depth)
{
	u32 reported = READ_ONCE(task->varwatch_stack.reported);
	struct varwatch_target *target;
	bool may;

	if (is_global_init(task))
		return false;

	rcu_read_lock();
	target = varwatch_target_of(task);
	may = target && depth >= READ_ONCE(target->lowest_limit) &&
	      reported < READ_ONCE(target->highest_limit);
	rcu_read_unlock();
	return may || is_crossed(system_limit(), reported, depth);
}

static void log_crossing(struct task_struct *task, u32 depth, bool by_system)
{
	static DEFINE_RATELIMIT_STATE(system_rate, DEFAULT_RATELIMIT_INTERVAL, 100);
	static DEFINE_RATELIMIT_STATE(user_rate, DEFAULT_RATELIMIT_INTERVAL,
				      DEFAULT_RATELIMIT_BURST);
	char comm[TASK_COMM_LEN], name[VARWATCH_TEXT_LEN];

	/* A process with a limit of its own must not use up the administrator's lines. */
	if (!__ratelimit(by_system ? &system_rate : &user_rate))
		return;

	get_task_comm(comm, task);
	pr_info("pid:%d (%s) tid:%d stack size %lu exceeds max stack size.\n", task_tgid_nr(task),
		varwatch_escape(name, comm, "\\()"), task_pid_nr(task), (unsigned long)depth);
}

static void raise_crossing(struct varwatch_link *link, struct task_struct *task,
			   const struct varwatch_stack *info)
{
	const u32 head_size = sizeof(struct varwatch_record) + sizeof(struct varwatch_section) +
			      sizeof(*info);
	struct varwatch_session *session = link->session;
	struct varwatch_request *request;
	struct varwatch_stack *copy;
	u32 stack_bytes = 0;

	/* The whole chain of calls is what is wanted, not just its end. */
	if (session->user_stack_bytes)
		stack_bytes = min_t(u64, info->current_bytes + SZ_1K,
				    min(session->draft.size / 2, VARWATCH_MAX_USER_STACK));

	request = varwatch_request_alloc(link, VARWATCH_RECORD_STACK_LIMIT, head_size, stack_bytes,
					 ktime_get_ns());
	if (IS_ERR(request))
		return;

	copy = varwatch_add(&request->head, STACK, varwatch_stack, 0);
	*copy = *info;
	copy->tid = task_pid_nr_ns(task, session->ns);
	copy->pid = request->head.record->pid;
	copy->limit_bytes = link->stack_limit;

	varwatch_request_submit(request, task);
}

/* @task is the caller, on its way back to user mode, or was off the CPU just now. */
static void report(struct task_struct *task, const struct varwatch_stack *info)
{
	u32 depth = info->current_bytes, limit = system_limit(), reported, highest;
	struct varwatch_target *target;
	struct varwatch_link *link;
	bool log, by_system, trap;

	varwatch_enter();
	/* One that is awake by now cannot be caught from here, but can report itself. */
	if (task != current && (task_is_running(task) || task_curr(task))) {
		varwatch_leave();
		varwatch_stack_check(task, depth);
		return;
	}

	reported = READ_ONCE(task->varwatch_stack.reported);
	by_system = is_crossed(limit, reported, depth);
	highest = by_system ? limit : reported;
	trap = by_system && varwatch_stackmon.trap;
	log = by_system;

	target = varwatch_target_of(task);
	if (target) {
		list_for_each_entry(link, &target->links, target_node) {
			if (!is_crossed(link->stack_limit, reported, depth))
				continue;

			highest = max(highest, link->stack_limit);
			trap |= link->stack_trap;
			if (link->session->own)
				log = true;
			else
				raise_crossing(link, task, info);
		}
	}
	WRITE_ONCE(task->varwatch_stack.reported, highest);
	varwatch_leave();

	if (log)
		log_crossing(task, depth, by_system);
	/* Not TRAP_BRKPT, which gdb would take for one of its own, and swallow. */
	if (trap)
		force_sig_fault_to_task(SIGTRAP, TRAP_UNK, (void __user *)varwatch_user_sp(task),
					task);
}

static void report_own(struct callback_head *work)
{
	struct varwatch_stack info = {};

	if (!(current->flags & PF_EXITING) &&
	    !varwatch_stack_inspect(current, &init_pid_ns, &info) &&
	    may_have_crossed(current, info.current_bytes))
		report(current, &info);
	kfree(work);
}

/* Has a running @task report itself before its next instruction, if it is too deep. */
void varwatch_stack_check(struct task_struct *task, unsigned long depth)
{
	struct callback_head *work;

	if (!may_have_crossed(task, depth))
		return;

	work = kmalloc(sizeof(*work), GFP_NOWAIT | __GFP_NOWARN);
	if (!work)
		return;
	init_task_work(work, report_own);
	if (task_work_add(task, work, TWA_RESUME))
		kfree(work);
}

/* A thread that seems too deep may be on another stack, and only its mappings can tell. */
static void confirm(struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	struct varwatch_stack info = {};
	long depth = -1;

	if (!mm)
		return;

	if (mmap_read_trylock(mm)) {
		depth = varwatch_stack_depth(task, varwatch_stack_vma(task, mm),
					     varwatch_user_sp(task));
		if (depth > 0 && !task_curr(task))
			varwatch_stack_measure(task, mm, &init_pid_ns, &info);
		mmap_read_unlock(mm);
	}

	/* During exec, the stack pointer and the memory are of different programs. */
	if (depth > 0 && !data_race(!!task->in_execve) && !varwatch_has_left(task, mm)) {
		if (!info.tid)
			varwatch_stack_check(task, depth);
		else if (may_have_crossed(task, info.current_bytes))
			report(task, &info);
	}
	mmput(mm);
}

static void check_task(struct task_struct *task)
{
	unsigned long sp = varwatch_user_sp(task), top = READ_ONCE(task->varwatch_stack.top);
	u32 reported = READ_ONCE(task->varwatch_stack.reported);

	if (!sp || sp > top || top - sp > U32_MAX || (READ_ONCE(task->flags) & PF_EXITING))
		return;

	if (top - sp < reported)
		cmpxchg(&task->varwatch_stack.reported, reported, top - sp);
	else if (may_have_crossed(task, top - sp))
		confirm(task);
}

static void check_all(struct work_struct *work)
{
	u64 start = ktime_get_ns();
	struct task_struct *task;
	unsigned long rest;
	int nr;

	for (nr = 1; (task = varwatch_next_task(&init_pid_ns, &nr)); nr++) {
		check_task(task);
		put_task_struct(task);
	}

	rest = min_t(unsigned long, nsecs_to_jiffies((ktime_get_ns() - start) * CHECK_SHARE), HZ);
	if (READ_ONCE(nr_limits))
		queue_delayed_work(system_unbound_wq, to_delayed_work(work),
				   max_t(unsigned long, READ_ONCE(varwatch_stackmon.ticks), rest));
}

static DECLARE_DELAYED_WORK(check_work, check_all);

/* A limit was in force or not, and now is or is not. Under varwatch_mutex. */
static void limit_changed(bool was, bool is)
{
	if (was != is) {
		WRITE_ONCE(nr_limits, nr_limits + is - was);
		varwatch_stack_follow(is);
	}
	if (nr_limits)
		mod_delayed_work(system_unbound_wq, &check_work, 1);
	else
		cancel_delayed_work(&check_work);
}

/* Under varwatch_mutex */
void varwatch_stackmon_set_mode(unsigned int mode)
{
	bool was = varwatch_stackmon.mode;

	WRITE_ONCE(varwatch_stackmon.mode, mode);
	limit_changed(was, mode);
}

static void set_limit(struct varwatch_link *link, u32 bytes)
{
	struct varwatch_target *target = link->target;
	u32 was = link->stack_limit, lowest = 0, highest = 0;
	struct varwatch_link *other;

	link->stack_limit = bytes;
	list_for_each_entry(other, &target->links, target_node) {
		lowest = min_not_zero(lowest, other->stack_limit);
		highest = max(highest, other->stack_limit);
	}
	WRITE_ONCE(target->lowest_limit, lowest);
	WRITE_ONCE(target->highest_limit, highest);
	limit_changed(was, bytes);

	if (bytes && !was)
		refcount_inc(&link->refs);
	if (was && !bytes)
		varwatch_link_put(link);
}

/* VARWATCH_STACK_LIMIT */
int varwatch_stack_set_limit(struct varwatch_link *link, const void *arg)
{
	const struct varwatch_stack_limit *attr = arg;

	if (attr->flags & ~VARWATCH_LIMIT_TRAP)
		return -EINVAL;
	if (attr->bytes > U32_MAX)
		return -ERANGE;

	link->stack_trap = attr->flags & VARWATCH_LIMIT_TRAP;
	set_limit(link, attr->bytes);
	return 0;
}

void varwatch_stack_lift_limit(struct varwatch_link *link)
{
	if (link->stack_limit)
		set_limit(link, 0);
}
