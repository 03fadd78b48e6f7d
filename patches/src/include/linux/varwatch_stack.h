/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks that keep track of each thread's user stack. */
#ifndef _LINUX_VARWATCH_STACK_H
#define _LINUX_VARWATCH_STACK_H

#include <linux/atomic.h>
#include <linux/types.h>

struct kernel_clone_args;
struct mm_struct;
struct seq_file;
struct task_struct;
struct vm_area_struct;

#ifdef CONFIG_VARWATCH_STACK

/* The limits that are set, and the subscriptions to stacks */
extern atomic_t varwatch_stack_trackers;

static __always_inline bool varwatch_stack_tracking(void)
{
	return unlikely(atomic_read(&varwatch_stack_trackers));
}

void varwatch_stack_clone(struct task_struct *child,
			  const struct kernel_clone_args *args);
void varwatch_stack_exec(void);
void varwatch_stack_status(struct seq_file *m, struct task_struct *task,
			   struct mm_struct *mm);
void varwatch_stack_label(struct seq_file *m, struct vm_area_struct *vma,
			  struct task_struct *task);
void varwatch_stack_discard(unsigned long start, size_t len);
void __varwatch_stack_fault(struct vm_area_struct *vma, unsigned long addr,
			    unsigned int flags);

static inline void varwatch_stack_fault(struct vm_area_struct *vma,
					unsigned long addr, unsigned int flags)
{
	if (varwatch_stack_tracking())
		__varwatch_stack_fault(vma, addr, flags);
}

#else

static inline void varwatch_stack_clone(struct task_struct *child,
					const struct kernel_clone_args *args) { }
static inline void varwatch_stack_exec(void) { }
static inline void varwatch_stack_status(struct seq_file *m,
					 struct task_struct *task,
					 struct mm_struct *mm) { }
static inline void varwatch_stack_label(struct seq_file *m,
					struct vm_area_struct *vma,
					struct task_struct *task) { }
static inline void varwatch_stack_fault(struct vm_area_struct *vma,
					unsigned long addr, unsigned int flags) { }
static inline void varwatch_stack_discard(unsigned long start, size_t len) { }

#endif /* CONFIG_VARWATCH_STACK */

#endif /* _LINUX_VARWATCH_STACK_H */
