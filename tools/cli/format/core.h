/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the core format share. */
#ifndef VARWATCH_FORMAT_CORE_H
#define VARWATCH_FORMAT_CORE_H

#include "format.h"
#include "unwind/binary.h"

struct segment {
	uint64_t address;
	const void *bytes;
	uint64_t size;
};

struct core {
	struct event *event;
	const struct arch *arch;
	const struct mapping *program;
	const struct mapping **files;	/* one mapping of each binary */
	size_t nr_files;
	const struct task **threads;
	size_t nr_threads;
	struct segment *segments;
	size_t nr_segments;
};

/* Somewhere for the list of libraries: above user space, or just below the stack */
static inline uint64_t unused_address(const struct core *core)
{
	/* On arm64, gdb would take the high bits for a signature. No program is this low. */
	if (core->arch->machine == EM_AARCH64)
		return 1 << 20;
	return core->arch->word_size == 8 ? 1ULL << 54 : 0xfe000000;
}

/* A file's relocated constants, as the process had them */
struct constants {
	uint64_t address;
	uint8_t *bytes;
	bool *unknown;		/* for each byte */
	size_t size;
};

/* dwarf_constants.c. Returns false if there are none. They last as long as @event. */
bool find_constants(struct event *event, const struct mapping *mapping, bool is_program,
		    struct constants *constants);

/* dwarf_core_file.c. Numbers are in the target's byte order, and a word has its size. */
void put_number(const struct core *core, FILE *f, size_t size, uint64_t value);
void put_word(const struct core *core, FILE *f, uint64_t value);
void put_zeros(FILE *f, size_t count);
const char *host_path(const struct core *core, const struct mapping *mapping);
void write_core(const struct core *core, FILE *out);

#endif
