/* SPDX-License-Identifier: GPL-2.0 */
/* Files, and the names that the kernel gives them. */
#ifndef VARWATCH_BASE_PATH_H
#define VARWATCH_BASE_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

const char *base_name(const char *path);

/* Whether @wanted is @path, or its last parts. */
bool file_matches(const char *wanted, const char *path);

/* Cuts off the mark that /proc puts after an unlinked file; false if it has none. */
bool trim_deleted(char *path);

/* Where a link in /proc leads, without that mark. A failure sets errno, and gives "". */
bool read_link(const char *link, char path[PATH_MAX]);

/* Whether @path is the C or C++ library, the dynamic linker or the vDSO. */
bool is_runtime_library(const char *path);

/* The start of a file in /proc, as a string; an empty one if it cannot be read. */
void read_small_file(const char *path, char *text, size_t size);

#endif
