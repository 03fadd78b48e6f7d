// SPDX-License-Identifier: GPL-2.0
/* varwatch report */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "cmd.h"
#include "format/format.h"
#include "record/capture.h"

#define FORMAT_NAMES	"text, brief, json, html, perfetto, folded, csv or core"

static const struct format *const formats[] = {
	&text_format, &brief_format, &json_format,
	&html_format, &perfetto_format, &folded_format, &csv_format, &core_format,
};

static const char usage[] =
	"usage: varwatch report [OPTION...] CAPTURE\n"
	"\n"
	"Show a capture, or standard input for '-'. Needs no patched kernel.\n"
	"\n"
	"  --format FORMAT   " FORMAT_NAMES "\n"
	"  --json            the same as --format json\n"
	"  -o FILE           write there, not to standard output\n"
	"  --record N        only the Nth trigger or snapshot, from 1\n"
	"  --sysroot DIR     the target's files, or its unstripped binaries\n"
	"  --debug-dir DIR   more binaries or debug files; may be repeated\n"
	"\n"
	"Examples:\n"
	"  varwatch report incident.vw\n"
	"  varwatch report --sysroot output/staging incident.vw\n"
	"  varwatch report --format html -o incident.html incident.vw\n"
	"  varwatch report --format core -o core incident.vw && gdb ./server core\n";

struct config {
	const char *capture;
	const char *output;
	struct file_search search;
	struct view view;
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(formats[i]->name, name))
			return formats[i];
	die(EXIT_USAGE, "no format '%s'; choose " FORMAT_NAMES, name);
}

static void parse_report_options(struct config *config, int argc, char **argv)
{
	enum { FORMAT = 256, JSON, RECORD, SYSROOT, DEBUG_DIR };
	static const struct option options[] = {
		{ "format", required_argument, NULL, FORMAT },
		{ "json", no_argument, NULL, JSON },
		{ "output", required_argument, NULL, 'o' },
		{ "record", required_argument, NULL, RECORD },
		{ "sysroot", required_argument, NULL, SYSROOT },
		{ "debug-dir", required_argument, NULL, DEBUG_DIR },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct file_search *search = &config->search;
	int c;

	search->dirs = xcalloc(argc, sizeof(*search->dirs));
	while ((c = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		switch (c) {
		case FORMAT:
			config->view.format = find_format(optarg);
			break;
		case JSON:
			config->view.format = &json_format;
			break;
		case 'o':
			config->output = strcmp(optarg, "-") ? optarg : NULL;
			break;
		case RECORD:
			config->view.only = number_option("--record", optarg, 1, UINT32_MAX);
			break;
		case SYSROOT:
			search->sysroot = directory_option("--sysroot", optarg);
			break;
		case DEBUG_DIR:
			search->dirs[search->nr_dirs++] = directory_option("--debug-dir", optarg);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			die_bad_option(c, argv);
		}
	}
	if (optind != argc - 1)
		die(EXIT_USAGE, "name one capture; see 'varwatch report --help'");
	config->capture = argv[optind];
}

static struct capture_reader *open_capture(const char *path)
{
	int fd;

	if (!strcmp(path, "-"))
		return capture_open(STDIN_FILENO, "standard input");
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		die(EXIT_FAILURE, "cannot open %s: %s", path, strerror(errno));
	return capture_open(fd, path);
}

static FILE *open_output(const struct config *config)
{
	const char *path = config->output;
	struct stat in, out;
	FILE *f;
	int fd;

	if (!stat(path, &out) && S_ISREG(out.st_mode) &&
	    (is_capture(path) ||
	     (!stat(config->capture, &in) && in.st_dev == out.st_dev && in.st_ino == out.st_ino)))
		die(EXIT_FAILURE, "-o would destroy the capture %s; choose another name", path);
	/* A core holds the stacks' bytes, as the capture does. */
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
		  strcmp(config->view.format->name, "core") ? 0666 : 0600);
	f = fd < 0 ? NULL : fdopen(fd, "w");
	if (!f)
		die(EXIT_FAILURE, "cannot create %s: %s", path, strerror(errno));
	return f;
}

static bool show_capture(struct config *config, struct capture_reader *reader)
{
	struct view *view = &config->view;
	struct capture_record record;
	int more = 0;

	view_begin(view, &config->search);
	/* One record may be all that is wanted, but not without how its recording ended. */
	while ((!view->done || view->open) && !view->failed && !ferror(view->out) &&
	       (more = capture_next(reader, &record)) > 0)
		if (!view_record(view, record.bytes, record.size, record.big_endian))
			capture_reject(reader);
	if (!more)
		view_end_recording(view);
	if (!more && view->number < view->only) {
		notice("no record %" PRIu64 " in %s: it has %" PRIu64 " triggers and snapshots",
		       view->only, config->capture, view->number);
		view->failed = true;
	}
	return !view_end(view) && more >= 0;
}

int cmd_report(int argc, char **argv)
{
	struct config config = { .view.format = &text_format };
	struct capture_reader *reader;
	char *path;
	bool ok;

	parse_report_options(&config, argc, argv);
	reader = open_capture(config.capture);
	if (!reader)
		exit(EXIT_FAILURE);
	path = xstrdup(config.capture);
	config.search.capture_dir = dirname(path);
	config.view.capture = strcmp(config.capture, "-") ? config.capture : NULL;
	config.view.out = config.output ? open_output(&config) : stdout;
	config.view.out_name = config.output ?: "standard output";

	ok = show_capture(&config, reader);
	if (config.output && fclose(config.view.out))
		view_write_failed(&config.view);
	capture_close(reader);
	free(config.search.dirs);
	free(path);
	return ok && !config.view.failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
