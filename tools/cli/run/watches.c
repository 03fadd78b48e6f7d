// SPDX-License-Identifier: GPL-2.0
/* The life of one process's watches: attaching, ending them, and detaching. */
#include <errno.h>
#include <unistd.h>

#include "base/util.h"
#include "watches.h"

/* To @condition, or if that is NULL, to thread @tid */
static bool belongs_to(const struct watch *watch, const struct condition *condition, pid_t tid)
{
	return condition ? watch->condition == condition : watch->tid == tid;
}

static void drop(struct watch_array *array, const struct condition *condition, pid_t tid)
{
	size_t kept = 0;

	for (size_t i = 0; i < array->count; i++) {
		if (belongs_to(&array->items[i], condition, tid))
			free(array->items[i].idle);
		else
			array->items[kept++] = array->items[i];
	}
	array->count = kept;
}

unsigned int watches_program_end(const struct watches *watches)
{
	struct task_stat stat = {};
	char byte;

	/*
	 * Reading gives an error or a byte for as long as the program's memory exists.
	 * A child of vfork() leaves that memory to its parent.
	 */
	if (pread(watches->memory, &byte, 1, 0) &&
	    (!watches->was_fork || (read_task_stat(watches->process.pid, &stat) && stat.is_fork &&
				    !target_has_exited(&watches->process))))
		return 0;
	if (target_has_exited(&watches->process) || !find_live_thread(watches->process.pid))
		return VARWATCH_END_EXIT;
	return VARWATCH_END_EXEC;
}

/* Watches that were added as the program ended may be on the next one, at the old addresses. */
unsigned int watches_check_program(struct watches *watches)
{
	bool kernel_knows = watches_live(watches) && !watches->has_new_watches;
	unsigned int end = kernel_knows ? 0 : watches_program_end(watches);

	watches->has_new_watches = false;
	/* A subscription gives the exit a record, after that of any crash. */
	return end == VARWATCH_END_EXIT && watches->plan->follow ? 0 : end;
}

static void mark_ended(struct watches *watches, struct watch *watch)
{
	struct watch_user *user = watches->user;

	xpush(user->ended_ids, user->nr_ended_ids, watch->id);
	user->nr_watches--;
	watch->ended = true;
	watches->nr_ended++;
}

/* For ends that this command decides on, or learns of before the kernel's record. */
static void end_watches(struct watches *watches, const struct condition *condition, pid_t tid,
			unsigned int reason)
{
	for (size_t i = 0; i < watches->armed.count; i++) {
		struct watch *watch = &watches->armed.items[i];

		if (watch->ended || !belongs_to(watch, condition, tid))
			continue;
		varwatch_remove(session_of(watches), watch->id);
		if (watches->started && reason &&
		    output_ended(watches_output(watches), watches->process.pid, watch->id, reason))
			exit(EXIT_FAILURE);
		mark_ended(watches, watch);
	}
}

/* With no @reason, the output is not told. */
static void unresolve(struct watches *watches, struct condition *condition, unsigned int reason)
{
	end_watches(watches, condition, 0, reason);
	drop(&watches->waiting, condition, 0);
	drop(&watches->idle, condition, 0);
	cond_list_free(&condition->resolved);
	condition->state = CONDITION_UNRESOLVED;
}

void watches_unresolve(struct watches *watches, struct condition *condition)
{
	unresolve(watches, condition, VARWATCH_END_UNMAPPED);
}

static struct condition *push_condition(struct watches *watches, const struct cond *parsed)
{
	struct condition *condition = xmalloc(sizeof(*condition));

	*condition = (struct condition){ .next = watches->conditions, .parsed = parsed };
	watches->conditions = condition;
	return condition;
}

bool watches_add_condition(struct watches *watches, const struct cond *parsed)
{
	const struct condition *condition = push_condition(watches, parsed);

	watches_retry(watches);
	return condition->state != CONDITION_FAILED && !condition->was_refused;
}

void watches_drop_condition(struct watches *watches, const struct cond *parsed)
{
	struct condition **link = &watches->conditions, *condition;

	while (*link && (*link)->parsed != parsed)
		link = &(*link)->next;
	condition = *link;
	if (!condition)
		return;
	unresolve(watches, condition, 0);
	*link = condition->next;
	free(condition);
}

static bool open_process(struct watches *watches, pid_t pid, bool is_new_fork)
{
	struct task_stat stat = {};
	size_t count;

	if (!target_try_attach(&watches->process, pid))
		return false;
	/* Before the program is read, so that an exec in between shows. */
	read_task_stat(pid, &stat);
	watches->was_fork = stat.is_fork;
	watches->memory = open_process_memory(pid);
	watches->program = watches->program ?: program_open_process(pid);
	if (!watches->program || watches->memory < 0)
		return false;
	if (is_new_fork || cond_count(&watches->plan->parsed, watches->program, &count) == COND_OK)
		return true;
	watches_give_up(watches, EXIT_USAGE);
	return false;
}

