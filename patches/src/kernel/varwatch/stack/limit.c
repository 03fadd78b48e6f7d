// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: limits on user stacks, for the whole system and for one process.
 *
 * A thread is checked at each fault on its stack, which catches the shortest
 * excursion onto a new page, and every few ticks, which catches one onto pages
 * that were there. The periodic check also notices when a thread is back under a
 * limit, so that its next crossing is reported again.
 *
 * Periodic checks are made by checkers, each a work item with a pace of its own, so
 * that no user's limits delay another's. A check reads no memory and takes no lock
 * that the thread can hold; only the report of a crossing does.
 */
#include <linux/cred.h>
#include <linux/sched/cputime.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/workqueue.h>

#include "stack.h"

/* However many threads there are, a checker takes one part in this of a CPU. */
#define CHECK_SHARE	10

/* Users who can have lines in the log within one interval of the rate limit */
#define LOG_USERS	32

/**
 * struct checker - checks one privileged limit, or all the limits of one user
 * @node: in checkers
 * @link: that of the privileged limit, or NULL; only ever compared
 * @uid: whose limits they are
 * @limits: by process id, how many of them it has
 * @work: frees the checker once @limits is empty
 *
 * Changed under varwatch_mutex.
 */
struct checker {
	struct list_head node;
	struct varwatch_link *link;
	kuid_t uid;
	struct xarray limits;
	struct delayed_work work;
};

static LIST_HEAD(checkers);

/* For the system's limit and privileged ones, which must not wait behind users' work */
static struct workqueue_struct *privileged_wq __ro_after_init;

struct varwatch_stackmon varwatch_stackmon = {
	.stacksize = 256,
	.ticks = 1,
	.trap = true,
};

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

/*
 * Each user has rate limits of their own, so that one cannot use up another's lines;
 * and two, so that a process's own limit cannot use up the administrator's.
 */
static bool may_log(kuid_t uid, bool by_system)
{
	static struct log_share {
		kuid_t uid;
		u64 until;
		struct ratelimit_state rates[2];
	} shares[1 + LOG_USERS];
	struct log_share *share = NULL, *vacant = NULL;
	u64 now = get_jiffies_64();
	int i;

	lockdep_assert_held(&varwatch_mutex);

	/* The first is never given away, and stays root's. */
	for (i = 0; i < ARRAY_SIZE(shares) && !share; i++) {
		if (uid_eq(shares[i].uid, uid))
			share = &shares[i];
		else if (i && shares[i].until < now)
			vacant = &shares[i];
	}
	share = share ?: vacant;
	if (!share)
		return false;

	if (share == vacant || !share->until) {
		share->uid = uid;
		ratelimit_default_init(&share->rates[false]);
		ratelimit_state_init(&share->rates[true], DEFAULT_RATELIMIT_INTERVAL, 100);
	}
	share->until = now + DEFAULT_RATELIMIT_INTERVAL;
	return __ratelimit(&share->rates[by_system]);
}

static void log_crossing(struct task_struct *task, u32 depth)
{
	char comm[TASK_COMM_LEN], name[VARWATCH_TEXT_LEN];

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
	log = log && may_log(task_uid(task), by_system);
	varwatch_leave();

	if (log)
		log_crossing(task, depth);
	/* Not TRAP_BRKPT, which gdb would take for one of its own, and swallow. */
	if (trap)
		force_sig_fault_to_task(SIGTRAP, TRAP_UNK, (void __user *)varwatch_user_sp(task),
					task);
}

