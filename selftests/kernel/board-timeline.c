// SPDX-License-Identifier: GPL-2.0
/* What a record says of the time before it, and to whom. */
#include "timeline.h"

#define MARKER		"the frame of a waiter"

static volatile int32_t depth;

static void burn(uint64_t ns)
{
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < ns)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void hog(void)
{
	OK(prctl(PR_SET_NAME, "early"));
	burn(50 * MSEC);
	OK(prctl(PR_SET_NAME, "late"));
	burn(200 * MSEC);
}

static pid_t run_hog(void)
{
	pid_t pid = spawn(hog);

	reap(pid);
	return pid;
}

TEST(only_a_link_that_asks_gets_a_timeline)
{
	struct session *s = open_timeline();

	CHECK(try_call(VARWATCH_FEATURES, 0, 0, NULL) & VARWATCH_HAS_TIMELINE);
	CHECK_EQ(count_sections(snapshot(s, getpid()), VARWATCH_SECTION_TIMELINE), nr_cpus());
	CHECK(!FIND(snapshot(open_session(), getpid()), TIMELINE));
	CHECK(!FIND(snapshot(s, spawn(idle)), TIMELINE));
	add(s, WATCH(depth, EQ, 0));
	CHECK(FIND(EXPECT(s, TRIGGER), TIMELINE));
	OK(try_timeline(s, 0, 0));
	CHECK(!FIND(snapshot(s, getpid()), TIMELINE));
}

TEST(a_bad_request_for_a_timeline_is_refused)
{
	struct varwatch_timeline flagged = { .flags = 1, .before_ns = SEC };
	struct varwatch_timeline_read reading = { .size = PAGE, .record = 8 };
	struct session *s = open_session();

	CHECK_ERRNO(try_timeline(NULL, 0, SEC), EBADF);
	CHECK_ERRNO(try_timeline(s, 0, VARWATCH_MAX_BEFORE_NS + 1), ERANGE);
	CHECK_ERRNO(try_struct(VARWATCH_TIMELINE, &flagged, s), EINVAL);
	CHECK_ERRNO(try_struct(VARWATCH_TIMELINE_READ, &reading, s), ENOENT);
	OK(try_timeline(s, 0, SEC));
	CHECK_ERRNO(try_struct(VARWATCH_TIMELINE_READ, &reading, s), EFAULT);
	reading.size = 8;
	CHECK_ERRNO(try_struct(VARWATCH_TIMELINE_READ, &reading, s), EMSGSIZE);
}

TEST(a_wake_up_names_its_waker_and_a_timer_names_none)
{
	struct session *s = open_timeline();
	struct varwatch_record *record;
	pid_t tid = start_echo();
	int by_timer = 0;

	WAIT_FOR(task_state(tid) == 'S');
	exchange(1);
	usleep(20000);
	record = snapshot(s, getpid());
	for_each_event(event, record)
		by_timer += event->type == VARWATCH_EVENT_WAKE && event->tid == getpid() &&
			    event->flags & (VARWATCH_EVENT_HARD | VARWATCH_EVENT_SOFT);
	CHECK_GE(by_timer, 1);
	/* One is its birth. */
	CHECK_GE(count_events(record, VARWATCH_EVENT_WAKE, tid, getpid()), 2);
	CHECK_STR(find_name(record, tid, false)->comm, "echo");
	CHECK(find_name(record, tid, false)->flags & VARWATCH_TASK_TARGET);
}

TEST(a_task_that_has_gone_keeps_its_names_and_its_code)
{
	struct session *s = open_timeline();
	pid_t pid = run_hog();
	struct varwatch_record *record = snapshot(s, getpid());
	const struct varwatch_task *name = find_name(record, pid, false);
	bool has_early = false;
	int in_burn = 0;

	CHECK_STR(name->comm, "late");
	CHECK_EQ(name->state, VARWATCH_TASK_EXITED);
	CHECK(!(name->flags & VARWATCH_TASK_TARGET));
	for_each_section(name, record, NAME)
		has_early |= name->tid == pid && name->time_ns && !strcmp(name->comm, "early");
	CHECK(has_early);
	for_each_event(event, record)
		in_burn += event->type == VARWATCH_EVENT_TICK && event->tid == pid &&
			   find_mapping(record, pid, event->value) ==
			   find_mapping(record, pid, ADDR(burn));
	CHECK(find_mapping(record, pid, ADDR(burn)));
	CHECK_GE(in_burn, 2);
}

