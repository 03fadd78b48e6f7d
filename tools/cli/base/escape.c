// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "escape.h"

static size_t utf8_decode(const char *text, size_t len, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = len ? *text : 0xff;
	size_t size = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

	if (!size || size > len || lead >= 0xf8)
		return 0;
	*code = size == 1 ? lead : lead & (0x7f >> size);
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < least[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

size_t utf8_length(const char *text, size_t len)
{
	uint32_t code;

	return utf8_decode(text, len, &code);
}

/* C0 and C1 controls, and the characters that break or reorder a line. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void put_escaped_n(FILE *out, const char *text, size_t len)
{
	const char *end = text + strnlen(text, len);

	while (text < end) {
		uint32_t code;
		size_t size = utf8_decode(text, end - text, &code);

		if (size && !is_control(code))
			text += fwrite(text, 1, size, out) ?: size;
		else
			fprintf(out, "\\x%02x", (unsigned char)*text++);
	}
}

void put_escaped(FILE *out, const char *text)
{
	put_escaped_n(out, text, strlen(text));
}
