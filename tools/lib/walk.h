/* SPDX-License-Identifier: GPL-2.0 */
/* The step from section to section, for the library and the command. It is not installed. */
#ifndef LIBVARWATCH_WALK_H
#define LIBVARWATCH_WALK_H

#include <byteswap.h>
#include <stdbool.h>

#include "varwatch.h"

/*
 * Reads the head of the section at @offset in a record of @size bytes, which has
 * the other byte order if @swap. Returns the offset of the next section, or 0 if
 * this one does not fit.
 */
static inline uint64_t read_section_head(const void *record, size_t size, uint64_t offset,
					 bool swap, struct varwatch_section *head)
{
	if (offset + sizeof(*head) > size)
		return 0;
	memcpy(head, (const char *)record + offset, sizeof(*head));
	if (swap)
		*head = (struct varwatch_section){
			bswap_32(head->size), bswap_16(head->type), bswap_16(head->struct_size)
		};
	if (head->size < sizeof(*head) + head->struct_size || offset + head->size > size)
		return 0;
	return offset + ((head->size + 7ULL) & ~7ULL);
}

#endif
