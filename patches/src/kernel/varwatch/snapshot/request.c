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

#include "../session/service.h"
#include "dump.h"

/* Allocated requests that one link may have waiting */
#define MAX_REQUESTS	64

/* How long exit, exec and a crash wait for their records, at most */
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

/**
 * struct user_queue - the requests of one account; under varwatch_lock
 * @node: in the queue's accounts, while it has @links
 * @links: those that need a turn
 */
struct user_queue {
	struct list_head node;
	struct list_head links;
};

/**
 * struct link_queue - the requests of one link; under varwatch_lock, unless noted
 * @link: back to it
 * @node: in its user's links, while it needs a turn
 * @requests: those that wait, oldest first
 * @held: one that is raised, and held back from @requests
 * @raised: counts them as they are made
 * @served: and as they are finished
 * @nr_allocated: unfinished ones with a head; under the target's mutex
 * @serving: the one that has had a turn and needs more; the thread's own
 * @time: of its event; likewise
 */
struct link_queue {
	struct varwatch_link *link;
	struct list_head node;
	struct list_head requests;
	struct varwatch_request *held;
	unsigned int raised;
	unsigned int served;
	unsigned int nr_allocated;
	struct varwatch_request *serving;
	u64 time;
};

static struct varwatch_service service;

static struct queue *queue_of(struct varwatch_link *link)
{
	return &queues[link->session->privileged];
}

static struct link_queue *link_queue(struct varwatch_link *link)
{
	return varwatch_state(&service, LINK, link);
}

static void ask_for_turn(struct varwatch_link *link)
{
	struct user_queue *user = varwatch_state(&service, ACCOUNT, link->session->account);

	lockdep_assert_held(&varwatch_lock);

	if (list_empty(&link_queue(link)->node))
		list_add_tail(&link_queue(link)->node, &user->links);
	if (list_empty(&user->node))
		list_add_tail(&user->node, &queue_of(link)->accounts);
}

/* Returns the link whose turn it is, or NULL. Its requests keep it alive. */
static struct link_queue *next_turn(struct queue *queue)
{
	struct user_queue *user;
	struct link_queue *lq;

	lockdep_assert_held(&varwatch_lock);

	user = list_first_entry_or_null(&queue->accounts, struct user_queue, node);
	if (!user)
		return NULL;

	lq = list_first_entry(&user->links, struct link_queue, node);
	list_del_init(&lq->node);
	list_del_init(&user->node);
	if (!list_empty(&user->links))
		list_add_tail(&user->node, &queue->accounts);
	return lq;
}

static void enqueue(struct varwatch_request *request)
{
	struct varwatch_link *link = request->link;

	if (link_queue(link)->held == request)
		link_queue(link)->held = NULL;
	list_move_tail(&request->node, &link_queue(link)->requests);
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

	lockdep_assert_held(&varwatch_lock);

	if (list_empty(&request->node)) {
		if (!queue_of(link)->outstanding++ && time)
			varwatch_cpus_ask(link, time);
		link_queue(link)->raised++;
		refcount_inc(&link->refs);
		request->time = 0;
		/* A flush counts on the order of a link's requests. */
		if (link_queue(link)->held)
			enqueue(link_queue(link)->held);
		if (held) {
			list_add_tail(&request->node, held);
			link_queue(link)->held = request;
		} else {
			enqueue(request);
		}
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
 * Context: Under the target's mutex, which is kept until varwatch_request_submit().
 * Return: the request; or an error pointer, and the record is counted as lost.
 */
struct varwatch_request *varwatch_request_alloc(struct varwatch_link *link, u16 type,
						u32 head_size, u32 stack_bytes, u64 time)
{
	u32 outer_bytes = stack_bytes ? varwatch_outer_bytes(link->session) : 0;
	u32 kb = link->charged ? (head_size + stack_bytes + outer_bytes) / SZ_1K + 2 : 0;
	struct varwatch_account *account = link->session->account;
	struct varwatch_request *request;
	int err = -EBUSY;

	if (link_queue(link)->nr_allocated < MAX_REQUESTS)
		err = varwatch_charge(account, VARWATCH_USE_KB, kb);
	if (err)
		goto lost;

	request = kvmalloc(sizeof(*request) + head_size, VARWATCH_GFP);
	if (!request) {
		varwatch_uncharge(account, VARWATCH_USE_KB, kb);
		err = -ENOMEM;
		goto lost;
	}

	link_queue(link)->nr_allocated++;
	request->stack_bytes = stack_bytes;
	request->charged_kb = kb;
	INIT_LIST_HEAD(&request->node);
	request->link = link;
	request->ops = NULL;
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
	u32 inner = request->stack_bytes;
	u32 outer = inner ? varwatch_outer_bytes(request->link->session) : 0;

	request->origin = origin ? varwatch_dump_origin(origin, inner, outer) : NULL;
	raw_spin_lock_irq(&varwatch_lock);
	varwatch_raise(request, request->head.record->time_ns, NULL);
	raw_spin_unlock_irq(&varwatch_lock);
}

static bool has_served(struct varwatch_link *link, unsigned int raised)
{
	return (int)(READ_ONCE(link_queue(link)->served) - raised) >= 0;
}

static unsigned int raised_so_far(struct varwatch_link *link)
{
	unsigned int raised;

	raw_spin_lock_irq(&varwatch_lock);
	raised = link_queue(link)->raised;
	raw_spin_unlock_irq(&varwatch_lock);
	return raised;
}

/* Returns what is left of @timeout, which is nothing if the caller has been killed. */
static long wait_until_served(struct varwatch_link *link, unsigned int raised, long timeout,
			      unsigned int state)
{
	DEFINE_WAIT(wait);

	while (timeout) {
		prepare_to_wait(&queue_of(link)->served, &wait, state);
		if (has_served(link, raised))
			break;
		timeout = signal_pending_state(state, current) ? 0 : schedule_timeout(timeout);
	}
	finish_wait(&queue_of(link)->served, &wait);
	return timeout;
}

/*
 * Waits in @state, and for a bounded time, until the snapshot threads have caught up with
 * @target, which the caller has acquired. Drops its mutex meanwhile.
 */
void __varwatch_flush(struct varwatch_target *target, unsigned int state)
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
		rt_mutex_unlock(&target->mutex);
		left = wait_until_served(link, raised, left, state);
		rt_mutex_lock(&target->mutex);
	}
	if (prev)
		varwatch_link_put(prev);
}

