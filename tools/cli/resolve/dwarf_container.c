// SPDX-License-Identifier: GPL-2.0
/* size() and empty() of the containers of libstdc++, in terms of their members. */
#include <string.h>

#include "expression.h"

#define START	"$_M_impl._M_start"
#define FINISH	"$_M_impl._M_finish"

/* A '$' stands for the container, with its '.' or '->'. */
static const struct container {
	const char *names;	/* each with a space on either side */
	const char *size;
} containers[] = {
	{ " vector ", FINISH " - " START },
	{ " vector<bool ",
	  "(" FINISH "._M_p - " START "._M_p) * 8 * sizeof(long) + " FINISH "._M_offset" },
	{ " deque ",
	  "(" FINISH "._M_node - " START "._M_node) * (" START "._M_last - " START "._M_first) + ("
	  FINISH "._M_cur - " FINISH "._M_first) - (" START "._M_cur - " START "._M_first)" },
	{ " list ", "$_M_impl._M_node._M_size" },
	{ " map multimap set multiset ", "$_M_t._M_impl._M_node_count" },
	{ " unordered_map unordered_multimap unordered_set unordered_multiset ",
	  "$_M_h._M_element_count" },
	{ " basic_string ", "$_M_string_length" },
	{ " basic_string_view ", "$_M_len" },
	{ " span ", "$_M_extent._M_extent_value" },
	{ " queue stack priority_queue ", "$c.size()" },
	{ " array ", "sizeof($_M_elems) / sizeof($_M_elems[0])" },
};

static const char *find_size(Dwarf_Die *type)
{
	const char *name = dwarf_diename(type) ?: "", *size = NULL;
	const bool has_bits = !strncmp(name, "vector<bool,", 12);
	char *key = xasprintf(" %.*s ", has_bits ? 11 : (int)strcspn(name, "<"), name);

	for (size_t i = 0; i < ARRAY_SIZE(containers); i++)
		if (strstr(containers[i].names, key) && is_library_type(type))
			size = containers[i].size;
	free(key);
	return size;
}

char *expand_call(const struct node *node)
{
	const struct variable *variable = node->variable;
	const struct step *call = &variable->steps[variable->nr_steps - 1];
	const bool is_empty = !strcmp(call->name, "empty");
	Dwarf_Die *type = &node->lookup->definition->type;
	const char *size = find_size(type);
	char *text = xstrdup(is_empty ? "!(" : "(");

	/* It keeps no count. */
	if (is_empty && !strncmp(dwarf_diename(type) ?: "", "forward_list<", 13))
		size = "$_M_impl._M_head._M_next";
	if (!size || (!is_empty && strcmp(call->name, "size") && strcmp(call->name, "length"))) {
		refuse(node->syntax, call->span,
		       "the kernel calls nothing in the program; it knows only size() and empty() of those containers of libstdc++ that keep their size");
		free(text);
		return NULL;
	}
	for (; *size; size++)
		append(&text, "%.*s",
		       *size == '$' ? (int)(call->span.start - variable->span.start) : 1,
		       *size == '$' ? variable->span.start : size);
	append(&text, ")");
	return text;
}
