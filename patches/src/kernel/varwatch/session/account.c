// SPDX-License-Identifier: GPL-2.0
/* varwatch: who may see what, how much a user may have, and the sysctls that say so. */
#include <linux/cred.h>
#include <linux/sched/coredump.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/sysctl.h>

#include "../internal.h"

struct varwatch_sysctls varwatch_sysctls __read_mostly = {
	.min_interval_ns = 10 * NSEC_PER_USEC,
	.min_user_interval_ns = NSEC_PER_MSEC,
	.cpu_budget_percent = 25,
	.max_watches = 262144,
	.max_intervals = 256,
	.max_user = {
		[VARWATCH_USE_WATCHES] = 1024,
		[VARWATCH_USE_INTERVALS] = 16,
		[VARWATCH_USE_KB] = 16384,
	},
	.unprivileged = 1,
	.thread_priority = MAX_RT_PRIO - 2,
	.exact_max_rate = 20000,
};

static LIST_HEAD(accounts);

/* KiB in watches and buffers, without privilege and with it */
static atomic_long_t reserved_kb[2];

/* Mostly asked to choose a mode, where a "no" is no denial to audit. */
bool varwatch_privileged(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/* What the caller may be shown: VARWATCH_VIEW_* */
u8 varwatch_current_view(void)
{
	u8 view = VARWATCH_VIEW_TASKS;

	if (!varwatch_privileged())
		return 0;
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE))
		view |= VARWATCH_VIEW_MEMORY;
	if (varwatch_show_value(current_cred()) && !security_locked_down(LOCKDOWN_PERF))
		view |= VARWATCH_VIEW_ADDRS;
	return view;
}

/* Where CAP_SYS_PTRACE is needed to look into @mm; NULL if it is dumpable */
struct user_namespace *varwatch_ptrace_ns(struct mm_struct *mm)
{
	return get_dumpable(mm) == SUID_DUMP_USER ? NULL : mm->user_ns;
}

bool varwatch_may_ptrace_in(const struct cred *cred, struct user_namespace *ns)
{
	return !security_capable(cred, ns, CAP_SYS_PTRACE, CAP_OPT_NOAUDIT);
}

/**
 * varwatch_may_inspect - ptrace_may_access(), for parties that need not be present
 * @cred: of the one who wants to look
 * @target: of the process
 * @ptrace_ns: varwatch_ptrace_ns() of its memory
 *
 * This only ever narrows a right that ptrace_may_access() has granted, with the
 * security modules' say, which cannot be asked on behalf of another task.
 *
 * Return: true if ids, capabilities and dumpability allow it.
 */
bool varwatch_may_inspect(const struct cred *cred, const struct cred *target,
			  struct user_namespace *ptrace_ns)
{
	if (ptrace_ns && !varwatch_may_ptrace_in(cred, ptrace_ns))
		return false;

	if (uid_eq(cred->uid, target->uid) && uid_eq(cred->uid, target->euid) &&
	    uid_eq(cred->uid, target->suid) && gid_eq(cred->gid, target->gid) &&
	    gid_eq(cred->gid, target->egid) && gid_eq(cred->gid, target->sgid) &&
	    cred->user_ns == target->user_ns &&
	    cap_issubset(target->cap_permitted, cred->cap_permitted))
		return true;

	return varwatch_may_ptrace_in(cred, target->user_ns);
}

struct varwatch_account *varwatch_account_get(kuid_t uid, bool privileged)
{
	struct varwatch_account *account;

	lockdep_assert_held(&varwatch_mutex);

	list_for_each_entry(account, &accounts, node)
		if (uid_eq(account->uid, uid) && account->privileged == privileged)
			goto found;

	account = kzalloc(sizeof(*account), VARWATCH_GFP);
	if (!account)
		return NULL;
	account->uid = uid;
	account->privileged = privileged;
	INIT_LIST_HEAD(&account->groups);
	INIT_LIST_HEAD(&account->sampler_node);
	INIT_LIST_HEAD(&account->waiting);
	INIT_LIST_HEAD(&account->queue_node);
	list_add(&account->node, &accounts);
found:
	account->refs++;
	return account;
}

