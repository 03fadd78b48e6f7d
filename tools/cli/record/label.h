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
