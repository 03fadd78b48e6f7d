/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From kernel records to text, JSON and capture files: all that the rest of the
 * command needs to know of this directory.
 */
#ifndef VARWATCH_REPORT_H
#define VARWATCH_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <varwatch.h>

/* What to do if the capture file exists */
enum capture_policy {
	CAPTURE_REFUSE,		/* the error suggests --overwrite and --append */
	CAPTURE_OVERWRITE,
	CAPTURE_APPEND,
};

/**
 * struct output_options - where a command's events go
 * @stream: for text or JSON, flushed after each event; NULL for neither
 * @json: JSON Lines, each with one write, in place of text
 * @capture: path of a capture file, or NULL
 * @policy: if that file exists
 * @max_size: its largest size in bytes, or 0. Records that do not fit are left
 *	out of it with a warning, which is not an error.
 * @rotate: at @max_size, rename the file to "@capture.old" and begin another
 */
struct output_options {
	FILE *stream;
	bool json;
	const char *capture;
	enum capture_policy policy;
	uint64_t max_size;
	bool rotate;
};

struct output_enumerator {
	const char *name;
	int64_t value;
};

/**
 * struct output_watch - what the kernel does not know about a watch
 * @id: from VARWATCH_ADD
 * @tid: the thread that owns a thread-local variable, else 0
 * @name: in full; the kernel keeps only 31 bytes
 * @condition: as the user wrote it
 * @enumerators: names for values, or NULL
 * @nr_enumerators: how many
 * @pid: the target, or 0 for whichever process a record is about
 * @element_size: for a difference of pointers, the bytes in an element; else 0 or 1
 */
struct output_watch {
	uint32_t id;
	int32_t tid;
	const char *name;
	const char *condition;
	const struct output_enumerator *enumerators;
	size_t nr_enumerators;
	int32_t pid;
	uint32_t element_size;
};

struct output;

/* On failure these print the reason, and return NULL or -1. */
struct output *output_open(const struct output_options *options);
/* One whole record as read() gave it, aligned to 8 bytes. */
int output_record(struct output *out, const struct varwatch_record *record);
/* The "stack" event, from VARWATCH_STACK_INFO. Text gets a table heading by itself. */
int output_stack(struct output *out, const struct varwatch_stack *stack);
int output_summary(struct output *out, const struct varwatch_totals *totals);
/* Accepts NULL. */
int output_close(struct output *out);

/*
 * Copies @watch, and replaces one with the same id. It is forgotten after the
 * record that tells of its end. A record that ends all watches on a process
 * (id 0) gives one "watch_state" event for each that is declared, or none.
 */
void output_declare(struct output *out, const struct output_watch *watch);
/* For a watch that was removed, once its records have been passed on. */
void output_forget(struct output *out, uint32_t id);

/* Values, in the kernel's 64-bit form; @type is VARWATCH_U8 to VARWATCH_F64. */
#define VALUE_TEXT_SIZE 32
/* All digits of an integer; the fewest that give a float back; "nan", "inf", "-inf". */
char *value_text(char buf[VALUE_TEXT_SIZE], unsigned int type, uint64_t value);
/* Exact for 64-bit integers too; false if either is NaN. */
bool value_is_less(unsigned int type, uint64_t a, uint64_t b);

/*
 * The JSON writer. @key is NULL in an array. Strings may hold any bytes: what
 * is not UTF-8 becomes U+FFFD.
 *
 *	json_begin(&json);
 *	json_string(&json, "event", "status");
 *	json_open(&json, "watches", '[');
 *	json_close(&json, ']');
 *	json_end(&json, stdout);
 */
struct json {
	FILE *f;
	char *line;
	size_t size;
	bool comma;
};

void json_begin(struct json *json);
/* Sends the line with one write(). Returns 0, or -1 with errno set. */
int json_end(struct json *json, FILE *stream);
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
void json_string(struct json *json, const char *key, const char *string);
void json_int(struct json *json, const char *key, int64_t number);
void json_uint(struct json *json, const char *key, uint64_t number);
/* @digits must be a JSON number. */
void json_number(struct json *json, const char *key, const char *digits);
void json_bool(struct json *json, const char *key, bool truth);
void json_value(struct json *json, const char *key, unsigned int type, uint64_t value);
/* Strings, since they do not fit a double: decimal, and "0x" and hexadecimal. */
void json_time(struct json *json, const char *key, uint64_t ns);
void json_address(struct json *json, const char *key, uint64_t address);

#endif /* VARWATCH_REPORT_H */
