// SPDX-License-Identifier: GPL-2.0
/* What a word processor or a web page makes of the characters of a condition. */
#include <string.h>

#include "syntax.h"

/* None is longer than what it stands in for. */
static const char *const replacements[][2] = {
	{ "\u2265", ">=" }, { "\u2264", "<=" }, { "\u2a7e", ">=" }, { "\u2a7d", "<=" },
	{ "\u2260", "!=" }, { "\u00d7", "*" }, { "\u00f7", "/" }, { "\u2192", "->" },
	{ "\u2026", ".." },
	/* The minus sign, and hyphens and dashes */
	{ "\u2212", "-" }, { "\u2010", "-" }, { "\u2011", "-" }, { "\u2012", "-" },
	{ "\u2013", "-" },
	{ "\u2018", "'" }, { "\u2019", "'" }, { "\u201a", "'" },
	{ "\u201c", "\"" }, { "\u201d", "\"" }, { "\u201e", "\"" },
	/* Spaces of other widths */
	{ "\u2002", " " }, { "\u2003", " " }, { "\u2004", " " }, { "\u2005", " " },
	{ "\u2006", " " }, { "\u2007", " " }, { "\u2008", " " }, { "\u2009", " " },
	{ "\u200a", " " }, { "\u202f", " " }, { "\u205f", " " }, { "\u3000", " " },
	/* Those that have no width */
	{ "\u00ad", "" }, { "\u200b", "" }, { "\u200c", "" }, { "\u200d", "" },
	{ "\u200e", "" }, { "\u200f", "" }, { "\u2060", "" }, { "\ufeff", "" },
};

static size_t find_replacement(const char *text)
{
	size_t i = 0;

	while (i < ARRAY_SIZE(replacements) &&
	       strncmp(text, replacements[i][0], strlen(replacements[i][0])))
		i++;
	return i;
}

/* Quotes round it all were meant for a shell. */
static void drop_outer_quotes(char *text)
{
	char *start = text + strspn(text, " \t");
	char *end = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;

	if (end && end > start + 1 && !end[1 + strspn(end + 1, " \t")]) {
		*start = ' ';
		*end = ' ';
	}
}

void replace_pasted(char *text)
{
	bool in_label = false;
	char *to = text;

	for (const char *from = text; *from;) {
		const size_t i = *from & 0x80 && !in_label ? find_replacement(from) :
							     ARRAY_SIZE(replacements);

		in_label = *from == '{' || (in_label && *from != '}');
		if (i == ARRAY_SIZE(replacements)) {
			*to++ = *from++;
		} else {
			from += strlen(replacements[i][0]);
			to = mempcpy(to, replacements[i][1], strlen(replacements[i][1]));
		}
	}
	*to = '\0';
	drop_outer_quotes(text);
}
