/* SPDX-License-Identifier: GPL-2.0 */
/* The formats, and the wording that they share. */
#ifndef VARWATCH_FORMAT_FORMAT_H
#define VARWATCH_FORMAT_FORMAT_H

#include "analysis/timeline.h"
#include "base/util.h"
#include "json.h"
#include "unwind/unwind.h"

struct view;

/**
 * struct format - a way to show events
 * @name: for --format
 * @state_size: of view.state, which starts as zeros
 * @names_missing: its own output names the binaries that were not found
 * @no_stacks: it shows none, so they need not be unwound
 * @only_stacks: it has no place for losses, which go to standard error
 * @begin: before the first event; may be NULL
 * @event: may leave stream errors for the caller to find
 * @end: after the last, even if one failed; may be NULL
 */
struct format {
	const char *name;
	size_t state_size;
	bool names_missing;
	bool no_stacks;
	bool only_stacks;
	void (*begin)(struct view *view);
	void (*event)(struct view *view, struct event *event);
	void (*end)(struct view *view);
};

extern const struct format text_format, json_format, html_format, perfetto_format;
extern const struct format folded_format, csv_format, core_format, brief_format, list_format;

/* A format at work on a stream */
struct view {
	const struct format *format;
	FILE *out;
	const char *out_name;		/* for messages */
	const char *capture;		/* where the records are saved, or NULL */
	struct binaries *binaries;
	void *state;
	uint64_t number;		/* of the latest record with a snapshot, from 1 */
	uint64_t only;			/* show no other, if not 0 */
	struct varwatch_record last;	/* the head of the latest record */
	uint32_t boot;			/* of the latest recording that named its boot */
	int32_t crashed_pid;		/* of the latest crash, until its watches have ended */
	bool open;			/* a recording has begun, and its end has not come */
	bool done;			/* the format wants no more */
	bool failed;			/* and the reason has been printed */
};

/* view.c. The caller sets @format, @out, @out_name, @capture and @only, and zeroes the rest. */
void view_begin(struct view *view, const struct file_search *search);
/* Returns false if the record is malformed. */
bool view_record(struct view *view, const void *record, size_t size, bool big_endian);
/* At the end of a capture: says so if its last recording was not closed. */
void view_end_recording(struct view *view);
/* Reports errno as a failure to write, once. */
void view_write_failed(struct view *view);
/* Returns 0, or -1 if anything has failed. */
int view_end(struct view *view);

/* words.c. What the put_*() functions write is escaped for a terminal. */
#define FRAME_NAME_SIZE	320
/* As fprintf(), but the only newline that stays one is that which ends @fmt. */
__printf(2, 3) void put_text(FILE *f, const char *fmt, ...);
const char *event_name(const struct event *event);
/* Whether it is one that users see, and this version knows */
bool event_is_known(const struct event *event);
const char *state_name(unsigned int state);
const char *task_state_name(const struct task *task);
const char *policy_name(const struct task *task);
const char *watch_state_name(const struct varwatch_state *state);
const char *end_reason_name(const struct varwatch_state *state);
const char *enumerator_name(const struct hit *hit, uint64_t value);
/* The function; else the module and offset; else the address. */
const char *frame_name(char buf[FRAME_NAME_SIZE], const struct frame *frame);
/* As a shell has it: the code, or 128 and the signal */
int exit_code(const struct varwatch_thread *thread);
void put_wall_time(FILE *f, uint64_t wall_ns);
void put_value(FILE *f, const struct hit *hit, uint64_t value);
/* How an exact watch came to see the value; NULL for one that samples */
const char *hit_source_name(const struct hit *hit);
void put_hit(FILE *f, const struct hit *hit);
/* After @lead, if the record has it */
void put_load(FILE *f, const char *lead, const struct event *event);
void put_task(FILE *f, const struct task *task);
void put_policy(FILE *f, const struct task *task);
/* "threads", "processes" or "tasks" */
const char *group_noun(const struct group *group);
void put_group(FILE *f, const struct group *group);
void put_frame(FILE *f, const struct frame *frame);
/* For use in a sentence */
void put_short_frame(FILE *f, const struct frame *frame);

/* fields.c. A field here is one operand, or one thing that is @shown, with all its parts. */
struct json;
const struct item *next_field(const struct hit *hit, const struct item *field, bool shown);
#define for_each_field(field, hit, shown) \
	for (const struct item *(field) = NULL; ((field) = next_field(hit, field, shown));)
