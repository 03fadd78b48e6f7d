// SPDX-License-Identifier: GPL-2.0
/*
 * The longest stretch with interrupts off, as the most that a fast timer is ever late.
 * Its period shares no factor with the others, so it meets them at every phase.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "bench.h"

/* Just above the shortest period that perf does not throttle */
#define PROBE_NS	10513
#define RING_BYTES	(8 << 20)
#define WINDOW_NS	(300 * MS)

static struct perf_event_mmap_page *ring;
static size_t ring_size;
static int probe;

static void start_probe(void)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_TIME, .disabled = 1 };

	probe = open_timer(attr, PROBE_NS);
	ring_size = RING_BYTES + getpagesize();
	ring = mmap(NULL, ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, probe, 0);
	if (ring == MAP_FAILED)
		err(1, "mmap");
	must(ioctl(probe, PERF_EVENT_IOC_ENABLE, 0));
}

static void stop_probe(const char *name)
{
	const struct {
		struct perf_event_header header;
		uint64_t time;
	} *samples = (void *)((char *)ring + ring->data_offset);
	uint64_t longest = PROBE_NS;
	size_t count, i;

	must(ioctl(probe, PERF_EVENT_IOC_DISABLE, 0));
	count = ring->data_head / sizeof(*samples);
	if (count < 1000 || ring->data_head > RING_BYTES / 2)
		errx(1, "the probe took %zu samples", count);
	for (i = 1; i < count; i++) {
		if (samples[i].header.type != PERF_RECORD_SAMPLE)
			errx(1, "perf throttled the probe");
		if (samples[i].time - samples[i - 1].time > longest)
			longest = samples[i].time - samples[i - 1].time;
	}
	munmap(ring, ring_size);
	close(probe);
	figure(longest - PROBE_NS, "lateness.%s", name);
}

static void probe_while_spinning(const char *name)
{
	spin(100 * MS);
	start_probe();
	spin(WINDOW_NS);
	stop_probe(name);
}

static void probe_watches(const char *name, struct varwatch_attr attr, int count)
{
	struct varwatch_session *session = open_session(0);

	/* Slowly, as the sweeps of the first would take most of the time to add the last */
	set_sysctl("varwatch/cpu_budget_percent", 1);
	add_watches(session, attr, count);
	set_sysctl("varwatch/cpu_budget_percent", 50);
	probe_while_spinning(name);
	must_varwatch(varwatch_remove_all(session));
	varwatch_close(session);
}

static void probe_intervals(const char *name, int count)
{
	struct varwatch_session *session = open_session(0);
	struct varwatch_attr attr = plain_watch(0);
	int i;

	for (i = 0; i < count; i++, attr.interval_ns += 101)
		add_watches(session, attr, 16);
	probe_while_spinning(name);
	must_varwatch(varwatch_remove_all(session));
	varwatch_close(session);
}

static void probe_snapshots(const char *name, int threads, int snapshots)
{
	struct varwatch_session *session = start_incidents(threads, 0);

	cause_incident(session);
	start_probe();
	while (snapshots--)
		cause_incident(session);
	stop_probe(name);
	stop_incidents(session);
}

void bench_irqs(void)
{
	struct varwatch_attr attr;

	map_variables();
	probe_while_spinning("none");

	attr = plain_watch(0);
	probe_watches("plain_4096", attr, 4096);
	probe_watches("plain_40960", attr, MAX_VARIABLES);
	attr.history = HISTORY;
	probe_watches("history_4096", attr, 4096);

	/* These take the slow way on every sample. */
	attr = VARWATCH_IF_AGAINST(*variable(0), VARWATCH_GT, *variable(MAX_VARIABLES - 1));
	attr.interval_ns = INTERVAL_NS;
	probe_watches("pairs_256", attr, 256);
	attr = VARWATCH_IF_RATE(*variable(0), VARWATCH_INCREASED, THRESHOLD, 20 * MS);
	attr.interval_ns = INTERVAL_NS;
	probe_watches("rates_256", attr, 256);

	probe_intervals("intervals_256", 256);
	probe_snapshots("snapshot_16", 16, 100);
	probe_snapshots("snapshot_256", 256, 30);
}
