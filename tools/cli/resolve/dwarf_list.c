// SPDX-License-Identifier: GPL-2.0
/*
 * Listing what can be watched. Each name is tried as a condition would try it, so the
 * list holds nothing that would be refused.
 */
#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "dwarf_walk.h"
#include "list.h"

#define MAX_NESTING	8	/* members within members */
#define MAX_PARTS	20000	/* of one variable */

struct lister {
	struct program *target;
	const char *pattern;
	struct watchables *list;

	/* The variable that is being listed */
	struct definition definition;
	char *short_name;
	char *name;		/* one that means it alone, once a part has needed that */
	bool has_no_name;
	size_t nr_parts;
};

static char *type_name(Dwarf_Die *holder, int depth)
{
	Dwarf_Die type;
	char *name;

	if (!die_reference(holder, DW_AT_type, &type) || depth == MAX_DEPTH)
		return xstrdup("void");
	if (dwarf_diename(&type)) {
		name = die_scoped_name(&type);
		if (dwarf_tag(&type) == DW_TAG_enumeration_type) {
			char *tag = name;

			name = xasprintf("enum %s", tag);
			free(tag);
		}
		return name;
	}
	switch (dwarf_tag(&type)) {
	case DW_TAG_pointer_type:
		name = type_name(&type, depth + 1);
		append(&name, "%s*", strchr(name, '\0')[-1] == '*' ? "" : " ");
		return name;
	case DW_TAG_enumeration_type:
		return xstrdup("enum");
	case DW_TAG_subroutine_type:
		return xstrdup("function");
	}
	return is_aggregate(&type) ? xstrdup("struct") : type_name(&type, depth + 1);
}

/* Whether @text leads to a number, or with @whole at least to the variable that is being listed */
static bool is_accepted(struct lister *lister, const char *text, bool whole)
{
	struct syntax *syntax = syntax_parse_variable(text);
	struct lookup lookup = { .syntax = syntax, .target = lister->target };
	const struct place *base = &lister->definition.base;
	bool accepted;

	if (!syntax)
		return false;
	lookup.variable = syntax->terms[LEFT].variable;
	if (whole) {
		accepted = (!lookup.variable->module ||
			    !lookup_module(&lookup, lookup.variable->module)) &&
			   !lookup_name(&lookup) &&
			   lookup.definition->base.module == base->module &&
			   lookup.definition->base.offsets[0] == base->offsets[0];
		free(lookup.definition);
	} else {
		lookup.definition = &lister->definition;
		accepted = !lookup_place(&lookup);
	}
	syntax_free(syntax);
	return accepted;
}

static void find_name(struct lister *lister)
{
	Dwarf_Die *die = &lister->definition.die;
	struct module *module = lister->definition.module;
	char *unit = die_unit_path(die);
	char *in = module_is_program(module) ? xstrdup("") : xasprintf("%s:", module->name);
	char *const names[] = {
		xasprintf("%s%s", in, lister->short_name),
		xasprintf("%s'%s'::%s", in, base_name(unit), lister->short_name),
		xasprintf("%s'%s:%d'::%s", in, base_name(unit), die_decl_line(die),
			  lister->short_name),
		xasprintf("%s'%s:%d'::%s", in, unit, die_decl_line(die), lister->short_name),
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!lister->name && is_accepted(lister, names[i], true))
			lister->name = names[i];
		else
			free(names[i]);
	}
	lister->has_no_name = !lister->name;
	free(in);
	free(unit);
}

/* @holder is the variable, member or array that has the part's type. */
static void offer(struct lister *lister, Dwarf_Die *holder, const char *path)
{
	char *text = xasprintf("%s%s", lister->short_name, path);
	Dwarf_Die *die = &lister->definition.die;
	const bool is_wanted = !fnmatch(lister->pattern, text, 0) &&
			       is_accepted(lister, text, false);

	free(text);
	if (is_wanted && !lister->name)
		find_name(lister);
	if (is_wanted && lister->name)
		xpush(lister->list->items, lister->list->count, (struct watchable){
			xasprintf("%s%s", lister->name, path), type_name(holder, 0),
			die_decl_file(die), die_decl_line(die),
			lister->definition.base.thread_local });
}

