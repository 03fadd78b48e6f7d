// SPDX-License-Identifier: GPL-2.0
/*
 * Which variable a name means. The program's variables hide those of its
 * libraries, and variables outside functions hide those inside. Whatever else
 * shares a name is ambiguous, and is never guessed at.
 */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/path.h"
#include "dwarf_walk.h"

struct search {
	struct lookup *lookup;
	const char *wanted;
	char *name;			/* the same, without its scopes and template arguments */
	struct definition *found;
	char **names;			/* of those, with their scopes, if they are to be listed */
	size_t count;
	enum match match;		/* of all that were found */
};

/* The statics of these have everyday names, and must not stand in for a mistyped one. */
static bool is_runtime(const struct module *module)
{
	return is_runtime_library(module->name) && !module_is_program(module);
}

static bool should_search(const struct search *search, struct module *module)
{
	const struct lookup *lookup = search->lookup;
	struct symbol symbol;

	if (!lookup_searches(lookup, module))
		return false;
	return lookup->module || lookup->variable->file || !is_runtime(module) ||
	       (module_symbol(module, search->name, &symbol) && symbol.exported);
}

static unsigned int find_static(struct module *module, Dwarf_Die *die, const char *name,
				struct symbol *symbol)
{
	struct image *image = module_symbols(module);
	unsigned int count = module_symbol(module, name, symbol);

	if (!count || !symbol->thread_local)
		return count;
	/* On arm64 only its symbol places a thread-local, so another file's must not count. */
	count = 0;
	table_for_each_match(entry, image_variables(image), name) {
		struct symbol candidate;

		image_symbol(image, entry, &candidate);
		if (candidate.global || !die_may_be_from(die, image_symbol_file(image, entry)))
			continue;
		*symbol = candidate;
		count++;
	}
	return count;
}

/* The one symbol that stands for @die in @module. */
static bool find_symbol(struct module *module, Dwarf_Die *die, struct symbol *symbol)
{
	const char *name = die_linkage_name(die) ?: dwarf_diename(die);
	unsigned int count;

	if (die_flag(die, DW_AT_external))
		return module_symbol(module, name, symbol) == 1;
	count = find_static(module, die, name, symbol);
	/* A C++ static has a mangled name that gcc does not record. */
	if (!count) {
		char *mangled = xasprintf("_ZL%zu%s", strlen(name), name);

		count = find_static(module, die, mangled, symbol);
		free(mangled);
	}
	return count == 1 && !symbol->global;
}

void locate_definition(struct definition *definition)
{
	struct module *module = definition->module;
	Dwarf_Die *die = &definition->die;
	struct symbol symbol;

	definition->storage = die_storage(module, die, &definition->base);
	/* On arm64, compilers give a thread-local variable no location. */
	if (definition->storage || dwarf_hasattr(die, DW_AT_location) ||
	    !find_symbol(module, die, &symbol) || !symbol.thread_local)
		return;
	definition->storage = STORAGE_WHOLE;
	definition->base = (struct place){};
	place_at_symbol(&definition->base, module, &symbol);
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

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Add @key, which is on the heap, to a set. False if it was there. */
static bool remember(void **set, char *key)
{
	bool added = *(char **)allocated(tsearch(key, set, compare_keys)) == key;

	if (!added)
		free(key);
	return added;
}

/* The same for two definitions that the loader has bound to one. */
static char *storage_key(struct definition *definition)
{
	const struct place *base = &definition->base;
	struct module *module = base->module;
	uint64_t offset = base->offsets[0], address;

	if (!module->target->proc || base->thread_local || !module_copies(module) ||
	    !module_is_relocated(module, module->biases[0]))
		return xasprintf("%p %d %" PRIx64, module, base->thread_local, offset);
	address = module->biases[0] + offset;
	if (!module_is_program(module) && die_flag(&definition->die, DW_AT_external))
		got_address(module, module->biases[0], got_find(module, offset), offset, &address);
	return xasprintf("%" PRIx64, address);
}

/* Remember where @die was written. False if another was written there. */
static bool remember_source(void **set, Dwarf_Die *die)
{
	bool added = remember(set, xasprintf("%s:%d", die_decl_file(die), die_decl_line(die)));

	if (die_flag(die, DW_AT_external))
		added &= remember(set, xasprintf("extern %s", die_linkage_name(die) ?: ""));
	return added;
}

/* One variable is described many times if it is in a header, or after link-time optimisation. */
static void remove_repeats(struct search *search)
{
	struct definition *all = search->found;
	size_t count = search->count;
	void *seen = NULL;
	bool dropped = false;

	if (count < 2)
		return;
	search->found = xcalloc(count, sizeof(*all));
	search->count = 0;
	for (size_t i = 0; i < count; i++) {
		dropped |= !all[i].storage;
		if (all[i].storage && remember(&seen, storage_key(&all[i])))
			search->found[search->count++] = all[i];
	}
	/* One that has no storage is known only by its source, which is slow to read. */
	for (size_t i = 0; dropped && i < count; i++)
		if (all[i].storage)
			remember_source(&seen, &all[i].die);
	for (size_t i = 0; i < count; i++)
		if (!all[i].storage && remember_source(&seen, &all[i].die))
			search->found[search->count++] = all[i];
	tdestroy(seen, free);
	free(all);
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
		match = die_match_name(die, search->wanted);
		if (!match || match < search->match)
			continue;
		if (match > search->match)
			search->count = 0;
		search->match = match;
		if (declarations)
			locate_by_symbol(search, &definition);
		else
			locate_definition(&definition);
		xpush(search->found, search->count, definition);
		/* Every file that includes the header has the same declaration. */
		if (declarations && match == MATCH_EXACT)
			return;
	}
}

