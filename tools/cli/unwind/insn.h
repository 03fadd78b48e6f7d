/* SPDX-License-Identifier: GPL-2.0 */
/* What an instruction of MIPS or RISC-V does, as far as the layout of a frame depends on it. */
#ifndef VARWATCH_UNWIND_INSN_H
#define VARWATCH_UNWIND_INSN_H

#include "binary.h"

enum insn_kind {
	INSN_OTHER,	/* puts something in @to, unless that is 0 */
	INSN_ADD,	/* @to = @from + @second + @number; register 0 is always 0 */
	INSN_SUBTRACT,	/* @to = @from - @second */
	INSN_OR,	/* @to = @from | @second | @number */
	INSN_LOAD,	/* @to = the word at @from + @number */
	INSN_STORE,	/* the word at @from + @number = @second */
	INSN_CALL,
	INSN_BRANCH,	/* may go to its own address + @number */
	INSN_JUMP,	/* does go there */
	INSN_LEAVE,	/* goes to an address that the instruction does not give */
};

struct insn {
	enum insn_kind kind;
	uint8_t to, from, second;
	int32_t number;
	uint8_t size;
	bool delayed;	/* the next instruction runs before this one takes effect */
};

/* Returns false if @binary has no code at @address, or is for another architecture. */
bool decode_insn(const struct binary *binary, uint64_t address, struct insn *insn);
/* Whether a call would return to @address */
bool insn_call_ends_at(const struct binary *binary, uint64_t address);

#endif
