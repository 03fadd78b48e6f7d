// SPDX-License-Identifier: GPL-2.0
/*
 * The view lives below the terminal's scrolling region, so that reports and the
 * target's own output scroll by above it without either knowing of it. Each
 * frame sets everything up afresh, which also covers a change of size.
 */
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backlog.h"
#include "base/escape.h"
#include "base/util.h"
#include "live.h"

#define MAX_ROWS	24
#define MAX_SPARKS	60
#define MAX_LABEL	40
#define FRAME_NS	(200 * NSEC_PER_MSEC)
#define MIN_POLL_NS	(20 * NSEC_PER_MSEC)

#define SAVE_CURSOR	"\0337"
#define RESTORE_CURSOR	"\0338"
#define LINE_DOWN	"\033D"		/* scrolls if it must, and keeps the column */
#define WRAP_OFF	"\033[?7l"
#define WRAP_ON		"\033[?7h"
#define ERASE_VIEW	SAVE_CURSOR "\033[r" RESTORE_CURSOR "\033[J"

/* What has been seen of one watch */
struct track {
	int id;
	pid_t pid;
	struct varwatch_session *session;
	uint64_t seen_ns;	/* the time of the newest sample that was taken in */
	bool has_range;
	uint64_t min, max;
	double sparks[MAX_SPARKS];	/* the highest value in each frame, or NaN; newest last */
	struct varwatch_status status;
};

static struct {
	struct track tracks[MAX_ROWS];
	const struct watch *watches[MAX_ROWS];
	int nr_tracks;
	size_t nr_processes, nr_live, nr_waiting;
	pid_t pid;		/* if there is only one */
	uint64_t frame_ns;
	bool unicode;
	volatile sig_atomic_t shown;
} view;

void live_close(void)
{
	if (view.shown)
		backlog_print(ERASE_VIEW, sizeof(ERASE_VIEW) - 1);
	view.shown = false;
}

static void suspend(int signal)
{
	if (view.shown && write(STDOUT_FILENO, ERASE_VIEW, sizeof(ERASE_VIEW) - 1) > 0)
		view.shown = false;
	raise(signal == SIGTSTP ? SIGSTOP : signal);
}

/* Not setlocale(), which would change how conditions are read. */
static bool locale_is_utf8(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
	bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return utf8;
}

bool live_open(void)
{
	struct sigaction action = { .sa_handler = suspend, .sa_flags = SA_RESTART };

	if (!isatty(STDOUT_FILENO) || !strcmp(getenv("TERM") ?: "", "dumb"))
		return false;
	view.unicode = locale_is_utf8();
	sigaction(SIGTSTP, &action, NULL);
	action.sa_flags |= SA_RESETHAND;
	sigaction(SIGQUIT, &action, NULL);
	atexit(live_close);
	return true;
}

static void add_sample(struct track *track, unsigned int type, uint64_t value)
{
	double number = varwatch_to_double(type, value), *spark = &track->sparks[MAX_SPARKS - 1];

	if (isnan(number))
		return;
	if (!track->has_range || value_is_less(type, value, track->min))
		track->min = value;
	if (!track->has_range || value_is_less(type, track->max, value))
		track->max = value;
	track->has_range = true;
	if (isnan(*spark) || number > *spark)
		*spark = number;
}

static void poll_track(struct track *track, unsigned int type)
{
	static struct varwatch_sample history[VARWATCH_MAX_HISTORY];
	struct varwatch_status *status = &track->status;

	if (varwatch_get_status(track->session, track->id, status, history, ARRAY_SIZE(history)))
		status->nr_history = 0;
	for (size_t i = 0; i < status->nr_history; i++) {
		if (history[i].time_ns <= track->seen_ns)
			continue;
		track->seen_ns = history[i].time_ns;
		add_sample(track, type, history[i].value);
	}
	if (status->flags & VARWATCH_STATUS_READABLE)
		add_sample(track, type, status->value);
}

static struct track find_track(pid_t pid, int id)
{
	struct track track = { .id = id, .pid = pid };

	for (int row = 0; row < view.nr_tracks; row++)
		if (view.tracks[row].id == id && view.tracks[row].pid == pid)
			return view.tracks[row];
	for (int spark = 0; spark < MAX_SPARKS; spark++)
		track.sparks[spark] = NAN;
	return track;
}

/* Keeps a track for each of the first live watches. */
static void match_tracks(struct watches *const *processes, size_t nr_processes)
{
	static struct track tracks[MAX_ROWS];
	int count = 0;

	view.nr_processes = nr_processes;
	view.nr_live = 0;
	view.nr_waiting = 0;
	for (size_t i = 0; i < nr_processes; i++) {
		const struct watches *watches = processes[i];

		view.pid = watches->process.pid;
		view.nr_live += watches_live(watches);
		view.nr_waiting += watches_pending(watches);
		for (size_t j = 0; j < watches->armed.count && count < MAX_ROWS; j++) {
			const struct watch *watch = &watches->armed.items[j];

			if (watch->ended)
				continue;
			tracks[count] = find_track(view.pid, watch->id);
			tracks[count].session = watches->user->session;
			view.watches[count++] = watch;
		}
	}
	memcpy(view.tracks, tracks, count * sizeof(*tracks));
	view.nr_tracks = count;
}

