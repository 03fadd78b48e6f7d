// SPDX-License-Identifier: GPL-2.0
/* Conditions that are lists of instructions, and what a trigger shows besides. */
#include "calls.h"

static struct varwatch_insn code[VARWATCH_MAX_INSNS + 1];
static unsigned int length;
static struct session *s;
static int id;

static uint8_t push(struct varwatch_insn insn)
{
	code[length] = insn;
	return length++;
}

#define INSN(name, ...)	push((struct varwatch_insn){ .op = VARWATCH_##name, __VA_ARGS__ })
#define VARIABLE(var)	INSN(I_VARIABLE, .type = TYPE_CODE(typeof(var)), .arg = ADDR(&(var)))
#define POINTER_TYPE	(sizeof(void *) == 4 ? VARWATCH_U32 : VARWATCH_U64)
#define POINTER(var)	INSN(I_VARIABLE, .type = POINTER_TYPE, .arg = ADDR(&(var)))

static uint8_t number(int64_t value)
{
	return INSN(I_CONST, .type = VARWATCH_S64, .arg = value);
}

static uint8_t apply(uint8_t op, uint8_t a, uint8_t b)
{
	return push((struct varwatch_insn){ op, VARWATCH_S64, .a = a, .b = b });
}

static uint8_t load(uint8_t pointer)
{
	return INSN(I_LOAD, .type = VARWATCH_S32, .a = pointer);
}

static uint8_t exceeds(uint8_t a, int64_t limit)
{
	return apply(VARWATCH_GT, a, number(limit));
}

static struct varwatch_attr *program(uint8_t value, uint32_t flags)
{
	static struct varwatch_attr attr;

	attr = (struct varwatch_attr){
		.name = "program", .op = VARWATCH_PROGRAM, .type = code[value].type,
		.flags = flags | EVERY_EDGE, .insns = ADDR(code), .nr_insns = length,
		.value_insn = value,
	};
	return &attr;
}

static void start(const struct varwatch_attr *attr)
{
	s = s ?: open_session_with(VARWATCH_S_NO_USER_STACKS, 256 * KB, 0);
	id = add(s, attr);
}

static void expect_quiet(void)
{
	const uint64_t before = counts_of(s, id).samples;

	WAIT_FOR(counts_of(s, id).samples > before + 5);
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

static const struct varwatch_value *value_of(struct varwatch_record *record, uint8_t insn)
{
	const struct varwatch_value *value;

	for_each_section(value, record, VALUE)
		if (value->insn == insn)
			return value;
	FAIL("no value for instruction %d", insn);
}

/* Returns false where C leaves it undefined. */
#define IN_C(T, U) ({									\
	const T x = a, y = b;								\
	const bool defined = op < VARWATCH_I_DIV || op > VARWATCH_I_SHR ||		\
		(op >= VARWATCH_I_SHL ? b < 8 * sizeof(T) :				\
		 y && !(sizeof(T) == 8 && (T)-1 < 1 && y == (T)-1 && a == 1ULL << 63));	\
											\
	*result = !defined ? 0 : (T)(							\
		op == VARWATCH_I_ADD ? (U)x + (U)y :					\
		op == VARWATCH_I_SUB ? (U)x - (U)y :					\
		op == VARWATCH_I_MUL ? (U)x * (U)y :					\
		op == VARWATCH_I_DIV ? (y == (T)-1 && (T)-1 < 1 ? -(U)x : (U)(x / y)) :	\
		op == VARWATCH_I_MOD ? (y == (T)-1 && (T)-1 < 1 ? 0 : (U)(x % y)) :	\
		op == VARWATCH_I_SHL ? (U)x << b :					\
		op == VARWATCH_I_SHR ? (U)(x >> b) :					\
		op == VARWATCH_I_AND ? (U)(x & y) :					\
		op == VARWATCH_I_OR ? (U)(x | y) : (U)(x ^ y));				\
	defined;									\
})

static bool in_c(uint8_t op, uint8_t type, uint64_t a, uint64_t b, uint64_t *result)
{
	if (type == VARWATCH_U32)
		return IN_C(uint32_t, uint32_t);
	if (type == VARWATCH_S32)
		return IN_C(int32_t, uint32_t);
	return type == VARWATCH_U64 ? IN_C(uint64_t, uint64_t) : IN_C(int64_t, uint64_t);
}

static uint64_t edgy_number(void)
{
	const uint64_t edges[] = { 0, 32, 64, 1ULL << 31, 1ULL << 32, 1ULL << 63, random64() };

	return edges[random_below(ARRAY_SIZE(edges))] + random_below(3) - 1;
}

