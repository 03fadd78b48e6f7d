// SPDX-License-Identifier: GPL-2.0
/* The words for a cause, and for the lack of one. */
#include "format.h"

void put_party(FILE *f, const struct party *party)
{
	if (party->task)
		put_task(f, party->task);
	else if (!*party->comm)
		fprintf(f, "thread %d", party->tid);
	else
		put_text(f, "%s (pid %d)", party->comm, party->pid);
}

static void put_time_waited(FILE *f, const char *lead, const struct task *task)
{
	if (waited_ns(task) >= NSEC_PER_MSEC) {
		fputs(lead, f);
		put_duration(f, waited_ns(task));
	}
}

static void put_stopped(FILE *f, const struct task *task)
{
	const struct wait *wait = task->wait;

	fputs(wait->kind == WAIT_FREEZE ? "has been frozen" :
	      task->facts.tracer ? "has been stopped by a debugger" :
	      task->facts.start_ns ? "has been stopped by a signal" : "has been stopped", f);
	put_time_waited(f, " for ", task);
	if (wait->name)
		put_text(f, ", with the cgroup '%s'", wait->name);
}

/* For these, the system call says more than the kind of object. */
static bool is_vague(const struct wait *wait, bool is_followed)
{
	return !wait || wait->kind == WAIT_TIMER ||
	       (!is_followed && (wait->kind == WAIT_POLL || wait->kind == WAIT_FUTEX));
}

/* What the task is doing, after its name */
static void put_doing(FILE *f, const struct task *task, bool is_followed)
{
	const struct wait *wait = task->wait;

	if (wait && wait->kind >= WAIT_STOP) {
		put_stopped(f, task);
		put_user_place(f, ", in ", task);
	} else if (wants_cpu(task) && (!wait || (wait->kind == WAIT_CPU && !is_followed))) {
		fputs("is running", f);
		put_user_place(f, " in ", task);
	} else if (is_vague(wait, is_followed)) {
		fprintf(f, "is %s", task_state_name(task));
		put_place(f, " in ", task);
	} else {
		fputs(waited_ns(task) >= NSEC_PER_MSEC ? "has waited" : "is waiting", f);
		put_time_waited(f, " ", task);
		putc(' ', f);
		put_awaited(f, task);
		put_user_place(f, ", in ", task);
	}
}

/* What a holder is to the task that waits for it */
static void put_role(FILE *f, const struct wait *wait)
{
	const char *probably = wait->is_inferred ? "probably " : "";

	if (wait->holder_forked)
		fputs("probably held it when it forked this process", f);
	else if (wait->holder_is_gone)
		fprintf(f, "has %sexited without unlocking it", probably);
	else if (is_lock_wait(wait))
		fprintf(f, "%sholds it", probably);
	else if (wait->kind == WAIT_CPU)
		fputs("has that CPU", f);
	else
		fprintf(f, "is %s%s", probably, wait->kind == WAIT_THREAD ? "that thread" :
			wait->kind == WAIT_PROCESS ? "that child" :
			wait->kind == WAIT_STOP ? "that debugger" : "at the other end");
}

static void put_holder(FILE *f, const struct cause *cause, size_t at)
{
	const struct wait *wait = cause->chain[at - 1].task->wait;
	const struct task *task = cause->chain[at].task;
	const bool is_followed = at + 1 < cause->length || cause->kind == CAUSE_DEADLOCK;

	put_party(f, &cause->chain[at]);
	if (task && (cause->kind == CAUSE_INVERSION || wait->kind == WAIT_CPU)) {
		fputs(", at ", f);
		put_policy(f, task);
		putc(',', f);
	}
	putc(' ', f);
	put_role(f, wait);
	if (task && wait->kind == WAIT_CPU) {
		put_user_place(f, ", in ", task);
	} else if (task && !wait->holder_forked && wait->kind != WAIT_STOP) {
		fputs(task->head.flags & TASK_PEER ? ", and a moment later " : ", and ", f);
		put_doing(f, task, is_followed);
	}
	putc('.', f);
}

