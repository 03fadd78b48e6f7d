// SPDX-License-Identifier: GPL-2.0
/* What a target tells its caller as libraries come and go, with this process as the target. */
#include <dlfcn.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "resolve/lookup.h"

static struct cond_list parsed, resolved;
static struct program *self;
static struct varwatch_attr attr;

static enum cond_result resolve(const char *text)
{
	cond_list_free(&parsed);
	cond_list_free(&resolved);
	program_refresh(self);
	return cond_parse(&parsed, text) ?: cond_resolve(parsed.items[0], self, &resolved) ?:
	       cond_bind(resolved.items[0], self, 0, &attr);
}

static void *load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		die(EXIT_FAILURE, "%s", dlerror());
	return library;
}

static bool lies_in(uint64_t address, const char *path)
{
	Dl_info info;

	return dladdr((void *)(uintptr_t)address, &info) && !strcmp(info.dli_fname, path);
}

static size_t count_modules(void)
{
	size_t count = 0;

	for_each_module(module, self)
		count++;
	return count;
}

static bool each_library_of_a_condition_has_an_anchor(void)
{
	void *early = load("./libearly.so"), *late = load("./liblate.so");
	bool holds = !resolve("s32@early_level > s32@late_level") &&
		     lies_in(attr.anchor, "./libearly.so") && lies_in(attr.anchor2, "./liblate.so");

	holds = holds && !resolve("u8@8 > s32@late_level") &&
		lies_in(attr.anchor, "./liblate.so") && !attr.anchor2;
	holds = holds && !resolve("u32@attr > 0") && !attr.anchor;
	dlclose(early);
	dlclose(late);
	return holds;
}

static bool a_library_that_was_swapped_after_binding_is_noticed(void)
{
	void *library = load("./liblate.so");
	bool holds = !resolve("s32@late_level > 0");

	program_refresh(self);
	holds = holds && cond_is_still_bound(resolved.items[0], self, 0, &attr) &&
		!cond_is_stale(resolved.items[0]);
	dlclose(library);
	library = load("./libearly.so");
	program_refresh(self);
	/* The other library has taken the address. */
	holds = holds && lies_in(attr.addr, "./libearly.so") &&
		!cond_is_still_bound(resolved.items[0], self, 0, &attr) &&
		cond_is_stale(resolved.items[0]);
	dlclose(library);
	return holds;
}

static bool a_name_waits_for_its_library_to_return_and_nothing_piles_up(void)
{
	size_t before = 0;

	for (int round = 0; round < 20; round++) {
		void *library = load(round % 2 ? "./liblate.so" : "./librebuilt.so");

		if (resolve("late_level > 0") ||
		    attr.addr != (uintptr_t)dlsym(library, "late_level"))
			return false;
		dlclose(library);
		if (resolve("late_level > 0") != COND_WAIT)
			return false;
		/* By now libdw has loaded the libraries that it needs itself. */
		if (round == 1)
			before = count_modules();
	}
	return count_modules() == before;
}

static bool a_quiet_error_is_kept_and_not_printed(void)
{
	FILE *said = allocated(tmpfile());
	int saved = dup(STDERR_FILENO);
	bool holds;

	dup2(fileno(said), STDERR_FILENO);
	cond_set_quiet(true);
	holds = resolve("u32@absent > 0") == COND_BAD && strstr(cond_error(), "'absent'") &&
		!lseek(STDERR_FILENO, 0, SEEK_END);
	cond_set_quiet(false);
	holds = holds && resolve("u32@absent > 0") == COND_BAD && lseek(STDERR_FILENO, 0, SEEK_END);
	dup2(saved, STDERR_FILENO);
	close(saved);
	fclose(said);
	return holds;
}

#define TEST(function)	{ #function, function }

static const struct {
	const char *name;
	bool (*holds)(void);
} tests[] = {
	TEST(each_library_of_a_condition_has_an_anchor),
	TEST(a_library_that_was_swapped_after_binding_is_noticed),
	TEST(a_name_waits_for_its_library_to_return_and_nothing_piles_up),
	TEST(a_quiet_error_is_kept_and_not_printed),
};

int main(__attribute__((__unused__)) int argc, char **argv)
{
	int failures = 0;

	unsetenv("DEBUGINFOD_URLS");
	if (chdir(dirname(argv[0])))
		return EXIT_FAILURE;
	printf("1..%zu\n", ARRAY_SIZE(tests));
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		bool holds;

		self = program_open_process(getpid());
		holds = self && tests[i].holds();
		/* What was resolved may outlast its target. */
		program_close(self);
		cond_list_free(&resolved);
		printf("%s %zu %s\n", holds ? "ok" : "not ok", i + 1, tests[i].name);
		failures += !holds;
	}
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
