// SPDX-License-Identifier: GPL-2.0
/*
 * The longest stretch with interrupts off. Sampling runs only in the timer interrupt,
 * so the tracepoints around that show it. A snapshot can disable interrupts anywhere,
 * so there it is the most that a fast timer, the probe, is ever late.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "bench.h"

/* Longer than any stretch, or the probe's own interrupts would run together. */
#define PROBE_NS	31013
#define RING_BYTES	(8 << 20)

struct sample {
	struct perf_event_header header;
	uint64_t time;
};

static const struct perf_event_attr timed = { .sample_type = PERF_SAMPLE_TIME };

static struct perf_event_mmap_page *map_ring(int event)
{
	void *ring = mmap(NULL, RING_BYTES + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
			  event, 0);

	if (ring == MAP_FAILED)
		err(1, "mmap");
	return ring;
}

/* Ends @event. Returns the longest time from a sample to the next, for every @step-th. */
static uint64_t longest_gap(int event, struct perf_event_mmap_page *ring, size_t step)
{
	const struct sample *samples = (void *)((char *)ring + ring->data_offset);
	size_t count = ring->data_head / sizeof(*samples), i;
	uint64_t longest = 0;

	if (count < 100 || ring->data_head > RING_BYTES / 2)
		errx(1, "perf took %zu samples", count);
	for (i = 1; i < count; i += step) {
		if (samples[i].header.type != PERF_RECORD_SAMPLE)
			errx(1, "perf was throttled");
		if (samples[i].time - samples[i - 1].time > longest)
			longest = samples[i].time - samples[i - 1].time;
	}
	munmap(ring, RING_BYTES + getpagesize());
	close(event);
	return longest;
}

static int open_tracepoint(const char *name, int group)
{
	struct perf_event_attr attr = timed;
	char path[128];

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/irq_vectors/%s/format", name);
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = read_field(path, "ID:");
	attr.sample_period = 1;
	attr.disabled = group < 0;
	return open_event(attr, group);
}

/* One tracepoint's own cost is included, which exceeds the way into and out of the handler. */
static void time_interrupts(const char *name)
{
	int entry = open_tracepoint("local_timer_entry", -1);
	int leave = open_tracepoint("local_timer_exit", entry);
	struct perf_event_mmap_page *ring = map_ring(entry);

	must(ioctl(leave, PERF_EVENT_IOC_SET_OUTPUT, entry));
	spin(100 * MS);
	must(ioctl(entry, PERF_EVENT_IOC_ENABLE, 0));
	spin(500 * MS);
	must(ioctl(entry, PERF_EVENT_IOC_DISABLE, 0));
	close(leave);
	figure(longest_gap(entry, ring, 2), "interrupt.%s", name);
}

static void time_watches(const char *name, struct varwatch_attr attr, int intervals, int each)
{
	struct varwatch_session *session = open_session(0);

	/* Or the sweeps of the first watches would take half the time to add the last. */
	set_sysctl("varwatch/cpu_budget_percent", 1);
	for (attr.interval_ns = INTERVAL_NS; intervals--; attr.interval_ns += 101)
		add_watches(session, attr, each);
	set_sysctl("varwatch/cpu_budget_percent", 50);

	time_interrupts(name);
	must_varwatch(varwatch_remove_all(session));
	varwatch_close(session);
}

static struct varwatch_attr mix_watch(int index)
{
	return job_watch(JOB_MIX, index);
}

/* The dearest plain condition, which takes the slow way at every sample */
static struct varwatch_attr float_rate(int index)
{
	struct varwatch_attr attr = VARWATCH_IF_RATE(*(volatile float *)variable(index),
						     VARWATCH_INCREASED, THRESHOLD, 20 * MS);

	attr.history = HISTORY;
	return attr;
}

/* As many instructions as there may be. It is being timed, and so has two full runs. */
static struct varwatch_attr longest_program(int index)
{
	static struct varwatch_insn insns[VARWATCH_MAX_INSNS];
	int n;

	for (n = 0; n < VARWATCH_MAX_READS; n++)
		insns[n] = (struct varwatch_insn){
			VARWATCH_I_VARIABLE, VARWATCH_U32,
			.arg = (uintptr_t)&object(index + n)->used
		};
	for (; n < VARWATCH_MAX_INSNS - 1; n++)
		insns[n] = (struct varwatch_insn){
			n % 2 ? VARWATCH_I_ADD : VARWATCH_I_DIV, VARWATCH_U64,
			.a = n - 1, .b = n % VARWATCH_MAX_READS
		};
	insns[n] = (struct varwatch_insn){
		VARWATCH_I_FOR, VARWATCH_U8, .a = 0, .arg = VARWATCH_MAX_TIME_NS
	};
	return (struct varwatch_attr){
		.op = VARWATCH_PROGRAM, .type = VARWATCH_U32, .history = HISTORY,
		.insns = (uintptr_t)insns, .nr_insns = VARWATCH_MAX_INSNS,
	};
}

static void time_load(const char *name, int count, struct varwatch_attr (*watch_of)(int index))
{
	struct varwatch_session *session = open_session(0);

	set_moving(count + VARWATCH_MAX_READS);
	move_objects();
	for (int i = 0; i < count; i++) {
		struct varwatch_attr attr = watch_of(i);

		attr.interval_ns = INTERVAL_NS;
		must_varwatch(varwatch_add(session, &attr));
	}
	time_interrupts(name);
	set_moving(0);
	must_varwatch(varwatch_remove_all(session));
	varwatch_close(session);
}

/* The most that the probe is late while @work runs */
uint64_t lateness_during(void (*work)(void))
{
	struct perf_event_mmap_page *ring;
	struct perf_event_attr attr = timed;
	int probe;

	attr.disabled = 1;
	probe = open_timer(attr, PROBE_NS);
	ring = map_ring(probe);
	must(ioctl(probe, PERF_EVENT_IOC_ENABLE, 0));
	work();
	must(ioctl(probe, PERF_EVENT_IOC_DISABLE, 0));
	return longest_gap(probe, ring, 1) - PROBE_NS;
}

static struct varwatch_session *incidents;
static int nr_incidents;

static void cause_incidents(void)
{
	while (nr_incidents--)
		cause_incident(incidents);
}

static void probe_snapshots(int threads, int snapshots)
{
	incidents = start_incidents(threads, 0);
	nr_incidents = snapshots;
	cause_incident(incidents);
	figure(lateness_during(cause_incidents), "lateness.%d", threads);
	stop_incidents(incidents);
}

void bench_irqs(void)
{
	struct varwatch_attr attr;

	map_variables();
	time_interrupts("none");

	attr = plain_watch(0);
	time_watches("plain_4096", attr, 1, 4096);
	time_watches("plain_40960", attr, 1, MAX_VARIABLES);
	time_watches("intervals_256", attr, 256, 16);
	attr.history = HISTORY;
	time_watches("history_4096", attr, 1, 4096);

	time_load("mix_1024", 1024, mix_watch);
	time_load("float_rates_256", 256, float_rate);
	time_load("longest_programs_32", 32, longest_program);

	probe_snapshots(16, 200);
	probe_snapshots(256, 50);
}
