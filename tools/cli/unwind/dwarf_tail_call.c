// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that end by jumping to another leave no frame. But the debug information
 * says which function each call calls. If the frame that follows is of a different one,
 * the function that was called has made a tail call.
 */
#include <search.h>
#include <string.h>

#include "base/util.h"
#include "binary.h"
#include "program/dwarf_info.h"

#define MAX_TAIL_CALLS	4	/* in a row */

/* A call instruction */
struct call {
	uint64_t return_address;
	bool is_known;		/* @target is the function that it calls */
	Dwarf_Die target;
};

/* A search among the call sites of a function */
struct sites {
	uint64_t return_address;	/* to look for; 0 for the tail calls */
	const char *callee;		/* those to this function are preferred */
	Dwarf_Die best;
	unsigned int count, nr_matches;
};

static bool get_address(Dwarf_Die *die, unsigned int attribute, Dwarf_Addr *address)
{
	Dwarf_Attribute attr;

	return !dwarf_formaddr(dwarf_attr(die, attribute, &attr), address);
}

/* Before DWARF 5 these were GNU extensions. */
static bool get_return_address(Dwarf_Die *site, Dwarf_Addr *address)
{
	return get_address(site, DW_AT_call_return_pc, address) ||
	       get_address(site, DW_AT_low_pc, address);
}

static bool get_target(Dwarf_Die *site, Dwarf_Die *target)
{
	Dwarf_Attribute attr;

	return dwarf_formref_die(dwarf_attr(site, DW_AT_call_origin, &attr) ?:
				 dwarf_attr(site, DW_AT_abstract_origin, &attr), target);
}

/* The C library knows sleep() as __sleep() too. */
static bool has_name(Dwarf_Die *function, const char *name)
{
	char *own = demangle(die_linkage_name(function) ?: dwarf_diename(function) ?: "");
	const bool same = !strcmp(own + strspn(own, "_"), name + strspn(name, "_"));

	free(own);
	return same;
}

static void check_site(Dwarf_Die *site, struct sites *sites)
{
	Dwarf_Addr address;
	Dwarf_Die target;

	if (sites->return_address ?
	    !get_return_address(site, &address) || address != sites->return_address :
	    !die_flag(site, DW_AT_call_tail_call) && !die_flag(site, DW_AT_GNU_tail_call))
		return;
	sites->count++;
	if (sites->callee && get_target(site, &target) && has_name(&target, sites->callee))
		sites->nr_matches++;
	else if (sites->nr_matches)
		return;
	sites->best = *site;
}

static void find_sites(Dwarf_Die *scope, struct sites *sites, int depth)
{
	Dwarf_Die die;

	for_each_child(&die, scope) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			check_site(&die, sites);
		else if (depth < MAX_DEPTH &&
			 (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
			find_sites(&die, sites, depth + 1);
	}
}

/* Turns a declaration into the function that has the code, if this binary has it. */
static bool find_definition(struct binary *binary, Dwarf_Die *function)
{
	const char *wanted = die_linkage_name(function) ?: dwarf_diename(function), *name;
	const int count = dwfl_module_getsymtab(binary->files.symbols);
	uint64_t found = 0;

	if (dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges))
		return true;
	for (int i = 1; i < count && wanted; i++) {
		GElf_Word section;
		GElf_Addr address;
		GElf_Sym symbol;

		name = dwfl_module_getsym_info(binary->files.symbols, i, &symbol, &address,
					       &section, NULL, NULL);
		if (!name || section == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    strcmp(name, wanted))
			continue;
		/* Static functions may share a name. */
		if (found && found != address)
			return false;
		found = address;
	}
	/* On Arm, the lowest bit marks Thumb code. */
	if (binary->machine == EM_ARM)
		found &= ~1ULL;
	return found && find_function(binary, &found, function);
}

/* The function that @site calls, if that is known and in this binary */
static bool find_callee(struct binary *binary, Dwarf_Die *site, Dwarf_Die *function)
{
	Dwarf_Attribute attr;
	Dwarf_Addr bias;
	uint64_t address;
	Dwarf_Op *ops;
	size_t count;

	if (get_target(site, function))
		return find_definition(binary, function);
	/* As on MIPS, where position-independent code calls through a register */
	if (!dwarf_attr(site, DW_AT_call_target, &attr) || dwarf_getlocation(&attr, &ops, &count) ||
	    count != 1 || ops->atom != DW_OP_addr || !binary_dwarf(binary, &bias))
		return false;
	address = ops->number + bias;
	return find_function(binary, &address, function);
}

static int compare_calls(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static const struct call *get_call(struct binaries *binaries, struct binary *binary,
				   uint64_t return_address)
{
	struct call *call, **node = tfind(&return_address, &binary->calls, compare_calls);
	uint64_t address = return_address - 1;
	struct sites sites = {};
	Dwarf_Die caller;

	if (node)
		return *node;
	call = xcalloc(1, sizeof(*call));
	call->return_address = return_address;
	if (find_function(binary, &address, &caller)) {
		sites.return_address = address + 1;
		find_sites(&caller, &sites, 0);
	}
	call->is_known = sites.count && find_callee(binary, &sites.best, &call->target);
	allocated(tsearch(call, &binary->calls, compare_calls));
	binaries->nr_places++;
	return call;
}

static bool is_frame_of(const struct frame *frame, struct mapping *mapping, Dwarf_Die *function,
			Dwarf_Addr bias)
{
	const uint64_t address = frame->address - mapping->bias - bias;

	/* A return address is just past its function if the call never returns. */
	return dwarf_haspc(function, address) > 0 || dwarf_haspc(function, address - 1) > 0 ||
	       has_name(function, frame->symbol ?: "");
}

static void push_jump(struct binaries *binaries, struct mapping *mapping, uint64_t address,
		      bool has_line, struct stack *stack)
{
	struct frame frame = bare_frame(mapping, address);
	const size_t first = stack->nr;

	push_named_frames(binaries, mapping, address, frame, stack);
	if (!has_line) {
		frame.symbol = stack->frames[stack->nr - 1].symbol;
		stack->nr = first;
		push_frame(stack, &frame);
	}
	stack->frames[stack->nr - 1].tail_call = true;
}

static void push_from(struct binaries *binaries, struct mapping *mapping, Dwarf_Die *function,
		      struct stack *stack, int depth)
{
	const struct frame *callee = &stack->frames[stack->nr - 1];
	struct sites sites = { .callee = callee->symbol };
	Dwarf_Addr bias, address;
	bool is_certain;
	Dwarf_Die next;

	if (!binary_dwarf(mapping->binary, &bias) || is_frame_of(callee, mapping, function, bias))
		return;
	find_sites(function, &sites, 0);
	if (!sites.count)
		return;
	/* With several ways out, the function is known and the line is not. */
	is_certain = sites.count == 1 || sites.nr_matches == 1;
	if (is_certain && !sites.nr_matches && depth < MAX_TAIL_CALLS &&
	    find_callee(mapping->binary, &sites.best, &next))
		push_from(binaries, mapping, &next, stack, depth + 1);

	if (get_return_address(&sites.best, &address))
		address--;
	else if (!get_address(&sites.best, DW_AT_call_pc, &address))
		return;
	push_jump(binaries, mapping, address + bias + mapping->bias, is_certain, stack);
}

void push_tail_calls(struct binaries *binaries, struct mapping *mapping, uint64_t address,
		     struct stack *stack)
{
	struct call call = *get_call(binaries, mapping->binary, address - mapping->bias);

	if (call.is_known)
		push_from(binaries, mapping, &call.target, stack, 1);
}
