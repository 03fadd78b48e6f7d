/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of an image's ELF structs, whatever its class and byte order. */
#ifndef VARWATCH_PROGRAM_IMAGE_FIELDS_H
#define VARWATCH_PROGRAM_IMAGE_FIELDS_H

#include "image.h"

/* A member's offset and size in one byte each, for both classes. */
#define LAYOUT(type, member)	(offsetof(type, member) << 8 | sizeof(((type *)0)->member))
#define FIELD(image, at, type, member) \
	image_field(image, at, LAYOUT(Elf64_##type, member) << 16 | LAYOUT(Elf32_##type, member))
#define SIZE(image, type)	((image)->word == 8 ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

struct elf_section {
	unsigned int name, type, link;
	uint64_t flags, address;
	uint64_t start, end;		/* inside the file */
};

uint64_t image_field(const struct image *image, uint64_t at, uint32_t layouts);
/* False if there is no section @index. */
bool image_section(const struct image *image, unsigned int index, struct elf_section *section);

#endif
