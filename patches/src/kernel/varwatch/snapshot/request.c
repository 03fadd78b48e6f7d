// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: a snapshot thread's queue, and the steps that turn a request into a record.
 *
 * The thread makes one record at a time. Users take turns, and within a user's turn
 * its links do, so nobody waits for more than one record of each other user. The
 * requests of one link are served in order.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "../internal.h"

/* Allocated requests that one link may have waiting */
#define MAX_REQUESTS	64

/* How long exit and exec wait for their records, at most */
#define FLUSH_JIFFIES	(2 * HZ)

/**
 * struct queue - what a snapshot thread has to do
 * @accounts: those with links that need a turn; under varwatch_lock
 * @outstanding: requests that are raised and not finished; likewise
 * @work: serves them
 * @served: is woken as each is finished
 */
static struct queue {
	struct list_head accounts;
	unsigned int outstanding;
	struct kthread_work work;
	wait_queue_head_t served;
} queues[2];

static struct queue *queue_of(struct varwatch_link *link)
{
	return &queues[link->session->privileged];
}

static void ask_for_turn(struct varwatch_link *link)
{
	struct varwatch_account *account = link->session->account;

	lockdep_assert_held(&varwatch_lock);

	if (list_empty(&link->queue_node))
		list_add_tail(&link->queue_node, &account->waiting);
	if (list_empty(&account->queue_node))
		list_add_tail(&account->queue_node, &queue_of(link)->accounts);
}

/* Returns the link whose turn it is, or NULL. Its requests keep it alive. */
static struct varwatch_link *next_turn(struct queue *queue)
{
	struct varwatch_account *account;
	struct varwatch_link *link;

	lockdep_assert_held(&varwatch_lock);

	account = list_first_entry_or_null(&queue->accounts, struct varwatch_account, queue_node);
	if (!account)
		return NULL;

	link = list_first_entry(&account->waiting, struct varwatch_link, queue_node);
	list_del_init(&link->queue_node);
	list_del_init(&account->queue_node);
	if (!list_empty(&account->waiting))
		list_add_tail(&account->queue_node, &queue->accounts);
	return link;
}

