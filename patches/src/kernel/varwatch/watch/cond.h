/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Conditions. This is arithmetic and nothing else: it takes no lock, reads no
 * clock and touches no memory but its arguments, so it runs in any context.
 */
#ifndef _VARWATCH_WATCH_COND_H
#define _VARWATCH_WATCH_COND_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <uapi/linux/varwatch.h>

/* A rate remembers one sample for each such part of its window. */
#define VARWATCH_BUCKETS	16

/* What a program gives in place of a second variable */
#define VARWATCH_HOLDS		1
#define VARWATCH_WOULD_CHANGE	2	/* a sample would show a change to a VARWATCH_CHANGED */

/* @bits bits, from bit @shift, of a variable of @type */
struct varwatch_field {
	u8 type;
	u8 shift;
	u8 bits;
};

/* A sample within a rate's window. @wraps is that of its terms at the time. */
struct varwatch_bucket {
	u64 time;
	u64 value;
	s64 wraps;
};

/**
 * struct varwatch_terms - what only the less common conditions need
 * @upper: as in struct varwatch_attr
 * @mask: likewise, or 0
 * @duration: likewise
 * @since: when the comparison became true, or the value last changed
 * @other: latest value of the second variable
 * @old: the value before the latest
 * @wraps: for a rate, how often the value has wrapped upwards, less downwards
 * @window: for a rate, VARWATCH_BUCKETS + 1 extreme samples, indexed by time
 * @var2: the second variable
 * @pairing: VARWATCH_F_DIFF, VARWATCH_F_AGAINST or 0
 * @timing: @since is valid
 */
struct varwatch_terms {
	u64 upper;
	u64 mask;
	u64 duration;
	u64 since;
	u64 other;
	u64 old;
	s64 wraps;
	struct varwatch_bucket *window;
	struct varwatch_field var2;
	u8 pairing;
	bool timing;
};

/**
 * struct varwatch_cond - a condition, and what it remembers between samples
 * @threshold: as in struct varwatch_attr
 * @value: of the left side, when it was last tested
 * @terms: NULL unless varwatch_cond_needs_terms()
 * @var: the variable
 * @op: VARWATCH_GT and so on
 * @primed: @value is valid
 * @holds: the latest verdict
 */
struct varwatch_cond {
	u64 threshold;
	u64 value;
	struct varwatch_terms *terms;
	struct varwatch_field var;
	u8 op;
	bool primed;
	bool holds;
};

/* The contents, raw, of a variable for which ((raw - first) & mask) <= span */
struct varwatch_quiet {
	u64 first;
	u64 mask;
	u64 span;
};

enum varwatch_track_kind {
	VARWATCH_TRACK_RANGE,	/* a number stays within the range */
	VARWATCH_TRACK_STALL,	/* the value keeps moving */
	VARWATCH_TRACK_RATE,	/* it moves too little the watched way */
};

/**
 * struct varwatch_track - stands in for a condition, while its verdict cannot change
 * @first: a number is within the range if number - @first < @count
 * @count: see @first
 * @value: of the latest sample
 * @until: when a stall would have lasted long enough, or the time of @bucket is over
 * @duration: of a stall
 * @flip: turns the value of a rate into a key that grows the watched way
 * @best: the key of the sample in @bucket
 * @bucket: for the present part of the window
 * @cond: the condition
 * @kind: enum varwatch_track_kind
 *
 * The number is the value; for VARWATCH_F_AGAINST, the value less the second variable;
 * and for a rate, the key.
 */
struct varwatch_track {
	u64 first;
	u64 count;
	u64 value;
	u64 until;
	union {
		u64 duration;
		u64 flip;
	};
	u64 best;
	struct varwatch_bucket *bucket;
	struct varwatch_cond *cond;
	u8 kind;
};

static inline unsigned int varwatch_type_size(u8 type)
{
	if (type >= VARWATCH_F32)
		return type == VARWATCH_F32 ? 4 : 8;
	return 1 << ((type - VARWATCH_U8) / 2);
}

static inline bool varwatch_type_is_float(u8 type)
{
	return type >= VARWATCH_F32;
}

static inline bool varwatch_type_is_signed(u8 type)
{
	return type < VARWATCH_F32 && !(type & 1);
}

static inline bool varwatch_op_is_rate(u8 op)
{
	return op == VARWATCH_INCREASED || op == VARWATCH_DECREASED;
}

static inline bool varwatch_cond_is_pair(const struct varwatch_cond *cond)
{
	return cond->terms && cond->terms->pairing;
}

u64 varwatch_float_sub(u8 type, u64 a, u64 b);
bool varwatch_compare(u8 op, u8 type_a, u64 a, u8 type_b, u64 b);
u64 varwatch_field_value(const struct varwatch_field *field, u64 raw);
bool varwatch_field_is_valid(u8 type, u8 offset, u8 width);
int varwatch_cond_check(const struct varwatch_attr *attr);
bool varwatch_cond_needs_terms(const struct varwatch_attr *attr);
void varwatch_cond_init(struct varwatch_cond *cond, const struct varwatch_attr *attr,
			struct varwatch_terms *terms, struct varwatch_bucket *window);
void varwatch_cond_describe(const struct varwatch_cond *cond, struct varwatch_attr *attr);
u64 varwatch_cond_value(const struct varwatch_cond *cond, u64 raw, u64 raw2);
bool varwatch_cond_test(struct varwatch_cond *cond, u64 raw, u64 raw2, u64 now);
void varwatch_cond_restart(struct varwatch_cond *cond);
bool varwatch_cond_quiet(const struct varwatch_cond *cond, u64 raw,
			 struct varwatch_quiet *quiet);
void varwatch_find_run(const struct varwatch_field *field, u64 value, u8 bound_type, u64 bound,
		       u64 *below, u64 *above);
bool varwatch_track_start(struct varwatch_track *track, struct varwatch_cond *cond, u64 now);
void varwatch_track_new_best(struct varwatch_track *track, u64 value, u64 now);
void varwatch_track_end(struct varwatch_track *track);

/*
 * Each of these three takes a sample in place of varwatch_cond_test(), if that would
 * repeat its verdict. Otherwise it changes nothing, and returns false.
 */
static inline bool varwatch_track_range(struct varwatch_track *track, u64 value, u64 number)
{
	if (unlikely(number - track->first >= track->count))
		return false;
	track->value = value;
	return true;
}

static inline bool varwatch_track_stall(struct varwatch_track *track, u64 value, u64 now)
{
	if (value == track->value)
		return (s64)(now - track->until) < 0;
	track->value = value;
	track->until = now + track->duration;
	return true;
}

static inline bool varwatch_track_rate(struct varwatch_track *track, u64 value, u64 now)
{
	u64 key = value ^ track->flip;

	if (!varwatch_track_range(track, value, key))
		return false;
	if (unlikely(now >= track->until || key < track->best))
		varwatch_track_new_best(track, value, now);
	else if (key == track->best)
		track->bucket->time = now;
	return true;
}

/* text.c */
char *varwatch_value_text(char *buf, u8 type, u64 value);
char *varwatch_cond_text(char *buf, const struct varwatch_attr *attr);

#endif /* _VARWATCH_WATCH_COND_H */
