// SPDX-License-Identifier: GPL-2.0
/*
 * Constants that hold pointers, such as a table of names. They are in .data.rel.ro,
 * and the file has them as they were before the dynamic linker relocated them.
 */
#include <string.h>

#include "base/path.h"
#include "base/scalar.h"
#include "base/util.h"
#include "core.h"

#ifndef SHT_RELR
#define SHT_RELR	19
#endif

struct relocator {
	const struct mapping *mapping;
	struct constants *constants;
	uint64_t address;	/* in the file */
	size_t word_size;
	bool big_endian;
};

/* Without @addend, the word itself holds it. */
static void relocate(const struct relocator *relocator, uint64_t address, const int64_t *addend)
{
	const uint64_t at = address - relocator->address, size = relocator->word_size;
	const struct constants *constants = relocator->constants;
	uint64_t value;

	if (at > constants->size || size > constants->size - at)
		return;
	value = addend ? (uint64_t)*addend :
			 load_word(constants->bytes + at, size, relocator->big_endian);
	store_word(constants->bytes + at, size, relocator->big_endian,
		   relocator->mapping->bias + value);
}

/* What the dynamic linker took from another file cannot be known here. */
static void forget(const struct relocator *relocator, const GElf_Rela *entry, Elf_Data *symbols)
{
	const struct constants *constants = relocator->constants;
	uint64_t at = entry->r_offset - relocator->address, size = relocator->word_size;
	GElf_Sym symbol;

	/* A copy of a library's whole object */
	if (gelf_getsym(symbols, GELF_R_SYM(entry->r_info), &symbol) &&
	    symbol.st_value == entry->r_offset && symbol.st_size > size)
		size = symbol.st_size;
	for (; at < constants->size && size; size--)
		constants->unknown[at++] = true;
}

static void apply_table(const struct relocator *relocator, Elf_Data *data, const GElf_Shdr *head)
{
	const struct binary *binary = relocator->mapping->binary;
	Elf_Data *symbols = elf_getdata(elf_getscn(binary->elf, head->sh_link), NULL);
	const bool has_addend = head->sh_type == SHT_RELA;
	GElf_Rela entry;
	GElf_Rel plain;

	for (int i = 0; has_addend ? !!gelf_getrela(data, i, &entry) :
				     !!gelf_getrel(data, i, &plain); i++) {
		if (!has_addend)
			entry = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
		/* MIPS has one type for both, and tells them apart by the symbol. */
		if (GELF_R_TYPE(entry.r_info) == find_arch(binary->machine)->relative_type &&
		    !GELF_R_SYM(entry.r_info))
			relocate(relocator, entry.r_offset, has_addend ? &entry.r_addend : NULL);
		else
			forget(relocator, &entry, symbols);
	}
}

/* An even word is an address, and an odd one a bitmap of the words that follow. */
static void apply_packed(const struct relocator *relocator, const Elf_Data *data)
{
	const size_t size = relocator->word_size;
	uint64_t next = 0;

	for (size_t at = 0; data && at + size <= data->d_size; at += size) {
		uint64_t word = load_word((char *)data->d_buf + at, size, relocator->big_endian);

		if (!(word & 1)) {
			relocate(relocator, word, NULL);
			next = word + size;
			continue;
		}
		for (size_t bit = 1; bit < 8 * size; bit++, next += size)
			if (word >> bit & 1)
				relocate(relocator, next, NULL);
	}
}

static bool find_relocated(Elf *elf, GElf_Shdr *head)
{
	Elf_Scn *section = NULL;
	const char *name;

	while ((name = next_elf_section(elf, &section, head)))
		if (!strcmp(name, ".data.rel.ro"))
			return true;
	return false;
}

bool find_constants(struct event *event, const struct mapping *mapping, bool is_program,
		    struct constants *constants)
{
	const struct binary *binary = mapping->binary;
	struct relocator relocator = {
		mapping, constants, .big_endian = event->big_endian,
		.word_size = gelf_getclass(binary->elf) == ELFCLASS64 ? 8 : 4,
	};
	Elf_Scn *section = NULL;
	const uint8_t *bytes;
	GElf_Phdr segment;
	GElf_Shdr head;

	/* The C library also keeps variables there, which it sets as a program starts. */
	if (is_program ? !find_segment(binary, PT_INTERP, &segment) :
			 is_runtime_library(mapping->path))
		return false;
	if (!find_relocated(binary->elf, &head))
		return false;
	bytes = binary_bytes(binary, head.sh_addr, head.sh_size);
	if (!bytes)
		return false;
	relocator.address = head.sh_addr;
	constants->address = mapping->bias + head.sh_addr;
	constants->size = head.sh_size;
	constants->bytes = memcpy(event_alloc(event, head.sh_size, 1), bytes, head.sh_size);
	constants->unknown = event_alloc(event, head.sh_size, sizeof(bool));

	while ((section = elf_nextscn(binary->elf, section)) && gelf_getshdr(section, &head)) {
		if (!(head.sh_flags & SHF_ALLOC))
			continue;
		if (head.sh_type == SHT_RELA || head.sh_type == SHT_REL)
			apply_table(&relocator, elf_getdata(section, NULL), &head);
		else if (head.sh_type == SHT_RELR)
			apply_packed(&relocator, elf_rawdata(section, NULL));
	}
	return true;
}
