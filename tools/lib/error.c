// SPDX-License-Identifier: GPL-2.0
/* From an errno, and the call that it answered, to the cause and the remedy. */
#include <errno.h>
#include <stdbool.h>
#include <sys/prctl.h>

#include "internal.h"

#define SYSCTL	"/proc/sys/kernel/varwatch/"

static _Thread_local const char *last_message;

const char *varwatch_error(void)
{
	return last_message ?: "no error";
}

static const char *usual_cause(int error)
{
	switch (error) {
	case ENOSYS:
		return "this kernel has no varwatch; it needs the patches and CONFIG_VARWATCH=y";
	case EFAULT:
		return "nothing is mapped at that address in the target";
	case EDOM:
		return "the address is misaligned; a variable must be aligned to its own size";
	case EACCES:
		return "the memory at that address is not readable";
	case ENODEV:
		return "the address is in device memory or secret memory, which cannot be watched";
	case ESRCH:
		return "no such process: it has exited, or it is a kernel thread";
	case EPERM:
		return "permission denied: it takes the right to ptrace the target, and "
		       SYSCTL "unprivileged set to 1; or run as root";
	case EDQUOT:
		return "over the per-user quota; ask for less, or raise " SYSCTL "max_user_*";
	case ENOSPC:
		return "the system is at its limit; raise " SYSCTL "max_watches or max_intervals";
	case EBUSY:
		return "no debug register is free: there are four, shared with debuggers and perf";
	case EBADF:
		return "this needs an open session";
	case ENAMETOOLONG:
		return "the name is longer than 31 bytes";
	case E2BIG:
		return "the request uses a field that this kernel is too old to know";
	case ERANGE:
		return "out of range: a time is at most a day, and a history at most 4096 samples";
	case EINVAL:
		return "invalid request: an unknown flag or operation, or a bad size";
	}
	return strerror(error);
}

static bool has_duration(const struct varwatch_attr *attr)
{
	const struct varwatch_insn *insn = (const void *)(uintptr_t)attr->insns;

	for (int i = 0; insn && !attr->insn_size && i < attr->nr_insns; i++, insn++)
		if (insn->op == VARWATCH_I_FOR ||
		    (insn->op >= VARWATCH_UNCHANGED && insn->op <= VARWATCH_DECREASED))
			return true;
	return attr->duration_ns;
}

static const char *invalid_watch(const struct varwatch_attr *attr)
{
	if (attr->type < VARWATCH_U8 || attr->type > VARWATCH_F64)
		return "bad type: it must be an integer of 1, 2, 4 or 8 bytes, a float or a double";
	if (attr->op < VARWATCH_GT || attr->op > VARWATCH_PROGRAM)
		return "bad op: it must be one of VARWATCH_GT to VARWATCH_PROGRAM";
	if (attr->nr_pointers > VARWATCH_MAX_POINTERS || attr->nr_pointers2 > VARWATCH_MAX_POINTERS)
		return "too many pointers: at most 8 can lead to a variable";
	if (attr->pointer_size && attr->pointer_size != 4 && attr->pointer_size != 8)
		return "bad pointer_size: it must be 4 or 8, or 0 for that of the caller";
	if (attr->flags & VARWATCH_F_EXACT && has_duration(attr))
		return "exact mode tests each store by itself, so the condition cannot have a time";
	if (attr->op == VARWATCH_PROGRAM || attr->nr_insns || attr->nr_show)
		return "invalid watch: a bad instruction, or fields that conflict";
	if (attr->op >= VARWATCH_UNCHANGED && !attr->duration_ns)
		return "a stall or a rate needs a time, in duration_ns";
	if (attr->type >= VARWATCH_F32 && (attr->mask || attr->bit_width))
		return "masks and bit-fields are for integers only";
	return "invalid watch: its flags, types, bit-field, bounds, offsets or signal conflict";
}

