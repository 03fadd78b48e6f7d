// SPDX-License-Identifier: GPL-2.0
/* The sampler's inner loops, and the histories that share their times, change no result. */
#include "model.h"

#define BATCH		60
#define STEPS		25
#define VARIABLES	3

static struct session *s;

/* Two watches of one condition. The second shows a value through a pointer, and so has no loop. */
struct twins {
	uint64_t words[2][VARIABLES] __attribute__((__aligned__(64)));	/* on one page */
	void *pointer;
	struct comparison c;
	struct varwatch_insn code[24];
	int id;
};

static uint8_t pointer_type(void)
{
	return sizeof(void *) == 4 ? VARWATCH_U32 : VARWATCH_U64;
}

static void add_twins(struct twins *t)
{
	static void *self = &self;
	const struct varwatch_insn show[] = {
		{ VARWATCH_I_VARIABLE, pointer_type(), .arg = ADDR(&self) },
		{ VARWATCH_I_LOAD, VARWATCH_U8 },
	};
	struct varwatch_attr attr = t->c.attr;

	attr.interval_ns = 20 * MSEC;
	attr.holdoff_ns = 3600 * SEC;
	attr.history = 1;
	t->id = add(s, &attr);
	attr.show = ADDR(show);
	attr.nr_show = ARRAY_SIZE(show);
	add(s, &attr);
}

/* The value of the newest sample in its history */
static uint64_t newest_of(int id, uint64_t *edges)
{
	struct varwatch_sample newest = {};
	struct varwatch_status status = { .history = ADDR(&newest), .nr_history = 1 };

	OK(try_status(s, id, &status));
	*edges = status.counts.triggers + status.counts.suppressed;
	return newest.value;
}

/* Returns the number of edges. */
static uint64_t compare_twins(const struct twins *t)
{
	uint64_t fast_edges, slow_edges;
	const uint64_t fast = newest_of(t->id, &fast_edges);
	const uint64_t slow = newest_of(t->id + 1, &slow_edges);

	if (fast != slow || fast_edges != slow_edges)
		FAIL("%#llx after %d edges, not %#llx after %d: %s", (unsigned long long)fast,
		     (int)fast_edges, (unsigned long long)slow, (int)slow_edges,
		     t->c.attr.insns ? "a program" : describe(&t->c));
	return fast_edges;
}

/* Each step makes one store, so that both twins see the same states. */
static void check_twins(void (*make)(struct twins *t), void (*step)(struct twins *t))
{
	struct twins *batch = map_private(BATCH * sizeof(*batch));
	uint64_t edges = 0;
	int clock;

	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	for (int i = 0; i < BATCH; i++) {
		make(&batch[i]);
		add_twins(&batch[i]);
	}
	clock = batch[BATCH - 1].id + 1;
	for (int n = 0; n < STEPS; n++) {
		const uint64_t before = counts_of(s, clock).samples;

		WAIT_FOR(counts_of(s, clock).samples >= before + 2);
		/* A status makes the next sample slow, so it is not asked for at each step. */
		for (int i = 0; n % 8 == 0 && i < BATCH; i++)
			edges += compare_twins(&batch[i]);
		for (int i = 0; n % 8 && i < BATCH; i++)
			step(&batch[i]);
	}
	CHECK_GE(edges, BATCH);
	close_session(s);
}

/* A wider store than a word could be seen halfway. */
static void store(struct twins *t, int variable, unsigned long word)
{
	volatile unsigned long *at = (void *)&t->words[t->pointer != t->words[0]][variable];

	at[random_below(sizeof(uint64_t) / sizeof(long))] = word;
}

static unsigned long small_or_edgy(void)
{
	const unsigned long each_byte = ~0UL / 255;

	return random_below(4) ? random_below(4) * each_byte : random_raw(VARWATCH_U64);
}

static void step_anywhere(struct twins *t)
{
	if (random_below(8))
		store(t, random_below(VARIABLES), small_or_edgy());
	else
		*(void *volatile *)&t->pointer = t->words[random_below(2)];
}

