/* SPDX-License-Identifier: GPL-2.0 */
/* Telling one fault from another. For after the causes have been found. */
#ifndef VARWATCH_ANALYSIS_SIGNATURE_H
#define VARWATCH_ANALYSIS_SIGNATURE_H

#include "cause.h"

/* Between a function and the one that it calls */
#define SIGNATURE_CALL	" > "

/**
 * struct blame - what an incident is put down to
 * @kind: that of @cause; else what @task did itself, such as "store"; NULL if nothing is known
 * @cause: the first, or NULL
 * @task: the culprit, or NULL if the record does not have it
 */
struct blame {
	const char *kind;
	const struct cause *cause;
	const struct task *task;
};

struct blame find_blame(const struct event *event);
/* It lasts as long as @event. NULL for a snapshot, which is no incident. */
const char *find_signature(struct event *event);

#endif
