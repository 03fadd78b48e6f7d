// SPDX-License-Identifier: GPL-2.0
/* From a signal handler to what it interrupted, by the layout of the kernel's signal frame. */
#include "base/scalar.h"
#include "base/util.h"
#include "binary.h"

#define SLOT_SIZE	8	/* of a saved register, on 32-bit MIPS too */

static const struct trampoline {
	uint16_t machine;
	uint32_t code[2];	/* sets the number of sigreturn or rt_sigreturn, and calls it */
	uint16_t regs, pc;	/* offsets from the stack pointer */
} trampolines[] = {
	{ EM_AARCH64, { 0xd2801168, 0xd4000001 }, 312, 568 },
	{ EM_MIPS, { 0x24021017, 0x0000000c }, 40, 32 },
	{ EM_MIPS, { 0x24021061, 0x0000000c }, 192, 184 },
	{ EM_RISCV, { 0x08b00893, 0x00000073 }, 304, 304 },
};

static const struct trampoline *find_trampoline(const struct cursor *cursor,
						const struct mapping *mapping, uint64_t pc)
{
	const unsigned int machine = mapping->binary->machine;
	const bool big_endian = machine == EM_MIPS && cursor->event->big_endian;
	const uint8_t *code = binary_bytes(mapping->binary, pc - mapping->bias, 8);

	for (size_t i = 0; code && i < ARRAY_SIZE(trampolines); i++)
		if (trampolines[i].machine == machine &&
		    trampolines[i].code[0] == load_word(code, 4, big_endian) &&
		    trampolines[i].code[1] == load_word(code + 4, 4, big_endian))
			return &trampolines[i];
	return NULL;
}

bool is_trampoline(const struct cursor *cursor, const struct mapping *mapping, uint64_t pc)
{
	return find_trampoline(cursor, mapping, pc);
}

enum step_result step_signal(struct cursor *cursor, const struct mapping *mapping)
{
	const struct trampoline *found = find_trampoline(cursor, mapping, cursor->pc);
	const struct arch *arch = cursor->task->user_regs->arch;
	const uint64_t frame = cursor->reg[arch->unwind.sp] +
			       (cursor->event->big_endian ? SLOT_SIZE - arch->word_size : 0);

	if (!found)
		return STEP_UNKNOWN;
	for (unsigned int i = 0; i < arch->unwind.nr_regs; i++)
		if (!read_stack(cursor, frame + found->regs + SLOT_SIZE * i, &cursor->reg[i]))
			return STEP_END;
	if (!read_stack(cursor, frame + found->pc, &cursor->pc))
		return STEP_END;
	cursor->interrupted = true;
	return STEP_DONE;
}
