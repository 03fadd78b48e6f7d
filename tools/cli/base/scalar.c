// SPDX-License-Identifier: GPL-2.0
#include "scalar.h"

unsigned int type_size(uint8_t type)
{
	if (type == VARWATCH_F32)
		return 4;
	return type >= VARWATCH_U8 && type <= VARWATCH_S32 ? 1 << (type - VARWATCH_U8) / 2 : 8;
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
