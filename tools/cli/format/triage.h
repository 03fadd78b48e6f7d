/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of varwatch triage. They gather incidents by signature, and print at the end. */
#ifndef VARWATCH_FORMAT_TRIAGE_H
#define VARWATCH_FORMAT_TRIAGE_H

#include "format.h"
#include "program/dwarf_search.h"

/* One build of the program, or of the library that has the culprit's code */
struct build {
	char *file;
	char id[BUILD_ID_TEXT_SIZE];	/* empty if it has none */
	uint64_t count;
	uint64_t last_wall_ns;
};

/**
 * struct example - the incident that stands for a fault
 * @capture: its file
 * @record: its number there
 * @wall_ns: its time
 * @rank: a higher one is a better example, whatever its time
 * @cause: sentences, one to a line
 * @cause_json: the same as an object, or "null"
 * @stack: the culprit's frames, one to a line; the innermost of its own begins with '>'
 *
 * @cause and @stack are escaped for a terminal.
 */
struct example {
	char *capture;
	uint64_t record;
	uint64_t wall_ns;
	unsigned int rank;
	char *cause;
	char *cause_json;
	char *stack;
};

/* The incidents that have one signature */
struct fault {
	char *signature;
	bool is_loop;
	uint64_t count;
	uint64_t first_wall_ns;
	uint64_t last_wall_ns;
	struct example example;
	struct build *builds;		/* the latest seen first */
	size_t nr_builds;
	char **captures;		/* only for JSON; sorted, each once */
	size_t nr_captures;
};

/* The view's state */
struct triage {
	void *tree;
	struct fault **faults;		/* the commonest first */
	size_t nr_faults;
	uint64_t nr_incidents;
	uint64_t nr_losses;		/* places where a capture says that it lacks something */
	size_t nr_read;
	size_t nr_passed_over;
};

extern const struct format triage_text_format, triage_json_format, triage_html_format;

/* dwarf_triage.c */
void triage_event(struct view *view, struct event *event);
/* For before view_end() */
void triage_set_totals(struct view *view, size_t nr_read, size_t nr_passed_over);
/* Puts the lists in order, calls @print, and frees them. */
void triage_end(struct view *view, void (*print)(struct view *view, const struct triage *triage));

/* dwarf_triage_text.c: wording that the HTML page has too */
void put_triage_totals(FILE *f, const struct triage *triage);
void put_build(FILE *f, const struct build *build);
/* That shows @example, with the binaries that this run has found */
void put_report_command(FILE *f, const struct view *view, const struct example *example);

#endif
