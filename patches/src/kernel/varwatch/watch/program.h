/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions of a watch, with the memory that they read. */
#ifndef _VARWATCH_WATCH_PROGRAM_H
#define _VARWATCH_WATCH_PROGRAM_H

#include "insn.h"
#include "read.h"
#include "sampler.h"

/**
 * struct varwatch_input - what one instruction has read, in the latest run
 * @at: where that is; valid until the pages of the path change
 * @addr: its address, or 0 if it has none
 * @tested_addr: likewise, at the last sample that had one
 * @raw: the contents
 * @before: the contents at the look before
 * @size: in bytes
 */
struct varwatch_input {
	struct varwatch_place at;
	unsigned long addr;
	unsigned long tested_addr;
	u64 raw;
	u64 before;
	u8 size;
};

/**
 * struct varwatch_program - the condition of a watch, or what it shows
 * @code: the instructions
 * @path: has a step for each of @inputs, with its pages; belongs to the watch
 * @values: of the latest run
 * @quick: for a condition, what most samples run instead
 * @value: the instruction whose result is the watch's value
 * @has_changed: the latest sample is an edge, even if the one before held too
 * @is_stalled: the duration in the watch's terms is that of a VARWATCH_UNCHANGED
 * @inputs: one for each read
 *
 * Under varwatch_lock.
 */
struct varwatch_program {
	struct varwatch_code code;
	struct varwatch_path *path;
	struct varwatch_value *values;
	struct varwatch_quick *quick;
	u8 value;
	bool has_changed;
	bool is_stalled;
	struct varwatch_input inputs[];
};

/* program_add.c */
#ifdef CONFIG_VARWATCH_PROGRAMS
int varwatch_programs_get(const struct varwatch_attr *attr, struct varwatch_program **programs);
int varwatch_programs_fault_in(struct varwatch_program **programs, struct mm_struct *mm,
			       struct varwatch_attr *attr);
size_t varwatch_programs_bytes(struct varwatch_program **programs);
int varwatch_programs_attach(struct varwatch_watch *watch, struct varwatch_program **programs);
void varwatch_programs_free(struct varwatch_program **programs);
#else
static inline int varwatch_programs_get(const struct varwatch_attr *attr,
					struct varwatch_program **programs) { return 0; }
static inline int varwatch_programs_fault_in(struct varwatch_program **programs,
					     struct mm_struct *mm,
					     struct varwatch_attr *attr) { return 0; }
static inline size_t varwatch_programs_bytes(struct varwatch_program **programs) { return 0; }
static inline int varwatch_programs_attach(struct varwatch_watch *watch,
					   struct varwatch_program **programs) { return 0; }
static inline void varwatch_programs_free(struct varwatch_program **programs) { }
#endif

/* program.c */
void varwatch_program_look(struct varwatch_program *program, struct varwatch_value *values,
			   u8 *bytes);
void varwatch_program_walk(struct varwatch_path *path);
bool varwatch_program_read(struct varwatch_watch *watch, bool by_writer, u64 now, u64 raw[2]);
bool varwatch_program_test(struct varwatch_watch *watch, u64 now, u64 raw[2]);

/* values.c */
void varwatch_values_size(struct varwatch_extra *extra);
void varwatch_values_latch(struct varwatch_watch *watch, struct varwatch_value *values);
void varwatch_values_add(struct varwatch_draft *draft, struct varwatch_watch *watch,
			 struct varwatch_value *values);

static inline struct varwatch_program *varwatch_show_of(const struct varwatch_watch *watch)
{
	if (!IS_ENABLED(CONFIG_VARWATCH_PROGRAMS) || !watch->cond.terms)
		return NULL;
	return varwatch_extra(watch)->programs[VARWATCH_SHOW];
}

/* Only if varwatch_is_program() */
static inline struct varwatch_program *varwatch_test_of(const struct varwatch_watch *watch)
{
	return varwatch_extra(watch)->programs[VARWATCH_TEST];
}

/* A program can reach its verdict without its value. */
static inline bool varwatch_has_value(const struct varwatch_watch *watch)
{
	return !varwatch_is_program(watch) ||
	       varwatch_is_known(&varwatch_test_of(watch)->values[varwatch_test_of(watch)->value]);
}

/**
 * varwatch_read - read the variables of a watch
 * @watch: the watch
 * @by_writer: the caller is a thread of the target, and has just stored
 * @now: the time, if this is a sample; otherwise 0
 * @raw: receives the first variable and the second, or 0 if there is none. For a
 *	program, they are its value and its verdict.
 *
 * Context: Any, under varwatch_lock.
 * Return: false if the sample is unreadable.
 */
static inline bool varwatch_read(struct varwatch_watch *watch, bool by_writer, u64 now, u64 raw[2])
{
	lockdep_assert_held(&varwatch_lock);

	raw[0] = 0;
	raw[1] = 0;
	if (watch->state & VARWATCH_W_UNMAPPED)
		return false;
	if (varwatch_is_program(watch))
		return varwatch_program_read(watch, by_writer, now, raw);
	return varwatch_read_plain(watch, by_writer, raw);
}

/* The value now, if it is readable. @now is as above. Under varwatch_lock. */
static inline bool varwatch_peek(struct varwatch_watch *watch, u64 now, u64 *value)
{
	u64 raw[2];

	if (varwatch_has_pointers(watch) || varwatch_is_program(watch))
		varwatch_sampler_park(watch);
	if (!varwatch_read(watch, false, now, raw) || !varwatch_has_value(watch))
		return false;
	*value = varwatch_cond_value(&watch->cond, raw[0], raw[1]);
	return true;
}

#endif /* _VARWATCH_WATCH_PROGRAM_H */
