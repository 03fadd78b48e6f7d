// SPDX-License-Identifier: GPL-2.0
/* varwatch: sessions, and the descriptor that delivers their records. */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../internal.h"

#define DEFAULT_BUFFER		SZ_1M
#define DEFAULT_USER_STACK	SZ_16K
#define OWN_DRAFT		SZ_128K

#define SESSION_FLAGS \
	(VARWATCH_S_NONBLOCK | VARWATCH_S_SPARE_ISOLATED | VARWATCH_S_NO_USER_STACKS)

/* The open sessions, for /proc/varwatch. Under varwatch_mutex. */
DEFINE_XARRAY_ALLOC1(varwatch_sessions);

struct lost_record {
	struct varwatch_record head;
	struct varwatch_section section;
	struct varwatch_lost lost;
};

/* Accounts for a record that the session will never get, and the @triggers in it. */
void varwatch_count_lost(struct varwatch_session *session, u32 triggers)
{
	lockdep_assert_held(&varwatch_mutex);

	session->seq++;
	session->lost++;
	session->lost_triggers += triggers;
	session->unreported.triggers += triggers;
	WRITE_ONCE(session->unreported.records, session->unreported.records + 1);
	wake_up_interruptible_poll(&session->readers, EPOLLIN | EPOLLRDNORM);
}

/* Owns up to dropped records, and says whether @size more bytes fit after that. */
static bool make_room(struct varwatch_session *session, u32 size)
{
	struct lost_record lost = {
		.head = {
			.size = sizeof(lost),
			.type = VARWATCH_RECORD_LOST,
			.head_size = sizeof(lost.head),
			.seq = session->seq - session->unreported.records + 1,
		},
		.section = {
			.size = sizeof(lost.section) + sizeof(lost.lost),
			.type = VARWATCH_SECTION_LOST,
			.struct_size = sizeof(lost.lost),
		},
		.lost = session->unreported,
	};
	u32 used = session->fifo.kfifo.in;

	/* Pairs with take_record(): the reader is done with what it has freed. */
	used -= smp_load_acquire(&session->fifo.kfifo.out);
	if (used + size + (lost.lost.records ? sizeof(lost) : 0) > kfifo_size(&session->fifo))
		return false;

	if (lost.lost.records) {
		lost.head.time_ns = ktime_get_ns();
		lost.head.wall_ns = ktime_get_real_ns();
		kfifo_in(&session->fifo, &lost, sizeof(lost));
		session->unreported.triggers = 0;
		WRITE_ONCE(session->unreported.records, 0);
	}
	return true;
}

/*
 * Every record goes through here, whole and under one mutex, so none is torn or
 * mixed with another, whatever context its contents were gathered in.
 */
void varwatch_publish(struct varwatch_session *session, struct varwatch_record *record)
{
	lockdep_assert_held(&varwatch_mutex);

	if (session->own || session->closed)
		return;
	if (!make_room(session, record->size)) {
		varwatch_count_lost(session, varwatch_count_hits(record));
		return;
	}

	record->seq = ++session->seq;
	kfifo_in(&session->fifo, record, record->size);
	wake_up_interruptible_poll(&session->readers, EPOLLIN | EPOLLRDNORM);
}

static bool is_empty(struct varwatch_session *session)
{
	/* A kfifo's indices are made to be read without a lock. */
	return data_race(kfifo_is_empty(&session->fifo));
}

static bool is_readable(struct varwatch_session *session)
{
	return !is_empty(session) || READ_ONCE(session->unreported.records);
}

/* Returns the size of the record moved to @buf. On an error, it stays queued. */
static int take_record(struct varwatch_session *session, char __user *buf, size_t count)
{
	/* Reading from a copy commits to nothing. Only @in can change under it. */
	struct kfifo view = data_race(session->fifo);
	unsigned int copied;
	u32 size;

	/* Pairs with the barrier in kfifo_in(): the bytes are there before the index. */
	smp_rmb();
	if (!kfifo_out_peek(&view, &size, sizeof(size)))
		return -EAGAIN;
	if (size > count)
		return -EMSGSIZE;
	if (kfifo_to_user(&view, buf, size, &copied))
		return -EFAULT;

	/* Pairs with make_room(). */
	smp_store_release(&session->fifo.kfifo.out, view.kfifo.out);
	return size;
}

