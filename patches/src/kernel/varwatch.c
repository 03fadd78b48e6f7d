// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: watch a program's variables from the kernel, and when one goes
 * wrong, record what every task that matters was doing.
 *
 * The model
 *
 * A *session* owns watches and receives records. It is a file descriptor, or
 * stands for a process that calls prctl() without one. A *target* is a process
 * that some session looks at. A *link* joins the two, and is the unit of trust:
 * it is made after a ptrace check, and ends when the target exits or the check
 * would no longer pass. A *watch* belongs to a link, and is a variable together
 * with a *condition*.
 *
 * Data flows one way:
 *
 *   page cache --> sampler --> trigger --> request --> snapshot --> record
 *   _pages.c       _sampler.c  _trigger.c  _request.c  _snapshot.c  _record.c
 *                  _exact.c    _cond.c     _cpus.c     _probe.c
 *
 * One hard hrtimer takes the *samples*, through pages that are cached without a
 * reference and dropped by an MMU notifier. When a condition becomes true, the
 * watch *triggers*: still in the interrupt, its value is latched and every CPU
 * is asked what it is running. A real-time thread then adds the tasks that are
 * off the CPU, which completes the *snapshot*. The result is one binary
 * *record*. It goes to the session's descriptor (_session.c); /proc/varwatch
 * and the kernel log (_report.c) are renderings of it. Names, debug information
 * and unwinding of user stacks are left to user space.
 *
 * Every stage is bounded. The timer does a fixed amount of work per interrupt;
 * it and both threads (_workers.c) keep to a CPU budget, and stretch intervals
 * rather than exceed it; and what does not fit into a record, or a record that
 * does not fit into its session, is counted.
 *
 * Locks, outermost first
 *
 *   session->read_mutex
 *   varwatch_mutex	Which objects exist, and publishing. It inherits priority,
 *			as the snapshot thread and a target's fork and exit take
 *			it. It is never held while waiting for a target, which
 *			means: for its mmap_lock, or for a page fault.
 *   resolver_mutex	The page that is being looked up.
 *   space->lock	Invalidations of one address space.
 *   varwatch_lock	Raw. All that the timer touches.
 *
 * This file is the prctl. Documentation/dev-tools/varwatch.rst describes it.
 */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "varwatch/internal.h"

DEFINE_RT_MUTEX(varwatch_mutex);
DEFINE_RAW_SPINLOCK(varwatch_lock);

#define FEATURES ((IS_ENABLED(CONFIG_VARWATCH_THREADS) ? VARWATCH_HAS_THREADS : 0) | \
		  (IS_ENABLED(CONFIG_VARWATCH_EXACT) ? VARWATCH_HAS_EXACT : 0) | \
		  (IS_ENABLED(CONFIG_VARWATCH_STACK) ? VARWATCH_HAS_STACK : 0))

#define FOLLOW_FLAGS (VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD | \
		      VARWATCH_FOLLOW_CHILDREN | VARWATCH_FOLLOW_STACKS)

#define DEFAULT_HOLD_NS		(10ULL * NSEC_PER_SEC)

/* These are the sums of the fields: no ABI has a hole in which to differ or leak. */
static_assert(sizeof(struct varwatch_attr) == 272);
static_assert(sizeof(struct varwatch_session_attr) == 16);
static_assert(sizeof(struct varwatch_status) == 88);
static_assert(sizeof(struct varwatch_totals) == 64);
static_assert(sizeof(struct varwatch_follow) == 16);
static_assert(sizeof(struct varwatch_stack_limit) == 16);
static_assert(sizeof(struct varwatch_record) == 40);
static_assert(sizeof(struct varwatch_section) == 8);
static_assert(sizeof(struct varwatch_system) == 40);
static_assert(sizeof(struct varwatch_hit) == 72);
static_assert(sizeof(struct varwatch_task) == 48);
static_assert(sizeof(struct varwatch_regs) == 24);
static_assert(sizeof(struct varwatch_memory) == 16);
static_assert(sizeof(struct varwatch_mapping) == 72);
static_assert(sizeof(struct varwatch_state) == 8);
static_assert(sizeof(struct varwatch_thread) == 40);
static_assert(sizeof(struct varwatch_stack) == 104);
/* Other structs contain this one, so it cannot grow. */
static_assert(sizeof(struct varwatch_counts) == 40);
static_assert(VARWATCH_COMM_LEN == TASK_COMM_LEN);

