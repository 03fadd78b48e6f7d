// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: watch a program's variables from the kernel, and when one goes
 * wrong, record what every task that matters was doing.
 *
 * When a queue fills or a heartbeat stalls, the cause is usually gone by the
 * time that anybody looks. A monitor in user space is too slow to see it, and
 * is often starved by that very cause. So the kernel samples the variable from
 * a timer, and starts to record in the interrupt that finds it wrong.
 *
 *			Model
 *
 * A *session* owns watches and receives records. It is a file descriptor, or
 * stands for a process that calls prctl() without one. A *target* is a process
 * that some session looks at. A *link* joins the two, and is the unit of trust:
 * it is made after a ptrace check, and ends when the target exits or the check
 * would no longer pass. A *watch* belongs to a link, and is a variable together
 * with a *condition*.
 *
 * One hard hrtimer takes the *samples*. It reads through pages that are cached
 * without a reference, and that an MMU notifier drops before their mapping
 * changes. When a condition becomes true, the watch *triggers*. Still in the
 * interrupt, its value is set aside and every CPU is asked what it is running.
 * A kernel thread then adds the tasks that are off the CPU, which completes the
 * *snapshot*. The result is one binary *record*, which is published to the
 * session. /proc/varwatch and the kernel log are renderings of it. Names, debug
 * information and the unwinding of user stacks are left to user space.
 *
 *			Bounds
 *
 * The timer does a fixed amount of work in one interrupt. It and the threads
 * keep to a CPU budget, and stretch intervals rather than exceed it. Privileged
 * sessions have their own threads and come first for the timer; other users take
 * turns. What does not fit into a record is counted, and so is a record that
 * does not fit into its session.
 *
 *			Layers
 *
 * The code is in kernel/varwatch/. A layer calls only those below it, and is
 * called back through the table in session/service.h.
 *
 *   this file, and those beside the folders:  hooks, the descriptor, /proc, sysctls
 *   watch/  process/  stack/  timeline/       services, unaware of each other
 *   snapshot/                                 requests, and what goes into a record
 *   session/                                  sessions, targets, links, publishing
 *   base/                                     budgets, threads, memory, versions
 *
 *			Locks
 *
 * From the outermost in:
 *
 *   session->read_mutex, add_mutex	Readers of one session; calls that add to it.
 *   target->mutex			All that is set on one process. Its hooks take
 *					it, so it is never held while waiting for that
 *					process's mmap_lock or for a page fault.
 *   session->mutex			Its buffer, its links and its watches by id.
 *   share->mutex, space->mutex		One user's groups in the sampler; the watched
 *					pages of one address space.
 *   space->lock			Raw. Invalidations of that address space.
 *   varwatch_lock			Raw. All that an interrupt touches.
 *
 * The snapshot thread takes the mutexes from target->mutex on, so they inherit
 * priority. The other global locks each guard one list or the timer, and nothing
 * is allocated under them.
 *
 * This file is the prctl. Documentation/dev-tools/varwatch.rst describes it.
 */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "varwatch/session/service.h"
#include "varwatch/top.h"

#define FOLLOW_FLAGS (VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD | \
		      VARWATCH_FOLLOW_CHILDREN | VARWATCH_FOLLOW_STACKS | \
		      VARWATCH_FOLLOW_CRASHES | VARWATCH_FOLLOW_PROCESSES | PROCESS_HOLDS)
#define PROCESS_HOLDS (VARWATCH_FOLLOW_HOLD_FORK | VARWATCH_FOLLOW_HOLD_EXEC | \
		       VARWATCH_FOLLOW_HOLD_LOADED)

/* These are the sums of the fields: no ABI has a hole in which to differ or leak. */
static_assert(sizeof(struct varwatch_attr) == 296);
static_assert(sizeof(struct varwatch_session_attr) == 16);
static_assert(sizeof(struct varwatch_status) == 88);
static_assert(sizeof(struct varwatch_totals) == 64);
static_assert(sizeof(struct varwatch_follow) == 16);
static_assert(sizeof(struct varwatch_stack_limit) == 16);
static_assert(sizeof(struct varwatch_record) == 40);
static_assert(sizeof(struct varwatch_section) == 8);
static_assert(sizeof(struct varwatch_system) == 40);
static_assert(sizeof(struct varwatch_hit) == 88);
static_assert(sizeof(struct varwatch_insn) == 16);
static_assert(sizeof(struct varwatch_value) == 24);
static_assert(sizeof(struct varwatch_wait) == 144);
static_assert(sizeof(struct varwatch_task) == 48);
static_assert(sizeof(struct varwatch_regs) == 24);
static_assert(sizeof(struct varwatch_memory) == 16);
static_assert(sizeof(struct varwatch_mapping) == 72);
static_assert(sizeof(struct varwatch_state) == 8);
static_assert(sizeof(struct varwatch_thread) == 40);
static_assert(sizeof(struct varwatch_stack) == 104);
static_assert(sizeof(struct varwatch_timeline) == 16);
static_assert(sizeof(struct varwatch_timeline_read) == 24);
static_assert(sizeof(struct varwatch_cpu_timeline) == 32);
static_assert(sizeof(struct varwatch_event) == 32);
static_assert(sizeof(struct varwatch_site) == 64);
static_assert(sizeof(struct varwatch_discover) == 88);
static_assert(sizeof(struct varwatch_persist) == 32);
static_assert(sizeof(struct varwatch_process) == 16);
static_assert(sizeof(struct varwatch_crash) == 48);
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
	struct varwatch_timeline timeline;
	struct varwatch_timeline_read timeline_read;
	struct varwatch_discover discover;
	struct varwatch_persist persist;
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
	u16 first_size;
	u16 size;
} operations[VARWATCH_NR_OPERATIONS] = {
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
	[VARWATCH_RELEASE]	= { ARG_NUMBER | NEEDS_FD },
	[VARWATCH_STACK_INFO]	= { ARG_IN | ARG_OUT | NO_SESSION, SIZES(STACK, stack) },
	[VARWATCH_STACK_LIMIT]	= { ARG_IN | STARTS, SIZES(STACK_LIMIT, stack_limit) },
	[VARWATCH_TIMELINE]	= { ARG_IN | NEEDS_FD | STARTS, SIZES(TIMELINE, timeline) },
	[VARWATCH_TIMELINE_READ] = { ARG_IN | NEEDS_FD, SIZES(TIMELINE_READ, timeline_read) },
	[VARWATCH_DISCOVER]	= { ARG_IN | NEEDS_FD | STARTS, SIZES(DISCOVER, discover) },
	[VARWATCH_PERSIST]	= { ARG_IN | NEEDS_FD | STARTS, SIZES(PERSIST, persist) },
};

