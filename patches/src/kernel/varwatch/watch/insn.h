/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checking and running a list of instructions. Like a condition, this is arithmetic
 * and nothing else: whoever starts a run supplies the time, and reads the memory.
 */
#ifndef _VARWATCH_WATCH_INSN_H
#define _VARWATCH_WATCH_INSN_H

#include <linux/bits.h>

#include "cond.h"

/**
 * struct varwatch_timer - an instruction that remembers earlier samples
 * @cond: does the work
 * @terms: of @cond
 * @track: stands in for @cond during quick runs
 * @inputs: a bit for each instruction that its operand depends on
 * @window: for @terms, if it is a rate
 */
struct varwatch_timer {
	struct varwatch_cond cond;
	struct varwatch_terms terms;
	struct varwatch_track track;
	u64 inputs;
	struct varwatch_bucket window[VARWATCH_BUCKETS + 1];
};

/**
 * struct varwatch_code - instructions, and what their check has found
 * @insns: the instructions
 * @timers: one for each test of time, in order
 * @reads: a bit for each instruction that reads memory
 * @addresses: a bit for each that the address of a read depends on
 * @data: a bit for each read that is not only of a pointer to be followed
 * @nr_bytes: copied by all VARWATCH_I_BYTES
 * @nr_insns: in @insns
 * @nr_reads: instructions that read memory
 * @nr_reported: those, and the ones with VARWATCH_INSN_REPORT
 * @nr_timers: in @timers
 * @nr_rates: among them
 * @has_duration: a test of time other than VARWATCH_CHANGED
 * @follows: where it reads depends on what it has read
 */
struct varwatch_code {
	struct varwatch_insn *insns;
	struct varwatch_timer *timers;
	u64 reads;
	u64 addresses;
	u64 data;
	u16 nr_bytes;
	u8 nr_insns;
	u8 nr_reads;
	u8 nr_reported;
	u8 nr_timers;
	u8 nr_rates;
	bool has_duration;
	bool follows;
};

/**
 * struct varwatch_run - one pass through the instructions
 * @code: the instructions
 * @values: receives the result of each
 * @bytes: receives what is copied. If NULL, only the ends of each copy are read.
 * @read: gets @size bytes, at an address that is aligned to that, for read number @nr_read
 * @now: the time of a sample. If 0, the tests of time repeat their last verdicts.
 * @awake: @now, on the clock that durations use
 * @moved: a bit for each instruction after which durations and rates start anew
 * @undefined: likewise, but only if that leaves their operand unreadable
 * @skipped: a bit for each instruction that is left out
 * @is_late: keep those of @values that are readable, and try the others again
 * @has_changed: set if a VARWATCH_CHANGED has seen a change, or without @now, would
 * @at: the instruction that is being run
 * @nr_read: reads before it
 * @nr_timer: tests of time before it
 */
struct varwatch_run {
	struct varwatch_code *code;
	struct varwatch_value *values;
	u8 *bytes;
	bool (*read)(struct varwatch_run *run, u64 addr, unsigned int size, u64 *raw);
	u64 now;
	u64 awake;
	u64 moved;
	u64 undefined;
	u64 skipped;
	bool is_late;
	bool has_changed;
	u8 at;
	u8 nr_read;
	u8 nr_timer;
};

static inline bool varwatch_insn_reads(const struct varwatch_insn *insn)
{
	return insn->op >= VARWATCH_I_VARIABLE && insn->op <= VARWATCH_I_BYTES;
}

static inline bool varwatch_insn_is_timer(const struct varwatch_insn *insn)
{
	return insn->op == VARWATCH_I_FOR ||
	       (insn->op >= VARWATCH_CHANGED && insn->op <= VARWATCH_DECREASED);
}

/* How many of @insn->a and @insn->b it uses */
static inline int varwatch_insn_operands(const struct varwatch_insn *insn)
{
	switch (insn->op) {
	case VARWATCH_I_CONST ... VARWATCH_I_VARIABLE:
		return 0;
	case VARWATCH_CHANGED:
	case VARWATCH_UNCHANGED:
	case VARWATCH_I_LOAD:
	case VARWATCH_I_BYTES:
	case VARWATCH_I_BOUND:
	case VARWATCH_I_FOR:
		return 1;
	}
	return 2;
}

/* A bit for each of those */
static inline u64 varwatch_insn_inputs(const struct varwatch_insn *insn)
{
	int count = varwatch_insn_operands(insn);

	return (count > 0 ? BIT_ULL(insn->a) : 0) | (count > 1 ? BIT_ULL(insn->b) : 0);
}

static inline bool varwatch_is_known(const struct varwatch_value *value)
{
	return value->flags & VARWATCH_VALUE_READABLE;
}

/* insn_check.c */
int varwatch_code_check(struct varwatch_code *code);
void varwatch_code_init_timers(struct varwatch_code *code);

/* insn_run.c */
bool varwatch_compute(const struct varwatch_insn *insn, const struct varwatch_value *first,
		      const struct varwatch_value *second, u64 *result);
void varwatch_run(struct varwatch_run *run);

#endif /* _VARWATCH_WATCH_INSN_H */
