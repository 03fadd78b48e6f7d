/* SPDX-License-Identifier: GPL-2.0 */
/* A program and its libraries: those of a process, or files on this machine. */
#ifndef VARWATCH_COND_TARGET_H
#define VARWATCH_COND_TARGET_H

#include "cond.h"
#include "image.h"
#include "util.h"

struct debug_info;

/* The program or a library. It lasts as long as its target. */
struct module {
	struct module *next;
	struct cond_target *target;
	char *path;
	const char *name;		/* the last part of @path */
	struct image image;
	int error;			/* why @image is not open, once that was tried */
	struct debug_info *debug;
	struct image debug_image;	/* a separate debug file, for its symbols */
	bool loaded;

	/* Only in a process: */
	uint64_t inode;
	uint64_t code_start, code_end, code_offset;	/* its first executable mapping */
	uint64_t unsealed_ns;		/* when its RELRO pages were first seen writable */
	uint64_t bias;			/* what loading added to its addresses */
};

struct mapping {
	uint64_t start, end;
	bool writable;
};

struct cond_target {
	struct module *modules;		/* the program first */
	char *root;			/* what absolute paths are relative to */
	char *wait_reason;

	/* Only for files: */
	bool lenient;			/* before a launch: what is not found may yet be */
	bool libraries_listed;
	char *missing;			/* a library that it needs, and that was not found */

	/* Only for a process: */
	char *proc;			/* its directory in /proc */
	int memory;
	struct mapping *mappings;
	size_t nr_mappings;
};

#define for_each_module(module, target)						\
	for (typeof((target)->modules) module = (target)->modules; module;	\
	     (module) = (module)->next)

static inline bool module_is_program(const struct module *module)
{
	return module == module->target->modules;
}

/* target.c */
struct cond_target *target_new(void);
struct module *target_add_module(struct cond_target *target, const char *path);
struct module *target_find_module(struct cond_target *target, const char *name);
void target_list_libraries(struct cond_target *target);
__printf(2, 3) enum cond_result target_wait(struct cond_target *target, const char *fmt, ...);
bool module_open(struct module *module);
const char *module_soname(const struct module *module);

/* process.c */
int process_open_module(struct module *module);
bool process_is_running(struct cond_target *target);
enum cond_result process_module_ready(struct module *module);
bool process_read_word(struct cond_target *target, uint64_t address, uint64_t *value);
uint64_t process_wrap(const struct cond_target *target, uint64_t address);

/* program.c */
int program_open(const char *path, const char *sysroot, struct cond_target **target);
void program_add_needed(struct cond_target *target);
struct module *program_add_library(struct module *user, const char *name);

/* tls.c */
bool tls_supported(const struct module *module);
enum cond_result tls_address(struct module *module, uint64_t thread_pointer, uint64_t offset,
			     uint64_t *address);

/* dwarf_index.c, or nodwarf.c. Opening also opens module->debug_image, if there is one. */
bool debug_open(struct module *module);
void debug_close(struct module *module);

#endif /* VARWATCH_COND_TARGET_H */
