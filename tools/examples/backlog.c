// SPDX-License-Identifier: GPL-2.0
/*
 * A server with a fault that its own logs would never show. The producer queues
 * an order every millisecond, and the consumer handles each in far less. But
 * now and then an auditor keeps the ledger locked while it waits for a slow
 * peer, and the queue backs up. It knows nothing of varwatch.
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#define QUEUE_SIZE	1024
#define ORDERS		2000
#define AUDIT_AFTER	300
#define PEER_TIMEOUT_MS	3000

static struct {
	atomic_uint head, tail;
	sem_t filled, free;
	unsigned int amounts[QUEUE_SIZE];
} queue;

static struct {
	pthread_mutex_t lock;
	sem_t audit_due;
	unsigned long total;
} ledger = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void *produce(void *unused)
{
	pthread_setname_np(pthread_self(), "producer");
	for (unsigned int order = 0; order < ORDERS; order++) {
		sem_wait(&queue.free);
		queue.amounts[queue.head % QUEUE_SIZE] = order;
		queue.head++;
		sem_post(&queue.filled);
		usleep(1000);
	}
	return unused;
}

static void book_order(unsigned int amount)
{
	pthread_mutex_lock(&ledger.lock);
	ledger.total += amount;
	pthread_mutex_unlock(&ledger.lock);
}

static void *consume(void *unused)
{
	pthread_setname_np(pthread_self(), "consumer");
	while (queue.tail < ORDERS) {
		sem_wait(&queue.filled);
		book_order(queue.amounts[queue.tail % QUEUE_SIZE]);
		if (++queue.tail == AUDIT_AFTER)
			sem_post(&ledger.audit_due);
		sem_post(&queue.free);
	}
	return unused;
}

static void audit_ledger(int peer)
{
	struct pollfd reply = { .fd = peer, .events = POLLIN };

	pthread_mutex_lock(&ledger.lock);
	poll(&reply, 1, PEER_TIMEOUT_MS);	/* waits for the peer with the ledger locked */
	pthread_mutex_unlock(&ledger.lock);
}

static void *audit(void *peer)
{
	pthread_setname_np(pthread_self(), "auditor");
	sem_wait(&ledger.audit_due);
	audit_ledger(*(int *)peer);
	return NULL;
}

int main(void)
{
	void *(*jobs[])(void *) = { produce, consume, audit };
	pthread_t threads[3];
	int peer[2];

	if (pipe(peer) || sem_init(&queue.filled, 0, 0) || sem_init(&queue.free, 0, QUEUE_SIZE) ||
	    sem_init(&ledger.audit_due, 0, 0))
		return 1;
	for (int i = 0; i < 3; i++)
		if (pthread_create(&threads[i], NULL, jobs[i], peer))
			return 1;
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
