// SPDX-License-Identifier: GPL-2.0
/* Following a variable's members, indexes and pointers through its type, down to a number. */
#include <string.h>

#include "dwarf_info.h"

struct walk {
	struct lookup *lookup;
	struct definition *definition;
	struct place *place;
	struct span span;	/* of the text that has been followed */
	unsigned int steps;	/* in that text */
	Dwarf_Die type;
	unsigned int dimension;	/* of an array: how many of its indexes have been given */
	uint64_t bit;		/* in memory order, from the start or the last pointer */
	unsigned int width;	/* of a bit-field */
};

/* A member, at any depth of base classes and anonymous members. */
struct member {
	Dwarf_Die type;
	uint64_t bit;
	unsigned int width;
	const char *problem;
};

#define refuse_walk(walk, where, fmt, ...)					\
	refuse((walk)->lookup->syntax, where, "'%.*s' " fmt,			\
	       span_length((walk)->span), (walk)->span.start, ##__VA_ARGS__)

static bool get_number(Dwarf_Die *die, unsigned int attribute, Dwarf_Word *value)
{
	Dwarf_Attribute attr;

	return !dwarf_formudata(dwarf_attr_integrate(die, attribute, &attr), value);
}

static bool is_aggregate(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* A file that sees only "struct conn;" describes no members, but another may. */
static void complete(struct module *module, Dwarf_Die *type)
{
	char *name = die_scoped_name(type);
	Dwarf_Die die;

	table_for_each_match(entry, debug_index(module, INDEX_TYPES), dwarf_diename(type)) {
		debug_entry_die(module, entry, &die);
		if (die_match_name(&die, name) == MATCH_EXACT) {
			*type = die;
			break;
		}
	}
	free(name);
}

static bool is_incomplete(Dwarf_Die *type)
{
	return is_aggregate(type) && dwarf_hasattr(type, DW_AT_declaration);
}

/* The type of @die, without typedefs and qualifiers. False for void. */
static bool get_type(const struct walk *walk, Dwarf_Die *die, Dwarf_Die *type)
{
	if (!die_reference(die, DW_AT_type, type) || dwarf_peel_type(type, type))
		return false;
	die_reference(type, DW_AT_signature, type);
	if (is_incomplete(type) && dwarf_diename(type))
		complete(walk->definition->module, type);
	for_each_module(module, walk->lookup->target)
		if (is_incomplete(type) && dwarf_diename(type) && module->debug)
			complete(module, type);
	return true;
}

static bool is_big_endian(const struct walk *walk)
{
	return walk->definition->module->image.big_endian;
}

/* Where @die starts in its parent. False for a virtual base, which moves. */
static bool member_bit(const struct walk *walk, Dwarf_Die *die, struct member *member)
{
	Dwarf_Word offset = 0, width = 0, from_top, unit;
	Dwarf_Attribute attr;
	Dwarf_Op *ops;
	size_t count;

	get_number(die, DW_AT_bit_size, &width);
	member->width = width;
	if (get_number(die, DW_AT_data_bit_offset, &offset)) {
		member->bit = offset;
		return true;
	}
	/* libdw gives a constant as an expression too. */
	if (dwarf_attr(die, DW_AT_data_member_location, &attr)) {
		if (dwarf_getlocation(&attr, &ops, &count) || count != 1 ||
		    ops->atom != DW_OP_plus_uconst)
			return false;
		offset = ops->number;
	}
	member->bit = 8 * offset;
	/* Before DWARF 5, bits count from the most significant of a storage unit. */
	if (get_number(die, DW_AT_bit_offset, &from_top)) {
		if (!get_number(die, DW_AT_byte_size, &unit))
			unit = dwarf_bytesize(&member->type);
		member->bit += is_big_endian(walk) ? from_top : 8 * unit - from_top - width;
	}
	return true;
}

static bool is_static_member(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable || dwarf_hasattr(die, DW_AT_declaration);
}

static bool is_member(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_member || dwarf_tag(die) == DW_TAG_variable;
}

static bool find_member(const struct walk *walk, Dwarf_Die *type, struct nearest *name,
			struct member *member, int depth)
{
	unsigned int found = 0;
	Dwarf_Die die;

	for_each_child(&die, type) {
		if (!is_member(&die) || !dwarf_diename(&die))
			continue;
		nearest_offer(name, dwarf_diename(&die));
		if (strcmp(dwarf_diename(&die), name->wanted))
			continue;
		*member = (struct member){};
		if (is_static_member(&die))
			member->problem = "is a static member; write it as CLASS::NAME";
		else if (!get_type(walk, &die, &member->type) || !member_bit(walk, &die, member))
			member->problem = "has no fixed place";
		return true;
	}
	for_each_child(&die, type) {
		bool is_base = dwarf_tag(&die) == DW_TAG_inheritance;
		struct member outer;

		if ((!is_base && (dwarf_tag(&die) != DW_TAG_member || dwarf_diename(&die))) ||
		    depth == MAX_DEPTH || !get_type(walk, &die, &outer.type) ||
		    !find_member(walk, &outer.type, name, member, depth + 1))
			continue;
		if (found++)
			member->problem = "is in more than one base class; use the raw form";
		else if (member_bit(walk, &die, &outer))
			member->bit += outer.bit;
		else
			member->problem = "is in a virtual base class, which has no fixed place";
	}
	return found;
}

/* The first member, at any depth, that is not itself a struct. */
static bool first_leaf(const struct walk *walk, Dwarf_Die *type, struct member *leaf, int depth)
{
	struct member outer;
	Dwarf_Die die;

	for_each_child(&die, type) {
		if ((dwarf_tag(&die) != DW_TAG_member && dwarf_tag(&die) != DW_TAG_inheritance) ||
		    is_static_member(&die) || !get_type(walk, &die, &outer.type) ||
		    !member_bit(walk, &die, &outer))
			continue;
		if (!is_aggregate(&outer.type)) {
			*leaf = outer;
			return true;
		}
		if (depth < MAX_DEPTH && first_leaf(walk, &outer.type, leaf, depth + 1)) {
			leaf->bit += outer.bit;
			return true;
		}
	}
	return false;
}

static bool is_template(Dwarf_Die *type, const char *name)
{
	const char *own = dwarf_diename(type) ?: "";
	size_t len = strlen(name);
	char *scoped;
	bool standard;

	if (!is_aggregate(type) || strncmp(own, name, len) || (own[len] && own[len] != '<'))
		return false;
	scoped = die_scoped_name(type);
	standard = !strncmp(scoped, "std::", 5);
	free(scoped);
	return standard;
}

/* See through std::@name to what it holds. */
static void unwrap(struct walk *walk, const char *name)
{
	struct member leaf;
	Dwarf_Die die, held;

	if (!is_template(&walk->type, name))
		return;
	/* An atomic struct keeps its members. */
	for_each_child(&die, &walk->type) {
		if (dwarf_tag(&die) == DW_TAG_template_type_parameter && !strcmp(name, "atomic") &&
		    get_type(walk, &die, &held) && is_aggregate(&held)) {
			walk->type = held;
			return;
		}
	}
	if (first_leaf(walk, &walk->type, &leaf, 0)) {
		walk->type = leaf.type;
		walk->bit += leaf.bit;
	}
}

static enum cond_result refuse_optimised(const struct walk *walk)
{
	return refuse_walk(walk, walk->span,
			   "was optimised away: the program keeps it in no memory; declare it volatile or _Atomic, or make it global");
}

/* Fix the offset of @size bytes, @offset bytes from the last pointer or the variable's start. */
static enum cond_result set_offset(struct walk *walk, uint64_t offset, unsigned int size)
{
	struct place *place = walk->place;

	if (place->nr_pointers || walk->definition->storage == STORAGE_WHOLE)
		place->offsets[place->nr_pointers] += offset;
	else if (!place_in_piece(walk->definition, offset, size, place))
		return refuse_optimised(walk);
	return COND_OK;
}

static enum cond_result follow_pointer(struct walk *walk, struct span where)
{
	if (walk->place->nr_pointers == MAX_POINTERS)
		return refuse_pointers(walk->lookup->syntax, where);
	if (set_offset(walk, walk->bit / 8, walk->definition->module->image.word))
		return COND_BAD;
	walk->place->nr_pointers++;
	walk->bit = 0;
	if (!get_type(walk, &walk->type, &walk->type))
		return refuse_walk(walk, where,
				   "points to void; give the type in raw form, as in u32@SYMBOL->0");
	return COND_OK;
}

/* Pass through what C++ code does not spell out: references and atomics. */
static enum cond_result settle(struct walk *walk)
{
	int tag = dwarf_tag(&walk->type);

	if ((tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) &&
	    follow_pointer(walk, walk->span))
		return COND_BAD;
	unwrap(walk, "atomic");
	unwrap(walk, "atomic_flag");
	return COND_OK;
}

static void unwrap_pointer(struct walk *walk)
{
	/* A larger one has a deleter with state, which comes first. */
	if (dwarf_bytesize(&walk->type) == (int)walk->definition->module->image.word)
		unwrap(walk, "unique_ptr");
	unwrap(walk, "shared_ptr");
}

/* The length of a dimension, or 0 if it is open. */
static uint64_t dimension_length(Dwarf_Die *range)
{
	Dwarf_Word length;

	if (get_number(range, DW_AT_count, &length))
		return length == UINT64_MAX ? 0 : length;
	return get_number(range, DW_AT_upper_bound, &length) ? length + 1 : 0;
}

/* Step into the next dimension. Gives its length, and how many of the new type an index spans. */
static bool enter_array(struct walk *walk, uint64_t *length, uint64_t *stride)
{
	unsigned int dimensions = 0;
	Dwarf_Die range;

	for_each_child(&range, &walk->type) {
		if (dwarf_tag(&range) != DW_TAG_subrange_type)
			continue;
		if (dimensions == walk->dimension)
			*length = dimension_length(&range);
		else if (dimensions > walk->dimension)
			*stride *= dimension_length(&range);
		dimensions++;
	}
	if (++walk->dimension < dimensions)
		return true;
	walk->dimension = 0;
	return get_type(walk, &walk->type, &walk->type);
}

static bool element_size(const struct walk *walk, Dwarf_Die *type, Dwarf_Word *size)
{
	Dwarf_Die element;

	if (walk->dimension)
		return get_type(walk, type, &element) && !dwarf_aggregate_size(&element, size);
	return !dwarf_aggregate_size(type, size);
}

static enum cond_result take_element(struct walk *walk, const struct step *step)
{
	unsigned int number = walk->steps;
	uint64_t index = step->kind == STEP_EVERY ? walk->lookup->indexes[number] : step->index;
	uint64_t length = 0, stride = 1, bits;
	Dwarf_Word size = 0;
	bool known = true;

	unwrap(walk, "array");
	unwrap_pointer(walk);
	if (dwarf_tag(&walk->type) == DW_TAG_array_type)
		known = enter_array(walk, &length, &stride);
	else if (dwarf_tag(&walk->type) != DW_TAG_pointer_type)
		return refuse_walk(walk, step->span, "is not an array or a pointer");
	else if (follow_pointer(walk, step->span))
		return COND_BAD;

	if (step->kind == STEP_EVERY && !length)
		return refuse_walk(walk, step->span,
				   "has no declared length; give an index in place of *");
	if (step->kind == STEP_EVERY)
		walk->lookup->lengths[number] = length;
	if (length && index >= length)
		return refuse_walk(walk, step->span,
				   "has %llu elements: the index is out of range 0..%llu",
				   (unsigned long long)length, length - 1ULL);
	if (!known || (index && !element_size(walk, &walk->type, &size)))
		return refuse_walk(walk, step->span, "has elements of unknown size");
	if (__builtin_mul_overflow(index, 8 * size * stride, &bits) ||
	    __builtin_add_overflow(walk->bit, bits, &walk->bit))
		return refuse_walk(walk, step->span,
				   "is not this long: the index is out of range");
	return COND_OK;
}

/* As in gdb, '.' and '->' each do for the other. */
static enum cond_result take_member(struct walk *walk, const struct step *step)
{
	struct nearest name = { .wanted = step->name };
	struct member member;

	if (step->kind == STEP_ARROW)
		unwrap_pointer(walk);
	if ((dwarf_tag(&walk->type) == DW_TAG_pointer_type ||
	     (dwarf_tag(&walk->type) == DW_TAG_array_type && step->kind == STEP_ARROW)) &&
	    (take_element(walk, step) || settle(walk)))
		return COND_BAD;

	if (dwarf_tag(&walk->type) == DW_TAG_array_type)
		return refuse_walk(walk, step->span,
				   "is an array; give an index, or [*], before the member");
	if (!is_aggregate(&walk->type))
		return refuse_walk(walk, step->span, "is not a struct, and has no members");
	if (is_incomplete(&walk->type))
		return refuse_walk(walk, step->span,
				   "is a '%s', whose members no debug information describes; build the file that defines it with -g",
				   dwarf_diename(&walk->type) ?: "");
	if (!find_member(walk, &walk->type, &name, &member, 0))
		return refuse_walk(walk, step->span, "has no member '%s'%s%s%s", step->name,
				   name.best ? "; did you mean '" : "", name.best ?: "",
				   name.best ? "'?" : "");
	if (member.problem)
		return refuse(walk->lookup->syntax, step->span, "'%s' %s", step->name,
			      member.problem);
	walk->type = member.type;
	walk->bit += member.bit;
	walk->width = member.width;
	return COND_OK;
}

static enum cond_result refuse_whole(struct walk *walk)
{
	char *members = NULL;
	unsigned int count = 0;
	Dwarf_Die die;

	if (dwarf_tag(&walk->type) == DW_TAG_array_type || is_template(&walk->type, "array"))
		return refuse_walk(walk, walk->span,
				   "is a whole array; give an index, or [*] for every element");
	for_each_child(&die, &walk->type)
		if (dwarf_tag(&die) == DW_TAG_member && dwarf_diename(&die) &&
		    !is_static_member(&die) && count++ < MAX_LISTED)
			append(&members, "%s%s", members ? ", " : ": ", dwarf_diename(&die));
	refuse_walk(walk, walk->span, "is a whole %s; name one of its members%s%s",
		    dwarf_tag(&walk->type) == DW_TAG_union_type ? "union" : "struct",
		    members ?: "", count > MAX_LISTED ? ", ..." : "");
	free(members);
	return COND_BAD;
}

/* The DW_ATE_* of a type that holds a number, or 0. */
static Dwarf_Word get_encoding(const struct walk *walk, Dwarf_Die *type)
{
	Dwarf_Word encoding = 0;
	Dwarf_Die beneath;

	switch (dwarf_tag(type)) {
	case DW_TAG_pointer_type:
		return DW_ATE_unsigned;
	case DW_TAG_enumeration_type:
		if (get_type(walk, type, &beneath) &&
		    get_number(&beneath, DW_AT_encoding, &encoding))
			return encoding;
		return enum_is_signed(type) ? DW_ATE_signed : DW_ATE_unsigned;
	case DW_TAG_base_type:
		get_number(type, DW_AT_encoding, &encoding);
	}
	return encoding;
}

/*
 * The kernel reads a naturally aligned unit. Find one that holds the integer:
 * of its own size if possible, and otherwise, as in a packed struct, any.
 */
static enum cond_result place_integer(struct walk *walk, unsigned int size, bool has_sign)
{
	const unsigned int sizes[] = { size, 1, 2, 4, 8 };
	unsigned int width = walk->width ?: 8 * size;
	struct place *place = walk->place;
	uint64_t *offset = &place->offsets[place->nr_pointers];

	if (set_offset(walk, walk->bit / 8, (walk->bit % 8 + width + 7) / 8))
		return COND_BAD;
	place->type = VARWATCH_U8 + 2 * __builtin_ctz(size) + has_sign;
	/* A pointer may make up for an odd offset, so that is judged when it is read. */
	if (place->nr_pointers && !walk->width && size == 8)
		return COND_OK;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		unsigned int bits = 8 * sizes[i], first = *offset % sizes[i] * 8 + walk->bit % 8;

		if (width > bits || first > bits - width)
			continue;
		*offset -= *offset % sizes[i];
		place->type = VARWATCH_U8 + 2 * __builtin_ctz(sizes[i]) + has_sign;
		if (width < bits) {
			place->bit_offset = is_big_endian(walk) ? bits - first - width : first;
			place->bit_width = width;
		}
		return COND_OK;
	}
	return refuse_walk(walk, walk->span,
			   "is misaligned: it crosses an 8-byte boundary, so it cannot be read whole; move or align it");
}

static enum cond_result place_number(struct walk *walk)
{
	Dwarf_Word size = 0, encoding;

	unwrap_pointer(walk);
	if (is_aggregate(&walk->type) || dwarf_tag(&walk->type) == DW_TAG_array_type)
		return refuse_whole(walk);
	walk->definition->type = walk->type;
	dwarf_aggregate_size(&walk->type, &size);
	encoding = size && size <= 8 && !(size & (size - 1)) ? get_encoding(walk, &walk->type) : 0;
	walk->place->boolean = encoding == DW_ATE_boolean;

	switch (encoding) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return place_integer(walk, size, true);
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
	case DW_ATE_UTF:
		return place_integer(walk, size, false);
	case DW_ATE_float:
		if (size < 4)
			break;
		walk->place->type = size == 4 ? VARWATCH_F32 : VARWATCH_F64;
		return set_offset(walk, walk->bit / 8, size);
	}
	return refuse_walk(walk, walk->span,
			   "has the type '%s'; only integers of up to 64 bits, float, double and pointers can be watched",
			   dwarf_diename(&walk->type) ?: "?");
}

enum cond_result lookup_place(struct lookup *lookup)
{
	const struct variable *variable = lookup->variable;
	struct walk walk = {
		.lookup = lookup, .definition = lookup->definition, .place = &lookup->place,
		.span = variable->name_span,
	};

	lookup->place = walk.definition->base;
	if (!walk.definition->storage)
		return refuse_optimised(&walk);
	if (!get_type(&walk, &walk.definition->die, &walk.type))
		return refuse_walk(&walk, walk.span,
				   "has no type in the debug information; build with -g, not -g1, or give one, as in s32@%s",
				   variable->name);
	for (; walk.steps < variable->nr_steps; walk.steps++) {
		const struct step *step = &variable->steps[walk.steps];

		if (settle(&walk) || (step->name ? take_member : take_element)(&walk, step))
			return COND_BAD;
		if (step->kind == STEP_STAR)
			walk.span = variable->span;
		else if (step->name)
			walk.span.end = step->span.end;
		else
			walk.span.end = strchr(step->span.end, ']') + 1;
	}
	return settle(&walk) ?: place_number(&walk);
}
