// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: where a task was in its program.
 *
 * A probe cannot look at user memory or mappings. So it only asks the task for a note,
 * which the task makes on its way back to user mode, when nothing there has changed yet.
 * It never waits or allocates for that, and is not asked again until it has.
 *
 * A thread of a target notes a *site*: its registers and the live end of its stack. It is
 * asked when a wait ends that was long for that thread, when it ends such a wait of a
 * sibling, and now and then as it runs. Any other task that runs notes its *code*: the
 * mapping that it is in, which will be gone if it exits before the trigger.
 */
#include <linux/sched/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "../base/arch.h"
#include "timeline.h"

#define NR_SITES	48
#define SITE_BYTES	SZ_4K
#define NR_CODES	128

/* These bound the rate of one thread's notes. */
#define LEAST_WAIT_US	1000
#define RUNNING_US	8000

/**
 * struct site - one place of one thread
 * @busy: a bit, held by whoever writes or reads the rest
 * @worth_us: the length of the wait that it is for
 * @head: with times of local_clock(), and the thread's id in the initial namespace
 * @regs: its user registers
 * @compat: they are those of a 32-bit program
 * @stack_bytes: in @stack
 * @stack: the live end
 */
struct site {
	unsigned long busy;
	u32 worth_us;
	struct varwatch_site head;
	struct pt_regs regs;
	bool compat;
	u32 stack_bytes;
	u8 stack[SITE_BYTES];
};

/**
 * struct varwatch_sites - those of one target
 * @refs: the target's, and one for each thread that is writing
 * @rcu: probes have no reference
 * @since: when it was made
 * @keep_ns: after that long, a site is of no more use
 * @sites: in no order
 */
struct varwatch_sites {
	refcount_t refs;
	struct rcu_head rcu;
	u64 since;
	u64 keep_ns;
	struct site sites[NR_SITES];
};

/**
 * struct code - one mapping of one process
 * @busy: a bit, held by whoever writes or reads @record
 * @pid: in the initial namespace
 * @exec_id: tells its programs apart
 * @start: of the mapping
 * @end: likewise
 * @inode: of its file; only compared
 * @time_ns: when it was last seen running there
 * @record: room for a record with a MAPPING section
 */
struct code {
	unsigned long busy;
	pid_t pid;
	u32 exec_id;
	unsigned long start;
	unsigned long end;
	struct inode *inode;
	u64 time_ns;
	u64 record[56];
};

struct codes {
	refcount_t refs;
	struct rcu_head rcu;
	struct code codes[NR_CODES];
};

static struct codes __rcu *all_codes;

atomic_t varwatch_code_readers;
size_t varwatch_timeline_offset __ro_after_init;

unsigned int varwatch_sites_kb(void)
{
	return DIV_ROUND_UP(sizeof(struct varwatch_sites), SZ_1K);
}

struct varwatch_sites *varwatch_sites_alloc(void)
{
	struct varwatch_sites *sites = __vmalloc(sizeof(*sites), VARWATCH_GFP_ACCOUNT | __GFP_ZERO);

	if (sites) {
		refcount_set(&sites->refs, 1);
		sites->since = local_clock();
	}
	return sites;
}

struct varwatch_sites *varwatch_sites_get(struct varwatch_sites *sites)
{
	refcount_inc(&sites->refs);
	return sites;
}

/* Not kvfree_rcu(), which would let them pile up after their quota has been refunded */
static void free_sites(struct rcu_head *rcu)
{
	vfree(container_of(rcu, struct varwatch_sites, rcu));
}

void varwatch_sites_put(struct varwatch_sites *sites)
{
	if (sites && refcount_dec_and_test(&sites->refs))
		call_rcu(&sites->rcu, free_sites);
}

/* Under the target's mutex */
void varwatch_sites_keep_for(struct varwatch_sites *sites, u64 time)
{
	WRITE_ONCE(sites->keep_ns, max(sites->keep_ns, time));
}

int varwatch_codes_alloc(void)
{
	struct codes *codes = __vmalloc(sizeof(*codes), VARWATCH_GFP | __GFP_ZERO);

	if (!codes)
		return -ENOMEM;
	refcount_set(&codes->refs, 1);
	rcu_assign_pointer(all_codes, codes);
	return 0;
}

static void put_codes(struct codes *codes)
{
	if (codes && refcount_dec_and_test(&codes->refs))
		kvfree_rcu(codes, rcu);
}

void varwatch_codes_free(void)
{
	put_codes(rcu_replace_pointer(all_codes, NULL, true));
}

/* Returns, locked, the site that is of least use, if that is less than @worth_us. */
static struct site *claim_site(struct varwatch_sites *sites, u32 worth_us, u64 now)
{
	struct site *site, *worst = NULL;
	u64 worst_time = now;

