// SPDX-License-Identifier: GPL-2.0
/* A program that is not running as a target: its libraries are looked for on disk. */
#include <glob.h>
#include <libgen.h>
#include <string.h>

#include "base/path.h"
#include "module.h"

/* The wildcards stand for a multiarch name, such as arm-linux-gnueabihf. */
static const char *const system_directories[] = {
	"/usr/local/lib", "/lib/*-linux-*", "/usr/lib/*-linux-*",
	"/lib64", "/usr/lib64", "/lib32", "/usr/lib32", "/lib", "/usr/lib",
};

int program_open_file(const char *path, const char *sysroot, struct program **result)
{
	struct program *target = program_new();
	int err = image_open(&program_add_module(target, path)->image, path);

	target->root = xstrdup(sysroot);
	if (err)
		program_close(target);
	else
		*result = target;
	return err;
}

/* Add the file, if it is there and is for the program's processor. */
static struct module *try_file(struct program *target, const char *directory, const char *name)
{
	char *path = xasprintf("%s%s%s", directory, *directory ? "/" : "", name);
	const struct image *program = &target->modules->image;
	struct module *module = NULL;
	struct image image;

	if (!image_open(&image, path)) {
		if (image.machine == program->machine && image.word == program->word) {
			module = program_add_module(target, path);
			module->image = image;
		} else {
			image_close(&image);
		}
	}
	free(path);
	return module;
}

static char *expand_directory(const struct module *user, const char *entry)
{
	static const char *const origins[] = { "$ORIGIN", "${ORIGIN}" };

	for (size_t i = 0; i < ARRAY_SIZE(origins); i++) {
		size_t len = strlen(origins[i]);
		char *path, *directory;

		if (strncmp(entry, origins[i], len))
			continue;
		path = realpath(user->path, NULL) ?: xstrdup(user->path);
		directory = xasprintf("%s%s", dirname(path), entry + len);
		free(path);
		return directory;
	}
	return xasprintf("%s%s", *entry == '/' ? user->target->root : "", entry);
}

static struct module *try_list(const struct module *user, const char *list, const char *name)
{
	char *copy = xstrdup(list ?: ""), *rest = copy, *entry;
	struct module *module = NULL;

	while (!module && (entry = strtok_r(rest, ":", &rest))) {
		char *directory = expand_directory(user, entry);

		module = try_file(user->target, directory, name);
		free(directory);
	}
	free(copy);
	return module;
}

static struct module *try_system(struct program *target, const char *name)
{
	struct module *module = NULL;

	for (size_t i = 0; !module && i < ARRAY_SIZE(system_directories); i++) {
		char *pattern = xasprintf("%s%s", target->root, system_directories[i]);
		glob_t found = {};

		glob(pattern, GLOB_NOCHECK, NULL, &found);
		for (size_t j = 0; !module && j < found.gl_pathc; j++)
			module = try_file(target, found.gl_pathv[j], name);
		globfree(&found);
		free(pattern);
	}
	return module;
}

/* Look where the dynamic loader would, on behalf of @user. */
struct module *program_add_library(struct module *user, const char *name)
{
	const char *runpath = image_dynamic_string(&user->image, DT_RUNPATH);
	struct program *target = user->target;
	struct module *module = NULL;

	/* The small recorder waits for the program to load its libraries. */
	if (!WITH_DWARF)
		return NULL;
	if (strchr(name, '/')) {
		char *path = expand_directory(user, name);

		module = try_file(target, "", path);
		free(path);
		return module;
	}
	if (!runpath)
		module = try_list(user, image_dynamic_string(&user->image, DT_RPATH), name);
	if (!module && !*target->root)
		module = try_list(user, getenv("LD_LIBRARY_PATH"), name);
	module = module ?: try_list(user, runpath, name);
	module = module ?: try_system(target, name);
	/* On a build host, a program's own libraries often lie beside it. */
	if (!module && !target->lenient)
		module = try_list(target->modules, "$ORIGIN", name);
	return module;
}

static bool is_listed(struct program *target, const char *name)
{
	for_each_module(module, target)
		if (!strcmp(name, module->name) || !strcmp(name, module->path))
			return true;
	return false;
}

void program_add_needed(struct program *target)
{
	/* Those that it adds are visited in their turn. */
	for_each_module(module, target) {
		unsigned int cursor = 0;
		const char *name;

		while ((name = image_next_dynamic_string(&module->image, DT_NEEDED, &cursor))) {
			if (!is_listed(target, base_name(name)) &&
			    !program_add_library(module, name) && !target->missing)
				target->missing = xstrdup(name);
		}
	}
}
