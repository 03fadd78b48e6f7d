// SPDX-License-Identifier: GPL-2.0
/* varwatch: reading the variables of a watch that is no program. */
#include <linux/uaccess.h>

#include "read.h"

/* Rounds in which to find two values that were there together */
#define PAIR_TRIES	8

static bool load(const struct varwatch_place *at, u8 type, u64 *raw)
{
	return varwatch_place_load(at, varwatch_type_size(type), raw);
}

/* Checks an address that a watch is given, and takes off any tag in its top bits. */
int varwatch_prepare_variable(struct mm_struct *mm, __u64 *addr, u8 type)
{
	if (*addr <= ULONG_MAX)
		*addr = untagged_addr((unsigned long)*addr);
	return varwatch_fault_in(mm, *addr, varwatch_type_size(type));
}

static bool locate(struct varwatch_watch *watch, bool second, bool by_writer,
		   struct varwatch_place *at)
{
	struct varwatch_path *path = varwatch_path_of(varwatch_extra(watch), second);

	*at = varwatch_start_of(watch, second, by_writer);
	if (!path || varwatch_path_follow(path, at))
		return true;
	varwatch_path_request(path);
	return false;
}

/* The object may have been replaced, and freed, while it was being read. */
static bool is_still_at(struct varwatch_watch *watch, bool second, const struct varwatch_place *at)
{
	struct varwatch_place now;

	smp_rmb(); /* the variable before the second look at its pointers */
	return locate(watch, second, at->by_writer, &now) && now.vp == at->vp &&
	       now.offset == at->offset;
}

/*
 * Two variables cannot be read at once, and a head and a tail from different
 * moments can differ by anything. So they are read by turns, until one is the
 * same before and after a read of the other: then they had these values together.
 */
static bool load_pair(const struct varwatch_place *at, u64 *raw)
{
	int turn;

	for (turn = 0; turn <= 2 * PAIR_TRIES; turn++) {
		u64 before = raw[turn & 1];

		if (!load(&at[turn & 1], at[turn & 1].type, &raw[turn & 1]))
			break;
		if (turn > 1 && raw[turn & 1] == before)
			return true;
		smp_rmb(); /* the turns stay in order; the target's stores are its affair */
	}
	return false;
}

/* See varwatch_read(). */
bool varwatch_read_plain(struct varwatch_watch *watch, bool by_writer, u64 raw[2])
{
	bool pair = varwatch_cond_is_pair(&watch->cond);
	struct varwatch_place at[2];

	if (!locate(watch, false, by_writer, &at[0]) ||
	    (pair && !locate(watch, true, by_writer, &at[1])))
		return false;
	if (!(pair ? load_pair(at, raw) : load(at, at->type, raw)))
		return false;

	return !varwatch_has_pointers(watch) ||
	       (is_still_at(watch, false, &at[0]) && (!pair || is_still_at(watch, true, &at[1])));
}
