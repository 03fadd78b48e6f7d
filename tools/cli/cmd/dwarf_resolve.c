// SPDX-License-Identifier: GPL-2.0
/* varwatch resolve */
#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "dwarf_files.h"
#include "resolve/lookup.h"

static const char usage[] =
	"Usage: varwatch resolve -w CONDITION... [-f FILE] [OPTION...] PROGRAM\n"
	"\n"
	"Print conditions in raw form, a line each, for a varwatch that has no debug\n"
	"information. PROGRAM is the unstripped file, for any architecture.\n"
	"\n"
	"  -w, --watch CONDITION  a condition, as for 'varwatch watch'\n"
	"  -f, --file FILE        a condition per line, with # comments\n"
	"      --show EXPRESSION  have each condition show this too\n"
	SEARCH_HELP
	"\n"
	"For example:\n"
	"  host$  varwatch resolve -w 'ports[*].depth > 150' build/server >watches\n"
	"  board# varwatch watch -f watches -p $(pidof server)\n";

static const struct option names[] = {
	{ "watch", required_argument, NULL, 'w' },
	{ "file", required_argument, NULL, 'f' },
	{ "show", required_argument, NULL, 'S' },
	SYSROOT_OPTION,
	DEBUG_DIR_OPTION,
	{ "help", no_argument, NULL, 'h' },
	{}
};

struct program *open_program(const char *path, const struct file_search *search)
{
	const char *sysroot = search->sysroot;
	char *root = sysroot ? realpath(sysroot, NULL) : xstrdup("");
	struct program *target = NULL;
	int err;

	if (!root) {
		notice("--sysroot %s: %s", sysroot, strerror(errno));
		return NULL;
	}
	/* A path on the board means the sysroot's file, and not the host's. */
	if (*root && *path == '/') {
		char *inside = xasprintf("%s%s", root, path);

		program_open_file(inside, root, &target);
		free(inside);
	}
	err = target ? 0 : program_open_file(path, root, &target);
	if (err == -ENOEXEC)
		notice("%s is not an ELF program or library", path);
	else if (err)
		notice("cannot read %s: %s", path, strerror(-err));
	else
		target->search = *search;
	free(root);
	return target;
}

static enum cond_result print_raw(const struct cond_list *parsed, const char *path,
				  const struct file_search *search)
{
	struct program *target = open_program(path, search);
	struct cond_list resolved = {};
	size_t count;
	enum cond_result result = target ? cond_count(parsed, target, &count) : COND_FAILED;

	for (size_t i = 0; !result && i < parsed->count; i++)
		result = cond_resolve(parsed->items[i], target, &resolved);
	/* All or nothing, so that a file of watches is never quietly short. */
	for (size_t i = 0; !result && i < resolved.count; i++) {
		put_escaped(stdout, resolved.items[i]->raw_text);
		putchar('\n');
	}
	cond_list_free(&resolved);
	program_close(target);
	return result;
}

int cmd_resolve(int argc, char **argv)
{
	enum cond_result result = COND_OK;
	struct cond_list parsed = {};
	struct file_search search = {};
	const char **shown = xcalloc(argc, sizeof(*shown));
	size_t nr_shown = 0;
	int c;

	while (!result && (c = getopt_long(argc, argv, ":w:f:h", names, NULL)) != -1) {
		switch (c) {
		case 'w':
			result = cond_parse(&parsed, optarg);
			break;
		case 'f':
			result = cond_parse_file(&parsed, optarg);
			break;
		case 'S':
			shown[nr_shown++] = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			take_search_option(&search, c, argv);
		}
	}
	if (!result && (!parsed.count || optind != argc - 1))
		die(EXIT_USAGE, "give %s; see 'varwatch resolve --help'",
		    parsed.count ? "one program" : "a condition, with -w or -f");
	for (size_t i = 0; !result && i < nr_shown; i++)
		result = cond_add_shown(&parsed, shown[i]);
	free(shown);
	result = result ?: print_raw(&parsed, argv[optind], &search);
	free(search.dirs);
	cond_list_free(&parsed);
	return result;
}
