// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "idle.h"
#include "watches.h"

/* A new thread waits for its watches, also while this command unwinds a trigger. */
#define HOLD_NS			(10 * NSEC_PER_SEC)
/* Of the many elements of an array, only the first few are named in messages. */
#define MAX_NOTICES		8
/* Another user chooses the size of its arrays, and this command pays for their watches. */
#define MAX_STRANGER_WATCHES	16384
/* What the kernel allocates */
#define BYTES_PER_WATCH		500
#define BYTES_PER_SAMPLE	40

#define for_each_condition(item, watches)						\
	for (struct condition *(item) = (watches)->conditions;			\
	     (item) < (watches)->conditions + (watches)->plan->parsed.count; (item)++)

static void push_watch(struct watch_array *array, struct watch watch)
{
	array->items = xgrow(array->items, array->count, sizeof(watch));
	array->items[array->count++] = watch;
}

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

static struct varwatch_session *session_of(const struct watches *watches)
{
	return watches->user->session;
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

	watches->has_new_watches = false;
	return kernel_knows ? 0 : watches_program_end(watches);
}

/* The reason has been printed. */
static void give_up(struct watches *watches, int status)
{
	struct monitor *monitor = watches->plan->monitor;

	if (watches->plan->by_name || (!monitor->options->pid && watches_program_end(watches)))
		return;
	if (!watches->started)
		exit(status);
	monitor->failed = true;
}

static void declare(struct watches *watches, const struct watch *watch)
{
	struct output_watch description = {
		.id = watch->id,
		.pid = watches->process.pid,
		.tid = watch->tid,
		.name = cond_name(watch->cond),
		.condition = cond_text(watch->cond),
		.element_size = cond_element_size(watch->cond),
	};

	description.nr_enumerators = cond_enumerators(watch->cond, &description.enumerators);
	output_declare(watches_output(watches), &description);
}

static void refused(struct watches *watches, const struct watch *watch, int error)
{
	struct monitor *monitor = watches->plan->monitor;
	bool mistake = error == EDOM || error == EINVAL || error == ERANGE;
	bool at_limit = (error == EDQUOT || error == ENOSPC || error == ENOMEM) &&
			(watches->armed.count || watches->plan->by_name);

	/* A thread or a process may go at any time; only -p names one that must be there. */
	if ((watches->started || !monitor->options->pid) &&
	    (error == ESRCH || watches_program_end(watches) ||
	     (watch->tid && !is_live_thread(watch->tid))))
		return;
	if (!at_limit || !watches->reported_limit)
		notice("cannot watch '%s' in process %d: %s", cond_text(watch->cond),
		       watches->process.pid, varwatch_error());
	if (!at_limit) {
		give_up(watches, mistake ? EXIT_USAGE : EXIT_FAILURE);
		return;
	}
	watches->reported_limit = true;
	monitor->failed = true;
}

/* Returns false if the watch has to wait. */
static bool try_arm(struct watches *watches, struct watch watch)
{
	struct varwatch_attr attr = watches->plan->defaults;
	enum cond_result result = cond_bind(watch.cond, watches->program, watch.tls, &attr);

	if (result == COND_WAIT)
		return false;
	if (result != COND_OK) {
		give_up(watches, result);
		return true;
	}
	if (watches->is_copy && attr.op == VARWATCH_UNCHANGED && !watch.has_moved) {
		watch.idle = idle_variable_new(watches->memory, &attr);
		push_watch(&watches->idle, watch);
		return true;
	}
	if (watches->user->uid != OWN_USER && watches->user->nr_watches >= MAX_STRANGER_WATCHES) {
		if (!watches->reported_limit)
			notice("cannot watch '%s' in process %d: user %u has %d watches already",
			       cond_text(watch.cond), watches->process.pid, watches->user->uid,
			       MAX_STRANGER_WATCHES);
		watches->reported_limit = true;
		return true;
	}
	attr.pid = watches->process.pid;
	attr.tid = watch.tid;
	watch.id = varwatch_add(session_of(watches), &attr);
	if (watch.id == -EFAULT && (attr.anchor || attr.anchor2)) {
		cond_target_refresh(watches->program);
		if (!cond_is_still_bound(watch.cond, watches->program, watch.tls, &attr))
			return false;
	}
	if (watch.id < 0) {
		refused(watches, &watch, -watch.id);
		return true;
	}
	watch.type = attr.type;
	watch.in_library = attr.anchor || attr.anchor2;
	watch.addr = attr.addr;
	watch.addr2 = attr.addr2;
	push_watch(&watches->armed, watch);
	watches->user->nr_watches++;
	watches->was_armed = true;
	watches->has_new_watches = true;
	if (watches->started)
		declare(watches, &watch);
	return true;
}

