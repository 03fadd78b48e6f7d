/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_BASE_STREAM_H
#define VARWATCH_BASE_STREAM_H

#include <stdio.h>

/* Returns 0, or -1 with errno set. */
int write_all(int fd, const void *bytes, size_t size);

/* open_memstream() and its fclose(); they exit when memory runs out. */
FILE *memory_stream(char **bytes, size_t *size);
void memory_close(FILE *f);

#endif
