// SPDX-License-Identifier: GPL-2.0
/* Writing whole buffers, and building them. */
#include <errno.h>
#include <unistd.h>

#include "stream.h"
#include "util.h"

int write_all(int fd, const void *bytes, size_t size)
{
	while (size) {
		ssize_t done = write(fd, bytes, size);

		if (done < 0 && errno == EINTR)
			continue;
		if (done < 0)
			return -1;
		bytes = (const char *)bytes + done;
		size -= done;
	}
	return 0;
}

FILE *memory_stream(char **bytes, size_t *size)
{
	return allocated(open_memstream(bytes, size));
}

void memory_close(FILE *f)
{
	if (ferror(f) || fclose(f))
		out_of_memory();
}
