// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the values that a trigger carries besides its own.
 *
 * They are latched as the results of the condition's program, then those of the
 * program that shows more, then the bytes that it has copied.
 */
#include "program.h"

struct late_reader {
	struct varwatch_run run;
	struct varwatch_space *space;
};

/* Sets the sizes that follow from @extra->programs. */
void varwatch_values_size(struct varwatch_extra *extra)
{
	int i;

	for (i = 0; i < VARWATCH_NR_PROGRAMS; i++) {
		struct varwatch_code *code = extra->programs[i] ? &extra->programs[i]->code : NULL;

		if (!code)
			continue;
		extra->values_size += code->nr_insns * sizeof(struct varwatch_value) +
				      code->nr_bytes;
		extra->values_room += code->nr_reported * (sizeof(struct varwatch_section) +
							   sizeof(struct varwatch_value));
		if (code->nr_bytes)
			extra->values_room += ALIGN(code->nr_bytes, 8) + 8 * code->nr_reads;
	}
}

static struct varwatch_value *shown_values(struct varwatch_watch *watch,
					   struct varwatch_value *values)
{
	return values + (varwatch_is_program(watch) ? varwatch_test_of(watch)->code.nr_insns : 0);
}

/* @watch has just fired. Any context, under varwatch_lock. */
void varwatch_values_latch(struct varwatch_watch *watch, struct varwatch_value *values)
{
	struct varwatch_program *show = varwatch_show_of(watch);
	struct varwatch_value *shown = shown_values(watch, values);

	if (varwatch_is_program(watch))
		memcpy(values, varwatch_test_of(watch)->values, (shown - values) * sizeof(*values));
	if (show)
		varwatch_program_look(show, shown, (u8 *)(shown + show->code.nr_insns));
}

static bool read_late(struct varwatch_run *run, u64 addr, unsigned int size, u64 *raw)
{
	unsigned long at = varwatch_usable_address(addr, size);

	return at && varwatch_space_load(container_of(run, struct late_reader, run)->space, at,
					 size, raw);
}

/*
 * An interrupt reads only pages that are known, and a pointer may have moved to a new
 * one just before the trigger. It is followed from where it led then.
 */
static void fill_in(struct varwatch_watch *watch, struct varwatch_code *code,
		    struct varwatch_value *values)
{
	struct late_reader reader = {
		{ code, values, (u8 *)(values + code->nr_insns), read_late, .is_late = true },
		watch->page->space
	};
	bool unmapped;

	raw_spin_lock_irq(&varwatch_lock);
	unmapped = watch->state & VARWATCH_W_UNMAPPED;
	raw_spin_unlock_irq(&varwatch_lock);
	if (!unmapped && !READ_ONCE(watch->link->ended))
		varwatch_run(&reader.run);
}

static void add_sections(struct varwatch_draft *draft, const struct varwatch_code *code,
			 const struct varwatch_value *values, u8 flags)
{
	const u8 *bytes = (const u8 *)(values + code->nr_insns);
	int i;

	for (i = 0; i < code->nr_insns; bytes += code->insns[i++].size) {
		const struct varwatch_insn *insn = &code->insns[i];
		u32 tail = insn->size ? values[i].size : 0;
		struct varwatch_value *value;

		if (!varwatch_insn_reads(insn) && !(insn->flags & VARWATCH_INSN_REPORT))
			continue;
		value = varwatch_add(draft, VALUE, varwatch_value, tail);
		if (WARN_ON_ONCE(!value))
			return;
		*value = values[i];
		value->flags |= flags;
		memcpy(value + 1, bytes, tail);
	}
}

/* Adds latched @values after their HIT, for which varwatch_add_hit() has left room. May sleep. */
void varwatch_values_add(struct varwatch_draft *draft, struct varwatch_watch *watch,
			 struct varwatch_value *values)
{
	struct varwatch_program *show = varwatch_show_of(watch);

	if (varwatch_is_program(watch))
		add_sections(draft, &varwatch_test_of(watch)->code, values, 0);
	if (show) {
		fill_in(watch, &show->code, shown_values(watch, values));
		add_sections(draft, &show->code, shown_values(watch, values), VARWATCH_VALUE_SHOWN);
	}
}
