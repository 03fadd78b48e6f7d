// SPDX-License-Identifier: GPL-2.0
/* varwatch status: the table in /proc/varwatch, lined up, as JSON or for Prometheus. */
#include <errno.h>
#include <getopt.h>
#include <strings.h>
#include <varwatch.h>

#include "base/escape.h"
#include "base/scalar.h"
#include "base/units.h"
#include "base/util.h"
#include "cmd.h"
#include "format/json.h"
#include "run/waiting.h"

#define PROC_FILE	"/proc/varwatch"
#define MAX_WIDTH	40

enum { OPT_JSON = OPT_OWN, OPT_FORMAT };

enum kind { TEXT, NUMBER, VALUE, TIME };

/* In the kernel's order. It may add more. */
static const struct column {
	const char *heading;
	const char *key;
	enum kind kind;
} columns[] = {
	{ "NAME", "name", TEXT },
	{ "PID", "pid", NUMBER },
	{ "CONDITION", "condition", TEXT },
	{ "VALUE", "value", VALUE },
	{ "INTERVAL", "interval_ns", TIME },
	{ "EFFECTIVE", "effective_ns", TIME },
	{ "SAMPLES", "samples", NUMBER },
	{ "UNREADABLE", "unreadable", NUMBER },
	{ "OVERRUNS", "overruns", NUMBER },
	{ "TRIGGERS", "triggers", NUMBER },
};

#define NR_COLUMNS	ARRAY_SIZE(columns)
#define NR_LABELS	3	/* the first columns, which tell one watch from another */

struct row {
	char *cells[NR_COLUMNS];
	char *labels;		/* for Prometheus, without the closing brace */
	unsigned int copy;	/* how many earlier rows have the same */
};

struct table {
	struct row *rows;
	size_t nr_rows;
	bool has_reports;
};

static const char help[] =
	"Usage: varwatch status [--format FORMAT]\n"
	"List the watches on this machine that you may see, and the recorders that\n"
	"are waiting for their process.\n"
	"\n"
	"      --format FORMAT     text, json or prometheus\n"
	"      --json              the same as --format json\n"
	"\n"
	"Examples:\n"
	"  varwatch status --json | jq 'select(.unreadable > 0)'\n";

/* The kernel writes odd bytes as \ooo. */
static char *unescape(const char *token)
{
	char *text = xstrdup(token), *out = text;

	while (*token) {
		if (token[0] == '\\' && strspn(token + 1, "01234567") >= 3) {
			*out++ = (token[1] & 7) << 6 | (token[2] & 7) << 3 | (token[3] & 7);
			token += 4;
		} else {
			*out++ = *token++;
		}
	}
	*out = '\0';
	return text;
}

static void add_row(struct table *table, char *line)
{
	struct row *row;

	table->rows = xgrow(table->rows, table->nr_rows, sizeof(*row));
	row = &table->rows[table->nr_rows++];
	row->copy = 0;
	for (size_t i = 0; i < NR_COLUMNS; i++)
		row->cells[i] = unescape(strtok(i ? NULL : line, " \t\n") ?: "");
}

static void read_table(struct table *table)
{
	FILE *file = fopen(PROC_FILE, "re");
	char *line = NULL;
	size_t size;

	/* Past the heading, up to the blank line before the first report. */
	if (file && getline(&line, &size, file) > 0)
		while (!table->has_reports && getline(&line, &size, file) > 0) {
			table->has_reports = *line == '\n';
			if (!table->has_reports)
				add_row(table, line);
		}
	if (!file || ferror(file))
		die(EXIT_FAILURE, "cannot read " PROC_FILE ": %s", strerror(errno));
	fclose(file);
	free(line);
}

/* Returns the type of the value, or 0 if the watch has none yet. */
static unsigned int parse_value(const char *cell, uint64_t *value)
{
	double number;
	char *end;

	*value = strtoull(cell, &end, 10);
	if (end > cell && !*end)
		return *cell == '-' ? VARWATCH_S64 : VARWATCH_U64;
	number = strtod(cell, &end);
	if (end == cell || *end)
		return 0;
	*value = varwatch_from_double(number);
	return VARWATCH_F64;
}

