/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between the kernels that one series applies to: 6.1 and 6.12. */
#ifndef _KERNEL_VARWATCH_COMPAT_H
#define _KERNEL_VARWATCH_COMPAT_H

#include <linux/buildid.h>
#include <linux/fs.h>
#include <linux/kallsyms.h>
#include <linux/mm.h>
#include <linux/sched.h>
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

#else

#define VARWATCH_CTL_CONST
#define VARWATCH_CTL_END	{ }

#define varwatch_gup(mm, addr, page, locked) \
	get_user_pages_remote(mm, addr, 1, 0, page, NULL, locked)

/* get_user_pages() would fault a HugeTLB page in, in spite of FOLL_NOFAULT. */
static inline struct page *varwatch_follow_page(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page = follow_page(vma, addr, FOLL_GET);

	return IS_ERR(page) ? NULL : page;
}

/* Without kallsyms the answer is always no, which would leave stacks blank. */
static inline bool varwatch_show_value(const struct cred *cred)
{
	return IS_ENABLED(CONFIG_KALLSYMS) ? kallsyms_show_value(cred) : kptr_restrict < 2;
}

#define task_is_runnable(task)	READ_ONCE((task)->on_rq)
#define file_user_path(file)	(&(file)->f_path)
#define build_id_parse_nofault	build_id_parse

#endif

#endif /* _KERNEL_VARWATCH_COMPAT_H */
