// SPDX-License-Identifier: GPL-2.0
/* The cache of open binaries. */
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "binary.h"
#include "record/capture.h"

#define MAX_BINARIES	256
#define MAX_PLACES	50000

struct binaries *binaries_new(const struct search *search)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	elf_version(EV_CURRENT);
	binaries->search = *search;
	return binaries;
}

static void free_binary(void *item)
{
	struct binary *binary = item;

	free_places(binary);
	dwfl_end(binary->dwfl);
	if (binary->files.debug.path && binary->files.debug.fd >= 0)
		close(binary->files.debug.fd);
	free(binary->files.code.path);
	free(binary->files.debug.path);
	free(binary->files.mismatch);
	free(binary->problem);
	free(binary->path);
	free(binary);
}

void trim_binaries(struct binaries *binaries)
{
	if (binaries->nr_binaries <= MAX_BINARIES && binaries->nr_places <= MAX_PLACES)
		return;
	tdestroy(binaries->tree, free_binary);
	binaries->tree = NULL;
	binaries->nr_binaries = 0;
	binaries->nr_places = 0;
}

void binaries_free(struct binaries *binaries)
{
	tdestroy(binaries->tree, free_binary);
	free_index(binaries);
	free(binaries);
}

/* Hands over the debug file that we found; libdw follows debug links and dwz by itself. */
static int find_debuginfo(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			  const char *path, const char *link, GElf_Word crc, char **debug_path)
{
	struct binary *binary = *userdata;
	struct found_file *debug = &binary->files.debug;
	int fd = debug->fd;

	/* With neither an ID nor a link's CRC, libdw would take any file of a likely name. */
	if (!binary->build_id_len && !link)
		return -1;
	if (!debug->path || fd < 0)
		return dwfl_standard_find_debuginfo(module, userdata, name, base, path, link, crc,
						    debug_path);
	debug->fd = -1;
	*debug_path = xstrdup(debug->path);
	return fd;
}

static bool open_binary(struct binary *binary)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_build_id_find_elf,
		.find_debuginfo = find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	const struct found_file *code = &binary->files.code;
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwarf_Addr bias;
	void **userdata;

	binary->module = dwfl_report_elf(dwfl, binary->path, code->path, code->fd, 0, true);
	if (binary->module) {
		dwfl_report_end(dwfl, NULL, NULL);
		dwfl_module_info(binary->module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
		*userdata = binary;
		binary->elf = dwfl_module_getelf(binary->module, &bias);
	} else {
		close(code->fd);
	}
	if (binary->elf)
		binary->dwfl = dwfl;
	else
		dwfl_end(dwfl);
	return binary->dwfl;
}

/* A library may well have only its exported names, but a program has none to speak of. */
static bool is_stripped_program(struct binary *binary)
{
	Dwarf_Addr bias;

	return *binary->path == '/' && !strstr(binary->path, ".so") &&
	       !((binary->files.code.contents | binary->files.debug.contents) & HAS_SYMTAB) &&
	       !dwfl_module_getdwarf(binary->module, &bias);
}

static bool is_unverified(const struct mapping *mapping)
{
	return !mapping->head.build_id_len && !mapping->has_digest && !mapping->image;
}

static char *open_or_explain(struct binary *binary, const struct mapping *mapping, bool live)
{
	const char *remedy = live ? "record with -o, and give it to 'varwatch report --sysroot'" :
				    "name its directory with --sysroot or --debug-dir";
	const struct found *files = &binary->files;
	char id[BUILD_ID_TEXT_SIZE + 16] = "no build ID", digits[BUILD_ID_TEXT_SIZE];

	if (mapping->head.build_id_len)
		snprintf(id, sizeof(id), "build ID %s", build_id_text(digits, &mapping->head));
	if (mapping->has_digest && !mapping->digest.size)
		return xasprintf("missing: %s has no build ID, and the recorder could not read it",
				 mapping->path);
	if (!files->code.path && files->mismatch)
		return xasprintf("mismatch: %s is not the %s that ran (%s); %s", files->mismatch,
				 mapping->path, id, remedy);
	if (!files->code.path)
		return xasprintf("missing: %s (%s) was not found; %s", mapping->path, id, remedy);
	if (!open_binary(binary))
		return xasprintf("cannot read %s: %s", files->code.path, dwfl_errmsg(-1));
	if (is_unverified(mapping))
		return xasprintf("no build ID: %s was matched by name, and may be another build",
				 files->code.path);
	if (is_stripped_program(binary) && mapping->has_digest)
		return xasprintf("%s is stripped, and its original was not found; %s",
				 mapping->path, remedy);
	if (is_stripped_program(binary))
		return xasprintf("%s is stripped, and no debug file has its build ID (%s); %s",
				 mapping->path, build_id_text(digits, &mapping->head), remedy);
	return NULL;
}

