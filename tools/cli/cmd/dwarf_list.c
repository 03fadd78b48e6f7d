// SPDX-License-Identifier: GPL-2.0
/* varwatch list */
#include <string.h>

#include "base/path.h"
#include "dwarf_files.h"
#include "format/format.h"
#include "resolve/list.h"

#define MAX_COLUMN	48

static const char usage[] =
	"Usage: varwatch list [OPTION...] {PROGRAM | -p PID} [PATTERN]\n"
	"\n"
	"List what can be watched, with its type and source file. PATTERN is a part of\n"
	"a name, or with * or ? in it a pattern for the whole name.\n"
	"\n"
	"  -p, --pid PID          the program that this process runs, and its libraries\n"
	"      --json             print JSON Lines\n"
	SEARCH_HELP
	"\n"
	"For example:\n"
	"  varwatch list ./server depth\n"
	"  varwatch list -p $(pidof server) 'stats.*'\n";

static const struct option names[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "json", no_argument, NULL, 'j' },
	SYSROOT_OPTION,
	DEBUG_DIR_OPTION,
	{ "help", no_argument, NULL, 'h' },
	{}
};

/* Brackets are those of an index, and no part of the pattern. */
static char *as_glob(const char *pattern)
{
	const char *ends = strpbrk(pattern, "*?") ? "" : "*";
	char *glob = xstrdup(ends);

	for (; *pattern; pattern++)
		append(&glob, "%s%c", strchr("[]\\", *pattern) ? "\\" : "", *pattern);
	append(&glob, "%s", ends);
	return glob;
}

static void print_json(const struct watchable *item)
{
	struct json json;

	json_begin(&json);
	json_string(&json, "event", "variable");
	json_string(&json, "name", item->name);
	json_string(&json, "type", item->type);
	json_string(&json, "file", item->file);
	json_int(&json, "line", item->line);
	if (item->thread_local)
		json_bool(&json, "thread_local", true);
	if (json_end(&json, stdout))
		exit(EXIT_FAILURE);
}

static void widen(int *width, const char *text)
{
	if (strlen(text) > (size_t)*width && strlen(text) <= MAX_COLUMN)
		*width = strlen(text);
}

static void print_table(const struct watchables *list)
{
	int name_width = 0, type_width = 0;

	for (size_t i = 0; i < list->count; i++) {
		widen(&name_width, list->items[i].name);
		widen(&type_width, list->items[i].type);
	}
	for (const struct watchable *item = list->items; item < list->items + list->count; item++)
		put_text(stdout, "%-*s  %-*s  %s:%d%s\n", name_width, item->name, type_width,
			 item->type, *item->file ? base_name(item->file) : "?", item->line,
			 item->thread_local ? " (thread-local)" : "");
}

static int list_program(struct program *target, const char *pattern, bool json)
{
	struct watchables list = {};
	char *glob = as_glob(pattern);
	const bool listed = list_watchables(target, glob, &list);

	for (size_t i = 0; i < list.count && json; i++)
		print_json(&list.items[i]);
	if (!json)
		print_table(&list);
	if (list.is_cut)
		notice("warning: a variable has too many members, and only the first are listed");
	if (listed && !list.count)
		notice("no variable that can be watched matches '%s'", pattern);
	watchables_free(&list);
	free(glob);
	program_close(target);
	return listed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int cmd_list(int argc, char **argv)
{
	struct file_search search = {};
	struct program *target;
	bool json = false;
	pid_t pid = 0;
	int c;

	while ((c = getopt_long(argc, argv, ":p:h", names, NULL)) != -1) {
		switch (c) {
		case 'p':
			pid = pid_option(optarg);
			break;
		case 'j':
			json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			take_search_option(&search, c, argv);
		}
	}
	if (argc - optind > 1 + !pid || (!pid && optind == argc))
		die(EXIT_USAGE, "give a program or -p PID, and at most one pattern, in quotes");
	if (pid && (search.sysroot || search.nr_dirs))
		die(EXIT_USAGE, "--sysroot and --debug-dir are for a program's file, not for -p");

	target = pid ? program_open_process(pid) : open_program(argv[optind++], &search);
	c = target ? list_program(target, argv[optind] ?: "", json) : EXIT_FAILURE;
	free(search.dirs);
	return c;
}
