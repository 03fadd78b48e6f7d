// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target. Each input is parsed, and resolved in $FUZZ_PROGRAM. What
 * is accepted must mean the same when it is tidied, and when it is in raw form.
 */
#include <assert.h>
#include <string.h>

#include "resolve/lookup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct program *target;

static bool resolve(const char *text, struct cond_list *resolved)
{
	struct cond_list parsed = {};
	bool accepted = !cond_parse(&parsed, text) &&
			!cond_resolve(parsed.items[0], target, resolved);

	cond_list_free(&parsed);
	return accepted;
}

static void assert_same(const struct cond *cond, const char *text)
{
	struct cond_list again = {};

	if (*text != '[' && strlen(text) > MAX_CONDITION_BYTES)
		return;
	assert(resolve(text, &again) && again.count == 1);
	assert(!memcmp(&cond->attr, &again.items[0]->attr, sizeof(cond->attr)));
	assert(!memcmp(cond->nr_insns, again.items[0]->nr_insns, sizeof(cond->nr_insns)));
	for (int i = 0; i < NR_SIDES; i++) {
		const struct place *a = &cond->bindings[i].place;
		const struct place *b = &again.items[0]->bindings[i].place;

		assert(a->module == b->module && a->thread_local == b->thread_local);
		assert(a->nr_pointers == b->nr_pointers);
		assert(!memcmp(a->offsets, b->offsets, sizeof(a->offsets)));
	}
	cond_list_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);
	struct cond_list resolved = {};

	if (!target)
		assert(!program_open_file(getenv("FUZZ_PROGRAM"), "", &target));
	/* With a '/', a module's name would have us open any file. */
	if (!strchr(text, '/') && resolve(text, &resolved)) {
		const struct cond *last = resolved.items[resolved.count - 1];

		assert_same(last, last->raw_text);
		if (!strchr(text, '{') && !last->nr_insns[1] && !strchr(last->raw_text, '['))
			assert_same(last, last->text);
	}
	cond_list_free(&resolved);
	free(text);
	return 0;
}
