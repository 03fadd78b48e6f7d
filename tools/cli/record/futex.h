/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a lock's owner from the memory around its futex. These go by layout alone,
 * so any memory may pass for a lock: the caller must have other grounds.
 */
#ifndef VARWATCH_RECORD_FUTEX_H
#define VARWATCH_RECORD_FUTEX_H

#include <linux/futex.h>

#include "event.h"

/* Indexed from the futex itself, also backwards */
static inline const uint32_t *futex_words(const struct task *task)
{
	return task->facts.words + VARWATCH_WAIT_OWN_WORD;
}

/* What the futex held when the task went to sleep */
static inline uint32_t futex_value(const struct task *task)
{
	return task->facts.args[2];
}

static inline unsigned int futex_operation(const struct task *task)
{
	return task->facts.args[1] & 0x7f;
}

/* The kernel defines what such a futex holds, so its owner is certain. */
static inline bool is_pi_futex(const struct task *task)
{
	return futex_operation(task) == FUTEX_LOCK_PI || futex_operation(task) == 13; /* _PI2 */
}

/* The owner's id in its own pid namespace, or 0 if the lock records none */
int32_t mutex_owner(const struct task *task);
int32_t rwlock_writer(const struct task *task);

#endif
