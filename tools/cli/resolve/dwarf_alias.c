// SPDX-License-Identifier: GPL-2.0
/* Writing out the typedefs and namespace aliases in a C++ name. */
#include <string.h>

#include "base/path.h"
#include "dwarf_walk.h"

/* What the alias @die stands for, or NULL if that has no name */
static char *meaning_of(Dwarf_Die *die)
{
	Dwarf_Die meaning;

	if (!die_reference(die, DW_AT_import, &meaning) && !die_bare_type(die, &meaning))
		return NULL;
	return dwarf_diename(&meaning) ? die_scoped_name(&meaning) : NULL;
}

/* NULL unless all the aliases that are called @name agree */
static char *find_alias(const struct lookup *lookup, const char *name)
{
	char *found = NULL;
	bool agree = true;

	for_each_module(module, lookup->target) {
		if (found || !lookup_searches(lookup, module) || is_runtime_library(module->name))
			continue;
		table_for_each_match(entry, debug_index(module, INDEX_ALIASES),
				     last_component(name)) {
			char *meaning;
			Dwarf_Die die;

			debug_entry_die(module, entry, &die);
			meaning = die_match_name(&die, name) ? meaning_of(&die) : NULL;
			agree &= !found || !meaning || !strcmp(found, meaning);
			if (found)
				free(meaning);
			else
				found = meaning;
		}
	}
	if (agree && found && strcmp(found, name))
		return found;
	free(found);
	return NULL;
}

/* Replaces the first alias, at the start of @name or of a template's argument. */
static char *expand_one(const struct lookup *lookup, const char *name)
{
	for (const char *start = name, *end = name; *end; end++) {
		char *prefix, *meaning, *result;

		end += word_length(end);
		/* The last word is the variable itself. */
		if (!*end)
			break;
		if (end > start && end[-1] != ':' && *end != '<') {
			prefix = xstrndup(start, end - start);
			meaning = find_alias(lookup, prefix);
			free(prefix);
			if (meaning) {
				result = xasprintf("%.*s%s%s", (int)(start - name),
						   name, meaning, end);
				free(meaning);
				return result;
			}
		}
		if (*end != ':')
			start = end + 1;
	}
	return NULL;
}

char *expand_aliases(const struct lookup *lookup, const char *name)
{
	char *expanded = NULL, *next;

	for (int i = 0; i < MAX_STEPS && (next = expand_one(lookup, expanded ?: name)); i++) {
		free(expanded);
		expanded = next;
		if (strlen(expanded) > 4 * MAX_CONDITION_BYTES)
			break;
	}
	return expanded;
}
