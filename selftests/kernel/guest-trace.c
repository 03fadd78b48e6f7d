// SPDX-License-Identifier: GPL-2.0
/* The tracepoints, and stopping the ftrace buffer. */
#include "calls.h"

#define TRACING(file)	"/sys/kernel/tracing/" file
#define EVENT(file)	TRACING("events/varwatch/varwatch_" file)

static volatile int32_t depth;
static struct session *s;

static void start_tracing(void)
{
	s = open_session();
	tune(TRACING("tracing_on"), "1");
	close(OK(open(TRACING("trace"), O_WRONLY | O_TRUNC)));
}

static char *line_of(const char *file, const char *event)
{
	char *text = strstr(read_text(file), event);

	CHECK(text);
	return strsep(&text, "\n");
}

TEST(nothing_is_traced_until_an_event_is_enabled)
{
	start_tracing();
	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
	CHECK(!strstr(read_text(TRACING("trace")), "varwatch_"));
}

TEST(a_trigger_is_traced_with_its_name_process_and_value)
{
	char *line;

	start_tracing();
	tune(EVENT("trigger/enable"), "1");
	depth = 31337;
	EXPECT_HIT(s, add(s, WATCH(depth, GT, 150)));
	CHECK_EQ(count_matches(read_text(TRACING("trace")), "varwatch_trigger:"), 1);
	line = line_of(TRACING("trace"), "varwatch_trigger:");
	CHECK_HAS(line, "depth");
	CHECK_HAS(line, format("tgid=%d", getpid()));
	CHECK_HAS(line, "value=31337");
}

TEST(a_snapshot_trigger_on_the_tracepoint_keeps_what_led_up_to_it)
{
	int id;

	start_tracing();
	write_afterwards(TRACING("snapshot"), "0");
	write_afterwards(EVENT("trigger/trigger"), "!snapshot");
	OK(write_text(EVENT("trigger/trigger"), "snapshot if value == 151"));
	id = add(s, WATCH(depth, GT, 150));
	OK(write_text(TRACING("trace_marker"), "before the fault"));
	CHECK(!strstr(read_text(TRACING("snapshot")), "before the fault"));
	depth = 151;
	EXPECT_HIT(s, id);
	OK(write_text(TRACING("trace_marker"), "after the fault"));
	CHECK_HAS(read_text(TRACING("snapshot")), "before the fault");
	CHECK(!strstr(read_text(TRACING("snapshot")), "after the fault"));
}

TEST(every_sample_is_traced_while_its_event_is_on)
{
	uint64_t before;
	int id, traced;

	start_tracing();
	depth = 41;
	id = add(s, WATCH(depth, GT, 150, .interval_ns = 10 * MSEC));
	await_samples(s, id, 2);
	before = counts_of(s, id).samples;
	tune(EVENT("sample/enable"), "1");
	await_samples(s, id, 5);
	depth = 42;
	await_samples(s, id, 5);
	tune(EVENT("sample/enable"), "0");
	await_samples(s, id, 0);

	traced = count_matches(read_text(TRACING("trace")), "varwatch_sample:");
	CHECK_BETWEEN(traced, 10, counts_of(s, id).samples - before);
	CHECK_HAS(line_of(TRACING("trace"), "varwatch_sample:"), "value=41");
	CHECK_HAS(read_text(TRACING("trace")), "value=42");
	await_samples(s, id, 3);
	CHECK_EQ(count_matches(read_text(TRACING("trace")), "varwatch_sample:"), traced);
}

TEST(a_watch_stops_the_trace_buffer_on_request_after_its_own_event)
{
	int id;

	start_tracing();
	tune(EVENT("trigger/enable"), "1");
	id = add(s, WATCH(depth, GT, 150, .flags = VARWATCH_F_STOP_TRACE));
	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
	CHECK_EQ(read_number(TRACING("tracing_on")), 1);
	depth = 151;
	EXPECT_HIT(s, id);
	CHECK_EQ(read_number(TRACING("tracing_on")), 0);
	CHECK_HAS(read_text(TRACING("trace")), "value=151");
}
