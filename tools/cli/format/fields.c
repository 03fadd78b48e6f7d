// SPDX-License-Identifier: GPL-2.0
/* The operands of a condition and what --show has read. Text has their values as JSON does. */
#include <string.h>

#include "format.h"

static const struct value *find_value(const struct hit *hit, const struct item *field)
{
	for (const struct value *value = hit->values; value < hit->values + hit->nr_values; value++)
		if (value->head.insn + 1 == field->insn.a &&
		    !(value->head.flags & VARWATCH_VALUE_SHOWN) == !is_shown(field))
			return value->head.flags & VARWATCH_VALUE_READABLE ? value : NULL;
	return NULL;
}

static void json_leaf(struct json *json, const char *key, const struct varwatch_insn *field,
		      const struct value *value)
{
	const size_t left = value && (uint64_t)field->arg < value->size ?
			    value->size - field->arg : 0;
	const unsigned int bits = field->bit_width ?: 8 * field->size;

	if (value && field->op == FIELD_NUMBER) {
		json_value(json, key, value->head.type, value->head.value);
	} else if (left && field->op == FIELD_STRING) {
		char *text = xstrndup((const char *)value->bytes + field->arg,
				      left < field->size ? left : field->size);

		json_string(json, key, text);
		free(text);
	} else if (field->type && field->size - 1U < 8 && field->size <= left &&
		   field->bit_offset + bits <= 64) {
		const uint64_t raw = load_word(value->bytes + field->arg, field->size,
					       value->big_endian);

		json_value(json, key, field->type,
			   cut_to_type(field->type, field->bit_offset, bits, raw));
	} else {
		json_number(json, key, "null");
	}
}

/* Returns the field that follows all of this one. */
static const struct item *json_part(struct json *json, const char *key, const struct hit *hit,
				    const struct item *field, int depth)
{
	const struct item *end = hit->label.fields + hit->label.nr_fields;
	const bool is_object = field->insn.op == FIELD_OBJECT;

	if ((!is_object && field->insn.op != FIELD_LIST) || depth > MAX_FIELD_DEPTH) {
		json_leaf(json, key, &field->insn, find_value(hit, field));
		return field + 1;
	}
	json_open(json, key, is_object ? '{' : '[');
	for (field++; field < end && field->insn.op != FIELD_END;)
		field = json_part(json, is_object ? field->name : NULL, hit, field, depth + 1);
	json_close(json, is_object ? '}' : ']');
	return field + (field < end);
}

const struct item *next_field(const struct hit *hit, const struct item *field, bool shown)
{
	const struct item *first = hit->label.fields;
	int depth = 0;

	for (const struct item *at = field ?: first; at && at < first + hit->label.nr_fields;
	     at++) {
		if (at != field && !depth && is_field(at) && at->insn.op < FIELD_END &&
		    is_shown(at) == shown)
			return at;
		depth += at->insn.op == FIELD_OBJECT || at->insn.op == FIELD_LIST;
		depth -= at->insn.op == FIELD_END;
	}
	return NULL;
}

/* The raw form has no enumerators. */
static const char *field_enumerator(const struct hit *hit, const struct item *field,
				    const struct value *value)
{
	while (WITH_DWARF && value && ++field < hit->label.fields + hit->label.nr_fields &&
	       field->insn.op == FIELD_ENUMERATOR)
		if ((uint64_t)field->insn.arg == value->head.value)
			return field->name;
	return NULL;
}

void json_field(struct json *json, const struct hit *hit, const struct item *field)
{
	const struct value *value = find_value(hit, field);
	const char *enumerator = field_enumerator(hit, field, value);

	json_string(json, is_shown(field) ? "expression" : "name", field->name);
	if (value)
		json_part(json, "value", hit, field, 0);
	else
		json_number(json, "value", "null");
	if (enumerator)
		json_string(json, "enumerator", enumerator);
	if (value && value->head.flags & VARWATCH_VALUE_LATE)
		json_number(json, "late", "true");
}

void json_fields(struct json *json, const struct hit *hits, size_t count, bool shown)
{
	bool is_open = false;

	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		for_each_field(field, hit, shown) {
			if (!is_open)
				json_open(json, shown ? "shown" : "operands", '[');
			is_open = true;
			json_open(json, NULL, '{');
			json_field(json, hit, field);
			json_close(json, '}');
		}
	}
	if (is_open)
		json_close(json, ']');
}

void put_field_value(FILE *f, const struct hit *hit, const struct item *field)
{
	const struct value *value = find_value(hit, field);
	const char *enumerator = field_enumerator(hit, field, value);

	if (value)
		json_part(&(struct json){ .f = f }, NULL, hit, field, 0);
	else
		fputs("unreadable", f);
	if (enumerator)
		put_text(f, " (%s)", enumerator);
	if (value && value->head.flags & VARWATCH_VALUE_LATE)
		fputs(" (read just after)", f);
}

void put_fields(FILE *f, const struct hit *hit, const char *before, const char *after)
{
	for (int shown = 0; shown < 2; shown++) {
		for_each_field(field, hit, shown) {
			if (!shown && !strcmp(field->name, hit->label.name))
				continue;
			put_text(f, "%s%s = ", before, field->name);
			put_field_value(f, hit, field);
			fputs(after, f);
		}
	}
}
