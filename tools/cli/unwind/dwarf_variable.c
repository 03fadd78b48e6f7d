// SPDX-License-Identifier: GPL-2.0
/* From the address of a lock to the variable that it is, or is a member of. */
#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "binary.h"
#include "program/dwarf_info.h"

/* The largest lock of a C library. A variable of this size is probably nothing but the lock. */
#define MAX_LOCK_SIZE	56
/* Further than this from a file's code, data is not that file's. */
#define MAX_DISTANCE	(1ULL << 31)

struct variable {
	uint64_t address;
	Dwarf_Die die;
};

static void collect_variables(struct binary *binary, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	for_each_child(&die, scope) {
		const int tag = dwarf_tag(&die);
		Dwarf_Attribute attr, indexed;
		Dwarf_Addr address;
		Dwarf_Op *ops;
		size_t count;

		if (depth < MAX_DEPTH && (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
					  tag == DW_TAG_lexical_block))
			collect_variables(binary, &die, depth + 1);
		if (tag != DW_TAG_variable || !dwarf_attr(&die, DW_AT_location, &attr) ||
		    dwarf_getlocation(&attr, &ops, &count) || count != 1)
			continue;
		if (ops->atom == DW_OP_addr)
			address = ops->number;
		else if ((ops->atom != DW_OP_addrx && ops->atom != DW_OP_GNU_addr_index) ||
			 dwarf_getlocation_attr(&attr, ops, &indexed) ||
			 dwarf_formaddr(&indexed, &address))
			continue;
		xpush(binary->variables, binary->nr_variables, (struct variable){ address, die });
	}
}

static int compare_variables(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct variable *find_variable(struct binary *binary, uint64_t address)
{
	Dwarf_Die unit, split;
	Dwarf_CU *cu = NULL;
	Dwarf_Addr bias;
	Dwarf *dwarf = binary_dwarf(binary, &bias);

	if (dwarf && !binary->has_variables) {
		while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, &split))
			collect_variables(binary, split.addr ? &split : &unit, 0);
		if (binary->nr_variables)
			qsort(binary->variables, binary->nr_variables, sizeof(*binary->variables),
			      compare_variables);
		binary->has_variables = true;
	}
	if (!binary->nr_variables)
		return NULL;
	address -= bias;
	return bsearch(&address, binary->variables, binary->nr_variables,
		       sizeof(*binary->variables), compare_variables);
}

/* The insides of a lock have reserved names in C and C++. In Rust the type tells. */
static bool is_inside_lock(Dwarf_Die *type, const char *member)
{
	const char *name = dwarf_diename(type) ?: "";

	return !strncmp(member, "__", 2) || !strncmp(member, "_M_", 3) ||
	       !strncmp(name, "Mutex<", 6) || !strncmp(name, "RwLock<", 7) ||
	       !strcmp(name, "Condvar");
}

/* Each of these appends one step to @name, and moves @type and @offset on to it. */
static bool enter_member(char **name, Dwarf_Die *type, uint64_t *offset)
{
	Dwarf_Die member, inner;

	for_each_child(&member, type) {
		const int tag = dwarf_tag(&member);
		const char *own = dwarf_diename(&member);
		Dwarf_Word start, size;

		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    !die_number(&member, DW_AT_data_member_location, &start) ||
		    !die_bare_type(&member, &inner) || dwarf_aggregate_size(&inner, &size) ||
		    *offset - start >= size)
			continue;
		if (is_inside_lock(type, own ?: ""))
			return false;
		if (own)
			append(name, ".%s", own);
		*type = inner;
		*offset -= start;
		return true;
	}
	return false;
}

static bool enter_element(char **name, Dwarf_Die *type, uint64_t *offset)
{
	Dwarf_Die range, element;
	Dwarf_Word size, count;

	if (dwarf_aggregate_size(type, &size) || !die_bare_type(type, &element))
		return false;
	for_each_child(&range, type) {
		if (die_number(&range, DW_AT_upper_bound, &count))
			count++;
		else if (!die_number(&range, DW_AT_count, &count))
			return false;
		if (!count || size < count)
			return false;
		size /= count;
		append(name, "[%" PRIu64 "]", *offset / size);
		*offset %= size;
	}
	*type = element;
	return true;
}

static void append_members(char **name, Dwarf_Die *variable, uint64_t offset)
{
	Dwarf_Die type;
	bool more = die_bare_type(variable, &type);

	for (int depth = 0; more && depth < MAX_DEPTH; depth++) {
		const int tag = dwarf_tag(&type);

		if (tag == DW_TAG_array_type)
			more = enter_element(name, &type, &offset);
		else
			more = (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
			       enter_member(name, &type, &offset);
	}
}

static char *name_in(struct binary *binary, uint64_t address)
{
	struct variable *variable;
	GElf_Sym symbol;
	GElf_Off offset;
	char *name;

	if (!dwfl_module_addrinfo(binary->files.symbols, address, &offset, &symbol, NULL, NULL,
				  NULL) ||
	    GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || offset >= symbol.st_size)
		return NULL;
	name = symbol_name(binary->files.symbols, address);
	if (!name)
		return NULL;
	/* GCC numbers the static variables of functions: lock.0 */
	name[strcspn(name, ".")] = '\0';

	variable = find_variable(binary, address - offset);
	if (variable)
		append_members(&name, &variable->die, offset);
	else if (offset && symbol.st_size > MAX_LOCK_SIZE)
		append(&name, "+0x%" PRIx64, offset);
	return name;
}

/* A record has only the mappings of code, and a file's data follows its code. */
static struct mapping *mapping_below(const struct event *event, int32_t pid, uint64_t address)
{
	size_t low = 0, high = event->nr_mappings;
	struct mapping *mapping;

	while (low < high) {
		const size_t middle = (low + high) / 2;
		const struct varwatch_mapping *head = &event->mappings[middle].head;

		if ((compare(head->pid, pid) ?: compare(head->start, address)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	mapping = low ? &event->mappings[low - 1] : NULL;
	return mapping && mapping->head.pid == pid &&
	       address - mapping->head.start < MAX_DISTANCE ? mapping : NULL;
}

const char *variable_name(struct binaries *binaries, struct event *event, const struct task *task,
			  uint64_t address)
{
	struct mapping *mapping = mapping_below(event, task->head.pid, address);
	const char *result;
	char *name;

	if (!load_binary(binaries, event, mapping, task_arch(task)->machine))
		return NULL;
	name = name_in(mapping->binary, address - mapping->bias);
	result = name ? event_strdup(event, name) : NULL;
	free(name);
	return result;
}
