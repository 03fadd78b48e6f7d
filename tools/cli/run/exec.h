/* SPDX-License-Identifier: GPL-2.0 */
/* --exec: the user's command, run for each incident and never waited for while recording. */
#ifndef VARWATCH_RUN_EXEC_H
#define VARWATCH_RUN_EXEC_H

#include <poll.h>

#include "incident.h"

/* How many run at once */
#define EXEC_FDS	4

/* Starts @command, now or when its turn comes. @capture may be NULL. */
void exec_request(const char *command, const struct incident *incident, const char *capture);

/* What to wait for; call exec_continue() when one is ready. */
void exec_poll_fds(struct pollfd fds[EXEC_FDS]);
void exec_continue(void);

/* Gives the commands a few seconds, or until a signal. Those that have begun then run on. */
void exec_finish(void);

#endif
