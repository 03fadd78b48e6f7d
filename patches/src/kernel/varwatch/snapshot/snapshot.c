// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the snapshot. All of this runs in a snapshot thread.
 *
 * A record has a size, so what matters most goes in first: the thread that caused
 * the event, the tasks that were on the CPUs, the target's other threads, and
 * then whatever else is runnable or blocked. Nothing is stopped for it, which is
 * why each task has a time of its own.
 */
#include <linux/sched/loadavg.h>
#include <linux/sched/mm.h>

#include "dump.h"

/* What a task takes without a user stack, generously */
#define TASK_BYTES	768

#define STACK_HEAD_BYTES	(sizeof(struct varwatch_section) + sizeof(struct varwatch_memory))

/* Attempts at a task that keeps getting on and off a CPU */
#define TRIES		3

/* Jiffies that one snapshot may spend waiting for address spaces that are locked */
#define MMAP_WAIT_JIFFIES	(HZ / 50 + 2)

/* Mappings of another process that are looked at. Its owner could make it any number. */
#define BYSTANDER_MAPPINGS	4096

/**
 * struct snapshot - one in progress
 * @link: for whom
 * @privileged: its session is, which decides the thread that this is
 * @draft: the record, less the room that is kept for mappings and symbols
 * @system: its SYSTEM section
 * @origin: the thread that was written from the request, or 0
 * @threads_left: of the target, still to be written, roughly
 * @mmap_wait: what is left of MMAP_WAIT_JIFFIES
 */
struct snapshot {
	struct varwatch_link *link;
	bool privileged;
	struct varwatch_draft draft;
	struct varwatch_system *system;
	pid_t origin;
	int threads_left;
	int mmap_wait;
};

/* Too large for the stack, so each snapshot thread has one here */
static struct varwatch_dump scratches[2];

/* The task that this snapshot has written from each CPU's dump */
static DEFINE_PER_CPU(pid_t, listed_tid[2]);

static bool is_target(struct snapshot *s, struct varwatch_dump *dump)
{
	return dump->pid == s->link->target->pid;
}

static void count(struct snapshot *s, u8 state)
{
	s->system->running += state == VARWATCH_TASK_RUNNING || state == VARWATCH_TASK_RUNNABLE;
	s->system->blocked += state == VARWATCH_TASK_BLOCKED;
}

static bool is_full(struct snapshot *s)
{
	return varwatch_draft_room(&s->draft, 0) < TASK_BYTES;
}

/* Gives an mmap_lock time to come free. A target can hold one for ever, so this ends. */
static bool wait_a_little(struct snapshot *s)
{
	if (!s->mmap_wait)
		return false;
	s->mmap_wait--;
	schedule_timeout_idle(1);
	return true;
}

static void finish_cpu_stack(struct snapshot *s, int cpu)
{
	while (!varwatch_cpu_copy_stack(cpu, s->privileged, !s->mmap_wait))
		wait_a_little(s);
}

/*
 * A user stack gives way to the tasks that are still to come. Those of the origin
 * and of running tasks matter most, and give way only so far.
 */
static u32 stack_room(struct snapshot *s, struct varwatch_task *info)
{
	u32 room = varwatch_draft_room(&s->draft, sizeof(struct varwatch_memory));
	u32 spare = room - min_t(u64, room, (max(s->threads_left, 0) + 4ULL) * TASK_BYTES);

	if (info->flags & VARWATCH_TASK_ORIGIN)
		return max(spare, room / 2);
	if (info->state == VARWATCH_TASK_RUNNING)
		return max(spare, room / 2 / s->system->cpus);
	return spare;
}

static bool has_moved(struct varwatch_dump *dump)
{
	return task_curr(dump->task) || varwatch_switches(dump->task) != dump->switches;
}

static void end_stack_part(struct snapshot *s, struct varwatch_memory *memory,
			   const struct varwatch_stack_part *part, u32 len, u32 cut)
{
	memory->addr = part->addr;
	memory->cut = cut;
	varwatch_section_trim(&s->draft, memory, len);
}

/* @bytes may lie in the draft, where the section is to go or a little before. */
static void add_outer_stack(struct snapshot *s, const struct varwatch_stack_part *part, u8 *bytes)
{
	u8 *tail = (u8 *)s->draft.record + s->draft.record->size + STACK_HEAD_BYTES;

	memmove(tail, bytes, part->len);
	end_stack_part(s, varwatch_add(&s->draft, OUTER_STACK, varwatch_memory, part->len), part,
		       part->len, part->cut);
}

