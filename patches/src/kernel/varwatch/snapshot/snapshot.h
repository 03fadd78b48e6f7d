/* SPDX-License-Identifier: GPL-2.0 */
/* What the layers above use of snapshots: requests, and parts of records. */
#ifndef _VARWATCH_SNAPSHOT_H
#define _VARWATCH_SNAPSHOT_H

#include "../session/record.h"

struct varwatch_dump;

/**
 * struct varwatch_request_ops - what the snapshot thread leaves to the owner of a request
 * @take: for a request without a head: it has just left the queue, and can be raised
 *	again. Under varwatch_lock.
 * @fill: likewise: writes the leading sections of a trigger, if there are any. Returns
 *	true if another record has to follow.
 * @captured: the snapshot has been taken. Under the target's mutex.
 * @published: its record has been handed to the session. Likewise.
 */
struct varwatch_request_ops {
	void (*take)(struct varwatch_link *link);
	bool (*fill)(struct varwatch_link *link, struct varwatch_draft *draft);
	void (*captured)(struct varwatch_link *link, struct varwatch_record *record);
	void (*published)(struct varwatch_link *link, struct varwatch_record *record);
};

/**
 * struct varwatch_request - a job for the snapshot thread
 * @node: in its link's queue, or held back by whoever raised it; under varwatch_lock
 * @link: on whose behalf; referenced while the request is raised
 * @ops: may be NULL if it has a @head
 * @time: of the event, or 0 if nothing has needed a snapshot yet; under varwatch_lock
 * @head: the start of the record, if it came from varwatch_request_alloc(). An interrupt
 *	cannot allocate, so it raises a request that its owner keeps, which has none.
 * @origin: the thread that caused the event, as it was then; may be NULL
 * @stack_bytes: how much of its user stack to keep
 * @charged_kb: for all that, to the session's account
 */
struct varwatch_request {
	struct list_head node;
	struct varwatch_link *link;
	const struct varwatch_request_ops *ops;
	u64 time;
	struct varwatch_draft head;
	struct varwatch_dump *origin;
	u32 stack_bytes;
	u32 charged_kb;
};

/* request.c */
void varwatch_raise(struct varwatch_request *request, u64 time, struct list_head *held);
void varwatch_release_requests(struct list_head *held);
struct varwatch_request *varwatch_request_alloc(struct varwatch_link *link, u16 type,
						u32 head_size, u32 stack_bytes, u64 time);
void varwatch_request_submit(struct varwatch_request *request, struct task_struct *origin);
void __varwatch_flush(struct varwatch_target *target, unsigned int state);
int varwatch_link_flush(struct varwatch_link *link);

/* An exiting task has a fatal signal pending, so this wait does not end with one. */
static inline void varwatch_flush(struct varwatch_target *target)
{
	__varwatch_flush(target, TASK_IDLE);
}

/* mapping.c */
bool varwatch_add_mapping(struct varwatch_draft *draft, struct varwatch_session *session,
			  struct vm_area_struct *vma, pid_t pid);
void varwatch_add_mapping_at(struct varwatch_draft *draft, struct varwatch_session *session,
			     struct task_struct *thread, unsigned long addr);

/* dump.c */
bool varwatch_add_regs(struct varwatch_draft *draft, u16 type, struct pt_regs *regs, bool compat);

/* user_stack.c */
#ifdef CONFIG_VARWATCH_USER_STACKS
u32 varwatch_copy_own_stack(u8 *to, u32 size, u64 *addr);
#else
static inline u32 varwatch_copy_own_stack(u8 *to, u32 size, u64 *addr)
{
	return 0;
}
#endif

/* symbols.c */
void varwatch_add_symbols(struct varwatch_draft *draft, struct varwatch_session *session);
bool varwatch_name_frame(char *name, unsigned long addr);

#endif /* _VARWATCH_SNAPSHOT_H */
