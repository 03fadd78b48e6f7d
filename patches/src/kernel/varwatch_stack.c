// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: how much of its user stack a thread uses, and has used.
 *
 * The kernel learns a thread's first stack pointer at clone or exec, and that is
 * the top. The stack is what lies below it in the same mapping, and every depth is
 * measured from it; none of this depends on the C library. Current use is where
 * the stack pointer is. The peak has two sources:
 *
 *  - The watermark, as in an RTOS: fresh memory is zero, so the deepest word that
 *    is not shows how far the thread has been. (Resident pages do not: mlockall()
 *    and huge pages make a whole stack resident.) If the memory was not fresh, the
 *    watermark is only an upper bound, until the thread gets below what was there.
 *
 *  - While somebody is interested, the stack pointer at each page fault, and the
 *    watermark just before a thread discards its stack, as glibc does at exit.
 *
 * In task->varwatch_stack, sizes are in bytes and stop at 4 GiB:
 *
 *   top	0 for a task without user mode
 *   size	how far down the stack goes, where that is known; otherwise 0
 *   peak	the greatest depth known for certain
 *   stale	the watermark when the thread started, or one of STALE_*
 *   reported	the highest limit that it has been reported for, and is still past
 */
#include <linux/highmem.h>
#include <linux/hugetlb.h>
#include <linux/pagewalk.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "varwatch_stack.h"

/* Only the top of the stack was looked at when the thread started, and it was... */
#define STALE_CLEAN_TOP	(U32_MAX - 1)	/* zero */
#define STALE_UNKNOWN	U32_MAX		/* not */

/* How much of the top that is */
#define TOP_WORDS	16

/* A new thread may pop the arguments that its creator has left it. */
#define ABOVE_TOP	256

/* Nothing else is mapped this close below the main stack, whatever its limit. */
#define GROWTH_GAP	(128UL * SZ_1M)

/* A limit for a main stack that has none */
#define ENDLESS		(U32_MAX - 2)

/* Any user can switch it, and patching the code interrupts every CPU. */
DEFINE_STATIC_KEY_DEFERRED_FALSE(varwatch_stack_key, HZ);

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

struct vm_area_struct *varwatch_stack_vma(struct task_struct *task, struct mm_struct *mm)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top);

	/* The main thread starts with its arguments on the stack, and others may not. */
	return top ? vma_lookup(mm, top - 1) ?: vma_lookup(mm, top) : NULL;
}

/* How far down the stack goes at present */
static unsigned long extent(struct task_struct *task, struct vm_area_struct *vma)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top);

	return min_t(unsigned long, top - min(top, vma->vm_start),
		     READ_ONCE(task->varwatch_stack.size) ?: ENDLESS);
}

static bool is_main(struct task_struct *task, struct vm_area_struct *vma)
{
	return (vma->vm_flags & VM_GROWSDOWN) && !READ_ONCE(task->varwatch_stack.size);
}

static bool is_on_signal_stack(struct task_struct *task, unsigned long sp)
{
	unsigned long base = READ_ONCE(task->sas_ss_sp);

	return sp > base && sp - base <= READ_ONCE(task->sas_ss_size);
}

/* Returns how deep @sp is in the stack, which is in @vma; or -1 if it is elsewhere. */
long varwatch_stack_depth(struct task_struct *task, struct vm_area_struct *vma, unsigned long sp)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top), reach;

	if (!vma || is_on_signal_stack(task, sp))
		return -1;
	if (sp >= top)
		return sp - top <= ABOVE_TOP ? 0 : -1;

	/* A large frame takes the pointer below a growing stack before the stack follows. */
	reach = min_t(unsigned long, extent(task, vma), LONG_MAX);
	if (is_main(task, vma))
		reach = max(reach, min(task_rlimit(task, RLIMIT_STACK), GROWTH_GAP));
	return top - sp <= reach ? top - sp : -1;
}

void varwatch_stack_saw(struct task_struct *task, unsigned long depth)
{
	u32 peak = READ_ONCE(task->varwatch_stack.peak);

	while (depth > peak && !try_cmpxchg(&task->varwatch_stack.peak, &peak, depth))
		;
}

struct scan {
	unsigned long resident;
	unsigned long lowest;	/* page that is present or in swap; 0 if none */
	bool lowest_in_swap;
};

