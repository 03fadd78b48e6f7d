/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stage on which incidents are planted: a victim that beats, among bystanders.
 *
 * An incident is a function that the victim runs once it is being watched. It starts the
 * other parties, calls beat() a last time, and runs into whatever they have prepared.
 */
#ifndef INCIDENTS_STAGE_H
#define INCIDENTS_STAGE_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* For incidents whose place is "root". record.sh makes it, and lifts its limits afterwards. */
#define CGROUP	"/sys/fs/cgroup/incident/"

#ifdef __cplusplus
extern "C" {
#endif

/* Every beat adds one to @beats, and empties a queue that a bystander fills. */
extern volatile unsigned int beats, depth;
/* Of the latest round of work, for the incidents of past.c */
extern volatile unsigned int latency_us;

struct incident {
	const char *name;
	void (*run)(void);
	struct incident *next;
};

extern struct incident *incidents;

#define INCIDENT(name)								\
	static void name(void);							\
	__attribute__((constructor)) static void add_##name(void)		\
	{									\
		static struct incident incident = { #name, name, NULL };	\
										\
		incident.next = incidents;					\
		incidents = &incident;						\
	}									\
	static void name(void)

void beat(void);
/* Goes on beating for that long. */
void work(int milliseconds);
/* These return, beating, once @run has called ready(). */
pthread_t start_thread(const char *name, void (*run)(void));
pid_t start_process(const char *name, void (*run)(void));
void ready(void);
/* Sleeps, or computes, for ever. */
void linger(void);
void spin(void);
/* Zeroed, and shared with processes that are started later */
void *shared_memory(void);
void write_file(const char *path, const char *text);
/* On the last CPU; with a @priority of 0, as an ordinary task */
void schedule_as(int priority);

void fail(const char *file, int line, const char *what);
#define CHECK(truth)	((truth) ? (void)0 : fail(__FILE__, __LINE__, #truth))

#ifdef __cplusplus
}
#endif

#endif
