// SPDX-License-Identifier: GPL-2.0
/*
 * The layout of a struct, and which definition a declaration stands for.
 *
 * A file that sees only "struct conn;" describes no members, but others may. In
 * C, each file may have a struct conn of its own, and nothing says which one a
 * pointer leads to. Definitions that differ are rivals, and the user must choose.
 */
#include <search.h>
#include <string.h>

#include "base/path.h"
#include "dwarf_walk.h"

struct rival {
	Dwarf_Die die;
	uint64_t layout;
};

struct rivals {
	struct rival items[MAX_LISTED];
	unsigned int count;
};

/* A header's struct is described once for each file, and a [*] asks once for each element. */
struct completion {
	void *declaration;
	bool everywhere;
	char *where;
	Dwarf_Die type;
};

bool is_aggregate(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_incomplete(Dwarf_Die *type)
{
	return is_aggregate(type) && dwarf_hasattr(type, DW_AT_declaration);
}

bool is_static_member(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable || dwarf_hasattr(die, DW_AT_declaration);
}

/* Whether @die takes room in its struct, as a base class does too. */
bool is_data_member(Dwarf_Die *die)
{
	return (dwarf_tag(die) == DW_TAG_member || dwarf_tag(die) == DW_TAG_inheritance) &&
	       !is_static_member(die);
}

/* Where @die lies in its parent. False for a virtual base, which moves. */
bool member_bits(const struct module *module, Dwarf_Die *die, struct bits *bits)
{
	Dwarf_Word offset = 0, width = 0, from_top, unit = 0;
	Dwarf_Attribute attr;
	Dwarf_Die type;
	Dwarf_Op *ops;
	size_t count;

	die_number(die, DW_AT_bit_size, &width);
	bits->width = width;
	if (die_number(die, DW_AT_data_bit_offset, &offset)) {
		bits->start = offset;
		return true;
	}
	/* libdw gives a constant as an expression too. */
	if (dwarf_attr(die, DW_AT_data_member_location, &attr)) {
		if (dwarf_getlocation(&attr, &ops, &count) || count != 1 ||
		    ops->atom != DW_OP_plus_uconst)
			return false;
		offset = ops->number;
	}
	bits->start = 8 * offset;
	/* Before DWARF 5, bits count from the most significant of a storage unit. */
	if (die_number(die, DW_AT_bit_offset, &from_top)) {
		if (!die_number(die, DW_AT_byte_size, &unit) && die_bare_type(die, &type))
			unit = dwarf_bytesize(&type);
		bits->start += module->image.big_endian ? from_top : 8 * unit - from_top - width;
	}
	return true;
}

static void mix(uint64_t *hash, uint64_t value)
{
	*hash = (*hash ^ value) * 0x9e3779b97f4a7c15;
	*hash ^= *hash >> 32;
}

/* A number that two definitions share if either can stand for the other. */
static uint64_t hash_layout(const struct module *module, Dwarf_Die *type)
{
	uint64_t hash = dwarf_bytesize(type);
	Dwarf_Die member, inner;

	for_each_child(&member, type) {
		Dwarf_Word encoding;
		struct bits bits = {};

		/* Compilers differ in what they call the pointer to a vtable. */
		if (!is_data_member(&member) || die_flag(&member, DW_AT_artificial))
			continue;
		for (const char *name = dwarf_diename(&member) ?: ""; *name; name++)
			mix(&hash, *name);
		member_bits(module, &member, &bits);
		mix(&hash, bits.start);
		mix(&hash, bits.width);
		/* Any other type may have rivals too, so the source must be the same. */
		if (die_bare_type(&member, &inner) && dwarf_tag(&inner) == DW_TAG_base_type &&
		    die_number(&inner, DW_AT_encoding, &encoding))
			mix(&hash, encoding << 32 | dwarf_bytesize(&inner));
		else
			mix(&hash, die_decl_line(&member));
	}
	return hash;
}

static void add_rivals(struct rivals *rivals, struct module *module, Dwarf_Die *declaration,
		       const char *where)
{
	char *name = die_scoped_name(declaration);

	table_for_each_match(entry, debug_index(module, INDEX_TYPES), dwarf_diename(declaration)) {
		unsigned int known = 0;
		struct rival rival;

		debug_entry_die(module, entry, &rival.die);
		if (die_match_name(&rival.die, name) != MATCH_EXACT ||
		    (where && !die_is_in_file(&rival.die, where)))
			continue;
		rival.layout = hash_layout(module, &rival.die);
		while (known < rivals->count && rivals->items[known].layout != rival.layout)
			known++;
		if (known == rivals->count && known < MAX_LISTED)
			rivals->items[rivals->count++] = rival;
	}
	free(name);
}

/* The runtime libraries have many structs with everyday names, and come last. */
static bool is_searched(const struct walk *walk, struct module *module, bool runtime)
{
	return module != walk->definition->module && is_runtime_library(module->name) == runtime &&
	       module_open(module);
}

/* Unless @everywhere, the first module that has a definition settles it. */
static void find_rivals(const struct walk *walk, Dwarf_Die *declaration, const char *where,
			bool everywhere, struct rivals *rivals)
{
	struct program *target = walk->lookup->target;

	rivals->count = 0;
	add_rivals(rivals, walk->definition->module, declaration, where);
	program_list_libraries(target);
	for_each_module(module, target)
		if ((everywhere || !rivals->count) && is_searched(walk, module, false))
			add_rivals(rivals, module, declaration, where);
	for_each_module(module, target)
		if (!rivals->count && is_searched(walk, module, true))
			add_rivals(rivals, module, declaration, where);
}

static int compare_completions(const void *a, const void *b)
{
	const struct completion *first = a, *second = b;

	if (first->declaration != second->declaration)
		return first->declaration < second->declaration ? -1 : 1;
	return first->everywhere - second->everywhere ?:
	       strcmp(first->where ?: "", second->where ?: "");
}

static void free_completion(void *completion)
{
	free(((struct completion *)completion)->where);
	free(completion);
}

/* The tree of them, which is emptied when other definitions may have come or gone */
static void **get_completions(void)
{
	static unsigned int generation;
	static void *completions;

	if (generation != debug_generation) {
		tdestroy(completions, free_completion);
		completions = NULL;
		generation = debug_generation;
	}
	return &completions;
}

/* Replace a declaration by its definition, if there is exactly one. */
static void complete(const struct walk *walk, Dwarf_Die *type, const char *where, bool everywhere)
{
	struct completion key = { type->addr, everywhere, (char *)where, *type }, *completion;
	struct completion **known;
	struct rivals rivals;

	if (!is_incomplete(type) || !dwarf_diename(type))
		return;
	/* A library that has come since may hold a rival, and opening it forgets the answer. */
	for_each_module(module, walk->lookup->target)
		if (everywhere && is_searched(walk, module, false))
			debug_open(module);
	known = tfind(&key, get_completions(), compare_completions);
	if (known) {
		*type = (*known)->type;
		return;
	}
	find_rivals(walk, type, where, everywhere, &rivals);
	if (rivals.count == 1)
		*type = rivals.items[0].die;
	completion = xmalloc(sizeof(*completion));
	*completion = key;
	completion->where = where ? xstrdup(where) : NULL;
	completion->type = *type;
	allocated(tsearch(completion, get_completions(), compare_completions));
}

/* For a member or a base, which C++ compilers describe only where its vtable or code is. */
void complete_class(const struct walk *walk, Dwarf_Die *type)
{
	complete(walk, type, NULL, false);
}

/* For what a pointer leads to. @where, if not NULL, says where it is defined. */
void complete_struct(const struct walk *walk, Dwarf_Die *type, const char *where)
{
	complete(walk, type, where, true);
}

/* The shortest "FILE:LINE" that chooses @rival alone, or NULL. */
static char *distinct_place(const struct walk *walk, Dwarf_Die *declaration, Dwarf_Die *rival)
{
	char *unit = die_unit_path(rival), *where = NULL;
	const char *files[3] = { base_name(die_decl_file(rival)), base_name(unit), unit };
	struct rivals chosen;

	for (size_t i = 0; !where && i < ARRAY_SIZE(files); i++) {
		where = xasprintf("%s:%d", files[i], die_decl_line(rival));
		find_rivals(walk, declaration, where, true, &chosen);
		if (chosen.count != 1) {
			free(where);
			where = NULL;
		}
	}
	free(unit);
	return where;
}

/* Refuse @type if it is incomplete because its definitions differ. */
enum cond_result refuse_rivals(const struct walk *walk, Dwarf_Die *type, struct span span)
{
	const struct variable *variable = walk->lookup->variable;
	const char *member = NULL;
	struct rivals rivals;
	char *list = NULL;

	if (!is_incomplete(type) || !dwarf_diename(type))
		return COND_OK;
	find_rivals(walk, type, NULL, true, &rivals);
	if (rivals.count < 2)
		return COND_OK;
	for (unsigned int i = walk->steps; !member && i < variable->nr_steps; i++)
		member = variable->steps[i].name;
	for (unsigned int i = 0; i < rivals.count; i++) {
		Dwarf_Die *rival = &rivals.items[i].die;
		char *where = member ? distinct_place(walk, type, rival) : NULL;

		append(&list, "%s", i ? ", " : "");
		if (where)
			append(&list, "'%s'::%s", where, member);
		else
			append(&list, "the raw form for the one of %d bytes at %s:%d",
			       dwarf_bytesize(rival), die_decl_file(rival), die_decl_line(rival));
		free(where);
	}
	refuse_walk(walk, span,
		    "is ambiguous: its type, '%s', has definitions that differ; %s one of %s",
		    dwarf_diename(type), member ? "for the member, write" : "use", list);
	free(list);
	return COND_BAD;
}
