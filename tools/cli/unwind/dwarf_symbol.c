// SPDX-License-Identifier: GPL-2.0
/* From an address to function, file and line, with the calls that were inlined there. */
#include <dwarf.h>
#include <search.h>
#include <string.h>

#include "base/util.h"
#include "binary.h"

#define MAX_NESTING	128

struct call {
	char *symbol;
	char *file;
	unsigned int line;
};

struct place {
	uint64_t address;
	bool lacks_dwo;
	size_t nr_calls;
	struct call calls[];	/* innermost first */
};

/* The functions whose code is at an address, outermost first */
struct scopes {
	const struct binary *binary;
	Dwarf_Die dies[MAX_NESTING];
	size_t nr;
};

char *symbol_name(Dwfl_Module *module, uint64_t address)
{
	const char *name;
	char *bare, *result;
	GElf_Sym symbol;
	GElf_Off offset;

	name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
	/* Arm marks the kinds of code with symbols such as $t, which name nothing. */
	if (!name || !*name || *name == '$' || (symbol.st_size && offset >= symbol.st_size))
		return NULL;
	/* Without the version, and the suffix of a compiler's clone: f.part.0 */
	bare = xstrndup(name, strcspn(name, "@"));
	if (strstr(bare, ".part.") || strstr(bare, ".isra.") || strstr(bare, ".constprop.") ||
	    strstr(bare, ".cold") || strstr(bare, ".lto_priv."))
		*strchr(bare, '.') = '\0';
	result = demangle(bare);
	free(bare);
	return result;
}

static char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr));

	if (!name || strncmp(name, "_Z", 2))
		name = dwarf_diename(die);
	return name ? demangle(name) : NULL;
}

static bool find_unit(struct binary *binary, uint64_t *address, Dwarf_Die *unit)
{
	Dwarf_Addr bias;
	Dwarf *dwarf = binary_dwarf(binary, &bias);
	Dwarf_CU *cu = NULL;

	if (!dwarf)
		return false;
	*address -= bias;
	if (dwarf_addrdie(dwarf, *address, unit) && has_live_code_at(binary, unit, *address))
		return true;
	/* That needs .debug_aranges, which clang does not write, and may find dropped code. */
	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL))
		if (has_live_code_at(binary, unit, *address))
			return true;
	return false;
}

/* dwarf_getscopes() gives up when an inlined function is from another unit, as with LTO. */
static bool find_scopes(Dwarf_Die *parent, uint64_t address, struct scopes *scopes, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);
		bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;

		/* What was inlined into a dropped function may be at any address. */
		if ((scopes->nr ? function || tag == DW_TAG_lexical_block :
				  tag == DW_TAG_subprogram) &&
		    has_live_code_at(scopes->binary, &die, address)) {
			if (function)
				scopes->dies[scopes->nr++] = die;
			find_scopes(&die, address, scopes, depth + 1);
			return true;
		}
		/* A lambda's code is described inside the function that spells it. */
		if (!scopes->nr && tag != DW_TAG_inlined_subroutine &&
		    find_scopes(&die, address, scopes, depth + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static void set_source(struct call *call, const char *file, unsigned int line)
{
	if (file && line) {
		call->file = xstrdup(file);
		call->line = line;
	}
}

static void set_call_site(struct call *call, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attr;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attr), &file) &&
	    !dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attr), &line) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		set_source(call, dwarf_filesrc(files, file, NULL, NULL), line);
}

/*
 * Under split DWARF the binary keeps a unit's lines and file names, and a .dwo file
 * its functions. Returns false if that is missing.
 */
static bool find_functions(struct binary *binary, Dwarf_Die *unit, uint64_t address,
			   struct scopes *scopes)
{
	Dwarf_Attribute attr;
	const char *name;
	Dwarf_Die split;
	uint8_t type;

	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton) {
		find_scopes(unit, address, scopes, 0);
		return true;
	}
	if (split.addr) {
		find_scopes(&split, address, scopes, 0);
		return true;
	}
	/* clang can keep a copy of the inlined calls in the binary. */
	if (find_scopes(unit, address, scopes, 0))
		return true;
	name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attr) ?:
				dwarf_attr(unit, DW_AT_GNU_dwo_name, &attr));
	if (!binary->missing_dwo)
		binary->missing_dwo = xasprintf("missing: %s, which frames of %s need for lines",
						name ?: "a .dwo file", binary->path);
	return false;
}

bool find_function(struct binary *binary, uint64_t *address, Dwarf_Die *function)
{
	struct scopes scopes = { .binary = binary };
	Dwarf_Die unit;

	if (find_unit(binary, address, &unit))
		find_functions(binary, &unit, *address, &scopes);
	*function = scopes.dies[0];
	return scopes.nr;
}

static struct place *describe(struct binary *binary, uint64_t address)
{
	struct scopes scopes = { .binary = binary };
	bool lacks_dwo = false;
	uint64_t in_dwarf = address;
	Dwarf_Line *row = NULL;
	struct place *place;
	Dwarf_Die unit;
	size_t nr;
	int line;

	if (find_unit(binary, &in_dwarf, &unit)) {
		/* Without the functions, the line may be that of one which was inlined. */
		lacks_dwo = !find_functions(binary, &unit, in_dwarf, &scopes);
		row = lacks_dwo ? NULL : dwarf_getsrc_die(&unit, in_dwarf);
	}
	nr = scopes.nr ?: 1;
	place = xcalloc(1, sizeof(*place) + nr * sizeof(*place->calls));
	place->address = address;
	place->lacks_dwo = lacks_dwo;
	place->nr_calls = nr;
	if (row && !dwarf_lineno(row, &line))
		set_source(place->calls, dwarf_linesrc(row, NULL, NULL), line);
	for (size_t i = 0; i + 1 < nr; i++) {
		place->calls[i].symbol = function_name(&scopes.dies[nr - 1 - i]);
		set_call_site(&place->calls[i + 1], &unit, &scopes.dies[nr - 1 - i]);
	}
	/* The symbol table has the public name, and a static C++ function's full one. */
	place->calls[nr - 1].symbol = symbol_name(binary->files.symbols, address) ?:
				      scopes.nr ? function_name(scopes.dies) : NULL;
	return place;
}

static int compare_places(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

void push_named_frames(struct binaries *binaries, struct mapping *mapping, uint64_t address,
		       struct frame frame, struct stack *stack)
{
	struct binary *binary = mapping->binary;
	struct place **node;

	address -= mapping->bias;
	node = tfind(&address, &binary->places, compare_places);
	if (!node) {
		node = tsearch(describe(binary, address), &binary->places, compare_places);
		if (!node)
			out_of_memory();
		binaries->nr_places++;
	}
	if ((*node)->lacks_dwo && !mapping->problem)
		mapping->problem = binary->missing_dwo;
	for (size_t i = 0; i < (*node)->nr_calls; i++) {
		const struct call *call = &(*node)->calls[i];

		frame.symbol = call->symbol;
		frame.file = call->file;
		frame.line = call->line;
		frame.inlined = i + 1 < (*node)->nr_calls;
		push_frame(stack, &frame);
	}
}

static void free_place(void *item)
{
	struct place *place = item;

	for (size_t i = 0; i < place->nr_calls; i++) {
		free(place->calls[i].symbol);
		free(place->calls[i].file);
	}
	free(place);
}

void free_places(struct binary *binary)
{
	tdestroy(binary->places, free_place);
	binary->places = NULL;
}
