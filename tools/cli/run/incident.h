/* SPDX-License-Identifier: GPL-2.0 */
/* What a recorder can tell about a trigger or a crash at once, without unwinding a stack. */
#ifndef VARWATCH_RUN_INCIDENT_H
#define VARWATCH_RUN_INCIDENT_H

#include "record/event.h"

/**
 * struct incident - a trigger or a crash
 * @event: "trigger" or "crash"
 * @family: a hash of @event and the process's user
 * @kind: a hash of those, and of a trigger's conditions or a crash's signal and place
 * @pid: the process
 * @name: its name
 * @condition: of a trigger's first watch, else empty
 */
struct incident {
	const char *event;
	uint16_t family;
	uint32_t kind;
	int32_t pid;
	char name[VARWATCH_COMM_LEN + 1];
	char *condition;
};

/* Returns false if @record is no incident. Otherwise the caller frees the condition. */
bool describe_incident(struct incident *incident, const struct varwatch_record *record);

#endif
