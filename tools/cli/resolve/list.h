/* SPDX-License-Identifier: GPL-2.0 */
/* Which variables a program has that can be watched. */
#ifndef VARWATCH_RESOLVE_LIST_H
#define VARWATCH_RESOLVE_LIST_H

#include "program/program.h"

struct watchable {
	char *name;		/* as a condition takes it; of an array, the first element */
	char *type;
	const char *file;	/* of the variable's definition; it lasts as long as the program */
	int line;
	bool thread_local;
};

struct watchables {
	struct watchable *items;
	size_t count;
	bool is_cut;		/* some variable has more members than are looked at */
};

/*
 * Those in @target and its libraries, other than the runtime's, whose names match the
 * glob @pattern; by name. Returns false, having said why, if it has no debug information.
 */
bool list_watchables(struct program *target, const char *pattern, struct watchables *list);
void watchables_free(struct watchables *list);

#endif
