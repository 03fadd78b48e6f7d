// SPDX-License-Identifier: GPL-2.0
/* A watch's history as SVG. It writes only numbers, so nothing here needs escaping. */
#include <float.h>
#include <math.h>

#include "base/scalar.h"
#include "base/units.h"
#include "format.h"

#define WIDTH		540
#define HEIGHT		210
#define LEFT		56.0
#define RIGHT		(WIDTH - 14.0)
#define TOP		22.0
#define BOTTOM		(HEIGHT - 24.0)
#define MAX_TOOLTIPS	256

struct plot {
	FILE *f;
	unsigned int type;
	const struct varwatch_sample *samples;
	size_t nr_samples;
	uint64_t start_ns, span_ns;
	double low, high;
};

/* A horizontal line that the condition compares with */
struct bound {
	const char *name;
	unsigned int type;
	uint64_t value;
};

static size_t find_bounds(const struct hit *hit, struct bound bounds[2])
{
	const struct varwatch_attr *attr = &hit->attr;

	if (attr->flags & VARWATCH_F_AGAINST) {
		bounds[0] = (struct bound){ "other side", attr->type2, hit->head.other };
		return hit_has_other(hit);
	}
	bounds[0] = (struct bound){ "threshold", attr->type, attr->threshold };
	bounds[1] = (struct bound){ "threshold", attr->type, attr->upper };
	return attr->op <= VARWATCH_NE ? 1 : attr->op <= VARWATCH_OUTSIDE ? 2 : 0;
}

static void widen(struct plot *plot, double value)
{
	if (isfinite(value) && value < plot->low)
		plot->low = value;
	if (isfinite(value) && value > plot->high)
		plot->high = value;
}

static double x_of(const struct plot *plot, uint64_t time_ns)
{
	uint64_t since = time_ns - plot->start_ns;

	return since < plot->span_ns ? LEFT + (RIGHT - LEFT) * since / plot->span_ns : RIGHT;
}

/* What is not finite goes on the edge. Halves, so that the range cannot overflow. */
static double y_of(const struct plot *plot, double value)
{
	double range = plot->high / 2 - plot->low / 2;

	if (!isfinite(value))
		return value < 0 ? BOTTOM : TOP;
	if (!(range > 0))
		return (TOP + BOTTOM) / 2;
	return BOTTOM - (value / 2 - plot->low / 2) / range * (BOTTOM - TOP);
}

static void put_line(FILE *f, const char *class, double x1, double y1, double x2, double y2)
{
	fprintf(f, "<line class='%s' x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f'/>", class, x1, y1, x2,
		y2);
}

static void put_label(FILE *f, double x, double y, const char *anchor, const char *lead,
		      const char *text)
{
	fprintf(f, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s%s%s</text>", x, y, anchor, lead,
		*lead && lead[1] ? " " : "", text);
}

/* 1, 2 or 5 times a power of ten, to divide @range into two to five parts */
static double tick_step(double range, double least)
{
	double step = 1;

	while (step > range / 5 && step > least)
		step /= 10;
	while (step * 10 < range / 5)
		step *= 10;
	range /= step;
	return step * (range <= 5 ? 1 : range <= 10 ? 2 : range <= 25 ? 5 : 10);
}

static void put_value_axis(const struct plot *plot)
{
	const bool integer = !is_float(plot->type);
	const double range = plot->high - plot->low;
	/* A large counter's ticks would all read the same, so they count from the least. */
	const double base = fabs(plot->low) >= 1e7 && range < fabs(plot->low) / 10 ? plot->low : 0;
	double step = 1, tick = plot->low - base;
	char text[VALUE_TEXT_SIZE];

	if (isfinite(range) && range > 0) {
		step = tick_step(range, integer ? 1 : DBL_MIN);
		if (fabs(tick / step) < 1e15)
			tick = (int64_t)(tick / step) * step;
	}
	for (int i = 0; i < 7 && tick + i * step <= plot->high - base; i++) {
		double value = tick + i * step, y = y_of(plot, base + value);

		if (base + value < plot->low)
			continue;
		snprintf(text, sizeof(text), "%.*g", fabs(value) < 1e7 ? 7 : 3, value);
		put_line(plot->f, "grid", LEFT, y, RIGHT, y);
		put_label(plot->f, LEFT - 6, y + 4, "end", base ? "+" : "", text);
	}
	if (base && isfinite(base)) {
		snprintf(text, sizeof(text), "%.17g", base);
		put_label(plot->f, (LEFT + RIGHT) / 2, TOP - 10, "middle", "axis from", text);
	}
}