union argument {
	unsigned long number;
	struct varwatch_session_attr session;
	struct varwatch_attr watch;
	struct varwatch_status status;
	struct varwatch_totals totals;
	struct varwatch_follow follow;
	struct varwatch_stack stack;
	struct varwatch_stack_limit limit;
};

#define ARG_NUMBER	BIT(0)	/* else, without a size, it is 0 */
#define ARG_IN		BIT(1)
#define ARG_OUT		BIT(2)
#define NO_SESSION	BIT(3)
#define NEEDS_FD	BIT(4)
#define STARTS		BIT(5)	/* sets something up, so the sysctl has a say */

#define SIZES(NAME, name) \
	.first_size = VARWATCH_##NAME##_SIZE_VER0, .size = sizeof(struct varwatch_##name)

static const struct operation {
	u8 flags;
	u8 feature;
	u16 first_size;
	u16 size;
} operations[] = {
	[VARWATCH_VERSION]	= { NO_SESSION },
	[VARWATCH_FEATURES]	= { NO_SESSION },
	[VARWATCH_OPEN]		= { ARG_IN | NO_SESSION | STARTS,
				    SIZES(SESSION_ATTR, session_attr) },
	[VARWATCH_ADD]		= { ARG_IN | STARTS, SIZES(ATTR, attr) },
	[VARWATCH_REMOVE]	= { ARG_NUMBER },
	[VARWATCH_REMOVE_ALL]	= { 0 },
	[VARWATCH_STATUS]	= { ARG_IN | ARG_OUT, SIZES(STATUS, status) },
	[VARWATCH_TOTALS]	= { ARG_OUT, SIZES(TOTALS, totals) },
	[VARWATCH_SNAPSHOT]	= { ARG_NUMBER | NEEDS_FD | STARTS },
	[VARWATCH_FOLLOW]	= { ARG_IN | NEEDS_FD | STARTS, SIZES(FOLLOW, follow) },
	[VARWATCH_RELEASE]	= { ARG_NUMBER | NEEDS_FD, VARWATCH_HAS_THREADS },
	[VARWATCH_STACK_INFO]	= { ARG_IN | ARG_OUT | NO_SESSION, VARWATCH_HAS_STACK,
				    SIZES(STACK, stack) },
	[VARWATCH_STACK_LIMIT]	= { ARG_IN | STARTS, VARWATCH_HAS_STACK,
				    SIZES(STACK_LIMIT, stack_limit) },
};

/* The reverse of copy_struct_from_user(): cuts @from short, or pads it with zeros. */
static int put_struct(void __user *to, size_t to_size, const void *from, size_t from_size)
{
	size_t size = min(to_size, from_size);

	return copy_to_user(to, from, size) || clear_user(to + size, to_size - size) ? -EFAULT : 0;
}

/* Waits for the records that @link still owes. Drops varwatch_mutex meanwhile. */
static void put_and_flush(struct varwatch_link *link)
{
	varwatch_link_flush(link);
	varwatch_link_put(link);
}

static int remove_watch(struct varwatch_session *session, u32 id)
{
	struct varwatch_watch *watch = xa_load(&session->watches, id);
	struct varwatch_link *link;

	if (!watch)
		return -ENOENT;

	link = watch->link;
	refcount_inc(&link->refs);
	varwatch_watch_remove(watch);
	put_and_flush(link);
	return 0;
}

static void remove_all(struct varwatch_session *session)
{
	struct varwatch_link *link, *prev = NULL;

	varwatch_watch_remove_all(session, NULL);

	/* A link stays on the list for as long as it is referenced. */
	list_for_each_entry(link, &session->links, session_node) {
		refcount_inc(&link->refs);
		if (prev)
			put_and_flush(prev);
		prev = link;
	}
	if (prev)
		put_and_flush(prev);
}