/* A dump without room for a stack is of a task off the CPU, and is copied from it now. */
static void add_user_stack(struct snapshot *s, struct varwatch_dump *dump,
			   struct varwatch_task *info)
{
	u32 wanted = s->link->session->user_stack_bytes, room = stack_room(s, info);
	u32 outer = varwatch_outer_bytes(s->link->session), size, len, cut;
	struct varwatch_memory *memory;
	u8 *bytes = dump->stack;

	if (bytes && (dump->inner.len < wanted || (info->flags & VARWATCH_TASK_ORIGIN)))
		wanted = dump->inner.len;
	size = min(wanted, room);
	/* Unlike the live end, the outer part is of no use if it is cut short. */
	if (room - size < (bytes ? dump->outer.len : outer) + 2 * STACK_HEAD_BYTES)
		outer = 0;

	memory = varwatch_add(&s->draft, USER_STACK, varwatch_memory, size);
	if (!memory) {
		s->system->omitted_details++;
		return;
	}

	if (bytes) {
		memcpy(memory + 1, bytes, size);
	} else {
		bytes = (u8 *)(memory + 1);
		dump->stack = bytes;
		while (!varwatch_dump_copy_stack(dump, size, outer) && wait_a_little(s))
			;
		dump->stack = NULL;
		if (has_moved(dump))
			info->flags |= VARWATCH_TASK_MOVED;
	}

	len = min(size, dump->inner.len);
	if (len == size && size < wanted)
		cut = VARWATCH_CUT_ROOM;
	else
		cut = len < dump->inner.len ? VARWATCH_CUT_SIZE : dump->inner.cut;
	end_stack_part(s, memory, &dump->inner, len, cut);
	s->system->omitted_details += !len || cut == VARWATCH_CUT_ROOM || cut == VARWATCH_CUT_SWAP;
	if (outer && dump->outer.len)
		add_outer_stack(s, &dump->outer, bytes + ALIGN(dump->inner.len, 8));
}

static void add_kernel_side(struct snapshot *s, struct varwatch_dump *dump)
{
	u64 *frames;
	int i;

	if (dump->nr_frames) {
		frames = varwatch_section_add(&s->draft, VARWATCH_SECTION_KERNEL_STACK, 0,
					      dump->nr_frames * sizeof(*frames));
		for (i = 0; frames && i < dump->nr_frames; i++)
			frames[i] = dump->frames[i];
		s->system->omitted_details += !frames;
	}
	if (dump->has_kernel_regs && (s->link->session->view & VARWATCH_VIEW_ADDRS))
		s->system->omitted_details += !varwatch_add_regs(&s->draft,
								 VARWATCH_SECTION_KERNEL_REGS,
								 &dump->kernel_regs, false);
}

/* Writes a task, with as much as the session may see, and returns its id or 0. */
static pid_t add_task(struct snapshot *s, struct varwatch_dump *dump)
{
	struct varwatch_session *session = s->link->session;
	pid_t tid = pid_nr_ns(dump->tid, session->ns);
	bool target = is_target(s, dump), on_cpu = dump->info.state == VARWATCH_TASK_RUNNING;
	struct varwatch_task *info;
	bool regs, memory;

	if (!tid || (!target && !(session->view & VARWATCH_VIEW_TASKS)))
		return 0;

	count(s, dump->info.state);
	s->threads_left -= target;
	info = varwatch_add(&s->draft, TASK, varwatch_task, 0);
	if (!info) {
		s->system->omitted_tasks++;
		return tid;
	}

	*info = dump->info;
	info->tid = tid;
	info->pid = pid_nr_ns(dump->pid, session->ns);
	if (target)
		info->flags |= VARWATCH_TASK_TARGET;
	if (session->view & VARWATCH_VIEW_TASKS)
		add_kernel_side(s, dump);

	regs = dump->has_user_regs && (target || on_cpu);
	memory = regs && session->user_stack_bytes &&
		 (target || (session->view & VARWATCH_VIEW_MEMORY));
	if (varwatch_wants_causes(session))
		s->system->omitted_details += !varwatch_add_wait(&s->draft, session, dump, regs,
								 memory);
	if (regs && !varwatch_add_regs(&s->draft, VARWATCH_SECTION_USER_REGS, &dump->user_regs,
				       dump->compat))
		s->system->omitted_details++;
	else if (IS_ENABLED(CONFIG_VARWATCH_USER_STACKS) && memory)
		add_user_stack(s, dump, info);
	return tid;
}

/* A task that was caught already, on a CPU, is neither written nor counted again. */
static bool is_listed(struct snapshot *s, pid_t tid)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(listed_tid[s->privileged], cpu) == tid)
			return true;
	return tid == s->origin;
}

