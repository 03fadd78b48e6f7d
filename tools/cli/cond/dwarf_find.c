// SPDX-License-Identifier: GPL-2.0
/*
 * Which variable a name means. The program's variables hide those of its
 * libraries, and variables outside functions hide those inside. Whatever else
 * shares a name is ambiguous, and is never guessed at.
 */
#include <inttypes.h>
#include <string.h>

#include "dwarf_info.h"
#include "path.h"

struct search {
	struct lookup *lookup;
	const char *name;		/* without its scopes */
	struct definition *found;
	size_t count;
	enum match match;		/* of all that were found */
};

/* The statics of these have everyday names, and must not stand in for a mistyped one. */
static bool is_runtime(const struct module *module)
{
	return is_runtime_library(module->name) && !module_is_program(module);
}

static bool searches(const struct search *search, struct module *module)
{
	const struct lookup *lookup = search->lookup;
	struct symbol symbol;

	if (!lookup_searches(lookup, module))
		return false;
	return lookup->module || lookup->variable->file || !is_runtime(module) ||
	       (module_symbol(module, search->name, &symbol) && symbol.exported);
}

static const char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr) ?:
				dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attr));
}

/* The one symbol that stands for @die in @module. */
static bool find_symbol(struct module *module, Dwarf_Die *die, struct symbol *symbol)
{
	const char *name = linkage_name(die) ?: dwarf_diename(die);
	unsigned int count = module_symbol(module, name, symbol);

	/* A C++ static has a mangled name that gcc does not record. */
	if (!count && !die_flag(die, DW_AT_external)) {
		char *mangled = xasprintf("_ZL%zu%s", strlen(name), name);

		count = module_symbol(module, mangled, symbol);
		free(mangled);
	}
	return count == 1 && (!symbol->global || die_flag(die, DW_AT_external));
}

static void locate(struct definition *definition)
{
	struct module *module = definition->module;
	Dwarf_Die *die = &definition->die;
	struct place *base = &definition->base;
	struct symbol symbol;

	definition->storage = die_storage(module, die, base);
	if (definition->storage == STORAGE_WHOLE) {
		if (module_is_program(module) || !die_flag(die, DW_AT_external) ||
		    !find_symbol(module, die, &symbol) || symbol.value != base->offsets[0])
			return;
	} else if (definition->storage || dwarf_hasattr(die, DW_AT_declaration) ||
		   !find_symbol(module, die, &symbol) || !symbol.thread_local) {
		/* On arm64, compilers give a thread-local variable no location. */
		return;
	}
	definition->storage = STORAGE_WHOLE;
	*base = (struct place){};
	place_at_symbol(base, module, &symbol);
}

/* For a variable that was declared with debug information, and defined without. */
static void locate_by_symbol(const struct search *search, struct definition *definition)
{
	struct symbol symbol;

	for_each_module(module, search->lookup->target) {
		if (lookup_searches(search->lookup, module) &&
		    find_symbol(module, &definition->die, &symbol) &&
		    (symbol.global || module == definition->module)) {
			definition->storage = STORAGE_WHOLE;
			place_at_symbol(&definition->base, module, &symbol);
			return;
		}
	}
}

static int decl_line(Dwarf_Die *die)
{
	int line = 0;

	dwarf_decl_line(die, &line);
	return line;
}

/* One variable is described many times if it is in a header, or after link-time optimisation. */
static bool is_same_variable(struct definition *a, struct definition *b)
{
	if (a->storage && b->storage)
		return a->base.module == b->base.module &&
		       a->base.offsets[0] == b->base.offsets[0] &&
		       a->base.thread_local == b->base.thread_local;
	if (die_flag(&a->die, DW_AT_external) && die_flag(&b->die, DW_AT_external))
		return !strcmp(linkage_name(&a->die) ?: "", linkage_name(&b->die) ?: "");
	return decl_line(&a->die) == decl_line(&b->die) &&
	       !strcmp(die_decl_file(&a->die), die_decl_file(&b->die));
}

static void add_definition(struct search *search, struct definition *definition)
{
	for (size_t i = 0; i < search->count; i++) {
		if (is_same_variable(&search->found[i], definition)) {
			if (!search->found[i].storage)
				search->found[i] = *definition;
			return;
		}
	}
	search->found = xgrow(search->found, search->count, sizeof(*definition));
	search->found[search->count++] = *definition;
}

static void search_module(struct search *search, struct module *module, enum index_kind kind,
			  bool declarations)
{
	const struct variable *variable = search->lookup->variable;

	table_for_each_match(entry, debug_index(module, kind), search->name) {
		struct definition definition = { .module = module };
		Dwarf_Die *die = &definition.die;
		enum match match;

		debug_entry_die(module, entry, die);
		if (!!dwarf_hasattr(die, DW_AT_declaration) != declarations ||
		    (variable->file && !die_is_in_file(die, variable->file)))
			continue;
		match = die_match_name(die, variable->name);
		if (!match || match < search->match)
			continue;
		if (match > search->match)
			search->count = 0;
		search->match = match;
		if (declarations)
			locate_by_symbol(search, &definition);
		else
			locate(&definition);
		add_definition(search, &definition);
		/* Every file that includes the header has the same declaration. */
		if (declarations && match == MATCH_EXACT)
			return;
	}
}

static void search_modules(struct search *search, enum index_kind kind, bool declarations)
{
	struct cond_target *target = search->lookup->target;
	struct symbol symbol;

	for_each_module(module, target) {
		if (searches(search, module))
			search_module(search, module, kind, declarations);
		if (!module_is_program(module))
			continue;
		if (search->count)
			return;
		target_list_libraries(target);
		/* The program's own variable hides the others even if it has no type. */
		if (!search->lookup->module && !search->lookup->variable->file &&
		    module_symbol(module, search->name, &symbol) && !symbol.exported)
			return;
	}
}