static int64_t offset_of(int variable, int type)
{
	return 8 * variable + random_below(64 / type_bits(type)) * type_bits(type) / 8;
}

static void make_comparison(struct twins *t)
{
	struct varwatch_attr *attr = &t->c.attr;

	t->pointer = t->words[0];
	t->c = random_comparison(true);
	attr->nr_pointers = random_below(2);
	attr->addr = attr->nr_pointers ? ADDR(&t->pointer) :
					 ADDR(t->words) + offset_of(0, attr->type);
	attr->offsets[0] = attr->nr_pointers ? offset_of(0, attr->type) : 0;
	if (!attr->type2)
		return;

	attr->nr_pointers2 = random_below(2);
	attr->addr2 = attr->nr_pointers2 ? ADDR(&t->pointer) :
					   ADDR(t->words) + offset_of(1, attr->type2);
	attr->offsets2[0] = attr->nr_pointers2 ? offset_of(1, attr->type2) : 0;
}

TEST(pairs_and_pointers_get_the_verdicts_of_a_full_test)
{
	for (int round = 0; round < 3; round++)
		check_twins(make_comparison, step_anywhere);
}

static uint8_t any_integer(void)
{
	return VARWATCH_U8 + random_below(VARWATCH_S64);
}

/* Reads, constants and arithmetic; then comparisons of those; then what joins them */
static void make_program(struct twins *t)
{
	static const uint8_t arithmetic[] = {
		VARWATCH_I_ADD, VARWATCH_I_SUB, VARWATCH_I_MUL, VARWATCH_I_AND, VARWATCH_I_MAX,
	};
	struct varwatch_insn *code = t->code;
	int n = 0, numbers;

	t->pointer = t->words[0];
	code[n++] = (struct varwatch_insn){
		VARWATCH_I_VARIABLE, pointer_type(), .arg = ADDR(&t->pointer)
	};
	for (int i = 0; i < VARIABLES; i++, n++) {
		code[n] = (struct varwatch_insn){ VARWATCH_I_LOAD, any_integer() };
		code[n].arg = offset_of(i, code[n].type);
		if (random_below(2)) {
			code[n].op = VARWATCH_I_VARIABLE;
			code[n].arg += ADDR(t->words);
		}
	}
	for (int i = 0; i < 2; i++)
		code[n++] = (struct varwatch_insn){
			VARWATCH_I_CONST, any_integer(), .arg = small_or_edgy()
		};
	for (int i = random_below(3); i; i--, n++)
		code[n] = (struct varwatch_insn){
			arithmetic[random_below(ARRAY_SIZE(arithmetic))], any_integer(),
			.a = 1 + random_below(n - 1), .b = 1 + random_below(n - 1)
		};

	for (numbers = n; n < numbers + 2; n++)
		code[n] = (struct varwatch_insn){
			VARWATCH_GT + random_below(VARWATCH_NE), VARWATCH_U8,
			.a = 1 + random_below(numbers - 1), .b = 1 + random_below(numbers - 1)
		};
	code[n] = (struct varwatch_insn){
		VARWATCH_I_BOTH + random_below(2), VARWATCH_U8,
		.a = n - 1, .b = random_below(4) ? n - 2 : 1 + (int)random_below(numbers - 1)
	};
	t->c.attr = (struct varwatch_attr){
		.op = VARWATCH_PROGRAM, .insns = ADDR(code), .nr_insns = n + 1,
		.value_insn = 1 + random_below(numbers - 1),
	};
	t->c.attr.type = code[t->c.attr.value_insn].type;
}

TEST(programs_get_the_verdicts_of_a_full_run)
{
	for (int round = 0; round < 3; round++)
		check_twins(make_program, step_anywhere);
}

static volatile int32_t levels[300];

static void check_samples(const struct varwatch_sample *samples, int count, int low, int high)
{
	for (int i = 0; i < count; i++) {
		CHECK_BETWEEN(samples[i].value, i ? samples[i - 1].value : (uint64_t)low, high);
		CHECK_GE(samples[i].time_ns, i ? samples[i - 1].time_ns + 1 : 1);
	}
}