static int get_status(struct varwatch_session *session, struct varwatch_status *status)
{
	u32 len = status->history ? min_t(u32, status->nr_history, VARWATCH_MAX_HISTORY) : 0;
	u32 stride = status->sample_size ?: VARWATCH_SAMPLE_SIZE_VER0, i;
	void __user *to = u64_to_user_ptr(status->history);
	struct varwatch_sample *samples;
	struct varwatch_watch *watch;
	int err;

	if (stride < VARWATCH_SAMPLE_SIZE_VER0)
		return -EINVAL;
	if (stride > PAGE_SIZE)
		return -E2BIG;
	if (status->history != (uintptr_t)status->history)
		return -EFAULT;

	samples = kvmalloc_array(len, sizeof(*samples), VARWATCH_GFP);
	if (!samples)
		return -ENOMEM;

	varwatch_enter();
	watch = xa_load(&session->watches, status->id);
	if (watch) {
		varwatch_watch_status(watch, status);
		status->nr_history = varwatch_history_read(watch, samples, len, U64_MAX);
	}
	varwatch_leave();

	err = watch ? 0 : -ENOENT;
	for (i = 0; !err && i < status->nr_history; i++)
		err = put_struct(to + i * stride, stride, &samples[i], sizeof(*samples));
	kvfree(samples);
	return err;
}

static void get_totals(struct varwatch_session *session, struct varwatch_totals *totals)
{
	struct varwatch_watch *watch;
	unsigned long id;

	totals->counts = session->past;
	totals->lost = session->lost;
	totals->lost_triggers = session->lost_triggers;
	xa_for_each(&session->watches, id, watch) {
		varwatch_watch_add_counts(watch, &totals->counts);
		totals->watches++;
		cond_resched();
	}
}

static int set_follow(struct varwatch_link *link, const void *arg)
{
	const struct varwatch_follow *attr = arg;

	varwatch_link_follow(link, attr->flags, attr->hold_ns ?: DEFAULT_HOLD_NS);
	varwatch_threads_list(link);
	return 0;
}

static int follow(struct varwatch_session *session, const struct varwatch_follow *attr)
{
	u32 flags = attr->flags;

	if ((flags & ~FOLLOW_FLAGS) || flags == VARWATCH_FOLLOW_CHILDREN ||
	    ((flags & VARWATCH_FOLLOW_HOLD) && !(flags & VARWATCH_FOLLOW_THREADS)))
		return -EINVAL;
	if (attr->hold_ns > VARWATCH_MAX_TIME_NS)
		return -ERANGE;
	if (((flags & VARWATCH_FOLLOW_THREADS) && !(FEATURES & VARWATCH_HAS_THREADS)) ||
	    ((flags & VARWATCH_FOLLOW_STACKS) && !(FEATURES & VARWATCH_HAS_STACK)) || !FEATURES)
		return -EOPNOTSUPP;

	return varwatch_with_link(session, attr->pid, set_follow, attr);
}

static int release(struct varwatch_session *session, pid_t tid)
{
	struct varwatch_link *link;

	list_for_each_entry(link, &session->links, session_node)
		if (varwatch_threads_release(link, tid) && tid)
			return 0;
	return tid ? -ENOENT : 0;
}

static int session_operation(struct varwatch_session *session, unsigned long op,
			     union argument *arg)
{
	int ret = 0;

	switch (op) {
	case VARWATCH_ADD:
		return varwatch_watch_add(session, &arg->watch);
	case VARWATCH_STATUS:
		return get_status(session, &arg->status);
	case VARWATCH_SNAPSHOT:
		return varwatch_with_link(session, arg->number, varwatch_request_snapshot, NULL);
	case VARWATCH_FOLLOW:
		return follow(session, &arg->follow);
	case VARWATCH_STACK_LIMIT:
		return varwatch_with_link(session, arg->limit.pid, varwatch_stack_set_limit, arg);
	}