static void report_wait(const struct watches *watches, const struct cond *cond, size_t nr_earlier)
{
	const char *reason = cond_wait_reason(watches->program);

	if (nr_earlier < MAX_NOTICES)
		notice("waiting to watch '%s': %s", cond_text(cond), reason ?: "its library went");
}

/* Makes the watches that belong to @thread, or with NULL those that belong to none. */
static void arm(struct watches *watches, struct condition *condition, const struct watch *thread)
{
	for (size_t i = 0; i < condition->resolved.count; i++) {
		struct watch watch = thread ? *thread : (struct watch){};

		watch.condition = condition;
		watch.cond = condition->resolved.items[i];
		if (cond_is_thread_local(watch.cond) != !!thread || try_arm(watches, watch))
			continue;
		if (thread || !watches->started)
			report_wait(watches, watch.cond, watches->waiting.count);
		push_watch(&watches->waiting, watch);
	}
}

static bool is_thread_local(const struct condition *condition)
{
	return condition->resolved.count && cond_is_thread_local(condition->resolved.items[0]);
}

/* The threads that exist then come as records, like those that start later. */
static void follow_threads(struct watches *watches)
{
	int err = varwatch_subscribe(session_of(watches), watches->process.pid,
				     VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD, HOLD_NS);

	watches->follows_threads = !err;
	if (err && err != -ESRCH) {
		notice("cannot watch a thread-local variable: %s", varwatch_error());
		give_up(watches, EXIT_FAILURE);
	}
}

/* The kernel would refuse at the same point, but only after it had taken that much. */
static bool has_memory_for_new(const struct watches *watches)
{
	const unsigned int history = watches->plan->defaults.history;
	uint64_t available = read_labelled_number("/proc/meminfo", "MemAvailable:", 0) << 10;
	struct task_stat stat = { .nr_threads = 1 };
	char need_text[UNIT_LEN], available_text[UNIT_LEN];
	uint64_t count = 0, need;

	read_task_stat(watches->process.pid, &stat);
	for_each_condition(condition, watches)
		if (condition->is_new)
			count += (uint64_t)condition->resolved.count *
				 (is_thread_local(condition) ? stat.nr_threads : 1);
	need = count * (BYTES_PER_WATCH + BYTES_PER_SAMPLE * history);
	if (!available || need <= available / 2)
		return true;
	notice("%llu watches with --history %u need %s of kernel memory, %s %s available; %s",
	       (unsigned long long)count, history, format_size(need_text, need),
	       "which is over half of the", format_size(available_text, available),
	       "lower --history, or watch fewer variables");
	return false;
}

static void arm_new_conditions(struct watches *watches)
{
	bool fits = has_memory_for_new(watches);

	if (!fits)
		give_up(watches, EXIT_FAILURE);
	for_each_condition(condition, watches) {
		if (!condition->is_new)
			continue;
		condition->is_new = false;
		if (!fits) {
			cond_list_free(&condition->resolved);
			condition->state = CONDITION_FAILED;
			continue;
		}
		arm(watches, condition, NULL);
		if (!is_thread_local(condition))
			continue;
		for (size_t i = 0; i < watches->threads.count; i++)
			arm(watches, condition, &watches->threads.items[i]);
		if (!watches->follows_threads)
			follow_threads(watches);
	}
}

/* All are resolved first, so that a mistake is refused before any is armed. */
static void resolve_and_arm(struct watches *watches)
{
	size_t nr_waiting = 0, nr_new = 0;

	for_each_condition(condition, watches) {
		enum cond_result result;

		if (condition->state != CONDITION_UNRESOLVED)
			continue;
		result = cond_resolve(condition->parsed, watches->program, &condition->resolved);
		if (result == COND_OK) {
			condition->state = CONDITION_RESOLVED;
			condition->was_resolved = true;
			condition->is_new = true;
			nr_new++;
		} else if (result != COND_WAIT) {
			condition->state = CONDITION_FAILED;
			give_up(watches, result);
		} else if (!watches->started) {
			report_wait(watches, condition->parsed, nr_waiting++);
		}
	}
	if (nr_new)
		arm_new_conditions(watches);
}

