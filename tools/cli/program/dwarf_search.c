// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a binary and its debug file on this machine. Any file that has its
 * build ID or its digest will do, and no other; with neither, only its name can tell.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/util.h"
#include "dwarf_search.h"
#include "image.h"

#define DEBUG_DIR	"/usr/lib/debug"
#define MAX_VISITS	500000		/* directory entries looked at for the index */
#define MAX_OPEN_DIRS	32

struct indexed_file {
	uint8_t build_id[VARWATCH_BUILD_ID_LEN];
	bool has_id;
	char *path;
};

struct query {
	const struct varwatch_mapping *mapping;
	const struct digest *digest;	/* or NULL */
	unsigned int machine;
	struct binary_files *found;
	bool debug_only;		/* the binary itself is not looked for */
};

char *build_id_text(char buf[BUILD_ID_TEXT_SIZE], const struct varwatch_mapping *mapping)
{
	buf[0] = '\0';
	for (size_t i = 0; i < mapping->build_id_len; i++)
		sprintf(buf + 2 * i, "%02x", mapping->build_id[i]);
	return buf;
}

/* A capture can name any path, and merely opening a device may have an effect. */
static int open_regular(const char *path)
{
	struct stat st;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return -1;
	return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static size_t elf_build_id(Elf *elf, uint8_t id[VARWATCH_BUILD_ID_LEN])
{
	const void *bits;
	ssize_t len = dwelf_elf_gnu_build_id(elf, &bits);

	if (len <= 0)
		return 0;
	if (len > VARWATCH_BUILD_ID_LEN)
		len = VARWATCH_BUILD_ID_LEN;
	memcpy(id, bits, len);
	return len;
}

static bool has_digest(int fd, const struct digest *digest)
{
	struct image image;
	char path[32];
	bool matches;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (image_open(&image, path))
		return false;
	matches = digest_matches(&image, digest);
	image_close(&image);
	return matches;
}

/* Whether a file can be checked, and so may have any name */
static bool can_verify(const struct query *query)
{
	return query->mapping->build_id_len || query->digest;
}

static bool is_right_build(const struct query *query, Elf *elf, int fd)
{
	/* Some kernels pad a short ID with zeros. */
	uint8_t id[VARWATCH_BUILD_ID_LEN] = {};
	size_t len = elf_build_id(elf, id);
	GElf_Ehdr head;

	if (!gelf_getehdr(elf, &head) || (head.e_type != ET_EXEC && head.e_type != ET_DYN))
		return false;
	if (!query->mapping->build_id_len)
		return head.e_machine == query->machine &&
		       (!query->digest || has_digest(fd, query->digest));
	return len && len <= query->mapping->build_id_len &&
	       !memcmp(id, query->mapping->build_id, query->mapping->build_id_len);
}

const char *next_elf_section(Elf *elf, Elf_Scn **section, GElf_Shdr *head)
{
	size_t names;

	*section = elf_nextscn(elf, *section);
	if (!*section || !gelf_getshdr(*section, head) || elf_getshdrstrndx(elf, &names))
		return NULL;
	return elf_strptr(elf, names, head->sh_name) ?: "";
}

static unsigned int contents_of(Elf *elf)
{
	unsigned int contents = HAS_CODE;
	Elf_Scn *section = NULL;
	const char *name;
	GElf_Shdr head;

	while ((name = next_elf_section(elf, &section, &head))) {
		if (head.sh_type == SHT_NOBITS && head.sh_flags & SHF_EXECINSTR)
			contents &= ~HAS_CODE;
		else if (head.sh_type == SHT_SYMTAB)
			contents |= HAS_SYMTAB;
		else if (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"))
			contents |= HAS_DWARF;
	}
	return contents;
}

static void drop(struct found_file *file)
{
	if (file->path && file->fd >= 0)
		close(file->fd);
	free(file->path);
	*file = (struct found_file){};
}

static bool is_complete(const struct binary_files *found)
{
	return found->code.path && (found->code.contents | found->debug.contents) & HAS_DWARF;
}

/* Keeps @fd if it is better than what has been found, and else closes it. */
static void consider_fd(struct query *query, int fd, const char *path)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	unsigned int contents = is_right_build(query, elf, fd) ? contents_of(elf) : 0;
	struct binary_files *found = query->found;
	struct found_file *slot = contents & HAS_CODE ? &found->code : &found->debug;

	elf_end(elf);
	if (query->debug_only) {
		slot = &found->debug;
		contents = contents & HAS_DWARF ? contents & ~HAS_CODE : 0;
	}
	if (!contents && !found->mismatch)
		found->mismatch = xstrdup(path);
	if (contents <= slot->contents) {
		close(fd);
		return;
	}
	drop(slot);
	*slot = (struct found_file){ xstrdup(path), fd, contents };
}

/* Frees @path. */
static void consider(struct query *query, char *path)
{
	bool enough = can_verify(query) ? is_complete(query->found) : !!query->found->code.path;
	int fd = enough ? -1 : open_regular(path);

	if (fd >= 0)
		consider_fd(query, fd, path);
	free(path);
}

static void consider_by_id(struct query *query, const char *root, const char *dir)
{
	char id[BUILD_ID_TEXT_SIZE];

	if (!*build_id_text(id, query->mapping))
		return;
	consider(query, xasprintf("%s%s/.build-id/%.2s/%s", root, dir, id, id + 2));
	consider(query, xasprintf("%s%s/.build-id/%.2s/%s.debug", root, dir, id, id + 2));
}

static void index_file(struct file_search *search, const char *path)
{
	struct indexed_file file = {};
	int fd = open_regular(path);
	Elf *elf;

	if (fd < 0)
		return;
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) == ELF_K_ELF) {
		file.has_id = elf_build_id(elf, file.build_id);
		file.path = xstrdup(path);
		xpush(search->index, search->nr_indexed, file);
	}
	elf_end(elf);
	close(fd);
}