static void add_cpus(struct snapshot *s, u64 since)
{
	struct varwatch_dump *dump;
	int cpu;

	varwatch_cpus_ask(s->link, since);
	for_each_possible_cpu(cpu)
		per_cpu(listed_tid[s->privileged], cpu) = 0;

	for_each_possible_cpu(cpu) {
		dump = varwatch_cpu_answer(cpu, s->privileged, since);
		if (dump && dump->task != current &&
		    !is_listed(s, pid_nr_ns(dump->tid, s->link->session->ns) ?: -1)) {
			finish_cpu_stack(s, cpu);
			per_cpu(listed_tid[s->privileged], cpu) = add_task(s, dump);
		}
	}
}

/* For a task that has got on a CPU since they were asked. Returns its dump, or NULL. */
static struct varwatch_dump *catch_running(struct snapshot *s, struct task_struct *task, int cpu)
{
	struct varwatch_dump *dump;
	u64 now = ktime_get_ns() + 1;

	if (!varwatch_cpu_ask(cpu, s->link, now))
		return NULL;

	dump = varwatch_cpu_answer(cpu, s->privileged, 0);
	if (!dump || dump->task != task)
		return NULL;
	finish_cpu_stack(s, cpu);
	return dump;
}

static void visit(struct snapshot *s, struct task_struct *task)
{
	bool kernel = s->link->session->view & VARWATCH_VIEW_TASKS;
	struct varwatch_dump *scratch = &scratches[s->privileged], *dump = NULL;
	int tries;

	for (tries = 0; !dump && tries < TRIES; tries++) {
		varwatch_dump_release(scratch);
		if (varwatch_dump_task(scratch, task, kernel))
			dump = scratch;
		else if (scratch->task)
			dump = catch_running(s, task, scratch->info.cpu);
		else
			return;
	}
	if (!dump) {
		dump = scratch;
		dump->info.flags |= VARWATCH_TASK_SPARED;
	}

	/* Then it waits for nobody but us. */
	if (dump->info.state == VARWATCH_TASK_RUNNABLE &&
	    !varwatch_cpu_is_contended(dump->info.cpu, s->privileged))
		dump->info.flags |= VARWATCH_TASK_CPU_FREE;

	/* The walk chose it on a hint, and the scheduler has had the last word. */
	if (is_target(s, dump) || dump->info.state <= VARWATCH_TASK_BLOCKED)
		add_task(s, dump);
	varwatch_dump_release(scratch);
}

static u8 hinted_state(struct task_struct *task)
{
	/* Without the scheduler's locks, as there may be thousands to look at. */
	if (data_race(task_is_runnable(task)) || varwatch_task_state(task) == TASK_WAKING)
		return VARWATCH_TASK_RUNNABLE;
	return varwatch_is_blocked(task) ? VARWATCH_TASK_BLOCKED : VARWATCH_TASK_SLEEPING;
}

/* Writes a task if there is room and leave, and otherwise only counts it. */
static void consider(struct snapshot *s, struct task_struct *task, pid_t tid, bool may_see)
{
	if (READ_ONCE(task->exit_state) || is_listed(s, tid))
		return;

	if (may_see && !is_full(s)) {
		visit(s, task);
	} else {
		count(s, hinted_state(task));
		s->system->omitted_tasks += may_see;
	}
}

/* Tasks born after @until are left out, or a busy enough parent could keep us here. */
static void add_threads(struct snapshot *s, u64 until)
{
	struct task_struct *thread = NULL;

	while ((thread = varwatch_next_thread(s->link->target->task, thread, 0))) {
		if (thread->start_time > until) {
			put_task_struct(thread);
			break;
		}
		consider(s, thread, task_pid_nr_ns(thread, s->link->session->ns), true);
		cond_resched();
	}
	s->threads_left = 0;
}

static void add_others(struct snapshot *s)
{
	struct varwatch_session *session = s->link->session;
	struct task_struct *task;
	int nr;

	for (nr = 1; (task = varwatch_next_task(session->ns, &nr)); nr++) {
		if (hinted_state(task) != VARWATCH_TASK_SLEEPING && task != current &&
		    !same_thread_group(task, s->link->target->task))
			consider(s, task, nr, session->view & VARWATCH_VIEW_TASKS);
		put_task_struct(task);
	}
}

static struct mm_struct *get_process_mm(struct snapshot *s, pid_t pid)
{
	struct task_struct *task;
	struct mm_struct *mm;

