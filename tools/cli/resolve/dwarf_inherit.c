// SPDX-License-Identifier: GPL-2.0
/* Giving a forked process its parent's conditions, which spares it the debug information. */
#include <string.h>

#include "lookup.h"

static void *copy_of(const void *array, size_t count, size_t size)
{
	return count ? memcpy(xcalloc(count, size), array, count * size) : NULL;
}

/* The same file in @target, if that has it loaded at @bias too */
static struct module *find_twin(const struct module *module, uint64_t bias, struct program *target)
{
	for_each_module(twin, target)
		if (twin->inode == module->inode && module_open(twin) &&
		    module_has_copy(twin, bias))
			return twin;
	return NULL;
}

static bool inherit(struct cond *cond, const struct cond *parent, struct program *target)
{
	bool has_all = true;

	*cond = *parent;
	cond->name = xstrdup(parent->name);
	cond->text = xstrdup(parent->text);
	cond->items = copy_of(parent->items, parent->nr_items, sizeof(*cond->items));
	for (size_t i = 0; i < cond->nr_items; i++)
		if (cond->items[i].name)
			cond->items[i].name = xstrdup(cond->items[i].name);
	if (cond->enumeration)
		cond->enumeration->references++;

	cond->bindings = copy_of(parent->bindings, parent->nr_bindings, sizeof(*cond->bindings));
	for (struct binding *it = cond->bindings; it < cond->bindings + cond->nr_bindings; it++) {
		if (!it->place.module)
			continue;
		it->place.module = module_get(find_twin(it->place.module, it->bias, target));
		if (it->place.module)
			it->place.module->was_used = true;
		else
			has_all = false;
	}
	return has_all;
}

bool cond_inherit(struct cond_list *resolved, const struct cond_list *parent,
		  struct program *target)
{
	for (size_t i = 0; i < parent->count; i++) {
		if (!inherit(cond_list_add(resolved), parent->items[i], target)) {
			cond_list_free(resolved);
			return false;
		}
	}
	return true;
}
