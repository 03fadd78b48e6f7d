// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: asking each CPU what it is running.
 *
 * Only its own CPU can see the stack and registers of a running task, so each has
 * a dump, which it fills from an interrupt. The user stack is not copied there:
 * that would keep interrupts off for long, and without a look at the mappings it
 * could run on into a device's registers. But the stack cannot change until the
 * task is back in user mode. So the task copies it on its way out, unless the
 * snapshot thread has got there first.
 *
 * Each snapshot thread has its own dumps, and one party at a time asks with them:
 * the interrupt that raises a request while none is outstanding, and after that
 * the thread.
 */
#include <linux/irq_work.h>
#include <linux/pid_namespace.h>
#include <linux/sched/isolation.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/vmalloc.h>

#include "dump.h"

/* Enough for a session that asks for the default */
#define STACK_BYTES	SZ_32K

/* A CPU that is stuck with interrupts off must not take the snapshot with it. */
#define ANSWER_JIFFIES	(HZ / 4)

enum { EMPTY, ASKED, ANSWERING, ANSWERED };

/**
 * struct cpu_dump - what one CPU was running
 * @dump: the answer
 * @state: moves from ASKED by cmpxchg(), either on to ANSWERING or back to EMPTY
 * @asked_at: the answer is no older than this
 * @looked_at: when it was first looked at for the present snapshot, asked or not
 * @rival: the task that had it then; 0 if that was none, one of ours or the watcher
 * @ask: the interrupt
 * @answered: completed along with ANSWERED
 * @inner_bytes: how much is wanted of the live end of the user stack
 * @outer_bytes: and of its outer part
 * @copy_mutex: for the stack in @dump, and for clearing @uncopied
 * @uncopied: that stack is still to be copied
 * @queued: @copy is with a task, and has not been called yet
 * @copy: has the task copy its stack
 * @refs: one while varwatch is in use, and one for each @copy that is queued or running
 * @stack: room for the copy. For a larger one, @dump has memory of its own.
 */
struct cpu_dump {
	struct varwatch_dump dump;
	atomic_t state;
	u64 asked_at;
	u64 looked_at;
	pid_t rival;
	struct irq_work ask;
	struct completion answered;
	u32 inner_bytes;
	u32 outer_bytes;
	struct rt_mutex copy_mutex;
	bool uncopied;
	bool queued;
	struct callback_head copy;
	refcount_t refs;
	u8 stack[STACK_BYTES];
};

static DEFINE_PER_CPU(struct cpu_dump *, cpu_dumps[2]);

static struct cpu_dump *dump_of(int cpu, bool privileged)
{
	return per_cpu(cpu_dumps[privileged], cpu);
}

static void put_dump(struct cpu_dump *cp)
{
	if (refcount_dec_and_test(&cp->refs))
		vfree(cp);
}

/* Under copy_mutex */
static bool copy_stack_locked(struct cpu_dump *cp)
{
	u32 size = cp->inner_bytes + cp->outer_bytes;
	struct varwatch_dump *dump = &cp->dump;
	u8 *larger;

	if (size > STACK_BYTES && dump->stack == cp->stack) {
		/* Most stacks fit all the same. The task must not wait for reclaim. */
		if (!varwatch_dump_copy_stack(dump, STACK_BYTES - cp->outer_bytes, cp->outer_bytes))
			return false;
		if (dump->inner.cut != VARWATCH_CUT_SIZE)
			return true;
		larger = kmalloc(size, GFP_NOWAIT | __GFP_NOWARN);
		if (!larger)
			return true;
		dump->stack = larger;
	}
	return varwatch_dump_copy_stack(dump, cp->inner_bytes, cp->outer_bytes);
}

/*
 * Whoever comes first copies, be it the task of an earlier answer that is late.
 * Returns true once the copy no longer changes.
 */
static bool copy_stack(struct cpu_dump *cp, bool last_try)
{
	bool done = true;

	rt_mutex_lock(&cp->copy_mutex);
	/* Pairs with the release in answer(). */
	if (smp_load_acquire(&cp->uncopied)) {
		done = copy_stack_locked(cp) || last_try;
		cp->uncopied = !done;
	}
	rt_mutex_unlock(&cp->copy_mutex);
	return done;
}