void varwatch_account_put(struct varwatch_account *account)
{
	if (account && !--account->refs) {
		list_del(&account->node);
		kfree(account);
	}
}

int varwatch_charge(struct varwatch_account *account, enum varwatch_resource what,
		    unsigned int amount)
{
	lockdep_assert_held(&varwatch_mutex);

	if (amount && account->used[what] + amount > READ_ONCE(varwatch_sysctls.max_user[what]))
		return -EDQUOT;
	account->used[what] += amount;
	return 0;
}

/*
 * Called before an allocation whose size or number a user chooses. varwatch holds no
 * more than it leaves available, or the next allocation of the watched program could
 * be the one that invokes the OOM killer.
 */
int varwatch_reserve(bool privileged, unsigned int kb)
{
	long held = atomic_long_add_return(kb, &reserved_kb[privileged]);

	if (held + kb <= si_mem_available() << (PAGE_SHIFT - 10))
		return 0;
	varwatch_unreserve(privileged, kb);
	return -ENOMEM;
}

void varwatch_unreserve(bool privileged, unsigned int kb)
{
	atomic_long_sub(kb, &reserved_kb[privileged]);
}

#ifdef CONFIG_SYSCTL
static const unsigned int shortest_interval = 2 * NSEC_PER_USEC;
static const unsigned int longest_floor = NSEC_PER_SEC;
static const unsigned int most_percent = 50;
static const unsigned int most_intervals = 1024;
static const unsigned int most_priority = MAX_RT_PRIO - 1;

static int set_priority(VARWATCH_CTL_CONST struct ctl_table *table, int write, void *buffer,
			size_t *len, loff_t *pos)
{
	int err = proc_douintvec_minmax(table, write, buffer, len, pos);

	if (write && !err)
		varwatch_workers_retune();
	return err;
}

#define KNOB(name, field, handler, min, max) {		\
	.procname	= name,				\
	.data		= &varwatch_sysctls.field,	\
	.maxlen		= sizeof(unsigned int),		\
	.mode		= 0644,				\
	.proc_handler	= handler,			\
	.extra1		= (void *)(min),		\
	.extra2		= (void *)(max),		\
}

#define NUMBER(name, field, min, max)	KNOB(name, field, proc_douintvec_minmax, min, max)

static struct ctl_table knobs[] = {
	NUMBER("min_interval_ns", min_interval_ns, &shortest_interval, &longest_floor),
	NUMBER("min_user_interval_ns", min_user_interval_ns, &shortest_interval, &longest_floor),
	NUMBER("cpu_budget_percent", cpu_budget_percent, SYSCTL_ONE, &most_percent),
	NUMBER("max_watches", max_watches, SYSCTL_ZERO, SYSCTL_INT_MAX),
	NUMBER("max_intervals", max_intervals, SYSCTL_ZERO, &most_intervals),
	NUMBER("max_user_watches", max_user[VARWATCH_USE_WATCHES], SYSCTL_ZERO, SYSCTL_INT_MAX),
	NUMBER("max_user_intervals", max_user[VARWATCH_USE_INTERVALS], SYSCTL_ZERO,
	       &most_intervals),
	NUMBER("max_user_kb", max_user[VARWATCH_USE_KB], SYSCTL_ZERO, SYSCTL_INT_MAX),
	NUMBER("unprivileged", unprivileged, SYSCTL_ZERO, SYSCTL_ONE),
	KNOB("thread_priority", thread_priority, set_priority, SYSCTL_ONE, &most_priority),
#ifdef CONFIG_VARWATCH_EXACT
	NUMBER("exact_max_rate", exact_max_rate, SYSCTL_ONE, SYSCTL_INT_MAX),
#endif
	VARWATCH_CTL_END
};

static int __init varwatch_sysctl_init(void)
{
	register_sysctl_init("kernel/varwatch", knobs);
	return 0;
}
late_initcall(varwatch_sysctl_init);
#endif /* CONFIG_SYSCTL */
