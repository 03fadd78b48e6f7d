// SPDX-License-Identifier: GPL-2.0
/* Packed records come back as they were, and what repeats is stored once. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../cli/tap.h"
#include "record/build.h"
#include "record/capture_block.h"

#define MAX_SIZE	150000
#define TRIGGERS	48

/* Noise, zeros and copies, in runs of any length */
static size_t fill(uint8_t *bytes)
{
	const size_t size = random() % (1 + (MAX_SIZE >> random() % 16));

	for (size_t at = 0; at < size;) {
		const size_t distance = at ? 1 + random() % at : 0;
		const int how = random() % 3;

		for (size_t run = 1 + random() % (1 << random() % 10); run-- && at < size; at++)
			bytes[at] = how == 0 ? random() : how == 1 ? 0 : bytes[at - distance];
	}
	return size;
}

static void any_bytes_come_back_with_or_without_a_base(void)
{
	static uint8_t bytes[MAX_SIZE], other[MAX_SIZE];

	for (int seed = 0; seed < 2000 && !tap_failed; seed++) {
		struct bytes base = { other, 0 }, packed, plain;
		size_t size, verbatim;

		srandom(seed);
		size = fill(bytes);
		base.size = seed % 2 ? fill(other) : 0;
		if (seed % 4 == 1)
			memcpy(bytes, other, (size < base.size ? size : base.size) / 2);
		verbatim = random() % (size / 8 + 1);
		packed = pack(base, bytes, size, verbatim);
		plain = unpack(base, packed.data, packed.size, size);
		EXPECT(plain.data && plain.size == size && !memcmp(plain.data, bytes, size));
		EXPECT(memmem(packed.data, packed.size, bytes, verbatim));
		EXPECT(!size || !unpack(base, packed.data, packed.size, size - 1).data);
		EXPECT(!unpack(base, packed.data, random() % packed.size, size).data);
		free(plain.data);

		packed.data[random() % packed.size] = random();
		plain = unpack(base, packed.data, packed.size, size);
		EXPECT(!plain.data || plain.size <= size);
		free(plain.data);
		free(packed.data);
	}
}

/* Worked out by hand from the specification */
static void the_format_is_as_specified(void)
{
	const uint8_t packed[] = { 0x21, 'a', 'b', 2, 0x0f, 2, 9, 0x10, '!', 0 };
	static const char expected[] = "abababxyzabababxyzabababxy!";
	const struct bytes plain = unpack((struct bytes){ (uint8_t *)"xyz", 3 }, packed,
					  sizeof(packed), 100);

	EXPECT(plain.size == strlen(expected) && !memcmp(plain.data, expected, plain.size));
	EXPECT(!unpack((struct bytes){}, packed, sizeof(packed), 100).data);
}

/* Its stack does not pack, and hardly changes from one trigger to the next. */
static struct varwatch_record *make_trigger(uint64_t seq)
{
	static uint8_t stack[8192];
	struct varwatch_record *record;

	srandom(1);
	for (size_t i = 0; i < sizeof(stack); i++)
		stack[i] = random() + (i % 256 ? 0 : seq);
	record = make_record(VARWATCH_RECORD_TRIGGER, 1, &(struct section){
		VARWATCH_SECTION_USER_STACK, NULL, 0, stack, sizeof(stack) });
	*record = (struct varwatch_record){
		record->size, record->type, record->head_size, .seq = seq
	};
	return record;
}

/* Writes all the triggers but number @lost. Returns how many can be read. */
static int count_survivors(uint64_t lost)
{
	const struct capture_head head = make_capture_head();
	const int fd = memfd_create("capture", 0);
	struct capture_reader *reader;
	struct capture_record saved;
	struct base base = {};
	size_t plain = 0;
	int count = 0;

	write_all(fd, &head, sizeof(head));
	for (uint64_t seq = 1; seq <= TRIGGERS; seq++) {
		struct varwatch_record *record = make_trigger(seq);
		const struct bytes block = make_block(record, &base);

		if (seq != lost)
			write_all(fd, block.data, block.size);
		plain += record->size;
		free(block.data);
		free(record);
	}
	EXPECT((size_t)lseek(fd, 0, SEEK_CUR) < plain / 3);
	lseek(fd, 0, SEEK_SET);
	reader = capture_open(fd, "capture");
	for (; capture_next(reader, &saved) > 0; count++) {
		struct varwatch_record first, *record;

		memcpy(&first, saved.bytes, sizeof(first));
		record = make_trigger(first.seq);
		EXPECT(saved.size == record->size && !memcmp(saved.bytes, record, saved.size));
		free(record);
	}
	capture_close(reader);
	return count;
}

static void what_repeats_between_triggers_takes_under_a_third(void)
{
	EXPECT(count_survivors(0) == TRIGGERS);
}

static void a_lost_base_costs_only_the_15_triggers_that_repeat_it(void)
{
	EXPECT(count_survivors(18) == TRIGGERS - 1);
	EXPECT(count_survivors(17) == TRIGGERS - 16);
	EXPECT(count_survivors(1) == TRIGGERS - 16);
}

int main(void)
{
	notices_muted = true;
	RUN(any_bytes_come_back_with_or_without_a_base);
	RUN(the_format_is_as_specified);
	RUN(what_repeats_between_triggers_takes_under_a_third);
	RUN(a_lost_base_costs_only_the_15_triggers_that_repeat_it);
	return tap_finish();
}