static void draw_sparks(FILE *out, const struct track *track, unsigned int type, int width)
{
	double min = varwatch_to_double(type, track->min);
	double max = varwatch_to_double(type, track->max);

	for (int i = width < MAX_SPARKS ? MAX_SPARKS - width : 0; i < MAX_SPARKS; i++) {
		double height = (track->sparks[i] - min) / (max - min) * 7 + 0.5;
		int level = height >= 0 && height < 8 ? height : 0;

		if (isnan(track->sparks[i]))
			fputc(' ', out);
		else if (view.unicode)
			fprintf(out, "\xe2\x96%c", 0x81 + level);	/* U+2581 to U+2588 */
		else
			fputc("_.-~=+*#"[level], out);
	}
}

static int draw_value(FILE *out, const char *label, const struct watch *watch, uint64_t value)
{
	const char *name = cond_enumerator(watch->cond, value);
	const int64_t unit = cond_element_size(watch->cond);
	char text[VALUE_TEXT_SIZE];
	int len = strlen(name ?: value_text(text, watch->type, (int64_t)value / unit));
	int width = fprintf(out, "  %s ", label);

	put_escaped(out, name ?: text);
	return width + len + fprintf(out, "%*s", len < 6 ? 6 - len : 0, "");
}

static void draw_track(FILE *out, int row, int label_width, int columns)
{
	const struct watch *watch = view.watches[row];
	const struct track *track = &view.tracks[row];
	const char *label = cond_text(watch->cond);
	int used = label_width;

	put_escaped_n(out, label, label_width);
	fprintf(out, "%*s", label_width - (int)strnlen(label, label_width), "");
	if (watch->tid)
		used += fprintf(out, "  tid %-6d", watch->tid);
	else if (view.nr_processes > 1)
		used += fprintf(out, "  pid %-6d", track->pid);
	if (track->status.flags & VARWATCH_STATUS_READABLE)
		used += draw_value(out, "now", watch, track->status.value);
	else
		used += fprintf(out, "  %-10s",
				track->status.counts.unreadable ? "unreadable" : "");
	if (!track->has_range)
		return;
	used += draw_value(out, "min", watch, track->min);
	used += draw_value(out, "max", watch, track->max);
	fputc(' ', out);
	draw_sparks(out, track, watch->type, columns - used - 2);
}

static void draw_frame(FILE *out, const struct monitor *monitor, int lines, int columns)
{
	int rows = view.nr_tracks < lines / 2 ? view.nr_tracks : lines / 2, label_width = 0;

	for (int row = 0; row < rows; row++) {
		int width = strnlen(cond_text(view.watches[row]->cond), MAX_LABEL);

		if (width > label_width)
			label_width = width;
	}

	fputs(ERASE_VIEW, out);
	for (int row = 0; row <= rows; row++)
		fputs(LINE_DOWN, out);
	fprintf(out, "\033[%dA" SAVE_CURSOR "\033[1;%dr\033[%d;1H" WRAP_OFF "\033[7m", rows + 1,
		lines - rows - 1, lines - rows);
	if (view.nr_processes == 1)
		fprintf(out, " process %d:", view.pid);
	else if (view.nr_processes)
		fprintf(out, " %zu processes:", view.nr_processes);
	if (view.nr_processes)
		fprintf(out, " %zu armed, %zu waiting, %llu triggered ", view.nr_live,
			view.nr_waiting, (unsigned long long)monitor->counted);
	else
		fputs(" nothing to watch now ", out);
	if (view.nr_live > (size_t)rows)
		fprintf(out, "(%d shown) ", rows);
	fputs("\033[m", out);
	for (int row = 0; row < rows; row++) {
		fputs("\r\n", out);
		draw_track(out, row, label_width, columns);
	}
	fputs(WRAP_ON RESTORE_CURSOR, out);
}

static void draw(const struct monitor *monitor)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	struct winsize size = {};
	char *frame;
	size_t len;
	FILE *out;

	if (!backlog_is_empty())
		return;
	/* A serial console has no size. */
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	if ((foreground > 0 && foreground != getpgrp()) || (size.ws_row && size.ws_row < 6))
		return;
	out = memory_stream(&frame, &len);
	draw_frame(out, monitor, size.ws_row ?: 24, size.ws_col ?: 80);
	memory_close(out);
	/* One write, so that the target's output cannot land in the middle of it. */
	view.shown = true;
	backlog_print(frame, len);
	free(frame);
}

uint64_t live_update(const struct watch_plan *plan, struct watches *const *processes, size_t count)
{
	const struct varwatch_attr attr = plan_attr(plan, NULL);
	/* Often enough to see every sample before it leaves the history, within reason. */
	uint64_t gap = attr.interval_ns * attr.history / 4 * 3, now = monotonic_ns();

	match_tracks(processes, count);
	for (int row = 0; row < view.nr_tracks; row++)
		poll_track(&view.tracks[row], view.watches[row]->type);
	if (now >= view.frame_ns) {
		draw(plan->monitor);
		view.frame_ns = now + FRAME_NS;
		for (int row = 0; row < view.nr_tracks; row++) {
			double *sparks = view.tracks[row].sparks;

			memmove(sparks, sparks + 1, (MAX_SPARKS - 1) * sizeof(*sparks));
			sparks[MAX_SPARKS - 1] = NAN;
		}
	}
	if (gap < MIN_POLL_NS)
		gap = MIN_POLL_NS;
	return now + gap < view.frame_ns ? now + gap : view.frame_ns;
}
