// SPDX-License-Identifier: GPL-2.0
/*
 *	variable := (named | raw) ['{' label '}']
 *	named    := ['*'] [module ':'] [file '::'] name step...
 *	step     := ('.' | '->') [file '::'] [base '::'] member | '[' index ']'
 *	raw      := type ['[' bit ['..' bit] ']' | '/' size] '@' base ['+' offset] ('->' offset)...
 *	base     := address | module ['+tls'] | [module ':'] [file '::'] symbol
 *	module   := name ['~' build-id]
 */
#include <ctype.h>
#include <string.h>

#include "syntax.h"

const char *const type_names[] = {
	[VARWATCH_U8] = "u8", [VARWATCH_S8] = "s8", [VARWATCH_U16] = "u16", [VARWATCH_S16] = "s16",
	[VARWATCH_U32] = "u32", [VARWATCH_S32] = "s32", [VARWATCH_U64] = "u64",
	[VARWATCH_S64] = "s64", [VARWATCH_F32] = "f32", [VARWATCH_F64] = "f64",
};

void variable_free(struct variable *variable)
{
	if (!variable)
		return;
	for (unsigned int i = 0; WITH_DWARF && i < variable->nr_steps; i++) {
		free(variable->steps[i].name);
		free(variable->steps[i].file);
		free(variable->steps[i].base);
	}
	free(variable->steps);
	free(variable->module);
	free(variable->build_id);
	free(variable->file);
	free(variable->name);
	free(variable->label);
	free(variable);
}

static char *take(struct parser *parser, const char *end)
{
	char *text = xstrndup(parser->at, end - parser->at);

	parser->at = end;
	return text;
}

/* The text from after the opening mark, where the parser stands, to @close. */
static bool take_enclosed(struct parser *parser, char close, char **text)
{
	const char *end = strchr(parser->at + 1, close);

	if (!end || end == parser->at + 1) {
		refuse(parser->syntax, (struct span){ parser->at, parser->at },
		       "expected a name, and then %c", close);
		return false;
	}
	parser->at++;
	*text = take(parser, end);
	parser->at++;
	return true;
}

static bool is_quote(char c)
{
	return c == '\'' || c == '"';
}

/* Whether "word@", "word[...]@" or "word/4@" starts here. */
static bool starts_raw(const char *text)
{
	const char *end = name_end(text);

	if (*end == '[')
		end += strspn(end, "[0123456789.] ");
	else if (*end == '/')
		end = name_end(end + 1);
	return end > text && end[strspn(end, " ")] == '@';
}

/* A file name such as libstdc++.so.6 or redis-server: a '+' or '-' may also be an operator. */
static const char *file_name_end(const char *text)
{
	const char *end = text;

	while (is_name_char(*end) || (*end == '.' && end[1] != '.') || *end == '/' ||
	       (*end == '-' && is_name_char(end[1]) && !starts_raw(end + 1)) ||
	       (*end == '+' && end[1] && strchr("+.-", end[1])))
		end++;
	return end;
}

/* "module:" or, in a raw variable, "module~id" and "'module'+", if that is what follows. */
static bool parse_module(struct parser *parser, struct variable *variable, bool *name_follows)
{
	bool quoted = is_quote(*parser->at);
	const char *end = quoted ? strchr(parser->at + 1, *parser->at) : file_name_end(parser->at);

	*name_follows = true;
	if (!end || end == parser->at)
		return true;
	end += quoted;
	if (*end != '~' && (*end != ':' || end[1] == ':') &&
	    !(quoted && variable->is_raw && *end == '+'))
		return true;
	if (!quoted)
		variable->module = take(parser, end);
	else if (!take_enclosed(parser, *parser->at, &variable->module))
		return false;

	if (*parser->at == '~') {
		size_t digits = strspn(++parser->at, "0123456789abcdefABCDEF");

		if (!digits)
			return complain(parser, "the first digits of a build ID");
		variable->build_id = take(parser, parser->at + digits);
	}
	*name_follows = accept_mark(parser, ":");
	if (!*name_follows && !variable->is_raw)
		return complain(parser, "':' and a name");
	return true;
}

static bool parse_file_prefix(struct parser *parser, char **file)
{
	skip_spaces(parser);
	if (!is_quote(*parser->at))
		return true;
	if (!take_enclosed(parser, *parser->at, file))
		return false;
	if (!accept_mark(parser, "::"))
		return complain(parser, "'::' and a name after the file, as in 'main.c'::depth");
	skip_spaces(parser);
	return true;
}

/* Past "<...>" if that can end a name; otherwise the '<' is a comparison. */
static const char *skip_template_arguments(const char *text)
{
	const char *end = text;
	int depth = 0;

	if (*text != '<' || strchr("<=", text[1]))
		return text;
	do {
		if (!strncmp(end, "&&", 2) || !strncmp(end, "||", 2) ||
		    !strncasecmp(end, " and ", 5) ||
		    !strncasecmp(end, " or ", 4))
			return text;
		depth += (*end == '<') - (*end == '>');
	} while (*end && *++end && depth);
	return !depth && end[-2] != '-' && strchr(": .[]-+*/%^|<>=!&{),;", *end) ? end : text;
}

