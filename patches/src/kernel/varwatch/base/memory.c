// SPDX-License-Identifier: GPL-2.0
/* varwatch: finding and reading a target's memory, and writing the caller's. */
#include <linux/magic.h>
#include <linux/memremap.h>
#include <linux/oom.h>
#include <linux/pagemap.h>
#include <linux/pagewalk.h>
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "alias.h"
#include "base.h"

/* Attempts at a value that changes while its halves are being read */
#define READ_TRIES	8

/* Returns 0 if @vma, which may be NULL, is ordinary memory that can be read. */
int varwatch_check_vma(struct vm_area_struct *vma)
{
	/* Where the OOM reaper has been, a fault would bring back a variable's initial value. */
	if (!vma || check_stable_address_space(vma->vm_mm))
		return -EFAULT;
	if ((vma->vm_flags & (VM_IO | VM_PFNMAP)) || vma_is_secretmem(vma) || vma_is_dax(vma))
		return -ENODEV;
	return vma->vm_flags & VM_READ ? 0 : -EACCES;
}

/* Checks the address of a new variable, and brings its page in. The caller waits for that. */
int varwatch_fault_in(struct mm_struct *mm, u64 addr, unsigned int size)
{
	int locked = 1, err;
	struct page *page;

	if (!varwatch_can_map_user())
		return -EOPNOTSUPP;
	if (addr & (size - 1))
		return -EDOM;
	if (addr > ULONG_MAX)
		return -EFAULT;
	if (mmap_read_lock_killable(mm))
		return -EINTR;

	err = varwatch_check_vma(vma_lookup(mm, addr));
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

	if (varwatch_check_vma(vma))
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
	return !varwatch_pte_is_empty(ptep_get(pte));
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
	if (varwatch_check_vma(vma))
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
	/* Even a page that is in swap now can be discarded, and then comes from the file. */
	return !vma->vm_file || file_inode(vma->vm_file)->i_sb->s_magic != FUSE_SUPER_MAGIC;
}

/* Maps a paged-out page again, as a read by the program would. Waits for the disk. */
void varwatch_fetch(struct mm_struct *mm, unsigned long addr)
{
	struct page *page;

	if (!mmap_read_trylock(mm))
		return;
	if (varwatch_may_fetch(vma_lookup(mm, addr), addr) &&
	    varwatch_gup(mm, addr, &page, NULL) == 1)
		put_page(page);
	mmap_read_unlock(mm);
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

/*
 * One load of the variable's own width, so that a value is never torn. The target has
 * it at @user_addr, in @page. Any context.
 */
bool varwatch_load(struct page *page, unsigned long user_addr, unsigned int size, u64 *raw)
{
	void *addr = varwatch_map_user(page, user_addr, size);
	bool ok = true;

	switch (size) {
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
	varwatch_unmap_user(page, addr, size);
	return ok;
}

/* The reverse of copy_struct_from_user(): cuts @from short, or pads it with zeros. */
int varwatch_put_struct(void __user *to, size_t to_size, const void *from, size_t from_size)
{
	size_t size = min(to_size, from_size);

	return copy_to_user(to, from, size) || clear_user(to + size, to_size - size) ? -EFAULT : 0;
}
