// SPDX-License-Identifier: GPL-2.0
/* From a resolved condition to the addresses that it has in the process now. */
#include <inttypes.h>
#include <string.h>

#include "place.h"

static enum cond_result find_base(const struct place *place, uint64_t thread_pointer,
				  uint64_t *address)
{
	struct module *module = place->module;
	enum cond_result result = module ? process_module_ready(module) : COND_OK;

	*address = place->offsets[0];
	if (result || !module)
		return result;
	if (place->thread_local)
		result = tls_address(module, thread_pointer, place->offsets[0], address);
	else
		*address += module->bias;
	*address = process_wrap(module->target, *address);
	return result;
}

static enum cond_result find_address(const struct cond *cond, int side, struct cond_target *target,
				     uint64_t thread_pointer, uint64_t *address)
{
	const struct place *place = &cond->places[side];
	enum cond_result result = find_base(place, thread_pointer, address);

	if (result)
		return result;
	/* Until the loader is done, a pointer may hold a value that is not yet an address. */
	if (place->nr_pointers && !process_is_running(target))
		return target_wait(target, "the program is still being loaded");
	for (unsigned int i = 0; i < place->nr_pointers; i++) {
		uint64_t pointer;
		bool mapped = process_read_word(target, *address, &pointer);
		const char *state = mapped ? "still null" : "in memory that is not mapped";

		if (mapped && pointer)
			*address = process_wrap(target, pointer + place->offsets[i + 1]);
		else if (cond->pointers[side])
			return target_wait(target, "the pointer '%s' is %s",
					   cond->pointers[side][i], state);
		else
			return target_wait(target, "the pointer at 0x%" PRIx64 " is %s", *address,
					   state);
	}
	if (*address % type_size(place->type)) {
		notice("'%s' is misaligned: its address, 0x%" PRIx64 ", is not a multiple of %u",
		       cond->name, *address, type_size(place->type));
		return COND_FAILED;
	}
	return COND_OK;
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

enum cond_result cond_bind(const struct cond *cond, struct cond_target *target,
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
