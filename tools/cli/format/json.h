/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a line of JSON. */
#ifndef VARWATCH_FORMAT_JSON_H
#define VARWATCH_FORMAT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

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
/* @digits must be JSON already, such as a number. */
void json_number(struct json *json, const char *key, const char *digits);
void json_bool(struct json *json, const char *key, bool truth);
/* These two leave out a member that is false, or 0. */
void json_flag(struct json *json, const char *key, bool set);
void json_nonzero(struct json *json, const char *key, int64_t number);
void json_value(struct json *json, const char *key, unsigned int type, uint64_t value);
/* Strings, since they do not fit a double: decimal, and "0x" and hexadecimal. */
void json_time(struct json *json, const char *key, uint64_t ns);
void json_address(struct json *json, const char *key, uint64_t address);

#endif
