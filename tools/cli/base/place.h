/* SPDX-License-Identifier: GPL-2.0 */
/* What the raw form of a variable and its debug information both come to. */
#ifndef VARWATCH_BASE_PLACE_H
#define VARWATCH_BASE_PLACE_H

#include "scalar.h"

#define MAX_POINTERS		VARWATCH_MAX_POINTERS

struct module;

/*
 * A variable's type and whereabouts: what the raw form says. offsets[0] is an
 * address in @module's file or in its thread-local block, or is absolute if
 * there is no module. Each further offset is added to the pointer found there.
 */
struct place {
	struct module *module;
	uint64_t offsets[MAX_POINTERS + 1];
	uint32_t element_size;	/* of a pointer in a difference; otherwise 0 */
	uint8_t nr_pointers;
	uint8_t type, bit_offset, bit_width;
	bool thread_local;
	bool boolean;
};

static inline unsigned int place_bits(const struct place *place)
{
	return place->bit_width ?: 8 * type_size(place->type);
}

#endif
