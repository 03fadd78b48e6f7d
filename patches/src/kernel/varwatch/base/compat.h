/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between the kernels that one series applies to: every release
 * of 6.1 and of 6.12.
 *
 * A helper that came with a point release is replaced in all of that line. Vendors
 * backport as they please, so a tree's SUBLEVEL does not say whether it is there.
 */
#ifndef _VARWATCH_BASE_COMPAT_H
#define _VARWATCH_BASE_COMPAT_H

#include <linux/buildid.h>
#include <linux/fs.h>
#include <linux/kallsyms.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sched/isolation.h>
#include <linux/task_work.h>
#include <linux/version.h>

#if LINUX_VERSION_MAJOR > 6 || LINUX_VERSION_PATCHLEVEL >= 12

#define VARWATCH_CTL_CONST	const
#define VARWATCH_CTL_END

#define varwatch_gup(mm, addr, page, locked) \
	get_user_pages_remote(mm, addr, 1, 0, page, locked)

static inline struct page *varwatch_follow_page(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page;

	if (get_user_pages_remote(vma->vm_mm, addr, 1, FOLL_NOFAULT, &page, NULL) != 1)
		return NULL;
	return page;
}

#define varwatch_show_value	kallsyms_show_value

#define varwatch_task_work_add_atomic(task, work) \
	task_work_add(task, work, TWA_RESUME | TWAF_NO_ALLOC)

#else

#define VARWATCH_CTL_CONST
#define VARWATCH_CTL_END	{ }

#define varwatch_gup(mm, addr, page, locked) \
	get_user_pages_remote(mm, addr, 1, 0, page, NULL, locked)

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

/* Without kallsyms the answer is always no, which would leave stacks blank. */
static inline bool varwatch_show_value(const struct cred *cred)
{
	return IS_ENABLED(CONFIG_KALLSYMS) ? kallsyms_show_value(cred) : kptr_restrict < 2;
}

static inline bool varwatch_cpu_is_isolated(int cpu)
{
	return !housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) ||
	       !housekeeping_test_cpu(cpu, HK_TYPE_TICK);
}

static inline bool varwatch_is_work(struct callback_head *queued, void *work)
{
	return queued == work;
}

/* At first, task_work_cancel() took the work's function and not the work. */
static inline bool varwatch_task_work_cancel(struct task_struct *task, struct callback_head *work)
{
	return task_work_cancel_match(task, varwatch_is_work, work);
}

/* For a caller under the scheduler's locks. KASAN would allocate there, so it goes without. */
static inline int varwatch_task_work_add_atomic(struct task_struct *task,
						struct callback_head *work)
{
	return IS_ENABLED(CONFIG_KASAN_GENERIC) ? -EBUSY : task_work_add(task, work, TWA_RESUME);
}

#define cpu_is_isolated		varwatch_cpu_is_isolated
#define task_work_cancel	varwatch_task_work_cancel
#define task_is_runnable(task)	READ_ONCE((task)->on_rq)
#define file_user_path(file)	(&(file)->f_path)
#define build_id_parse_nofault	build_id_parse

#endif

#endif /* _VARWATCH_BASE_COMPAT_H */
