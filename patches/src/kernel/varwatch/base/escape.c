// SPDX-License-Identifier: GPL-2.0
/* varwatch: making names safe to print. */
#include <linux/string_helpers.h>

#include "base.h"

/*
 * Users choose names. Whatever could end a line, or is in @also, becomes \ooo.
 * Fills and returns @buf, of VARWATCH_TEXT_LEN bytes.
 */
char *varwatch_escape(char *buf, const char *name, const char *also)
{
	int len = string_escape_mem(name, strnlen(name, VARWATCH_NAME_LEN), buf, VARWATCH_TEXT_LEN,
				    ESCAPE_OCTAL | ESCAPE_NAP | ESCAPE_APPEND, also);

	buf[len] = '\0';
	return buf;
}
