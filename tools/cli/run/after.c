// SPDX-License-Identifier: GPL-2.0
/* Adding to a trigger's record what has happened since, for --after. */
#include "after.h"
#include "record/build.h"

/* For the timeline, of which the kernel gives no more than one record holds */
#define ROOM	(4 << 20)

static void add_later_samples(FILE *f, struct varwatch_session *session,
			      const struct varwatch_hit *hit, struct varwatch_sample *samples)
{
	const struct later later = { .id = hit->id };
	struct varwatch_status status;
	size_t first = 0;

	if (varwatch_get_status(session, hit->id, &status, samples, VARWATCH_MAX_HISTORY))
		return;
	while (first < status.nr_history && samples[first].time_ns <= hit->time_ns)
		first++;
	put_section(f, &(struct section){
		SECTION_LATER, (const void *)&later, sizeof(later), (const void *)(samples + first),
		(status.nr_history - first) * sizeof(*samples) });
}

struct varwatch_record *add_aftermath(struct varwatch_session *session,
				      const struct varwatch_record *record)
{
	/* This is first for samples, and then for the timeline. */
	struct varwatch_record *later = xmalloc(ROOM);
	struct section_walk walk = walk_of(record);
	struct builder builder;
	struct section section;

	builder.f = memory_stream(&builder.bytes, &builder.size);
	fwrite(record, record->size, 1, builder.f);
	while (next_section(&walk, &section) > 0)
		if (section.type == VARWATCH_SECTION_HIT)
			add_later_samples(builder.f, session, (const void *)section.body,
					  (void *)later);
	if (!varwatch_read_timeline(session, record->pid, record->time_ns, later, ROOM))
		fwrite((char *)later + later->head_size, later->size - later->head_size, 1,
		       builder.f);
	free(later);
	return end_record(&builder);
}
