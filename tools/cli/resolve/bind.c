// SPDX-License-Identifier: GPL-2.0
/* From a resolved condition to the addresses that it has in the process now. */
#include <string.h>

#include "lookup.h"

bool cond_is_stale(const struct cond *cond)
{
	for (const struct binding *it = cond->bindings; it < cond->bindings + cond->nr_bindings;
	     it++)
		if (it->place.module && !module_has_copy(it->place.module, it->bias))
			return true;
	return false;
}

/* The address of a variable, or of the first pointer on the way to it. */
static enum cond_result find_address(const struct binding *binding, struct program *target,
				     uint64_t thread_pointer, uint64_t *address)
{
	const struct place *place = &binding->place;
	struct module *module = place->module;
	uint64_t bias = binding->bias;

	*address = place->offsets[0];
	if (!module)
		return COND_OK;
	if (module_has_copy(module, bias) &&
	    (module_is_program(module) || module_is_relocated(module, bias))) {
		if (place->thread_local)
			return tls_address(module, bias, thread_pointer, *address, address);
		if (got_address(module, bias, binding->got, *address, address))
			return COND_OK;
	}
	return program_wait(target, "%s is not loaded yet", module->name);
}

/* A watch has room for two libraries, and ends when either goes. */
static bool add_anchor(struct varwatch_attr *attr, const struct binding *binding)
{
	const struct module *module = binding->place.module;
	const uint64_t anchor = module && !module_is_program(module) ?
				module_anchor(module, binding->bias) : 0;

	attr->anchor = attr->anchor ?: anchor;
	if (!anchor || anchor == attr->anchor)
		return true;
	attr->anchor2 = attr->anchor2 ?: anchor;
	return anchor == attr->anchor2;
}

/* Returns whether they follow a pointer. */
static bool set_insns(struct varwatch_attr *attr, const struct cond *cond,
		      const uint64_t *addresses)
{
	static struct varwatch_insn insns[2][VARWATCH_MAX_INSNS];
	struct varwatch_insn *next[2] = { insns[0], insns[1] };
	bool follows = false;

	for (const struct item *item = cond->items; item < cond->items + cond->nr_items; item++) {
		struct varwatch_insn *insn;

		if (is_field(item))
			continue;
		insn = next[is_shown(item)]++;
		*insn = item->insn;
		insn->a -= !!insn->a;
		insn->b -= !!insn->b;
		insn->flags &= ~ITEM_SHOWN;
		if (takes_place(item))
			insn->arg = *addresses++;
		follows |= insn->op == VARWATCH_I_LOAD;
	}
	attr->nr_insns = cond->nr_insns[0];
	attr->nr_show = cond->nr_insns[1];
	attr->insns = attr->nr_insns ? (uintptr_t)insns[0] : 0;
	attr->show = attr->nr_show ? (uintptr_t)insns[1] : 0;
	return follows;
}

static void set_offsets(__s64 *offsets, const struct place *place, unsigned int pointer_size)
{
	for (unsigned int i = 0; i < place->nr_pointers; i++) {
		uint64_t offset = place->offsets[i + 1];

		/* ->0xfffffffc steps back in a 32-bit program. */
		offsets[i] = pointer_size == 4 ? (int32_t)offset : (int64_t)offset;
	}
}

/* A long name loses its middle: both its ends tell watches apart. */
static void fit_name(char fitted[VARWATCH_NAME_LEN], const char *name)
{
	int head = (VARWATCH_NAME_LEN - sizeof("...")) / 2;
	size_t len = strlen(name);

	memset(fitted, 0, VARWATCH_NAME_LEN);
	if (len < VARWATCH_NAME_LEN)
		memcpy(fitted, name, len);
	else
		snprintf(fitted, VARWATCH_NAME_LEN, "%.*s...%.*s", head, name, head,
			 name + len - head);
}

enum cond_result cond_bind(const struct cond *cond, struct program *target,
			   uint64_t thread_pointer, struct varwatch_attr *attr)
{
	struct varwatch_attr bound = cond->attr;
	const struct place *first = &cond->bindings[0].place, *second = &cond->bindings[1].place;
	uint64_t addresses[NR_SIDES + 2 * VARWATCH_MAX_INSNS];

	for (size_t i = 0; i < cond->nr_bindings; i++) {
		enum cond_result result = find_address(&cond->bindings[i], target, thread_pointer,
						       &addresses[i]);

		if (result)
			return result;
		if (!add_anchor(&bound, &cond->bindings[i]))
			return fail_with(COND_BAD, "a watch can use at most two libraries: %s",
					 cond->text);
	}
	fit_name(bound.name, cond->name);
	bound.addr = addresses[0];
	bound.addr2 = addresses[1];
	bound.nr_pointers = first->nr_pointers;
	bound.nr_pointers2 = second->nr_pointers;
	if (bound.nr_pointers || bound.nr_pointers2)
		bound.pointer_size = target->modules->image.word;
	set_offsets(bound.offsets, first, bound.pointer_size);
	set_offsets(bound.offsets2, second, bound.pointer_size);

	/* Until the loader is done, a pointer may hold a value that is not yet an address. */
	if ((set_insns(&bound, cond, addresses + NR_SIDES) || bound.pointer_size) &&
	    !process_is_running(target))
		return program_wait(target, "the program is still being loaded");

	bound.flags |= attr->flags & ~(VARWATCH_F_DIFF | VARWATCH_F_AGAINST);
	bound.interval_ns = attr->interval_ns;
	bound.holdoff_ns = attr->holdoff_ns;
	bound.pid = attr->pid;
	bound.tid = attr->tid;
	bound.signal = attr->signal;
	bound.history = attr->history;
	*attr = bound;
	return COND_OK;
}

bool cond_is_still_bound(const struct cond *cond, struct program *target,
			 uint64_t thread_pointer, const struct varwatch_attr *attr)
{
	struct varwatch_attr now = {};

	return !cond_bind(cond, target, thread_pointer, &now) && now.addr == attr->addr &&
	       now.addr2 == attr->addr2;
}