static int scan_pmd(pmd_t *pmd, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct scan *scan = walk->private;
	pmd_t entry = READ_ONCE(*pmd);

	/* Or the walk would split it, to get at the ptes. */
	if (pmd_trans_huge(entry) || !pmd_present(entry)) {
		walk->action = ACTION_CONTINUE;
		if (pmd_present(entry) && !is_huge_zero_pmd(entry)) {
			scan->resident += end - addr;
			scan->lowest = scan->lowest ?: addr;
		}
	}
	return 0;
}

static int scan_pte(pte_t *pte, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct scan *scan = walk->private;
	pte_t entry = ptep_get(pte);

	if (pte_none(entry) || (pte_present(entry) && is_zero_pfn(pte_pfn(entry))))
		return 0;

	if (pte_present(entry))
		scan->resident += PAGE_SIZE;
	if (!scan->lowest) {
		scan->lowest = addr;
		scan->lowest_in_swap = !pte_present(entry);
	}
	return 0;
}

static const struct mm_walk_ops scan_ops = {
	.pmd_entry	= scan_pmd,
	.pte_entry	= scan_pte,
};

/* The lowest address in @start to @end, within one page, whose byte is not zero; or 0 */
static unsigned long find_nonzero(struct page *page, unsigned long start, unsigned long end)
{
	void *from = kmap_local_page(page) + offset_in_page(start);
	/* The thread may be writing to it. */
	void *found = data_race(memchr_inv(from, 0, end - start));

	kunmap_local(from);
	return found ? ALIGN_DOWN(start + (found - from), sizeof(u32)) : 0;
}

/* Returns the depth of the watermark, and stores the resident bytes. Under mmap_lock. */
static unsigned long watermark(struct task_struct *task, struct vm_area_struct *vma, u64 *resident)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top), floor = top - extent(task, vma);
	unsigned long addr, next, mark = 0;
	struct scan scan = {};

	top = min(top, vma->vm_end);
	if (floor < top)
		walk_page_range(vma->vm_mm, floor & PAGE_MASK, PAGE_ALIGN(top), &scan_ops, &scan);
	if (is_vm_hugetlb_page(vma)) {
		scan.lowest = floor;
		scan.resident = PAGE_ALIGN(top) - (floor & PAGE_MASK);
	}
	*resident = scan.resident;
	if (!scan.lowest)
		return 0;

	/* What has gone to swap has been written, though nobody can say where. */
	addr = max(scan.lowest, floor);
	if (scan.lowest_in_swap)
		return top - addr;

	for (; !mark && addr < top; addr = next) {
		struct page *page = varwatch_lookup_page(vma, addr);

		next = min(top, (addr & PAGE_MASK) + PAGE_SIZE);
		if (page) {
			mark = find_nonzero(page, addr, next);
			put_page(page);
		}
		cond_resched();
	}
	return mark ? top - mark : 0;
}

/* A mapping with a guard below it was made to be one stack. */
static bool is_guarded(struct vm_area_struct *vma)
{
	struct vm_area_struct *below = vma_lookup(vma->vm_mm, vma->vm_start - 1);

	return below && !(below->vm_flags & VM_ACCESS_FLAGS) && vma_is_anonymous(vma);
}

/*
 * Takes the watermark into the peak if the thread can be shown to have made it.
 * Otherwise returns it, as an upper bound.
 */
static unsigned long update_peak(struct task_struct *task, struct vm_area_struct *vma,
				 u64 *resident)
{
	unsigned long mark = watermark(task, vma, resident);
	u32 stale = READ_ONCE(task->varwatch_stack.stale);

	if (stale == STALE_CLEAN_TOP ? is_guarded(vma) : mark > stale || !stale) {
		varwatch_stack_saw(task, mark);
		return 0;
	}

	/* The stale part may have been used without a fault, and discarded since. */
	return stale < STALE_CLEAN_TOP ? stale : mark;
}

/**
 * varwatch_stack_measure - everything about one thread's stack
 * @task: the thread
 * @mm: its memory, locked
 * @ns: for the ids
 * @info: zeroed
 *
 * Return: 0, or -ESRCH if it has no stack.
 */
int varwatch_stack_measure(struct task_struct *task, struct mm_struct *mm,
			   struct pid_namespace *ns, struct varwatch_stack *info)
{
	struct vm_area_struct *vma = varwatch_stack_vma(task, mm);
	unsigned long sp = varwatch_user_sp(task), bound;
	long depth = varwatch_stack_depth(task, vma, sp);

