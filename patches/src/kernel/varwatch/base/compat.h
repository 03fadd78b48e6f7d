/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between the kernels from 5.10 on, in the order of the releases
 * that brought each change. compat_v5.h has the releases before 6.0, and compat.c
 * what is too long for a header.
 *
 * A helper that point releases may have gained is replaced in all of that line, by
 * a macro. Vendors backport as they please, so a tree's SUBLEVEL does not say whether
 * it is there. The headers that could declare such a helper are included first.
 */
#ifndef _VARWATCH_BASE_COMPAT_H
#define _VARWATCH_BASE_COMPAT_H

#include <linux/freezer.h>
#include <linux/fs.h>
#include <linux/highmem.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kallsyms.h>
#include <linux/kthread.h>
#include <linux/llist.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/coredump.h>
#include <linux/sched/isolation.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/swap.h>
#include <linux/swapops.h>
#include <linux/sysctl.h>
#include <linux/task_work.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#ifdef LINUX_VERSION_MAJOR
#define VARWATCH_LINUX		(LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL)
#else
#define VARWATCH_LINUX		510	/* those two came with 5.12 */
#endif
#define VARWATCH_SINCE(major, minor)	((major) * 100 + (minor) <= VARWATCH_LINUX)

#include "compat_v5.h"

/*
 * Whether the process ends with the caller, which is in do_exit(@code) and still counts
 * as live. If so, its status is in group_exit_code.
 */
static inline bool varwatch_ends_process(int code)
{
	struct signal_struct *signal = current->signal;

	if (READ_ONCE(signal->flags) & SIGNAL_GROUP_EXIT)
		return true;
	if (VARWATCH_SINCE(6, 0) || atomic_read(&signal->live) > 1)
		return false;

	/* The last thread set neither. Without the flag, wait() takes the leader's status. */
	WRITE_ONCE(signal->group_exit_code,
		   thread_group_leader(current) ? code : current->group_leader->exit_code);
	return true;
}

#if VARWATCH_SINCE(6, 1)
#define varwatch_task_state		varwatch_raw_state

/* For a caller whose state has TASK_FREEZABLE */
#define varwatch_sleep_until(deadline)	schedule_hrtimeout(deadline, HRTIMER_MODE_ABS)
#else
/* The freezer had flags in place of states, and a sleeper told it so before and after. */
#define TASK_FREEZABLE	0
#define TASK_FROZEN	0x8000

static inline unsigned int varwatch_task_state(struct task_struct *task)
{
	unsigned int state = varwatch_raw_state(task);

	if (state && (frozen(task) || (freezing(task) && freezer_should_skip(task))))
		return TASK_FROZEN;
	return state;
}

#define varwatch_sleep_until(deadline) \
	freezable_schedule_hrtimeout_range(deadline, 0, HRTIMER_MODE_ABS)

/* Always freezable. If its state is constant, ___wait_event() expects one of the usual two. */
#undef wait_event_state
#define wait_event_state(queue, condition, state) ({					\
	unsigned int __hidden = (state);						\
											\
	OPTIMIZER_HIDE_VAR(__hidden);							\
	___wait_event(queue, condition, __hidden, 0, 0, freezable_schedule_unsafe());	\
})

#define VMA_ITERATOR(next, mm, addr)	struct vm_area_struct *(next) = find_vma(mm, addr)
#define for_each_vma(next, vma)		for (; ((vma) = varwatch_vma_next(&(next)));)

static inline struct vm_area_struct *varwatch_vma_next(struct vm_area_struct **next)
{
	struct vm_area_struct *vma = *next;

	if (vma)
		*next = vma->vm_next;
	return vma;
}
#endif

#if !VARWATCH_SINCE(6, 4)
#define cpu_is_isolated		varwatch_cpu_is_isolated

static inline bool varwatch_cpu_is_isolated(int cpu)
{
	return !housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) ||
	       !housekeeping_test_cpu(cpu, HK_TYPE_TICK);
}
#endif

#if VARWATCH_SINCE(6, 5)
#define varwatch_gup(mm, addr, page, locked) \
	get_user_pages_remote(mm, addr, 1, 0, page, locked)

#define varwatch_show_value	kallsyms_show_value
#else
#define varwatch_gup(mm, addr, page, locked) \
	get_user_pages_remote(mm, addr, 1, 0, page, NULL, locked)

/* Without kallsyms the answer is always no, which would leave stacks blank. */
static inline bool varwatch_show_value(const struct cred *cred)
{
	return IS_ENABLED(CONFIG_KALLSYMS) ? kallsyms_show_value(cred) : kptr_restrict < 2;
}
#endif

/* MIPS: whether the kernel's cache lines of a page are still to be written back */
#if VARWATCH_SINCE(6, 6)
#define varwatch_dcache_is_dirty(page)	folio_test_dcache_dirty(page_folio(page))
#else
#define varwatch_dcache_is_dirty(page)	test_bit(PG_dcache_dirty, &(page)->flags)
#endif

#if !VARWATCH_SINCE(6, 7)
#define file_user_path(file)	(&(file)->f_path)
#endif

