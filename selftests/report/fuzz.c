// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target for the capture reader and every format. The CRCs would stop
 * nearly every mutation, so most inputs have theirs put right first. With the
 * corpus's binaries in $FUZZ_SYSROOT it exercises the unwinder too.
 */
#include <endian.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "format/triage.h"
#include "record/capture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void mend_crcs(uint8_t *at, const uint8_t *end)
{
	struct capture_block block;

	for (; (at = memmem(at, end - at, CAPTURE_SYNC, 4)); at += sizeof(block)) {
		if ((size_t)(end - at) < sizeof(block))
			return;
		memcpy(&block, at, sizeof(block));
		if (le32toh(block.size) <= end - at - sizeof(block))
			block.record_crc = htole32(capture_crc(at + sizeof(block),
							       le32toh(block.size)));
		block.crc = htole32(capture_crc(&block, offsetof(struct capture_block, crc)));
		memcpy(at, &block, sizeof(block));
	}
}

static void show(int fd, const struct format *format)
{
	struct view view = {
		.format = format, .out = fopen("/dev/null", "w"), .out_name = "null",
		.capture = "input",
	};
	struct capture_reader *reader;
	struct capture_record record;

	lseek(fd, 0, SEEK_SET);
	reader = capture_open(dup(fd), "input");
	if (reader) {
		view_begin(&view, &(struct file_search){ .sysroot = getenv("FUZZ_SYSROOT") });
		while (!view.done && capture_next(reader, &record) > 0) {
			/* A copy of its own, so that reading past its end is caught */
			void *bytes = memcpy(xmalloc(record.size), record.bytes, record.size);

			view_record(&view, bytes, record.size, record.big_endian);
			free(bytes);
		}
		view_end(&view);
		capture_close(reader);
	}
	fclose(view.out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct format *const formats[] = {
		&text_format, &json_format, &html_format, &perfetto_format, &folded_format,
		&csv_format, &core_format, &brief_format, &list_format, &triage_text_format,
		&triage_json_format, &triage_html_format,
	};
	uint8_t *copy = memcpy(xmalloc(size), data, size);
	const uint32_t choice = capture_crc(data, size);
	int fd = memfd_create("input", 0);

	if (choice % 8)
		mend_crcs(copy, copy + size);
	if (write_all(fd, copy, size))
		abort();
	show(fd, formats[choice / 8 % ARRAY_SIZE(formats)]);
	close(fd);
	free(copy);
	return 0;
}
