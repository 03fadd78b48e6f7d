// SPDX-License-Identifier: GPL-2.0
/* The timeline beside ftrace, in a pid namespace and through CPU hotplug. */
#include "timeline.h"

#define TRACING(file)	"/sys/kernel/tracing/" file

/* Before Linux 5.18, ftrace also says "R" of a task that is woken as it falls asleep. */
static const char *mark_if(bool is_preempted)
{
	return is_preempted && is_linux_since(5, 18) ? " preempted" : "";
}

/* A line for each switch and wake-up that involves @tid on @wanted_cpu, as ftrace has them */
static char *traced_by_ftrace(pid_t tid, unsigned int wanted_cpu)
{
	char *trace = read_text(TRACING("trace")), *line, *text;
	size_t size;
	FILE *f = open_memstream(&text, &size);

	CHECK(!strstr(trace, "LOST"));
	while ((line = strsep(&trace, "\n"))) {
		const char *cpu = strstr(line, " [0");

		if (!cpu || strtoul(cpu + 2, NULL, 10) != wanted_cpu)
			continue;
		if (strstr(line, "sched_switch:") && (number_after(line, "prev_pid=") == tid ||
						      number_after(line, "next_pid=") == tid))
			fprintf(f, "%lld > %lld%s\n", number_after(line, "prev_pid="),
				number_after(line, "next_pid="),
				mark_if(strstr(line, "prev_state=R")));
		else if (strstr(line, "sched_waking:") && number_after(line, " pid=") == tid)
			fprintf(f, "%d wakes it\n", atoi(memrchr(line, '-', cpu - line) + 1));
	}
	fclose(f);
	return text;
}

static char *traced_by_varwatch(struct varwatch_record *record, pid_t tid, unsigned int wanted_cpu)
{
	char *text;
	size_t size;
	FILE *f = open_memstream(&text, &size);

	for_each_event(event, record) {
		if (its_cpu->cpu != wanted_cpu)
			continue;
		if (event->type == VARWATCH_EVENT_SWITCH &&
		    (event->tid == tid || event->other == tid))
			fprintf(f, "%d > %d%s\n", event->tid, event->other,
				mark_if((event->flags & VARWATCH_EVENT_STATE) ==
					VARWATCH_TASK_RUNNABLE));
		else if (event->type == VARWATCH_EVENT_WAKE && event->tid == tid &&
			 !(event->flags & VARWATCH_EVENT_NEW))
			fprintf(f, "%d wakes it\n", event->other);
	}
	fclose(f);
	return text;
}

static void check_same_lines(char *found, char *expected)
{
	while (found && expected)
		CHECK_STR(strsep(&found, "\n"), strsep(&expected, "\n"));
}

TEST(switches_and_wake_ups_agree_with_those_of_ftrace)
{
	struct session *s = open_timeline();
	struct varwatch_record *record;
	pid_t tid;

	tune(TRACING("tracing_on"), "1");
	close(OK(open(TRACING("trace"), O_WRONLY | O_TRUNC)));
	tune(TRACING("events/sched/sched_switch/enable"), "1");
	tune(TRACING("events/sched/sched_waking/enable"), "1");
	tid = start_echo();
	for (int i = 0; i < 60; i++) {
		pin_task(tid, random_below(nr_cpus()));
		exchange(1 + random_below(8));
		usleep(random_below(2000));
	}
	WAIT_FOR(task_state(tid) == 'S');
	usleep(100000);
	record = snapshot(s, getpid());
	OK(write_text(TRACING("tracing_on"), "0"));

	CHECK_GE(count_events(record, VARWATCH_EVENT_WAKE, tid, 0), 50);
	for (int cpu = 0; cpu < nr_cpus(); cpu++)
		check_same_lines(traced_by_varwatch(record, tid, cpu), traced_by_ftrace(tid, cpu));
}

static void look_from_inside(void)
{
	struct session *s = open_timeline();
	const struct varwatch_task *name;
	struct varwatch_record *record;
	pid_t child = spawn(idle);

	usleep(50000);
	kill_child(child);
	record = snapshot(s, 1);
	CHECK_EQ(child, 2);
	CHECK_EQ(find_name(record, child, false)->state, VARWATCH_TASK_EXITED);
	for_each_section(name, record, NAME)
		CHECK_BETWEEN(name->tid, 1, 2);
	for_each_event(event, record)
		CHECK_LE(event->tid, 2);
}

TEST(ids_are_those_of_the_readers_pid_namespace)
{
	pid_t pid = OK(syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0));

	if (!pid) {
		look_from_inside();
		_exit(0);
	}
	reap(pid);
}

TEST(a_cpu_that_comes_online_is_recorded)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";
	struct varwatch_record *record;
	struct session *s;
	int there = 0;

	need_cpus(2);
	tune(online, "0");
	s = open_timeline();
	OK(write_text(online, "1"));
	pin_to(1);
	usleep(1000);
	OK(write_text(online, "0"));
	record = snapshot(s, getpid());
	for_each_event(event, record)
		there += its_cpu->cpu == 1 && event->tid == getpid();
	CHECK_GE(there, 1);
}
