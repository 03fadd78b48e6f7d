/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_RUN_READY_H
#define VARWATCH_RUN_READY_H

#include <stdbool.h>

/*
 * Says that the recording has begun: on @fd unless that is -1, and to systemd if it asks.
 * With @has_program, it is that program which systemd waits for.
 */
void report_ready(int fd, bool has_program);

#endif