static ssize_t take_records(struct varwatch_session *session, char __user *buf, size_t count)
{
	size_t done = 0;
	int ret;

	if (mutex_lock_interruptible(&session->read_mutex))
		return -ERESTARTSYS;

	/* The reader must hear of a loss even if no record ever follows it. */
	if (READ_ONCE(session->unreported.records) && is_empty(session)) {
		varwatch_enter();
		make_room(session, 0);
		varwatch_leave();
	}

	while ((ret = take_record(session, buf + done, count - done)) > 0) {
		done += ret;
		cond_resched();
	}

	mutex_unlock(&session->read_mutex);
	return done ?: ret;
}

static ssize_t session_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct varwatch_session *session = file->private_data;
	ssize_t ret;

	while ((ret = take_records(session, buf, count)) == -EAGAIN &&
	       !(file->f_flags & O_NONBLOCK))
		if (wait_event_interruptible(session->readers, is_readable(session)))
			return -ERESTARTSYS;
	return ret;
}

static __poll_t session_poll(struct file *file, poll_table *wait)
{
	struct varwatch_session *session = file->private_data;

	poll_wait(file, &session->readers, wait);
	return is_readable(session) ? EPOLLIN | EPOLLRDNORM : 0;
}

void varwatch_session_put(struct varwatch_session *session)
{
	bool privileged = session->privileged;

	lockdep_assert_held(&varwatch_mutex);

	if (--session->refs)
		return;

	if (session->charged_kb)
		varwatch_uncharge(session->account, VARWATCH_USE_KB, session->charged_kb);
	varwatch_unreserve(privileged, session->buffer_kb);
	varwatch_account_put(session->account);
	vfree(session->draft.record);
	path_put(&session->root);
	put_pid_ns(session->ns);
	put_cred(session->cred);
	put_pid(session->opener);
	kfree(session);
	varwatch_workers_put(privileged);
}

/* Ends all that @session does, and drops its owner's reference. */
void varwatch_session_close(struct varwatch_session *session)
{
	struct varwatch_link *link, *next;

	session->closed = true;
	if (session->id)
		xa_erase(&varwatch_sessions, session->id);
	varwatch_watch_remove_all(session, NULL);
	list_for_each_entry_safe(link, next, &session->links, session_node)
		varwatch_link_end(link, VARWATCH_END_EXIT);
	varwatch_session_put(session);
}

static void close_unlocked(struct varwatch_session *session)
{
	varwatch_enter();
	varwatch_session_close(session);
	varwatch_leave();
}

static int session_release(struct inode *inode, struct file *file)
{
	close_unlocked(file->private_data);
	return 0;
}

static const struct file_operations session_fops = {
	.read		= session_read,
	.poll		= session_poll,
	.release	= session_release,
};

/* With no @fifo_size, the session is the calling process's own. */
static struct varwatch_session *session_create(u32 fifo_size, u32 flags, u32 user_stack_bytes)
{
	u32 draft_size = fifo_size / 2 ?: OWN_DRAFT;
	u32 kb = (draft_size + fifo_size) / SZ_1K;
	bool privileged = varwatch_privileged();
	struct varwatch_session *session;
	void *buffer;
	int err;

	session = kzalloc(sizeof(*session), VARWATCH_GFP);
	if (!session)
		return ERR_PTR(-ENOMEM);

	err = varwatch_workers_get(privileged);
	if (err) {
		kfree(session);
		return ERR_PTR(err);
	}

	session->refs = 1;
	session->own = !fifo_size;
	session->privileged = privileged;
	/* Reports in /proc are cut down to what each reader may see, so they hold all. */
	session->view = session->own ? VARWATCH_VIEW_TASKS | VARWATCH_VIEW_ADDRS : varwatch_current_view();
	session->flags = flags;
	session->user_stack_bytes = user_stack_bytes;
	session->opener = get_pid(task_tgid(current));
	session->cred = get_current_cred();
	session->ns = get_pid_ns(task_active_pid_ns(current));
	get_fs_root(current->fs, &session->root);
	session->chrooted = current_chrooted();
	xa_init_flags(&session->watches, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&session->links);
	mutex_init(&session->read_mutex);
	init_waitqueue_head(&session->readers);

