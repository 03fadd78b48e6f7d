// SPDX-License-Identifier: GPL-2.0
/* Decoding a record of either byte order. Nothing in it is trusted. */
#include <string.h>

#include <walk.h>

#include "base/scalar.h"
#include "base/util.h"
#include "event.h"
#include "layout.h"

int next_section(struct section_walk *walk, struct section *section)
{
	const uint8_t *at = walk->record + walk->offset;
	struct varwatch_section head;
	uint64_t next;

	if (walk->offset == walk->size)
		return 0;
	next = read_section_head(walk->record, walk->size, walk->offset,
				 walk->big_endian != HOST_BIG_ENDIAN, &head);
	if (!next || next > walk->size)
		return -1;
	section->type = head.type;
	section->body = at + sizeof(head);
	section->body_size = head.struct_size;
	section->tail = section->body + head.struct_size;
	section->tail_size = head.size - sizeof(head) - head.struct_size;
	walk->offset = next;
	return 1;
}

void event_free(struct event *event)
{
	for (size_t i = 0; i < event->nr_tasks; i++) {
		free(event->tasks[i].kernel.frames);
		free(event->tasks[i].user.frames);
	}
	for (size_t i = 0; i < event->nr_sites && WITH_DWARF; i++)
		free(event->sites[i].task.user.frames);
	for (size_t i = 0; i < event->nr_allocations; i++)
		free(event->allocations[i]);
	free(event->allocations);
	free(event->hits);
	free(event->labels);
	free(event->tasks);
	free(event->mappings);
	free(event->symbols);
	free(event->jit_names);
	free(event->cpus);
	free(event->names);
	free(event->sites);
}

/* Appends a zeroed element to the array at @arrayp, and returns it. */
static void *push(void *arrayp, size_t *count, size_t size)
{
	char *array;

	memcpy(&array, arrayp, sizeof(array));
	array = xgrow(array, *count, size);
	memcpy(arrayp, &array, sizeof(array));
	return memset(array + (*count)++ * size, 0, size);
}

void push_frame(struct stack *stack, const struct frame *frame)
{
	*(struct frame *)push(&stack->frames, &stack->nr, sizeof(*frame)) = *frame;
}

static struct packed body(const struct event *event, const struct section *section)
{
	return (struct packed){ section->body, section->body_size, event->big_endian };
}

/* The string that starts @skip bytes into the tail, or NULL if it has no end. */
static const char *tail_string(const struct section *section, size_t skip)
{
	if (!memchr(section->tail + skip, 0, section->tail_size - skip))
		return NULL;
	return (const char *)section->tail + skip;
}

static bool decode_label(struct event *event, const struct section *section)
{
	struct watch_label *label = push(&event->labels, &event->nr_labels, sizeof(*label));
	struct label_head head;

	label->name = tail_string(section, 0);
	if (!label->name || !unpack_label(&head, body(event, section)))
		return false;
	label->id = head.id;
	label->tid = head.tid;
	label->element_size = head.element_size;
	label->enumerators = event->enumerators + event->nr_enumerators;
	label->fields = event->next_field;
	label->condition = tail_string(section, strlen(label->name) + 1);
	return label->condition;
}

static bool decode_enumerator(struct event *event, const struct section *section)
{
	struct enumerator *enumerator = &event->enumerators[event->nr_enumerators++];
	struct enumerator_head head;

	if (!event->nr_labels || !unpack_enumerator(&head, body(event, section)))
		return false;
	event->labels[event->nr_labels - 1].nr_enumerators++;
	enumerator->name = tail_string(section, 0);
	enumerator->value = head.value;
	return enumerator->name;
}

static bool decode_field(struct event *event, const struct section *section)
{
	struct item *field = event->next_field++;

	if (!event->nr_labels)
		return false;
	event->labels[event->nr_labels - 1].nr_fields++;
	field->name = (char *)tail_string(section, 0);
	return field->name && unpack_insn(&field->insn, body(event, section));
}

