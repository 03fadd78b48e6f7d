// SPDX-License-Identifier: GPL-2.0
/* What a sweep costs: the time stolen from a spinning program, by the sweeps really made. */
#include "bench.h"

#define FEW	32
#define MANY	4096

static const int counts[] = { 1, FEW, MANY };
static const int mix_counts[] = { MIX_LEN, FEW, 256 };

/* The kernel's own tick is part of a round, and so is not charged to a sampler. */
static double round_ns;

/* Has @count objects move, and finds what a round of that takes, unless it has before. */
static void calibrate(int count)
{
	static double known[MAX_VARIABLES + 1];
	uint64_t start, rounds;

	set_moving(count);
	if (!known[count]) {
		spin(100 * MS);
		start = now();
		rounds = spin(count > FEW ? SECOND / 2 : 2 * SECOND);
		known[count] = (double)(now() - start) / rounds;
	}
	round_ns = known[count];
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

/* A sampler that is cheap because it does not work must not get a figure. This stops it. */
static void check_notices(const struct sampler *sampler, struct load load)
{
	int tries = 100;

	if (sampler->has_noticed())
		errx(1, "%s fired for no reason: %s", sampler->name, load_name(load));
	break_object();
	while (!sampler->has_noticed()) {
		if (!tries--)
			errx(1, "%s missed the last of %d: %s", sampler->name, load.count,
			     load_name(load));
		spin(20 * MS);
	}
	sampler->stop();
	mend_object();
}

static void measure(const struct sampler *sampler, struct load load)
{
	struct window window, counted;
	double hz;

	calibrate(load.count);
	sampler->start(load);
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
		errx(1, "%s took no sample of %d variables", sampler->name, load.count);
	if (sampler->has_noticed)
		check_notices(sampler, load);
	else
		sampler->stop();

	hz = counted.sweeps / counted.elapsed_ns * SECOND;
	figure(window.stolen_ns / window.elapsed_ns * SECOND / hz, "sampling.%s.%s.%d.cost",
	       sampler->name, load_name(load), load.count);
	figure(hz, "sampling.%s.%s.%d.hz", sampler->name, load_name(load), load.count);
}

static struct load plain(int count)
{
	return (struct load){ JOB_THRESHOLD, count, false };
}

static void measure_plain(const struct sampler *sampler)
{
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		measure(sampler, plain(counts[i]));
}

static void measure_jobs(const struct sampler *sampler)
{
	for (enum job job = 0; job < JOB_MIX; job++) {
		measure(sampler, (struct load){ job, 1, true });
		measure(sampler, (struct load){ job, FEW, true });
	}
	for (size_t i = 0; i < ARRAY_SIZE(mix_counts); i++)
		measure(sampler, (struct load){ JOB_MIX, mix_counts[i], true });
}

static void trace_ticks(const struct sampler *sampler, struct load load)
{
	char name[64];

	snprintf(name, sizeof(name), "tick-%s-%s-%d", sampler->name, load_name(load), load.count);
	set_moving(load.count);
	sampler->start(load);
	spin(50 * MS);
	trace_start(name);
	spin(9 * INTERVAL_NS);
	trace_stop();
	sampler->stop();
}

/* The trace shows what perf's callback does beyond re-arming, for the host to subtract. */
void bench_floor(void)
{
	map_variables();
	measure(&timer_sampler, plain(0));
	trace_ticks(&timer_sampler, plain(0));
}

void bench_varwatch(void)
{
	map_variables();
	measure_plain(&varwatch_sampler);
	measure_jobs(&varwatch_sampler);
	measure(&varwatch_sampler, (struct load){ JOB_THRESHOLD, MANY, true });
}

void bench_peers(void)
{
	map_variables();
	measure_plain(&thread_sampler);
	measure_jobs(&thread_sampler);
	measure(&thread_sampler, (struct load){ JOB_THRESHOLD, MANY, true });
	measure_plain(&libbpf_sampler);
	measure_jobs(&libbpf_sampler);
}

void bench_others(void)
{
	map_variables();
	measure_plain(&contiguous_sampler);
	measure_plain(&scattered_sampler);
	measure_plain(&bpftrace_sampler);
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
	map_variables();
	time_calls(MAX_VARIABLES / 10);
	time_calls(MAX_VARIABLES);
	measure(&varwatch_sampler, plain(MAX_VARIABLES));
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
		trace_ticks(&varwatch_sampler, plain(counts[i]));
	for (i = 0; i < JOB_MIX; i++)
		trace_ticks(&varwatch_sampler, (struct load){ i, FEW, true });
	set_moving(0);
	trace_snapshot("snapshot-kernel", VARWATCH_S_NO_USER_STACKS);
	trace_snapshot("snapshot-user", 0);
}
