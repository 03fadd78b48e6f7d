// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: exact mode on arm64, whose watchpoints trap before the store.
 *
 * The architecture's code steps the thread over the store, as it does for perf, and
 * the store is reported when that step ends.
 *
 * A store-exclusive cannot be stepped over: any exception since its load makes it fail,
 * and the program would try again for ever. So the thread's watchpoints are paused, and
 * a breakpoint after the store shows how each attempt went. Nothing then traps between
 * the load and the store. The loop may also end with no store, as a compare-and-swap
 * does that finds another value, so the pause has a time limit.
 */
#include <linux/compat.h>
#include <linux/kprobes.h>
#include <linux/uaccess.h>
#include <linux/varwatch_step.h>

#include "trap.h"

#define PAUSE_JIFFIES	2

/* The most that one instruction stores, but for those of SVE and SME */
#define WIDEST_STORE	64

/* In every instruction set, a store-exclusive has this size, and no store is longer. */
#define INSN_SIZE	4

#define NOT_EXCLUSIVE	(-1)

/* STXR, STLXR and their pairs. CASP differs from a pair only in its top bit. */
static int a64_status(u32 insn)
{
	if ((insn & 0x3fe00000) == 0x08000000 || (insn & 0xbfe00000) == 0x88200000)
		return (insn >> 16) & 31;
	return NOT_EXCLUSIVE;
}

/* STREX and STLEX, of any size */
static int a32_status(u32 insn)
{
	return (insn & 0x0f900ef0) == 0x01800e90 ? (insn >> 12) & 15 : NOT_EXCLUSIVE;
}

/* STREX; then its other sizes, and STLEX. The first halfword is the low one. */
static int t32_status(u32 insn)
{
	if ((insn & 0x0000fff0) == 0x0000e840)
		return (insn >> 24) & 15;
	if ((insn & 0x0040fff0) == 0x0040e8c0)
		return (insn >> 16) & 15;
	return NOT_EXCLUSIVE;
}

/* Code that cannot be read is stepped over. If it loops, exact_max_rate sets it free. */
static int exclusive_status(struct pt_regs *regs)
{
	__le32 insn;

	if (copy_from_user_nofault(&insn, (void __user *)regs->pc, sizeof(insn)))
		return NOT_EXCLUSIVE;
	if (!compat_user_mode(regs))
		return a64_status(le32_to_cpu(insn));
	if (compat_thumb_mode(regs))
		return t32_status(le32_to_cpu(insn));
	return a32_status(le32_to_cpu(insn));
}

/* A watchpoint, before a store by the program; or the breakpoint after a store-exclusive */
void varwatch_trap_handler(struct perf_event *event, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	struct varwatch_trap *trap = event->overflow_handler_context;

	if (event->attr.bp_type == HW_BREAKPOINT_X) {
		if (!(u32)pt_regs_read_reg(regs, trap->status)) {
			trap->report(trap, VARWATCH_TRAP_STORE);
			trap->report(trap, VARWATCH_TRAP_RESUME);
		}
		return;
	}

	trap->report(trap, VARWATCH_TRAP_BEFORE);
	trap->status = exclusive_status(regs);
	if (trap->status == NOT_EXCLUSIVE) {
		trap->pc = regs->pc;
	} else {
		trap->end_pc = regs->pc + INSN_SIZE;
		trap->report(trap, VARWATCH_TRAP_PAUSE);
	}
}

static __always_inline struct varwatch_trap *trap_of(struct perf_event *event)
{
	if (!event || event->overflow_handler != varwatch_trap_handler)
		return NULL;
	return event->overflow_handler_context;
}

/* @event has been hit. Returns whether it is ours, and so must be stepped over. */
bool varwatch_step_over(struct perf_event *event, struct pt_regs *regs)
{
	struct varwatch_trap *trap = trap_of(event);

	/* These trap only while the kernel itself is being debugged, and call no handler. */
	if (trap && !user_mode(regs))
		trap->report(trap, VARWATCH_TRAP_KERNEL);
	return trap;
}

NOKPROBE_SYMBOL(varwatch_step_over);

/* The step may have led into a signal handler instead. The store then traps again later. */
static bool has_stored(struct varwatch_trap *trap, struct pt_regs *regs)
{
	return trap->pc && regs->pc > trap->pc && regs->pc <= trap->pc + INSN_SIZE;
}

/* The calling thread has been stepped, and has these @watchpoints, of which any may be NULL. */
void varwatch_step_done(struct perf_event **watchpoints, int nr, struct pt_regs *regs)
{
	struct varwatch_trap *trap;
	unsigned long addr = 0, reported = 0;
	int i;

	for (i = 0; i < nr; i++) {
		trap = trap_of(watchpoints[i]);
		if (!trap)
			continue;
		if (has_stored(trap, regs)) {
			addr = watchpoints[i]->attr.bp_addr;
			reported |= BIT(i);
			trap->report(trap, VARWATCH_TRAP_STORE);
		}
		trap->pc = 0;
	}

	/* The CPU names one address, however many watched variables a store covers. */
	for (i = 0; addr && i < nr; i++) {
		trap = trap_of(watchpoints[i]);
		if (trap && !(reported & BIT(i)) &&
		    abs((long)(watchpoints[i]->attr.bp_addr - addr)) < WIDEST_STORE)
			trap->report(trap, VARWATCH_TRAP_NEARBY);
	}
}

static void time_out(struct work_struct *work)
{
	struct varwatch_trap *trap = container_of(work, struct varwatch_trap, timeout.work);

	local_irq_disable();
	trap->report(trap, VARWATCH_TRAP_GAP);
	local_irq_enable();
}

/* The thread calls this when it has switched its watchpoints. May sleep. */
void varwatch_trap_set_paused(struct varwatch_trap *trap, bool paused)
{
	struct perf_event_attr attr;
	struct perf_event *event;

	hw_breakpoint_init(&attr);
	attr.bp_addr = trap->end_pc;
	attr.bp_len = compat_thumb_mode(current_pt_regs()) ? HW_BREAKPOINT_LEN_2 :
							     HW_BREAKPOINT_LEN_4;
	attr.bp_type = HW_BREAKPOINT_X;
	if (!paused && trap->end)
		attr = trap->end->attr;
	attr.disabled = !paused;

	if (trap->end) {
		modify_user_hw_breakpoint(trap->end, &attr);
	} else if (paused) {
		/* If a debugger has taken them all, the pause lasts for its whole time. */
		event = register_user_hw_breakpoint(&attr, varwatch_trap_handler, trap, current);
		trap->end = IS_ERR(event) ? NULL : event;
	}

	if (paused)
		mod_delayed_work(system_unbound_wq, &trap->timeout, PAUSE_JIFFIES);
	else
		cancel_delayed_work(&trap->timeout);
}

void varwatch_trap_init(struct varwatch_trap *trap)
{
	INIT_DELAYED_WORK(&trap->timeout, time_out);
}

/* After the watchpoints are gone. No report follows. */
void varwatch_trap_destroy(struct varwatch_trap *trap)
{
	unregister_hw_breakpoint(trap->end);
	cancel_delayed_work_sync(&trap->timeout);
}
