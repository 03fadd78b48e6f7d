// SPDX-License-Identifier: GPL-2.0
/* The numbers, characters, times and type names of an expression. */
#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "tree.h"

static bool refuse_at(struct parser *parser, const char *end, const char *problem)
{
	refuse(parser->syntax, (struct span){ parser->at, end }, "%s", problem);
	return false;
}

bool refuse_comma(struct parser *parser)
{
	return refuse_at(parser, parser->at + 1,
			 "a comma cannot stand here; write a fraction as 0.5, and a thousand as 1000 or 1'000");
}

/* Takes any unit that follows a number. Returns its size, or 0 after saying what is wrong. */
static uint64_t parse_scale(struct parser *parser)
{
	static const char *const units[][3] = {
		{ "k", "KiB", "KB" }, { "M", "MiB", "MB" }, { "G", "GiB", "GB" },
		{ "T", "TiB", "TB" },
	};
	const char *start = parser->at;
	uint64_t decimal = 1, binary = 1;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		decimal *= 1000;
		binary *= 1024;
		if (accept_word(parser, units[i][1]))
			return binary;
		if (accept_word(parser, units[i][2])) {
			refuse(parser->syntax, (struct span){ start, parser->at },
			       "%s could count in 1000s or in 1024s; write %s or %s", units[i][2],
			       units[i][0], units[i][1]);
			return 0;
		}
		if (!accept_word(parser, units[i][0]))
			continue;
		if (parser->at[-1] != 'm')
			return decimal;
		refuse(parser->syntax, (struct span){ start, parser->at },
		       "m could mean milli, minutes or a million; for a million write M");
		return 0;
	}
	return 1;
}

static bool parse_integer(struct parser *parser, struct node *node)
{
	const char *start = parser->at, *at = start;
	const bool is_hex = !strncasecmp(at, "0x", 2), is_binary = !strncasecmp(at, "0b", 2);
	const unsigned int base = is_hex ? 16 : is_binary ? 2 : 10;
	const char *digits = is_hex ? "0123456789abcdefABCDEF" : is_binary ? "01" : "0123456789";
	bool too_large = false;
	uint64_t scale;
	int longs = 0;

	node->is_bits = base != 10;
	for (at += 2 * node->is_bits; *at && strchr(digits, *at); at++) {
		too_large |= __builtin_mul_overflow(node->value, base, &node->value) ||
			     __builtin_add_overflow(node->value, *at <= '9' ? *at - '0' :
						    tolower(*at) - 'a' + 10, &node->value);
		at += (at[1] == '\'' || at[1] == '_') && at[2] && strchr(digits, at[2]);
	}
	if (base == 10 && *start == '0' && node->value >= 8)
		return refuse_at(parser, at,
				 "a leading 0 could mean octal; leave it out, or write 0x for hexadecimal");
	for (parser->at = at; *parser->at && strchr("uUlL", *parser->at); parser->at++) {
		node->cast.is_unsigned |= tolower(*parser->at) == 'u';
		longs += tolower(*parser->at) == 'l';
	}
	node->cast.size = longs > 1 ? 8 : longs ? 0 : 4;
	scale = parse_scale(parser);
	if (!scale)
		return false;
	if (!is_name_char(*parser->at) && at > start + 2 * node->is_bits &&
	    !too_large && !__builtin_mul_overflow(node->value, scale, &node->value))
		return true;

	too_large = !is_name_char(*parser->at) && at > start + 2 * node->is_bits;
	at = name_end(parser->at);
	parser->at = start;
	return refuse_at(parser, at, too_large ? "the number does not fit in 64 bits" :
			 "this is not a number; write one such as 150, 0x96, 15k or 4KiB");
}

/* Where a decimal number with a point, and perhaps a unit, stops being digits */
static const char *fraction_end(const char *text)
{
	const char *point = text + strspn(text, "0123456789");

	return *point == '.' && isdigit((unsigned char)point[1]) ?
	       point + 1 + strspn(point + 1, "0123456789") : NULL;
}

static bool parse_real(struct parser *parser, struct node *node, const char *end)
{
	uint64_t scale;

	node->kind = NODE_REAL;
	node->real = strtod(parser->at, NULL);
	parser->at = end;
	scale = parse_scale(parser);
	node->real *= scale;
	node->is_literal = scale == 1;
	return scale;
}

static bool parse_character(struct parser *parser, struct node *node)
{
	static const char escapes[] = "n\nt\tr\ra\ab\bf\fv\ve\033\\\\''\"\"??";
	const char *at = parser->at + 1, *escape = escapes;
	char *end = (char *)at + 1;

	node->value = (unsigned char)*at;
	if (*at == '\\' && at[1] == 'x') {
		node->value = strtoul(at + 2, &end, 16);
	} else if (*at == '\\' && isdigit((unsigned char)at[1])) {
		node->value = strtoul(at + 1, &end, 8);
	} else if (*at == '\\') {
		while (*escape && *escape != at[1])
			escape += 2;
		if (!*escape)
			return false;
		node->value = escape[1];
		end++;
	}
	if (!*at || *end != '\'' || end[1] == ':' || node->value > UINT8_MAX)
		return false;
	node->is_bits = true;
	parser->at = end + 1;
	return true;
}

