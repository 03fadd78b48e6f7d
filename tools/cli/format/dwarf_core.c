// SPDX-License-Identifier: GPL-2.0
/*
 * The core format: one snapshot as an ELF core file. It has the threads' registers
 * and stacks, the watched values, and a made-up copy of the dynamic linker's list
 * of libraries, which names the files that were found on this machine.
 */
#include <string.h>
#include <unistd.h>

#include "base/scalar.h"
#include "base/util.h"
#include "core.h"

#define LINK_WORDS	5	/* of struct r_debug, and of struct link_map */
#define MAX_SEGMENTS	(PN_XNUM - 2)

struct core_state {
	bool written;
};

static void add_segment(struct core *core, uint64_t address, const void *bytes, uint64_t size)
{
	if (!size || core->nr_segments == MAX_SEGMENTS)
		return;
	xpush(core->segments, core->nr_segments, (struct segment){ address, bytes, size });
}

static void add_number(struct core *core, uint64_t address, size_t size, uint64_t value)
{
	void *bytes = event_alloc(core->event, 1, size);

	store_word(bytes, size, core->event->big_endian, value);
	add_segment(core, address, bytes, size);
}

/* Of a chain of pointers only the end is recorded, which gives away a single one. */
static void add_variable(struct core *core, const struct varwatch_attr *attr, bool second,
			 uint64_t followed, uint64_t value)
{
	const unsigned int nr_pointers = second ? attr->nr_pointers2 : attr->nr_pointers;
	const uint64_t address = second ? attr->addr2 : attr->addr;
	const size_t pointer_size = core->arch->word_size;

	if (nr_pointers && !followed)
		return;
	if (nr_pointers == 1 && (!attr->pointer_size || attr->pointer_size == pointer_size))
		add_number(core, address, pointer_size,
			   followed - (second ? attr->offsets2[0] : attr->offsets[0]));
	add_number(core, nr_pointers ? followed : address,
		   type_size(second ? attr->type2 : attr->type), value);
}

/* A part of a variable, or a difference, does not tell what its bytes were. */
static void add_watched_values(struct core *core)
{
	for (size_t i = 0; i < core->event->nr_hits; i++) {
		const struct hit *hit = &core->event->hits[i];
		const struct varwatch_attr *attr = &hit->attr;

		for (const struct value *it = hit->values; it < hit->values + hit->nr_values;
		     it++) {
			if (it->size)
				add_segment(core, it->head.addr, it->bytes, it->size);
			else if (it->head.size && it->head.size <= sizeof(it->head.value))
				add_number(core, it->head.addr, it->head.size, it->head.value);
		}
		if (attr->mask || attr->flags & VARWATCH_F_DIFF || attr->nr_insns)
			continue;
		if (!attr->bit_width && !(hit->head.flags & VARWATCH_HIT_NO_VALUE))
			add_variable(core, attr, false, hit->head.addr, hit->head.value);
		if (hit_has_other(hit) && !attr->bit_width2)
			add_variable(core, attr, true, hit->head.addr2, hit->head.other);
	}
}

static void add_constants(struct core *core, const struct mapping *mapping)
{
	struct constants constants;

	if (!find_constants(core->event, mapping, mapping == core->program, &constants))
		return;
	for (size_t start = 0, end; start < constants.size; start = end + 1) {
		for (end = start; end < constants.size && !constants.unknown[end]; end++)
			;
		add_segment(core, constants.address + start, constants.bytes + start, end - start);
	}
}

static bool is_thread(const struct core *core, const struct task *task)
{
	return task->head.pid == core->event->head.pid && task->user_regs &&
	       task->user_regs->arch && (!core->arch || task->user_regs->arch == core->arch);
}

static void load_files(struct core *core, struct binaries *binaries)
{
	struct event *event = core->event;
	const uint64_t entry = target_auxv(event, AT_ENTRY);

	core->files = event_alloc(event, event->nr_mappings, sizeof(*core->files));
	for (size_t i = 0; i < event->nr_mappings; i++) {
		struct mapping *mapping = &event->mappings[i];

		if (mapping->head.pid != event->head.pid)
			continue;
		if (mapping->image) {
			add_segment(core, mapping->head.start, mapping->image, mapping->image_size);
			continue;
		}
		if (!load_binary(binaries, event, mapping, core->arch->machine))
			continue;
		if (!core->nr_files || core->files[core->nr_files - 1]->binary != mapping->binary)
			core->files[core->nr_files++] = mapping;
		if (entry >= mapping->head.start && entry < mapping->head.end)
			core->program = core->files[core->nr_files - 1];
	}
}

