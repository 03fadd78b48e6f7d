// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the buffer of a session's unread records.
 *
 * Publishers take the session's mutex and move the head. Readers take another and move
 * the tail, so a reader that is stuck in a page fault holds no publisher up. It is no
 * kfifo, since that cannot leave a record in place when the copy to user space fails.
 */
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "record.h"

struct lost_record {
	struct varwatch_record head;
	struct varwatch_section section;
	struct varwatch_lost lost;
};

/* How many of the @size bytes from @position on come before the end of the ring */
static u32 first_part(struct varwatch_session *session, u32 position, u32 size)
{
	return min(size, session->buffer_size - (position & (session->buffer_size - 1)));
}

static void *ring_at(struct varwatch_session *session, u32 position)
{
	return session->buffer + (position & (session->buffer_size - 1));
}

static void append(struct varwatch_session *session, const void *from, u32 size)
{
	u32 first = first_part(session, session->head, size);

	memcpy(ring_at(session, session->head), from, first);
	memcpy(session->buffer, from + first, size - first);
	/* Pairs with the acquire in take_record(): the bytes are there before the head. */
	smp_store_release(&session->head, session->head + size);
}

/* Reports any dropped records, and says whether @size more bytes fit after that. */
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
	/* Pairs with the release in take_record(): the reader is done with what it has freed. */
	u32 used = session->head - smp_load_acquire(&session->tail);

	lockdep_assert_held(&session->mutex);

	if (used + size + (lost.lost.records ? sizeof(lost) : 0) > session->buffer_size)
		return false;

	if (lost.lost.records) {
		lost.head.time_ns = ktime_get_ns();
		lost.head.wall_ns = ktime_get_real_ns();
		append(session, &lost, sizeof(lost));
		session->unreported.triggers = 0;
		WRITE_ONCE(session->unreported.records, 0);
	}
	return true;
}

static void count_lost(struct varwatch_session *session, u32 triggers)
{
	session->seq++;
	session->lost.records++;
	session->lost.triggers += triggers;
	session->unreported.triggers += triggers;
	WRITE_ONCE(session->unreported.records, session->unreported.records + 1);
}

/* Accounts for a record that the session will never get, and the @triggers in it. */
void varwatch_count_lost(struct varwatch_session *session, u32 triggers)
{
	rt_mutex_lock(&session->mutex);
	count_lost(session, triggers);
	rt_mutex_unlock(&session->mutex);
	wake_up_interruptible_poll(&session->readers, EPOLLIN | EPOLLRDNORM);
}

/*
 * Every record goes through here, whole and under one mutex, so none is torn or
 * mixed with another, whatever context its contents were gathered in.
 */
void varwatch_publish(struct varwatch_session *session, struct varwatch_record *record)
{
	if (session->own || WARN_ON_ONCE(!IS_ALIGNED(record->size, 8)))
		return;

	rt_mutex_lock(&session->mutex);
	if (make_room(session, record->size)) {
		record->seq = ++session->seq;
		append(session, record, record->size);
	} else {
		count_lost(session, varwatch_count_hits(record));
	}
	rt_mutex_unlock(&session->mutex);
	wake_up_interruptible_poll(&session->readers, EPOLLIN | EPOLLRDNORM);
}

/* Publishes a WATCH_STATE record. Under the target's mutex. */
void varwatch_emit_state(struct varwatch_link *link, u32 id, u16 state, u16 reason)
{
	struct varwatch_draft *draft = varwatch_begin_small(VARWATCH_RECORD_WATCH_STATE, link);
	struct varwatch_state *section = varwatch_add(draft, STATE, varwatch_state, 0);

	*section = (struct varwatch_state){ id, state, reason };
	varwatch_publish(link->session, draft->record);
}

static bool is_empty(struct varwatch_session *session)
{
	return READ_ONCE(session->head) == READ_ONCE(session->tail);
}

bool varwatch_is_readable(struct varwatch_session *session)
{
	return !is_empty(session) || READ_ONCE(session->unreported.records);
}

/* Returns the size of the record moved to @buf. On an error, it stays queued. */
static int take_record(struct varwatch_session *session, char __user *buf, size_t count)
{
	struct varwatch_record *record = ring_at(session, session->tail);
	u32 first;

	/* Pairs with the release in append(). */
	if (smp_load_acquire(&session->head) == session->tail)
		return -EAGAIN;

	/* Records start at multiples of 8 bytes, so their first field is never split. */
	if (record->size > count)
		return -EMSGSIZE;
	count = record->size;
	first = first_part(session, session->tail, count);
	if (copy_to_user(buf, record, first) ||
	    copy_to_user(buf + first, session->buffer, count - first))
		return -EFAULT;

	/* Pairs with the acquire in make_room(). */
	smp_store_release(&session->tail, session->tail + count);
	return count;
}

/* Moves as many whole records to @buf as fit. Returns their size, or -EAGAIN if there is none. */
ssize_t varwatch_read_records(struct varwatch_session *session, char __user *buf, size_t count)
{
	size_t done = 0;
	int ret;

	if (mutex_lock_interruptible(&session->read_mutex))
		return -ERESTARTSYS;

	/* The reader must hear of a loss even if no record ever follows it. */
	if (READ_ONCE(session->unreported.records) && is_empty(session)) {
		rt_mutex_lock(&session->mutex);
		make_room(session, 0);
		rt_mutex_unlock(&session->mutex);
	}

	while ((ret = take_record(session, buf + done, count - done)) > 0) {
		done += ret;
		cond_resched();
	}

	mutex_unlock(&session->read_mutex);
	return done ?: ret;
}
