/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel/varwatch*.c files share. varwatch.c explains the model. */
#ifndef _KERNEL_VARWATCH_INTERNAL_H
#define _KERNEL_VARWATCH_INTERNAL_H

#include <linux/kfifo.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/path.h>
#include <linux/ptrace.h>
#include <linux/refcount.h>
#include <linux/rtmutex.h>
#include <linux/varwatch.h>
#include <linux/wait.h>
#include <linux/xarray.h>

#include "base/compat.h"
#include "watch/cond.h"

struct seq_file;
struct varwatch_exact;
struct varwatch_launch;
struct varwatch_report;
struct varwatch_slot;
struct varwatch_space;

extern struct rt_mutex varwatch_mutex;
extern raw_spinlock_t varwatch_lock;

static inline void varwatch_enter(void)
{
	rt_mutex_lock(&varwatch_mutex);
}

static inline void varwatch_leave(void)
{
	rt_mutex_unlock(&varwatch_mutex);
}

/* Lets whoever waits for varwatch_mutex have it. Anything may have changed afterwards. */
static inline void varwatch_yield(void)
{
	varwatch_leave();
	cond_resched();
	varwatch_enter();
}

/* Fails rather than invoke the OOM killer, whose victim might be the watched program */
#define VARWATCH_GFP	(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* A record under construction, of @size bytes at most */
struct varwatch_draft {
	struct varwatch_record *record;
	u32 size;
};

/* What somebody may be shown, beyond the target's own threads */
#define VARWATCH_VIEW_TASKS	BIT(0)	/* all tasks, and kernel stacks */
#define VARWATCH_VIEW_ADDRS	BIT(1)	/* kernel addresses and registers */
#define VARWATCH_VIEW_MEMORY	BIT(2)	/* user stacks of other processes */

enum varwatch_resource {
	VARWATCH_USE_WATCHES,
	VARWATCH_USE_INTERVALS,
	VARWATCH_USE_KB,
	VARWATCH_NR_RESOURCES
};

/**
 * struct varwatch_account - one user, as the unit of quotas and of fair shares
 * @node: in the list of all
 * @uid: the user
 * @privileged: it is for the user's privileged sessions, and not for the others
 * @refs: each session, and each group of the sampler that it pays for
 * @used: by what was asked for without privilege
 * @groups: those groups; under varwatch_lock
 * @sampler_node: in the sampler's users, while there are @groups; likewise
 * @waiting: its links that need the snapshot thread; likewise
 * @queue_node: in that thread's queue, while there are any; likewise
 *
 * Under varwatch_mutex, unless noted.
 */
struct varwatch_account {
	struct list_head node;
	kuid_t uid;
	bool privileged;
	unsigned int refs;
	unsigned int used[VARWATCH_NR_RESOURCES];
	struct list_head groups;
	struct list_head sampler_node;
	struct list_head waiting;
	struct list_head queue_node;
};

/**
 * struct varwatch_session - an owner of watches, and where their records go
 * @refs: the descriptor or process, each link, and calls in progress
 * @id: index in varwatch_sessions, until it is closed
 * @closed: nothing can be added any more
 * @own: stands for a process, not a descriptor; it has no @fifo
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
 * @buffer_kb: what it has reserved for @draft and @fifo
 * @charged_kb: what it has taken from @account for those
 * @watches: by id
 * @last_id: the latest given out
 * @links: one for each process that it has to do with
 * @past: counts of the watches that are gone
 * @draft: where the snapshot thread builds its records
 * @fifo: published records. Filled under varwatch_mutex, drained under @read_mutex.
 * @seq: number of the latest record
 * @lost: records dropped
 * @lost_triggers: hits that they held
 * @unreported: the part of both that no LOST record has given yet
 * @read_mutex: keeps readers apart; taken before varwatch_mutex
 * @readers: waiting for a record
 *
 * Under varwatch_mutex, but for what is set once, at open.
 */
struct varwatch_session {
	unsigned int refs;
	u32 id;
	bool closed;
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
	u32 buffer_kb;
	u32 charged_kb;
	struct xarray watches;
	u32 last_id;
	struct list_head links;
	struct varwatch_counts past;
	struct varwatch_draft draft;
	struct kfifo fifo;
	u64 seq;
	u64 lost;
	u64 lost_triggers;
	struct varwatch_lost unreported;
	struct mutex read_mutex; /* see above */
	wait_queue_head_t readers;
};

