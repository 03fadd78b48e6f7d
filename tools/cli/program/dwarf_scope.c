// SPDX-License-Identifier: GPL-2.0
/* Where a debugging information entry was declared: its scopes and its file. */
#include <search.h>
#include <string.h>

#include "base/path.h"
#include "dwarf_info.h"
#include "dwarf_search.h"

/* DWARF has no link to a parent. Keeping these makes many lookups in one scope cost one walk. */
struct family {
	void *parent;
	void **children;
	size_t count;
};

static void *families;

bool die_reference(Dwarf_Die *die, unsigned int attribute, Dwarf_Die *result)
{
	Dwarf_Attribute attr;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &attr), result);
}

bool die_number(Dwarf_Die *die, unsigned int attribute, Dwarf_Word *value)
{
	Dwarf_Attribute attr;

	return !dwarf_formudata(dwarf_attr_integrate(die, attribute, &attr), value);
}

/* The type of @die, without typedefs and qualifiers. False for void. */
bool die_bare_type(Dwarf_Die *die, Dwarf_Die *type)
{
	if (!die_reference(die, DW_AT_type, type) || dwarf_peel_type(type, type))
		return false;
	die_reference(type, DW_AT_signature, type);
	return true;
}

const char *die_linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr) ?:
				dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attr));
}

int die_decl_line(Dwarf_Die *die)
{
	int line = 0;

	dwarf_decl_line(die, &line);
	return line;
}

bool die_flag(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute attr;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, attribute, &attr), &flag) && flag;
}

/* A definition may stand far from the declaration that it completes. */
static Dwarf_Die first_declaration(Dwarf_Die *die)
{
	Dwarf_Die declaration = *die;
	Dwarf_Attribute attr;

	for (int depth = 0; depth < MAX_DEPTH; depth++)
		if (!dwarf_formref_die(dwarf_attr(&declaration, DW_AT_abstract_origin, &attr) ?:
				       dwarf_attr(&declaration, DW_AT_specification, &attr),
				       &declaration))
			break;
	return declaration;
}

static int compare_families(const void *a, const void *b)
{
	const struct family *first = a, *second = b;

	return (first->parent > second->parent) - (first->parent < second->parent);
}

static void free_family(void *family)
{
	free(((struct family *)family)->children);
	free(family);
}

void die_forget_parents(void)
{
	tdestroy(families, free_family);
	families = NULL;
}

static const struct family *get_family(Dwarf_Die *parent)
{
	struct family key = { .parent = parent->addr }, *family;
	struct family **known = tfind(&key, &families, compare_families);
	Dwarf_Die child;

	if (known)
		return *known;
	family = xcalloc(1, sizeof(*family));
	family->parent = parent->addr;
	for_each_child(&child, parent) {
		xpush(family->children, family->count, child.addr);
	}
	allocated(tsearch(family, &families, compare_families));
	return family;
}

/* Entries lie in the order of a depth-first walk, so @die is under the last child not past it. */
bool die_parent(Dwarf_Die *die, Dwarf_Die *parent)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(die->cu);
	bool more = dwarf_diecu(die, parent, NULL, NULL);

	for (int depth = 0; more && depth < MAX_DEPTH; depth++) {
		const struct family *family = get_family(parent);
		size_t low = 0, high = family->count;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (family->children[middle] <= die->addr)
				low = middle + 1;
			else
				high = middle;
		}
		if (low && family->children[low - 1] == die->addr)
			return true;
		more = low && dwarf_die_addr_die(dwarf, family->children[low - 1], parent);
	}
	return false;
}

int die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

/* Rust has scopes such as {impl#0}, which nobody writes. */
static bool names_a_scope(Dwarf_Die *die, bool with_inline)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_compile_unit:
	case DW_TAG_partial_unit:
	case DW_TAG_type_unit:
		return false;
	case DW_TAG_namespace:
		return dwarf_diename(die) && *dwarf_diename(die) != '{' &&
		       (with_inline || !die_flag(die, DW_AT_export_symbols));
	case DW_TAG_enumeration_type:
		return die_flag(die, DW_AT_enum_class);
	}
	return dwarf_diename(die);
}

/* thread_local!() keeps the value in a scope that has the variable's name. */
static bool is_rust_thread_local(Dwarf_Die *die, const char *name)
{
	return (!strcmp(name, "VAL") || !strcmp(name, "__RUST_STD_INTERNAL_VAL")) &&
	       strstr(die_linkage_name(die) ?: "", "closure");
}

const char *die_short_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	Dwarf_Die inner = *die, scope;

	if (!name || dwarf_tag(die) != DW_TAG_variable)
		return name;
	/* Go's begin with the package. */
	if (strchr(name, '.'))
		return strrchr(name, '.') + 1;
	for (int depth = 0; depth < MAX_DEPTH && is_rust_thread_local(die, name) &&
	     die_parent(&inner, &scope); depth++, inner = scope)
		if (names_a_scope(&scope, true))
			return dwarf_diename(&scope);
	return name;
}

