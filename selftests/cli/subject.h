/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#include <pthread.h>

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

void idle(void);
pthread_t start_thread(void *(*job)(void *), long arg);

void raise_level(void);
void flip_level(void);
void leave_main_thread(void);
void fork_helper(void);
void fork_worker(void);
void start_crowd(void);
void churn_threads(void);
void fill_slots(void);
void fire_at_random(void);

#endif
