// SPDX-License-Identifier: GPL-2.0
/*
 * The timeline in the HTML page: lanes for the variable, the threads and the CPUs, on a
 * canvas. Its data is JSON in a hidden element, where it is escaped like any other text.
 * Times are microseconds from the trigger.
 */
#include <math.h>
#include <string.h>

#include "format.h"

#define MAX_THREAD_LANES	24
#define MAX_CPU_LANES		64

static void json_moment(struct json *json, const struct event *event, uint64_t time_ns)
{
	char text[VALUE_TEXT_SIZE];

	snprintf(text, sizeof(text), "%.2f", (int64_t)(time_ns - event->head.time_ns) / 1e3);
	json_number(json, NULL, text);
}

static void json_period(struct json *json, const char *key, const struct event *event,
			struct period period)
{
	json_open(json, key, '[');
	json_moment(json, event, period.from);
	json_moment(json, event, period.to);
	json_close(json, ']');
}

/* Into "names"; -1 for nobody */
static int64_t index_of(const struct timeline *timeline, const struct actor *actor)
{
	if (!actor)
		return -1;
	if (actor == &timeline->another)
		return timeline->nr_actors;
	return actor - timeline->actors;
}

static void json_names(struct json *json, const struct timeline *timeline)
{
	json_open(json, "names", '[');
	for (size_t i = 0; i < timeline->nr_actors; i++) {
		struct task who;
		char *name;

		actor_at(&timeline->actors[i], timeline->end_ns, &who);
		name = xasprintf("%s %d", who.comm, who.head.tid);
		json_string(json, NULL, name);
		free(name);
	}
	json_string(json, NULL, "another task");
	json_close(json, ']');
}

/* Four numbers each: start, end, state, and the waker or on a CPU the task */
static void json_spans(struct json *json, const struct event *event, const struct spans *spans,
		       bool of_cpu)
{
	json_open(json, "spans", '[');
	for (size_t i = 0; i < spans->nr; i++) {
		const struct span *span = &spans->items[i];
		const struct actor *other = of_cpu ? span->actor : waker_of(span);

		json_moment(json, event, span->start_ns);
		json_moment(json, event, span->end_ns);
		json_uint(json, NULL, span->state);
		json_int(json, NULL, index_of(event->timeline, other));
	}
	json_close(json, ']');
}

static const struct story *first_story(const struct event *event)
{
	return event->nr_causes ? event->causes->story : NULL;
}

static bool is_in_cause(const struct event *event, const struct actor *actor)
{
	return event->nr_causes &&
	       is_in_chain(event->causes, &(struct party){ .tid = actor->head.tid });
}

struct ranked {
	const struct actor *actor;
	unsigned int rank;
	uint64_t busy_ns;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return compare(b->rank, a->rank) ?: compare(b->busy_ns, a->busy_ns);
}

/* Those of the cause, then the target's, and of each the busiest */
static void json_thread_lanes(struct json *json, const struct event *event)
{
	const struct timeline *timeline = event->timeline;
	struct ranked *all = xcalloc(timeline->nr_actors, sizeof(*all));

	for (size_t i = 0; i < timeline->nr_actors; i++) {
		const struct actor *actor = &timeline->actors[i];

		all[i].actor = actor;
		all[i].rank = 2 * is_in_cause(event, actor) +
			      !!(actor->head.flags & VARWATCH_TASK_TARGET);
		for (size_t j = 0; j < actor->spans.nr && !actor->own; j++)
			if (!is_wait(&actor->spans.items[j]))
				all[i].busy_ns += actor->spans.items[j].end_ns -
						  actor->spans.items[j].start_ns;
	}
	qsort(all, timeline->nr_actors, sizeof(*all), compare_ranked);
	for (size_t i = 0; i < timeline->nr_actors && i < MAX_THREAD_LANES; i++) {
		/* The CPUs' lanes have the tasks that hardly ran. */
		if (!all[i].rank && all[i].busy_ns < (timeline->end_ns - timeline->start_ns) / 100)
			break;
		json_open(json, NULL, '{');
		json_int(json, "task", index_of(timeline, all[i].actor));
		json_bool(json, "cause", all[i].rank > 1);
		json_spans(json, event, &all[i].actor->spans, false);
		json_close(json, '}');
	}
	free(all);
}

