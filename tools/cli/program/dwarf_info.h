/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that read debug information share. */
#ifndef VARWATCH_PROGRAM_DWARF_INFO_H
#define VARWATCH_PROGRAM_DWARF_INFO_H

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "base/place.h"
#include "module.h"

/* No honest scopes or types nest deeper, and a damaged file's may loop. */
#define MAX_DEPTH	64

/* Each costs a pass over the debug information, so is made when first needed. */
enum index_kind {
	INDEX_GLOBALS,		/* variables outside functions, and their declarations */
	INDEX_LOCALS,		/* the static variables of functions */
	INDEX_TYPES,		/* complete structs, classes and unions */
	INDEX_ENUMERATORS,
	INDEX_ALIASES,		/* typedefs, and other names for namespaces */
	NR_INDEXES
};

enum storage {
	STORAGE_NONE,		/* a declaration, or optimised away */
	STORAGE_WHOLE,
	STORAGE_PIECES,		/* the compiler split it up */
};

struct definition {
	struct module *module;	/* whose debug information describes it */
	Dwarf_Die die;
	enum storage storage;
	struct place base;	/* of its first byte, or its first piece */
	Dwarf_Die type;		/* of the part that was placed last */
};

#define for_each_child(child, parent)						\
	for (int more_ = dwarf_child(parent, child); !more_; more_ = dwarf_siblingof(child, child))

/* The file that has all of a module's symbols, once its debug information is open. */
static inline struct image *module_symbols(struct module *module)
{
	return module->debug_image.data ? &module->debug_image : &module->image;
}

/* dwarf_index.c */
extern unsigned int debug_generation;	/* changes when a file is opened or closed */
/* NULL if it has none */
Dwarf *debug_dwarf(struct module *module);
const struct table *debug_index(struct module *module, enum index_kind kind);
void debug_entry_die(struct module *module, const struct table_entry *entry, Dwarf_Die *die);
/* Why some of its debug information cannot be read, or NULL */
const char *debug_problem(struct module *module);

/* dwarf_problem.c. The caller frees the first, which is NULL if there is none. */
char *find_debug_problem(const char *path, Dwfl_Module *module);
/* Opens the symbols of .gnu_debugdata, if the file has that. */
void open_mini_debug_info(Dwfl_Module *module, struct image *image);

/* dwarf_scope.c */
enum match {
	MATCH_NONE,
	MATCH_INNER,		/* the name leaves out outer scopes */
	MATCH_EXACT,
};

bool die_reference(Dwarf_Die *die, unsigned int attribute, Dwarf_Die *result);
bool die_number(Dwarf_Die *die, unsigned int attribute, Dwarf_Word *value);
bool die_bare_type(Dwarf_Die *die, Dwarf_Die *type);
const char *die_linkage_name(Dwarf_Die *die);
int die_decl_line(Dwarf_Die *die);
bool die_flag(Dwarf_Die *die, unsigned int attribute);
bool die_parent(Dwarf_Die *die, Dwarf_Die *parent);
void die_forget_parents(void);	/* before a file is closed */
char *die_scoped_name(Dwarf_Die *die);
enum match die_match_name(Dwarf_Die *die, const char *name);
bool die_is_in_file(Dwarf_Die *die, const char *where);
bool die_may_be_from(Dwarf_Die *die, const char *file);
const char *die_decl_file(Dwarf_Die *die);
char *die_unit_path(Dwarf_Die *die);
/* DW_LANG_* */
int die_language(Dwarf_Die *die);
/* The name that it is indexed under, or NULL */
const char *die_short_name(Dwarf_Die *die);

/* dwarf_spelling.c */
const char *last_component(const char *name);
size_t word_length(const char *text);
/* One text for all spellings of the same name, which the caller frees */
char *canonical_name(const char *name);
enum match match_names(const char *full, const char *wanted);

/* dwarf_location.c */
enum storage die_storage(struct module *module, Dwarf_Die *die, struct place *base);
bool place_in_piece(struct definition *definition, uint64_t offset, uint64_t size,
		    struct place *place);

#endif