/**
 * struct varwatch_target - a process that varwatch has to do with
 * @refs: each link, @own, and each hook or flush in progress
 * @task: any of its threads, perhaps a dead one; keeps @task->signal alive
 * @pid: its thread group id
 * @links: sessions that watch it
 * @own: the session of its own prctl() calls, or NULL
 * @lowest_limit: least stack limit among @links, or 0
 * @highest_limit: greatest
 * @rcu: signal->varwatch points here, without a reference
 *
 * Under varwatch_mutex, unless noted.
 */
struct varwatch_target {
	unsigned int refs;
	struct task_struct *task;
	struct pid *pid;
	struct list_head links;
	struct varwatch_session *own;
	u32 lowest_limit;
	u32 highest_limit;
	struct rcu_head rcu;
};

/**
 * struct varwatch_request - a job for the snapshot thread
 * @node: in its link's requests, or held back until the end of a sweep
 * @link: on whose behalf; referenced while the request is raised
 * @time: of the event, or 0 if there is only pending that needs no snapshot
 * @head: the start of the record. If it is empty, this is &varwatch_link.request.
 * @origin: the thread that caused the event, as it was then; may be NULL
 * @stack_bytes: how much of its user stack to keep
 * @charged_kb: for all that, to the session's account
 */
struct varwatch_request {
	struct list_head node;
	struct varwatch_link *link;
	u64 time;
	struct varwatch_draft head;
	struct varwatch_dump *origin;
	u32 stack_bytes;
	u32 charged_kb;
};

/**
 * struct varwatch_link - the right of one session to look at one process
 * @refs: each watch, request and user; the subscription; the stack limit. May be
 *	taken in any context, and is dropped under varwatch_mutex.
 * @session: referenced
 * @target: lives as long as it has links
 * @session_node: in @session->links
 * @target_node: in @target->links
 * @cred: of whoever obtained the right
 * @self: the process gave the right itself, and has not called exec since
 * @charged: counts against @session->account
 * @ended: VARWATCH_END_*, once nothing can be added and nothing more be shown
 * @nr_watches: its live watches
 * @nr_requests: allocated requests that wait for the snapshot thread
 * @requests: all that wait for it, oldest first; under varwatch_lock
 * @queue_node: in the account's waiting links, while it needs a turn; likewise
 * @raised: counts its requests as they are made; likewise
 * @served: and as they are finished; likewise
 * @backlog: pending that did not fit into one record; the snapshot thread's own
 * @backlog_time: of the event behind it
 * @pending: watches that have something to tell, latest first; under varwatch_lock
 * @request: raised while there is @pending; under varwatch_lock
 * @follow: VARWATCH_FOLLOW_*
 * @follow_id: orders the subscription among all others
 * @listing: calls that are telling it of the threads that exist
 * @hold_ns: how long a new thread may be held
 * @holds: threads that are
 * @exec_tid: the id that the thread which is in exec had before
 * @exacts: its watches in exact mode
 * @stack_limit: in bytes, or 0
 * @stack_trap: reaching it sends SIGTRAP
 *
 * Under varwatch_mutex, unless noted.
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
	unsigned int nr_watches;
	unsigned int nr_requests;
	struct list_head requests;
	struct list_head queue_node;
	unsigned int raised;
	unsigned int served;
	struct varwatch_watch *backlog;
	u64 backlog_time;
	struct varwatch_watch *pending;
	struct varwatch_request request;
	u32 follow;
	u64 follow_id;
	unsigned int listing;
	u64 hold_ns;
	struct list_head holds;
	pid_t exec_tid;
	struct list_head exacts;
	u32 stack_limit;
	bool stack_trap;
};

/**
 * struct varwatch_page - a page of a target's address space that holds variables
 * @page: what is mapped there now, or NULL. No reference is held: it is cleared
 *	before the mapping changes, so it can be read for as long as
 *	varwatch_lock is held.
 * @direct: the address of @page, if slots may point into it
 * @lost_at: when @page became NULL
 * @node: on one of the resolver's lists, while @page is NULL
 * @watches: those whose first variable is here; under @space->lock
 * @anchors: of the watches that end when it is unmapped; under @space->lock
 * @space: the address space
 * @addr: the user address
 * @seq: counts invalidations; under @space->lock
 * @users: variables here; under varwatch_mutex
 *
 * Under varwatch_lock, unless noted.
 */
