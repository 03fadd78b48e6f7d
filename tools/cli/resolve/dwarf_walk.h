/* SPDX-License-Identifier: GPL-2.0 */
/* The way from a variable through its type, one member, index or pointer at a time. */
#ifndef VARWATCH_RESOLVE_DWARF_WALK_H
#define VARWATCH_RESOLVE_DWARF_WALK_H

#include "lookup.h"
#include "program/dwarf_info.h"

struct walk {
	struct lookup *lookup;
	struct definition *definition;
	struct place *place;
	struct span span;	/* of the text that has been followed */
	unsigned int steps;	/* in that text */
	Dwarf_Die type;
	Dwarf_Die parent;	/* the innermost struct since the last pointer, or zeroed */
	unsigned int dimension;	/* of an array: how many of its indexes have been given */
	uint64_t bit;		/* in memory order, from the start or the last pointer */
	unsigned int width;	/* of a bit-field */
	bool at_end;		/* of what a pointer leads to, which may outgrow its type */
};

#define refuse_walk(walk, where, fmt, ...)					\
	refuse((walk)->lookup->syntax, where, "'%.*s' " fmt,			\
	       span_length((walk)->span), (walk)->span.start, ##__VA_ARGS__)

/* dwarf_type.c */
bool get_type(const struct walk *walk, Dwarf_Die *die, Dwarf_Die *type);
uint64_t dimension_length(Dwarf_Die *range);
enum cond_result set_offset(struct walk *walk, uint64_t offset, unsigned int size);
/* One of the C++ library's, or a wrapper in Rust: its members are no business of the user. */
bool is_library_type(Dwarf_Die *type);

/* dwarf_number.c */
enum cond_result check_alignment(const struct walk *walk, unsigned int size);
enum cond_result place_number(struct walk *walk);
/* VARWATCH_U8 and so on, or 0 if it is none of those */
uint8_t number_type(const struct walk *walk, Dwarf_Die *type, unsigned int size);

/* dwarf_struct.c */
struct bits {
	uint64_t start;		/* in memory order */
	unsigned int width;	/* of a bit-field */
};

bool is_aggregate(Dwarf_Die *type);
bool is_incomplete(Dwarf_Die *type);
bool is_static_member(Dwarf_Die *die);
bool is_data_member(Dwarf_Die *die);
bool member_bits(const struct module *module, Dwarf_Die *die, struct bits *bits);
void complete_class(const struct walk *walk, Dwarf_Die *type);
void complete_struct(const struct walk *walk, Dwarf_Die *type, const char *where);
enum cond_result refuse_rivals(const struct walk *walk, Dwarf_Die *type, struct span span);

/* dwarf_enum.c */
void offer_enumerators(const struct lookup *left, struct nearest *nearest);
bool enum_is_signed(Dwarf_Die *type);

/* dwarf_alias.c. NULL if @name has none; else the caller frees it. */
char *expand_aliases(const struct lookup *lookup, const char *name);

/* dwarf_find.c */
void locate_definition(struct definition *definition);
bool is_variable_name(const struct lookup *left, const struct variable *name);

#endif
