// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: finding out cheaply that a program would repeat its verdict.
 *
 * It would, for as long as each comparison and each test of time repeats its own, and no
 * address changes. So a quick run leaves out all that follows from those alone. It does
 * not make a comparison with a number that stands still either: that becomes a range, in
 * which the other operand has to stay. What is left is the reads, and some arithmetic.
 */
#include <linux/slab.h>

#include "quick.h"

enum {
	OP_READ,
	OP_READ_ADDRESS,	/* an address depends on it */
	OP_LESS,
	OP_LESS_SIGNED,
	OP_TIMER,
	OP_ADD,
	OP_SUB,
	OP_MUL,
	OP_OTHER,		/* left to the full interpreter */
};

#define COST_OP		30
#define COST_DEAR	140	/* OP_TIMER and OP_OTHER */

static bool is_comparison(const struct varwatch_insn *insn)
{
	return insn->op >= VARWATCH_GT && insn->op <= VARWATCH_NE;
}

static bool is_connective(const struct varwatch_insn *insn)
{
	return insn->op == VARWATCH_I_BOTH || insn->op == VARWATCH_I_EITHER;
}

static struct varwatch_field field_of(const struct varwatch_insn *insn)
{
	return (struct varwatch_field){
		insn->type, insn->bit_offset, insn->bit_width ?: 8 * varwatch_type_size(insn->type)
	};
}

/* Each order of two integers says as much as whether one is less than the other. */
static u8 choose_comparison(struct varwatch_op *op, u8 type_a, u8 type_b)
{
	bool is_signed = varwatch_type_is_signed(type_a) || varwatch_type_is_signed(type_b);

	if (op->insn->op >= VARWATCH_EQ || varwatch_type_is_float(type_a) ||
	    (is_signed && (type_a == VARWATCH_U64 || type_b == VARWATCH_U64)))
		return OP_OTHER;
	if (op->insn->op == VARWATCH_GT || op->insn->op == VARWATCH_LE)
		swap(op->a, op->b);
	return is_signed ? OP_LESS_SIGNED : OP_LESS;
}

static u8 choose_arithmetic(const struct varwatch_insn *insn)
{
	if (varwatch_type_is_float(insn->type))
		return OP_OTHER;
	return insn->op == VARWATCH_I_ADD ? OP_ADD : insn->op == VARWATCH_I_SUB ? OP_SUB :
	       insn->op == VARWATCH_I_MUL ? OP_MUL : OP_OTHER;
}

/* Whether @insn, which is no read, needs an op, if the results in @moving may change */
static bool needs_op(const struct varwatch_insn *insn, u64 moving)
{
	if (varwatch_insn_is_timer(insn))
		return true;
	if (is_comparison(insn))
		return !(varwatch_insn_inputs(insn) & ~moving);
	return !is_connective(insn) && (varwatch_insn_inputs(insn) & moving);
}

static void plan(struct varwatch_program *program)
{
	struct varwatch_quick *quick = program->quick;
	const struct varwatch_code *code = &program->code;
	struct varwatch_op *next_read = quick->ops, *op;
	struct varwatch_timer *timer = code->timers;
	int i;

	for (i = 0; i < code->nr_insns; i++) {
		const struct varwatch_insn *insn = &code->insns[i];
		struct varwatch_field field = field_of(insn);

		if (!varwatch_insn_reads(insn) && !needs_op(insn, quick->moving))
			continue;

		op = varwatch_insn_reads(insn) ? next_read++ : quick->end++;
		op->insn = insn;
		op->result = &program->values[i];
		op->a = &program->values[insn->a];
		op->b = &program->values[insn->b];
		varwatch_cut_init(&op->source.cut, &field, 0);
		if (varwatch_insn_reads(insn)) {
			op->code = code->addresses & BIT_ULL(i) ? OP_READ_ADDRESS : OP_READ;
		} else if (varwatch_insn_is_timer(insn)) {
			op->code = OP_TIMER;
			op->timer = timer++;
		} else if (is_comparison(insn)) {
			op->code = choose_comparison(op, code->insns[insn->a].type,
						     code->insns[insn->b].type);
		} else {
			op->code = choose_arithmetic(insn);
		}

		if (op->code != OP_READ_ADDRESS && op->code != OP_TIMER && !is_comparison(insn))
			quick->moving |= BIT_ULL(i);
		quick->op_of[i] = op - quick->ops;
		quick->cost += op->code == OP_TIMER || op->code == OP_OTHER ? COST_DEAR : COST_OP;
	}
}

/* For the program of a condition, which has its values and timers. It is freed with kfree(). */
int varwatch_quick_alloc(struct varwatch_program *program)
{
	struct varwatch_quick *quick;

	quick = kzalloc(struct_size(quick, ops, program->code.nr_insns), VARWATCH_GFP_ACCOUNT);
	if (!quick)
		return -ENOMEM;

	quick->reads_end = &quick->ops[program->code.nr_reads];
	quick->end = quick->reads_end;
	program->quick = quick;
	plan(program);
	return 0;
}

/* Keeps result number @i, if that moves, on its present side of @bound. */
static void confine(struct varwatch_quick *quick, int i, const struct varwatch_value *bound)
{
	struct varwatch_op *op = &quick->ops[quick->op_of[i]];
	struct varwatch_field field;
	u64 below, above;

	if (!(quick->moving & BIT_ULL(i)))
		return;

	field = field_of(op->insn);
	varwatch_find_run(&field, op->result->value, bound->type, bound->value, &below, &above);
	below = min(below, op->result->value - op->first);
	above = min(above, op->first + op->count - 1 - op->result->value);
	op->first = op->result->value - below;
	op->count = below + above + 1;
}

