// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: exact mode, which tests a condition after every store.
 *
 * Each thread of the target has hardware breakpoints of its own. After a store by
 * the program, their handler tests the condition. If the watch fires, the writer
 * records itself on its way back to user mode: its registers and stack are still
 * those of the store, and it is free to allocate. The rest of the snapshot follows
 * as for any other trigger.
 *
 * A store by the kernel, as in read(), can trap under any lock, and may be one byte
 * of several. So it is tested only when the thread leaves the kernel.
 *
 * The watch is sampled too, for what no breakpoint shows: a store by another process,
 * one while the breakpoints are off or behind a pointer that has moved, and the end
 * of a hold-off.
 */
#include <linux/irq_work.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/workqueue.h>

#include <asm/syscall.h>

#include "history.h"
#include "program.h"
#include "sampler.h"
#include "trap.h"

#define WINDOW_NS	NSEC_PER_SEC

/*
 * A sample can fall between a store and its exception. This is long enough for the
 * exception to follow, even on a virtual CPU that has been preempted.
 */
#define UNSEEN_NS	(250 * NSEC_PER_MSEC)

/**
 * struct varwatch_exact - the breakpoints of a watch
 * @refs: the watch's, and one while @update is queued or running
 * @target: referenced
 * @watch: NULL once it is removed; under the target's mutex
 * @node: in the link's exacts; likewise
 * @writers: by pid; likewise
 * @update: switches the breakpoints on, or moves them
 * @addr: where the breakpoints are, one for each variable; 0 while they are off.
 *	Changed under the target's mutex too.
 * @throttled: they are off until the end of the window, or being moved; likewise
 * @window_start: since when @stores are counted
 * @stores: so far
 * @in_kernel: threads for which the kernel has stored, and that are still in it
 * @storing: threads that are known to be about to store
 * @tested: the contents of the variables at the last test
 * @gapless: the breakpoints have been on ever since
 * @unseen: other contents, which a sample has found since
 * @unseen_at: when one first did, or 0
 *
 * Under varwatch_lock, unless noted.
 */
struct varwatch_exact {
	refcount_t refs;
	struct varwatch_target *target;
	struct varwatch_watch *watch;
	struct list_head node;
	struct xarray writers;
	struct delayed_work update;
	unsigned long addr[VARWATCH_MAX_BREAKPOINTS];
	bool throttled;
	u64 window_start;
	unsigned int stores;
	unsigned int in_kernel;
	unsigned int storing;
	u64 tested[2];
	bool gapless;
	u64 unseen[2];
	u64 unseen_at;
};

/**
 * struct writer - one thread, as a possible writer
 * @watch: NULL once its breakpoints are gone, under the target's mutex
 * @thread: the thread, which outlives them
 * @events: one for each variable
 * @trap: what they report to
 * @paused: they are off for the time being; under the target's mutex
 * @refs: the watch's, and that of @work while it is queued
 * @kernel_store: gets from a trap in the kernel to where locks can be taken
 * @work: does what the handlers cannot
 * @queued: @work is
 * @in_kernel: the kernel has stored, and that is still to be tested
 * @storing: it is about to store
 * @wants_pause: what @paused is to become
 * @over_rate: a store was one too many
 * @fired: it fired, and has not been handed to the snapshot thread yet
 * @hit: with this value
 * @values: and these
 *
 * From @queued on, under varwatch_lock.
 */
struct writer {
	struct varwatch_watch *watch;
	struct task_struct *thread;
	struct perf_event *events[VARWATCH_MAX_BREAKPOINTS];
	struct varwatch_trap trap;
	bool paused;
	refcount_t refs;
	struct irq_work kernel_store;
	struct callback_head work;
	bool queued;
	bool in_kernel;
	bool storing;
	bool wants_pause;
	bool over_rate;
	bool fired;
	struct varwatch_hit hit;
	struct varwatch_value values[];
};

static struct varwatch_exact *exact_of(struct varwatch_watch *watch)
{
	return varwatch_extra(watch)->exact;
}

static void put_exact(struct varwatch_exact *exact)
{
	if (refcount_dec_and_test(&exact->refs)) {
		varwatch_target_put(exact->target);
		kfree(exact);
	}
}

