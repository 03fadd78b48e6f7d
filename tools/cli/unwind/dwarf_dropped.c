// SPDX-License-Identifier: GPL-2.0
/*
 * Debug information for code that the linker dropped. It stays in the file, at
 * address 0, from where a large function reaches into the live code of a PIE.
 *
 * libdw sorts the rows of all of a unit's line sequences into one table, and takes
 * the first frame description that covers an address. Neither lets a caller tell
 * the dropped entries apart afterwards, so they are moved out of the way before it
 * reads them. That changes only libdwfl's private copy of the file.
 */
#include <dwarf.h>
#include <string.h>

#include "base/scalar.h"
#include "binary.h"

struct reader {
	uint8_t *at, *end;
	bool big_endian;
};

static uint8_t *take(struct reader *reader, uint64_t size)
{
	uint8_t *at = reader->at;

	if (size > (size_t)(reader->end - at)) {
		reader->at = reader->end;
		return NULL;
	}
	reader->at += size;
	return at;
}

static uint64_t take_number(struct reader *reader, size_t size)
{
	const uint8_t *at = take(reader, size);

	return at ? load_word(at, size, reader->big_endian) : 0;
}

static uint64_t take_leb128(struct reader *reader)
{
	uint64_t value = 0, byte = 0x80;

	for (unsigned int shift = 0; byte & 0x80; shift += 7) {
		byte = take_number(reader, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
	}
	return value;
}

/* Both sections are a series of entries that start with their length. */
static bool take_entry(struct reader *section, struct reader *entry, size_t *offset_size)
{
	uint64_t length = take_number(section, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = take_number(section, 8);
	entry->at = take(section, length);
	entry->end = section->at;
	entry->big_endian = section->big_endian;
	return entry->at && length;
}

static void hide_in_program(struct reader *unit, const uint8_t *nr_operands,
			    unsigned int opcode_base, uint64_t first_code)
{
	while (unit->at < unit->end) {
		const unsigned int opcode = take_number(unit, 1);

		if (!opcode) {
			const uint64_t size = take_leb128(unit);
			uint8_t *at = take(unit, size);

			if (at && (size == 5 || size == 9) && *at == DW_LNE_set_address &&
			    load_word(at + 1, size - 1, unit->big_endian) < first_code)
				store_word(at + 1, size - 1, unit->big_endian,
					   size == 5 ? UINT32_MAX - 1 : 1ULL << 63);
		} else if (opcode < opcode_base && opcode == DW_LNS_fixed_advance_pc) {
			take(unit, 2);
		} else if (opcode < opcode_base) {
			for (unsigned int i = 0; i < nr_operands[opcode - 1]; i++)
				take_leb128(unit);
		}
	}
}

static void hide_lines(struct reader *section, uint64_t first_code)
{
	struct reader unit, header;
	size_t offset_size;

	while (take_entry(section, &unit, &offset_size)) {
		const unsigned int version = take_number(&unit, 2);
		const uint8_t *nr_operands;
		unsigned int opcode_base;

		take(&unit, version >= 5 ? 2 : 0);
		header = unit;
		header.at = take(&unit, take_number(&unit, offset_size));
		if (!header.at || version < 2 || version > 5)
			continue;
		take(&header, version >= 4 ? 5 : 4);
		opcode_base = take_number(&header, 1);
		nr_operands = take(&header, opcode_base - 1);
		if (nr_operands)
			hide_in_program(&unit, nr_operands, opcode_base, first_code);
	}
}

static void hide_frames(struct reader *section, size_t word_size, uint64_t first_code)
{
	struct reader entry;
	size_t offset_size;

	while (take_entry(section, &entry, &offset_size)) {
		const bool is_cie = (uint32_t)take_number(&entry, offset_size) == UINT32_MAX;
		const uint64_t start = take_number(&entry, word_size);
		uint8_t *length = take(&entry, word_size);

		if (!is_cie && length && start < first_code)
			memset(length, 0, word_size);
	}
}

static bool find_section(Elf *elf, const char *suffix, struct reader *reader)
{
	Elf_Scn *section = NULL;
	const char *name;
	GElf_Shdr head;

	while ((name = next_elf_section(elf, &section, &head))) {
		Elf_Data *data;

		/* libdw has decompressed it, whichever way it was compressed. */
		if (strcmp(name + strspn(name, ".z"), suffix))
			continue;
		data = elf_getdata(section, NULL);
		if (!data || !data->d_buf)
			return false;
		reader->at = data->d_buf;
		reader->end = reader->at + data->d_size;
		reader->big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
		return true;
	}
	return false;
}

static uint64_t first_code_address(Elf *elf)
{
	uint64_t first = UINT64_MAX;
	Elf_Scn *section = NULL;
	GElf_Shdr head;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &head))
		if (head.sh_flags & SHF_EXECINSTR && head.sh_addr < first)
			first = head.sh_addr;
	return first == UINT64_MAX ? 0 : first;
}

Dwarf *binary_dwarf(struct binary *binary, Dwarf_Addr *bias)
{
	Dwarf *dwarf = dwfl_module_getdwarf(binary->files.module, bias);
	struct reader section;
	Elf *elf;

	if (!dwarf || binary->dropped_hidden)
		return dwarf;
	binary->dropped_hidden = true;
	elf = dwarf_getelf(dwarf);
	binary->first_code = first_code_address(elf);
	if (find_section(elf, "debug_line", &section))
		hide_lines(&section, binary->first_code);
	if (find_section(elf, "debug_frame", &section))
		hide_frames(&section, gelf_getclass(elf) == ELFCLASS64 ? 8 : 4, binary->first_code);
	return dwarf;
}

bool has_live_code_at(const struct binary *binary, Dwarf_Die *die, uint64_t address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start >= binary->first_code && address >= start && address < end)
			return true;
	return false;
}