	for (site = sites->sites; site < sites->sites + NR_SITES; site++) {
		/* These are hints until it is locked. */
		u64 time = data_race(site->head.time_ns);
		u32 worth = data_race(site->worth_us); /* as above */

		if (time + READ_ONCE(sites->keep_ns) < now)
			worth = 0;
		if (test_bit(0, &site->busy))
			continue;
		if (worth < worth_us || (worth == worth_us && time < worst_time)) {
			worst = site;
			worth_us = worth;
			worst_time = time;
		}
	}
	return worst && !test_and_set_bit_lock(0, &worst->busy) ? worst : NULL;
}

static void note_site(struct varwatch_sites *sites, struct pt_regs *regs, u32 worth_us, u64 since)
{
	u64 now = local_clock();
	struct site *site = claim_site(sites, worth_us, now);

	if (!site)
		return;

	site->worth_us = worth_us;
	site->regs = *regs;
	site->compat = varwatch_is_compat(current, regs);
	site->head = (struct varwatch_site) {
		.since_ns = since,
		.time_ns = now,
		.tid = current->pid,
	};
	site->head.syscall = varwatch_get_syscall(current, regs, site->head.args);
	site->stack_bytes = varwatch_copy_own_stack(site->stack, SITE_BYTES,
						    &site->head.stack_addr);
	clear_bit_unlock(0, &site->busy);
}

static bool is_of_caller(struct code *code)
{
	return READ_ONCE(code->pid) == current->tgid;
}

static bool is_of_this_program(struct code *code)
{
	return is_of_caller(code) && READ_ONCE(code->exec_id) == (u32)current->self_exec_id;
}

/* Returns, locked, the one that has @pc or else the oldest; or NULL. */
static struct code *claim_code(struct codes *codes, unsigned long pc)
{
	struct code *code, *found = codes->codes;

	/* Until it is locked, what a code says is a hint. */
	for (code = codes->codes; code < codes->codes + NR_CODES; code++) {
		if (is_of_this_program(code)) {
			if (pc >= READ_ONCE(code->start) && pc < READ_ONCE(code->end)) {
				found = code;
				break;
			}
		} else if (is_of_caller(code)) {
			/* It is of the program before an exec, and must not name this one. */
			WRITE_ONCE(code->time_ns, 0);
		}
		if (READ_ONCE(code->time_ns) < READ_ONCE(found->time_ns))
			found = code;
	}
	return test_and_set_bit_lock(0, &found->busy) ? NULL : found;
}

static void set_code(struct code *code, struct vm_area_struct *vma)
{
	struct varwatch_draft draft = { (void *)code->record, sizeof(code->record) };
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;

	if (is_of_this_program(code) && code->start == vma->vm_start && code->end == vma->vm_end &&
	    code->inode == inode)
		return;

	WRITE_ONCE(code->pid, current->tgid);
	WRITE_ONCE(code->exec_id, current->self_exec_id);
	WRITE_ONCE(code->start, vma->vm_start);
	WRITE_ONCE(code->end, vma->vm_end);
	code->inode = inode;
	draft.record->size = sizeof(*draft.record);
	varwatch_add_mapping(&draft, NULL, vma, 0);
}

static void note_code(struct codes *codes, unsigned long pc)
{
	struct vm_area_struct *vma;
	struct code *code;

	if (!mmap_read_trylock(current->mm))
		return;
	vma = vma_lookup(current->mm, pc);
	code = vma ? claim_code(codes, pc) : NULL;
	if (code) {
		set_code(code, vma);
		WRITE_ONCE(code->time_ns, local_clock());
		clear_bit_unlock(0, &code->busy);
	}
	mmap_read_unlock(current->mm);
}

static void make_note(struct callback_head *work)
{
	struct pt_regs *regs = task_pt_regs(current);
	u32 worth_us = READ_ONCE(current->varwatch_note_us);
	u64 since = current->varwatch_note_since;
	struct varwatch_sites *sites;
	struct codes *codes = NULL;

	if (current->flags & PF_EXITING)
		return;

	rcu_read_lock();
	sites = varwatch_sites_of(current);
	if (sites && !refcount_inc_not_zero(&sites->refs))
		sites = NULL;
	if (!sites)
		codes = rcu_dereference(all_codes);
	if (codes && !refcount_inc_not_zero(&codes->refs))
		codes = NULL;
	rcu_read_unlock();

	if (sites) {
		note_site(sites, regs, worth_us, since);
		varwatch_sites_put(sites);
	} else if (codes) {
		note_code(codes, instruction_pointer(regs));
		put_codes(codes);
	}
	/* Pairs with the try_cmpxchg() in ask(). */
	smp_store_release(&current->varwatch_note_us, 0);
}

