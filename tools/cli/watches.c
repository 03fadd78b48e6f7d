// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "path.h"
#include "units.h"
#include "util.h"
#include "watches.h"

/* A new thread waits for its watches, also while this command unwinds a trigger. */
#define HOLD_NS		(10 * NSEC_PER_SEC)
/* Of the many elements of an array, only the first few say why they wait. */
#define MAX_WAIT_NOTICES	8

static void append(struct watch_array *array, struct watch watch)
{
	array->items = xgrow(array->items, array->count, sizeof(watch));
	array->items[array->count++] = watch;
}

static void clear(struct watch_array *array)
{
	free(array->items);
	*array = (struct watch_array){};
}

static void remove_thread(struct watch_array *array, pid_t tid)
{
	size_t kept = 0;

	for (size_t i = 0; i < array->count; i++)
		if (array->items[i].tid != tid)
			array->items[kept++] = array->items[i];
	array->count = kept;
}

static bool is_gone(const struct watches *watches)
{
	return target_has_exited(&watches->monitor->target);
}

/* The reason has been printed. */
static void give_up(struct watches *watches, int status)
{
	if (is_gone(watches) && !watches->monitor->options->pid)
		return;
	if (!watches->started)
		exit(status);
	watches->monitor->failed = true;
}

static void declare(struct watches *watches, const struct watch *watch)
{
	struct output_watch description = {
		.id = watch->id,
		.tid = watch->tid,
		.name = cond_name(watch->cond),
		.condition = cond_text(watch->cond),
	};

	description.nr_enumerators = cond_enumerators(watch->cond, &description.enumerators);
	output_declare(watches->monitor->output, &description);
}

static void refused(struct watches *watches, const struct watch *watch, int error)
{
	bool mistake = error == EDOM || error == EINVAL || error == ERANGE;
	bool at_limit = (error == EDQUOT || error == ENOSPC) && watches->armed.count;

	/* A thread or a process may go at any time; only -p names one that must be there. */
	if (error == ESRCH && (watches->started || !watches->monitor->options->pid))
		return;
	if (!at_limit || !watches->told_limit)
		notice("cannot watch '%s' in process %d: %s", cond_text(watch->cond),
		       watches->monitor->target.pid, varwatch_error());
	if (!at_limit) {
		give_up(watches, mistake ? EXIT_USAGE : EXIT_FAILURE);
		return;
	}
	watches->told_limit = true;
	watches->monitor->failed = true;
}

/* Returns false if the watch has to wait. */
static bool try_arm(struct watches *watches, struct watch watch)
{
	struct varwatch_attr attr = watches->defaults;
	enum cond_result result = cond_bind(watch.cond, watches->program, watch.tls, &attr);

	if (result == COND_WAIT)
		return false;
	if (result != COND_OK) {
		give_up(watches, result);
		return true;
	}
	attr.pid = watches->monitor->target.pid;
	attr.tid = watch.tid;
	watch.type = attr.type;
	watch.id = varwatch_add(watches->monitor->session, &attr);
	if (watch.id < 0) {
		refused(watches, &watch, -watch.id);
		return true;
	}
	append(&watches->armed, watch);
	if (watches->started)
		declare(watches, &watch);
	return true;
}

static void postpone(struct watches *watches, struct watch_array *array, struct watch watch)
{
	if (array->count < MAX_WAIT_NOTICES)
		notice("waiting to watch '%s': %s", cond_text(watch.cond),
		       cond_wait_reason(watches->program));
	append(array, watch);
}

static void arm(struct watches *watches, const struct cond *cond, const struct watch *thread)
{
	struct watch watch = thread ? *thread : (struct watch){};

	watch.cond = cond;
	if (!try_arm(watches, watch))
		postpone(watches, &watches->waiting, watch);
}

/* The threads that exist then come as records, like those that start later. */
static void follow_threads(struct watches *watches)
{
	struct monitor *monitor = watches->monitor;
	int err = varwatch_subscribe(monitor->session, monitor->target.pid,
				     VARWATCH_FOLLOW_THREADS | VARWATCH_FOLLOW_HOLD, HOLD_NS);

	if (err && err != -ESRCH) {
		notice("cannot watch a thread-local variable: %s", varwatch_error());
		give_up(watches, EXIT_FAILURE);
	}
}

/* Arms the resolved conditions from @first on. */
static void arm_resolved(struct watches *watches, size_t first)
{
	bool following = watches->locals.count;

	for (size_t i = first; i < watches->resolved.count; i++) {
		const struct cond *cond = watches->resolved.items[i];

		if (!cond_is_thread_local(cond)) {
			arm(watches, cond, NULL);
			continue;
		}
		append(&watches->locals, (struct watch){ .cond = cond });
		for (size_t thread = 0; thread < watches->threads.count; thread++)
			arm(watches, cond, &watches->threads.items[thread]);
	}
	if (!following && watches->locals.count)
		follow_threads(watches);
}

/* Returns false if the condition has to wait. */
static bool try_resolve(struct watches *watches, struct watch watch)
{
	enum cond_result result = cond_resolve(watch.cond, watches->program, &watches->resolved);

	if (result > COND_OK)
		give_up(watches, result);
	return result != COND_WAIT;
}