struct varwatch_page {
	struct page *page;
	void *direct;
	u64 lost_at;
	struct list_head node;
	struct hlist_head watches;
	struct hlist_head anchors;
	struct varwatch_space *space;
	unsigned long addr;
	unsigned int seq;
	unsigned int users;
};

/**
 * struct varwatch_anchor - a page without which a watch ends
 * @node: in @page->anchors, while the watch is armed
 * @page: NULL if this is unused
 * @watch: the watch
 */
struct varwatch_anchor {
	struct hlist_node node;
	struct varwatch_page *page;
	struct varwatch_watch *watch;
};

#define VARWATCH_NR_ANCHORS	2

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
 * Under varwatch_lock. The pages change under varwatch_mutex too.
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

/* Histories are rings of these. Following a pointer is cheaper than wrapping an index. */
struct varwatch_entry {
	struct varwatch_entry *next;
	u64 time;		/* 0 if unused */
	u64 data;		/* see varwatch_history.c */
};

/**
 * struct varwatch_extra - what a plain watch does without
 * @terms: of its condition
 * @watch: back to it
 * @page2: of the second variable
 * @offset2: within @page2
 * @history: length of @ring and @latch
 * @paths: for each variable that pointers lead to. The watch's own page and offset,
 *	or @page2 and @offset2, are then those of the first pointer.
 * @read_at: the time of the latest readable sample
 * @anchors: VARWATCH_NR_ANCHORS of them, or NULL
 * @launch: durations do not start until this says so, if not NULL
 * @ring: the latest samples
 * @latch: @ring as it was when the watch fired, once all of it is copied
 * @uncopied: the oldest entry that is still to be copied there
 * @nr_uncopied: how many are
 * @fired_other: @terms.other at the latest trigger
 * @fired_old: likewise, @terms.old
 * @fired_source: likewise, VARWATCH_SOURCE_*
 * @changed_from: for VARWATCH_CHANGED, the value before the latest change
 * @thread: the watch ends with this thread, if not NULL
 * @thread_node: hashed by @thread
 * @exact: its breakpoints
 * @window: for @terms, if the condition is a rate
 */
struct varwatch_extra {
	struct varwatch_terms terms;
	struct varwatch_watch *watch;
	struct varwatch_page *page2;
	u32 offset2;
	u32 history;
	struct varwatch_path *paths[2];
	u64 read_at;
	struct varwatch_anchor *anchors;
	struct varwatch_launch *launch;
	struct varwatch_entry *ring;
	struct varwatch_sample *latch;
	struct varwatch_entry *uncopied;
	u32 nr_uncopied;
	u16 fired_source;
	u64 fired_other;
	u64 fired_old;
	u64 changed_from;
	struct task_struct *thread;
	struct hlist_node thread_node;
	struct varwatch_exact *exact;
	struct varwatch_bucket window[];
};

/* varwatch_watch.state */
#define VARWATCH_W_DEFERRED		BIT(0)	/* fires when the hold-off ends, if still true */
#define VARWATCH_W_FIRED	BIT(1)	/* a trigger is latched, and not yet in a record */
#define VARWATCH_W_BLIND	BIT(2)
#define VARWATCH_W_EMITTED_BLIND	BIT(3)	/* as far as the session knows */
#define VARWATCH_W_PENDING		BIT(4)	/* on the link's pending list, or being told */
#define VARWATCH_W_REMOVED	BIT(5)	/* whoever clears _NEWS frees it */
#define VARWATCH_W_UNMAPPED	BIT(6)	/* its anchor is, so it is about to end */
#define VARWATCH_W_HELD		BIT(7)	/* its thread had not run yet at the last sample */

/**
 * struct varwatch_watch - a watch
 * @cond: its condition; @cond.terms, if any, is within a struct varwatch_extra
 * @link: referenced
 * @page: of its variable; it and a reference to its space are kept until the watch is freed
 * @page_node: in @page->watches
 * @slot: its place in the sampler
 * @next_pending: see &varwatch_link.pending
 * @interval: as requested
 * @holdoff: may be 0
 * @fired_at: time of the latest trigger
 * @fired_value: its value
 * @counts: while there is a @slot, samples and overruns are relative to those
 *	of its group; use varwatch_watch_counts()
 * @id: within the session
 * @offset: of the variable within @page
 * @extra_kb: memory for its history and pointers
 * @flags: VARWATCH_F_*
 * @state: VARWATCH_W_*
 * @signal: to send, or 0
 * @charged: counts against the session's account
 * @name: as given
 *
 * Added and removed under varwatch_mutex. What changes in between is under
 * varwatch_lock. With a name of usual length it fits into 192 bytes.
 */
