// SPDX-License-Identifier: GPL-2.0
/* Finding modules and ELF symbols, and with them the place of a raw variable. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "lookup.h"

/* The symbols that a raw variable could mean. */
struct matches {
	struct module *module;		/* of the first */
	struct symbol symbol;
	unsigned int count;
	unsigned int enough;		/* if not 0, stop at that many */
	char *list;
};

static enum cond_result refuse_unreadable(const struct module *module)
{
	if (module->error == -EAGAIN || !process_is_running(module->target))
		return program_wait(module->target, "%s is not loaded yet", module->name);
	if (module->error == -ESTALE || module->error == -ENOENT)
		return fail_with(COND_FAILED,
				 "%s was replaced or removed after the process loaded it; %s",
				 module->path, "run as root to read the loaded copy");
	return fail_with(COND_FAILED, "cannot read %s: %s", module->path, strerror(-module->error));
}

static bool has_build_id(struct module *module, const char *id)
{
	return !id || (module_open(module) && !strncasecmp(id, module->image.build_id, strlen(id)));
}

/* Of the modules that a name fits, set *@chosen to the one that has the variable's build ID. */
static enum cond_result choose_module(struct lookup *lookup, struct module **found, size_t count,
				      struct module **chosen)
{
	enum cond_result result = COND_OK;
	unsigned int fitting = 0;
	char *list = NULL;

	*chosen = count ? found[0] : NULL;
	for (size_t i = 0; count > 1 && i < count; i++) {
		struct module *module = found[i];

		if (!has_build_id(module, lookup->variable->build_id))
			continue;
		*chosen = module;
		if (fitting++ >= MAX_LISTED)
			continue;
		append(&list, "%s\"%s\"", list ? ", " : "", module->path);
		if (module_open(module) && *module->image.build_id)
			append(&list, "~%.*s", SHOWN_BUILD_ID_DIGITS, module->image.build_id);
	}
	if (fitting > 1)
		result = refuse(lookup->syntax, lookup->variable->span,
				"%u libraries have that name; write one of %s", fitting, list);
	free(list);
	return result;
}

/* Set @lookup->module to the one called @name. */
enum cond_result lookup_module(struct lookup *lookup, const char *name)
{
	const struct variable *variable = lookup->variable;
	struct program *target = lookup->target;
	struct module **found, *module;
	size_t count = program_find_modules(target, name, &found);
	enum cond_result result = choose_module(lookup, found, count, &module);

	free(found);
	if (result)
		return result;
	if (!module && (target->proc || target->lenient))
		return program_wait(target, "%s is not loaded yet", name);
	module = module ?: program_add_library(target->modules, name);
	if (!module)
		return refuse(lookup->syntax, variable->span,
			      "cannot find %s; give its path, or the --sysroot that holds it",
			      name);
	if (!module_open(module))
		return refuse_unreadable(module);
	if (!has_build_id(module, variable->build_id))
		return refuse(lookup->syntax, variable->span,
			      "this was resolved for another build: the build ID of %s is %s; run 'varwatch resolve' on that build",
			      module->path,
			      *module->image.build_id ? module->image.build_id : "missing");
	lookup->module = module;
	return COND_OK;
}

static bool is_module_name(struct program *target, const char *name)
{
	struct module **found;
	size_t count = program_find_modules(target, name, &found);

	free(found);
	return count;
}

/* Whether to look in @module, which is then open. */
bool lookup_searches(const struct lookup *lookup, struct module *module)
{
	if (lookup->module)
		return module == lookup->module;
	return module_open(module) && module_is_loaded(module);
}

/* Whether a name that was not found may be in a library that is yet to come, or to return. */
bool lookup_awaits_libraries(const struct lookup *lookup)
{
	struct program *target = lookup->target;
	bool more = target->proc ? !process_is_running(target) :
		    target->lenient && (target->missing || getenv("LD_PRELOAD"));

	if (target->library_left && !lookup->module)
		return program_wait(target, "no library that is loaded has '%s'",
				    lookup->variable->name);
	return more && !lookup->module && program_wait(target, "the program is still being loaded");
}

