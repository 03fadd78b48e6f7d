// SPDX-License-Identifier: GPL-2.0
/* libvarwatch in a real kernel. This file is built as C and as C++. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <varwatch.h>

#include "tap.h"

#ifdef __cplusplus
using std::atomic_short;
#else
#include <stdatomic.h>
#endif

#define DEADLINE_MS	120000
#define MSEC		1000000ULL

static struct varwatch_session *session;
static const struct varwatch_record *record;

static bool await_record(unsigned int type)
{
	while (varwatch_read(session, &record, DEADLINE_MS) > 0)
		if (record->type == type)
			return true;
	return false;
}

static void reopen(const struct varwatch_session_attr *attr)
{
	varwatch_close(session);
	if (!EXPECT(!varwatch_open(&session, attr)))
		exit(1);
}

static bool kernel_has(int feature)
{
	if (!(varwatch_features() & feature))
		tap_skipped = "the kernel was built without it";
	return !tap_skipped;
}

static int add(struct varwatch_attr attr)
{
	return varwatch_add(session, &attr);
}

/* Adds a watch and returns the value that it fires with, or -1. */
static double fires_with(struct varwatch_attr attr)
{
	struct varwatch_hit hit;
	int id;

	reopen(NULL);
	id = add(attr);
	if (id <= 0 || !await_record(VARWATCH_RECORD_TRIGGER) ||
	    !varwatch_find_section(record, VARWATCH_SECTION_HIT, &hit, sizeof(hit)))
		return -1;
	EXPECT(hit.id == (uint32_t)id);
	return varwatch_to_double(attr.type, hit.value);
}

static void the_macros_take_type_and_name_from_the_variable(void)
{
	static struct {
		char c;
		bool b;
		unsigned long ul;
		long long ll[2];
		enum { LOW = -1, HIGH } e;
		double d;
		atomic_short a;
	} v;
	static const volatile uint16_t a_name_that_is_longer_than_the_kernel_keeps = 1;
	int calls = 0;
	struct varwatch_attr attr = VARWATCH_IF(v.ll[1], VARWATCH_LT, --calls);

	EXPECT(!strcmp(attr.name, "v.ll[1]") && attr.addr == (uintptr_t)&v.ll[1]);
	EXPECT(attr.type == VARWATCH_S64 && attr.threshold == -1 && calls == -1);
	EXPECT(VARWATCH_TYPE(v.c) == (CHAR_MIN ? VARWATCH_S8 : VARWATCH_U8));
	EXPECT(VARWATCH_TYPE(v.b) == VARWATCH_U8);
	EXPECT(VARWATCH_TYPE(v.ul) == (sizeof(long) == 8 ? VARWATCH_U64 : VARWATCH_U32));
	EXPECT(VARWATCH_TYPE(v.e) == VARWATCH_S32);
	EXPECT(VARWATCH_TYPE(v.d) == VARWATCH_F64);
	EXPECT(VARWATCH_TYPE(v.a) == VARWATCH_S16);
	attr = VARWATCH_IF_CHANGED(a_name_that_is_longer_than_the_kernel_keeps);
	EXPECT(attr.type == VARWATCH_U16 && strlen(attr.name) == VARWATCH_NAME_LEN - 1);
}

static void each_kind_of_comparison_fires_with_its_value(void)
{
	static uint32_t head = 5, tail = UINT32_MAX - 4;
	static int8_t temp = -3;
	static float gain = 1.75;

	EXPECT(fires_with(VARWATCH_IF(gain, VARWATCH_GT, 1)) == 1.75);
	EXPECT(fires_with(VARWATCH_IF_RANGE(temp, VARWATCH_INSIDE, -5, 5)) == -3);
	EXPECT(fires_with(VARWATCH_IF_AGAINST(temp, VARWATCH_LT, head)) == -3);
	EXPECT(fires_with(VARWATCH_IF_DIFF(head, tail, VARWATCH_EQ, 10)) == 10);
	EXPECT(fires_with(VARWATCH_IF_UNCHANGED(head, 5 * MSEC)) == 5);
}

