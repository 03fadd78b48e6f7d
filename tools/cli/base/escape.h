/* SPDX-License-Identifier: GPL-2.0 */
/* Anybody's text, made safe for a terminal or a log. */
#ifndef VARWATCH_BASE_ESCAPE_H
#define VARWATCH_BASE_ESCAPE_H

#include <stdio.h>

/* Length of the valid UTF-8 sequence that starts @text, or 0. */
size_t utf8_length(const char *text, size_t len);

/* Writes at most @len bytes of @text, with controls and bad UTF-8 as \xNN. */
void put_escaped_n(FILE *out, const char *text, size_t len);
void put_escaped(FILE *out, const char *text);

#endif
