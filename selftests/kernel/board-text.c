// SPDX-License-Identifier: GPL-2.0
/* No byte of a name can pass for a separator, an escape or a control, wherever it is shown. */
#include <sys/sendfile.h>

#include "depth.h"

static volatile int32_t depth;

/* Every separator in use, a backslash, a newline, DEL, and a byte beyond ASCII */
#define NAME	"a ,()\\\n\177\351"

TEST(a_watchs_name_is_escaped_in_its_row_and_its_report)
{
	struct varwatch_attr *attr = WATCH(depth, EQ, 0);

	strcpy(attr->name, NAME);
	add(NULL, attr);
	CHECK_EQ(find_rows(getpid(), "a\\040,()\\134\\012\\177\\351", NULL), 1);
	CHECK_HAS(await_report(format("process: %d\n", getpid())),
		  "  name: a \\054()\\134\\012\\177\\351, threshold: ");
}

TEST(a_threads_name_is_escaped_in_a_report)
{
	OK(prctl(PR_SET_NAME, NAME));
	add(NULL, WATCH(depth, EQ, 0));
	CHECK_HAS(await_report(format("process: %d\n", getpid())),
		  format("task: name a \\054()\\134\\012\\177\\351, pid %d,", getpid()));
}

TEST(a_threads_name_is_escaped_in_proc_stackmon)
{
	struct stack_row row;

	CHECK(find_stack_row(start_named(NAME, idle), &row));
	CHECK_STR(row.rest, "a ,()\\134\\012\\177\\351");
}

TEST(a_threads_name_is_escaped_in_the_line_for_a_stack_limit)
{
	int log = open_kernel_log();

	become(test_user(0));
	OK(prctl(PR_SET_NAME, NAME));
	OK(try_limit(NULL, 0, 0, 64 * KB));
	dig(128 * KB, NULL);
	/* /dev/kmsg shows a backslash as \x5c. */
	WAIT_FOR(kernel_logged(log, "(a ,\\x5c050\\x5c051\\x5c134\\x5c012\\x5c177\\x5c351) tid:"));
}

ROLE(logged_spinner)
{
	/* It repeats in case another test has used up the log's rate. */
	add(NULL, WATCH(depth, EQ, 0, .flags = VARWATCH_F_LOG | VARWATCH_F_REPEAT));
	spin();
}

#define PROGRAM	"/tmp/" NAME

static void run_copy_of_self(void)
{
	int self = OK(open("/proc/self/exe", O_RDONLY));
	int copy = OK(open(PROGRAM, O_WRONLY | O_CREAT | O_TRUNC, 0700));

	while (OK(sendfile(copy, self, NULL, MB)))
		;
	close(copy);
	exec_role(PROGRAM, "logged_spinner");
}

TEST(a_programs_file_name_is_escaped_in_the_log)
{
	int log = open_kernel_log();

	spawn(run_copy_of_self);
	WAIT_FOR(kernel_logged(log, "user pc: a \\x5c054()\\x5c134\\x5c012\\x5c177\\x5c351+0x"));
	OK(unlink(PROGRAM));
}
