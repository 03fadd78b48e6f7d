// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a mapping's binary and debug file on this machine. Any file that has its
 * build ID or its digest will do, and no other; with neither, only its name can tell.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/stream.h"
#include "digest.h"
#include "image.h"
#include "unwind/binary.h"

#define DEBUG_DIR	"/usr/lib/debug"
#define MAX_VISITS	500000		/* directory entries looked at for the index */

struct indexed_file {
	uint8_t build_id[VARWATCH_BUILD_ID_LEN];
	bool has_id;
	char *path;
};

struct query {
	const struct varwatch_mapping *mapping;
	const struct digest *digest;	/* or NULL */
	unsigned int machine;
	struct found *found;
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

static unsigned int contents_of(Elf *elf)
{
	unsigned int contents = HAS_CODE;
	Elf_Scn *section = NULL;
	GElf_Shdr head;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return contents;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &head)) {
		const char *name = elf_strptr(elf, names, head.sh_name) ?: "";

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
	if (file->path)
		close(file->fd);
	free(file->path);
	*file = (struct found_file){};
}

static bool is_complete(const struct found *found)
{
	return found->code.path && (found->code.contents | found->debug.contents) & HAS_DWARF;
}

/* Keeps @fd if it is better than what has been found, and else closes it. */
static void consider_fd(struct query *query, int fd, const char *path)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	unsigned int contents = is_right_build(query, elf, fd) ? contents_of(elf) : 0;
	struct found *found = query->found;
	struct found_file *slot = contents & HAS_CODE ? &found->code : &found->debug;

	elf_end(elf);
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

static void index_file(struct binaries *binaries, const char *path)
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
		binaries->index = xgrow(binaries->index, binaries->nr_indexed, sizeof(file));
		binaries->index[binaries->nr_indexed++] = file;
	}
	elf_end(elf);
	close(fd);
}

static void index_directory(struct binaries *binaries, const char *dir)
{
	char *roots[2] = { realpath(dir, NULL) };
	size_t visits = 0;
	FTSENT *entry;
	FTS *walk;

	/* The whole machine is too much to search. */
	walk = roots[0] && roots[0][1] ?
	       fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL) : NULL;
	while (walk && (entry = fts_read(walk))) {
		if (++visits > MAX_VISITS) {
			notice("warning: searched only %d entries of %s; name a smaller directory",
			       MAX_VISITS, dir);
			break;
		}
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			index_file(binaries, entry->fts_path);
	}
	if (walk)
		fts_close(walk);
	free(roots[0]);
}

/* The last resort: any file under the directories that the user named. */
static void consider_index(struct binaries *binaries, struct query *query)
{
	const struct search *search = &binaries->search;

	if (!binaries->has_index) {
		binaries->has_index = true;
		for (size_t i = 0; i < search->nr_dirs; i++)
			index_directory(binaries, search->dirs[i]);
		if (search->sysroot)
			index_directory(binaries, search->sysroot);
	}
	for (size_t i = 0; i < binaries->nr_indexed; i++)
		if (binaries->index[i].has_id == !!query->mapping->build_id_len &&
		    !memcmp(binaries->index[i].build_id, query->mapping->build_id,
			    query->mapping->build_id_len))
			consider(query, xstrdup(binaries->index[i].path));
}

void free_index(struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->nr_indexed; i++)
		free(binaries->index[i].path);
	free(binaries->index);
}

static void search_by_content(struct binaries *binaries, struct query *query, const char *path,
			      const char *live_root)
{
	const struct search *search = &binaries->search;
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
		consider_index(binaries, query);
	if (!mismatch) {
		free(query->found->mismatch);
		query->found->mismatch = NULL;
	}
}

static void search_by_path(struct binaries *binaries, struct query *query, const char *path)
{
	const struct search *search = &binaries->search;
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
		search_by_content(binaries, query, path, live_root);
	else if (!search->sysroot)
		consider(query, xstrdup(path));
	free(live_root);
}

static void consider_image(struct query *query, const struct mapping *mapping)
{
	int fd = memfd_create("image", MFD_CLOEXEC);

	if (fd < 0 || write_all(fd, mapping->image, mapping->image_size))
		out_of_memory();
	consider_fd(query, fd, mapping->path);
}

void find_files(struct binaries *binaries, const struct mapping *mapping, unsigned int machine,
		struct found *found)
{
	struct query query = {
		&mapping->head, mapping->has_digest ? &mapping->digest : NULL, machine, found
	};
	char *path;

	if (mapping->image) {
		consider_image(&query, mapping);
		return;
	}
	path = xstrdup(mapping->path);
	/* Whatever has a deleted file's name now is another, unless a check says otherwise. */
	if (!trim_deleted(path) || can_verify(&query))
		search_by_path(binaries, &query, path);
	free(path);

	/* A debug file alone still gives names, and on some architectures unwind tables. */
	if (!found->code.path) {
		found->code = found->debug;
		found->debug = (struct found_file){};
	} else if (found->debug.contents <= (found->code.contents & ~HAS_CODE)) {
		drop(&found->debug);
	}
}
