// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinding by .ARM.exidx, as the Exception Handling ABI for the Arm Architecture
 * defines it. A stripped C library has nothing else, and most threads wait in it.
 */
#include "base/scalar.h"
#include "binary.h"

#define SP		13
#define LR		14
#define PC		15
#define CANT_UNWIND	1
#define COMPACT		0x80000000
#define FINISH		0xb0

/* Opcodes fill words from the most significant byte down. */
struct opcodes {
	const struct binary *binary;
	bool big_endian;
	uint32_t address;	/* of @word */
	uint32_t word;
	unsigned int bytes;	/* left in @word */
	unsigned int words;	/* left after it */
};

static uint32_t word_at(const struct opcodes *ops, uint32_t address)
{
	const uint8_t *bytes = binary_bytes(ops->binary, address, 4);

	return bytes ? load_word(bytes, 4, ops->big_endian) : CANT_UNWIND;
}

/* Follows the signed 31-bit offset at @address. */
static uint32_t target_of(const struct opcodes *ops, uint32_t address)
{
	return address + ((int32_t)(word_at(ops, address) << 1) >> 1);
}

static unsigned int next_opcode(struct opcodes *ops)
{
	if (!ops->bytes && !ops->words)
		return FINISH;
	if (!ops->bytes) {
		ops->words--;
		ops->address += 4;
		ops->word = word_at(ops, ops->address);
		ops->bytes = 4;
	}
	return ops->word >> 8 * --ops->bytes & 0xff;
}

static bool find_opcodes(struct opcodes *ops, uint32_t address)
{
	uint32_t low = 0, high;
	GElf_Phdr table;

	if (!find_segment(ops->binary, PT_ARM_EXIDX, &table))
		return false;
	for (high = table.p_filesz / 8; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (target_of(ops, table.p_vaddr + 8 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	ops->address = table.p_vaddr + 8 * low - 4;
	if (!low || word_at(ops, ops->address) == CANT_UNWIND)
		return false;
	if (!(word_at(ops, ops->address) & COMPACT))
		ops->address = target_of(ops, ops->address);

	ops->word = word_at(ops, ops->address);
	ops->bytes = 3;
	if (!(ops->word & COMPACT)) {
		/* A personality routine; those of GCC and clang are followed by opcodes. */
		ops->address += 4;
		ops->word = word_at(ops, ops->address);
		ops->words = ops->word >> 24;
	} else if (ops->word >> 24 & 0xf) {
		ops->bytes = 2;
		ops->words = ops->word >> 16 & 0xff;
	}
	return true;
}

static bool pop(struct cursor *cursor, unsigned int mask)
{
	uint64_t sp = cursor->reg[SP];

	for (unsigned int i = 0; i <= PC; i++) {
		if (!(mask >> i & 1))
			continue;
		if (!read_stack(cursor, sp, &cursor->reg[i]))
			return false;
		sp += 4;
	}
	if (!(mask >> SP & 1))
		cursor->reg[SP] = sp;
	return mask;
}

static uint32_t read_uleb128(struct opcodes *ops)
{
	uint32_t value = 0, byte = 0x80;

	for (int shift = 0; shift < 32 && byte & 0x80; shift += 7) {
		byte = next_opcode(ops);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static bool execute(struct cursor *cursor, struct opcodes *ops, unsigned int op)
{
	uint64_t *sp = &cursor->reg[SP];

	switch (op) {
	case 0x00 ... 0x3f:
		*sp += 4 * op + 4;
		return true;
	case 0x40 ... 0x7f:
		*sp -= 4 * (op & 0x3f) + 4;
		return true;
	case 0x80 ... 0x8f:
		return pop(cursor, (op & 0xf) << 12 | next_opcode(ops) << 4);
	case 0x90 ... 0x9f:
		*sp = cursor->reg[op & 0xf];
		return true;
	case 0xa0 ... 0xaf:
		return pop(cursor, ((2 << (op & 7)) - 1) << 4 | (op & 8 ? 1 << LR : 0));
	case 0xb1:
		return pop(cursor, next_opcode(ops) & 0xf);
	case 0xb2:
		*sp += 0x204 + 4 * read_uleb128(ops);
		return true;
	/* The rest pop floating-point registers; those that FSTMFDX saved have a pad word. */
	case 0xb3:
	case 0xc8 ... 0xc9:
		*sp += 8 * (next_opcode(ops) & 0xf) + 8 + (op == 0xb3 ? 4 : 0);
		return true;
	case 0xb8 ... 0xbf:
	case 0xd0 ... 0xd7:
		*sp += 8 * (op & 7) + 8 + (op < 0xd0 ? 4 : 0);
		return true;
	}
	return false;
}

enum step_result step_exidx(struct cursor *cursor, const struct binary *binary, uint64_t address)
{
	struct opcodes ops = { .binary = binary, .big_endian = cursor->event->big_endian };
	unsigned int op;

	if (!find_opcodes(&ops, address))
		return STEP_UNKNOWN;
	cursor->reg[PC] = 0;
	while ((op = next_opcode(&ops)) != FINISH)
		if (!execute(cursor, &ops, op))
			return STEP_END;
	/* Only a signal's frame restores the PC by itself. */
	cursor->interrupted = cursor->reg[PC];
	cursor->pc = (cursor->reg[PC] ?: cursor->reg[LR]) & ~1ULL;
	return STEP_DONE;
}
