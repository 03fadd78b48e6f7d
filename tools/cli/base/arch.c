// SPDX-License-Identifier: GPL-2.0
/* The table of architectures. */
#include <stddef.h>

#include "arch.h"

#ifdef KNOWS_X86
static const char x86_64_names[] =
	"r15\0r14\0r13\0r12\0rbp\0rbx\0r11\0r10\0r9\0r8\0rax\0rcx\0rdx\0rsi\0rdi\0orig_rax\0"
	"rip\0cs\0eflags\0rsp\0ss\0";
static const char i386_names[] =
	"ebx\0ecx\0edx\0esi\0edi\0ebp\0eax\0ds\0es\0fs\0gs\0orig_eax\0eip\0cs\0eflags\0esp\0ss\0";
static const uint8_t i386_on_x86_64[] = {
	5, 11, 12, 13, 14, 4, 10, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER,
	15, 16, 17, 18, 19, 20,
};

static const uint8_t x86_64_words[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };
static const uint8_t i386_words[] = { 6, 1, 2, 0, 15, 5, 3, 4, 12 };
#endif

#ifdef KNOWS_ARM
static const uint8_t arm_on_arm64[] = {
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 32, 33, NO_REGISTER,
};
#endif

#ifdef KNOWS_PPC
static const char ppc_names[] = "nip\0msr\0orig_r3\0ctr\0lr\0xer\0cr\0";
#endif

#ifdef KNOWS_RISCV
static const char riscv_names[] =
	"pc\0ra\0sp\0gp\0tp\0t0\0t1\0t2\0s0\0s1\0a0\0a1\0a2\0a3\0a4\0a5\0a6\0a7\0"
	"s2\0s3\0s4\0s5\0s6\0s7\0s8\0s9\0s10\0s11\0t3\0t4\0t5\0t6\0";
#endif

#ifdef KNOWS_MIPS
static const char mips_names[] =
	"zero\0at\0v0\0v1\0a0\0a1\0a2\0a3\0t0\0t1\0t2\0t3\0t4\0t5\0t6\0t7\0"
	"s0\0s1\0s2\0s3\0s4\0s5\0s6\0s7\0t8\0t9\0k0\0k1\0gp\0sp\0s8\0ra\0lo\0hi\0pc\0";
#endif

