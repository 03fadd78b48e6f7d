// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinding by reading the code, for MIPS and RISC-V. Their C libraries have tables
 * for few functions, and libdw 0.188 cannot read those of MIPS at all.
 *
 * Some path is followed from the function's entry to the frame's instruction, with
 * made-up values in the stack pointer, the frame pointer and the link register. That
 * shows how far the stack has moved, and where the other two have been saved.
 */
#include "base/util.h"
#include "insn.h"

#define MAX_FUNCTION	65536	/* bytes on either side of the frame's instruction */
#define MAX_SEARCH	8192	/* bytes before it, for an entry that has no symbol */
#define MAX_ENTRIES	4	/* that are tried */

/* The values at the entry. None is 0, or a constant that an instruction can give. */
#define ENTRY_SP	(1ULL << 40)
#define ENTRY_FP	(2ULL << 40)
#define ENTRY_LR	(3ULL << 40)

struct state {
	uint64_t address;
	uint32_t known;		/* a bit for each of @reg */
	uint64_t reg[32];
	uint64_t fp_slot, lr_slot;	/* where each was saved, or 0 */
};

struct walk {
	const struct binary *binary;
	const struct unwind_abi *abi;
	uint64_t goal;
	bool after_call;	/* @goal is a return address */
	uint64_t low, high;	/* the code that may be followed */
	uint8_t seen[2 * MAX_FUNCTION / 16];
	struct state *pending;
	size_t nr_pending;
	struct state in_body;	/* at the first call or computed jump with a frame */
};

static bool is_known(const struct state *state, unsigned int reg)
{
	return state->known >> reg & 1;
}

static bool holds(const struct state *state, unsigned int reg, uint64_t value)
{
	return is_known(state, reg) && state->reg[reg] == value;
}

static void set(struct state *state, unsigned int reg, bool known, uint64_t value)
{
	if (!reg)
		return;
	state->known = (state->known & ~(1U << reg)) | (uint32_t)known << reg;
	state->reg[reg] = value;
}

static void execute(struct state *state, const struct insn *insn)
{
	const bool known = is_known(state, insn->from) && is_known(state, insn->second);
	const uint64_t from = state->reg[insn->from], second = state->reg[insn->second];
	const uint64_t at = from + insn->number;

	switch (insn->kind) {
	case INSN_ADD:
		set(state, insn->to, known, at + second);
		break;
	case INSN_SUBTRACT:
		set(state, insn->to, known, from - second);
		break;
	case INSN_OR:
		set(state, insn->to, known, from | second | insn->number);
		break;
	case INSN_LOAD:
		set(state, insn->to, known && at && (at == state->fp_slot || at == state->lr_slot),
		    at == state->fp_slot ? ENTRY_FP : ENTRY_LR);
		break;
	case INSN_STORE:
		if (known && second == ENTRY_FP && !state->fp_slot)
			state->fp_slot = at;
		if (known && second == ENTRY_LR && !state->lr_slot)
			state->lr_slot = at;
		break;
	default:
		set(state, insn->to, false, 0);
	}
}

/* Returns false if @address has been visited, or is out of bounds. */
static bool visit(struct walk *walk, uint64_t address)
{
	const uint64_t index = (address - walk->goal + MAX_FUNCTION) / 2;

	if (address < walk->low || address >= walk->high || index / 8 >= sizeof(walk->seen) ||
	    walk->seen[index / 8] >> index % 8 & 1)
		return false;
	walk->seen[index / 8] |= 1 << index % 8;
	return true;
}

/* Follows one path, and notes those that branch off. Returns whether it leads to the goal. */
static bool follow(struct walk *walk, struct state *state)
{
	const uint32_t lasting = 1 | 1U << walk->abi->sp | 1U << walk->abi->fp;
	struct insn insn, slot;

	while (visit(walk, state->address) && decode_insn(walk->binary, state->address, &insn)) {
		const uint64_t target = state->address + insn.number;

		if (state->address == walk->goal && !walk->after_call)
			return true;
		execute(state, &insn);
		state->address += insn.size;
		if (insn.delayed && decode_insn(walk->binary, state->address, &slot)) {
			execute(state, &slot);
			state->address += slot.size;
		}
		if (insn.kind < INSN_CALL)
			continue;

		/* What other registers hold depends on the path. */
		state->known &= lasting | (uint32_t)(insn.kind != INSN_CALL) << walk->abi->lr;
		if (insn.kind == INSN_CALL && state->address == walk->goal && walk->after_call)
			return true;
		if ((insn.kind == INSN_CALL || insn.kind == INSN_LEAVE) && !walk->in_body.known &&
		    state->lr_slot && !holds(state, walk->abi->sp, ENTRY_SP))
			walk->in_body = *state;
		if (insn.kind == INSN_LEAVE)
			break;
		if (insn.kind == INSN_BRANCH)
			xpush(walk->pending, walk->nr_pending, *state);
		if (insn.kind != INSN_CALL)
			state->address = target;
	}
	return false;
}

