/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The watches that a list of conditions comes to in one process.
 *
 * A condition is "unresolved" while its library is not loaded. It then gives a
 * watch for each [*] element, and if thread-local, for each thread. A watch is
 * "waiting" while a pointer on its way is null, and after that "armed".
 */
#ifndef VARWATCH_WATCHES_H
#define VARWATCH_WATCHES_H

#include "cond/cond.h"
#include "monitor.h"

struct watch {
	const struct cond *cond;
	pid_t tid;		/* the owner of a thread-local variable, else 0 */
	uint64_t tls;
	int id;
	uint8_t type;
	bool ended;
};

struct watch_array {
	struct watch *items;
	size_t count;
};

struct watches {
	struct monitor *monitor;
	const struct cond_list *parsed;
	struct varwatch_attr defaults;

	/* The rest is about the present process, and is zero between two. */
	struct cond_target *program;
	struct watch_array unresolved;
	struct cond_list resolved;
	struct watch_array locals;	/* the thread-local ones among those */
	struct watch_array threads;	/* only kept if there are any */
	struct watch_array waiting;
	struct watch_array armed;	/* by id, with @nr_ended dead entries */
	size_t nr_ended;
	bool started;			/* from then on, a failure is not fatal */
	bool told_limit;
};

/*
 * Arms what can be armed in @program, which it takes over. Any mistake exits.
 * watches_announce() must follow, once the output is open.
 */
void watches_attach(struct watches *watches, struct cond_target *program);
void watches_announce(struct watches *watches);
/* Forgets the process. The caller has seen to it that its watches are gone. */
void watches_detach(struct watches *watches);

bool watches_are_pending(const struct watches *watches);
/* Whether any is armed, or may yet be. */
bool watches_remain(const struct watches *watches);
void watches_retry(struct watches *watches);

void watches_thread_started(struct watches *watches, const struct varwatch_thread *thread);
void watches_thread_exited(struct watches *watches, pid_t tid);
void watches_ended(struct watches *watches, int id);

#endif