static bool decode_value(struct event *event, const struct section *section)
{
	struct value *value = event->next_value++;

	if (!event->nr_hits)
		return false;
	event->hits[event->nr_hits - 1].nr_values++;
	value->bytes = section->tail;
	value->size = section->tail_size;
	value->big_endian = event->big_endian;
	return unpack_value(&value->head, body(event, section));
}

static bool decode_watch(struct event *event, const struct section *section)
{
	struct hit *hit = push(&event->hits, &event->nr_hits, sizeof(*hit));

	hit->values = event->next_value;
	if (!unpack_attr(&hit->attr, body(event, section)) ||
	    !memchr(section->body, 0, VARWATCH_NAME_LEN))
		return false;
	hit->label.name = (const char *)section->body;
	hit->label.condition = hit->label.name;
	return true;
}

/* The kernel takes the difference of two pointers in bytes, and C in elements. */
static void count_in_elements(struct hit *hit)
{
	const int64_t size = hit->label.element_size;

	hit->attr.threshold /= size;
	hit->attr.upper /= size;
	hit->head.value = (int64_t)hit->head.value / size;
	hit->head.old_value = (int64_t)hit->head.old_value / size;
	for (size_t i = 0; i < hit->nr_history; i++)
		hit->history[i].value = (int64_t)hit->history[i].value / size;
}

static bool decode_hit(struct event *event, const struct section *section)
{
	struct hit *hit;
	size_t stride;

	if (!event->nr_hits)
		return false;
	hit = &event->hits[event->nr_hits - 1];
	if (!unpack_hit(&hit->head, body(event, section)))
		return false;
	if (event->nr_labels && event->labels[event->nr_labels - 1].id == hit->head.id)
		hit->label = event->labels[event->nr_labels - 1];
	/* To the analysis, a program's test of time is that of a plain condition. */
	if (WITH_DWARF && hit->attr.op == VARWATCH_PROGRAM && hit->head.since_ns) {
		hit->attr.duration_ns = hit->head.time_ns - hit->head.since_ns;
		if (hit->head.flags & VARWATCH_HIT_STALLED)
			hit->attr.op = VARWATCH_UNCHANGED;
	}
	stride = sample_stride(&hit->head);
	if (stride < VARWATCH_SAMPLE_SIZE_VER0)
		return false;
	hit->nr_history = section->tail_size / stride;
	hit->history = event_alloc(event, hit->nr_history, sizeof(*hit->history));
	for (size_t i = 0; i < hit->nr_history; i++)
		unpack_sample(&hit->history[i], (struct packed){
			section->tail + i * stride, stride, event->big_endian });
	if (hit->label.element_size > 1)
		count_in_elements(hit);
	return true;
}

static bool decode_task(struct event *event, const struct section *section)
{
	struct task *task = push(&event->tasks, &event->nr_tasks, sizeof(*task));

	if (section->type == VARWATCH_SECTION_TASK) {
		if (!unpack_task(&task->head, body(event, section)))
			return false;
		memcpy(task->comm, task->head.comm, VARWATCH_COMM_LEN);
		return true;
	}
	if (!unpack_thread(&event->thread, body(event, section)))
		return false;
	task->head.pid = event->head.pid;
	task->head.tid = event->thread.tid;
	memcpy(task->comm, event->thread.comm, VARWATCH_COMM_LEN);
	return true;
}

