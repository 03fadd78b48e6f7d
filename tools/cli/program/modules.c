// SPDX-License-Identifier: GPL-2.0
/* The list of a target's modules. */
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "module.h"

struct program *program_new(void)
{
	struct program *target = xcalloc(1, sizeof(*target));

	target->memory = -1;
	return target;
}

void program_close(struct program *target)
{
	if (!target)
		return;
	while (target->modules)
		program_drop_module(target->modules);
	if (target->memory >= 0)
		close(target->memory);
	if (WITH_DWARF)
		free_index(&target->search);
	free(target->mappings);
	free(target->proc);
	free(target->missing);
	free(target->wait_reason);
	free(target->root);
	free(target);
}

struct module *program_add_module(struct program *target, const char *path)
{
	struct module *module = xcalloc(1, sizeof(*module)), **link = &target->modules;

	module->target = target;
	module->path = xstrdup(path);
	module->name = base_name(module->path);
	module->references = 1;
	while (*link)
		link = &(*link)->next;
	*link = module;
	return module;
}

void program_drop_module(struct module *module)
{
	struct module **link = &module->target->modules;

	while (*link != module)
		link = &(*link)->next;
	*link = module->next;
	debug_close(module);
	image_close(&module->image);
	module->target = NULL;
	module_put(module);
}

/* These two accept NULL. */
struct module *module_get(struct module *module)
{
	if (module)
		module->references++;
	return module;
}

void module_put(struct module *module)
{
	if (!module || --module->references)
		return;
	free(module->biases);
	free(module->path);
	free(module);
}

bool module_open(struct module *module)
{
	if (!module->image.data && !module->error)
		module->error = process_open_module(module);
	return module->image.data;
}

/* False for a file that a process has merely mapped. One that cannot be read may be loaded. */
bool module_is_loaded(struct module *module)
{
	return !module->target->proc || module_is_program(module) || !module_open(module) ||
	       module_copies(module);
}

static bool needs(const struct module *user, const struct module *library)
{
	unsigned int cursor = 0;
	const char *name;

	while ((name = image_next_dynamic_string(&user->image, DT_NEEDED, &cursor)))
		if (!strcmp(base_name(name), module_soname(library)))
			return true;
	return false;
}

/* Whether the program links with @module, at any remove, so that it is never unloaded. */
bool module_is_permanent(struct module *module)
{
	struct module **users = xgrow(NULL, 0, sizeof(*users));
	bool found = false;
	size_t count = 1;

	users[0] = module;
	for (size_t i = 0; i < count && !found; i++) {
		found = module_is_program(users[i]);
		for_each_module(user, module->target) {
			size_t known = 0;

			while (known < count && users[known] != user)
				known++;
			if (known < count || !module_open(user) || !needs(user, users[i]))
				continue;
			xpush(users, count, user);
		}
	}
	free(users);
	return found;
}

const char *module_soname(const struct module *module)
{
	const char *soname = NULL;

	if (module->image.data)
		soname = image_dynamic_string(&module->image, DT_SONAME);
	return soname ?: module->name;
}

void program_list_libraries(struct program *target)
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

enum closeness {
	BY_FULL_NAME,
	BY_SHORT_NAME,
	BY_SONAME,
};

static bool is_called(struct module *module, const char *name, enum closeness closeness)
{
	if (closeness == BY_FULL_NAME)
		return !strcmp(name, module->name) || !strcmp(name, module->path);
	if (closeness == BY_SHORT_NAME)
		return abbreviates(name, module->name);
	return module_open(module) && abbreviates(name, module_soname(module));
}

/* How many modules @name fits best. *@found lists them, and is for the caller to free. */
size_t program_find_modules(struct program *target, const char *name, struct module ***found)
{
	bool program = !strcmp(name, "exe");
	size_t count = 0;

	*found = NULL;
	if (!program)
		program_list_libraries(target);
	for (int closeness = BY_FULL_NAME; !count && closeness <= BY_SONAME; closeness++) {
		for_each_module(module, target) {
			if (!program &&
			    (!is_called(module, name, closeness) || !module_is_loaded(module)))
				continue;
			*found = xgrow(*found, count, sizeof(**found));
			(*found)[count++] = module;
			/* The program hides its libraries. */
			if (module_is_program(module))
				break;
		}
	}
	return count;
}

enum cond_result program_wait(struct program *target, const char *fmt, ...)
{
	va_list args;

	free(target->wait_reason);
	target->wait_reason = NULL;
	va_start(args, fmt);
	vappend(&target->wait_reason, fmt, args);
	va_end(args);
	return COND_WAIT;
}

const char *program_wait_reason(const struct program *target)
{
	return target->wait_reason;
}
