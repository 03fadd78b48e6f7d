// SPDX-License-Identifier: GPL-2.0
/*
 * A seeded random caller. Several threads make valid and invalid calls on the
 * same sessions and targets, while those are closed, remapped, exec and exit.
 * SOAK_SECONDS in the environment says for how long.
 */
#include "depth.h"
#include "model.h"

#define NR_SESSIONS	4
#define NR_TARGETS	3
#define NR_PAGES	4
#define FIRST_FD	100

static char *arena;
static volatile pid_t targets[NR_TARGETS];
static volatile struct {
	unsigned long worked[VARWATCH_TIMELINE_READ + 1], calls, refused, records;
} *tally;

static bool one_in(unsigned int n)
{
	return !random_below(n);
}

static uint64_t pick(uint64_t usual)
{
	return one_in(40) ? random_raw(VARWATCH_U64) : usual;
}

/* Only this test's own processes, since a watch can signal its target. */
static pid_t pick_pid(void)
{
	return one_in(3) ? -one_in(10) : targets[random_below(NR_TARGETS)];
}

static uint64_t pick_address(void)
{
	return pick(ADDR(arena) + random_below(NR_PAGES) * PAGE + 8 * random_below(4));
}

static int pick_session(void)
{
	return one_in(5) ? one_in(5) : FIRST_FD + random_below(NR_SESSIONS);
}

static long call_in(int session, unsigned int op, unsigned long arg, size_t size)
{
	static const int known[] = {
		EFAULT, EDOM, EINVAL, E2BIG, ENAMETOOLONG, ERANGE, EACCES, ENODEV, ESRCH, EPERM,
		EDQUOT, ENOSPC, ENOENT, EBADF, EOPNOTSUPP, EBUSY, EINTR, ENOMEM, EMSGSIZE,
	};
	long result;

	if (size && one_in(30))
		arg = one_in(2) ? 0 : -PAGE;
	/* Never longer, which would let the kernel store past the struct. */
	if (one_in(30))
		size = size ? random_below(size) : 8;
	result = try_call(op, arg, size, &(struct session) { .fd = session });
	tally->calls++;
	if (result >= 0) {
		CHECK_LE(op, VARWATCH_TIMELINE_READ);
		tally->worked[op]++;
		return result;
	}
	tally->refused++;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (errno == known[i])
			return -1;
	FAIL("operation %u failed with an undocumented error: %m", op);
}

#define CALL(op, arg)	call_in(pick_session(), op, ADDR(&(arg)), sizeof(arg))

static void random_open(void)
{
	struct varwatch_session_attr attr = {
		.flags = pick(random_below(16)) | VARWATCH_S_NONBLOCK,
		.buffer_bytes = pick(VARWATCH_MIN_BUFFER << random_below(4)) & ~(127 * MB),
		.user_stack_bytes = pick(random_below(32 * KB)),
	};
	int fd = call_in(0, VARWATCH_OPEN, ADDR(&attr), sizeof(attr));

	/* This closes a session that other threads may be using. */
	if (fd > 0) {
		dup3(fd, FIRST_FD + random_below(NR_SESSIONS), O_CLOEXEC);
		close(fd);
	}
}

static void random_add(void)
{
	struct varwatch_attr attr = random_comparison(true).attr;

	strcpy(attr.name, "random");
	attr.addr = pick_address();
	attr.addr2 = attr.type2 ? pick_address() : 0;
	attr.interval_ns = pick(USEC << random_below(16));
	attr.holdoff_ns = pick(MSEC << random_below(10));
	attr.history = one_in(3) ? random_below(100) : pick(0);
	attr.flags |= random_below(VARWATCH_F_DIFF) & random_below(VARWATCH_F_DIFF);
	if (attr.flags & VARWATCH_F_NO_HOLDOFF)
		attr.holdoff_ns = pick(0);
	if (one_in(4)) {
		attr.op = VARWATCH_GT + random_below(VARWATCH_DECREASED);
		attr.upper = 0;
		attr.duration_ns = pick(attr.op == VARWATCH_CHANGED ? 0 : random_below(20 * MSEC));
	}
	if (one_in(4)) {
		attr.nr_pointers = 1 + random_below(3);
		attr.nr_pointers2 = attr.type2 ? random_below(3) : 0;
		attr.offsets[0] = pick(8 * random_below(4));
	}
	attr.anchor = one_in(4) ? pick_address() : 0;
	attr.anchor2 = one_in(8) ? pick_address() : 0;
	while (one_in(10))
		((char *)&attr)[random_below(sizeof(attr))] = random64();
	attr.pid = pick_pid();
	attr.tid = one_in(6) ? attr.pid ?: gettid() : 0;
	attr.signal = one_in(10) ? SIGURG : 0;
	/* These two would change the state of the machine for later tests. */
	attr.flags &= ~(VARWATCH_F_LOG | VARWATCH_F_STOP_TRACE);
	CALL(VARWATCH_ADD, attr);
}