/* The caller's struct may be older or newer than ours, so it is read as the kernel reads it. */
static const char *watch_cause(int error, const void *from, size_t size)
{
	struct varwatch_attr attr = {};
	bool exact;

	memcpy(&attr, from, size < sizeof(attr) ? size : sizeof(attr));
	exact = attr.flags & VARWATCH_F_EXACT;
	if (error == EINVAL)
		return invalid_watch(&attr);
	if (error == ERANGE && (attr.nr_insns || attr.nr_show))
		return "out of range: a time, a history, or one of the limits on instructions";
	if (error == ENOMEM && attr.history)
		return "the histories would take over half of the available memory; shorten them";
	if (error == EDOM && (attr.nr_pointers || attr.nr_pointers2))
		return "the address is misaligned; a pointer must be aligned to its own size";
	if (error == EPERM && attr.flags & (VARWATCH_F_LOG | VARWATCH_F_STOP_TRACE))
		return "permission denied: the kernel log and ftrace need CAP_SYS_ADMIN";
	if (error == EPERM && exact)
		return "permission denied: exact mode needs CAP_PERFMON and ptrace rights";
	if (error == EOPNOTSUPP && exact)
		return "this kernel has no exact mode: CONFIG_VARWATCH_EXACT=y, on x86 or arm64";
	if (error == EOPNOTSUPP)
		return "this kernel lacks CONFIG_VARWATCH_POINTERS, _PROGRAMS or _TEXT";
	return NULL;
}

static const char *missing_part(int operation, const struct varwatch_follow *follow)
{
	int features = prctl(PR_SET_VARWATCH, (unsigned long)VARWATCH_FEATURES, 0UL, 0UL, 0UL);
	uint32_t flags = operation == VARWATCH_FOLLOW ? follow->flags : 0;

	if (operation == VARWATCH_RELEASE ||
	    (flags & VARWATCH_FOLLOW_THREADS && !(features & VARWATCH_HAS_THREADS)))
		return "this kernel has no thread events; build it with CONFIG_VARWATCH_THREADS=y";
	if (operation >= VARWATCH_DISCOVER ||
	    (flags && (!(flags & VARWATCH_FOLLOW_STACKS) || features & VARWATCH_HAS_STACK)))
		return "this kernel lacks the CONFIG_VARWATCH_* option that this needs";
	return "this kernel does not measure stacks; build it with CONFIG_VARWATCH_STACK=y";
}

static const char *timeline_cause(int error)
{
	switch (error) {
	case EOPNOTSUPP:
		return "this kernel has no timeline; build it with CONFIG_VARWATCH_TIMELINE=y";
	case EACCES:
		return "a timeline needs root, or " SYSCTL "unprivileged_timeline set to 1";
	case ERANGE:
		return "out of range: a timeline goes back at most 60 s";
	case ENOENT:
		return "no timeline was asked for";
	}
	return NULL;
}

int varwatch_failed(int error, const char *message)
{
	last_message = message ?: usual_cause(error);
	return -error;
}

int varwatch_call_failed(int error, int operation, uintptr_t arg, size_t size)
{
	const char *message = NULL;

	/* EINVAL is also how a kernel refuses a prctl that it has never heard of. */
	if (error == EINVAL &&
	    prctl(PR_SET_VARWATCH, (unsigned long)VARWATCH_VERSION, 0UL, 0UL, 0UL) < 0)
		error = ENOSYS;
	else if (operation == VARWATCH_ADD && error != EFAULT && arg &&
		 size >= VARWATCH_ATTR_SIZE_VER0)
		message = watch_cause(error, (const void *)arg, size);
	else if (operation == VARWATCH_TIMELINE || operation == VARWATCH_TIMELINE_READ)
		message = timeline_cause(error);
	else if (operation == VARWATCH_OPEN && error == ERANGE)
		message = "out of range: a buffer has 16K to 64M, and a user stack at most 1M";
	else if (operation == VARWATCH_SNAPSHOT && error == EBUSY)
		message = "too many snapshots of that process are waiting; try again";
	else if (error == ENOENT)
		message = operation == VARWATCH_RELEASE ? "that thread is not held" :
			  "no such watch: it has ended or was removed";
	else if (error == EOPNOTSUPP && operation >= VARWATCH_FOLLOW)
		message = missing_part(operation, (const void *)arg);
	return varwatch_failed(error, message);
}
