// SPDX-License-Identifier: GPL-2.0
/* Where a process has loaded a module, and how far it has got, as its mappings show. */
#include <unistd.h>

#include "module.h"

/* RELRO pages that stay writable this long were opened by the program, to patch its GOT. */
#define MAX_LOADING_NS	(10 * NSEC_PER_SEC)

static const struct map_entry *find_mapping(const struct program *target, uint64_t address)
{
	size_t low = 0, high = target->nr_mappings;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct map_entry *mapping = &target->mappings[middle];

		if (address < mapping->start)
			high = middle;
		else if (address >= mapping->end)
			low = middle + 1;
		else
			return mapping;
	}
	return NULL;
}

bool program_shared_place(const struct program *target, uint64_t address, uint64_t *inode,
			  uint64_t *offset)
{
	const struct map_entry *mapping = find_mapping(target, address);

	if (!mapping || !mapping->shared)
		return false;
	*inode = mapping->inode;
	*offset = mapping->offset + address - mapping->start;
	return true;
}

static bool is_writable(const struct program *target, uint64_t address)
{
	const struct map_entry *mapping = find_mapping(target, address);

	return mapping && mapping->writable;
}

/* The last segment that comes from the file. */
static struct segment data_segment(const struct module *module)
{
	struct segment segment, data = {};

	for (unsigned int i = 0; image_next_segment(&module->image, PT_LOAD, &i, &segment);)
		if (segment.file_size)
			data = segment;
	return data;
}

static uint64_t sealed_end(const struct module *module, struct segment *relro)
{
	if (!image_segment(&module->image, PT_GNU_RELRO, relro))
		return 0;
	return (relro->address + relro->size) & ~(uint64_t)(getpagesize() - 1);
}

static bool is_segment_mapped(const struct module *module, uint64_t bias,
			      const struct segment *segment)
{
	uint64_t address = bias + segment->address, end = segment->address + segment->size;
	const struct map_entry *mapping = find_mapping(module->target, address);
	struct segment relro;

	if (!mapping || (segment->flags & PF_X && !mapping->executable))
		return false;
	if (segment->flags & PF_W && end > sealed_end(module, &relro) &&
	    !is_writable(module->target, bias + end - 1) &&
	    !is_writable(module->target, address))
		return false;
	/* A program may have moved some of its code into huge pages. */
	if (mapping->inode != module->inode)
		return segment->flags & PF_X || !segment->file_size;
	return !segment->file_size ||
	       mapping->offset + (address - mapping->start) == segment->offset;
}

/* A file can also be mapped to be read, or in part. Only a loader maps each segment in its way. */
static bool is_loaded_at(const struct module *module, uint64_t bias)
{
	struct segment segment;

	for (unsigned int i = 0; image_next_segment(&module->image, PT_LOAD, &i, &segment);)
		if (segment.size && !is_segment_mapped(module, bias, &segment))
			return false;
	return true;
}

/* How many times @module, which is open, was loaded at the last refresh. Fills ->biases. */
size_t module_copies(struct module *module)
{
	const struct program *target = module->target;
	struct segment data;

	if (module->copies_known)
		return module->nr_copies;
	module->copies_known = true;
	module->nr_copies = 0;
	data = data_segment(module);
	for (size_t i = 0; i < target->nr_mappings; i++) {
		const struct map_entry *mapping = &target->mappings[i];
		uint64_t skipped = data.offset - mapping->offset;
		uint64_t bias = mapping->start + skipped - data.address;

		if (mapping->inode != module->inode || skipped >= mapping->end - mapping->start ||
		    !is_loaded_at(module, bias))
			continue;
		xpush(module->biases, module->nr_copies, bias);
	}
	return module->nr_copies;
}

bool module_has_copy(struct module *module, uint64_t bias)
{
	for (size_t i = 0; module->target && i < module_copies(module); i++)
		if (module->biases[i] == bias)
			return true;
	return false;
}

/* An address that is mapped for as long as that copy is loaded. */
uint64_t module_anchor(const struct module *module, uint64_t bias)
{
	return process_wrap(module->target, bias + data_segment(module).address);
}

/*
 * A library shows in the maps before its variables hold their values. Its zeroed
 * data is mapped last, and the RELRO pages are sealed once it has been relocated.
 */
bool module_is_relocated(struct module *module, uint64_t bias)
{
	struct segment relro = {}, data = data_segment(module);
	uint64_t end = sealed_end(module, &relro);

	if (relro.address >= end)
		return !(data.flags & PF_W) ||
		       is_writable(module->target, bias + data.address + data.size - 1);
	if (!is_writable(module->target, bias + relro.address)) {
		/* It may be loaded again before a refresh has seen it gone. */
		if (module->nr_copies == 1)
			module->unsealed_ns = 0;
		return true;
	}
	module->unsealed_ns = module->unsealed_ns ?: monotonic_ns();
	return monotonic_ns() - module->unsealed_ns >= MAX_LOADING_NS;
}

/* False while its loader is at work, which relocates the program last, and once it has exited. */
bool process_is_running(struct program *target)
{
	struct module *program = target->modules;
	uint64_t word;

	return program->nr_copies &&
	       process_read_word(target, program->biases[0] + (program->image.entry & ~3ULL),
				 &word) &&
	       (!*image_interpreter(&program->image) ||
		module_is_relocated(program, program->biases[0]));
}

bool program_is_loading(pid_t pid)
{
	const bool was_quiet = errors_are_quiet();
	struct program *target;
	bool is_loading;

	cond_set_quiet(true);
	target = program_open_process(pid);
	cond_set_quiet(was_quiet);
	is_loading = target && !process_is_running(target);
	program_close(target);
	return is_loading;
}

bool program_is_through_loader(const struct program *target)
{
	return target->through_loader;
}
