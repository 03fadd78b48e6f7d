/* SPDX-License-Identifier: GPL-2.0 */
/* Finding out cheaply that a program would repeat its verdict. */
#ifndef _VARWATCH_WATCH_QUICK_H
#define _VARWATCH_WATCH_QUICK_H

#include "program.h"
#include "source.h"

enum varwatch_quick_result {
	VARWATCH_QUICK_SAME,	/* the verdict stands */
	VARWATCH_QUICK_DOUBT,	/* it needs a full run, on the inputs that have been read */
	VARWATCH_QUICK_UNREAD,	/* they have to be read again too */
};

/**
 * struct varwatch_op - what a quick run does for one instruction
 * @result: among the program's values
 * @first: the verdict is in doubt unless @result - @first < @count
 * @count: see @first. For a comparison, it is what that must give.
 * @source: what a read reads; any other result only needs its cut
 * @word: for a read, where it has read
 * @seen: and what
 * @a: an operand
 * @b: the other
 * @insn: the instruction
 * @timer: for a test of time
 * @code: what it does; see quick.c
 */
struct varwatch_op {
	struct varwatch_value *result;
	u64 first;
	u64 count;
	struct varwatch_source source;
	union {
		struct {
			const unsigned long *word;
			unsigned long seen;
		};
		struct {
			const struct varwatch_value *a;
			const struct varwatch_value *b;
		};
	};
	const struct varwatch_insn *insn;
	struct varwatch_timer *timer;
	u8 code;
};

/**
 * struct varwatch_quick - the part of a program that has to be run at every sample
 * @reads_end: the op after the reads
 * @end: the op after the last
 * @moving: a bit for each instruction whose result may change between full runs
 * @cost: roughly the most instructions that a run takes
 * @op_of: for each of @moving, its place in @ops
 * @ops: one for each read, in order; then the others
 */
struct varwatch_quick {
	struct varwatch_op *reads_end;
	struct varwatch_op *end;
	u64 moving;
	int cost;
	u8 op_of[VARWATCH_MAX_INSNS];
	struct varwatch_op ops[];
};

int varwatch_quick_alloc(struct varwatch_program *program);
bool varwatch_quick_start(struct varwatch_program *program, u64 now);
enum varwatch_quick_result varwatch_quick_run(struct varwatch_quick *quick, u64 now, u64 awake);
void varwatch_quick_end(struct varwatch_program *program);

#endif /* _VARWATCH_WATCH_QUICK_H */