static void enqueue(struct varwatch_request *request)
{
	struct varwatch_link *link = request->link;

	list_move_tail(&request->node, &link->requests);
	ask_for_turn(link);
	kthread_queue_work(varwatch_snapshotters[link->session->privileged].worker,
			   &queue_of(link)->work);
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
 * are running: at the very time. Otherwise their dumps are in use, and it asks
 * them itself when it gets here.
 *
 * Context: Any, under varwatch_lock.
 */
void varwatch_raise(struct varwatch_request *request, u64 time, struct list_head *held)
{
	struct varwatch_link *link = request->link;

	if (list_empty(&request->node)) {
		if (!queue_of(link)->outstanding++ && time)
			varwatch_cpus_ask(link, time);
		link->raised++;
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

	request = kvmalloc(sizeof(*request) + head_size, VARWATCH_GFP);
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
	varwatch_count_lost(link->session, type == VARWATCH_RECORD_TRIGGER);
	return ERR_PTR(err);
}

/* Takes over @request. If there is an @origin, it is caught as it is now. */
void varwatch_request_submit(struct varwatch_request *request, struct task_struct *origin)
{
	request->origin = origin ? varwatch_dump_origin(origin, request->stack_bytes) : NULL;
	raw_spin_lock_irq(&varwatch_lock);
	varwatch_raise(request, request->head.record->time_ns, NULL);
	raw_spin_unlock_irq(&varwatch_lock);
}

static bool has_served(struct varwatch_link *link, unsigned int raised)
{
	return (int)(READ_ONCE(link->served) - raised) >= 0;
}

static unsigned int raised_so_far(struct varwatch_link *link)
{
	unsigned int raised;

	raw_spin_lock_irq(&varwatch_lock);
	raised = link->raised;
	raw_spin_unlock_irq(&varwatch_lock);
	return raised;
}

/*
 * Waits until the snapshot threads have caught up with @target, which the caller
 * keeps referenced. Drops varwatch_mutex meanwhile. An exiting task has a fatal
 * signal pending, so the wait is bounded by time instead.
 */
void varwatch_flush(struct varwatch_target *target)
{
	struct varwatch_link *link, *prev = NULL;
	long left = FLUSH_JIFFIES;

	/* A link stays on the list for as long as it is referenced. */
	list_for_each_entry(link, &target->links, target_node) {
		unsigned int raised = raised_so_far(link);

		if (!left || has_served(link, raised))
			continue;

		refcount_inc(&link->refs);
		if (prev)
			varwatch_link_put(prev);
		prev = link;
		varwatch_leave();
		left = wait_event_idle_timeout(queue_of(link)->served, has_served(link, raised),
					       left);
		varwatch_enter();
	}
	if (prev)
		varwatch_link_put(prev);
}

/*
 * Waits until all that @link has raised so far is published, or counted as lost. The
 * caller keeps it referenced. Drops varwatch_mutex meanwhile.
 */
int varwatch_link_flush(struct varwatch_link *link)
{
	unsigned int raised = raised_so_far(link);
	int err;

	if (has_served(link, raised))
		return 0;

	varwatch_leave();
	/* As load, the caller would be a blocked task in its own snapshot. */
	err = wait_event_state(queue_of(link)->served, has_served(link, raised),
			       (TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE));
	varwatch_enter();
	return err ? -EINTR : 0;
}

/* VARWATCH_SNAPSHOT. Drops varwatch_mutex while it waits. */
int varwatch_request_snapshot(struct varwatch_link *link, const void *unused)
{
	struct varwatch_request *request;

	request = varwatch_request_alloc(link, VARWATCH_RECORD_SNAPSHOT,
					 sizeof(struct varwatch_record), 0, ktime_get_ns());
	if (IS_ERR(request))
		return PTR_ERR(request);
	varwatch_request_submit(request, NULL);
	return varwatch_link_flush(link);
}

/* Adds the snapshot to what @draft holds so far, and sends the record on its way. */
static void complete_record(struct varwatch_request *request, struct varwatch_draft *draft)
{
	struct varwatch_link *link = request->link;
	struct varwatch_session *session = link->session;
	struct varwatch_record *record = draft->record;
	bool trigger = record->type == VARWATCH_RECORD_TRIGGER;
	struct varwatch_system *system = varwatch_snapshot(request, draft);
	struct varwatch_report *report = NULL;

	if (trigger) {
		varwatch_trigger_signal(link, record);
		report = varwatch_report_make(link, record);
	}
	if (!session->own)
		varwatch_add_symbols(draft, session);

	/* After a revocation or an exec, it may hold what the session must not see. */
	varwatch_enter();
	if (!link->ended || link->ended == VARWATCH_END_EXIT) {
		varwatch_publish(session, record);
		varwatch_report_keep(report);
		report = NULL;
		varwatch_trigger_finish(link, record);
	} else if (link->ended == VARWATCH_END_EXEC && trigger) {
		/* The hits are of the old program, and only the tasks are of the new. */
		system->omitted_tasks = system->running + system->blocked;
		varwatch_section_trim(draft, system, 0);
		varwatch_publish(session, record);
	} else {
		varwatch_count_lost(session, varwatch_count_hits(record));
	}
	varwatch_leave();
	varwatch_report_put(report);
}

/* Makes one record of the link's backlog. Hits get half of it. */
static void serve_pending(struct varwatch_link *link)
{
	struct varwatch_request request = { .link = link, .time = link->backlog_time };
	struct varwatch_draft *draft = &link->session->draft;
	struct varwatch_draft hits = { draft->record, draft->size / 2 };

	varwatch_draft_begin(draft, VARWATCH_RECORD_TRIGGER, link, request.time);
	link->backlog = varwatch_emit_pending(&hits, link->backlog);
	if (draft->record->size > sizeof(*draft->record))
		complete_record(&request, draft);
}

static void serve_allocated(struct varwatch_request *request)
{
	struct varwatch_link *link = request->link;
	struct varwatch_draft *draft = &link->session->draft;

	memcpy(draft->record, request->head.record, request->head.record->size);
	complete_record(request, draft);
	varwatch_dump_free(request->origin);

	varwatch_enter();
	varwatch_uncharge(link->session->account, VARWATCH_USE_KB, request->charged_kb);
	link->nr_requests--;
	varwatch_leave();
	kvfree(request);
}

/* One request of @link is done with. */
static void finish(struct varwatch_link *link)
{
	struct queue *queue = queue_of(link);
	bool last;

	/* While a request is outstanding, no interrupt touches the CPUs' dumps. */
	raw_spin_lock_irq(&varwatch_lock);
	last = queue->outstanding == 1;
	raw_spin_unlock_irq(&varwatch_lock);
	if (last)
		varwatch_cpus_forget(link->session->privileged);

	varwatch_enter();
	raw_spin_lock_irq(&varwatch_lock);
	queue->outstanding--;
	WRITE_ONCE(link->served, link->served + 1);
	raw_spin_unlock_irq(&varwatch_lock);
	varwatch_link_put(link);
	varwatch_leave();
	wake_up_all(&queue->served);
}

static bool serve_one(struct queue *queue)
{
	struct varwatch_request *request = NULL;
	struct varwatch_watch *pending = NULL;
	struct varwatch_link *link;

	raw_spin_lock_irq(&varwatch_lock);
	link = next_turn(queue);
	if (link && !link->backlog) {
		request = list_first_entry(&link->requests, struct varwatch_request, node);
		/* From here on, the link's own request can be raised again. */
		list_del_init(&request->node);
		if (request == &link->request) {
			swap(pending, link->pending);
			/* A watch can fire between its pending being taken and told. */
			link->backlog_time = request->time ?: ktime_get_ns();
			request = NULL;
		}
	}
	raw_spin_unlock_irq(&varwatch_lock);
	if (!link)
		return false;

	if (pending)
		link->backlog = varwatch_order_pending(pending);
	if (request)
		serve_allocated(request);
	else
		serve_pending(link);

	raw_spin_lock_irq(&varwatch_lock);
	if (link->backlog || !list_empty(&link->requests))
		ask_for_turn(link);
	raw_spin_unlock_irq(&varwatch_lock);
	if (!link->backlog)
		finish(link);
	return true;
}

static void serve(struct kthread_work *work)
{
	struct queue *queue = container_of(work, struct queue, work);

	while (serve_one(queue))
		varwatch_worker_pace(&varwatch_snapshotters[queue - queues]);
}

/* A work item stays bound to its thread, so a new thread needs it set up anew. */
void varwatch_requests_start(bool privileged)
{
	struct queue *queue = &queues[privileged];

	INIT_LIST_HEAD(&queue->accounts);
	init_waitqueue_head(&queue->served);
	kthread_init_work(&queue->work, serve);
}
