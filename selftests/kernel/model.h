/* SPDX-License-Identifier: GPL-2.0 */
/* Random comparisons, and what plain C arithmetic says of them. */
#ifndef MODEL_H
#define MODEL_H

#include "calls.h"

struct comparison {
	struct varwatch_attr attr;	/* without addresses */
	uint64_t raw, raw2;		/* the variables' bits, zero-extended */
};

unsigned int type_bits(int type);
bool type_is_float(int type);
/* Bits of a variable of this type; more often than not an edge value. */
uint64_t random_raw(int type);
/* With @pairs, it may be a difference or have a variable as its right side. */
struct comparison random_comparison(bool pairs);
/* The next content of the variable: often the same, or a step away, or at a bound. */
uint64_t wander(const struct comparison *c);
/* @raw, cut down to the width of @type */
uint64_t cut(int type, uint64_t raw);

/* The left side, as the interface encodes a value. */
uint64_t model_value(const struct comparison *c);
bool model_holds(const struct comparison *c);
bool same_value(int type, uint64_t a, uint64_t b);
char *describe(const struct comparison *c);

#endif
