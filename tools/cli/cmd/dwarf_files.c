// SPDX-License-Identifier: GPL-2.0
/* Where binaries are looked for, and the way from a capture to an output file. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "dwarf_files.h"
#include "format/format.h"
#include "record/capture.h"

void take_search_option(struct file_search *search, int option, char **argv)
{
	if (option == OPT_SYSROOT)
		search->sysroot = optarg;
	else if (option == OPT_DEBUG_DIR)
		xpush(search->dirs, search->nr_dirs, directory_option("--debug-dir", optarg));
	else
		die_bad_option(option, argv);
}

const struct format *format_option(const struct format *const *formats, const char *name)
{
	char *names = NULL;

	for (; *formats; formats++) {
		if (!strcasecmp((*formats)->name, name)) {
			free(names);
			return *formats;
		}
		append(&names, "%s%s", !names ? "" : formats[1] ? ", " : " or ", (*formats)->name);
	}
	die(EXIT_USAGE, "no format '%s'; choose %s", name, names);
}

static bool would_destroy_capture(const struct view *view, const char *path)
{
	struct stat in, out;

	if (stat(path, &out) || !S_ISREG(out.st_mode))
		return false;
	return is_capture(path) || (view->capture && !stat(view->capture, &in) &&
				    in.st_dev == out.st_dev && in.st_ino == out.st_ino);
}

void open_view_output(struct view *view, const char *path)
{
	int fd;

	view->out = stdout;
	view->out_name = "standard output";
	if (!path || !strcmp(path, "-"))
		return;
	if (would_destroy_capture(view, path))
		die(EXIT_FAILURE, "-o would destroy the capture %s; choose another name", path);
	/* A core holds the stacks' bytes, as the capture does. */
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
		  view->format == &core_format ? 0600 : 0666);
	view->out = fd < 0 ? NULL : fdopen(fd, "w");
	view->out_name = path;
	if (!view->out)
		die(EXIT_FAILURE, "cannot create %s: %s", path, strerror(errno));
}

void close_view_output(struct view *view)
{
	if (view->out != stdout && fclose(view->out))
		view_write_failed(view);
}

struct capture_reader *open_capture(const char *path)
{
	int fd;

	if (!strcmp(path, "-"))
		return capture_open(STDIN_FILENO, "standard input");
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		return capture_open(fd, path);
	notice("cannot open %s: %s", path, strerror(errno));
	return NULL;
}

bool view_capture(struct view *view, struct capture_reader *reader)
{
	struct capture_record record;
	int more = 0;

	/* One record may be all that is wanted, but not without how its recording ended. */
	while ((!view->done || view->open) && !view->failed && !ferror(view->out) &&
	       (more = capture_next(reader, &record)) > 0)
		if (!view_record(view, record.bytes, record.size, record.big_endian))
			capture_reject(reader);
	if (!more)
		view_end_recording(view);
	return more >= 0;
}
