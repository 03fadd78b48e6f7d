// SPDX-License-Identifier: GPL-2.0
/* varwatch: stand-ins for helpers that older kernels lack. See compat.h. */
#include <linux/elf.h>

#include "compat.h"

#if !VARWATCH_SINCE(5, 12)
#define NT_GNU_BUILD_ID	3

/* Searches the notes from @at to @end of a page, whose owner may be writing to it. */
static int find_build_id(const void *page, u64 at, u64 end, unsigned char *build_id, u32 *size)
{
	struct elf32_note note;

	end = min_t(u64, end, PAGE_SIZE);
	while (at < end && end - at >= sizeof(note)) {
		u64 name = at + sizeof(note), desc;

		memcpy(&note, page + at, sizeof(note));
		barrier();	/* only the copy is checked and used */
		desc = name + ALIGN((u64)note.n_namesz, 4);
		if (desc + note.n_descsz > end)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    !memcmp(page + name, "GNU", sizeof("GNU")) &&
		    note.n_descsz && note.n_descsz <= BUILD_ID_SIZE_MAX) {
			memset(build_id, 0, BUILD_ID_SIZE_MAX);
			memcpy(build_id, page + desc, note.n_descsz);
			*size = note.n_descsz;
			return 0;
		}
		at = desc + ALIGN((u64)note.n_descsz, 4);
	}
	return -EINVAL;
}

static int parse_first_page(const void *page, unsigned char *build_id, u32 *size)
{
	const struct elf32_hdr *elf32 = page;
	const struct elf64_hdr *elf64 = page;
	bool wide = READ_ONCE(elf32->e_ident[EI_CLASS]) == ELFCLASS64;
	size_t step = wide ? sizeof(struct elf64_phdr) : sizeof(struct elf32_phdr);
	unsigned int count = wide ? elf64->e_phnum : elf32->e_phnum;
	u64 at = wide ? elf64->e_phoff : elf32->e_phoff;

	if (memcmp(page, ELFMAG, SELFMAG))
		return -EINVAL;

	for (; count && at <= PAGE_SIZE - step; count--, at += step) {
		union {
			struct elf32_phdr narrow;
			struct elf64_phdr wide;
		} header;
		u64 start, len;

		memcpy(&header, page + at, step);
		barrier();	/* as above */
		start = wide ? header.wide.p_offset : header.narrow.p_offset;
		len = wide ? header.wide.p_filesz : header.narrow.p_filesz;
		if (header.narrow.p_type == PT_NOTE &&
		    !find_build_id(page, start, start + len, build_id, size))
			return 0;
	}
	return -EINVAL;
}

/* Looks only at the first page of the file, and only if that is in memory. */
int varwatch_build_id_parse(struct vm_area_struct *vma, unsigned char *build_id, u32 *size)
{
	struct page *page = find_get_page(vma->vm_file->f_mapping, 0);
	int err = -EFAULT;

	if (!page)
		return err;
	if (PageUptodate(page)) {
		void *addr = kmap_local_page(page);

		err = parse_first_page(addr, build_id, size);
		kunmap_local(addr);
	}
	put_page(page);
	return err;
}
#endif

#if !VARWATCH_SINCE(5, 19)
#include "../../sched/sched.h"

#if !VARWATCH_SINCE(5, 16)
/* try_invoke_on_locked_down_task() would pass over a task that is being woken. */
int varwatch_task_call_func(struct task_struct *task, int (*func)(struct task_struct *, void *),
			    void *arg)
{
	struct rq_flags rf;
	struct rq *rq;
	int ret;

	/* This also waits for a task that has blocked to be off its CPU. */
	rq = task_rq_lock(task, &rf);
	ret = func(task, arg);
	task_rq_unlock(rq, task, &rf);
	return ret;
}
#endif

/* Under RCU */
struct task_struct *varwatch_cpu_curr(int cpu)
{
	return rcu_dereference(cpu_curr(cpu));
}
#endif

#if !VARWATCH_SINCE(6, 11)
/* task_work_cancel() took the work's function, and its relatives differ by point release. */
bool varwatch_task_work_cancel(struct task_struct *task, struct callback_head *work)
{
	struct callback_head **link = &task->task_works, *found;
	unsigned long flags;

	/* Works can still be added, or all be taken to be run; either fails the cmpxchg(). */
	raw_spin_lock_irqsave(&task->pi_lock, flags);
	while ((found = READ_ONCE(*link))) {
		if (found != work)
			link = &found->next;
		else if (cmpxchg(link, work, work->next) == work)
			break;
	}
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	return found;
}
#endif