static int compare_binaries(const void *left, const void *right)
{
	const struct binary *a = left, *b = right;

	return compare(a->machine, b->machine) ?: compare(a->image_crc, b->image_crc) ?:
	       compare(a->has_digest, b->has_digest) ?:
	       memcmp(&a->digest, &b->digest, sizeof(a->digest)) ?:
	       compare(a->build_id_len, b->build_id_len) ?:
	       memcmp(a->build_id, b->build_id, a->build_id_len) ?: strcmp(a->path, b->path);
}

static struct binary *get_binary(struct binaries *binaries, const struct mapping *mapping,
				 unsigned int machine)
{
	struct binary *binary, **node, key = {
		.path = (char *)mapping->path,
		.build_id_len = mapping->head.build_id_len,
		.machine = machine,
		.has_digest = mapping->has_digest,
		.digest = mapping->digest,
		.image_crc = capture_crc(mapping->image, mapping->image_size),
	};

	memcpy(key.build_id, mapping->head.build_id, sizeof(key.build_id));
	node = tfind(&key, &binaries->tree, compare_binaries);
	if (node)
		return *node;

	binary = xmalloc(sizeof(*binary));
	*binary = key;
	binary->path = xstrdup(mapping->path);
	allocated(tsearch(binary, &binaries->tree, compare_binaries));
	binaries->nr_binaries++;

	find_files(binaries, mapping, machine, &binary->files);
	binary->problem = open_or_explain(binary, mapping, binaries->search.live);
	if (binary->problem && !binaries->search.quiet)
		notice("warning: %s", binary->problem);
	return binary;
}

static bool find_bias(const struct binary *binary, const struct varwatch_mapping *mapping,
		      uint64_t page_size, uint64_t *bias)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		/* A debug file keeps the addresses, and not the offsets. */
		if (!(binary->files.code.contents & HAS_CODE)) {
			*bias = mapping->start - segment.p_vaddr / page_size * page_size;
			return true;
		}
		if (mapping->offset < segment.p_offset + segment.p_filesz &&
		    segment.p_offset < mapping->offset + (mapping->end - mapping->start)) {
			*bias = mapping->start - mapping->offset + segment.p_offset -
				segment.p_vaddr;
			return true;
		}
	}
	return false;
}

struct binary *load_binary(struct binaries *binaries, const struct event *event,
			   struct mapping *mapping, unsigned int machine)
{
	struct binary *binary;

	if (!mapping)
		return NULL;
	if (mapping->binary || mapping->problem || (*mapping->path != '/' && !mapping->image))
		return mapping->binary;
	binary = get_binary(binaries, mapping, machine);
	mapping->problem = binary->problem;
	if (binary->dwfl &&
	    find_bias(binary, &mapping->head, event->system.page_size ?: 4096, &mapping->bias))
		mapping->binary = binary;
	mapping->unverified = mapping->binary && is_unverified(mapping);
	return mapping->binary;
}

bool find_segment(const struct binary *binary, unsigned int type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(binary->elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, size_t size)
{
	size_t file_size;
	const char *file = elf_rawfile(binary->elf, &file_size);
	GElf_Phdr segment;

	if (!file || !(binary->files.code.contents & HAS_CODE))
		return NULL;
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		uint64_t skip = address - segment.p_vaddr, at = segment.p_offset + skip;

		if (segment.p_type == PT_LOAD && skip < segment.p_filesz &&
		    size <= segment.p_filesz - skip && at < file_size && size <= file_size - at)
			return (const uint8_t *)file + at;
	}
	return NULL;
}
