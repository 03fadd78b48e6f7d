// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "cmd.h"

/* Root has no quota, so it gets room for the user stacks of over a hundred threads. */
#define ROOT_BUFFER_BYTES	(4 << 20)

enum {
	OPT_JSON = 0x100,
	OPT_FORMAT,
	OPT_OVERWRITE,
	OPT_APPEND,
	OPT_MAX_SIZE,
	OPT_ROTATE,
	OPT_BUFFER,
	OPT_USER_STACK,
	OPT_SPARE_ISOLATED,
};

static const struct option common_names[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "count", required_argument, NULL, 'n' },
	{ "duration", required_argument, NULL, 'd' },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "format", required_argument, NULL, OPT_FORMAT },
	{ "quiet", no_argument, NULL, 'q' },
	{ "output", required_argument, NULL, 'o' },
	{ "overwrite", no_argument, NULL, OPT_OVERWRITE },
	{ "append", no_argument, NULL, OPT_APPEND },
	{ "max-size", required_argument, NULL, OPT_MAX_SIZE },
	{ "rotate", no_argument, NULL, OPT_ROTATE },
	{ "buffer", required_argument, NULL, OPT_BUFFER },
	{ "user-stack", required_argument, NULL, OPT_USER_STACK },
	{ "spare-isolated", no_argument, NULL, OPT_SPARE_ISOLATED },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static const char common_help[] =
	"  -d, --duration TIME     end after this long\n"
	"\n"
	"Target:\n"
	"  -p, --pid PID           a running process, which is left running\n"
	"  -- PROGRAM [ARG...]     start this; it is terminated if the command ends first\n"
	"\n"
	"Output:\n"
	"      --format FORMAT     text, json, or brief: one line an event, for a log\n"
	"      --json              the same as --format json: JSON Lines\n"
	"  -q, --quiet             print no events; for use with -o\n"
	"  -o, --output CAPTURE    also save the records, for 'varwatch report'\n"
	"      --overwrite         replace CAPTURE if it exists\n"
	"      --append            add to CAPTURE if it exists\n"
	"      --max-size SIZE     keep CAPTURE within SIZE\n"
	"      --rotate            at that size, move it to CAPTURE.old and go on\n"
	"\n"
	"Recording:\n"
	"      --buffer SIZE       room for unread records (1M; 4M for root)\n"
	"      --user-stack SIZE   how much of each user stack to copy (16K; 0 for none)\n"
	"      --spare-isolated    never interrupt an isolated CPU\n"
	"\n"
	"Examples:\n";

uint64_t window_option(const char *option, const char *text)
{
	uint64_t ns = time_option(option, text);

	if (!ns || ns > VARWATCH_MAX_BEFORE_NS)
		die(EXIT_USAGE, "%s '%s': expected a time from 1ns to 60s", option, text);
	return ns;
}

static uint64_t size_within(const char *option, uint64_t min, uint64_t max)
{
	uint64_t bytes = size_option(option, optarg);
	char least[UNIT_LEN], most[UNIT_LEN];

	if (bytes < min || bytes > max)
		die(EXIT_USAGE, "%s '%s': expected a size from %s to %s", option, optarg,
		    format_size(least, min), format_size(most, max));
	return bytes;
}

pid_t pid_option(const char *text)
{
	const char *space = strchr(text + strspn(text, " "), ' ') ?: strchr(text, '\n');

	if (space && isdigit((unsigned char)space[1]))
		die(EXIT_USAGE, "-p '%s': that is several processes; give one, as 'pidof -s' does",
		    text);
	if (!*text || *text == '-')
		die(EXIT_USAGE, "-p needs a process id, not '%s'; is the program running?", text);
	return number_option("-p", text, 1, INT_MAX);
}

static void set_policy(struct output_options *output, enum capture_policy policy)
{
	if (output->policy != CAPTURE_REFUSE && output->policy != policy)
		die(EXIT_USAGE, "give --overwrite or --append, not both");
	output->policy = policy;
}

static void set_format(struct output_options *output, const char *name)
{
	output->json = !strcmp(name, "json");
	output->brief = !strcmp(name, "brief");
	if (!output->json && !output->brief && strcmp(name, "text"))
		die(EXIT_USAGE, "--format '%s': expected text, json or brief", name);
}