/* nftw() passes its callback no argument of ours. */
static struct file_search *walk_search;
static size_t walk_visits;

static int index_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
	(void)info;
	(void)place;
	if (type == FTW_F || type == FTW_SL)
		index_file(walk_search, path);
	return ++walk_visits > MAX_VISITS;
}

static void index_directory(struct file_search *search, const char *dir)
{
	char *root = realpath(dir, NULL);

	walk_search = search;
	walk_visits = 0;
	/* The whole machine is too much to search. */
	if (root && root[1] && nftw(root, index_entry, MAX_OPEN_DIRS, FTW_PHYS | FTW_MOUNT) > 0)
		notice("warning: searched only %d entries of %s; name a smaller directory",
		       MAX_VISITS, dir);
	free(root);
}

/* The last resort: any file under the directories that the user named. */
static void consider_index(struct file_search *search, struct query *query)
{
	if (!search->has_index) {
		search->has_index = true;
		for (size_t i = 0; i < search->nr_dirs; i++)
			index_directory(search, search->dirs[i]);
		if (search->sysroot)
			index_directory(search, search->sysroot);
	}
	for (size_t i = 0; i < search->nr_indexed; i++)
		if (search->index[i].has_id == !!query->mapping->build_id_len &&
		    !memcmp(search->index[i].build_id, query->mapping->build_id,
			    query->mapping->build_id_len))
			consider(query, xstrdup(search->index[i].path));
}

void free_index(struct file_search *search)
{
	for (size_t i = 0; i < search->nr_indexed; i++)
		free(search->index[i].path);
	free(search->index);
}

static void search_by_content(struct file_search *search, struct query *query, const char *path,
			      const char *live_root)
{
	const struct varwatch_mapping *mapping = query->mapping;
	char *mismatch;

	consider(query, xstrdup(path));
	if (search->capture_dir)
		consider(query, xasprintf("%s/%s", search->capture_dir, base_name(path)));
	/* The files from here on do not bear its name, so they are no mismatch. */
	mismatch = query->found->mismatch;
	if (search->live) {
		consider(query, xasprintf("/proc/%d/exe", mapping->pid));
		consider(query, xasprintf("/proc/%d/map_files/%llx-%llx", mapping->pid,
					  (unsigned long long)mapping->start,
					  (unsigned long long)mapping->end));
		consider_by_id(query, live_root, DEBUG_DIR);
	}
	for (size_t i = 0; i < search->nr_dirs; i++)
		consider_by_id(query, search->dirs[i], "");
	if (search->sysroot)
		consider_by_id(query, search->sysroot, DEBUG_DIR);
	consider_by_id(query, "", DEBUG_DIR);
	if (!is_complete(query->found))
		consider_index(search, query);
	if (!mismatch) {
		free(query->found->mismatch);
		query->found->mismatch = NULL;
	}
}

static void search_by_path(struct file_search *search, struct query *query, const char *path)
{
	char *live_root = xasprintf("/proc/%d/root", query->mapping->pid);

	for (size_t i = 0; i < search->nr_dirs; i++)
		consider(query, xasprintf("%s/%s", search->dirs[i], base_name(path)));
	if (search->sysroot) {
		consider(query, xasprintf("%s%s", search->sysroot, path));
		consider(query, xasprintf("%s/%s", search->sysroot, base_name(path)));
	}
	/* A path that outlives the process is better, if the file can be checked. */
	if (search->live && can_verify(query))
		consider(query, xstrdup(path));
	if (search->live)
		consider(query, xasprintf("%s%s", live_root, path));

	if (can_verify(query))
		search_by_content(search, query, path, live_root);
	else if (!search->sysroot)
		consider(query, xstrdup(path));
	free(live_root);
}