struct varwatch_watch {
	struct varwatch_cond cond;
	struct varwatch_link *link;
	struct varwatch_page *page;
	struct hlist_node page_node;
	struct varwatch_slot *slot;
	struct varwatch_watch *next_pending;
	u64 interval;
	u64 holdoff;
	u64 fired_at;
	u64 fired_value;
	struct varwatch_counts counts;
	u32 id;
	u32 offset;
	u16 extra_kb;
	u16 flags;
	u8 state;
	u8 signal;
	bool charged;
	char name[];
};

static inline struct varwatch_extra *varwatch_extra(const struct varwatch_watch *watch)
{
	BUILD_BUG_ON(offsetof(struct varwatch_extra, terms));
	return (struct varwatch_extra *)watch->cond.terms;
}

static inline u32 varwatch_history_len(const struct varwatch_watch *watch)
{
	return watch->cond.terms ? varwatch_extra(watch)->history : 0;
}

static inline bool varwatch_has_pointers(const struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	return extra && (extra->paths[0] || extra->paths[1]);
}

#define VARWATCH_MAX_FRAMES	64

/**
 * struct varwatch_dump - one task, caught at one moment
 * @info: its state; the ids are filled in when it is written to a record
 * @task: referenced; NULL if the dump is empty
 * @tid: referenced
 * @pid: referenced
 * @nr_frames: in @frames
 * @has_kernel_regs: @kernel_regs is valid
 * @has_user_regs: @user_regs is valid
 * @compat: they are those of a 32-bit program
 * @switches: of @task, when it was caught off the CPU
 * @frames: its kernel stack
 * @kernel_regs: where it was interrupted
 * @user_regs: where it entered the kernel
 * @stack_addr: where @stack was copied from
 * @stack_len: bytes in @stack
 * @stack_cut: VARWATCH_CUT_*, why there are no more
 * @stack: a copy of its user stack; whoever owns the dump provides the room
 */
struct varwatch_dump {
	struct varwatch_task info;
	struct task_struct *task;
	struct pid *tid;
	struct pid *pid;
	unsigned int nr_frames;
	bool has_kernel_regs;
	bool has_user_regs;
	bool compat;
	unsigned long switches;
	unsigned long frames[VARWATCH_MAX_FRAMES];
	struct pt_regs kernel_regs;
	struct pt_regs user_regs;
	unsigned long stack_addr;
	u32 stack_len;
	u32 stack_cut;
	u8 *stack;
};

/* varwatch_limits.c */
struct varwatch_sysctls {
	unsigned int min_interval_ns;
	unsigned int min_user_interval_ns;
	unsigned int cpu_budget_percent;
	unsigned int max_watches;
	unsigned int max_intervals;
	unsigned int max_user[VARWATCH_NR_RESOURCES];
	unsigned int unprivileged;
	unsigned int thread_priority;
	unsigned int exact_max_rate;
};

extern struct varwatch_sysctls varwatch_sysctls;

bool varwatch_privileged(void);
u8 varwatch_current_view(void);
bool varwatch_may_ptrace_in(const struct cred *cred, struct user_namespace *ns);
bool varwatch_may_inspect(const struct cred *cred, const struct cred *target,
			  struct user_namespace *ptrace_ns);
struct user_namespace *varwatch_ptrace_ns(struct mm_struct *mm);
struct varwatch_account *varwatch_account_get(kuid_t uid, bool privileged);
void varwatch_account_put(struct varwatch_account *account);
int varwatch_charge(struct varwatch_account *account, enum varwatch_resource what,
		    unsigned int amount);
int varwatch_reserve(bool privileged, unsigned int kb);
void varwatch_unreserve(bool privileged, unsigned int kb);

static inline void varwatch_uncharge(struct varwatch_account *account,
				     enum varwatch_resource what, unsigned int amount)
{
	account->used[what] -= amount;
}

/*
 * A leaky bucket for CPU time. Books @cost, of less than 2^32 / 100 ns, to
 * *@paid_until, and returns the time before which no more work may start. Idle
 * time earns credit for @window ns at most.
 */