/*
 * Waits until all that @link has raised so far is published, or counted as lost. The
 * caller keeps it referenced, and has acquired the target, whose mutex this drops meanwhile.
 */
int varwatch_link_flush(struct varwatch_link *link)
{
	unsigned int raised = raised_so_far(link);
	int err;

	if (has_served(link, raised))
		return 0;

	rt_mutex_unlock(&link->target->mutex);
	/* As load, the caller would be a blocked task in its own snapshot. */
	err = wait_event_state(queue_of(link)->served, has_served(link, raised),
			       (TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE));
	rt_mutex_lock(&link->target->mutex);
	return err ? -EINTR : 0;
}

static int request_snapshot(struct varwatch_link *link, void *unused)
{
	struct varwatch_request *request;

	request = varwatch_request_alloc(link, VARWATCH_RECORD_SNAPSHOT,
					 sizeof(struct varwatch_record), 0, ktime_get_ns());
	if (IS_ERR(request))
		return PTR_ERR(request);
	varwatch_request_submit(request, NULL);
	return varwatch_link_flush(link);
}

/* VARWATCH_SNAPSHOT */
static int take_snapshot(struct varwatch_session *session, void *arg)
{
	return varwatch_with_link(session, *(unsigned long *)arg, request_snapshot, NULL);
}

/* After a revocation or an exec, a snapshot may hold what the session must not see. */
static bool may_deliver(struct varwatch_link *link)
{
	return !link->ended || link->ended == VARWATCH_END_EXIT;
}

/* Adds the snapshot to what @draft holds so far, and sends the record on its way. */
static void complete_record(struct link_queue *lq, struct varwatch_draft *draft)
{
	const struct varwatch_request_ops *ops = lq->serving->ops;
	struct varwatch_record *record = draft->record;
	struct varwatch_link *link = lq->link;
	struct varwatch_system *system;

	system = varwatch_snapshot(link, lq->serving->origin, lq->time, draft);

	varwatch_target_acquire(link->target);
	if (may_deliver(link)) {
		if (ops)
			ops->captured(link, record);
		varwatch_call_services(snapshot_taken, link, record);
	}
	varwatch_target_release(link->target);

	if (!link->session->own)
		varwatch_add_symbols(draft, link->session);

	varwatch_target_acquire(link->target);
	if (may_deliver(link)) {
		varwatch_publish(link->session, record);
		if (ops)
			ops->published(link, record);
	} else if (link->ended == VARWATCH_END_EXEC && record->type == VARWATCH_RECORD_TRIGGER) {
		/* The hits are of the old program, and only the tasks are of the new. */
		system->omitted_tasks = system->running + system->blocked;
		varwatch_section_trim(draft, system, 0);
		varwatch_publish(link->session, record);
	} else {
		varwatch_count_lost(link->session, varwatch_count_hits(record));
	}
	varwatch_target_release(link->target);
}

