// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: checking instructions, once, when their watch is added.
 *
 * An instruction names only results of earlier ones, and there is no jump, store or
 * call. So a run touches nothing but its own values, and its length bounds its cost.
 */
#include <linux/bits.h>
#include <linux/errno.h>

#include "insn.h"

static bool takes_arg(u8 op)
{
	return (op >= VARWATCH_UNCHANGED && op <= VARWATCH_I_BOUND) || op == VARWATCH_I_FOR;
}

static bool is_known_op(u8 op)
{
	return (op >= VARWATCH_GT && op <= VARWATCH_NE) ||
	       (op >= VARWATCH_CHANGED && op <= VARWATCH_DECREASED) ||
	       (op >= VARWATCH_I_CONST && op <= VARWATCH_I_FOR);
}

static bool fields_are_valid(const struct varwatch_insn *insn, int at)
{
	int operands = varwatch_insn_operands(insn);

	return is_known_op(insn->op) && !(insn->flags & ~VARWATCH_INSN_REPORT) &&
	       varwatch_field_is_valid(insn->type, insn->bit_offset, insn->bit_width) &&
	       (operands > 0 ? insn->a < at : !insn->a) &&
	       (operands > 1 ? insn->b < at : !insn->b) &&
	       (takes_arg(insn->op) || !insn->arg) &&
	       (insn->op == VARWATCH_I_BYTES) == !!insn->size;
}

/* Without an FPU, a float can be compared, and subtracted from another of its type. */
static bool types_are_valid(const struct varwatch_insn *insns, const struct varwatch_insn *insn)
{
	int operands = varwatch_insn_operands(insn);
	u8 a = insns[insn->a].type, b = operands > 1 ? insns[insn->b].type : a;
	bool takes_float = operands && (varwatch_type_is_float(a) || varwatch_type_is_float(b));
	bool gives_float = varwatch_type_is_float(insn->type);

	switch (insn->op) {
	case VARWATCH_GT ... VARWATCH_DECREASED:
		return !gives_float && (!takes_float || a == b);
	case VARWATCH_I_CONST:
	case VARWATCH_I_VARIABLE:
	case VARWATCH_I_LOAD:
		return !takes_float;
	case VARWATCH_I_BYTES:
		return !takes_float && insn->type == VARWATCH_U8 && !insn->bit_width;
	case VARWATCH_I_SUB:
	case VARWATCH_I_MIN:
	case VARWATCH_I_MAX:
		if (gives_float)
			return a == insn->type && b == insn->type;
	}
	return !takes_float && !gives_float;
}

/* A test of time is a plain condition on the result of another instruction. */
static void describe_timer(const struct varwatch_insn *insns, const struct varwatch_insn *insn,
			   struct varwatch_attr *attr)
{
	*attr = (struct varwatch_attr) {
		.type = insns[insn->a].type,
		.bit_width = insns[insn->a].bit_width,
		.op = insn->op == VARWATCH_I_FOR ? VARWATCH_NE : insn->op,
		.threshold = varwatch_op_is_rate(insn->op) ? insns[insn->b].arg : 0,
		.duration_ns = insn->arg,
	};
}

static int check_timer(struct varwatch_code *code, const struct varwatch_insn *insn)
{
	bool is_rate = varwatch_op_is_rate(insn->op);
	struct varwatch_attr attr;

	describe_timer(code->insns, insn, &attr);
	if (varwatch_cond_check(&attr) || (is_rate && code->insns[insn->b].op != VARWATCH_I_CONST))
		return -EINVAL;

	code->nr_timers++;
	code->nr_rates += is_rate;
	code->has_duration |= insn->op != VARWATCH_CHANGED;
	return attr.duration_ns > VARWATCH_MAX_TIME_NS ? -ERANGE : 0;
}

static bool takes_pointer(u8 op)
{
	return op >= VARWATCH_I_LOAD && op <= VARWATCH_I_INDEX;
}

/* A bit for each instruction that those in @results depend on */
static u64 inputs_of(const struct varwatch_code *code, u64 results)
{
	u64 inputs = 0;
	int i;

	for (i = code->nr_insns; i--;)
		if ((results | inputs) & BIT_ULL(i))
			inputs |= varwatch_insn_inputs(&code->insns[i]);
	return inputs;
}

/* Fills in the rest of @code from its instructions. Returns 0, -EINVAL or -ERANGE. */
int varwatch_code_check(struct varwatch_code *code)
{
	u64 reads = 0, pointers = 0, numbers = 0;
	int i, err;

	for (i = 0; i < code->nr_insns; i++) {
		const struct varwatch_insn *insn = &code->insns[i];
		int operands = varwatch_insn_operands(insn);

		if (!fields_are_valid(insn, i) || !types_are_valid(code->insns, insn))
			return -EINVAL;
		err = varwatch_insn_is_timer(insn) ? check_timer(code, insn) : 0;
		if (err)
			return err;

		if (varwatch_insn_reads(insn)) {
			reads |= BIT_ULL(i);
			code->nr_reads++;
			code->follows |= operands && code->insns[insn->a].op != VARWATCH_I_ADDRESS;
		}
		code->nr_reported += varwatch_insn_reads(insn) || insn->flags;
		code->nr_bytes += insn->size;
		if (takes_pointer(insn->op))
			pointers |= BIT_ULL(insn->a);
		else if (operands)
			numbers |= BIT_ULL(insn->a);
		if (operands > 1)
			numbers |= BIT_ULL(insn->b);
	}
	code->reads = reads;
	code->addresses = inputs_of(code, reads);
	code->data = reads & (numbers | ~pointers);

	if (code->nr_reads > VARWATCH_MAX_READS || code->nr_reported > VARWATCH_MAX_VALUES ||
	    code->nr_timers > VARWATCH_MAX_TIMERS || code->nr_rates > VARWATCH_MAX_RATES ||
	    code->nr_bytes > VARWATCH_MAX_BYTES)
		return -ERANGE;
	return 0;
}

/* @code has passed its check, and has zeroed timers. */
void varwatch_code_init_timers(struct varwatch_code *code)
{
	struct varwatch_timer *timer = code->timers;
	struct varwatch_insn *insn;
	struct varwatch_attr attr;

	for (insn = code->insns; insn < code->insns + code->nr_insns; insn++) {
		if (!varwatch_insn_is_timer(insn))
			continue;
		describe_timer(code->insns, insn, &attr);
		varwatch_cond_init(&timer->cond, &attr, &timer->terms, timer->window);
		timer->inputs = BIT_ULL(insn->a) | inputs_of(code, BIT_ULL(insn->a));
		timer++;
	}
}
