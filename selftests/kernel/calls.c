// SPDX-License-Identifier: GPL-2.0
/* The operations of the prctl. */
#include "calls.h"

long try_call(unsigned long op, unsigned long arg, unsigned long size, const struct session *s)
{
	return syscall(SYS_prctl, PR_SET_VARWATCH, op, arg, size, s ? (long)s->fd : 0L);
}

struct session *open_session_with(uint32_t flags, uint32_t buffer_bytes, uint32_t stack_bytes)
{
	struct varwatch_session_attr attr = {
		.flags = flags, .buffer_bytes = buffer_bytes, .user_stack_bytes = stack_bytes,
	};
	struct session *s = calloc(1, sizeof(*s));

	s->fd = OK(try_struct(VARWATCH_OPEN, &attr, NULL));
	s->room = (buffer_bytes ?: MB) / 2;
	s->buffer = malloc(s->room);
	s->next_seq = 1;
	return s;
}

struct session *open_session(void)
{
	return open_session_with(0, 0, 0);
}

void close_session(struct session *s)
{
	OK(close(s->fd));
	free(s->buffer);
	free(s);
}

int try_add(const struct session *s, const struct varwatch_attr *attr)
{
	return try_struct(VARWATCH_ADD, attr, s);
}

int try_remove(const struct session *s, int id)
{
	return try_call(VARWATCH_REMOVE, id, 0, s);
}

int try_status(const struct session *s, int id, struct varwatch_status *status)
{
	status->id = id;
	return try_struct(VARWATCH_STATUS, status, s);
}

struct varwatch_status status_of(const struct session *s, int id)
{
	struct varwatch_status status = {};

	OK(try_status(s, id, &status));
	return status;
}

struct varwatch_counts counts_of(const struct session *s, int id)
{
	return status_of(s, id).counts;
}

struct varwatch_totals totals_of(const struct session *s)
{
	struct varwatch_totals totals = {};

	OK(try_struct(VARWATCH_TOTALS, &totals, s));
	return totals;
}

int try_snapshot(const struct session *s, pid_t pid)
{
	return try_call(VARWATCH_SNAPSHOT, pid, 0, s);
}

int try_follow(const struct session *s, pid_t pid, uint32_t flags, uint64_t hold_ns)
{
	struct varwatch_follow follow = { .pid = pid, .flags = flags, .hold_ns = hold_ns };

	return try_struct(VARWATCH_FOLLOW, &follow, s);
}

int try_release(const struct session *s, pid_t tid)
{
	return try_call(VARWATCH_RELEASE, tid, 0, s);
}

int try_limit(const struct session *s, pid_t pid, uint32_t flags, uint64_t bytes)
{
	struct varwatch_stack_limit limit = { .pid = pid, .flags = flags, .bytes = bytes };

	return try_struct(VARWATCH_STACK_LIMIT, &limit, s);
}

int try_stack_info(pid_t tid, struct varwatch_stack *stack)
{
	*stack = (struct varwatch_stack) { .tid = tid };
	return try_struct(VARWATCH_STACK_INFO, stack, NULL);
}

struct varwatch_stack stack_of(pid_t tid)
{
	struct varwatch_stack stack;

	OK(try_stack_info(tid, &stack));
	return stack;
}

static uint64_t readable_samples(const struct session *s, int id)
{
	struct varwatch_counts counts = counts_of(s, id);

	return counts.samples - counts.unreadable;
}

void await_samples(const struct session *s, int id, unsigned int count)
{
	/* One more, since another CPU may be in the middle of one. */
	uint64_t goal = readable_samples(s, id) + count + 1;

	WAIT_FOR(readable_samples(s, id) >= goal);
}

void await_unreadable(const struct session *s, int id)
{
	uint64_t goal = counts_of(s, id).unreadable + 3;

	WAIT_FOR(counts_of(s, id).unreadable >= goal);
}

bool reads(const struct session *s, int id, uint64_t value)
{
	struct varwatch_sample newest = { .value = value };
	struct varwatch_status status = { .history = ADDR(&newest), .nr_history = 1 };

	OK(try_status(s, id, &status));
	return (status.flags & VARWATCH_STATUS_READABLE) && status.value == value &&
	       newest.value == value;
}

uint64_t f32_bits(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

uint64_t f64_bits(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}
