/* SPDX-License-Identifier: GPL-2.0 */
/* The types of variables, and numbers of either byte order. */
#ifndef VARWATCH_SCALAR_H
#define VARWATCH_SCALAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/varwatch.h>

/* A capture may hold any @type. One that is unknown counts as VARWATCH_U64. */
static inline bool is_float(uint8_t type)
{
	return type == VARWATCH_F32 || type == VARWATCH_F64;
}

static inline bool is_signed(uint8_t type)
{
	return type >= VARWATCH_S8 && type <= VARWATCH_S64 && !(type & 1);
}

unsigned int type_size(uint8_t type);

uint64_t load_word(const void *from, size_t size, bool big_endian);
void store_word(void *to, size_t size, bool big_endian, uint64_t value);

#endif
