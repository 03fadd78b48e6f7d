/* SPDX-License-Identifier: GPL-2.0 */
/* Who watches what: accounts, sessions, targets, and the links between the last two. */
#ifndef _VARWATCH_SESSION_H
#define _VARWATCH_SESSION_H

#include <linux/path.h>
#include <linux/refcount.h>
#include <linux/rtmutex.h>
#include <linux/wait.h>

#include "../base/base.h"

/* A record under construction, of @size bytes at most */
struct varwatch_draft {
	struct varwatch_record *record;
	u32 size;
};

/* What somebody may be shown, beyond the target's own threads */
#define VARWATCH_VIEW_TASKS	BIT(0)	/* all tasks, and kernel stacks */
#define VARWATCH_VIEW_ADDRS	BIT(1)	/* kernel addresses and registers */
#define VARWATCH_VIEW_MEMORY	BIT(2)	/* user stacks of other processes */

/**
 * struct varwatch_account - one user, as the unit of quotas and of fair shares
 * @node: in the list of all
 * @refs: each session
 * @uid: the user
 * @privileged: it is for the user's privileged sessions, and not for the others
 * @used: by what was asked for without privilege
 * @states: of the services
 */
struct varwatch_account {
	struct list_head node;
	refcount_t refs;
	kuid_t uid;
	bool privileged;
	atomic_t used[VARWATCH_NR_RESOURCES];
	u64 states[];
};

/**
 * struct varwatch_session - an owner of watches, and where their records go
 * @refs: the descriptor or process, each link, and calls in progress
 * @id: its place among all open sessions
 * @own: stands for a process, not a descriptor; it has no @buffer
 * @privileged: opened with CAP_SYS_ADMIN, and so served by the real-time threads
 * @chrooted: @root is not that of the opener's mount namespace
 * @view: VARWATCH_VIEW_*, what its records may hold
 * @flags: VARWATCH_S_*
 * @user_stack_bytes: how much of a user stack to copy; may be 0
 * @opener: the process that opened it
 * @cred: of the opener
 * @ns: the opener's pid namespace, in which its records name tasks
 * @root: the opener's root directory, from which its records name files
 * @account: pays for it
 * @draft: where the snapshot thread builds its records
 * @buffer: a ring of published records
 * @buffer_size: a power of two
 * @read_mutex: keeps readers apart, and is for @tail; taken before @mutex
 * @tail: bytes that have been read
 * @readers: waiting for a record
 * @mutex: for the fields below, and the services' state. The ones above do not change.
 * @closed: no link can be added any more
 * @links: one for each process that it has to do with
 * @head: bytes that have been published
 * @seq: number of the latest record
 * @lost: records dropped, and the triggers in them
 * @unreported: the part of that which no LOST record has given yet
 * @states: of the services
 */
struct varwatch_session {
	refcount_t refs;
	u32 id;
	bool own;
	bool privileged;
	bool chrooted;
	u8 view;
	u32 flags;
	u32 user_stack_bytes;
	struct pid *opener;
	const struct cred *cred;
	struct pid_namespace *ns;
	struct path root;
	struct varwatch_account *account;
	struct varwatch_draft draft;
	void *buffer;
	u32 buffer_size;

	struct mutex read_mutex; /* see above */
	u32 tail;
	wait_queue_head_t readers;

	struct rt_mutex mutex;
	bool closed;
	struct list_head links;
	u32 head;
	u64 seq;
	struct varwatch_lost lost;
	struct varwatch_lost unreported;
	u64 states[];
};

/**
 * struct varwatch_target - a process that varwatch has to do with
 * @refs: each link, @own, and whoever has acquired it
 * @task: any of its threads, perhaps a dead one; keeps @task->signal alive
 * @pid: its thread group id
 * @rcu: signal->varwatch points here, without a reference
 * @mutex: for the fields below, for its links, and for the services' state in both.
 *	Only the process itself and those who may ptrace it can keep it busy.
 * @links: sessions that watch it
 * @own: the session of its own prctl() calls, or NULL
 * @small_record: room for a record that needs no snapshot
 * @draft: describes that room
 * @states: of the services
 */
struct varwatch_target {
	refcount_t refs;
	struct task_struct *task;
	struct pid *pid;
	struct rcu_head rcu;