static void put_time_axis(const struct plot *plot)
{
	const uint64_t step = tick_step(plot->span_ns, 1);
	char text[UNIT_LEN];

	put_line(plot->f, "grid", LEFT, BOTTOM, RIGHT, BOTTOM);
	put_label(plot->f, RIGHT, HEIGHT - 6, "middle", "", "0");
	for (uint64_t i = 1; i <= plot->span_ns / step; i++) {
		double x = x_of(plot, plot->start_ns + plot->span_ns - i * step);

		put_line(plot->f, "grid", x, BOTTOM, x, BOTTOM + 5);
		put_label(plot->f, x, HEIGHT - 6, "middle", "-", format_time(text, i * step));
	}
}

static void put_points(const struct plot *plot)
{
	for (size_t i = 0; i < plot->nr_samples; i++) {
		double value = varwatch_to_double(plot->type, plot->samples[i].value);

		if (!isnan(value))
			fprintf(plot->f, "%.1f,%.1f ", x_of(plot, plot->samples[i].time_ns),
				y_of(plot, value));
	}
}

static void put_samples(const struct plot *plot)
{
	char value[VALUE_TEXT_SIZE], time[UNIT_LEN];

	fprintf(plot->f, "<polygon class='area' points='%.1f,%.1f ", x_of(plot, plot->start_ns),
		BOTTOM);
	put_points(plot);
	fprintf(plot->f, "%.1f,%.1f'/>\n<polyline class='history' points='", RIGHT, BOTTOM);
	put_points(plot);
	fputs("'/>\n", plot->f);

	for (size_t i = 0; i < plot->nr_samples && plot->nr_samples <= MAX_TOOLTIPS; i++) {
		const struct varwatch_sample *sample = &plot->samples[i];

		fprintf(plot->f, "<circle class='sample' cx='%.1f' cy='%.1f' r='4'>",
			x_of(plot, sample->time_ns),
			y_of(plot, varwatch_to_double(plot->type, sample->value)));
		fprintf(plot->f, "<title>%s at -%s</title></circle>",
			value_text(value, plot->type, sample->value),
			format_time(time, plot->start_ns + plot->span_ns - sample->time_ns));
	}
}

static void put_bound(const struct plot *plot, const struct bound *bound)
{
	const double y = y_of(plot, varwatch_to_double(bound->type, bound->value));
	char text[VALUE_TEXT_SIZE];

	fputs("<g class='threshold'>", plot->f);
	put_line(plot->f, "", LEFT, y, RIGHT, y);
	put_label(plot->f, LEFT + 4, y - 5, "start", bound->name,
		  value_text(text, bound->type, bound->value));
	fputs("</g>\n", plot->f);
}

static void put_trigger(const struct plot *plot, const char *name, uint64_t value)
{
	char text[VALUE_TEXT_SIZE];

	fputs("<g class='trigger'>", plot->f);
	put_line(plot->f, "", RIGHT, TOP - 4, RIGHT, BOTTOM);
	fprintf(plot->f, "<circle cx='%.1f' cy='%.1f' r='4.5'/>", RIGHT,
		y_of(plot, varwatch_to_double(plot->type, value)));
	put_label(plot->f, RIGHT, TOP - 10, "end", name, value_text(text, plot->type, value));
	fputs("</g>\n", plot->f);
}

void put_plot(FILE *f, const struct hit *hit)
{
	const struct varwatch_sample fired = { hit->head.time_ns, hit->head.value };
	struct plot plot = {
		.f = f,
		.type = hit->attr.type,
		.samples = hit->nr_history ? hit->history : &fired,
		.nr_samples = hit->nr_history ?: 1,
		.low = INFINITY,
		.high = -INFINITY,
	};
	struct bound bounds[2];
	const size_t nr_bounds = find_bounds(hit, bounds);

	plot.start_ns = plot.samples[0].time_ns;
	plot.span_ns = fired.time_ns > plot.start_ns ? fired.time_ns - plot.start_ns : 0;
	widen(&plot, varwatch_to_double(plot.type, fired.value));
	for (size_t i = 0; i < plot.nr_samples; i++)
		widen(&plot, varwatch_to_double(plot.type, plot.samples[i].value));
	for (size_t i = 0; i < nr_bounds; i++)
		widen(&plot, varwatch_to_double(bounds[i].type, bounds[i].value));

	fprintf(f, "<svg viewBox='0 0 %d %d' role='img' aria-label='History'>\n", WIDTH, HEIGHT);
	put_value_axis(&plot);
	put_time_axis(&plot);
	put_samples(&plot);
	for (size_t i = 0; i < nr_bounds; i++)
		put_bound(&plot, &bounds[i]);
	put_trigger(&plot, is_reading(hit) ? "crash:" : "trigger:", fired.value);
	fputs("</svg>", f);
}