static int set_follow(struct varwatch_link *link, void *arg)
{
	const struct varwatch_follow *attr = arg;

	varwatch_link_follow(link, attr->flags, attr->hold_ns, true);
	return 0;
}

/* VARWATCH_FOLLOW, which several services share */
static int follow(struct varwatch_session *session, void *arg)
{
	struct varwatch_follow *attr = arg;
	u32 flags = attr->flags, needs = 0;

	if ((flags & ~FOLLOW_FLAGS) || flags == VARWATCH_FOLLOW_CHILDREN ||
	    ((flags & VARWATCH_FOLLOW_HOLD) && !(flags & VARWATCH_FOLLOW_THREADS)) ||
	    ((flags & PROCESS_HOLDS) && !(flags & VARWATCH_FOLLOW_PROCESSES)))
		return -EINVAL;
	if (attr->hold_ns > VARWATCH_MAX_TIME_NS)
		return -ERANGE;

	if (flags & VARWATCH_FOLLOW_THREADS)
		needs |= VARWATCH_HAS_THREADS;
	if (flags & VARWATCH_FOLLOW_STACKS)
		needs |= VARWATCH_HAS_STACK;
	if (flags & VARWATCH_FOLLOW_CRASHES)
		needs |= VARWATCH_HAS_CRASHES;
	if (flags & VARWATCH_FOLLOW_PROCESSES)
		needs |= VARWATCH_HAS_PROCESSES;
	if (needs & ~varwatch_features)
		return -EOPNOTSUPP;

	return varwatch_with_link(session, attr->pid, set_follow, attr);
}

static int get_version(struct varwatch_session *session, void *arg)
{
	return VARWATCH_ABI_VERSION;
}

static int get_features(struct varwatch_session *session, void *arg)
{
	return varwatch_features;
}

static int open_session(struct varwatch_session *session, void *arg)
{
	return varwatch_session_open(arg);
}

static struct varwatch_service core __ro_after_init = {
	.operations = {
		[VARWATCH_VERSION]	= get_version,
		[VARWATCH_FEATURES]	= get_features,
		[VARWATCH_OPEN]		= open_session,
		[VARWATCH_FOLLOW]	= follow,
	},
};

static int __init varwatch_init(void)
{
	return varwatch_service_register(&core);
}
subsys_initcall(varwatch_init);

/* Returns NULL if the service that has @op is not built in. */
static struct varwatch_service *find_service(unsigned long op)
{
	struct varwatch_service *service;

	list_for_each_entry(service, &varwatch_services, node)
		if (service->operations[op])
			return service;
	return NULL;
}

static int run(struct varwatch_service *service, unsigned long op, void *arg, unsigned long fd)
{
	struct varwatch_session *session;
	int ret;

	if (operations[op].flags & NO_SESSION)
		return service->operations[op](NULL, arg);

	session = fd ? varwatch_session_of_fd(fd) :
		       varwatch_own_session(operations[op].flags & STARTS);
	if (IS_ERR(session))
		return PTR_ERR(session);

	/* A process that has never added anything is answered as an empty session. */
	if (!session)
		return op == VARWATCH_REMOVE || op == VARWATCH_STATUS ? -ENOENT : 0;

	ret = service->operations[op](session, arg);
	varwatch_session_put(session);
	return ret;
}

/**
 * varwatch_prctl - prctl(PR_SET_VARWATCH)
 * @op: VARWATCH_ADD and so on
 * @arg: a pointer or a number, as @op demands
 * @size: of what @arg points to, or 0
 * @fd: a session, or 0 for the calling process
 *
 * Return: a version, descriptor or id as @op demands, otherwise 0; or one of the
 * errors that Documentation/dev-tools/varwatch.rst lists.
 */
long varwatch_prctl(unsigned long op, unsigned long arg, unsigned long size, unsigned long fd)
{
	void __user *user = (void __user *)arg;
	struct varwatch_service *service;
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
	service = find_service(op);
	if (!service)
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

	ret = run(service, op, &copy, fd);
	if (ret < 0 || !(how->flags & ARG_OUT))
		return ret;
	return varwatch_put_struct(user, size, &copy, how->size) ?: ret;
}
