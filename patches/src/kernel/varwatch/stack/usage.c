// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: how much of its user stack a thread uses, and has used.
 *
 * The kernel learns a thread's first stack pointer at clone or exec, and that is
 * the top. Every depth is measured from it. How far down the stack goes is settled
 * at clone too, since mappings are no guide later on: mlock(), madvise() and
 * mprotect() split them, and neighbours merge with them. Current use is where the
 * stack pointer is. The peak has three sources:
 *
 *  - The watermark, as in an RTOS: fresh memory is zero, so the deepest word that
 *    is not shows how far the thread has been. If the memory was not fresh, the
 *    watermark is only an upper bound, until the thread gets below what was there.
 *
 *  - The deepest page that something has touched, as a frame of zeros leaves no
 *    watermark. That may not have been the thread, so it is an upper bound. It says
 *    nothing where mlock() or a huge page has made untouched memory resident.
 *
 *  - While somebody is interested, the stack pointer at each page fault, and the
 *    other two just before a thread discards its stack, as C libraries do at exit.
 *
 * In task->varwatch_stack, sizes are in bytes and stop at 4 GiB:
 *
 *   top	0 for a task without user mode, or one whose exit has been reported
 *   size	how far down the stack goes, with any guard; 0 if it grows
 *   peak	the greatest depth known for certain
 *   stale	the depth down to which the memory proves nothing, or one of STALE_*
 *   reported	the highest limit that it has been reported for, and is still past
 */
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "stack.h"

/* Only the top of the stack was looked at when the thread started, and it was... */
#define STALE_CLEAN_TOP	(U32_MAX - 1)	/* zero */
#define STALE_UNKNOWN	U32_MAX		/* not */

/* How much of the top that is */
#define TOP_WORDS	16

/* A new thread may pop the arguments that its creator has left it. */
#define ABOVE_TOP	256

/* Nothing else is mapped this close below the main stack, whatever its limit. */
#define GROWTH_GAP	(128UL * SZ_1M)

/* Not a static key: any user can switch it, and patching code interrupts every CPU. */
atomic_t varwatch_stack_trackers __read_mostly;

struct varwatch_stackmon varwatch_stackmon = {
	.stacksize = 256,
	.ticks = 1,
	.trap = true,
};

/* As of its last entry into the kernel; 0 if the task has no user stack now. */
unsigned long varwatch_user_sp(struct task_struct *task)
{
	unsigned long sp;

	if (!READ_ONCE(task->varwatch_stack.top) || !try_get_task_stack(task))
		return 0;
	/* A running task may be entering the kernel again. Either value will do. */
	sp = data_race(user_stack_pointer(task_pt_regs(task)));
	put_task_stack(task);
	return sp;
}

/* How far below the top an address can be in the stack */
static unsigned long reach(struct task_struct *task, struct mm_struct *mm)
{
	/* A large frame takes the pointer below a growing stack before the stack follows. */
	unsigned long ahead = min(task_rlimit(task, RLIMIT_STACK), GROWTH_GAP);
	/* All of its pieces together. It may be growing now, and either value will do. */
	unsigned long grown = data_race(mm->stack_vm) << PAGE_SHIFT;
	unsigned long size = READ_ONCE(task->varwatch_stack.size) ?: max(ahead, grown);

	return min3(size, (unsigned long)ENDLESS, (unsigned long)LONG_MAX);
}

static bool is_on_signal_stack(struct task_struct *task, unsigned long sp)
{
	unsigned long base = READ_ONCE(task->sas_ss_sp);

	return sp > base && sp - base <= READ_ONCE(task->sas_ss_size);
}

/* Returns how deep @sp is in the stack, or -1 if it is elsewhere. Needs no lock. */
long varwatch_stack_depth(struct task_struct *task, struct mm_struct *mm, unsigned long sp)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top);

	if (is_on_signal_stack(task, sp))
		return -1;
	if (sp >= top)
		return sp - top <= ABOVE_TOP ? 0 : -1;
	return top - sp <= reach(task, mm) ? top - sp : -1;
}

static void raise_peak(struct task_struct *task, unsigned long depth)
{
	u32 peak = READ_ONCE(task->varwatch_stack.peak);

	while (depth > peak && !try_cmpxchg(&task->varwatch_stack.peak, &peak, depth))
		;
}

/*
 * Takes the watermark into the peak if the thread can be shown to have made it.
 * Returns the depth that it may have reached besides, or 0.
 */
