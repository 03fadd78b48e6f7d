// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: from the timeline's rings to the sections of a record.
 *
 * The rings are read from the newest entry back, with no lock and with interrupts on,
 * while their CPUs go on writing. Whoever may not see other tasks gets only the events
 * of the target's threads, in which any other task is VARWATCH_ANOTHER_TASK.
 */
#include <linux/hash.h>
#include <linux/vmalloc.h>

#include "timeline.h"

#define TABLE_BITS	12
#define TABLE_SIZE	BIT(TABLE_BITS)
#define MAX_TASKS	(TABLE_SIZE / 2)
/* Other tasks must not crowd out the target's. */
#define MAX_WITH_THREADS	(TABLE_SIZE / 8 * 7)

#define NAME_BYTES	(sizeof(struct varwatch_section) + sizeof(struct varwatch_task))

/* By this much, a task's first event may seem to come before its start. */
#define CLOCK_SLACK_NS	(20 * NSEC_PER_MSEC)
/* Without privilege, the time of another task's event is no more exact than this. */
#define COARSE_NS	BIT_ULL(25)

/**
 * struct known - a task that some event has named
 * @nr: its id in the initial namespace; 0 for a free place
 * @name: with no id if the reader may not see it
 */
struct known {
	pid_t nr;
	struct varwatch_name name;
};

/**
 * struct export - one in progress
 * @link: for whom
 * @sees_all: its session may see other tasks
 * @since: no event is older
 * @offset: from local_clock() to CLOCK_MONOTONIC
 * @nr_known: in @table
 * @nr_shown: those of them that will take a section
 * @table: hashed by id
 */
struct export {
	struct varwatch_link *link;
	bool sees_all;
	u64 since;
	s64 offset;
	unsigned int nr_known;
	unsigned int nr_shown;
	struct known table[TABLE_SIZE];
};

static struct known *place_of(struct export *x, pid_t nr)
{
	u32 at = hash_32(nr, TABLE_BITS);

	while (x->table[at].nr && x->table[at].nr != nr)
		at = (at + 1) % TABLE_SIZE;
	return &x->table[at];
}

static bool is_shown(struct export *x, struct varwatch_name *name)
{
	return name->info.tid && (x->sees_all || name->info.flags & VARWATCH_TASK_TARGET);
}

static bool is_in_target(struct export *x, pid_t nr)
{
	struct task_struct *task;
	bool is_in;

	rcu_read_lock();
	task = find_task_by_pid_ns(nr, &init_pid_ns);
	is_in = task && same_thread_group(task, x->link->target->task);
	rcu_read_unlock();
	return is_in;
}

/* What the reader calls the task that had the id @nr at @time */
static pid_t id_for(struct export *x, pid_t nr, u64 time)
{
	struct known *known = place_of(x, nr);

	if (!nr)
		return 0;
	if (!known->nr && (x->nr_known < MAX_TASKS ||
			   (x->nr_known < MAX_WITH_THREADS && is_in_target(x, nr)))) {
		x->nr_known++;
		known->nr = nr;
		if (varwatch_find_name(&known->name, nr, x->link, x->since) &&
		    is_shown(x, &known->name))
			x->nr_shown++;
		else
			known->name.info.tid = 0;
	}
	/* Without privilege, nothing may show of an earlier task that had the same id. */
	if (x->sees_all)
		time += CLOCK_SLACK_NS;
	if (!known->name.info.tid || time < known->name.start_ns)
		return VARWATCH_ANOTHER_TASK;
	return known->name.info.tid;
}

/* Returns false if the entry at @index has been overwritten. */
static bool read_entry(struct varwatch_ring *ring, unsigned long index,
		       struct varwatch_ring_entry *entry)
{
	entry->stamp = READ_ONCE(ring->entries[index & ring->mask].stamp);
	entry->data = READ_ONCE(ring->entries[index & ring->mask].data);
	/* Pairs with the first barrier in put_entry(). */
	smp_rmb();
	return READ_ONCE(ring->head) - index <= ring->mask;
}

static u32 field(const struct varwatch_ring_entry *entry, unsigned int shift)
{
	return entry->data >> shift & RING_FIELD_MAX;
}

static u64 time_of(struct export *x, const struct varwatch_ring_entry *entry)
{
	return (entry->stamp & ~RING_TYPE_MASK) + x->offset;
}

/* Returns whether the reader gets it. *@running had the CPU after it, and is moved to before. */
static bool unpack(struct export *x, const struct varwatch_ring_entry *entry, pid_t *running,
		   struct varwatch_event *event)
{
	u32 first = field(entry, RING_FIRST_SHIFT), second = field(entry, RING_SECOND_SHIFT);
	u64 time = time_of(x, entry);

	*event = (struct varwatch_event) {
		.time_ns = time,
		.type = entry->stamp & RING_TYPE_MASK,
		.flags = entry->data,
	};
	switch (event->type) {
	case VARWATCH_EVENT_SWITCH:
		*running = first;
		event->tid = id_for(x, first, time);
		event->other = id_for(x, second, time);
		if (event->other > 0)
			event->priority = (u8)(entry->data >> RING_SMALL_SHIFT);
		if (event->tid < 0)
			event->flags = 0;
		return x->sees_all || event->tid > 0 || event->other > 0;
	case VARWATCH_EVENT_WAKE:
		event->tid = id_for(x, first, event->flags & VARWATCH_EVENT_NEW ?
					      time + CLOCK_SLACK_NS : time);
		event->other = id_for(x, second, time);
		return event->tid > 0;
	case VARWATCH_EVENT_MOVE:
		event->tid = id_for(x, first, time);
		event->other = second;
		return event->tid > 0;
	case VARWATCH_EVENT_TICK:
		event->tid = id_for(x, *running, time);
		event->value = entry->data >> RING_PC_SHIFT;
		return event->tid > 0;
	default:
		event->tid = id_for(x, *running, time);
		event->other = x->sees_all ? second : 0;
		event->value = (u64)first * NSEC_PER_USEC;
		return x->sees_all || event->tid > 0;
	}
}