static inline u64 varwatch_budget(u64 *paid_until, u64 now, u32 cost, u32 window)
{
	*paid_until = max(*paid_until, now) +
		      cost * 100 / READ_ONCE(varwatch_sysctls.cpu_budget_percent);
	return max_t(s64, *paid_until - window, 0);
}

/* varwatch_workers.c */
struct varwatch_worker {
	struct kthread_worker *worker;
	struct task_struct *task;
	u64 runtime;
	u64 paid_until;
};

/* Here and wherever their state is kept, the index is whether a session is privileged. */
extern struct varwatch_worker varwatch_resolvers[2], varwatch_snapshotters[2];

int varwatch_workers_get(bool privileged);
void varwatch_workers_put(bool privileged);
bool varwatch_is_worker(struct task_struct *task);
void varwatch_workers_retune(void);
void varwatch_worker_pace(struct varwatch_worker *worker);

/* varwatch_session.c */
extern struct xarray varwatch_sessions;

int varwatch_session_open(const struct varwatch_session_attr *attr);
struct varwatch_session *varwatch_session_get(unsigned long fd, bool create);
void varwatch_session_put(struct varwatch_session *session);
void varwatch_session_close(struct varwatch_session *session);
void varwatch_publish(struct varwatch_session *session, struct varwatch_record *record);
void varwatch_count_lost(struct varwatch_session *session, u32 triggers);

/* varwatch_target.c */
struct task_struct *varwatch_find_task(pid_t pid, struct mm_struct **mm);
struct task_struct *varwatch_next_thread(struct varwatch_target *target,
					 struct task_struct *prev, unsigned int skip);
struct mm_struct *varwatch_process_mm(struct task_struct *task, const struct cred **cred);
const struct cred *varwatch_target_cred(struct varwatch_target *target,
					struct user_namespace **ptrace_ns);
struct task_struct *varwatch_next_task(struct pid_namespace *ns, int *nr);
struct varwatch_target *varwatch_target_get(struct task_struct *task);
void varwatch_target_put(struct varwatch_target *target);
struct varwatch_link *varwatch_link_create(struct varwatch_session *session,
					   struct task_struct *task,
					   const struct cred *cred, bool charge);
struct varwatch_link *varwatch_link_get(struct varwatch_session *session,
					struct task_struct *task, struct mm_struct *mm);
void varwatch_link_put(struct varwatch_link *link);
void varwatch_link_follow(struct varwatch_link *link, u32 flags, u64 hold_ns);
void varwatch_link_end(struct varwatch_link *link, u8 reason);
int varwatch_with_link(struct varwatch_session *session, pid_t pid,
		       int (*fn)(struct varwatch_link *link, const void *arg), const void *arg);

static inline struct varwatch_target *varwatch_target_of(struct task_struct *task)
{
	return rcu_dereference_check(task->signal->varwatch, lockdep_is_held(&varwatch_mutex));
}

/* For varwatch_next_thread(): those that will run no more user code, or never did */
#define VARWATCH_PF_DONE	(PF_EXITING | PF_IO_WORKER)

/* varwatch_watch.c */
int varwatch_watch_add(struct varwatch_session *session, struct varwatch_attr *attr);
void varwatch_watch_remove(struct varwatch_watch *watch);
void varwatch_watch_remove_all(struct varwatch_session *session, struct varwatch_link *link);
void varwatch_watch_end(struct varwatch_watch *watch, u8 reason);
void varwatch_watch_thread_exit(void);
void varwatch_watch_free(struct varwatch_watch *watch);
void varwatch_watch_describe(struct varwatch_watch *watch, struct varwatch_attr *attr);
void varwatch_watch_status(struct varwatch_watch *watch, struct varwatch_status *status);
void varwatch_watch_add_counts(struct varwatch_watch *watch, struct varwatch_counts *sum);

/* varwatch_pages.c */
struct varwatch_space *varwatch_space_get(struct mm_struct *mm, bool privileged);
void varwatch_space_put(struct varwatch_space *space);
struct varwatch_page *varwatch_page_get(struct varwatch_space *space, unsigned long addr,
					struct varwatch_watch *watch);
void varwatch_page_put(struct varwatch_page *vp, struct varwatch_watch *watch);
void varwatch_anchor_add(struct varwatch_anchor *anchor);
void varwatch_anchor_del(struct varwatch_anchor *anchor);
void varwatch_resolver_start(bool privileged);
void varwatch_resolver_stop(bool privileged);

