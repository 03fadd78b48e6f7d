// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/analysis.h"
#include "base/util.h"
#include "format/format.h"
#include "incident.h"
#include "record/owner.h"

static uint32_t hash_text(const char *text, uint64_t number)
{
	const uint32_t words[] = { capture_crc(text, strlen(text)), number };

	return capture_crc(words, sizeof(words));
}

/* One condition can have many watches. Neither their number nor their order counts. */
static uint32_t hash_conditions(const struct event *event)
{
	uint32_t *seen = NULL, sum = 0;
	size_t nr_seen = 0;

	for (size_t i = 0; i < event->nr_hits; i++) {
		const uint32_t hash = hash_text(event->hits[i].label.condition, 0);
		size_t at = 0;

		while (at < nr_seen && seen[at] != hash)
			at++;
		if (at < nr_seen)
			continue;
		xpush(seen, nr_seen, hash);
		sum += hash;
	}
	free(seen);
	return sum;
}

/* By file and offset, which are the same in each run of a build */
static uint32_t hash_place(const struct event *event)
{
	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct task *task = &event->tasks[i];
		const struct registers *regs = task->user_regs;
		struct frame frame;

		if (!(task->head.flags & VARWATCH_TASK_ORIGIN) || !regs)
			continue;
		frame = bare_frame(find_mapping(event, task->head.pid, regs->pc), regs->pc);
		return hash_text(frame.module ?: "", frame.offset);
	}
	return 0;
}

bool describe_incident(struct incident *incident, const struct varwatch_record *record)
{
	const bool is_trigger = record->type == VARWATCH_RECORD_TRIGGER;
	struct event event;
	const bool found = event_decode(&event, record, record->size, HOST_BIG_ENDIAN) &&
			   event_has_snapshot(&event);

	if (found) {
		const uint32_t family = hash_text(event_name(&event), get_owner(record));

		*incident = (struct incident){
			.event = event_name(&event),
			.family = family,
			.kind = family ^ event.crash.signal ^
				(is_trigger ? hash_conditions(&event) : hash_place(&event)),
			.pid = record->pid,
			.condition = xstrdup(is_trigger && event.nr_hits ?
					     event.hits->label.condition : ""),
		};
		strncpy(incident->name, target_name(&event) ?: "", VARWATCH_COMM_LEN);
	}
	event_free(&event);
	return found;
}
