// SPDX-License-Identifier: GPL-2.0
/* What the timeline adds to a context switch and how far its ring reaches, beside ftrace's. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "bench.h"

#define TRACING		"/sys/kernel/tracing/"
#define RING_KB		256
#define RUNS		201
/* Enough to fill either ring */
#define FILL_ROUNDS	20000

static int ping[2], pong[2];

static void set_tracing(const char *file, const char *text)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), TRACING "%s", file);
	fd = must(open(path, O_WRONLY | O_TRUNC));
	must(write(fd, text, strlen(text)));
	close(fd);
}

static void set_ftrace(const char *on)
{
	set_tracing("events/sched/sched_switch/enable", on);
	set_tracing("events/sched/sched_waking/enable", on);
}

static pid_t start_partner(void)
{
	pid_t pid = must(fork());
	char byte;

	while (!pid) {
		must(read(ping[0], &byte, 1));
		must(write(pong[1], &byte, 1));
	}
	return pid;
}

/* Two wake-ups and two switches */
static void exchange(void)
{
	char byte = 0;

	must(write(ping[1], &byte, 1));
	must(read(pong[0], &byte, 1));
}

static void time_switch(const char *name)
{
	uint64_t times[RUNS];

	for (int i = 0; i < RUNS; i++) {
		uint64_t start = now();

		exchange();
		times[i] = now() - start;
	}
	figure(median(times, RUNS) / 2.0, "timeline.switch.%s", name);
}

static void fill_ring(void)
{
	for (int i = 0; i < FILL_ROUNDS; i++)
		exchange();
}

static void measure_ftrace(void)
{
	char line[512];
	int switches = 0;
	FILE *trace;

	snprintf(line, sizeof(line), "%d", RING_KB);
	set_tracing("buffer_size_kb", line);
	set_ftrace("1");
	time_switch("ftrace");
	fill_ring();
	set_ftrace("0");
	trace = fopen(TRACING "trace", "r");
	while (trace && fgets(line, sizeof(line), trace))
		switches += !!strstr(line, "sched_switch:");
	if (!trace || fclose(trace))
		err(1, "cannot read the trace");
	figure(switches, "timeline.reach.ftrace");
}

static int count_switches(struct varwatch_session *session)
{
	static struct varwatch_record record[(4 << 20) / sizeof(struct varwatch_record)];
	const struct varwatch_section *section = NULL;
	int switches = 0;

	must_varwatch(varwatch_read_timeline(session, 0, 0, record, sizeof(record)));
	while ((section = varwatch_next_section(record, section))) {
		size_t size;
		const struct varwatch_event *events = varwatch_section_tail(section, &size);

		for (size_t i = 0; i < size / sizeof(*events); i++)
			switches += section->type == VARWATCH_SECTION_TIMELINE &&
				    events[i].type == VARWATCH_EVENT_SWITCH;
	}
	return switches;
}

static struct varwatch_session *session;

static void read_rings(void)
{
	for (int i = 0; i < 50; i++)
		count_switches(session);
}

void bench_timeline(void)
{
	struct sched_param param = { .sched_priority = 1 };
	pid_t partner, bystander;

	must(sched_setscheduler(0, SCHED_FIFO, &param));
	must(pipe(ping));
	must(pipe(pong));
	partner = start_partner();
	bystander = must(fork());
	if (!bystander)
		_exit(pause());

	time_switch("neither");
	measure_ftrace();

	set_sysctl("varwatch/timeline_kb", RING_KB);
	session = open_session(0);
	must_varwatch(varwatch_set_timeline(session, bystander, VARWATCH_MAX_BEFORE_NS));
	time_switch("others");
	must_varwatch(varwatch_set_timeline(session, 0, VARWATCH_MAX_BEFORE_NS));
	must_varwatch(varwatch_set_timeline(session, partner, VARWATCH_MAX_BEFORE_NS));
	time_switch("targets");
	fill_ring();
	figure(count_switches(session), "timeline.reach.varwatch");
	figure(lateness_during(read_rings), "lateness.timeline");

	varwatch_close(session);
	kill(partner, SIGKILL);
	kill(bystander, SIGKILL);
	while (wait(NULL) > 0)
		;
}
