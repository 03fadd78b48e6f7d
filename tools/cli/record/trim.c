// SPDX-License-Identifier: GPL-2.0
/*
 * Trimming a record to a size. Its sections form parts, such as a task with its
 * stacks, which are kept or left out whole. The parts are chosen first, with their
 * histories and user stacks cut short, and those then share the room that is left.
 */
#include <string.h>

#include "base/util.h"
#include "build.h"
#include "layout.h"

#define MIN_HISTORY	128	/* bytes */
#define MIN_STACK	512

enum rank {
	ESSENTIAL, WATCH, ENUMERATOR, TARGET_MAPPING, SYMBOL, ORIGIN, BUSY_THREAD, IDLE_THREAD,
	ON_CPU, OTHER_TASK, OTHER_MAPPING, EXTRA,
};

struct piece {
	struct section section;
	struct piece *part;	/* the first item of its part */
	struct piece *needs;	/* a part without which it means nothing, or NULL */
	enum rank rank;		/* this and the rest are set in the first item only */
	size_t least_size;
	bool kept;
};

struct trim {
	struct piece *items, *end;
	size_t room;		/* for sections */
	size_t history;		/* the most bytes of each */
	size_t stack;
};

size_t count_hits(const struct varwatch_record *record)
{
	struct section_walk walk = walk_of(record);
	struct section section;
	size_t count = 0;

	while (record->type != VARWATCH_RECORD_CRASH && next_section(&walk, &section) > 0)
		count += section.type == VARWATCH_SECTION_HIT;
	return count;
}

static size_t stride_of(const struct section *section)
{
	struct varwatch_hit hit = {};

	unpack_hit(&hit, body_of(section));
	return sample_stride(&hit);
}

/* A history and a timeline keep their newest parts, and a stack its innermost frames. */
static struct section shorten(const struct trim *trim, struct section section)
{
	if (section.type == VARWATCH_SECTION_HIT && section.tail_size > trim->history) {
		size_t size = trim->history - trim->history % stride_of(&section);

		section.tail += section.tail_size - size;
		section.tail_size = size;
	} else if (section.type == VARWATCH_SECTION_TIMELINE && section.tail_size > trim->stack) {
		const struct varwatch_cpu_timeline *head = (const void *)section.body;
		size_t size = trim->stack - trim->stack % head->event_size;

		section.tail += section.tail_size - size;
		section.tail_size = size;
	} else if (section.type == VARWATCH_SECTION_USER_STACK && section.tail_size > trim->stack) {
		section.body_size = sizeof(struct varwatch_memory);
		section.tail_size = trim->stack;
	} else if (section.type == VARWATCH_SECTION_OUTER_STACK &&
		   section.tail_size > trim->stack) {
		section.tail_size = 0;
	}
	return section;
}

static size_t size_of(const struct trim *trim, const struct piece *item)
{
	const struct section section = shorten(trim, item->section);

	return align_up(sizeof(struct varwatch_section) + section.body_size + section.tail_size, 8);
}

static size_t kept_size(const struct trim *trim)
{
	size_t size = 0;

	for (const struct piece *item = trim->items; item < trim->end; item++)
		size += item->part->kept ? size_of(trim, item) : 0;
	return size;
}

static enum rank task_rank(const struct section *section)
{
	struct varwatch_task task = {};

	unpack_task(&task, body_of(section));
	if (task.flags & VARWATCH_TASK_ORIGIN)
		return ORIGIN;
	if (task.flags & VARWATCH_TASK_TARGET)
		return task.state == VARWATCH_TASK_SLEEPING ? IDLE_THREAD : BUSY_THREAD;
	return task.state == VARWATCH_TASK_RUNNING || task.flags & TASK_PEER ? ON_CPU : OTHER_TASK;
}