enum cond_result refuse_unknown(struct lookup *lookup, const char *kind, struct nearest *nearest)
{
	const struct variable *variable = lookup->variable;
	struct program *target = lookup->target;
	char *advice = NULL;

	if (lookup_awaits_libraries(lookup))
		return COND_WAIT;
	if (nearest->best) {
		append(&advice, "did you mean '%s'?", nearest->best);
	} else if (lookup->module || variable->file) {
		append(&advice, "check the spelling");
	} else if (target->missing) {
		append(&advice, "its library %s was not found, so give --sysroot", target->missing);
	} else {
		for_each_module(module, target)
			if (module->error && module->error != -ENOEXEC && !advice)
				append(&advice, "%s could not be searched; ", module->path);
		append(&advice, "for one in a library that is loaded later, write LIBRARY.so:%s",
		       variable->name);
	}
	refuse(lookup->syntax, variable->name_span, "no %s '%s' in %s%s%s; %s", kind,
	       variable->name, variable->file ?: "", variable->file ? " of " : "",
	       (lookup->module ?: target->modules)->path, advice);
	free(advice);
	return COND_BAD;
}

static void match_in_image(struct matches *matches, struct module *module, struct image *image,
			   const char *file, const char *name)
{
	struct symbol symbol;

	table_for_each_match(entry, image_variables(image), name) {
		const char *its_file;

		if (matches->enough && matches->count == matches->enough)
			return;
		image_symbol(image, entry, &symbol);
		/* An exported symbol is in two tables. */
		if (matches->module == module && matches->symbol.value == symbol.value)
			continue;
		its_file = image_symbol_file(image, entry);
		if (file && !file_matches(file, its_file))
			continue;
		if (!matches->count++) {
			matches->module = module;
			matches->symbol = symbol;
		}
		if (matches->count > MAX_LISTED)
			continue;
		append(&matches->list, "%s%s", matches->count > 1 ? ", " : "",
		       module_is_program(module) ? "exe" : module->name);
		if (*its_file)
			append(&matches->list, ":'%s'::%s", its_file, name);
		else
			append(&matches->list, "%s+0x%" PRIx64, symbol.thread_local ? "+tls" : "",
			       symbol.value);
	}
}

static void match_in_module(struct matches *matches, struct module *module, const char *file,
			    const char *name, bool thorough)
{
	unsigned int before = matches->count;

	match_in_image(matches, module, &module->image, file, name);
	if (!WITH_DWARF || !thorough || matches->count != before)
		return;
	(void)debug_open(module);
	if (module->debug_image.data)
		match_in_image(matches, module, &module->debug_image, file, name);
}

/* How many variables of @module have the symbol @name, up to 2; *@symbol is the first. */
unsigned int module_symbol(struct module *module, const char *name, struct symbol *symbol)
{
	struct matches matches = { .enough = 2 };

	/* Opening a debug file is slow, so only one that is open is searched. */
	match_in_module(&matches, module, NULL, name, module->debug);
	free(matches.list);
	*symbol = matches.symbol;
	return matches.count;
}

void place_at_symbol(struct place *place, struct module *module, const struct symbol *symbol)
{
	place->module = module;
	place->thread_local = symbol->thread_local;
	place->offsets[0] += symbol->value;
}

/* How many bytes are read at offsets[0]. */
static unsigned int first_read(const struct place *place)
{
	return place->nr_pointers ? place->module->image.word : type_size(place->type);
}

static bool in_range(uint64_t start, uint64_t size, uint64_t offset, unsigned int bytes)
{
	return offset >= start && size >= bytes && offset - start <= size - bytes;
}

static enum cond_result place_in_module(struct lookup *lookup)
{
	struct place *place = &lookup->place;
	const struct image *image = &lookup->module->image;
	struct segment segment;

