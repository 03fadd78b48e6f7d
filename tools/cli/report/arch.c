// SPDX-License-Identifier: GPL-2.0
/* The registers of each architecture. */
#include <elf.h>
#include <string.h>

#include "record.h"
#include "util.h"

#define NONE		0xff
#define PPC_NAMES	"nip msr orig_r3 ctr lr xer cr "

static const struct arch arches[] = {
	{ EM_X86_64, 8, 21, 0, 0,
	  "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss " },
	{ EM_386, 4, 17, 0, 0, "ebx ecx edx esi edi ebp eax ds es fs gs orig_eax eip cs eflags esp ss " },
	{ EM_AARCH64, 8, 34, 31, 'x', "sp pc pstate " },
	{ EM_ARM, 4, 18, 13, 'r', "sp lr pc cpsr orig_r0 " },
	{ EM_PPC, 4, 39, 32, 'r', PPC_NAMES },
	{ EM_PPC64, 8, 39, 32, 'r', PPC_NAMES },
	{ EM_RISCV, 8, 32, 0, 0,
	  "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6 " },
};

static const uint8_t i386_on_x86_64[] = {
	5, 11, 12, 13, 14, 4, 10, NONE, NONE, NONE, NONE, 15, 16, 17, 18, 19, 20,
};

static const uint8_t arm_on_arm64[] = {
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 32, 33, NONE,
};

void registers_init(struct registers *regs, const struct varwatch_regs *head)
{
	unsigned int machine = head->machine;

	regs->pc = head->pc;
	regs->sp = head->sp;
	if (head->flags & VARWATCH_REGS_COMPAT) {
		switch (machine) {
		case EM_X86_64:
			machine = EM_386;
			regs->compat = i386_on_x86_64;
			break;
		case EM_AARCH64:
			machine = EM_ARM;
			regs->compat = arm_on_arm64;
			break;
		case EM_PPC64:
			machine = EM_PPC;
			break;
		default:
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (arches[i].machine == machine)
			regs->arch = &arches[i];
}

bool register_value(const struct registers *regs, unsigned int index, uint64_t *value)
{
	if (!regs->arch || index >= regs->arch->nr_words)
		return false;
	if (regs->compat)
		index = regs->compat[index];
	if (index == NONE || index >= regs->nr_words)
		return false;
	*value = regs->arch->word_size == 4 ? (uint32_t)regs->words[index] : regs->words[index];
	return true;
}

char *register_name(char buf[REGISTER_NAME_SIZE], const struct arch *arch, unsigned int index)
{
	const char *name = arch->names;

	if (index < arch->nr_numbered) {
		snprintf(buf, REGISTER_NAME_SIZE, "%c%u", arch->prefix, index);
		return buf;
	}
	while (index-- > arch->nr_numbered)
		name = strchr(name, ' ') + 1;
	snprintf(buf, REGISTER_NAME_SIZE, "%.*s", (int)strcspn(name, " "), name);
	return buf;
}