/* @last is the latest part that later sections may belong to. Returns the new one. */
static struct piece *classify(const struct trim *trim, struct piece *item, struct piece *last,
			      int32_t pid)
{
	struct varwatch_mapping mapping = {};

	item->part = item;
	item->rank = EXTRA;
	switch (item->section.type) {
	case SECTION_LABEL:
		/* The kernel's short name must do for a watch whose label would crowd it out. */
		if (size_of(trim, item) < trim->room / 3)
			item->rank = WATCH;
		return item;
	case VARWATCH_SECTION_WATCH:
		if (last && last->section.type == SECTION_LABEL && last->rank == WATCH)
			item->part = last;
		item->rank = WATCH;
		return item;
	case SECTION_ENUMERATOR:
		item->rank = ENUMERATOR;
		item->needs = last;
		return last;
	case SECTION_FIELD:
	case VARWATCH_SECTION_VALUE:
		/* A label's fields are one part, and so are the values of a hit. */
		if (item > trim->items && item[-1].section.type == item->section.type)
			item->part = item[-1].part;
		item->rank = ENUMERATOR;
		item->needs = last;
		return last;
	case SECTION_IMAGE:
		item->needs = last;
		return last;
	case VARWATCH_SECTION_TASK:
		item->rank = task_rank(&item->section);
		return item;
	case VARWATCH_SECTION_THREAD:
		item->rank = ORIGIN;
		return item;
	case VARWATCH_SECTION_MAPPING:
		unpack_mapping(&mapping, body_of(&item->section));
		item->rank = mapping.pid == pid ? TARGET_MAPPING : OTHER_MAPPING;
		return item;
	case VARWATCH_SECTION_TIMELINE:
		/* One CPU's events mean nothing without the others'. */
		if (last && last->section.type == VARWATCH_SECTION_TIMELINE)
			item->part = last->part;
		item->rank = ON_CPU;
		return item;
	case VARWATCH_SECTION_SITE:
		return item;
	case VARWATCH_SECTION_NAME:
	case VARWATCH_SECTION_SITE_REGS:
	case VARWATCH_SECTION_HIT:
	case VARWATCH_SECTION_KERNEL_STACK:
	case VARWATCH_SECTION_KERNEL_REGS:
	case VARWATCH_SECTION_USER_REGS:
	case VARWATCH_SECTION_USER_STACK:
	case VARWATCH_SECTION_OUTER_STACK:
	case VARWATCH_SECTION_WAIT:
	case SECTION_PEER:
	case SECTION_DIGEST:
		item->part = last ? last->part : item;
		return last;
	case SECTION_RECORDER:
	case SECTION_JIT:
	case VARWATCH_SECTION_AUXV:
	case VARWATCH_SECTION_SYMBOL:
		item->rank = SYMBOL;
		return last;
	case VARWATCH_SECTION_CRASH:
	case VARWATCH_SECTION_SYSTEM:
	case VARWATCH_SECTION_STATE:
	case VARWATCH_SECTION_STACK:
	case VARWATCH_SECTION_LOST:
		item->rank = ESSENTIAL;
	}
	return last;
}

static void find_parts(struct trim *trim, const struct varwatch_record *record)
{
	struct section_walk walk = walk_of(record);
	struct piece *last = NULL;
	struct section section;
	size_t count = 0;

	while (next_section(&walk, &section) > 0)
		count++;
	trim->items = xcalloc(count, sizeof(*trim->items));
	trim->end = trim->items + count;
	walk = walk_of(record);
	for (struct piece *item = trim->items; item < trim->end; item++) {
		next_section(&walk, &item->section);
		last = classify(trim, item, last, record->pid);
		item->part->least_size += size_of(trim, item);
	}
}

/* Keeps the parts of @rank that fit into one @share of the free room. Returns false if none do. */
static bool keep_parts(struct trim *trim, enum rank rank, unsigned int share)
{
	size_t room = (trim->room - kept_size(trim)) / share;
	bool wanted = false, kept = false;

	for (struct piece *item = trim->items; item < trim->end; item++) {
		if (item->part != item || item->rank != rank || item->kept ||
		    (item->needs && !item->needs->part->kept))
			continue;
		wanted = true;
		if (item->least_size <= room) {
			room -= item->least_size;
			item->kept = true;
			kept = true;
		}
	}
	return kept || !wanted;
}

static void keep_best_thread(struct trim *trim)
{
	struct piece *best = NULL;

	for (struct piece *item = trim->items; item < trim->end; item++)
		if (item->part == item && item->rank >= ORIGIN && item->rank <= IDLE_THREAD &&
		    (!best || item->rank < best->rank))
			best = item;
	if (best && best->least_size <= trim->room - kept_size(trim))
		best->kept = true;
}

