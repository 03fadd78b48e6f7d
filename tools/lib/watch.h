/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface of the Variable Monitor kernel module, on top of varwatch.
 * There is nothing to link. Reports go to /proc/varwatch once a second while
 * the condition holds, and for a privileged caller to the kernel log too.
 */
#ifndef VARWATCH_WATCH_H
#define VARWATCH_WATCH_H

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/types.h>
#include <unistd.h>

#include <linux/varwatch.h>

#define MAX_NAME_LEN 15

typedef struct {
	pid_t task_id;			/* the process to watch */
	char name[MAX_NAME_LEN + 1];
	void *ptr;
	int length_byte;		/* 1, 2, 4 or 8 */
	long long threshold;
	unsigned char unsigned_flag;
	unsigned char greater_flag;	/* fire on >, else on < */
	unsigned long time_ns;		/* the interval; raised to the floor */
} watch_arg;

/* Returns 0 or -1. A kernel without varwatch gives ENOSYS. */
static inline int watch_prctl(unsigned long operation, struct varwatch_attr *attr)
{
	unsigned long size = attr ? sizeof(*attr) : 0;

	if (prctl(PR_SET_VARWATCH, operation, attr, size, 0UL) >= 0)
		return 0;
	if (errno == EINVAL &&
	    prctl(PR_SET_VARWATCH, (unsigned long)VARWATCH_VERSION, 0UL, 0UL, 0UL) < 0)
		errno = ENOSYS;
	return -1;
}

/* Returns 0, or -1 with errno set. */
static inline int start_watch(watch_arg arg)
{
	struct varwatch_attr attr;

	memset(&attr, 0, sizeof(attr));
	switch (arg.length_byte) {
	case 1:
		attr.type = arg.unsigned_flag ? VARWATCH_U8 : VARWATCH_S8;
		break;
	case 2:
		attr.type = arg.unsigned_flag ? VARWATCH_U16 : VARWATCH_S16;
		break;
	case 4:
		attr.type = arg.unsigned_flag ? VARWATCH_U32 : VARWATCH_S32;
		break;
	case 8:
		attr.type = arg.unsigned_flag ? VARWATCH_U64 : VARWATCH_S64;
		break;
	default:
		errno = EINVAL;
		return -1;
	}
	memcpy(attr.name, arg.name, MAX_NAME_LEN);
	attr.pid = arg.task_id;
	attr.addr = (uintptr_t)arg.ptr;
	attr.op = arg.greater_flag ? VARWATCH_GT : VARWATCH_LT;
	attr.threshold = arg.threshold;
	/* To the kernel 0 means the default interval, not the shortest. */
	attr.interval_ns = arg.time_ns ? arg.time_ns : 1;

	attr.flags = VARWATCH_F_REPEAT | VARWATCH_F_LOG;
	if (!watch_prctl(VARWATCH_ADD, &attr))
		return 0;
	if (errno != EPERM)
		return -1;
	attr.flags = VARWATCH_F_REPEAT;
	return watch_prctl(VARWATCH_ADD, &attr);
}

/* Ends the caller's watches and nobody else's. Returns 0, or -1 with errno set. */
static inline int cancel_all_watch(void)
{
	return watch_prctl(VARWATCH_REMOVE_ALL, NULL);
}

#endif /* VARWATCH_WATCH_H */