static void random_query(void)
{
	struct varwatch_sample history[16];
	struct varwatch_status status = {
		.id = pick(random_below(10)), .history = one_in(8) ? 8 : ADDR(history),
		.nr_history = random_below(ARRAY_SIZE(history) + 1),
	};
	struct varwatch_stack stack = { .tid = pick_pid() };
	struct varwatch_totals totals;

	if (!CALL(VARWATCH_STATUS, status))
		CHECK_LE(status.counts.unreadable, status.counts.samples);
	CALL(VARWATCH_TOTALS, totals);
	if (!call_in(0, VARWATCH_STACK_INFO, ADDR(&stack), sizeof(stack)))
		CHECK_LE(stack.current_bytes, stack.peak_bytes);
}

static void random_subscribe(void)
{
	struct varwatch_follow follow = {
		.pid = pick_pid(), .flags = pick(random_below(16)),
		.hold_ns = 1 + random_below(20 * MSEC),
	};
	struct varwatch_stack_limit limit = {
		.pid = pick_pid(), .flags = pick(random_below(2)),
		.bytes = pick(random_below(4) * 20 * KB),
	};

	/* A limit with no session writes to the kernel log. */
	if (one_in(2))
		CALL(VARWATCH_FOLLOW, follow);
	else
		call_in(pick_session() ?: FIRST_FD, VARWATCH_STACK_LIMIT, ADDR(&limit),
			sizeof(limit));
}

static void random_timeline(void)
{
	struct varwatch_timeline timeline = {
		.pid = pick_pid(), .before_ns = pick(random_below(3) * 20 * MSEC),
	};
	struct varwatch_record record[400];
	struct varwatch_timeline_read reading = {
		.pid = timeline.pid, .size = random_below(sizeof(record)), .record = ADDR(record),
	};
	const int session = pick_session();

	call_in(session, VARWATCH_TIMELINE, ADDR(&timeline), sizeof(timeline));
	if (!call_in(session, VARWATCH_TIMELINE_READ, ADDR(&reading), sizeof(reading)))
		CHECK_LE(record->size, reading.size);
}

static void random_number_call(void)
{
	static const int ops[] = {
		VARWATCH_VERSION, VARWATCH_FEATURES, VARWATCH_REMOVE, VARWATCH_REMOVE,
		VARWATCH_REMOVE_ALL, VARWATCH_SNAPSHOT, VARWATCH_RELEASE,
		VARWATCH_TIMELINE_READ + 1,
	};
	int op = ops[random_below(ARRAY_SIZE(ops))];
	unsigned long arg = op == VARWATCH_REMOVE ? pick(random_below(10)) : 0;

	if (op == VARWATCH_SNAPSHOT || (op == VARWATCH_RELEASE && one_in(2)))
		arg = pick_pid();
	call_in(pick_session(), op, arg, 0);
}

static void random_read(void)
{
	size_t room = one_in(4) ? random_below(KB) : 512 * KB;
	char *buffer = malloc(room + 1);
	ssize_t len = read(FIRST_FD + random_below(NR_SESSIONS), buffer, room);
	struct session order = {};

	if (len < 0 && errno != EAGAIN && errno != EMSGSIZE && errno != EBADF && errno != EINTR)
		FAIL("read: %m");
	for (ssize_t at = 0; at < len; at += ((struct varwatch_record *)(buffer + at))->size) {
		struct varwatch_record *record = (struct varwatch_record *)(buffer + at);

		CHECK_BETWEEN(record->size, sizeof(*record), len - at);
		order.next_seq = order.next_seq ?: record->seq;
		check_record(&order, record);
		tally->records++;
	}
	free(buffer);
	if (one_in(20))
		free(read_text(one_in(2) ? "/proc/varwatch" : "/proc/stackmon"));
}