/* varwatch_pointers.c */
struct varwatch_path *varwatch_path_alloc(struct varwatch_watch *watch, const s64 *offsets,
					  u8 nr_steps, u8 pointer_type);
void varwatch_path_resolve(struct varwatch_path *path);
void varwatch_path_release(struct varwatch_path *path);
bool varwatch_read(struct varwatch_watch *watch, bool by_writer, u64 raw[2]);
bool varwatch_peek(struct varwatch_watch *watch, u64 *value);
void varwatch_pointers_start(bool privileged);

/* varwatch_pause.c */
u64 varwatch_awake_time(u64 now);
int varwatch_launch_wait(struct varwatch_watch *watch, struct task_struct *thread);
bool varwatch_launch_is_over(struct varwatch_launch *launch);
void varwatch_launch_put(struct varwatch_launch *launch);

/* varwatch_memory.c */
int varwatch_fault_in(struct mm_struct *mm, u64 addr, u8 type);
struct page *varwatch_lookup_page(struct vm_area_struct *vma, unsigned long addr);
bool varwatch_is_paged_out(struct vm_area_struct *vma, unsigned long addr);
bool varwatch_may_fetch(struct vm_area_struct *vma, unsigned long addr);
void varwatch_fetch(struct mm_struct *mm, unsigned long addr);
void varwatch_copy_stack(struct varwatch_dump *dump, u32 size);
bool varwatch_load(struct page *page, u32 offset, u8 type, u64 *raw);

/* varwatch_sampler.c */
int varwatch_sampler_add(struct varwatch_watch *watch, u64 interval);
void varwatch_sampler_remove(struct varwatch_watch *watch);
void varwatch_sampler_park(struct varwatch_watch *watch);
u64 varwatch_sampler_counts(struct varwatch_watch *watch, struct varwatch_counts *counts);
struct varwatch_entry **varwatch_sampler_cursor(struct varwatch_watch *watch);

/* varwatch_history.c */
#define VARWATCH_HIT_RECORD	(sizeof(struct varwatch_record) + sizeof(struct varwatch_attr) + \
				 sizeof(struct varwatch_hit) + 2 * sizeof(struct varwatch_section))

size_t varwatch_history_bytes(u32 len);
int varwatch_history_alloc(struct varwatch_extra *extra, u32 len);
void varwatch_history_push(struct varwatch_watch *watch, u64 raw, u64 now);
void varwatch_history_latch(struct varwatch_watch *watch);
u32 varwatch_history_latched(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max);
u32 varwatch_history_read(struct varwatch_watch *watch, struct varwatch_sample *to, u32 max,
			  u64 until);

/* As much of its history as lets one hit of @watch fit into half a record */
static inline u32 varwatch_history_to_send(const struct varwatch_watch *watch)
{
	u32 room = watch->link->session->draft.size / 2 - VARWATCH_HIT_RECORD;

	return min_t(u32, varwatch_history_len(watch), room / sizeof(struct varwatch_sample));
}

/* Whether one aligned word holds all that a sample of @watch needs */
static inline bool varwatch_fits_word(const struct varwatch_watch *watch)
{
	return !varwatch_cond_is_pair(&watch->cond) && !varwatch_has_pointers(watch) &&
	       varwatch_type_size(watch->cond.var.type) <= sizeof(long);
}

/* Where in that word the variable is */
static inline unsigned int varwatch_word_shift(const struct varwatch_watch *watch)
{
	unsigned int byte = watch->offset % sizeof(long);

#ifdef __BIG_ENDIAN
	byte = sizeof(long) - byte - varwatch_type_size(watch->cond.var.type);
#endif
	return byte * BITS_PER_BYTE;
}

static inline u64 varwatch_word_value(const struct varwatch_watch *watch, u64 word)
{
	return varwatch_cond_value(&watch->cond, word >> varwatch_word_shift(watch), 0);
}

/* varwatch_trigger.c */
bool varwatch_trigger_test(struct varwatch_watch *watch, const u64 raw[2], u64 now);
bool varwatch_trigger_is_due(struct varwatch_watch *watch, u64 now);
void varwatch_trigger_describe(struct varwatch_watch *watch, struct varwatch_hit *hit);
void varwatch_trigger_latch(struct varwatch_watch *watch, struct list_head *held);
void varwatch_trigger_post(struct varwatch_watch *watch, u64 time, struct list_head *held);
struct varwatch_hit *varwatch_add_hit(struct varwatch_draft *draft, struct varwatch_watch *watch,
				      u32 history);
