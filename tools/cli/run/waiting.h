/* SPDX-License-Identifier: GPL-2.0 */
/* How 'varwatch status' learns of a recorder that has no watch yet. */
#ifndef VARWATCH_RUN_WAITING_H
#define VARWATCH_RUN_WAITING_H

#include <sys/types.h>

/* Shows this process as waiting for @name until the result is closed. It may be -1. */
int waiting_announce(const char *name);
/* Calls @visit for each waiting recorder that the caller may see. */
void waiting_visit(void (*visit)(pid_t recorder, const char *name));

#endif
