// SPDX-License-Identifier: GPL-2.0
/* The prctl, and sessions with their buffer of records. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "internal.h"

#define FIRST_BUFFER_SIZE	(64 * 1024)

struct varwatch_session {
	int fd;
	char *buffer;	/* grows to fit the largest record */
	size_t size;
	size_t used;	/* by the last read() */
	size_t next;	/* offset of the first record not yet handed out */
};

int varwatch_call(struct varwatch_session *session, int operation, uintptr_t arg, size_t size)
{
	int result = prctl(PR_SET_VARWATCH, (unsigned long)operation, (unsigned long)arg,
			   (unsigned long)size, session ? (unsigned long)session->fd : 0UL);

	return result < 0 ? varwatch_call_failed(errno, operation, arg, size) : result;
}

static int grow_buffer(struct varwatch_session *session)
{
	size_t size = session->size ? 2 * session->size : FIRST_BUFFER_SIZE;
	char *buffer = malloc(size);

	if (!buffer)
		return varwatch_failed(ENOMEM, NULL);
	free(session->buffer);
	session->buffer = buffer;
	session->size = size;
	return 0;
}

int varwatch_open_sized(struct varwatch_session **result, const struct varwatch_session_attr *attr,
			size_t size)
{
	static const struct varwatch_session_attr defaults;
	struct varwatch_session *session;
	int err;

	*result = NULL;
	session = calloc(1, sizeof(*session));
	if (!session)
		return varwatch_failed(ENOMEM, NULL);
	session->fd = varwatch_call(NULL, VARWATCH_OPEN, (uintptr_t)(attr ?: &defaults),
				    attr ? size : sizeof(defaults));
	err = session->fd < 0 ? session->fd : grow_buffer(session);
	/* varwatch_read() does its waiting in poll(). */
	if (!err && fcntl(session->fd, F_SETFL, O_NONBLOCK))
		err = varwatch_failed(errno, NULL);
	if (err)
		varwatch_close(session);
	else
		*result = session;
	return err;
}

void varwatch_close(struct varwatch_session *session)
{
	if (!session)
		return;
	if (session->fd >= 0)
		close(session->fd);
	free(session->buffer);
	free(session);
}

int varwatch_fd(const struct varwatch_session *session)
{
	return session ? session->fd : varwatch_failed(EBADF, NULL);
}

/* Returns the number of bytes that came in time. */
static int refill(struct varwatch_session *session, int timeout_ms)
{
	struct pollfd readable = { .fd = session->fd, .events = POLLIN };

	for (;;) {
		ssize_t size = read(session->fd, session->buffer, session->size);
		int ready;

		if (size >= 0)
			return size;
		if (errno == EMSGSIZE) {
			if (grow_buffer(session))
				return -ENOMEM;
			continue;
		}
		if (errno != EAGAIN)
			return varwatch_failed(errno, NULL);
		ready = timeout_ms ? poll(&readable, 1, timeout_ms) : 0;
		if (ready <= 0)
			return ready ? varwatch_failed(errno, NULL) : 0;
	}
}

int varwatch_read(struct varwatch_session *session, const struct varwatch_record **record,
		  int timeout_ms)
{
	*record = NULL;
	if (!session)
		return varwatch_failed(EBADF, NULL);
	if (session->next >= session->used) {
		int size = refill(session, timeout_ms);

		if (size <= 0)
			return size;
		session->used = size;
		session->next = 0;
	}
	*record = (const void *)(session->buffer + session->next);
	session->next += (*record)->size;
	return 1;
}