static void json_cpu_lane(struct json *json, const struct event *event, const struct lane *lane)
{
	json_open(json, NULL, '{');
	json_uint(json, "cpu", lane->cpu);
	json_spans(json, event, &lane->runs, true);
	json_open(json, "interrupts", '[');
	for (size_t i = 0; i < lane->interrupts.nr; i++) {
		const struct varwatch_event *interrupt = lane->interrupts.items[i];

		json_moment(json, event, interrupt->time_ns - interrupt->value);
		json_moment(json, event, interrupt->time_ns);
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void json_variable(struct json *json, const struct event *event, const struct hit *hit)
{
	json_string(json, "variable", hit->label.name);
	json_open(json, "samples", '[');
	for (size_t i = 0; i < hit->nr_history + hit->nr_later; i++) {
		if (!isfinite(varwatch_to_double(hit->attr.type, hit->history[i].value)))
			continue;
		json_moment(json, event, hit->history[i].time_ns);
		json_value(json, NULL, hit->attr.type, hit->history[i].value);
	}
	json_close(json, ']');
}

static const char before_data[] =
"<div class='lanes'><canvas role='img' aria-label='Timeline'></canvas>\n"
"<output hidden></output><div hidden>";

static const char after_data[] =
"</div><p><span class='state running'></span>running &ensp;\n"
"<span class='state runnable'></span>runnable &ensp;\n"
"<span class='state blocked'></span>blocked, or in an interrupt &ensp;\n"
"Scroll to zoom, drag to move, double-click for all.</p></div>\n";

void put_lanes(const struct lines *lines, const struct event *event)
{
	const struct timeline *timeline = event->timeline;
	struct json json;

	json_begin(&json);
	json_period(&json, "whole", event, (struct period){ timeline->start_ns, timeline->end_ns });
	if (first_story(event))
		json_period(&json, "cause", event, first_story(event)->period);
	else if (event->nr_causes && event->causes->chain->task->facts.since_ns)
		json_period(&json, "cause", event, (struct period){
			event->causes->chain->task->facts.since_ns, event->head.time_ns });
	if (event->nr_hits)
		json_variable(&json, event, event->hits);
	json_string(&json, "event", event_name(event));
	json_names(&json, timeline);
	json_open(&json, "lanes", '[');
	json_thread_lanes(&json, event);
	for (size_t i = 0; i < timeline->nr_lanes && i < MAX_CPU_LANES; i++)
		json_cpu_lane(&json, event, &timeline->lanes[i]);
	json_close(&json, ']');

	fputs(before_data, lines->markup);
	json_end(&json, lines->text);
	fputs(after_data, lines->markup);
}

const char html_lanes_script[] =
"<script>\n"
"function showLanes(box) {\n"
"  const [canvas, tip, source] = box.children, data = JSON.parse(source.textContent);\n"
"  const pen = canvas.getContext('2d'), style = getComputedStyle(box);\n"
"  const colour = name => style.getPropertyValue('--' + name);\n"
"  const STATES = [, 'running', 'runnable', 'blocked', 'sleeping', 'stopped'];\n"
"  const FILLS = [, 'running', 'runnable', 'alarm', 'rule', 'soft'];\n"
"  const LEFT = 150, ROW = 18, AXIS = 22, samples = (data.samples || []).map(Number);\n"
"  const TOP = samples.length ? 76 : 16, height = TOP + ROW * data.lanes.length + AXIS;\n"
"  let [from, to] = data.whole, width, dragged = null;\n"
"  const xOf = time => LEFT + (time - from) / (to - from) * (width - LEFT);\n"
"  const timeOf = x => from + (x - LEFT) / (width - LEFT) * (to - from);\n"
"  const text = us => Math.abs(us) < 1000 ? +us.toFixed(1) + ' us' :\n"
"    +(us / 1000).toFixed(3) + ' ms';\n"
"  // The first item of @size numbers whose number @field is after @time\n"
"  function find(list, size, field, time) {\n"
"    let low = 0, high = list.length / size;\n"
"    while (low < high) {\n"
"      const middle = (low + high) >> 1;\n"
"      if (list[middle * size + field] <= time) low = middle + 1; else high = middle;\n"
"    }\n"
"    return low * size;\n"
"  }\n"
"  // At most one bar for each pixel, however many items there are\n"
"  function bars(list, size, y, tall, fillOf) {\n"
"    for (let i = find(list, size, 1, from); i < list.length && list[i] < to;) {\n"
"      const left = Math.max(xOf(list[i]), LEFT), right = Math.min(xOf(list[i + 1]), width);\n"
"      const fill = fillOf(i), next = i + size;\n"
"      if (fill) {\n"
"        pen.fillStyle = fill;\n"
"        pen.fillRect(left, y, Math.max(right - left, 1), tall);\n"
"      }\n"
"      i = fill && right - left < 1 ? Math.max(next, find(list, size, 1, timeOf(left + 1))) : next;\n"
"    }\n"
"  }\n"
"  function drawVariable() {\n"
"    const values = samples.filter((_, i) => i % 2);\n"
"    const low = Math.min(...values), high = Math.max(...values);\n"
"    const yOf = value => TOP - 10 - (value - low) / (high - low || 1) * (TOP - 28);\n"
"    pen.fillStyle = colour('ink');\n"
"    pen.fillText(data.variable, 0, TOP / 2 + 8, LEFT - 8);\n"
"    pen.save();\n"
"    pen.beginPath(); pen.rect(LEFT, 0, width, TOP); pen.clip(); pen.beginPath();\n"
"    for (let i = 0; i < samples.length; i += 2) {\n"
"      if (i) pen.lineTo(xOf(samples[i]), yOf(samples[i - 1]));\n"
"      pen.lineTo(xOf(samples[i]), yOf(samples[i + 1]));\n"
"    }\n"
"    pen.strokeStyle = colour('line'); pen.lineWidth = 2; pen.stroke();\n"
"    pen.restore();\n"
"  }\n"
"  function drawLane(lane, y) {\n"
"    const fills = FILLS.map(colour), spans = lane.spans, ofCpu = 'cpu' in lane;\n"
"    pen.fillStyle = colour(lane.cause ? 'alarm' : 'ink');\n"
"    pen.fillText(ofCpu ? 'CPU ' + lane.cpu : data.names[lane.task], 0, y + 12, LEFT - 8);\n"
"    if (ofCpu) {\n"
"      bars(spans, 4, y + 2, ROW - 7, i => `hsl(${spans[i + 3] * 137 % 360} 50% 55%)`);\n"
"      bars(lane.interrupts, 2, y + ROW - 4, 3, () => fills[3]);\n"
"      return;\n"
"    }\n"
"    bars(spans, 4, y + ROW / 2 - 1, 2, () => fills[4]);\n"
"    bars(spans, 4, y + 2, ROW - 4, i => spans[i + 2] != 4 && fills[spans[i + 2]]);\n"
"  }\n"
"  function mark(start, end, label, side) {\n"
"    const left = Math.max(xOf(start), LEFT), right = Math.min(xOf(end), width);\n"
"    if (left > right) return;\n"
"    pen.fillStyle = colour('alarm');\n"
"    pen.textAlign = side;\n"
"    pen.fillText(label, left + (side == 'left' ? 4 : -4), 11);\n"
"    pen.globalAlpha = start < end ? 0.1 : 1;\n"
"    pen.fillRect(left, 0, Math.max(right - left, 1), height - AXIS);\n"
"    pen.globalAlpha = 1;\n"
"  }\n"
"  function drawAxis() {\n"
"    let step = 10 ** Math.floor(Math.log10((to - from) / 4));\n"
"    while ((to - from) / step > 12) step *= 2;\n"
"    pen.fillStyle = colour('soft');\n"
"    pen.textAlign = 'center';\n"
"    for (let i = Math.ceil(from / step), n = 0; i * step <= to && n < 20; i++, n++) {\n"
"      pen.fillRect(xOf(i * step), height - AXIS, 1, 5);\n"
"      pen.fillText(text(i * step), Math.min(xOf(i * step), width - 30), height - 4);\n"
"    }\n"
"  }\n"
"  function draw() {\n"
"    width = Math.max(canvas.clientWidth, LEFT + 50);\n"
"    canvas.width = width * devicePixelRatio;\n"
"    canvas.height = height * devicePixelRatio;\n"
"    canvas.style.height = height + 'px';\n"
"    pen.scale(devicePixelRatio, devicePixelRatio);\n"
"    pen.font = '12px ' + style.fontFamily;\n"
"    if (samples.length) drawVariable();\n"
"    data.lanes.forEach((lane, i) => drawLane(lane, TOP + i * ROW));\n"
"    if (data.cause) mark(...data.cause, 'cause', 'left');\n"
"    mark(0, 0, data.event, 'right');\n"
"    drawAxis();\n"
"    canvas.dataset.shown = `${from} ${to}`;\n"
"  }\n"
"  function show(start, length) {\n"
"    length = Math.min(Math.max(length, 1), data.whole[1] - data.whole[0]);\n"
"    from = Math.min(Math.max(start, data.whole[0]), data.whole[1] - length);\n"
"    to = from + Math.max(length, 1);\n"
"    draw();\n"
"  }\n"
"  function describe(time, y) {\n"
"    const lane = data.lanes[Math.floor((y - TOP) / ROW)];\n"
"    if (y < TOP) {\n"
"      const i = find(samples, 2, 0, time) - 2;\n"
"      return i < 0 ? '' : `${data.variable} = ${data.samples[i + 1]} at ${text(samples[i])}`;\n"
"    }\n"
"    const i = lane ? find(lane.spans, 4, 1, time) : 0;\n"
"    const [start, end, state, other] = lane ? lane.spans.slice(i, i + 4) : [];\n"
"    if (!(start <= time)) return '';\n"
"    const span = ` for ${text(end - start)}, from ${text(start)}`;\n"
"    if ('cpu' in lane) return `${data.names[other]} had CPU ${lane.cpu}` + span;\n"
"    return `${data.names[lane.task]} was ${STATES[state]}` + span +\n"
"      (other < 0 ? '' : '\\nwoken by ' + data.names[other]);\n"
"  }\n"
"  const place = event => {\n"
"    const rect = canvas.getBoundingClientRect();\n"
"    return [event.clientX - rect.left, event.clientY - rect.top];\n"
"  };\n"
"  canvas.addEventListener('wheel', event => {\n"
"    const time = timeOf(Math.max(place(event)[0], LEFT)), factor = event.deltaY < 0 ? 0.7 : 1.4;\n"
"    event.preventDefault();\n"
"    show(time - (time - from) * factor, (to - from) * factor);\n"
"  });\n"
"  canvas.addEventListener('pointerdown', event => dragged = timeOf(place(event)[0]));\n"
"  canvas.addEventListener('pointermove', event => {\n"
"    const [x, y] = place(event);\n"
"    if (event.buttons && dragged !== null) show(from + dragged - timeOf(x), to - from);\n"
"    tip.textContent = x < LEFT ? '' : describe(timeOf(x), y);\n"
"    tip.hidden = !tip.textContent;\n"
"    tip.style.left = Math.max(Math.min(x + 12, width - tip.offsetWidth), 0) + 'px';\n"
"    tip.style.top = y + 14 + 'px';\n"
"  });\n"
"  canvas.addEventListener('pointerleave', () => { tip.hidden = true; dragged = null; });\n"
"  canvas.addEventListener('dblclick', () => show(-Infinity, Infinity));\n"
"  addEventListener('resize', draw);\n"
"  show(-Infinity, Infinity);\n"
"}\n"
"document.querySelectorAll('.lanes').forEach(showLanes);\n"
"</script>\n";