static bool is_less(const struct varwatch_op *op, bool is_signed)
{
	return is_signed ? (s64)op->a->value < (s64)op->b->value : op->a->value < op->b->value;
}

/* Gives @op the widest range that it can have. */
static bool start_op(struct varwatch_program *program, struct varwatch_op *op, u64 now)
{
	struct varwatch_field field = field_of(op->insn);
	bool is_fixed = op->code == OP_READ_ADDRESS || is_comparison(op->insn);

	op->first = op->result->value - (is_fixed ? 0 : S64_MAX);
	op->count = is_fixed ? 1 : U64_MAX;

	switch (op->code) {
	case OP_READ:
	case OP_READ_ADDRESS:
		return varwatch_source_init(&op->source,
					    &program->inputs[op - program->quick->ops].at, &field);
	case OP_LESS:
	case OP_LESS_SIGNED:
		op->count = is_less(op, op->code == OP_LESS_SIGNED);
		return true;
	case OP_TIMER:
		return varwatch_track_start(&op->timer->track, &op->timer->cond, now);
	}
	return true;
}

/*
 * @program has just had a full run, for the sample at @now. Returns whether quick ones can
 * follow. Its timers are then out of date until varwatch_quick_end(). Under varwatch_lock.
 */
bool varwatch_quick_start(struct varwatch_program *program, u64 now)
{
	struct varwatch_quick *quick = program->quick;
	struct varwatch_op *op;
	int i;

	for (i = 0; i < program->code.nr_insns; i++)
		if (!varwatch_is_known(&program->values[i]))
			return false;
	/* From the end, as a timer is the most likely to refuse */
	for (op = quick->end; op-- != quick->ops;)
		if (!start_op(program, op, now))
			return false;

	for (i = 0; i < program->code.nr_insns; i++) {
		const struct varwatch_insn *insn = &program->code.insns[i];
		const struct varwatch_value zero = { .type = VARWATCH_U8 };

		if (is_connective(insn)) {
			confine(quick, insn->a, &zero);
			confine(quick, insn->b, &zero);
		} else if (is_comparison(insn) && !needs_op(insn, quick->moving)) {
			confine(quick, insn->a, &program->values[insn->b]);
			confine(quick, insn->b, &program->values[insn->a]);
		}
	}
	return true;
}

/* Sets the result of @op from @word, and returns whether that is within its range. */
static __always_inline bool finish(struct varwatch_op *op, u64 word)
{
	u64 value = varwatch_cut(&op->source.cut, word);

	op->result->value = value;
	return likely(value - op->first < op->count);
}

static bool run_timer(struct varwatch_track *track, u64 value, u64 now, u64 awake)
{
	if (track->kind == VARWATCH_TRACK_STALL)
		return varwatch_track_stall(track, value, awake);
	if (track->kind == VARWATCH_TRACK_RATE)
		return varwatch_track_rate(track, value, now);
	return varwatch_track_range(track, value, value);
}

static bool run_op(struct varwatch_op *op, u64 now, u64 awake)
{
	u64 result;

	switch (op->code) {
	case OP_LESS:
		return is_less(op, false) == op->count;
	case OP_LESS_SIGNED:
		return is_less(op, true) == op->count;
	case OP_TIMER:
		return run_timer(&op->timer->track, op->a->value, now, awake);
	case OP_ADD:
		return finish(op, op->a->value + op->b->value);
	case OP_SUB:
		return finish(op, op->a->value - op->b->value);
	case OP_MUL:
		return finish(op, op->a->value * op->b->value);
	}
	return varwatch_compute(op->insn, op->a, op->b, &result) && finish(op, result);
}

/* Apart, so that a program without such ops does not pay for their registers */
static noinline bool run_ops(struct varwatch_quick *quick, u64 now, u64 awake)
{
	struct varwatch_op *op;

	for (op = quick->reads_end; op != quick->end; op++)
		if (unlikely(!run_op(op, now, awake)))
			return false;
	return true;
}

/* Takes a sample. @awake is @now on the clock that durations use. Under varwatch_lock. */
enum varwatch_quick_result varwatch_quick_run(struct varwatch_quick *quick, u64 now, u64 awake)
{
	struct varwatch_op *op = quick->ops, *reads_end = quick->reads_end;
	bool same = true;

	do {
		if (!varwatch_source_find(&op->source, &op->word))
			return VARWATCH_QUICK_UNREAD;
		op->seen = READ_ONCE(*op->word);
		smp_rmb(); /* a pointer before what it leads to, and all before the second look */
		if (!finish(op, op->seen)) {
			if (op->code == OP_READ_ADDRESS)
				return VARWATCH_QUICK_UNREAD;
			same = false;
		}
	} while (++op != reads_end);

	/* If none has changed since, all had these values when the last was read. */
	for (op = quick->ops; op != reads_end - 1; op++)
		if (unlikely(READ_ONCE(*op->word) != op->seen))
			return VARWATCH_QUICK_UNREAD;

	if (likely(same) && (reads_end == quick->end || run_ops(quick, now, awake)))
		return VARWATCH_QUICK_SAME;
	return VARWATCH_QUICK_DOUBT;
}

/* Brings the timers of @program up to date, and gives its inputs what was read last. */
void varwatch_quick_end(struct varwatch_program *program)
{
	struct varwatch_quick *quick = program->quick;
	int i;

	for (i = 0; i < program->code.nr_reads; i++)
		program->inputs[i].raw = quick->ops[i].seen >> quick->ops[i].source.shift;
	for (i = 0; i < program->code.nr_timers; i++)
		varwatch_track_end(&program->code.timers[i].track);
}
