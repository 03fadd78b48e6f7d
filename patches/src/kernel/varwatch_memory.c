// SPDX-License-Identifier: GPL-2.0
/* varwatch: reading a target's memory, without ever waiting for the target. */
#include <linux/highmem.h>
#include <linux/memremap.h>
#include <linux/sched/mm.h>
#include <linux/secretmem.h>

#include "varwatch_arch.h"
#include "varwatch_compat.h"
#include "varwatch_internal.h"

/* Attempts at a value, or a pair of them, that changes while it is being read */
#define READ_TRIES	8

/* How far below its stack pointer a leaf function may keep its variables */
#define RED_ZONE	(IS_ENABLED(CONFIG_X86_64) ? 128UL : IS_ENABLED(CONFIG_PPC64) ? 288UL : 0UL)

static int check_vma(struct vm_area_struct *vma)
{
	if (!vma)
		return -EFAULT;
	if ((vma->vm_flags & (VM_IO | VM_PFNMAP)) || vma_is_secretmem(vma) || vma_is_dax(vma))
		return -ENODEV;
	return vma->vm_flags & VM_READ ? 0 : -EACCES;
}

/*
 * Checks the address of a new variable, and brings its page in. This is the only
 * page fault that a watch causes, and whoever adds the watch waits for it.
 */
int varwatch_fault_in(struct mm_struct *mm, u64 addr, u8 type)
{
	int locked = 1, err;
	struct page *page;

	if (varwatch_caches_alias())
		return -EOPNOTSUPP;
	if (addr & (varwatch_type_size(type) - 1))
		return -EDOM;
	if (addr > ULONG_MAX)
		return -EFAULT;
	if (mmap_read_lock_killable(mm))
		return -EINTR;

	err = check_vma(vma_lookup(mm, addr));
	if (!err) {
		long got = varwatch_gup(mm, addr & PAGE_MASK, &page, &locked);

		if (got == 1)
			put_page(page);
		else
			err = got == -ENOMEM || got == -EINTR ? got : -EFAULT;
	}
	if (locked)
		mmap_read_unlock(mm);
	return err;
}

/* Returns, referenced, the ordinary memory that is at @addr right now, or NULL. */
struct page *varwatch_lookup_page(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page;

	if (check_vma(vma))
		return NULL;

	page = varwatch_follow_page(vma, addr & PAGE_MASK);
	if (page && is_zone_device_page(page)) {
		put_page(page);
		return NULL;
	}
	return page;
}

/**
 * varwatch_copy_stack - copy the live end of a user stack
 * @task: whose
 * @to: where to
 * @sp: the stack pointer; is lowered to where the copy starts
 * @size: how much at most
 *
 * It keeps within the stack's mapping, as the next one may be a device's. Pages
 * that a large frame has not touched read as zeros; so do those in swap.
 *
 * Return: the bytes copied, or -EBUSY if the address space is locked.
 */
int varwatch_copy_stack(struct task_struct *task, void *to, unsigned long *sp, u32 size)
{
	struct mm_struct *mm = get_task_mm(task);
	struct vm_area_struct *vma;
	int valid = -EBUSY;
	u32 done = 0;

	if (!mm)
		return 0;
	if (!mmap_read_trylock(mm))
		goto out;

	valid = 0;
	vma = vma_lookup(mm, *sp);
	if (vma) {
		*sp -= min3(*sp - vma->vm_start, RED_ZONE, ALIGN_DOWN(size / 4UL, 16));
		size = min_t(unsigned long, size, vma->vm_end - *sp);
	}
	while (vma && done < size) {
		unsigned long addr = *sp + done;
		u32 len = min_t(u32, size - done, PAGE_SIZE - offset_in_page(addr));
		struct page *page = varwatch_lookup_page(vma, addr);

		if (page) {
			void *from = kmap_local_page(page);

			copy_from_user_page(vma, page, addr, to + done,
					    from + offset_in_page(addr), len);
			kunmap_local(from);
			put_page(page);
			valid = done + len;
		} else {
			memset(to + done, 0, len);
		}
		done += len;
	}
	mmap_read_unlock(mm);
out:
	mmput_async(mm);
	return valid;
}

