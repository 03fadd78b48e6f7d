// SPDX-License-Identifier: GPL-2.0
/* What a sweep costs: the time stolen from a spinning program, by the sweeps really made. */
#include "bench.h"

static const int counts[] = { 1, 32, 4096 };

/* The kernel's own tick is part of a round, and so is not charged to a sampler. */
static double round_ns;

static void calibrate(void)
{
	uint64_t start, rounds;

	map_variables();
	spin(100 * MS);
	start = now();
	rounds = spin(2 * SECOND);
	round_ns = (double)(now() - start) / rounds;
}

struct window {
	double elapsed_ns;
	double stolen_ns;
	double sweeps;
};

static struct window observe(const struct sampler *sampler, uint64_t duration_ns)
{
	uint64_t sweeps = sampler->sweeps(), start = now(), rounds = spin(duration_ns);
	struct window window = { .elapsed_ns = now() - start };

	window.sweeps = sampler->sweeps() - sweeps;
	window.stolen_ns = window.elapsed_ns - rounds * round_ns;
	return window;
}

/* A sampler that is cheap because it does not work must not get a figure. */
static void check_notices(const struct sampler *sampler, int count)
{
	int tries = 100;

	if (sampler->has_noticed())
		errx(1, "%s fired for no reason", sampler->name);
	*variable(count - 1) = THRESHOLD + 1;
	while (!sampler->has_noticed()) {
		if (!tries--)
			errx(1, "%s missed the last of %d variables", sampler->name, count);
		spin(20 * MS);
	}
	*variable(count - 1) = 0;
}

static void measure(const struct sampler *sampler, int count)
{
	struct window window, counted;
	double hz;

	sampler->start(count);
	spin(50 * MS);

	/* A heavy load is slow to emulate, and stands far above the noise. */
	window = observe(sampler, 50 * MS);
	window = observe(sampler, window.stolen_ns > 5 * MS ? 500 * MS : 2 * SECOND);
	counted = window;
	if (sampler->count_sweeps) {
		sampler->count_sweeps(true);
		counted = observe(sampler, window.elapsed_ns / 2);
		sampler->count_sweeps(false);
	}
	if (!counted.sweeps)
		errx(1, "%s took no sample of %d variables", sampler->name, count);
	if (sampler->has_noticed)
		check_notices(sampler, count);
	sampler->stop();

	hz = counted.sweeps / counted.elapsed_ns * SECOND;
	figure(window.stolen_ns / window.elapsed_ns * SECOND / hz, "sampling.%s.%d.cost",
	       sampler->name, count);
	figure(hz, "sampling.%s.%d.hz", sampler->name, count);
}

static void measure_all(const struct sampler *sampler)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(counts); i++)
		measure(sampler, counts[i]);
}

static void trace_ticks(const struct sampler *sampler, int count)
{
	char name[64];

	snprintf(name, sizeof(name), "tick-%s-%d", sampler->name, count);
	sampler->start(count);
	spin(50 * MS);
	trace_start(name);
	spin(9 * INTERVAL_NS);
	trace_stop();
	sampler->stop();
}

/* The trace shows what perf's callback does beyond re-arming, for the host to subtract. */
void bench_floor(void)
{
	calibrate();
	measure(&timer_sampler, 0);
	trace_ticks(&timer_sampler, 0);
}

void bench_varwatch(void)
{
	calibrate();
	measure_all(&plain_sampler);
	measure_all(&history_sampler);
	measure(&expression_sampler, 2);
	measure(&expression_sampler, 8);
}

void bench_peers(void)
{
	calibrate();
	measure_all(&thread_sampler);
	measure_all(&contiguous_sampler);
	measure_all(&scattered_sampler);
	measure_all(&libbpf_sampler);
	measure_all(&bpftrace_sampler);
}

/* With so long an interval, no sweep is charged to the calls. */
static void time_calls(int count)
{
	struct varwatch_session *session = open_session(0);
	struct varwatch_attr attr = plain_watch(0);
	uint64_t start = now();
	int last, id;

	attr.interval_ns = VARWATCH_MAX_TIME_NS;
	last = add_watches(session, attr, count);
	figure(now() - start, "growth.add.%d", count);

	start = now();
	for (id = last - count + 1; id <= last; id++)
		must_varwatch(varwatch_remove(session, id));
	figure(now() - start, "growth.remove.%d", count);
	varwatch_close(session);
}

void bench_growth(void)
{
	calibrate();
	time_calls(MAX_VARIABLES / 10);
	time_calls(MAX_VARIABLES);
	measure(&plain_sampler, MAX_VARIABLES);
}

static void trace_snapshot(const char *name, uint32_t flags)
{
	struct varwatch_session *session = start_incidents(16, flags);

	cause_incident(session);
	trace_start(name);
	cause_incident(session);
	trace_stop();
	stop_incidents(session);
}

void bench_profile(void)
{
	size_t i;

	map_variables();
	for (i = 0; i < ARRAY_SIZE(counts); i++)
		trace_ticks(&plain_sampler, counts[i]);
	trace_ticks(&history_sampler, 32);
	trace_snapshot("snapshot-kernel", VARWATCH_S_NO_USER_STACKS);
	trace_snapshot("snapshot-user", 0);
}