/* Makes one record for the request that is being served. Returns true if it needs another. */
static bool make_record(struct link_queue *lq)
{
	struct varwatch_draft *draft = &lq->link->session->draft;
	struct varwatch_record *head = lq->serving->head.record;
	bool more = false;

	if (head) {
		memcpy(draft->record, head, head->size);
	} else {
		/* The leading sections get half of it. */
		struct varwatch_draft half = { draft->record, draft->size / 2 };

		varwatch_draft_begin(draft, VARWATCH_RECORD_TRIGGER, lq->link, lq->time);
		more = lq->serving->ops->fill(lq->link, &half);
	}
	if (head || draft->record->size > sizeof(*draft->record))
		complete_record(lq, draft);
	return more;
}

static void finish(struct link_queue *lq)
{
	struct varwatch_request *request = lq->serving;
	struct varwatch_link *link = lq->link;
	struct queue *queue = queue_of(link);
	bool last;

	/* While a request is outstanding, no interrupt touches the CPUs' dumps. */
	raw_spin_lock_irq(&varwatch_lock);
	last = queue->outstanding == 1;
	raw_spin_unlock_irq(&varwatch_lock);
	if (last)
		varwatch_cpus_forget(link->session->privileged);

	varwatch_target_acquire(link->target);
	lq->serving = NULL;
	if (request->head.record) {
		varwatch_dump_free(request->origin);
		varwatch_uncharge(link->session->account, VARWATCH_USE_KB, request->charged_kb);
		lq->nr_allocated--;
		kvfree(request);
	}
	raw_spin_lock_irq(&varwatch_lock);
	queue->outstanding--;
	WRITE_ONCE(lq->served, lq->served + 1);
	raw_spin_unlock_irq(&varwatch_lock);
	varwatch_link_release(link);
	wake_up_all(&queue->served);
}

static bool serve_one(struct queue *queue)
{
	struct link_queue *lq;
	bool more;

	raw_spin_lock_irq(&varwatch_lock);
	lq = next_turn(queue);
	if (lq && !lq->serving) {
		lq->serving = list_first_entry(&lq->requests, struct varwatch_request, node);
		list_del_init(&lq->serving->node);
		/* What needed no snapshot may come to need one before it is written. */
		lq->time = lq->serving->time ?: ktime_get_ns();
		if (!lq->serving->head.record)
			lq->serving->ops->take(lq->link);
	}
	raw_spin_unlock_irq(&varwatch_lock);
	if (!lq)
		return false;

	more = make_record(lq);

	raw_spin_lock_irq(&varwatch_lock);
	if (more || !list_empty(&lq->requests))
		ask_for_turn(lq->link);
	raw_spin_unlock_irq(&varwatch_lock);
	if (!more)
		finish(lq);
	return true;
}

static void serve(struct kthread_work *work)
{
	struct queue *queue = container_of(work, struct queue, work);

	while (serve_one(queue))
		varwatch_worker_pace(&varwatch_snapshotters[queue - queues]);
}

static int start(bool privileged)
{
	struct queue *queue = &queues[privileged];

	INIT_LIST_HEAD(&queue->accounts);
	init_waitqueue_head(&queue->served);
	/* A work item stays bound to its thread, so a new thread needs it set up anew. */
	kthread_init_work(&queue->work, serve);
	return varwatch_cpus_start(privileged) ?:
	       varwatch_worker_start(&varwatch_snapshotters[privileged], "snap", privileged);
}

static void stop(bool privileged)
{
	varwatch_worker_stop(&varwatch_snapshotters[privileged]);
	varwatch_cpus_stop(privileged);
}

static void account_init(struct varwatch_account *account)
{
	struct user_queue *user = varwatch_state(&service, ACCOUNT, account);

	INIT_LIST_HEAD(&user->node);
	INIT_LIST_HEAD(&user->links);
}

static void link_init(struct varwatch_link *link)
{
	link_queue(link)->link = link;
	INIT_LIST_HEAD(&link_queue(link)->node);
	INIT_LIST_HEAD(&link_queue(link)->requests);
}

static struct varwatch_service service __ro_after_init = {
	.features = IS_ENABLED(CONFIG_VARWATCH_CAUSES) ? VARWATCH_HAS_CAUSES : 0,
	.state_size[VARWATCH_IN_ACCOUNT]	= sizeof(struct user_queue),
	.state_size[VARWATCH_IN_LINK]		= sizeof(struct link_queue),
	.operations[VARWATCH_SNAPSHOT]		= take_snapshot,
	.on_start				= start,
	.on_stop				= stop,
	.on_account_init			= account_init,
	.on_link_init				= link_init,
};

static int __init varwatch_snapshot_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_snapshot_init);