static void send_json(struct json *json)
{
	if (json_end(json, stdout))
		die(EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
}

static void print_waiting_json(pid_t recorder, const char *name)
{
	struct json json;

	json_begin(&json);
	json_string(&json, "event", "waiting");
	json_int(&json, "pid", recorder);
	json_string(&json, "name", name);
	send_json(&json);
}

static void print_json(const struct table *table, int features)
{
	struct json json;

	json_begin(&json);
	json_string(&json, "event", "status");
	json_uint(&json, "watch_count", table->nr_rows);
	json_bool(&json, "has_threads", features & VARWATCH_HAS_THREADS);
	json_bool(&json, "has_exact", features & VARWATCH_HAS_EXACT);
	json_bool(&json, "has_stack", features & VARWATCH_HAS_STACK);
	json_bool(&json, "has_causes", features & VARWATCH_HAS_CAUSES);
	json_bool(&json, "has_timeline", features & VARWATCH_HAS_TIMELINE);
	send_json(&json);

	for (size_t row = 0; row < table->nr_rows; row++) {
		json_begin(&json);
		json_string(&json, "event", "watch");
		for (size_t i = 0; i < NR_COLUMNS; i++) {
			const char *cell = table->rows[row].cells[i];
			uint64_t value;
			unsigned int type = parse_value(cell, &value);

			if (columns[i].kind == TEXT || columns[i].kind == TIME)
				json_string(&json, columns[i].key, cell);
			else if (type)
				json_value(&json, columns[i].key, type, value);
		}
		send_json(&json);
	}
	waiting_visit(print_waiting_json);
}

static const char *cell_text(char buf[VALUE_TEXT_SIZE], const struct row *row, size_t i)
{
	uint64_t value;
	unsigned int type;

	if (!row)
		return columns[i].heading;
	type = parse_value(row->cells[i], &value);
	if (type && columns[i].kind == TIME)
		return format_time(buf, value);
	if (type && columns[i].kind == VALUE)
		return value_text(buf, type, value);
	return row->cells[i];
}

/* A NULL @row is the heading. */
static void print_row(const struct row *row, const int *widths)
{
	char buf[VALUE_TEXT_SIZE];

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		const char *text = cell_text(buf, row, i);
		int padding = widths[i] > (int)strlen(text) ? widths[i] - (int)strlen(text) : 0;

		printf("%*s", (i ? 2 : 0) + (columns[i].kind == TEXT ? 0 : padding), "");
		put_escaped(stdout, text);
		printf("%*s", columns[i].kind == TEXT ? padding : 0, "");
	}
	putc('\n', stdout);
}

static void print_waiting(pid_t recorder, const char *name)
{
	printf("Recorder %d is waiting for a process named '", recorder);
	put_escaped(stdout, name);
	puts("'.");
}

static void print_text(const struct table *table)
{
	char buf[VALUE_TEXT_SIZE];
	int widths[NR_COLUMNS];

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		widths[i] = strlen(columns[i].heading);
		for (size_t row = 0; row < table->nr_rows; row++) {
			int width = strnlen(cell_text(buf, &table->rows[row], i), MAX_WIDTH);

			if (width > widths[i])
				widths[i] = width;
		}
	}
	if (table->nr_rows)
		print_row(NULL, widths);
	else
		puts("No watches.");
	for (size_t row = 0; row < table->nr_rows; row++)
		print_row(&table->rows[row], widths);
	waiting_visit(print_waiting);
	if (table->has_reports)
		puts("\nThe latest reports are in " PROC_FILE ".");
}

static void put_label(FILE *f, const char *key, const char *value)
{
	fprintf(f, "%s=\"", key);
	for (size_t len; *value; value += len ?: 1) {
		len = utf8_length(value, strnlen(value, 4));
		if (!len || (unsigned char)*value < ' ')
			putc('?', f);
		else
			fprintf(f, "%s%.*s", strchr("\"\\", *value) ? "\\" : "", (int)len, value);
	}
	putc('"', f);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return strcmp(a->labels, b->labels) ?: a < b ? -1 : 1;
}