/* Where the program's dynamic section would point to struct r_debug, or 0 */
static uint64_t debug_slot(const struct core *core)
{
	const struct binary *binary = core->program->binary;
	const size_t size = core->arch->word_size;
	const uint8_t *entries;
	GElf_Phdr dynamic;

	if (!find_segment(binary, PT_DYNAMIC, &dynamic))
		return 0;
	entries = binary_bytes(binary, dynamic.p_vaddr, dynamic.p_filesz);
	for (size_t at = 0; entries && at + 2 * size <= dynamic.p_filesz; at += 2 * size) {
		const uint64_t tag = load_word(entries + at, size, core->event->big_endian);
		const uint64_t value = load_word(entries + at + size, size,
						 core->event->big_endian);
		const uint64_t address = core->program->bias + dynamic.p_vaddr + at;

		/* The section is read-only on MIPS, and says where the pointer is instead. */
		if (core->arch->machine != EM_MIPS && tag == DT_DEBUG)
			return address + size;
		if (core->arch->machine == EM_MIPS && tag == DT_MIPS_RLD_MAP)
			return value;
		if (core->arch->machine == EM_MIPS && tag == DT_MIPS_RLD_MAP_REL)
			return (uint32_t)(address + value);
	}
	return 0;
}

/* Returns the address of the entry after this one, which is at @at. */
static uint64_t put_link_map(const struct core *core, FILE *f, const struct mapping *mapping,
			     uint64_t at, uint64_t previous, bool last)
{
	const char *name = mapping == core->program ? "" : host_path(core, mapping);
	const uint64_t name_at = at + LINK_WORDS * core->arch->word_size;
	const uint64_t next = align_up(name_at + strlen(name) + 1, 8);
	GElf_Phdr dynamic;

	put_word(core, f, mapping->bias);
	put_word(core, f, name_at);
	put_word(core, f, find_segment(mapping->binary, PT_DYNAMIC, &dynamic) ?
			  mapping->bias + dynamic.p_vaddr : 0);
	put_word(core, f, last ? 0 : next);
	put_word(core, f, previous);
	fputs(name, f);
	put_zeros(f, next - name_at - strlen(name));
	return next;
}

static void add_link_maps(struct core *core)
{
	const uint64_t slot = core->program ? debug_slot(core) : 0, base = unused_address(core);
	uint64_t previous = base + LINK_WORDS * core->arch->word_size, at;
	size_t size, left = core->nr_files - 1;
	char *bytes;
	FILE *f;

	if (!slot)
		return;
	f = memory_stream(&bytes, &size);
	/* struct r_debug: version, first entry, and three words that may be 0 */
	put_number(core, f, 4, 1);
	put_zeros(f, core->arch->word_size - 4);
	put_word(core, f, previous);
	put_zeros(f, 3 * core->arch->word_size);

	at = put_link_map(core, f, core->program, previous, 0, !left);
	for (size_t i = 0; i < core->nr_files; i++) {
		uint64_t here = at;

		if (core->files[i] == core->program)
			continue;
		at = put_link_map(core, f, core->files[i], here, previous, !--left);
		previous = here;
	}
	memory_close(f);
	add_segment(core, base, memcpy(event_alloc(core->event, size, 1), bytes, size), size);
	add_number(core, slot, core->arch->word_size, base);
	free(bytes);
}

/* gdb starts in the first thread, so they go in the order of the groups. */
static void add_threads(struct core *core)
{
	core->threads = event_alloc(core->event, core->event->nr_tasks, sizeof(*core->threads));
	for (size_t i = 0; i < core->event->nr_groups; i++) {
		const struct group *group = &core->event->groups[i];

		for (size_t j = 0; j < group->nr; j++) {
			const struct task *task = group->tasks[j];

			if (!is_thread(core, task))
				continue;
			core->threads[core->nr_threads++] = task;
			add_segment(core, task->inner.start, task->inner.bytes, task->inner.size);
			add_segment(core, task->outer.start, task->outer.bytes, task->outer.size);
		}
	}
}

static void advise(const struct view *view, const struct core *core)
{
	const char *debug = core->program ? core->program->binary->files.debug.path : NULL;

	if (core->program)
		notice("record %llu is a core; open it with: gdb %s%s%s%s -c %s",
		       (unsigned long long)view->number, debug ? "-s " : "", debug ?: "",
		       debug ? " -e " : "", host_path(core, core->program),
		       view->out == stdout ? "CORE" : view->out_name);
	else
		notice("warning: without the program's binary, the core cannot list its libraries");
}

static void core_event(struct view *view, struct event *event)
{
	struct core core = { .event = event };

	for (size_t i = 0; i < event->nr_tasks && event_has_snapshot(event); i++)
		if (is_thread(&core, &event->tasks[i]))
			core.arch = event->tasks[i].user_regs->arch;
	if (!core.arch)
		return;

	load_files(&core, view->binaries);
	add_threads(&core);
	add_link_maps(&core);
	add_watched_values(&core);
	for (size_t i = 0; i < core.nr_files; i++)
		add_constants(&core, core.files[i]);

	write_core(&core, view->out);
	advise(view, &core);
	((struct core_state *)view->state)->written = true;
	view->done = true;
	free(core.segments);
}

static void core_begin(struct view *view)
{
	if (isatty(fileno(view->out)))
		die(EXIT_USAGE, "a core is not text; name a file with -o");
}

static void core_end(struct view *view)
{
	if (((struct core_state *)view->state)->written || view->failed)
		return;
	notice("no trigger or snapshot with the target's registers, so there is no core to write");
	view->failed = true;
}

const struct format core_format = {
	.name = "core",
	.only_stacks = true,
	.state_size = sizeof(struct core_state),
	.begin = core_begin,
	.event = core_event,
	.end = core_end,
};
