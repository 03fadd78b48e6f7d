// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arch.h"
#include "base/util.h"
#include "image_fields.h"

static uint64_t load(const struct image *image, uint64_t at, unsigned int size)
{
	if (at > image->size || size > image->size - at)
		return 0;
	return image_decode(image, image->data + at, size);
}

uint64_t image_field(const struct image *image, uint64_t at, uint32_t layouts)
{
	uint16_t layout = image->word == 8 ? layouts >> 16 : layouts;

	return load(image, at + (layout >> 8), layout & 0xff);
}

static const char *string_at(const struct image *image, uint64_t at)
{
	if (at >= image->size || !memchr(image->data + at, '\0', image->size - at))
		return "";
	return (const char *)image->data + at;
}

bool image_next_segment(const struct image *image, unsigned int type, unsigned int *cursor,
			struct segment *segment)
{
	while (*cursor < FIELD(image, 0, Ehdr, e_phnum)) {
		uint64_t at = FIELD(image, 0, Ehdr, e_phoff) + (*cursor)++ * SIZE(image, Phdr);

		if (FIELD(image, at, Phdr, p_type) != type)
			continue;
		segment->type = type;
		segment->flags = FIELD(image, at, Phdr, p_flags);
		segment->offset = FIELD(image, at, Phdr, p_offset);
		segment->address = FIELD(image, at, Phdr, p_vaddr);
		segment->file_size = FIELD(image, at, Phdr, p_filesz);
		segment->size = FIELD(image, at, Phdr, p_memsz);
		segment->align = FIELD(image, at, Phdr, p_align) ?: 1;
		if (segment->offset > image->size ||
		    segment->file_size > image->size - segment->offset)
			segment->file_size = 0;
		return true;
	}
	return false;
}

bool image_segment(const struct image *image, unsigned int type, struct segment *segment)
{
	unsigned int cursor = 0;

	return image_next_segment(image, type, &cursor, segment);
}

/* Where the file keeps the byte at @address; past its end if it does not. */
static uint64_t file_offset(const struct image *image, uint64_t address)
{
	struct segment segment;

	for (unsigned int cursor = 0; image_next_segment(image, PT_LOAD, &cursor, &segment);)
		if (address - segment.address < segment.file_size)
			return address - segment.address + segment.offset;
	return image->size;
}

static bool next_dynamic(const struct image *image, unsigned int tag, unsigned int *cursor,
			 uint64_t *value)
{
	struct segment dynamic;

	if (!image_segment(image, PT_DYNAMIC, &dynamic))
		return false;
	while (*cursor < dynamic.file_size / SIZE(image, Dyn)) {
		uint64_t at = dynamic.offset + (uint64_t)(*cursor)++ * SIZE(image, Dyn);

		*value = FIELD(image, at, Dyn, d_un);
		if (FIELD(image, at, Dyn, d_tag) == tag)
			return true;
	}
	return false;
}

static uint64_t dynamic_value(const struct image *image, unsigned int tag)
{
	unsigned int cursor = 0;
	uint64_t value;

	return next_dynamic(image, tag, &cursor, &value) ? value : 0;
}

const char *image_next_dynamic_string(const struct image *image, unsigned int tag,
				      unsigned int *cursor)
{
	uint64_t at;

	if (!next_dynamic(image, tag, cursor, &at))
		return NULL;
	return string_at(image, file_offset(image, dynamic_value(image, DT_STRTAB) + at));
}

const char *image_dynamic_string(const struct image *image, unsigned int tag)
{
	unsigned int cursor = 0;

	return image_next_dynamic_string(image, tag, &cursor);
}

const char *image_interpreter(const struct image *image)
{
	struct segment interp;

	return image_segment(image, PT_INTERP, &interp) ? string_at(image, interp.offset) : "";
}

bool image_is_library(const struct image *image)
{
	return FIELD(image, 0, Ehdr, e_type) == ET_DYN &&
	       !(dynamic_value(image, DT_FLAGS_1) & DF_1_PIE) &&
	       (!*image_interpreter(image) || image_dynamic_string(image, DT_SONAME));
}

/* A library that can be run, with the help of no other. */
bool image_is_loader(const struct image *image)
{
	return image_is_library(image) && !*image_interpreter(image) &&
	       !image_dynamic_string(image, DT_NEEDED);
}

bool image_is_symbolic(const struct image *image)
{
	unsigned int cursor = 0;
	uint64_t value;

	return next_dynamic(image, DT_SYMBOLIC, &cursor, &value) ||
	       dynamic_value(image, DT_FLAGS) & DF_SYMBOLIC;
}

