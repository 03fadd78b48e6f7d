// SPDX-License-Identifier: GPL-2.0
/* The cache of open binaries. */
#include <search.h>
#include <string.h>

#include "base/util.h"
#include "binary.h"
#include "record/capture.h"

#define MAX_OPEN	256	/* each takes up to three descriptors */
#define MAX_BINARIES	16384	/* with those that were not found */
#define MAX_PLACES	50000

struct binaries *binaries_new(const struct file_search *search)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	binaries->search = *search;
	return binaries;
}

const struct file_search *binaries_search(const struct binaries *binaries)
{
	return &binaries->search;
}

static int compare_binaries(const void *left, const void *right)
{
	const struct binary *a = left, *b = right;

	return compare(a->machine, b->machine) ?: compare(a->image_crc, b->image_crc) ?:
	       compare(a->has_digest, b->has_digest) ?:
	       memcmp(&a->digest, &b->digest, sizeof(a->digest)) ?:
	       compare(a->build_id_len, b->build_id_len) ?:
	       memcmp(a->build_id, b->build_id, a->build_id_len) ?:
	       compare(a->any_path, b->any_path) ?: a->any_path ? 0 : strcmp(a->path, b->path);
}

static void forget_places(struct binary *binary)
{
	free_places(binary);
	tdestroy(binary->calls, free);
	binary->calls = NULL;
}

static void free_binary(void *item)
{
	struct binary *binary = item;

	forget_places(binary);
	free(binary->variables);
	close_binary_files(&binary->files);
	free(binary->missing_dwo);
	free(binary->problem);
	free(binary->path);
	free(binary);
}

/* Removes the one that has gone unused for longest, of the open ones or of all. */
static void evict(struct binaries *binaries, bool only_open)
{
	struct binary **oldest = NULL;

	for (struct binary **at = binaries->all; at < binaries->all + binaries->nr_binaries; at++)
		if (((*at)->elf || !only_open) &&
		    (!oldest || (*at)->last_use < (*oldest)->last_use))
			oldest = at;
	binaries->nr_open -= !!(*oldest)->elf;
	tdelete(*oldest, &binaries->tree, compare_binaries);
	free_binary(*oldest);
	*oldest = binaries->all[--binaries->nr_binaries];
}

void trim_binaries(struct binaries *binaries)
{
	binaries->nr_events++;
	while (binaries->nr_open > MAX_OPEN || binaries->nr_binaries > MAX_BINARIES)
		evict(binaries, binaries->nr_open > MAX_OPEN);
	if (binaries->nr_places <= MAX_PLACES)
		return;
	for (size_t i = 0; i < binaries->nr_binaries; i++)
		forget_places(binaries->all[i]);
	binaries->nr_places = 0;
}

void binaries_free(struct binaries *binaries)
{
	tdestroy(binaries->tree, free_binary);
	free(binaries->all);
	free_index(&binaries->search);
	free(binaries);
}

/* A library may well have only its exported names, but a program has none to speak of. */
static bool is_stripped_program(struct binary *binary)
{
	Dwarf_Addr bias;

	return *binary->path == '/' && !strstr(binary->path, ".so") &&
	       !((binary->files.code.contents | binary->files.debug.contents) & HAS_SYMTAB) &&
	       !dwfl_module_getdwarf(binary->files.module, &bias);
}

static bool is_unverified(const struct mapping *mapping)
{
	return !mapping->head.build_id_len && !mapping->has_digest && !mapping->image;
}

static char *open_or_explain(struct binary *binary, const struct mapping *mapping,
			     const struct file_search *search)
{
	const char *remedy = search->live ?
			     "record with -o, and give it to 'varwatch report --sysroot'" :
			     "name its directory with --sysroot or --debug-dir";
	const struct binary_files *files = &binary->files;
	char id[BUILD_ID_TEXT_SIZE + 16] = "no build ID", digits[BUILD_ID_TEXT_SIZE];
	Dwarf_Addr bias;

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
	if (open_binary_files(&binary->files, search, search->sysroot ?: ""))
		binary->elf = dwfl_module_getelf(files->module, &bias);
	if (!binary->elf)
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

static struct binary *get_binary(struct binaries *binaries, const struct mapping *mapping,
				 unsigned int machine)
{
	const struct wanted_file wanted = {
		mapping->path, &mapping->head, mapping->has_digest ? &mapping->digest : NULL,
		machine, mapping->image, mapping->image_size,
	};
	struct binary *binary, **node, key = {
		.path = (char *)mapping->path,
		.build_id_len = mapping->head.build_id_len,
		.machine = machine,
		.has_digest = mapping->has_digest,
		.digest = mapping->digest,
		.any_path = true,
		.image_crc = capture_crc(mapping->image, mapping->image_size),
	};

	memcpy(key.build_id, mapping->head.build_id, sizeof(key.build_id));
	node = tfind(&key, &binaries->tree, compare_binaries);
	key.any_path = false;
	node = node ?: tfind(&key, &binaries->tree, compare_binaries);
	if (node)
		return *node;

	binary = xmalloc(sizeof(*binary));
	*binary = key;
	binary->path = xstrdup(mapping->path);
	find_files(&binaries->search, &wanted, &binary->files);
	binary->problem = open_or_explain(binary, mapping, &binaries->search);
	if (binary->problem && !binaries->search.quiet)
		notice("warning: %s", binary->problem);

	binary->any_path = !binary->problem;
	allocated(tsearch(binary, &binaries->tree, compare_binaries));
	xpush(binaries->all, binaries->nr_binaries, binary);
	binaries->nr_open += !!binary->elf;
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
	binary->last_use = binaries->nr_events;
	mapping->problem = binary->problem;
	if (binary->elf &&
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
