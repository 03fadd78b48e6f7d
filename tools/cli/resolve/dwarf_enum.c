// SPDX-License-Identifier: GPL-2.0
/* Enumerators: by name in a condition, and by value in a report. */
#include <string.h>

#include "dwarf_walk.h"

static bool read_enumerator(Dwarf_Die *die, struct integer *value)
{
	Dwarf_Attribute attr;
	Dwarf_Word bits;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_const_value, &attr), &bits))
		return false;
	/* Compilers keep the other forms for values that are not negative. */
	value->negative = (attr.form == DW_FORM_sdata || attr.form == DW_FORM_implicit_const) &&
			  (int64_t)bits < 0;
	value->magnitude = value->negative ? -bits : bits;
	return true;
}

/* For an enum that does not name the type beneath it. */
bool enum_is_signed(Dwarf_Die *type)
{
	struct integer value;
	Dwarf_Die die;

	for_each_child(&die, type)
		if (read_enumerator(&die, &value) && value.negative)
			return true;
	return false;
}

static Dwarf_Die *enum_of(const struct lookup *lookup)
{
	Dwarf_Die *type = lookup->definition ? &lookup->definition->type : NULL;

	return type && dwarf_tag(type) == DW_TAG_enumeration_type ? type : NULL;
}

struct enumeration *lookup_enumeration(const struct lookup *lookup)
{
	Dwarf_Die *type = enum_of(lookup), die;
	struct enumeration *all;
	struct integer value;

	if (!type)
		return NULL;
	all = xcalloc(1, sizeof(*all));
	for_each_child(&die, type) {
		if (!dwarf_diename(&die) || !read_enumerator(&die, &value))
			continue;
		all->items = xgrow(all->items, all->count, sizeof(*all->items));
		all->items[all->count++] = (struct enumerator){
			.name = xstrdup(dwarf_diename(&die)),
			.value = value.negative ? -value.magnitude : value.magnitude,
		};
	}
	return all;
}

void offer_enumerators(const struct lookup *left, struct nearest *nearest)
{
	Dwarf_Die *type = enum_of(left), die;

	if (!type)
		return;
	for_each_child(&die, type)
		nearest_offer(nearest, dwarf_diename(&die) ?: "");
}

/* An enumerator of a plain enum may be written with the enum's name, or without. */
static bool enumerator_matches(Dwarf_Die *die, const char *name)
{
	const char *last = last_component(name);
	Dwarf_Die type;
	char *scope;
	bool found;

	if (last == name || die_match_name(die, name))
		return true;
	scope = xstrndup(name, last - 2 - name);
	found = *scope && die_parent(die, &type) && die_match_name(&type, scope);
	free(scope);
	return found;
}

/* An int is often compared with an enumerator. All those called @name must agree. */
static bool find_anywhere(struct module *module, const char *name, struct integer *value)
{
	bool found = false;

	table_for_each_match(entry, debug_index(module, INDEX_ENUMERATORS), last_component(name)) {
		struct integer other;
		Dwarf_Die die;

		debug_entry_die(module, entry, &die);
		if (!read_enumerator(&die, &other) || !enumerator_matches(&die, name))
			continue;
		if (found && (other.magnitude != value->magnitude ||
			      other.negative != value->negative))
			return false;
		*value = other;
		found = true;
	}
	return found;
}

static bool find_own(const struct lookup *left, const char *name, struct integer *value)
{
	Dwarf_Die *type = enum_of(left), die;

	if (!type)
		return false;
	for_each_child(&die, type)
		if (!strcmp(dwarf_diename(&die) ?: "", last_component(name)) &&
		    enumerator_matches(&die, name))
			return read_enumerator(&die, value);
	return false;
}

bool lookup_enumerator(struct lookup *left, struct term *term)
{
	struct module *module = left->definition ? left->definition->module : left->place.module;
	const struct variable *name = term->variable;

	/* An enum may have its own Null or TRUE. */
	if (!name) {
		char *word = xstrndup(term->span.start, span_length(term->span));
		bool found = find_own(left, word, &term->integer);

		free(word);
		return found;
	}
	if (name->is_raw || name->nr_steps || name->module || name->file)
		return false;
	return find_own(left, name->name, &term->integer) ||
	       (!is_variable_name(left, name) &&
		find_anywhere(module ?: left->target->modules, name->name, &term->integer));
}
