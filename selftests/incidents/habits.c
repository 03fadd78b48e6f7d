// SPDX-License-Identifier: GPL-2.0
/* Incidents that come from common ways of writing a server. */
#include <link.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "stage.h"

static struct {
	int count;
	pthread_mutex_t lock;
	pthread_cond_t filled;
} inbox = { 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

static pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER, *shared_lock;
static pthread_cond_t orders = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t settings = PTHREAD_RWLOCK_INITIALIZER;
static volatile int go;
static int ends[2];

static void await_go(void)
{
	ready();
	while (!go)
		usleep(1000);
}

static void hold_inbox(void)
{
	pthread_mutex_lock(&inbox.lock);
	ready();
	linger();
}

static void take(pthread_mutex_t *lock)
{
	beat();
	pthread_mutex_lock(lock);
	abort();
}

static void wait_for_orders(void)
{
	pthread_mutex_lock(&other_lock);
	beat();
	for (;;)
		pthread_cond_wait(&orders, &other_lock);
}

static void signal_and_sleep(void)
{
	await_go();
	pthread_mutex_lock(&inbox.lock);
	pthread_cond_signal(&inbox.filled);
	linger();
}

INCIDENT(mutex_after_signal)
{
	start_thread("culprit", signal_and_sleep);
	pthread_mutex_lock(&inbox.lock);
	go = 1;
	beat();
	pthread_cond_wait(&inbox.filled, &inbox.lock);
	abort();
}

INCIDENT(timed_lock)
{
	struct timespec limit = { .tv_sec = time(NULL) + 1000 };

	start_thread("culprit", hold_inbox);
	beat();
	CHECK(pthread_mutex_timedlock(&inbox.lock, &limit));
}

INCIDENT(ceiling_mutex)
{
	pthread_mutexattr_t attr;

	CHECK(!pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }));
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_PROTECT);
	pthread_mutexattr_setprioceiling(&attr, 7);
	pthread_mutex_init(&inbox.lock, &attr);
	start_thread("culprit", hold_inbox);
	take(&inbox.lock);
}

static int describe_slowly(struct dl_phdr_info *info, size_t size, void *data)
{
	ready();
	linger();
	return info && size && data;
}

static void list_libraries(void)
{
	dl_iterate_phdr(describe_slowly, NULL);
}

INCIDENT(loader_lock)
{
	start_thread("culprit", list_libraries);
	beat();
	list_libraries();
}

static void initialise(void)
{
	ready();
	linger();
}

static void initialise_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	CHECK(!pthread_once(&once, initialise));
}

INCIDENT(slow_initialiser)
{
	start_thread("culprit", initialise_once);
	beat();
	initialise_once();
}

static pthread_spinlock_t busy_lock;

static void hold_spin_lock(void)
{
	pthread_spin_lock(&busy_lock);
	initialise();
}

INCIDENT(spin_lock)
{
	pthread_spin_init(&busy_lock, 0);
	start_thread("culprit", hold_spin_lock);
	beat();
	hold_spin_lock();
}

INCIDENT(yield_loop)
{
	beat();
	while (!go)
		sched_yield();
}

static void join_the_queue(void)
{
	await_go();
	usleep(100000);
	pthread_mutex_lock(&inbox.lock);
}

INCIDENT(crowd)
{
	start_thread("culprit", hold_inbox);
	for (int i = 0; i < 20; i++)
		start_thread("handler", join_the_queue);
	go = 1;
	take(&inbox.lock);
}

INCIDENT(slow_heartbeat)
{
	start_thread("culprit", hold_inbox);
	for (int i = 0; i < 4; i++) {
		beat();
		usleep(200000);
	}
	pthread_mutex_lock(&inbox.lock);
}

static void supply(void)
{
	await_go();
	pthread_mutex_lock(&inbox.lock);
	pthread_cond_signal(&orders);
}

