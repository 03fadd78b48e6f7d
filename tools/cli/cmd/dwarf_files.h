/* SPDX-License-Identifier: GPL-2.0 */
/* What the subcommands that work on files have in common. */
#ifndef VARWATCH_CMD_DWARF_FILES_H
#define VARWATCH_CMD_DWARF_FILES_H

#include "cmd.h"

struct view;

enum { OPT_SYSROOT = 0x100, OPT_DEBUG_DIR };

/* For a subcommand's struct option[], and for its help */
#define SYSROOT_OPTION		{ "sysroot", required_argument, NULL, OPT_SYSROOT }
#define DEBUG_DIR_OPTION	{ "debug-dir", required_argument, NULL, OPT_DEBUG_DIR }
#define SEARCH_HELP								\
	"      --sysroot DIR      the target's files, or its unstripped binaries\n"	\
	"      --debug-dir DIR    more binaries or debug files, of any build; may be repeated\n"

/* Takes one of those two options, and refuses any other. The caller frees @search->dirs. */
void take_search_option(struct file_search *search, int option, char **argv);

/* One of @formats, which ends with NULL. Exits if there is none of that name. */
const struct format *format_option(const struct format *const *formats, const char *name);

/* Sets @view's @out and @out_name. A @path of NULL or "-" is standard output. */
void open_view_output(struct view *view, const char *path);
void close_view_output(struct view *view);

/* "-" is standard input. Returns NULL if it has said why not. */
struct capture_reader *open_capture(const char *path);
/* Gives @view as many records as it wants. Returns false if the file could not be read. */
bool view_capture(struct view *view, struct capture_reader *reader);

#endif
