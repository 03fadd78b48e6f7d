// SPDX-License-Identifier: GPL-2.0
/* varwatch: the tracepoints that feed the timeline's rings. */
#include <linux/cgroup.h>
#include <linux/interrupt.h>
#include <linux/sched/task_stack.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>
#include <trace/events/timer.h>

#if defined(CONFIG_X86_LOCAL_APIC)
#include <asm/trace/irq_vectors.h>
#elif defined(CONFIG_PPC)
#include <asm/trace.h>
#endif

#include "../base/arch.h"
#include "timeline.h"

/* Interrupts are added up, and take an entry once they have used this much. */
#define INTERRUPT_NS	(200 * NSEC_PER_USEC)

/**
 * struct interrupts - the time that one CPU spends in them
 * @depth: of hard handlers; a timer's is called from that of its device
 * @source: of the outermost
 * @hard_since: when that began
 * @soft_since: when the present softirq began, less the hard ones in it; or 0
 * @unwritten: time that no entry has accounted for yet
 * @next_tick: no tick is recorded before this
 */
struct interrupts {
	unsigned int depth;
	u32 source;
	u64 hard_since;
	u64 soft_since;
	u64 unwritten;
	u64 next_tick;
};

DEFINE_PER_CPU(struct varwatch_ring, varwatch_rings);
static DEFINE_PER_CPU(struct interrupts, interrupts);

/* With interrupts off */
static __always_inline void put_entry(u64 now, u8 type, u64 data)
{
	struct varwatch_ring *ring = this_cpu_ptr(&varwatch_rings);
	unsigned long head = ring->head;
	struct varwatch_ring_entry *entry = &ring->entries[head & ring->mask];

	/* Whoever sees a part of this entry sees the head before it. Pairs with read_entry(). */
	smp_wmb();
	WRITE_ONCE(entry->stamp, (now & ~RING_TYPE_MASK) | type);
	WRITE_ONCE(entry->data, data);
	/* Pairs with the acquire in add_ring(). */
	smp_store_release(&ring->head, head + 1);
}

static __always_inline void set_running(struct task_struct *task)
{
	/* Pairs with the acquire in add_ring(). */
	smp_store_release(&this_cpu_ptr(&varwatch_rings)->running, task->pid);
}

static __always_inline u64 pack(u8 flags, u32 first, u32 second)
{
	return flags | (u64)first << RING_FIRST_SHIFT | (u64)second << RING_SECOND_SHIFT;
}

/* Why the caller is in the kernel */
static u8 reasons_in_kernel(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	u8 flags = varwatch_lacks_memory(current) ? VARWATCH_EVENT_MEMORY : 0;

	if (varwatch_has_user_mode(current) && regs && varwatch_syscall_nr(current, regs) < 0)
		flags |= VARWATCH_EVENT_FAULT;
	return flags;
}

static __always_inline u8 state_left_in(unsigned int state)
{
	if (state == TASK_INTERRUPTIBLE)
		return VARWATCH_TASK_SLEEPING;
	if (!state)
		return VARWATCH_TASK_RUNNABLE;
	if (state & TASK_DEAD)
		return VARWATCH_TASK_EXITED;
	if (state & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN))
		return VARWATCH_TASK_STOPPED;
	if (state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(state & TASK_NOLOAD))
		return VARWATCH_TASK_BLOCKED;
	return VARWATCH_TASK_SLEEPING;
}

/* For a thread of a target, which is the caller */
static noinline u8 leaving_flags(u8 state, u64 now)
{
	WRITE_ONCE(current->varwatch_left_cpu, now);
	if (state == VARWATCH_TASK_RUNNABLE)
		return state | (varwatch_is_throttled(current) ? VARWATCH_EVENT_THROTTLED : 0);
	if (state == VARWATCH_TASK_EXITED || state == VARWATCH_TASK_STOPPED)
		return state;
	if (cgroup_task_frozen(current))
		return VARWATCH_TASK_STOPPED;
	return state | reasons_in_kernel();
}

