// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: copying a user stack.
 *
 * The live end is copied, up to a size. Two things can hide the callers from that copy:
 * a handler that runs on a signal stack, and a frame that is larger than the size. For
 * both, a second part is copied from the thread's own stack.
 */
#include <linux/highmem.h>
#include <linux/sched/mm.h>
#include <linux/sched/task_stack.h>

#include "../base/alias.h"
#include "../base/arch.h"
#include "dump.h"

/* How far below its stack pointer a leaf function may keep its variables */
#define RED_ZONE	(IS_ENABLED(CONFIG_X86_64) ? 128UL : IS_ENABLED(CONFIG_PPC64) ? 288UL : 0UL)

/* A thread pointer is this far past the thread's own data. */
#define TLS_BIAS	(IS_ENABLED(CONFIG_PPC) || IS_ENABLED(CONFIG_MIPS) ? 0x7000UL : 0UL)

/* On every architecture, the registers in a ucontext_t are within so many words of uc_stack. */
#define CONTEXT_WORDS	64

/* How far below its stack one large frame may have put the stack pointer */
#define MAX_OVERFLOW	SZ_1M

/*
 * The mapping with which a stack goes on above @vma, or NULL. mlock() or mprotect() of
 * a part splits a mapping, but the parts keep their anon_vma. Anything else may be a
 * stranger, even a device.
 */
static struct vm_area_struct *next_part(struct vm_area_struct *vma)
{
	struct vm_area_struct *next = vma_lookup(vma->vm_mm, vma->vm_end);

	if (varwatch_check_vma(next) || !vma->anon_vma)
		return NULL;
	return next->anon_vma == vma->anon_vma ? next : NULL;
}

/* Copies from @part->addr, which is in @vma, and returns VARWATCH_CUT_*. */
static u32 copy_pages(struct varwatch_stack_part *part, struct vm_area_struct *vma, u8 *to,
		      u32 size)
{
	u32 done, len;

	for (done = 0; ; done += len) {
		unsigned long addr = part->addr + done;
		struct page *page;
		void *from;

		if (addr == vma->vm_end)
			vma = next_part(vma);
		if (!vma)
			return VARWATCH_CUT_NONE;
		if (done == size)
			return VARWATCH_CUT_SIZE;

		len = min_t(u32, size - done, PAGE_SIZE - offset_in_page(addr));
		page = varwatch_lookup_page(vma, addr);
		if (!page) {
			if (varwatch_is_paged_out(vma, addr))
				return VARWATCH_CUT_SWAP;
			/* A large frame has not touched it. */
			memset(to + done, 0, len);
			continue;
		}

		from = varwatch_map_user(page, addr, len);
		memcpy(to + done, from, len);
		varwatch_unmap_user(page, from, len);
		put_page(page);
		part->len = done + len;
	}
}

/* The end of the signal stack that the thread is on, or 0 */
static unsigned long signal_stack_end(struct varwatch_dump *dump)
{
	unsigned long start = READ_ONCE(dump->task->sas_ss_sp);
	size_t size = READ_ONCE(dump->task->sas_ss_size);

	return user_stack_pointer(&dump->user_regs) - start < size ? start + size : 0;
}

/* Above the outermost frame. The C libraries keep a thread's own data at the top of its stack. */
static unsigned long own_stack_top(struct varwatch_dump *dump, struct mm_struct *mm)
{
	if (thread_group_leader(dump->task))
		return READ_ONCE(mm->start_stack);
	return dump->wait.tls - TLS_BIAS;
}

static unsigned long copied_word(struct varwatch_dump *dump, u32 index)
{
	return dump->compat ? ((u32 *)dump->stack)[index] : ((unsigned long *)dump->stack)[index];
}

/*
 * The signal frame, at the end of the inner part, has the stack pointer that was
 * interrupted. Rather than know each architecture's layout, take the lowest address
 * there that leads into the used part of @vma, the thread's own stack.
 */
static unsigned long find_interrupted_sp(struct varwatch_dump *dump, struct vm_area_struct *vma,
					 unsigned long top)
{
	unsigned long start = READ_ONCE(dump->task->sas_ss_sp), lowest = top;
	u32 nr = dump->inner.len / (dump->compat ? sizeof(u32) : sizeof(long));
	size_t size = READ_ONCE(dump->task->sas_ss_size);
	u32 at = nr > 2 ? nr - 3 : 0, lookups = 0;

	/* Only with SA_SIGINFO must the frame have a uc_stack. Without one, all is searched. */
	while (at && (copied_word(dump, at) != start || copied_word(dump, at + 2) != size))
		at--;
	if (at)
		nr = min(nr, at + CONTEXT_WORDS);

	for (; at < nr && lookups < CONTEXT_WORDS; at++) {
		unsigned long word = ALIGN_DOWN(copied_word(dump, at), 8);
		struct page *page;

		/* The signal stack may itself lie on the thread's own. */
		if (word >= lowest || word < vma->vm_start || word - start <= size)
			continue;

		lookups++;
		page = varwatch_lookup_page(vma, word);
		if (page) {
			put_page(page);
			lowest = word;
		}
	}
	return lowest;
}

