// SPDX-License-Identifier: GPL-2.0
/* varwatch: the mappings in a record, by which user space finds a program's files. */
#include <linux/dcache.h>
#include <linux/fs.h>
#include <linux/sched/mm.h>

#include "snapshot.h"

/* d_path(), as the session's opener would get it, and not the caller */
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
	if (ops && ops->d_dname)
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

/* Under mmap_lock. Does no I/O, so a build ID is read only from the page cache. */
bool varwatch_add_mapping(struct varwatch_draft *draft, struct varwatch_session *session,
			  struct vm_area_struct *vma, pid_t pid)
{
	struct varwatch_mapping *mapping;
	u32 room = min_t(u32, varwatch_draft_room(draft, sizeof(*mapping)), PATH_MAX);
	const char *name = NULL;
	size_t size;

	BUILD_BUG_ON(sizeof(mapping->build_id) < BUILD_ID_SIZE_MAX);

	mapping = varwatch_add(draft, MAPPING, varwatch_mapping, room);
	if (!mapping)
		return false;

	if (vma->vm_file)
		name = path_for(session, file_user_path(vma->vm_file), (char *)(mapping + 1), room);
	else if (vma->vm_ops && vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	name = name ?: arch_vma_name(vma) ?: "";

	size = IS_ERR(name) ? SIZE_MAX : strlen(name) + 1;
	if (size > room) {
		varwatch_section_drop(draft, mapping);
		return false;
	}
	memmove(mapping + 1, name, size);
	varwatch_section_trim(draft, mapping, size);

	mapping->start = vma->vm_start;
	mapping->end = vma->vm_end;
	mapping->pid = pid;
	if (vma->vm_file) {
		struct inode *inode = d_inode(file_user_path(vma->vm_file)->dentry);

		mapping->inode = inode->i_ino;
		mapping->file_size = i_size_read(file_inode(vma->vm_file));
		mapping->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		if (build_id_parse_nofault(vma, mapping->build_id, &mapping->build_id_len))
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