INCIDENT(supplier_is_blocked)
{
	start_thread("culprit", hold_inbox);
	start_thread("middle", supply);
	go = 1;
	wait_for_orders();
}

static void wait_with_outer_lock(void)
{
	pthread_mutex_lock(&other_lock);
	pthread_mutex_lock(&inbox.lock);
	ready();
	while (!inbox.count)
		pthread_cond_wait(&inbox.filled, &inbox.lock);
}

INCIDENT(nested_monitor)
{
	start_thread("culprit", wait_with_outer_lock);
	take(&other_lock);
}

static void reconfigure(void)
{
	pthread_rwlock_wrlock(&settings);
	ready();
	pthread_mutex_lock(&inbox.lock);
}

INCIDENT(mixed_deadlock)
{
	pthread_mutex_lock(&inbox.lock);
	start_thread("culprit", reconfigure);
	beat();
	pthread_rwlock_rdlock(&settings);
}

INCIDENT(shell_command)
{
	beat();
	CHECK(!system("sleep 1000; true"));
}

static const struct sockaddr_un log_address = { AF_UNIX, "log.sock" };

static void receive_nothing(void)
{
	CHECK(!bind(socket(AF_UNIX, SOCK_DGRAM, 0), (void *)&log_address, sizeof(log_address)));
	initialise();
}

INCIDENT(full_log_socket)
{
	int fd;

	start_process("culprit", receive_nothing);
	fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	CHECK(!connect(fd, (void *)&log_address, sizeof(log_address)));
	do
		beat();
	while (send(fd, "news", 4, 0) > 0);
}

static void lock_twice(void)
{
	close(ends[0]);
	pthread_mutex_lock(&other_lock);
	ready();
	pthread_mutex_lock(&other_lock);
}

static void listen_to(int fd)
{
	char byte;

	CHECK(recv(fd, &byte, 1, 0) < 0);
}

INCIDENT(server_is_deadlocked)
{
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	start_process("culprit", lock_twice);
	close(ends[1]);
	beat();
	listen_to(ends[0]);
}

static void hold_and_freeze(void)
{
	pthread_mutex_lock(shared_lock);
	write_file(CGROUP "cgroup.procs", "0");
	ready();
	write_file(CGROUP "cgroup.freeze", "1");
}

INCIDENT(frozen_holder)
{
	pthread_mutexattr_t attr;

	shared_lock = shared_memory();
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(shared_lock, &attr);
	start_process("culprit", hold_and_freeze);
	take(shared_lock);
}

INCIDENT(slow_sync)
{
	static char block[1 << 16];
	int fd = open("/dev/ram0", O_WRONLY);

	write_file(CGROUP "cgroup.procs", "0");
	write_file(CGROUP "io.max", "1:0 wbps=100");
	CHECK(write(fd, block, sizeof(block)) > 0);
	work(50);
	CHECK(!fsync(fd));
}

/* In the rest, no cause is to be found. */

INCIDENT(polls_a_flag)
{
	beat();
	while (!go)
		usleep(60000);
}

static void listen_to_parent(void)
{
	close(ends[0]);
	ready();
	listen_to(ends[1]);
}

static void listen_to_child(void)
{
	ready();
	listen_to(ends[0]);
}

INCIDENT(idle_pair)
{
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	start_process("helper", listen_to_parent);
	close(ends[1]);
	start_thread("innocent", listen_to_child);
	wait_for_orders();
}

INCIDENT(pipe_between_threads)
{
	char byte;

	CHECK(!pipe(ends));
	beat();
	CHECK(read(ends[0], &byte, 1) < 0);
}

static void take_turns(void)
{
	ready();
	for (;;) {
		pthread_mutex_lock(&inbox.lock);
		usleep(30000);
		pthread_mutex_unlock(&inbox.lock);
		usleep(5000);
	}
}

INCIDENT(slow_turns)
{
	start_thread("innocent", take_turns);
	start_thread("innocent", take_turns);
	polls_a_flag();
}
