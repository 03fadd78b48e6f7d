// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the record of a process that dies of a signal.
 *
 * A signal that dumps core is seen before the other threads are killed, and the thread
 * that got it waits for the snapshot. SIGKILL may be meant to free memory at once, so
 * its record has only what is at hand as the first thread exits, and nobody waits.
 */
#include <linux/oom.h>
#include <linux/sched/task_stack.h>
#include <linux/signal.h>
#include <linux/slab.h>

#include "../snapshot/snapshot.h"
#include "process.h"

#define HEAD_BYTES	(sizeof(struct varwatch_record) + sizeof(struct varwatch_section) + \
			 sizeof(struct varwatch_crash))

/**
 * struct fault - the latest that went to a handler; under siglock
 * @thread: that had it; only for comparing
 * @addr: si_addr
 * @signal: si_signo
 * @code: si_code
 */
struct fault {
	struct task_struct *thread;
	unsigned long addr;
	int signal;
	int code;
};

/**
 * struct crash_state - of a target
 * @handled: see there
 * @reported: its death has been; under the target's mutex
 */
struct crash_state {
	struct fault handled;
	bool reported;
};

static struct varwatch_service service;

static struct crash_state *state_of(struct varwatch_target *target)
{
	return varwatch_state(&service, TARGET, target);
}

/* Only the caller's own exec or exit can replace its sighand. */
static spinlock_t *own_siglock(void)
{
	return &rcu_dereference_protected(current->sighand, true)->siglock;
}

/* Whether the CPU raised it, at an address */
static bool is_fault(const kernel_siginfo_t *info)
{
	return sig_kernel_coredump(info->si_signo) && info->si_signo != SIGSYS &&
	       sig_specific_sicodes(info->si_signo) &&
	       info->si_code > SI_USER && info->si_code < SI_KERNEL;
}

static struct fault fault_of(const kernel_siginfo_t *info)
{
	return (struct fault){ current, (unsigned long)info->si_addr, info->si_signo,
			       info->si_code };
}

/* Some runtimes handle faults all the time, so this takes no mutex. */
void __varwatch_signal_handled(const kernel_siginfo_t *info)
{
	struct varwatch_target *target;

	lockdep_assert_held(own_siglock());

	rcu_read_lock();
	target = rcu_dereference(current->signal->varwatch);
	if (target && is_fault(info))
		state_of(target)->handled = fault_of(info);
	rcu_read_unlock();
}

static bool is_from_user(const kernel_siginfo_t *info)
{
	return info->si_code == SI_USER || info->si_code == SI_TKILL || info->si_code == SI_QUEUE;
}

/* A handler gives up by raising its own signal again, or by calling abort() before it returns. */
static bool handler_gave_up(const struct fault *fault, const kernel_siginfo_t *info)
{
	if (fault->thread != current || !is_from_user(info) ||
	    info->si_pid != task_tgid_vnr(current))
		return false;
	return info->si_signo == fault->signal || sigismember(&current->blocked, fault->signal) ||
	       on_sig_stack(user_stack_pointer(task_pt_regs(current)));
}

static void describe_signal(struct varwatch_crash *crash, struct varwatch_target *target,
			    const kernel_siginfo_t *info)
{
	struct fault fault;

	crash->signal = info->si_signo;
	crash->code = info->si_code;

	spin_lock_irq(own_siglock());
	fault = state_of(target)->handled;
	spin_unlock_irq(own_siglock());
	if (is_fault(info))
		fault = fault_of(info);
	else if (handler_gave_up(&fault, info))
		crash->flags |= VARWATCH_CRASH_HANDLED;
	else
		return;

	crash->flags |= VARWATCH_CRASH_FAULT;
	crash->fault_addr = fault.addr;
	crash->fault_signal = fault.signal;
	crash->code = fault.code;
}

/* The room for the record's head and all that the services would add, up to @most */
static u32 head_size(struct varwatch_link *link, u32 most)
{
	struct varwatch_draft wanted = { .size = HEAD_BYTES };

	varwatch_call_services(crash, link, &wanted, NULL);
	return min(wanted.size, most);
}

