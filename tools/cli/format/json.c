// SPDX-License-Identifier: GPL-2.0
/* The JSON writer. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <varwatch.h>

#include "base/escape.h"
#include "base/scalar.h"
#include "base/util.h"
#include "json.h"

void json_begin(struct json *json)
{
	json->f = memory_stream(&json->line, &json->size);
	json->comma = false;
	json_open(json, NULL, '{');
}

int json_end(struct json *json, FILE *stream)
{
	int ret;

	fputs("}\n", json->f);
	memory_close(json->f);
	if (fileno(stream) < 0)
		ret = fwrite(json->line, json->size, 1, stream) ? 0 : -1;
	else
		ret = fflush(stream) ?: write_all(fileno(stream), json->line, json->size);
	free(json->line);
	return ret;
}

/* Of a valid UTF-8 sequence */
static uint32_t code_point(const char *text, size_t size)
{
	uint32_t code = (unsigned char)*text & (size == 1 ? 0x7f : 0x7f >> size);

	for (size_t i = 1; i < size; i++)
		code = code << 6 | (text[i] & 0x3f);
	return code;
}

/* JSON requires only the first of these; a terminal or a log would obey the others too. */
static bool needs_escape(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static void put_string(FILE *f, const char *text)
{
	const char *end = text + strlen(text), *plain = text;

	putc('"', f);
	while (text < end) {
		unsigned char c = *text;
		size_t size = c < 0x80 ? 1 : utf8_length(text, end - text);
		uint32_t code = size ? code_point(text, size) : 0xfffd;

		if (size && !needs_escape(code) && c != '"' && c != '\\') {
			text += size;
			continue;
		}
		fwrite(plain, 1, text - plain, f);
		if (c == '"' || c == '\\')
			fprintf(f, "\\%c", c);
		else
			fprintf(f, "\\u%04x", code);
		text += size ?: 1;
		plain = text;
	}
	fwrite(plain, 1, text - plain, f);
	putc('"', f);
}

/* Starts a member or an element, and returns where its value goes. */
static FILE *member(struct json *json, const char *key)
{
	if (json->comma)
		putc(',', json->f);
	json->comma = true;
	if (key) {
		put_string(json->f, key);
		putc(':', json->f);
	}
	return json->f;
}

void json_open(struct json *json, const char *key, char bracket)
{
	putc(bracket, member(json, key));
	json->comma = false;
}

void json_close(struct json *json, char bracket)
{
	putc(bracket, json->f);
	json->comma = true;
}

void json_string(struct json *json, const char *key, const char *string)
{
	put_string(member(json, key), string);
}

void json_number(struct json *json, const char *key, const char *digits)
{
	fputs(digits, member(json, key));
}

void json_int(struct json *json, const char *key, int64_t number)
{
	fprintf(member(json, key), "%" PRId64, number);
}

void json_uint(struct json *json, const char *key, uint64_t number)
{
	fprintf(member(json, key), "%" PRIu64, number);
}

void json_bool(struct json *json, const char *key, bool truth)
{
	fputs(truth ? "true" : "false", member(json, key));
}

void json_flag(struct json *json, const char *key, bool set)
{
	if (set)
		json_bool(json, key, true);
}

void json_nonzero(struct json *json, const char *key, int64_t number)
{
	if (number)
		json_int(json, key, number);
}

void json_value(struct json *json, const char *key, unsigned int type, uint64_t value)
{
	double number = varwatch_to_double(type, value);
	char text[VALUE_TEXT_SIZE];

	if (isfinite(number))
		json_number(json, key, value_text(text, type, value));
	else if (isnan(number))
		json_string(json, key, "NaN");
	else
		json_string(json, key, number > 0 ? "Infinity" : "-Infinity");
}

void json_time(struct json *json, const char *key, uint64_t ns)
{
	fprintf(member(json, key), "\"%" PRIu64 "\"", ns);
}

void json_address(struct json *json, const char *key, uint64_t address)
{
	fprintf(member(json, key), "\"0x%" PRIx64 "\"", address);
}
