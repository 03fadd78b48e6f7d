/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the stack service share. */
#ifndef _VARWATCH_STACK_STACK_H
#define _VARWATCH_STACK_STACK_H

#include <linux/varwatch_stack.h>

#include "../session/record.h"
#include "../session/service.h"

/* The greatest size, and the limit of a main stack that has none */
#define ENDLESS		(U32_MAX - 2)

/*
 * Whether what has been read of @task may be of a later program than that of @mm.
 * A right to @mm does not reach there, and a stack's address can be a secret.
 */
static inline bool varwatch_has_left(struct task_struct *task, struct mm_struct *mm)
{
	smp_rmb(); /* pairs with varwatch_exec_commit() */
	return READ_ONCE(task->mm) != mm;
}

/* A limit or a subscription begins or ends. */
static inline void varwatch_stack_track(bool on)
{
	atomic_add(on ? 1 : -1, &varwatch_stack_trackers);
}

/* The settings in /sys/kernel/stackmon/ */
struct varwatch_stackmon {
	unsigned int mode;
	unsigned int stacksize;
	unsigned int ticks;
	bool trap;
};

extern struct varwatch_stackmon varwatch_stackmon;

/* usage.c */
unsigned long varwatch_user_sp(struct task_struct *task);
long varwatch_stack_depth(struct task_struct *task, struct mm_struct *mm, unsigned long sp);
int varwatch_stack_describe(struct task_struct *task, struct mm_struct *mm,
			    struct pid_namespace *ns, struct varwatch_stack *info);
void varwatch_stack_measure(struct task_struct *task, struct mm_struct *mm,
			    struct varwatch_stack *info);
int varwatch_stack_inspect(struct task_struct *task, struct pid_namespace *ns,
			   struct varwatch_stack *info);
long varwatch_stack_count_fault(struct vm_area_struct *vma, unsigned long addr, unsigned int flags);

/* scan.c */

/**
 * struct stack_area - where a stack is at present; valid under mmap_lock
 * @top: the thread's first stack pointer
 * @floor: the lowest address that it can use without growing
 * @start: of the mapping at @floor
 * @end: of the pieces that go on above @top
 * @upper: the mapping at @top
 * @guarded: it was made to be one stack, as there is a guard below it
 * @grows: it grows on demand, as the main one does
 */
struct stack_area {
	unsigned long top;
	unsigned long floor;
	unsigned long start;
	unsigned long end;
	struct vm_area_struct *upper;
	bool guarded;
	bool grows;
};

/**
 * struct stack_scan - what a stack's memory shows; an address is 0 if there is none
 * @budget: the memory whose page tables may still be walked
 * @stopped: where that ran out
 * @resident: bytes in memory
 * @lowest: the lowest page that is present or in swap
 * @lowest_in_swap: which of the two
 * @touched: the lowest that is there because of an access
 * @touched_end: the end of the memory that one access to @touched brought in
 * @mark: the lowest word that is not zero, unless it is above @touched_end
 */
struct stack_scan {
	long budget;
	unsigned long stopped;
	unsigned long resident;
	unsigned long lowest;
	bool lowest_in_swap;
	unsigned long touched;
	unsigned long touched_end;
	unsigned long mark;
};

u32 varwatch_stack_span(struct mm_struct *mm, unsigned long top, bool *split);
bool varwatch_stack_find(struct task_struct *task, struct mm_struct *mm, struct stack_area *area);
void varwatch_stack_scan(struct task_struct *task, const struct stack_area *area,
			 struct stack_scan *scan);
unsigned long varwatch_stack_tls(struct task_struct *task, const struct stack_area *area);

/* limit.c */
void varwatch_stackmon_apply(const struct varwatch_stackmon *set);

#endif /* _VARWATCH_STACK_STACK_H */
