// SPDX-License-Identifier: GPL-2.0
/* varwatch: the descriptor that owns a session and delivers its records. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/sizes.h>

#include "session/record.h"
#include "top.h"

#define DEFAULT_BUFFER		SZ_1M
#define DEFAULT_USER_STACK	SZ_16K

#define SESSION_FLAGS \
	(VARWATCH_S_NONBLOCK | VARWATCH_S_SPARE_ISOLATED | VARWATCH_S_NO_USER_STACKS | \
	 VARWATCH_S_CAUSES)

static ssize_t session_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct varwatch_session *session = file->private_data;
	ssize_t ret;

	while ((ret = varwatch_read_records(session, buf, count)) == -EAGAIN &&
	       !(file->f_flags & O_NONBLOCK))
		if (wait_event_interruptible(session->readers, varwatch_is_readable(session)))
			return -ERESTARTSYS;
	return ret;
}

static __poll_t session_poll(struct file *file, poll_table *wait)
{
	struct varwatch_session *session = file->private_data;

	poll_wait(file, &session->readers, wait);
	return varwatch_is_readable(session) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int session_release(struct inode *inode, struct file *file)
{
	varwatch_session_close(file->private_data);
	return 0;
}

static const struct file_operations session_fops = {
	.read		= session_read,
	.poll		= session_poll,
	.release	= session_release,
};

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
	if ((attr->flags & VARWATCH_S_CAUSES) && !IS_ENABLED(CONFIG_VARWATCH_CAUSES))
		return -EOPNOTSUPP;
	if (size < VARWATCH_MIN_BUFFER || size > VARWATCH_MAX_BUFFER ||
	    stack_bytes > VARWATCH_MAX_USER_STACK)
		return -ERANGE;
	if (attr->flags & VARWATCH_S_NO_USER_STACKS)
		stack_bytes = 0;

	session = varwatch_session_create(roundup_pow_of_two(size), attr->flags, stack_bytes);
	if (IS_ERR(session))
		return PTR_ERR(session);

	file = anon_inode_getfile("[varwatch]", &session_fops, session,
				  O_RDONLY | (attr->flags & VARWATCH_S_NONBLOCK ? O_NONBLOCK : 0));
	if (IS_ERR(file)) {
		varwatch_session_close(session);
		return PTR_ERR(file);
	}

	fd = get_unused_fd_above_0();
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

/* Returns a reference to the session behind @fd, or an error pointer. */
struct varwatch_session *varwatch_session_of_fd(unsigned long fd)
{
	struct file *file = fd <= INT_MAX ? fget(fd) : NULL;
	struct varwatch_session *session = ERR_PTR(-EBADF);

	if (!file)
		return session;

	if (file->f_op == &session_fops) {
		session = file->private_data;
		refcount_inc(&session->refs);
	}
	fput(file);
	return session;
}