static unsigned long update_peak(struct task_struct *task, const struct stack_area *area,
				 u64 *resident)
{
	u32 stale = READ_ONCE(task->varwatch_stack.stale);
	unsigned long mark, known, bound = 0;
	struct stack_scan scan;

	varwatch_stack_scan(task, area, &scan);
	*resident = scan.resident;

	mark = scan.mark ? area->top - scan.mark : 0;
	if (stale == STALE_CLEAN_TOP ? area->guarded : mark > stale || !stale)
		raise_peak(task, mark);
	else	/* The stale part may have been used without a fault, and discarded since. */
		bound = stale < STALE_CLEAN_TOP ? stale : mark;

	known = max_t(unsigned long, READ_ONCE(task->varwatch_stack.peak), mark);
	if (scan.touched && area->top - known >= scan.touched_end)
		bound = max(bound, area->top - scan.touched);
	return min(bound, area->top - area->floor);
}

/**
 * varwatch_stack_describe - what is known of a stack without a look at its memory
 * @task: the thread
 * @mm: its memory
 * @ns: for the ids
 * @info: is overwritten. The peak is the size, as an upper bound.
 *
 * Return: 0, or -ESRCH if it has no stack.
 */
int varwatch_stack_describe(struct task_struct *task, struct mm_struct *mm,
			    struct pid_namespace *ns, struct varwatch_stack *info)
{
	unsigned long sp = varwatch_user_sp(task);
	long depth = varwatch_stack_depth(task, mm, sp);

	if (!sp)
		return -ESRCH;

	memset(info, 0, sizeof(*info));
	info->tid = task_pid_nr_ns(task, ns);
	info->pid = task_tgid_nr_ns(task, ns);
	get_task_comm(info->comm, task);
	info->top = READ_ONCE(task->varwatch_stack.top);
	info->size_bytes = reach(task, mm);
	info->peak_bytes = info->size_bytes;
	info->flags = VARWATCH_STACK_UPPER_BOUND;
	if (depth >= 0) {
		info->current_bytes = depth;
		raise_peak(task, depth);
	} else {
		info->flags |= is_on_signal_stack(task, sp) ? VARWATCH_STACK_SIGNAL :
							      VARWATCH_STACK_FOREIGN;
	}
	return 0;
}

/* Completes what varwatch_stack_describe() has begun. Under mmap_lock. */
void varwatch_stack_measure(struct task_struct *task, struct mm_struct *mm,
			    struct varwatch_stack *info)
{
	unsigned long bound = 0;
	struct stack_area area;
	bool mapped = varwatch_stack_find(task, mm, &area);

	if (mapped)
		bound = update_peak(task, &area, &info->resident_bytes);
	else if (READ_ONCE(task->varwatch_stack.stale) < STALE_CLEAN_TOP)
		bound = READ_ONCE(task->varwatch_stack.stale);

	info->peak_bytes = READ_ONCE(task->varwatch_stack.peak);
	if (bound <= info->peak_bytes + PAGE_SIZE)
		info->flags &= ~VARWATCH_STACK_UPPER_BOUND;
	info->peak_bytes = max_t(u64, info->peak_bytes, bound);
	if (!mapped)
		return;

	info->start = area.start;
	info->size_bytes = area.top - area.floor;
	if (area.grows) {
		u64 limit = min_t(u64, task_rlimit(task, RLIMIT_STACK), ENDLESS);

		info->flags |= VARWATCH_STACK_MAIN;
		info->end = area.end;
		info->size_bytes = max(info->size_bytes, limit - min(limit, info->end - area.top));
	} else {
		info->tls_bytes = varwatch_stack_tls(task, &area);
		info->end = max_t(u64, area.upper->vm_end, area.top + info->tls_bytes);
	}
}

/* Both of those, for a caller who must be able to ptrace-read @task */
int varwatch_stack_inspect(struct task_struct *task, struct pid_namespace *ns,
			   struct varwatch_stack *info)
{
	struct mm_struct *mm;
	bool again;
	int err;

	do {
		mm = mm_access(task, PTRACE_MODE_READ_FSCREDS);
		if (IS_ERR_OR_NULL(mm))
			return mm == ERR_PTR(-EACCES) ? -EPERM : PTR_ERR(mm) ?: -ESRCH;

		err = mmap_read_lock_killable(mm);
		if (!err) {
			err = varwatch_stack_describe(task, mm, ns, info);
			if (!err)
				varwatch_stack_measure(task, mm, info);
			mmap_read_unlock(mm);
		}
		again = !err && varwatch_has_left(task, mm);
		mmput(mm);
	} while (again);
	return !err && !READ_ONCE(task->varwatch_stack.top) ? -ESRCH : err;
}

