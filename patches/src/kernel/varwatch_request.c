// SPDX-License-Identifier: GPL-2.0
/* varwatch: the snapshot thread's queue, and the steps that turn a request into a record. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "varwatch_internal.h"

/* Allocated requests that one link may have waiting */
#define MAX_REQUESTS	64

/* How long exit, exec and removal wait for a record, at most */
#define FLUSH_JIFFIES	(2 * HZ)

/* Under varwatch_lock. Privileged sessions have the second queue, and go first. */
static struct list_head queues[2] = { LIST_HEAD_INIT(queues[0]), LIST_HEAD_INIT(queues[1]) };
static unsigned int outstanding;

static struct kthread_work serve_work;
static DECLARE_WAIT_QUEUE_HEAD(served);

static void enqueue(struct varwatch_request *request)
{
	list_move_tail(&request->node, &queues[request->link->session->privileged]);
	kthread_queue_work(varwatch_snapshotter.worker, &serve_work);
}

/* Under varwatch_lock. Interrupt context, or any other. */
void varwatch_release_requests(struct list_head *held)
{
	while (!list_empty(held))
		enqueue(list_first_entry(held, struct varwatch_request, node));
}

/**
 * varwatch_raise - ask for the snapshot thread
 * @request: may be raised already
 * @time: of the event, or 0 if no snapshot is needed
 * @held: if not NULL, the request waits here for varwatch_release_requests()
 *
 * If the thread has nothing else to do, this is where the CPUs are asked what they
 * are running: at the very time. Otherwise their probes are in use, and it asks
 * them itself when it gets here.
 *
 * Context: Any, under varwatch_lock.
 */
void varwatch_raise(struct varwatch_request *request, u64 time, struct list_head *held)
{
	struct varwatch_link *link = request->link;

	if (list_empty(&request->node)) {
		if (time && !outstanding)
			varwatch_cpus_ask(link, time);
		outstanding++;
		link->target->raised++;
		refcount_inc(&link->refs);
		request->time = 0;
		if (held)
			list_add_tail(&request->node, held);
		else
			enqueue(request);
	}
	if (!request->time)
		request->time = time;
}

/**
 * varwatch_request_alloc - start a request whose record begins with sections of its own
 * @link: on whose behalf
 * @type: of the record
 * @head_size: room for the head and those sections
 * @stack_bytes: how much to keep of the user stack of the thread that caused it
 * @time: of the event
 *
 * Context: Under varwatch_mutex, which is kept until varwatch_request_submit().
 * Return: the request; or an error pointer, and the record is counted as lost.
 */
struct varwatch_request *varwatch_request_alloc(struct varwatch_link *link, u16 type,
						u32 head_size, u32 stack_bytes, u64 time)
{
	u32 kb = link->charged ? (head_size + stack_bytes) / SZ_1K + 2 : 0;
	struct varwatch_account *account = link->session->account;
	struct varwatch_request *request;
	int err = -EBUSY;

	if (link->nr_requests < MAX_REQUESTS)
		err = varwatch_charge(account, VARWATCH_USE_KB, kb);
	if (err)
		goto lost;

	request = kvmalloc(sizeof(*request) + head_size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!request) {
		varwatch_uncharge(account, VARWATCH_USE_KB, kb);
		err = -ENOMEM;
		goto lost;
	}

	link->nr_requests++;
	request->stack_bytes = stack_bytes;
	request->charged_kb = kb;
	INIT_LIST_HEAD(&request->node);
	request->link = link;
	request->head.record = (struct varwatch_record *)(request + 1);
	request->head.size = head_size;
	varwatch_draft_begin(&request->head, type, link, time);
	return request;
lost:
	varwatch_count_lost(link->session);
	return ERR_PTR(err);
}

/* Takes over @request. If there is an @origin, it is caught as it is now. */
void varwatch_request_submit(struct varwatch_request *request, struct task_struct *origin)
{
	request->origin = origin ? varwatch_probe_origin(origin, request->stack_bytes) : NULL;
	raw_spin_lock_irq(&varwatch_lock);
	varwatch_raise(request, request->head.record->time_ns, NULL);
	raw_spin_unlock_irq(&varwatch_lock);
}

static bool has_served(struct varwatch_target *target, unsigned int raised)
{
	return (int)(READ_ONCE(target->served) - raised) >= 0;
}

/*
 * Waits until the snapshot thread has caught up with @target. Drops varwatch_mutex
 * meanwhile, so afterwards @target may be gone. An exiting task has a fatal signal
 * pending, so the wait is bounded by time instead.
 */
void varwatch_flush(struct varwatch_target *target)
{
	unsigned int raised;

	raw_spin_lock_irq(&varwatch_lock);
	raised = target->raised;
	raw_spin_unlock_irq(&varwatch_lock);
	if (has_served(target, raised))
		return;

	target->refs++;
	varwatch_leave();
	wait_event_idle_timeout(served, has_served(target, raised), FLUSH_JIFFIES);
	varwatch_enter();
	varwatch_target_put(target);
}

