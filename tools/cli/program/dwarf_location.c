// SPDX-License-Identifier: GPL-2.0
/* The address of a variable with static or thread storage, from its location expression. */
#include <string.h>

#include "dwarf_info.h"

struct expression {
	Dwarf_Die *die;
	Dwarf_Attribute attr;
	Dwarf_Op *op, *end;
};

static bool get_expression(Dwarf_Die *die, struct expression *expression)
{
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &expression->attr))
		return false;
	/* Go keeps DWARF 2's form, which libdw refuses in later units. Short ones are alike. */
	if (expression->attr.form == DW_FORM_block1 && *expression->attr.valp < 0x80)
		expression->attr.form = DW_FORM_exprloc;
	if (dwarf_getlocation(&expression->attr, &expression->op, &count) || !count)
		return false;
	expression->die = die;
	expression->end = expression->op + count;
	return true;
}

static bool accept_op(struct expression *expression, unsigned int atom)
{
	if (expression->op == expression->end || expression->op->atom != atom)
		return false;
	expression->op++;
	return true;
}

static bool is_mapped(const struct module *module, uint64_t address)
{
	struct segment segment;

	for (unsigned int i = 0; image_next_segment(&module->image, PT_LOAD, &i, &segment);)
		if (address - segment.address <= segment.size)
			return true;
	return false;
}

/* Compilers decorate the symbol of a static: "calls.0", "poll.calls", "_ZZ4pollvE5calls". */
static bool is_symbol_of(const char *symbol, Dwarf_Die *die)
{
	const char *name = die_linkage_name(die) ?: dwarf_diename(die) ?: "";
	size_t len = strlen(name);
	char *mangled;
	bool found;

	for (const char *at = symbol; at; at = strchr(at, '.')) {
		at += *at == '.';
		if (!strncmp(at, name, len) && strchr(".@", at[len]))
			return true;
	}
	mangled = xasprintf("%zu%s", len, name);
	found = *symbol == '_' && strstr(symbol, mangled);
	free(mangled);
	return found;
}

enum owner {
	OWNER_OTHER,
	OWNER_UNKNOWN,
	OWNER_SAME,
};

/* Whether the symbols say that @offset in the thread-local block is where @die starts. */
static enum owner find_owner(struct module *module, Dwarf_Die *die, uint64_t offset)
{
	struct image *image = module_symbols(module);
	const struct tls_symbol *first;
	size_t count = image_thread_locals(image, offset, &first);
	enum owner owner = OWNER_UNKNOWN;
	struct segment tls;

	if (!image_segment(&module->image, PT_TLS, &tls) || offset >= tls.size)
		return OWNER_OTHER;
	for (size_t i = 0; i < count; i++) {
		const struct table_entry *entry = &image->variables.entries[first[i].index];
		struct symbol symbol;

		image_symbol(image, entry, &symbol);
		if (offset - symbol.value >= symbol.size)
			continue;
		owner = OWNER_OTHER;
		if (offset != symbol.value || !is_symbol_of(symbol.name, die))
			continue;
		/* The linker puts a variable that it threw away at 0, where a namesake may be. */
		if (offset || die_flag(die, DW_AT_external))
			return OWNER_SAME;
		if (symbol.global ? strcmp(symbol.name, dwarf_diename(die) ?: "") :
		    die_may_be_from(die, image_symbol_file(image, entry)))
			return OWNER_SAME;
	}
	return owner;
}

/*
 * Turn *@value into an offset in the thread-local block. False if the variable is
 * not there. With -gsplit-dwarf, gcc gives an address in the block's image.
 */
static bool find_block_offset(struct module *module, Dwarf_Die *die, bool split, uint64_t *value)
{
	enum owner as_offset = find_owner(module, die, *value), as_address = OWNER_OTHER;
	struct segment tls;

	if (split && image_segment(&module->image, PT_TLS, &tls))
		as_address = find_owner(module, die, *value - tls.address);
	if (as_address > as_offset)
		*value -= tls.address;
	return as_address != as_offset;
}

/* Read the operations up to a piece's end. False unless they give a fixed place in memory. */
static bool read_address(struct module *module, struct expression *expression, struct place *place)
{
	Dwarf_Op *first = expression->op;
	Dwarf_Addr address = first->number;
	Dwarf_Attribute indexed;
	Dwarf_Word constant;
	bool is_address = true, split;

	if (accept_op(expression, DW_OP_addrx) || accept_op(expression, DW_OP_GNU_addr_index)) {
		if (dwarf_getlocation_attr(&expression->attr, first, &indexed) ||
		    dwarf_formaddr(&indexed, &address))
			return false;
	} else if (accept_op(expression, DW_OP_constx) ||
		   accept_op(expression, DW_OP_GNU_const_index)) {
		if (dwarf_getlocation_attr(&expression->attr, first, &indexed) ||
		    dwarf_formudata(&indexed, &constant))
			return false;
		address = constant;
		is_address = false;
	} else if (accept_op(expression, DW_OP_const4u) || accept_op(expression, DW_OP_const8u)) {
		is_address = false;
	} else if (!accept_op(expression, DW_OP_addr)) {
		return false;
	}

	place->module = module;
	place->thread_local = accept_op(expression, DW_OP_form_tls_address) ||
			      accept_op(expression, DW_OP_GNU_push_tls_address);
	/* The linker leaves 0 or -1 for a variable that it threw away. */
	if (!place->thread_local && (!is_address || !address || !is_mapped(module, address)))
		return false;
	split = first->atom != DW_OP_const4u && first->atom != DW_OP_const8u;
	if (place->thread_local && !find_block_offset(module, expression->die, split, &address))
		return false;
	while (accept_op(expression, DW_OP_plus_uconst))
		address += expression->op[-1].number;
	place->offsets[0] = address;
	return expression->op == expression->end || expression->op->atom == DW_OP_piece;
}

/* Read a piece. Returns its size, or 0 after the last; @place has no module if it is gone. */
static uint64_t read_piece(struct module *module, struct expression *expression,
			   struct place *place)
{
	if (expression->op == expression->end)
		return 0;
	if (!read_address(module, expression, place))
		place->module = NULL;
	for (; expression->op < expression->end; expression->op++)
		if (expression->op->atom == DW_OP_piece)
			return expression->op++->number;
	return 0;
}

enum storage die_storage(struct module *module, Dwarf_Die *die, struct place *base)
{
	struct expression expression;

	*base = (struct place){};
	if (!get_expression(die, &expression))
		return STORAGE_NONE;
	if (expression.end[-1].atom != DW_OP_piece)
		return read_address(module, &expression, base) ? STORAGE_WHOLE : STORAGE_NONE;
	while (read_piece(module, &expression, base))
		if (base->module)
			return STORAGE_PIECES;
	return STORAGE_NONE;
}

/* Set the base of @place to where @size bytes at @offset in a split variable went. */
bool place_in_piece(struct definition *definition, uint64_t offset, uint64_t size,
		    struct place *place)
{
	struct expression expression;
	uint64_t length;

	if (!get_expression(&definition->die, &expression))
		return false;
	while ((length = read_piece(definition->module, &expression, place))) {
		if (offset < length) {
			place->offsets[0] += offset;
			return place->module && size <= length - offset;
		}
		offset -= length;
	}
	return false;
}