struct watches *watches_attach(struct watch_plan *plan, struct watch_user *user, pid_t pid,
			       struct program *program, bool is_copy,
			       const struct watches *parent)
{
	const uint64_t before_ns = plan->monitor->options->before_ns;
	struct watches *watches = xmalloc(sizeof(*watches));

	*watches = (struct watches){
		.plan = plan,
		.user = user,
		.program = program,
		.memory = -1,
		.is_copy = is_copy,
	};
	for (size_t i = plan->parsed.count; i--;)
		push_condition(watches, plan->parsed.items[i]);
	if (!open_process(watches, pid, parent)) {
		/* Opening the program says why it failed, and nothing else here does. */
		if (!plan->is_tolerant && (watches->program || !watches->process.pid))
			die(EXIT_FAILURE, "cannot open process %d: %s", pid, strerror(errno));
		if (!plan->is_tolerant)
			exit(EXIT_FAILURE);
		watches_detach(watches);
		return NULL;
	}
	if (before_ns && varwatch_set_timeline(session_of(watches), pid, before_ns)) {
		if (!watches_program_end(watches) || !plan->is_tolerant)
			notice("cannot record process %d: %s", pid, varwatch_error());
		if (!plan->is_tolerant)
			exit(EXIT_FAILURE);
	}
	/* A record that is read late may be of a child that has called exec since. */
	watches_arm(watches, watches->was_fork ? parent : NULL);
	return watches;
}

static void report_never_armed(const struct watches *watches)
{
	size_t count = 0;

	for_each_condition(condition, watches)
		if (condition->state == CONDITION_UNRESOLVED && !condition->was_resolved &&
		    count++ < MAX_NOTICES)
			notice("'%s' was never armed", cond_text(condition->parsed));
	for (size_t i = 0; i < watches->waiting.count && i < MAX_NOTICES; i++)
		notice("'%s' was never armed", cond_text(watches->waiting.items[i].cond));
}

void watches_detach(struct watches *watches)
{
	if (watches->started)
		report_never_armed(watches);
	if (watches->plan->monitor->options->before_ns && watches->process.pid)
		varwatch_set_timeline(session_of(watches), watches->process.pid, 0);
	if (watches->follows_threads)
		varwatch_subscribe(session_of(watches), watches->process.pid, watches->plan->follow,
				   PROCESS_HOLD_NS);
	for (size_t i = 0; i < watches->armed.count; i++) {
		if (watches->armed.items[i].ended)
			continue;
		varwatch_remove(session_of(watches), watches->armed.items[i].id);
		mark_ended(watches, &watches->armed.items[i]);
	}
	for (size_t i = 0; i < watches->idle.count; i++)
		free(watches->idle.items[i].idle);
	while (watches->conditions) {
		struct condition *condition = watches->conditions;

		watches->conditions = condition->next;
		cond_list_free(&condition->resolved);
		free(condition);
	}
	free(watches->threads.items);
	free(watches->waiting.items);
	free(watches->idle.items);
	free(watches->armed.items);
	program_close(watches->program);
	if (watches->memory >= 0)
		close(watches->memory);
	target_close(&watches->process);
	free(watches);
}

size_t watches_pending(const struct watches *watches)
{
	size_t count = watches->waiting.count + watches->idle.count;

	for_each_condition(condition, watches)
		count += condition->state == CONDITION_UNRESOLVED;
	return count;
}

bool watches_remain(const struct watches *watches)
{
	return watches_live(watches) || watches->follows_threads || watches_pending(watches);
}

bool watches_all_failed(const struct watches *watches)
{
	return !watches->was_armed && !watches_remain(watches);
}

void watches_remove_if(struct watches *watches, struct watch_array *array,
		       bool (*is_done)(struct watches *, struct watch))
{
	size_t kept = 0;

	for (size_t i = 0; i < array->count; i++)
		if (!is_done(watches, array->items[i]))
			array->items[kept++] = array->items[i];
	array->count = kept;
}

void watches_thread_exited(struct watches *watches, pid_t tid)
{
	drop(&watches->threads, NULL, tid);
	drop(&watches->waiting, NULL, tid);
	drop(&watches->idle, NULL, tid);
}

void watches_end_thread(struct watches *watches, pid_t tid)
{
	end_watches(watches, NULL, tid, VARWATCH_END_THREAD_EXIT);
	watches_thread_exited(watches, tid);
}

static int compare_id(const void *id, const void *watch)
{
	return *(const int *)id - ((const struct watch *)watch)->id;
}

struct watch *watches_find(struct watches *watches, int id)
{
	struct watch *watch = NULL;

	if (watches->armed.count)
		watch = bsearch(&id, watches->armed.items, watches->armed.count, sizeof(*watch),
				compare_id);
	return watch && !watch->ended ? watch : NULL;
}

bool watches_kernel_has(const struct watches *watches, const struct watch *watch)
{
	struct varwatch_status status;

	return varwatch_get_status(session_of(watches), watch->id, &status, NULL, 0) != -ENOENT;
}

static bool has_ended(struct watches *watches, struct watch watch)
{
	watches->nr_ended -= watch.ended;
	return watch.ended;
}

void watches_ended(struct watches *watches, struct watch *watch, unsigned int reason)
{
	mark_ended(watches, watch);
	if (reason == VARWATCH_END_UNMAPPED)
		watches_unresolve(watches, watch->condition);
	if (watches->nr_ended > watches->armed.count / 2)
		watches_remove_if(watches, &watches->armed, has_ended);
}