static void *dig_a_little(void *unused)
{
	dig(8 * KB + random_below(64 * KB), NULL);
	return NULL;
}

static void run_thread(void)
{
	pthread_t thread;

	/* This fails while another thread is in exec. */
	if (!pthread_create(&thread, NULL, dig_a_little, NULL))
		join(thread);
}

/* The arena stays mapped and writable, but its pages come and go. */
static void disturb_memory(void)
{
	char *page = arena + random_below(NR_PAGES) * PAGE;

	if (one_in(6))
		map_at(page, PAGE);
	else if (one_in(6))
		OK(madvise(page, PAGE, MADV_DONTNEED));
	else if (one_in(6))
		run_thread();
	else if (one_in(3))
		((volatile uintptr_t *)page)[random_below(4)] = pick_address();
	else
		((volatile uint64_t *)page)[random_below(4)] = random_raw(VARWATCH_U64);
}

static void *call_at_random(void *unused)
{
	static void (*const actions[])(void) = {
		random_add, random_add, random_add, random_query, random_subscribe, random_timeline,
		random_number_call, random_number_call, random_read, random_read, disturb_memory,
	};

	for (;;) {
		if (one_in(25))
			random_open();
		actions[random_below(ARRAY_SIZE(actions))]();
	}
	return NULL;
}

static void be_target(void)
{
	for (int i = random_below(300); i; i--) {
		disturb_memory();
		usleep(1000);
	}
	if (one_in(4))
		prctl(PR_SET_DUMPABLE, 0);
	if (one_in(2))
		exec_role(NULL, "quitter");
}

static void ignore(int signal)
{
}

/* Lives for some hundred calls, and ends while its threads are still calling. */
static void be_caller(void)
{
	unsigned long end = tally->calls + 300 + random_below(1000);

	arena = map_private(NR_PAGES * PAGE);
	signal(SIGTRAP, ignore);
	for (int i = 0; i < 2 * NR_SESSIONS; i++)
		random_open();
	for (int i = 0; i < NR_TARGETS; i++)
		targets[i] = spawn(be_target);
	for (int i = 0; i < 3; i++)
		start_thread(call_at_random, NULL);
	while (tally->calls < end) {
		int i = random_below(NR_TARGETS);

		if (one_in(10))
			kill(targets[i], SIGKILL);
		if (waitpid(targets[i], NULL, WNOHANG))
			targets[i] = spawn(be_target);
		usleep(20000);
	}
	for (int i = 0; i < NR_TARGETS; i++)
		kill(targets[i], SIGKILL);
	if (one_in(2))
		exec_role(NULL, "quitter");
}

static bool every_operation_has_worked(void)
{
	for (size_t op = 0; op < ARRAY_SIZE(tally->worked); op++)
		if (!tally->worked[op])
			return false;
	return tally->refused && tally->records;
}

TEST(random_calls_give_known_errors_and_whole_records_and_disturb_no_bystander)
{
	static volatile int32_t beat;
	uint64_t duration = atoi(getenv("SOAK_SECONDS") ?: "8") * SEC, end = now() + duration;
	struct session *s = open_session();
	int id = add(s, WATCH(beat, CHANGED, 0, .flags = EVERY_EDGE));

	allow_time(duration);
	tally = map_shared(PAGE);
	await_samples(s, id, 1);
	while (now() < end || !every_operation_has_worked()) {
		int status;

		status = wait_status(beat % 2 ? spawn_as(0, be_caller) : spawn(be_caller));
		/* Across exec, a stack limit may trap with no handler. */
		CHECK(!status || WTERMSIG(status) == SIGTRAP);
		beat++;
		CHECK_EQ(EXPECT_HIT(s, id)->value, beat);
	}
	note("%d callers added %lu watches, read %lu records and were refused %lu times", beat,
	     tally->worked[VARWATCH_ADD], tally->records, tally->refused);

	/* All that they had is given back. */
	tune(SYSCTL("max_watches"), "2");
	tune(SYSCTL("max_intervals"), "2");
	WAIT_FOR(try_add(s, WATCH(beat, LT, 0, .interval_ns = 77 * MSEC)) > 0);
}
