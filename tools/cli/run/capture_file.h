/* SPDX-License-Identifier: GPL-2.0 */
/* One capture file that is open for writing: one write and one sync for each record. */
#ifndef VARWATCH_RUN_CAPTURE_FILE_H
#define VARWATCH_RUN_CAPTURE_FILE_H

#include "output.h"
#include "record/capture_block.h"

struct capture_file {
	const char *path;
	int fd;		/* -1 while it is closed */
	uint64_t size;
	struct base base;
	bool regular;
	bool created;
};

/* These return 0, or -1 with errno set. An errno of 0 means that the reason has been printed. */
int capture_file_open(struct capture_file *file, const char *path, enum capture_policy policy);
/* Writes the file's head first, if it has none. A failure leaves no part of the record behind. */
int capture_file_put(struct capture_file *file, const struct varwatch_record *record);
int capture_file_empty(struct capture_file *file);
int capture_file_close(struct capture_file *file);

/* False if someone has moved it, deleted it, or cut it short. */
bool capture_file_is_in_place(const struct capture_file *file);
bool capture_file_was_cut(const struct capture_file *file);

/* Without this a power cut could lose the name @path. Not every file system offers it. */
void sync_directory_of(const char *path);

#endif
