/* SPDX-License-Identifier: GPL-2.0 */
/* The live view: each watch's value, range and sparkline, at the foot of a terminal. */
#ifndef VARWATCH_VIEW_H
#define VARWATCH_VIEW_H

#include "watches.h"

/* The small recorder has no room for it. */
#define HAS_VIEW	WITH_DWARF

/* False if standard output is no terminal that can show it. It goes away at exit. */
bool view_open(void);
/* Returns when to call it again. */
uint64_t view_update(const struct watches *watches);
void view_close(void);

#endif
