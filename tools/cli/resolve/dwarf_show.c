// SPDX-License-Identifier: GPL-2.0
/* What --show reads: a number, or a copy of a string, struct or array with fields for its parts. */
#include <string.h>

#include "expression.h"

#define MAX_COPY	UINT8_MAX
#define MAX_STRING	127	/* behind a pointer */

struct layout {
	struct emitter *emitter;
	struct walk walk;
	uint8_t copy;		/* the instruction */
	unsigned int depth;
};

static void add_part(struct layout *layout, Dwarf_Die *type, unsigned int indexes,
		     struct bits bits, const char *name);

static bool is_char(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type && !strcmp(dwarf_diename(type) ?: "", "char");
}

static void add(struct layout *layout, struct varwatch_insn field, const char *name)
{
	field.a = layout->copy;
	add_field(layout->emitter, field, name ? xstrdup(name) : NULL);
}

/* A field of no type is shown as unreadable. */
static void add_number(struct layout *layout, Dwarf_Die *type, struct bits bits, const char *name)
{
	const unsigned int size = dwarf_bytesize(type) > 0 ? (unsigned int)dwarf_bytesize(type) :
				  layout->walk.definition->module->image.word;
	struct varwatch_insn field = { FIELD_PART, .arg = bits.start / 8 };

	field.type = number_type(&layout->walk, type, size);
	field.size = size;
	if (bits.width) {
		field.size = (bits.start % 8 + bits.width + 7) / 8;
		field.bit_width = bits.width;
		field.bit_offset = layout->walk.definition->module->image.big_endian ?
				   8 * field.size - bits.start % 8 - bits.width : bits.start % 8;
	}
	add(layout, field, name);
}

/* Those of a base class or of an anonymous member count as its own. */
static void add_members(struct layout *layout, Dwarf_Die *type, uint64_t start)
{
	Dwarf_Die die, inner;
	struct bits bits;

	for_each_child(&die, type) {
		if (!is_data_member(&die) || die_flag(&die, DW_AT_artificial) ||
		    !get_type(&layout->walk, &die, &inner) ||
		    !member_bits(layout->walk.definition->module, &die, &bits))
			continue;
		bits.start += start;
		if (dwarf_diename(&die)) {
			add_part(layout, &inner, 0, bits, dwarf_diename(&die));
		} else if (is_aggregate(&inner) && layout->depth < MAX_FIELD_DEPTH) {
			layout->depth++;
			add_members(layout, &inner, bits.start);
			layout->depth--;
		}
	}
}

static void add_array(struct layout *layout, Dwarf_Die *type, unsigned int indexes, uint64_t start,
		      const char *name)
{
	uint64_t length = 0, stride = size_of_rest(type, indexes + 1);
	unsigned int dimensions = 0;
	Dwarf_Die range, element;
	bool is_last;

	for_each_child(&range, type)
		if (dwarf_tag(&range) == DW_TAG_subrange_type && dimensions++ == indexes)
			length = dimension_length(&range);
	is_last = indexes + 1 >= dimensions;
	if (!get_type(&layout->walk, type, &element) || !stride)
		length = 0;
	if (length && is_last && is_char(&element)) {
		add(layout, (struct varwatch_insn){
			FIELD_STRING, .size = length < MAX_COPY ? length : MAX_COPY,
			.arg = start / 8 },
		    name);
		return;
	}
	add(layout, (struct varwatch_insn){ .op = FIELD_LIST }, name);
	for (uint64_t i = 0; i < length && i < MAX_COPY; i++)
		add_part(layout, is_last ? &element : type, is_last ? 0 : indexes + 1,
			 (struct bits){ start + 8 * i * stride, 0 }, NULL);
	add(layout, (struct varwatch_insn){ .op = FIELD_END }, NULL);
}

static void add_part(struct layout *layout, Dwarf_Die *type, unsigned int indexes,
		     struct bits bits, const char *name)
{
	struct emitter *emitter = layout->emitter;

	if (layout->depth >= MAX_FIELD_DEPTH || ++emitter->nr_visits > MAX_VISITS) {
		layout->copy = stop_emitting(emitter, emitter->root,
					     "this has too many parts, or is nested over %d deep; show some of its members",
					     MAX_FIELD_DEPTH);
		return;
	}
	layout->depth++;
	if (dwarf_tag(type) == DW_TAG_array_type) {
		add_array(layout, type, indexes, bits.start, name);
	} else if (is_aggregate(type)) {
		add(layout, (struct varwatch_insn){ .op = FIELD_OBJECT }, name);
		add_members(layout, type, bits.start);
		add(layout, (struct varwatch_insn){ .op = FIELD_END }, NULL);
	} else {
		add_number(layout, type, bits, name);
	}
	layout->depth--;
}

static uint8_t emit_copy(struct emitter *emitter, uint8_t pointer, uint8_t size)
{
	return emit(emitter, (struct varwatch_insn){
		VARWATCH_I_BYTES, VARWATCH_U8, .a = pointer, .size = size }, NULL);
}

/* Whether it is an array of char, with no index left to give but the last */
static bool is_string(const struct lookup *lookup)
{
	Dwarf_Die *type = &lookup->definition->type, element;

	return dwarf_tag(type) == DW_TAG_array_type && die_bare_type(type, &element) &&
	       is_char(&element) && size_of_rest(type, lookup->dimension + 1) <= 1;
}

static void show_whole(struct emitter *emitter, const struct node *node, const char *name)
{
	struct lookup *lookup = node->lookup;
	struct layout layout = { emitter, .walk = { lookup, .definition = lookup->definition } };
	const uint64_t size = size_of_variable(lookup);
	const uint8_t length = !size ? MAX_STRING : size < MAX_COPY ? size : MAX_COPY;

	if (!is_string(lookup) && (!size || size > MAX_COPY)) {
		layout.copy = stop_emitting(emitter, node,
					    "a struct or an array can be shown if it has 1 to %d bytes, and this has %llu; show some of its parts",
					    MAX_COPY, (unsigned long long)size);
		return;
	}
	layout.copy = emit_copy(emitter, emit_address(emitter, node).at, length);
	if (is_string(lookup))
		add(&layout, (struct varwatch_insn){ FIELD_STRING, .size = length }, name);
	else
		add_part(&layout, &lookup->definition->type, lookup->dimension,
			 (struct bits){}, name);
}

static bool points_to_char(const struct lookup *lookup)
{
	Dwarf_Die element;

	return has_pointer_type(lookup) && die_bare_type(&lookup->definition->type, &element) &&
	       is_char(&element);
}

void emit_shown(struct emitter *emitter, const struct node *node)
{
	char *name = node_text(emitter->resolver, node);
	const struct node *meant = node;

	while (meant->meaning)
		meant = meant->meaning;
	if (meant->kind == NODE_VARIABLE && meant->lookup->is_whole) {
		show_whole(emitter, meant, name);
	} else if (meant->kind == NODE_VARIABLE && points_to_char(meant->lookup)) {
		const uint8_t copy = emit_copy(emitter, emit_node(emitter, meant).at, MAX_STRING);

		add_field(emitter,
			  (struct varwatch_insn){ FIELD_STRING, .a = copy, .size = MAX_STRING },
			  xstrdup(name));
	} else {
		add_number_field(emitter, node, emit_node(emitter, node).at);
	}
	free(name);
}