/* VARWATCH_SNAPSHOT. Drops varwatch_mutex while it waits. */
int varwatch_request_snapshot(struct varwatch_link *link, const void *unused)
{
	struct varwatch_request *request;
	unsigned int turn;
	int err;

	request = varwatch_request_alloc(link, VARWATCH_RECORD_SNAPSHOT,
					 sizeof(struct varwatch_record), 0, ktime_get_ns());
	if (IS_ERR(request))
		return PTR_ERR(request);
	varwatch_request_submit(request, NULL);

	/* Requests of one link are served in order. */
	turn = link->nr_served + link->nr_requests;
	varwatch_leave();
	/* As load, the caller would be a blocked task in its own snapshot. */
	err = wait_event_state(served, (int)(READ_ONCE(link->nr_served) - turn) >= 0,
			       (TASK_KILLABLE | TASK_NOLOAD));
	varwatch_enter();
	return err ? -EINTR : 0;
}

/* Adds the snapshot to what @draft holds so far, and sends the record on its way. */
static void complete_record(struct varwatch_request *request, struct varwatch_draft *draft)
{
	struct varwatch_link *link = request->link;
	struct varwatch_session *session = link->session;
	struct varwatch_record *record = draft->record;
	struct varwatch_report *report = NULL;

	varwatch_snapshot(request, draft);
	if (record->type == VARWATCH_RECORD_TRIGGER) {
		varwatch_trigger_signal(link, record);
		report = varwatch_report_make(link, record);
	}
	if (!session->own)
		varwatch_add_symbols(draft, session);

	/* After a revocation or an exec, it may hold what the session must not see. */
	varwatch_enter();
	if (link->ended && link->ended != VARWATCH_END_EXIT) {
		varwatch_count_lost(session);
		varwatch_report_put(report);
	} else {
		varwatch_publish(session, record);
		varwatch_report_keep(report);
		varwatch_trigger_finish(link, record);
	}
	varwatch_leave();
}

/* Hits get half of a record. If that is too little, more records follow. */
static void serve_news(struct varwatch_request *request, struct varwatch_watch *news)
{
	struct varwatch_draft *draft = &request->link->session->draft;
	struct varwatch_draft hits = { draft->record, draft->size / 2 };

	/* A watch can fire between its news being taken and told. */
	if (!request->time)
		request->time = ktime_get_ns();

	news = varwatch_order_news(news);
	while (news) {
		varwatch_draft_begin(draft, VARWATCH_RECORD_TRIGGER, request->link, request->time);
		news = varwatch_tell_news(&hits, news);
		if (draft->record->size > sizeof(*draft->record))
			complete_record(request, draft);
		if (news)
			varwatch_worker_pace(&varwatch_snapshotter);
	}
}

static void finish(struct varwatch_request *request)
{
	struct varwatch_link *link = request->link;
	bool last;

	/* While a request is outstanding, no interrupt touches the CPUs' probes. */
	raw_spin_lock_irq(&varwatch_lock);
	last = outstanding == 1;
	raw_spin_unlock_irq(&varwatch_lock);
	if (last)
		varwatch_cpus_forget();

	varwatch_enter();
	raw_spin_lock_irq(&varwatch_lock);
	outstanding--;
	WRITE_ONCE(link->target->served, link->target->served + 1);
	raw_spin_unlock_irq(&varwatch_lock);
	if (request->head.record) {
		varwatch_uncharge(link->session->account, VARWATCH_USE_KB, request->charged_kb);
		link->nr_requests--;
		WRITE_ONCE(link->nr_served, link->nr_served + 1);
	}
	varwatch_link_put(link);
	varwatch_leave();
	wake_up_all(&served);
}

static bool serve_one(void)
{
	struct varwatch_request *request, taken;
	struct varwatch_watch *news = NULL;
	struct varwatch_draft *draft;

	raw_spin_lock_irq(&varwatch_lock);
	request = list_first_entry_or_null(&queues[!list_empty(&queues[1])],
					   struct varwatch_request, node);
	if (request) {
		/* From here on, the link's own request can be raised again. */
		list_del_init(&request->node);
		taken = *request;
		if (!taken.head.record)
			swap(news, taken.link->news);
	}
	raw_spin_unlock_irq(&varwatch_lock);
	if (!request)
		return false;

	if (taken.head.record) {
		draft = &taken.link->session->draft;
		memcpy(draft->record, taken.head.record, taken.head.record->size);
		complete_record(&taken, draft);
		varwatch_probe_free(taken.origin);
		kvfree(request);
	} else {
		serve_news(&taken, news);
	}
	finish(&taken);
	return true;
}

static void serve(struct kthread_work *work)
{
	while (serve_one())
		varwatch_worker_pace(&varwatch_snapshotter);
}

/* A work item stays bound to its thread, so a new thread needs it set up anew. */
void varwatch_requests_start(void)
{
	kthread_init_work(&serve_work, serve);
}