static void a_change_and_a_rate_fire_once_the_variable_moves(void)
{
	static volatile int drops;
	struct varwatch_totals totals;
	struct varwatch_status status;
	int id;

	reopen(NULL);
	EXPECT(add(VARWATCH_IF_CHANGED(drops)) > 0);
	id = add(VARWATCH_IF_RATE(drops, VARWATCH_INCREASED, 10, 3600000 * MSEC));
	while (EXPECT(!varwatch_get_status(session, id, &status, NULL, 0)) &&
	       status.counts.samples < 2)
		usleep(1000);
	EXPECT(varwatch_read(session, &record, 0) == 0 && !record);
	drops = 10;
	do
		EXPECT(await_record(VARWATCH_RECORD_TRIGGER) &&
		       !varwatch_get_totals(session, &totals));
	while (!tap_failed && totals.counts.triggers < 2);
	EXPECT(!varwatch_remove(session, id) && varwatch_remove(session, id) == -ENOENT);
}

static void a_trigger_carries_its_history(void)
{
	static int level = 9;
	struct varwatch_attr attr = VARWATCH_IF(level, VARWATCH_EQ, 9);
	const struct varwatch_section *hit;
	struct varwatch_sample samples[3];

	attr.history = 2;
	attr.duration_ns = 20 * MSEC;
	if (!EXPECT(fires_with(attr) == 9))
		return;
	hit = varwatch_find_section(record, VARWATCH_SECTION_HIT, NULL, 0);
	for (size_t i = 0; i < 3; i++)
		EXPECT(varwatch_section_sample(hit, i, &samples[i]) == (i < 2));
	EXPECT(samples[0].value == 9 && samples[0].time_ns < samples[1].time_ns);
}

/* The section is as a later kernel might write it. */
static void samples_that_have_grown_are_read_by_their_stride(void)
{
	struct {
		struct varwatch_section section;
		struct varwatch_hit hit;
		struct {
			struct varwatch_sample known;
			uint64_t added;
		} history[2];
	} later;
	struct varwatch_sample sample;

	memset(&later, 0xff, sizeof(later));
	later.section.type = VARWATCH_SECTION_HIT;
	later.section.size = sizeof(later);
	later.section.struct_size = sizeof(later.hit);
	later.hit.sample_size = sizeof(later.history[0]);
	later.history[1].known.value = 7;
	EXPECT(varwatch_section_sample(&later.section, 1, &sample) && sample.value == 7);
	EXPECT(!varwatch_section_sample(&later.section, 2, &sample));
}

static void a_pointer_is_followed_to_its_new_object(void)
{
	static struct connection {
		int fd, backlog;
	} first, second = { 3, 81 }, *volatile conn = &first;
	struct varwatch_attr attr = VARWATCH_IF(conn->backlog, VARWATCH_GT, 50);
	struct varwatch_hit hit;

	attr.addr = (uintptr_t)&conn;
	attr.nr_pointers = 1;
	attr.offsets[0] = offsetof(struct connection, backlog);
	reopen(NULL);
	if (!EXPECT(add(attr) > 0))
		return;
	conn = &second;
	if (EXPECT(await_record(VARWATCH_RECORD_TRIGGER) &&
		   varwatch_find_section(record, VARWATCH_SECTION_HIT, &hit, sizeof(hit))))
		EXPECT(hit.value == 81 && hit.addr == (uintptr_t)&second.backlog);
}

static void a_watch_ends_with_its_anchor(void)
{
	static int variable;
	struct varwatch_attr attr = VARWATCH_IF(variable, VARWATCH_GT, 0);
	void *library = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct varwatch_state state;

	attr.anchor = (uintptr_t)library;
	reopen(NULL);
	if (!EXPECT(add(attr) > 0))
		return;
	munmap(library, 1);
	EXPECT(await_record(VARWATCH_RECORD_WATCH_STATE) &&
	       varwatch_find_section(record, VARWATCH_SECTION_STATE, &state, sizeof(state)) &&
	       state.reason == VARWATCH_END_UNMAPPED);
}

