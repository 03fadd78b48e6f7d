/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a gzip file as a stream. The small recorder cannot. */
#ifndef VARWATCH_RECORD_GZIP_H
#define VARWATCH_RECORD_GZIP_H

#include <stddef.h>
#include <sys/types.h>

#define GZIP_MAGIC	"\x1f\x8b"

struct gzip;

/* The @size bytes at @start have been read from @fd already. @name is for messages. */
struct gzip *gzip_open(int fd, const char *name, const void *start, size_t size);
/* As read(). Damage is warned of, and ends the file. */
ssize_t gzip_read(struct gzip *gzip, void *to, size_t size);
void gzip_close(struct gzip *gzip);

#endif
