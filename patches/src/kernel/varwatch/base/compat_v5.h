/* SPDX-License-Identifier: GPL-2.0 */
/* Part of compat.h: what changed from 5.11 to 5.19. */
#ifndef _VARWATCH_BASE_COMPAT_V5_H
#define _VARWATCH_BASE_COMPAT_V5_H

#if !VARWATCH_SINCE(5, 11)
#undef kunmap_local
#define kmap_local_page		kmap_atomic
#define kunmap_local		kunmap_atomic
#ifndef in_hardirq
#define in_hardirq		in_irq
#endif
#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(callback) \
	((struct irq_work) { .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (callback) })
#endif
#endif

#if VARWATCH_SINCE(5, 12)
#include <linux/buildid.h>
#else
#define BUILD_ID_SIZE_MAX	20
#define build_id_parse		varwatch_build_id_parse
#define __llist_add		llist_add
#define __llist_del_all		llist_del_all

int varwatch_build_id_parse(struct vm_area_struct *vma, unsigned char *build_id, u32 *size);
#endif

#if VARWATCH_SINCE(5, 14)
#include <linux/secretmem.h>

#define varwatch_raw_state(task)	READ_ONCE((task)->__state)
#else
#define varwatch_raw_state(task)	READ_ONCE((task)->state)
#define vma_is_secretmem		varwatch_vma_is_secretmem
#define vma_lookup			varwatch_vma_lookup
#ifndef task_is_running
#define task_is_running(task)		(varwatch_raw_state(task) == TASK_RUNNING)
#endif

static inline bool varwatch_vma_is_secretmem(struct vm_area_struct *vma)
{
	return false;
}

static inline struct vm_area_struct *varwatch_vma_lookup(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma = find_vma(mm, addr);

	return vma && vma->vm_start <= addr ? vma : NULL;
}
#endif

#if !VARWATCH_SINCE(5, 15) && !defined(TASK_RTLOCK_WAIT)
#define TASK_RTLOCK_WAIT	0
#endif

#if !VARWATCH_SINCE(5, 16)
/* A folio is the head of a compound page. */
#define page_folio(page)		((struct folio *)compound_head(page))
#define filemap_get_folio(file, index)	((struct folio *)find_get_page(file, index))
#define folio_page_idx(folio, tail)	((tail) - (struct page *)(folio))
#define folio_put(folio)		put_page((struct page *)(folio))
#define folio_size(folio)		page_size((struct page *)(folio))
#define folio_test_uptodate(folio)	PageUptodate((struct page *)(folio))
#define task_call_func			varwatch_task_call_func

int varwatch_task_call_func(struct task_struct *task, int (*func)(struct task_struct *, void *),
			    void *arg);
#endif

#if !VARWATCH_SINCE(5, 17)
#undef register_sysctl_init
#define register_sysctl_init	register_sysctl
#define FUSE_SUPER_MAGIC	0x65735546
#endif

/* The arguments of a probe of sched_switch; and in it, the state in which prev leaves */
#if VARWATCH_SINCE(5, 18)
#define VARWATCH_SWITCH_PROTO	TP_PROTO(bool preempt, struct task_struct *prev, \
					 struct task_struct *next, unsigned int prev_state)
#define VARWATCH_PREV_STATE	prev_state
#else
#define VARWATCH_SWITCH_PROTO	TP_PROTO(bool preempt, struct task_struct *prev, \
					 struct task_struct *next)
#define VARWATCH_PREV_STATE	varwatch_task_state(prev)

#define HK_TYPE_DOMAIN		HK_FLAG_DOMAIN
#define HK_TYPE_TICK		HK_FLAG_TICK
#define task_work_pending(task)	READ_ONCE((task)->task_works)
#endif

/* Whether @child starts in a function of the kernel, and not on a user stack */
static inline bool varwatch_starts_in_kernel(struct task_struct *child,
					     const struct kernel_clone_args *args)
{
#if VARWATCH_SINCE(5, 19)
	return args->fn;
#else
	return child->flags & (PF_KTHREAD | PF_IO_WORKER);
#endif
}

#if !VARWATCH_SINCE(5, 19)
#define cpu_curr_snapshot			varwatch_cpu_curr
#define KUNIT_ASSERT_NOT_NULL			KUNIT_ASSERT_NOT_ERR_OR_NULL
#define KUNIT_EXPECT_NOT_NULL			KUNIT_EXPECT_NOT_ERR_OR_NULL
#define KUNIT_EXPECT_NULL(test, pointer)	KUNIT_EXPECT_TRUE(test, !(pointer))

struct task_struct *varwatch_cpu_curr(int cpu);
#endif

#endif /* _VARWATCH_BASE_COMPAT_V5_H */