TEST(renames_do_not_push_out_the_names_of_tasks_that_have_exited)
{
	struct session *s = open_timeline();
	pid_t pid = run_hog();

	for (int i = 0; i < 2000; i++)
		OK(prctl(PR_SET_NAME, "restless"));
	CHECK(find_name(snapshot(s, getpid()), pid, false));
}

static noinline void wait_for_a_byte(void)
{
	volatile char marker[] = MARKER;

	OK(read(ping[0], (char *)marker + sizeof(marker) - 1, 1));
	OK(write(pong[1], "", 1));
	idle();
}

static const struct varwatch_site *find_site(struct varwatch_record *record, pid_t tid, int call)
{
	const struct varwatch_site *site;

	for_each_section(site, record, SITE)
		if (site->tid == tid && site->syscall == call)
			return site;
	return NULL;
}

TEST(a_long_wait_leaves_the_places_of_the_waiter_and_the_waker)
{
	struct session *s = open_timeline();
	const struct varwatch_site *site;
	struct varwatch_record *record;
	pid_t tid;

	OK(pipe(ping));
	OK(pipe(pong));
	tid = start_named("waiter", wait_for_a_byte);
	WAIT_FOR(task_state(tid) == 'S');
	usleep(200000);
	exchange(1);
	record = snapshot(s, getpid());
	site = find_site(record, tid, SYS_read);
	CHECK(site && site->args[0] == (uint64_t)ping[0]);
	CHECK(memmem(tail_of(site), tail_size(site), MARKER, strlen(MARKER)));
	CHECK(find_site(record, getpid(), SYS_write));

	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	OK(try_timeline(s, 0, SEC));
	burn(clock_ns(CLOCK_THREAD_CPUTIME_ID) + 100 * MSEC);
	CHECK(!FIND(snapshot(s, getpid()), SITE));
}

TEST(a_timeline_begins_no_earlier_than_the_request_or_than_asked)
{
	struct session *s = open_session();
	const struct varwatch_cpu_timeline *cpu;
	struct varwatch_record *record;
	uint64_t asked;

	open_timeline();
	usleep(100000);
	asked = now();
	OK(try_timeline(s, 0, SEC));
	record = snapshot(s, getpid());
	for_each_section(cpu, record, TIMELINE)
		CHECK_BETWEEN(cpu->start_ns, asked, record->time_ns);

	usleep(100000);
	OK(try_timeline(s, 0, 20 * MSEC));
	record = snapshot(s, getpid());
	for_each_section(cpu, record, TIMELINE)
		CHECK_EQ(cpu->start_ns, record->time_ns - 20 * MSEC);
}

static void check_reach(struct session *s, uint32_t most_events)
{
	const struct varwatch_cpu_timeline *cpu;
	struct varwatch_record *record;
	uint64_t began;

	pin_to(0);
	OK(try_timeline(s, 0, VARWATCH_MAX_BEFORE_NS));
	start_echo();
	began = now();
	exchange(2000);
	record = snapshot(s, getpid());
	cpu = GET(record, TIMELINE);
	CHECK_BETWEEN(cpu->nr_events, 10, most_events);
	CHECK_BETWEEN(cpu->start_ns, began, events_of(cpu)->time_ns);
}

TEST(a_timeline_that_the_record_cuts_short_says_how_far_it_reaches)
{
	check_reach(open_session_with(VARWATCH_S_NO_USER_STACKS, 32 * KB, 0), 512);
}

TEST(a_timeline_that_its_ring_cuts_short_says_how_far_it_reaches)
{
	tune(SYSCTL("timeline_kb"), "4");
	check_reach(open_session(), 256);
}

