/* SPDX-License-Identifier: GPL-2.0 */
/* The architectures whose programs and records the command can read. */
#ifndef VARWATCH_BASE_ARCH_H
#define VARWATCH_BASE_ARCH_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The families that this build knows. The small recorder meets only its own, but in
 * both widths: it may be a 32-bit program on a 64-bit kernel, or watch one.
 */
#if WITH_DWARF || defined(__x86_64__) || defined(__i386)
#define KNOWS_X86	1
#endif
#if WITH_DWARF || defined(__aarch64__) || defined(__arm__)
#define KNOWS_ARM	1
#endif
#if WITH_DWARF || defined(__powerpc__)
#define KNOWS_PPC	1
#endif
#if WITH_DWARF || defined(__riscv)
#define KNOWS_RISCV	1
#endif
#if WITH_DWARF || defined(__mips__)
#define KNOWS_MIPS	1
#endif

#define NO_REGISTER	0xff
#define PPC_LR		32	/* the number under which the unwinder keeps the link register */

/* The registers that the unwinder follows, by DWARF number */
struct unwind_abi {
	uint8_t nr_regs;
	uint8_t sp;
	uint8_t fp;		/* the frame pointer, or NO_REGISTER */
	uint8_t lr;		/* the link register, or NO_REGISTER */
	const uint8_t *words;	/* where struct pt_regs has each; NULL if in the same order */
};

/* All zeros where thread-local variables are not supported */
struct tls_abi {
	bool below;		/* the blocks precede the thread pointer */
	uint8_t header_words;	/* between the thread pointer and the first block */
	uint16_t pointer_bias;	/* the thread pointer is this far past its place */
	uint16_t dtv_bias;	/* and so is a block's address, in musl's DTV and a GOT */
	int8_t glibc_dtv, musl_dtv;	/* words from the thread pointer to the DTV's address */
	uint16_t index_type, distance_type, descriptor_type;	/* relocations */
};

/* The ways in which architectures number their system calls */
enum numbering {
	CALLS_UNKNOWN,
#ifdef KNOWS_X86
	CALLS_X86_64,
	CALLS_I386,
#endif
#ifdef KNOWS_ARM
	CALLS_ARM,
#endif
#ifdef KNOWS_PPC
	CALLS_PPC,
#endif
#if defined(KNOWS_ARM) || defined(KNOWS_RISCV)
	CALLS_GENERIC,
#endif
#ifdef KNOWS_MIPS
	CALLS_MIPS,
#endif
	NR_NUMBERINGS
};

struct arch {
	uint16_t machine;	/* EM_* */
	uint8_t word_size;

	/* Registers, in the order of a record */
	uint8_t nr_words;	/* 0 if they are not known */
	uint8_t nr_numbered;	/* the first are called @prefix and a number */
	char prefix;
	uint16_t compat_machine;	/* of the 32-bit tasks that its kernel can run */
	const char *names;	/* of the other registers, for nth_name() */
	const uint8_t *compat;	/* from such a task's index to the kernel's; NULL if the same */

	uint8_t numbering;	/* enum numbering */
	uint8_t call_words[4];	/* the registers of a call's number and first arguments */

	uint8_t nr_core_words;	/* in a core file's elf_gregset_t */
	uint8_t core_padding;	/* those of them that come before the first register */
	uint8_t core_uid_size;
	uint16_t entry_type, copy_type, relative_type;	/* relocations */
	struct tls_abi tls;
	struct unwind_abi unwind;
};

/* For an unknown @machine, one that is all zeros */
const struct arch *find_arch(unsigned int machine);

#endif