	if (!sp)
		return -ESRCH;

	info->tid = task_pid_nr_ns(task, ns);
	info->pid = task_tgid_nr_ns(task, ns);
	get_task_comm(info->comm, task);
	info->top = READ_ONCE(task->varwatch_stack.top);
	if (depth >= 0) {
		info->current_bytes = depth;
		varwatch_stack_saw(task, depth);
	} else {
		info->flags = is_on_signal_stack(task, sp) ? VARWATCH_STACK_SIGNAL :
							     VARWATCH_STACK_FOREIGN;
	}

	/* musl unmaps the stack of a detached thread before the thread exits. */
	bound = vma ? update_peak(task, vma, &info->resident_bytes) : 0;
	info->peak_bytes = READ_ONCE(task->varwatch_stack.peak);
	if (bound > info->peak_bytes + PAGE_SIZE)
		info->flags |= VARWATCH_STACK_UPPER_BOUND;
	info->peak_bytes = max_t(u64, info->peak_bytes, bound);
	if (!vma) {
		info->size_bytes = READ_ONCE(task->varwatch_stack.size);
		return 0;
	}

	info->start = vma->vm_start;
	info->end = vma->vm_end;
	info->size_bytes = extent(task, vma);
	if (is_main(task, vma)) {
		u64 limit = min_t(u64, task_rlimit(task, RLIMIT_STACK), ENDLESS);

		info->flags |= VARWATCH_STACK_MAIN;
		info->size_bytes = max(info->size_bytes, limit - min(limit, info->end - info->top));
	}
	return 0;
}

/* varwatch_stack_measure(), for a caller who must be able to ptrace-read @task */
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

		memset(info, 0, sizeof(*info));
		err = mmap_read_lock_killable(mm);
		if (!err) {
			err = varwatch_stack_measure(task, mm, ns, info);
			mmap_read_unlock(mm);
		}
		again = !err && varwatch_has_left(task, mm);
		mmput(mm);
	} while (again);
	return err;
}

/* VARWATCH_STACK_INFO */
int varwatch_stack_info(struct varwatch_stack *info)
{
	struct task_struct *task;
	int err;

	if (info->reserved)
		return -EINVAL;

	task = info->tid ? find_get_task_by_vpid(info->tid) : get_task_struct(current);
	if (!task)
		return -ESRCH;
	err = varwatch_stack_inspect(task, task_active_pid_ns(current), info);
	put_task_struct(task);
	return err;
}

static void scan_new_stack(struct task_struct *child)
{
	struct vm_area_struct *vma;
	u64 resident;

	if (mmap_read_lock_killable(child->mm))
		return;

	vma = varwatch_stack_vma(child, child->mm);
	if (vma) {
		/* A mapping made later may merge with this one. */
		child->varwatch_stack.size = extent(child, vma);
		child->varwatch_stack.stale = watermark(child, vma, &resident);
	}
	mmap_read_unlock(child->mm);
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
	unsigned long top;

	if (args->fn)
		child->varwatch_stack.top = 0;
	if (args->fn || !args->stack)
		return;

	top = user_stack_pointer(task_pt_regs(child));
	child->varwatch_stack.top = top;
	child->varwatch_stack.size = min_t(unsigned long, args->stack_size, ENDLESS);
	child->varwatch_stack.peak = 0;
	child->varwatch_stack.reported = 0;
	child->varwatch_stack.stale = top_is_clean(top) ? STALE_CLEAN_TOP : STALE_UNKNOWN;
	if (varwatch_stack_tracking())
		scan_new_stack(child);
}

void varwatch_stack_exec(void)
{
	memset(&current->varwatch_stack, 0, sizeof(current->varwatch_stack));
	WRITE_ONCE(current->varwatch_stack.top, user_stack_pointer(current_pt_regs()));
}

void __varwatch_stack_fault(struct vm_area_struct *vma, unsigned long addr, unsigned int flags)
{
	unsigned long top = current->varwatch_stack.top;
	long depth;

	if ((flags & FAULT_FLAG_REMOTE) || vma->vm_mm != current->mm || current->in_execve ||
	    addr >= top || top > vma->vm_end)
		return;

	depth = varwatch_stack_depth(current, vma, user_stack_pointer(current_pt_regs()));
	if (depth > 0) {
		varwatch_stack_saw(current, depth);
		varwatch_stack_check(current, depth);
	}
}