	struct rt_mutex mutex;
	struct list_head links;
	struct varwatch_session *own;
	u64 small_record[1536 / sizeof(u64)];
	struct varwatch_draft draft;
	u64 states[];
};

/**
 * struct varwatch_link - the right of one session to look at one process
 * @refs: each item, request and user. May be taken in any context, and is dropped by
 *	one who has acquired @target.
 * @session: referenced
 * @target: referenced
 * @session_node: in @session->links, under its mutex
 * @target_node: in @target->links
 * @cred: of whoever obtained the right
 * @self: the process gave the right itself, and has not called exec since
 * @charged: counts against @session->account
 * @ended: VARWATCH_END_*, once nothing can be added and nothing more be shown
 * @nr_items: watches, limits and the subscription: what the session has on the process
 * @follow: VARWATCH_FOLLOW_*, the subscription
 * @hold_ns: how long that may hold a thread
 * @states: of the services
 *
 * Under @target->mutex, unless noted.
 */
struct varwatch_link {
	refcount_t refs;
	struct varwatch_session *session;
	struct varwatch_target *target;
	struct list_head session_node;
	struct list_head target_node;
	const struct cred *cred;
	bool self;
	bool charged;
	u8 ended;
	unsigned int nr_items;
	u32 follow;
	u64 hold_ns;
	u64 states[];
};

/* permission.c */
bool varwatch_privileged(void);
u8 varwatch_current_view(void);
bool varwatch_may_ptrace_in(const struct cred *cred, struct user_namespace *ns);
bool varwatch_may_inspect(const struct cred *cred, const struct cred *target,
			  struct user_namespace *ptrace_ns);
const struct cred *varwatch_target_cred(struct varwatch_target *target,
					struct user_namespace **ptrace_ns);

/* account.c */
struct varwatch_account *varwatch_account_get(kuid_t uid, bool privileged);
void varwatch_account_put(struct varwatch_account *account);
int varwatch_charge(struct varwatch_account *account, enum varwatch_resource what,
		    unsigned int amount);

static inline void varwatch_uncharge(struct varwatch_account *account,
				     enum varwatch_resource what, unsigned int amount)
{
	atomic_sub(amount, &account->used[what]);
}

/* session.c */
struct varwatch_session *varwatch_session_create(u32 buffer_size, u32 flags, u32 user_stack_bytes);
void varwatch_session_put(struct varwatch_session *session);
void varwatch_session_unlist(struct varwatch_session *session);
struct varwatch_session *varwatch_next_session(unsigned long *id);

/* target.c */
struct varwatch_target *varwatch_target_get(struct task_struct *task);
void varwatch_target_put(struct varwatch_target *target);
void varwatch_target_acquire(struct varwatch_target *target);
struct varwatch_target *varwatch_target_acquire_of(struct task_struct *task);
void varwatch_target_release(struct varwatch_target *target);
void varwatch_target_yield(struct varwatch_target *target);

/* link.c */
typedef int varwatch_link_fn(struct varwatch_link *link, void *arg);

struct varwatch_link *varwatch_link_create(struct varwatch_session *session,
					   struct varwatch_target *target,
					   const struct cred *cred, bool charge);
struct varwatch_link *varwatch_link_find(struct varwatch_session *session,
					 struct varwatch_target *target);
struct varwatch_link *varwatch_link_acquire(struct varwatch_session *session,
					    struct task_struct *task, struct mm_struct *mm);
void varwatch_link_release(struct varwatch_link *link);
void varwatch_link_put(struct varwatch_link *link);
void varwatch_link_count_item(struct varwatch_link *link, bool added);
void varwatch_link_follow(struct varwatch_link *link, u32 flags, u64 hold_ns, bool is_running);
void varwatch_link_end(struct varwatch_link *link, u8 reason);
int varwatch_with_link(struct varwatch_session *session, pid_t pid, varwatch_link_fn *fn,
		       void *arg);
int varwatch_walk_links(struct varwatch_session *session, varwatch_link_fn *fn, void *arg);
void varwatch_session_close(struct varwatch_session *session);
struct varwatch_session *varwatch_own_session(bool create);

#endif /* _VARWATCH_SESSION_H */