static void put_writer(struct writer *writer)
{
	if (refcount_dec_and_test(&writer->refs))
		kfree(writer);
}

static int nr_breakpoints(struct varwatch_watch *watch)
{
	if (varwatch_is_program(watch))
		return hweight64(varwatch_test_of(watch)->code.data);
	return varwatch_cond_is_pair(&watch->cond) ? 2 : 1;
}

/* The instruction that reads what breakpoint @nth is for, and in *@input the number of that read */
static struct varwatch_insn *find_data(struct varwatch_code *code, int nth, int *input)
{
	int i;

	for (i = 0, *input = 0; !(code->data & BIT_ULL(i)) || nth--; i++)
		*input += varwatch_insn_reads(&code->insns[i]);
	return &code->insns[i];
}

static u8 type_of(struct varwatch_watch *watch, int nth)
{
	int input;

	if (varwatch_is_program(watch))
		return find_data(&varwatch_test_of(watch)->code, nth, &input)->type;
	return nth ? watch->cond.terms->var2.type : watch->cond.var.type;
}

/* Where the variables were at the last read; 0 for none. Under varwatch_lock. */
static void get_addresses(struct varwatch_watch *watch, unsigned long *addr)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	int i, input;

	if (varwatch_is_program(watch)) {
		for (i = nr_breakpoints(watch); i--;) {
			find_data(&varwatch_test_of(watch)->code, i, &input);
			addr[i] = varwatch_test_of(watch)->inputs[input].addr;
		}
		return;
	}

	addr[0] = watch->page->addr + watch->offset;
	addr[1] = extra->page2 ? extra->page2->addr + extra->offset2 : 0;
	for (i = 0; i < VARWATCH_NR_VARIABLES; i++)
		if (extra->paths[i])
			addr[i] = extra->paths[i]->addr;
}

static bool breakpoints_are_in_place(struct varwatch_watch *watch)
{
	unsigned long addr[VARWATCH_MAX_BREAKPOINTS] = {};

	get_addresses(watch, addr);
	return !memcmp(addr, exact_of(watch)->addr, sizeof(addr));
}

static void init_breakpoint(struct perf_event_attr *attr, struct writer *writer, int i)
{
	hw_breakpoint_init(attr);
	attr->bp_addr = exact_of(writer->watch)->addr[i];
	attr->bp_len = varwatch_type_size(type_of(writer->watch, i));
	attr->bp_type = HW_BREAKPOINT_W;
	attr->disabled = !attr->bp_addr || writer->paused;
}

/* Under the target's mutex */
static void update_breakpoints(struct writer *writer)
{
	struct perf_event_attr attr;
	int i;

	for (i = 0; i < ARRAY_SIZE(writer->events) && writer->events[i]; i++) {
		init_breakpoint(&attr, writer, i);
		modify_user_hw_breakpoint(writer->events[i], &attr);
	}
}

/* Puts the breakpoints where the variables are, or with @off nowhere. Under the target's mutex. */
static void place_breakpoints(struct varwatch_watch *watch, bool off)
{
	struct varwatch_exact *exact = exact_of(watch);
	struct writer *writer;
	unsigned long pid;

	raw_spin_lock_irq(&varwatch_lock);
	if (off)
		memset(exact->addr, 0, sizeof(exact->addr));
	else
		get_addresses(watch, exact->addr);
	/* Samples stand in until the last thread has them. */
	exact->throttled = true;
	exact->gapless = false;
	raw_spin_unlock_irq(&varwatch_lock);

	xa_for_each(&exact->writers, pid, writer) {
		update_breakpoints(writer);
		cond_resched();
	}

	raw_spin_lock_irq(&varwatch_lock);
	exact->throttled = off;
	raw_spin_unlock_irq(&varwatch_lock);
}

/* Any context */
static void request_update(struct varwatch_exact *exact, unsigned long delay)
{
	refcount_inc(&exact->refs);
	if (mod_delayed_work(system_unbound_wq, &exact->update, delay))
		refcount_dec(&exact->refs);
}

