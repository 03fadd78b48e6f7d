/* SPDX-License-Identifier: GPL-2.0 */
/* The histories of a watch's triggers overlap; a time series wants each sample once. */
#ifndef VARWATCH_FORMAT_SERIES_H
#define VARWATCH_FORMAT_SERIES_H

#include "record/event.h"

/* The latest trigger of each watch. Watches share slots; at worst a sample shows twice. */
struct series {
	struct series_slot {
		int32_t pid;
		uint32_t id;
		uint64_t time_ns;
		uint64_t last_ns;	/* of its samples, which go on with --after */
	} slots[1 << 16];
};

/* Returns the index of the first sample in @hit's history that is new. */
static inline size_t series_advance(struct series *series, int32_t pid, const struct hit *hit)
{
	struct series_slot *slot = &series->slots[(uint16_t)hit->head.id];
	const size_t count = hit->nr_history + hit->nr_later;
	size_t first = 0;

	/* An earlier time means that the machine has restarted. */
	if (slot->pid == pid && slot->id == hit->head.id && slot->time_ns < hit->head.time_ns)
		while (first < count && hit->history[first].time_ns <= slot->last_ns)
			first++;
	*slot = (struct series_slot){
		pid, hit->head.id, hit->head.time_ns,
		hit->nr_later ? hit->history[count - 1].time_ns : hit->head.time_ns,
	};
	return first;
}

#endif
