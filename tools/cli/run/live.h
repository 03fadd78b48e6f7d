/* SPDX-License-Identifier: GPL-2.0 */
/* The live view: each watch's value, range and sparkline, at the foot of a terminal. */
#ifndef VARWATCH_RUN_LIVE_H
#define VARWATCH_RUN_LIVE_H

#include "watches.h"

/* The small recorder has no room for it. */
#define HAS_LIVE_VIEW	WITH_DWARF

/* False if standard output is no terminal that can show it. It goes away at exit. */
bool live_open(void);
/* Returns when to call it again. */
uint64_t live_update(const struct watch_plan *plan, struct watches *const *processes, size_t count);
void live_close(void);

#endif