static bool needs_update(struct varwatch_exact *exact)
{
	bool in_place;

	/* If it has been throttled since this work began, its time has not come yet. */
	if (exact->throttled)
		return !delayed_work_pending(&exact->update);

	raw_spin_lock_irq(&varwatch_lock);
	in_place = breakpoints_are_in_place(exact->watch);
	raw_spin_unlock_irq(&varwatch_lock);
	return !in_place;
}

static void update(struct work_struct *work)
{
	struct varwatch_exact *exact = container_of(work, struct varwatch_exact, update.work);

	varwatch_target_acquire(exact->target);
	if (exact->watch && needs_update(exact))
		place_breakpoints(exact->watch, false);
	varwatch_target_release(exact->target);
	put_exact(exact);
}

static void throttle(struct varwatch_watch *watch)
{
	struct varwatch_exact *exact = exact_of(watch);
	s64 left;

	place_breakpoints(watch, true);

	raw_spin_lock_irq(&varwatch_lock);
	watch->counts.overruns++;
	left = exact->window_start + WINDOW_NS - ktime_get_ns();
	exact->window_start = 0;
	raw_spin_unlock_irq(&varwatch_lock);

	varwatch_emit_state(watch->link, watch->id, VARWATCH_STATE_THROTTLED, 0);
	request_update(exact, nsecs_to_jiffies(max(left, 0LL)) + 1);
}

/* Under varwatch_lock. Returns whether the watch fires. */
static bool test(struct varwatch_watch *watch, const u64 raw[2], u16 source, u64 now)
{
	struct varwatch_exact *exact = exact_of(watch);

	memcpy(exact->tested, raw, sizeof(exact->tested));
	exact->gapless = !exact->throttled && breakpoints_are_in_place(watch);
	exact->unseen_at = 0;
	if (!varwatch_trigger_test(watch, raw, now))
		return false;

	varwatch_extra(watch)->fired_source = source;
	return true;
}

/* If so, a sample must leave it to the store to see a change. Under varwatch_lock. */
bool varwatch_exact_sees_stores(struct varwatch_watch *watch)
{
	return !exact_of(watch) || exact_of(watch)->gapless;
}

/* Tests a sample, if it shows what no store will. Interrupt context, under varwatch_lock. */
void varwatch_exact_sample(struct varwatch_watch *watch, u64 raw[2], struct list_head *held)
{
	struct varwatch_exact *exact = exact_of(watch);
	u16 source = VARWATCH_SOURCE_SAMPLE;
	u64 now = ktime_get_ns();

	if (!exact)
		return;

	if (!exact->throttled && !breakpoints_are_in_place(watch)) {
		exact->gapless = false;
		request_update(exact, 0);
	}

	if (exact->gapless && memcmp(raw, exact->tested, sizeof(exact->tested))) {
		memcpy(exact->unseen, raw, sizeof(exact->unseen));
		exact->unseen_at = exact->unseen_at ?: now;
		if (now - exact->unseen_at < UNSEEN_NS)
			return;
		source = VARWATCH_SOURCE_UNSEEN;
		/* No store is going to show it to the program's tests. */
		if (varwatch_is_program(watch) && !varwatch_read(watch, false, now, raw))
			return;
	} else if (exact->gapless) {
		exact->unseen_at = 0;
		if (!(watch->state & VARWATCH_W_DEFERRED) || !varwatch_trigger_is_due(watch, now))
			return;
	}

	if (test(watch, raw, source, now))
		varwatch_trigger_latch(watch, held);
}

static bool is_over_rate(struct varwatch_exact *exact, u64 now)
{
	if (now - exact->window_start >= WINDOW_NS) {
		exact->window_start = now;
		exact->stores = 0;
	}
	return ++exact->stores > READ_ONCE(varwatch_sysctls.exact_max_rate);
}

