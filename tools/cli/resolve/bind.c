// SPDX-License-Identifier: GPL-2.0
/* From a resolved condition to the addresses that it has in the process now. */
#include <string.h>

#include "lookup.h"

bool cond_is_stale(const struct cond *cond)
{
	for (int side = 0; side < 2; side++)
		if (cond->places[side].module &&
		    !module_has_copy(cond->places[side].module, cond->biases[side]))
			return true;
	return false;
}

/* The address of a variable, or of the first pointer on the way to it. */
static enum cond_result find_address(const struct cond *cond, int side, struct program *target,
				     uint64_t thread_pointer, uint64_t *address)
{
	const struct place *place = &cond->places[side];
	struct module *module = place->module;
	uint64_t bias = cond->biases[side];

	/* Until the loader is done, a pointer may hold a value that is not yet an address. */
	if (place->nr_pointers && !process_is_running(target))
		return program_wait(target, "the program is still being loaded");
	*address = place->offsets[0];
	if (!module)
		return COND_OK;
	if (module_has_copy(module, bias) &&
	    (module_is_program(module) || module_is_relocated(module, bias))) {
		if (place->thread_local)
			return tls_address(module, bias, thread_pointer, *address, address);
		if (got_address(module, bias, cond->got[side], *address, address))
			return COND_OK;
	}
	return program_wait(target, "%s is not loaded yet", module->name);
}

static uint64_t find_anchor(const struct cond *cond, int side)
{
	const struct module *module = cond->places[side].module;

	return module && !module_is_program(module) ? module_anchor(module, cond->biases[side]) : 0;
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
	uint64_t addresses[2] = {};

	for (int i = 0; i < 2 && cond->places[i].type; i++) {
		enum cond_result result = find_address(cond, i, target, thread_pointer,
						       &addresses[i]);

		if (result)
			return result;
	}
	fit_name(bound.name, cond->name);
	bound.addr = addresses[0];
	bound.addr2 = addresses[1];
	bound.anchor = find_anchor(cond, 0) ?: find_anchor(cond, 1);
	if (find_anchor(cond, 1) != bound.anchor)
		bound.anchor2 = find_anchor(cond, 1);
	bound.nr_pointers = cond->places[0].nr_pointers;
	bound.nr_pointers2 = cond->places[1].nr_pointers;
	if (bound.nr_pointers || bound.nr_pointers2)
		bound.pointer_size = target->modules->image.word;
	set_offsets(bound.offsets, &cond->places[0], bound.pointer_size);
	set_offsets(bound.offsets2, &cond->places[1], bound.pointer_size);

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
