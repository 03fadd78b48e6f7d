/* SPDX-License-Identifier: GPL-2.0 */
/* A program and its libraries: those of a process, or files on this machine. */
#ifndef VARWATCH_PROGRAM_PROGRAM_H
#define VARWATCH_PROGRAM_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/**
 * struct file_search - where binaries are looked for
 * @sysroot: the target's files, or NULL
 * @dirs: more directories, with binaries or debug files under any name
 * @nr_dirs: how many
 * @capture_dir: the capture's own directory, or NULL
 * @live: the record is fresh, so its pids can be looked up in /proc
 * @quiet: do not name missing binaries on standard error; the format does
 * @index: the ELF files under @dirs and @sysroot, listed when first needed
 * @nr_indexed: how many
 * @has_index: whether they have been listed
 */
struct file_search {
	const char *sysroot;
	const char **dirs;
	size_t nr_dirs;
	const char *capture_dir;
	bool live;
	bool quiet;
	struct indexed_file *index;
	size_t nr_indexed;
	bool has_index;
};

void free_index(struct file_search *search);

struct program;

/* A program that is not running. Returns 0 or -errno. @sysroot may be "". */
int program_open_file(const char *path, const char *sysroot, struct program **target);
/* The program that @pid runs now; open it anew after an exec. NULL, if it said why not. */
struct program *program_open_process(pid_t pid);
void program_close(struct program *target);

/* Notice libraries that came or went. Call it once before each round of retries. */
void program_refresh(struct program *target);

/*
 * Where a launcher stops the program: main(), or the entry point if no symbol
 * says where that is. Valid from the exec on. Bit 0 marks Thumb code on arm.
 * After "ld.so PROGRAM" it is 0 until a refresh has seen PROGRAM mapped.
 */
uint64_t program_start(struct program *target);

/* Whether the dynamic loader of @pid has yet to relocate its program */
bool program_is_loading(pid_t pid);
/* Whether it was started as "ld.so PROGRAM" */
bool program_is_through_loader(const struct program *target);
/* If @address was in shared memory at the last refresh: which, and where in it */
bool program_shared_place(const struct program *target, uint64_t address, uint64_t *inode,
			  uint64_t *offset);

/* After COND_WAIT, and until the next call: "libfoo.so is not loaded yet". */
const char *program_wait_reason(const struct program *target);

#endif
