/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The watches that a list of conditions comes to in one process, for as long as
 * it runs one program.
 *
 * A condition is unresolved while its library is not loaded, and becomes so again
 * when that is unloaded. Once resolved, it gives a watch for each [*] element,
 * and if thread-local, for each thread. A watch may have to wait, as for a thread
 * that has no copy of its variable yet, and after that is armed.
 */
#ifndef VARWATCH_RUN_WATCHES_H
#define VARWATCH_RUN_WATCHES_H

#include "monitor.h"
#include "record/owner.h"
#include "resolve/cond.h"

/* Of the many elements of an array, only the first few are named in messages. */
#define MAX_NOTICES		8
/* Another user chooses the size of its arrays, and this command pays for their watches. */
#define MAX_STRANGER_WATCHES	16384

/* One user's triggers that wait for --after. One more cuts the oldest one's wait short. */
#define MAX_HELD		16

/* What the processes of one command share */
struct watch_plan {
	struct monitor *monitor;
	struct cond_list parsed;
	struct varwatch_attr defaults;
	bool by_name;		/* so nothing that is wrong with one process is fatal */
};

/* With --name, each user's processes have a session, so that none can fill another's buffer. */
struct watch_user {
	uint32_t uid;		/* or OWN_USER, who has the monitor's session */
	struct varwatch_session *session;
	size_t nr_watches;
	uint64_t triggers_read;
	struct varwatch_record *held[MAX_HELD];	/* oldest first */
	size_t nr_held;

	/* Watches that have ended, and that the output has yet to forget */
	int *ended_ids;
	size_t nr_ended_ids;
	size_t nr_old_ids;	/* those that had ended by @old_ids_ns */
	uint64_t old_ids_ns;
};

enum condition_state { CONDITION_UNRESOLVED, CONDITION_RESOLVED, CONDITION_FAILED };

/* One parsed condition, in this process */
struct condition {
	const struct cond *parsed;
	struct cond_list resolved;
	enum condition_state state;
	bool was_resolved;
	bool is_new;		/* resolved, and its watches are yet to be made */
};

struct watch {
	struct condition *condition;
	const struct cond *cond;
	pid_t tid;		/* the owner of a thread-local variable, else 0 */
	uint64_t tls;
	struct idle_variable *idle;	/* while it is in watches.idle */
	bool has_moved;			/* after that */

	/* Once it is armed: */
	int id;
	uint8_t type;
	bool in_library;
	bool ended;
	uint64_t addr, addr2;
};

struct watch_array {
	struct watch *items;
	size_t count;
};

struct watches {
	struct watch_plan *plan;
	struct watch_user *user;
	struct target process;
	struct program *program;
	int memory;			/* /proc/PID/mem, which ends with the program */
	bool was_fork;			/* it had not called exec when it was attached */
	bool is_copy;			/* forked from another process of the same name */

	struct condition *conditions;	/* one for each of the plan's */
	struct watch_array threads;	/* only kept while it follows them */
	struct watch_array waiting;
	struct watch_array idle;	/* stall tests whose variable a copy has never changed */
	struct watch_array armed;	/* by id, with @nr_ended dead entries */
	size_t nr_ended;
	bool follows_threads;
	bool was_armed;
	bool has_new_watches;		/* since watches_check_program() */
	bool started;			/* from then on, a failure is not fatal */
	bool reported_limit;
};

#define for_each_condition(item, watches)						\
	for (struct condition *(item) = (watches)->conditions;			\
	     (item) < (watches)->conditions + (watches)->plan->parsed.count; (item)++)

static inline struct varwatch_session *session_of(const struct watches *watches)
{
	return watches->user->session;
}

/*
 * Arms what can be armed in process @pid. It takes over @program, or opens it if
 * that is NULL. A failure exits, or with plan->by_name returns NULL.
 * watches_announce() must follow, once the output is open.
 */
struct watches *watches_attach(struct watch_plan *plan, struct watch_user *user, pid_t pid,
			       struct program *program, bool is_copy);
void watches_announce(struct watches *watches);
/* Removes the watches that are left, and frees @watches. */
void watches_detach(struct watches *watches);

/* The command's output, set to this process's user */
static inline struct output *watches_output(const struct watches *watches)
{
	output_select_user(watches->plan->monitor->output, watches->user->uid);
	return watches->plan->monitor->output;
}

static inline size_t watches_live(const struct watches *watches)
{
	return watches->armed.count - watches->nr_ended;
}

/* How many conditions and watches wait for watches_retry() */
size_t watches_pending(const struct watches *watches);
/* Whether any is armed, or may yet be. */
bool watches_remain(const struct watches *watches);
/* Whether none ever was armed, and none can be. */
bool watches_all_failed(const struct watches *watches);
void watches_retry(struct watches *watches);

/* Why the program is over, as a VARWATCH_END_*; 0 if it still runs. */
unsigned int watches_program_end(const struct watches *watches);
/* The same, but 0 where the kernel will send a record of that end. */
unsigned int watches_check_program(struct watches *watches);

void watches_thread_started(struct watches *watches, const struct varwatch_thread *thread);
void watches_thread_exited(struct watches *watches, pid_t tid);
/* A watch that is armed and has not ended, or NULL */
struct watch *watches_find(struct watches *watches, int id);
/* Whether its variable is where it was, as of the last program_refresh() */
bool watches_is_still_bound(const struct watches *watches, const struct watch *watch);
bool watches_kernel_has(const struct watches *watches, const struct watch *watch);
/* Once the output has the event. It may move the other armed watches. */
void watches_ended(struct watches *watches, struct watch *watch, unsigned int reason);

/* Between arm.c and watches.c */
void watches_arm(struct watches *watches);
/* After a failure whose reason has been printed. It exits with @status if that is fatal. */
void watches_give_up(struct watches *watches, int status);
/* Its library has gone, and may come back as another build. */
void watches_unresolve(struct watches *watches, struct condition *condition);
void watches_end_thread(struct watches *watches, pid_t tid);
void watches_remove_if(struct watches *watches, struct watch_array *array,
		       bool (*is_done)(struct watches *watches, struct watch watch));

/* recover.c. These find out what the records that were lost would have said. */
/* Returns why the program is over, or 0. */
unsigned int watches_recover(struct watches *watches);
void watches_list_threads(struct watches *watches);

#endif