static bool decode_task_detail(struct event *event, const struct section *section)
{
	struct task *task;

	if (!event->nr_tasks)
		return false;
	task = &event->tasks[event->nr_tasks - 1];

	if (section->type == VARWATCH_SECTION_KERNEL_STACK) {
		for (size_t at = 0; at + 8 <= section->tail_size; at += 8) {
			struct frame frame = {
				.address = load_word(section->tail + at, 8, event->big_endian),
			};

			push_frame(&task->kernel, &frame);
		}
		return true;
	}
	if (section->type == VARWATCH_SECTION_USER_STACK ||
	    section->type == VARWATCH_SECTION_OUTER_STACK) {
		struct varwatch_memory memory;

		if (!unpack_memory(&memory, body(event, section)))
			return false;
		*(section->type == VARWATCH_SECTION_USER_STACK ? &task->inner : &task->outer) =
			(struct memory){ memory.addr, section->tail, section->tail_size,
					 memory.cut };
		return true;
	}
	if (section->type == VARWATCH_SECTION_WAIT || section->type == SECTION_PEER) {
		const char *name = tail_string(section, 0);

		if (name && *name)
			task->object = name;
		if (section->type == SECTION_PEER)
			return unpack_peer(&task->peer, body(event, section));
		return unpack_wait(&task->facts, body(event, section));
	}

	return decode_registers(event, section, section->type == VARWATCH_SECTION_USER_REGS ?
				&task->user_regs : &task->kernel_regs);
}

static bool decode_mapping(struct event *event, const struct section *section)
{
	struct mapping *mapping = push(&event->mappings, &event->nr_mappings, sizeof(*mapping));

	mapping->path = tail_string(section, 0);
	return mapping->path && unpack_mapping(&mapping->head, body(event, section)) &&
	       mapping->head.build_id_len <= VARWATCH_BUILD_ID_LEN;
}

static bool decode_symbol(struct event *event, const struct section *section)
{
	struct kernel_symbol *symbol = push(&event->symbols, &event->nr_symbols, sizeof(*symbol));
	const char *text = tail_string(section, 0);
	struct varwatch_symbol head;
	size_t len;

	if (!text || !unpack_symbol(&head, body(event, section)))
		return false;
	len = strcspn(text, "+");
	symbol->name = memcpy(event_alloc(event, len + 1, 1), text, len);
	symbol->detail = text + len;
	symbol->address = head.addr;
	return true;
}

static bool decode_mapping_detail(struct event *event, const struct section *section)
{
	struct mapping *mapping;

	if (!event->nr_mappings)
		return false;
	mapping = &event->mappings[event->nr_mappings - 1];
	if (section->type == SECTION_DIGEST) {
		mapping->has_digest = true;
		return unpack_digest(&mapping->digest, body(event, section));
	}
	mapping->image = section->tail;
	mapping->image_size = section->tail_size;
	return true;
}

static bool decode_recorder(struct event *event, const struct section *section)
{
	struct recorder recorder;

	if (!unpack_recorder(&recorder, body(event, section)))
		return false;
	if (event->nr_recorders < MAX_RECORDERS)
		event->recorders[event->nr_recorders++] = recorder.pid;
	return true;
}

static bool decode_jit_name(struct event *event, const struct section *section)
{
	struct jit_name *jit = push(&event->jit_names, &event->nr_jit_names, sizeof(*jit));

	jit->name = tail_string(section, 0);
	return jit->name && unpack_jit_symbol(&jit->head, body(event, section));
}