TEST(random_arithmetic_agrees_with_c)
{
	static uint64_t x, y;

	s = open_session();
	for (int round = 0; round < 3000; round++) {
		const uint8_t op = VARWATCH_I_ADD + random_below(VARWATCH_I_MIN - VARWATCH_I_ADD);
		const uint8_t type = VARWATCH_U32 + random_below(4);
		struct varwatch_status status;
		uint64_t expected;

		x = edgy_number();
		y = edgy_number();
		length = 0;
		VARIABLE(x);
		VARIABLE(y);
		push((struct varwatch_insn){ op, type, .a = 0, .b = 1 });
		number(0);
		id = add(s, program(2, 0));
		status = status_of(s, id);
		if (in_c(op, type, x, y, &expected) != (status.flags & VARWATCH_STATUS_READABLE) ||
		    (status.flags && status.value != expected))
			FAIL("op %d, type %d: %#llx and %#llx give %#llx", op, type,
			     (unsigned long long)x, (unsigned long long)y,
			     (unsigned long long)status.value);
		OK(try_remove(s, id));
	}
}

TEST(eight_variables_fire_together_and_each_is_reported)
{
	static int32_t levels[8];
	struct varwatch_record *record;
	uint8_t all = exceeds(VARIABLE(levels[0]), 0), reads[8] = {};

	for (int i = 1; i < 8; i++) {
		reads[i] = VARIABLE(levels[i]);
		all = apply(VARWATCH_I_BOTH, all, exceeds(reads[i], i));
	}
	start(program(0, 0));
	for (int i = 0; i < 8; i++) {
		expect_quiet();
		levels[i] = 10 + i;
	}
	record = EXPECT(s, TRIGGER);
	CHECK_EQ(((const struct varwatch_hit *)GET(record, HIT))->value, 10);
	for (int i = 0; i < 8; i++) {
		CHECK_EQ(value_of(record, reads[i])->value, 10 + i);
		CHECK_EQ(value_of(record, reads[i])->addr, ADDR(&levels[i]));
	}
}

TEST(an_unreadable_operand_matters_only_if_the_result_depends_on_it)
{
	static int32_t *missing, other;
	const uint8_t read = load(POINTER(missing)), test = exceeds(read, 0);
	struct varwatch_record *record;

	apply(VARWATCH_I_EITHER, test, VARIABLE(other));
	start(program(read, 0));
	expect_quiet();
	CHECK_GE(counts_of(s, id).unreadable, 5);

	other = 1;
	record = EXPECT(s, TRIGGER);
	CHECK(((const struct varwatch_hit *)GET(record, HIT))->flags & VARWATCH_HIT_NO_VALUE);
	CHECK(!(value_of(record, read)->flags & VARWATCH_VALUE_READABLE));

	other = 0;
	code[length - 1].op = VARWATCH_I_BOTH;
	start(program(read, 0));
	expect_quiet();
	CHECK_EQ(counts_of(s, id).unreadable, 0);
}

TEST(an_index_is_followed_within_its_bounds)
{
	static int32_t table[5] = { 0, 0, 0, 90, 99 }, index;
	const uint8_t within = INSN(I_BOUND, .type = VARWATCH_S64, .a = VARIABLE(index), .arg = 4);
	const uint8_t base = INSN(I_ADDRESS, .type = POINTER_TYPE, .arg = ADDR(table));
	const uint8_t read = load(INSN(I_INDEX, .type = POINTER_TYPE, .a = base, .b = within,
				       .arg = sizeof(*table)));

	exceeds(read, 80);
	start(program(read, 0));
	index = 4;
	expect_quiet();
	index = -1;
	expect_quiet();
	index = 3;
	CHECK_EQ(EXPECT_HIT(s, id)->value, 90);
}

TEST(a_stall_is_timed_while_the_rest_is_false)
{
	static uint32_t beats, running;
	const uint8_t stalled = INSN(UNCHANGED, .type = VARWATCH_U8, .a = VARIABLE(beats),
				     .arg = 100 * MSEC);
	const struct varwatch_hit *hit;
	uint64_t changed;

	apply(VARWATCH_I_BOTH, stalled, VARIABLE(running));
	start(program(0, 0));
	usleep(200000);
	expect_quiet();
	changed = now();
	running = 1;
	hit = EXPECT_HIT(s, id);
	CHECK(hit->flags & VARWATCH_HIT_STALLED);
	CHECK_LE(hit->since_ns, changed - 100 * MSEC);
}

