// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: running instructions that have passed their check.
 *
 * A result is either known or unreadable. It is unreadable if its memory is, if C
 * would leave it undefined, or if it depends on another result that is unreadable.
 */
#include <linux/bitops.h>
#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "insn.h"

static u64 convert(u8 type, u64 value)
{
	return varwatch_field_value(&(struct varwatch_field){
		type, 0, 8 * varwatch_type_size(type) }, value);
}

static bool divide(const struct varwatch_insn *insn, u64 a, u64 b, u64 *result)
{
	bool is_signed = varwatch_type_is_signed(insn->type);

	a = convert(insn->type, a);
	b = convert(insn->type, b);
	if (!b || (is_signed && a == (u64)S64_MIN && b == U64_MAX))
		return false;

	*result = is_signed ? div64_s64(a, b) : div64_u64(a, b);
	if (insn->op == VARWATCH_I_MOD)
		*result = a - *result * b;
	return true;
}

static bool shift(const struct varwatch_insn *insn, u64 a, u64 count, u64 *result)
{
	if (count >= 8 * varwatch_type_size(insn->type))
		return false;

	a = convert(insn->type, a);
	if (insn->op == VARWATCH_I_SHL)
		*result = a << count;
	else
		*result = varwatch_type_is_signed(insn->type) ? (u64)((s64)a >> count) : a >> count;
	return true;
}

/* Arithmetic, before it is cut down to its type. Returns false if the result is undefined. */
bool varwatch_compute(const struct varwatch_insn *insn, const struct varwatch_value *first,
		      const struct varwatch_value *second, u64 *result)
{
	u64 a = first->value, b = second->value;

	switch (insn->op) {
	case VARWATCH_GT ... VARWATCH_NE:
		*result = varwatch_compare(insn->op, first->type, a, second->type, b);
		break;
	case VARWATCH_I_CONST:
	case VARWATCH_I_ADDRESS:
		*result = insn->arg;
		break;
	case VARWATCH_I_INDEX:
		*result = a + b * insn->arg;
		return a;
	case VARWATCH_I_BOUND:
		*result = a;
		return a < (u64)insn->arg;
	case VARWATCH_I_ADD:
		*result = a + b;
		break;
	case VARWATCH_I_SUB:
		if (varwatch_type_is_float(insn->type))
			*result = varwatch_float_sub(insn->type, a, b);
		else
			*result = a - b;
		break;
	case VARWATCH_I_MUL:
		*result = a * b;
		break;
	case VARWATCH_I_DIV:
	case VARWATCH_I_MOD:
		return divide(insn, a, b, result);
	case VARWATCH_I_SHL:
	case VARWATCH_I_SHR:
		return shift(insn, a, b, result);
	case VARWATCH_I_AND:
		*result = a & b;
		break;
	case VARWATCH_I_OR:
		*result = a | b;
		break;
	case VARWATCH_I_XOR:
		*result = a ^ b;
		break;
	case VARWATCH_I_MIN:
		*result = varwatch_compare(VARWATCH_GT, first->type, a, second->type, b) ? b : a;
		break;
	default:
		*result = varwatch_compare(VARWATCH_LT, first->type, a, second->type, b) ? b : a;
	}
	return true;
}

/* One operand that is known can settle "and" or "or", whichever side it is on. */
static bool connect(bool settling, const struct varwatch_value *a, const struct varwatch_value *b,
		    u64 *result)
{
	bool settled = (varwatch_is_known(a) && !!a->value == settling) ||
		       (varwatch_is_known(b) && !!b->value == settling);

	*result = settled ? settling : !settling;
	return settled || (varwatch_is_known(a) && varwatch_is_known(b));
}

static bool test_time(struct varwatch_run *run, const struct varwatch_value *a, u64 *result)
{
	struct varwatch_timer *timer = &run->code->timers[run->nr_timer];
	u64 anew = run->moved | (varwatch_is_known(a) ? 0 : run->undefined);
	struct varwatch_cond *cond = &timer->cond;

	if (cond->op == VARWATCH_CHANGED && cond->primed && varwatch_is_known(a))
		run->has_changed |= a->value != cond->value;
	if (run->now && (anew & timer->inputs))
		varwatch_cond_restart(cond);
	if (run->now && varwatch_is_known(a))
		varwatch_cond_test(cond, a->value, 0,
				   varwatch_op_is_rate(cond->op) ? run->now : run->awake);
	*result = cond->holds;
	return varwatch_is_known(a);
}