static void mark_ended(struct watches *watches, struct watch *watch)
{
	struct watch_user *user = watches->user;

	user->ended_ids = xgrow(user->ended_ids, user->nr_ended_ids, sizeof(*user->ended_ids));
	user->ended_ids[user->nr_ended_ids++] = watch->id;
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
		if (watches->started &&
		    output_ended(watches_output(watches), watches->process.pid, watch->id, reason))
			exit(EXIT_FAILURE);
		mark_ended(watches, watch);
	}
}

/* Its library has gone, and may come back as another build. */
static void unresolve(struct watches *watches, struct condition *condition)
{
	end_watches(watches, condition, 0, VARWATCH_END_UNMAPPED);
	drop(&watches->waiting, condition, 0);
	drop(&watches->idle, condition, 0);
	cond_list_free(&condition->resolved);
	condition->state = CONDITION_UNRESOLVED;
}

bool watches_is_still_bound(const struct watches *watches, const struct watch *watch)
{
	const struct varwatch_attr attr = { .addr = watch->addr, .addr2 = watch->addr2 };

	return cond_is_still_bound(watch->cond, watches->program, watch->tls, &attr);
}

/* The kernel guards a library only from the moment at which a watch on it is added. */
static void check_libraries(struct watches *watches, size_t first_new)
{
	bool refreshed = false;

	for (size_t i = first_new; i < watches->armed.count; i++) {
		const struct watch *watch = &watches->armed.items[i];

		if (!watch->in_library || watch->ended)
			continue;
		if (!refreshed)
			cond_target_refresh(watches->program);
		refreshed = true;
		if (!watches_is_still_bound(watches, watch))
			unresolve(watches, watch->condition);
	}
}

static bool open_process(struct watches *watches, pid_t pid)
{
	struct task_stat stat = {};
	size_t count;

	if (!target_try_attach(&watches->process, pid))
		return false;
	/* Before the program is read, so that an exec in between shows. */
	read_task_stat(pid, &stat);
	watches->was_fork = stat.is_fork;
	watches->memory = open_process_memory(pid);
	watches->program = watches->program ?: cond_target_open(pid);
	if (!watches->program || watches->memory < 0)
		return false;
	if (cond_count(&watches->plan->parsed, watches->program, &count) == COND_OK)
		return true;
	give_up(watches, EXIT_USAGE);
	return false;
}

struct watches *watches_attach(struct watch_plan *plan, struct watch_user *user, pid_t pid,
			       struct cond_target *program, bool is_copy)
{
	struct watches *watches = xmalloc(sizeof(*watches));

	*watches = (struct watches){
		.plan = plan,
		.user = user,
		.program = program,
		.memory = -1,
		.is_copy = is_copy,
		.conditions = xcalloc(plan->parsed.count, sizeof(*watches->conditions)),
	};
	for (size_t i = 0; i < plan->parsed.count; i++)
		watches->conditions[i].parsed = plan->parsed.items[i];
	if (!open_process(watches, pid)) {
		/* Opening the program says why it failed, and nothing else here does. */
		if (!plan->by_name && (watches->program || !watches->process.pid))
			die(EXIT_FAILURE, "cannot open process %d: %s", pid, strerror(errno));
		if (!plan->by_name)
			exit(EXIT_FAILURE);
		watches_detach(watches);
		return NULL;
	}
	resolve_and_arm(watches);
	check_libraries(watches, 0);
	return watches;
}

