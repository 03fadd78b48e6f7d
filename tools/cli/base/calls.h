/* SPDX-License-Identifier: GPL-2.0 */
/* The system calls in which tasks commonly wait, on every architecture. */
#ifndef VARWATCH_BASE_CALLS_H
#define VARWATCH_BASE_CALLS_H

#include "arch.h"

/* What a call waits for, and what its first argument is */
enum call_kind {
	CALL_OTHER,
	CALL_FUTEX,	/* an address */
	CALL_READ,	/* a descriptor */
	CALL_WRITE,	/* a descriptor */
	CALL_LOCK,	/* a descriptor */
	CALL_POLL,	/* an array of struct pollfd, and then its length and the time-out */
	CALL_SELECT,	/* a count of descriptors */
	CALL_EPOLL,
	CALL_SLEEP,
	CALL_SIGNAL,
	CALL_WAIT_PID,	/* a child */
	CALL_WAIT_ID,	/* a type of id, and then a child */
	CALL_VFORK,
};

/* @arch may be NULL. Any other call is a CALL_OTHER, and has no name. */
enum call_kind call_kind(const struct arch *arch, int32_t number);
const char *waiting_call_name(const struct arch *arch, int32_t number);

/* syscalls.c. The full command also knows all calls where there is exact mode. */
const char *syscall_name(const struct arch *arch, int32_t number);

#endif
