/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks in arm64's debug exceptions. Both run with interrupts off. */
#ifndef _LINUX_VARWATCH_STEP_H
#define _LINUX_VARWATCH_STEP_H

#include <linux/types.h>

struct perf_event;
struct pt_regs;

#ifdef CONFIG_VARWATCH_EXACT
bool varwatch_step_over(struct perf_event *event, struct pt_regs *regs);
void varwatch_step_done(struct perf_event **watchpoints, int nr, struct pt_regs *regs);
#else
static inline bool varwatch_step_over(struct perf_event *event, struct pt_regs *regs)
{
	return false;
}

static inline void varwatch_step_done(struct perf_event **watchpoints, int nr,
				      struct pt_regs *regs)
{
}
#endif

#endif /* _LINUX_VARWATCH_STEP_H */
