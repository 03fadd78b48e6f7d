// SPDX-License-Identifier: GPL-2.0
/* Each kind of bad request gets its own errno, and harms no watch that exists. */
#include <sys/resource.h>

#include "calls.h"

static volatile int32_t depth;
static volatile int32_t limit;
static volatile uint8_t byte;
static volatile uint64_t wide;
static volatile float gain;
static volatile double precise;

/* Refuse @attr, beside a good watch that has to go on. */
#define REFUSED(attr, error) ({						\
	struct session *s = open_session_with(0, 64 * KB, 0);		\
	int good = add(s, WATCH(depth, GT, 0));				\
									\
	CHECK_ERRNO(try_add(s, attr), error);				\
	CHECK_EQ(totals_of(s).watches, 1);				\
	await_samples(s, good, 0);					\
	close_session(s);						\
})

static struct varwatch_attr *at(uint64_t addr)
{
	static struct varwatch_attr attr = { .type = VARWATCH_U32, .op = VARWATCH_GT };

	attr.addr = addr;
	return &attr;
}

TEST(a_wild_address_is_refused)
{
	char *hole = map_private(3 * PAGE) + PAGE;

	OK(munmap(hole, PAGE));
	REFUSED(at(0), EFAULT);
	REFUSED(at(ADDR(hole)), EFAULT);
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_AGAINST, SECOND(*(int32_t *)hole)), EFAULT);
}

TEST(a_kernel_address_is_refused)
{
	REFUSED(at(0xffffffff81000000), EFAULT);
	REFUSED(at(0xffff800000000000), EFAULT);
	REFUSED(at(0xfffffffffffffffc), EFAULT);
	REFUSED(at(0xfffff000), EFAULT);
}

TEST(the_high_bits_of_an_address_are_not_cut_off)
{
	REFUSED(at(ADDR(&depth) + (1ULL << 52)), EFAULT);
	if (sizeof(long) == 4)
		REFUSED(at(ADDR(&depth) + (1ULL << 32)), EFAULT);
}

TEST(a_misaligned_address_is_refused)
{
	char *page = map_private(PAGE);

	REFUSED(WATCH(*(uint16_t *)(page + 1), GT, 0), EDOM);
	REFUSED(WATCH(*(uint32_t *)(page + 2), GT, 0), EDOM);
	REFUSED(WATCH(*(uint64_t *)(page + 4), GT, 0), EDOM);
	REFUSED(WATCH(*(double *)(page + 4), GT, 0), EDOM);
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_DIFF, SECOND(*(int32_t *)(page + 2))),
		EDOM);
}

TEST(an_unreadable_mapping_is_refused)
{
	int32_t *page = map_private(PAGE);

	*page = 1;
	OK(mprotect(page, PAGE, PROT_NONE));
	REFUSED(at(ADDR(page)), EACCES);
}

TEST(an_unknown_type_condition_or_flag_is_refused)
{
	struct varwatch_attr attr = *WATCH(wide, GT, 0);

	attr.type = 0;
	REFUSED(&attr, EINVAL);
	attr.type = VARWATCH_F64 + 1;
	REFUSED(&attr, EINVAL);
	attr.type = VARWATCH_U64;
	attr.op = 0;
	REFUSED(&attr, EINVAL);
	attr.op = VARWATCH_DECREASED + 1;
	REFUSED(&attr, EINVAL);
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_AGAINST << 1), EINVAL);
	REFUSED(WATCH(depth, GT, 0, .flags = 1U << 31), EINVAL);
	REFUSED(WATCH(depth, GT, 0, .signal = 200), EINVAL);
}

TEST(a_bit_field_must_lie_inside_an_integer)
{
	REFUSED(WATCH(byte, GT, 0, .bit_offset = 4, .bit_width = 5), EINVAL);
	REFUSED(WATCH(wide, GT, 0, .bit_offset = 255, .bit_width = 2), EINVAL);
	REFUSED(WATCH(wide, GT, 0, .bit_width = 65), EINVAL);
	REFUSED(WATCH(depth, GT, 0, .bit_offset = 3), EINVAL);
	REFUSED(WATCH(gain, GT, 0, .bit_width = 3), EINVAL);
	REFUSED(WATCH(gain, GT, 0, .mask = 3), EINVAL);
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_AGAINST, SECOND(byte), .bit_width2 = 9),
		EINVAL);
}

