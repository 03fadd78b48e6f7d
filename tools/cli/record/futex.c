// SPDX-License-Identifier: GPL-2.0
/*
 * The locks of glibc and musl, in 32-bit words, with the futexes in brackets:
 *
 *   glibc mutex, 64-bit    [lock] count owner users kind
 *   glibc mutex, 32-bit    [lock] count owner kind users
 *   musl mutex             type [lock] waiters
 *   glibc rwlock, 64-bit   readers writers [phase] [writers' turn] 0 0 writer
 *   glibc rwlock, 32-bit   readers writers [phase] [writers' turn] 0 0 flags writer
 *
 * The lock of a robust mutex holds the owner's id, and so does that of any musl mutex
 * that is not of the normal type. Programs have these layouts compiled in, as static
 * initialisers, so the libraries keep them.
 */
#include "futex.h"

#define MAX_TID			(1 << 22)
#define LOCK_CONTENDED		2
#define GLIBC_MAX_KIND		0x3ff
#define GLIBC_PRIORITY_CEILING	0x40
#define GLIBC_WRITE_PHASE	3	/* taken, and somebody waits */
#define MUSL_MAX_TYPE		0xff
#define MUSL_RECORDS_OWNER	0x07

static int32_t valid_tid(uint32_t word)
{
	return word < MAX_TID ? word : 0;
}

static bool is_32_bit(const struct task *task)
{
	return task_arch(task)->word_size == 4;
}

int32_t mutex_owner(const struct task *task)
{
	const uint32_t *word = futex_words(task), value = futex_value(task);
	const uint32_t users = word[3 + is_32_bit(task)], kind = word[4 - is_32_bit(task)];

	if (is_pi_futex(task))
		return valid_tid(*word & FUTEX_TID_MASK);
	/* It has changed hands since. */
	if (*word != value)
		return 0;
	if (word[2] && users && kind <= GLIBC_MAX_KIND &&
	    (value == LOCK_CONTENDED || value == (FUTEX_WAITERS | word[2]) ||
	     kind & GLIBC_PRIORITY_CEILING))
		return valid_tid(word[2]);
	if (value & FUTEX_WAITERS && word[-1] & MUSL_RECORDS_OWNER && word[-1] <= MUSL_MAX_TYPE)
		return valid_tid(value & FUTEX_TID_MASK);
	return 0;
}

int32_t rwlock_writer(const struct task *task)
{
	const uint32_t *word = futex_words(task);

	if (futex_value(task) != GLIBC_WRITE_PHASE)
		return 0;
	/* While a writer has the lock, the writers' turn is taken and so is not 0. */
	word += !!word[1];
	return word[1] || word[2] ? 0 : valid_tid(word[3 + is_32_bit(task)]);
}