/* Only its symbol tells one instance of a variable template from another. */
static char *own_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: "", *symbol = die_linkage_name(die) ?: "";
	char *text, *whole;

	if (dwarf_tag(die) != DW_TAG_variable)
		return xstrdup(name);
	if (strchr(name, '.') && die_language(die) == DW_LANG_Go) {
		for (text = xstrdup(""); *name; name++)
			append(&text, strchr("./", *name) ? "::" : "%c", *name);
		return text;
	}
	if (!strchr(symbol, 'I'))
		return xstrdup(name);
	whole = demangle(symbol);
	text = xstrdup(strchr(last_component(whole), '<') &&
		       !strncmp(last_component(whole), name, strlen(name)) ?
		       last_component(whole) : name);
	free(whole);
	return text;
}

static char *scoped_name(Dwarf_Die *die, bool with_inline)
{
	char *name = is_rust_thread_local(die, dwarf_diename(die) ?: "") ? NULL : own_name(die);
	Dwarf_Die inner = first_declaration(die), scope;

	for (int depth = 0; depth < MAX_DEPTH && die_parent(&inner, &scope); depth++) {
		/* A class that is kept in a type unit leaves a nameless stub. */
		if (!dwarf_diename(&scope))
			die_reference(&scope, DW_AT_signature, &scope);
		if (names_a_scope(&scope, with_inline)) {
			char *longer = xasprintf("%s%s%s", dwarf_diename(&scope), name ? "::" : "",
						 name ?: "");

			free(name);
			name = longer;
		}
		inner = first_declaration(&scope);
	}
	return name ?: own_name(die);
}

/* "net::Port::count", without anonymous and inline namespaces. */
char *die_scoped_name(Dwarf_Die *die)
{
	return scoped_name(die, false);
}

/* Frees @spelling. */
static enum match match_spelling(char *spelling, const char *wanted)
{
	char *full = canonical_name(spelling);
	const enum match match = match_names(full, wanted);

	free(full);
	free(spelling);
	return match;
}

/* Rust's symbols have the type of an impl block, which its debug information leaves out. */
enum match die_match_name(Dwarf_Die *die, const char *name)
{
	char *wanted = canonical_name(name);
	enum match match = match_spelling(scoped_name(die, false), wanted);

	if (!match && strchr(name, ':'))
		match = match_spelling(scoped_name(die, true), wanted);
	if (!match && strchr(name, ':') && die_language(die) == DW_LANG_Rust)
		match = match_spelling(demangle(die_linkage_name(die) ?: ""), wanted);
	free(wanted);
	return match;
}

/* As dwarf_decl_file(), which aborts on a split unit in elfutils 0.188. */
const char *die_decl_file(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attr), &index) ||
	    !dwarf_cu_die(attr.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return "";
	return dwarf_filesrc(files, index, NULL, NULL) ?: "";
}

/* The source file that was compiled to give @die. */
char *die_unit_path(Dwarf_Die *die)
{
	const char *name, *directory;
	Dwarf_Attribute attr;
	Dwarf_Die origin, unit;

	/* Link-time optimisation puts the definitions in a unit of its own. */
	if (!die_reference(die, DW_AT_abstract_origin, &origin))
		origin = *die;
	if (!dwarf_diecu(&origin, &unit, NULL, NULL))
		return xstrdup("");
	name = dwarf_diename(&unit) ?: die_decl_file(die);
	directory = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attr));
	while (!strncmp(name, "./", 2))
		name += 2;
	return *name == '/' || !directory ? xstrdup(name) : xasprintf("%s/%s", directory, name);
}

/* @where is "FILE" or "FILE:LINE". */
bool die_is_in_file(Dwarf_Die *die, const char *where)
{
	const char *colon = strrchr(where, ':');
	bool has_line = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")], found;
	char *file, *unit;

	if (has_line && strtol(colon + 1, NULL, 10) != die_decl_line(die))
		return false;
	file = has_line ? xstrndup(where, colon - where) : xstrdup(where);
	unit = die_unit_path(die);
	found = file_matches(file, unit) || file_matches(file, die_decl_file(die));
	free(unit);
	free(file);
	return found;
}

/* Whether @file, as the symbol table has it for a static, can be the one that gave @die. */
bool die_may_be_from(Dwarf_Die *die, const char *file)
{
	const char *suffix = strrchr(file, '.');
	char *unit = die_unit_path(die);
	/* After link-time optimisation, the symbol names no source file. */
	bool may = !suffix || !strcmp(suffix, ".o") || !strcmp(base_name(file), base_name(unit));

	free(unit);
	return may;
}
