// SPDX-License-Identifier: GPL-2.0
/*
 * usage: sizes CAPTURE...
 *
 * Print how many triggers these have, and the bytes of their blocks: unpacked, and as stored.
 */
#include <fcntl.h>
#include <string.h>

#include "record/capture.h"
#include "record/section.h"

int main(int argc, char **argv)
{
	size_t count = 0, plain = 0, stored = 0;

	for (int i = 1; i < argc; i++) {
		struct capture_reader *reader = capture_open(open(argv[i], O_RDONLY), argv[i]);
		struct capture_record record;
		struct varwatch_record head;

		if (!reader)
			return EXIT_FAILURE;
		while (capture_next(reader, &record) > 0) {
			memcpy(&head, record.bytes, sizeof(head));
			if (head.type != VARWATCH_RECORD_TRIGGER)
				continue;
			count++;
			plain += sizeof(struct capture_block) + record.size;
			stored += sizeof(struct capture_block) + record.stored_size;
		}
		capture_close(reader);
	}
	printf("%zu %zu %zu\n", count, plain, stored);
	return EXIT_SUCCESS;
}