#if VARWATCH_SINCE(6, 11)
#define VARWATCH_CTL_CONST	const
#define VARWATCH_CTL_END
#else
#define VARWATCH_CTL_CONST
#define VARWATCH_CTL_END	{ }
#define task_work_cancel	varwatch_task_work_cancel

bool varwatch_task_work_cancel(struct task_struct *task, struct callback_head *work);
#endif

#if VARWATCH_SINCE(6, 12)
static inline struct page *varwatch_follow_page(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page;

	if (get_user_pages_remote(vma->vm_mm, addr, 1, FOLL_NOFAULT, &page, NULL) != 1)
		return NULL;
	return page;
}
#else
#define task_is_runnable(task)	READ_ONCE((task)->on_rq)
#define build_id_parse_nofault	build_id_parse

/*
 * get_user_pages() would fault a HugeTLB page in, in spite of FOLL_NOFAULT.
 * Without FOLL_FORCE this would pass over a page that NUMA balancing has marked.
 * It overrides no protection, as the caller has checked VM_READ.
 */
static inline struct page *varwatch_follow_page(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page = follow_page(vma, addr, FOLL_GET | FOLL_FORCE);

	return IS_ERR(page) ? NULL : page;
}
#endif

#if !VARWATCH_SINCE(6, 13)
#define hrtimer_setup		varwatch_hrtimer_setup

static inline void varwatch_hrtimer_setup(struct hrtimer *timer,
					  enum hrtimer_restart (*function)(struct hrtimer *),
					  clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* For a caller under the scheduler's locks, where KASAN must not allocate */
static inline int varwatch_task_work_add_atomic(struct task_struct *task,
						struct callback_head *work)
{
#if VARWATCH_SINCE(6, 14) || !VARWATCH_SINCE(5, 13)
	return task_work_add(task, work, TWA_RESUME);
#elif VARWATCH_SINCE(6, 12)
	return task_work_add(task, work, TWA_RESUME | TWAF_NO_ALLOC);
#else
	return IS_ENABLED(CONFIG_KASAN_GENERIC) ? -EBUSY : task_work_add(task, work, TWA_RESUME);
#endif
}

/* Lets a worker that has just been created run, on @cpus. */
static inline void varwatch_run_worker(struct kthread_worker *worker, const struct cpumask *cpus)
{
#if VARWATCH_SINCE(6, 14)
	kthread_affine_preferred(worker->task, cpus);
	wake_up_process(worker->task);
#else
	set_cpus_allowed_ptr(worker->task, cpus);
#endif
}

/* The arguments of a probe of sched_process_exit */
#if VARWATCH_SINCE(6, 16)
#define VARWATCH_EXIT_PROTO	TP_PROTO(struct task_struct *task, bool group_dead)
#else
#define VARWATCH_EXIT_PROTO	TP_PROTO(struct task_struct *task)
#endif

#if VARWATCH_SINCE(6, 17)
#define system_unbound_wq	system_dfl_wq
#endif

/* Whether a pte has no contents, in memory or in swap. A marker, as of a guard page, has none. */
#if VARWATCH_SINCE(6, 19)
#include <linux/leafops.h>

static inline bool varwatch_pte_is_empty(pte_t pte)
{
	return pte_none(pte) || pte_is_marker(pte);
}
#elif VARWATCH_SINCE(5, 19)
#define varwatch_pte_is_empty	pte_none_mostly
#else
#define varwatch_pte_is_empty	pte_none
#endif

/* What the notifiers' *_young() return, and the arguments of a probe of hrtimer_expire_entry */
#if VARWATCH_SINCE(7, 1)
#define VARWATCH_YOUNG			bool
#define VARWATCH_HRTIMER_PROTO		TP_PROTO(struct hrtimer *timer, ktime_t now)
#define hrtimer_is_hres_active		varwatch_hrtimer_is_hres_active

static inline bool varwatch_hrtimer_is_hres_active(struct hrtimer *timer)
{
	return hrtimer_highres_enabled();
}
#else
#define VARWATCH_YOUNG			int
#define VARWATCH_HRTIMER_PROTO		TP_PROTO(struct hrtimer *timer, ktime_t *now)
#endif

/*
 * Where CAP_SYS_PTRACE is needed to look into the memory of @task; NULL if that is
 * dumpable. @task has an mm, and is the caller or is held with task_lock().
 */
#if VARWATCH_SINCE(7, 2)
#include <linux/sched/exec_state.h>

static inline struct user_namespace *varwatch_task_ptrace_ns(struct task_struct *task)
{
	struct task_exec_state *state;

	state = rcu_dereference_protected(task->exec_state,
					  task == current || lockdep_is_held(&task->alloc_lock));
	return READ_ONCE(state->dumpable) == TASK_DUMPABLE_OWNER ? NULL : state->user_ns;
}
#else
static inline struct user_namespace *varwatch_task_ptrace_ns(struct task_struct *task)
{
	return get_dumpable(task->mm) == SUID_DUMP_USER ? NULL : task->mm->user_ns;
}
#endif

#endif /* _VARWATCH_BASE_COMPAT_H */