static bool decode_section(struct event *event, const struct section *section)
{
	const struct packed from = body(event, section);

	switch (section->type) {
	case VARWATCH_SECTION_SYSTEM:
		return unpack_system(&event->system, from);
	case VARWATCH_SECTION_WATCH:
		return decode_watch(event, section);
	case VARWATCH_SECTION_HIT:
		return decode_hit(event, section);
	case VARWATCH_SECTION_TASK:
	case VARWATCH_SECTION_THREAD:
		return decode_task(event, section);
	case VARWATCH_SECTION_KERNEL_STACK:
	case VARWATCH_SECTION_KERNEL_REGS:
	case VARWATCH_SECTION_USER_REGS:
	case VARWATCH_SECTION_USER_STACK:
	case VARWATCH_SECTION_OUTER_STACK:
	case VARWATCH_SECTION_WAIT:
	case SECTION_PEER:
		return decode_task_detail(event, section);
	case VARWATCH_SECTION_MAPPING:
		return decode_mapping(event, section);
	case VARWATCH_SECTION_AUXV:
		event->auxv = section->tail;
		event->auxv_size = section->tail_size;
		return true;
	case VARWATCH_SECTION_SYMBOL:
		return decode_symbol(event, section);
	case VARWATCH_SECTION_STATE:
		return unpack_state(&event->state, from);
	case VARWATCH_SECTION_STACK:
		return unpack_stack(&event->stack, from);
	case VARWATCH_SECTION_CRASH:
		return unpack_crash(&event->crash, from);
	case VARWATCH_SECTION_LOST:
		event->has_lost_triggers = HAS_FIELD(from, struct varwatch_lost, triggers);
		return unpack_lost(&event->lost, from);
	case SECTION_HOST:
		event->host_name = tail_string(section, 0);
		return event->host_name && unpack_host(&event->host, from);
	case SECTION_SUMMARY:
		event->has_lost_triggers = HAS_FIELD(from, struct summary, lost_triggers);
		return unpack_summary(&event->summary, from);
	case SECTION_MARK:
		return unpack_mark(&event->mark, from);
	case SECTION_TRIMMED:
		event->is_trimmed = true;
		return unpack_trimmed(&event->trimmed, from);
	case SECTION_RECORDER:
		return decode_recorder(event, section);
	case SECTION_JIT:
		return !WITH_DWARF || decode_jit_name(event, section);
	case SECTION_LABEL:
		return decode_label(event, section);
	case SECTION_ENUMERATOR:
		return !WITH_DWARF || decode_enumerator(event, section);
	case SECTION_FIELD:
		return decode_field(event, section);
	case VARWATCH_SECTION_VALUE:
		return decode_value(event, section);
	case SECTION_IMAGE:
	case SECTION_DIGEST:
		return decode_mapping_detail(event, section);
	}
	return !WITH_DWARF || decode_timeline_section(event, section);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return compare(a->address, b->address);
}

static void name_kernel_frame(const struct event *event, struct frame *frame)
{
	const struct kernel_symbol *symbol, key = { .address = frame->address };

	symbol = bsearch(&key, event->symbols, event->nr_symbols, sizeof(key), compare_symbols);
	if (symbol) {
		frame->symbol = symbol->name;
		frame->detail = symbol->detail;
		frame->offset = strtoull(symbol->detail, NULL, 16);
	}
}

static void name_kernel_frames(struct event *event)
{
	qsort(event->symbols, event->nr_symbols, sizeof(*event->symbols), compare_symbols);
	for (size_t i = 0; i < event->nr_tasks; i++)
		for (size_t j = 0; j < event->tasks[i].kernel.nr; j++)
			name_kernel_frame(event, &event->tasks[i].kernel.frames[j]);
}

static int compare_mappings(const void *left, const void *right)
{
	const struct varwatch_mapping *a = left, *b = right;

	return compare(a->pid, b->pid) ?: compare(a->start, b->start);
}

static int compare_with_mapping(const void *key, const void *element)
{
	const struct varwatch_mapping *at = key, *mapping = element;

	if (at->pid == mapping->pid && at->start >= mapping->start)
		return at->start >= mapping->end;
	return compare_mappings(key, element);
}

struct mapping *find_mapping(const struct event *event, int32_t pid, uint64_t address)
{
	const struct varwatch_mapping key = { .pid = pid, .start = address };

	if (!event->nr_mappings)
		return NULL;
	return bsearch(&key, event->mappings, event->nr_mappings, sizeof(*event->mappings),
		       compare_with_mapping);
}

static int compare_jit_names(const void *left, const void *right)
{
	const struct jit_symbol *a = left, *b = right;

	return compare(a->pid, b->pid) ?: compare(a->address, b->address);
}

