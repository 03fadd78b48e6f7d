/* SPDX-License-Identifier: GPL-2.0 */
/* The guest's side of the benchmarks. There, a nanosecond is an instruction. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <varwatch.h>

#include "variables.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define MS	1000000ULL
#define SECOND	(1000 * MS)

/* Just off 1 ms, so that no sampler is in step with the scheduler's tick. */
#define INTERVAL_NS	1001000

#define MAX_VARIABLES	40960

/* Each gives its argument back, or ends the program. */
#define must(call)		check_errno(call, #call)
#define must_varwatch(call)	check_varwatch(call, #call)

long check_errno(long result, const char *call);
int check_varwatch(int result, const char *call);

/* util.c */
uint64_t now(void);
void figure(double value, const char *key_format, ...) __attribute__((format(printf, 2, 3)));
uint64_t median(uint64_t *values, size_t count);
void set_sysctl(const char *name, long value);
long read_field(const char *path, const char *label);
uint64_t spin(uint64_t duration_ns);
int open_event(struct perf_event_attr attr, int group);
int open_timer(struct perf_event_attr attr, uint64_t period_ns);
void start_sleepers(int count);
void stop_sleepers(void);

/* objects.c */
extern const char *const job_names[];
void map_variables(void);
volatile struct object *object(int index);
volatile int *variable(int index);
void set_moving(int count);
void move_objects(void);
void break_object(void);
void mend_object(void);

/**
 * struct load - what a sampler is to do
 * @job: with each object
 * @count: how many objects
 * @history: it keeps the last HISTORY samples. Only JOB_THRESHOLD may go without.
 */
struct load {
	enum job job;
	int count;
	bool history;
};

static inline const char *load_name(struct load load)
{
	return load.history ? job_names[load.job] : "plain";
}

/* watches.c */
struct varwatch_attr plain_watch(int index);
struct varwatch_session *open_session(uint32_t flags);
struct varwatch_attr job_watch(enum job job, int index);
int add_watches(struct varwatch_session *session, struct varwatch_attr attr, int count);
const struct varwatch_record *next_trigger(struct varwatch_session *session);

/**
 * struct sampler - a way to test variables at each INTERVAL_NS
 * @name: in the results
 * @start: returns once it is doing @load
 * @sweeps: how often it has been through them all
 * @count_sweeps: if set, @sweeps needs it on, and is costly: it gets a window of its own
 * @has_noticed: whether it has seen an object go wrong
 * @stop: undoes @start
 */
struct sampler {
	const char *name;
	void (*start)(struct load load);
	uint64_t (*sweeps)(void);
	void (*count_sweeps)(bool on);
	bool (*has_noticed)(void);
	void (*stop)(void);
};

extern const struct sampler varwatch_sampler;
extern const struct sampler timer_sampler, bpftrace_sampler, libbpf_sampler;
extern const struct sampler thread_sampler, scattered_sampler, contiguous_sampler;

/* irqs.c */
uint64_t lateness_during(void (*work)(void));

/* trace.c */
void trace_start(const char *name);
void trace_stop(void);

/* snapshot.c */
struct varwatch_session *start_incidents(int threads, uint32_t flags);
const struct varwatch_record *cause_incident(struct varwatch_session *session);
void stop_incidents(struct varwatch_session *session);

void bench_floor(void);
void bench_varwatch(void);
void bench_peers(void);
void bench_others(void);
void bench_growth(void);
void bench_memory(void);
void bench_irqs(void);
void bench_snapshot(void);
void bench_exact(void);
void bench_timeline(void);
void bench_unused(void);
void bench_ps(void);
void bench_profile(void);

/* What the benchmarks run this program again for */
void child_stores(void);
void child_exec(void);

#endif