	varwatch_enter();
	if (op == VARWATCH_REMOVE)
		ret = remove_watch(session, arg->number);
	else if (op == VARWATCH_REMOVE_ALL)
		remove_all(session);
	else if (op == VARWATCH_TOTALS)
		get_totals(session, &arg->totals);
	else
		ret = release(session, arg->number);
	varwatch_leave();
	return ret;
}

static int operation(unsigned long op, union argument *arg, unsigned long fd)
{
	struct varwatch_session *session;
	int ret;

	switch (op) {
	case VARWATCH_VERSION:
		return VARWATCH_ABI_VERSION;
	case VARWATCH_FEATURES:
		return FEATURES;
	case VARWATCH_OPEN:
		return varwatch_session_open(&arg->session);
	case VARWATCH_STACK_INFO:
		return varwatch_stack_info(&arg->stack);
	}

	session = varwatch_session_get(fd, operations[op].flags & STARTS);
	if (IS_ERR(session))
		return PTR_ERR(session);

	/* A process that has never added anything is answered as an empty session. */
	if (!session)
		return op == VARWATCH_REMOVE || op == VARWATCH_STATUS ? -ENOENT : 0;

	ret = session_operation(session, op, arg);

	varwatch_enter();
	varwatch_session_put(session);
	varwatch_leave();
	return ret;
}

/**
 * varwatch_prctl - prctl(PR_SET_VARWATCH)
 * @op: VARWATCH_ADD and so on
 * @arg: a pointer or a number, as @op demands
 * @size: of what @arg points to, or 0
 * @fd: a session, or 0 for the calling process
 *
 * Return: a version, descriptor or id as @op demands, otherwise 0; or
 * * %-EINVAL	- an unknown operation, flag or type, or fields that do not go together
 * * %-E2BIG	- @size is too large, or a field that this kernel lacks is set
 * * %-EFAULT	- a bad pointer, or no memory at the variable's address
 * * %-EDOM	- the variable is not aligned to its size
 * * %-EACCES	- the variable's mapping cannot be read
 * * %-ENODEV	- the variable is in device memory or secret memory
 * * %-ERANGE	- a time, history or buffer is too long, or a buffer too short
 * * %-ENAMETOOLONG - the name has no end
 * * %-ESRCH	- no such process or thread
 * * %-ENOENT	- no such watch, or the thread is not held
 * * %-EBADF	- @fd is not a session
 * * %-EPERM	- no right to the process, to a flag, or to varwatch at all
 * * %-EDQUOT	- over the user's quota
 * * %-ENOSPC	- over the system's limit
 * * %-EBUSY	- no debug register is free, or too many snapshots are waiting
 * * %-EOPNOTSUPP - this kernel or CPU cannot do it
 * * %-ENOMEM, %-EMFILE, %-EINTR - as usual
 */
long varwatch_prctl(unsigned long op, unsigned long arg, unsigned long size, unsigned long fd)
{
	void __user *user = (void __user *)arg;
	const struct operation *how;
	union argument copy;
	int ret;

	if (op >= ARRAY_SIZE(operations))
		return -EINVAL;
	op = array_index_nospec(op, ARRAY_SIZE(operations));
	how = &operations[op];

	if (how->size ? size < how->first_size :
			size || arg > (how->flags & ARG_NUMBER ? INT_MAX : 0))
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	if (how->flags & (fd ? NO_SESSION : NEEDS_FD))
		return -EBADF;
	if (how->feature & ~FEATURES)
		return -EOPNOTSUPP;
	if ((how->flags & STARTS) && !READ_ONCE(varwatch_sysctls.unprivileged) &&
	    !varwatch_privileged())
		return -EPERM;

	memset(&copy, 0, sizeof(copy));
	if (how->flags & ARG_NUMBER)
		copy.number = arg;
	if (how->flags & ARG_IN) {
		ret = copy_struct_from_user(&copy, how->size, user, size);
		if (ret)
			return ret;
	}

	ret = operation(op, &copy, fd);
	if (ret < 0 || !(how->flags & ARG_OUT))
		return ret;
	return put_struct(user, size, &copy, how->size) ?: ret;
}