static uint64_t note_align(const struct segment *notes, uint64_t size)
{
	return notes->align == 8 ? (size + 7) & ~7ULL : (size + 3) & ~3ULL;
}

static void read_build_id(struct image *image, const struct segment *notes)
{
	for (uint64_t at = notes->offset; at - notes->offset < notes->file_size;) {
		uint64_t name_size = FIELD(image, at, Nhdr, n_namesz);
		uint64_t size = FIELD(image, at, Nhdr, n_descsz);
		uint64_t id = at + note_align(notes, sizeof(Elf32_Nhdr) + name_size);

		if (FIELD(image, at, Nhdr, n_type) == NT_GNU_BUILD_ID &&
		    !strcmp(string_at(image, at + sizeof(Elf32_Nhdr)), "GNU"))
			for (unsigned int i = 0; i < size && i < BUILD_ID_DIGITS / 2; i++)
				sprintf(image->build_id + 2 * i, "%02x",
					(unsigned char)load(image, id + i, 1));
		at = id + note_align(notes, size);
	}
}

static int read_header(struct image *image)
{
	struct segment notes;
	unsigned int type;

	image->word = image->data[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	image->big_endian = image->data[EI_DATA] == ELFDATA2MSB;
	type = FIELD(image, 0, Ehdr, e_type);
	if (memcmp(image->data, ELFMAG, SELFMAG) || (type != ET_EXEC && type != ET_DYN))
		return -ENOEXEC;
	image->machine = FIELD(image, 0, Ehdr, e_machine);
	image->entry = FIELD(image, 0, Ehdr, e_entry);
	for (unsigned int cursor = 0; image_next_segment(image, PT_NOTE, &cursor, &notes);)
		read_build_id(image, &notes);
	return 0;
}

int image_open(struct image *image, const char *path)
{
	/* A path that a target chose may name a FIFO. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), err = -ENOEXEC;
	void *data = MAP_FAILED;
	struct stat st;

	if (fd < 0)
		return -errno;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_size >= EI_NIDENT) {
		data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
		err = -errno;
	}
	if (data == MAP_FAILED) {
		close(fd);
		return err;
	}
	*image = (struct image){
		.data = data, .size = st.st_size, .fd = fd, .modified = st.st_mtim,
	};
	err = read_header(image);
	if (err)
		image_close(image);
	return err;
}

void image_close(struct image *image)
{
	if (!image->data)
		return;
	table_free(&image->variables);
	free(image->thread_locals);
	munmap((void *)image->data, image->size);
	close(image->fd);
	image->data = NULL;
}

bool image_has_changed(const struct image *image)
{
	struct stat st;

	return image->data && !fstat(image->fd, &st) &&
	       ((size_t)st.st_size != image->size || st.st_mtim.tv_sec != image->modified.tv_sec ||
		st.st_mtim.tv_nsec != image->modified.tv_nsec);
}

bool image_section(const struct image *image, unsigned int index, struct elf_section *section)
{
	uint64_t at = FIELD(image, 0, Ehdr, e_shoff) + (uint64_t)index * SIZE(image, Shdr);

	section->name = FIELD(image, at, Shdr, sh_name);
	section->type = FIELD(image, at, Shdr, sh_type);
	section->link = FIELD(image, at, Shdr, sh_link);
	section->flags = FIELD(image, at, Shdr, sh_flags);
	section->address = FIELD(image, at, Shdr, sh_addr);
	section->start = FIELD(image, at, Shdr, sh_offset);
	section->end = section->start + FIELD(image, at, Shdr, sh_size);
	if (section->end > image->size || section->end < section->start)
		section->end = section->start;
	return index < FIELD(image, 0, Ehdr, e_shnum);
}

/* The symbol table of @type, which is empty if there is none. Returns where its names are. */
static uint64_t get_symbols(const struct image *image, unsigned int type,
			    struct elf_section *symbols)
{
	struct elf_section names;

	for (unsigned int i = 0; image_section(image, i, symbols); i++)
		if (symbols->type == type && image_section(image, symbols->link, &names))
			return names.start;
	*symbols = (struct elf_section){};
	return 0;
}

static unsigned int symbol_type(const struct image *image, uint64_t at)
{
	return ELF32_ST_TYPE(FIELD(image, at, Sym, st_info));
}

static void read_symbol(const struct image *image, uint64_t at, uint64_t names,
			struct symbol *symbol)
{
	unsigned int section = FIELD(image, at, Sym, st_shndx);

	symbol->name = string_at(image, names + FIELD(image, at, Sym, st_name));
	symbol->value = FIELD(image, at, Sym, st_value);
	symbol->size = FIELD(image, at, Sym, st_size);
	symbol->defined = section != SHN_UNDEF && section != SHN_ABS;
	symbol->thread_local = symbol_type(image, at) == STT_TLS;
	symbol->global = ELF32_ST_BIND(FIELD(image, at, Sym, st_info)) != STB_LOCAL;
	symbol->exported = false;
}

static const unsigned int symbol_tables[] = { SHT_DYNSYM, SHT_SYMTAB };

uint64_t image_function(const struct image *image, const char *name)
{
	struct elf_section symbols;
	struct symbol symbol;

	for (size_t i = 0; i < ARRAY_SIZE(symbol_tables); i++) {
		uint64_t names = get_symbols(image, symbol_tables[i], &symbols);

		for (uint64_t at = symbols.start; at < symbols.end; at += SIZE(image, Sym)) {
			if (symbol_type(image, at) != STT_FUNC)
				continue;
			read_symbol(image, at, names, &symbol);
			if (symbol.defined && !strcmp(symbol.name, name))
				return symbol.value;
		}
	}
	return 0;
}

static void add_variable(struct image *image, uint64_t at, const struct symbol *symbol)
{
	/* Only debug information needs a thread-local's symbol to confirm it. */
	if (WITH_DWARF && symbol->thread_local) {
		xpush(image->thread_locals, image->nr_thread_locals,
		      (struct tls_symbol){ symbol->value, image->variables.count });
	}
	table_add(&image->variables, symbol->name, image->data + at);
}

static int compare_offsets(const void *a, const void *b)
{
	const struct tls_symbol *first = a, *second = b;

	return (first->offset > second->offset) - (first->offset < second->offset);
}

const struct table *image_variables(struct image *image)
{
	struct elf_section symbols;
	struct symbol symbol;

	if (image->variables.buckets)
		return &image->variables;
	for (size_t i = 0; i < ARRAY_SIZE(symbol_tables); i++) {
		uint64_t names = get_symbols(image, symbol_tables[i], &symbols);

		for (uint64_t at = symbols.start; at < symbols.end; at += SIZE(image, Sym)) {
			unsigned int type = symbol_type(image, at);

			if (type != STT_OBJECT && type != STT_TLS && type != STT_NOTYPE)
				continue;
			read_symbol(image, at, names, &symbol);
			/* Names such as $d mark data among arm's instructions. */
			if (symbol.defined && *symbol.name && *symbol.name != '$')
				add_variable(image, at, &symbol);
		}
	}
	table_seal(&image->variables);
	if (WITH_DWARF && image->nr_thread_locals)
		qsort(image->thread_locals, image->nr_thread_locals, sizeof(*image->thread_locals),
		      compare_offsets);
	return &image->variables;
}

size_t image_thread_locals(struct image *image, uint64_t offset, const struct tls_symbol **first)
{
	size_t low = 0, high;

	image_variables(image);
	for (high = image->nr_thread_locals; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (image->thread_locals[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!high)
		return 0;
	*first = &image->thread_locals[high - 1];
	while (*first > image->thread_locals && (*first)[-1].offset == (*first)->offset)
		--*first;
	return image->thread_locals + high - *first;
}

void image_symbol(const struct image *image, const struct table_entry *entry,
		  struct symbol *symbol)
{
	uint64_t at = (const unsigned char *)entry->value - image->data;
	struct elf_section dynamic;

	read_symbol(image, at, 0, symbol);
	symbol->name = entry->name;
	get_symbols(image, SHT_DYNSYM, &dynamic);
	symbol->exported = at >= dynamic.start && at < dynamic.end &&
			   ELF32_ST_VISIBILITY(FIELD(image, at, Sym, st_other)) == STV_DEFAULT;
}

const char *image_symbol_file(const struct image *image, const struct table_entry *entry)
{
	uint64_t at = (const unsigned char *)entry->value - image->data;
	struct elf_section symbols;
	uint64_t names = get_symbols(image, SHT_SYMTAB, &symbols);
	struct symbol symbol;

	/* Each file's local symbols follow its own. */
	for (; at > symbols.start && at < symbols.end; at -= SIZE(image, Sym)) {
		read_symbol(image, at, names, &symbol);
		if (symbol.global)
			break;
		if (symbol_type(image, at) == STT_FILE)
			return symbol.name;
	}
	return "";
}

static void read_relocation(const struct image *image, uint64_t at, bool has_addend,
			    struct relocation *relocation)
{
	unsigned int type_bits = image->word == 8 ? 32 : 8;
	uint64_t info = FIELD(image, at, Rel, r_info), slot;

	*relocation = (struct relocation){
		.type = info & ((1ULL << type_bits) - 1),
		.symbol_index = info >> type_bits,
		.address = FIELD(image, at, Rel, r_offset),
	};
	if (has_addend) {
		relocation->addend = FIELD(image, at, Rela, r_addend);
		return;
	}
	slot = file_offset(image, relocation->address);
	/* A descriptor is a function, then its argument. */
	if (image->machine == EM_386 && relocation->type == R_386_TLS_DESC)
		slot += image->word;
	relocation->addend = load(image, slot, image->word);
}

#ifdef KNOWS_MIPS
/* MIPS needs none for its GOT, which ends with an entry for each of the last symbols. */
static void visit_mips_got(const struct image *image, uint64_t symbols, uint64_t names,
			   void (*visit)(const struct relocation *relocation, void *arg), void *arg)
{
	const uint64_t count = dynamic_value(image, DT_MIPS_SYMTABNO);
	struct relocation entry = {
		.type = R_MIPS_GLOB_DAT,
		.symbol_index = dynamic_value(image, DT_MIPS_GOTSYM),
		.address = dynamic_value(image, DT_PLTGOT) +
			   dynamic_value(image, DT_MIPS_LOCAL_GOTNO) * image->word,
	};

	for (; entry.symbol_index < count && entry.symbol_index < image->size / SIZE(image, Sym);
	     entry.symbol_index++, entry.address += image->word) {
		read_symbol(image, symbols + entry.symbol_index * SIZE(image, Sym), names,
			    &entry.symbol);
		visit(&entry, arg);
	}
}
#endif

#ifdef KNOWS_RISCV
uint64_t image_riscv_got(const struct image *image)
{
	struct segment dynamic, data = {}, next;

	for (unsigned int cursor = 0; image_next_segment(image, PT_LOAD, &cursor, &next);)
		data = next;
	if (!image_segment(image, PT_DYNAMIC, &dynamic) || data.file_size > image->size)
		return 0;
	/* It is at the end of the last segment, and starts with the dynamic section's address. */
	for (uint64_t left = data.file_size; left >= 8; left--)
		if (!((data.address + left) % 8) &&
		    load(image, data.offset + left - 8, 8) == dynamic.address)
			return data.address + left - 8;
	return 0;
}
#endif

/*
 * As the loader finds them, since a board's files may have no section headers. The
 * relative ones, which come first and are most, name no variable and are left out.
 */
void image_visit_relocations(const struct image *image,
			     void (*visit)(const struct relocation *relocation, void *arg),
			     void *arg)
{
	const struct {
		unsigned int start, size;
		uint64_t relative;
		bool has_addend;
	} tables[] = {
		{ DT_RELA, DT_RELASZ, dynamic_value(image, DT_RELACOUNT), true },
		{ DT_REL, DT_RELSZ, dynamic_value(image, DT_RELCOUNT), false },
		{ DT_JMPREL, DT_PLTRELSZ, 0, dynamic_value(image, DT_PLTREL) == DT_RELA },
	};
	uint64_t symbols = file_offset(image, dynamic_value(image, DT_SYMTAB));
	uint64_t names = file_offset(image, dynamic_value(image, DT_STRTAB));

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		uint64_t start = file_offset(image, dynamic_value(image, tables[i].start));
		uint64_t size = dynamic_value(image, tables[i].size);
		unsigned int step = (2 + tables[i].has_addend) * image->word;
		struct relocation relocation;

		for (uint64_t at = start + tables[i].relative * step;
		     at - start < size && at < image->size; at += step) {
			read_relocation(image, at, tables[i].has_addend, &relocation);
			if (relocation.symbol_index)
				read_symbol(image,
					    symbols + relocation.symbol_index * SIZE(image, Sym),
					    names, &relocation.symbol);
			visit(&relocation, arg);
		}
	}
#ifdef KNOWS_MIPS
	if (image->machine == EM_MIPS)
		visit_mips_got(image, symbols, names, visit, arg);
#endif
}