/* The state at the goal, if the function's entry is at @entry. @size is 0 if that is a guess. */
static bool walk_from(struct walk *walk, uint64_t entry, uint64_t size, struct state *state)
{
	bool found;

	*state = (struct state){ .address = entry, .known = 1 };
	set(state, walk->abi->sp, true, ENTRY_SP);
	set(state, walk->abi->fp, true, ENTRY_FP);
	set(state, walk->abi->lr, true, ENTRY_LR);
	walk->low = entry;
	walk->high = size ? entry + size : UINT64_MAX;

	while (!(found = follow(walk, state)) && walk->nr_pending)
		*state = walk->pending[--walk->nr_pending];
	free(walk->pending);
	if (found || !size || !walk->in_body.known)
		return found;

	/* A case of a switch, or a handler of exceptions */
	*state = walk->in_body;
	set(state, walk->abi->lr, false, 0);
	set(state, walk->abi->fp, is_known(state, walk->abi->fp) && !state->fp_slot, ENTRY_FP);
	return true;
}

static enum step_result step_from(struct cursor *cursor, const struct mapping *mapping,
				  bool after_call, uint64_t entry, uint64_t size)
{
	const struct unwind_abi *abi = &cursor->task->user_regs->arch->unwind;
	struct walk walk = {
		.binary = mapping->binary, .abi = abi,
		.goal = cursor->pc - mapping->bias, .after_call = after_call,
	};
	uint64_t shift, pc = cursor->reg[abi->lr], fp = cursor->reg[abi->fp];
	struct state state;

	if (!walk_from(&walk, entry, size, &state))
		return STEP_UNKNOWN;

	/* From a made-up address to the real one. After alloca(), only the frame pointer tells. */
	if (is_known(&state, abi->sp))
		shift = cursor->reg[abi->sp] - state.reg[abi->sp];
	else if (is_known(&state, abi->fp) && state.fp_slot && fp)
		shift = fp - state.reg[abi->fp];
	else
		return STEP_UNKNOWN;

	if (!holds(&state, abi->lr, ENTRY_LR)) {
		if (!state.lr_slot)
			return STEP_UNKNOWN;
		if (!read_stack(cursor, state.lr_slot + shift, &pc))
			return cursor->ran_out ? STEP_END : STEP_UNKNOWN;
	}
	if (!size && !is_return_address(cursor, pc))
		return STEP_UNKNOWN;
	if (!holds(&state, abi->fp, ENTRY_FP) && state.fp_slot &&
	    !read_stack(cursor, state.fp_slot + shift, &fp))
		fp = 0;

	cursor->pc = pc;
	cursor->reg[abi->fp] = fp;
	cursor->reg[abi->sp] = ENTRY_SP + shift;
	return STEP_DONE;
}

enum step_result step_prologue(struct cursor *cursor, const struct mapping *mapping,
			       bool after_call)
{
	const struct binary *binary = mapping->binary;
	const unsigned int sp = cursor->task->user_regs->arch->unwind.sp;
	const uint64_t address = cursor->pc - mapping->bias - after_call;
	enum step_result result = STEP_UNKNOWN;
	unsigned int entries = 0;
	struct insn insn;
	GElf_Off offset;
	GElf_Sym symbol;

	if (dwfl_module_addrinfo(binary->files.module, address, &offset, &symbol, NULL, NULL,
				 NULL) && offset < symbol.st_size)
		return step_from(cursor, mapping, after_call, address - offset, symbol.st_size);

	/* A function that has a frame begins, near enough, where it makes room for it. */
	for (uint64_t at = address & ~1ULL;
	     at && address - at < MAX_SEARCH && entries < MAX_ENTRIES && result == STEP_UNKNOWN;
	     at -= 2) {
		if (decode_insn(binary, at, &insn) && insn.kind == INSN_ADD && insn.to == sp &&
		    insn.from == sp && insn.number < 0) {
			result = step_from(cursor, mapping, after_call, at, 0);
			entries++;
		}
	}
	return result;
}