void watches_announce(struct watches *watches)
{
	size_t count = watches_live(watches) + watches->idle.count;

	for (size_t i = 0; i < watches->armed.count; i++)
		if (!watches->armed.items[i].ended)
			declare(watches, &watches->armed.items[i]);
	watches->started = true;
	for_each_condition(condition, watches)
		if (is_thread_local(condition))
			count += condition->resolved.count;
	if (count)
		notice("watching %zu variable%s in process %d", count, count == 1 ? "" : "s",
		       watches->process.pid);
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
	if (watches->follows_threads)
		varwatch_subscribe(session_of(watches), watches->process.pid, 0, 0);
	for (size_t i = 0; i < watches->armed.count; i++) {
		if (watches->armed.items[i].ended)
			continue;
		varwatch_remove(session_of(watches), watches->armed.items[i].id);
		mark_ended(watches, &watches->armed.items[i]);
	}
	for (size_t i = 0; i < watches->idle.count; i++)
		free(watches->idle.items[i].idle);
	for_each_condition(condition, watches)
		cond_list_free(&condition->resolved);
	free(watches->conditions);
	free(watches->threads.items);
	free(watches->waiting.items);
	free(watches->idle.items);
	free(watches->armed.items);
	cond_target_close(watches->program);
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

static void remove_if(struct watches *watches, struct watch_array *array,
		      bool (*is_done)(struct watches *, struct watch))
{
	size_t kept = 0;

	for (size_t i = 0; i < array->count; i++)
		if (!is_done(watches, array->items[i]))
			array->items[kept++] = array->items[i];
	array->count = kept;
}

static bool try_wake(struct watches *watches, struct watch watch)
{
	if (!idle_variable_has_moved(watch.idle, watches->memory))
		return false;
	free(watch.idle);
	watch.idle = NULL;
	watch.has_moved = true;
	push_watch(&watches->waiting, watch);
	return true;
}

static struct watch *find_thread(struct watches *watches, pid_t tid)
{
	for (size_t i = 0; i < watches->threads.count; i++)
		if (watches->threads.items[i].tid == tid)
			return &watches->threads.items[i];
	return NULL;
}

/* A watch that is not armed gets no record of its library's end. */
static void refresh(struct watches *watches)
{
	cond_target_refresh(watches->program);
	for_each_condition(condition, watches) {
		for (size_t i = 0; i < condition->resolved.count; i++)
			if (cond_is_stale(condition->resolved.items[i]))
				unresolve(watches, condition);
	}
}

void watches_retry(struct watches *watches)
{
	const struct watch *main_thread = find_thread(watches, watches->process.pid);
	const size_t first_new = watches->armed.count;

	if (watches_program_end(watches))
		return;
	remove_if(watches, &watches->idle, try_wake);
	if (watches_pending(watches) == watches->idle.count)
		return;
	refresh(watches);
	remove_if(watches, &watches->waiting, try_arm);
	resolve_and_arm(watches);
	check_libraries(watches, first_new);
	for (size_t i = first_new; i < watches->armed.count && i < first_new + MAX_NOTICES; i++)
		if (!watches->armed.items[i].ended)
			notice("now watching '%s'", cond_text(watches->armed.items[i].cond));

	/* It was found before libc had set its thread pointer. */
	if (main_thread && !main_thread->tls)
		watches_list_threads(watches);
}

void watches_thread_started(struct watches *watches, const struct varwatch_thread *thread)
{
	const struct watch owner = { .tid = thread->tid, .tls = thread->tls };
	const struct watch *known = find_thread(watches, thread->tid);
	const size_t first_new = watches->armed.count;

	/* A thread can be told of twice: by its own record, and by a listing. */
	if (!watches->follows_threads || thread->flags & VARWATCH_THREAD_EXEC ||
	    (known && (known->tls == thread->tls || !thread->tls)))
		return;
	/* The record may be older than an exec. */
	if (watches_program_end(watches))
		return;
	if (known) {
		end_watches(watches, NULL, thread->tid, VARWATCH_END_THREAD_EXIT);
		watches_thread_exited(watches, thread->tid);
	}
	push_watch(&watches->threads, owner);
	for_each_condition(condition, watches)
		if (is_thread_local(condition))
			arm(watches, condition, &owner);
	check_libraries(watches, first_new);
}

void watches_thread_exited(struct watches *watches, pid_t tid)
{
	drop(&watches->threads, NULL, tid);
	drop(&watches->waiting, NULL, tid);
	drop(&watches->idle, NULL, tid);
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
		unresolve(watches, watch->condition);
	if (watches->nr_ended > watches->armed.count / 2)
		remove_if(watches, &watches->armed, has_ended);
}
