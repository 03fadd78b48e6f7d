// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: which mappings hold a user stack, and what its memory shows.
 *
 * All of this runs under mmap_lock, and causes no page fault. usage.c draws
 * the conclusions.
 */
#include <linux/cred.h>
#include <linux/highmem.h>
#include <linux/hugetlb.h>
#include <linux/pagewalk.h>
#include <linux/sizes.h>

#include "../base/alias.h"
#include "stack.h"

/* The most mappings that one stack is followed through */
#define MAX_PIECES	1024

/*
 * What one look at another user's stack may cost: the memory whose page tables are
 * walked, and that which is read. The rest is taken to be in use.
 */
#define WALK_BUDGET	SZ_64M
#define READ_BUDGET	SZ_16M

static struct vm_area_struct *top_vma(struct mm_struct *mm, unsigned long top)
{
	/* The main thread starts with its arguments on the stack, and others may not. */
	return vma_lookup(mm, top - 1) ?: vma_lookup(mm, top);
}

/* Whether @other, which borders on @vma, may have been split from it */
static bool is_piece(struct vm_area_struct *vma, struct vm_area_struct *other)
{
	if (!other || ((vma->vm_flags ^ other->vm_flags) & VM_GROWSDOWN))
		return false;
	return (other->vm_flags & (VM_GROWSDOWN | VM_ACCESS_FLAGS)) &&
	       other->vm_file == vma->vm_file && other->vm_ops == vma->vm_ops;
}

/* The highest or the lowest of the pieces that go on from @vma */
static struct vm_area_struct *last_piece(struct vm_area_struct *vma, bool up)
{
	struct vm_area_struct *next;
	int i;

	for (i = 1; i < MAX_PIECES; i++) {
		next = vma_lookup(vma->vm_mm, up ? vma->vm_end : vma->vm_start - 1);
		if (!is_piece(vma, next))
			break;
		vma = next;
	}
	return vma;
}

/* The size of a new stack at @top, or 0 if it grows; and whether it is @split already. */
u32 varwatch_stack_span(struct mm_struct *mm, unsigned long top, bool *split)
{
	struct vm_area_struct *vma = top_vma(mm, top), *lowest;

	*split = false;
	if (!vma)
		return 1;
	if (vma->vm_flags & VM_GROWSDOWN)
		return 0;

	lowest = last_piece(vma, false);
	*split = lowest != vma;
	return clamp_t(unsigned long, top - lowest->vm_start, 1, ENDLESS);
}

static bool is_guarded(struct vm_area_struct *vma)
{
	struct vm_area_struct *below = vma_lookup(vma->vm_mm, vma->vm_start - 1);

	return below && !(below->vm_flags & VM_ACCESS_FLAGS) && vma_is_anonymous(vma);
}

/* False if the stack is gone: musl unmaps that of a detached thread before it exits. */
bool varwatch_stack_find(struct task_struct *task, struct mm_struct *mm, struct stack_area *area)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top);
	unsigned long size = READ_ONCE(task->varwatch_stack.size);
	struct vm_area_struct *vma = top_vma(mm, top);
	int i;

	if (!vma)
		return false;

	area->top = top;
	area->upper = vma;
	area->grows = !size;
	area->floor = top - min(top, size ?: ENDLESS);
	if (area->grows) {
		vma = last_piece(vma, false);
	} else {
		/* Pass over the guard. One further up is data that the thread protects. */
		vma = find_vma(mm, area->floor);
		for (i = 1; i < MAX_PIECES && vma != area->upper; i++) {
			if (vma->vm_flags & VM_ACCESS_FLAGS)
				break;
			vma = find_vma(mm, vma->vm_end);
		}
	}
	area->start = vma->vm_start;
	area->guarded = is_guarded(vma);
	area->end = last_piece(area->upper, true)->vm_end;
	area->floor = max(area->floor, vma->vm_start);
	return true;
}

static void note_used(struct mm_walk *walk, unsigned long addr, unsigned long end, bool present)
{
	struct stack_scan *scan = walk->private;

	if (!scan->lowest) {
		scan->lowest = addr;
		scan->lowest_in_swap = !present;
	}
	if (!scan->touched && (walk->vma->vm_flags & (VM_LOCKED | VM_LOCKONFAULT)) != VM_LOCKED) {
		scan->touched = addr;
		scan->touched_end = end;
	}
}

/* Returns 1, which ends the walk at @addr, if the budget does not cover @cost. */
static int spend(struct stack_scan *scan, unsigned long addr, unsigned long cost)
{
	cond_resched();
	scan->budget -= cost;
	if (scan->budget >= 0)
		return 0;
	scan->stopped = addr;
	return 1;
}

static int scan_vma(unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct stack_scan *scan = walk->private;

	if (spend(scan, addr, WALK_BUDGET / MAX_PIECES))
		return 1;
	if (is_vm_hugetlb_page(walk->vma)) {
		scan->resident += end - addr;
		note_used(walk, addr, end, true);
	}
	return 0;
}

static int scan_pmd(pmd_t *pmd, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct stack_scan *scan = walk->private;
	pmd_t entry = READ_ONCE(*pmd);

	if (pmd_present(entry) && !pmd_trans_huge(entry))
		return spend(scan, addr, end - addr);

	/* Or the walk would split it, to get at the ptes. */
	walk->action = ACTION_CONTINUE;
	if (pmd_none(entry) || is_huge_zero_pmd(entry))
		return 0;
	scan->resident += end - addr;
	note_used(walk, addr, end, true);
	return 0;
}

