// SPDX-License-Identifier: GPL-2.0
/* varwatch: building records. Every byte of one is written, padding included. */
#include <linux/dcache.h>
#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/sched/mm.h>

#include "../base/arch.h"
#include "../internal.h"

/* For the small records, which are built and published under varwatch_mutex */
static u64 note_buffer[1536 / sizeof(u64)];
static struct varwatch_draft note = { (void *)note_buffer, sizeof(note_buffer) };

void varwatch_draft_begin(struct varwatch_draft *draft, u16 type, struct varwatch_link *link,
			  u64 time)
{
	*draft->record = (struct varwatch_record) {
		.size = sizeof(struct varwatch_record),
		.type = type,
		.head_size = sizeof(struct varwatch_record),
		.pid = pid_nr_ns(link->target->pid, link->session->ns),
		.time_ns = time,
		.wall_ns = ktime_mono_to_real(time),
	};
}

/* Starts a small record about something that is happening now. */
struct varwatch_draft *varwatch_small_record_begin(u16 type, struct varwatch_link *link)
{
	lockdep_assert_held(&varwatch_mutex);

	varwatch_draft_begin(&note, type, link, ktime_get_ns());
	return &note;
}

/* The longest tail that a section with such a struct could still have */
u32 varwatch_draft_room(const struct varwatch_draft *draft, u32 struct_size)
{
	u32 used = draft->record->size + sizeof(struct varwatch_section) + struct_size;

	return used < draft->size ? ALIGN_DOWN(draft->size - used, 8) : 0;
}

static struct varwatch_section *section_of(void *body)
{
	return (struct varwatch_section *)body - 1;
}

/* Sets the length of the tail of the last section. It can only shrink. */
void varwatch_section_trim(struct varwatch_draft *draft, void *body, u32 tail)
{
	struct varwatch_section *section = section_of(body);
	void *end;

	section->size = sizeof(*section) + section->struct_size + tail;
	end = (void *)section + section->size;
	memset(end, 0, -section->size % 8);
	draft->record->size = ALIGN(end - (void *)draft->record, 8);
}

/* Takes the last section back. */
void varwatch_section_drop(struct varwatch_draft *draft, void *body)
{
	draft->record->size = (void *)section_of(body) - (void *)draft->record;
}

/* Returns the section's struct, zeroed, or NULL. The tail is the caller's to fill. */
void *varwatch_section_add(struct varwatch_draft *draft, u16 type, u32 struct_size, u32 tail)
{
	struct varwatch_section *section = (void *)draft->record + draft->record->size;

	if (draft->record->size + sizeof(*section) + struct_size + ALIGN(tail, 8) > draft->size)
		return NULL;

	section->type = type;
	section->struct_size = struct_size;
	memset(varwatch_body(section), 0, struct_size);
	varwatch_section_trim(draft, varwatch_body(section), tail);
	return varwatch_body(section);
}

bool varwatch_add_regs(struct varwatch_draft *draft, u16 type, struct pt_regs *regs, bool compat)
{
	const unsigned long *from = (const unsigned long *)regs;
	struct varwatch_regs *head;
	u64 *to;
	int i;

	BUILD_BUG_ON(VARWATCH_NR_REGS * sizeof(long) > sizeof(*regs));

	head = varwatch_section_add(draft, type, sizeof(*head), VARWATCH_NR_REGS * sizeof(u64));
	if (!head)
		return false;

	head->pc = instruction_pointer(regs);
	head->sp = type == VARWATCH_SECTION_USER_REGS ? user_stack_pointer(regs) :
							varwatch_kernel_sp(regs);
	head->machine = ELF_ARCH;
	head->flags = compat ? VARWATCH_REGS_COMPAT : 0;
	for (i = 0, to = (u64 *)(head + 1); i < VARWATCH_NR_REGS; i++)
		to[i] = from[i];
	return true;
}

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

u32 varwatch_count_hits(struct varwatch_record *record)
{
	struct varwatch_section *section = NULL;
	u32 hits = 0;

	while ((section = varwatch_next_section(record, section)))
		hits += section->type == VARWATCH_SECTION_HIT;
	return hits;
}

/* Publishes a WATCH_STATE record. Under varwatch_mutex. */
void varwatch_emit_state(struct varwatch_link *link, u32 id, u16 state, u16 reason)
{
	struct varwatch_draft *draft = varwatch_small_record_begin(VARWATCH_RECORD_WATCH_STATE, link);
	struct varwatch_state *section = varwatch_add(draft, STATE, varwatch_state, 0);

	*section = (struct varwatch_state){ id, state, reason };
	varwatch_publish(link->session, draft->record);
}
