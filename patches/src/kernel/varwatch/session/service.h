/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the layers above take part in the life of sessions, links and processes.
 * A new service is a new file that fills in this table and registers it.
 */
#ifndef _VARWATCH_SESSION_SERVICE_H
#define _VARWATCH_SESSION_SERVICE_H

#include "session.h"

/* The objects in which a service can keep state of its own */
enum varwatch_object {
	VARWATCH_IN_ACCOUNT,
	VARWATCH_IN_SESSION,
	VARWATCH_IN_TARGET,
	VARWATCH_IN_LINK,
	VARWATCH_NR_OBJECTS
};

#define VARWATCH_NR_OPERATIONS	(VARWATCH_PERSIST + 1)

/**
 * struct varwatch_service - a part of varwatch above the session layer
 * @features: the VARWATCH_HAS_* that it provides
 * @state_size: bytes that it needs in each kind of object. They start as zeros.
 * @operations: the operations of the prctl that it implements. The argument is the
 *	operation's struct, or its number as an unsigned long.
 * @on_start: the first privileged session is opening, or the first of the others. If a
 *	service fails, all are stopped.
 * @on_stop: the last such session has gone. May be called without @on_start.
 * @on_account_init: sets up its state in a new account
 * @on_session_init: likewise, in a new session
 * @on_session_free: undoes what it has set up in a session
 * @on_link_init: sets up its state in a new link
 * @on_link_end: removes its items from a link. For VARWATCH_END_EXEC, it keeps those
 *	that outlast an exec.
 * @on_follow: the link's subscription has changed from the given flags. The last argument
 *	is false for a process that has only just been forked.
 * @holds: whether it keeps the thread from running, on the link's behalf
 * @on_fork: the link is new, and to the child that the caller has just forked
 * @on_thread_start: the thread is complete, and has not run yet
 * @on_exec_begin: the caller's old program is about to go. May drop the target's mutex.
 * @on_exec: the caller's new program is loaded
 * @on_thread_exit: the caller exits, with that code. May drop the target's mutex.
 * @on_crash: adds what it knows of the process to a CRASH record. Without a record in the
 *	draft, it only adds to the draft's size the room that it would like.
 * @on_snapshot_taken: the record is complete but for its symbols, and will be published
 * @node: in varwatch_services
 * @state_offset: where its state is in each kind of object
 *
 * Any function may be NULL. From @on_link_end on, they are called with the target's
 * mutex held. What begins something is called in the order of registration, which is
 * that of the Makefile, and what ends something in reverse. That decides the order of
 * records.
 */
struct varwatch_service {
	u32 features;
	size_t state_size[VARWATCH_NR_OBJECTS];

	int (*operations[VARWATCH_NR_OPERATIONS])(struct varwatch_session *session, void *arg);
	int (*on_start)(bool privileged);
	void (*on_stop)(bool privileged);
	void (*on_account_init)(struct varwatch_account *account);
	void (*on_session_init)(struct varwatch_session *session);
	void (*on_session_free)(struct varwatch_session *session);
	void (*on_link_init)(struct varwatch_link *link);

	void (*on_link_end)(struct varwatch_link *link, u8 reason);
	void (*on_follow)(struct varwatch_link *link, u32 old_flags, bool is_running);
	bool (*holds)(struct varwatch_link *link, struct task_struct *thread);
	void (*on_fork)(struct varwatch_link *link, struct task_struct *child);
	void (*on_thread_start)(struct varwatch_target *target, struct task_struct *thread);
	void (*on_exec_begin)(struct varwatch_target *target);
	void (*on_exec)(struct varwatch_target *target);
	void (*on_thread_exit)(struct varwatch_target *target, int code);
	void (*on_crash)(struct varwatch_link *link, struct varwatch_draft *draft,
			 struct varwatch_crash *crash);
	void (*on_snapshot_taken)(struct varwatch_link *link, struct varwatch_record *record);

	struct list_head node;
	size_t state_offset[VARWATCH_NR_OBJECTS];
};

/* These change only at boot. */
extern struct list_head varwatch_services;
extern size_t varwatch_state_size[VARWATCH_NR_OBJECTS];
extern u32 varwatch_features;

int varwatch_service_register(struct varwatch_service *service);
int varwatch_services_get(bool privileged);
void varwatch_services_put(bool privileged);
bool varwatch_services_hold(struct varwatch_link *link, struct task_struct *thread);

/* The state that @service keeps in @object, which is an ACCOUNT, SESSION, TARGET or LINK */
#define varwatch_state(service, KIND, object) \
	((void *)(object)->states + (service)->state_offset[VARWATCH_IN_##KIND])

/* varwatch_call_services(exec, target) calls each service's on_exec(target), and so on. */
#define varwatch_walk_services(walk, event, ...) do {		\
	struct varwatch_service *service_;			\
								\
	walk(service_, &varwatch_services, node)		\
		if (service_->on_##event)			\
			service_->on_##event(__VA_ARGS__);	\
} while (0)

#define varwatch_call_services(...)	varwatch_walk_services(list_for_each_entry, __VA_ARGS__)
#define varwatch_call_services_reverse(...) \
	varwatch_walk_services(list_for_each_entry_reverse, __VA_ARGS__)

#endif /* _VARWATCH_SESSION_SERVICE_H */
