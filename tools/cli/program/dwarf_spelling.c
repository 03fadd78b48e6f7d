// SPDX-License-Identifier: GPL-2.0
/* The ways in which one name of C++ or Rust can be written. */
#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

#include "dwarf_info.h"
#include "dwarf_search.h"

/* Rust ends a name with a hash: "::h" and 16 digits. */
static char *without_hash(char *name)
{
	const size_t len = strlen(name), size = strlen("::h") + 16;

	if (len > size && !strncmp(name + len - size, "::h", 3) &&
	    strspn(name + len - 16, "0123456789abcdef") == 16)
		name[len - size] = '\0';
	return name;
}

/* The C++ library is loaded on demand, so that a C-only system need not have it. */
char *demangle(const char *name)
{
	static char *(*cxa_demangle)(const char *name, char *buf, size_t *size, int *status);
	static bool tried;
	int status;

	if (strncmp(name, "_Z", 2))
		return xstrdup(name);
	if (!tried) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

		tried = true;
		cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
	}
	return without_hash((cxa_demangle ? cxa_demangle(name, NULL, NULL, &status) : NULL) ?:
			    xstrdup(name));
}

const char *last_component(const char *name)
{
	const char *last = name;
	int depth = 0;

	for (; *name; name++) {
		depth += (*name == '<') - (*name == '>');
		if (*name == ':' && !depth)
			last = name + 1;
	}
	return last;
}

size_t word_length(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || text[len] == '_' || text[len] == '$' ||
	       text[len] & 0x80)
		len++;
	return len;
}

/* The words of a type that may come in any order */
enum keyword { SIGNED, UNSIGNED, SHORT, LONG, INT, CHAR, DOUBLE, CONST, VOLATILE, NR_KEYWORDS };

static enum keyword keyword_at(const char *text, size_t len)
{
	static const char *const words[NR_KEYWORDS] = {
		"signed", "unsigned", "short", "long", "int", "char", "double", "const", "volatile",
	};
	enum keyword keyword = 0;

	while (keyword < NR_KEYWORDS &&
	       (strlen(words[keyword]) != len || strncmp(text, words[keyword], len)))
		keyword++;
	return keyword;
}

/* Writes the keywords that have been put off, as a letter each, and forgets them. */
static void put_keywords(FILE *f, unsigned int count[NR_KEYWORDS])
{
	/* "long" is "signed long int", but a plain char is a type of its own. */
	if (!count[CHAR] && !count[DOUBLE] &&
	    (count[SIGNED] || count[UNSIGNED] || count[SHORT] || count[LONG])) {
		count[SIGNED] = 0;
		count[INT] = 1;
	}
	for (enum keyword keyword = 0; keyword < NR_KEYWORDS; keyword++)
		for (; count[keyword]; count[keyword]--)
			fprintf(f, " %c", 'a' + keyword);
}

char *canonical_name(const char *name)
{
	unsigned int counts[MAX_DEPTH][NR_KEYWORDS] = {}, depth = 0;
	char *text;
	size_t size;
	FILE *f = memory_stream(&text, &size);

	for (size_t len; *name; name += len ?: 1) {
		len = word_length(name);
		if (depth && keyword_at(name, len) < NR_KEYWORDS) {
			counts[depth][keyword_at(name, len)]++;
		} else if (isdigit((unsigned char)*name)) {
			fprintf(f, "%llu", strtoull(name, NULL, 0));
		} else if (len) {
			fwrite(name, len, 1, f);
		} else if (*name != ' ') {
			if (strchr(">,*&()[", *name))
				put_keywords(f, counts[depth]);
			putc(*name, f);
			depth += (*name == '<' && depth < MAX_DEPTH - 1) - (*name == '>' && depth);
		}
	}
	memory_close(f);
	return text;
}

/* Both are canonical. "live" stands for any "live<...>". */
enum match match_names(const char *full, const char *wanted)
{
	const bool rooted = *wanted == ':';
	size_t full_len = strlen(full), len;
	bool is_whole = true;

	wanted += rooted ? 2 : 0;
	len = strlen(wanted);
	if (!strchr(last_component(wanted), '<') && strchr(last_component(full), '<')) {
		full_len = strchr(last_component(full), '<') - full;
		is_whole = false;
	}
	if (len > full_len || strncmp(full + full_len - len, wanted, len))
		return MATCH_NONE;
	if (len == full_len)
		return is_whole ? MATCH_EXACT : MATCH_INNER;
	return !rooted && full[full_len - len - 1] == ':' ? MATCH_INNER : MATCH_NONE;
}
