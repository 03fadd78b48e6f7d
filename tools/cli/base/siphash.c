// SPDX-License-Identifier: GPL-2.0
#include "scalar.h"
#include "siphash.h"

static uint64_t rotate(uint64_t word, unsigned int bits)
{
	return word << bits | word >> (64 - bits);
}

/* A round is two of these, each of which leaves v[0] and v[2] exchanged. */
static void half_round(uint64_t v[4], unsigned int left, unsigned int right)
{
	const uint64_t sum = v[0] + v[1];

	v[0] = v[2] + v[3];
	v[1] = rotate(v[1], left) ^ sum;
	v[2] = rotate(sum, 32);
	v[3] = rotate(v[3], right) ^ v[0];
}

static void mix(uint64_t v[4], uint64_t word, int rounds)
{
	v[3] ^= word;
	while (rounds--) {
		half_round(v, 13, 16);
		half_round(v, 17, 21);
	}
	v[0] ^= word;
}

uint64_t siphash(const void *bytes, size_t size, const uint64_t key[2])
{
	uint64_t v[4] = {
		key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
		key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573,
	};

	for (size_t at = 0; at < size; at += 8)
		mix(v, load_word((const uint8_t *)bytes + at, 8, false), 2);
	mix(v, (uint64_t)size << 56, 2);
	v[2] ^= 0xff;
	mix(v, 0, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}
