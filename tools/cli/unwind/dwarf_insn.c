// SPDX-License-Identifier: GPL-2.0
/* Decoding the instructions of MIPS32, up to release 5, and of RV64GC. */
#include "base/scalar.h"
#include "insn.h"

#define RISCV_RA	1
#define RISCV_SP	2

/* Bits @high to @low of @word */
static uint32_t bits(uint32_t word, unsigned int high, unsigned int low)
{
	return word >> low & ((2U << (high - low)) - 1);
}

/* Bit @from of @word, as a sign at bit @to */
static int32_t sign(uint32_t word, unsigned int from, unsigned int to)
{
	return -(bits(word, from, from) << to);
}

static struct insn make(enum insn_kind kind, unsigned int to, unsigned int from,
			unsigned int second, int32_t number)
{
	return (struct insn){ .kind = kind, .to = to, .from = from, .second = second,
			      .number = number };
}

static struct insn flow(enum insn_kind kind, int32_t distance)
{
	return make(kind, 0, 0, 0, distance);
}

static struct insn writes(unsigned int to)
{
	return make(INSN_OTHER, to, 0, 0, 0);
}

static struct insn mips_special(uint32_t word)
{
	const unsigned int rs = bits(word, 25, 21), rt = bits(word, 20, 16);
	const unsigned int rd = bits(word, 15, 11);

	switch (bits(word, 5, 0)) {
	case 0x08:	/* jr */
		return flow(INSN_LEAVE, 0);
	case 0x09:	/* jalr */
		return flow(rd ? INSN_CALL : INSN_LEAVE, 0);
	case 0x21:	/* addu */
		return make(INSN_ADD, rd, rs, rt, 0);
	case 0x23:	/* subu */
		return make(INSN_SUBTRACT, rd, rs, rt, 0);
	case 0x25:	/* or */
		return make(INSN_OR, rd, rs, rt, 0);
	}
	return writes(rd);
}

static struct insn decode_mips(uint32_t word, uint32_t address)
{
	const unsigned int rs = bits(word, 25, 21), rt = bits(word, 20, 16);
	const int32_t number = (int16_t)word, distance = 4 + 4 * number;

	switch (bits(word, 31, 26)) {
	case 0x00:
		return mips_special(word);
	case 0x01:	/* bltz, bgez, and the same that link; between them, traps */
		return rt & 8 ? writes(0) : flow(rt & 16 ? INSN_CALL : INSN_BRANCH, distance);
	case 0x02:	/* j */
		return flow(INSN_JUMP, ((address & 0xf0000000) | bits(word, 25, 0) << 2) - address);
	case 0x03:	/* jal */
		return flow(INSN_CALL, 0);
	case 0x04:	/* beq */
		return flow(rs == rt ? INSN_JUMP : INSN_BRANCH, distance);
	case 0x05 ... 0x07:
	case 0x14 ... 0x17:
		return flow(INSN_BRANCH, distance);
	case 0x09:	/* addiu */
		return make(INSN_ADD, rt, rs, 0, number);
	case 0x0d:	/* ori */
		return make(INSN_OR, rt, rs, 0, (uint16_t)word);
	case 0x0f:	/* lui */
		return make(INSN_ADD, rt, 0, 0, word << 16);
	case 0x11:	/* bc1f and bc1t, among the floating-point instructions */
		return rs == 8 ? flow(INSN_BRANCH, distance) : writes(0);
	case 0x23:	/* lw */
		return make(INSN_LOAD, rt, rs, 0, number);
	case 0x2b:	/* sw */
		return make(INSN_STORE, 0, rs, rt, number);
	case 0x1c:	/* mul and others */
		return writes(bits(word, 15, 11));
	case 0x0a ... 0x0c:
	case 0x0e:
	case 0x20 ... 0x22:
	case 0x24 ... 0x26:
		return writes(rt);
	}
	return writes(0);
}

static struct insn decode_riscv(uint32_t w)
{
	const unsigned int rd = bits(w, 11, 7), rs1 = bits(w, 19, 15), rs2 = bits(w, 24, 20);
	const unsigned int function = bits(w, 14, 12);
	const int32_t number = sign(w, 31, 11) | bits(w, 30, 20);

	switch (bits(w, 6, 0)) {
	case 0x03:	/* ld */
		return function == 3 ? make(INSN_LOAD, rd, rs1, 0, number) : writes(rd);
	case 0x13:	/* addi */
	case 0x1b:	/* addiw */
		return function ? writes(rd) : make(INSN_ADD, rd, rs1, 0, number);
	case 0x23:	/* sd */
		return function == 3 ? make(INSN_STORE, 0, rs1, rs2, (number & ~31) | rd) :
				       writes(0);
	case 0x33:	/* add, sub */
		if (function || bits(w, 31, 25) & ~0x20)
			return writes(rd);
		return make(bits(w, 30, 30) ? INSN_SUBTRACT : INSN_ADD, rd, rs1, rs2, 0);
	case 0x37:	/* lui */
		return make(INSN_ADD, rd, 0, 0, w & ~0xfff);
	case 0x63:
		return flow(INSN_BRANCH, sign(w, 31, 12) | bits(w, 7, 7) << 11 |
					 bits(w, 30, 25) << 5 | bits(w, 11, 8) << 1);
	case 0x67:	/* jalr */
		return flow(rd == RISCV_RA ? INSN_CALL : INSN_LEAVE, 0);
	case 0x6f:	/* jal; with another link register, it calls code that moves the stack */
		if (rd)
			return flow(rd == RISCV_RA ? INSN_CALL : INSN_LEAVE, 0);
		return flow(INSN_JUMP, sign(w, 31, 20) | bits(w, 19, 12) << 12 |
				       bits(w, 20, 20) << 11 | bits(w, 30, 21) << 1);
	case 0x17:
	case 0x2f:
	case 0x3b:
		return writes(rd);
	}
	return writes(0);
}

