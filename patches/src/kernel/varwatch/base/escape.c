// SPDX-License-Identifier: GPL-2.0
/* varwatch: making names safe to print. */
#include <linux/ctype.h>

#include "base.h"

/*
 * Users choose names. Whatever could end a line, or is in @also, becomes \ooo.
 * Fills and returns @buf, of VARWATCH_TEXT_LEN bytes.
 */
char *varwatch_escape(char *buf, const char *name, const char *also)
{
	size_t left = strnlen(name, VARWATCH_NAME_LEN);
	char *to = buf;

	for (; left; left--, name++) {
		if (isascii(*name) && isprint(*name) && !(also && strchr(also, *name)))
			*to++ = *name;
		else
			to += sprintf(to, "\\%03o", (u8)*name);
	}
	*to = '\0';
	return buf;
}