TEST(a_second_variable_must_suit_the_first)
{
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_DIFF, SECOND(byte)), EINVAL);
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_AGAINST, SECOND(gain)), EINVAL);
	REFUSED(WATCH(gain, GT, 0, .flags = VARWATCH_F_AGAINST, SECOND(precise)), EINVAL);
	REFUSED(WATCH(depth, INSIDE, 0, .flags = VARWATCH_F_AGAINST, SECOND(limit)), EINVAL);
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_AGAINST | VARWATCH_F_DIFF, SECOND(limit)),
		EINVAL);
	REFUSED(WATCH(depth, GT, 0, .flags = VARWATCH_F_DIFF, .addr2 = ADDR(&limit)), EINVAL);
	REFUSED(WATCH(depth, GT, 0, SECOND(limit)), EINVAL);
}

TEST(a_duration_must_suit_the_condition)
{
	REFUSED(WATCH(depth, UNCHANGED, 0), EINVAL);
	REFUSED(WATCH(depth, INCREASED, 1), EINVAL);
	REFUSED(WATCH(depth, DECREASED, 1), EINVAL);
	REFUSED(WATCH(depth, GT, 0, .flags = EVERY_EDGE, .holdoff_ns = SEC), EINVAL);
	REFUSED(WATCH(depth, CHANGED, 0, .duration_ns = MSEC), EINVAL);
}

TEST(thresholds_must_suit_the_condition)
{
	REFUSED(WATCH(depth, GT, 0, .upper = 1), EINVAL);
	REFUSED(WATCH(gain, GT, f64_bits(1.5)), EINVAL);
	REFUSED(WATCH(depth, INCREASED, 0, .duration_ns = SEC), EINVAL);
	REFUSED(WATCH(depth, DECREASED, -1, .duration_ns = SEC), EINVAL);
}

TEST(times_and_history_have_a_stated_maximum)
{
	add(NULL, WATCH(depth, GT, 0, .interval_ns = VARWATCH_MAX_TIME_NS,
			.holdoff_ns = VARWATCH_MAX_TIME_NS, .duration_ns = VARWATCH_MAX_TIME_NS,
			.history = VARWATCH_MAX_HISTORY));
	REFUSED(WATCH(depth, GT, 0, .interval_ns = VARWATCH_MAX_TIME_NS + 1), ERANGE);
	REFUSED(WATCH(depth, GT, 0, .holdoff_ns = VARWATCH_MAX_TIME_NS + 1), ERANGE);
	REFUSED(WATCH(depth, GT, 0, .duration_ns = UINT64_MAX), ERANGE);
	REFUSED(WATCH(depth, GT, 0, .history = VARWATCH_MAX_HISTORY + 1), ERANGE);
}

TEST(a_name_needs_its_nul)
{
	struct varwatch_attr attr = *WATCH(depth, GT, 0);

	memset(attr.name, 'x', sizeof(attr.name));
	REFUSED(&attr, ENAMETOOLONG);
	attr.name[sizeof(attr.name) - 1] = 0;
	add(NULL, &attr);
	CHECK_EQ(find_rows(getpid(), attr.name, NULL), 1);
}

static void check_no_such_process(pid_t pid)
{
	struct session *s = open_session();
	struct varwatch_stack stack;

	CHECK_ERRNO(try_add(s, WATCH(depth, GT, 0, .pid = pid)), ESRCH);
	CHECK_ERRNO(try_snapshot(s, pid), ESRCH);
	CHECK_ERRNO(try_follow(s, pid, VARWATCH_FOLLOW_THREADS, 0), ESRCH);
	CHECK_ERRNO(try_limit(s, pid, 0, MB), ESRCH);
	CHECK_ERRNO(try_stack_info(pid, &stack), ESRCH);
}