/* No two series may have the same labels, but each thread's watch has, and a second recorder's. */
static void label_rows(const struct table *table)
{
	struct row **sorted = xcalloc(table->nr_rows, sizeof(*sorted));
	size_t size;

	for (size_t i = 0; i < table->nr_rows; i++) {
		struct row *row = &table->rows[i];
		FILE *f = memory_stream(&row->labels, &size);

		for (size_t column = 0; column < NR_LABELS; column++) {
			putc(column ? ',' : '{', f);
			put_label(f, columns[column].key, row->cells[column]);
		}
		memory_close(f);
		sorted[i] = row;
	}
	qsort(sorted, table->nr_rows, sizeof(*sorted), compare_rows);
	for (size_t i = 1; i < table->nr_rows; i++)
		if (!strcmp(sorted[i]->labels, sorted[i - 1]->labels))
			sorted[i]->copy = sorted[i - 1]->copy + 1;
	free(sorted);
}

static void print_family(const char *name, const char *help)
{
	printf("# HELP varwatch_%s %s\n# TYPE varwatch_%s %s\n", name, help, name,
	       strstr(name, "_total") ? "counter" : "gauge");
}

static void print_sample(const char *name, const struct row *row, size_t column)
{
	char text[VALUE_TEXT_SIZE];
	uint64_t value;
	const unsigned int type = parse_value(row->cells[column], &value);

	if (!type)
		return;
	printf("varwatch_%s%s", name, row->labels);
	if (row->copy)
		printf(",copy=\"%u\"", row->copy);
	printf("} %s%s\n", value_text(text, type, value),
	       columns[column].kind == TIME ? "e-9" : "");
}

static unsigned int nr_waiting;

static void count_waiting(pid_t recorder, const char *name)
{
	(void)recorder;
	(void)name;
	nr_waiting++;
}

static void print_prometheus(const struct table *table)
{
	/* The name and the meaning of each column after the labels */
	static const char metrics[] =
		"value\0The latest sample.\0"
		"interval_seconds\0Sampling interval that was asked for.\0"
		"effective_interval_seconds\0Sampling interval in effect.\0"
		"samples_total\0Samples taken.\0"
		"unreadable_total\0Samples that could not be read.\0"
		"overruns_total\0Samples that were missed.\0"
		"triggers_total\0Times that the watch fired.\0";

	label_rows(table);
	waiting_visit(count_waiting);
	print_family("watches", "Watches that are armed.");
	printf("varwatch_watches %zu\n", table->nr_rows);
	print_family("waiting_recorders", "Recorders without a process.");
	printf("varwatch_waiting_recorders %u\n", nr_waiting);
	for (size_t column = NR_LABELS; column < NR_COLUMNS; column++) {
		const char *name = nth_name(metrics, 2 * (column - NR_LABELS));

		print_family(name, name + strlen(name) + 1);
		for (size_t row = 0; row < table->nr_rows; row++)
			print_sample(name, &table->rows[row], column);
	}
}

int cmd_status(int argc, char **argv)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, OPT_JSON },
		{ "format", required_argument, NULL, OPT_FORMAT },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	static struct table table;
	const char *format = "text";
	int option, features;

	while ((option = getopt_long(argc, argv, ":h", names, NULL)) != -1) {
		if (option == 'h')
			return fputs(help, stdout) < 0;
		if (option != OPT_JSON && option != OPT_FORMAT)
			die_bad_option(option, argv);
		format = option == OPT_JSON ? "json" : optarg;
	}
	if (strcasecmp(format, "text") && strcasecmp(format, "json") &&
	    strcasecmp(format, "prometheus"))
		die(EXIT_USAGE, "no format '%s'; choose text, json or prometheus", format);
	if (optind < argc)
		die(EXIT_USAGE, "unexpected '%s'; see 'varwatch status --help'", argv[optind]);

	features = varwatch_features();
	if (features < 0)
		die(EXIT_FAILURE, "%s", varwatch_error());
	read_table(&table);
	if (!strcasecmp(format, "json"))
		print_json(&table, features);
	else if (!strcasecmp(format, "prometheus"))
		print_prometheus(&table);
	else
		print_text(&table);
	return EXIT_SUCCESS;
}