TEST(the_timeline_can_be_read_alone)
{
	struct varwatch_record *record = map_private(MB);
	struct varwatch_timeline_read reading = { .size = MB, .record = ADDR(record) };
	struct session *s = open_timeline();
	pid_t early = run_hog(), late;

	usleep(100000);
	reading.since_ns = now();
	late = run_hog();
	OK(try_struct(VARWATCH_TIMELINE_READ, &reading, s));
	check_record(&(struct session){}, record);
	CHECK_EQ(record->type, VARWATCH_RECORD_TIMELINE);
	CHECK(find_name(record, late, false) && !find_name(record, early, false));
}

static void be_refused(void)
{
	CHECK_ERRNO(try_timeline(open_session(), 0, SEC), EACCES);
}

TEST(a_user_gets_no_timeline_until_root_allows_it)
{
	CHECK_EQ(read_number(SYSCTL("unprivileged_timeline")), 0);
	reap(spawn_as(0, be_refused));
}

static void see_only_own_threads(void)
{
	const struct varwatch_mapping *mapping;
	const struct varwatch_task *name;
	struct varwatch_record *record;
	struct session *s;

	pin_to(0);
	s = open_timeline();
	CHECK_ERRNO(try_timeline(s, 1, SEC), EPERM);
	run_hog();
	record = snapshot(s, getpid());
	CHECK_GE(count_events(record, VARWATCH_EVENT_WAKE, getpid(), VARWATCH_ANOTHER_TASK), 1);
	for_each_event(event, record) {
		const bool is_switch = event->type == VARWATCH_EVENT_SWITCH;

		CHECK(event->tid == getpid() || (is_switch && event->other == getpid()));
		CHECK(event->tid == getpid() || (event->tid <= 0 && !(event->flags & ~7)));
		if (is_switch || event->type == VARWATCH_EVENT_WAKE)
			CHECK(event->other == getpid() || (event->other <= 0 && !event->priority));
	}
	for_each_section(name, record, NAME)
		CHECK_EQ(name->pid, getpid());
	for_each_section(mapping, record, MAPPING)
		CHECK_EQ(mapping->pid, getpid());
}

TEST(a_user_sees_any_other_task_only_as_another_task)
{
	tune(SYSCTL("unprivileged_timeline"), "1");
	reap(spawn_as(0, see_only_own_threads));
}

static void flood_the_ring(void)
{
	pin_to(0);
	start_echo();
	exchange(1000);
}

static void learn_no_time_from_the_reach(void)
{
	const struct varwatch_cpu_timeline *cpu;
	struct session *s;

	pin_to(0);
	s = open_timeline();
	run_child(flood_the_ring);
	cpu = GET(snapshot(s, getpid()), TIMELINE);
	CHECK(cpu->start_ns % (1 << 25) == 0 || cpu->start_ns == events_of(cpu)->time_ns);
}

TEST(how_far_a_users_timeline_reaches_does_not_tell_when_another_task_ran)
{
	tune(SYSCTL("unprivileged_timeline"), "1");
	tune(SYSCTL("timeline_kb"), "4");
	reap(spawn_as(0, learn_no_time_from_the_reach));
}

static void exceed_quota(void)
{
	CHECK_ERRNO(try_timeline(open_session_with(0, VARWATCH_MIN_BUFFER, 0), 0, SEC), EDQUOT);
}

TEST(a_timeline_counts_against_a_users_memory)
{
	tune(SYSCTL("unprivileged_timeline"), "1");
	tune(SYSCTL("max_user_kb"), "100");
	reap(spawn_as(0, exceed_quota));
}

ROLE(stay)
{
	idle();
}

static void exec_when_told(void)
{
	char byte;

	OK(read(ping[0], &byte, 1));
	exec_role("/proc/self/exe", "stay");
}

TEST(an_exec_ends_the_timeline)
{
	struct session *s = open_session();
	pid_t pid;

	OK(pipe(ping));
	pid = spawn(exec_when_told);
	OK(try_timeline(s, pid, SEC));
	OK(write(ping[1], "", 1));
	EXPECT_END(s, 0, EXEC);
	CHECK(!FIND(snapshot(s, pid), TIMELINE));
}
