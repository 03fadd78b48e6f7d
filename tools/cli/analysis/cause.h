/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a snapshot to its causes, in three steps:
 *
 *   wait.c, lock.c   what each task waits for, and who has that
 *   onset.c          when the watched variable began to go wrong
 *   cause.c          the waits that began then, each followed to the end of its chain
 */
#ifndef VARWATCH_ANALYSIS_CAUSE_H
#define VARWATCH_ANALYSIS_CAUSE_H

#include "crash.h"
#include "unwind/unwind.h"

enum wait_kind {
	/* In futex() */
	WAIT_MUTEX,
	WAIT_RWLOCK,
	WAIT_ONCE,	/* an initialisation that another thread has begun */
	WAIT_CONDITION,
	WAIT_SEMAPHORE,
	WAIT_BARRIER,
	WAIT_THREAD,
	WAIT_FUTEX,	/* of unknown purpose */

	WAIT_PROCESS,
	WAIT_FILE_LOCK,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_POLL,
	WAIT_FILE,
	WAIT_PAGE,
	WAIT_MEMORY,
	WAIT_CPU,
	WAIT_QUOTA,	/* of CPU time, in its cgroup */
	WAIT_TIMER,
	WAIT_STOP,	/* by a signal or a debugger */
	WAIT_FREEZE,
};

/* A task that has a part in a cause. The record need not have it. */
struct party {
	int32_t pid;
	int32_t tid;
	const char *comm;
	struct task *task;	/* or NULL */
};

/**
 * struct wait - what a task waits for
 * @kind: of object
 * @name: its variable, path or address; or NULL
 * @address: of its futex or page, or 0
 * @holder: who has it or is at its other end; the pid is 0 if that is not known
 * @is_inferred: @holder is only a likely guess
 * @holder_is_gone: it has exited
 * @holder_forked: it held the lock when it forked the waiter's process
 * @was_searched: the other threads' stacks have been searched for this lock
 */
struct wait {
	enum wait_kind kind;
	const char *name;
	uint64_t address;
	struct party holder;
	bool is_inferred;
	bool holder_is_gone;
	bool holder_forked;
	bool was_searched;
};

static inline bool is_futex_wait(const struct wait *wait)
{
	return wait->kind <= WAIT_FUTEX;
}

static inline bool is_lock_wait(const struct wait *wait)
{
	return wait->kind == WAIT_MUTEX || wait->kind == WAIT_RWLOCK || wait->kind == WAIT_ONCE ||
	       wait->kind == WAIT_FILE_LOCK;
}

static inline struct party party_of(struct task *task)
{
	return (struct party){ task->head.pid, task->head.tid, task->comm, task };
}

/* How long it has been off its CPU; 0 if that is not known */
static inline uint64_t waited_ns(const struct task *task)
{
	const uint64_t since = task->facts.since_ns;

	return since && since < task->head.time_ns ? task->head.time_ns - since : 0;
}

/* The tasks of an event, by process and then by the id that they know themselves as */
struct roster {
	struct event *event;
	struct task **tasks;
	unsigned int nr_searches;	/* of stacks, which are limited */
};

/* roster.c */
void roster_init(struct roster *roster, struct event *event);
/* Returns the first of them, and sets *@count. */
struct task **threads_of(const struct roster *roster, int32_t pid, size_t *count);
struct task *thread_by_own_id(const struct roster *roster, int32_t pid, int32_t own_tid);
/* The process or thread that the recorder found for @task, as its holder */
void set_holder_to_peer(const struct roster *roster, struct task *task);

/* lock.c. The first is for a task in futex(); the second needs the waits of all tasks. */
void describe_futex(const struct roster *roster, struct task *task);
void infer_lock_holder(struct roster *roster, struct task *task);

/* wait.c. Sets each task's @wait. The stacks must have been unwound. */
void find_waits(struct event *event, struct binaries *binaries);
/* Likewise, for the task of a site */
void describe_past_wait(struct event *event, struct binaries *binaries, struct task *task);

enum onset_kind {
	ONSET_NONE,	/* there is no variable, or it went wrong in one step */
	ONSET_STALL,	/* it stopped moving */
	ONSET_CLIMB,	/* it began to move towards its threshold */
	ONSET_HELD,	/* a comparison became true, and stayed so */
};

/**
 * struct onset - when the variable began to go wrong
 * @kind: how
 * @time_ns: the best estimate
 * @earliest_ns: a wait that began from then ...
 * @latest_ns: ... until then, began with it
 * @is_open: it may have been under way for any time before @time_ns
 * @is_rough: it lies before the history, and is an estimate
 * @nr_moves: for a stall, how often the history shows the variable moving before it
 * @moving_ns: and for how long
 * @hit: of that variable, or NULL
 * @idler: a thread that began an ordinary wait with it, or NULL
 */
struct onset {
	enum onset_kind kind;
	uint64_t time_ns;
	uint64_t earliest_ns;
	uint64_t latest_ns;
	bool is_open;
	bool is_rough;
	size_t nr_moves;
	uint64_t moving_ns;
	const struct hit *hit;
	const struct task *idler;
};

/* onset.c */
void find_onset(const struct event *event, struct onset *onset);

enum cause_kind {
	CAUSE_DEADLOCK,
	CAUSE_LOCK,
	CAUSE_INVERSION,
	CAUSE_CPU,
	CAUSE_IO,
	CAUSE_MEMORY,
	CAUSE_PEER,
	CAUSE_THROTTLED,
	CAUSE_STOPPED,
	CAUSE_LOOP,
	CAUSE_SLEEP,
	CAUSE_INTERRUPTS,
};

#define MAX_CHAIN	32

struct cause {
	enum cause_kind kind;
	bool is_inferred;
	struct party chain[MAX_CHAIN];	/* from the task that was held up to the one to blame */
	size_t length;
	unsigned int nr_others;		/* threads of the target that it holds up too */
	struct story *story;		/* if it is the timeline that shows it; see timeline.h */
};

/* cause.c. Sets the event's @onset and @causes, and the tasks' @prominence. */
void find_causes(struct event *event);
const char *cause_kind_name(const struct cause *cause);
bool is_in_chain(const struct cause *cause, const struct party *party);
/* Higher runs first. */
int priority_of(const struct varwatch_task *task);

#endif