/* Calls with @size bytes of @arg that end where the memory does, so that any more would fault. */
static int call_with_size(int operation, void *arg, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages = (char *)mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *copy = pages + page - size;
	int result;

	mprotect(pages + page, page, PROT_NONE);
	memcpy(copy, arg, size);
	result = varwatch_call(session, operation, (uintptr_t)copy, size);
	memcpy(arg, copy, size);
	munmap(pages, 2 * page);
	return result;
}

static void the_structs_of_an_older_program_are_not_overrun(void)
{
	static int variable;
	struct varwatch_attr attr = VARWATCH_IF(variable, VARWATCH_GT, 0);
	struct varwatch_totals totals;

	reopen(NULL);
	EXPECT(call_with_size(VARWATCH_ADD, &attr, VARWATCH_ATTR_SIZE_VER0) > 0);
	attr.op = VARWATCH_UNCHANGED;
	EXPECT(call_with_size(VARWATCH_ADD, &attr, VARWATCH_ATTR_SIZE_VER0) == -EINVAL);
	EXPECT(strstr(varwatch_error(), "needs a time"));
	memset(&totals, 0, sizeof(totals));
	EXPECT(!call_with_size(VARWATCH_TOTALS, &totals, VARWATCH_TOTALS_SIZE_VER0));
	EXPECT(totals.watches == 1);
}

static void a_newer_program_works_until_it_uses_a_new_field(void)
{
	static int variable;
	struct {
		struct varwatch_attr known;
		uint64_t added;
	} later = { VARWATCH_IF(variable, VARWATCH_GT, 0), 0 };
	struct varwatch_status status;
	struct varwatch_sample sample;
	int id;

	reopen(NULL);
	id = call_with_size(VARWATCH_ADD, &later, sizeof(later));
	EXPECT(id > 0);
	later.added = 1;
	EXPECT(call_with_size(VARWATCH_ADD, &later, sizeof(later)) == -E2BIG);
	EXPECT(strstr(varwatch_error(), "too old"));

	/* Nor do the helpers set a field that the first kernel would refuse. */
	for (size_t i = VARWATCH_ATTR_SIZE_VER0; i < sizeof(later.known); i++)
		EXPECT(!((char *)&later.known)[i]);
	EXPECT(!varwatch_get_status(session, id, &status, &sample, 1) && !status.sample_size);
}

static bool refused(struct varwatch_attr attr, int error, const char *cause)
{
	return add(attr) == -error && strstr(varwatch_error(), cause);
}

static void each_mistake_has_its_errno_and_its_message(void)
{
	static int variable;
	struct varwatch_attr good = VARWATCH_IF(variable, VARWATCH_GT, 0), bad;
	struct varwatch_totals totals;

	reopen(NULL);
	EXPECT(VARWATCH_WATCH(session, variable, VARWATCH_GT, 0) > 0);
	bad = good;
	bad.addr = 16;
	EXPECT(refused(bad, EFAULT, "nothing is mapped"));
	bad = good;
	bad.addr++;
	EXPECT(refused(bad, EDOM, "misaligned"));
	bad = good;
	bad.type = 0;
	EXPECT(refused(bad, EINVAL, "bad type"));
	bad = good;
	bad.op = VARWATCH_UNCHANGED;
	EXPECT(refused(bad, EINVAL, "needs a time"));
	bad = good;
	bad.pid = INT_MAX;
	EXPECT(refused(bad, ESRCH, "no such process"));
	bad = good;
	bad.history = VARWATCH_MAX_HISTORY + 1;
	EXPECT(refused(bad, ERANGE, "4096"));
	bad = good;
	bad.nr_pointers = VARWATCH_MAX_POINTERS + 1;
	EXPECT(refused(bad, EINVAL, "too many pointers"));
	bad.nr_pointers = 1;
	bad.pointer_size = 2;
	EXPECT(refused(bad, EINVAL, "bad pointer_size"));
	EXPECT(varwatch_snapshot(NULL, 0) == -EBADF && strstr(varwatch_error(), "session"));
	EXPECT(!varwatch_get_totals(session, &totals) && totals.watches == 1);
}

