// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: what a task waits for.
 *
 * This gathers facts and gives them no meaning. It does not know which system call is
 * futex(), or where a C library keeps the owner of a mutex. It copies the arguments and
 * the memory around the first one, and user space does the rest.
 */
#include <linux/cgroup.h>
#include <linux/pagemap.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/userfaultfd_k.h>

#include "../base/arch.h"
#include "dump.h"

/* Pages that are looked up in search of one task's fault, at most */
#define MAX_LOOKUPS	64

static u32 flags_of(struct task_struct *task, u8 state)
{
	u32 flags = 0;

	if (task->in_iowait)
		flags |= VARWATCH_WAIT_IO;
	if (varwatch_lacks_memory(task))
		flags |= VARWATCH_WAIT_MEMORY;
	if (state == VARWATCH_TASK_RUNNABLE && varwatch_is_throttled(task))
		flags |= VARWATCH_WAIT_THROTTLED;
	/* To its cgroup, a task that is stopped is as good as frozen. */
	if ((varwatch_task_state(task) & TASK_FROZEN) ||
	    (cgroup_task_frozen(task) && !task_is_stopped_or_traced(task)))
		flags |= VARWATCH_WAIT_FROZEN;
	return flags;
}

/* For a task that is the caller, or is held still. Any context. */
void varwatch_dump_wait(struct varwatch_dump *dump, struct task_struct *task)
{
	struct varwatch_wait *wait = &dump->wait;
	u8 state = dump->info.state;

	*wait = (struct varwatch_wait) {
		.start_ns = task->start_time,
		.syscall = -1,
		.sleeps = READ_ONCE(task->nvcsw),
	};
	/* A task on another CPU goes on changing these, which leaves them no less true. */
	wait->runtime_ns = data_race(task->se.sum_exec_runtime);
	wait->flags = data_race(flags_of(task, state)); /* as above */
	if (!dump->has_user_regs)
		return;

	wait->tls = varwatch_tls(task, &dump->user_regs);
	wait->syscall = varwatch_get_syscall(task, &dump->user_regs, wait->args);
	if (wait->syscall < 0 &&
	    (state == VARWATCH_TASK_BLOCKED || state == VARWATCH_TASK_SLEEPING))
		wait->flags |= VARWATCH_WAIT_FAULT;
}

/* They lie in two pages at most. Under mmap_lock. */
static void copy_words(struct varwatch_wait *wait, struct mm_struct *mm)
{
	unsigned long addr = untagged_addr(wait->args[0]) - VARWATCH_WAIT_OWN_WORD * sizeof(u32);
	struct page *page = NULL;
	u64 word;
	int i;

	for (i = 0; i < ARRAY_SIZE(wait->words); i++, addr += sizeof(u32)) {
		if (!i || PAGE_ALIGNED(addr)) {
			if (page)
				put_page(page);
			page = varwatch_lookup_page(vma_lookup(mm, addr), addr);
		}
		if (page && varwatch_load(page, addr, sizeof(u32), &word)) {
			wait->words[i] = word;
			if (i == VARWATCH_WAIT_OWN_WORD)
				wait->flags |= VARWATCH_WAIT_WORDS;
		}
	}
	if (page)
		put_page(page);
}

static bool is_being_read(struct vm_area_struct *vma, unsigned long addr)
{
	struct folio *folio;
	bool unread;

	folio = filemap_get_folio(vma->vm_file->f_mapping, linear_page_index(vma, addr));
	if (IS_ERR_OR_NULL(folio))
		return false;
	unread = !folio_test_uptodate(folio);
	folio_put(folio);
	return unread;
}

/* Whether a fault at @addr could be waiting: for a disk, or for a user's handler */
static bool is_missing(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page = varwatch_lookup_page(vma, addr);

	if (page) {
		put_page(page);
		return false;
	}
	if (userfaultfd_armed(vma))
		return true;
	if (!varwatch_is_paged_out(vma, addr))
		return false;
	/* Most pages of a file that are not mapped have just never been used. */
	return !vma->vm_file || vma_is_shmem(vma) || is_being_read(vma, addr);
}

/*
 * The kernel keeps the address of a fault only on its stack. But the instruction has not
 * completed, so the address is the PC, or near a register or the sum of two. Returns the
 * mapping in which those lead to a missing page, if there is only one. Under mmap_lock.
 */
