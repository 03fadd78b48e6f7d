// SPDX-License-Identifier: GPL-2.0
/* The instructions that lead to a variable: through pointers, indexes and virtual bases. */
#include "expression.h"

/* @offset from the result of @base; or with no @base, where the variable's place starts */
struct location {
	uint8_t base;
	uint64_t offset;
};

static uint8_t emit_index(struct emitter *emitter, uint8_t base, uint8_t index, uint64_t stride)
{
	return emit(emitter, (struct varwatch_insn){
		VARWATCH_I_INDEX, pointer_type(emitter->resolver->target), .a = base, .b = index,
		.arg = stride }, NULL);
}

static uint8_t emit_location(struct emitter *emitter, const struct lookup *lookup,
			     struct location at)
{
	if (!at.base)
		return emit(emitter, (struct varwatch_insn){
			VARWATCH_I_ADDRESS, .type = pointer_type(lookup->target) }, lookup);
	return emit_index(emitter, at.base, emit_integer(emitter, VARWATCH_S64, at.offset), 1);
}

static uint8_t emit_read(struct emitter *emitter, const struct lookup *lookup, struct location at,
			 struct varwatch_insn insn)
{
	insn.op = at.base ? VARWATCH_I_LOAD : VARWATCH_I_VARIABLE;
	insn.a = at.base;
	insn.arg = at.base ? at.offset : 0;
	return emit(emitter, insn, at.base ? NULL : lookup);
}

/* An index beyond its array's length makes the element unreadable. */
static void take_index(struct emitter *emitter, const struct lookup *lookup,
		       const struct detour *detour, struct location *at)
{
	struct result index = emit_node(emitter, detour->index);

	if (is_float(index.type) || index.is_pointer)
		index.at = stop_emitting(emitter, detour->index, "an index must be an integer");
	if (detour->length)
		index.at = emit(emitter, (struct varwatch_insn){
			VARWATCH_I_BOUND, VARWATCH_S64, .a = index.at,
			.arg = detour->length }, NULL);
	if (!at->base)
		*at = (struct location){ emit_location(emitter, lookup, *at), 0 };
	at->base = emit_index(emitter, at->base, index.at, detour->stride);
}

/* The object starts with a pointer to a table, which has the distance to its virtual base. */
static uint8_t take_virtual_base(struct emitter *emitter, const struct lookup *lookup,
				 const struct detour *detour, struct location at, uint8_t table)
{
	const struct varwatch_insn read = { .type = pointer_type(lookup->target) + 1 };
	const struct location slot = { table, -detour->slot };
	const uint8_t distance = emit_read(emitter, lookup, slot, read);

	return emit_index(emitter, emit_location(emitter, lookup, at), distance, 1);
}

static struct location locate(struct emitter *emitter, const struct lookup *lookup)
{
	const struct detour *detour = lookup->detours, *end = detour + lookup->nr_detours;
	struct location at = {};

	for (unsigned int level = 0;; level++) {
		uint8_t pointer;

		at.offset = lookup->place.offsets[level];
		for (; detour < end && detour->level == level && detour->index; detour++)
			take_index(emitter, lookup, detour, &at);
		if (level == lookup->place.nr_pointers)
			return at;

		pointer = emit_read(emitter, lookup, at, (struct varwatch_insn){
			.type = pointer_type(lookup->target) });
		if (detour < end && detour->level == level)
			pointer = take_virtual_base(emitter, lookup, detour++, at, pointer);
		at.base = pointer;
	}
}

uint64_t size_of_rest(Dwarf_Die *type, unsigned int indexes)
{
	Dwarf_Word size = 0;
	Dwarf_Die range;

	if (dwarf_aggregate_size(type, &size))
		return 0;
	for_each_child(&range, type)
		if (indexes && dwarf_tag(&range) == DW_TAG_subrange_type && indexes--)
			size /= dimension_length(&range) ?: UINT64_MAX;
	return size;
}

uint64_t size_of_variable(const struct lookup *lookup)
{
	if (!lookup->definition)
		return type_size(lookup->place.type);
	return size_of_rest(&lookup->definition->type, lookup->dimension);
}

static uint64_t size_of_pointee(struct lookup *lookup)
{
	const struct walk walk = { lookup, .definition = lookup->definition };
	Dwarf_Die element;

	if (!die_bare_type(&lookup->definition->type, &element) ||
	    dwarf_tag(&element) == DW_TAG_subroutine_type)
		return 1;
	complete_struct(&walk, &element, NULL);
	return size_of_rest(&element, 0);
}

struct result emit_address(struct emitter *emitter, const struct node *node)
{
	const struct lookup *lookup = node->lookup;

	if (!is_variable(node) || lookup->place.bit_width)
		return refuse_emitting(emitter, node, "only a whole variable has an address");
	return (struct result){
		emit_location(emitter, lookup, locate(emitter, lookup)),
		pointer_type(lookup->target),
		.is_pointer = true, .element_size = size_of_variable(lookup),
	};
}

static bool is_aligned(const struct lookup *lookup)
{
	const struct place *place = &lookup->place;

	for (const struct detour *detour = lookup->detours;
	     detour < lookup->detours + lookup->nr_detours; detour++)
		if (detour->stride % type_size(detour->level == place->nr_pointers ? place->type :
					       pointer_type(lookup->target)))
			return false;
	return true;
}

struct result emit_variable(struct emitter *emitter, const struct node *node)
{
	struct lookup *lookup = node->lookup;
	const struct place *place = &lookup->place;
	const unsigned int bits = place_bits(place);
	struct result result = { .type = place->type };

	if (lookup->is_whole) {
		/* This says which members there are to choose from. */
		lookup->takes_whole = false;
		emitter->result = emitter->result ?: lookup_place(lookup);
		return result;
	}
	if (!is_aligned(lookup))
		result.at = stop_emitting(emitter, node,
					  "some of these elements are misaligned, so the index must be a constant");

	result.at = emit_read(emitter, lookup, locate(emitter, lookup), (struct varwatch_insn){
		.type = place->type, .bit_offset = place->bit_offset,
		.bit_width = place->bit_width });
	if (!is_float(place->type) && bits <= 32)
		result.type = integer_type(4, bits < 32 || is_signed(place->type));
	result.element_size = place->element_size;
	if (has_pointer_type(lookup)) {
		result.is_pointer = true;
		result.element_size = size_of_pointee(lookup);
	}
	result.is_pointer |= !!result.element_size;
	return result;
}
