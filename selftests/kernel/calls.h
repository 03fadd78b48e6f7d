/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The prctl, its records and its files, as test cases use them. A function named
 * try_*() returns what the kernel did; the others fail the case on an error.
 * A NULL session stands for the calling process.
 */
#ifndef CALLS_H
#define CALLS_H

#include <linux/varwatch.h>

#include "harness.h"

#define SYSCTL(name)	"/proc/sys/kernel/varwatch/" name
#define STACKMON(name)	"/sys/kernel/stackmon/" name

#define ADDR(pointer)	((uintptr_t)(pointer))

#define TYPE_CODE(type) _Generic((type)0,			\
	uint8_t : VARWATCH_U8, int8_t : VARWATCH_S8,		\
	uint16_t : VARWATCH_U16, int16_t : VARWATCH_S16,	\
	uint32_t : VARWATCH_U32, int32_t : VARWATCH_S32,	\
	uint64_t : VARWATCH_U64, int64_t : VARWATCH_S64,	\
	float : VARWATCH_F32, double : VARWATCH_F64)

/* The attributes for "@var @cond @value", and any further fields. */
#define WATCH(var, cond, value, ...) (&(struct varwatch_attr) {			\
	.name = #var, .addr = ADDR(&(var)), .type = TYPE_CODE(typeof(var)),	\
	.op = VARWATCH_##cond, .threshold = (value), __VA_ARGS__ })
#define SECOND(var)	.addr2 = ADDR(&(var)), .type2 = TYPE_CODE(typeof(var))
#define EVERY_EDGE	VARWATCH_F_NO_HOLDOFF
#define EVERY_SAMPLE	(VARWATCH_F_NO_HOLDOFF | VARWATCH_F_REPEAT)

struct session {
	int fd;
	char *buffer;
	size_t room, filled, used;
	uint64_t next_seq;
	uint64_t lost;		/* as LOST records have told so far */
};

long try_call(unsigned long op, unsigned long arg, unsigned long size, const struct session *s);
#define try_struct(op, pointer, s)	try_call(op, ADDR(pointer), sizeof(*(pointer)), s)

struct session *open_session_with(uint32_t flags, uint32_t buffer_bytes, uint32_t stack_bytes);
struct session *open_session(void);
void close_session(struct session *s);
int try_add(const struct session *s, const struct varwatch_attr *attr);
#define add(s, attr)	({ (int)OK(try_add(s, attr)); })
int try_remove(const struct session *s, int id);
int try_status(const struct session *s, int id, struct varwatch_status *status);
struct varwatch_status status_of(const struct session *s, int id);
struct varwatch_counts counts_of(const struct session *s, int id);
struct varwatch_totals totals_of(const struct session *s);
int try_snapshot(const struct session *s, pid_t pid);
int try_follow(const struct session *s, pid_t pid, uint32_t flags, uint64_t hold_ns);
int try_release(const struct session *s, pid_t tid);
int try_limit(const struct session *s, pid_t pid, uint32_t flags, uint64_t bytes);
int try_stack_info(pid_t tid, struct varwatch_stack *stack);
struct varwatch_stack stack_of(pid_t tid);

/* Wait until @count readable samples have begun and ended after this call. */
void await_samples(const struct session *s, int id, unsigned int count);
void await_unreadable(const struct session *s, int id);
#define AWAIT_VALUE(s, id, expected)	WAIT_FOR(reads(s, id, expected))
/* Whether this is the value now and, if the watch has a history, in its newest sample. */
bool reads(const struct session *s, int id, uint64_t value);
uint64_t f32_bits(float value);
uint64_t f64_bits(double value);

/* records.c: each record is checked for its shape and number as it is read. */
void check_record(struct session *s, struct varwatch_record *record);
/* The next record, which the caller may free, or NULL after @timeout_ns. */
struct varwatch_record *poll_record(struct session *s, uint64_t timeout_ns);
struct varwatch_record *next_record(struct session *s);
/* The next record, which must be of this type. News of blind watches is passed over. */
#define EXPECT(s, type)	expect_at(__FILE__, __LINE__, s, VARWATCH_RECORD_##type)
struct varwatch_record *expect_at(const char *file, int line, struct session *s, int type);
#define EXPECT_HIT(s, id)	expect_hit_at(__FILE__, __LINE__, s, id)
const struct varwatch_hit *expect_hit_at(const char *file, int line, struct session *s, int id);
#define EXPECT_END(s, id, why)	expect_end_at(__FILE__, __LINE__, s, id, VARWATCH_END_##why)
void expect_end_at(const char *file, int line, struct session *s, int id, int reason);
struct varwatch_record *skip_to(struct session *s, int type);
struct varwatch_record *snapshot(struct session *s, pid_t pid);

/* These deal in pointers to a section's struct. */
const void *next_section(struct varwatch_record *record, const void *after, int type);
#define FIND(record, type)	next_section(record, NULL, VARWATCH_SECTION_##type)
#define GET(record, type)	\
	(FIND(record, type) ?: (FAIL("no %s section", #type), (const void *)NULL))
#define for_each_section(item, record, type)	\
	for (item = FIND(record, type); item;	\
	     item = next_section(record, item, VARWATCH_SECTION_##type))
int count_sections(struct varwatch_record *record, int type);
const void *tail_of(const void *item);
size_t tail_size(const void *item);

const struct varwatch_task *find_task(struct varwatch_record *record, pid_t tid);
const struct varwatch_task *get_task(struct varwatch_record *record, pid_t tid);
#define DETAIL(record, task, type)	task_detail(record, task, VARWATCH_SECTION_##type)
const void *task_detail(struct varwatch_record *record, const struct varwatch_task *task, int type);
const struct varwatch_mapping *find_mapping(struct varwatch_record *record, pid_t pid,
					    uint64_t addr);
/* The names of a task's kernel frames, one a line. */
char *kernel_frames(struct varwatch_record *record, const struct varwatch_task *task);
bool user_stack_holds(struct varwatch_record *record, const struct varwatch_task *task,
		      const void *bytes, size_t size);

/* procfs.c */
struct watch_row {
	char name[128], condition[128], value[64];
	int pid;
	unsigned long long interval_ns, effective_ns, samples, unreadable, overruns, triggers;
};

/* Count the rows of /proc/varwatch for @pid, and give the last with @name, if not NULL. */
int find_rows(pid_t pid, const char *name, struct watch_row *row);
/* The newest report in /proc/varwatch that contains @part, or NULL. */
char *find_report(const char *part);
char *await_report(const char *part);

struct stack_row {
	unsigned long long bytes, resident_pages, peak_pages, start, end;
	int pid, tid;
	char rest[128];		/* the name and the marks */
};

bool find_stack_row(pid_t tid, struct stack_row *row);
bool has_kallsyms(void);
/* Returns 0 if there is none. */
pid_t find_kernel_thread(const char *name);
/* From the row of /proc/interrupts that ends in "@name interrupts" */
long long irq_count(const char *name, int cpu);

#endif
