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
#include "scope.h"

/* Of the many elements of an array, only the first few are named in messages. */
#define MAX_NOTICES		8
/* Another user chooses the size of its arrays, and this command pays for their watches. */
#define MAX_STRANGER_WATCHES	16384

/* One user's triggers that wait for --after. One more cuts the oldest one's wait short. */
#define MAX_HELD		16

/* The longest that a new process waits for its watches */
#define PROCESS_HOLD_NS		(5 * NSEC_PER_SEC)

/* The argument of -w or -f */
struct condition_source {
	const char *text;
	bool is_file;
};

/* What the processes of one command share */
struct watch_plan {
	struct monitor *monitor;
	struct condition_source *sources;
	size_t nr_sources;
	const char **shown;
	size_t nr_shown;
	struct cond_list parsed;
	struct varwatch_attr defaults;	/* as the command line has them; see plan_attr() */

	struct scope scope;
	bool watches_children;
	bool watches_forks;	/* for that, or for the scope */
	bool is_tolerant;	/* nothing that is wrong with one process is fatal */
	bool ignores_crashes;
	uint32_t follow;	/* the VARWATCH_FOLLOW_* that each process gets */
	int error_status;	/* from --error-exitcode, or 0 */
};

/* Appends the conditions that the sources have now. */
enum cond_result plan_parse(const struct watch_plan *plan, struct cond_list *parsed);
/* How the watches of @parsed are to behave; with NULL, those without options of their own */
struct varwatch_attr plan_attr(const struct watch_plan *plan, const struct cond *parsed);

/* With --name, each user's processes have a session, so that none can fill another's buffer. */
struct watch_user {
	uint32_t uid;		/* or OWN_USER, who has the monitor's session */
	struct varwatch_session *session;
	size_t nr_watches;
	uint64_t triggers_read;
	uint64_t read_ns;	/* every record that was queued before then has been read */
	uint64_t gone_ns;	/* when one of its processes was last found dead */
	struct varwatch_record *held[MAX_HELD];	/* oldest first */
	size_t nr_held;
	unsigned int nr_tries;	/* programs that have been read since @tries_ns */
	uint64_t tries_ns;

	/* Watches that have ended, and that the output has yet to forget */
	int *ended_ids;
	size_t nr_ended_ids;
	size_t nr_old_ids;	/* those that had ended by @old_ids_ns */
	uint64_t old_ids_ns;
};

enum condition_state { CONDITION_UNRESOLVED, CONDITION_RESOLVED, CONDITION_FAILED };

/* One parsed condition, in this process */
struct condition {
	struct condition *next;
	const struct cond *parsed;
	struct cond_list resolved;
	enum condition_state state;
	bool was_resolved;
	bool is_new;		/* resolved, and its watches are yet to be made */
	bool was_refused;	/* by the kernel */
	bool has_moved;		/* a variable whose stall it tests has been seen to */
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
	uint64_t armed_ns;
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
	bool is_copy;			/* it may be a helper that never runs the loop */

	struct condition *conditions;	/* a list, with one for each of the plan's */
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

#define for_each_condition(item, watches) \
	for (struct condition *(item) = (watches)->conditions; (item); (item) = (item)->next)

static inline struct varwatch_session *session_of(const struct watches *watches)
{
	return watches->user->session;
}

/*
 * Arms what can be armed in process @pid. It takes over @program, or opens it if
 * that is NULL. A failure exits, or with plan->is_tolerant returns NULL.
 * If it has just been forked, @parent spares it work; otherwise that is NULL.
 * watches_announce() must follow, once the output is open.
 */
struct watches *watches_attach(struct watch_plan *plan, struct watch_user *user, pid_t pid,
			       struct program *program, bool is_copy,
			       const struct watches *parent);
void watches_announce(struct watches *watches);
/* Removes the watches that are left, and frees @watches. */
void watches_detach(struct watches *watches);
/* For a change of the plan. The first returns false if this process cannot have it. */
bool watches_add_condition(struct watches *watches, const struct cond *parsed);
void watches_drop_condition(struct watches *watches, const struct cond *parsed);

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
void watches_arm(struct watches *watches, const struct watches *parent);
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
