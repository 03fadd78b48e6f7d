// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the most telling parts of a record, in a few KiB.
 *
 * The watches, the tasks, their mappings and the kernel's symbols come in that order,
 * and each may fill the copy up to a limit. So what one does not need goes to the next.
 */
#include "snapshot/snapshot.h"
#include "top.h"
#include "watch/cond.h"

#define HIT_BYTES	(sizeof(struct varwatch_section) + sizeof(struct varwatch_hit))

/* The tasks that are kept, in this order */
enum rank { ORIGIN, BUSY_THREAD, ON_CPU, IDLE_THREAD, LEFT_OUT };

/* Adds @section, with @size bytes of its tail from @offset on. Returns NULL if it does not fit. */
static void *copy_part(struct varwatch_draft *draft, struct varwatch_section *section, u32 offset,
		       u32 size)
{
	void *to = varwatch_section_add(draft, section->type, section->struct_size, size);
	void *from = varwatch_body(section);

	if (to) {
		memcpy(to, from, section->struct_size);
		memcpy(to + section->struct_size, from + section->struct_size + offset, size);
	}
	return to;
}

static void *copy_whole(struct varwatch_draft *draft, struct varwatch_section *section)
{
	return copy_part(draft, section, 0, varwatch_tail_size(section));
}

/* As much of a tail as one @share of the free room holds, in whole samples or words */
static u32 tail_share(struct varwatch_draft *draft, struct varwatch_section *section, u32 share)
{
	u32 room = varwatch_draft_room(draft, section->struct_size) / share;

	return min_t(u32, varwatch_tail_size(section),
		     rounddown(room, sizeof(struct varwatch_sample)));
}

/* The text is for a recorder that no longer knows the watch. False if its hit would not fit. */
static noinline_for_stack bool copy_watch(struct varwatch_draft *draft, struct varwatch_attr *attr)
{
	char text[VARWATCH_TEXT_LEN];
	u32 size = strlen(varwatch_cond_text(text, attr)) + 1;
	struct varwatch_attr *copy;

	if (varwatch_draft_room(draft, sizeof(*attr)) < size + HIT_BYTES)
		return false;
	copy = varwatch_add(draft, WATCH, varwatch_attr, size);
	*copy = *attr;
	memcpy(copy + 1, text, size);
	return true;
}

/* All that comes before the snapshot. Returns its SYSTEM section. */
static struct varwatch_section *copy_watches(struct varwatch_draft *draft,
					     struct varwatch_record *from,
					     struct varwatch_sealed *head)
{
	struct varwatch_section *section = NULL;
	bool full = false;

	while ((section = varwatch_next_section(from, section))->type != VARWATCH_SECTION_SYSTEM) {
		u32 size = varwatch_tail_size(section), kept = tail_share(draft, section, 2);

		if (section->type == VARWATCH_SECTION_WATCH) {
			full = !copy_watch(draft, varwatch_body(section));
			head->omitted_hits += full;
		} else if (!full && section->type == VARWATCH_SECTION_HIT) {
			copy_part(draft, section, size - kept, kept);
			head->omitted_samples += (size - kept) / sizeof(struct varwatch_sample);
		} else if (!full) {
			copy_whole(draft, section);
		}
	}
	return section;
}

static enum rank rank_of(struct varwatch_task *task)
{
	if (task->flags & VARWATCH_TASK_ORIGIN)
		return ORIGIN;
	if (task->flags & VARWATCH_TASK_TARGET)
		return task->state == VARWATCH_TASK_SLEEPING ? IDLE_THREAD : BUSY_THREAD;
	if (task->state == VARWATCH_TASK_RUNNING && !(task->flags & VARWATCH_TASK_VARWATCH))
		return ON_CPU;
	return LEFT_OUT;
}

static void copy_user_stack(struct varwatch_draft *draft, struct varwatch_section *section)
{
	u32 size = tail_share(draft, section, 2);
	struct varwatch_memory *memory = copy_part(draft, section, 0, size);

	if (memory && size < varwatch_tail_size(section))
		memory->cut = VARWATCH_CUT_ROOM;
}