/* The caller has just stored, or the kernel has for it. Under varwatch_lock. */
static void test_store(struct writer *writer, u16 source)
{
	struct varwatch_watch *watch = writer->watch;
	struct varwatch_exact *exact = exact_of(watch);
	u64 raw[2], now = ktime_get_ns();

	watch->counts.samples++;
	writer->over_rate = is_over_rate(exact, now);
	if (!varwatch_read(watch, true, now, raw)) {
		watch->counts.unreadable++;
		return;
	}
	/* The store was to an object that a pointer has left. */
	if (!breakpoints_are_in_place(watch))
		return;

	/* This writer may have found the value wrong already. */
	if (!exact->gapless || exact->in_kernel ||
	    (exact->unseen_at && source == VARWATCH_SOURCE_STORE &&
	     memcmp(raw, exact->unseen, sizeof(exact->unseen))))
		source = VARWATCH_SOURCE_UNSEEN;

	writer->fired = test(watch, raw, source, now);
	if (writer->fired) {
		varwatch_trigger_describe(watch, &writer->hit);
		varwatch_values_latch(watch, writer->values);
	}
}

static void raise_trigger(struct varwatch_watch *watch, struct writer *writer)
{
	const struct varwatch_hit *seen = &writer->hit;
	struct varwatch_link *link = watch->link;
	struct varwatch_session *session = link->session;
	u32 history = varwatch_history_to_send(watch);
	u32 size = VARWATCH_HIT_RECORD + history * sizeof(struct varwatch_sample) +
		   varwatch_values_room(watch);
	struct varwatch_request *request;
	struct varwatch_hit *hit;

	request = varwatch_request_alloc(link, VARWATCH_RECORD_TRIGGER, size,
					 session->user_stack_bytes, seen->time_ns);
	if (IS_ERR(request)) {
		/* The trigger is counted as lost. A one-shot watch must still come to its end. */
		raw_spin_lock_irq(&varwatch_lock);
		if (watch->flags & VARWATCH_F_ONESHOT)
			varwatch_trigger_post(watch, 0, NULL);
		raw_spin_unlock_irq(&varwatch_lock);
		return;
	}

	request->ops = varwatch_link_watches(link)->request.ops;
	hit = varwatch_add_hit(&request->head, watch, history);
	*hit = *seen;
	hit->writer_tid = task_pid_nr_ns(current, session->ns);
	if (hit->source == VARWATCH_SOURCE_KERNEL)
		hit->syscall = syscall_get_nr(current, current_pt_regs());
	history = varwatch_history_read(watch, (void *)(hit + 1), history, hit->time_ns);
	varwatch_section_trim(&request->head, hit, history * sizeof(struct varwatch_sample));
	varwatch_values_add(&request->head, watch, writer->values);
	varwatch_request_submit(request, current);
}

/* The writer does this itself, so not even a real-time one can keep it from being done. */
static void after_store(struct callback_head *work)
{
	struct writer *writer = container_of(work, struct writer, work);
	struct varwatch_target *target = varwatch_target_acquire_of(current);
	struct varwatch_watch *watch = target ? writer->watch : NULL;
	bool fired, over_rate, pause;

	if (!watch)
		goto out;

	raw_spin_lock_irq(&varwatch_lock);
	if (writer->in_kernel) {
		writer->in_kernel = false;
		exact_of(watch)->in_kernel--;
		if (!writer->fired)
			test_store(writer, VARWATCH_SOURCE_KERNEL);
	}
	fired = writer->fired;
	over_rate = writer->over_rate;
	pause = writer->wants_pause;
	writer->fired = false;
	writer->over_rate = false;
	writer->queued = false;
	raw_spin_unlock_irq(&varwatch_lock);

	if (fired) {
		raise_trigger(watch, writer);
		/* To the writer, so that it gets no further than the store. */
		if (watch->signal)
			send_sig(watch->signal, current, 1);
	}
	if (over_rate && !exact_of(watch)->throttled)
		throttle(watch);
	if (pause || writer->paused) {
		writer->paused = pause;
		update_breakpoints(writer);
		varwatch_trap_set_paused(&writer->trap, pause);
	}
out:
	varwatch_target_release(target);
	put_writer(writer);
}

/* Under varwatch_lock */
static void queue_after_store(struct writer *writer)
{
	if (writer->queued)
		return;

	refcount_inc(&writer->refs);
	writer->queued = !task_work_add(writer->thread, &writer->work, TWA_RESUME);
	if (!writer->queued)
		refcount_dec(&writer->refs);
}

