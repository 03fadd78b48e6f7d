// SPDX-License-Identifier: GPL-2.0
/*
 * A program that reads its own triggers.
 *
 *	cc library.c $(pkg-config --cflags --libs varwatch)
 */
#include <err.h>
#include <stdio.h>

#include <varwatch.h>

static volatile int depth;

static void print_trigger(const struct varwatch_record *record)
{
	const struct varwatch_section *section = NULL;
	struct varwatch_task task;
	struct varwatch_hit hit;

	while ((section = varwatch_next_section(record, section))) {
		if (section->type == VARWATCH_SECTION_HIT) {
			varwatch_section_struct(section, &hit, sizeof(hit));
			printf("depth reached %lld\n", (long long)hit.value);
		} else if (section->type == VARWATCH_SECTION_TASK) {
			varwatch_section_struct(section, &task, sizeof(task));
			printf("  thread %d was on CPU %u\n", task.tid, task.cpu);
		}
	}
}

int main(void)
{
	const struct varwatch_record *record;
	struct varwatch_session *session;

	if (varwatch_open(&session, NULL) || VARWATCH_WATCH(session, depth, VARWATCH_GT, 150) < 0)
		errx(1, "cannot watch depth: %s", varwatch_error());
	do {
		depth++;
		if (varwatch_read(session, &record, 2) < 0)
			errx(1, "cannot read: %s", varwatch_error());
	} while (!record || record->type != VARWATCH_RECORD_TRIGGER);
	print_trigger(record);
	varwatch_close(session);
	return 0;
}
