// SPDX-License-Identifier: GPL-2.0
/* Conditions as text: tidied for people, and in raw form for the small recorder. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "lookup.h"

/* The text of @span without its spaces. */
static char *without_spaces(struct span span, bool lower)
{
	char *text = xstrndup(span.start, span_length(span)), *to = text;
	bool quoted = false;

	for (const char *from = text; *from; from++) {
		quoted ^= *from == '\'' || *from == '"';
		if (quoted || *from != ' ')
			*to++ = lower && !quoted ? tolower((unsigned char)*from) : *from;
	}
	*to = '\0';
	return text;
}

static void append_module(char **text, const char *name)
{
	const char *end = name;

	while (is_name_char(*end) || (*end == '.' && end[1] != '.'))
		end++;
	append(text, *end || isdigit((unsigned char)*name) ? "\"%s\"" : "%s", name);
}

static char *format_steps(const struct variable *variable, const uint64_t *indexes)
{
	struct span prefix = { variable->span.start, variable->name_span.start };
	char *text = without_spaces(prefix, false);

	append(&text, "%s", variable->name);
	for (unsigned int i = 0; i < variable->nr_steps; i++) {
		const struct step *step = &variable->steps[i];

		if (step->name)
			append(&text, "%s", step->kind == STEP_ARROW ? "->" : ".");
		if (step->file)
			append(&text, strchr(step->file, '\'') ? "\"%s\"::" : "'%s'::", step->file);
		if (step->base)
			append(&text, "%s::", step->base);
		if (step->name)
			append(&text, "%s", step->name);
		else if (step->kind == STEP_EVERY && !indexes)
			append(&text, "[*]");
		else if (step->kind != STEP_STAR)
			append(&text, "[%" PRIu64 "]",
			       step->kind == STEP_EVERY ? indexes[i] : step->index);
	}
	return text;
}

static char *format_variable(const struct variable *variable, const uint64_t *indexes)
{
	char *text;

	if (variable->label)
		return xstrdup(variable->label);
	if (WITH_DWARF && !variable->is_raw)
		return format_steps(variable, indexes);
	text = without_spaces(variable->span, false);
	*text = tolower((unsigned char)*text);
	return text;
}

static char *format_term(const struct term *term, const uint64_t *indexes)
{
	if (term->kind == TERM_VARIABLE)
		return format_variable(term->variable, indexes);
	if (!term->kind)
		return NULL;
	return without_spaces(term->span, !isalpha((unsigned char)*term->span.start));
}

/* Put together the @texts of the terms, and free them. */
static char *join(const struct syntax *syntax, char **texts)
{
	bool rate = syntax->op >= VARWATCH_INCREASED;
	char *text = xstrdup(texts[LEFT]);

	if (texts[SUBTRAHEND])
		append(&text, " - %s", texts[SUBTRAHEND]);
	if (texts[MASK])
		append(&text, " & %s", texts[MASK]);
	append(&text, " %s", op_names[syntax->op]);
	if (texts[THRESHOLD])
		append(&text, " %s%s", rate ? "by " : "", texts[THRESHOLD]);
	if (texts[UPPER])
		append(&text, "..%s", texts[UPPER]);
	if (WITH_DWARF && syntax->form != FORM_PLAIN) {
		if (syntax->duration_ns)
			append(&text, " %s %" PRIu64 "ns", rate ? "within" : "for",
			       syntax->duration_ns);
	} else if (syntax->duration.start) {
		char *duration = without_spaces(syntax->duration, true);

		append(&text, " %s %s", rate ? "within" : "for", duration);
		free(duration);
	}
	for (int role = 0; role < NR_ROLES; role++)
		free(texts[role]);
	return text;
}

/* A watch on s32@depth is called depth. */
static const char *short_name(const struct variable *variable, const char *text)
{
	bool whole_symbol = variable->is_raw && variable->name && !variable->has_offset &&
			    !variable->raw.nr_pointers && !variable->raw.bit_width;

	return whole_symbol && !variable->label ? strchr(text, '@') + 1 : text;
}

char *reported_name(const struct variable *variable, const uint64_t *indexes)
{
	char *text = format_variable(variable, indexes);
	char *name = xstrdup(short_name(variable, text));

	free(text);
	return name;
}

static const char *written_text(const struct syntax *syntax)
{
	for (size_t i = 0; i < syntax->nr_items; i++)
		if (syntax->items[i].item.insn.op == FIELD_TEXT && syntax->items[i].item.name)
			return syntax->items[i].item.name;
	return syntax->source;
}