/* Its members, within an object */
void json_field(struct json *json, const struct hit *hit, const struct item *field);
/* The list "operands" or "shown", unless it would be empty */
void json_fields(struct json *json, const struct hit *hits, size_t count, bool shown);
void put_field_value(FILE *f, const struct hit *hit, const struct item *field);
/* Each as "NAME = VALUE", between @before and @after */
void put_fields(FILE *f, const struct hit *hit, const char *before, const char *after);

/*
 * Where a list of lines goes. Their content is written to @text, and what
 * surrounds them to @markup; for plain text the two are the same.
 */
struct lines {
	FILE *text;
	FILE *markup;
	const char *before;
	const char *after;
};

/* text.c. The frames, with recursion folded. @own, if any, has @before_own before it. */
void put_stack(const struct lines *lines, const struct stack *stack, const struct frame *own,
	       const char *before_own);
void put_heading(FILE *f, const struct event *event);
void put_stack_limit(FILE *f, const struct event *event);
/* @put_name writes the name of the watch. */
void put_watch_state(FILE *f, const struct event *event, void (*put_name)(FILE *, const char *));
/* Any event that has no snapshot */
void put_minor_event(FILE *f, const struct event *event, bool *in_table);

/* accounting.c. The events that tell how whole a recording is; it ignores the others. */
void put_accounting(FILE *f, const struct event *event);
/* Whether it is one of those, and says that something is missing */
bool event_is_loss(const struct event *event);

#define MAX_COUNTS	9

struct count {
	const char *name;
	uint64_t value;
};

/* The numbers of a summary or a LOST record, by their names in JSON. Returns how many. */
size_t event_counts(const struct event *event, struct count counts[MAX_COUNTS]);

/* facts.c. What points at the cause, and what the snapshot lacks. */
void put_facts(const struct lines *lines, const struct event *event);
void put_gaps(const struct lines *lines, const struct event *event);
/* What the task did that made the store, or went too deep */
void put_origin(FILE *f, const struct event *event, const struct task *task);
/* After @lead, the innermost function of the program's own, if one is known */
void put_user_place(FILE *f, const char *lead, const struct task *task);
/* Likewise, but with the system call or kernel function first */
void put_place(FILE *f, const char *lead, const struct task *task);

/* waits.c */
/* "412 ms" */
void put_duration(FILE *f, uint64_t ns);
/* What follows "waiting": "for the mutex 'ledger'" */
void put_awaited(FILE *f, const struct task *task);
/* For JSON; NULL for what is no wait on an object */
const char *wait_kind_name(const struct wait *wait);

/* causes.c */
void put_party(FILE *f, const struct party *party);
/* A sentence for each link of the chain, with @separator between them */
void put_cause(FILE *f, const struct cause *cause, const char *separator);
/* Whether to say that there is no cause, and then the words for it */
bool lacks_cause(const struct event *event);
void put_no_cause(FILE *f, const struct event *event, const char *separator);

/* crash.c */
/* In a word or four, with no address */
void put_death(FILE *f, const struct event *event);
/* Sentences, with @separator between them */
void put_crash(FILE *f, const struct event *event, const char *separator);
void json_crash_fields(struct json *json, const struct event *event);

/* story.c */
void put_story(FILE *f, const struct cause *cause, const char *separator);
void put_who(FILE *f, const struct step *step);
void put_interrupt(FILE *f, const struct varwatch_event *interrupt);
/* How far it reaches, and where the time of each thread that was held up went */
void put_timeline(const struct lines *lines, const struct event *event);

/* json_timeline.c */
void json_timeline(struct json *json, const struct timeline *timeline);
void json_interrupt_source(struct json *json, const char *key, const struct varwatch_event *event);

/* html_timeline.c. The first needs the second once in the page, as a script. */
void put_lanes(const struct lines *lines, const struct event *event);
extern const char html_lanes_script[];

/* jsonl.c */
void json_cause(struct json *json, const struct cause *cause);
void json_cause_as(struct json *json, const struct cause *cause, const char *kind,
		   const char *text);
void json_stack_fields(struct json *json, const struct event *event);
void json_count_fields(struct json *json, const struct event *event);

/* html_page.c: all that comes before the content, and after it */
void put_page_start(FILE *f, const char *command);
extern const char html_page_end[];
/* What is written to it goes to @f with its markup escaped. The caller closes it. */
FILE *html_text_stream(FILE *f);

/* html_plot.c: a watch's history as inline SVG */
void put_plot(FILE *f, const struct hit *hit);

#endif
