// SPDX-License-Identifier: GPL-2.0
/* Reads a session's records, checks that they are whole, and finds things in them. */
#include <poll.h>

#include "calls.h"

#define ALIGN8(size)	(((size) + 7) & ~7U)

static const struct {
	size_t struct_size;
	size_t tail_unit;	/* 0 if it has no tail */
	bool is_text;
} shapes[] = {
	[VARWATCH_SECTION_SYSTEM]	= { sizeof(struct varwatch_system) },
	[VARWATCH_SECTION_WATCH]	= { sizeof(struct varwatch_attr) },
	[VARWATCH_SECTION_HIT]		= { sizeof(struct varwatch_hit), 16 },
	[VARWATCH_SECTION_TASK]		= { sizeof(struct varwatch_task) },
	[VARWATCH_SECTION_KERNEL_STACK]	= { 0, 8 },
	[VARWATCH_SECTION_KERNEL_REGS]	= { sizeof(struct varwatch_regs), 8 },
	[VARWATCH_SECTION_USER_REGS]	= { sizeof(struct varwatch_regs), 8 },
	[VARWATCH_SECTION_USER_STACK]	= { sizeof(struct varwatch_memory), 1 },
	[VARWATCH_SECTION_MAPPING]	= { sizeof(struct varwatch_mapping), 1, true },
	[VARWATCH_SECTION_AUXV]		= { 0, 8 },
	[VARWATCH_SECTION_SYMBOL]	= { sizeof(struct varwatch_symbol), 1, true },
	[VARWATCH_SECTION_STATE]	= { sizeof(struct varwatch_state) },
	[VARWATCH_SECTION_THREAD]	= { sizeof(struct varwatch_thread) },
	[VARWATCH_SECTION_STACK]	= { sizeof(struct varwatch_stack) },
	[VARWATCH_SECTION_LOST]		= { sizeof(struct varwatch_lost) },
	[VARWATCH_SECTION_WAIT]		= { sizeof(struct varwatch_wait), 1 },
	[VARWATCH_SECTION_OUTER_STACK]	= { sizeof(struct varwatch_memory), 1 },
	[VARWATCH_SECTION_TIMELINE]	= { sizeof(struct varwatch_cpu_timeline), 32 },
	[VARWATCH_SECTION_NAME]		= { sizeof(struct varwatch_task) },
	[VARWATCH_SECTION_SITE]		= { sizeof(struct varwatch_site), 1 },
	[VARWATCH_SECTION_SITE_REGS]	= { sizeof(struct varwatch_regs), 8 },
	[VARWATCH_SECTION_VALUE]	= { sizeof(struct varwatch_value), 1 },
	[VARWATCH_SECTION_PROCESS]	= { sizeof(struct varwatch_process) },
	[VARWATCH_SECTION_CRASH]	= { sizeof(struct varwatch_crash) },
};

static const int first_sections[] = {
	[VARWATCH_RECORD_TRIGGER]	= VARWATCH_SECTION_WATCH,
	[VARWATCH_RECORD_SNAPSHOT]	= VARWATCH_SECTION_SYSTEM,
	[VARWATCH_RECORD_WATCH_STATE]	= VARWATCH_SECTION_STATE,
	[VARWATCH_RECORD_THREAD_START]	= VARWATCH_SECTION_THREAD,
	[VARWATCH_RECORD_THREAD_EXIT]	= VARWATCH_SECTION_THREAD,
	[VARWATCH_RECORD_STACK]		= VARWATCH_SECTION_STACK,
	[VARWATCH_RECORD_STACK_LIMIT]	= VARWATCH_SECTION_STACK,
	[VARWATCH_RECORD_LOST]		= VARWATCH_SECTION_LOST,
	[VARWATCH_RECORD_PROCESS]	= VARWATCH_SECTION_PROCESS,
	[VARWATCH_RECORD_CRASH]		= VARWATCH_SECTION_CRASH,
};

static const struct varwatch_section *head_of(const void *item)
{
	return (const struct varwatch_section *)item - 1;
}

const void *tail_of(const void *item)
{
	return item + head_of(item)->struct_size;
}

size_t tail_size(const void *item)
{
	return head_of(item)->size - sizeof(struct varwatch_section) - head_of(item)->struct_size;
}

/* With @type 0, the next of any type. */
const void *next_section(struct varwatch_record *record, const void *after, int type)
{
	const void *at = (const void *)record + record->head_size;

	if (after)
		at = (const void *)head_of(after) + ALIGN8(head_of(after)->size);
	while (at < (const void *)record + record->size) {
		const struct varwatch_section *section = at;

		if (!type || section->type == type)
			return section + 1;
		at += ALIGN8(section->size);
	}
	return NULL;
}