TEST(a_duration_starts_anew_when_its_pointer_moves)
{
	static int32_t objects[2] = { 1, 1 }, *current = objects;
	const uint8_t read = load(POINTER(current));
	uint64_t moved;

	INSN(I_FOR, .type = VARWATCH_U8, .a = read, .arg = 2 * SEC);
	start(program(read, 0));
	usleep(100000);
	moved = now();
	current++;
	CHECK_GE(EXPECT_HIT(s, id)->since_ns, moved - 20 * MSEC);
}

TEST(a_null_pointer_that_does_not_matter_holds_up_no_duration)
{
	static int32_t *missing;
	const uint8_t pointer = POINTER(missing), is_null = apply(VARWATCH_EQ, pointer, number(0));

	INSN(I_FOR, .type = VARWATCH_U8, .a = apply(VARWATCH_I_EITHER, is_null, load(pointer)),
	     .arg = 50 * MSEC);
	start(program(pointer, 0));
	CHECK_EQ(EXPECT_HIT(s, id)->value, 0);
}

static volatile uint32_t head, tail, spare;

/* With a CPU to itself it can outrun every look, so it also rests now and then. */
static void advance(void)
{
	for (;;) {
		head++;
		tail++;
		for (volatile int i = 0; i < 50; i++)
			;
		if (head % 100000 == 0)
			usleep(5000);
	}
}

TEST(operands_are_values_that_were_there_together)
{
	const uint8_t first = VARIABLE(tail);
	uint8_t fill;

	for (int i = 0; i < 8; i++)
		VARIABLE(spare);
	fill = INSN(I_SUB, .type = VARWATCH_U32, .a = VARIABLE(head), .b = first);
	exceeds(fill, 1);
	start_named("producer", advance);
	start(program(fill, 0));
	WAIT_FOR(counts_of(s, id).samples > 1000);
	await_samples(s, id, 10);
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

TEST(a_plain_watch_shows_numbers_and_bytes_from_a_page_that_is_new)
{
	static int32_t depth, state = 3;
	static char *name;
	const uint8_t read = VARIABLE(state);
	const uint8_t copy = INSN(I_BYTES, .type = VARWATCH_U8, .a = POINTER(name), .size = 100);
	char *pages = map_private(3 * PAGE), *text = pages + 2 * PAGE - 6;
	struct varwatch_record *record;

	OK(munmap(pages + 2 * PAGE, PAGE));
	strcpy(text, "hello");
	start(WATCH(depth, GT, 0, .show = ADDR(code), .nr_show = length));
	expect_quiet();
	name = text;
	__atomic_store_n(&depth, 1, __ATOMIC_RELEASE);

	record = EXPECT(s, TRIGGER);
	CHECK_EQ(value_of(record, read)->value, 3);
	CHECK_EQ(value_of(record, read)->flags, VARWATCH_VALUE_READABLE | VARWATCH_VALUE_SHOWN);
	CHECK_EQ(tail_size(value_of(record, copy)), 6);
	CHECK_STR(tail_of(value_of(record, copy)), "hello");
}

TEST(exact_mode_tests_after_a_store_to_any_operand)
{
	static volatile int32_t a, b, c, more[2];
	const uint8_t first = VARIABLE(a), sum = apply(VARWATCH_I_ADD, first, VARIABLE(b));
	const uint8_t total = apply(VARWATCH_I_ADD, sum, VARIABLE(c));
	const struct varwatch_hit *hit;

	exceeds(total, 10);
	if (!(try_call(VARWATCH_FEATURES, 0, 0, NULL) & VARWATCH_HAS_EXACT)) {
		CHECK_ERRNO(try_add(NULL, program(total, VARWATCH_F_EXACT)), EOPNOTSUPP);
		return;
	}
	start(program(total, VARWATCH_F_EXACT));
	a = 4;
	b = 4;
	c = 4;
	c = 0;
	hit = EXPECT_HIT(s, id);
	CHECK_EQ(hit->value, 12);
	CHECK_EQ(hit->writer_tid, getpid());
	CHECK_EQ(hit->source, VARWATCH_SOURCE_STORE);

	OK(try_remove(s, id));
	VARIABLE(more[0]);
	VARIABLE(more[1]);
	CHECK_ERRNO(try_add(s, program(total, VARWATCH_F_EXACT)), EBUSY);
}

static volatile int32_t *shared_state;

static void change_state(void)
{
	*shared_state = 7;
}

TEST(exact_mode_finds_a_change_that_another_process_made)
{
	static int32_t up = 1;
	const uint8_t guard = VARIABLE(up);
	const bool is_exact = try_call(VARWATCH_FEATURES, 0, 0, NULL) & VARWATCH_HAS_EXACT;
	uint8_t state;

	shared_state = map_shared(PAGE);
	state = INSN(I_VARIABLE, .type = VARWATCH_S32, .arg = ADDR(shared_state));
	apply(VARWATCH_I_BOTH, guard, INSN(CHANGED, .type = VARWATCH_U8, .a = state));
	start(program(guard, is_exact ? VARWATCH_F_EXACT : 0));
	run_child(change_state);
	CHECK_EQ(EXPECT_HIT(s, id)->writer_tid, 0);
}

TEST(bad_instructions_are_refused)
{
	static int32_t depth;
	static float gain;
	const struct {
		struct varwatch_insn insn;
		int error;
	} cases[] = {
		{ { VARWATCH_I_ADD, VARWATCH_S32, .a = 2 }, EINVAL },
		{ { VARWATCH_I_ADD, VARWATCH_S32, .arg = 1 }, EINVAL },
		{ { VARWATCH_I_ADD, VARWATCH_S32, .b = 1 }, EINVAL },
		{ { VARWATCH_I_MUL, VARWATCH_F32, .a = 1, .b = 1 }, EINVAL },
		{ { VARWATCH_INSIDE, VARWATCH_S32 }, EINVAL },
		{ { VARWATCH_I_FOR + 1, VARWATCH_S32 }, EINVAL },
		{ { VARWATCH_I_CONST, VARWATCH_U8, .bit_width = 9 }, EINVAL },
		{ { VARWATCH_I_BYTES, VARWATCH_U8, .size = 1 }, EINVAL },
		{ { VARWATCH_INCREASED, VARWATCH_U8, .arg = SEC }, EINVAL },
		{ { VARWATCH_I_FOR, VARWATCH_U8, .arg = -1 }, ERANGE },
		{ { VARWATCH_I_VARIABLE, VARWATCH_U8, .arg = 16 }, EFAULT },
		{ { VARWATCH_I_VARIABLE, VARWATCH_U32, .arg = ADDR(&depth) + 1 }, EDOM },
	};

	VARIABLE(depth);
	VARIABLE(gain);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		length = 2;
		push(cases[i].insn);
		CHECK_ERRNO(try_add(NULL, program(0, 0)), cases[i].error);
	}
	for (length = 1; length <= VARWATCH_MAX_READS;)
		VARIABLE(depth);
	CHECK_ERRNO(try_add(NULL, program(0, 0)), ERANGE);
	for (length = 1; length <= VARWATCH_MAX_INSNS;)
		number(0);
	CHECK_ERRNO(try_add(NULL, program(0, 0)), ERANGE);
}

