// SPDX-License-Identifier: GPL-2.0
#include <linux/varwatch_stack.h>

DEFINE_STATIC_KEY_FALSE(varwatch_stack_tracking);

void varwatch_stack_clone(struct task_struct *child, const struct kernel_clone_args *args) { }
void varwatch_stack_exec(void) { }
void varwatch_stack_status(struct seq_file *m, struct task_struct *task, struct mm_struct *mm) { }
void varwatch_stack_label(struct seq_file *m, struct vm_area_struct *v, struct task_struct *t) { }
void __varwatch_stack_fault(struct vm_area_struct *vma, unsigned long addr, unsigned int flags) { }
void __varwatch_stack_madvise(unsigned long start, size_t len) { }
