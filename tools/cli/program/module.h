/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a program, for this folder and for resolve/. */
#ifndef VARWATCH_PROGRAM_MODULE_H
#define VARWATCH_PROGRAM_MODULE_H

#include "base/result.h"
#include "image.h"
#include "program.h"

struct debug_info;

/*
 * The file of the program or of a library. A refresh closes one that has been
 * unloaded, and what is left lasts while resolved conditions refer to it.
 */
struct module {
	struct module *next;
	struct program *target;	/* NULL once it is closed */
	unsigned int references;
	char *path;
	const char *name;		/* the last part of @path */
	struct image image;
	int error;			/* why @image is not open, once that was tried */
	struct debug_info *debug;
	struct image debug_image;	/* a separate debug file, for its symbols */

	/* Only in a process: */
	bool mapped;
	bool was_used;			/* something was resolved in it */
	uint64_t inode;
	uint64_t code_start, code_end;	/* its first executable mapping */
	uint64_t unsealed_ns;		/* when its RELRO pages were first seen writable */
	/* What loading added to its addresses. dlmopen() can make several copies. */
	uint64_t *biases;
	size_t nr_copies;
	bool copies_known;
};

/* A line of /proc/PID/maps */
struct map_entry {
	uint64_t start, end, offset, inode;
	bool writable, executable, shared;
};

/* Where a library's own code reads the address of one of its variables. */
struct got_entry {
	uint64_t address;		/* in the file; 0 if the code has no need to */
	uint64_t points_to;		/* in the file, if nothing takes the variable's place */
};

struct program {
	struct module *modules;		/* the program first */
	char *root;			/* what absolute paths are relative to */
	char *wait_reason;
	struct file_search search;	/* for debug files */

	/* Only for files: */
	bool lenient;			/* before a launch: what is not found may yet be */
	bool libraries_listed;
	char *missing;			/* a library that it needs, and that was not found */

	/* Only for a process: */
	pid_t pid;
	char *proc;			/* the directory in /proc of one of its threads */
	bool through_loader;		/* it was started as "ld.so PROGRAM" */
	bool awaits_program;		/* and PROGRAM has not been seen yet */
	bool library_left;		/* one in which something was resolved */
	int memory;
	struct map_entry *mappings;
	size_t nr_mappings;
};

#define for_each_module(module, target)						\
	for (typeof((target)->modules) module = (target)->modules; module;	\
	     (module) = (module)->next)

static inline bool module_is_program(const struct module *module)
{
	return module == module->target->modules;
}

/* modules.c */
struct program *program_new(void);
struct module *program_add_module(struct program *target, const char *path);
void program_drop_module(struct module *module);
size_t program_find_modules(struct program *target, const char *name, struct module ***found);
void program_list_libraries(struct program *target);
__printf(2, 3) enum cond_result program_wait(struct program *target, const char *fmt, ...);
struct module *module_get(struct module *module);
void module_put(struct module *module);
bool module_open(struct module *module);
bool module_is_loaded(struct module *module);
bool module_is_permanent(struct module *module);
const char *module_soname(const struct module *module);

/* process.c */
int process_open_module(struct module *module);
bool process_read(struct program *target, uint64_t address, void *bytes, size_t size);
bool process_read_word(struct program *target, uint64_t address, uint64_t *value);
uint64_t process_wrap(const struct program *target, uint64_t address);

/* loading.c */
size_t module_copies(struct module *module);
bool module_has_copy(struct module *module, uint64_t bias);
uint64_t module_anchor(const struct module *module, uint64_t bias);
bool module_is_relocated(struct module *module, uint64_t bias);
bool process_is_running(struct program *target);

/* got.c */
struct got_entry got_find(struct module *module, uint64_t offset);
bool got_address(struct module *module, uint64_t bias, struct got_entry entry, uint64_t offset,
		 uint64_t *address);
bool got_program_copy(struct module *module, uint64_t *offset);

/* libraries.c */
void program_add_needed(struct program *target);
struct module *program_add_library(struct module *user, const char *name);

/* tls.c */
bool tls_supported(const struct module *module);
enum cond_result tls_address(struct module *module, uint64_t bias, uint64_t thread_pointer,
			     uint64_t offset, uint64_t *address);

#if WITH_DWARF
/* dwarf_index.c. Opening also opens module->debug_image, if there is one. */
bool debug_open(struct module *module);
void debug_close(struct module *module);
#else
#define debug_open(module)	((void)(module), false)
#define debug_close(module)	((void)(module))
#endif

#endif