bool parse_literal(struct parser *parser, struct node *node, bool *ok)
{
	const char *at = parser->at;
	const char *end = is_name_char(*at) || *at == '.' ? real_end(at) ?: fraction_end(at) : NULL;

	*ok = true;
	node->cast.size = 4;
	if (end && *end != '(') {
		*ok = parse_real(parser, node, end);
	} else if (isdigit((unsigned char)*at)) {
		*ok = parse_integer(parser, node);
	} else if (*at != '\'' || !parse_character(parser, node)) {
		node->value = accept_word(parser, "true");
		node->is_word = node->value || accept_word(parser, "false") ||
				accept_word(parser, "null") || accept_word(parser, "nullptr");
		return node->is_word;
	}
	return true;
}

static bool accept_exact(struct parser *parser, const char *word)
{
	struct parser ahead = *parser;

	if (!accept_word(&ahead, word) || strncmp(ahead.at - strlen(word), word, strlen(word)))
		return false;
	*parser = ahead;
	return true;
}

static bool parse_typedef(struct parser *parser, struct written_type *type)
{
	static const char *const forms[] = {
		"int%u_t", "uint%u_t", "s%u", "u%u", "__s%u", "__u%u", "i%u",
	};
	static const char *const words[] = {
		"ssize_t", "size_t", "intptr_t", "uintptr_t", "isize", "usize", "ptrdiff_t",
	};
	char name[16];

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		*type = (struct written_type){ .is_unsigned = i & 1 };
		if (accept_exact(parser, words[i]))
			return true;
		for (type->size = 1; type->size <= 8; type->size *= 2) {
			snprintf(name, sizeof(name), forms[i], 8 * type->size);
			if (accept_exact(parser, name))
				return true;
		}
	}
	*type = (struct written_type){ 1, true, .is_bool = true };
	return accept_exact(parser, "bool") || accept_exact(parser, "_Bool");
}

static bool parse_keywords(struct parser *parser, struct written_type *type)
{
	enum { UNSIGNED, SIGNED, CHAR, SHORT, INT, LONG, VOID, NR_WORDS };
	static const char *const words[] = {
		"unsigned", "signed", "char", "short", "int", "long", "void",
	};
	const char *start = parser->at;
	unsigned int count[NR_WORDS] = {};

	for (int i = 0; i < NR_WORDS; i++) {
		if (accept_exact(parser, words[i])) {
			count[i]++;
			i = -1;
		}
	}
	*type = (struct written_type){
		.size = count[CHAR] ? 1 : count[SHORT] ? 2 :
			count[LONG] > 1 ? 8 : count[LONG] ? 0 : 4,
		.is_unsigned = count[UNSIGNED],
		.is_plain_char = count[CHAR] && !count[UNSIGNED] && !count[SIGNED],
	};
	return parser->at != start;
}

bool parse_type_name(struct parser *parser, struct written_type *type)
{
	struct parser ahead = *parser;

	if (!parse_typedef(&ahead, type) && !parse_keywords(&ahead, type))
		return false;
	while (accept_mark(&ahead, "*"))
		*type = (struct written_type){ .is_unsigned = true };
	if (!accept_mark(&ahead, ")"))
		return false;
	*parser = ahead;
	return true;
}

/* One number and its unit, which may be spelled out */
static const char *parse_time_part(struct parser *parser, uint64_t *ns)
{
	static const char *const units[][2] = {
		{ "nanosecond", "ns" }, { "nsec", "ns" }, { "microsecond", "us" }, { "usec", "us" },
		{ "millisecond", "ms" }, { "msec", "ms" }, { "second", "s" }, { "sec", "s" },
		{ "minute", "min" }, { "min", "min" }, { "hour", "h" }, { "hr", "h" },
		{ "day", "d" },
	};
	const char *start = parser->at, *stop = start + strspn(start, "0123456789."), *problem;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		char *text;

		parser->at = stop;
		if (!accept_mark(parser, units[i][0]))
			continue;
		parser->at += tolower((unsigned char)*parser->at) == 's';
		if (isalpha((unsigned char)*parser->at))
			continue;
		text = xasprintf("%.*s%s", (int)(stop - start), start, units[i][1]);
		problem = parse_time(text, NULL, ns);
		free(text);
		return problem;
	}
	parser->at = name_end(stop);
	return parse_time(start, &parser->at, ns);
}

/* As in 1m30s or "2 seconds" */
bool parse_long_time(struct parser *parser, uint64_t *ns)
{
	const char *start, *problem;
	uint64_t part;

	skip_spaces(parser);
	start = parser->at;
	*ns = 0;
	do {
		skip_spaces(parser);
		if (parser->at[strspn(parser->at, "0123456789")] == ',') {
			parser->at = strchr(parser->at, ',');
			return refuse_comma(parser);
		}
		problem = parse_time_part(parser, &part);
		if (!problem && (part > VARWATCH_MAX_TIME_NS || *ns + part > VARWATCH_MAX_TIME_NS))
			problem = "the time is too long; the most is 24h";
		if (problem) {
			refuse(parser->syntax, (struct span){ start, parser->at }, "%s", problem);
			return false;
		}
		*ns += part;
	} while (isdigit((unsigned char)parser->at[strspn(parser->at, " ")]));
	return true;
}