static void a_record_larger_than_the_first_buffer_arrives_whole(void)
{
	struct varwatch_session_attr attr = { 0, 0, 256 * 1024, 0 };
	const struct varwatch_section *section = NULL;
	volatile char deep[128 * 1024];
	size_t size = 0, tries = 20;

	for (size_t i = 0; i < sizeof(deep); i += 512)
		deep[i] = 1;
	reopen(&attr);
	/* If this thread is caught before it sleeps in the call, it gives only 32 KiB. */
	do {
		if (!EXPECT(!varwatch_snapshot(session, 0) &&
			    await_record(VARWATCH_RECORD_SNAPSHOT)))
			return;
	} while (record->size < sizeof(deep) && --tries);
	while ((section = varwatch_next_section(record, section)))
		size += (section->size + 7) / 8 * 8;
	EXPECT(record->size > sizeof(deep) && record->head_size + size == record->size);
}

static void *mark(void *flag)
{
	*(volatile int *)flag = 1;
	return NULL;
}

static void a_held_thread_runs_when_it_is_released(void)
{
	struct varwatch_thread start;
	pthread_t thread;
	static int ran;

	if (!kernel_has(VARWATCH_HAS_THREADS))
		return;
	reopen(NULL);
	EXPECT(!varwatch_subscribe(session, 0, VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD,
				   DEADLINE_MS * MSEC));
	pthread_create(&thread, NULL, mark, &ran);
	while (EXPECT(await_record(VARWATCH_RECORD_THREAD_START)) &&
	       varwatch_find_section(record, VARWATCH_SECTION_THREAD, &start, sizeof(start)) &&
	       !(start.flags & VARWATCH_THREAD_HELD))
		;
	EXPECT(!ran && !varwatch_release(session, start.tid));
	pthread_join(thread, NULL);
	EXPECT(ran && await_record(VARWATCH_RECORD_THREAD_EXIT));
}

static __attribute__((__noinline__)) void use_stack(void)
{
	volatile char deep[512 * 1024];

	for (size_t i = sizeof(deep); i; i -= 512)
		deep[i - 1] = 1;
}

static void a_stack_has_a_peak_and_a_limit(void)
{
	struct varwatch_stack stack;

	if (!kernel_has(VARWATCH_HAS_STACK))
		return;
	reopen(NULL);
	EXPECT(!varwatch_limit_stacks(session, 0, 384 * 1024, 0));
	use_stack();
	EXPECT(await_record(VARWATCH_RECORD_STACK_LIMIT));
	EXPECT(!varwatch_get_stack(0, &stack) && stack.tid == getpid());
	EXPECT(stack.peak_bytes >= 508 * 1024 && stack.current_bytes < 64 * 1024);
}

int main(void)
{
	RUN(the_macros_take_type_and_name_from_the_variable);
	RUN(each_kind_of_comparison_fires_with_its_value);
	RUN(a_change_and_a_rate_fire_once_the_variable_moves);
	RUN(a_trigger_carries_its_history);
	RUN(samples_that_have_grown_are_read_by_their_stride);
	RUN(a_pointer_is_followed_to_its_new_object);
	RUN(a_watch_ends_with_its_anchor);
	RUN(the_structs_of_an_older_program_are_not_overrun);
	RUN(a_newer_program_works_until_it_uses_a_new_field);
	RUN(each_mistake_has_its_errno_and_its_message);
	RUN(a_record_larger_than_the_first_buffer_arrives_whole);
	RUN(a_held_thread_runs_when_it_is_released);
	RUN(a_stack_has_a_peak_and_a_limit);
	varwatch_close(session);
	return tap_finish();
}
