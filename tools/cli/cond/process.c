// SPDX-License-Identifier: GPL-2.0
/* A running process as a target: its modules and its memory, through /proc. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "path.h"
#include "target.h"

/* Enough of a file to hold its program headers and build ID. */
#define IDENTITY_BYTES	1024

/* RELRO pages that stay writable this long were opened by the program, to patch its GOT. */
#define MAX_LOADING_NS	(10 * NSEC_PER_SEC)

static const char *proc_path(char path[PATH_MAX], const struct cond_target *target,
			     const char *name)
{
	snprintf(path, PATH_MAX, "%s/%s", target->proc, name);
	return path;
}

/* Pick a thread to look through: the first one may have exited. Returns 0 or -errno. */
static int find_program(struct cond_target *target, pid_t pid, char program[PATH_MAX])
{
	const struct dirent *task;
	char path[PATH_MAX];
	int err = -ENOENT;
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return errno == ENOENT ? -ESRCH : -errno;
	while (err == -ENOENT && (task = readdir(tasks))) {
		ssize_t len;

		if (*task->d_name == '.')
			continue;
		free(target->proc);
		target->proc = xasprintf("/proc/%s", task->d_name);
		len = readlink(proc_path(path, target, "exe"), program, PATH_MAX - 1);
		err = len < 0 ? -errno : 0;
		program[err ? 0 : len] = '\0';
	}
	closedir(tasks);
	return err;
}

static uint64_t entry_point(const struct cond_target *target)
{
	const struct image *image = &target->modules->image;
	unsigned char pair[16];
	char path[PATH_MAX];
	uint64_t entry = 0;
	FILE *auxv = fopen(proc_path(path, target, "auxv"), "re");

	if (!auxv)
		return 0;
	while (!entry && fread(pair, image->word, 2, auxv) == 2)
		if (image_decode(image, pair, image->word) == AT_ENTRY)
			entry = image_decode(image, pair + image->word, image->word);
	fclose(auxv);
	return entry;
}

static int open_process(struct cond_target *target, pid_t pid)
{
	char path[PATH_MAX], name[PATH_MAX];
	struct module *program;
	int err = find_program(target, pid, name);

	if (err)
		return err;
	trim_deleted(name);
	program = target_add_module(target, name);
	target->root = xstrdup(proc_path(path, target, "root"));
	target->memory = open(proc_path(path, target, "mem"), O_RDONLY | O_CLOEXEC);
	if (target->memory < 0)
		return -errno;
	/* This link leads to the file that runs, whatever has happened to its name. */
	return image_open(&program->image, proc_path(path, target, "exe"));
}

struct cond_target *cond_target_open(pid_t pid)
{
	struct cond_target *target = target_new();
	int err = open_process(target, pid);

	if (!err) {
		cond_target_refresh(target);
		return target;
	}
	if (err == -ESRCH)
		notice("no such process: pid %d", pid);
	else if (err == -ENOENT)
		notice("process %d runs no program: it has exited, or is a kernel thread", pid);
	else if (err == -EACCES || err == -EPERM)
		notice("no permission to read process %d; %s", pid,
		       "that takes the right to ptrace it, so run as its owner or as root");
	else
		notice("cannot read the program of process %d: %s", pid, strerror(-err));
	cond_target_close(target);
	return NULL;
}

static void note_code(struct cond_target *target, const struct mapping *mapping, uint64_t offset,
		      uint64_t inode, const char *path)
{
	struct module *found = NULL;

	if (!strcmp(path, target->modules->path))
		return;
	for_each_module(module, target)
		if (module->inode == inode && !strcmp(module->path, path))
			found = module;
	if (found && found->loaded)
		return;
	found = found ?: target_add_module(target, path);
	found->loaded = true;
	found->error = 0;
	found->inode = inode;
	found->code_start = mapping->start;
	found->code_end = mapping->end;
	found->code_offset = offset;
}

/* "start-end perms offset major:minor inode   path" */
static void note_mapping(struct cond_target *target, char *line)
{
	struct mapping mapping;
	uint64_t offset, inode;
	const char *perms;

	line[strcspn(line, "\n")] = '\0';
	mapping.start = strtoull(line, &line, 16);
	mapping.end = strtoull(line + 1, &line, 16);
	perms = line + 1;
	mapping.writable = perms[1] == 'w';
	offset = strtoull(perms + 4, &line, 16);
	inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
	line += strspn(line, " ");

	target->mappings = xgrow(target->mappings, target->nr_mappings, sizeof(mapping));
	target->mappings[target->nr_mappings++] = mapping;
	if (perms[2] == 'x' && *line == '/') {
		trim_deleted(line);
		note_code(target, &mapping, offset, inode, line);
	}
}

