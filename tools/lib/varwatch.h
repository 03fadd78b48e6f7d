/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libvarwatch: watch variables, threads and stacks from the kernel.
 * See libvarwatch(3).
 *
 * A function that can fail returns a negative errno, and varwatch_error() then
 * names the cause. A NULL session stands for the calling process: its watches
 * last until it exits or execs, and report to /proc/varwatch.
 *
 * The structs are the kernel's. The inline functions pass on the size that the
 * caller was compiled with, so that program, library and kernel can each be
 * newer than the others.
 */
#ifndef LIBVARWATCH_H
#define LIBVARWATCH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include <linux/varwatch.h>

#ifdef __cplusplus
extern "C" {
#endif

struct varwatch_session;

/* Why this thread's last failed call failed, and what to do about it. */
const char *varwatch_error(void);

/* Any operation of the prctl. A kernel without varwatch gives -ENOSYS. */
int varwatch_call(struct varwatch_session *session, int operation, uintptr_t arg, size_t size);

/* Returns VARWATCH_HAS_* */
static inline int varwatch_features(void)
{
	return varwatch_call(NULL, VARWATCH_FEATURES, 0, 0);
}

/* Sessions */

int varwatch_open_sized(struct varwatch_session **session,
			const struct varwatch_session_attr *attr, size_t size);

/* @attr may be NULL, for the defaults. */
static inline int varwatch_open(struct varwatch_session **session,
				const struct varwatch_session_attr *attr)
{
	return varwatch_open_sized(session, attr, sizeof(*attr));
}

/* Removes the session's watches and releases the threads it holds. Accepts NULL. */
void varwatch_close(struct varwatch_session *session);

/* For poll(). When it is readable, call varwatch_read() until that returns 0. */
int varwatch_fd(const struct varwatch_session *session);

static inline int varwatch_get_totals(struct varwatch_session *session,
				      struct varwatch_totals *totals)
{
	return varwatch_call(session, VARWATCH_TOTALS, (uintptr_t)totals, sizeof(*totals));
}

/* Watches */

/* Returns the watch's id. */
static inline int varwatch_add(struct varwatch_session *session, const struct varwatch_attr *attr)
{
	return varwatch_call(session, VARWATCH_ADD, (uintptr_t)attr, sizeof(*attr));
}

static inline int varwatch_remove(struct varwatch_session *session, int id)
{
	return varwatch_call(session, VARWATCH_REMOVE, (uintptr_t)id, 0);
}

static inline int varwatch_remove_all(struct varwatch_session *session)
{
	return varwatch_call(session, VARWATCH_REMOVE_ALL, 0, 0);
}

/* Also stores up to @count of the newest samples in @history, which may be NULL. */
static inline int varwatch_get_status(struct varwatch_session *session, int id,
				      struct varwatch_status *status,
				      struct varwatch_sample *history, uint32_t count)
{
	memset(status, 0, sizeof(*status));
	status->id = (uint32_t)id;
	status->history = (uintptr_t)history;
	status->nr_history = count;
	/* A default stays 0, which a kernel from before the field accepts too. */
	if (sizeof(*history) != VARWATCH_SAMPLE_SIZE_VER0)
		status->sample_size = sizeof(*history);
	return varwatch_call(session, VARWATCH_STATUS, (uintptr_t)status, sizeof(*status));
}

/* Snapshots, threads and stacks. A pid or tid of 0 is the caller. */

static inline int varwatch_snapshot(struct varwatch_session *session, pid_t pid)
{
	return varwatch_call(session, VARWATCH_SNAPSHOT, (uintptr_t)pid, 0);
}

/* @flags are VARWATCH_FOLLOW_*, and 0 unsubscribes. @hold_ns may be 0, for 10 s. */
static inline int varwatch_subscribe(struct varwatch_session *session, pid_t pid, uint32_t flags,
				     uint64_t hold_ns)
{
	struct varwatch_follow follow;

	memset(&follow, 0, sizeof(follow));
	follow.pid = pid;
	follow.flags = flags;
	follow.hold_ns = hold_ns;
	return varwatch_call(session, VARWATCH_FOLLOW, (uintptr_t)&follow, sizeof(follow));
}

/* Subscribes to each process that matches, as it calls exec or takes a name. */
static inline int varwatch_subscribe_matching(struct varwatch_session *session,
					      const struct varwatch_discover *discover)
{
	return varwatch_call(session, VARWATCH_DISCOVER, (uintptr_t)discover, sizeof(*discover));
}

/* Each snapshot of @pid gets the timeline of the @before_ns before it. 0 ends that. */
static inline int varwatch_set_timeline(struct varwatch_session *session, pid_t pid,
					uint64_t before_ns)
{
	struct varwatch_timeline timeline;

	memset(&timeline, 0, sizeof(timeline));
	timeline.pid = pid;
	timeline.before_ns = before_ns;
	return varwatch_call(session, VARWATCH_TIMELINE, (uintptr_t)&timeline, sizeof(timeline));
}

/* Stores the timeline from @since_ns until now, as a record of at most @size bytes. */
static inline int varwatch_read_timeline(struct varwatch_session *session, pid_t pid,
					 uint64_t since_ns, struct varwatch_record *record,
					 uint32_t size)
{
	struct varwatch_timeline_read reading;

	memset(&reading, 0, sizeof(reading));
	reading.pid = pid;
	reading.size = size;
	reading.since_ns = since_ns;
	reading.record = (uintptr_t)record;
	return varwatch_call(session, VARWATCH_TIMELINE_READ, (uintptr_t)&reading, sizeof(reading));
}

/* Lets a held thread run; with a @tid of 0, all of them. */
static inline int varwatch_release(struct varwatch_session *session, pid_t tid)
{
	return varwatch_call(session, VARWATCH_RELEASE, (uintptr_t)tid, 0);
}

static inline int varwatch_get_stack(pid_t tid, struct varwatch_stack *stack)
{
	memset(stack, 0, sizeof(*stack));
	stack->tid = tid;
	return varwatch_call(NULL, VARWATCH_STACK_INFO, (uintptr_t)stack, sizeof(*stack));
}

/* @flags are VARWATCH_LIMIT_*. A limit of 0 bytes lifts it. */
static inline int varwatch_limit_stacks(struct varwatch_session *session, pid_t pid,
					uint64_t bytes, uint32_t flags)
{
	struct varwatch_stack_limit limit;

	memset(&limit, 0, sizeof(limit));
	limit.pid = pid;
	limit.flags = flags;
	limit.bytes = bytes;
	return varwatch_call(session, VARWATCH_STACK_LIMIT, (uintptr_t)&limit, sizeof(limit));
}

/* Records */

/*
 * Waits up to @timeout_ms (for ever if negative) for the next record, which is
 * valid until the next call. Returns 1, or 0 if none came. One thread at a time
 * may read a session.
 */
int varwatch_read(struct varwatch_session *session, const struct varwatch_record **record,
		  int timeout_ms);

/* The section after @section, or the first if that is NULL. NULL at the end. */
const struct varwatch_section *varwatch_next_section(const struct varwatch_record *record,
						     const struct varwatch_section *section);

/* Copies the section's struct, cut or padded with zeros to @size. */
void varwatch_section_struct(const struct varwatch_section *section, void *out, size_t size);

/* What follows the struct; its length in bytes goes to @size. */
const void *varwatch_section_tail(const struct varwatch_section *section, size_t *size);

/* Finds the first section of @type and copies its struct. NULL if there is none. */
const struct varwatch_section *varwatch_find_section(const struct varwatch_record *record,
						     unsigned int type, void *out, size_t size);

/* Copies sample @index of a HIT section's history, oldest first. Returns 0 past the last. */
static inline int varwatch_section_sample(const struct varwatch_section *section, size_t index,
					  struct varwatch_sample *sample)
{
	size_t size, stride;
	const char *tail = (const char *)varwatch_section_tail(section, &size);
	struct varwatch_hit hit;

	varwatch_section_struct(section, &hit, sizeof(hit));
	stride = hit.sample_size ? hit.sample_size : VARWATCH_SAMPLE_SIZE_VER0;
	if (section->type != VARWATCH_SECTION_HIT || index >= size / stride)
		return 0;
	memset(sample, 0, sizeof(*sample));
	memcpy(sample, tail + index * stride, stride < sizeof(*sample) ? stride : sizeof(*sample));
	return 1;
}

/* Values, to and from the kernel's 64-bit form */

static inline int64_t varwatch_from_float(float number)
{
	uint32_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

static inline int64_t varwatch_from_double(double number)
{
	int64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

double varwatch_to_double(unsigned int type, uint64_t value);

/* What the macros below are made of */

static inline struct varwatch_attr varwatch_make_attr(const char *name, uintptr_t addr, int type,
						      int op, int64_t threshold, int64_t upper,
						      uint64_t duration_ns)
{
	struct varwatch_attr attr;
	size_t i;

	memset(&attr, 0, sizeof(attr));
	for (i = 0; name[i] && i < sizeof(attr.name) - 1; i++)
		attr.name[i] = name[i];
	attr.addr = addr;
	attr.type = (uint8_t)type;
	attr.op = (uint8_t)op;
	attr.threshold = threshold;
	attr.upper = upper;
	attr.duration_ns = duration_ns;
	return attr;
}

static inline struct varwatch_attr varwatch_make_pair(struct varwatch_attr attr, uint32_t flag,
						      uintptr_t addr, int type)
{
	attr.flags |= flag;
	attr.addr2 = addr;
	attr.type2 = (uint8_t)type;
	return attr;
}

static inline int varwatch_add_value(struct varwatch_session *session, struct varwatch_attr attr)
{
	return varwatch_add(session, &attr);
}

#define VARWATCH_INTEGER_TYPE(size, is_signed) \
	(((size) == 1 ? VARWATCH_U8 : (size) == 2 ? VARWATCH_U16 : \
	  (size) == 4 ? VARWATCH_U32 : VARWATCH_U64) + (is_signed))

/*
 * VARWATCH_TYPE(variable) is its VARWATCH_U8 to VARWATCH_F64. It takes integers,
 * enums, bool, float and double, volatile or atomic too. Others do not compile.
 */
#ifdef __cplusplus
}

#include "varwatch-type.hpp"
#else
#define VARWATCH_TYPE(variable) _Generic((variable),				\
	_Bool : VARWATCH_U8,							\
	char : VARWATCH_INTEGER_TYPE(1, (char)0xff != 0xff),			\
	signed char : VARWATCH_S8, unsigned char : VARWATCH_U8,			\
	short : VARWATCH_S16, unsigned short : VARWATCH_U16,			\
	int : VARWATCH_S32, unsigned int : VARWATCH_U32,			\
	long : VARWATCH_INTEGER_TYPE(sizeof(long), 1),				\
	unsigned long : VARWATCH_INTEGER_TYPE(sizeof(long), 0),			\
	long long : VARWATCH_S64, unsigned long long : VARWATCH_U64,		\
	float : VARWATCH_F32, double : VARWATCH_F64)
#endif

/* @number as a threshold for @variable: a float, a double or a 64-bit integer. */
#define VARWATCH_VALUE(variable, number)						\
	(VARWATCH_TYPE(variable) == VARWATCH_F32 ? varwatch_from_float((float)(number)) :	\
	 VARWATCH_TYPE(variable) == VARWATCH_F64 ? varwatch_from_double((double)(number)) :	\
	 (int64_t)(number))

#define VARWATCH_ATTR_OF(name, variable, op, threshold, upper, duration_ns)		\
	varwatch_make_attr(name, (uintptr_t)&(variable), VARWATCH_TYPE(variable), op,	\
			   VARWATCH_VALUE(variable, threshold),				\
			   VARWATCH_VALUE(variable, upper), duration_ns)

/*
 * Conditions. Each gives a struct varwatch_attr that has the variable's name,
 * address and type; set any other field before varwatch_add(). No argument is
 * evaluated twice.
 */

/* @op is VARWATCH_GT to VARWATCH_NE, here and in the next two. */
#define VARWATCH_IF(variable, op, threshold) \
	VARWATCH_ATTR_OF(#variable, variable, op, threshold, 0, 0)

#define VARWATCH_IF_AGAINST(variable, op, other)				\
	varwatch_make_pair(VARWATCH_ATTR_OF(#variable, variable, op, 0, 0, 0),	\
			   VARWATCH_F_AGAINST, (uintptr_t)&(other), VARWATCH_TYPE(other))

#define VARWATCH_IF_DIFF(a, b, op, threshold)						\
	varwatch_make_pair(VARWATCH_ATTR_OF(#a "-" #b, a, op, threshold, 0, 0),	\
			   VARWATCH_F_DIFF, (uintptr_t)&(b), VARWATCH_TYPE(b))

/* @op is VARWATCH_INSIDE or VARWATCH_OUTSIDE. */
#define VARWATCH_IF_RANGE(variable, op, lower, upper) \
	VARWATCH_ATTR_OF(#variable, variable, op, lower, upper, 0)

/* @op is VARWATCH_INCREASED or VARWATCH_DECREASED. */
#define VARWATCH_IF_RATE(variable, op, amount, within_ns) \
	VARWATCH_ATTR_OF(#variable, variable, op, amount, 0, within_ns)

#define VARWATCH_IF_CHANGED(variable) \
	VARWATCH_ATTR_OF(#variable, variable, VARWATCH_CHANGED, 0, 0, 0)

#define VARWATCH_IF_UNCHANGED(variable, for_ns) \
	VARWATCH_ATTR_OF(#variable, variable, VARWATCH_UNCHANGED, 0, 0, for_ns)

/* Adds a comparison with the default interval and hold-off, and returns its id. */
#define VARWATCH_WATCH(session, variable, op, threshold) \
	varwatch_add_value(session, VARWATCH_ATTR_OF(#variable, variable, op, threshold, 0, 0))

#endif /* LIBVARWATCH_H */
