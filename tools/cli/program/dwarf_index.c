// SPDX-License-Identifier: GPL-2.0
/*
 * Opening a module's debug information, and indexing it by name. An index reads
 * the tag of each entry outside types and functions, and little else.
 */
#include <fcntl.h>
#include <libgen.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "dwarf_info.h"
#include "dwarf_search.h"

struct debug_info {
	struct binary_files files;
	Dwarf *dwarf;		/* NULL if the module has none */
	struct table indexes[NR_INDEXES];
	char *problem;
	bool knows_problem;
};

unsigned int debug_generation;

/* The module's path from here: a debug link is looked for beside it. */
static char *local_path(const struct module *module)
{
	char *path = xasprintf("%s%s", module->target->root, module->path);
	char *directory = xstrdup(path);

	if (!module->target->proc || access(dirname(directory), F_OK)) {
		free(path);
		path = realpath(module->path, NULL) ?: xstrdup(module->path);
	}
	free(directory);
	return path;
}

static void load_debug_info(struct module *module, struct debug_info *debug)
{
	struct program *target = module->target;
	struct varwatch_mapping mapping = {
		.pid = target->pid, .start = module->code_start, .end = module->code_end,
	};
	const char *debug_file = NULL;
	char *path = local_path(module);
	Dwarf_Addr bias;

	target->search.live = target->proc;
	target->search.sysroot = !target->proc && *target->root ? target->root : NULL;
	find_debug_file(&target->search, fcntl(module->image.fd, F_DUPFD_CLOEXEC, 0), path,
			&mapping, &debug->files);
	free(path);
	if (!open_binary_files(&debug->files, &target->search, target->root))
		return;
	debug->dwarf = dwfl_module_getdwarf(debug->files.module, &bias);
	dwfl_module_info(debug->files.module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
	if (debug_file)
		image_open(&module->debug_image, debug_file);
	else if (!debug->dwarf)
		open_mini_debug_info(debug->files.module, &module->debug_image);
}

bool debug_open(struct module *module)
{
	if (!module->debug) {
		module->debug = xcalloc(1, sizeof(*module->debug));
		load_debug_info(module, module->debug);
		debug_generation++;
	}
	return module->debug->dwarf;
}

Dwarf *debug_dwarf(struct module *module)
{
	return debug_open(module) ? module->debug->dwarf : NULL;
}

const char *debug_problem(struct module *module)
{
	struct debug_info *debug;

	debug_open(module);
	debug = module->debug;
	if (!debug->knows_problem && debug->files.module)
		debug->problem = find_debug_problem(debug->files.code.path, debug->files.module);
	debug->knows_problem = true;
	return debug->problem;
}

void debug_close(struct module *module)
{
	struct debug_info *debug = module->debug;

	if (!debug)
		return;
	for (int kind = 0; kind < NR_INDEXES; kind++)
		table_free(&debug->indexes[kind]);
	image_close(&module->debug_image);
	die_forget_parents();
	debug_generation++;
	close_binary_files(&debug->files);
	free(debug->problem);
	free(debug);
}

struct indexer {
	struct module *module;
	enum index_kind kind;
	struct table *table;
	void *imported;		/* a tree of the units that were taken from a dwz file */
};

static void add_entry(const struct indexer *indexer, Dwarf_Die *die)
{
	const char *name = die_short_name(die);

	if (name)
		table_add(indexer->table, name, die->addr);
}

static int compare_addresses(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

/* dwz moves what several programs share into one file. Take each unit of ours, once. */
static bool import_unit(struct indexer *indexer, Dwarf_Die *die, Dwarf_Die *unit)
{
	return die_reference(die, DW_AT_import, unit) &&
	       dwarf_cu_getdwarf(unit->cu) != indexer->module->debug->dwarf &&
	       !tfind(unit->addr, &indexer->imported, compare_addresses) &&
	       allocated(tsearch(unit->addr, &indexer->imported, compare_addresses));
}

static void index_scope(struct indexer *indexer, Dwarf_Die *scope, bool in_function, int depth)
{
	enum index_kind kind = indexer->kind;
	struct place base;
	Dwarf_Die die, unit;

	if (depth > MAX_DEPTH)
		return;
	for_each_child(&die, scope) {
		bool wanted = false, descend = false;

		switch (dwarf_tag(&die)) {
		case DW_TAG_variable:
			wanted = !in_function ? kind == INDEX_GLOBALS :
				 die_storage(indexer->module, &die, &base) != STORAGE_NONE;
			break;
		case DW_TAG_imported_unit:
			if (import_unit(indexer, &die, &unit))
				index_scope(indexer, &unit, false, depth + 1);
			break;
		case DW_TAG_typedef:
		case DW_TAG_imported_declaration:
			wanted = kind == INDEX_ALIASES;
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
			descend = true;
			break;
		case DW_TAG_subprogram:
		case DW_TAG_lexical_block:
			if (kind == INDEX_LOCALS)
				index_scope(indexer, &die, true, depth + 1);
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			wanted = kind == INDEX_TYPES && !dwarf_hasattr(&die, DW_AT_declaration);
			descend = kind >= INDEX_TYPES;
			break;
		case DW_TAG_enumeration_type:
			descend = kind == INDEX_ENUMERATORS;
			break;
		case DW_TAG_enumerator:
			wanted = true;
			break;
		}
		if (wanted)
			add_entry(indexer, &die);
		if (descend)
			index_scope(indexer, &die, in_function, depth + 1);
	}
}

static void free_nothing(__attribute__((__unused__)) void *unit)
{
}

const struct table *debug_index(struct module *module, enum index_kind kind)
{
	bool present = debug_open(module);
	struct indexer indexer = { module, kind, &module->debug->indexes[kind], NULL };
	Dwarf_CU *unit = NULL;
	Dwarf_Die die, split;
	uint8_t type;

	if (indexer.table->buckets)
		return indexer.table;
	while (present &&
	       !dwarf_get_units(module->debug->dwarf, unit, &unit, NULL, &type, &die, &split))
		index_scope(&indexer, type == DW_UT_skeleton && split.addr ? &split : &die,
			    false, 0);
	tdestroy(indexer.imported, free_nothing);
	table_seal(indexer.table);
	return indexer.table;
}

void debug_entry_die(struct module *module, const struct table_entry *entry, Dwarf_Die *die)
{
	dwarf_die_addr_die(module->debug->dwarf, (void *)entry->value, die);
}
