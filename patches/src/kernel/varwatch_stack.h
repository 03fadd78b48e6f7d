/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel/varwatch_stack*.c files share. */
#ifndef _KERNEL_VARWATCH_STACK_H
#define _KERNEL_VARWATCH_STACK_H

#include <linux/varwatch_stack.h>

#include "varwatch_internal.h"

/*
 * Whether what has been read of @task may be of a later program than that of @mm.
 * A right to @mm does not reach there, and a stack's address can be a secret.
 */
static inline bool varwatch_has_left(struct task_struct *task, struct mm_struct *mm)
{
	smp_rmb(); /* pairs with varwatch_exec_commit() */
	return READ_ONCE(task->mm) != mm;
}

/* varwatch_stack.c */
unsigned long varwatch_user_sp(struct task_struct *task);
long varwatch_stack_depth(struct task_struct *task, struct mm_struct *mm, unsigned long sp);
int varwatch_stack_describe(struct task_struct *task, struct mm_struct *mm,
			    struct pid_namespace *ns, struct varwatch_stack *info);
void varwatch_stack_measure(struct task_struct *task, struct mm_struct *mm,
			    struct varwatch_stack *info);
int varwatch_stack_inspect(struct task_struct *task, struct pid_namespace *ns,
			   struct varwatch_stack *info);

/* varwatch_stacklimit.c */
struct varwatch_stackmon {
	unsigned int mode;
	unsigned int stacksize;
	unsigned int ticks;
	bool trap;
};

/* Written under varwatch_mutex */
extern struct varwatch_stackmon varwatch_stackmon;

void varwatch_stackmon_apply(const struct varwatch_stackmon *set);
void varwatch_stack_check(struct task_struct *task, unsigned long depth);

#endif /* _KERNEL_VARWATCH_STACK_H */