static void report_own(struct callback_head *work)
{
	struct varwatch_stack info;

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

static bool has_process_limit(struct task_struct *task)
{
	struct varwatch_target *target;
	bool has;

	rcu_read_lock();
	target = varwatch_target_of(task);
	has = target && READ_ONCE(target->highest_limit);
	rcu_read_unlock();
	return has;
}

/* A thread that seems too deep may be on another stack. */
static void confirm(struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	struct varwatch_stack info;

	if (!mm)
		return;
	if (varwatch_stack_describe(task, mm, &init_pid_ns, &info) ||
	    !may_have_crossed(task, info.current_bytes))
		goto out;

	/* Only a record needs the rest, and a lock that is held must not prevent it. */
	if (!task_is_running(task) && has_process_limit(task) && mmap_read_trylock(mm)) {
		varwatch_stack_measure(task, mm, &info);
		mmap_read_unlock(mm);
	}

	/* During exec, the stack pointer and the memory are of different programs. */
	if (data_race(!!task->in_execve) || varwatch_has_left(task, mm) ||
	    info.top != READ_ONCE(task->varwatch_stack.top))
		goto out;

	if (!task_is_running(task))
		report(task, &info);
	else if (!task_work_pending(task))	/* or it piles up while the task waits for a CPU */
		varwatch_stack_check(task, info.current_bytes);
out:
	/* This may be the last reference, to gigabytes. */
	mmput_async(mm);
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

/* Jiffies until the next check, after one that began at this CPU time of the caller's */
static unsigned long next_check(u64 runtime)
{
	u64 rest = (task_sched_runtime(current) - runtime) * CHECK_SHARE;

	return max_t(unsigned long, READ_ONCE(varwatch_stackmon.ticks),
		     nsecs_to_jiffies(min_t(u64, rest, NSEC_PER_SEC)));
}

static void check_system(struct work_struct *work)
{
	u64 runtime = task_sched_runtime(current);
	struct task_struct *task;
	int nr;

	for (nr = 1; (task = varwatch_next_task(&init_pid_ns, &nr)); nr++) {
		/* Records take time, so the checkers of those who asked for them do it all. */
		if (!has_process_limit(task))
			check_task(task);
		put_task_struct(task);
	}

	if (READ_ONCE(varwatch_stackmon.mode))
		queue_delayed_work(privileged_wq, to_delayed_work(work), next_check(runtime));
}

static DECLARE_DELAYED_WORK(system_work, check_system);

/* If the thread at hand exits, the rest wait for the next check. */
static void check_process(pid_t pid)
{
	struct task_struct *task, *next;
	int left;

	rcu_read_lock();
	task = find_task_by_pid_ns(pid, &init_pid_ns);
	for (left = task ? get_nr_threads(task) : 0; task && left; left--, task = next) {
		get_task_struct(task);
		rcu_read_unlock();
		check_task(task);
		cond_resched();
		rcu_read_lock();
		next = pid_alive(task) ? next_thread(task) : NULL;
		put_task_struct(task);
	}
	rcu_read_unlock();
}

static struct workqueue_struct *queue_of(struct checker *checker)
{
	return checker->link ? privileged_wq : system_unbound_wq;
}

static bool free_if_unused(struct checker *checker)
{
	bool unused;

	varwatch_enter();
	unused = xa_empty(&checker->limits);
	if (unused) {
		list_del(&checker->node);
		cancel_delayed_work(&checker->work);
		kfree(checker);
	}
	varwatch_leave();
	return unused;
}

static void run_checker(struct work_struct *work)
{
	struct checker *checker = container_of(work, struct checker, work.work);
	u64 runtime = task_sched_runtime(current);
	bool unused = true;
	unsigned long pid;
	void *count;

	xa_for_each(&checker->limits, pid, count) {
		check_process(pid);
		unused = false;
	}
	if (!unused || !free_if_unused(checker))
		queue_delayed_work(queue_of(checker), &checker->work, next_check(runtime));
}

/* These are made under varwatch_mutex, so they neither retry nor call the OOM killer. */
#define GFP_CHECKER	(GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN)

static struct checker *get_checker(struct varwatch_link *link)
{
	struct varwatch_link *privileged = link->charged ? NULL : link;
	kuid_t uid = link->session->cred->uid;
	struct checker *checker;

	list_for_each_entry(checker, &checkers, node)
		if (checker->link == privileged && uid_eq(checker->uid, uid))
			return checker;

	checker = kzalloc(sizeof(*checker), GFP_CHECKER);
	if (!checker)
		return NULL;

	checker->link = privileged;
	checker->uid = uid;
	xa_init_flags(&checker->limits, XA_FLAGS_ACCOUNT);
	INIT_DELAYED_WORK(&checker->work, run_checker);
	list_add(&checker->node, &checkers);
	queue_delayed_work(queue_of(checker), &checker->work, 1);
	return checker;
}

/* Gives @link's limit to its checker, or takes it back, which cannot fail. */
static int count_limit(struct varwatch_link *link, bool on)
{
	struct checker *checker = get_checker(link);
	pid_t pid = pid_nr(link->target->pid);
	unsigned long count;
	int err;

	if (!checker)
		return -ENOMEM;

	count = xa_to_value(xa_load(&checker->limits, pid)) + (on ? 1 : -1);
	err = xa_err(xa_store(&checker->limits, pid, count ? xa_mk_value(count) : NULL,
			      GFP_CHECKER));
	if (!err)
		varwatch_stack_follow(on);
	return err;
}

/* A thread that has been reported for a higher limit must not pass for reported at @limit. */
static void rearm(struct task_struct *task, u32 limit)
{
	if (READ_ONCE(task->varwatch_stack.reported) >= limit)
		WRITE_ONCE(task->varwatch_stack.reported, limit - 1);
}

/* Takes the mode, the size and the ticks. Under varwatch_mutex. */
void varwatch_stackmon_apply(const struct varwatch_stackmon *set)
{
	struct task_struct *process, *thread;
	struct checker *checker;
	u32 was = system_limit();

	WRITE_ONCE(varwatch_stackmon.stacksize, set->stacksize);
	WRITE_ONCE(varwatch_stackmon.ticks, set->ticks);
	WRITE_ONCE(varwatch_stackmon.mode, set->mode);
	if (!was != !set->mode)
		varwatch_stack_follow(set->mode);

	if (set->mode && system_limit() != was) {
		rcu_read_lock();
		for_each_process_thread(process, thread)
			rearm(thread, system_limit());
		rcu_read_unlock();
	}

	/* They may be waiting out a longer period. */
	list_for_each_entry(checker, &checkers, node)
		mod_delayed_work(queue_of(checker), &checker->work, 1);
	if (set->mode)
		mod_delayed_work(privileged_wq, &system_work, 1);
	else
		cancel_delayed_work(&system_work);
}

static int set_limit(struct varwatch_link *link, u32 bytes)
{
	struct varwatch_target *target = link->target;
	u32 was = link->stack_limit, lowest = 0, highest = 0;
	struct task_struct *thread;
	struct varwatch_link *other;
	int err = !was != !bytes ? count_limit(link, bytes) : 0;

	if (err)
		return err;

	if (bytes && bytes != was) {
		rcu_read_lock();
		for_each_thread(target->task, thread)
			rearm(thread, bytes);
		rcu_read_unlock();
	}

	link->stack_limit = bytes;
	list_for_each_entry(other, &target->links, target_node) {
		lowest = min_not_zero(lowest, other->stack_limit);
		highest = max(highest, other->stack_limit);
	}
	WRITE_ONCE(target->lowest_limit, lowest);
	WRITE_ONCE(target->highest_limit, highest);

	if (bytes && !was)
		refcount_inc(&link->refs);
	if (was && !bytes)
		varwatch_link_put(link);
	return 0;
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
	return set_limit(link, attr->bytes);
}

void varwatch_stack_lift_limit(struct varwatch_link *link)
{
	if (link->stack_limit)
		set_limit(link, 0);
}

static int __init varwatch_stacklimit_init(void)
{
	privileged_wq = alloc_workqueue("varwatch", WQ_UNBOUND | WQ_HIGHPRI, 0) ?:
			system_unbound_wq;
	return 0;
}
subsys_initcall(varwatch_stacklimit_init);
