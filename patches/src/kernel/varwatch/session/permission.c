// SPDX-License-Identifier: GPL-2.0
/* varwatch: who may see what. */
#include <linux/cred.h>
#include <linux/oom.h>
#include <linux/security.h>
#include <linux/user_namespace.h>

#include "session.h"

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

bool varwatch_may_ptrace_in(const struct cred *cred, struct user_namespace *ns)
{
	return !security_capable(cred, ns, CAP_SYS_PTRACE, CAP_OPT_NOAUDIT);
}

/**
 * varwatch_may_inspect - ptrace_may_access(), for parties that need not be present
 * @cred: of the one who wants to look
 * @target: of the process
 * @ptrace_ns: its varwatch_task_ptrace_ns()
 *
 * ptrace_may_access() judges only the current task. But a right is revoked by the target,
 * as it changes its credentials, and then only the watcher's saved ones are at hand.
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

/* What varwatch_may_inspect() needs to know of @target; both come referenced. */
const struct cred *varwatch_target_cred(struct varwatch_target *target,
					struct user_namespace **ptrace_ns)
{
	struct task_struct *thread = find_lock_task_mm(target->task);
	const struct cred *cred = get_task_cred(thread ?: target->task);

	/* As in ptrace_may_access(). Pairs with the barrier in commit_creds(). */
	smp_rmb();
	*ptrace_ns = thread ? varwatch_task_ptrace_ns(thread) : &init_user_ns;
	/* Without CONFIG_USER_NS, this turns NULL into the initial one. */
	if (*ptrace_ns)
		*ptrace_ns = get_user_ns(*ptrace_ns);
	if (thread) {
		__acquire(&thread->alloc_lock);	/* find_lock_task_mm() has */
		task_unlock(thread);
	}
	return cred;
}