static void copy_outer(struct varwatch_dump *dump, struct mm_struct *mm, bool in_handler, u32 size)
{
	unsigned long top = own_stack_top(dump, mm), end = dump->inner.addr + dump->inner.len;
	struct vm_area_struct *vma = vma_lookup(mm, top - 1);
	struct varwatch_stack_part *outer = &dump->outer;

	if (varwatch_check_vma(vma))
		return;

	if (in_handler)
		outer->addr = find_interrupted_sp(dump, vma, top);
	else if (dump->inner.cut == VARWATCH_CUT_SIZE && end >= vma->vm_start && end < top)
		outer->addr = top - min_t(unsigned long, top - end, size);
	else
		return;

	size = min_t(unsigned long, top - outer->addr, size);
	if (!size)
		return;
	outer->cut = copy_pages(outer, vma, dump->stack + ALIGN(dump->inner.len, 8), size);
	if (outer->addr + outer->len == top)
		outer->cut = VARWATCH_CUT_NONE;
}

/*
 * The mapping of the stack at *@addr, or NULL. After an overflow, the stack pointer is in
 * the guard or the gap below the stack, and *@addr is moved up to where that begins.
 */
static struct vm_area_struct *find_stack(struct mm_struct *mm, unsigned long *addr)
{
	struct vm_area_struct *vma = find_vma(mm, *addr);

	if (vma && vma->vm_start <= *addr) {
		if (!varwatch_check_vma(vma))
			return vma;
		vma = find_vma(mm, vma->vm_end);
	}
	if (varwatch_check_vma(vma) || !vma_is_anonymous(vma) ||
	    vma->vm_start - *addr > MAX_OVERFLOW)
		return NULL;
	*addr = vma->vm_start;
	return vma;
}

static void copy_parts(struct varwatch_dump *dump, struct mm_struct *mm, u32 inner_bytes,
		       u32 outer_bytes)
{
	struct varwatch_stack_part *inner = &dump->inner;
	struct vm_area_struct *vma = find_stack(mm, &inner->addr);
	bool wants_outer = IS_ENABLED(CONFIG_VARWATCH_CAUSES) && outer_bytes > 8;
	unsigned long end = wants_outer ? signal_stack_end(dump) : 0;

	if (!vma)
		return;

	inner->addr -= min3(inner->addr - vma->vm_start, RED_ZONE,
			    ALIGN_DOWN(inner_bytes / 4UL, 16));
	/* What follows a signal stack is no stack, but mostly the heap. */
	if (end)
		inner_bytes = min_t(unsigned long, end - inner->addr, inner_bytes);
	inner->cut = copy_pages(inner, vma, dump->stack, inner_bytes);
	if (inner->addr + inner->len == end)
		inner->cut = VARWATCH_CUT_SIGNAL;

	/* Less what aligns it in the buffer */
	if (wants_outer)
		copy_outer(dump, mm, end, outer_bytes - 8);
}

/*
 * Copies the user stack into @dump, which has room for both parts. It never waits, and
 * returns false if it is worth another try.
 */
bool varwatch_dump_copy_stack(struct varwatch_dump *dump, u32 inner_bytes, u32 outer_bytes)
{
	struct mm_struct *mm = dump->has_user_regs ? get_task_mm(dump->task) : NULL;

	dump->inner = (struct varwatch_stack_part) { .addr = user_stack_pointer(&dump->user_regs) };
	dump->outer.len = 0;
	if (!mm)
		return true;

	if (mmap_read_trylock(mm)) {
		copy_parts(dump, mm, inner_bytes, outer_bytes);
		mmap_read_unlock(mm);
	} else {
		dump->inner.cut = VARWATCH_CUT_LOCKED;
	}
	mmput_async(mm);
	return dump->inner.cut != VARWATCH_CUT_LOCKED;
}

/* Copies the live end of the caller's, without waiting. Returns its length. */
u32 varwatch_copy_own_stack(u8 *to, u32 size, u64 *addr)
{
	struct varwatch_stack_part part = { .addr = user_stack_pointer(task_pt_regs(current)) };
	struct vm_area_struct *vma;

	if (!mmap_read_trylock(current->mm))
		return 0;
	vma = vma_lookup(current->mm, part.addr);
	if (!varwatch_check_vma(vma)) {
		part.addr -= min(part.addr - vma->vm_start, RED_ZONE);
		copy_pages(&part, vma, to, size);
	}
	mmap_read_unlock(current->mm);
	*addr = part.addr;
	return part.len;
}
