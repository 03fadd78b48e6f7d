// SPDX-License-Identifier: GPL-2.0
/* Structs of any size and byte order, and records trimmed to any size. The seed is fixed. */
#include <string.h>

#include "../cli/tap.h"
#include "base/util.h"
#include "record/build.h"
#include "record/layout.h"

#define PID	100
#define ROUNDS	400

static uint8_t noise[16 << 10];

static size_t below(size_t limit)
{
	return random() % limit;
}

static bool is_prefix(const uint8_t *got, size_t got_size, size_t size)
{
	for (size_t i = 0; i < got_size; i++)
		if (got[i] != (i < size ? noise[i] : 0))
			return false;
	return true;
}

#define EXPECT_ANY_SIZE(name, type, first_size) do {					\
	type got;									\
											\
	for (size_t size = 0; size < sizeof(got) + 24; size++) {			\
		bool valid;								\
											\
		memset(&got, 0xff, sizeof(got));					\
		valid = unpack_##name(&got, (struct packed){ noise, size, HOST_BIG_ENDIAN }); \
		EXPECT(valid == (size + 1 > (first_size)));				\
		EXPECT(!valid || is_prefix((void *)&got, sizeof(got), size));		\
	}										\
	EXPECT(unpack_##name(&got, (struct packed){ noise, sizeof(got), !HOST_BIG_ENDIAN })); \
} while (0)

/* The sizes are each struct's first for ever, and so are not taken from the headers. */
static void any_size_from_the_first_is_valid_and_the_rest_is_zero(void)
{
	EXPECT_ANY_SIZE(record, struct varwatch_record, 40);
	EXPECT_ANY_SIZE(system, struct varwatch_system, 40);
	EXPECT_ANY_SIZE(attr, struct varwatch_attr, 120);
	EXPECT_ANY_SIZE(hit, struct varwatch_hit, 40);
	EXPECT_ANY_SIZE(sample, struct varwatch_sample, 16);
	EXPECT_ANY_SIZE(task, struct varwatch_task, 48);
	EXPECT_ANY_SIZE(regs, struct varwatch_regs, 24);
	EXPECT_ANY_SIZE(memory, struct varwatch_memory, 8);
	EXPECT_ANY_SIZE(mapping, struct varwatch_mapping, 56);
	EXPECT_ANY_SIZE(symbol, struct varwatch_symbol, 8);
	EXPECT_ANY_SIZE(state, struct varwatch_state, 8);
	EXPECT_ANY_SIZE(thread, struct varwatch_thread, 40);
	EXPECT_ANY_SIZE(stack, struct varwatch_stack, 96);
	EXPECT_ANY_SIZE(lost, struct varwatch_lost, 8);
	EXPECT_ANY_SIZE(host, struct host, 0);
	EXPECT_ANY_SIZE(summary, struct summary, 56);
	EXPECT_ANY_SIZE(label, struct label_head, 8);
	EXPECT_ANY_SIZE(enumerator, struct enumerator_head, 8);
	EXPECT_ANY_SIZE(mark, struct mark, 8);
	EXPECT_ANY_SIZE(trimmed, struct trimmed, 8);
	EXPECT_ANY_SIZE(digest, struct digest, 48);
	EXPECT_ANY_SIZE(recorder, struct recorder, 8);
}

static void numbers_are_swapped_and_text_is_not(void)
{
	const struct varwatch_attr attr = { "name", .signal = 9, .offsets2[7] = 0x0102 };
	const struct varwatch_hit hit = { .source = 1, .syscall = 2 };
	struct varwatch_attr attr2;
	struct varwatch_hit hit2;

	unpack_attr(&attr2, (struct packed){ (void *)&attr, sizeof(attr), !HOST_BIG_ENDIAN });
	EXPECT(!strcmp(attr2.name, "name") && attr2.signal == 9);
	EXPECT(attr2.offsets2[7] == 0x0201000000000000);
	unpack_hit(&hit2, (struct packed){ (void *)&hit, sizeof(hit), !HOST_BIG_ENDIAN });
	EXPECT(hit2.source == 0x100 && hit2.syscall == 0x02000000);
}

#define ADD(f, type, body, tail, size) put_section(f, &(struct section){ \
	type, (const void *)&(body), sizeof(body), (const void *)(tail), size })

static void add_random_hit(FILE *f, uint32_t id)
{
	const struct varwatch_hit hit = { .id = id, .sample_size = 16 + 8 * below(2) };
	const struct varwatch_attr attr = { .name = "short" };
	const struct label_head label = { .id = id };
	const size_t len = below(10) ? 20 : 5000;
	char *text = memset(xcalloc(len + 3, 1), 'x', len);

	ADD(f, SECTION_LABEL, label, text, len + 2);
	for (size_t i = below(3) ? 0 : below(100); i; i--)
		ADD(f, SECTION_ENUMERATOR, (struct enumerator_head){}, "NAME", 5);
	ADD(f, VARWATCH_SECTION_WATCH, attr, NULL, 0);
	ADD(f, VARWATCH_SECTION_HIT, hit, noise, below(600) * hit.sample_size);
	free(text);
}

