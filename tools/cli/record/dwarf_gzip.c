// SPDX-License-Identifier: GPL-2.0
/* gzread() would not do: it waits for a pipe to fill its buffer, and cannot take bytes back. */
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/util.h"
#include "gzip.h"

#define CHUNK		(64 << 10)
#define GZIP_HEADER	16	/* added to the window's bits */

struct gzip {
	int fd;
	const char *name;
	z_stream stream;
	int state;	/* what inflate() returned last */
	uint8_t input[];
};

struct gzip *gzip_open(int fd, const char *name, const void *start, size_t size)
{
	struct gzip *gzip = xcalloc(1, sizeof(*gzip) + CHUNK + size);

	gzip->fd = fd;
	gzip->name = name;
	gzip->stream.next_in = memcpy(gzip->input, start, size);
	gzip->stream.avail_in = size;
	if (inflateInit2(&gzip->stream, MAX_WBITS + GZIP_HEADER) != Z_OK)
		out_of_memory();
	return gzip;
}

ssize_t gzip_read(struct gzip *gzip, void *to, size_t size)
{
	z_stream *stream = &gzip->stream;

	stream->next_out = to;
	stream->avail_out = size;
	while (stream->avail_out == size && gzip->state != Z_DATA_ERROR) {
		/* Until it says that it is stuck, it may have output left that needs no input. */
		if (!stream->avail_in && gzip->state != Z_OK) {
			const ssize_t got = read(gzip->fd, gzip->input, CHUNK);

			if (!got && gzip->state != Z_STREAM_END)
				notice("warning: %s is cut off: its gzip data has no end",
				       gzip->name);
			if (got <= 0)
				return got;
			stream->next_in = gzip->input;
			stream->avail_in = got;
		}
		/* Where two files were joined */
		if (gzip->state == Z_STREAM_END)
			inflateReset(stream);
		gzip->state = inflate(stream, Z_NO_FLUSH);
		if (gzip->state == Z_MEM_ERROR)
			out_of_memory();
		if (gzip->state == Z_DATA_ERROR)
			notice("warning: %s is damaged: gzip: %s", gzip->name, stream->msg);
	}
	return size - stream->avail_out;
}

void gzip_close(struct gzip *gzip)
{
	inflateEnd(&gzip->stream);
	free(gzip);
}