static struct varwatch_crash *fill(struct varwatch_draft *draft, struct varwatch_link *link,
				   const struct varwatch_crash *common)
{
	struct varwatch_crash *crash = varwatch_add(draft, CRASH, varwatch_crash, 0);

	*crash = *common;
	get_task_comm(crash->comm, current->group_leader);
	varwatch_call_services(crash, link, draft, crash);
	return crash;
}

static void request_record(struct varwatch_link *link, const struct varwatch_crash *common,
			   const kernel_siginfo_t *info, u64 time)
{
	struct varwatch_session *session = link->session;
	struct varwatch_request *request;
	struct varwatch_crash *crash;

	request = varwatch_request_alloc(link, VARWATCH_RECORD_CRASH,
					 head_size(link, session->draft.size / 2),
					 session->user_stack_bytes, time);
	if (IS_ERR(request))
		return;

	crash = fill(&request->head, link, common);
	crash->tid = task_pid_nr_ns(current, session->ns);
	if (is_from_user(info)) {
		rcu_read_lock();
		crash->sender = pid_nr_ns(find_vpid(info->si_pid), session->ns);
		rcu_read_unlock();
	}
	varwatch_request_submit(request, current);
}

void __varwatch_crash(const kernel_siginfo_t *info)
{
	struct varwatch_target *target = varwatch_target_acquire_of(current);
	struct varwatch_crash crash = {};
	u64 time = ktime_get_ns();
	struct varwatch_link *link;

	if (!target)
		return;

	describe_signal(&crash, target, info);
	list_for_each_entry(link, &target->links, target_node)
		if ((link->follow & VARWATCH_FOLLOW_CRASHES) && !state_of(target)->reported)
			request_record(link, &crash, info, time);
	state_of(target)->reported = true;

	/* A second thread that crashes waits too, or it would kill the others. */
	__varwatch_flush(target, TASK_KILLABLE | TASK_NOLOAD);
	varwatch_target_release(target);
}

/* The OOM killer marks its victim only after the signal, but under one task_lock(). */
static bool is_oom_victim(void)
{
	struct mm_struct *mm = varwatch_process_mm(current);

	if (mm)
		mmput(mm);
	return tsk_is_oom_victim(current);
}

static void publish_at_once(struct varwatch_link *link, const struct varwatch_crash *common)
{
	struct varwatch_draft own = { .size = head_size(link, link->session->draft.size) };
	struct varwatch_draft *draft = &own;

	/* With no memory to be had at once, the target's small record still gives the reason. */
	own.record = kvmalloc(own.size, GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (own.record)
		varwatch_draft_begin(draft, VARWATCH_RECORD_CRASH, link, ktime_get_ns());
	else
		draft = varwatch_begin_small(VARWATCH_RECORD_CRASH, link);
	fill(draft, link, common);
	varwatch_publish(link->session, draft->record);
	kvfree(own.record);
}

static void thread_exit(struct varwatch_target *target, int code)
{
	int signal = READ_ONCE(current->signal->group_exit_code) & 0x7f;
	struct varwatch_crash crash = { .signal = signal, .flags = VARWATCH_CRASH_KILLED };
	struct varwatch_link *link;

	if (state_of(target)->reported || !signal ||
	    (signal != SIGKILL && !sig_kernel_coredump(signal)))
		return;

	state_of(target)->reported = true;
	if (is_oom_victim())
		crash.flags |= VARWATCH_CRASH_OOM;
	list_for_each_entry(link, &target->links, target_node)
		if (link->follow & VARWATCH_FOLLOW_CRASHES)
			publish_at_once(link, &crash);
}

static void exec(struct varwatch_target *target)
{
	spin_lock_irq(own_siglock());
	state_of(target)->handled.thread = NULL;
	spin_unlock_irq(own_siglock());
}

static struct varwatch_service service __ro_after_init = {
	.features			= VARWATCH_HAS_CRASHES,
	.state_size[VARWATCH_IN_TARGET]	= sizeof(struct crash_state),
	.on_exec			= exec,
	.on_thread_exit			= thread_exit,
};

static int __init varwatch_crash_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_crash_init);