/* Reading stacks takes time, which a process spends only for those who look at it. */
static bool is_tracked(void)
{
	return varwatch_stack_tracking() &&
	       (READ_ONCE(varwatch_stackmon.mode) || varwatch_is_target(current));
}

/* clone3() says how large the stack is. With clone(), only the mappings can. */
static void find_size(struct task_struct *child)
{
	bool split;

	child->varwatch_stack.size = varwatch_stack_span(child->mm, child->varwatch_stack.top,
							 &split);
	/* It has been used before, or some of it is a neighbour. */
	if (split)
		child->varwatch_stack.stale = STALE_UNKNOWN;
}

static void scan_new_stack(struct task_struct *child)
{
	struct stack_area area;
	struct stack_scan scan;

	if (varwatch_stack_find(child, child->mm, &area)) {
		varwatch_stack_scan(child, &area, &scan);
		child->varwatch_stack.stale = scan.mark ? area.top - scan.mark : 0;
	}
}

/* Whoever has used a stack before has left a frame at its top. */
static bool top_is_clean(unsigned long top)
{
	const unsigned long __user *words = (void __user *)ALIGN_DOWN(top, sizeof(long));
	unsigned long word = 0;
	int i, err = 0;

	pagefault_disable();
	for (i = 1; i <= TOP_WORDS && !word && !err; i++)
		err = get_user(word, words - i);
	pagefault_enable();

	/* A page that is not there has never been used, unless it is in swap. */
	return err ? !get_mm_counter(current->mm, MM_SWAPENTS) : !word;
}

/* Without a stack of its own, @child goes on with its parent's, history and all. */
void varwatch_stack_clone(struct task_struct *child, const struct kernel_clone_args *args)
{
	bool tracked = is_tracked();
	unsigned long top;

	if (varwatch_starts_in_kernel(child, args)) {
		child->varwatch_stack.top = 0;
		return;
	}
	if (!args->stack)
		return;

	top = user_stack_pointer(task_pt_regs(child));
	child->varwatch_stack.top = top;
	child->varwatch_stack.size = min_t(unsigned long, args->stack_size, ENDLESS);
	child->varwatch_stack.peak = 0;
	child->varwatch_stack.reported = 0;
	child->varwatch_stack.stale = top_is_clean(top) ? STALE_CLEAN_TOP : STALE_UNKNOWN;

	/* If the wait is cut short, the clone fails anyway. */
	if ((args->stack_size && !tracked) || mmap_read_lock_killable(child->mm))
		return;
	if (!args->stack_size)
		find_size(child);
	if (tracked)
		scan_new_stack(child);
	mmap_read_unlock(child->mm);
}

void varwatch_stack_exec(void)
{
	memset(&current->varwatch_stack, 0, sizeof(current->varwatch_stack));
	WRITE_ONCE(current->varwatch_stack.top, user_stack_pointer(current_pt_regs()));
}

/* Takes a page fault of the caller into its peak. Returns its depth, or 0 or less. */
long varwatch_stack_count_fault(struct vm_area_struct *vma, unsigned long addr, unsigned int flags)
{
	unsigned long top = current->varwatch_stack.top;
	long depth;

	if ((flags & FAULT_FLAG_REMOTE) || vma->vm_mm != current->mm || current->in_execve ||
	    addr >= top || top - addr > reach(current, current->mm))
		return 0;

	depth = varwatch_stack_depth(current, current->mm, user_stack_pointer(current_pt_regs()));
	if (depth > 0)
		raise_peak(current, depth);
	return depth;
}

/* madvise() or munmap() of the caller's own stack may discard the traces of its peak. */
void varwatch_stack_discard(unsigned long start, size_t len)
{
	unsigned long top = current->varwatch_stack.top, size = reach(current, current->mm);
	unsigned long bound = min(top - start, size);
	u32 stale = current->varwatch_stack.stale;
	struct stack_area area;
	u64 resident;

	if (start >= top || start + len <= top - min(top, size))
		return;

	if (is_tracked() && !mmap_read_lock_killable(current->mm)) {
		if (varwatch_stack_find(current, current->mm, &area))
			bound = update_peak(current, &area, &resident);
		mmap_read_unlock(current->mm);
	} else if (start >= (user_stack_pointer(current_pt_regs()) & PAGE_MASK)) {
		/* The range is in use, so what shows the peak lies below it. */
		return;
	}

	if (bound > READ_ONCE(current->varwatch_stack.peak) &&
	    (bound > stale || stale >= STALE_CLEAN_TOP))
		WRITE_ONCE(current->varwatch_stack.stale, bound);
}
