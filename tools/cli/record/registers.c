// SPDX-License-Identifier: GPL-2.0
/* The registers of each architecture. */
#include <elf.h>

#include "event.h"

#define NONE		0xff

static const char x86_64_names[] =
	"r15\0r14\0r13\0r12\0rbp\0rbx\0r11\0r10\0r9\0r8\0rax\0rcx\0rdx\0rsi\0rdi\0orig_rax\0"
	"rip\0cs\0eflags\0rsp\0ss\0";
static const char i386_names[] =
	"ebx\0ecx\0edx\0esi\0edi\0ebp\0eax\0ds\0es\0fs\0gs\0orig_eax\0eip\0cs\0eflags\0esp\0ss\0";
static const char ppc_names[] = "nip\0msr\0orig_r3\0ctr\0lr\0xer\0cr\0";
static const char riscv_names[] =
	"pc\0ra\0sp\0gp\0tp\0t0\0t1\0t2\0s0\0s1\0a0\0a1\0a2\0a3\0a4\0a5\0a6\0a7\0"
	"s2\0s3\0s4\0s5\0s6\0s7\0s8\0s9\0s10\0s11\0t3\0t4\0t5\0t6\0";

static const struct arch arches[] = {
	{ EM_X86_64, 8, 21, 0, 0, x86_64_names },
	{ EM_386, 4, 17, 0, 0, i386_names },
	{ EM_AARCH64, 8, 34, 31, 'x', "sp\0pc\0pstate\0" },
	{ EM_ARM, 4, 18, 13, 'r', "sp\0lr\0pc\0cpsr\0orig_r0\0" },
	{ EM_PPC, 4, 39, 32, 'r', ppc_names },
	{ EM_PPC64, 8, 39, 32, 'r', ppc_names },
	{ EM_RISCV, 8, 32, 0, 0, riscv_names },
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

const char *register_name(char buf[REGISTER_NAME_SIZE], const struct arch *arch,
			  unsigned int index)
{
	if (index >= arch->nr_numbered)
		return nth_name(arch->names, index - arch->nr_numbered);
	snprintf(buf, REGISTER_NAME_SIZE, "%c%u", arch->prefix, index);
	return buf;
}