/* Under the run queue's lock. With a signal pending, @prev stays runnable after all. */
static void on_switch(void *unused, VARWATCH_SWITCH_PROTO)
{
	bool stays = preempt || task_is_running(prev);
	u8 flags = state_left_in(stays ? TASK_RUNNING : VARWATCH_PREV_STATE);
	u64 now = local_clock();

	if (varwatch_sites_of(prev))
		flags = leaving_flags(flags, now);
	if (prev->in_iowait)
		flags |= VARWATCH_EVENT_IO;
	/* A deadline task has -1. */
	put_entry(now, VARWATCH_EVENT_SWITCH,
		  pack(flags, prev->pid, next->pid) | (u8)(next->prio + 1) << RING_SMALL_SHIFT);
	set_running(next);
}

static __always_inline void put_wake(struct task_struct *task, u8 flags)
{
	struct varwatch_sites *sites = varwatch_sites_of(task);
	unsigned long irq_flags;
	u64 now;

	if (!in_task())
		flags |= in_hardirq() ? VARWATCH_EVENT_HARD : VARWATCH_EVENT_SOFT;

	local_irq_save(irq_flags);
	now = local_clock();
	if (sites && task != current && !(flags & VARWATCH_EVENT_NEW)) {
		flags |= varwatch_is_throttled(task) ? VARWATCH_EVENT_THROTTLED : 0;
		varwatch_note_waking(sites, task, now);
	}
	put_entry(now, VARWATCH_EVENT_WAKE, pack(flags, task->pid, current->pid));
	local_irq_restore(irq_flags);
}

/* In the waker's context, which sched_wakeup is not */
static void on_waking(void *unused, struct task_struct *task)
{
	put_wake(task, 0);
}

static void on_new_task(void *unused, struct task_struct *task)
{
	put_wake(task, VARWATCH_EVENT_NEW);
}

/* Only for a target's threads, as there can be as many as there are wake-ups. */
static void on_migrate(void *unused, struct task_struct *task, int cpu)
{
	if (varwatch_sites_of(task))
		put_entry(local_clock(), VARWATCH_EVENT_MOVE, pack(0, task->pid, task_cpu(task)));
}

/* Any interrupt will do for a tick, since the scheduler's own has no tracepoint. */
static void put_tick(u64 now)
{
	struct pt_regs *regs = get_irq_regs();
	u8 flags = 0;
	u64 pc = 0;

	if (!regs || is_idle_task(current))
		return;
	if (!user_mode(regs)) {
		flags = VARWATCH_EVENT_KERNEL | reasons_in_kernel();
		regs = task_pt_regs(current);
	}
	if (varwatch_has_user_mode(current) && regs && user_mode(regs)) {
		pc = instruction_pointer(regs);
		varwatch_note_running(now);
	}
	put_entry(now, VARWATCH_EVENT_TICK, flags | pc << RING_PC_SHIFT);
	set_running(current);
}

static void account_interrupt(struct interrupts *cpu, u64 now, u64 time, u8 flags, u32 source)
{
	cpu->unwritten += time;
	if (cpu->unwritten < INTERRUPT_NS)
		return;
	time = min_t(u64, div_u64(cpu->unwritten, NSEC_PER_USEC), RING_FIELD_MAX);
	put_entry(now, VARWATCH_EVENT_INTERRUPT, pack(flags, time, source));
	cpu->unwritten = 0;
}

/* A handler in a thread or a softirq is accounted for as that. An NMI must not touch the ring. */
static bool in_hard_handler(void)
{
	return in_hardirq() && !in_nmi();
}

static void enter_hard(u32 source)
{
	struct interrupts *cpu = this_cpu_ptr(&interrupts);

	if (!in_hard_handler() || cpu->depth++)
		return;
	cpu->source = source;
	cpu->hard_since = local_clock();
	if (cpu->hard_since >= cpu->next_tick) {
		cpu->next_tick = cpu->hard_since + TICK_NSEC / 2;
		put_tick(cpu->hard_since);
	}
}

static void leave_hard(void)
{
	struct interrupts *cpu = this_cpu_ptr(&interrupts);
	u64 now, time;

	if (!in_hard_handler() || !cpu->depth || --cpu->depth)
		return;
	now = local_clock();
	time = now - cpu->hard_since;
	if (cpu->soft_since)
		cpu->soft_since += time;
	account_interrupt(cpu, now, time, VARWATCH_EVENT_HARD, cpu->source);
}

static void on_irq_entry(void *unused, int irq, struct irqaction *action)
{
	enter_hard(action->flags & __IRQF_TIMER ? VARWATCH_TIMER_INTERRUPT : irq);
}

