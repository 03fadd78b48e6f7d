/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the variables of a watch, through any pointers that lead to them. */
#ifndef _VARWATCH_WATCH_READ_H
#define _VARWATCH_WATCH_READ_H

#include "watch.h"

/* A pointer often goes back and forth between a few objects, as with double buffers. */
#define VARWATCH_STEP_PAGES	4

/**
 * struct varwatch_step - one pointer on the way to a variable
 * @offset: is added to it
 * @pages: where it has led lately, latest first
 */
struct varwatch_step {
	s64 offset;
	struct varwatch_page *pages[VARWATCH_STEP_PAGES];
};

/**
 * struct varwatch_path - the pointers that lead to a variable
 * @watch: back to it
 * @node: on the resolver's list, while a page is wanted
 * @addr: where it led at the last read, or 0 if nowhere
 * @tested_addr: where it led at the last sample that was tested, or 0 if nowhere since
 * @fired_addr: where it led at the latest trigger
 * @wanted: an address whose page is not among those of step @wanted_step, or 0
 * @paid_until: limits the rate at which pages are asked for
 * @wanted_step: see @wanted
 * @pointer_type: VARWATCH_U32 or VARWATCH_U64
 * @nr_steps: in @steps
 * @steps: from the first pointer on
 *
 * Under varwatch_lock. The pages change under the target's mutex too.
 */
struct varwatch_path {
	struct varwatch_watch *watch;
	struct list_head node;
	unsigned long addr;
	unsigned long tested_addr;
	unsigned long fired_addr;
	unsigned long wanted;
	u64 paid_until;
	u8 wanted_step;
	u8 pointer_type;
	u8 nr_steps;
	struct varwatch_step steps[];
};

struct varwatch_path *varwatch_path_alloc(struct varwatch_watch *watch, const s64 *offsets,
					  u8 nr_steps, u8 pointer_type);
void varwatch_path_resolve(struct varwatch_path *path);
void varwatch_path_release(struct varwatch_path *path);
bool varwatch_read(struct varwatch_watch *watch, bool by_writer, u64 raw[2]);
bool varwatch_peek(struct varwatch_watch *watch, u64 *value);
void varwatch_pointers_start(bool privileged);

#endif /* _VARWATCH_WATCH_READ_H */
