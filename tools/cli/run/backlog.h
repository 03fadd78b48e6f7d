/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Printing that never waits for a reader. While a capture is being saved, what
 * standard output and standard error do not take at once is kept in a bounded
 * queue, and what does not fit there is dropped and counted.
 */
#ifndef VARWATCH_RUN_BACKLOG_H
#define VARWATCH_RUN_BACKLOG_H

#include <poll.h>

#include "output.h"

#define BACKLOG_FDS	2

/* Takes over notice() and SIGALRM. Until this is called, the backlog stays empty. */
void backlog_enable(void);

bool backlog_is_empty(void);
bool backlog_is_full(void);
void backlog_print_event(const char *text, size_t size, size_t triggers);
void backlog_count_unprinted(size_t triggers);
/* For what is no event, and is not counted */
void backlog_print(const char *text, size_t size);

/* What to wait for; call backlog_flush() when one is ready. */
void backlog_poll_fds(struct pollfd fds[BACKLOG_FDS]);
void backlog_flush(void);

/*
 * Empties the queue: by waiting until @until_ns or a signal, and until the reader
 * has had two seconds since it last read, and then by dropping. Returns all
 * that was never printed.
 */
struct shortfall backlog_drain(uint64_t until_ns);

#endif