static void search_modules(struct search *search, enum index_kind kind, bool declarations)
{
	struct program *target = search->lookup->target;
	struct symbol symbol;

	for_each_module(module, target) {
		if (should_search(search, module))
			search_module(search, module, kind, declarations);
		if (!module_is_program(module))
			continue;
		if (search->count)
			return;
		program_list_libraries(target);
		/* The program's own variable hides the others even if it has no type. */
		if (!search->lookup->module && !search->lookup->variable->file &&
		    module_symbol(module, search->name, &symbol) && !symbol.exported)
			return;
	}
}

static struct search new_search(struct lookup *lookup, const char *wanted)
{
	const char *last = last_component(wanted);

	return (struct search){ lookup, wanted, .name = xstrndup(last, strcspn(last, "<")) };
}

bool is_variable_name(const struct lookup *left, const struct variable *name)
{
	struct lookup lookup = { .variable = name, .target = left->target };
	struct search search = new_search(&lookup, name->name);

	search_modules(&search, INDEX_GLOBALS, false);
	free(search.found);
	free(search.name);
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
			char *other;

			/* Neighbours are mostly of one unit. */
			if (i && search->found[i].die.cu == search->found[i - 1].die.cu &&
			    !dwarf_hasattr(&search->found[i].die, DW_AT_abstract_origin))
				continue;
			other = die_unit_path(&search->found[i].die);
			matches += strcmp(other, path) && file_matches(start + 1, other);
			free(other);
		}
	} while (matches);
	file = xstrdup(start ? start + 1 : path);
	free(path);
	return file;
}

/* Whether 'WHERE'::NAME, in its module, fits none of those found but @definition. */
static bool is_unambiguous(const struct search *search, const struct definition *definition,
			   const char *where, const char *name)
{
	for (size_t i = 0; i < search->count; i++) {
		struct definition *other = &search->found[i];

		if (other != definition && other->module == definition->module &&
		    !strcmp(search->names[i], name) && die_is_in_file(&other->die, where))
			return false;
	}
	return true;
}

/* Append a way to write @definition alone: with its file, its line too, or its address. */
static void append_choice(char **list, const struct search *search, struct definition *definition)
{
	const struct module *module = definition->module;
	char *where = distinct_file(search, definition);
	const char *name = search->names[definition - search->found];
	bool named = is_unambiguous(search, definition, where, name);

	if (!named) {
		append(&where, ":%d", die_decl_line(&definition->die));
		named = is_unambiguous(search, definition, where, name);
	}
	if (!named && definition->storage == STORAGE_WHOLE)
		append(list, "%s%s+0x%" PRIx64 " in raw form",
		       module_is_program(module) ? "exe" : module->name,
		       definition->base.thread_local ? "+tls" : "", definition->base.offsets[0]);
	else if (module_is_program(module))
		append(list, "'%s'::%s", where, name);
	else
		append(list, "%s:'%s'::%s", module->name, where, name);
	append(list, "%s", definition->storage ? "" : " (optimised away)");
	free(where);
}

