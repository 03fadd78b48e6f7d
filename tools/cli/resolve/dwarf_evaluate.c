// SPDX-License-Identifier: GPL-2.0
/* Reading what a condition shows now, from the outside and without the kernel's help. */
#include <string.h>

#include "expression.h"

static bool is_known(const struct varwatch_value *value)
{
	return value->flags & VARWATCH_VALUE_READABLE;
}

/* Up to the first page that is not there */
static size_t read_bytes(struct program *target, uint64_t address, uint8_t *bytes, size_t size)
{
	const size_t first = 4096 - address % 4096;

	if (process_read(target, address, bytes, size))
		return size;
	return first < size && process_read(target, address, bytes, first) ? first : 0;
}

static bool read_memory(struct program *target, const struct varwatch_insn *insn, uint64_t address,
			struct reading *reading)
{
	const size_t size = insn->size ?: type_size(insn->type);
	struct varwatch_value *value = &reading->head;

	value->size = read_bytes(target, process_wrap(target, address), reading->bytes, size);
	value->value = insn->size ? value->size :
		       image_decode(&target->modules->image, reading->bytes, size);
	return insn->size ? value->size : value->size == size;
}

/* @a and @b are NULL if it has none. */
static bool step(struct program *target, const struct varwatch_insn *insn,
		 const struct varwatch_value *a, const struct varwatch_value *b,
		 struct reading *reading)
{
	static const struct varwatch_value none;
	uint64_t result = insn->op == VARWATCH_I_EITHER;
	bool known;

	if (insn->op == VARWATCH_I_VARIABLE)
		return read_memory(target, insn, insn->arg, reading);
	if (insn->op == VARWATCH_I_LOAD || insn->op == VARWATCH_I_BYTES)
		return a && is_known(a) && a->value &&
		       read_memory(target, insn, a->value + insn->arg, reading);

	known = (insn->op == VARWATCH_I_BOTH || insn->op == VARWATCH_I_EITHER) && a && b &&
		((is_known(a) && !!a->value == result) || (is_known(b) && !!b->value == result));
	known = known || ((!a || is_known(a)) && (!b || is_known(b)) &&
			  compute(insn, a ?: &none, b ?: &none, &result));
	reading->head.value = result;
	return known;
}

enum cond_result cond_read_shown(const struct cond *cond, struct program *target,
				 struct reading readings[VARWATCH_MAX_INSNS], size_t *count)
{
	struct varwatch_attr attr = {};
	const enum cond_result result = cond_bind(cond, target, 0, &attr);
	const struct varwatch_insn *insn = (const void *)(uintptr_t)attr.show;

	*count = 0;
	for (size_t i = 0; !result && i < cond->nr_items; i++) {
		const struct item *item = &cond->items[i];
		const uint8_t a = item->insn.a, b = item->insn.b;
		struct reading *reading = &readings[*count];
		struct varwatch_value *value = &reading->head;

		if (is_field(item) || !is_shown(item))
			continue;
		memset(reading, 0, sizeof(*reading));
		value->insn = (*count)++;
		value->type = insn->type;
		value->flags = VARWATCH_VALUE_SHOWN;
		if (step(target, insn, a ? &readings[a - 1].head : NULL,
			 b ? &readings[b - 1].head : NULL, reading)) {
			value->flags |= VARWATCH_VALUE_READABLE;
			value->value = cut_to_type(insn->type, insn->bit_offset, insn->bit_width,
						   value->value);
		}
		insn++;
	}
	return result;
}