/* A fault may map a whole large folio, and a huge page may have been split into ptes. */
static unsigned long folio_end(struct vm_area_struct *vma, unsigned long addr, pte_t entry)
{
	struct page *page = pte_present(entry) ? vm_normal_page(vma, addr, entry) : NULL;
	struct folio *folio = page ? page_folio(page) : NULL;

	if (!folio)
		return addr + PAGE_SIZE;
	return addr + folio_size(folio) - (folio_page_idx(folio, page) << PAGE_SHIFT);
}

static int scan_pte(pte_t *pte, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct stack_scan *scan = walk->private;
	pte_t entry = ptep_get(pte);

	if (varwatch_pte_is_empty(entry) || (pte_present(entry) && is_zero_pfn(pte_pfn(entry))))
		return 0;

	if (pte_present(entry))
		scan->resident += PAGE_SIZE;
	if (!scan->touched)
		note_used(walk, addr, folio_end(walk->vma, addr, entry), pte_present(entry));
	return 0;
}

static const struct mm_walk_ops scan_ops = {
	.pre_vma	= scan_vma,
	.pmd_entry	= scan_pmd,
	.pte_entry	= scan_pte,
};

/* The lowest address in @start to @end, within one page, whose byte is not zero; or 0 */
static unsigned long find_nonzero(struct page *page, unsigned long start, unsigned long end)
{
	void *from = varwatch_map_user(page, start, end - start);
	/* The thread may be writing to it. */
	void *found = data_race(memchr_inv(from, 0, end - start));

	varwatch_unmap_user(page, from, end - start);
	return found ? ALIGN_DOWN(start + (found - from), sizeof(u32)) : 0;
}

/* Reads from @addr up to @end. Returns where @budget ran out, or 0. */
static unsigned long find_mark(struct mm_struct *mm, struct stack_scan *scan, unsigned long addr,
			       unsigned long end, unsigned long budget)
{
	unsigned long start = addr, next;

	for (; !scan->mark && addr < end; addr = next) {
		struct page *page;

		if (addr - start >= budget)
			return addr;

		next = min(end, (addr & PAGE_MASK) + PAGE_SIZE);
		page = varwatch_lookup_page(vma_lookup(mm, addr), addr);
		if (page) {
			scan->mark = find_nonzero(page, addr, next);
			put_page(page);
		}
		cond_resched();
	}
	return 0;
}

void varwatch_stack_scan(struct task_struct *task, const struct stack_area *area,
			 struct stack_scan *scan)
{
	bool own = uid_eq(task_uid(task), current_uid());
	struct mm_struct *mm = area->upper->vm_mm;
	unsigned long addr, end = area->top;

	*scan = (struct stack_scan) { .budget = own ? LONG_MAX : WALK_BUDGET };
	if (area->floor < end)
		walk_page_range(mm, area->floor & PAGE_MASK, PAGE_ALIGN(end), &scan_ops, scan);
	if (scan->stopped)
		scan->resident += PAGE_ALIGN(end) - scan->stopped;

	addr = max(scan->lowest, area->floor);
	if (scan->lowest_in_swap) {
		/* What has gone to swap has been written, though nobody can say where. */
		scan->mark = addr;
	} else if (scan->lowest) {
		/* A watermark that is higher than a touched page does not matter. */
		end = min_not_zero(end, scan->touched_end);
		addr = find_mark(mm, scan, addr, end, own ? ULONG_MAX : READ_BUDGET);
		scan->stopped = min_not_zero(scan->stopped, addr);
	}

	if (scan->stopped && (!scan->touched || scan->stopped < scan->touched)) {
		scan->touched = scan->stopped;
		scan->touched_end = scan->stopped + PAGE_SIZE;
	}
}

static int stop_at_hole(unsigned long addr, unsigned long end, int depth, struct mm_walk *walk)
{
	*(unsigned long *)walk->private = addr;
	return 1;
}

static int skip_huge_pmd(pmd_t *pmd, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	pmd_t entry = READ_ONCE(*pmd);

	if (!pmd_present(entry) || pmd_trans_huge(entry))
		walk->action = ACTION_CONTINUE;
	return 0;
}

static int stop_at_empty_pte(pte_t *pte, unsigned long addr, unsigned long end,
			     struct mm_walk *walk)
{
	return pte_none(ptep_get(pte)) ? stop_at_hole(addr, end, 0, walk) : 0;
}

static const struct mm_walk_ops hole_ops = {
	.pte_hole	= stop_at_hole,
	.pmd_entry	= skip_huge_pmd,
	.pte_entry	= stop_at_empty_pte,
};

/*
 * glibc takes a thread's descriptor and its thread-local storage out of the stack
 * that was asked for, above the top. The descriptor holds the id that exit clears.
 * (musl adds room for both, and has exit clear a word that is elsewhere.)
 */
unsigned long varwatch_stack_tls(struct task_struct *task, const struct stack_area *area)
{
	/* The thread may be setting another. */
	unsigned long descriptor = (unsigned long)data_race(task->clear_child_tid);
	unsigned long end = area->end;

	if (descriptor < area->top || descriptor >= end)
		return 0;

	/*
	 * In these two ABIs the descriptor comes last. In the others the storage
	 * does, and has been initialised; the mapping may go on into a neighbour.
	 */
	descriptor &= PAGE_MASK;
	if (IS_ENABLED(CONFIG_X86) || IS_ENABLED(CONFIG_S390))
		end = descriptor + PAGE_SIZE;
	else
		walk_page_range(area->upper->vm_mm, descriptor,
				descriptor + min_t(unsigned long, end - descriptor, WALK_BUDGET),
				&hole_ops, &end);
	return end - min(end, area->top);
}
