/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The timeline: what happened on each CPU in the time before a record.
 *
 *   service.c  which links want it, and so whether anything is recorded
 *   probes.c   tracepoints, which write entries to the CPUs' rings
 *   names.c    the names of tasks that have exited or been renamed
 *   notes.c    where a task was in its program, which only it can tell
 *   export.c   from all those to the sections of a record
 */
#ifndef _VARWATCH_TIMELINE_H
#define _VARWATCH_TIMELINE_H

#include <linux/percpu.h>
#include <linux/sched/clock.h>

#include "../session/service.h"
#include "../snapshot/snapshot.h"

/**
 * struct varwatch_ring_entry - a struct varwatch_event, packed
 * @stamp: local_clock(), with the type in place of its lowest bits
 * @data: the flags in the lowest byte. Above that, a PC, or the three fields below.
 */
struct varwatch_ring_entry {
	u64 stamp;
	u64 data;
};

#define RING_TYPE_MASK		7ULL
#define RING_PC_SHIFT		8
#define RING_SMALL_SHIFT	8	/* 8 bits: a priority */
#define RING_FIRST_SHIFT	16	/* 24 bits: a task, or microseconds */
#define RING_SECOND_SHIFT	40	/* 24 bits: a task, a CPU or an interrupt */
#define RING_FIELD_MAX		0xffffffU

/**
 * struct varwatch_ring - the latest events of one CPU
 * @entries: written only by that CPU, with interrupts off
 * @mask: their number, less one
 * @head: how many have ever been written
 * @running: the task that has the CPU; set after the entry that says so
 *
 * The probes run under the scheduler's locks, and can take no other. So a reader
 * copies an entry, and then checks @head to see whether it was overwritten.
 */
struct varwatch_ring {
	struct varwatch_ring_entry *entries;
	unsigned long mask;
	unsigned long head;
	pid_t running;
};

/* probes.c */
DECLARE_PER_CPU(struct varwatch_ring, varwatch_rings);

int varwatch_probes_attach(void);
void varwatch_probes_detach(void);

/* names.c */

/* A task as it was, with its ids in one pid namespace */
struct varwatch_name {
	struct varwatch_task info;
	u64 start_ns;
};

int varwatch_names_alloc(void);
void varwatch_names_free(void);
void varwatch_names_keep(struct task_struct *task, bool exits);
bool varwatch_find_name(struct varwatch_name *name, pid_t nr, struct varwatch_link *link,
			u64 since);
bool varwatch_next_old_name(struct varwatch_name *name, pid_t *nr, unsigned int *at,
			    struct varwatch_link *link, u64 since);

/* notes.c */
struct varwatch_sites;

/* What the service keeps in a target */
struct varwatch_timeline_target {
	struct varwatch_sites __rcu *sites;
	unsigned int nr_links;
};

extern size_t varwatch_timeline_offset;

static inline struct varwatch_timeline_target *varwatch_timeline_of(struct varwatch_target *target)
{
	return (void *)target->states + varwatch_timeline_offset;
}

/* NULL unless some session wants the timeline of @task's process. From a probe, or under RCU. */
static inline struct varwatch_sites *varwatch_sites_of(struct task_struct *task)
{
	struct varwatch_target *target;

	target = rcu_dereference_check(task->signal->varwatch, rcu_read_lock_sched_held());
	if (likely(!target))
		return NULL;
	return rcu_dereference_check(varwatch_timeline_of(target)->sites,
				     rcu_read_lock_sched_held());
}

/* The paths in them are not those of a chroot. */
static inline bool varwatch_sees_codes(struct varwatch_session *session)
{
	return session->view & VARWATCH_VIEW_MEMORY && !session->chrooted;
}

/* Links with a timeline whose sessions do. Without any, no code is noted. */
extern atomic_t varwatch_code_readers;

unsigned int varwatch_sites_kb(void);
struct varwatch_sites *varwatch_sites_alloc(void);
struct varwatch_sites *varwatch_sites_get(struct varwatch_sites *sites);
void varwatch_sites_put(struct varwatch_sites *sites);
void varwatch_sites_keep_for(struct varwatch_sites *sites, u64 time);
int varwatch_codes_alloc(void);
void varwatch_codes_free(void);
void varwatch_note_waking(struct varwatch_sites *sites, struct task_struct *task, u64 now);
void varwatch_note_running(u64 now);
void varwatch_add_sites(struct varwatch_draft *draft, struct varwatch_link *link,
			struct varwatch_sites *sites, u64 since, s64 offset);
void varwatch_add_codes(struct varwatch_draft *draft, struct varwatch_link *link, u64 since,
			s64 offset);

/* export.c */
void varwatch_add_timeline(struct varwatch_draft *draft, struct varwatch_link *link,
			   struct varwatch_sites *sites, u64 since);

#endif /* _VARWATCH_TIMELINE_H */
