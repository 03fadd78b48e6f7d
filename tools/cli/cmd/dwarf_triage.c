// SPDX-License-Identifier: GPL-2.0
/* varwatch triage: finding the captures, and reading one after another. */
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "dwarf_files.h"
#include "format/triage.h"
#include "record/capture.h"

/* Between two reports of progress */
#define TERMINAL_PERIOD_NS	(200 * NSEC_PER_MSEC)
#define LOG_PERIOD_NS		(5 * NSEC_PER_SEC)
#define CLEAR_LINE		"\r\033[K"

static const struct format *const formats[] = {
	&triage_text_format, &triage_json_format, &triage_html_format, NULL
};

static const char usage[] =
	"Usage: varwatch triage [OPTION...] {CAPTURE | DIR}...\n"
	"\n"
	"Group the triggers and crashes in many captures by their signatures, the\n"
	"commonest first. A directory is searched to any depth. Needs no patched kernel.\n"
	"\n"
	"      --format FORMAT    text, json or html\n"
	"      --json             the same as --format json\n"
	"  -o, --output FILE      write there, not to standard output\n"
	SEARCH_HELP
	"\n"
	"Examples:\n"
	"  varwatch triage --debug-dir builds uploads\n"
	"  varwatch triage --debug-dir builds --format html -o triage.html uploads\n";

struct job {
	const char *output;
	struct file_search search;
	char capture_dir[PATH_MAX];
	struct view view;
	size_t nr_found, nr_tried, nr_read;
	uint64_t progress_ns;		/* when progress was last shown */
	bool on_terminal;
};

static void parse_triage_options(struct job *job, int argc, char **argv)
{
	enum { FORMAT = OPT_OWN, JSON };
	static const struct option options[] = {
		{ "format", required_argument, NULL, FORMAT },
		{ "json", no_argument, NULL, JSON },
		{ "output", required_argument, NULL, 'o' },
		SYSROOT_OPTION,
		DEBUG_DIR_OPTION,
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int c;

	while ((c = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		switch (c) {
		case FORMAT:
			job->view.format = format_option(formats, optarg);
			break;
		case JSON:
			job->view.format = &triage_json_format;
			break;
		case 'o':
			job->output = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			take_search_option(&job->search, c, argv);
		}
	}
	if (optind == argc)
		die(EXIT_USAGE, "name captures or directories; see 'varwatch triage --help'");
	if (job->search.sysroot)
		directory_option("--sysroot", job->search.sysroot);
}

static bool is_directory(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISDIR(st.st_mode);
}

/* Its name counts too, so that a capture that is damaged beyond recognition gets its warning. */
static bool is_capture_file(const char *path)
{
	const char *suffix = strstr(strrchr(path, '/'), ".vw");
	struct stat st;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return false;
	return is_capture(path) || (suffix && (!suffix[3] || !strcmp(suffix, ".vw.gz")));
}

typedef void visit_fn(struct job *job, const char *path);

/* Hidden files are still being written, by the recorder or by rsync. */
static void walk_directory(struct job *job, const char *top, visit_fn *visit)
{
	const char *slash = top[strlen(top) - 1] == '/' ? "" : "/";
	DIR *dir = opendir(top);
	struct dirent *entry;
	struct stat st;

	if (!dir) {
		notice("warning: cannot open %s: %s", top, strerror(errno));
		return;
	}
	while ((entry = readdir(dir))) {
		char *path;

		if (*entry->d_name == '.')
			continue;
		path = xasprintf("%s%s%s", top, slash, entry->d_name);
		if (!lstat(path, &st) && S_ISDIR(st.st_mode))
			walk_directory(job, path, visit);
		else if (is_capture_file(path))
			visit(job, path);
		free(path);
	}
	closedir(dir);
}

static void walk(struct job *job, char **paths, visit_fn *visit)
{
	for (; *paths; paths++) {
		if (is_directory(*paths))
			walk_directory(job, *paths, visit);
		else
			visit(job, *paths);
	}
}

static void count_capture(struct job *job, const char *path)
{
	(void)path;
	job->nr_found++;
}

static void write_over_progress(const char *text, size_t size)
{
	fputs(CLEAR_LINE, stderr);
	fwrite(text, 1, size, stderr);
}

static void show_progress(struct job *job)
{
	const uint64_t now = monotonic_ns();

	if (now - job->progress_ns < (job->on_terminal ? TERMINAL_PERIOD_NS : LOG_PERIOD_NS))
		return;
	job->progress_ns = now;
	fprintf(stderr, "%svarwatch: %zu of %zu captures%s", job->on_terminal ? CLEAR_LINE : "",
		job->nr_tried, job->nr_found, job->on_terminal ? "" : "\n");
	fflush(stderr);
}

static void read_capture(struct job *job, const char *path)
{
	struct capture_reader *reader = open_capture(path);
	char *copy = xstrdup(path);

	snprintf(job->capture_dir, sizeof(job->capture_dir), "%s", dirname(copy));
	free(copy);
	job->view.capture = path;
	job->view.number = 0;
	job->view.boot = 0;
	if (reader && view_capture(&job->view, reader))
		job->nr_read++;
	else
		notice("warning: passed over %s", path);
	if (reader)
		capture_close(reader);
	job->view.open = false;
	job->nr_tried++;
	show_progress(job);
}

static void read_captures(struct job *job, char **paths)
{
	job->on_terminal = isatty(STDERR_FILENO);
	job->progress_ns = job->on_terminal ? 0 : monotonic_ns();
	notice_writer = job->on_terminal ? write_over_progress : NULL;
	walk(job, paths, read_capture);
	notice("read %zu of %zu captures", job->nr_read, job->nr_tried);
	notice_writer = NULL;
}

int cmd_triage(int argc, char **argv)
{
	struct job job = { .view.format = &triage_text_format };
	char **paths;

	parse_triage_options(&job, argc, argv);
	paths = argv + optind;
	for (char **path = paths; *path; path++)
		if (strcmp(*path, "-") && access(*path, F_OK))
			die(EXIT_FAILURE, "cannot open %s: %s", *path, strerror(errno));
	job.search.capture_dir = job.capture_dir;
	notices_muted = true;
	walk(&job, paths, count_capture);
	notices_muted = false;

	open_view_output(&job.view, job.output);
	view_begin(&job.view, &job.search);
	read_captures(&job, paths);
	triage_set_totals(&job.view, job.nr_read, job.nr_tried - job.nr_read);
	view_end(&job.view);
	close_view_output(&job.view);
	free(job.search.dirs);
	/* An empty spool is good news, but files of which none can be read are not. */
	return job.view.failed || (job.nr_tried && !job.nr_read) ? EXIT_FAILURE : EXIT_SUCCESS;
}