static void consider_image(struct query *query, const struct wanted_file *wanted)
{
	int fd = memfd_create("image", MFD_CLOEXEC);

	if (fd < 0 || write_all(fd, wanted->image, wanted->image_size))
		out_of_memory();
	consider_fd(query, fd, wanted->path);
}

void find_files(struct file_search *search, const struct wanted_file *wanted,
		struct binary_files *found)
{
	struct query query = { wanted->mapping, wanted->digest, wanted->machine, found, false };
	char *path;

	elf_version(EV_CURRENT);
	found->has_build_id = wanted->mapping->build_id_len;
	if (wanted->image) {
		consider_image(&query, wanted);
		return;
	}
	path = xstrdup(wanted->path);
	/* Whatever has a deleted file's name now is another, unless a check says otherwise. */
	if (!trim_deleted(path) || can_verify(&query))
		search_by_path(search, &query, path);
	free(path);

	/* A debug file alone still gives names, and on some architectures unwind tables. */
	if (!found->code.path) {
		found->code = found->debug;
		found->debug = (struct found_file){};
	} else if (found->debug.contents <= (found->code.contents & ~HAS_CODE)) {
		drop(&found->debug);
	}
}

void find_debug_file(struct file_search *search, int fd, const char *path,
		     struct varwatch_mapping *mapping, struct binary_files *found)
{
	struct query query = { .mapping = mapping, .found = found, .debug_only = true };
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	mapping->build_id_len = elf_build_id(elf, mapping->build_id);
	found->has_build_id = mapping->build_id_len;
	found->code = (struct found_file){ xstrdup(path), fd, contents_of(elf) };
	elf_end(elf);
	/* A digest covers only the code, and so proves nothing about the types of variables. */
	if (found->has_build_id)
		search_by_path(search, &query, path);
}

/* Hands over the debug file that we found; libdw follows debug links and dwz by itself. */
static int find_debuginfo(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			  const char *path, const char *link, GElf_Word crc, char **debug_path)
{
	struct binary_files *found = *userdata;
	int fd = found->debug.fd;

	/* dwz names its file by its path on the target, and libdw keeps only the last part. */
	if (link && *link == '/' && *found->root)
		append(&found->link_path, ":%s%.*s", found->root,
		       (int)(strrchr(link, '/') - link), link);
	/* With neither an ID nor a link's CRC, libdw would take any file of a likely name. */
	if (!found->has_build_id && !link)
		return -1;
	if (!found->debug.path || fd < 0)
		return dwfl_standard_find_debuginfo(module, userdata, name, base, path, link, crc,
						    debug_path);
	found->debug.fd = -1;
	*debug_path = xstrdup(found->debug.path);
	return fd;
}

/* At the addresses that it was linked for. With an @fd of -1, libdw opens @path. */
static Dwfl_Module *open_module(struct binary_files *found, Dwfl **dwfl, const char *path, int fd)
{
	Dwfl_Module *module;
	void **userdata;

	*dwfl = dwfl_begin(&found->callbacks);
	module = dwfl_report_elf(*dwfl, path, path, fd, 0, true);
	if (!module)
		return NULL;
	dwfl_report_end(*dwfl, NULL, NULL);
	dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
	*userdata = found;
	return module;
}

bool open_binary_files(struct binary_files *found, const struct file_search *search,
		       const char *root)
{
	const struct found_file *code = &found->code;

	found->root = xstrdup(root);
	append(&found->link_path, ":.debug:%s%s:%s", root, DEBUG_DIR, DEBUG_DIR);
	for (size_t i = 0; i < search->nr_dirs; i++) {
		char *dir = realpath(search->dirs[i], NULL);

		append(&found->link_path, ":%s", dir ?: "");
		free(dir);
	}
	found->callbacks.find_debuginfo = find_debuginfo;
	found->callbacks.debuginfo_path = &found->link_path;
	found->module = open_module(found, &found->dwfl, code->path, code->fd);
	if (!found->module) {
		close(code->fd);
		return false;
	}
	/* "strip -K" leaves a few symbols, and libdw then passes over those of the debug file. */
	if (code->contents & found->debug.contents & HAS_SYMTAB)
		found->symbols = open_module(found, &found->symbols_dwfl, found->debug.path, -1);
	found->symbols = found->symbols ?: found->module;
	return true;
}

void close_binary_files(struct binary_files *found)
{
	dwfl_end(found->symbols_dwfl);
	dwfl_end(found->dwfl);
	drop(&found->debug);
	free(found->code.path);
	free(found->mismatch);
	free(found->link_path);
	free(found->root);
}
