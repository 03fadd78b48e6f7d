// SPDX-License-Identifier: GPL-2.0
/* Why a stack could not be followed past the end of its copy. */
#include "unwind.h"

const char *cut_reason(const struct task *task)
{
	switch (task->inner.cut) {
	case VARWATCH_CUT_NONE:
		return NULL;
	case VARWATCH_CUT_SIZE:
		return "it is over the size that is copied; see --user-stack";
	case VARWATCH_CUT_ROOM:
		return "the record had no room for it";
	case VARWATCH_CUT_SWAP:
		return "it was in swap";
	case VARWATCH_CUT_LOCKED:
		return "the address space was locked";
	case VARWATCH_CUT_SIGNAL:
		return "it is on the stack that the signal interrupted";
	}
	return "the record does not say why";
}