void watches_attach(struct watches *watches, struct cond_target *program)
{
	watches->program = program;
	/* All are resolved first, so that a mistake is refused before any is armed. */
	for (size_t i = 0; i < watches->parsed->count; i++) {
		struct watch watch = { .cond = watches->parsed->items[i] };

		if (!try_resolve(watches, watch))
			postpone(watches, &watches->unresolved, watch);
	}
	arm_resolved(watches, 0);
}

static void announce_floor(const struct varwatch_attr *attr)
{
	const char *path = geteuid() ? "/proc/sys/kernel/varwatch/min_user_interval_ns" :
				       "/proc/sys/kernel/varwatch/min_interval_ns";
	char line[UNIT_LEN], asked[UNIT_LEN];
	uint64_t floor;

	read_small_file(path, line, sizeof(line));
	floor = strtoull(line, NULL, 10);
	if (attr->interval_ns < floor && !(attr->flags & VARWATCH_F_EXACT))
		notice("sampling every %s, not %s: that is the floor in %s",
		       format_time(line, floor), format_time(asked, attr->interval_ns), path);
}

void watches_announce(struct watches *watches)
{
	size_t count = watches->armed.count + watches->locals.count;

	for (size_t i = 0; i < watches->armed.count; i++)
		declare(watches, &watches->armed.items[i]);
	watches->started = true;
	announce_floor(&watches->defaults);
	if (count)
		notice("watching %zu variable%s in process %d", count, count == 1 ? "" : "s",
		       watches->monitor->target.pid);
}

static void tell_never_armed(const struct watch_array *array)
{
	for (size_t i = 0; i < array->count && i < MAX_WAIT_NOTICES; i++)
		notice("'%s' was never armed", cond_text(array->items[i].cond));
}

void watches_detach(struct watches *watches)
{
	tell_never_armed(&watches->unresolved);
	tell_never_armed(&watches->waiting);
	for (size_t i = 0; i < watches->armed.count; i++)
		output_forget(watches->monitor->output, watches->armed.items[i].id);
	clear(&watches->unresolved);
	clear(&watches->locals);
	clear(&watches->threads);
	clear(&watches->waiting);
	clear(&watches->armed);
	cond_list_free(&watches->resolved);
	cond_target_close(watches->program);
	*watches = (struct watches){
		.monitor = watches->monitor,
		.parsed = watches->parsed,
		.defaults = watches->defaults,
	};
}

bool watches_are_pending(const struct watches *watches)
{
	return watches->unresolved.count || watches->waiting.count;
}

bool watches_remain(const struct watches *watches)
{
	return watches_are_pending(watches) || watches->locals.count ||
	       watches->armed.count > watches->nr_ended;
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

static struct watch *find_thread(struct watches *watches, pid_t tid)
{
	for (size_t i = 0; i < watches->threads.count; i++)
		if (watches->threads.items[i].tid == tid)
			return &watches->threads.items[i];
	return NULL;
}

void watches_retry(struct watches *watches)
{
	size_t nr_resolved = watches->resolved.count, nr_armed = watches->armed.count;
	struct monitor *monitor = watches->monitor;
	const struct watch *first = find_thread(watches, monitor->target.pid);

	if (is_gone(watches))
		return;
	cond_target_refresh(watches->program);
	remove_if(watches, &watches->waiting, try_arm);
	remove_if(watches, &watches->unresolved, try_resolve);
	arm_resolved(watches, nr_resolved);
	for (size_t i = nr_armed; i < watches->armed.count && i < nr_armed + MAX_WAIT_NOTICES; i++)
		notice("now watching '%s'", cond_text(watches->armed.items[i].cond));

	/* Found before libc had set the first thread's pointer: have the threads listed again. */
	if (first && !first->tls) {
		varwatch_subscribe(monitor->session, monitor->target.pid, 0, 0);
		follow_threads(watches);
	}
}

void watches_thread_started(struct watches *watches, const struct varwatch_thread *thread)
{
	struct watch owner = { .tid = thread->tid, .tls = thread->tls };
	const struct watch *known = NULL;

	if (!watches->locals.count || thread->flags & VARWATCH_THREAD_EXEC)
		return;
	if (thread->flags & VARWATCH_THREAD_EXISTING)
		known = find_thread(watches, thread->tid);
	if (known && (known->tls || !thread->tls))
		return;
	if (known)
		watches_thread_exited(watches, thread->tid);
	append(&watches->threads, owner);
	for (size_t i = 0; i < watches->locals.count; i++)
		arm(watches, watches->locals.items[i].cond, &owner);
}

void watches_thread_exited(struct watches *watches, pid_t tid)
{
	remove_thread(&watches->threads, tid);
	remove_thread(&watches->waiting, tid);
}

static int compare_id(const void *id, const void *watch)
{
	return *(const int *)id - ((const struct watch *)watch)->id;
}

static bool has_ended(struct watches *watches, struct watch watch)
{
	watches->nr_ended -= watch.ended;
	return watch.ended;
}

void watches_ended(struct watches *watches, int id)
{
	struct watch_array *armed = &watches->armed;
	struct watch *watch = NULL;

	if (armed->count)
		watch = bsearch(&id, armed->items, armed->count, sizeof(*watch), compare_id);
	if (!watch || watch->ended)
		return;
	watch->ended = true;
	if (++watches->nr_ended > armed->count / 2)
		remove_if(watches, armed, has_ended);
}
