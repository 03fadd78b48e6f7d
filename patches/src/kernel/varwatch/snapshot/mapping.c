// SPDX-License-Identifier: GPL-2.0
/* varwatch: the mappings in a record, by which user space finds a program's files. */
#include <linux/dcache.h>
#include <linux/fs.h>
#include <linux/hugetlb.h>
#include <linux/sched/mm.h>

#include "dump.h"

/* d_path(), as the session's opener would get it; without a session, as the caller would */
static const char *path_for(struct varwatch_session *session, const struct path *path, char *buf,
			    int size)
{
	static const char deleted[] = " (deleted)";
	const struct dentry_operations *ops = path->dentry->d_op;
	int suffix = d_unlinked(path->dentry) ? sizeof(deleted) - 1 : 0;
	char *name;

	if (size <= suffix)
		return ERR_PTR(-ENAMETOOLONG);
	/* Such a name, as of a memfd, is made up and has no directories in it. */
	if (!session || (ops && ops->d_dname))
		return d_path(path, buf, size);

	name = __d_path(path, &session->root, buf, size - suffix);
	if (!name && session->chrooted)
		return "[unreachable]";
	if (!name)
		return d_path(path, buf, size);

	if (suffix && !IS_ERR(name))
		memcpy(buf + size - sizeof(deleted), deleted, sizeof(deleted));
	return name;
}

/*
 * Makes the name of @vma the tail of the last section, whose struct is @body, and which
 * was added with room for it. Returns false if that is too little. Under mmap_lock.
 */
bool varwatch_put_path(struct varwatch_draft *draft, void *body, struct varwatch_session *session,
		       struct vm_area_struct *vma)
{
	struct varwatch_section *section = (struct varwatch_section *)body - 1;
	u32 room = varwatch_tail_size(section);
	char *tail = body + section->struct_size;
	const char *name = NULL;
	size_t size;

	if (vma->vm_file)
		name = path_for(session, file_user_path(vma->vm_file), tail, room);
	else if (vma->vm_ops && vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	name = name ?: arch_vma_name(vma) ?: "";

	size = IS_ERR(name) ? SIZE_MAX : strlen(name) + 1;
	if (size > room)
		return false;
	memmove(tail, name, size);
	varwatch_section_trim(draft, body, size);
	return true;
}

/*
 * Code that was copied to get huge pages is in no file, but lies among the mappings of
 * the one that it came from. Returns one of those and sets *@offset, or returns NULL.
 */
static struct vm_area_struct *find_original(struct vm_area_struct *vma, u64 *offset)
{
	struct mm_struct *mm = vma->vm_mm;
	unsigned long start_code = READ_ONCE(mm->start_code) & PAGE_MASK;
	struct vm_area_struct *below, *above;

	if (!vma_is_anonymous(vma) && !is_vm_hugetlb_page(vma))
		return NULL;
	below = vma_lookup(mm, vma->vm_start - 1);
	above = find_vma(mm, vma->vm_end);
	if (!above || !above->vm_file)
		return NULL;
	if (below && below->vm_file == above->vm_file) {
		*offset = ((u64)below->vm_pgoff << PAGE_SHIFT) + vma->vm_start - below->vm_start;
		/* Two unrelated mappings of one file would not have room for it in between. */
		return *offset < (u64)above->vm_pgoff << PAGE_SHIFT ? below : NULL;
	}
	/* A program whose code comes first in its file */
	*offset = 0;
	if (vma->vm_start == start_code && above->vm_file == rcu_access_pointer(mm->exe_file))
		return above;
	return NULL;
}

/* Under mmap_lock. Does no I/O, so a build ID is read only from the page cache. */
bool varwatch_add_mapping(struct varwatch_draft *draft, struct varwatch_session *session,
			  struct vm_area_struct *vma, pid_t pid)
{
	struct varwatch_mapping *mapping;
	u32 room = min_t(u32, varwatch_draft_room(draft, sizeof(*mapping)), PATH_MAX);
	struct vm_area_struct *source;
	u64 offset;

	BUILD_BUG_ON(sizeof(mapping->build_id) < BUILD_ID_SIZE_MAX);

	source = find_original(vma, &offset);
	if (!source) {
		source = vma;
		offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	}

	mapping = varwatch_add(draft, MAPPING, varwatch_mapping, room);
	if (!mapping)
		return false;
	if (!varwatch_put_path(draft, mapping, session, source)) {
		varwatch_section_drop(draft, mapping);
		return false;
	}

	mapping->start = vma->vm_start;
	mapping->end = vma->vm_end;
	mapping->pid = pid;
	if (source->vm_file) {
		struct inode *inode = d_inode(file_user_path(source->vm_file)->dentry);

		mapping->inode = inode->i_ino;
		mapping->file_size = i_size_read(file_inode(source->vm_file));
		mapping->offset = offset;
		if (build_id_parse_nofault(source, mapping->build_id, &mapping->build_id_len))
			mapping->build_id_len = 0;
	}
	return true;
}

/* Adds the mapping that @thread has at @addr, unless that would mean waiting. */
void varwatch_add_mapping_at(struct varwatch_draft *draft, struct varwatch_session *session,
			     struct task_struct *thread, unsigned long addr)
{
	struct mm_struct *mm = get_task_mm(thread);
	struct vm_area_struct *vma;

	if (!mm)
		return;
	if (mmap_read_trylock(mm)) {
		vma = vma_lookup(mm, addr);
		if (vma)
			varwatch_add_mapping(draft, session, vma, draft->record->pid);
		mmap_read_unlock(mm);
	}
	mmput_async(mm);
}