static void copy_own_stack(struct callback_head *work)
{
	struct cpu_dump *cp = container_of(work, struct cpu_dump, copy);

	/* At once, as this task may be preempted for long. Pairs with queue_copy(). */
	smp_store_release(&cp->queued, false);
	copy_stack(cp, true);
	put_dump(cp);
}

/* The interrupted task cannot get to the work before this returns. */
static bool queue_copy(struct cpu_dump *cp)
{
	/* Pairs with the release in copy_own_stack(). */
	if (smp_load_acquire(&cp->queued) || task_work_add(current, &cp->copy, TWA_RESUME))
		return false;

	cp->queued = true;
	refcount_inc(&cp->refs);
	return true;
}

/* Hard interrupt context, on PREEMPT_RT too */
static void answer(struct irq_work *work)
{
	struct cpu_dump *cp = container_of(work, struct cpu_dump, ask);

	if (atomic_cmpxchg(&cp->state, ASKED, ANSWERING) != ASKED)
		return;

	if (in_hardirq() && !is_idle_task(current)) {
		varwatch_dump_interrupted(&cp->dump);

		if (cp->dump.has_user_regs && cp->inner_bytes) {
			/* Without it, the task runs on while the snapshot thread copies. */
			if (!queue_copy(cp))
				cp->dump.info.flags |= VARWATCH_TASK_MOVED;
			/* Pairs with the acquire in copy_stack(). */
			smp_store_release(&cp->uncopied, true);
		}
	}

	/* Pairs with the acquire in wait_for_answer(). */
	atomic_set_release(&cp->state, ANSWERED);
	complete(&cp->answered);
}

static void wait_for_answer(struct cpu_dump *cp)
{
	unsigned long deadline = jiffies + ANSWER_JIFFIES;
	int state;

	while ((state = atomic_read_acquire(&cp->state)) == ASKED || state == ANSWERING) {
		if (time_after(jiffies, deadline))
			atomic_cmpxchg(&cp->state, ASKED, EMPTY);
		wait_for_completion_timeout(&cp->answered, 1);
	}
}

/* The snapshot thread */
static void forget(struct cpu_dump *cp)
{
	wait_for_answer(cp);
	if (cp->dump.task) {
		if (task_work_cancel(cp->dump.task, &cp->copy)) {
			cp->queued = false;
			put_dump(cp);
		}
		rt_mutex_lock(&cp->copy_mutex);
		cp->uncopied = false;
		if (cp->dump.stack != cp->stack)
			kfree(cp->dump.stack);
		cp->dump.stack = cp->stack;
		rt_mutex_unlock(&cp->copy_mutex);
		varwatch_dump_release(&cp->dump);
	}
	atomic_set(&cp->state, EMPTY);
}

void varwatch_cpus_forget(bool privileged)
{
	int cpu;

	for_each_possible_cpu(cpu)
		forget(dump_of(cpu, privileged));
}

/* Whether @link has reason and leave to interrupt @cpu */
static bool is_wanted(int cpu, struct varwatch_link *link)
{
	struct varwatch_session *session = link->session;
	bool is_target, is_idle;
	struct task_struct *task;

	rcu_read_lock();
	task = cpu_curr_snapshot(cpu);
	is_target = same_thread_group(task, link->target->task);
	is_idle = is_idle_task(task);
	rcu_read_unlock();

	if (cpu_is_isolated(cpu))
		return is_target && !(session->flags & VARWATCH_S_SPARE_ISOLATED);
	return is_target || (!is_idle && (session->view & VARWATCH_VIEW_TASKS));
}

