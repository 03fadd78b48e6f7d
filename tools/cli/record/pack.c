// SPDX-License-Identifier: GPL-2.0
/*
 * A small member of the LZ77 family: packed bytes are runs of literals, each
 * followed by a copy of earlier bytes. The small recorder has no room for zlib.
 */
#include <string.h>

#include "base/util.h"
#include "pack.h"

#define MIN_COPY	3
#define MAX_NIBBLE	15
#define HASH_BITS	14
#define MAX_TRIES	16
#define CHAINED		(1 << 16)	/* how many of the latest places lead to earlier ones */

static uint8_t *put_number(uint8_t *to, size_t number)
{
	for (; number >= 0x80; number >>= 7)
		*to++ = number | 0x80;
	*to++ = number;
	return to;
}

struct copy {
	size_t length;
	size_t distance;
};

static uint8_t *put_step(uint8_t *to, const uint8_t *literals, size_t count, struct copy copy)
{
	const size_t extra = copy.length - MIN_COPY;

	*to++ = (count < MAX_NIBBLE ? count : MAX_NIBBLE) << 4 |
		(extra < MAX_NIBBLE ? extra : MAX_NIBBLE);
	if (count >= MAX_NIBBLE)
		to = put_number(to, count - MAX_NIBBLE);
	to = mempcpy(to, literals, count);
	if (extra >= MAX_NIBBLE)
		to = put_number(to, extra - MAX_NIBBLE);
	return put_number(to, copy.distance);
}

/* The base and then the record, with chains of the places that begin alike */
struct window {
	uint8_t *bytes;
	size_t size;
	size_t indexed;
	uint32_t earlier[CHAINED];
	uint32_t latest[1 << HASH_BITS];
};

static void index_through(struct window *window, size_t at)
{
	for (; window->indexed <= at; window->indexed++) {
		uint32_t word, *latest;

		memcpy(&word, window->bytes + window->indexed, sizeof(word));
		latest = &window->latest[word * 0x9e3779b1 >> (32 - HASH_BITS)];
		window->earlier[window->indexed % CHAINED] = *latest;
		*latest = window->indexed;
	}
}

static void try_copy(const struct window *window, size_t at, size_t distance, struct copy *best)
{
	const uint8_t *bytes = window->bytes + at;
	size_t length = 0;

	while (at + length < window->size && bytes[length] == (bytes - distance)[length])
		length++;
	/* A far one takes more bytes to write. */
	if (length > best->length + (distance >= 1 << 7) + (distance >= 1 << 14) +
		     (distance >= 1 << 21))
		*best = (struct copy){ length, distance };
}

static struct copy find_copy(struct window *window, size_t at, size_t last_distance)
{
	struct copy best = { MIN_COPY - 1, 0 };
	size_t from = at;

	index_through(window, at);
	/* In an array of structs, or beside the base, the same distance serves again. */
	if (last_distance)
		try_copy(window, at, last_distance, &best);
	for (int i = 0; i < MAX_TRIES && at - from < CHAINED; i++) {
		from = window->earlier[from % CHAINED];
		if (!from)
			break;
		try_copy(window, at, at - from, &best);
	}
	return best;
}

struct bytes pack(struct bytes base, const void *bytes, size_t size, size_t verbatim)
{
	struct window *window = xcalloc(1, sizeof(*window));
	/* Only the count of a long run of literals makes anything longer. */
	uint8_t *packed = xmalloc(size + size / 8 + 16), *to = packed;
	size_t done = base.size, distance = base.size;

	window->size = base.size + size;
	window->bytes = xmalloc(window->size + 1);
	if (base.size)
		memcpy(window->bytes, base.data, base.size);
	memcpy(window->bytes + base.size, bytes, size);
	for (size_t at = done + verbatim; at + sizeof(uint32_t) <= window->size; at++) {
		const struct copy copy = find_copy(window, at, distance);

		if (!copy.distance)
			continue;
		to = put_step(to, window->bytes + done, at - done, copy);
		distance = copy.distance;
		done = at + copy.length;
		at = done - 1;
	}
	to = put_step(to, window->bytes + done, window->size - done, (struct copy){ MIN_COPY, 0 });
	free(window->bytes);
	free(window);
	return (struct bytes){ packed, to - packed };
}

struct input {
	const uint8_t *at, *end;
};

/* One that is cut off or too long reads as more than any record has. */
static size_t get_number(struct input *in)
{
	size_t number = 0;

	for (int shift = 0; shift < 28 && in->at < in->end; shift += 7) {
		number |= (size_t)(*in->at & 0x7f) << shift;
		if (*in->at++ < 0x80)
			return number;
	}
	return INT32_MAX;
}

static size_t get_count(struct input *in, size_t nibble)
{
	return nibble < MAX_NIBBLE ? nibble : nibble + get_number(in);
}

/* Only measures if @out has no data. Returns false if the input is malformed. */
static bool run_steps(struct bytes base, struct input in, struct bytes *out, size_t max_size)
{
	size_t size = 0;

	while (in.at < in.end) {
		const uint8_t token = *in.at++;
		size_t count = get_count(&in, token >> 4), distance;

		if (count > (size_t)(in.end - in.at) || count > max_size - size)
			return false;
		if (out->data)
			memcpy(out->data + size, in.at, count);
		in.at += count;
		size += count;
		count = get_count(&in, token & MAX_NIBBLE) + MIN_COPY;
		distance = get_number(&in);
		out->size = size;
		if (!distance)
			return in.at == in.end;
		if (distance > base.size + size || count > max_size - size)
			return false;
		for (size_t at = size; out->data && at < size + count; at++)
			out->data[at] = at < distance ? base.data[base.size + at - distance] :
							out->data[at - distance];
		size += count;
	}
	return false;
}

struct bytes unpack(struct bytes base, const uint8_t *packed, size_t size, size_t max_size)
{
	const struct input in = { packed, packed + size };
	struct bytes out = {};

	if (run_steps(base, in, &out, max_size)) {
		out.data = xmalloc(out.size + 1);
		run_steps(base, in, &out, max_size);
	}
	return out;
}