TEST(a_dead_process_is_refused)
{
	pid_t pid = spawn(idle);
	siginfo_t info;

	OK(kill(pid, SIGKILL));
	OK(waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
	check_no_such_process(pid);
	wait_status(pid);
	check_no_such_process(pid);
}

TEST(a_kernel_thread_is_refused)
{
	CHECK_STR(read_text("/proc/2/comm"), "kthreadd\n");
	check_no_such_process(2);
}

TEST(a_thread_must_belong_to_the_target)
{
	pid_t stranger = spawn(idle);

	REFUSED(WATCH(depth, GT, 0, .tid = stranger), ESRCH);
}

TEST(a_struct_may_be_longer_if_its_tail_is_zero)
{
	struct {
		struct varwatch_attr attr;
		uint64_t future;
	} longer = { *WATCH(depth, GT, 0), 0 };

	OK(try_struct(VARWATCH_ADD, &longer, NULL));
	longer.future = 1;
	CHECK_ERRNO(try_struct(VARWATCH_ADD, &longer, NULL), E2BIG);
	CHECK_ERRNO(try_call(VARWATCH_ADD, ADDR(&longer), -1UL, NULL), E2BIG);
}

TEST(a_struct_of_its_first_size_works_and_nothing_behind_it_is_touched)
{
	struct varwatch_attr attr = *WATCH(depth, GT, 0, .nr_pointers = 99);
	struct varwatch_totals totals = { .lost_triggers = 77 };

	OK(try_call(VARWATCH_ADD, ADDR(&attr), VARWATCH_ATTR_SIZE_VER0, NULL));
	OK(try_call(VARWATCH_TOTALS, ADDR(&totals), VARWATCH_TOTALS_SIZE_VER0, NULL));
	CHECK_EQ(totals.watches, 1);
	CHECK_EQ(totals.lost_triggers, 77);
}

TEST(samples_are_stored_at_the_callers_stride)
{
	struct {
		struct varwatch_sample sample;
		uint64_t future;
	} longer[3] = { [0 ... 2].future = 1 };
	struct varwatch_status status = {
		.history = ADDR(longer), .nr_history = 2, .sample_size = sizeof(*longer),
	};
	int id;

	depth = -3;
	id = add(NULL, WATCH(depth, GT, 0, .history = 4));
	await_samples(NULL, id, 2);
	OK(try_status(NULL, id, &status));
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(longer[i].sample.value, -3);
		CHECK_EQ(longer[i].future, 0);
	}
	CHECK_EQ(longer[2].future, 1);
}

static const struct {
	int op;
	size_t size;
} struct_ops[] = {
	{ VARWATCH_OPEN, VARWATCH_SESSION_ATTR_SIZE_VER0 },
	{ VARWATCH_ADD, VARWATCH_ATTR_SIZE_VER0 },
	{ VARWATCH_STATUS, VARWATCH_STATUS_SIZE_VER0 },
	{ VARWATCH_TOTALS, VARWATCH_TOTALS_SIZE_VER0 },
	{ VARWATCH_FOLLOW, VARWATCH_FOLLOW_SIZE_VER0 },
	{ VARWATCH_STACK_INFO, VARWATCH_STACK_SIZE_VER0 },
	{ VARWATCH_STACK_LIMIT, VARWATCH_STACK_LIMIT_SIZE_VER0 },
	{ VARWATCH_TIMELINE, VARWATCH_TIMELINE_SIZE_VER0 },
	{ VARWATCH_TIMELINE_READ, VARWATCH_TIMELINE_READ_SIZE_VER0 },
};

TEST(a_short_struct_or_a_bad_pointer_is_refused_by_every_operation)
{
	struct session *session = open_session();
	char *page = map_private(2 * PAGE);

	OK(mprotect(page + PAGE, PAGE, PROT_NONE));
	for (size_t i = 0; i < ARRAY_SIZE(struct_ops); i++) {
		int op = struct_ops[i].op;
		size_t size = struct_ops[i].size;
		bool sessionless = op == VARWATCH_OPEN || op == VARWATCH_STACK_INFO;
		struct session *s = sessionless ? NULL : session;

		CHECK_ERRNO(try_call(op, ADDR(page), 0, s), EINVAL);
		CHECK_ERRNO(try_call(op, ADDR(page), size - 8, s), EINVAL);
		CHECK_ERRNO(try_call(op, 0, size, s), EFAULT);
		CHECK_ERRNO(try_call(op, ADDR(page + PAGE - 8), size, s), EFAULT);
	}
}

TEST(a_result_that_cannot_be_stored_is_an_error)
{
	struct varwatch_status *status = map_private(PAGE), bad_history = { .history = 8 };
	int id = add(NULL, WATCH(depth, GT, 0, .history = 4));

	await_samples(NULL, id, 1);
	bad_history.nr_history = 4;
	CHECK_ERRNO(try_status(NULL, id, &bad_history), EFAULT);
	status->id = id;
	OK(mprotect(status, PAGE, PROT_READ));
	CHECK_ERRNO(try_struct(VARWATCH_STATUS, status, NULL), EFAULT);
}