/* Raises *@limit as far as one @share of the free room allows. */
static void lengthen(struct trim *trim, size_t *limit, unsigned int share)
{
	const size_t used = kept_size(trim), most = used + (trim->room - used) / share;

	for (size_t step = VARWATCH_MAX_BUFFER; step >= 8; step /= 2) {
		*limit += step;
		if (kept_size(trim) > most)
			*limit -= step;
	}
}

static bool choose(struct trim *trim, bool is_crash)
{
	if (!keep_parts(trim, ESSENTIAL, 1))
		return false;
	/* A crash has every watch, and is worth keeping without any. */
	if (!keep_parts(trim, WATCH, is_crash ? 3 : 1) && !is_crash)
		return false;
	keep_best_thread(trim);
	/* These give the rest its meaning, but must leave room for it. */
	for (enum rank rank = ENUMERATOR; rank <= SYMBOL; rank++)
		keep_parts(trim, rank, 4);
	lengthen(trim, &trim->history, 3);
	for (enum rank rank = ORIGIN; rank <= IDLE_THREAD; rank++)
		keep_parts(trim, rank, 1);
	for (enum rank rank = ENUMERATOR; rank <= EXTRA; rank++)
		keep_parts(trim, rank, rank < OTHER_TASK ? 1 : 4);
	lengthen(trim, &trim->stack, 1);
	lengthen(trim, &trim->history, 1);
	return true;
}

static void count_omissions(const struct trim *trim, struct varwatch_system *system,
			    struct trimmed *trimmed)
{
	for (const struct piece *item = trim->items; item < trim->end; item++) {
		const struct section *section = &item->section;
		const bool gone = !item->part->kept;
		const size_t cut = section->tail_size - shorten(trim, *section).tail_size;

		if (section->type == VARWATCH_SECTION_HIT && !gone)
			trimmed->samples += cut / stride_of(section);
		trimmed->hits += gone && section->type == VARWATCH_SECTION_HIT;
		system->omitted_tasks += gone && section->type == VARWATCH_SECTION_TASK;
		system->omitted_details += gone && (section->type == VARWATCH_SECTION_MAPPING ||
						    section->type == VARWATCH_SECTION_SYMBOL);
	}
}

static void put_item(FILE *f, const struct trim *trim, const struct piece *item,
		     const struct varwatch_system *omitted)
{
	struct section section = shorten(trim, item->section);
	struct varwatch_system system;
	struct varwatch_memory memory = {};

	if (section.type == VARWATCH_SECTION_SYSTEM && unpack_system(&system, body_of(&section))) {
		system.omitted_tasks += omitted->omitted_tasks;
		system.omitted_details += omitted->omitted_details;
		section.body = (const void *)&system;
		if (section.body_size > sizeof(system))
			section.body_size = sizeof(system);
	} else if (section.type == VARWATCH_SECTION_USER_STACK &&
		   section.tail_size < item->section.tail_size) {
		unpack_memory(&memory, body_of(&item->section));
		memory.cut = VARWATCH_CUT_ROOM;
		section.body = (const void *)&memory;
	}
	put_section(f, &section);
}

static struct varwatch_record *put_kept(const struct trim *trim, const struct varwatch_record *head)
{
	struct varwatch_system omitted = {};
	struct trimmed trimmed = {};
	struct builder builder;

	count_omissions(trim, &omitted, &trimmed);
	begin_record(&builder, head);
	for (const struct piece *item = trim->items; item < trim->end; item++)
		if (item->part->kept)
			put_item(builder.f, trim, item, &omitted);
	put_section(builder.f, &(struct section){
		SECTION_TRIMMED, (const void *)&trimmed, sizeof(trimmed), NULL, 0 });
	return end_record(&builder);
}

struct varwatch_record *trim_record(const struct varwatch_record *record, size_t size)
{
	const size_t fixed = record->head_size + sizeof(struct varwatch_section) +
			     sizeof(struct trimmed);
	struct trim trim = { .room = size - fixed, .history = MIN_HISTORY, .stack = MIN_STACK };
	struct varwatch_record *result;

	if (record->size <= size)
		return memcpy(xmalloc(record->size), record, record->size);
	if (size < fixed)
		return NULL;
	find_parts(&trim, record);
	result = choose(&trim, record->type == VARWATCH_RECORD_CRASH) ? put_kept(&trim, record) :
									NULL;
	free(trim.items);
	return result;
}