int count_sections(struct varwatch_record *record, int type)
{
	const void *item = NULL;
	int count = 0;

	while ((item = next_section(record, item, type)))
		count++;
	return count;
}

static void check_zeroes(const char *from, const char *to)
{
	while (from < to)
		CHECK_EQ(*from++, 0);
}

/* Whatever follows a name's end would be kernel memory. */
static void check_name(const char *name, size_t size)
{
	CHECK(strnlen(name, size) < size);
	check_zeroes(name + strlen(name), name + size);
}

static void check_events(const struct varwatch_cpu_timeline *cpu)
{
	const struct varwatch_event *event = tail_of(cpu);
	uint64_t time = cpu->start_ns;

	CHECK_EQ(cpu->nr_events * cpu->event_size, tail_size(cpu));
	for (uint32_t i = 0; i < cpu->nr_events; i++, event++) {
		CHECK_BETWEEN(event->type, VARWATCH_EVENT_SWITCH, VARWATCH_EVENT_INTERRUPT);
		CHECK_GE(event->time_ns, time);
		time = event->time_ns;
		check_zeroes((const char *)event->reserved, (const char *)(event + 1));
	}
}

static void check_section(const void *item, const void *record_end)
{
	const struct varwatch_section *section = head_of(item);
	const void *end = (const void *)section + ALIGN8(section->size);
	const struct varwatch_mapping *mapping = item;
	const struct varwatch_thread *thread = item;
	const struct varwatch_stack *stack = item;
	const struct varwatch_task *task = item;

	CHECK_BETWEEN(section->type, 1, ARRAY_SIZE(shapes) - 1);
	CHECK_EQ(section->struct_size, shapes[section->type].struct_size);
	CHECK_BETWEEN(section->size, sizeof(*section) + section->struct_size,
		      record_end - (const void *)section);
	check_zeroes((const void *)section + section->size, end);
	CHECK_EQ(tail_size(item) % (shapes[section->type].tail_unit ?: SIZE_MAX), 0);
	if (shapes[section->type].is_text)
		CHECK_EQ(strnlen(tail_of(item), tail_size(item)) + 1, tail_size(item));

	switch (section->type) {
	case VARWATCH_SECTION_TASK:
		CHECK_BETWEEN(task->state, VARWATCH_TASK_RUNNING, VARWATCH_TASK_STOPPED);
		CHECK_EQ(task->reserved, 0);
		check_name(task->comm, sizeof(task->comm));
		break;
	case VARWATCH_SECTION_NAME:
		check_name(task->comm, sizeof(task->comm));
		break;
	case VARWATCH_SECTION_TIMELINE:
		check_events(item);
		break;
	case VARWATCH_SECTION_MAPPING:
		CHECK(mapping->start < mapping->end);
		CHECK_LE(mapping->build_id_len, VARWATCH_BUILD_ID_LEN);
		check_zeroes((const char *)mapping->build_id + mapping->build_id_len,
			     (const char *)&mapping->inode);
		break;
	case VARWATCH_SECTION_THREAD:
		check_name(thread->comm, sizeof(thread->comm));
		break;
	case VARWATCH_SECTION_STACK:
		CHECK_EQ(stack->reserved, 0);
		check_name(stack->comm, sizeof(stack->comm));
		break;
	}
}

void check_record(struct session *s, struct varwatch_record *record)
{
	const struct varwatch_lost *lost;
	const void *item = NULL;

	CHECK_EQ(record->size % 8, 0);
	CHECK_EQ(record->head_size, sizeof(*record));
	CHECK_GE(record->size, sizeof(*record) + sizeof(struct varwatch_section));
	CHECK_BETWEEN(record->type, 1, VARWATCH_RECORD_CRASH);
	CHECK_EQ(record->reserved, 0);
	CHECK_EQ(record->seq, s->next_seq);
	while ((item = next_section(record, item, 0)))
		check_section(item, (const void *)record + record->size);
	if (record->type != VARWATCH_RECORD_TIMELINE)
		CHECK_EQ(head_of(next_section(record, NULL, 0))->type,
			 first_sections[record->type]);

	lost = FIND(record, LOST);
	if (lost) {
		CHECK_GE(lost->records, 1);
		s->lost += lost->records;
	}
	s->next_seq += lost ? lost->records : 1;
}

struct varwatch_record *poll_record(struct session *s, uint64_t timeout_ns)
{
	struct pollfd readable = { .fd = s->fd, .events = POLLIN };
	struct varwatch_record *record;

