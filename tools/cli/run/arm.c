// SPDX-License-Identifier: GPL-2.0
/* Turning conditions into watches in the kernel: at first, on a retry, and for a new thread. */
#include <errno.h>

#include "base/units.h"
#include "base/util.h"
#include "idle.h"
#include "syntax/setting.h"
#include "watches.h"

/* A new thread waits for its watches, also while this command unwinds a trigger. */
#define HOLD_NS			(10 * NSEC_PER_SEC)
/* What the kernel allocates, at most */
#define BYTES_PER_WATCH		500
#define BYTES_PER_SAMPLE	32
#define DEFAULT_HISTORY		64

struct varwatch_attr plan_attr(const struct watch_plan *plan, const struct cond *parsed)
{
	const struct options *options = plan->monitor->options;
	const uint64_t longer = options->before_ns > options->after_ns ? options->before_ns :
									 options->after_ns;
	struct varwatch_attr attr = plan->defaults;
	uint64_t count;

	if (parsed)
		cond_apply_settings(parsed, &attr);
	/* The history is to cover the time that --before and --after ask for. */
	count = DEFAULT_HISTORY + longer / attr.interval_ns;
	if (attr.history == HISTORY_UNSET)
		attr.history = count < VARWATCH_MAX_HISTORY ? count : VARWATCH_MAX_HISTORY;
	return attr;
}

void watches_give_up(struct watches *watches, int status)
{
	struct monitor *monitor = watches->plan->monitor;

	if (watches->plan->is_tolerant ||
	    (!monitor->options->pid && watches_program_end(watches)))
		return;
	if (!watches->started)
		exit(status);
	monitor->failed = true;
}

static void declare(struct watches *watches, const struct watch *watch)
{
	struct watch_label description = {
		.id = watch->id,
		.pid = watches->process.pid,
		.tid = watch->tid,
		.name = cond_name(watch->cond),
		.condition = cond_text(watch->cond),
		.element_size = cond_element_size(watch->cond),
	};

	if (WITH_DWARF)
		description.nr_enumerators = cond_enumerators(watch->cond,
							      &description.enumerators);
	description.nr_fields = cond_items(watch->cond, &description.fields);
	output_declare(watches_output(watches), &description);
}

static void report_refusal(struct watches *watches, const struct watch *watch, int error)
{
	struct monitor *monitor = watches->plan->monitor;
	bool mistake = error == EDOM || error == EINVAL || error == ERANGE;
	bool at_limit = (error == EDQUOT || error == ENOSPC || error == ENOMEM) &&
			(watches->armed.count || watches->plan->is_tolerant);

	/* A thread or a process may go at any time; only -p names one that must be there. */
	if ((watches->started || watches->plan->is_tolerant || !monitor->options->pid) &&
	    (error == ESRCH || watches_program_end(watches) ||
	     (watch->tid && !is_live_thread(watch->tid))))
		return;
	watch->condition->was_refused = true;
	if (!at_limit || !watches->reported_limit)
		notice("cannot watch '%s' in process %d: %s", cond_text(watch->cond),
		       watches->process.pid, varwatch_error());
	if (!at_limit) {
		watches_give_up(watches, mistake ? EXIT_USAGE : EXIT_FAILURE);
		return;
	}
	watches->reported_limit = true;
	monitor->failed = true;
}

/* Returns false if the watch has to wait. */
static bool try_arm(struct watches *watches, struct watch watch)
{
	struct varwatch_attr attr = plan_attr(watches->plan, watch.condition->parsed);
	enum cond_result result = cond_bind(watch.cond, watches->program, watch.tls, &attr);

	if (result == COND_WAIT)
		return false;
	if (result != COND_OK) {
		watch.condition->was_refused = true;
		watches_give_up(watches, result);
		return true;
	}
	if (watches->is_copy && !watch.has_moved)
		watch.idle = idle_variable_new(watches->memory, &attr);
	if (watch.idle) {
		xpush(watches->idle.items, watches->idle.count, watch);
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
		program_refresh(watches->program);
		if (!cond_is_still_bound(watch.cond, watches->program, watch.tls, &attr))
			return false;
	}
	if (watch.id < 0) {
		report_refusal(watches, &watch, -watch.id);
		return true;
	}
	watch.type = attr.type;
	watch.in_library = attr.anchor || attr.anchor2;
	watch.addr = attr.addr;
	watch.addr2 = attr.addr2;
	watch.armed_ns = monotonic_ns();
	xpush(watches->armed.items, watches->armed.count, watch);
	watches->user->nr_watches++;
	watches->was_armed = true;
	watches->has_new_watches = true;
	if (watches->started)
		declare(watches, &watch);
	return true;
}

static void report_wait(const struct watches *watches, const struct cond *cond, size_t nr_earlier)
{
	const char *reason = program_wait_reason(watches->program);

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
		xpush(watches->waiting.items, watches->waiting.count, watch);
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
				     watches->plan->follow | VARWATCH_FOLLOW_THREADS |
				     VARWATCH_FOLLOW_HOLD, HOLD_NS);

	watches->follows_threads = !err;
	if (err && err != -ESRCH) {
		notice("cannot watch a thread-local variable: %s", varwatch_error());
		watches_give_up(watches, EXIT_FAILURE);
	}
}

