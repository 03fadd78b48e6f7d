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

#include "../snapshot/snapshot.h"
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
 * @nr_limits: how many there are, or are about to be; under checkers_lock
 * @limits: by process id, how many of them it has; under that target's mutex
 * @work: frees the checker once it has no limits
 */
struct checker {
	struct list_head node;
	struct varwatch_link *link;
	kuid_t uid;
	unsigned int nr_limits;
	struct xarray limits;
	struct delayed_work work;
};

/* The limit that a link has set, under the target's mutex */
struct link_limit {
	u32 bytes;		/* 0 for none */
	bool trap;
	struct checker *checker;
};

/* The least and the greatest among a target's links, or 0; may be read under RCU */
struct target_limits {
	u32 lowest;
	u32 highest;
};

static struct varwatch_service service;
static DEFINE_SPINLOCK(checkers_lock);
static LIST_HEAD(checkers);

/* For the system's limit and privileged ones, which must not wait behind users' work */
static struct workqueue_struct *privileged_wq __ro_after_init;

static struct link_limit *limit_of(struct varwatch_link *link)
{
	return varwatch_state(&service, LINK, link);
}

static struct target_limits process_limits(struct task_struct *task)
{
	struct target_limits limits = {}, *live;
	struct varwatch_target *target;

	rcu_read_lock();
	target = rcu_dereference(task->signal->varwatch);
	if (target) {
		live = varwatch_state(&service, TARGET, target);
		limits.lowest = READ_ONCE(live->lowest);
		limits.highest = READ_ONCE(live->highest);
	}
	rcu_read_unlock();
	return limits;
}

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
	struct target_limits limits = process_limits(task);

	return !is_global_init(task) && ((depth >= limits.lowest && reported < limits.highest) ||
					 is_crossed(system_limit(), reported, depth));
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
	static DEFINE_SPINLOCK(lock);
	struct log_share *share = NULL, *vacant = NULL;
	u64 now = get_jiffies_64();
	bool may = false;
	int i;

	spin_lock(&lock);
	/* The first is never given away, and stays root's. */
	for (i = 0; i < ARRAY_SIZE(shares) && !share; i++) {
		if (uid_eq(shares[i].uid, uid))
			share = &shares[i];
		else if (i && shares[i].until < now)
			vacant = &shares[i];
	}
	share = share ?: vacant;
	if (share) {
		if (share == vacant || !share->until) {
			share->uid = uid;
			ratelimit_default_init(&share->rates[false]);
			ratelimit_state_init(&share->rates[true], DEFAULT_RATELIMIT_INTERVAL, 100);
		}
		share->until = now + DEFAULT_RATELIMIT_INTERVAL;
		may = __ratelimit(&share->rates[by_system]);
	}
	spin_unlock(&lock);
	return may;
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
	copy->limit_bytes = limit_of(link)->bytes;

	varwatch_request_submit(request, task);
}

/*
 * Marks @task as reported for every limit down to @depth, and returns the one that it
 * was reported for until now. A process that is no target has no mutex to do that under.
 */
static u32 mark_reported(struct task_struct *task, struct varwatch_target *target, u32 limit,
			 u32 depth)
{
	u32 reported = READ_ONCE(task->varwatch_stack.reported);
	u32 highest = limit <= depth ? limit : 0;
	struct varwatch_link *link;

	if (target) {
		list_for_each_entry(link, &target->links, target_node)
			if (limit_of(link)->bytes <= depth)
				highest = max(highest, limit_of(link)->bytes);
	}
	while (highest > reported &&
	       !try_cmpxchg(&task->varwatch_stack.reported, &reported, highest))
		;
	return reported;
}

static void check_running(struct task_struct *task, unsigned long depth);

