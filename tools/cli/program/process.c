// SPDX-License-Identifier: GPL-2.0
/* A running process as a target: its modules and its memory, through /proc. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "module.h"

/* Enough of a file to hold its program headers and build ID. */
#define IDENTITY_BYTES	1024

static const char *proc_path(char path[PATH_MAX], const struct program *target,
			     const char *name)
{
	snprintf(path, PATH_MAX, "%s/%s", target->proc, name);
	return path;
}

/* Pick a thread to look through: the first one may have exited. Returns 0 or -errno. */
static int pick_thread(struct program *target, char program[PATH_MAX])
{
	const struct dirent *task;
	char path[PATH_MAX];
	int err = -ENOENT;
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", target->pid);
	tasks = opendir(path);
	if (!tasks)
		return errno == ENOENT ? -ESRCH : -errno;
	while (err == -ENOENT && (task = readdir(tasks))) {
		if (*task->d_name == '.')
			continue;
		free(target->proc);
		target->proc = xasprintf("/proc/%s", task->d_name);
		free(target->root);
		target->root = xstrdup(proc_path(path, target, "root"));
		err = read_link(proc_path(path, target, "exe"), program) ? 0 : -errno;
	}
	closedir(tasks);
	return err;
}

static uint64_t entry_point(const struct program *target)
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

static int open_process(struct program *target)
{
	char path[PATH_MAX], name[PATH_MAX];
	struct module *program;
	int err = pick_thread(target, name);

	if (err)
		return err;
	program = program_add_module(target, name);
	target->memory = open(proc_path(path, target, "mem"), O_RDONLY | O_CLOEXEC);
	if (target->memory < 0)
		return -errno;
	/* This link leads to the file that runs, whatever has happened to its name. */
	err = image_open(&program->image, proc_path(path, target, "exe"));
	target->through_loader = !err && image_is_loader(&program->image);
	target->awaits_program = target->through_loader;
	return err;
}

struct program *program_open_process(pid_t pid)
{
	struct program *target = program_new();
	int err;

	target->pid = pid;
	err = open_process(target);
	if (!err) {
		program_refresh(target);
		return target;
	}
	if (err == -ESRCH)
		fail_with(COND_FAILED, "no such process: pid %d", pid);
	else if (err == -ENOENT)
		fail_with(COND_FAILED,
			  "process %d runs no program: it has exited, or is a kernel thread", pid);
	else if (err == -EACCES || err == -EPERM)
		fail_with(COND_FAILED, "no permission to read process %d; %s", pid,
			  "that takes the right to ptrace it, so run as its owner or as root");
	else
		fail_with(COND_FAILED, "cannot read the program of process %d: %s", pid,
			  strerror(-err));
	program_close(target);
	return NULL;
}

static bool is_code_of(const struct module *module, const struct map_entry *mapping,
		       const char *path)
{
	/* An open file that is where it was has only been renamed. */
	if (strcmp(module->path, path))
		return module->image.data && module->inode == mapping->inode &&
		       module->code_start == mapping->start;
	/* The first module is made before its inode is known. */
	return !module->inode || module->inode == mapping->inode;
}

static void note_code(struct program *target, const struct map_entry *mapping, const char *path)
{
	struct module *found = NULL;

	for_each_module(module, target)
		if (is_code_of(module, mapping, path))
			found = module;
	if (found && found->mapped)
		return;
	found = found ?: program_add_module(target, path);
	found->mapped = true;
	found->inode = mapping->inode;
	found->code_start = mapping->start;
	found->code_end = mapping->end;
}

/* "start-end perms offset major:minor inode   path" */
static void note_mapping(struct program *target, char *line)
{
	struct map_entry mapping;
	const char *perms;

	line[strcspn(line, "\n")] = '\0';
	mapping.start = strtoull(line, &line, 16);
	mapping.end = strtoull(line + 1, &line, 16);
	perms = line + 1;
	mapping.writable = perms[1] == 'w';
	mapping.executable = perms[2] == 'x';
	mapping.shared = perms[3] == 's';
	mapping.offset = strtoull(perms + 4, &line, 16);
	mapping.inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
	line += strspn(line, " ");

	xpush(target->mappings, target->nr_mappings, mapping);
	if (mapping.executable && *line == '/') {
		trim_deleted(line);
		note_code(target, &mapping, line);
	}
}

/* False if the thread that we look through has exited, even as this ran. */
static bool read_mappings(struct program *target)
{
	char path[PATH_MAX], *line = NULL;
	FILE *maps = fopen(proc_path(path, target, "maps"), "re");
	bool whole;
	size_t size;

	for_each_module(module, target)
		module->mapped = false;
	target->nr_mappings = 0;
	if (!maps)
		return false;
	while (getline(&line, &size, maps) > 0)
		note_mapping(target, line);
	whole = target->nr_mappings && !ferror(maps);
	free(line);
	fclose(maps);
	return whole;
}