	varwatch_enter();
	session->account = varwatch_account_get(current_uid(), privileged);
	if (!session->account) {
		err = -ENOMEM;
	} else if (!session->privileged) {
		err = varwatch_charge(session->account, VARWATCH_USE_KB, kb);
		session->charged_kb = err ? 0 : kb;
	}
	if (!err)
		err = xa_alloc(&varwatch_sessions, &session->id, session, xa_limit_31b,
			       VARWATCH_GFP & ~__GFP_ACCOUNT);
	varwatch_leave();

	err = err ?: varwatch_reserve(privileged, kb);
	session->buffer_kb = err ? 0 : kb;
	buffer = err ? NULL : __vmalloc(draft_size + fifo_size, VARWATCH_GFP);
	if (!buffer) {
		close_unlocked(session);
		return ERR_PTR(err ?: -ENOMEM);
	}

	session->draft.record = buffer;
	session->draft.size = draft_size;
	if (fifo_size)
		kfifo_init(&session->fifo, buffer + draft_size, fifo_size);
	return session;
}

/* In a prctl(), 0 stands for no descriptor, so a session never gets it. */
static int get_unused_fd_above_0(void)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);

	if (!fd) {
		fd = get_unused_fd_flags(O_CLOEXEC);
		put_unused_fd(0);
	}
	return fd;
}

int varwatch_session_open(const struct varwatch_session_attr *attr)
{
	u32 stack_bytes = attr->user_stack_bytes ?: DEFAULT_USER_STACK;
	u32 size = attr->buffer_bytes ?: DEFAULT_BUFFER;
	struct varwatch_session *session;
	struct file *file;
	int fd;

	if ((attr->flags & ~SESSION_FLAGS) || attr->reserved)
		return -EINVAL;
	if (size < VARWATCH_MIN_BUFFER || size > VARWATCH_MAX_BUFFER ||
	    stack_bytes > VARWATCH_MAX_USER_STACK)
		return -ERANGE;

	session = session_create(roundup_pow_of_two(size), attr->flags,
				 attr->flags & VARWATCH_S_NO_USER_STACKS ? 0 : stack_bytes);
	if (IS_ERR(session))
		return PTR_ERR(session);

	file = anon_inode_getfile("[varwatch]", &session_fops, session,
				  O_RDONLY | (attr->flags & VARWATCH_S_NONBLOCK ? O_NONBLOCK : 0));
	if (IS_ERR(file)) {
		close_unlocked(session);
		return PTR_ERR(file);
	}

	fd = get_unused_fd_above_0();
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

/* Returns the caller's own session, referenced. If it has none, @new becomes it. */
static struct varwatch_session *own_session(struct varwatch_session *new)
{
	struct varwatch_session *session = NULL;
	struct varwatch_target *target;

	varwatch_enter();
	target = varwatch_target_of(current);
	if (new && !(target && target->own)) {
		target = varwatch_target_get(current);
		if (!IS_ERR(target))
			swap(target->own, new);
	}

	if (IS_ERR(target)) {
		session = ERR_CAST(target);
	} else if (target && target->own) {
		session = target->own;
		session->refs++;
	}
	if (new)
		varwatch_session_close(new);
	varwatch_leave();
	return session;
}

/**
 * varwatch_session_get - find the session of a prctl()
 * @fd: its descriptor, or 0 for the calling process's own
 * @create: make that one, if there is none yet
 *
 * Return: a reference, NULL if there is none and !@create, or an error pointer.
 */
struct varwatch_session *varwatch_session_get(unsigned long fd, bool create)
{
	struct varwatch_session *session;
	struct file *file;

	if (!fd) {
		session = own_session(NULL);
		if (session || !create)
			return session;
		session = session_create(0, 0, 0);
		return IS_ERR(session) ? session : own_session(session);
	}

	file = fd <= INT_MAX ? fget(fd) : NULL;
	if (!file)
		return ERR_PTR(-EBADF);

	session = ERR_PTR(-EBADF);
	if (file->f_op == &session_fops) {
		session = file->private_data;
		varwatch_enter();
		session->refs++;
		varwatch_leave();
	}
	fput(file);
	return session;
}