	if (s->used == s->filled) {
		if (!OK(TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ns / MSEC))))
			return NULL;
		s->filled = OK(read(s->fd, s->buffer, s->room));
		s->used = 0;
	}
	record = (struct varwatch_record *)(s->buffer + s->used);
	CHECK_BETWEEN(record->size, sizeof(*record), s->filled - s->used);
	check_record(s, record);
	s->used += record->size;
	return memcpy(malloc(record->size), record, record->size);
}

struct varwatch_record *next_record(struct session *s)
{
	struct varwatch_record *record = poll_record(s, deadline());

	if (!record)
		FAIL("timed out waiting for record %llu", (unsigned long long)s->next_seq);
	return record;
}

struct varwatch_record *skip_to(struct session *s, int type)
{
	struct varwatch_record *record;

	while ((record = next_record(s))->type != type)
		free(record);
	return record;
}

struct varwatch_record *expect_at(const char *file, int line, struct session *s, int type)
{
	const struct varwatch_state *state;
	struct varwatch_record *record;

	/* On a slow machine, any watch can be blind for a second. */
	do {
		record = poll_record(s, deadline());
		if (!record)
			fail_at(file, line, "timed out waiting for a record of type %d", type);
		state = FIND(record, STATE);
	} while (state && state->state <= VARWATCH_STATE_READABLE);

	if (record->type != type)
		fail_at(file, line, "got a record of type %d, not %d", record->type, type);
	return record;
}

const struct varwatch_hit *expect_hit_at(const char *file, int line, struct session *s, int id)
{
	struct varwatch_record *record = expect_at(file, line, s, VARWATCH_RECORD_TRIGGER);
	const struct varwatch_hit *hit = GET(record, HIT);

	if (hit->id != (uint32_t)id)
		fail_at(file, line, "watch %u fired, not %d", hit->id, id);
	return hit;
}

void expect_end_at(const char *file, int line, struct session *s, int id, int reason)
{
	struct varwatch_record *record = expect_at(file, line, s, VARWATCH_RECORD_WATCH_STATE);
	const struct varwatch_state *state = GET(record, STATE);

	if (state->id != (uint32_t)id || state->state != VARWATCH_STATE_ENDED ||
	    state->reason != reason)
		fail_at(file, line, "watch %u has state %u and reason %u; expected %d, ended, %d",
			state->id, state->state, state->reason, id, reason);
}

struct varwatch_record *snapshot(struct session *s, pid_t pid)
{
	OK(try_snapshot(s, pid));
	return skip_to(s, VARWATCH_RECORD_SNAPSHOT);
}

const struct varwatch_task *find_task(struct varwatch_record *record, pid_t tid)
{
	const struct varwatch_task *task, *found = NULL;

	for_each_section(task, record, TASK) {
		if (task->tid == tid && found)
			FAIL("task %d is listed twice", tid);
		if (task->tid == tid)
			found = task;
	}
	return found;
}

const struct varwatch_task *get_task(struct varwatch_record *record, pid_t tid)
{
	const struct varwatch_task *task = find_task(record, tid);

	if (!task)
		FAIL("task %d is not among the %d listed", tid,
		     count_sections(record, VARWATCH_SECTION_TASK));
	return task;
}

const void *task_detail(struct varwatch_record *record, const struct varwatch_task *task, int type)
{
	const void *next_task = next_section(record, task, VARWATCH_SECTION_TASK);
	const void *item = next_section(record, task, type);

	return next_task && item > next_task ? NULL : item;
}

const struct varwatch_mapping *find_mapping(struct varwatch_record *record, pid_t pid,
					    uint64_t addr)
{
	const struct varwatch_mapping *mapping;

	for_each_section(mapping, record, MAPPING)
		if (mapping->pid == pid && mapping->start <= addr && addr < mapping->end)
			return mapping;
	return NULL;
}

char *kernel_frames(struct varwatch_record *record, const struct varwatch_task *task)
{
	const uint64_t *frames = DETAIL(record, task, KERNEL_STACK);
	const struct varwatch_symbol *symbol;
	char *names = "";

	for (size_t i = 0; frames && i < tail_size(frames) / sizeof(*frames); i++) {
		const char *name = "?";

		for_each_section(symbol, record, SYMBOL)
			if (symbol->addr == frames[i])
				name = tail_of(symbol);
		names = format("%s%s\n", names, name);
	}
	return names;
}

bool user_stack_holds(struct varwatch_record *record, const struct varwatch_task *task,
		      const void *bytes, size_t size)
{
	const struct varwatch_memory *stack = DETAIL(record, task, USER_STACK);

	return stack && memmem(tail_of(stack), tail_size(stack), bytes, size);
}
