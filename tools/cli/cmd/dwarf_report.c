// SPDX-License-Identifier: GPL-2.0
/* varwatch report */
#include <inttypes.h>
#include <libgen.h>
#include <string.h>

#include "base/units.h"
#include "dwarf_files.h"
#include "format/format.h"
#include "record/capture.h"

static const struct format *const formats[] = {
	&text_format, &brief_format, &json_format, &html_format, &perfetto_format, &folded_format,
	&csv_format, &core_format, NULL
};

static const char usage[] =
	"usage: varwatch report [OPTION...] CAPTURE\n"
	"\n"
	"Show a capture, or standard input for '-'. Needs no patched kernel.\n"
	"\n"
	"      --format FORMAT    text, brief, json, html, perfetto, folded, csv or core\n"
	"      --json             the same as --format json\n"
	"      --list             a numbered line for each trigger, crash and snapshot\n"
	"      --record N         only the one with that number\n"
	"  -o, --output FILE      write there, not to standard output\n"
	SEARCH_HELP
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

static void parse_report_options(struct config *config, int argc, char **argv)
{
	enum { FORMAT = OPT_OWN, JSON, LIST, RECORD };
	static const struct option options[] = {
		{ "format", required_argument, NULL, FORMAT },
		{ "json", no_argument, NULL, JSON },
		{ "list", no_argument, NULL, LIST },
		{ "output", required_argument, NULL, 'o' },
		{ "record", required_argument, NULL, RECORD },
		SYSROOT_OPTION,
		DEBUG_DIR_OPTION,
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool list = false;
	int c;

	while ((c = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		switch (c) {
		case FORMAT:
			config->view.format = format_option(formats, optarg);
			break;
		case JSON:
			config->view.format = &json_format;
			break;
		case LIST:
			list = true;
			break;
		case 'o':
			config->output = optarg;
			break;
		case RECORD:
			config->view.only = number_option("--record", optarg, 1, UINT32_MAX);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			take_search_option(&config->search, c, argv);
		}
	}
	if (optind != argc - 1)
		die(EXIT_USAGE, "name one capture; see 'varwatch report --help'");
	if (list && config->view.format != &text_format)
		die(EXIT_USAGE, "--list is text; in JSON, each record has its number as 'record'");
	if (list)
		config->view.format = &list_format;
	if (config->search.sysroot)
		directory_option("--sysroot", config->search.sysroot);
	config->capture = argv[optind];
}

int cmd_report(int argc, char **argv)
{
	struct config config = { .view.format = &text_format };
	struct view *view = &config.view;
	struct capture_reader *reader;
	char *path;
	bool ok;

	parse_report_options(&config, argc, argv);
	reader = open_capture(config.capture);
	if (!reader)
		exit(EXIT_FAILURE);
	path = xstrdup(config.capture);
	config.search.capture_dir = dirname(path);
	view->capture = strcmp(config.capture, "-") ? config.capture : NULL;
	open_view_output(view, config.output);

	view_begin(view, &config.search);
	ok = view_capture(view, reader);
	if (ok && !view->failed && view->number < view->only) {
		notice("no record %" PRIu64 " in %s: it has %" PRIu64 " triggers and snapshots",
		       view->only, config.capture, view->number);
		view->failed = true;
	}
	view_end(view);
	close_view_output(view);
	capture_close(reader);
	free(config.search.dirs);
	free(path);
	return ok && !view->failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
