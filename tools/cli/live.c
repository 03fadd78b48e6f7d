// SPDX-License-Identifier: GPL-2.0
/*
 * The view lives below the terminal's scrolling region, so that reports and the
 * target's own output scroll by above it without either knowing of it. Each
 * frame sets everything up afresh, which also covers a change of size.
 */
#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "escape.h"
#include "live.h"
#include "report/stream.h"
#include "util.h"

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
	uint64_t frame_ns;
	bool unicode;
	volatile sig_atomic_t shown;
} view;

/* Also runs in a signal handler. */
void live_close(void)
{
	if (view.shown && write(STDOUT_FILENO, ERASE_VIEW, sizeof(ERASE_VIEW) - 1) > 0)
		view.shown = false;
}

static void suspend(int signal)
{
	live_close();
	raise(signal == SIGTSTP ? SIGSTOP : signal);
}

static bool locale_is_utf8(void)
{
	static const char * const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *locale = getenv(variables[i]);

		if (locale && *locale)
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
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

static void take_in(struct track *track, unsigned int type, uint64_t value)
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

static void poll_track(struct varwatch_session *session, struct track *track, unsigned int type)
{
	static struct varwatch_sample history[VARWATCH_MAX_HISTORY];
	struct varwatch_status *status = &track->status;

	if (varwatch_get_status(session, track->id, status, history, ARRAY_SIZE(history)))
		status->nr_history = 0;
	for (size_t i = 0; i < status->nr_history; i++) {
		if (history[i].time_ns <= track->seen_ns)
			continue;
		track->seen_ns = history[i].time_ns;
		take_in(track, type, history[i].value);
	}
	if (status->flags & VARWATCH_STATUS_READABLE)
		take_in(track, type, status->value);
}

/* Keeps a track for each of the first live watches. Both lists are in the order of ids. */
static void match_tracks(const struct watch_array *armed)
{
	int old = 0, count = 0;

	for (size_t i = 0; i < armed->count && count < MAX_ROWS; i++) {
		const struct watch *watch = &armed->items[i];
		struct track *track = &view.tracks[count];

		if (watch->ended)
			continue;
		while (old < view.nr_tracks && view.tracks[old].id < watch->id)
			old++;
		if (old < view.nr_tracks) {
			*track = view.tracks[old++];
		} else {
			*track = (struct track){ .id = watch->id };
			for (int spark = 0; spark < MAX_SPARKS; spark++)
				track->sparks[spark] = NAN;
		}
		view.watches[count++] = watch;
	}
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
	char text[VALUE_TEXT_SIZE];
	int len = name ? (int)strlen(name) : (int)strlen(value_text(text, watch->type, value));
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

static void draw_frame(FILE *out, const struct watches *watches, int lines, int columns)
{
	int rows = view.nr_tracks < lines / 2 ? view.nr_tracks : lines / 2, label_width = 0;
	size_t live = watches->armed.count - watches->nr_ended;
	size_t waiting = watches->waiting.count + watches->unresolved.count;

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
	if (watches->program)
		fprintf(out, " process %d: %zu armed, %zu waiting, %llu triggered ",
			watches->monitor->target.pid, live, waiting,
			(unsigned long long)watches->monitor->counted);
	else
		fputs(" nothing to watch now ", out);
	if (live > (size_t)rows)
		fprintf(out, "(%d shown) ", rows);
	fputs("\033[m", out);
	for (int row = 0; row < rows; row++) {
		fputs("\r\n", out);
		draw_track(out, row, label_width, columns);
	}
	fputs(WRAP_ON RESTORE_CURSOR, out);
}

static void draw(const struct watches *watches)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	struct winsize size = {};
	char *frame;
	size_t len;
	FILE *out;

	/* A serial console has no size. */
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	if ((foreground > 0 && foreground != getpgrp()) || (size.ws_row && size.ws_row < 6))
		return;
	out = memory_stream(&frame, &len);
	draw_frame(out, watches, size.ws_row ?: 24, size.ws_col ?: 80);
	memory_close(out);
	/* One write, so that the target's output cannot land in the middle of it. */
	view.shown = true;
	write_all(STDOUT_FILENO, frame, len);
	free(frame);
}

uint64_t live_update(const struct watches *watches)
{
	const struct varwatch_attr *attr = &watches->defaults;
	/* Often enough to see every sample before it leaves the history, within reason. */
	uint64_t gap = attr->interval_ns * attr->history / 4 * 3, now = monotonic_ns();

	match_tracks(&watches->armed);
	for (int row = 0; row < view.nr_tracks; row++)
		poll_track(watches->monitor->session, &view.tracks[row], view.watches[row]->type);
	if (now >= view.frame_ns) {
		draw(watches);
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
