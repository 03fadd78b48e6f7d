// SPDX-License-Identifier: GPL-2.0
/* varwatch, as one sampler among others. */
#include <string.h>

#include "bench.h"

struct varwatch_attr plain_watch(int index)
{
	struct varwatch_attr attr = VARWATCH_IF(*variable(index), VARWATCH_GT, THRESHOLD);

	attr.interval_ns = INTERVAL_NS;
	return attr;
}

#define READ_OF(type, member)	{ VARWATCH_I_VARIABLE, type, .arg = (uintptr_t)&(member) }

/* As the command compiles it. Its instructions last until the next call. */
static struct varwatch_attr three_terms(volatile struct object *at)
{
	static struct varwatch_insn kept[VARWATCH_MAX_INSNS];
	const struct varwatch_insn insns[] = {
		READ_OF(VARWATCH_S32, at->depth),
		{ VARWATCH_I_CONST, VARWATCH_S32, .arg = THRESHOLD },
		{ VARWATCH_GT, VARWATCH_U8, .a = 0, .b = 1 },
		READ_OF(VARWATCH_U32, at->used),
		{ VARWATCH_I_CONST, VARWATCH_U32, .arg = 0 },
		{ VARWATCH_GT, VARWATCH_U8, .a = 3, .b = 4 },
		{ VARWATCH_I_BOTH, VARWATCH_U8, .a = 2, .b = 5 },
		READ_OF(VARWATCH_S32, at->errors),
		{ VARWATCH_GT, VARWATCH_U8, .a = 7, .b = 1 },
		{ VARWATCH_I_EITHER, VARWATCH_U8, .a = 6, .b = 8 },
	};

	memcpy(kept, insns, sizeof(insns));
	return (struct varwatch_attr){
		.op = VARWATCH_PROGRAM, .type = VARWATCH_S32,
		.insns = (uintptr_t)kept, .nr_insns = ARRAY_SIZE(insns),
	};
}

static struct varwatch_attr condition(enum job job, volatile struct object *at)
{
	struct varwatch_attr attr = VARWATCH_IF(at->depth, VARWATCH_GT, THRESHOLD);

	switch (job) {
	case JOB_STALL:
		return VARWATCH_IF_UNCHANGED(at->beat, DURATION_NS);
	case JOB_DIFF:
		return VARWATCH_IF_DIFF(at->head, at->tail, VARWATCH_GT, THRESHOLD);
	case JOB_AGAINST:
		return VARWATCH_IF_AGAINST(at->used, VARWATCH_GT, at->limit);
	case JOB_RATE:
		return VARWATCH_IF_RATE(at->drops, VARWATCH_INCREASED, MAX_DROPS, DURATION_NS);
	case JOB_TERMS:
		return three_terms(at);
	case JOB_POINTER:
		attr.addr = (uintptr_t)&at->backlog;
		attr.nr_pointers = 1;
		return attr;
	default:
		return attr;
	}
}

/* With the default history */
struct varwatch_attr job_watch(enum job job, int index)
{
	struct varwatch_attr attr = condition(job_of(job, index), object(index));

	attr.interval_ns = INTERVAL_NS;
	attr.history = HISTORY;
	return attr;
}

/* With room for any snapshot, and a budget that stretches no interval that can be kept */
struct varwatch_session *open_session(uint32_t flags)
{
	struct varwatch_session_attr attr = { .flags = flags, .buffer_bytes = 16 << 20 };
	struct varwatch_session *session;

	set_sysctl("varwatch/cpu_budget_percent", 50);
	must_varwatch(varwatch_open(&session, &attr));
	return session;
}

/* Watches like @attr on the first @count variables. Returns the last id. */
int add_watches(struct varwatch_session *session, struct varwatch_attr attr, int count)
{
	int i, id = 0;

	for (i = 0; i < count; i++) {
		attr.addr = (uintptr_t)variable(i);
		id = must_varwatch(varwatch_add(session, &attr));
	}
	return id;
}

const struct varwatch_record *next_trigger(struct varwatch_session *session)
{
	const struct varwatch_record *record;

	if (!must_varwatch(varwatch_read(session, &record, 10000)) ||
	    record->type != VARWATCH_RECORD_TRIGGER)
		errx(1, "a watch did not fire");
	return record;
}

static struct varwatch_session *sampling;
static int last_id;

static void start(struct load load)
{
	sampling = open_session(0);
	for (int i = 0; i < load.count; i++) {
		struct varwatch_attr attr = load.history ? job_watch(load.job, i) : plain_watch(i);

		last_id = must_varwatch(varwatch_add(sampling, &attr));
	}
}

static struct varwatch_counts counts(void)
{
	struct varwatch_status status;

	must_varwatch(varwatch_get_status(sampling, last_id, &status, NULL, 0));
	return status.counts;
}

static uint64_t sweeps(void)
{
	struct varwatch_counts last = counts();

	return last.samples - last.unreadable;
}

static bool has_noticed(void)
{
	struct varwatch_totals totals;

	must_varwatch(varwatch_get_totals(sampling, &totals));
	return totals.counts.triggers;
}

static void stop(void)
{
	must_varwatch(varwatch_remove_all(sampling));
	varwatch_close(sampling);
}

const struct sampler varwatch_sampler = { "varwatch", start, sweeps, NULL, has_noticed, stop };
