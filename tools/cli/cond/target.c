// SPDX-License-Identifier: GPL-2.0
/* The list of a target's modules. */
#include <string.h>
#include <unistd.h>

#include "path.h"
#include "syntax.h"
#include "target.h"

struct cond_target *target_new(void)
{
	struct cond_target *target = xcalloc(1, sizeof(*target));

	target->memory = -1;
	return target;
}

void cond_target_close(struct cond_target *target)
{
	if (!target)
		return;
	while (target->modules) {
		struct module *module = target->modules;

		target->modules = module->next;
		debug_close(module);
		image_close(&module->image);
		free(module->path);
		free(module);
	}
	if (target->memory >= 0)
		close(target->memory);
	free(target->mappings);
	free(target->proc);
	free(target->missing);
	free(target->wait_reason);
	free(target->root);
	free(target);
}

struct module *target_add_module(struct cond_target *target, const char *path)
{
	struct module *module = xcalloc(1, sizeof(*module)), **link = &target->modules;

	module->target = target;
	module->path = xstrdup(path);
	module->name = base_name(module->path);
	module->loaded = true;
	while (*link)
		link = &(*link)->next;
	*link = module;
	return module;
}

bool module_open(struct module *module)
{
	if (!module->image.data && !module->error)
		module->error = process_open_module(module);
	return module->image.data;
}

const char *module_soname(const struct module *module)
{
	const char *soname = NULL;

	if (module->image.data)
		soname = image_dynamic_string(&module->image, DT_SONAME);
	return soname ?: module->name;
}

void target_list_libraries(struct cond_target *target)
{
	if (!target->proc && !target->libraries_listed)
		program_add_needed(target);
	target->libraries_listed = true;
}

/* "libfoo" and "libfoo.so" both name libfoo.so.1. */
static bool abbreviates(const char *name, const char *file)
{
	size_t len = strlen(name);

	return !strncmp(name, file, len) && (!file[len] || file[len] == '.');
}

static struct module *find_listed(struct cond_target *target, const char *name)
{
	for_each_module(module, target)
		if (module->loaded && (!strcmp(name, module->name) || !strcmp(name, module->path)))
			return module;
	for_each_module(module, target)
		if (module->loaded && abbreviates(name, module->name))
			return module;
	for_each_module(module, target)
		if (module->loaded && module_open(module) &&
		    abbreviates(name, module_soname(module)))
			return module;
	return NULL;
}

struct module *target_find_module(struct cond_target *target, const char *name)
{
	if (!strcmp(name, "exe"))
		return target->modules;
	target_list_libraries(target);
	return find_listed(target, name);
}

enum cond_result target_wait(struct cond_target *target, const char *fmt, ...)
{
	va_list args;

	free(target->wait_reason);
	target->wait_reason = NULL;
	va_start(args, fmt);
	vappend(&target->wait_reason, fmt, args);
	va_end(args);
	return COND_WAIT;
}

const char *cond_wait_reason(const struct cond_target *target)
{
	return target->wait_reason;
}