static bool load_u64(const void *addr, u64 *raw)
{
	const u32 *half = addr;
	u32 parts[2];
	int tries;

	if (BITS_PER_LONG == 64) {
		*raw = READ_ONCE(*(const u64 *)addr);
		return true;
	}

	/* Two loads. They count if the same again follows, so both held at once. */
	for (tries = 0; tries < READ_TRIES; tries++) {
		parts[0] = READ_ONCE(half[0]);
		smp_rmb(); /* these loads stay in order; the target's stores are its affair */
		parts[1] = READ_ONCE(half[1]);
		smp_rmb(); /* as above */
		if (parts[0] == READ_ONCE(half[0]) && parts[1] == READ_ONCE(half[1])) {
			memcpy(raw, parts, sizeof(parts));
			return true;
		}
	}
	return false;
}

/* One load of the variable's own width, so that a value is never torn */
static bool load(struct page *page, u32 offset, u8 type, u64 *raw)
{
	void *addr = kmap_local_page(page) + offset;
	bool ok = true;

	switch (varwatch_type_size(type)) {
	case 1:
		*raw = READ_ONCE(*(u8 *)addr);
		break;
	case 2:
		*raw = READ_ONCE(*(u16 *)addr);
		break;
	case 4:
		*raw = READ_ONCE(*(u32 *)addr);
		break;
	default:
		ok = load_u64(addr, raw);
	}
	kunmap_local(addr);
	return ok;
}

/**
 * varwatch_read - read the variables of a watch
 * @watch: the watch
 * @page: holds its variable; may be NULL
 * @page2: holds its second variable, if it has one; may be NULL
 * @raw: receives the first
 * @raw2: receives the second
 *
 * Two variables cannot be read at once, and a head and a tail from different
 * moments can differ by anything. So they are read by turns, until one is the
 * same before and after a read of the other: then they had these values together.
 *
 * Context: Any.
 * Return: false if the sample is unreadable.
 */
bool varwatch_read(struct varwatch_watch *watch, struct page *page, struct page *page2,
		   u64 *raw, u64 *raw2)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	u8 type = watch->cond.var.type;
	int turn;

	*raw2 = 0;
	if (!page || !load(page, watch->offset, type, raw))
		return false;
	if (!varwatch_cond_is_pair(&watch->cond))
		return true;

	for (turn = 1; page2 && turn <= 2 * READ_TRIES; turn++) {
		u64 *latest = turn & 1 ? raw2 : raw, before = *latest;

		smp_rmb(); /* the turns stay in order; the target's stores are its affair */
		if (!(turn & 1 ? load(page2, extra->offset2, extra->terms.var2.type, raw2) :
				 load(page, watch->offset, type, raw)))
			break;
		if (turn > 1 && *latest == before)
			return true;
	}
	return false;
}

/* varwatch_read(), from the cached pages. Any context, under varwatch_lock. */
bool varwatch_read_cached(struct varwatch_watch *watch, u64 *raw, u64 *raw2)
{
	struct page *page2 = NULL;

	if (varwatch_cond_is_pair(&watch->cond))
		page2 = varwatch_extra(watch)->page2->page;
	return varwatch_read(watch, watch->page->page, page2, raw, raw2);
}

/* The value now, if it is readable, without taking a sample. Under varwatch_lock. */
bool varwatch_peek(struct varwatch_watch *watch, u64 *value)
{
	u64 raw, raw2;

	if (!varwatch_read_cached(watch, &raw, &raw2))
		return false;
	*value = varwatch_cond_value(&watch->cond, raw, raw2);
	return true;
}