static bool parse_scoped_name(struct parser *parser, struct variable *variable)
{
	variable->name_span.start = parser->at;
	variable->name = xstrdup(accept_mark(parser, "::") ? "::" : "");
	for (;;) {
		const char *end;

		skip_spaces(parser);
		end = name_end(parser->at);
		if (end == parser->at || isdigit((unsigned char)*parser->at))
			return complain(parser, "a variable, such as depth or u32@0x404040");
		end = skip_template_arguments(end);
		append(&variable->name, "%.*s", (int)(end - parser->at), parser->at);
		parser->at = end;
		variable->name_span.end = end;
		if (!accept_mark(parser, "::"))
			return true;
		append(&variable->name, "::");
	}
}

static struct step *add_step(struct parser *parser, struct variable *variable, enum step_kind kind)
{
	struct span here = { parser->at, parser->at };

	if (variable->nr_steps == MAX_STEPS) {
		refuse(parser->syntax, here, "a variable can have at most %d members and indexes",
		       MAX_STEPS);
		return NULL;
	}
	variable->steps = xgrow(variable->steps, variable->nr_steps, sizeof(struct step));
	variable->steps[variable->nr_steps] = (struct step){ .kind = kind, .span = here };
	return &variable->steps[variable->nr_steps++];
}

/* Takes all up to the last "::" before a member's name. */
static void parse_base_class(struct parser *parser, struct step *step)
{
	const char *last = parser->at, *end;

	while (!strncmp(end = skip_template_arguments(name_end(last)), "::", 2) && end > last)
		last = end + 2;
	if (last == parser->at)
		return;
	step->base = take(parser, last - 2);
	parser->at = last;
}

static bool parse_step(struct parser *parser, struct variable *variable, enum step_kind kind)
{
	struct step *step;

	skip_spaces(parser);
	step = add_step(parser, variable, kind);
	if (!step)
		return false;
	if (kind != STEP_INDEX) {
		if (!parse_file_prefix(parser, &step->file))
			return false;
		parse_base_class(parser, step);
		step->span.end = name_end(parser->at);
		if (step->span.end == parser->at)
			return complain(parser, "the name of a member");
		step->name = take(parser, step->span.end);
		step->is_call = parser->parse_index && accept_mark(parser, "(");
		return !step->is_call || accept_mark(parser, ")") || complain(parser, "')'");
	}
	if (*parser->at == '*' && parser->at[1 + strspn(parser->at + 1, " ")] == ']') {
		step->kind = STEP_EVERY;
		parser->at++;
	} else if (parser->parse_index) {
		step->node = parser->parse_index(parser);
		if (!step->node)
			return false;
	} else if (!scan_unsigned(parser, "an index from 0 up, or * for every element",
				  &step->index)) {
		return false;
	}
	step->span.end = parser->at;
	return accept_mark(parser, "]") || complain(parser, "']'");
}

bool parse_steps(struct parser *parser, struct variable *variable)
{
	bool ok = true;

	while (ok && !(variable->nr_steps && variable->steps[variable->nr_steps - 1].is_call)) {
		struct parser ahead = *parser;

		if (accept_mark(parser, "["))
			ok = parse_step(parser, variable, STEP_INDEX);
		else if (accept_mark(parser, "->"))
			ok = parse_step(parser, variable, STEP_ARROW);
		else if (!accept_mark(&ahead, "..") && accept_mark(parser, "."))
			ok = parse_step(parser, variable, STEP_MEMBER);
		else
			break;
	}
	return ok;
}

static bool parse_named(struct parser *parser, struct variable *variable)
{
	bool star = accept_mark(parser, "*"), name_follows, ok;
	struct step *step;

	skip_spaces(parser);
	ok = parse_module(parser, variable, &name_follows) &&
	     parse_file_prefix(parser, &variable->file) && parse_scoped_name(parser, variable) &&
	     parse_steps(parser, variable);
	if (!ok || !star)
		return ok;
	step = add_step(parser, variable, STEP_STAR);
	if (step)
		step->span = (struct span){ variable->span.start, variable->span.start };
	return step;
}

/* After "s64/": the size of what a pointer in a difference points to. */
static bool parse_element_size(struct parser *parser, const char *start, struct place *place)
{
	uint64_t size;

	if (!scan_unsigned(parser, "the size of an element", &size))
		return false;
	if (!size || size > MAX_ELEMENT_SIZE ||
	    (place->type != VARWATCH_S32 && place->type != VARWATCH_S64)) {
		refuse(parser->syntax, (struct span){ start, parser->at },
		       "a pointer is s32 or s64, and its elements have 1 to %d bytes, as in s64/16",
		       MAX_ELEMENT_SIZE);
		return false;
	}
	place->element_size = size;
	return true;
}