/* Makes sure that @cpu has been asked since @since, and returns false if it must not be. */
bool varwatch_cpu_ask(int cpu, struct varwatch_link *link, u64 since)
{
	struct cpu_dump *cp = dump_of(cpu, link->session->privileged);
	u32 inner_bytes = varwatch_inner_bytes(link->session);
	u32 outer_bytes = varwatch_outer_bytes(link->session);
	bool asked = false;

	if (atomic_read(&cp->state) != EMPTY) {
		if (cp->asked_at >= since && cp->inner_bytes >= inner_bytes &&
		    cp->outer_bytes >= outer_bytes)
			return true;
		/* Only the thread gets here: with no request outstanding, all are empty. */
		forget(cp);
	}

	/* This keeps @cpu online. */
	preempt_disable();
	if (cpu_online(cpu) && (cpu != smp_processor_id() || in_hardirq()) &&
	    is_wanted(cpu, link)) {
		cp->inner_bytes = inner_bytes;
		cp->outer_bytes = outer_bytes;
		cp->asked_at = ktime_get_ns();
		/* Pairs with the cmpxchg() in answer(). */
		atomic_set_release(&cp->state, ASKED);
		if (cpu == smp_processor_id())
			answer(&cp->ask);
		else
			irq_work_queue_on(&cp->ask, cpu);
		asked = true;
	}
	preempt_enable();
	return asked;
}

static void note_rival(int cpu, struct varwatch_link *link, u64 since)
{
	struct cpu_dump *cp = dump_of(cpu, link->session->privileged);
	struct pid *watcher = link->session->opener;
	struct task_struct *task;
	bool is_watcher;

	if (cp->looked_at >= since)
		return;

	rcu_read_lock();
	task = cpu_curr_snapshot(cpu);
	/* The task may be exiting, and its pid is only compared. */
	is_watcher = data_race(task_tgid(task)) == watcher && watcher != link->target->pid;
	cp->rival = is_watcher || varwatch_is_worker(task) ? 0 : task_pid_nr(task);
	rcu_read_unlock();
	cp->looked_at = since;
}

/* The others first, as they take longer to get to it. Interrupt context, or the thread. */
void varwatch_cpus_ask(struct varwatch_link *link, u64 since)
{
	int cpu;

	for_each_cpu_wrap(cpu, cpu_online_mask, raw_smp_processor_id() + 1) {
		note_rival(cpu, link, since);
		varwatch_cpu_ask(cpu, link, since);
	}
}

/* What @cpu was running, no earlier than @since, or NULL. The snapshot thread. */
struct varwatch_dump *varwatch_cpu_answer(int cpu, bool privileged, u64 since)
{
	struct cpu_dump *cp = dump_of(cpu, privileged);

	wait_for_answer(cp);
	return cp->dump.task && cp->asked_at >= since ? &cp->dump : NULL;
}

/* Whether a task that had @cpu when the snapshot began still wants it. varwatch does not count. */
bool varwatch_cpu_is_contended(int cpu, bool privileged)
{
	struct task_struct *rival;
	bool contended;

	rcu_read_lock();
	rival = find_task_by_pid_ns(dump_of(cpu, privileged)->rival, &init_pid_ns);
	/* Without the scheduler's locks, this is a hint. */
	contended = rival && data_race(task_is_runnable(rival));
	rcu_read_unlock();
	return contended;
}

bool varwatch_cpu_copy_stack(int cpu, bool privileged, bool last_try)
{
	return copy_stack(dump_of(cpu, privileged), last_try);
}

int varwatch_cpus_start(bool privileged)
{
	struct cpu_dump *cp;
	int cpu;

	for_each_possible_cpu(cpu) {
		if (dump_of(cpu, privileged))
			continue;

		cp = __vmalloc(sizeof(*cp), VARWATCH_GFP | __GFP_ZERO);
		if (!cp)
			return -ENOMEM;

		cp->dump.stack = cp->stack;
		cp->ask = IRQ_WORK_INIT_HARD(answer);
		init_completion(&cp->answered);
		rt_mutex_init(&cp->copy_mutex);
		init_task_work(&cp->copy, copy_own_stack);
		refcount_set(&cp->refs, 1);
		per_cpu(cpu_dumps[privileged], cpu) = cp;
	}
	return 0;
}

void varwatch_cpus_stop(bool privileged)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct cpu_dump *cp = dump_of(cpu, privileged);

		if (cp) {
			forget(cp);
			irq_work_sync(&cp->ask);
			put_dump(cp);
			per_cpu(cpu_dumps[privileged], cpu) = NULL;
		}
	}
}