/* Returns how many bytes there were, up to @size. */
static unsigned int copy_bytes(struct varwatch_run *run, u64 addr, unsigned int size)
{
	unsigned int done, len, skip;
	unsigned long word;
	u64 raw;

	for (done = 0; done < size; done += len) {
		skip = (addr + done) & (sizeof(word) - 1);
		len = min_t(unsigned int, size - done, sizeof(word) - skip);
		if (!run->read(run, addr + done - skip, sizeof(word), &raw))
			break;

		word = raw;
		if (run->bytes)
			memcpy(run->bytes + done, (u8 *)&word + skip, len);
		else if (done + len < size)
			len = size - 1 - done;
	}
	return done;
}

static bool read_memory(struct varwatch_run *run, const struct varwatch_insn *insn,
			const struct varwatch_value *pointer, u64 *result)
{
	u64 addr = insn->arg;

	if (insn->op != VARWATCH_I_VARIABLE) {
		addr += pointer->value;
		if (varwatch_type_size(pointer->type) < sizeof(addr))
			addr = (u32)addr;
	}
	run->values[run->at].addr = addr;
	if (insn->op != VARWATCH_I_BYTES)
		return run->read(run, addr, varwatch_type_size(insn->type), result);

	*result = copy_bytes(run, addr, insn->size);
	return *result;
}

static bool step(struct varwatch_run *run, const struct varwatch_insn *insn, u64 *result)
{
	const struct varwatch_value *a = &run->values[insn->a], *b = &run->values[insn->b];
	int operands = varwatch_insn_operands(insn);

	if (insn->op == VARWATCH_I_BOTH || insn->op == VARWATCH_I_EITHER)
		return connect(insn->op == VARWATCH_I_EITHER, a, b, result);
	if (varwatch_insn_is_timer(insn))
		return test_time(run, a, result);
	if ((operands > 0 && !varwatch_is_known(a)) || (operands > 1 && !varwatch_is_known(b)))
		return false;

	if (!varwatch_insn_reads(insn)) {
		if (varwatch_compute(insn, a, b, result))
			return true;
	} else if (!operands || a->value) {
		return read_memory(run, insn, a, result);
	}
	/* A missing page may hide a value that goes on as it was. A null pointer does not. */
	run->undefined |= BIT_ULL(run->at);
	return false;
}

static void run_one(struct varwatch_run *run, const struct varwatch_insn *insn)
{
	struct varwatch_value *value = &run->values[run->at];
	unsigned int size = varwatch_type_size(insn->type);
	struct varwatch_field field = {
		insn->type, insn->bit_offset, insn->bit_width ?: 8 * size
	};
	u64 result;

	if (run->is_late && varwatch_is_known(value) &&
	    (!insn->size || value->value == insn->size))
		return;

	*value = (struct varwatch_value){ .insn = run->at, .type = insn->type };
	if (!step(run, insn, &result))
		return;

	value->value = varwatch_field_value(&field, result);
	value->flags = VARWATCH_VALUE_READABLE | (run->is_late ? VARWATCH_VALUE_LATE : 0);
	if (varwatch_insn_reads(insn) && !insn->bit_width)
		value->size = insn->size ? result : size;
}

/* Any context. From @run->at on, @run is zeroed. */
void varwatch_run(struct varwatch_run *run)
{
	for (; run->at < run->code->nr_insns; run->at++) {
		const struct varwatch_insn *insn = &run->code->insns[run->at];

		if (!(run->skipped & BIT_ULL(run->at)))
			run_one(run, insn);
		run->nr_read += varwatch_insn_reads(insn);
		run->nr_timer += varwatch_insn_is_timer(insn);
		if (run->bytes)
			run->bytes += insn->size;
	}
}
