// SPDX-License-Identifier: GPL-2.0
/* varwatch: finding and reading a target's memory. */
#include <linux/highmem.h>
#include <linux/magic.h>
#include <linux/memremap.h>
#include <linux/oom.h>
#include <linux/pagemap.h>
#include <linux/pagewalk.h>
#include <linux/sched/mm.h>
#include <linux/secretmem.h>
#include <linux/userfaultfd_k.h>

#include "../base/arch.h"
#include "../internal.h"

/* Attempts at a value that changes while its halves are being read */
#define READ_TRIES	8

/* How far below its stack pointer a leaf function may keep its variables */
#define RED_ZONE	(IS_ENABLED(CONFIG_X86_64) ? 128UL : IS_ENABLED(CONFIG_PPC64) ? 288UL : 0UL)

static int check_vma(struct vm_area_struct *vma)
{
	/* Where the OOM reaper has been, a fault would bring back a variable's initial value. */
	if (!vma || check_stable_address_space(vma->vm_mm))
		return -EFAULT;
	if ((vma->vm_flags & (VM_IO | VM_PFNMAP)) || vma_is_secretmem(vma) || vma_is_dax(vma))
		return -ENODEV;
	return vma->vm_flags & VM_READ ? 0 : -EACCES;
}

/* Checks the address of a new variable, and brings its page in. The caller waits for that. */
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

static int note_entry(pte_t *pte, unsigned long addr, unsigned long next, struct mm_walk *walk)
{
	return !pte_none(ptep_get(pte));
}

/* For an address without a page: whether it has a swap entry, or one of that kind */
static bool is_in_swap(struct vm_area_struct *vma, unsigned long addr)
{
	static const struct mm_walk_ops ops = { .pte_entry = note_entry };

	addr &= PAGE_MASK;
	return walk_page_range(vma->vm_mm, addr, addr + PAGE_SIZE, &ops, NULL) > 0;
}

/*
 * For an address without a page: whether it has contents all the same, in swap or in
 * a file. Memory that was never touched, or was discarded, has none. Under mmap_lock.
 */
bool varwatch_is_paged_out(struct vm_area_struct *vma, unsigned long addr)
{
	if (check_vma(vma))
		return false;
	if (is_in_swap(vma, addr))
		return true;
	if (vma_is_anonymous(vma) || !vma->vm_file)
		return false;
	if (vma_is_shmem(vma) || is_vm_hugetlb_page(vma))
		return xa_load(&vma->vm_file->f_mapping->i_pages, linear_page_index(vma, addr));
	return true;
}

/* Whether varwatch_fetch() would bring a page in. A user must have no say in how long it takes. */
bool varwatch_may_fetch(struct vm_area_struct *vma, unsigned long addr)
{
	if (!varwatch_is_paged_out(vma, addr))
		return false;
	if (userfaultfd_armed(vma))
		return false;
	return !vma->vm_file || file_inode(vma->vm_file)->i_sb->s_magic != FUSE_SUPER_MAGIC ||
	       is_in_swap(vma, addr);
}

/* Maps a paged-out page again, as a read by the program would. Waits for the disk. */
void varwatch_fetch(struct mm_struct *mm, unsigned long addr)
{
	struct page *page;

	if (!mmap_read_trylock(mm))
		return;
	if (varwatch_may_fetch(vma_lookup(mm, addr), addr) && varwatch_gup(mm, addr, &page, NULL) == 1)
		put_page(page);
	mmap_read_unlock(mm);
}

/*
 * The mapping with which a stack goes on above @vma, or NULL. mlock() or mprotect() of
 * a part splits a mapping, but the parts keep their anon_vma. Anything else may be a
 * stranger, even a device.
 */
static struct vm_area_struct *next_part(struct vm_area_struct *vma)
{
	struct vm_area_struct *next = vma_lookup(vma->vm_mm, vma->vm_end);

	return !check_vma(next) && vma->anon_vma && next->anon_vma == vma->anon_vma ? next : NULL;
}

/* Under mmap_lock. Returns VARWATCH_CUT_*. */
static u32 copy_pages(struct varwatch_dump *dump, struct vm_area_struct *vma, u32 size)
{
	u32 done, len;

	for (done = 0; ; done += len) {
		unsigned long addr = dump->stack_addr + done;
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
			memset(dump->stack + done, 0, len);
			continue;
		}

		from = kmap_local_page(page);
		copy_from_user_page(vma, page, addr, dump->stack + done,
				    from + offset_in_page(addr), len);
		kunmap_local(from);
		put_page(page);
		dump->stack_len = done + len;
	}
}

/* Copies the live end of the user stack into @dump, @size bytes at most. It never waits. */
void varwatch_copy_stack(struct varwatch_dump *dump, u32 size)
{
	unsigned long sp = user_stack_pointer(&dump->user_regs);
	struct mm_struct *mm = get_task_mm(dump->task);
	struct vm_area_struct *vma;

	dump->stack_addr = sp;
	dump->stack_len = 0;
	dump->stack_cut = 0;
	if (!mm)
		return;

	if (mmap_read_trylock(mm)) {
		vma = vma_lookup(mm, sp);
		if (!check_vma(vma)) {
			dump->stack_addr -= min3(sp - vma->vm_start, RED_ZONE,
						  ALIGN_DOWN(size / 4UL, 16));
			dump->stack_cut = copy_pages(dump, vma, size);
		}
		mmap_read_unlock(mm);
	} else {
		dump->stack_cut = VARWATCH_CUT_LOCKED;
	}
	mmput_async(mm);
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

/* One load of the variable's own width, so that a value is never torn. Any context. */
bool varwatch_load(struct page *page, u32 offset, u8 type, u64 *raw)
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