static void drop_libraries(struct program *target, bool (*is_gone)(const struct module *))
{
	for (struct module *module = target->modules->next, *next; module; module = next) {
		next = module->next;
		if (!is_gone(module))
			continue;
		target->library_left |= module->was_used;
		program_drop_module(module);
	}
}

/* A new build that is copied over the old one keeps its path and its inode. */
static bool is_overwritten(const struct module *module)
{
	return image_has_changed(&module->image);
}

static bool is_unmapped(const struct module *module)
{
	return !module->mapped;
}

/* The loader has mapped the program if there is a module that is no library. Put it first. */
static void find_loaded_program(struct program *target)
{
	for (struct module **link = &target->modules->next; *link; link = &(*link)->next) {
		struct module *module = *link;

		if (!module_open(module) || image_is_library(&module->image) ||
		    !module_copies(module))
			continue;
		*link = module->next;
		module->next = target->modules;
		target->modules = module;
		target->awaits_program = false;
		return;
	}
}

/* In the middle of an exec, the new program has a name but no place yet. */
static void place_program(struct program *target)
{
	struct module *program = target->modules;
	uint64_t entry = entry_point(target);

	if (!entry)
		return;
	program->biases = xreallocarray(program->biases, 1, sizeof(*program->biases));
	program->biases[0] = entry - program->image.entry;
	program->nr_copies = 1;
}

void program_refresh(struct program *target)
{
	struct module *program = target->modules;
	char name[PATH_MAX];

	drop_libraries(target, is_overwritten);
	if (!read_mappings(target) && !pick_thread(target, name))
		read_mappings(target);
	drop_libraries(target, is_unmapped);
	for_each_module(module, target) {
		module->error = 0;
		/* The program never moves. */
		module->copies_known = module == program;
	}
	if (target->awaits_program) {
		find_loaded_program(target);
		program->copies_known = target->awaits_program;
	}
	if (!target->through_loader && !program->nr_copies)
		place_program(target);
}

uint64_t program_start(struct program *target)
{
	struct module *program = target->modules;
	uint64_t start;

	if (!program->nr_copies)
		return 0;
	start = image_function(&program->image, "main");
	if (!start && debug_open(program) && program->debug_image.data)
		start = image_function(&program->debug_image, "main");
	return process_wrap(target, program->biases[0] + (start ?: program->image.entry));
}

uint64_t process_wrap(const struct program *target, uint64_t address)
{
	return target->modules->image.word == 4 ? (uint32_t)address : address;
}

bool process_read(struct program *target, uint64_t address, void *bytes, size_t size)
{
	return pread(target->memory, bytes, size, process_wrap(target, address)) == (ssize_t)size;
}

bool process_read_word(struct program *target, uint64_t address, uint64_t *value)
{
	const struct image *image = &target->modules->image;
	unsigned char bytes[8];

	if (!process_read(target, address, bytes, image->word))
		return false;
	*value = image_decode(image, bytes, image->word);
	return true;
}

/* Open @path if it is the file that was loaded. */
static int open_if_same(struct module *module, const char *path)
{
	struct program *target = module->target;
	struct image *image = &module->image;
	unsigned char loaded[IDENTITY_BYTES];
	int err = image_open(image, path);
	struct segment first = {};
	size_t size;

	if (err)
		return err;
	image_segment(image, PT_LOAD, &first);
	size = first.file_size < sizeof(loaded) ? first.file_size : sizeof(loaded);
	for (size_t i = 0; size && i < target->nr_mappings; i++) {
		const struct map_entry *mapping = &target->mappings[i];
		uint64_t skipped = first.offset - mapping->offset;

		if (mapping->inode == module->inode && skipped < mapping->end - mapping->start &&
		    process_read(target, mapping->start + skipped, loaded, size) &&
		    !memcmp(loaded, image->data + first.offset, size))
			return 0;
	}
	image_close(image);
	return -ESTALE;
}

static bool leads_to(const char *link, const char *path)
{
	char name[PATH_MAX];

	return read_link(link, name) && !strcmp(name, path);
}

/* Returns 0 or -errno: -EAGAIN if it has been unloaded since the last refresh. */
int process_open_module(struct module *module)
{
	const struct program *target = module->target;
	char link[PATH_MAX], path[PATH_MAX];
	int err;

	/* The mapped file itself, for those who have the privilege. */
	snprintf(link, sizeof(link), "%s/map_files/%" PRIx64 "-%" PRIx64, target->proc,
		 module->code_start, module->code_end);
	if (!image_open(&module->image, link)) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", module->image.fd);
		if (leads_to(path, module->path))
			return 0;
		image_close(&module->image);
	}
	/* A path starts at the target's root in another mount namespace, and at ours if not. */
	snprintf(path, sizeof(path), "%s%s", target->root, module->path);
	err = open_if_same(module, path);
	if (!err || !open_if_same(module, module->path))
		return 0;
	return leads_to(link, module->path) ? err : -EAGAIN;
}