TEST(an_unknown_operation_or_a_stray_size_is_refused)
{
	CHECK_ERRNO(try_call(VARWATCH_TIMELINE_READ + 1, 0, 0, NULL), EINVAL);
	CHECK_ERRNO(try_call(-1UL, 0, 0, NULL), EINVAL);
	CHECK_ERRNO(try_call(VARWATCH_REMOVE_ALL, 0, 8, NULL), EINVAL);
	CHECK_ERRNO(try_call(VARWATCH_REMOVE, 1, 8, NULL), EINVAL);
}

TEST(an_unknown_id_is_refused)
{
	struct session *s = open_session(), *other = open_session();
	struct varwatch_status status = {};
	int id = add(s, WATCH(depth, GT, 0));

	CHECK_ERRNO(try_remove(s, id + 1), ENOENT);
	CHECK_ERRNO(try_remove(s, 0), ENOENT);
	CHECK_ERRNO(try_remove(other, id), ENOENT);
	CHECK_ERRNO(try_status(other, id, &status), ENOENT);
	CHECK_ERRNO(try_status(NULL, id, &status), ENOENT);
	CHECK_ERRNO(try_release(s, getpid()), ENOENT);
	status.sample_size = VARWATCH_SAMPLE_SIZE_VER0 - 1;
	CHECK_ERRNO(try_status(s, id, &status), EINVAL);
}

TEST(a_descriptor_that_is_no_session_is_refused)
{
	struct session file = { .fd = OK(open("/dev/null", O_RDONLY)) }, closed = { .fd = 999 };
	struct varwatch_session_attr attr = {};

	CHECK_ERRNO(try_add(&file, WATCH(depth, GT, 0)), EBADF);
	CHECK_ERRNO(try_add(&closed, WATCH(depth, GT, 0)), EBADF);
	CHECK_ERRNO(try_snapshot(NULL, 0), EBADF);
	CHECK_ERRNO(try_follow(NULL, 0, VARWATCH_FOLLOW_THREADS, 0), EBADF);
	CHECK_ERRNO(try_struct(VARWATCH_OPEN, &attr, open_session()), EBADF);
}

#define TRY_OPEN(...)	\
	try_struct(VARWATCH_OPEN, (&(struct varwatch_session_attr) { __VA_ARGS__ }), NULL)

TEST(bad_session_attributes_are_refused)
{
	CHECK_ERRNO(TRY_OPEN(.flags = VARWATCH_S_CAUSES << 1), EINVAL);
	CHECK_ERRNO(TRY_OPEN(.reserved = 1), EINVAL);
	CHECK_ERRNO(TRY_OPEN(.buffer_bytes = VARWATCH_MIN_BUFFER - 1), ERANGE);
	CHECK_ERRNO(TRY_OPEN(.buffer_bytes = VARWATCH_MAX_BUFFER + 1), ERANGE);
	CHECK_ERRNO(TRY_OPEN(.user_stack_bytes = VARWATCH_MAX_USER_STACK + 1), ERANGE);
	OK(TRY_OPEN(.buffer_bytes = VARWATCH_MIN_BUFFER + 1,
		    .user_stack_bytes = VARWATCH_MAX_USER_STACK));
}

TEST(bad_subscriptions_and_limits_are_refused)
{
	struct varwatch_stack stack = { .reserved = 1 };
	struct session *s = open_session();

	CHECK_ERRNO(try_follow(s, 0, 1U << 31, 0), EINVAL);
	CHECK_ERRNO(try_follow(s, 0, VARWATCH_FOLLOW_HOLD, 0), EINVAL);
	CHECK_ERRNO(try_follow(s, 0, VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD,
			       VARWATCH_MAX_TIME_NS + 1), ERANGE);
	CHECK_ERRNO(try_limit(s, 0, VARWATCH_LIMIT_TRAP << 1, MB), EINVAL);
	CHECK_ERRNO(try_limit(s, 0, 0, 1ULL << 32), ERANGE);
	CHECK_ERRNO(try_struct(VARWATCH_STACK_INFO, &stack, NULL), EINVAL);
	CHECK(!poll_record(s, 0));
}

TEST(a_session_is_refused_when_no_descriptor_is_free)
{
	become(test_user(0));
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit) {}));
	/* More than the quota would hold, if the refused ones stayed charged. */
	for (int i = 0; i < 15; i++)
		CHECK_ERRNO(TRY_OPEN(), EMFILE);
}
