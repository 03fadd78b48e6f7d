/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the text of a condition to a struct varwatch_attr, in three steps:
 *
 *	parse	text		->  conditions that name variables
 *	resolve	one of those	->  one condition per [*] element, each with types
 *				    and offsets in a program or library
 *	bind	one of those	->  an address in the process, and the pointers
 *				    for the kernel to follow from there
 *
 * The last two can find that it is too early, and are then tried again. When a
 * library is unloaded, what was resolved in it goes stale, and the parsed
 * condition is resolved anew.
 */
#ifndef VARWATCH_RESOLVE_COND_H
#define VARWATCH_RESOLVE_COND_H

#include "base/code.h"
#include "base/result.h"
#include "program/program.h"

struct cond;

/* Starts zeroed, and owns its conditions. They keep their addresses as it grows. */
struct cond_list {
	struct cond **items;
	size_t count;
};

void cond_list_free(struct cond_list *list);

/* Append the condition of -w, or those of -f. A @path of "-" is standard input. */
enum cond_result cond_parse(struct cond_list *list, const char *text);
enum cond_result cond_parse_file(struct cond_list *list, const char *path);
/* Likewise, one that tests nothing, and is there to show @text. */
enum cond_result cond_parse_shown(struct cond_list *list, const char *text);
/* Have each of @parsed show @text too. */
enum cond_result cond_add_shown(const struct cond_list *parsed, const char *text);

/* Let the options that @parsed has of its own override those in @attr. */
void cond_apply_settings(const struct cond *parsed, struct varwatch_attr *attr);
/* Whether two parsed conditions were written alike, with their options */
bool cond_is_same(const struct cond *a, const struct cond *b);

/*
 * Refuse the mistakes that the files of a program show before it runs. @program
 * is a path. What cannot be judged yet, as with a script, passes.
 */
enum cond_result cond_check_program(const struct cond_list *parsed, const char *program);

/*
 * Set *@count to how many conditions @parsed stands for, without making them.
 * One that does not resolve now counts as one. The only error is a total over
 * the limit.
 */
enum cond_result cond_count(const struct cond_list *parsed, struct program *target,
			    size_t *count);

/*
 * Append to @resolved what @parsed stands for, or nothing unless COND_OK. The
 * results can be bound only in this @target.
 */
enum cond_result cond_resolve(const struct cond *parsed, struct program *target,
			      struct cond_list *resolved);

/*
 * The same, from what a condition came to in the @parent that has forked @target. False,
 * and nothing is appended, if the two differ by now. Not in the small recorder.
 */
bool cond_inherit(struct cond_list *resolved, const struct cond_list *parent,
		  struct program *target);

/*
 * Set the fields of @attr that the condition decides. Only pid, tid, signal,
 * history, interval_ns, holdoff_ns and the flags other than VARWATCH_F_DIFF and
 * VARWATCH_F_AGAINST stay as they are. Its instructions last until the next call.
 *
 * A thread-local condition is bound once per thread. @thread_pointer is that
 * thread's varwatch_thread.tls, where 0 gives COND_WAIT; others ignore it.
 */
enum cond_result cond_bind(const struct cond *resolved, struct program *target,
			   uint64_t thread_pointer, struct varwatch_attr *attr);

struct reading {
	struct varwatch_value head;
	uint8_t bytes[UINT8_MAX];
};

/* What the kernel would show now: the result of each instruction. Not in the small recorder. */
enum cond_result cond_read_shown(const struct cond *resolved, struct program *target,
				 struct reading readings[VARWATCH_MAX_INSNS], size_t *count);

/* Whether a refresh has found its library gone. Binding it gives COND_WAIT from then on. */
bool cond_is_stale(const struct cond *resolved);

/*
 * The kernel sees an anchor unmapped only from VARWATCH_ADD on, and the library
 * may have been swapped just before. So after adding watches whose attr.anchor is
 * set, refresh once, and remove each for which this is false.
 */
bool cond_is_still_bound(const struct cond *resolved, struct program *target,
			 uint64_t thread_pointer, const struct varwatch_attr *attr);

/* "ports[2].depth" and "ports[2].depth > 150", whole; attr.name may be cut short. */
const char *cond_name(const struct cond *cond);
const char *cond_text(const struct cond *cond);

bool cond_is_thread_local(const struct cond *resolved);

/* How many instructions and fields it has. *@list lasts as long as @resolved. */
size_t cond_items(const struct cond *resolved, const struct item **list);

/* What to divide the kernel's values by: 1, but for a difference of pointers. */
uint32_t cond_element_size(const struct cond *resolved);

/* How many enumerators the type of the left side has. *@list lasts as long as @resolved. */
size_t cond_enumerators(const struct cond *resolved, const struct enumerator **list);
/* The name of @value among them, or NULL. */
const char *cond_enumerator(const struct cond *resolved, uint64_t value);

#endif