static void add_random_task(FILE *f, int32_t tid)
{
	const bool target = tid == PID || below(3);
	const struct varwatch_task task = {
		.pid = target ? PID : tid, .tid = tid, .state = 1 + below(4),
		.flags = target ? VARWATCH_TASK_TARGET : 0,
	};
	const struct varwatch_memory memory = { .cut = VARWATCH_CUT_NONE };

	ADD(f, VARWATCH_SECTION_TASK, task, NULL, 0);
	ADD(f, VARWATCH_SECTION_USER_REGS, (struct varwatch_regs){}, noise, 168);
	ADD(f, VARWATCH_SECTION_USER_STACK, memory, noise, below(sizeof(noise)));
}

static struct varwatch_record *random_record(void)
{
	const struct varwatch_system system = { .omitted_tasks = 3 };
	struct builder builder;

	begin_record(&builder, &(struct varwatch_record){
		.type = VARWATCH_RECORD_TRIGGER, .head_size = sizeof(struct varwatch_record),
		.pid = PID });
	for (size_t i = 1 + below(below(4) ? 2 : 40); i; i--)
		add_random_hit(builder.f, i);
	ADD(builder.f, VARWATCH_SECTION_SYSTEM, system, NULL, 0);
	for (size_t i = 1 + below(60); i--;)
		add_random_task(builder.f, PID + i);
	for (size_t i = below(40); i; i--)
		ADD(builder.f, VARWATCH_SECTION_MAPPING, (struct varwatch_mapping){ .pid = PID },
		    "/lib/x", 7);
	return end_record(&builder);
}

static void expect_newest_samples(const struct event *whole, const struct event *part)
{
	size_t missing = 0;

	for (const struct hit *hit = part->hits; hit < part->hits + part->nr_hits; hit++) {
		const struct hit *source = &whole->hits[whole->nr_hits - hit->head.id];
		const size_t skip = source->nr_history - hit->nr_history;

		EXPECT(!memcmp(hit->history, source->history + skip,
			       hit->nr_history * sizeof(*hit->history)));
		missing += skip;
	}
	EXPECT(part->trimmed.samples == missing);
}

static void expect_innermost_bytes(const struct event *whole, const struct event *part)
{
	const struct task *last = &whole->tasks[whole->nr_tasks - 1];

	for (const struct task *task = part->tasks; task < part->tasks + part->nr_tasks; task++) {
		const struct task *source = last - (task->head.tid - PID);

		EXPECT(task->user_regs && !memcmp(task->inner.bytes, noise, task->inner.size));
		EXPECT(task->inner.cut == (task->inner.size < source->inner.size ?
					    VARWATCH_CUT_ROOM : VARWATCH_CUT_NONE));
	}
}

static size_t count_threads(const struct event *event)
{
	size_t count = 0;

	for (size_t i = 0; i < event->nr_tasks; i++)
		count += event->tasks[i].head.pid == PID;
	return count;
}

static void expect_sound_trim(const struct varwatch_record *record, size_t size)
{
	struct varwatch_record *trimmed = trim_record(record, size);
	struct event whole, part;

	if (!EXPECT(trimmed && trimmed->size <= size))
		return;
	EXPECT(event_decode(&whole, record, record->size, HOST_BIG_ENDIAN));
	EXPECT(event_decode(&part, trimmed, trimmed->size, HOST_BIG_ENDIAN));
	EXPECT(part.nr_hits && part.nr_hits == count_hits(trimmed));
	EXPECT(part.nr_hits + part.trimmed.hits == whole.nr_hits);
	EXPECT(part.nr_tasks + part.system.omitted_tasks == whole.nr_tasks + 3);
	EXPECT(part.nr_mappings + part.system.omitted_details == whole.nr_mappings);
	EXPECT(part.is_trimmed == (size < record->size));
	expect_newest_samples(&whole, &part);
	expect_innermost_bytes(&whole, &part);
	/* With room for every watch, then for every thread, none gives way to anything else. */
	if (whole.nr_hits == 1 && size >= 2560 && strlen(whole.hits->label.name) < 100)
		EXPECT(count_threads(&part));
	if (size > 6000 * whole.nr_hits)
		EXPECT(part.nr_hits == whole.nr_hits);
	if (size > 6000 * whole.nr_hits + 5000 * count_threads(&whole))
		EXPECT(count_threads(&part) == count_threads(&whole));
	event_free(&whole);
	event_free(&part);
	free(trimmed);
}

static void a_trimmed_record_fits_keeps_a_watch_and_counts_the_rest(void)
{
	for (int i = 0; i < ROUNDS && !tap_failed; i++) {
		struct varwatch_record *record = random_record();

		expect_sound_trim(record, TRIM_MIN_SIZE);
		expect_sound_trim(record, TRIM_MIN_SIZE + below(8192));
		expect_sound_trim(record, TRIM_MIN_SIZE + below(record->size));
		free(record);
	}
}

int main(void)
{
	srandom(1);
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = 1 + below(254);
	RUN(any_size_from_the_first_is_valid_and_the_rest_is_zero);
	RUN(numbers_are_swapped_and_text_is_not);
	RUN(a_trimmed_record_fits_keeps_a_watch_and_counts_the_rest);
	return tap_finish();
}
