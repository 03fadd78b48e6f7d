/* SPDX-License-Identifier: GPL-2.0 */
/* The architectures whose programs and records the command can read. */
#ifndef VARWATCH_BASE_ARCH_H
#define VARWATCH_BASE_ARCH_H

#include <elf.h>
#include <stdint.h>

/* An architecture's registers, in the order of its struct pt_regs */
struct arch {
	uint16_t machine;
	uint8_t word_size;
	uint8_t nr_words;
	uint8_t nr_numbered;	/* the first are called @prefix and a number */
	char prefix;
	const char *names;	/* of the rest, for nth_name() */
};

/* syscalls.c. NULL if it is not known; @arch may be NULL too. */
const char *syscall_name(const struct arch *arch, int32_t number);

#endif