static bool parse_type(struct parser *parser, struct place *place)
{
	struct span span = { .start = parser->at };
	uint64_t low, high;

	for (place->type = VARWATCH_F64; place->type; place->type--)
		if (accept_word(parser, type_names[place->type]))
			break;
	if (!place->type)
		return complain(parser, "a type: u8, s8, u16, s16, u32, s32, u64, s64, f32 or f64");
	if (accept_mark(parser, "/"))
		return parse_element_size(parser, span.start, place);
	if (!accept_mark(parser, "["))
		return true;

	if (!scan_unsigned(parser, "the number of a bit", &low))
		return false;
	high = low;
	if (accept_mark(parser, "..") && !scan_unsigned(parser, "the number of a bit", &high))
		return false;
	if (!accept_mark(parser, "]"))
		return complain(parser, "']'");
	span.end = parser->at;
	if (is_float(place->type) || low > high || high >= 8 * type_size(place->type)) {
		refuse(parser->syntax, span,
		       "a bit-field is LOW..HIGH inside an integer type, as in u32[0..31]");
		return false;
	}
	place->bit_offset = low;
	place->bit_width = high - low + 1;
	return true;
}

static bool parse_base(struct parser *parser, struct variable *variable)
{
	const char *end;
	bool name_follows;

	skip_spaces(parser);
	variable->name_span.start = parser->at;
	if (isdigit((unsigned char)*parser->at))
		return scan_unsigned(parser, "an address", &variable->raw.offsets[0]);
	if (!parse_module(parser, variable, &name_follows))
		return false;
	if (!name_follows)
		return true;
	if (!parse_file_prefix(parser, &variable->file))
		return false;
	end = file_name_end(parser->at);
	if (end == parser->at)
		return complain(parser, "an address, a symbol, or a library and an offset");
	variable->name = take(parser, end);
	return true;
}

static bool looks_like_module(const char *name)
{
	return !strcmp(name, "exe") || strstr(name, ".so") || strchr(name, '/');
}

/* A '+' before anything but a number is an operator. */
static bool accept_offset(struct parser *parser)
{
	const char *next = parser->at + strspn(parser->at, " +");

	return (!WITH_DWARF || isdigit((unsigned char)*next)) && accept_mark(parser, "+");
}

static bool parse_raw(struct parser *parser, struct variable *variable)
{
	struct place *place = &variable->raw;
	uint64_t offset;
	bool bare;

	variable->is_raw = true;
	if (!parse_type(parser, place) || !(accept_mark(parser, "@") || complain(parser, "'@'")) ||
	    !parse_base(parser, variable))
		return false;
	variable->name_span.end = parser->at;

	bare = variable->name && !variable->module && !variable->file;
	place->thread_local = (bare || (variable->module && !variable->name)) &&
			      accept_word(parser, "+tls");
	while (accept_offset(parser)) {
		if (!scan_unsigned(parser, "an offset", &offset))
			return false;
		if (__builtin_add_overflow(place->offsets[0], offset, &place->offsets[0])) {
			refuse(parser->syntax, (struct span){ variable->span.start, parser->at },
			       "the address does not fit in 64 bits");
			return false;
		}
		variable->has_offset = true;
	}
	if (bare && (place->thread_local || looks_like_module(variable->name))) {
		variable->module = variable->name;
		variable->name = NULL;
	}
	if (variable->module && !variable->name && !variable->has_offset)
		return complain(parser, "'+' and an offset, or ':' and a symbol");

	while (accept_mark(parser, "->")) {
		if (place->nr_pointers == MAX_POINTERS) {
			refuse_pointers(parser->syntax,
					(struct span){ parser->at - 2, parser->at });
			return false;
		}
		if (!scan_unsigned(parser, "an offset from the pointer, as in ->0x10",
				   &place->offsets[++place->nr_pointers]))
			return false;
	}
	return true;
}

/* The small recorder sends the user to the host. */
static bool refuse_named(struct parser *parser)
{
	refuse(parser->syntax, (struct span){ parser->at, name_end(parser->at) },
	       "this varwatch was built without debug information support; run 'varwatch resolve' on the host, or give the type, as in s32@depth");
	return false;
}

bool parse_label(struct parser *parser, char **label)
{
	if (!accept_mark(parser, "{"))
		return true;
	parser->at--;
	return take_enclosed(parser, '}', label);
}

bool parse_variable(struct parser *parser, struct variable *variable)
{
	skip_spaces(parser);
	variable->span.start = parser->at;
	if (starts_raw(parser->at) ? !parse_raw(parser, variable) :
	    WITH_DWARF ? !parse_named(parser, variable) : !refuse_named(parser))
		return false;
	variable->span.end = parser->at;
	return parse_label(parser, &variable->label);
}
