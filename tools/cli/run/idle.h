/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A forked helper inherits its parent's heartbeat, and never moves it. That is
 * no stall, so a stall test waits until the process has changed its variable.
 */
#ifndef VARWATCH_RUN_IDLE_H
#define VARWATCH_RUN_IDLE_H

#include <stdbool.h>

#include <linux/varwatch.h>

struct idle_variable;

/*
 * Reads the variable that @attr tests for a stall, through @memory, a /proc/PID/mem. Returns
 * NULL if there is none. The caller frees the result.
 */
struct idle_variable *idle_variable_new(int memory, const struct varwatch_attr *attr);
bool idle_variable_has_moved(struct idle_variable *variable, int memory);

#endif