/* The task that had the CPU when its ring stood at @head. @earlier had it shortly before. */
static pid_t running_at(struct export *x, struct varwatch_ring *ring, unsigned long head,
			pid_t earlier)
{
	struct varwatch_ring_entry entry;

	while (read_entry(ring, --head, &entry) && entry.stamp && time_of(x, &entry) >= x->since)
		if ((entry.stamp & RING_TYPE_MASK) == VARWATCH_EVENT_SWITCH)
			return field(&entry, RING_SECOND_SHIFT);
	return earlier;
}

/* Takes at most @room bytes, with the names that it adds. */
static void add_ring(struct export *x, struct varwatch_draft *draft, int cpu, u32 room)
{
	struct varwatch_ring *ring = per_cpu_ptr(&varwatch_rings, cpu);
	u32 nr = 0, i, names_before = x->nr_shown;
	struct varwatch_cpu_timeline *head;
	struct varwatch_ring_entry entry;
	struct varwatch_event *events;
	unsigned long index;
	pid_t running;
	u64 reach;

	head = varwatch_add(draft, TIMELINE, varwatch_cpu_timeline, room);
	if (!head)
		return;
	events = (struct varwatch_event *)(head + 1);

	preempt_disable();
	head->end_ns = local_clock() + x->offset;
	/* Both pair with the releases in probes.c. */
	running = smp_load_acquire(&ring->running);
	index = smp_load_acquire(&ring->head); /* as above */
	preempt_enable();
	running = running_at(x, ring, index, running);
	head->tid = id_for(x, running, head->end_ns);
	if (!x->sees_all && head->tid <= 0)
		head->tid = VARWATCH_ANOTHER_TASK;

	for (reach = head->end_ns; read_entry(ring, --index, &entry); cond_resched()) {
		if (!entry.stamp || time_of(x, &entry) < x->since) {
			reach = x->since;
			break;
		}
		if ((nr + 1) * sizeof(*events) +
		    (x->nr_shown - names_before + 2) * NAME_BYTES > room)
			break;
		nr += unpack(x, &entry, &running, &events[nr]);
		reach = time_of(x, &entry);
	}
	if (!x->sees_all && reach != x->since)
		reach = min(ALIGN(reach, COARSE_NS), nr ? events[nr - 1].time_ns : head->end_ns);
	for (i = 0; i < nr / 2; i++)
		swap(events[i], events[nr - 1 - i]);

	head->start_ns = reach;
	head->cpu = cpu;
	head->nr_events = nr;
	head->event_size = sizeof(*events);
	varwatch_section_trim(draft, head, nr * sizeof(*events));
}

static void add_name(struct varwatch_draft *draft, struct varwatch_name *name)
{
	struct varwatch_task *info = varwatch_add(draft, NAME, varwatch_task, 0);

	if (info)
		*info = name->info;
}

static void add_names(struct export *x, struct varwatch_draft *draft)
{
	struct varwatch_name old;
	unsigned int at;
	pid_t nr;

	for (at = 0; at < TABLE_SIZE; at++)
		if (x->table[at].name.info.tid)
			add_name(draft, &x->table[at].name);

	for (at = 0; varwatch_next_old_name(&old, &nr, &at, x->link, x->since);) {
		struct varwatch_name *latest = &place_of(x, nr)->name;

		if (latest->info.tid && latest->start_ns == old.start_ns && is_shown(x, &old))
			add_name(draft, &old);
	}
}

/* One that has been offline all along has nothing to say. */
static bool has_events(int cpu)
{
	return cpu_online(cpu) || READ_ONCE(per_cpu(varwatch_rings, cpu).head);
}

/*
 * For a link that has asked for the timeline since @since or before. The caller keeps the
 * recording on, and @sites in place.
 */
void varwatch_add_timeline(struct varwatch_draft *draft, struct varwatch_link *link,
			   struct varwatch_sites *sites, u64 since)
{
	struct varwatch_session *session = link->session;
	struct varwatch_draft notes = *draft;
	int cpus_left = 0;
	struct export *x;
	int cpu;

	x = __vmalloc(sizeof(*x), VARWATCH_GFP | __GFP_ZERO);
	if (!x)
		return;
	x->link = link;
	x->sees_all = session->view & VARWATCH_VIEW_TASKS;
	x->since = since;
	preempt_disable();
	x->offset = ktime_get_ns() - local_clock();
	preempt_enable();

	/* They are of no use without the events, which get at least half of the room. */
	notes.size -= varwatch_draft_room(draft, 0) / 2;
	if (session->user_stack_bytes) {
		if (varwatch_sees_codes(session))
			varwatch_add_codes(&notes, link, since, x->offset);
		varwatch_add_sites(&notes, link, sites, since, x->offset);
	}

	for_each_possible_cpu(cpu)
		cpus_left += has_events(cpu);
	for_each_possible_cpu(cpu) {
		u32 room = varwatch_draft_room(draft, sizeof(struct varwatch_cpu_timeline));

		if (!has_events(cpu))
			continue;
		room -= min_t(u32, room, x->nr_shown * NAME_BYTES);
		add_ring(x, draft, cpu, ALIGN_DOWN(room / max(cpus_left, 1), 8));
		cpus_left--;
	}
	add_names(x, draft);
	vfree(x);
}