static const struct arch arches[] = {
#ifdef KNOWS_X86
	{
		.machine = EM_X86_64, .word_size = 8, .nr_words = 21, .names = x86_64_names,
		.compat_machine = EM_386, .compat = i386_on_x86_64,
		.numbering = CALLS_X86_64, .call_words = { 15, 14, 13, 12 },
		.nr_core_words = 27, .core_uid_size = 4,
		.entry_type = R_X86_64_GLOB_DAT, .copy_type = R_X86_64_COPY,
		.relative_type = R_X86_64_RELATIVE,
		.tls = { true, 0, 0, 0, 1, 1,
			 R_X86_64_DTPMOD64, R_X86_64_TPOFF64, R_X86_64_TLSDESC },
		.unwind = { 17, 7, 6, NO_REGISTER, x86_64_words },
	},
	{
		.machine = EM_386, .word_size = 4, .nr_words = 17, .names = i386_names,
		.numbering = CALLS_I386, .call_words = { 11, 0, 1, 2 },
		.nr_core_words = 17, .core_uid_size = 2,
		.entry_type = R_386_GLOB_DAT, .copy_type = R_386_COPY,
		.relative_type = R_386_RELATIVE,
		.tls = { true, 0, 0, 0, 1, 1, R_386_TLS_DTPMOD32, R_386_TLS_TPOFF, R_386_TLS_DESC },
		.unwind = { 9, 4, 5, NO_REGISTER, i386_words },
	},
#endif
#ifdef KNOWS_ARM
	{
		.machine = EM_AARCH64, .word_size = 8, .nr_words = 34,
		.nr_numbered = 31, .prefix = 'x', .names = "sp\0pc\0pstate\0",
		.compat_machine = EM_ARM, .compat = arm_on_arm64,
		.numbering = CALLS_GENERIC, .call_words = { 8, 0, 1, 2 },
		.nr_core_words = 34, .core_uid_size = 4,
		.entry_type = R_AARCH64_GLOB_DAT, .copy_type = R_AARCH64_COPY,
		.relative_type = R_AARCH64_RELATIVE,
		.tls = { false, 2, 0, 0, 0, -1,
			 R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC },
		.unwind = { 32, 31, 29, 30, NULL },
	},
	{
		.machine = EM_ARM, .word_size = 4, .nr_words = 18,
		.nr_numbered = 13, .prefix = 'r', .names = "sp\0lr\0pc\0cpsr\0orig_r0\0",
		.numbering = CALLS_ARM, .call_words = { 7, 0, 1, 2 },
		.nr_core_words = 18, .core_uid_size = 2,
		.entry_type = R_ARM_GLOB_DAT, .copy_type = R_ARM_COPY,
		.relative_type = R_ARM_RELATIVE,
		.tls = { false, 2, 0, 0, 0, -1, R_ARM_TLS_DTPMOD32, R_ARM_TLS_TPOFF32, 0 },
		.unwind = { 16, 13, NO_REGISTER, 14, NULL },
	},
#endif
#ifdef KNOWS_PPC
	{
		.machine = EM_PPC, .word_size = 4, .nr_words = 39,
		.nr_numbered = 32, .prefix = 'r', .names = ppc_names,
		.numbering = CALLS_PPC, .call_words = { 0, 34, 4, 5 },
		.nr_core_words = 48, .core_uid_size = 4,
		.entry_type = R_PPC_GLOB_DAT, .copy_type = R_PPC_COPY,
		.relative_type = R_PPC_RELATIVE,
		.tls = { false, 0, 0x7000, 0x8000, -1, -1, R_PPC_DTPMOD32, R_PPC_TPREL32, 0 },
		.unwind = { 33, 1, 1, PPC_LR, NULL },
	},
	{
		.machine = EM_PPC64, .word_size = 8, .nr_words = 39,
		.nr_numbered = 32, .prefix = 'r', .names = ppc_names, .compat_machine = EM_PPC,
		.numbering = CALLS_PPC, .call_words = { 0, 34, 4, 5 },
		.nr_core_words = 48, .core_uid_size = 4,
		.relative_type = R_PPC64_RELATIVE,
		.unwind = { 33, 1, 1, PPC_LR, NULL },
	},
#endif
#ifdef KNOWS_RISCV
	{
		.machine = EM_RISCV, .word_size = 8, .nr_words = 32, .names = riscv_names,
		.numbering = CALLS_GENERIC,
		.nr_core_words = 32, .core_uid_size = 4,
		.copy_type = R_RISCV_COPY, .relative_type = R_RISCV_RELATIVE,
		.tls = { false, 0, 0, 0x800, -2, -1,
			 R_RISCV_TLS_DTPMOD64, R_RISCV_TLS_TPREL64, 0 },
		.unwind = { 32, 2, 8, 1, NULL },
	},
#endif
#ifdef KNOWS_MIPS
	{
		.machine = EM_MIPS, .word_size = 4, .nr_words = 35, .names = mips_names,
		.numbering = CALLS_MIPS, .call_words = { 2, 4, 5, 6 },
		.nr_core_words = 45, .core_padding = 6, .core_uid_size = 4,
		.entry_type = R_MIPS_GLOB_DAT, .copy_type = R_MIPS_COPY,
		.relative_type = R_MIPS_REL32,
		.tls = { false, 0, 0x7000, 0x8000, -2, -1,
			 R_MIPS_TLS_DTPMOD32, R_MIPS_TLS_TPREL32, 0 },
		.unwind = { 32, 29, 30, 31, NULL },
	},
#endif
	{}
};

const struct arch *find_arch(unsigned int machine)
{
	const struct arch *arch = arches;

	while (arch->machine && arch->machine != machine)
		arch++;
	return arch;
}
