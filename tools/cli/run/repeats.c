// SPDX-License-Identifier: GPL-2.0
/*
 * Triggers that come only of watching several processes: a variable that they share
 * fires in each, and a heartbeat stalls in the master that leaves the work to others.
 */
#include "base/util.h"
#include "record/build.h"
#include "watcher.h"

#define NR_FIRINGS	1024
/* How much later than another's one process's sample of the same value can be taken */
#define SLACK_NS	(50 * NSEC_PER_MSEC)

/* The latest of a condition on a place in shared memory. A collision costs only a repeat. */
static struct firing {
	uint64_t key;
	uint64_t time_ns;
	pid_t pid;
} firings[NR_FIRINGS];

/* Adds to *@key the place of @address, and returns whether that is in shared memory. */
static bool add_place(const struct watches *process, uint64_t address, uint64_t *key)
{
	uint64_t inode, offset;

	if (!program_shared_place(process->program, address, &inode, &offset))
		return false;
	*key = ((*key * 1000003) + inode) * 1000003 + offset;
	return true;
}

/* Whether the result of instruction @index only leads to a variable */
static bool is_pointer(const struct watch *watch, unsigned int index)
{
	const struct item *items;

	for (size_t i = cond_items(watch->cond, &items); i--;)
		if (!is_shown(&items[i]) && items[i].insn.a == index + 1 &&
		    (items[i].insn.op == VARWATCH_I_LOAD || items[i].insn.op == VARWATCH_I_INDEX))
			return true;
	return false;
}

/* What tells the variables of @hit from all others; 0 unless all are in shared memory */
static uint64_t shared_key(const struct watches *process, const struct watch *watch,
			   const struct hit *hit)
{
	const struct varwatch_attr *attr = &hit->attr;
	const uint64_t none = (uintptr_t)watch->condition->parsed;
	uint64_t key = none;

	if (!attr->nr_insns &&
	    (!add_place(process, hit->head.addr ?: attr->addr, &key) ||
	     (attr->type2 && !add_place(process, hit->head.addr2 ?: attr->addr2, &key))))
		return 0;
	for (size_t i = 0; i < hit->nr_values; i++) {
		const struct varwatch_value *value = &hit->values[i].head;

		if (value->addr && !(value->flags & VARWATCH_VALUE_SHOWN) &&
		    !is_pointer(watch, value->insn) && !add_place(process, value->addr, &key))
			return 0;
	}
	return key == none ? 0 : key;
}

/* The processes share one hold-off, and a new one does not fire for what was true already. */
static bool has_fired_elsewhere(const struct watcher *watcher, const struct watches *process,
				const struct watch *watch, const struct hit *hit)
{
	const uint64_t key = shared_key(process, watch, hit), now = hit->head.time_ns;
	const uint64_t slack_ns = 2 * hit->attr.interval_ns + SLACK_NS;
	struct firing *last = &firings[key % (NR_FIRINGS - 1)];

	if (!key)
		return false;
	if (last->key == key && last->pid != process->process.pid &&
	    (now < last->time_ns + (hit->attr.holdoff_ns ?: slack_ns) ||
	     (now < watch->armed_ns + hit->attr.duration_ns + slack_ns &&
	      watcher_find(watcher, last->pid))))
		return true;
	*last = (struct firing){ key, now, process->process.pid };
	return false;
}

static bool has_moved_in(struct watches *process, const struct cond *parsed)
{
	if (process->idle.count)
		watches_retry(process);
	for_each_condition(condition, process)
		if (condition->parsed == parsed)
			return condition->has_moved;
	return false;
}

static bool is_masters_stall(const struct watcher *watcher, const struct watch *watch,
			     const struct hit *hit)
{
	const bool is_stall = hit->attr.op == VARWATCH_UNCHANGED ||
			      hit->head.flags & VARWATCH_HIT_STALLED;

	if (!is_stall || hit->nr_history < 2)
		return false;
	for (size_t i = 0; i < hit->nr_history; i++)
		watch->condition->has_moved |= hit->history[i].value != hit->head.value;
	if (watch->condition->has_moved)
		return false;
	for (size_t i = 0; i < watcher->nr_processes; i++)
		if (watcher->processes[i]->is_copy &&
		    has_moved_in(watcher->processes[i], watch->condition->parsed))
			return true;
	return false;
}

struct varwatch_record *drop_repeats(struct watcher *watcher, struct watches *process,
				     const struct varwatch_record *record)
{
	struct section_walk walk = walk_of(record);
	struct builder builder;
	struct section section;
	const struct hit *hit;
	struct event event;
	bool keeps = true;

	if (!watches_program_end(process))
		program_refresh(process->program);
	hit = event_decode(&event, record, record->size, HOST_BIG_ENDIAN) ? event.hits : NULL;
	begin_record(&builder, record);
	while (next_section(&walk, &section) > 0) {
		if (section.type == VARWATCH_SECTION_WATCH && hit) {
			const struct watch *watch = watches_find(process, hit->head.id);

			keeps = !watch || (!has_fired_elsewhere(watcher, process, watch, hit) &&
					   !is_masters_stall(watcher, watch, hit));
			hit++;
		}
		keeps |= section.type == VARWATCH_SECTION_SYSTEM;
		if (keeps)
			put_section(builder.f, &section);
	}
	event_free(&event);
	return end_record(&builder);
}
