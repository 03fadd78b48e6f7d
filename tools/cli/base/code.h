/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions for the kernel, and the fields that say how to present their results. */
#ifndef VARWATCH_BASE_CODE_H
#define VARWATCH_BASE_CODE_H

#include "scalar.h"

/* In place of an instruction's op. A field is about the result of instruction a. */
enum field_kind {
	FIELD_NUMBER = 128,
	FIELD_PART,		/* a number of that type and those bits, at byte arg of a copy */
	FIELD_STRING,		/* at most size bytes, likewise */
	FIELD_OBJECT,		/* the fields up to its FIELD_END, with their names */
	FIELD_LIST,		/* likewise, without */
	FIELD_END,
	FIELD_ENUMERATOR,	/* a name for the FIELD_NUMBER before, if it equals arg */
	FIELD_VALUE,		/* the watch's own value and name */
	FIELD_TEXT,		/* its name is the condition as it was written */
};

#define MAX_FIELD_DEPTH	16

/* In insn.flags: it is part of what --show reads, and not of the condition. */
#define ITEM_SHOWN	0x80

/*
 * An instruction or a field. Unlike the kernel's, its a and b count from 1, so that
 * 0 is none. They count the instructions on their own side of ITEM_SHOWN.
 */
struct item {
	struct varwatch_insn insn;
	char *name;
};

static inline bool is_field(const struct item *item)
{
	return item->insn.op >= FIELD_NUMBER;
}

static inline bool is_shown(const struct item *item)
{
	return item->insn.flags & ITEM_SHOWN;
}

/* Whether its arg is to be the address of a variable */
static inline bool takes_place(const struct item *item)
{
	return item->insn.op == VARWATCH_I_ADDRESS || item->insn.op == VARWATCH_I_VARIABLE;
}

#endif
