/* SPDX-License-Identifier: GPL-2.0 */
/* arm64's pointer authentication, which signs return addresses in their unused bits. */
#ifndef VARWATCH_RECORD_SIGNATURE_H
#define VARWATCH_RECORD_SIGNATURE_H

#include "event.h"

#define ARM64_MASK_WORD	34

/* The bits that a signature takes in the addresses of a task with @regs */
static inline uint64_t signature_mask(const struct registers *regs)
{
#ifdef KNOWS_ARM
	/* An older record does not say. Few programs have code above 48 bits. */
	if (regs->arch->machine == EM_AARCH64)
		return regs->nr_words > ARM64_MASK_WORD ? regs->words[ARM64_MASK_WORD] :
							  0x7fULL << 48;
#endif
	(void)regs;
	return 0;
}

#endif
