// SPDX-License-Identifier: GPL-2.0
/* varwatch print */
#include "cmd.h"
#include "format/format.h"
#include "resolve/cond.h"

static const char usage[] =
	"Usage: varwatch print [--json] -p PID EXPRESSION...\n"
	"\n"
	"Print the values of variables or expressions, without stopping the program.\n"
	"\n"
	"  -p, --pid PID          a running process\n"
	"      --json             print JSON Lines\n"
	"\n"
	"For example:\n"
	"  varwatch print -p $(pidof server) loop.heartbeat 'ports[*].depth'\n";

static const struct option names[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static void print_field(const struct hit *hit, const struct item *field, bool as_json)
{
	struct json json;

	if (!as_json) {
		put_text(stdout, "%s = ", field->name);
		put_field_value(stdout, hit, field);
		putchar('\n');
		return;
	}
	json_begin(&json);
	json_string(&json, "event", "value");
	json_field(&json, hit, field);
	if (json_end(&json, stdout))
		exit(EXIT_FAILURE);
}

static enum cond_result not_yet(const struct cond *cond, const struct program *target)
{
	return fail_with(COND_FAILED, "cannot print '%s': %s", cond_name(cond),
			 program_wait_reason(target));
}

static enum cond_result print_value(const struct cond *cond, struct program *target, bool json)
{
	struct reading readings[VARWATCH_MAX_INSNS];
	struct value values[VARWATCH_MAX_INSNS];
	struct hit hit = { .values = values };
	enum cond_result result;

	if (cond_is_thread_local(cond))
		return fail_with(COND_BAD,
				 "'%s' is thread-local, and only a watch can find each thread's copy",
				 cond_name(cond));
	result = cond_read_shown(cond, target, readings, &hit.nr_values);
	if (result)
		return result == COND_WAIT ? not_yet(cond, target) : result;

	for (size_t i = 0; i < hit.nr_values; i++)
		values[i] = (struct value){
			readings[i].head, readings[i].bytes, readings[i].head.size, HOST_BIG_ENDIAN
		};
	hit.label.nr_fields = cond_items(cond, &hit.label.fields);
	for_each_field(field, &hit, true)
		print_field(&hit, field, json);
	return COND_OK;
}

/* A mistake in one variable does not keep the others from being printed. */
static enum cond_result print_variable(const char *text, struct program *target, bool json)
{
	struct cond_list parsed = {}, resolved = {};
	enum cond_result result = cond_parse_shown(&parsed, text);

	result = result ?: cond_resolve(parsed.items[0], target, &resolved);
	if (result == COND_WAIT)
		result = not_yet(parsed.items[0], target);
	for (size_t i = 0; i < resolved.count && !result; i++)
		result = print_value(resolved.items[i], target, json);
	cond_list_free(&resolved);
	cond_list_free(&parsed);
	return result;
}

int cmd_print(int argc, char **argv)
{
	enum cond_result worst = COND_OK;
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
			die_bad_option(c, argv);
		}
	}
	if (!pid || optind == argc)
		die(EXIT_USAGE, "give %s; see 'varwatch print --help'",
		    pid ? "an expression" : "a process, with -p PID");

	target = program_open_process(pid);
	for (; target && optind < argc; optind++) {
		const enum cond_result result = print_variable(argv[optind], target, json);

		worst = result > worst ? result : worst;
	}
	if (!target)
		return EXIT_FAILURE;
	program_close(target);
	return worst;
}