void cond_target_refresh(struct cond_target *target)
{
	struct module *program = target->modules;
	char path[PATH_MAX], *line = NULL;
	FILE *maps = fopen(proc_path(path, target, "maps"), "re");
	uint64_t entry = entry_point(target);
	size_t size;

	/* In the middle of an exec, the new program has a name but no place yet. */
	for_each_module(module, target)
		module->loaded = module == program && entry;
	program->bias = entry - program->image.entry;
	target->nr_mappings = 0;
	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0)
		note_mapping(target, line);
	free(line);
	fclose(maps);
}

uint64_t cond_target_start(struct cond_target *target)
{
	struct module *program = target->modules;
	uint64_t start = image_function(&program->image, "main");

	if (!start && debug_open(program) && program->debug_image.data)
		start = image_function(&program->debug_image, "main");
	return process_wrap(target, program->bias + (start ?: program->image.entry));
}

uint64_t process_wrap(const struct cond_target *target, uint64_t address)
{
	return target->modules->image.word == 4 ? (uint32_t)address : address;
}

static bool read_memory(struct cond_target *target, uint64_t address, void *bytes, size_t size)
{
	return pread(target->memory, bytes, size, process_wrap(target, address)) == (ssize_t)size;
}

bool process_read_word(struct cond_target *target, uint64_t address, uint64_t *value)
{
	const struct image *image = &target->modules->image;
	unsigned char bytes[8];

	if (!read_memory(target, address, bytes, image->word))
		return false;
	*value = image_decode(image, bytes, image->word);
	return true;
}

static void find_bias(struct module *module)
{
	struct segment code = {};
	unsigned int cursor = 0;

	while (image_next_segment(&module->image, PT_LOAD, &cursor, &code) && !(code.flags & PF_X))
		;
	module->bias = module->code_start - module->code_offset - (code.address - code.offset);
}

/* Open @path if it is the file that was loaded. */
static int open_if_same(struct module *module, const char *path)
{
	struct image *image = &module->image;
	unsigned char loaded[IDENTITY_BYTES];
	int err = image_open(image, path);
	struct segment first;

	if (err)
		return err;
	find_bias(module);
	if (image_segment(image, PT_LOAD, &first)) {
		size_t size = first.file_size < sizeof(loaded) ? first.file_size : sizeof(loaded);

		if (size &&
		    read_memory(module->target, module->bias + first.address, loaded, size) &&
		    !memcmp(loaded, image->data + first.offset, size))
			return 0;
	}
	image_close(image);
	return -ESTALE;
}

int process_open_module(struct module *module)
{
	const struct cond_target *target = module->target;
	char path[PATH_MAX];
	int err;

	/* The mapped file itself, for those who have the privilege. */
	snprintf(path, sizeof(path), "%s/map_files/%" PRIx64 "-%" PRIx64, target->proc,
		 module->code_start, module->code_end);
	if (!image_open(&module->image, path))
		return 0;
	/* A path starts at the target's root in another mount namespace, and at ours if not. */
	snprintf(path, sizeof(path), "%s%s", target->root, module->path);
	err = open_if_same(module, path);
	return err && open_if_same(module, module->path) ? err : 0;
}

static bool is_writable(const struct cond_target *target, uint64_t address)
{
	size_t low = 0, high = target->nr_mappings;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct mapping *mapping = &target->mappings[middle];

		if (address < mapping->start)
			high = middle;
		else if (address >= mapping->end)
			low = middle + 1;
		else
			return mapping->writable;
	}
	return false;
}

/*
 * A library shows in the maps before its variables hold their values. Its data
 * is mapped last, and the RELRO pages are sealed once it has been relocated.
 */
static bool has_finished_loading(struct module *module)
{
	uint64_t page_mask = ~(uint64_t)(getpagesize() - 1), sealed_end = 0;
	struct segment relro, data = {};
	unsigned int cursor = 0;

	if (image_segment(&module->image, PT_GNU_RELRO, &relro)) {
		sealed_end = (relro.address + relro.size) & page_mask;
		if (relro.address < sealed_end &&
		    is_writable(module->target, module->bias + relro.address)) {
			module->unsealed_ns = module->unsealed_ns ?: monotonic_ns();
			if (monotonic_ns() - module->unsealed_ns < MAX_LOADING_NS)
				return false;
			sealed_end = 0;
		}
	}
	while (image_next_segment(&module->image, PT_LOAD, &cursor, &data))
		;
	return !(data.flags & PF_W) || data.address + data.size <= sealed_end ||
	       is_writable(module->target, module->bias + data.address + data.size - 1);
}

/* False while its loader is at work, which relocates the program last, and once it has exited. */
bool process_is_running(struct cond_target *target)
{
	struct module *program = target->modules;
	uint64_t word;

	return program->loaded &&
	       process_read_word(target, program->bias + (program->image.entry & ~3ULL), &word) &&
	       (!*image_interpreter(&program->image) || has_finished_loading(program));
}

enum cond_result process_module_ready(struct module *module)
{
	if (module->loaded && module_is_program(module))
		return COND_OK;
	if (module->loaded) {
		find_bias(module);
		if (has_finished_loading(module))
			return COND_OK;
	}
	return target_wait(module->target, "%s is not loaded yet", module->name);
}