static struct vm_area_struct *find_fault(struct pt_regs *regs, struct mm_struct *mm, u64 *found)
{
	unsigned long addr = instruction_pointer(regs);
	struct vm_area_struct *vma = vma_lookup(mm, addr), *only = NULL;
	int base, index, lookups = 0;

	if (vma && is_missing(vma, addr)) {
		*found = addr & PAGE_MASK;
		return vma;
	}

	for (base = 0; base < VARWATCH_NR_REGS; base++) {
		unsigned long start = varwatch_reg(regs, base);

		vma = vma_lookup(mm, start);
		if (!vma || vma == only)
			continue;

		for (index = -1; index < VARWATCH_NR_REGS && lookups < MAX_LOOKUPS; index++) {
			unsigned long step = index < 0 ? 0 : varwatch_reg(regs, index);

			if (index >= 0 && (step < PAGE_SIZE || step >= vma->vm_end - start))
				continue;
			lookups++;
			if (!is_missing(vma, start + step))
				continue;
			if (only)
				return NULL;
			only = vma;
			addr = start + step;
			break;
		}
	}
	if (only)
		*found = addr & PAGE_MASK;
	return only;
}

/* Returns whether @wait, the last section of @draft, has been given a path. */
static bool add_memory_facts(struct varwatch_draft *draft, struct varwatch_session *session,
			     struct varwatch_dump *dump, struct varwatch_wait *wait)
{
	bool has_address = wait->args[0] >= PAGE_SIZE && IS_ALIGNED(wait->args[0], sizeof(u32));
	struct vm_area_struct *vma = NULL;
	bool named = false;
	struct mm_struct *mm;

	if (!has_address && !(wait->flags & VARWATCH_WAIT_FAULT))
		return false;
	mm = get_task_mm(dump->task);
	if (!mm)
		return false;

	if (mmap_read_trylock(mm)) {
		if (has_address)
			copy_words(wait, mm);
		else
			vma = find_fault(&dump->user_regs, mm, &wait->fault_addr);
		named = vma && varwatch_put_path(draft, wait, session, vma);
		mmap_read_unlock(mm);
	}
	mmput_async(mm);
	return named;
}

static pid_t tracer_of(struct task_struct *task, struct pid_namespace *ns)
{
	struct task_struct *tracer;
	pid_t pid;

	rcu_read_lock();
	tracer = ptrace_parent(task);
	pid = tracer ? task_tgid_nr_ns(tracer, ns) : 0;
	rcu_read_unlock();
	return pid;
}

static u64 off_cpu_since(struct varwatch_dump *dump)
{
	s64 off_cpu;
	u64 now;

	if (dump->info.state == VARWATCH_TASK_RUNNING)
		return dump->info.time_ns;

	off_cpu = varwatch_time_off_cpu(dump->task);
	if (off_cpu < 0)
		return 0;
	now = ktime_get_ns();
	/* A new task has never run, and any task may have since it was caught. */
	return min(max(now - min_t(u64, off_cpu, now), dump->wait.start_ns), dump->info.time_ns);
}

/**
 * varwatch_add_wait - write the WAIT section of a task
 * @draft: the record
 * @session: its reader
 * @dump: the task
 * @has_regs: the reader gets its user registers
 * @has_memory: and its user stack
 *
 * Context: The snapshot thread.
 * Return: false if there is no room.
 */
bool varwatch_add_wait(struct varwatch_draft *draft, struct varwatch_session *session,
		       struct varwatch_dump *dump, bool has_regs, bool has_memory)
{
	struct varwatch_wait *wait;
	u32 room = min_t(u32, varwatch_draft_room(draft, sizeof(*wait)), PATH_MAX);

	wait = varwatch_add(draft, WAIT, varwatch_wait, room);
	if (!wait)
		return false;

	*wait = dump->wait;
	wait->own_tid = pid_nr_ns(dump->tid, ns_of_pid(dump->tid));
	if (dump->info.state == VARWATCH_TASK_STOPPED && task_is_traced(dump->task))
		wait->tracer = tracer_of(dump->task, session->ns);
	wait->since_ns = off_cpu_since(dump);

	if (!has_regs) {
		wait->tls = 0;
		wait->syscall = -1;
		memset(wait->args, 0, sizeof(wait->args));
	}
	if (!has_memory || dump->info.state == VARWATCH_TASK_RUNNING ||
	    !add_memory_facts(draft, session, dump, wait))
		varwatch_section_trim(draft, wait, 0);
	return true;
}
