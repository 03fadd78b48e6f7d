// SPDX-License-Identifier: GPL-2.0
/* What a word processor or a web page makes of the characters of a condition. */
#include <string.h>

#include "syntax.h"

/* None is longer than what it stands in for. */
static const char *const replacements[][2] = {
	{ "≥", ">=" }, { "≤", "<=" }, { "⩾", ">=" }, { "⩽", "<=" },
	{ "≠", "!=" }, { "×", "*" }, { "÷", "/" }, { "→", "->" },
	{ "…", ".." },
	/* The minus sign, and hyphens and dashes */
	{ "\xe2\x88\x92", "-" }, { "\xe2\x80\x90", "-" },
	{ "\xe2\x80\x91", "-" }, { "\xe2\x80\x92", "-" },
	{ "\xe2\x80\x93", "-" },
	{ "‘", "'" }, { "’", "'" }, { "‚", "'" },
	{ "“", "\"" }, { "”", "\"" }, { "„", "\"" },
	/* Spaces of other widths */
	{ "\xe2\x80\x82", " " }, { "\xe2\x80\x83", " " },
	{ "\xe2\x80\x84", " " }, { "\xe2\x80\x85", " " },
	{ "\xe2\x80\x86", " " }, { "\xe2\x80\x87", " " },
	{ "\xe2\x80\x88", " " }, { "\xe2\x80\x89", " " },
	{ "\xe2\x80\x8a", " " }, { "\xe2\x80\xaf", " " },
	{ "\xe2\x81\x9f", " " }, { "\xe3\x80\x80", " " },
	/* Those that have no width */
	{ "\xc2\xad", "" }, { "\xe2\x80\x8b", "" },
	{ "\xe2\x80\x8c", "" }, { "\xe2\x80\x8d", "" },
	{ "\xe2\x80\x8e", "" }, { "\xe2\x80\x8f", "" },
	{ "\xe2\x81\xa0", "" }, { "\xef\xbb\xbf", "" },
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
