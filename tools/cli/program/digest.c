// SPDX-License-Identifier: GPL-2.0
/*
 * The digest of an ELF file. It needs no libelf, as the small recorder takes it.
 *
 * Stripping rewrites the headers, and a build system may edit the library path in
 * the dynamic linker's tables, so the hash of the loaded bytes starts after both.
 * A renamed function or a moved line leaves the code as it was; the other hashes
 * catch those, if the file that ran had symbols or line numbers.
 */
#include <string.h>

#include "digest.h"
#include "image_fields.h"

#define FNV_BASIS	0xcbf29ce484222325ULL
#define FNV_PRIME	0x100000001b3ULL

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	for (const uint8_t *at = bytes; size; size--)
		hash = (hash ^ *at++) * FNV_PRIME;
	return hash;
}

static const char *string_in(const struct image *image, const struct elf_section *table,
			     uint64_t at)
{
	at += table->start;
	if (at >= table->end || !memchr(image->data + at, 0, table->end - at))
		return "";
	return (const char *)image->data + at;
}

/* Sets the hash and the size of the read-only bytes from digest->start on. */
static void hash_loaded(const struct image *image, struct digest *digest, bool size_only)
{
	struct segment segment;

	digest->loaded = FNV_BASIS;
	digest->size = 0;
	for (unsigned int cursor = 0; image_next_segment(image, PT_LOAD, &cursor, &segment);) {
		const uint64_t start = digest->start;
		const uint64_t skip = start > segment.address ? start - segment.address : 0;

		/* The hashed bytes of a crafted file could otherwise be many times its size. */
		if ((segment.flags & (PF_W | PF_X)) == PF_W || skip >= segment.file_size ||
		    digest->size > image->size)
			continue;
		digest->size += segment.file_size - skip;
		if (!size_only)
			digest->loaded = hash_bytes(digest->loaded,
						    image->data + segment.offset + skip,
						    segment.file_size - skip);
	}
}

/* Sums, because strip may change the order */
static void hash_functions(const struct image *image, const struct elf_section *symbols,
			   struct digest *digest)
{
	const size_t step = SIZE(image, Sym);
	struct elf_section names;

	image_section(image, symbols->link, &names);
	for (uint64_t at = symbols->start; at < symbols->end; at += step) {
		const char *name = string_in(image, &names, FIELD(image, at, Sym, st_name));
		const unsigned int info = FIELD(image, at, Sym, st_info);
		uint8_t value[8];

		if (ELF32_ST_TYPE(info) != STT_FUNC || FIELD(image, at, Sym, st_shndx) == SHN_UNDEF)
			continue;
		store_word(value, sizeof(value), false, FIELD(image, at, Sym, st_value));
		*(ELF32_ST_BIND(info) == STB_LOCAL ? &digest->locals : &digest->globals) +=
			hash_bytes(hash_bytes(FNV_BASIS, value, sizeof(value)), name, strlen(name));
	}
}

static void hash_names(const struct image *image, struct digest *digest)
{
	struct elf_section section, names;

	image_section(image, FIELD(image, 0, Ehdr, e_shstrndx), &names);
	for (unsigned int i = 0; image_section(image, i, &section); i++) {
		if (section.type == SHT_SYMTAB && !digest->globals && !digest->locals)
			hash_functions(image, &section, digest);
		else if (!digest->lines && !(section.flags & SHF_COMPRESSED) &&
			 section.end > section.start &&
			 !strcmp(string_in(image, &names, section.name), ".debug_line"))
			digest->lines = hash_bytes(FNV_BASIS, image->data + section.start,
						   section.end - section.start);
	}
}

/* The first address of code; without sections, the first after the headers. */
static uint64_t first_address(const struct image *image)
{
	const uint64_t headers = FIELD(image, 0, Ehdr, e_phoff) +
				 FIELD(image, 0, Ehdr, e_phnum) * SIZE(image, Phdr);
	struct elf_section section;
	struct segment segment;

	for (unsigned int i = 0; image_section(image, i, &section); i++)
		if (section.flags & SHF_EXECINSTR)
			return section.address;
	return image_segment(image, PT_LOAD, &segment) ? segment.address + headers : 0;
}

void digest_image(const struct image *image, struct digest *digest)
{
	*digest = (struct digest){ .start = first_address(image) };
	hash_loaded(image, digest, false);
	hash_names(image, digest);
}

static bool agree(uint64_t a, uint64_t b)
{
	return !a || !b || a == b;
}

bool digest_matches(const struct image *image, const struct digest *digest)
{
	struct digest own = { .start = digest->start };

	/* The size turns most files away before they are read. */
	hash_loaded(image, &own, true);
	if (!own.size || own.size != digest->size)
		return false;
	hash_loaded(image, &own, false);
	if (own.loaded != digest->loaded)
		return false;
	hash_names(image, &own);
	return agree(own.globals, digest->globals) && agree(own.locals, digest->locals) &&
	       agree(own.lines, digest->lines);
}