static bool take_common(struct options *options, int option)
{
	switch (option) {
	case 'p':
		if (options->pid)
			die(EXIT_USAGE, "-p can be given once; run one command for each process");
		options->pid = pid_option(optarg);
		break;
	case 'n':
		options->count = number_option("-n", optarg, 1, UINT32_MAX);
		break;
	case 'd':
		options->duration_ns = time_option("-d", optarg);
		if (!options->duration_ns || options->duration_ns > INT64_MAX)
			die(EXIT_USAGE, "-d '%s': out of range; leave -d out for no limit", optarg);
		break;
	case OPT_JSON:
		set_format(&options->output, "json");
		break;
	case OPT_FORMAT:
		set_format(&options->output, optarg);
		break;
	case 'q':
		options->output.stream = NULL;
		break;
	case 'o':
		options->output.capture = optarg;
		break;
	case OPT_OVERWRITE:
		set_policy(&options->output, CAPTURE_OVERWRITE);
		break;
	case OPT_APPEND:
		set_policy(&options->output, CAPTURE_APPEND);
		break;
	case OPT_MAX_SIZE:
		options->output.max_size = size_within("--max-size", 1, 1ULL << 40);
		break;
	case OPT_ROTATE:
		options->output.rotate = true;
		break;
	case OPT_BUFFER:
		options->session.buffer_bytes = size_within("--buffer", VARWATCH_MIN_BUFFER,
							    VARWATCH_MAX_BUFFER);
		break;
	case OPT_USER_STACK:
		options->session.user_stack_bytes = size_within("--user-stack", 0,
								VARWATCH_MAX_USER_STACK);
		options->session.flags &= ~VARWATCH_S_NO_USER_STACKS;
		if (!options->session.user_stack_bytes)
			options->session.flags |= VARWATCH_S_NO_USER_STACKS;
		break;
	case OPT_SPARE_ISOLATED:
		options->session.flags |= VARWATCH_S_SPARE_ISOLATED;
		break;
	default:
		return false;
	}
	return true;
}

static void check_output(const struct output_options *output)
{
	if (output->spool && !output->capture && (output->rotate || output->policy))
		die(EXIT_USAGE,
		    "--spool needs no --rotate, --overwrite or --append; they are for -o");
	if (!output_is_saved(output) && (output->max_size || output->policy != CAPTURE_REFUSE))
		die(EXIT_USAGE,
		    "--max-size, --overwrite and --append are about a capture; add -o FILE");
	if (output->rotate && !output->max_size)
		die(EXIT_USAGE, "--rotate needs a size to rotate at; add --max-size SIZE");
	if ((output->json || output->brief) && !output->stream)
		die(EXIT_USAGE, "give %s or --quiet, not both",
		    output->json ? "--json" : "--format");
}

static struct option *all_names(const struct subcommand *subcommand)
{
	const struct option *lists[] = { subcommand->names, subcommand->more_names, common_names };
	struct option *names = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct option *name = lists[i]; name && name->name; name++)
			xpush(names, count, *name);
	xpush(names, count, (struct option){});
	return names;
}

static void print_help(const struct subcommand *subcommand, const struct option *name)
{
	printf("%s%s%s%s", subcommand->usage, subcommand->help, LONG_HELP(common_help),
	       subcommand->examples);
	for (; !WITH_DWARF && name->name; name++)
		printf("  %c%c  --%s%s\n", name->val < OPT_JSON ? '-' : ' ',
		       name->val < OPT_JSON ? name->val : ' ', name->name,
		       name->has_arg ? " ..." : "");
}

void parse_options(struct options *options, const struct subcommand *subcommand, void *data,
		   int argc, char **argv)
{
	char *letters = xasprintf("+:p:n:d:qo:h%s", subcommand->letters);
	struct option *names = all_names(subcommand);
	int option;

	*options = (struct options){
		.output.stream = stdout,
		.session.buffer_bytes = geteuid() ? 0 : ROOT_BUFFER_BYTES,
	};
	while ((option = getopt_long(argc, argv, letters, names, NULL)) != -1) {
		if (option == '?' || option == ':')
			die_bad_option(option, argv);
		if (option == 'h') {
			print_help(subcommand, names);
			exit(EXIT_SUCCESS);
		}
		if (!take_common(options, option))
			subcommand->take(option, data);
	}
	free(letters);
	free(names);

	if (optind < argc && options->pid)
		die(EXIT_USAGE, "unexpected '%s': the target is one process, by -p or after --",
		    argv[optind]);
	if (optind < argc)
		options->program = argv + optind;
	check_output(&options->output);
}

void require_target(const struct options *options)
{
	if (!options->pid && !options->program)
		die(EXIT_USAGE, "no target; add -p PID, or -- PROGRAM [ARG...]");
}
