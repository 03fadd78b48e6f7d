/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An ELF file of either class and byte order, read with libc alone, because the
 * small recorder has no libelf. Nothing in the file is trusted: what lies
 * outside it reads as 0 or as "".
 */
#ifndef VARWATCH_PROGRAM_IMAGE_H
#define VARWATCH_PROGRAM_IMAGE_H

#include <elf.h>
#include <time.h>

#include "base/scalar.h"
#include "base/table.h"

#define BUILD_ID_DIGITS	40

struct tls_symbol {
	uint64_t offset;
	size_t index;			/* in image.variables */
};

struct image {
	const unsigned char *data;	/* NULL if it is not open */
	size_t size;
	int fd;
	struct timespec modified;
	unsigned int word;		/* bytes in a pointer */
	bool big_endian;
	unsigned int machine;
	uint64_t entry;
	char build_id[BUILD_ID_DIGITS + 1];
	struct table variables;		/* filled by image_variables() */
	struct tls_symbol *thread_locals;	/* those among them, by offset */
	size_t nr_thread_locals;
};

struct segment {
	unsigned int type, flags;
	uint64_t offset, address, file_size, size, align;
};

struct symbol {
	const char *name;
	uint64_t value, size;
	bool defined, thread_local, global;
	bool exported;			/* a program's variable can take its place */
};

struct relocation {
	unsigned int type, symbol_index;
	uint64_t address, addend;
	struct symbol symbol;		/* zeroed if it has none */
};

/* Returns 0, or -errno: -ENOEXEC for what is not an ELF program or library. */
int image_open(struct image *image, const char *path);
void image_close(struct image *image);
/* Whether the file has been written to since it was opened. */
bool image_has_changed(const struct image *image);

static inline uint64_t image_decode(const struct image *image, const void *bytes, unsigned int size)
{
	return load_word(bytes, size, image->big_endian);
}

/* These iterate: *@cursor starts at 0. */
bool image_next_segment(const struct image *image, unsigned int type, unsigned int *cursor,
			struct segment *segment);
const char *image_next_dynamic_string(const struct image *image, unsigned int tag,
				      unsigned int *cursor);

bool image_segment(const struct image *image, unsigned int type, struct segment *segment);
const char *image_dynamic_string(const struct image *image, unsigned int tag);
const char *image_interpreter(const struct image *image);
bool image_is_library(const struct image *image);
bool image_is_loader(const struct image *image);
/* Whether it was linked with -Bsymbolic, so that its code uses its own variables. */
bool image_is_symbolic(const struct image *image);

/* The address of a global function, or 0. */
uint64_t image_function(const struct image *image, const char *name);

/* The symbols of defined variables, and what an entry stands for. */
const struct table *image_variables(struct image *image);
void image_symbol(const struct image *image, const struct table_entry *entry,
		  struct symbol *symbol);
/* The thread-local ones that start last at or before @offset: how many, and the first. */
size_t image_thread_locals(struct image *image, uint64_t offset, const struct tls_symbol **first);
/* The name of a static variable's source file, or "". */
const char *image_symbol_file(const struct image *image, const struct table_entry *entry);

/* The address of the global offset table, or 0. No tag gives it on RISC-V. */
uint64_t image_riscv_got(const struct image *image);
void image_visit_relocations(const struct image *image,
			     void (*visit)(const struct relocation *relocation, void *arg),
			     void *arg);

#endif
