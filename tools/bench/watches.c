// SPDX-License-Identifier: GPL-2.0
/* The variables, and varwatch as one sampler of them among others. */
#include <sys/mman.h>

#include "bench.h"

static char *variables;

void map_variables(void)
{
	variables = mmap(NULL, MAX_VARIABLES * SPACING, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (variables == MAP_FAILED)
		err(1, "mmap");
}

volatile int *variable(int index)
{
	return (volatile int *)(variables + index * SPACING);
}

struct varwatch_attr plain_watch(int index)
{
	struct varwatch_attr attr = VARWATCH_IF(*variable(index), VARWATCH_GT, THRESHOLD);

	attr.interval_ns = INTERVAL_NS;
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

static void start(int count, uint32_t history)
{
	struct varwatch_attr attr = plain_watch(0);

	attr.history = history;
	sampling = open_session(0);
	last_id = add_watches(sampling, attr, count);
}

static void start_plain(int count)
{
	start(count, 0);
}

static void start_history(int count)
{
	start(count, HISTORY);
}

/* One watch: whether any of @count variables is over the threshold */
static void start_expression(int count)
{
	struct varwatch_insn insns[VARWATCH_MAX_INSNS] = {
		{ VARWATCH_I_CONST, VARWATCH_S32, .arg = THRESHOLD },
	};
	struct varwatch_attr attr = {
		.op = VARWATCH_PROGRAM, .type = VARWATCH_S32, .interval_ns = INTERVAL_NS,
		.insns = (uintptr_t)insns, .value_insn = 1,
	};
	int i, n = 1;

	for (i = 0; i < count; i++) {
		insns[n] = (struct varwatch_insn){
			VARWATCH_I_VARIABLE, VARWATCH_S32, .arg = (uintptr_t)variable(i)
		};
		insns[n + 1] = (struct varwatch_insn){ VARWATCH_GT, VARWATCH_U8, .a = n };
		insns[n + 2] = (struct varwatch_insn){
			VARWATCH_I_EITHER, VARWATCH_U8, .a = n - 1, .b = n + 1
		};
		n += i ? 3 : 2;
	}
	attr.nr_insns = n;
	sampling = open_session(0);
	last_id = must_varwatch(varwatch_add(sampling, &attr));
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
	return counts().triggers;
}

static void stop(void)
{
	must_varwatch(varwatch_remove_all(sampling));
	varwatch_close(sampling);
}

const struct sampler plain_sampler = { "varwatch", start_plain, sweeps, NULL, has_noticed, stop };
const struct sampler history_sampler = {
	"history", start_history, sweeps, NULL, has_noticed, stop
};

const struct sampler expression_sampler = {
	"expression", start_expression, sweeps, NULL, has_noticed, stop
};