static struct insn decode_riscv_compressed(uint32_t w)
{
	const unsigned int rd = bits(w, 11, 7), rs2 = bits(w, 6, 2);
	const int32_t number = sign(w, 12, 5) | rs2;

	/* In octal: the quadrant, then the function */
	switch (bits(w, 1, 0) << 3 | bits(w, 15, 13)) {
	case 000:	/* c.addi4spn */
		return make(INSN_ADD, 8 + bits(w, 4, 2), RISCV_SP, 0,
			    bits(w, 10, 7) << 6 | bits(w, 12, 11) << 4 | bits(w, 5, 5) << 3 |
			    bits(w, 6, 6) << 2);
	case 002:	/* c.lw */
	case 003:	/* c.ld */
		return writes(8 + bits(w, 4, 2));
	case 010:	/* c.addi */
	case 011:	/* c.addiw */
		return make(INSN_ADD, rd, rd, 0, number);
	case 012:	/* c.li */
		return make(INSN_ADD, rd, 0, 0, number);
	case 013:	/* c.lui, c.addi16sp */
		if (rd != RISCV_SP)
			return make(INSN_ADD, rd, 0, 0, number * 4096);
		return make(INSN_ADD, rd, rd, 0,
			    sign(w, 12, 9) | bits(w, 4, 3) << 7 | bits(w, 5, 5) << 6 |
			    bits(w, 2, 2) << 5 | bits(w, 6, 6) << 4);
	case 014:
		return writes(8 + bits(w, 9, 7));
	case 015:	/* c.j */
		return flow(INSN_JUMP,
			    sign(w, 12, 11) | bits(w, 8, 8) << 10 | bits(w, 10, 9) << 8 |
			    bits(w, 6, 6) << 7 | bits(w, 7, 7) << 6 | bits(w, 2, 2) << 5 |
			    bits(w, 11, 11) << 4 | bits(w, 5, 3) << 1);
	case 016:	/* c.beqz */
	case 017:	/* c.bnez */
		return flow(INSN_BRANCH, sign(w, 12, 8) | bits(w, 6, 5) << 6 | bits(w, 2, 2) << 5 |
					 bits(w, 11, 10) << 3 | bits(w, 4, 3) << 1);
	case 020:	/* c.slli */
	case 022:	/* c.lwsp */
		return writes(rd);
	case 023:	/* c.ldsp */
		return make(INSN_LOAD, rd, RISCV_SP, 0,
			    bits(w, 4, 2) << 6 | bits(w, 12, 12) << 5 | bits(w, 6, 5) << 3);
	case 024:	/* c.mv, c.add; c.jr, c.jalr, c.ebreak */
		if (rs2)
			return make(INSN_ADD, rd, bits(w, 12, 12) ? rd : 0, rs2, 0);
		return flow(rd && bits(w, 12, 12) ? INSN_CALL : INSN_LEAVE, 0);
	case 027:	/* c.sdsp */
		return make(INSN_STORE, 0, RISCV_SP, rs2,
			    bits(w, 9, 7) << 6 | bits(w, 12, 10) << 3);
	}
	return writes(0);
}

bool decode_insn(const struct binary *binary, uint64_t address, struct insn *insn)
{
	const uint8_t *code = binary_bytes(binary, address, 2);
	const size_t size = binary->machine == EM_RISCV && code && (*code & 3) != 3 ? 2 : 4;

	code = binary_bytes(binary, address, size);
	if (code && binary->machine == EM_MIPS && !(address & 3)) {
		const bool big_endian = elf_getident(binary->elf, NULL)[EI_DATA] == ELFDATA2MSB;

		*insn = decode_mips(load_word(code, size, big_endian), address);
		insn->delayed = insn->kind >= INSN_CALL;
	} else if (code && binary->machine == EM_RISCV) {
		const uint32_t word = load_word(code, size, false);

		*insn = size == 2 ? decode_riscv_compressed(word) : decode_riscv(word);
	} else {
		return false;
	}
	insn->size = size;
	return true;
}

bool insn_call_ends_at(const struct binary *binary, uint64_t address)
{
	struct insn insn;

	for (unsigned int size = 2; size <= 8; size *= 2)
		if (decode_insn(binary, address - size, &insn) && insn.kind == INSN_CALL &&
		    insn.size * (1U + insn.delayed) == size)
			return true;
	return false;
}
