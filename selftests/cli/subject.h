/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#define noinline	__attribute__((__noinline__))

/* Returns once every watch on this process has seen the present values. */
void await_samples(void);
/* Says "ready" on standard error, and waits for SIGUSR1. */
void await_cue(void);

void count_per_thread(void);
void starve_poller(void);
void go_deep(void);
void write_from_threads(void);
void start_threads(void);

#endif
