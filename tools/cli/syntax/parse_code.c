// SPDX-License-Identifier: GPL-2.0
/*
 * The raw form of an expression: the items of base/code.h.
 *
 *	item := '[' op ',' type ',' a ',' b ',' arg ',' bit_offset ',' bit_width ',' size ','
 *		flags ']' (raw variable | ['{' name '}'])
 *
 * Numbers that are left out at the end are 0. A type of 0 is that of the program's pointers.
 */
#include "syntax.h"

static struct written_item *add_item(struct syntax *syntax, struct varwatch_insn insn)
{
	xpush(syntax->items, syntax->nr_items, (struct written_item){ .item.insn = insn });
	return &syntax->items[syntax->nr_items - 1];
}

static bool parse_place(struct parser *parser, struct written_item *written)
{
	written->variable = xcalloc(1, sizeof(*written->variable));
	return parse_variable(parser, written->variable);
}

bool parse_code(struct parser *parser)
{
	while (accept_mark(parser, "[")) {
		struct written_item *written;
		uint64_t n[9] = {}, *at = n;

		do {
			if (!scan_unsigned(parser, "a number", at++))
				return false;
		} while (at < n + ARRAY_SIZE(n) && accept_mark(parser, ","));
		if (!accept_mark(parser, "]"))
			return complain(parser, "']'");

		written = add_item(parser->syntax, (struct varwatch_insn){
			n[0], n[1], n[5], n[6], n[2], n[3], n[8] & ~ITEM_SHOWN, n[7], n[4] });
		if (!(takes_place(&written->item) ? parse_place(parser, written) :
						    parse_label(parser, &written->item.name)))
			return false;
	}
	return true;
}

/* What the small recorder can show without the host's help */
bool parse_variable_as_code(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;
	struct written_item *last = add_item(syntax, (struct varwatch_insn){
		.op = VARWATCH_I_VARIABLE });
	const struct variable *variable;
	const struct place *place;

	if (!parse_place(parser, last))
		return false;
	variable = last->variable;
	place = &variable->raw;
	for (uint8_t i = 1; i <= place->nr_pointers; i++)
		last = add_item(syntax, (struct varwatch_insn){
			.op = VARWATCH_I_LOAD, .a = i, .arg = place->offsets[i] });
	last->item.insn.type = place->type;
	last->item.insn.bit_offset = place->bit_offset;
	last->item.insn.bit_width = place->bit_width;

	last = add_item(syntax, (struct varwatch_insn){ FIELD_NUMBER, .a = syntax->nr_items });
	last->item.name = xstrdup(variable->label ?: syntax->source);
	return true;
}
