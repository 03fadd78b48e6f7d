// SPDX-License-Identifier: GPL-2.0
/* varwatch: making sessions, and the list of those that are open. */
#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/pid_namespace.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/xarray.h>

#include "service.h"

/* The longest record of a session without a descriptor */
#define OWN_DRAFT	SZ_128K

static DEFINE_XARRAY_ALLOC1(sessions);

static unsigned int memory_kb(struct varwatch_session *session)
{
	return (session->draft.size + session->buffer_size) / SZ_1K;
}

static void free_memory(struct varwatch_session *session)
{
	vfree(session->draft.record);
	varwatch_unreserve(session->privileged, memory_kb(session));
	varwatch_uncharge(session->account, VARWATCH_USE_KB,
			  session->privileged ? 0 : memory_kb(session));
}

static int alloc_memory(struct varwatch_session *session)
{
	unsigned int kb = memory_kb(session), charge = session->privileged ? 0 : kb;

	if (varwatch_charge(session->account, VARWATCH_USE_KB, charge))
		return -EDQUOT;
	if (varwatch_reserve(session->privileged, kb)) {
		varwatch_uncharge(session->account, VARWATCH_USE_KB, charge);
		return -ENOMEM;
	}

	session->draft.record = __vmalloc(kb * SZ_1K, VARWATCH_GFP_ACCOUNT);
	session->buffer = (void *)session->draft.record + session->draft.size;
	if (session->draft.record)
		return 0;
	free_memory(session);
	return -ENOMEM;
}

void varwatch_session_put(struct varwatch_session *session)
{
	bool privileged = session->privileged;

	if (!refcount_dec_and_test(&session->refs))
		return;

	WARN_ON_ONCE(!list_empty(&session->links));
	varwatch_call_services_reverse(session_free, session);
	if (session->draft.record)
		free_memory(session);
	if (session->account)
		varwatch_account_put(session->account);
	path_put(&session->root);
	put_pid_ns(session->ns);
	put_cred(session->cred);
	put_pid(session->opener);
	kfree(session);
	varwatch_services_put(privileged);
}

/* For the caller. With no @buffer_size, it stands for the calling process. */
struct varwatch_session *varwatch_session_create(u32 buffer_size, u32 flags, u32 user_stack_bytes)
{
	bool privileged = varwatch_privileged();
	struct varwatch_session *session;
	int err;

	session = kzalloc(sizeof(*session) + varwatch_state_size[VARWATCH_IN_SESSION],
			  VARWATCH_GFP_ACCOUNT);
	err = session ? varwatch_services_get(privileged) : -ENOMEM;
	if (err) {
		kfree(session);
		return ERR_PTR(err);
	}

	refcount_set(&session->refs, 1);
	session->own = !buffer_size;
	session->privileged = privileged;
	/* Reports in /proc are cut down to what each reader may see, so they hold all. */
	session->view = buffer_size ? varwatch_current_view() :
				      VARWATCH_VIEW_TASKS | VARWATCH_VIEW_ADDRS;
	session->flags = flags;
	session->user_stack_bytes = user_stack_bytes;
	session->opener = get_pid(task_tgid(current));
	session->cred = get_current_cred();
	session->ns = get_pid_ns(task_active_pid_ns(current));
	get_fs_root(current->fs, &session->root);
	session->chrooted = current_chrooted();
	session->draft.size = buffer_size / 2 ?: OWN_DRAFT;
	session->buffer_size = buffer_size;
	mutex_init(&session->read_mutex);
	init_waitqueue_head(&session->readers);
	rt_mutex_init(&session->mutex);
	INIT_LIST_HEAD(&session->links);
	varwatch_call_services(session_init, session);

	session->account = varwatch_account_get(current_uid(), privileged);
	err = session->account ? alloc_memory(session) : -ENOMEM;
	if (!err)
		err = xa_alloc(&sessions, &session->id, session, xa_limit_31b, VARWATCH_GFP);
	if (!err)
		return session;

	varwatch_session_put(session);
	return ERR_PTR(err);
}

/* Must come before the owner's reference is dropped. */
void varwatch_session_unlist(struct varwatch_session *session)
{
	xa_erase(&sessions, session->id);
}

/* Returns, referenced, the first open session with an id from *@id on, and stores the id. */
struct varwatch_session *varwatch_next_session(unsigned long *id)
{
	struct varwatch_session *session;

	xa_lock(&sessions);
	session = xa_find(&sessions, id, ULONG_MAX, XA_PRESENT);
	if (session)
		refcount_inc(&session->refs);
	xa_unlock(&sessions);
	return session;
}
