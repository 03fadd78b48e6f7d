// SPDX-License-Identifier: GPL-2.0
/*
 * After a loss of records, the kernel is asked how things stand. Records that
 * are still unread may then repeat what was found, and are ignored.
 */
#include <errno.h>
#include <unistd.h>

#include "base/util.h"
#include "watches.h"

/* The most that a THREAD_START record takes without a mapping, on any architecture */
#define BYTES_PER_THREAD	512

struct thread_list {
	struct varwatch_thread *items;
	size_t count;
};

/*
 * Only the kernel knows the threads' pointers, and it lists them all at once to
 * a new subscriber. The command's own buffer may be too small for that, and to
 * subscribe anew there would release the threads that are held.
 */
static int read_threads(pid_t pid, struct thread_list *list)
{
	struct varwatch_session_attr attr = { .flags = VARWATCH_S_NO_USER_STACKS };
	const struct varwatch_record *record;
	struct varwatch_session *session;
	struct task_stat stat;
	uint64_t bytes;
	int err;

	if (!read_task_stat(pid, &stat))
		return -ESRCH;
	bytes = VARWATCH_MIN_BUFFER + (uint64_t)stat.nr_threads * BYTES_PER_THREAD;
	attr.buffer_bytes = bytes < VARWATCH_MAX_BUFFER ? bytes : VARWATCH_MAX_BUFFER;
	err = varwatch_open(&session, &attr) ?:
	      varwatch_subscribe(session, pid, VARWATCH_FOLLOW_THREADS, 0) ?:
	      varwatch_subscribe(session, pid, 0, 0);
	while (!err && varwatch_read(session, &record, 0) > 0) {
		struct varwatch_thread thread = {};

		if (record->type != VARWATCH_RECORD_THREAD_START)
			continue;
		varwatch_find_section(record, VARWATCH_SECTION_THREAD, &thread, sizeof(thread));
		xpush(list->items, list->count, thread);
	}
	varwatch_close(session);
	return err;
}

void watches_list_threads(struct watches *watches)
{
	struct monitor *monitor = watches->plan->monitor;
	struct thread_list list = {};
	int err = read_threads(watches->process.pid, &list);

	if (err && err != -ESRCH) {
		notice("cannot list the threads of process %d, so some may go unwatched: %s",
		       watches->process.pid, varwatch_error());
		monitor->failed = true;
	}
	for (size_t i = watches->threads.count; i--;)
		if (!is_live_thread(watches->threads.items[i].tid))
			watches_thread_exited(watches, watches->threads.items[i].tid);
	for (size_t i = 0; i < list.count; i++) {
		watches_thread_started(watches, &list.items[i]);
		varwatch_release(watches->user->session, list.items[i].tid);
	}
	free(list.items);
}

/* Why the kernel no longer has @watch, in a program that still runs */
static unsigned int find_reason(const struct watches *watches, const struct watch *watch)
{
	const uint32_t flags = plan_attr(watches->plan, watch->condition->parsed).flags;

	if (watch->tid && !is_live_thread(watch->tid))
		return VARWATCH_END_THREAD_EXIT;
	if (watch->in_library && !watches_is_still_bound(watches, watch))
		return VARWATCH_END_UNMAPPED;
	if (flags & VARWATCH_F_ONESHOT)
		return VARWATCH_END_ONESHOT;
	/* A library may be back at the same address already. */
	if (watch->in_library)
		return VARWATCH_END_UNMAPPED;
	if (flags & VARWATCH_F_EXACT)
		return VARWATCH_END_NO_BREAKPOINT;
	return watch->tid ? VARWATCH_END_THREAD_EXIT : 0;
}

static bool is_forbidden(pid_t pid)
{
	int memory = open_process_memory(pid);

	if (memory < 0)
		return errno == EACCES || errno == EPERM;
	close(memory);
	return false;
}

static unsigned int find_program_end(const struct watches *watches)
{
	return watches_program_end(watches) ?:
	       is_forbidden(watches->process.pid) ? VARWATCH_END_REVOKED : 0;
}

unsigned int watches_recover(struct watches *watches)
{
	unsigned int end = find_program_end(watches);
	int *missing = NULL;
	size_t count = 0;

	for (size_t i = 0; !end && i < watches->armed.count; i++) {
		const struct watch *watch = &watches->armed.items[i];

		if (watch->ended || watches_kernel_has(watches, watch))
			continue;
		xpush(missing, count, watch->id);
	}
	/* The program may have ended while the kernel was asked. */
	if (count) {
		program_refresh(watches->program);
		end = find_program_end(watches);
	}
	for (size_t i = 0; !end && i < count; i++) {
		struct watch *watch = watches_find(watches, missing[i]);
		unsigned int reason = watch ? find_reason(watches, watch) : 0;

		/* What is left is an exec whose old memory someone still holds. */
		if (watch && !reason)
			end = VARWATCH_END_EXEC;
		if (!reason)
			continue;
		if (output_ended(watches_output(watches), watches->process.pid, watch->id, reason))
			exit(EXIT_FAILURE);
		watches_ended(watches, watch, reason);
	}
	free(missing);
	if (!end && watches->follows_threads)
		watches_list_threads(watches);
	return end;
}