static void put_victim(FILE *f, const struct cause *cause)
{
	const struct task *task = cause->chain[0].task;

	if (cause->kind == CAUSE_DEADLOCK)
		fputs("Deadlock: ", f);
	else if (cause->kind == CAUSE_INVERSION)
		fputs("Priority inversion: ", f);
	put_task(f, task);
	if (cause->kind == CAUSE_INVERSION || cause->kind == CAUSE_CPU) {
		fputs(", at ", f);
		put_policy(f, task);
		putc(',', f);
	}
	if (cause->kind == CAUSE_LOOP) {
		fputs(" keeps running without a pause, as if in an endless loop", f);
		put_user_place(f, ", in ", task);
	} else if (cause->kind == CAUSE_SLEEP) {
		put_time_waited(f, " has been asleep for ", task);
		put_place(f, ", in ", task);
	} else {
		putc(' ', f);
		put_doing(f, task, true);
	}
	putc('.', f);
}

/* Why a chain that could go on does not */
static const char *missing_link(const struct cause *cause)
{
	const struct task *task = cause->chain[cause->length - 1].task;

	if (!task || !task->wait || task->wait->holder.pid)
		return NULL;
	if (is_lock_wait(task->wait))
		return "Who holds it is not known.";
	if (cause->length > 1)
		return NULL;
	if (cause->kind == CAUSE_CPU)
		return "Another process has that CPU.";
	if (cause->kind == CAUSE_PEER && task->wait->kind != WAIT_THREAD)
		return "No other process that could be seen is at the other end.";
	return NULL;
}

void put_cause(FILE *f, const struct cause *cause, const char *separator)
{
	if (cause->story) {
		put_story(f, cause, separator);
		return;
	}
	put_victim(f, cause);
	for (size_t i = 1; i < cause->length; i++) {
		fputs(separator, f);
		put_holder(f, cause, i);
	}
	if (cause->kind == CAUSE_DEADLOCK) {
		const struct wait *wait = cause->chain[cause->length - 1].task->wait;

		fputs(separator, f);
		put_party(f, &wait->holder);
		putc(' ', f);
		put_role(f, wait);
		fputs(wait->holder.tid == cause->chain[cause->length - 1].tid ? " itself." :
		      ", which closes the cycle.", f);
	} else if (missing_link(cause)) {
		fprintf(f, "%s%s", separator, missing_link(cause));
	}
	if (cause->nr_others)
		fprintf(f, "%s%u more thread%s held up by this.", separator, cause->nr_others,
			cause->nr_others == 1 ? " is" : "s are");
}

bool lacks_cause(const struct event *event)
{
	return nr_triggers(event) && event->onset && !event->nr_causes;
}

static bool has_wait_facts(const struct event *event)
{
	for (size_t i = 0; i < event->nr_tasks; i++)
		if (event->tasks[i].facts.start_ns)
			return true;
	return false;
}

static const struct {
	const char *suspicion, *remedy;
} advice[] = {
	[ONSET_NONE] = {
		"If a delay led to this value, it is over.",
		"--before records such a delay, and --exact shows the line that stores the value.",
	},
	[ONSET_STALL] = {
		"The thread that should move the variable may have exited, or taken another path.",
		"'varwatch threads' shows exits, and --exact the line that stores the variable.",
	},
	[ONSET_CLIMB] = {
		"It may just be more work than the program can do.",
		"'varwatch snapshot --every' shows where the time goes.",
	},
	[ONSET_HELD] = {
		"The program may have chosen this state.",
		"--exact, on the comparison alone, shows the line that stores the value.",
	},
};

void put_no_cause(FILE *f, const struct event *event, const char *separator)
{
	const struct onset *onset = event->onset;

	if (!has_wait_facts(event)) {
		fputs("No cause found: the record does not say since when its threads waited.", f);
		fprintf(f, "%sThat needs a kernel with CONFIG_VARWATCH_CAUSES.", separator);
		return;
	}
	fprintf(f, "No cause found: no thread is held up by anything that the %s shows.%s",
		event->timeline ? "snapshot or the timeline" : "snapshot", separator);
	if (event->timeline && onset->kind == ONSET_NONE) {
		fputs("The program may have chosen this value; --exact shows the line.", f);
		return;
	}
	if (onset->idler) {
		put_task(f, onset->idler);
		fputs(" has not run since the variable went wrong, and ", f);
		put_doing(f, onset->idler, false);
		fprintf(f, ".%sLook at the code that was to wake it.", separator);
		return;
	}
	fprintf(f, "%s%s%s", advice[onset->kind].suspicion, separator, advice[onset->kind].remedy);
}
