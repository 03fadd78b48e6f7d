// SPDX-License-Identifier: GPL-2.0
/*
 * Writing a core as an ELF file: its headers, notes and segments.
 *
 * What the core lacks, gdb reads from the files of the NT_FILE note, and only if
 * that is empty from anywhere in the binaries. So the note lists their read-only
 * parts alone, which keeps a variable's initial value from passing for its last.
 */
#include <limits.h>
#include <string.h>

#include "base/path.h"
#include "base/util.h"
#include "core.h"
#include "record/signature.h"

#define SIGNAL_TRAP	5

void put_number(const struct core *core, FILE *f, size_t size, uint64_t value)
{
	uint8_t bytes[8];

	store_word(bytes, size, core->event->big_endian, value);
	fwrite(bytes, size, 1, f);
}

void put_word(const struct core *core, FILE *f, uint64_t value)
{
	put_number(core, f, core->arch->word_size, value);
}

void put_zeros(FILE *f, size_t count)
{
	while (count--)
		putc(0, f);
}

/* Absolute, since gdb may run in another directory */
const char *host_path(const struct core *core, const struct mapping *mapping)
{
	const char *path = mapping->binary->files.code.path;

	return realpath(path, event_alloc(core->event, PATH_MAX, 1)) ?: path;
}

static void put_note(const struct core *core, FILE *f, unsigned int type, const void *bytes,
		     size_t size)
{
	const char *owner = type == NT_ARM_PAC_MASK ? "LINUX" : "CORE";

	put_number(core, f, 4, strlen(owner) + 1);
	put_number(core, f, 4, size);
	put_number(core, f, 4, type);
	fputs(owner, f);
	put_zeros(f, 8 - strlen(owner));
	fwrite(bytes, size, 1, f);
	put_zeros(f, -size % 4);
}

static void put_thread_note(const struct core *core, FILE *f, const struct task *task)
{
	/* In struct elf_prstatus: signal information, two masks, four ids, four times */
	const size_t size = core->arch->word_size, tid_at = 16 + 2 * size;
	const size_t regs_at = tid_at + 16 + 8 * size;
	const bool big_endian = core->event->big_endian;
	uint8_t status[512] = {};
	uint64_t value;

	if (caused_event(task))
		store_word(status + 12, 2, big_endian, core->event->crash.signal ?: SIGNAL_TRAP);
	store_word(status + tid_at, 4, big_endian, task->head.tid);
	for (unsigned int i = 0; i < core->arch->nr_words; i++)
		if (register_value(task->user_regs, i, &value))
			store_word(status + regs_at + (core->arch->core_padding + i) * size, size,
				   big_endian, value);
	put_note(core, f, NT_PRSTATUS, status,
		 regs_at + (core->arch->nr_core_words + 1) * size);
}

/* It follows the thread's own note, and has the masks for data and for code. */
static void put_signature_note(const struct core *core, FILE *f, const struct task *task)
{
	const uint64_t mask = signature_mask(task->user_regs);
	uint8_t masks[16];

	if (!mask)
		return;
	store_word(masks, 8, core->event->big_endian, mask);
	store_word(masks + 8, 8, core->event->big_endian, mask);
	put_note(core, f, NT_ARM_PAC_MASK, masks, sizeof(masks));
}

static void put_process_note(const struct core *core, FILE *f)
{
	/* In struct elf_prpsinfo: state, flags, uid and gid, four ids, name, arguments */
	const size_t uid_size = core->arch->core_uid_size;
	const size_t pid_at = 2 * core->arch->word_size + 2 * uid_size, name_at = pid_at + 16;
	const char *name = target_name(core->event) ?: "";
	char info[136] = {};

	store_word(info + pid_at, 4, core->event->big_endian, core->event->head.pid);
	snprintf(info + name_at, 16, "%s", core->program ? base_name(core->program->path) : name);
	snprintf(info + name_at + 16, 80, "%s", core->program ? core->program->path : name);
	/* gdb prints both as they are. */
	for (char *c = info + name_at; c < info + sizeof(info); c++)
		if (*c && (*c < ' ' || *c > '~'))
			*c = '?';
	put_note(core, f, NT_PRPSINFO, info, name_at + 16 + 80);
}

struct file_note {
	FILE *ranges;
	FILE *names;
	size_t count;
};

static void add_range(const struct core *core, struct file_note *note, uint64_t start,
		      uint64_t size, uint64_t offset, const char *path)
{
	put_word(core, note->ranges, start);
	put_word(core, note->ranges, start + size);
	put_word(core, note->ranges, offset);
	fprintf(note->names, "%s%c", path, 0);
	note->count++;
}

