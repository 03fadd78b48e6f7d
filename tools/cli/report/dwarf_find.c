// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a mapping's binary and debug file on this machine. With a build ID any
 * file that has it will do, and no other; without, only its name can tell.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary.h"
#include "format.h"
#include "path.h"
#include "stream.h"

#define DEBUG_DIR	"/usr/lib/debug"
#define MAX_VISITS	500000		/* directory entries looked at for the index */

struct indexed_file {
	uint8_t build_id[VARWATCH_BUILD_ID_LEN];
	char *path;
};

struct hunt {
	const struct varwatch_mapping *mapping;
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

static bool is_right_build(const struct hunt *hunt, Elf *elf)
{
	/* Some kernels pad a short ID with zeros. */
	uint8_t id[VARWATCH_BUILD_ID_LEN] = {};
	size_t len = elf_build_id(elf, id);
	GElf_Ehdr head;

	if (!gelf_getehdr(elf, &head) || (head.e_type != ET_EXEC && head.e_type != ET_DYN))
		return false;
	if (!hunt->mapping->build_id_len)
		return head.e_machine == hunt->machine;
	return len && len <= hunt->mapping->build_id_len &&
	       !memcmp(id, hunt->mapping->build_id, hunt->mapping->build_id_len);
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
static void consider_fd(struct hunt *hunt, int fd, const char *path)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	unsigned int contents = is_right_build(hunt, elf) ? contents_of(elf) : 0;
	struct found *found = hunt->found;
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
static void consider(struct hunt *hunt, char *path)
{
	bool enough = hunt->mapping->build_id_len ? is_complete(hunt->found) :
						    !!hunt->found->code.path;
	int fd = enough ? -1 : open_regular(path);

	if (fd >= 0)
		consider_fd(hunt, fd, path);
	free(path);
}

static void consider_by_id(struct hunt *hunt, const char *root, const char *dir)
{
	char id[BUILD_ID_TEXT_SIZE];

	build_id_text(id, hunt->mapping);
	consider(hunt, xasprintf("%s%s/.build-id/%.2s/%s", root, dir, id, id + 2));
	consider(hunt, xasprintf("%s%s/.build-id/%.2s/%s.debug", root, dir, id, id + 2));
}

static void index_file(struct binaries *binaries, const char *path)
{
	struct indexed_file file = {};
	int fd = open_regular(path);
	Elf *elf;

	if (fd < 0)
		return;
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) == ELF_K_ELF && elf_build_id(elf, file.build_id)) {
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
static void consider_index(struct binaries *binaries, struct hunt *hunt)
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
		if (!memcmp(binaries->index[i].build_id, hunt->mapping->build_id,
			    hunt->mapping->build_id_len))
			consider(hunt, xstrdup(binaries->index[i].path));
}

void free_index(struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->nr_indexed; i++)
		free(binaries->index[i].path);
	free(binaries->index);
}

static void hunt_by_id(struct binaries *binaries, struct hunt *hunt, const char *path,
		       const char *live_root)
{
	const struct search *search = &binaries->search;
	const struct varwatch_mapping *mapping = hunt->mapping;
	char *mismatch;

	consider(hunt, xstrdup(path));
	if (search->capture_dir)
		consider(hunt, xasprintf("%s/%s", search->capture_dir, base_name(path)));
	/* The files from here on do not bear its name, so they are no mismatch. */
	mismatch = hunt->found->mismatch;
	if (search->live) {
		consider(hunt, xasprintf("/proc/%d/exe", mapping->pid));
		consider(hunt, xasprintf("/proc/%d/map_files/%llx-%llx", mapping->pid,
					 (unsigned long long)mapping->start,
					 (unsigned long long)mapping->end));
		consider_by_id(hunt, live_root, DEBUG_DIR);
	}
	for (size_t i = 0; i < search->nr_dirs; i++)
		consider_by_id(hunt, search->dirs[i], "");
	if (search->sysroot)
		consider_by_id(hunt, search->sysroot, DEBUG_DIR);
	consider_by_id(hunt, "", DEBUG_DIR);
	if (!is_complete(hunt->found))
		consider_index(binaries, hunt);
	if (!mismatch) {
		free(hunt->found->mismatch);
		hunt->found->mismatch = NULL;
	}
}

static void hunt_by_path(struct binaries *binaries, struct hunt *hunt, const char *path)
{
	const struct search *search = &binaries->search;
	char *live_root = xasprintf("/proc/%d/root", hunt->mapping->pid);

	for (size_t i = 0; i < search->nr_dirs; i++)
		consider(hunt, xasprintf("%s/%s", search->dirs[i], base_name(path)));
	if (search->sysroot) {
		consider(hunt, xasprintf("%s%s", search->sysroot, path));
		consider(hunt, xasprintf("%s/%s", search->sysroot, base_name(path)));
	}
	/* A path that outlives the process is better, if an ID can vouch for it. */
	if (search->live && hunt->mapping->build_id_len)
		consider(hunt, xstrdup(path));
	if (search->live)
		consider(hunt, xasprintf("%s%s", live_root, path));

	if (hunt->mapping->build_id_len)
		hunt_by_id(binaries, hunt, path, live_root);
	else if (!search->sysroot)
		consider(hunt, xstrdup(path));
	free(live_root);
}

static void consider_image(struct hunt *hunt, const struct mapping *mapping)
{
	int fd = memfd_create("image", MFD_CLOEXEC);

	if (fd < 0 || write_all(fd, mapping->image, mapping->image_size))
		out_of_memory();
	consider_fd(hunt, fd, mapping->path);
}

void find_files(struct binaries *binaries, const struct mapping *mapping, unsigned int machine,
		struct found *found)
{
	struct hunt hunt = { &mapping->head, machine, found };
	char *path;

	if (mapping->image) {
		consider_image(&hunt, mapping);
		return;
	}
	path = xstrdup(mapping->path);
	/* Whatever has a deleted file's name now is another, unless an ID says otherwise. */
	if (!trim_deleted(path) || mapping->head.build_id_len)
		hunt_by_path(binaries, &hunt, path);
	free(path);

	/* A debug file alone still gives names, and on some architectures unwind tables. */
	if (!found->code.path) {
		found->code = found->debug;
		found->debug = (struct found_file){};
	} else if (found->debug.contents <= (found->code.contents & ~HAS_CODE)) {
		drop(&found->debug);
	}
}
