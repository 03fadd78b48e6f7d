/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a binary and its debug file, and opening them with libdw. */
#ifndef VARWATCH_PROGRAM_DWARF_SEARCH_H
#define VARWATCH_PROGRAM_DWARF_SEARCH_H

#include <elfutils/libdwfl.h>
#include <linux/varwatch.h>

#include "digest.h"
#include "program.h"

struct wanted_file {
	const char *path;
	const struct varwatch_mapping *mapping;	/* for its build ID, and to find it in /proc */
	const struct digest *digest;		/* or NULL */
	unsigned int machine;
	const void *image;			/* the file itself, as for the vDSO, or NULL */
	size_t image_size;
};

struct found_file {
	char *path;		/* NULL if there is none */
	int fd;
	unsigned int contents;	/* HAS_* */
};

#define HAS_SYMTAB	(1U << 0)
#define HAS_DWARF	(1U << 1)
#define HAS_CODE	(1U << 2)

struct binary_files {
	struct found_file code;
	struct found_file debug;	/* only if it tells more than @code */
	char *mismatch;			/* a file of the right name, from another build */

	/* Once it is open: */
	bool has_build_id;
	char *root;			/* of the target's files */
	char *link_path;		/* where libdw looks for what a debug link names */
	Dwfl_Callbacks callbacks;
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwfl *symbols_dwfl;		/* or NULL */
	Dwfl_Module *symbols;		/* @module, unless the debug file has more symbols */
};

#define BUILD_ID_TEXT_SIZE	(2 * VARWATCH_BUILD_ID_LEN + 1)
char *build_id_text(char buf[BUILD_ID_TEXT_SIZE], const struct varwatch_mapping *mapping);

/* dwarf_spelling.c. The caller frees the result. */
char *demangle(const char *name);

/* Moves *@section, NULL at first, to the next one. Returns its name, or NULL at the end. */
const char *next_elf_section(Elf *elf, Elf_Scn **section, GElf_Shdr *head);

/* @found starts zeroed. The second is for a binary that is open as @fd, which it takes over. */
void find_files(struct file_search *search, const struct wanted_file *wanted,
		struct binary_files *found);
void find_debug_file(struct file_search *search, int fd, const char *path,
		     struct varwatch_mapping *mapping, struct binary_files *found);

/* Sets found->module, or returns false. The target's /usr/lib/debug is under @root. */
bool open_binary_files(struct binary_files *found, const struct file_search *search,
		       const char *root);
void close_binary_files(struct binary_files *found);

#endif
