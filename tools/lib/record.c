// SPDX-License-Identifier: GPL-2.0
/* Walking the sections of a record. */
#include "walk.h"

const struct varwatch_section *varwatch_next_section(const struct varwatch_record *record,
						     const struct varwatch_section *section)
{
	const char *start = (const char *)record;
	uint64_t offset = record->head_size;
	struct varwatch_section head;

	if (section)
		offset = read_section_head(record, record->size, (const char *)section - start,
					   false, &head);
	if ((section && !offset) || offset % 8 ||
	    !read_section_head(record, record->size, offset, false, &head))
		return NULL;
	return (const void *)(start + offset);
}

void varwatch_section_struct(const struct varwatch_section *section, void *out, size_t size)
{
	memset(out, 0, size);
	memcpy(out, section + 1, size < section->struct_size ? size : section->struct_size);
}

const void *varwatch_section_tail(const struct varwatch_section *section, size_t *size)
{
	*size = section->size - sizeof(*section) - section->struct_size;
	return (const char *)(section + 1) + section->struct_size;
}

const struct varwatch_section *varwatch_find_section(const struct varwatch_record *record,
						     unsigned int type, void *out, size_t size)
{
	const struct varwatch_section *section = NULL;

	while ((section = varwatch_next_section(record, section)) && section->type != type)
		;
	if (section && size)
		varwatch_section_struct(section, out, size);
	return section;
}

double varwatch_to_double(unsigned int type, uint64_t value)
{
	union { uint32_t bits; float number; } f32 = { .bits = value };
	union { uint64_t bits; double number; } f64 = { .bits = value };

	switch (type) {
	case VARWATCH_F32:
		return f32.number;
	case VARWATCH_F64:
		return f64.number;
	case VARWATCH_U64:
		return value;
	}
	return (int64_t)value;
}
