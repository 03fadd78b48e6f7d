// SPDX-License-Identifier: GPL-2.0
/* Incidents with locks and threads. */
#include <poll.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "stage.h"

#define FUTEX_WAIT_PRIVATE	128

static struct {
	long entries[5];
	pthread_mutex_t lock;
	struct {
		int id;
		pthread_rwlock_t lock;
	} shards[4];
} cache;

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *lock = &cache.lock;

static void take(pthread_mutex_t *mutex)
{
	beat();
	pthread_mutex_lock(mutex);
	abort();
}

static void hold_and_sleep(void)
{
	pthread_mutex_t *volatile held = lock;

	pthread_mutex_lock(held);
	ready();
	poll(NULL, 0, -1);
	pthread_mutex_unlock(held);
}

static void wait_for_sleeper(int type, int protocol, int robustness)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, type);
	pthread_mutexattr_setprotocol(&attr, protocol);
	pthread_mutexattr_setrobust(&attr, robustness);
	CHECK(!pthread_mutex_init(lock, &attr));
	start_thread("culprit", hold_and_sleep);
	take(lock);
}

INCIDENT(mutex)
{
	wait_for_sleeper(PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
}

INCIDENT(recursive_mutex)
{
	wait_for_sleeper(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
}

INCIDENT(pi_mutex)
{
	wait_for_sleeper(PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
}

INCIDENT(robust_mutex)
{
	lock = malloc(sizeof(*lock));
	wait_for_sleeper(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
}

static void hold_and_spin(void)
{
	pthread_mutex_lock(lock);
	ready();
	spin();
}

INCIDENT(spinning_holder)
{
	start_thread("culprit", hold_and_spin);
	take(lock);
}

static void hold_and_exit(void)
{
	pthread_mutex_lock(lock);
	ready();
}

INCIDENT(exited_holder)
{
	pthread_join(start_thread("culprit", hold_and_exit), NULL);
	take(lock);
}

static void hold_in_process(void)
{
	pthread_mutex_lock(lock);
	ready();
	linger();
}

INCIDENT(shared_mutex)
{
	pthread_mutexattr_t attr;

	lock = shared_memory();
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(lock, &attr);
	start_process("culprit", hold_in_process);
	take(lock);
}

static void accounts_then_journal(void)
{
	pthread_mutex_lock(&accounts);
	ready();
	pthread_mutex_lock(&journal);
}

INCIDENT(deadlock)
{
	pthread_mutex_lock(&journal);
	start_thread("culprit", accounts_then_journal);
	take(&accounts);
}

static void journal_then_cache(void)
{
	pthread_mutex_lock(&journal);
	ready();
	pthread_mutex_lock(lock);
}

INCIDENT(deadlock_of_three)
{
	pthread_mutex_lock(lock);
	start_thread("culprit", journal_then_cache);
	start_thread("middle", accounts_then_journal);
	take(&accounts);
}

INCIDENT(self_deadlock)
{
	pthread_mutex_lock(&accounts);
	take(&accounts);
}

INCIDENT(join_deadlock)
{
	pthread_t thread;

	pthread_mutex_lock(&journal);
	thread = start_thread("culprit", accounts_then_journal);
	beat();
	pthread_join(thread, NULL);
}

INCIDENT(chain_of_locks)
{
	start_thread("culprit", hold_and_sleep);
	start_thread("middle", journal_then_cache);
	take(&journal);
}

static void hold_to_write(void)
{
	pthread_rwlock_wrlock(&cache.shards[2].lock);
	ready();
	linger();
}

INCIDENT(reader_behind_writer)
{
	start_thread("culprit", hold_to_write);
	beat();
	pthread_rwlock_rdlock(&cache.shards[2].lock);
}

INCIDENT(writer_behind_writer)
{
	start_thread("culprit", hold_to_write);
	beat();
	pthread_rwlock_wrlock(&cache.shards[2].lock);
}

static void hold_to_read(void)
{
	pthread_rwlock_t *volatile held = &cache.shards[1].lock;

	pthread_rwlock_rdlock(held);
	ready();
	linger();
	pthread_rwlock_unlock(held);
}

INCIDENT(writer_behind_reader)
{
	start_thread("culprit", hold_to_read);
	beat();
	pthread_rwlock_wrlock(&cache.shards[1].lock);
}

static void hold_stream(void)
{
	flockfile(stderr);
	ready();
	linger();
}

INCIDENT(stdio_lock)
{
	start_thread("culprit", hold_stream);
	beat();
	fputs("never\n", stderr);
}

static void only_sleep(void)
{
	ready();
	linger();
}

INCIDENT(join)
{
	pthread_t thread = start_thread("culprit", only_sleep);

	beat();
	pthread_join(thread, NULL);
}

INCIDENT(endless_loop)
{
	beat();
	spin();
}

INCIDENT(long_sleep)
{
	beat();
	linger();
}

/* In the rest, no cause is to be found. */

INCIDENT(out_of_work)
{
	static pthread_cond_t more_work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&accounts);
	beat();
	pthread_cond_wait(&more_work, &accounts);
}

INCIDENT(no_more_slots)
{
	static sem_t slots;

	sem_init(&slots, 0, 0);
	beat();
	sem_wait(&slots);
}

INCIDENT(alone_at_barrier)
{
	static pthread_barrier_t round_done;

	pthread_barrier_init(&round_done, NULL, 2);
	beat();
	pthread_barrier_wait(&round_done);
}

static struct {
	int state, unused, last_user, users, kind;
} slot = { 2, 0, 0, 1, 0 };

static void note_use(void)
{
	slot.last_user = syscall(SYS_gettid);
	only_sleep();
}

/* Its futex has just the layout of a mutex that a bystander holds. */
INCIDENT(false_owner)
{
	start_thread("innocent", note_use);
	beat();
	syscall(SYS_futex, &slot.state, FUTEX_WAIT_PRIVATE, 2, NULL);
}

INCIDENT(forgets_to_beat)
{
	for (;;)
		usleep(10000);
}

INCIDENT(victim_exits)
{
	beat();
}

static void contend(void)
{
	ready();
	for (;;) {
		pthread_mutex_lock(&accounts);
		usleep(1000);
		pthread_mutex_unlock(&accounts);
		usleep(1000);
	}
}

INCIDENT(brief_contention)
{
	start_thread("busy", contend);
	start_thread("busy", contend);
	forgets_to_beat();
}

static void compute(void)
{
	ready();
	spin();
}

INCIDENT(busy_bystander)
{
	start_thread("busy", compute);
	work(500);
	out_of_work();
}

INCIDENT(old_lock_wait)
{
	start_thread("innocent", hold_and_sleep);
	start_thread("patient", journal_then_cache);
	work(1500);
	out_of_work();
}
