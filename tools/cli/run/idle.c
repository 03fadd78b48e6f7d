// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/scalar.h"
#include "base/util.h"
#include "idle.h"

struct idle_variable {
	struct varwatch_attr attr;
	uint64_t value;
	bool has_value;
};

static bool read_word(int memory, uint64_t address, size_t size, uint64_t *value)
{
	uint8_t bytes[sizeof(*value)];

	if (pread(memory, bytes, size, address) != (ssize_t)size)
		return false;
	*value = load_word(bytes, size, HOST_BIG_ENDIAN);
	return true;
}

static bool read_operand(int memory, const struct varwatch_attr *attr, bool second,
			 uint64_t *value)
{
	const size_t pointer_size = attr->pointer_size ?: sizeof(void *);
	const unsigned int width = second ? attr->bit_width2 : attr->bit_width;
	uint64_t address = second ? attr->addr2 : attr->addr;

	for (int i = 0; i < (second ? attr->nr_pointers2 : attr->nr_pointers); i++) {
		if (!read_word(memory, address, pointer_size, &address) || !address)
			return false;
		address += second ? attr->offsets2[i] : attr->offsets[i];
	}
	if (!read_word(memory, address, type_size(second ? attr->type2 : attr->type), value))
		return false;
	if (width) {
		*value >>= second ? attr->bit_offset2 : attr->bit_offset;
		*value &= UINT64_MAX >> (64 - width);
	}
	return true;
}

bool idle_variable_has_moved(struct idle_variable *variable, int memory)
{
	const struct varwatch_attr *attr = &variable->attr;
	uint64_t value, subtrahend = 0;

	if (!read_operand(memory, attr, false, &value) ||
	    (attr->flags & VARWATCH_F_DIFF && !read_operand(memory, attr, true, &subtrahend)))
		return false;
	value = (value - subtrahend) & (attr->mask ?: UINT64_MAX);
	if (!variable->has_value)
		variable->value = value;
	variable->has_value = true;
	return value != variable->value;
}

struct idle_variable *idle_variable_new(int memory, const struct varwatch_attr *attr)
{
	struct idle_variable *variable = xcalloc(1, sizeof(*variable));

	variable->attr = *attr;
	idle_variable_has_moved(variable, memory);
	return variable;
}
