/* SPDX-License-Identifier: GPL-2.0 */
/* The compression of records. Documentation/capture-format.rst is the specification. */
#ifndef VARWATCH_RECORD_PACK_H
#define VARWATCH_RECORD_PACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	uint8_t *data;
	size_t size;
};

/*
 * Packs @size bytes, the first @verbatim of them as they are. They may refer to
 * @base, which can be empty. The caller frees the result's data.
 */
struct bytes pack(struct bytes base, const void *bytes, size_t size, size_t verbatim);
/* The data is NULL if @packed is malformed, or gives more than @max_size bytes. */
struct bytes unpack(struct bytes base, const uint8_t *packed, size_t size, size_t max_size);

#endif
