// SPDX-License-Identifier: GPL-2.0
/* The text of a condition: tidying it, taking off its options, and choosing its parser. */
#include <ctype.h>
#include <string.h>

#include "base/escape.h"
#include "setting.h"
#include "tree.h"

#define EXCLUSIVE_FLAGS	(VARWATCH_F_REPEAT | VARWATCH_F_ONESHOT)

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
	free(syntax->settings);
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

/* "a -i 10ms" can be no expression, but "a -i" and "a -i10" can. */
static bool is_option(const char *at)
{
	if (at[0] == '-' && at[1] == 'i')
		return at[2] == ' ' && isdigit((unsigned char)at[2 + strspn(at + 2, " ")]);
	return at[0] == '-' && at[1] == '-' && isalpha((unsigned char)at[2]);
}

/* Up to the space before the next option, or the end */
static size_t part_length(const char *text)
{
	const char *at = text;

	while (*at && (*at != ' ' || !is_option(at + 1)))
		at++;
	return at - text;
}

/* Cuts "--name value" or "--name=value" in two. The value loses the quotes of a shell. */
static char *split_option(char *option)
{
	char *value = option + strcspn(option, " ="), *end;

	if (*value)
		*value++ = '\0';
	value += strspn(value, " =");
	for (end = strchr(value, '\0'); end > value && end[-1] == ' ';)
		*--end = '\0';
	if (end - value < 2 || !strchr("'\"", *value) || strchr(value + 1, *value) != end - 1)
		return value;
	end[-1] = '\0';
	return value + 1;
}

static const struct option *find_setting(const char *name)
{
	const struct option *setting = setting_names;

	if (!strcmp(name, "-i"))
		name = "--interval";
	while (setting->name && strcasecmp(setting->name, name + 2))
		setting++;
	return setting->name ? setting : NULL;
}

/* Takes the options that follow a condition, or with @syntax NULL only applies them. */
static bool take_options(struct syntax *syntax, const char *text, struct varwatch_attr *attr)
{
	const char *problem = NULL;
	bool ok = true;

	while (ok && *text++) {
		char *name = xstrndup(text, part_length(text));
		const struct option *setting;
		const char *value;

		text += strlen(name);
		value = split_option(name);
		setting = find_setting(name);
		if (!strcasecmp(name, "--show"))
			ok = syntax_add_shown(syntax, value);
		else if (!setting)
			problem = "that is not an option that one condition can have";
		else if (!*value != !setting->has_arg)
			problem = *value ? "it takes no value" : "it needs a value";
		else
			problem = setting_apply(attr, setting->val, value);

		if (problem)
			ok = !fail_with(COND_BAD, "%s%s '%s': %s", syntax->origin, name, value,
					problem);
		else if (setting && syntax)
			append(&syntax->settings, " --%s%s%s", setting->name, *value ? " " : "",
			       value);
		free(name);
	}
	return ok;
}

void syntax_apply_settings(const struct syntax *syntax, struct varwatch_attr *attr)
{
	const uint32_t given = attr->flags & EXCLUSIVE_FLAGS;

	attr->flags &= ~given;
	take_options(NULL, syntax->settings ?: "", attr);
	if (!(attr->flags & EXCLUSIVE_FLAGS))
		attr->flags |= given;
}

struct syntax *syntax_parse(const char *text, const char *origin)
{
	struct varwatch_attr attr = {};
	char *line = tidy(text);
	const size_t len = part_length(line);
	struct syntax *syntax = parse(line, len, origin, false);

	if (syntax && (!fits(strlen(text), MAX_LINE_BYTES, origin) ||
		       !take_options(syntax, line + len, &attr) ||
		       ((attr.flags & EXCLUSIVE_FLAGS) == EXCLUSIVE_FLAGS &&
			fail_with(COND_BAD, "%sgive --repeat or --oneshot, not both", origin)))) {
		syntax_free(syntax);
		syntax = NULL;
	}
	free(line);
	return syntax;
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
