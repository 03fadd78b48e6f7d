// SPDX-License-Identifier: GPL-2.0
/* Taking snapshots of the processes that a record's tasks wait for, and merging them into it. */
#include <string.h>

#include "peers.h"
#include "record/build.h"

#define MAX_PEERS	8
#define PEER_BUFFER	(512 << 10)

/*
 * Triggers wait while this goes on. So it may take a second for one record, and over
 * time a tenth of the recorder's time, with credit for two such records in a row.
 */
#define MAX_WORK_NS	NSEC_PER_SEC
#define WORK_SHARE	10
#define MAX_DEBT_NS	(2 * MAX_WORK_NS * WORK_SHARE)

/* The target's snapshot, and then those of its peers */
struct family {
	struct event events[1 + MAX_PEERS];
	struct varwatch_record *records[1 + MAX_PEERS];
	size_t count, nr_tried;
	pid_t tried[1 + MAX_PEERS];
	struct varwatch_session_attr attr;
	struct varwatch_session *session;
	uint64_t deadline_ns;
	bool has_news;
};

static void add_member(struct family *family, const struct varwatch_record *record)
{
	struct varwatch_record *copy = memcpy(xmalloc(record->size), record, record->size);

	if (event_decode(&family->events[family->count], copy, copy->size, HOST_BIG_ENDIAN)) {
		family->records[family->count++] = copy;
	} else {
		event_free(&family->events[family->count]);
		free(copy);
	}
}

/* In a session of its own, so that its record is the only one. The kernel checks the right. */
static void take_snapshot(struct family *family, pid_t pid)
{
	const struct varwatch_record *record;

	for (size_t i = 0; i < family->nr_tried; i++)
		if (family->tried[i] == pid)
			return;
	if (family->nr_tried > MAX_PEERS)
		return;
	family->tried[family->nr_tried++] = pid;

	if ((!family->session && varwatch_open(&family->session, &family->attr)) ||
	    varwatch_snapshot(family->session, pid))
		return;
	while (varwatch_read(family->session, &record, 0) > 0)
		if (record->type == VARWATCH_RECORD_SNAPSHOT && record->pid == pid)
			add_member(family, record);
}

static int compare_newest_first(const void *left, const void *right)
{
	const struct task *a = *(struct task *const *)left, *b = *(struct task *const *)right;

	return compare(b->facts.since_ns, a->facts.since_ns);
}

/* The oldest waits are those of idle threads, so they come last, should time run out. */
static void examine(struct family *family, struct event *event)
{
	struct task **tasks = event_alloc(event, event->nr_tasks, sizeof(*tasks));

	for (size_t i = 0; i < event->nr_tasks; i++)
		tasks[i] = &event->tasks[i];
	qsort(tasks, event->nr_tasks, sizeof(*tasks), compare_newest_first);

	for (size_t i = 0; i < event->nr_tasks; i++) {
		struct task *task = tasks[i];
		char name[PATH_MAX];

		if (!(task->head.flags & VARWATCH_TASK_TARGET) || !task->facts.start_ns)
			continue;
		find_peer(event, task, family->deadline_ns, name);
		if (task->peer.object)
			task->object = event_strdup(event, name);
		if (task->peer.pid)
			take_snapshot(family, task->peer.pid);
		family->has_news |= task->peer.pid || task->peer.object || task->peer.flags;
	}
}

static struct task *find_task(const struct event *event, int32_t tid)
{
	for (size_t i = 0; i < event->nr_tasks; i++)
		if (event->tasks[i].head.tid == tid)
			return &event->tasks[i];
	return NULL;
}

/*
 * Of a task that is in two snapshots, the one at the trigger is kept if it has a stack.
 * From a peer's snapshot only its own threads are wanted.
 */
static bool is_kept(const struct family *family, size_t member, const struct task *task)
{
	const struct task *other;

	if (member) {
		other = find_task(family->events, task->head.tid);
		return task->head.flags & VARWATCH_TASK_TARGET && !(other && other->user_regs);
	}
	for (size_t i = 1; i < family->count && !task->user_regs; i++)
		if (family->events[i].head.pid == task->head.pid &&
		    find_task(&family->events[i], task->head.tid))
			return false;
	return true;
}

/* Where kernel addresses are hidden, each record has made up keys of its own. */
static void make_keys_unique(const struct section *section, size_t member)
{
	const bool is_symbol = section->type == VARWATCH_SECTION_SYMBOL;
	uint64_t *keys = (void *)section->body;

	for (size_t i = is_symbol ? 1 : section->tail_size / sizeof(*keys); i--;)
		keys[i] += (uint64_t)member << 32;
}

static void put_member(FILE *f, const struct family *family, size_t member)
{
	const struct event *event = &family->events[member];
	struct section_walk walk = walk_of(family->records[member]);
	const struct task *next = event->tasks;
	struct section section;
	bool kept = !member;

	while (next_section(&walk, &section) > 0) {
		const struct varwatch_mapping *mapping = (const void *)section.body;
		const unsigned int type = section.type;
		const struct task *task = type == VARWATCH_SECTION_TASK ? next++ : NULL;

		if (task)
			kept = is_kept(family, member, task);
		else if (type == VARWATCH_SECTION_MAPPING)
			kept = !member ||
			       (mapping->pid == event->head.pid &&
				!find_mapping(family->events, mapping->pid, mapping->start));
		else if (type == VARWATCH_SECTION_AUXV || type == VARWATCH_SECTION_SYMBOL)
			kept = !member || type == VARWATCH_SECTION_SYMBOL;
		if (!kept)
			continue;

		if (task && member)
			((struct varwatch_task *)section.body)->flags ^=
				VARWATCH_TASK_TARGET | TASK_PEER;
		if (event->system.flags & VARWATCH_SYSTEM_HIDDEN_ADDRS &&
		    (type == VARWATCH_SECTION_SYMBOL || type == VARWATCH_SECTION_KERNEL_STACK))
			make_keys_unique(&section, member);
		put_section(f, &section);
		if (task && (task->peer.pid || task->peer.object || task->peer.flags)) {
			const char *name = task->peer.object ? task->object : "";

			put_section(f, &(struct section){ SECTION_PEER, (const void *)&task->peer,
				    sizeof(task->peer), (const void *)name, strlen(name) + 1 });
		}
	}
}

struct varwatch_record *add_peers(const struct varwatch_record *record,
				  const struct varwatch_session_attr *attr)
{
	static uint64_t paid_until_ns;
	struct family *family = xcalloc(1, sizeof(*family));
	const uint64_t start_ns = monotonic_ns();
	struct varwatch_record *result = NULL;
	struct builder builder;

	if (paid_until_ns < start_ns)
		paid_until_ns = start_ns;
	if (paid_until_ns - start_ns < MAX_DEBT_NS)
		family->deadline_ns = start_ns + MAX_WORK_NS;
	family->attr = *attr;
	family->attr.buffer_bytes = PEER_BUFFER;
	family->tried[family->nr_tried++] = record->pid;
	add_member(family, record);
	for (size_t i = 0; i < family->count; i++)
		examine(family, &family->events[i]);
	varwatch_close(family->session);
	paid_until_ns += (monotonic_ns() - start_ns) * WORK_SHARE;

	if (family->has_news) {
		begin_record(&builder, record);
		for (size_t i = 0; i < family->count; i++)
			put_member(builder.f, family, i);
		result = end_record(&builder);
	}
	for (size_t i = 0; i < family->count; i++) {
		event_free(&family->events[i]);
		free(family->records[i]);
	}
	free(family);
	return result;
}