static void on_irq_exit(void *unused, int irq, struct irqaction *action, int ret)
{
	leave_hard();
}

static void on_hrtimer_entry(void *unused, VARWATCH_HRTIMER_PROTO)
{
	if (in_hardirq())
		this_cpu_write(interrupts.source, VARWATCH_TIMER_INTERRUPT);
}

/* On these two, the timer's interrupt has no handler in the usual sense. */
#if defined(CONFIG_X86_LOCAL_APIC)
#define TIMER_ARGUMENT		int
#define TIMER_ENTRY		local_timer_entry
#define TIMER_EXIT		local_timer_exit
#elif defined(CONFIG_PPC)
#define TIMER_ARGUMENT		struct pt_regs *
#define TIMER_ENTRY		timer_interrupt_entry
#define TIMER_EXIT		timer_interrupt_exit
#endif

#ifdef TIMER_ARGUMENT
static void on_timer_entry(void *unused, TIMER_ARGUMENT argument)
{
	enter_hard(VARWATCH_TIMER_INTERRUPT);
}

static void on_timer_exit(void *unused, TIMER_ARGUMENT argument)
{
	leave_hard();
}
#endif

/* With PREEMPT_RT, softirqs are preempted like any task, and show as the one that runs them. */
static void on_softirq_entry(void *unused, unsigned int vector)
{
	unsigned long flags;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return;
	local_irq_save(flags);
	__this_cpu_write(interrupts.soft_since, local_clock());
	local_irq_restore(flags);
}

static void on_softirq_exit(void *unused, unsigned int vector)
{
	struct interrupts *cpu = this_cpu_ptr(&interrupts);
	unsigned long flags;
	u64 now;

	local_irq_save(flags);
	now = local_clock();
	if (cpu->soft_since)
		account_interrupt(cpu, now, now - cpu->soft_since, VARWATCH_EVENT_SOFT, vector);
	cpu->soft_since = 0;
	local_irq_restore(flags);
}

static void on_exit(void *unused, VARWATCH_EXIT_PROTO)
{
	varwatch_names_keep(task, true);
}

static void on_rename(void *unused, struct task_struct *task, const char *comm)
{
	varwatch_names_keep(task, false);
}

/* Fails to compile if the function's type is wrong: a tracepoint's arguments change. */
#define __PROBE(name, function) {							\
	&__tracepoint_##name,								\
	__builtin_choose_expr(1, function,						\
			      check_trace_callback_type_##name((typeof(function) *)NULL)) }
/* @name may be a macro. */
#define PROBE(name, function)	__PROBE(name, function)

/* An exit comes before its entry, so that no entry is ever left without one. */
static const struct probe {
	struct tracepoint *tracepoint;
	void *function;
} probes[] = {
	PROBE(sched_process_exit, on_exit),
	PROBE(task_rename, on_rename),
	PROBE(sched_switch, on_switch),
	PROBE(sched_waking, on_waking),
	PROBE(sched_wakeup_new, on_new_task),
	PROBE(sched_migrate_task, on_migrate),
	PROBE(softirq_exit, on_softirq_exit),
	PROBE(softirq_entry, on_softirq_entry),
	PROBE(irq_handler_exit, on_irq_exit),
	PROBE(irq_handler_entry, on_irq_entry),
	PROBE(hrtimer_expire_entry, on_hrtimer_entry),
#ifdef TIMER_ARGUMENT
	PROBE(TIMER_EXIT, on_timer_exit),
	PROBE(TIMER_ENTRY, on_timer_entry),
#endif
};

static void detach(const struct probe *end)
{
	while (end-- > probes)
		tracepoint_probe_unregister(end->tracepoint, end->function, NULL);
	tracepoint_synchronize_unregister();
}

/* On return, no probe is running. */
void varwatch_probes_detach(void)
{
	detach(probes + ARRAY_SIZE(probes));
}

/* The rings must be ready. This patches the kernel's code, which interrupts every CPU. */
int varwatch_probes_attach(void)
{
	const struct probe *probe;
	int cpu, err;

	for_each_possible_cpu(cpu)
		per_cpu(interrupts, cpu) = (struct interrupts) {};

	for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		err = tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
		if (err) {
			detach(probe);
			return err;
		}
	}
	return 0;
}