	/* If the target has been reaped, its number may be a stranger's by now. */
	rcu_read_lock();
	task = pid == s->draft.record->pid ? s->link->target->task :
					     find_task_by_pid_ns(pid, s->link->session->ns);
	mm = task ? varwatch_process_mm(task) : NULL;
	rcu_read_unlock();
	return mm;
}

/* Under mmap_lock. Returns false if it has left any out. */
static bool add_code_mappings(struct snapshot *s, struct mm_struct *mm, pid_t pid, int most)
{
	VMA_ITERATOR(vmi, mm, 0);
	struct vm_area_struct *vma;
	bool whole = true;

	for_each_vma(vmi, vma) {
		if (!most--)
			return false;
		if ((vma->vm_flags & VM_EXEC) &&
		    !varwatch_add_mapping(&s->draft, s->link->session, vma, pid)) {
			/* Either the record is full, or this one path is too long. */
			if (varwatch_draft_room(&s->draft, 0) < 2 * PATH_MAX)
				return false;
			whole = false;
		}
		cond_resched();
	}
	return whole;
}

static void add_mappings(struct snapshot *s, pid_t pid, bool of_target)
{
	struct mm_struct *mm = get_process_mm(s, pid);
	bool locked = false;

	while (mm && !(locked = mmap_read_trylock(mm)) && wait_a_little(s))
		;

	if (!locked || !add_code_mappings(s, mm, pid, of_target ? INT_MAX : BYSTANDER_MAPPINGS))
		s->system->omitted_details++;
	if (locked)
		mmap_read_unlock(mm);

	if (mm && of_target) {
		void *auxv = varwatch_section_add(&s->draft, VARWATCH_SECTION_AUXV, 0,
						  sizeof(mm->saved_auxv));

		if (auxv)
			memcpy(auxv, mm->saved_auxv, sizeof(mm->saved_auxv));
	}
	if (mm)
		mmput_async(mm);
}

/* Whether a task before @stop in the record has a user stack and is of process @pid */
static bool has_stack_before(struct varwatch_record *record, struct varwatch_section *stop,
			     pid_t pid)
{
	struct varwatch_section *section = NULL;
	struct varwatch_task *task = NULL;

	while ((section = varwatch_next_section(record, section))) {
		if (section == stop)
			break;
		if (section->type == VARWATCH_SECTION_TASK)
			task = varwatch_body(section);
		else if (section->type == VARWATCH_SECTION_USER_STACK && task->pid == pid)
			return true;
	}
	return false;
}

/* Without them a user stack is of no use, and the process may be gone when it is read. */
static void add_all_mappings(struct snapshot *s)
{
	struct varwatch_record *record = s->draft.record;
	struct varwatch_section *section = NULL;
	struct varwatch_task *task = NULL;

	add_mappings(s, record->pid, true);
	while ((section = varwatch_next_section(record, section))) {
		if (section->type == VARWATCH_SECTION_TASK)
			task = varwatch_body(section);
		else if (section->type == VARWATCH_SECTION_USER_STACK && task->pid != record->pid &&
			 !has_stack_before(record, section, task->pid))
			add_mappings(s, task->pid, false);
	}
}

static void add_system(struct snapshot *s)
{
	unsigned long load[3];
	int i;

	s->system = varwatch_add(&s->draft, SYSTEM, varwatch_system, 0);
	get_avenrun(load, FIXED_1 / 200, 0);
	for (i = 0; i < ARRAY_SIZE(load); i++)
		s->system->load[i] = LOAD_INT(load[i]) * 100 + LOAD_FRAC(load[i]);
	s->system->cpus = num_online_cpus();
	s->system->page_size = PAGE_SIZE;
	if (s->link->session->view & VARWATCH_VIEW_TASKS)
		s->system->flags = VARWATCH_SYSTEM_ALL_TASKS;
}

/* Adds to @draft, which is at most half full, all but the symbols. Returns the first part. */
struct varwatch_system *varwatch_snapshot(struct varwatch_link *link, struct varwatch_dump *origin,
					  u64 time, struct varwatch_draft *draft)
{
	struct snapshot s = {
		.link = link,
		.privileged = link->session->privileged,
		.draft = { draft->record, draft->size - draft->size / 8 },
		.threads_left = READ_ONCE(link->target->task->signal->nr_threads),
		.mmap_wait = MMAP_WAIT_JIFFIES,
	};

	add_system(&s);
	if (origin)
		s.origin = add_task(&s, origin);
	add_cpus(&s, time);
	add_threads(&s, ktime_get_ns());
	add_others(&s);

	s.draft.size = draft->size - draft->size / 32;
	if (varwatch_inner_bytes(link->session))
		add_all_mappings(&s);
	return s.system;
}