static enum cond_result refuse_ambiguous(struct search *search)
{
	const struct variable *variable = search->lookup->variable;
	char *list = NULL;

	search->names = xcalloc(search->count, sizeof(*search->names));
	for (size_t i = 0; i < search->count; i++)
		search->names[i] = die_scoped_name(&search->found[i].die);
	for (size_t i = 0; i < search->count && i < MAX_LISTED; i++) {
		append(&list, "%s", i ? ", " : "");
		append_choice(&list, search, &search->found[i]);
	}
	refuse(search->lookup->syntax, variable->name_span,
	       "'%s' is ambiguous: %zu variables have that name; write one of %s%s", variable->name,
	       search->count, list, search->count > MAX_LISTED ? ", ..." : "");
	for (size_t i = 0; i < search->count; i++)
		free(search->names[i]);
	free(search->names);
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
			text = xasprintf("'%s'::%s", base_name(path), scoped);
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

		if (advice || errors_are_quiet() || !should_search(search, module))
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
	struct lookup *lookup = search->lookup;
	const struct variable *variable = lookup->variable;
	struct module *home = lookup->module ?: lookup->target->modules;
	struct symbol symbol;
	char *advice;

	for_each_module(module, lookup->target) {
		if (variable->file || !lookup_searches(lookup, module) ||
		    !module_symbol(module, variable->name, &symbol))
			continue;
		advice = advise_raw(lookup, NULL);
		refuse(lookup->syntax, variable->name_span,
		       "%s has no debug information for '%s'; %s%s", module->path, variable->name,
		       debug_problem(module) ?: "build it with -g, or install its debug package",
		       advice);
		free(advice);
		return COND_BAD;
	}
	if (lookup_awaits_libraries(lookup))
		return COND_WAIT;
	if (debug_problem(home))
		return refuse(lookup->syntax, variable->name_span, "cannot find '%s' in %s: %s",
			      variable->name, home->path, debug_problem(home));
	if (!debug_open(home))
		return refuse(lookup->syntax, variable->name_span,
			      "no variable '%s' in %s, which has no debug information; build it with -g, install its debug package, or run 'varwatch resolve' on the unstripped file",
			      variable->name, home->path);
	return suggest(search);
}

static void search_everywhere(struct search *search)
{
	search_modules(search, INDEX_GLOBALS, false);
	if (!search->count)
		search_modules(search, INDEX_GLOBALS, true);
	if (!search->count)
		search_modules(search, INDEX_LOCALS, false);
}

/* If nothing has been found, tries the name @other, which it frees. Returns whether that helped. */
static bool search_again(struct search *search, char *other)
{
	struct search second;

	if (other && !search->count) {
		second = new_search(search->lookup, other);
		search_everywhere(&second);
		free(second.name);
		free(search->found);
		search->found = second.found;
		search->count = second.count;
	}
	free(other);
	return other && search->count;
}

static void search_other_spellings(struct search *search)
{
	struct lookup *lookup = search->lookup;
	const struct variable *variable = lookup->variable;

	if (strchr(variable->name, ':') || strchr(variable->name, '<'))
		search_again(search, expand_aliases(lookup, variable->name));
	if (!search->count && !strncmp(variable->name, "crate::", 7))
		search_again(search, xstrdup(variable->name + 7));
	if (search->count || !variable->nr_steps || variable->steps->kind != STEP_MEMBER)
		return;
	/* In Go, and there alone, a dot also follows a package. */
	if (search_again(search, xasprintf("%s::%s", variable->name, variable->steps->name)) &&
	    die_language(&search->found->die) == DW_LANG_Go)
		lookup->first_step = 1;
	else
		search->count = 0;
}

enum cond_result lookup_name(struct lookup *lookup)
{
	struct search search = new_search(lookup, lookup->variable->name);
	enum cond_result result = COND_OK;

	search_everywhere(&search);
	if (!search.count)
		search_other_spellings(&search);
	remove_repeats(&search);

	if (!search.count)
		result = refuse_missing(&search);
	else if (search.count > 1)
		result = refuse_ambiguous(&search);
	else if (!search.found->storage && dwarf_hasattr(&search.found->die, DW_AT_declaration))
		result = refuse_unknown(lookup, "definition of", &(struct nearest){});
	lookup->definition = search.found;
	free(search.name);
	return result;
}