bool is_variable_name(const struct lookup *left, const struct variable *name)
{
	struct lookup lookup = { .variable = name, .target = left->target };
	struct search search = { .lookup = &lookup, .name = last_component(name->name) };

	search_modules(&search, INDEX_GLOBALS, false);
	free(search.found);
	return search.count;
}

/* As many of the last parts of its path as tell @definition's file from the others. */
static char *distinct_file(const struct search *search, struct definition *definition)
{
	char *path = die_unit_path(&definition->die), *start = strchr(path, '\0'), *file;
	size_t matches;

	do {
		start = start > path ? memrchr(path, '/', start - path) : NULL;
		matches = 0;
		for (size_t i = 0; start && i < search->count; i++) {
			char *other = die_unit_path(&search->found[i].die);

			matches += strcmp(other, path) && file_matches(start + 1, other);
			free(other);
		}
	} while (matches);
	file = xstrdup(start ? start + 1 : path);
	free(path);
	return file;
}

static enum cond_result refuse_ambiguous(const struct search *search)
{
	const struct variable *variable = search->lookup->variable;
	char *list = NULL;

	for (size_t i = 0; i < search->count && i < MAX_LISTED; i++) {
		struct definition *definition = &search->found[i];
		char *file = distinct_file(search, definition);
		char *name = die_scoped_name(&definition->die);

		append(&list, "%s", i ? ", " : "");
		if (!module_is_program(definition->module))
			append(&list, "%s:", definition->module->name);
		append(&list, "'%s'::%s%s", file, name,
		       definition->storage ? "" : " (optimised away)");
		free(file);
		free(name);
	}
	refuse(search->lookup->syntax, variable->name_span,
	       "'%s' is ambiguous: %zu variables have that name; write one of %s%s", variable->name,
	       search->count, list, search->count > MAX_LISTED ? ", ..." : "");
	free(list);
	return COND_BAD;
}

/* The name of the variable called @name in @module, with its scopes and perhaps its file. */
static char *describe(struct module *module, const char *name, bool with_file)
{
	for (int kind = INDEX_GLOBALS; kind <= INDEX_LOCALS; kind++) {
		table_for_each_match(entry, debug_index(module, kind), name) {
			char *scoped, *path, *text;
			Dwarf_Die die;

			debug_entry_die(module, entry, &die);
			scoped = die_scoped_name(&die);
			if (!with_file)
				return scoped;
			path = die_unit_path(&die);
			text = xasprintf("'%s'::%s", basename(path), scoped);
			free(path);
			free(scoped);
			return text;
		}
	}
	return NULL;
}

static enum cond_result suggest(const struct search *search)
{
	struct lookup *lookup = search->lookup;
	struct nearest nearest = { .wanted = search->name };
	struct module *home = NULL;
	enum cond_result result;
	char *advice = NULL;

	if (lookup->compared)
		offer_enumerators(lookup->compared, &nearest);
	for_each_module(module, lookup->target) {
		const char *before = nearest.best;

		if (advice || errors_are_quiet() || !searches(search, module))
			continue;
		/* The name may be right, and its scope or file wrong. */
		advice = describe(module, search->name, lookup->variable->file);
		nearest_offer_table(&nearest, debug_index(module, INDEX_GLOBALS));
		nearest_offer_table(&nearest, debug_index(module, INDEX_LOCALS));
		home = nearest.best != before ? module : home;
	}
	if (!advice && home)
		advice = describe(home, nearest.best, false);
	nearest.best = advice ?: nearest.best;
	result = refuse_unknown(lookup, lookup->compared ? "variable or enumerator" : "variable",
				&nearest);
	free(advice);
	return result;
}

static enum cond_result refuse_missing(const struct search *search)
{
	const struct lookup *lookup = search->lookup;
	const struct variable *variable = lookup->variable;
	struct module *home = lookup->module ?: lookup->target->modules;
	struct symbol symbol;

	for_each_module(module, lookup->target) {
		if (variable->file || !lookup_searches(lookup, module) ||
		    !module_symbol(module, variable->name, &symbol))
			continue;
		return refuse(lookup->syntax, variable->name_span,
			      "%s has no debug information for '%s'; build it with -g, install its debug package, or give the type, as in s%u@%s",
			      module->path, variable->name,
			      symbol.size == 1 || symbol.size == 2 || symbol.size == 8 ?
			      8 * (unsigned int)symbol.size : 32, variable->name);
	}
	if (lookup_awaits_libraries(lookup))
		return COND_WAIT;
	if (!debug_open(home))
		return refuse(lookup->syntax, variable->name_span,
			      "no variable '%s' in %s, which has no debug information; build it with -g, install its debug package, or run 'varwatch resolve' on the unstripped file",
			      variable->name, home->path);
	return suggest(search);
}

enum cond_result lookup_name(struct lookup *lookup)
{
	struct search search = { .lookup = lookup, .name = last_component(lookup->variable->name) };
	enum cond_result result = COND_OK;

	search_modules(&search, INDEX_GLOBALS, false);
	if (!search.count)
		search_modules(&search, INDEX_GLOBALS, true);
	if (!search.count)
		search_modules(&search, INDEX_LOCALS, false);

	if (!search.count)
		result = refuse_missing(&search);
	else if (search.count > 1)
		result = refuse_ambiguous(&search);
	else if (!search.found->storage && dwarf_hasattr(&search.found->die, DW_AT_declaration))
		result = refuse_unknown(lookup, "definition of", &(struct nearest){});
	lookup->definition = search.found;
	return result;
}