void format_condition(struct cond *cond, const struct syntax *syntax, const struct lookup *lookups)
{
	const struct term *terms = syntax->terms;
	char *texts[NR_ROLES];

	if (!syntax->op) {
		cond->text = xstrdup(written_text(syntax));
		cond->name = xstrdup(cond->text);
		return;
	}
	for (int role = 0; role < NR_ROLES; role++)
		texts[role] = format_term(&terms[role], lookups ? lookups[role].indexes : NULL);
	cond->name = xstrdup(short_name(terms[LEFT].variable, texts[LEFT]));
	if (texts[SUBTRAHEND])
		append(&cond->name, " - %s",
		       short_name(terms[SUBTRAHEND].variable, texts[SUBTRAHEND]));
	if (texts[MASK])
		append(&cond->name, " & %s", texts[MASK]);
	cond->text = join(syntax, texts);
}

static void append_base(char **text, const struct place *place)
{
	const struct module *module = place->module;

	if (module_is_program(module) && !image_is_library(&module->image))
		append(text, "exe");
	else
		append_module(text, module_soname(module));
	if (*module->image.build_id)
		append(text, "~%.*s", SHOWN_BUILD_ID_DIGITS, module->image.build_id);
	append(text, place->thread_local ? "+tls+" : "+");
}

static char *format_place(const struct place *place)
{
	char *text = xstrdup(type_names[place->type]);

	if (place->bit_width)
		append(&text, "[%u..%u]", place->bit_offset,
		       place->bit_offset + place->bit_width - 1);
	if (place->element_size > 1)
		append(&text, "/%" PRIu32, place->element_size);
	append(&text, "@");
	if (place->module)
		append_base(&text, place);
	for (unsigned int i = 0; i <= place->nr_pointers; i++)
		append(&text, "%s0x%" PRIx64, i ? "->" : "", place->offsets[i]);
	return text;
}

/* A '}' would end it. */
static void append_label(char **text, const char *label)
{
	append(text, "{");
	for (; *label; label++)
		append(text, "%c", *label == '{' ? '(' : *label == '}' ? ')' : *label);
	append(text, "}");
}

static char *format_raw_term(const struct term *term, const struct lookup *lookup,
			     const struct place *place)
{
	char *text;

	if (term->is_computed)
		return xasprintf(term->is_bits ? "%s0x%" PRIx64 : "%s%" PRIu64,
				 term->integer.negative ? "-" : "", term->integer.magnitude);
	if (term->kind != TERM_VARIABLE)
		return format_term(term, NULL);

	text = format_place(place);
	if (term->variable->name || term->variable->label) {
		char *label = reported_name(term->variable, lookup->indexes);

		append(&text, "{%s}", label);
		free(label);
	}
	return text;
}

/* See parse_code.c. Only the first address of @binding counts. */
static void append_item(char **text, const struct item *item, const struct binding *binding)
{
	const struct varwatch_insn *insn = &item->insn;
	const uint64_t numbers[] = {
		insn->op, insn->type, insn->a, insn->b, insn->arg, insn->bit_offset,
		insn->bit_width,
		insn->size, insn->flags & ~ITEM_SHOWN,
	};
	size_t count = ARRAY_SIZE(numbers);

	while (count > 1 && !numbers[count - 1])
		count--;
	for (size_t i = 0; i < count; i++)
		append(text, "%s%" PRIu64, i ? "," : *text ? " [" : "[", numbers[i]);
	append(text, "]");
	if (takes_place(item)) {
		char *place = format_place(&(struct place){
			binding->place.module, { binding->place.offsets[0] },
			.type = insn->op == VARWATCH_I_ADDRESS ? VARWATCH_U8 : insn->type,
			.thread_local = binding->place.thread_local });

		append(text, "%s", place);
		free(place);
	} else if (item->name && *item->name) {
		append_label(text, item->name);
	}
}

/* NULL if it has none */
static char *format_items(const struct cond *cond, bool shown)
{
	const struct binding *binding = cond->bindings + NR_SIDES;
	char *text = NULL;

	for (const struct item *item = cond->items; item < cond->items + cond->nr_items; item++) {
		if (is_shown(item) == shown && item->insn.op != FIELD_ENUMERATOR)
			append_item(&text, item, binding);
		binding += takes_place(item);
	}
	return text;
}

enum cond_result format_raw(struct cond *cond, const struct syntax *syntax,
			    const struct lookup *lookups)
{
	char *texts[NR_ROLES], *shown = format_items(cond, true);
	const bool fits = !shown || strlen(shown) < MAX_CODE_BYTES;

	for (int role = 0; syntax->op && role < NR_ROLES; role++)
		texts[role] = format_raw_term(&syntax->terms[role], &lookups[role],
					      &cond->bindings[role != LEFT].place);
	cond->raw_text = syntax->op ? join(syntax, texts) : format_items(cond, false);
	cond->raw_text = cond->raw_text ?: xstrdup(syntax->source);
	if (shown)
		append(&cond->raw_text, " --show %s", shown);
	append(&cond->raw_text, "%s", syntax->settings ?: "");
	free(shown);
	if (fits)
		return COND_OK;
	return fail_with(COND_BAD, "%sthe raw form of what '%s' shows is over %d bytes",
			 syntax->origin, cond->text, MAX_CODE_BYTES);
}
