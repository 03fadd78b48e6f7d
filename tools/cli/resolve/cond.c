// SPDX-License-Identifier: GPL-2.0
/* Lists of conditions, and reading them from arguments and files. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "lookup.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct cond *cond_list_add(struct cond_list *list)
{
	struct cond *cond = xcalloc(1, sizeof(*cond));

	xpush(list->items, list->count, cond);
	return cond;
}

static void enumeration_put(struct enumeration *enumeration)
{
	if (!WITH_DWARF || !enumeration || --enumeration->references)
		return;
	for (size_t i = 0; i < enumeration->count; i++)
		free((char *)enumeration->items[i].name);
	free(enumeration->items);
	free(enumeration);
}

void cond_list_truncate(struct cond_list *list, size_t count)
{
	while (list->count > count) {
		struct cond *cond = list->items[--list->count];

		syntax_free(cond->syntax);
		enumeration_put(cond->enumeration);
		for (size_t i = 0; i < cond->nr_bindings; i++)
			module_put(cond->bindings[i].place.module);
		for (size_t i = 0; i < cond->nr_items; i++)
			free(cond->items[i].name);
		free(cond->bindings);
		free(cond->items);
		free(cond->name);
		free(cond->text);
		free(cond->raw_text);
		free(cond);
	}
}

void cond_list_free(struct cond_list *list)
{
	cond_list_truncate(list, 0);
	free(list->items);
	list->items = NULL;
}

static enum cond_result add_parsed(struct cond_list *list, struct syntax *syntax)
{
	struct cond *cond;

	if (!syntax)
		return COND_BAD;
	cond = cond_list_add(list);
	cond->syntax = syntax;
	format_condition(cond, syntax, NULL);
	return COND_OK;
}

enum cond_result cond_parse(struct cond_list *list, const char *text)
{
	return add_parsed(list, syntax_parse(text, ""));
}

enum cond_result cond_parse_shown(struct cond_list *list, const char *text)
{
	add_parsed(list, syntax_new(text, ""));
	return syntax_add_shown(list->items[list->count - 1]->syntax, text) ? COND_OK : COND_BAD;
}

enum cond_result cond_add_shown(const struct cond_list *parsed, const char *text)
{
	for (size_t i = 0; i < parsed->count; i++)
		if (!syntax_add_shown(parsed->items[i]->syntax, text))
			return COND_BAD;
	return COND_OK;
}

void cond_apply_settings(const struct cond *parsed, struct varwatch_attr *attr)
{
	syntax_apply_settings(parsed->syntax, attr);
}

bool cond_is_same(const struct cond *a, const struct cond *b)
{
	const struct syntax *one = a->syntax, *other = b->syntax;

	while (one && other && !strcmp(one->source, other->source) &&
	       !strcmp(one->settings ?: "", other->settings ?: "")) {
		one = one->next;
		other = other->next;
	}
	return !one && !other;
}

/*
 * Read a line, without its comment. One that is too long is cut where that
 * shows. Returns what stopped it: a line end of any system, EOF, or a NUL.
 */
static int read_line(FILE *file, char line[MAX_LINE_BYTES + 2])
{
	bool comment = false;
	int c, quote = 0;
	size_t len = 0;

	while ((c = getc(file)) > 0 && c != '\n' && c != '\r' && len <= MAX_LINE_BYTES) {
		/* Neither '\'' nor 1'000 has a quote that would hide a comment. */
		if (c == quote && (comment || line[len - 1] != '\\'))
			quote = 0;
		else if (!quote && strchr("'\"{", c) &&
			 (c == '{' || !len || !isxdigit((unsigned char)line[len - 1])))
			quote = c == '{' ? '}' : c;
		comment |= c == '#' && !quote;
		if (comment || (!len && isspace(c)))
			continue;
		line[len++] = c;
		line[len] = '\0';
		if (!strcmp(line, BYTE_ORDER_MARK) || !strcmp(line, NO_BREAK_SPACE))
			len = 0;
	}
	line[len] = '\0';
	if (c == '\r') {
		int next = getc(file);

		if (next != '\n')
			ungetc(next, file);
	}
	return c;
}

static enum cond_result parse_lines(struct cond_list *list, FILE *file, const char *path)
{
	enum cond_result result = COND_OK;
	char line[MAX_LINE_BYTES + 2];
	int end = '\n';

	for (unsigned long number = 1; !result && end != EOF; number++) {
		char *origin = xasprintf("%s:%lu: ", path, number);

		end = read_line(file, line);
		if (!end)
			result = fail_with(COND_BAD,
					   "%sthis is not a text file in UTF-8; save it as one",
					   origin);
		else if (*line && list->count == MAX_CONDITIONS)
			result = fail_with(COND_BAD, "%sthere can be at most %d conditions", origin,
					   MAX_CONDITIONS);
		else if (*line)
			result = add_parsed(list, syntax_parse(line, origin));
		free(origin);
	}
	return result;
}

enum cond_result cond_parse_file(struct cond_list *list, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	enum cond_result result = file ? parse_lines(list, file, path) : COND_OK;

	if (!file || ferror(file))
		result = fail_with(COND_FAILED, "cannot read conditions from %s: %s", path,
				   strerror(errno));
	if (file && file != stdin)
		fclose(file);
	return result;
}

const char *cond_name(const struct cond *cond)
{
	return cond->name;
}

const char *cond_text(const struct cond *cond)
{
	return cond->text;
}

bool cond_is_thread_local(const struct cond *cond)
{
	for (size_t i = 0; i < cond->nr_bindings; i++)
		if (cond->bindings[i].place.thread_local)
			return true;
	return false;
}

size_t cond_items(const struct cond *cond, const struct item **list)
{
	*list = cond->items;
	return cond->nr_items;
}

uint32_t cond_element_size(const struct cond *cond)
{
	return cond->bindings->place.element_size ?: 1;
}

size_t cond_enumerators(const struct cond *cond, const struct enumerator **list)
{
	*list = cond->enumeration ? cond->enumeration->items : NULL;
	return cond->enumeration ? cond->enumeration->count : 0;
}

const char *cond_enumerator(const struct cond *cond, uint64_t value)
{
	const struct enumerator *list;
	size_t count = cond_enumerators(cond, &list);

	for (size_t i = 0; i < count; i++)
		if (list[i].value == (int64_t)value)
			return list[i].name;
	return NULL;
}