	place->module = lookup->module;
	if (place->thread_local) {
		if (image_segment(image, PT_TLS, &segment) &&
		    in_range(0, segment.size, place->offsets[0], first_read(place)))
			return COND_OK;
	} else {
		/* Below a fixed-address program, the number can only count from its start. */
		if (image_segment(image, PT_LOAD, &segment) && place->offsets[0] < segment.address)
			place->offsets[0] += segment.address;
		for (unsigned int i = 0; image_next_segment(image, PT_LOAD, &i, &segment);)
			if (in_range(segment.address, segment.size, place->offsets[0],
				     first_read(place)))
				return COND_OK;
	}
	return refuse(lookup->syntax, lookup->variable->span,
		      "%s has no variable at this offset; give the address that nm prints",
		      lookup->module->path);
}

static void match_symbols(struct lookup *lookup, struct matches *matches)
{
	const struct variable *variable = lookup->variable;

	for_each_module(module, lookup->target) {
		bool chosen = lookup->module || module_is_program(module);

		if (lookup_searches(lookup, module))
			match_in_module(matches, module, variable->file, variable->name, chosen);
		/* The program's own variable hides those of its libraries. */
		if (chosen && matches->count)
			return;
		program_list_libraries(lookup->target);
	}
}

/*
 * The end of a message that offers a raw form of a named variable, or "" unless
 * one symbol is all of it. @known, if not NULL, is where the variable is.
 */
char *advise_raw(struct lookup *lookup, const struct place *known)
{
	const struct variable *variable = lookup->variable;
	struct matches matches = {};
	uint64_t size;

	if (!variable->nr_steps)
		match_symbols(lookup, &matches);
	free(matches.list);
	size = matches.symbol.size;
	if (matches.count != 1 || !size || size > 8 || size & (size - 1) ||
	    (known && (known->module != matches.module ||
		       known->offsets[0] != matches.symbol.value)))
		return xstrdup("");
	return xasprintf(", or give the type, as in s%u@%.*s if it is a signed integer",
			 8 * (unsigned int)size, span_length(variable->span), variable->span.start);
}

static enum cond_result refuse_unknown_symbol(struct lookup *lookup)
{
	struct nearest nearest = { .wanted = lookup->variable->name };

	for_each_module(module, lookup->target)
		if (!errors_are_quiet() && lookup_searches(lookup, module))
			nearest_offer_table(&nearest, image_variables(&module->image));
	return refuse_unknown(lookup, "symbol", &nearest);
}

static enum cond_result place_at_match(struct lookup *lookup, const struct matches *matches)
{
	const struct variable *variable = lookup->variable;
	const struct symbol *symbol = &matches->symbol;
	struct place *place = &lookup->place;
	bool fits;

	place->module = matches->module;
	fits = matches->count &&
	       (!symbol->size || in_range(0, symbol->size, place->offsets[0], first_read(place)));
	/* In u32@server+0x4040, server may be the name of the program. */
	if (!fits && variable->has_offset && !variable->module && !variable->file &&
	    is_module_name(lookup->target, variable->name))
		return lookup_module(lookup, variable->name) ?: place_in_module(lookup);

	if (!matches->count)
		return refuse_unknown_symbol(lookup);
	if (matches->count > 1)
		return refuse(lookup->syntax, variable->name_span,
			      "'%s' is ambiguous: %u variables have that name; write one of %s%s",
			      variable->name, matches->count, matches->list,
			      matches->count > MAX_LISTED ? ", ..." : "");
	if (!fits)
		return refuse(lookup->syntax, variable->span,
			      "this reaches past the end of '%s', which has %" PRIu64 " bytes",
			      variable->name, symbol->size);
	place_at_symbol(place, matches->module, symbol);
	return COND_OK;
}

enum cond_result lookup_raw(struct lookup *lookup)
{
	struct matches matches = {};
	enum cond_result result;

	lookup->place = lookup->variable->raw;
	if (!lookup->variable->name)
		return lookup->module ? place_in_module(lookup) : COND_OK;
	match_symbols(lookup, &matches);
	result = place_at_match(lookup, &matches);
	free(matches.list);
	return result;
}
