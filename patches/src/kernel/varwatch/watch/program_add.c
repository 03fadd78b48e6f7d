// SPDX-License-Identifier: GPL-2.0
/* varwatch: taking the programs of a new watch from the user, and freeing them. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "quick.h"

static int copy_insns(struct varwatch_code *code, u64 from, unsigned int stride)
{
	void __user *user = (void __user *)(uintptr_t)from;
	int i, err = 0;

	if (stride < VARWATCH_INSN_SIZE_VER0)
		return -EINVAL;
	if (stride > PAGE_SIZE)
		return -E2BIG;
	if (from != (uintptr_t)from)
		return -EFAULT;

	for (i = 0; !err && i < code->nr_insns; i++)
		err = copy_struct_from_user(&code->insns[i], sizeof(*code->insns),
					    user + i * stride, stride);
	return err;
}

static int get_program(struct varwatch_program **result, u64 from, u8 nr_insns, unsigned int stride)
{
	struct varwatch_code code = { .nr_insns = nr_insns };
	struct varwatch_program *program;
	int err;

	if (!nr_insns)
		return from ? -EINVAL : 0;
	if (nr_insns > VARWATCH_MAX_INSNS)
		return -ERANGE;

	code.insns = kcalloc(nr_insns, sizeof(*code.insns), VARWATCH_GFP_ACCOUNT);
	if (!code.insns)
		return -ENOMEM;

	err = copy_insns(&code, from, stride) ?: varwatch_code_check(&code);
	program = err ? NULL : kzalloc(struct_size(program, inputs, code.nr_reads),
				       VARWATCH_GFP_ACCOUNT);
	if (!program) {
		kfree(code.insns);
		return err ?: -ENOMEM;
	}

	*result = program;
	program->code = code;
	program->values = kcalloc(nr_insns, sizeof(*program->values), VARWATCH_GFP_ACCOUNT);
	program->code.timers = kcalloc(code.nr_timers, sizeof(*code.timers), VARWATCH_GFP_ACCOUNT);
	if (!program->values || !program->code.timers)
		return -ENOMEM;

	varwatch_code_init_timers(&program->code);
	return 0;
}

static int check_test(struct varwatch_program *test, const struct varwatch_attr *attr)
{
	struct varwatch_code *code = &test->code;
	bool exact = attr->flags & VARWATCH_F_EXACT;

	if (attr->value_insn >= code->nr_insns ||
	    code->insns[attr->value_insn].type != attr->type ||
	    varwatch_type_is_float(code->insns[code->nr_insns - 1].type) || code->nr_bytes ||
	    !code->nr_reads || (exact && code->has_duration))
		return -EINVAL;
	if (exact && hweight64(code->data) > VARWATCH_MAX_BREAKPOINTS)
		return -EBUSY;

	test->value = attr->value_insn;
	return varwatch_quick_alloc(test);
}

/* Fills @programs, which starts empty. On an error too, the caller must free them. */
int varwatch_programs_get(const struct varwatch_attr *attr, struct varwatch_program **programs)
{
	unsigned int stride = attr->insn_size ?: VARWATCH_INSN_SIZE_VER0;
	int err;

	if (attr->op == VARWATCH_PROGRAM ? !attr->nr_insns : attr->nr_insns || attr->value_insn)
		return -EINVAL;

	err = get_program(&programs[VARWATCH_TEST], attr->insns, attr->nr_insns, stride) ?:
	      get_program(&programs[VARWATCH_SHOW], attr->show, attr->nr_show, stride);
	if (!err && attr->nr_show && programs[VARWATCH_SHOW]->code.nr_timers)
		err = -EINVAL;
	return err || !attr->nr_insns ? err : check_test(programs[VARWATCH_TEST], attr);
}

/* Checks each address that is given. A program's first becomes that of its watch. */
int varwatch_programs_fault_in(struct varwatch_program **programs, struct mm_struct *mm,
			       struct varwatch_attr *attr)
{
	struct varwatch_insn *insn;
	int i, err;

	for (i = 0; i < VARWATCH_NR_PROGRAMS; i++) {
		struct varwatch_code *code = programs[i] ? &programs[i]->code : NULL;

		for (insn = code ? code->insns : NULL; code && insn < code->insns + code->nr_insns;
		     insn++) {
			u64 addr = insn->arg;

			if (insn->op != VARWATCH_I_VARIABLE && insn->op != VARWATCH_I_ADDRESS)
				continue;
			err = varwatch_prepare_variable(mm, &addr, insn->op == VARWATCH_I_ADDRESS ?
							VARWATCH_U8 : insn->type);
			if (err)
				return err;
			if (i == VARWATCH_TEST && !attr->addr)
				attr->addr = addr;
		}
	}
	return programs[VARWATCH_TEST] && !attr->addr ? -EINVAL : 0;
}

/* What they take from the machine, generously: the slab rounds each part up. */
size_t varwatch_programs_bytes(struct varwatch_program **programs)
{
	size_t size = 0;
	int i;

	for (i = 0; i < VARWATCH_NR_PROGRAMS; i++) {
		struct varwatch_code *code = programs[i] ? &programs[i]->code : NULL;

		if (!code)
			continue;
		size += 2 * (struct_size(programs[i], inputs, code->nr_reads) + code->nr_bytes +
			     code->nr_insns * (sizeof(*code->insns) +
					       2 * sizeof(struct varwatch_value)) +
			     code->nr_timers * sizeof(*code->timers));
		size += code->nr_reads * VARWATCH_STEP_BYTES;
		if (programs[i]->quick)
			size += 2 * struct_size(programs[i]->quick, ops, code->nr_insns);
	}
	return size;
}

/* Moves @programs to @watch, even on an error. varwatch_watch_dealloc() undoes the rest. */
int varwatch_programs_attach(struct varwatch_watch *watch, struct varwatch_program **programs)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	struct varwatch_program *program;
	int i;

	for (i = 0; i < VARWATCH_NR_PROGRAMS; i++)
		swap(extra->programs[i], programs[i]);

	for (i = 0; i < VARWATCH_NR_PROGRAMS; i++) {
		program = extra->programs[i];
		if (!program)
			continue;
		program->path = varwatch_path_alloc(watch, NULL, program->code.nr_reads, 0);
		if (!program->path)
			return -ENOMEM;
		program->path->walk = varwatch_program_walk;
		extra->paths[VARWATCH_NR_VARIABLES + i] = program->path;
	}

	varwatch_values_size(extra);
	extra->fired_values = kzalloc(extra->values_size, VARWATCH_GFP_ACCOUNT);
	return extra->fired_values ? 0 : -ENOMEM;
}

void varwatch_programs_free(struct varwatch_program **programs)
{
	int i;

	for (i = 0; i < VARWATCH_NR_PROGRAMS; i++) {
		if (!programs[i])
			continue;
		kfree(programs[i]->code.insns);
		kfree(programs[i]->code.timers);
		kfree(programs[i]->values);
		kfree(programs[i]->quick);
		kfree(programs[i]);
	}
}