/* @task is the caller, on its way back to user mode, or was off the CPU just now. */
static void report(struct task_struct *task, const struct varwatch_stack *info)
{
	struct varwatch_target *target = varwatch_target_acquire_of(task);
	u32 depth = info->current_bytes, limit = system_limit(), reported;
	struct varwatch_link *link;
	bool log, by_system, trap;

	/* One that is awake by now cannot be caught from here, but can report itself. */
	if (task != current && (task_is_running(task) || task_curr(task))) {
		varwatch_target_release(target);
		check_running(task, depth);
		return;
	}

	reported = mark_reported(task, target, limit, depth);
	by_system = is_crossed(limit, reported, depth);
	trap = by_system && READ_ONCE(varwatch_stackmon.trap);
	log = by_system;

	if (target) {
		list_for_each_entry(link, &target->links, target_node) {
			if (!is_crossed(limit_of(link)->bytes, reported, depth))
				continue;

			trap |= limit_of(link)->trap;
			if (link->session->own)
				log = true;
			else
				raise_crossing(link, task, info);
		}
	}
	varwatch_target_release(target);

	if (log && may_log(task_uid(task), by_system))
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
static void check_running(struct task_struct *task, unsigned long depth)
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

void __varwatch_stack_fault(struct vm_area_struct *vma, unsigned long addr, unsigned int flags)
{
	long depth = varwatch_stack_count_fault(vma, addr, flags);

	if (depth > 0)
		check_running(current, depth);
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
	if (!task_is_running(task) && process_limits(task).highest && mmap_read_trylock(mm)) {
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
		check_running(task, info.current_bytes);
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
		if (!process_limits(task).highest)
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

	spin_lock(&checkers_lock);
	unused = !checker->nr_limits;
	if (unused)
		list_del(&checker->node);
	spin_unlock(&checkers_lock);

	if (unused) {
		cancel_delayed_work(&checker->work);
		kfree(checker);
	}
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

/* Returns the checker for @link's limit, with that counted; or NULL if there is no memory. */
static struct checker *get_checker(struct varwatch_link *link)
{
	struct checker *checker, *new = kzalloc(sizeof(*new), VARWATCH_GFP);

	if (!new)
		return NULL;
	new->link = link->charged ? NULL : link;
	new->uid = link->session->cred->uid;
	xa_init(&new->limits);
	INIT_DELAYED_WORK(&new->work, run_checker);

	spin_lock(&checkers_lock);
	list_for_each_entry(checker, &checkers, node)
		if (checker->link == new->link && uid_eq(checker->uid, new->uid))
			goto found;

	checker = new;
	new = NULL;
	list_add(&checker->node, &checkers);
	queue_delayed_work(queue_of(checker), &checker->work, 1);
found:
	checker->nr_limits++;
	spin_unlock(&checkers_lock);
	kfree(new);
	return checker;
}

/* Gives @link's limit to its checker, or takes it back, which cannot fail. */
static int count_limit(struct varwatch_link *link, bool on)
{
	struct checker *checker = on ? get_checker(link) : limit_of(link)->checker;
	pid_t pid = pid_nr(link->target->pid);
	unsigned long count;
	int err;

	if (!checker)
		return -ENOMEM;

	count = xa_to_value(xa_load(&checker->limits, pid)) + (on ? 1 : -1);
	err = xa_err(xa_store(&checker->limits, pid, count ? xa_mk_value(count) : NULL,
			      VARWATCH_GFP));
	if (err || !on) {
		spin_lock(&checkers_lock);
		checker->nr_limits--;
		spin_unlock(&checkers_lock);
	}
	if (err)
		return err;

	limit_of(link)->checker = checker;
	varwatch_stack_track(on);
	varwatch_link_count_item(link, on);
	return 0;
}

/* A thread that has been reported for a higher limit must not pass for reported at @limit. */
static void rearm(struct task_struct *task, u32 limit)
{
	if (READ_ONCE(task->varwatch_stack.reported) >= limit)
		WRITE_ONCE(task->varwatch_stack.reported, limit - 1);
}

/* Takes the mode, the size and the ticks. One caller at a time. */
void varwatch_stackmon_apply(const struct varwatch_stackmon *set)
{
	struct task_struct *process, *thread;
	struct checker *checker;
	u32 was = system_limit();

	WRITE_ONCE(varwatch_stackmon.stacksize, set->stacksize);
	WRITE_ONCE(varwatch_stackmon.ticks, set->ticks);
	WRITE_ONCE(varwatch_stackmon.mode, set->mode);
	if (!was != !set->mode)
		varwatch_stack_track(set->mode);

	if (set->mode && system_limit() != was) {
		rcu_read_lock();
		for_each_process_thread(process, thread)
			rearm(thread, system_limit());
		rcu_read_unlock();
	}

	/* They may be waiting out a longer period. */
	spin_lock(&checkers_lock);
	list_for_each_entry(checker, &checkers, node)
		mod_delayed_work(queue_of(checker), &checker->work, 1);
	spin_unlock(&checkers_lock);
	if (set->mode)
		mod_delayed_work(privileged_wq, &system_work, 1);
	else
		cancel_delayed_work(&system_work);
}

/* The caller holds a reference to @link. */
static int set_limit(struct varwatch_link *link, u32 bytes)
{
	struct varwatch_target *target = link->target;
	struct target_limits *limits = varwatch_state(&service, TARGET, target);
	u32 was = limit_of(link)->bytes, lowest = 0, highest = 0;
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

	limit_of(link)->bytes = bytes;
	list_for_each_entry(other, &target->links, target_node) {
		lowest = min_not_zero(lowest, limit_of(other)->bytes);
		highest = max(highest, limit_of(other)->bytes);
	}
	WRITE_ONCE(limits->lowest, lowest);
	WRITE_ONCE(limits->highest, highest);
	return 0;
}

static int set_limit_on_link(struct varwatch_link *link, void *arg)
{
	const struct varwatch_stack_limit *attr = arg;

	if (attr->flags & ~VARWATCH_LIMIT_TRAP)
		return -EINVAL;
	if (attr->bytes > U32_MAX)
		return -ERANGE;

	limit_of(link)->trap = attr->flags & VARWATCH_LIMIT_TRAP;
	return set_limit(link, attr->bytes);
}

/* VARWATCH_STACK_LIMIT */
static int limit_process(struct varwatch_session *session, void *arg)
{
	struct varwatch_stack_limit *attr = arg;

	return varwatch_with_link(session, attr->pid, set_limit_on_link, attr);
}

static void link_end(struct varwatch_link *link, u8 reason)
{
	if (limit_of(link)->bytes && reason != VARWATCH_END_EXEC)
		set_limit(link, 0);
}

static struct varwatch_service service __ro_after_init = {
	.state_size[VARWATCH_IN_TARGET]		= sizeof(struct target_limits),
	.state_size[VARWATCH_IN_LINK]		= sizeof(struct link_limit),
	.operations[VARWATCH_STACK_LIMIT]	= limit_process,
	.on_link_end				= link_end,
};

static int __init varwatch_stacklimit_init(void)
{
	privileged_wq = alloc_workqueue("varwatch", WQ_UNBOUND | WQ_HIGHPRI, 0) ?:
			system_unbound_wq;
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_stacklimit_init);
