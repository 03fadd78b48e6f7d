// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <varwatch.h>

#include "scalar.h"

unsigned int type_size(uint8_t type)
{
	if (type == VARWATCH_F32)
		return 4;
	return type >= VARWATCH_U8 && type <= VARWATCH_S32 ? 1 << (type - VARWATCH_U8) / 2 : 8;
}

uint64_t cut_to_type(uint8_t type, unsigned int bit_offset, unsigned int bit_width, uint64_t raw)
{
	const unsigned int spare = 64 - (bit_width ?: 8 * type_size(type));

	raw = raw >> bit_offset << spare;
	return is_signed(type) ? (uint64_t)((int64_t)raw >> spare) : raw >> spare;
}

uint64_t load_word(const void *from, size_t size, bool big_endian)
{
	const uint8_t *bytes = from;
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[big_endian ? i : size - 1 - i];
	return value;
}

void store_word(void *to, size_t size, bool big_endian, uint64_t value)
{
	uint8_t *bytes = to;

	for (size_t i = 0; i < size; i++, value >>= 8)
		bytes[big_endian ? size - 1 - i : i] = value;
}

static void float_text(char buf[VALUE_TEXT_SIZE], bool single, double number)
{
	for (int digits = single ? 6 : 15; digits <= 17; digits++) {
		snprintf(buf, VALUE_TEXT_SIZE, "%.*g", digits, number);
		if ((single ? strtof(buf, NULL) : strtod(buf, NULL)) == number)
			break;
	}
}

char *value_text(char buf[VALUE_TEXT_SIZE], unsigned int type, uint64_t value)
{
	double number = varwatch_to_double(type, value);

	if (isnan(number))
		snprintf(buf, VALUE_TEXT_SIZE, "nan");
	else if (is_float(type))
		float_text(buf, type == VARWATCH_F32, number);
	else
		snprintf(buf, VALUE_TEXT_SIZE, is_signed(type) ? "%" PRId64 : "%" PRIu64, value);
	return buf;
}

bool value_is_less(unsigned int type, uint64_t a, uint64_t b)
{
	if (is_float(type))
		return varwatch_to_double(type, a) < varwatch_to_double(type, b);
	return is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
}