static void copy_tasks(struct varwatch_draft *draft, struct varwatch_record *from,
		       struct varwatch_system *system, enum rank rank)
{
	struct varwatch_section *section = NULL;
	bool kept = false;

	while ((section = varwatch_next_section(from, section))) {
		switch (section->type) {
		case VARWATCH_SECTION_TASK:
			kept = rank_of(varwatch_body(section)) == rank;
			if (kept && (rank == LEFT_OUT || !copy_whole(draft, section))) {
				system->omitted_tasks++;
				kept = false;
			}
			break;
		case VARWATCH_SECTION_USER_STACK:
			if (kept)
				copy_user_stack(draft, section);
			break;
		case VARWATCH_SECTION_KERNEL_STACK:
		case VARWATCH_SECTION_USER_REGS:
		case VARWATCH_SECTION_WAIT:
			system->omitted_details += kept && !copy_whole(draft, section);
			break;
		}
	}
}

static bool points_into(struct varwatch_section *section, struct varwatch_mapping *mapping)
{
	bool wide = mapping->end > U32_MAX;
	void *end = (void *)section + section->size;
	void *at;

	for (at = varwatch_body(section); at < end; at += wide ? sizeof(u64) : sizeof(u32)) {
		u64 word = wide ? *(u64 *)at : *(u32 *)at;

		if (word >= mapping->start && word < mapping->end)
			return true;
	}
	return false;
}

/* Whether a register or a word on a stack leads there */
static bool is_needed(struct varwatch_record *record, struct varwatch_mapping *mapping)
{
	struct varwatch_section *section = NULL;
	struct varwatch_task *task = NULL;

	while ((section = varwatch_next_section(record, section))) {
		if (section->type == VARWATCH_SECTION_TASK)
			task = varwatch_body(section);
		else if ((section->type == VARWATCH_SECTION_USER_REGS ||
			  section->type == VARWATCH_SECTION_USER_STACK) &&
			 task->pid == mapping->pid && points_into(section, mapping))
			return true;
	}
	return false;
}

static void copy_mappings(struct varwatch_draft *draft, struct varwatch_record *from,
			  struct varwatch_system *system)
{
	struct varwatch_section *section = NULL;

	while ((section = varwatch_next_section(from, section))) {
		/* The auxiliary vector tells which of them is the program. */
		if (section->type == VARWATCH_SECTION_AUXV ||
		    (section->type == VARWATCH_SECTION_MAPPING &&
		     is_needed(draft->record, varwatch_body(section))))
			system->omitted_details += !copy_whole(draft, section);
		cond_resched();
	}
}

/**
 * varwatch_shorten - make a short copy of a trigger or a crash
 * @head: the copy follows this, which gets its size and what it lacks
 * @size: the most that the copy may have; at least 2 KiB
 * @session: the copy shows no more than this may see
 * @from: the record, complete but for its symbols
 */
void varwatch_shorten(struct varwatch_sealed *head, u32 size, struct varwatch_session *session,
		      struct varwatch_record *from)
{
	struct varwatch_draft draft = { (void *)(head + 1), size / 4 };
	struct varwatch_section *section;
	struct varwatch_system *system;
	enum rank rank;

	*head = (struct varwatch_sealed){};
	*draft.record = *from;
	draft.record->size = sizeof(*from);
	section = copy_watches(&draft, from, head);

	draft.size = size / 8 * 5;
	system = copy_whole(&draft, section);
	system->flags |= VARWATCH_SYSTEM_PERSISTED;
	for (rank = ORIGIN; rank <= LEFT_OUT; rank++)
		copy_tasks(&draft, from, system, rank);

	draft.size = size / 8 * 7;
	copy_mappings(&draft, from, system);

	draft.size = size;
	varwatch_add_symbols(&draft, session);
	head->size = draft.record->size;
}