struct varwatch_watch *varwatch_order_pending(struct varwatch_watch *pending);
struct varwatch_watch *varwatch_emit_pending(struct varwatch_draft *draft,
					  struct varwatch_watch *pending);
void varwatch_trigger_signal(struct varwatch_link *link, struct varwatch_record *record);
void varwatch_trigger_finish(struct varwatch_link *link, struct varwatch_record *record);

/* varwatch_request.c */
void varwatch_requests_start(bool privileged);
void varwatch_raise(struct varwatch_request *request, u64 time, struct list_head *held);
void varwatch_release_requests(struct list_head *held);
struct varwatch_request *varwatch_request_alloc(struct varwatch_link *link, u16 type,
						u32 head_size, u32 stack_bytes, u64 time);
void varwatch_request_submit(struct varwatch_request *request, struct task_struct *origin);
void varwatch_flush(struct varwatch_target *target);
int varwatch_link_flush(struct varwatch_link *link);
int varwatch_request_snapshot(struct varwatch_link *link, const void *unused);

/* varwatch_snapshot.c */
struct varwatch_system *varwatch_snapshot(struct varwatch_request *request,
					  struct varwatch_draft *draft);

/* varwatch_symbols.c */
bool varwatch_name_frame(char *name, unsigned long addr);
void varwatch_add_symbols(struct varwatch_draft *draft, struct varwatch_session *session);

/* varwatch_dump.c */
bool varwatch_is_blocked(struct task_struct *task);
bool varwatch_dump_task(struct varwatch_dump *dump, struct task_struct *task, bool kernel);
void varwatch_dump_interrupted(struct varwatch_dump *dump);
unsigned long varwatch_switches(struct task_struct *task);
void varwatch_dump_release(struct varwatch_dump *dump);
struct varwatch_dump *varwatch_dump_origin(struct task_struct *task, u32 stack_bytes);
void varwatch_dump_free(struct varwatch_dump *dump);
bool varwatch_dump_copy_stack(struct varwatch_dump *dump, u32 size);

static inline bool varwatch_has_user_mode(struct task_struct *task)
{
	return !(READ_ONCE(task->flags) & (PF_KTHREAD | PF_IO_WORKER));
}

/* varwatch_cpus.c */
int varwatch_cpus_start(bool privileged);
void varwatch_cpus_stop(bool privileged);
void varwatch_cpus_ask(struct varwatch_link *link, u64 since);
bool varwatch_cpu_ask(int cpu, struct varwatch_link *link, u64 since);
struct varwatch_dump *varwatch_cpu_answer(int cpu, bool privileged, u64 since);
bool varwatch_cpu_was_free(int cpu, bool privileged);
bool varwatch_cpu_copy_stack(int cpu, bool privileged, bool last_try);
void varwatch_cpus_forget(bool privileged);

/* varwatch_record.c */
void varwatch_draft_begin(struct varwatch_draft *draft, u16 type, struct varwatch_link *link,
			  u64 time);
struct varwatch_draft *varwatch_small_record_begin(u16 type, struct varwatch_link *link);
u32 varwatch_draft_room(const struct varwatch_draft *draft, u32 struct_size);
void *varwatch_section_add(struct varwatch_draft *draft, u16 type, u32 struct_size, u32 tail);
void varwatch_section_trim(struct varwatch_draft *draft, void *body, u32 tail);
void varwatch_section_drop(struct varwatch_draft *draft, void *body);
bool varwatch_add_regs(struct varwatch_draft *draft, u16 type, struct pt_regs *regs, bool compat);
bool varwatch_add_mapping(struct varwatch_draft *draft, struct varwatch_session *session,
			  struct vm_area_struct *vma, pid_t pid);
void varwatch_add_mapping_at(struct varwatch_draft *draft, struct varwatch_session *session,
			     struct task_struct *thread, unsigned long addr);
u32 varwatch_count_hits(struct varwatch_record *record);
void varwatch_emit_state(struct varwatch_link *link, u32 id, u16 state, u16 reason);

#define varwatch_add(draft, TYPE, type, tail) \
	((struct type *)varwatch_section_add(draft, VARWATCH_SECTION_##TYPE, \
					     sizeof(struct type), tail))

static inline void *varwatch_body(struct varwatch_section *section)
{
	return section + 1;
}

