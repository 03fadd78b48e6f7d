// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the conditions, at the start and again on SIGUSR1. A line that has not changed
 * keeps its watches, and the old ones go only once all the new ones have been accepted.
 */
#include "base/util.h"
#include "watcher.h"

enum cond_result plan_parse(const struct watch_plan *plan, struct cond_list *parsed)
{
	enum cond_result result = COND_OK;

	for (size_t i = 0; !result && i < plan->nr_sources; i++)
		result = (plan->sources[i].is_file ? cond_parse_file : cond_parse)
			 (parsed, plan->sources[i].text);
	for (size_t i = 0; !result && i < plan->nr_shown; i++)
		result = cond_add_shown(parsed, plan->shown[i]);
	return result;
}

static bool can_read_again(const struct watch_plan *plan)
{
	bool has_file = false;

	for (size_t i = 0; i < plan->nr_sources; i++) {
		if (plan->sources[i].is_file && !strcmp(plan->sources[i].text, "-"))
			return false;
		has_file |= plan->sources[i].is_file;
	}
	return has_file;
}

/* Lines mostly keep their order, so each search starts after the match before. */
static void match_lines(const struct cond_list *old, const struct cond_list *new, bool *stays,
			bool *is_known)
{
	size_t at = 0;

	for (size_t i = 0; i < new->count; i++) {
		for (size_t left = old->count; left && !is_known[i]; left--) {
			is_known[i] = !stays[at] && cond_is_same(old->items[at], new->items[i]);
			stays[at] |= is_known[i];
			at = (at + 1) % old->count;
		}
	}
}

/* A condition is a mistake only if no process has a use for it. */
static bool add_everywhere(struct watcher *watcher, const struct cond *parsed)
{
	bool is_taken = false;

	for (size_t i = 0; i < watcher->nr_processes; i++) {
		cond_set_quiet(i + 1 < watcher->nr_processes || is_taken);
		is_taken |= watches_add_condition(watcher->processes[i], parsed);
	}
	cond_set_quiet(false);
	return is_taken || !watcher->nr_processes;
}

/* Takes out of @list, and off every process, the conditions that are not @kept. */
static void drop_others(struct watcher *watcher, struct cond_list *list, const bool *kept)
{
	struct cond_list dropped = {};
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (kept[i]) {
			list->items[count++] = list->items[i];
			continue;
		}
		for (size_t j = 0; j < watcher->nr_processes; j++)
			watches_drop_condition(watcher->processes[j], list->items[i]);
		xpush(dropped.items, dropped.count, list->items[i]);
	}
	list->count = count;
	cond_list_free(&dropped);
}

/* Takes what it needs from @new, and leaves the rest. */
static bool replace(struct watcher *watcher, struct cond_list *new)
{
	struct cond_list *list = &watcher->plan->parsed;
	const size_t nr_old = list->count, nr_new = new->count;
	bool *kept = xcalloc(nr_old + 2 * nr_new, sizeof(*kept));
	bool *is_known = kept + nr_old + nr_new;
	bool ok = true;

	match_lines(list, new, kept, is_known);
	new->count = 0;
	for (size_t i = 0; i < nr_new; i++) {
		if (is_known[i] || !ok) {
			new->items[new->count++] = new->items[i];
			continue;
		}
		kept[list->count] = true;
		xpush(list->items, list->count, new->items[i]);
		ok = add_everywhere(watcher, new->items[i]);
	}
	for (size_t i = 0; !ok && i < list->count; i++)
		kept[i] = i < nr_old;
	drop_others(watcher, list, kept);
	free(kept);
	return ok;
}

void reload_conditions(struct watcher *watcher)
{
	const bool had_failed = watcher->monitor->failed;
	struct cond_list new = {};
	bool ok;

	if (!can_read_again(watcher->plan)) {
		notice("SIGUSR1: there is no watch file to read again");
		return;
	}
	ok = !plan_parse(watcher->plan, &new) &&
	     (new.count || !fail_with(COND_BAD, "the watch file has no condition")) &&
	     replace(watcher, &new);
	cond_list_free(&new);
	watcher->monitor->failed = had_failed;
	watcher_retry_soon(watcher);
	if (!ok) {
		notice("the old watches stay armed");
		return;
	}

	/* A program that was passed over may have one of the new variables. */
	watcher->nr_programs = 0;
	if (watcher->plan->watches_forks)
		members_scan(watcher);
	notice("read the watch file again: %zu condition%s", watcher->plan->parsed.count,
	       watcher->plan->parsed.count == 1 ? "" : "s");
}