/* Hard interrupt context, on PREEMPT_RT too */
static void on_kernel_store(struct irq_work *work)
{
	struct writer *writer = container_of(work, struct writer, kernel_store);

	raw_spin_lock(&varwatch_lock);
	if (writer->watch->slot && !writer->in_kernel) {
		writer->in_kernel = true;
		exact_of(writer->watch)->in_kernel++;
		queue_after_store(writer);
	}
	raw_spin_unlock(&varwatch_lock);
}

/* Under varwatch_lock */
static void set_storing(struct writer *writer, bool storing)
{
	exact_of(writer->watch)->storing += storing - writer->storing;
	writer->storing = storing;
}

/* Whether the value has changed, and no other thread's trap accounts for it. Likewise. */
static bool has_untested_value(struct varwatch_watch *watch)
{
	struct varwatch_exact *exact = exact_of(watch);
	u64 raw[2];

	return !exact->storing && !exact->in_kernel && exact->gapless && watch->slot &&
	       varwatch_read(watch, false, 0, raw) && memcmp(raw, exact->tested, sizeof(raw));
}

/* Likewise */
static void on_store(struct writer *writer, u16 source)
{
	set_storing(writer, false);
	/* One instruction can hit several breakpoints. */
	if (writer->watch->slot && !writer->queued) {
		test_store(writer, source);
		if (writer->fired || writer->over_rate)
			queue_after_store(writer);
	}
}

/* Likewise */
static void request_pause(struct writer *writer, bool pause)
{
	set_storing(writer, pause);
	writer->wants_pause = pause;
	queue_after_store(writer);
}

/* With interrupts off */
static void on_trap(struct varwatch_trap *trap, enum varwatch_trap_event event)
{
	struct writer *writer = container_of(trap, struct writer, trap);
	struct varwatch_watch *watch = writer->watch;

	if (event == VARWATCH_TRAP_KERNEL) {
		/* On arm64 an interrupt comes before the store, which then traps again. */
		if (data_race(watch->slot && !writer->in_kernel))
			irq_work_queue(&writer->kernel_store);
		return;
	}

	raw_spin_lock(&varwatch_lock);
	if (event == VARWATCH_TRAP_BEFORE) {
		/* arm64 seldom traps the kernel's stores. This writer must not get the blame. */
		if (has_untested_value(watch))
			on_store(writer, VARWATCH_SOURCE_UNSEEN);
		set_storing(writer, true);
	} else if (event == VARWATCH_TRAP_STORE) {
		on_store(writer, VARWATCH_SOURCE_STORE);
	} else if (event == VARWATCH_TRAP_NEARBY) {
		if (!exact_of(watch)->unseen_at && has_untested_value(watch))
			on_store(writer, VARWATCH_SOURCE_STORE);
	} else if (event == VARWATCH_TRAP_PAUSE) {
		request_pause(writer, true);
	} else if (writer->wants_pause) {
		exact_of(watch)->gapless &= event != VARWATCH_TRAP_GAP;
		request_pause(writer, false);
	}
	raw_spin_unlock(&varwatch_lock);
}

static void disarm(struct writer *writer)
{
	struct varwatch_watch *watch = writer->watch;
	int i;

	for (i = 0; i < ARRAY_SIZE(writer->events); i++)
		unregister_hw_breakpoint(writer->events[i]);
	varwatch_trap_destroy(&writer->trap);
	irq_work_sync(&writer->kernel_store);

	raw_spin_lock_irq(&varwatch_lock);
	exact_of(watch)->in_kernel -= writer->in_kernel;
	set_storing(writer, false);
	raw_spin_unlock_irq(&varwatch_lock);
	if (writer->fired)
		varwatch_count_lost(watch->link->session, 1);

	writer->watch = NULL;
	put_writer(writer);
}

static int set_breakpoint(struct writer *writer, int i)
{
	struct perf_event_attr attr;
	struct perf_event *event;

	init_breakpoint(&attr, writer, i);
	event = register_user_hw_breakpoint(&attr, varwatch_trap_handler, &writer->trap,
					    writer->thread);
	if (!IS_ERR(event))
		writer->events[i] = event;
	return PTR_ERR_OR_ZERO(event);
}