static void visit(struct lister *lister, Dwarf_Die *holder, const char *path, int depth);

static void visit_members(struct lister *lister, Dwarf_Die *type, const char *path, int depth)
{
	Dwarf_Die member;

	for_each_child(&member, type) {
		const char *name = dwarf_tag(&member) == DW_TAG_member ?
				   dwarf_diename(&member) : NULL;
		char *longer;

		if (!is_data_member(&member) || die_flag(&member, DW_AT_artificial))
			continue;
		longer = xasprintf("%s%s%s", path, name ? "." : "", name ?: "");
		visit(lister, &member, longer, depth + 1);
		free(longer);
	}
}

static void visit(struct lister *lister, Dwarf_Die *holder, const char *path, int depth)
{
	Dwarf_Die type, range;
	char *longer;

	lister->list->is_cut |= lister->nr_parts == MAX_PARTS;
	if (lister->has_no_name || lister->nr_parts++ >= MAX_PARTS || depth > MAX_NESTING ||
	    !die_bare_type(holder, &type))
		return;
	if (dwarf_tag(&type) == DW_TAG_array_type) {
		longer = xstrdup(path);
		for_each_child(&range, &type)
			if (dwarf_tag(&range) == DW_TAG_subrange_type)
				append(&longer, "[0]");
		visit(lister, &type, longer, depth + 1);
		free(longer);
	} else if (is_aggregate(&type) && !is_library_type(&type)) {
		visit_members(lister, &type, path, depth);
	} else {
		offer(lister, holder, path);
	}
}

static void list_module(struct lister *lister, struct module *module, enum index_kind kind)
{
	const struct table *index = debug_index(module, kind);

	for (size_t i = 0; i < index->count; i++) {
		struct definition *definition = &lister->definition;

		*definition = (struct definition){ .module = module };
		debug_entry_die(module, &index->entries[i], &definition->die);
		if (dwarf_hasattr(&definition->die, DW_AT_declaration))
			continue;
		locate_definition(definition);
		if (!definition->storage || die_flag(&definition->die, DW_AT_artificial))
			continue;
		lister->short_name = die_scoped_name(&definition->die);
		lister->name = NULL;
		lister->has_no_name = false;
		lister->nr_parts = 0;
		visit(lister, &definition->die, "", 0);
		free(lister->short_name);
		free(lister->name);
	}
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct watchable *)left)->name,
		      ((const struct watchable *)right)->name);
}

static void free_watchable(struct watchable *item)
{
	free(item->name);
	free(item->type);
}

/* A variable in a header is described once for each file. */
static void sort(struct watchables *list)
{
	size_t kept = 0;

	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_names);
	for (size_t i = 0; i < list->count; i++) {
		if (kept && !compare_names(&list->items[kept - 1], &list->items[i]))
			free_watchable(&list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

bool list_watchables(struct program *target, const char *pattern, struct watchables *list)
{
	struct lister lister = { .target = target, .pattern = pattern, .list = list };
	bool any = false;

	program_list_libraries(target);
	cond_set_quiet(true);
	for_each_module(module, target) {
		if ((!module_is_program(module) && is_runtime_library(module->name)) ||
		    !module_open(module) || !module_is_loaded(module) || !debug_open(module))
			continue;
		any |= !debug_problem(module);
		list_module(&lister, module, INDEX_GLOBALS);
		list_module(&lister, module, INDEX_LOCALS);
	}
	cond_set_quiet(false);
	sort(list);
	if (any || list->count)
		return true;
	notice("cannot list the variables of %s: %s", target->modules->path,
	       debug_problem(target->modules) ?:
	       "it has no debug information; build it with -g, or install its debug package");
	return false;
}

void watchables_free(struct watchables *list)
{
	for (size_t i = 0; i < list->count; i++)
		free_watchable(&list->items[i]);
	free(list->items);
}
