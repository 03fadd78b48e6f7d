// SPDX-License-Identifier: GPL-2.0
/* No byte of a name can pass for a separator, an escape or a control, wherever it is shown. */
#include "depth.h"

static volatile int32_t depth;

/* Every separator in use, a backslash, a newline, DEL, and the one-byte form of ESC [ */
#define NAME	"a ,()\\\n\177\233"

TEST(a_watchs_name_is_escaped_in_its_row_and_its_report)
{
	struct varwatch_attr *attr = WATCH(depth, EQ, 0);

	strcpy(attr->name, NAME);
	add(NULL, attr);
	CHECK_EQ(find_rows(getpid(), "a\\040,()\\134\\012\\177\\233", NULL), 1);
	CHECK_HAS(await_report(format("process: %d\n", getpid())),
		  "  name: a \\054()\\134\\012\\177\\233, threshold: ");
}

TEST(a_threads_name_is_escaped_in_a_report)
{
	OK(prctl(PR_SET_NAME, NAME));
	add(NULL, WATCH(depth, EQ, 0));
	CHECK_HAS(await_report(format("process: %d\n", getpid())),
		  format("task: name a \\054()\\134\\012\\177\\233, pid %d,", getpid()));
}

TEST(a_threads_name_is_escaped_in_proc_stackmon)
{
	struct stack_row row;

	CHECK(find_stack_row(start_named(NAME, idle), &row));
	CHECK_STR(row.rest, "a ,()\\134\\012\\177\\233");
}

TEST(a_threads_name_is_escaped_in_the_line_for_a_stack_limit)
{
	int log = open_kernel_log();

	become(test_user(0));
	OK(prctl(PR_SET_NAME, NAME));
	OK(try_limit(NULL, 0, 0, 64 * KB));
	dig(128 * KB, NULL);
	/* /dev/kmsg shows a backslash as \x5c. */
	WAIT_FOR(kernel_logged(log, "(a ,\\x5c050\\x5c051\\x5c134\\x5c012\\x5c177\\x5c233) tid:"));
}