const char *jit_name(const struct event *event, int32_t pid, uint64_t address)
{
	const struct jit_symbol key = { .address = address, .pid = pid };
	const struct jit_name *found = NULL;

	if (event->nr_jit_names)
		found = bsearch(&key, event->jit_names, event->nr_jit_names, sizeof(*found),
				compare_jit_names);
	return found ? found->name : NULL;
}

struct frame bare_frame(const struct mapping *mapping, uint64_t address)
{
	struct frame frame = { .address = address };

	if (mapping && *mapping->path) {
		frame.module = mapping->path;
		frame.offset = address - mapping->head.start + mapping->head.offset;
	}
	return frame;
}

bool event_has_snapshot(const struct event *event)
{
	return event->head.type == VARWATCH_RECORD_TRIGGER ||
	       event->head.type == VARWATCH_RECORD_SNAPSHOT ||
	       event->head.type == VARWATCH_RECORD_STACK_LIMIT ||
	       event->head.type == VARWATCH_RECORD_CRASH;
}

/* A record has the registers of one writer at most, whom the kernel marks as the origin. */
static void find_writer(struct event *event)
{
	struct task *task = event->tasks;

	while (task < event->tasks + event->nr_tasks && !(task->head.flags & VARWATCH_TASK_ORIGIN))
		task++;
	for (size_t i = 0; i < event->nr_hits && task < event->tasks + event->nr_tasks; i++) {
		struct hit *hit = &event->hits[i];

		if (hit->head.writer_tid != task->head.tid)
			continue;
		hit->writer = task;
		/* Of several, one that proves the store says the most. */
		if (!task->store || hit->head.source < task->store->head.source)
			task->store = hit;
	}
}

/* Labels and hits point into these arrays, so they cannot grow as the others do. */
static void reserve_arrays(struct event *event, struct section_walk walk)
{
	struct section section;
	size_t count = 0;

	while (next_section(&walk, &section) > 0)
		count += section.type == SECTION_ENUMERATOR || section.type == SECTION_FIELD ||
			 section.type == VARWATCH_SECTION_VALUE;
	event->next_field = event_alloc(event, count, sizeof(*event->next_field));
	event->next_value = event_alloc(event, count, sizeof(*event->next_value));
	event->enumerators = event_alloc(event, count, sizeof(*event->enumerators));
}

bool event_decode(struct event *event, const void *record, size_t size, bool big_endian)
{
	struct section_walk walk = { record, size, 0, big_endian };
	struct section section;
	int more;

	memset(event, 0, sizeof(*event));
	event->big_endian = big_endian;
	if (!unpack_record(&event->head, (struct packed){ record, size, big_endian }) ||
	    event->head.size != size || event->head.head_size > size)
		return false;
	/* Once more, now that it is known where the head ends and the sections begin */
	walk.offset = event->head.head_size;
	if (!unpack_record(&event->head, (struct packed){ record, walk.offset, big_endian }))
		return false;

	reserve_arrays(event, walk);
	while ((more = next_section(&walk, &section)) > 0)
		if (!decode_section(event, &section))
			return false;

	memcpy(event->stack_comm, event->stack.comm, VARWATCH_COMM_LEN);
	event->crash.comm[VARWATCH_COMM_LEN - 1] = '\0';
	if (event->nr_tasks)
		find_writer(event);
	if (event->nr_symbols)
		name_kernel_frames(event);
	if (event->nr_mappings)
		qsort(event->mappings, event->nr_mappings, sizeof(*event->mappings),
		      compare_mappings);
	if (WITH_DWARF && event->nr_jit_names)
		qsort(event->jit_names, event->nr_jit_names, sizeof(*event->jit_names),
		      compare_jit_names);
	if (event->head.type == VARWATCH_RECORD_THREAD_START ||
	    event->head.type == VARWATCH_RECORD_THREAD_EXIT)
		return !more && event->nr_tasks == 1;
	return !more;
}