/* Reads the watermark while it is still there, if the caller advises on its own stack. */
void __varwatch_stack_madvise(unsigned long start, size_t len)
{
	unsigned long top = current->varwatch_stack.top;
	struct vm_area_struct *vma;
	u64 resident;

	if (start >= top || mmap_read_lock_killable(current->mm))
		return;

	vma = varwatch_stack_vma(current, current->mm);
	if (vma && start + len > top - extent(current, vma))
		update_peak(current, vma, &resident);
	mmap_read_unlock(current->mm);
}

static bool follows_stacks(struct varwatch_link *link)
{
	return link->follow & VARWATCH_FOLLOW_STACKS;
}

static bool is_followed(void)
{
	struct varwatch_target *target;
	struct varwatch_link *link;
	bool followed = false;

	varwatch_enter();
	target = varwatch_target_of(current);
	if (target) {
		list_for_each_entry(link, &target->links, target_node)
			followed |= follows_stacks(link);
	}
	varwatch_leave();
	return followed;
}

/* The calling thread is done with its stack, through exit or exec. */
void varwatch_stack_farewell(void)
{
	struct varwatch_stack info = {}, *copy;
	struct varwatch_target *target;
	struct varwatch_draft *draft;
	struct varwatch_link *link;
	int err;

	if (!varwatch_stack_tracking() || !current->mm || !is_followed())
		return;

	/* This may wait for long, so not under varwatch_mutex. */
	mmap_read_lock(current->mm);
	err = varwatch_stack_measure(current, current->mm, &init_pid_ns, &info);
	mmap_read_unlock(current->mm);
	if (err)
		return;

	varwatch_enter();
	target = varwatch_target_of(current);
	if (target) {
		list_for_each_entry(link, &target->links, target_node) {
			if (!follows_stacks(link))
				continue;

			draft = varwatch_note_begin(VARWATCH_RECORD_STACK, link);
			copy = varwatch_add(draft, STACK, varwatch_stack, 0);
			*copy = info;
			copy->flags |= VARWATCH_STACK_EXITED;
			copy->tid = task_pid_nr_ns(current, link->session->ns);
			copy->pid = draft->record->pid;
			varwatch_publish(link->session, draft->record);
		}
	}
	varwatch_leave();
}

/* Under varwatch_mutex */
void varwatch_stack_follow(bool on)
{
	if (on)
		static_branch_deferred_inc(&varwatch_stack_key);
	else
		static_branch_slow_dec_deferred(&varwatch_stack_key);
}

/* Every ps reads this for every thread, so it walks no pages and waits for no lock. */
void varwatch_stack_status(struct seq_file *m, struct task_struct *task, struct mm_struct *mm)
{
	unsigned long sp = mm ? varwatch_user_sp(task) : 0;
	unsigned long top = READ_ONCE(task->varwatch_stack.top);
	long depth;

	if (!sp || !ptrace_may_access(task, PTRACE_MODE_READ_FSCREDS | PTRACE_MODE_NOAUDIT))
		return;

	if (mmap_read_trylock(mm)) {
		depth = varwatch_stack_depth(task, varwatch_stack_vma(task, mm), sp);
		mmap_read_unlock(mm);
	} else {
		/* Without the mapping, go by what a stack can plausibly be. */
		depth = top - sp <= (task->varwatch_stack.size ?: task_rlimit(task, RLIMIT_STACK)) ?
			top - sp : 0;
	}
	if (varwatch_has_left(task, mm))
		return;

	seq_put_decimal_ull_width(m, "stack usage:\t", DIV_ROUND_UP(max(depth, 0L), SZ_1K), 8);
	seq_puts(m, " kB\n");
}

/* Only @task's own stack is named: to name all would take a search for each mapping. */
void varwatch_stack_label(struct seq_file *m, struct vm_area_struct *vma, struct task_struct *task)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top);
	struct mm_struct *mm = vma->vm_mm;

	if (!mm || vma->vm_file || top <= vma->vm_start || top > vma->vm_end ||
	    (vma->vm_start <= mm->start_stack && mm->start_stack <= vma->vm_end) ||
	    varwatch_has_left(task, mm))
		return;

	seq_pad(m, ' ');
	seq_puts(m, "[thread stack]");
}
