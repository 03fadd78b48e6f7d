// SPDX-License-Identifier: GPL-2.0
/* The small recorder reads no debug information: it sends the user to the host. */
#include "lookup.h"

#define unused	__attribute__((__unused__))

enum cond_result lookup_name(struct lookup *lookup)
{
	char *advice = advise_raw(lookup, NULL);

	refuse(lookup->syntax, lookup->variable->span,
	       "this varwatch was built without debug information support; run 'varwatch resolve' on the host%s",
	       advice);
	free(advice);
	return COND_BAD;
}

enum cond_result lookup_place(struct lookup *lookup)
{
	return lookup_name(lookup);
}

struct enumeration *lookup_enumeration(unused const struct lookup *lookup)
{
	return NULL;
}

bool lookup_enumerator(unused struct lookup *left, unused struct term *term)
{
	return false;
}
