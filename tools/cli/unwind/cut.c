// SPDX-License-Identifier: GPL-2.0
/* Why a stack could not be followed past the end of its copy. */
#include "unwind.h"

#define RUNNING_STACK	(32 << 10)	/* the kernel copies no more from a task on a CPU */

const char *cut_reason(const struct task *task)
{
	switch (task->memory_cut) {
	case VARWATCH_CUT_NONE:
		return NULL;
	case VARWATCH_CUT_SIZE:
		if (task->head.state == VARWATCH_TASK_RUNNING && task->memory_size >= RUNNING_STACK)
			return "it is over the most that is copied from a running thread";
		return "it is over the size that is copied; see --user-stack";
	case VARWATCH_CUT_ROOM:
		return "the record had no room for it";
	case VARWATCH_CUT_SWAP:
		return "it was in swap";
	case VARWATCH_CUT_LOCKED:
		return "the address space was locked";
	}
	return "the record does not say why";
}