/* @task is the caller, or is off the CPU. One note covers all up to the time that it is made. */
static void ask(struct task_struct *task, u32 worth_us, u64 now)
{
	u32 pending_us = 0;

	if (!varwatch_has_user_mode(task))
		return;
	while (!try_cmpxchg(&task->varwatch_note_us, &pending_us, max(pending_us, worth_us)))
		;
	if (pending_us)
		return;

	task->varwatch_note_since = now;
	init_task_work(&task->varwatch_work, make_note);
	varwatch_task_work_add_atomic(task, &task->varwatch_work);
}

/* From the probe, for a thread of a target */
void varwatch_note_waking(struct varwatch_sites *sites, struct task_struct *task, u64 now)
{
	u64 since = max(READ_ONCE(task->varwatch_left_cpu), sites->since);
	u32 usual_us = task->varwatch_usual_us, wait_us;

	if (task_curr(task) || now < since)
		return;

	/* Nearly microseconds, without a division */
	wait_us = min_t(u64, (now - since) >> 10, U32_MAX / 4);
	task->varwatch_usual_us = usual_us - usual_us / 8 + wait_us / 8;
	if (wait_us < LEAST_WAIT_US || wait_us < 2 * usual_us)
		return;

	ask(task, wait_us, now);
	if (in_task() && same_thread_group(task, current))
		ask(current, wait_us, now);
}

/* From an interrupt that has found the caller running */
void varwatch_note_running(u64 now)
{
	/* Another CPU may be bringing it up to date, and either value will do. */
	u64 runtime = data_race(current->se.sum_exec_runtime);

	if (runtime < current->varwatch_look_at)
		return;
	if (!varwatch_sites_of(current) &&
	    (!atomic_read(&varwatch_code_readers) || cpu_is_isolated(smp_processor_id())))
		return;

	/* A task's first few milliseconds are not worth a note. */
	if (current->varwatch_look_at)
		ask(current, RUNNING_US, now);
	current->varwatch_look_at = runtime + RUNNING_US * NSEC_PER_USEC;
}

static void add_site(struct varwatch_draft *draft, struct site *site, pid_t tid, s64 offset)
{
	struct varwatch_site *head = varwatch_add(draft, SITE, varwatch_site, site->stack_bytes);

	if (!head)
		return;
	*head = site->head;
	head->since_ns += offset;
	head->time_ns += offset;
	head->tid = tid;
	memcpy(head + 1, site->stack, site->stack_bytes);
	if (!varwatch_add_regs(draft, VARWATCH_SECTION_SITE_REGS, &site->regs, site->compat))
		varwatch_section_drop(draft, head);
}

/* @offset leads from local_clock() to the clock of @since. */
void varwatch_add_sites(struct varwatch_draft *draft, struct varwatch_link *link,
			struct varwatch_sites *sites, u64 since, s64 offset)
{
	struct varwatch_name name;
	struct site *site;

	for (site = sites->sites; site < sites->sites + NR_SITES; site++) {
		if (test_and_set_bit_lock(0, &site->busy))
			continue;
		if (site->worth_us && site->head.time_ns + offset >= since &&
		    varwatch_find_name(&name, site->head.tid, link, since))
			add_site(draft, site, name.info.tid, offset);
		clear_bit_unlock(0, &site->busy);
	}
}

static void add_code(struct varwatch_draft *draft, struct code *code, pid_t pid)
{
	struct varwatch_section *from = varwatch_next_section((void *)code->record, NULL);
	struct varwatch_mapping *mapping;

	mapping = from ? varwatch_add(draft, MAPPING, varwatch_mapping, varwatch_tail_size(from)) :
			 NULL;
	if (mapping) {
		memcpy(mapping, varwatch_body(from), from->size - sizeof(*from));
		mapping->pid = pid;
	}
}

/* The caller keeps the recording on. */
void varwatch_add_codes(struct varwatch_draft *draft, struct varwatch_link *link, u64 since,
			s64 offset)
{
	struct codes *codes = rcu_dereference_protected(all_codes, true);
	struct varwatch_name name;
	struct code *code;
	u64 time;

	for (code = codes->codes; code < codes->codes + NR_CODES; code++) {
		if (test_and_set_bit_lock(0, &code->busy))
			continue;
		time = READ_ONCE(code->time_ns);
		if (time && time + offset >= since &&
		    varwatch_find_name(&name, code->pid, link, since) && name.info.pid &&
		    name.start_ns <= time + offset && !(name.info.flags & VARWATCH_TASK_TARGET))
			add_code(draft, code, name.info.pid);
		clear_bit_unlock(0, &code->busy);
	}
}
