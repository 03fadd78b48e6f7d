// SPDX-License-Identifier: GPL-2.0
/* The number at the end of a walk: its type, and the aligned unit in which the kernel reads it. */
#include "dwarf_walk.h"

static bool is_big_endian(const struct walk *walk)
{
	return walk->definition->module->image.big_endian;
}

static bool has_foreign_order(const struct walk *walk, Dwarf_Die *die)
{
	Dwarf_Word order;

	return die_number(die, DW_AT_endianity, &order) && order != DW_END_default &&
	       order != (is_big_endian(walk) ? DW_END_big : DW_END_little);
}

/* Whether the number is stored in the byte order that the processor does not use. */
static bool is_reversed(struct walk *walk)
{
	Dwarf_Die member, type;

	if (has_foreign_order(walk, &walk->type) || has_foreign_order(walk, &walk->definition->die))
		return true;
	if (dwarf_tag(&walk->type) != DW_TAG_enumeration_type || !walk->parent.addr)
		return false;
	/* gcc 12 reverses an enum with the rest of its struct, and marks only the rest. */
	for_each_child(&member, &walk->parent)
		if (is_data_member(&member) && die_bare_type(&member, &type) &&
		    has_foreign_order(walk, &type))
			return true;
	return false;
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
		    die_number(&beneath, DW_AT_encoding, &encoding))
			return encoding;
		return enum_is_signed(type) ? DW_ATE_signed : DW_ATE_unsigned;
	case DW_TAG_base_type:
		die_number(type, DW_AT_encoding, &encoding);
	}
	return encoding;
}

uint8_t number_type(const struct walk *walk, Dwarf_Die *type, unsigned int size)
{
	const Dwarf_Word encoding = size <= 8 && !(size & (size - 1)) ?
				    get_encoding(walk, type) : 0;

	if (!encoding || encoding == DW_ATE_complex_float || has_foreign_order(walk, type))
		return 0;
	if (encoding == DW_ATE_float)
		return size == 4 ? VARWATCH_F32 : size == 8 ? VARWATCH_F64 : 0;
	return integer_type(size, encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
}

/* What a pointer leads to is taken to be aligned, as it is if it was allocated. */
enum cond_result check_alignment(const struct walk *walk, unsigned int size)
{
	if (walk->place->offsets[walk->place->nr_pointers] % size == 0)
		return COND_OK;
	return refuse_walk(walk, walk->span,
			   "is misaligned: to be read whole, its offset must be a multiple of %u; move or align it",
			   size);
}

/* A plain condition that has a difference has no variable but its two sides. */
static bool is_in_difference(const struct walk *walk)
{
	return !walk->lookup->takes_whole && walk->lookup->syntax->terms[SUBTRAHEND].kind;
}

/*
 * The kernel reads a naturally aligned unit. Find one that holds the integer: of
 * its own size if possible, and otherwise, as in a packed struct, the smallest.
 * Behind a pointer the smallest is best, as it asks least of the pointer.
 */
static enum cond_result place_integer(struct walk *walk, unsigned int size, bool has_sign,
				      bool big_endian)
{
	struct place *place = walk->place;
	bool smallest = big_endian != is_big_endian(walk) ||
			(place->nr_pointers && !is_in_difference(walk) &&
			 !walk->lookup->takes_whole);
	const unsigned int sizes[] = { smallest ? 1 : size, 1, 2, 4, 8 };
	unsigned int width = walk->width ?: 8 * size;
	uint64_t *offset = &place->offsets[place->nr_pointers];

	if (set_offset(walk, walk->bit / 8, (walk->bit % 8 + width + 7) / 8))
		return COND_BAD;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		unsigned int bits = 8 * sizes[i], first = *offset % sizes[i] * 8 + walk->bit % 8;

		if (width > bits || first > bits - width)
			continue;
		*offset -= *offset % sizes[i];
		place->type = integer_type(sizes[i], has_sign);
		if (width < bits) {
			place->bit_offset = big_endian ? bits - first - width : first;
			place->bit_width = width;
		}
		return COND_OK;
	}
	return refuse_walk(walk, walk->span,
			   "is misaligned: it crosses an 8-byte boundary, so it cannot be read whole; move or align it");
}

/* As in C, a difference of pointers counts elements. As in GNU C, void has one byte. */
static enum cond_result find_element_size(struct walk *walk)
{
	Dwarf_Word size = 1;
	Dwarf_Die element;

	if (die_bare_type(&walk->type, &element) && dwarf_tag(&element) != DW_TAG_subroutine_type) {
		complete_struct(walk, &element, NULL);
		if (dwarf_aggregate_size(&element, &size) || !size || size > MAX_ELEMENT_SIZE)
			return refuse_rivals(walk, &element, walk->span) ?:
			       refuse_walk(walk, walk->span, "has elements of unknown size");
	}
	walk->place->element_size = size;
	return COND_OK;
}

enum cond_result place_number(struct walk *walk)
{
	bool reversed = is_reversed(walk), big_endian = is_big_endian(walk) != reversed;
	Dwarf_Word size = 0, encoding;

	walk->definition->type = walk->type;
	dwarf_aggregate_size(&walk->type, &size);
	encoding = size && size <= 8 && !(size & (size - 1)) ? get_encoding(walk, &walk->type) : 0;
	walk->place->boolean = encoding == DW_ATE_boolean;
	/* Inside one byte, only the numbering of its bits is reversed. */
	if (reversed && walk->bit % 8 + (walk->width ?: 8 * size) > 8)
		return refuse_walk(walk, walk->span,
				   "is stored %s-endian, and the kernel reads only the processor's byte order",
				   big_endian ? "big" : "little");
	if (dwarf_tag(&walk->type) == DW_TAG_pointer_type && encoding && is_in_difference(walk))
		return find_element_size(walk) ?: place_integer(walk, size, true, big_endian);

	switch (encoding) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return place_integer(walk, size, true, big_endian);
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
	case DW_ATE_UTF:
		return place_integer(walk, size, false, big_endian);
	case DW_ATE_float:
		if (size < 4)
			break;
		walk->place->type = size == 4 ? VARWATCH_F32 : VARWATCH_F64;
		return set_offset(walk, walk->bit / 8, size) ?: check_alignment(walk, size);
	}
	return refuse_walk(walk, walk->span,
			   "has the type '%s'; only integers of up to 64 bits, float, double and pointers can be watched",
			   dwarf_diename(&walk->type) ?: "?");
}