static inline u32 varwatch_tail_size(const struct varwatch_section *section)
{
	return section->size - sizeof(*section) - section->struct_size;
}

/* With NULL for @prev, the first; after the last, NULL */
static inline struct varwatch_section *
varwatch_next_section(struct varwatch_record *record, struct varwatch_section *prev)
{
	void *next = prev ? (void *)prev + ALIGN(prev->size, 8) : record + 1;

	return next < (void *)record + record->size ? next : NULL;
}

/* varwatch_report.c */
struct varwatch_report *varwatch_report_make(struct varwatch_link *link,
					     struct varwatch_record *record);
void varwatch_report_keep(struct varwatch_report *report);
void varwatch_report_put(struct varwatch_report *report);
u32 varwatch_report_next(u32 serial);
void varwatch_report_show(struct seq_file *m, u32 serial, u8 view);

/* varwatch_text.c */
#define VARWATCH_TEXT_LEN	(4 * VARWATCH_NAME_LEN + 32)

char *varwatch_escape(char *buf, const char *name, const char *also);
char *varwatch_value_text(char *buf, u8 type, u64 value);
char *varwatch_cond_text(char *buf, const struct varwatch_attr *attr);

/* varwatch_threads.c */
#ifdef CONFIG_VARWATCH_THREADS
void varwatch_threads_subscribe(struct varwatch_link *link);
void varwatch_threads_list(struct varwatch_link *link);
void varwatch_threads_start(struct varwatch_target *target, struct task_struct *thread);
void varwatch_threads_exec(struct varwatch_target *target);
void varwatch_threads_exit(struct varwatch_target *target, int code);
int varwatch_threads_release(struct varwatch_link *link, pid_t tid);
bool varwatch_threads_holds(struct varwatch_link *link, struct task_struct *thread);
#else
static inline void varwatch_threads_subscribe(struct varwatch_link *link) { }
static inline void varwatch_threads_list(struct varwatch_link *link) { }
static inline void varwatch_threads_start(struct varwatch_target *target,
					  struct task_struct *thread) { }
static inline void varwatch_threads_exec(struct varwatch_target *target) { }
static inline void varwatch_threads_exit(struct varwatch_target *target, int code) { }

static inline int varwatch_threads_release(struct varwatch_link *link, pid_t tid)
{
	return 0;
}

static inline bool varwatch_threads_holds(struct varwatch_link *link, struct task_struct *thread)
{
	return false;
}
#endif

/* varwatch_exact.c */
#ifdef CONFIG_VARWATCH_EXACT
int varwatch_exact_add(struct varwatch_watch *watch);
void varwatch_exact_remove(struct varwatch_watch *watch);
void varwatch_exact_thread_start(struct varwatch_link *link, struct task_struct *thread);
void varwatch_exact_thread_exit(struct varwatch_link *link);
void varwatch_exact_sample(struct varwatch_watch *watch, const u64 raw[2], struct list_head *held);
#else
static inline int varwatch_exact_add(struct varwatch_watch *watch)
{
	return -EOPNOTSUPP;
}

static inline void varwatch_exact_remove(struct varwatch_watch *watch) { }
static inline void varwatch_exact_thread_start(struct varwatch_link *link,
					       struct task_struct *thread) { }
static inline void varwatch_exact_thread_exit(struct varwatch_link *link) { }
static inline void varwatch_exact_sample(struct varwatch_watch *watch, const u64 raw[2],
					 struct list_head *held) { }
#endif

/* varwatch_stack*.c */
#ifdef CONFIG_VARWATCH_STACK
int varwatch_stack_info(struct varwatch_stack *info);
void varwatch_stack_report_exit(void);
void varwatch_stack_follow(bool on);
int varwatch_stack_set_limit(struct varwatch_link *link, const void *attr);
void varwatch_stack_lift_limit(struct varwatch_link *link);
#else
static inline int varwatch_stack_info(struct varwatch_stack *info)
{
	return -EOPNOTSUPP;
}

static inline void varwatch_stack_report_exit(void) { }
static inline void varwatch_stack_follow(bool on) { }

static inline int varwatch_stack_set_limit(struct varwatch_link *link, const void *attr)
{
	return -EOPNOTSUPP;
}

static inline void varwatch_stack_lift_limit(struct varwatch_link *link) { }
#endif

#endif /* _KERNEL_VARWATCH_INTERNAL_H */
