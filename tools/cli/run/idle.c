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

/* Describes the variable that instruction @at reads, if it reads one through pointers alone. */
static bool describe_read(struct varwatch_attr *attr, const struct varwatch_insn *insns, uint8_t at)
{
	const struct varwatch_insn *insn = &insns[at];

	if (insn->op == VARWATCH_I_VARIABLE) {
		attr->addr = insn->arg;
		attr->pointer_size = type_size(insn->type);
	} else if (insn->op == VARWATCH_I_LOAD && insn->a < at &&
		   describe_read(attr, insns, insn->a) &&
		   attr->nr_pointers < VARWATCH_MAX_POINTERS) {
		attr->offsets[attr->nr_pointers++] = insn->arg;
	} else {
		return false;
	}
	attr->type = insn->type;
	return true;
}

struct idle_variable *idle_variable_new(int memory, const struct varwatch_attr *attr)
{
	const struct varwatch_insn *insns = (const void *)(uintptr_t)attr->insns;
	struct idle_variable *variable;
	uint8_t at = 0;

	while (at < attr->nr_insns && insns[at].op != VARWATCH_UNCHANGED)
		at++;
	if (attr->op != VARWATCH_UNCHANGED && at == attr->nr_insns)
		return NULL;

	variable = xcalloc(1, sizeof(*variable));
	variable->attr = *attr;
	if (insns && !describe_read(&variable->attr, insns, insns[at].a)) {
		free(variable);
		return NULL;
	}
	idle_variable_has_moved(variable, memory);
	return variable;
}
