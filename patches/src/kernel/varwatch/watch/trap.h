/* SPDX-License-Identifier: GPL-2.0 */
/* Hardware breakpoints that tell of a store once it is done. x86's do; arm64's need step.c. */
#ifndef _VARWATCH_WATCH_TRAP_H
#define _VARWATCH_WATCH_TRAP_H

#include <linux/hw_breakpoint.h>
#include <linux/workqueue.h>

enum varwatch_trap_event {
	VARWATCH_TRAP_BEFORE,	/* the thread is about to store */
	VARWATCH_TRAP_STORE,	/* it has stored */
	VARWATCH_TRAP_NEARBY,	/* it has stored to a neighbour, and perhaps here too */
	VARWATCH_TRAP_KERNEL,	/* the kernel stores for it; this is as good as an NMI */
	VARWATCH_TRAP_PAUSE,	/* it cannot get on until its breakpoints are off */
	VARWATCH_TRAP_RESUME,	/* they can be on again */
	VARWATCH_TRAP_GAP,	/* likewise, but it may have stored unseen */
};

/**
 * struct varwatch_trap - what one thread's breakpoints for one watch share
 * @report: is called with interrupts off, in the thread but for VARWATCH_TRAP_GAP
 * @pc: of the store that is being stepped over, or 0
 * @status: the register that says whether an exclusive store has failed
 * @end_pc: the instruction after that store
 * @end: a breakpoint there, once one has been needed
 * @timeout: for a loop that ends with no store
 */
struct varwatch_trap {
	void (*report)(struct varwatch_trap *trap, enum varwatch_trap_event event);
#ifdef CONFIG_ARM64
	unsigned long pc;
	int status;
	unsigned long end_pc;
	struct perf_event *end;
	struct delayed_work timeout;
#endif
};

#ifdef CONFIG_ARM64

void varwatch_trap_init(struct varwatch_trap *trap);
void varwatch_trap_handler(struct perf_event *event, struct perf_sample_data *data,
			   struct pt_regs *regs);
void varwatch_trap_set_paused(struct varwatch_trap *trap, bool paused);
void varwatch_trap_destroy(struct varwatch_trap *trap);

#else

static inline void varwatch_trap_init(struct varwatch_trap *trap) { }
static inline void varwatch_trap_set_paused(struct varwatch_trap *trap, bool paused) { }
static inline void varwatch_trap_destroy(struct varwatch_trap *trap) { }

static inline void varwatch_trap_handler(struct perf_event *event, struct perf_sample_data *data,
					 struct pt_regs *regs)
{
	struct varwatch_trap *trap = event->overflow_handler_context;

	trap->report(trap, user_mode(regs) ? VARWATCH_TRAP_STORE : VARWATCH_TRAP_KERNEL);
}

#endif

#endif /* _VARWATCH_WATCH_TRAP_H */
