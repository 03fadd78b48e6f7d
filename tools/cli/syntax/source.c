// SPDX-License-Identifier: GPL-2.0
/* The text of a condition: tidying it, taking off each --show, and choosing its parser. */
#include <ctype.h>
#include <string.h>

#include "base/escape.h"
#include "tree.h"

#define SHOW_OPTION	"--show"

void syntax_free(struct syntax *syntax)
{
	if (!syntax)
		return;
	for (int role = 0; role < NR_ROLES; role++)
		variable_free(syntax->terms[role].variable);
	for (size_t i = 0; i < syntax->nr_items; i++) {
		variable_free(syntax->items[i].variable);
		free(syntax->items[i].item.name);
	}
	syntax_free(syntax->next);
	free(syntax->items);
	free(syntax->source);
	free(syntax->origin);
	free(syntax);
}

/* A copy in which each kind of space is ' ', and none comes first or last. */
static char *tidy(const char *text)
{
	char *copy = xstrdup(text), *to = copy;

	if (WITH_DWARF)
		replace_pasted(copy);
	for (text = copy; *text; text++) {
		bool no_break = !strncmp(text, NO_BREAK_SPACE, 2);

		text += no_break;
		if (!no_break && !isspace((unsigned char)*text))
			*to++ = *text;
		else if (to > copy)
			*to++ = ' ';
	}
	while (to > copy && to[-1] == ' ')
		to--;
	*to = '\0';
	return copy;
}

static bool check_characters(const struct syntax *syntax)
{
	const char *at = syntax->source, *end = at + strlen(at);

	for (size_t size; at < end; at += size) {
		size = utf8_length(at, end - at);
		if (!size || iscntrl((unsigned char)*at)) {
			refuse(syntax, (struct span){ at, at },
			       "this is a control character, or is not UTF-8");
			return false;
		}
	}
	return true;
}

struct syntax *syntax_new(const char *text, const char *origin)
{
	struct syntax *syntax = xcalloc(1, sizeof(*syntax));

	syntax->source = tidy(text);
	syntax->origin = xstrdup(origin);
	return syntax;
}

static bool parse_all(struct syntax *syntax, enum form form, bool (*parse)(struct parser *))
{
	struct parser parser = { syntax, syntax->source, NULL };

	syntax->form = form;
	if (!parse(&parser))
		return false;
	skip_spaces(&parser);
	if (*parser.at)
		refuse(syntax, (struct span){ parser.at, strchr(parser.at, '\0') },
		       "unexpected text; for an expression, run 'varwatch resolve' on the host");
	return !*parser.at;
}

static bool parse_any(struct syntax *syntax, bool is_shown)
{
	const bool was_quiet = errors_are_quiet();
	struct tree tree = {};
	bool ok;

	if (*syntax->source == '[')
		return parse_all(syntax, FORM_CODE, parse_code);
	if (!WITH_DWARF)
		return is_shown ? parse_all(syntax, FORM_CODE, parse_variable_as_code) :
				  parse_all(syntax, FORM_PLAIN, parse_plain);

	cond_set_quiet(true);
	ok = !is_shown && parse_all(syntax, FORM_PLAIN, parse_plain);
	cond_set_quiet(was_quiet);
	if (ok)
		return true;
	syntax->form = FORM_EXPRESSION;
	syntax->op = 0;
	ok = parse_expression(&tree, syntax);
	tree_free(&tree);
	return ok;
}

static bool fits(size_t len, size_t most, const char *origin)
{
	return len <= most ||
	       !fail_with(COND_BAD, "%sa condition can be at most %zu bytes long", origin, most);
}

static struct syntax *parse(const char *text, size_t len, const char *origin, bool is_shown)
{
	const bool is_code = text[strspn(text, " ")] == '[';
	struct syntax *syntax;
	char *copy;

	if (!fits(len, is_code ? MAX_CODE_BYTES : MAX_CONDITION_BYTES, origin))
		return NULL;
	copy = xstrndup(text, len);
	syntax = syntax_new(copy, origin);
	free(copy);
	if (check_characters(syntax) && parse_any(syntax, is_shown))
		return syntax;
	syntax_free(syntax);
	return NULL;
}

bool syntax_add_shown(struct syntax *syntax, const char *text)
{
	while (syntax->next)
		syntax = syntax->next;
	syntax->next = parse(text, strlen(text), syntax->origin, true);
	return syntax->next;
}

/* Up to the next --show, or the end */
static size_t part_length(const char *text)
{
	const char *at = text;

	while (*at && (!isspace((unsigned char)*at) ||
		       strncasecmp(at + 1, SHOW_OPTION, strlen(SHOW_OPTION)) ||
		       is_name_char(at[sizeof(SHOW_OPTION)])))
		at++;
	return at - text;
}

struct syntax *syntax_parse(const char *text, const char *origin)
{
	struct syntax *first = NULL, **last = &first;

	for (const char *part = text;; last = &(*last)->next) {
		const size_t len = part_length(part);

		*last = parse(part, len, origin, first);
		if (!*last || !fits(part + len - text, MAX_LINE_BYTES, origin))
			break;
		if (!part[len])
			return first;
		part += len + sizeof(SHOW_OPTION);
		part += *part == '=';
	}
	syntax_free(first);
	return NULL;
}

static bool parse_left_variable(struct parser *parser)
{
	return parse_variable_term(parser, LEFT);
}

struct syntax *syntax_parse_variable(const char *text)
{
	struct syntax *syntax = syntax_new(text, "");

	if (parse_all(syntax, FORM_PLAIN, parse_left_variable))
		return syntax;
	syntax_free(syntax);
	return NULL;
}