/* The kernel would refuse at the same point, but only after it had taken that much. */
static bool has_memory_for_new(const struct watches *watches)
{
	uint64_t available = read_labelled_number("/proc/meminfo", "MemAvailable:", 0) << 10;
	struct task_stat stat = { .nr_threads = 1 };
	char need_text[UNIT_LEN], available_text[UNIT_LEN];
	uint64_t count = 0, need = 0;
	unsigned int longest = 0;

	read_task_stat(watches->process.pid, &stat);
	for_each_condition(condition, watches) {
		const uint64_t copies = is_thread_local(condition) ? stat.nr_threads : 1;
		unsigned int history;

		if (!condition->is_new)
			continue;
		history = plan_attr(watches->plan, condition->parsed).history;
		count += condition->resolved.count * copies;
		need += condition->resolved.count * copies *
			(BYTES_PER_WATCH + BYTES_PER_SAMPLE * history);
		longest = history > longest ? history : longest;
	}
	if (!available || need <= available / 2)
		return true;
	notice("%llu watches with --history %u need %s of kernel memory, %s %s available; %s",
	       (unsigned long long)count, longest, format_size(need_text, need),
	       "which is over half of the", format_size(available_text, available),
	       "lower --history, or watch fewer variables");
	return false;
}

static void arm_new_conditions(struct watches *watches)
{
	bool fits = has_memory_for_new(watches);

	if (!fits)
		watches_give_up(watches, EXIT_FAILURE);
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

/* *@twin steps through the parent's conditions, which are mostly in the same order. */
static enum cond_result resolve(struct watches *watches, struct condition *condition,
				const struct watches *parent, const struct condition **twin)
{
	for (size_t left = parent ? watches->plan->parsed.count : 0; left; left--) {
		*twin = *twin && (*twin)->next ? (*twin)->next : parent->conditions;
		if ((*twin)->parsed != condition->parsed)
			continue;
		if ((*twin)->state == CONDITION_FAILED)
			return COND_BAD;
		if (WITH_DWARF && (*twin)->state == CONDITION_RESOLVED &&
		    cond_inherit(&condition->resolved, &(*twin)->resolved, watches->program))
			return COND_OK;
		break;
	}
	return cond_resolve(condition->parsed, watches->program, &condition->resolved);
}

/* All are resolved first, so that a mistake is refused before any is armed. */
static void resolve_and_arm(struct watches *watches, const struct watches *parent)
{
	const struct condition *twin = NULL;
	size_t nr_waiting = 0, nr_new = 0;

	for_each_condition(condition, watches) {
		enum cond_result result;

		if (condition->state != CONDITION_UNRESOLVED)
			continue;
		result = resolve(watches, condition, parent, &twin);
		if (result == COND_OK) {
			condition->state = CONDITION_RESOLVED;
			condition->was_resolved = true;
			condition->is_new = true;
			nr_new++;
		} else if (result != COND_WAIT) {
			condition->state = CONDITION_FAILED;
			watches_give_up(watches, result);
		} else if (!watches->started && !errors_are_quiet()) {
			report_wait(watches, condition->parsed, nr_waiting++);
		}
	}
	if (nr_new)
		arm_new_conditions(watches);
}

bool watches_is_still_bound(const struct watches *watches, const struct watch *watch)
{
	const struct varwatch_attr attr = { .addr = watch->addr, .addr2 = watch->addr2 };

	return cond_is_still_bound(watch->cond, watches->program, watch->tls, &attr);
}

/* The kernel notices an unmapping only from the moment at which a watch on it is added. */
static void check_libraries(struct watches *watches, size_t first_new)
{
	bool refreshed = false;

	for (size_t i = first_new; i < watches->armed.count; i++) {
		const struct watch *watch = &watches->armed.items[i];

		if (!watch->in_library || watch->ended)
			continue;
		if (!refreshed)
			program_refresh(watches->program);
		refreshed = true;
		if (!watches_is_still_bound(watches, watch))
			watches_unresolve(watches, watch->condition);
	}
}

void watches_arm(struct watches *watches, const struct watches *parent)
{
	resolve_and_arm(watches, parent);
	check_libraries(watches, 0);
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

static bool try_wake(struct watches *watches, struct watch watch)
{
	if (!idle_variable_has_moved(watch.idle, watches->memory))
		return false;
	free(watch.idle);
	watch.idle = NULL;
	watch.has_moved = true;
	watch.condition->has_moved = true;
	xpush(watches->waiting.items, watches->waiting.count, watch);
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
	program_refresh(watches->program);
	for_each_condition(condition, watches) {
		for (size_t i = 0; i < condition->resolved.count; i++)
			if (cond_is_stale(condition->resolved.items[i]))
				watches_unresolve(watches, condition);
	}
}

void watches_retry(struct watches *watches)
{
	const struct watch *main_thread = find_thread(watches, watches->process.pid);
	const size_t first_new = watches->armed.count;

	if (watches_program_end(watches))
		return;
	watches_remove_if(watches, &watches->idle, try_wake);
	if (watches_pending(watches) == watches->idle.count)
		return;
	refresh(watches);
	watches_remove_if(watches, &watches->waiting, try_arm);
	resolve_and_arm(watches, NULL);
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

	/* A thread can be reported twice: by its own record, and by a listing. */
	if (!watches->follows_threads || thread->flags & VARWATCH_THREAD_EXEC ||
	    (known && (known->tls == thread->tls || !thread->tls)))
		return;
	/* The record may be older than an exec. */
	if (watches_program_end(watches))
		return;
	if (known)
		watches_end_thread(watches, thread->tid);
	xpush(watches->threads.items, watches->threads.count, owner);
	for_each_condition(condition, watches)
		if (is_thread_local(condition))
			arm(watches, condition, &owner);
	check_libraries(watches, first_new);
}