/* Returns how many samples there are. They must never fall, and be from @low to @high. */
static int check_history(int id, int low, int high)
{
	struct varwatch_sample samples[64];
	struct varwatch_status status = { .history = ADDR(samples), .nr_history = 64 };

	OK(try_status(s, id, &status));
	check_samples(samples, status.nr_history, low, high);
	return status.nr_history;
}

/* The snapshot thread gets no CPU for so many sweeps after three watches have fired. */
static void fire_three_and_delay(uint64_t sweeps)
{
	pid_t snapshotter;
	uint64_t goal;

	s = open_session();
	snapshotter = find_kernel_thread("varwatch/snap");
	for (int i = 0; i < 3; i++)
		add(s, WATCH(levels[i], EQ, 1, .history = 64));
	await_samples(s, 3, 65);
	pin_task(snapshotter, 0);
	pin_to(0);
	set_fifo(99);
	for (int i = 0; i < 3; i++) {
		levels[i] = 1;
		while (!counts_of(s, i + 1).triggers)
			;
		levels[i] = 2;
	}
	goal = counts_of(s, 1).samples + sweeps;
	while (counts_of(s, 1).samples < goal)
		;
	for (int id = 1; id <= 3; id++)
		CHECK(reads(s, id, 2));
	unpin_task(snapshotter);

	for (int found = 0; found < 3;) {
		struct varwatch_record *record = EXPECT(s, TRIGGER);
		const struct varwatch_hit *hit;

		for_each_section(hit, record, HIT) {
			const struct varwatch_sample *samples = tail_of(hit);

			CHECK_EQ(tail_size(hit), 64 * sizeof(*samples));
			check_samples(samples, 64, 0, 1);
			CHECK_EQ(samples[62].value, 0);
			CHECK_EQ(samples[63].value, 1);
			CHECK_EQ(samples[63].time_ns, hit->time_ns);
			found++;
		}
	}
	for (int id = 1; id <= 3; id++) {
		check_history(id, 0, 2);
		await_samples(s, id, 65);
		WAIT_FOR(check_history(id, 2, 2) == 64);
	}
}

TEST(triggers_that_wait_together_keep_their_histories)
{
	fire_three_and_delay(80);
}

TEST(and_so_they_do_when_the_shared_times_are_gone)
{
	fire_three_and_delay(300);
}

/* Each step passes a bound of every watch, so that sweeps pause in the middle of their blocks. */
TEST(histories_stay_their_own_while_sweeps_pause_and_watches_go)
{
	const int count = ARRAY_SIZE(levels);

	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	for (int i = 0; i < count; i++) {
		levels[i] = 1000 * i + 1;
		add(s, WATCH(levels[i], CHANGED, 0, .history = 64, .holdoff_ns = 3600 * SEC));
	}
	for (int first = 0; first < 60; first++) {
		for (int i = first; i < count; i++)
			levels[i]++;
		OK(try_remove(s, first + 1));
		for (int i = first + 1; i < count; i += 1 + random_below(20))
			check_history(i + 1, 1000 * i + 1, levels[i]);
		await_samples(s, count, 1);
	}
	await_samples(s, count, 65);
	WAIT_FOR(check_history(count, levels[count - 1], levels[count - 1]) >= 63);
}

TEST(an_unreadable_sweep_leaves_no_sample)
{
	volatile int32_t *var = map_private(PAGE);
	uint64_t before;
	int id;

	s = open_session();
	*var = 7;
	id = add(s, WATCH(*var, LT, 0, .history = 64));
	await_samples(s, id, 3);
	OK(mprotect((void *)var, PAGE, PROT_NONE));
	await_unreadable(s, id);
	before = counts_of(s, id).unreadable;
	WAIT_FOR(counts_of(s, id).unreadable > before + 10);
	CHECK_LE(check_history(id, 7, 7), 54);

	OK(mprotect((void *)var, PAGE, PROT_READ));
	WAIT_FOR(check_history(id, 7, 7) == 64);
}