static struct varwatch_insn random_insn(uint64_t *cells)
{
	static const uint8_t types[] = { VARWATCH_U8, VARWATCH_S32, VARWATCH_U64, VARWATCH_F64 };
	const int64_t args[] = { 0, 0, 1, 8, MSEC, ADDR(cells), ADDR(cells + 1), edgy_number() };

	return (struct varwatch_insn){
		.op = random_below(VARWATCH_I_FOR + 2), .type = types[random_below(4)],
		.bit_width = random_below(8) ? 0 : random_below(70),
		.a = random_below(length + 1), .b = random_below(2) ? 0 : random_below(length + 1),
		.flags = !random_below(8), .size = random_below(4) ? 0 : random_below(256),
		.arg = args[random_below(ARRAY_SIZE(args))],
	};
}

/* Each list grows by random instructions for as long as the kernel takes them. */
TEST(whatever_passes_the_check_can_run)
{
	static uint64_t cells[4];
	unsigned int accepted = 0;

	cells[0] = ADDR(cells);
	cells[1] = random64();
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 16 * KB, 0);
	for (int round = 0; round < 12; round++) {
		struct varwatch_attr attr;

		length = 0;
		VARIABLE(cells[0]);
		for (int tries = 0; tries < 500 && length < VARWATCH_MAX_INSNS; tries++) {
			push(random_insn(cells));
			attr = *program(0, VARWATCH_F_REPEAT);
			if (round & 1)
				attr = *WATCH(cells[0], NE, 0, .show = ADDR(code),
					      .nr_show = length, .history = VARWATCH_MAX_HISTORY);
			id = try_add(s, &attr);
			length -= id < 0;
			accepted += id > 0;
			if (id > 0)
				WAIT_FOR(counts_of(s, id).samples);
			if (id > 0)
				OK(try_remove(s, id));
		}
	}
	CHECK_GE(accepted, 100);
	CHECK_GE(totals_of(s).counts.triggers, 10);
}