static int arm(struct varwatch_watch *watch, struct task_struct *thread)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	struct writer *writer;
	int i, err;

	/* A new thread can be found in the list before its parent gets to the hook. */
	if (xa_load(&extra->exact->writers, thread->pid))
		return 0;

	writer = kzalloc(sizeof(*writer) + extra->values_size, VARWATCH_GFP);
	if (!writer)
		return -ENOMEM;
	writer->watch = watch;
	writer->thread = thread;
	writer->trap.report = on_trap;
	varwatch_trap_init(&writer->trap);
	refcount_set(&writer->refs, 1);
	writer->kernel_store = IRQ_WORK_INIT_HARD(on_kernel_store);
	init_task_work(&writer->work, after_store);

	err = xa_insert(&extra->exact->writers, thread->pid, writer, VARWATCH_GFP);
	for (i = 0; !err && i < nr_breakpoints(watch); i++)
		err = set_breakpoint(writer, i);
	if (err) {
		xa_erase(&extra->exact->writers, thread->pid);
		disarm(writer);
	}
	return err == -ESRCH ? 0 : err;
}

/*
 * A thread's own variable is watched in that thread alone. There are only four
 * debug registers, so one for each thread's copy in every thread would never do.
 */
static bool is_for(struct varwatch_watch *watch, struct task_struct *thread)
{
	struct task_struct *owner = varwatch_extra(watch)->thread;

	return !owner || owner == thread;
}

int varwatch_exact_add(struct varwatch_watch *watch)
{
	struct varwatch_exact *exact = kzalloc(sizeof(*exact), VARWATCH_GFP);
	struct task_struct *thread = NULL;
	int err = 0;

	if (!exact)
		return -ENOMEM;

	exact->watch = watch;
	exact->target = watch->link->target;
	refcount_inc(&exact->target->refs);
	xa_init(&exact->writers);
	refcount_set(&exact->refs, 1);
	INIT_DELAYED_WORK(&exact->update, update);
	list_add_tail(&exact->node, &varwatch_link_watches(watch->link)->exacts);

	raw_spin_lock_irq(&varwatch_lock);
	varwatch_extra(watch)->exact = exact;
	exact->gapless = varwatch_read(watch, false, 0, exact->tested);
	get_addresses(watch, exact->addr);
	raw_spin_unlock_irq(&varwatch_lock);

	while ((thread = varwatch_next_thread(exact->target->task, thread, VARWATCH_PF_DONE))) {
		err = is_for(watch, thread) ? arm(watch, thread) : 0;
		if (err) {
			put_task_struct(thread);
			varwatch_exact_remove(watch);
			break;
		}
		cond_resched();
	}

	if (err == -ENOSPC)
		return -EBUSY;
	return err && err != -ENOMEM ? -EOPNOTSUPP : err;
}

void varwatch_exact_remove(struct varwatch_watch *watch)
{
	struct varwatch_exact *exact = exact_of(watch);
	struct writer *writer;
	unsigned long pid;

	xa_for_each(&exact->writers, pid, writer) {
		disarm(writer);
		cond_resched();
	}
	xa_destroy(&exact->writers);
	list_del(&exact->node);

	raw_spin_lock_irq(&varwatch_lock);
	varwatch_extra(watch)->exact = NULL;
	raw_spin_unlock_irq(&varwatch_lock);

	exact->watch = NULL;
	if (cancel_delayed_work(&exact->update))
		put_exact(exact);
	put_exact(exact);
}

/* Gives @thread the breakpoints that it lacks. Returns a watch for which it cannot, or NULL. */
struct varwatch_watch *varwatch_exact_thread_start(struct varwatch_link *link,
						   struct task_struct *thread)
{
	struct varwatch_exact *exact;

	list_for_each_entry(exact, &varwatch_link_watches(link)->exacts, node)
		if (is_for(exact->watch, thread) && arm(exact->watch, thread))
			return exact->watch;
	return NULL;
}

void varwatch_exact_thread_exit(struct varwatch_link *link)
{
	struct varwatch_exact *exact;
	struct writer *writer;

	list_for_each_entry(exact, &varwatch_link_watches(link)->exacts, node) {
		writer = xa_erase(&exact->writers, current->pid);
		if (writer)
			disarm(writer);
	}
}
