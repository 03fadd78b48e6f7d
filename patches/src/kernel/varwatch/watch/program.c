// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: running a program on a target's memory.
 *
 * A first run finds where each input is, and reads it. The inputs are then read again
 * until they show values that were there together. Only if one has changed meanwhile,
 * or time has a say, is there a second run, on those values.
 */
#include "program.h"

/* Loads that may be spent on finding values that were there together */
#define SETTLE_LOADS	96
#define MIN_LOOKS	2
#define MAX_LOOKS	16

struct reader {
	struct varwatch_run run;
	struct varwatch_program *program;
	bool by_writer;
	u32 known;	/* a bit for each input that has its contents */
};

static bool read_page(struct varwatch_run *run, u64 addr, unsigned int size, u64 *raw)
{
	struct reader *reader = container_of(run, struct reader, run);
	struct varwatch_input *input = &reader->program->inputs[run->nr_read];

	input->size = size;
	input->addr = varwatch_usable_address(addr, size);
	input->at.by_writer = reader->by_writer;
	if (!varwatch_path_find(reader->program->path, run->nr_read, input->addr, &input->at) ||
	    !varwatch_place_load(&input->at, size, &input->raw))
		return false;

	smp_rmb(); /* a pointer before what it leads to, as in the program */
	reader->known |= BIT(run->nr_read);
	*raw = input->raw;
	return true;
}

/* A pointer that has moved since the first run leads to something that was not read. */
static bool read_again(struct varwatch_run *run, u64 addr, unsigned int size, u64 *raw)
{
	struct reader *reader = container_of(run, struct reader, run);
	struct varwatch_input *input = &reader->program->inputs[run->nr_read];
	unsigned long at = varwatch_usable_address(addr, size);

	if (run->now && at != input->tested_addr) {
		run->moved |= BIT_ULL(run->at);
		input->tested_addr = at;
	}
	*raw = input->raw;
	return at == input->addr && (reader->known & BIT(run->nr_read));
}

/* Returns a bit for each input that has its contents. */
static u32 first_run(struct varwatch_program *program, struct varwatch_value *values, u8 *bytes,
		     bool by_writer)
{
	struct reader reader = {
		{ &program->code, values, bytes, read_page }, program, by_writer
	};
	int i;

	/* A second run is certain, so this one has only to find the inputs. */
	if (program->code.nr_timers)
		reader.run.skipped = ~(program->code.reads | program->code.addresses);
	for (i = 0; i < program->code.nr_reads; i++)
		program->inputs[i].addr = 0;
	program->path->wanted = 0;
	varwatch_run(&reader.run);
	return reader.known;
}

/* Reads each input once, into @values and @bytes, which may be NULL. Under varwatch_lock. */
void varwatch_program_look(struct varwatch_program *program, struct varwatch_value *values,
			   u8 *bytes)
{
	first_run(program, values, bytes, false);
	varwatch_path_request(program->path);
}

/* Finds the first page that @path lacks. Under varwatch_lock. */
void varwatch_program_walk(struct varwatch_path *path)
{
	struct varwatch_program **programs = varwatch_extra(path->watch)->programs;
	int i;

	for (i = 0; i < VARWATCH_NR_PROGRAMS; i++)
		if (programs[i] && programs[i]->path == path)
			first_run(programs[i], programs[i]->values, NULL, false);
}

/* Returns a bit for each input that has changed. */
static u32 look_again(struct reader *reader)
{
	unsigned long known = reader->known;
	u32 changed = 0;
	int i;

	for_each_set_bit(i, &known, VARWATCH_MAX_READS) {
		struct varwatch_input *input = &reader->program->inputs[i];

		input->before = input->raw;
		if (!varwatch_place_load(&input->at, input->size, &input->raw) ||
		    input->raw != input->before)
			changed |= BIT(i);
		smp_rmb(); /* the looks stay in order; the target's stores are its affair */
	}
	return changed;
}

/*
 * If two looks agree, the inputs had those values between them. If only one input differs
 * in three looks, the others had theirs when it was read in the second. An input that
 * leaves no such moment is unreadable. Returns whether the first run's values stand.
 */
static bool settle(struct reader *reader)
{
	struct varwatch_program *program = reader->program;
	int looks = clamp(SETTLE_LOADS / program->code.nr_reads, MIN_LOOKS, MAX_LOOKS);
	u32 changed = look_again(reader), restless = changed;

	if (!changed)
		return true;

	while (--looks) {
		restless = changed;
		changed = look_again(reader);
		restless |= changed;
		if (!changed)
			return false;
		if (is_power_of_2(restless)) {
			struct varwatch_input *input = &program->inputs[__ffs(restless)];

			input->raw = input->before;
			return false;
		}
	}
	reader->known &= ~restless;
	return false;
}

/* Lets the history and the trigger treat one duration as a plain watch's: best, one that is up. */
static void lend_duration(struct varwatch_program *program, struct varwatch_terms *terms)
{
	struct varwatch_timer *timer, *best = NULL;

	for (timer = program->code.timers; timer < program->code.timers + program->code.nr_timers;
	     timer++)
		if (timer->terms.timing && (!best || timer->cond.holds > best->cond.holds))
			best = timer;

	terms->timing = best;
	if (best) {
		terms->since = best->terms.since;
		terms->duration = best->terms.duration;
		program->is_stalled = best->cond.op == VARWATCH_UNCHANGED;
	}
}

/* Reaches a verdict on the inputs. If @is_run, the values are those of a first run on them. */
static bool conclude(struct varwatch_watch *watch, struct reader *reader, bool is_run, u64 now,
		     u64 raw[2])
{
	struct varwatch_program *program = reader->program;
	struct varwatch_value *verdict = &program->values[program->code.nr_insns - 1];

	if (now && program->code.nr_timers) {
		reader->run.now = now;
		reader->run.awake = varwatch_awake_time(now);
		reader->run.moved = varwatch_was_held(watch) ? U64_MAX : 0;
	}
	if (!is_run || program->code.nr_timers)
		varwatch_run(&reader->run);
	if (reader->run.now)
		lend_duration(program, watch->cond.terms);
	program->has_changed = now && reader->run.has_changed;

	raw[0] = varwatch_has_value(watch) ? program->values[program->value].value :
					     watch->cond.value;
	raw[1] = (verdict->value ? VARWATCH_HOLDS : 0) |
		 (!now && reader->run.has_changed ? VARWATCH_WOULD_CHANGE : 0);
	return varwatch_is_known(verdict);
}

/* See varwatch_read(). */
bool varwatch_program_read(struct varwatch_watch *watch, bool by_writer, u64 now, u64 raw[2])
{
	struct varwatch_program *program = varwatch_test_of(watch);
	struct reader reader = { { &program->code, program->values, NULL, read_again }, program };

	reader.known = first_run(program, program->values, NULL, by_writer);
	varwatch_path_request(program->path);
	return conclude(watch, &reader, settle(&reader), now, raw);
}

/* The same for a sample whose inputs a quick run has read, where the last full run found them */
bool varwatch_program_test(struct varwatch_watch *watch, u64 now, u64 raw[2])
{
	struct varwatch_program *program = varwatch_test_of(watch);
	struct reader reader = {
		{ &program->code, program->values, NULL, read_again }, program, .known = U32_MAX
	};

	return conclude(watch, &reader, false, now, raw);
}
