/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The jobs with their histories, as one would write them for one program: for the BPF
 * peer and the polling thread. Each defines READ(), which gives the value of a variable.
 *
 * They do less than varwatch: nothing checks that two values go together, a stall is let
 * fill its history, and a rate is measured only from the start of its window.
 */
#ifndef BENCH_BY_HAND_H
#define BENCH_BY_HAND_H

#include <stdbool.h>

#include "variables.h"

/* What all objects share */
struct sweep {
	__u64 now;
	__u64 row;
	__u64 slice;
	bool is_new_slice;
};

struct past {
	__u64 times[HISTORY];
	__u64 sweeps;
	__u64 slices;
};

/* And what each has for itself */
struct object_past {
	__u32 values[HISTORY];
	__u32 starts[SLICES];
	__u64 moved_at;
	__u32 beat;
};

static __always_inline struct sweep begin_sweep(struct past *past, __u64 now)
{
	const __u64 slices = now / (DURATION_NS / SLICES);
	struct sweep sweep = {
		now, past->sweeps++ % HISTORY, slices % SLICES, slices != past->slices
	};

	past->times[sweep.row] = now;
	past->slices = slices;
	return sweep;
}

static __always_inline bool has_stalled(struct object_past *past, __u32 beat, __u64 now)
{
	if (beat == past->beat)
		return past->moved_at && now - past->moved_at >= DURATION_NS;
	past->beat = beat;
	past->moved_at = now;
	return false;
}

static __always_inline bool is_too_fast(struct object_past *past, __u32 drops,
					const struct sweep *sweep)
{
	const __u32 start = past->starts[(sweep->slice + 1) % SLICES];

	if (sweep->is_new_slice)
		past->starts[sweep->slice] = drops;
	return start && drops - start >= MAX_DROPS;
}

static __always_inline bool is_wrong(enum job job, const volatile struct object *object,
				     struct object_past *past, const struct sweep *sweep)
{
	__u32 *kept = &past->values[sweep->row], value, used;
	int errors;

	switch (job) {
	case JOB_STALL:
		*kept = READ(&object->beat);
		return has_stalled(past, *kept, sweep->now);
	case JOB_DIFF:
		value = READ(&object->head);
		*kept = value - READ(&object->tail);
		return *kept > THRESHOLD;
	case JOB_AGAINST:
		*kept = READ(&object->used);
		return *kept > READ(&object->limit);
	case JOB_RATE:
		*kept = READ(&object->drops);
		return is_too_fast(past, *kept, sweep);
	case JOB_TERMS:
		*kept = READ(&object->depth);
		used = READ(&object->used);
		errors = READ(&object->errors);
		return ((int)*kept > THRESHOLD && used > 0) || errors > THRESHOLD;
	case JOB_POINTER:
		*kept = READ(READ(&object->backlog));
		return (int)*kept > THRESHOLD;
	default:
		*kept = READ(&object->depth);
		return (int)*kept > THRESHOLD;
	}
}

#endif
