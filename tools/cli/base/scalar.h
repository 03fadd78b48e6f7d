/* SPDX-License-Identifier: GPL-2.0 */
/* The types of variables, and numbers of either byte order. */
#ifndef VARWATCH_BASE_SCALAR_H
#define VARWATCH_BASE_SCALAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/varwatch.h>

#define HOST_BIG_ENDIAN		(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct enumerator {
	const char *name;
	int64_t value;
};

/* A capture may hold any @type. One that is unknown counts as VARWATCH_U64. */
static inline bool is_float(uint8_t type)
{
	return type == VARWATCH_F32 || type == VARWATCH_F64;
}

static inline bool is_signed(uint8_t type)
{
	return type >= VARWATCH_S8 && type <= VARWATCH_S64 && !(type & 1);
}

static inline uint8_t integer_type(unsigned int size, bool has_sign)
{
	return VARWATCH_U8 + 2 * __builtin_ctz(size) + has_sign;
}

unsigned int type_size(uint8_t type);
/* Those bits of @raw, extended as @type demands. A @bit_width of 0 is the type's own. */
uint64_t cut_to_type(uint8_t type, unsigned int bit_offset, unsigned int bit_width, uint64_t raw);

uint64_t load_word(const void *from, size_t size, bool big_endian);
void store_word(void *to, size_t size, bool big_endian, uint64_t value);

/* Values, in the kernel's 64-bit form; @type is VARWATCH_U8 to VARWATCH_F64. */
#define VALUE_TEXT_SIZE 32
/* All digits of an integer; the fewest that give a float back; "nan", "inf", "-inf". */
char *value_text(char buf[VALUE_TEXT_SIZE], unsigned int type, uint64_t value);
/* Exact for 64-bit integers too; false if either is NaN. */
bool value_is_less(unsigned int type, uint64_t a, uint64_t b);

#endif
