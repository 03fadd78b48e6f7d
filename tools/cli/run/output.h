/* SPDX-License-Identifier: GPL-2.0 */
/* Where a running command's events go: to a capture or a spool, to a stream, or to both. */
#ifndef VARWATCH_RUN_OUTPUT_H
#define VARWATCH_RUN_OUTPUT_H

#include "record/event.h"

/* What to do if the capture file exists */
enum capture_policy {
	CAPTURE_REFUSE,		/* the error suggests --overwrite and --append */
	CAPTURE_OVERWRITE,
	CAPTURE_APPEND,
};

/**
 * struct output_options - where a command's events go
 * @stream: stdout, or NULL. It takes each event with one write. Beside a capture it
 *	is never waited for, and its failure is no error.
 * @json: JSON Lines in place of text
 * @brief: one short line for each event, in place of text
 * @capture: path of a capture file, or NULL
 * @spool: path of a directory that gets a capture for each incident, or NULL
 * @exec: a shell command to run after each incident, or NULL
 * @policy: if @capture exists
 * @max_size: the largest size in bytes of @capture and of @spool, or 0. Records that
 *	do not fit are trimmed or left out with a warning, which is not an error.
 * @rotate: at @max_size, rename the file to "@capture.old" and begin another
 * @expects_incidents: records without a snapshot are mere routine, and get only
 *	a share of @max_size
 */
struct output_options {
	FILE *stream;
	bool json;
	bool brief;
	const char *capture;
	const char *spool;
	const char *exec;
	enum capture_policy policy;
	uint64_t max_size;
	bool rotate;
	bool expects_incidents;
};

static inline bool output_is_saved(const struct output_options *options)
{
	return options->capture || options->spool;
}

/* What a destination did not get */
struct shortfall {
	uint64_t records;
	uint64_t triggers;
};

enum output_destination { OUTPUT_CAPTURE = 1, OUTPUT_STREAM = 2, OUTPUT_BOTH = 3 };

struct output;

/* On failure these print the reason, and return NULL or -1. */
struct output *output_open(const struct output_options *options);
/* For each session whose incidents are to outlast a reset of the machine */
void output_add_session(struct output *out, struct varwatch_session *session);
/* The records and watches that follow are of this user's processes; at first OWN_USER. */
void output_select_user(struct output *out, uint32_t uid);
/* One whole record as read() gave it, aligned to 8 bytes. */
int output_record(struct output *out, const struct varwatch_record *record);
/* For a record that is saved at once, and printed later */
int output_record_to(struct output *out, const struct varwatch_record *record,
		     enum output_destination where);
/* For an incident that is not wanted, so that it is not recovered after a reset either */
void output_pass_over(struct output *out, const struct varwatch_record *record);
/* The "stack" event, from VARWATCH_STACK_INFO. Text gets a table heading by itself. */
int output_stack(struct output *out, const struct varwatch_stack *stack);
/* An end of watch @id, or with 0 of all on @pid, that no record of the kernel has reported. */
int output_ended(struct output *out, int32_t pid, uint32_t id, unsigned int reason);
/*
 * Each destination gets its own, in which the triggers that it missed count as
 * lost. A reader that is behind has until @until_ns, or a signal, to catch up.
 */
int output_summary(struct output *out, const struct varwatch_totals *totals, uint64_t until_ns);
/* Accepts NULL. */
int output_close(struct output *out);

/*
 * Copies @watch, and replaces one with the same id. A record that ends all
 * watches on a process (id 0) gives one "watch_state" event for each, or none.
 */
void output_declare(struct output *out, const struct watch_label *watch);
/* For a watch that has ended, once its last trigger has been passed on. */
void output_forget(struct output *out, uint32_t id);

#endif