static void add_read_only(const struct core *core, struct file_note *note,
			  const struct mapping *mapping)
{
	const char *path = host_path(core, mapping);
	GElf_Phdr segment;

	if (!(mapping->binary->files.code.contents & HAS_CODE))
		return;
	for (int i = 0; gelf_getphdr(mapping->binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) && segment.p_filesz)
			add_range(core, note, mapping->bias + segment.p_vaddr, segment.p_filesz,
				  segment.p_offset, path);
}

static void put_file_note(const struct core *core, FILE *notes)
{
	size_t size, ranges_size, names_size;
	char *bytes, *ranges, *names;
	struct file_note note = {
		memory_stream(&ranges, &ranges_size), memory_stream(&names, &names_size), 0
	};
	FILE *f = memory_stream(&bytes, &size);

	for (size_t i = 0; i < core->nr_files; i++)
		add_read_only(core, &note, core->files[i]);
	if (!note.count)
		add_range(core, &note, unused_address(core), 1, 0, "[no binary was found]");
	memory_close(note.ranges);
	memory_close(note.names);
	put_word(core, f, note.count);
	put_word(core, f, 1);	/* the offsets are in bytes */
	fwrite(ranges, ranges_size, 1, f);
	fwrite(names, names_size, 1, f);
	memory_close(f);
	put_note(core, notes, NT_FILE, bytes, size);
	free(ranges);
	free(names);
	free(bytes);
}

static void put_elf_header(const struct core *core, FILE *f, size_t head_size, size_t entry_size)
{
	const bool wide = core->arch->word_size == 8;
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, wide ? ELFCLASS64 : ELFCLASS32,
		core->event->big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT,
	};

	fwrite(ident, sizeof(ident), 1, f);
	put_number(core, f, 2, ET_CORE);
	put_number(core, f, 2, core->arch->machine);
	put_number(core, f, 4, EV_CURRENT);
	put_word(core, f, 0);
	put_word(core, f, head_size);
	put_zeros(f, core->arch->word_size + 4);	/* no sections and no flags */
	put_number(core, f, 2, head_size);
	put_number(core, f, 2, entry_size);
	put_number(core, f, 2, core->nr_segments + 1);
	put_zeros(f, 6);
}

static void put_program_header(const struct core *core, FILE *f, unsigned int type,
			       uint64_t offset, const struct segment *segment)
{
	put_number(core, f, 4, type);
	if (core->arch->word_size == 8)
		put_number(core, f, 4, PF_R | PF_W);
	put_word(core, f, offset);
	put_word(core, f, segment->address);
	put_word(core, f, 0);
	put_word(core, f, segment->size);
	put_word(core, f, type == PT_LOAD ? segment->size : 0);
	if (core->arch->word_size == 4)
		put_number(core, f, 4, PF_R | PF_W);
	put_word(core, f, type == PT_LOAD ? 1 : 4);
}

/* Written in order, so that it can go down a pipe, which libelf cannot do. */
static void put_core(const struct core *core, FILE *f, const struct segment *notes)
{
	const bool wide = core->arch->word_size == 8;
	const size_t head_size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	const size_t entry_size = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	uint64_t offset = head_size + (core->nr_segments + 1) * entry_size;

	put_elf_header(core, f, head_size, entry_size);
	put_program_header(core, f, PT_NOTE, offset, notes);
	offset += notes->size;
	for (size_t i = 0; i < core->nr_segments; offset += core->segments[i++].size)
		put_program_header(core, f, PT_LOAD, offset, &core->segments[i]);
	fwrite(notes->bytes, notes->size, 1, f);
	for (size_t i = 0; i < core->nr_segments; i++)
		fwrite(core->segments[i].bytes, core->segments[i].size, 1, f);
}

void write_core(const struct core *core, FILE *out)
{
	const struct event *event = core->event;
	size_t size;
	char *notes;
	FILE *f = memory_stream(&notes, &size);

	for (size_t i = 0; i < core->nr_threads; i++) {
		put_thread_note(core, f, core->threads[i]);
		put_signature_note(core, f, core->threads[i]);
	}
	put_process_note(core, f);
	if (event->auxv_size)
		put_note(core, f, NT_AUXV, event->auxv, event->auxv_size);
	put_file_note(core, f);
	memory_close(f);
	put_core(core, out, &(struct segment){ 0, notes, size });
	free(notes);
}
