/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the variables of a watch, through any pointers that lead to them. */
#ifndef _VARWATCH_WATCH_READ_H
#define _VARWATCH_WATCH_READ_H

#include "watch.h"

/* A pointer often goes back and forth between a few objects, as with double buffers. */
#define VARWATCH_STEP_PAGES	4

/* What each step can take from the machine, generously */
#define VARWATCH_STEP_BYTES	512

/**
 * struct varwatch_place - where a variable is, or a pointer on the way to it
 * @vp: its page
 * @offset: within that
 * @type: of the variable
 * @by_writer: the caller is a thread of the target, and has just stored
 */
struct varwatch_place {
	struct varwatch_page *vp;
	u32 offset;
	u8 type;
	bool by_writer;
};

/**
 * struct varwatch_step - one pointer on the way to a variable
 * @offset: is added to it
 * @pages: where it has led lately, latest first
 * @from: where it was when it was last followed; valid until the pages of the path change
 * @pointer: what it was then
 */
struct varwatch_step {
	s64 offset;
	struct varwatch_page *pages[VARWATCH_STEP_PAGES];
	struct varwatch_place from;
	unsigned long pointer;
};

/**
 * struct varwatch_path - the pointers that lead to a variable
 * @watch: back to it
 * @walk: if the steps are the reads of a program, runs that, to set @wanted
 * @node: on the resolver's list, while a page is wanted
 * @addr: where it led at the last read, or 0 if nowhere
 * @end: the place of @addr; valid until the pages change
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
	void (*walk)(struct varwatch_path *path);
	struct list_head node;
	unsigned long addr;
	struct varwatch_place end;
	unsigned long tested_addr;
	unsigned long fired_addr;
	unsigned long wanted;
	u64 paid_until;
	u8 wanted_step;
	u8 pointer_type;
	u8 nr_steps;
	struct varwatch_step steps[];
};

/* The address that a watch was given for its first variable, or its @second */
static inline struct varwatch_place varwatch_start_of(struct varwatch_watch *watch, bool second,
						      bool by_writer)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	if (second)
		return (struct varwatch_place){
			extra->page2, extra->offset2, extra->terms.var2.type, by_writer
		};
	return (struct varwatch_place){
		watch->page, watch->offset, watch->cond.var.type, by_writer
	};
}

/* read.c */
int varwatch_prepare_variable(struct mm_struct *mm, __u64 *addr, u8 type);
bool varwatch_place_load(const struct varwatch_place *at, unsigned int size, u64 *raw);
bool varwatch_read_plain(struct varwatch_watch *watch, bool by_writer, u64 raw[2]);

/* path.c; none of these is called without CONFIG_VARWATCH_POINTERS */
struct varwatch_path *varwatch_path_alloc(struct varwatch_watch *watch, const s64 *offsets,
					  u8 nr_steps, u8 pointer_type);
void varwatch_path_resolve(struct varwatch_path *path);
void varwatch_path_release(struct varwatch_path *path);
bool varwatch_path_find(struct varwatch_path *path, int step, unsigned long addr,
			struct varwatch_place *at);
bool varwatch_path_follow(struct varwatch_path *path, struct varwatch_place *at);
void varwatch_path_request(struct varwatch_path *path);
unsigned long varwatch_usable_address(u64 addr, unsigned int size);
void varwatch_pointers_start(bool privileged);

#endif /* _VARWATCH_WATCH_READ_H */
