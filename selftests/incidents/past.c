// SPDX-License-Identifier: GPL-2.0
/*
 * Incidents that are over by the trigger. The victim times each round of its work, and
 * stores that in @latency_us. The last few store a bad value for no such reason.
 */
#include <arpa/inet.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>

#include "stage.h"

#define DELAY_MS	400

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, archive = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t prices = PTHREAD_RWLOCK_INITIALIZER;
static int channel[2];
static sem_t supplied;

/* Shared with the culprit, which may be a process */
static struct cue {
	sem_t go;
	volatile int has_begun;
} *cue;

static unsigned long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

/* Computes for that long, and nearly all of it in this function. */
__attribute__((noipa)) static void crunch(int milliseconds)
{
	const unsigned long long end = now_us() + milliseconds * 1000;

	while (now_us() < end)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void nothing(void)
{
}

/* One round: a sleep, and then @job. All but the sleep itself is latency. */
static void round_with(void (*job)(void))
{
	const unsigned long long start = now_us();

	usleep(10000);
	job();
	latency_us = now_us() - start - 10000;
	beat();
}

static void rounds(int count, void (*job)(void))
{
	while (count--)
		round_with(job);
}

static void set_stage(void)
{
	cue = shared_memory();
	sem_init(&cue->go, 1, 0);
}

static void await_cue(void)
{
	ready();
	while (sem_wait(&cue->go))
		;
}

/* Usual rounds, the culprit's cue, and more rounds for ever */
static void play(void (*job)(void))
{
	rounds(50, job);
	sem_post(&cue->go);
	for (;;)
		round_with(job);
}

/* Likewise, but it is the victim that does something else once. */
static void play_once(void (*job)(void))
{
	rounds(50, nothing);
	round_with(job);
	for (;;)
		round_with(nothing);
}

static void hog_at_once(void)
{
	schedule_as(40);
	await_cue();
	crunch(DELAY_MS);
}

/* It begins in the middle of the victim's round. */
static void hog(void)
{
	schedule_as(40);
	await_cue();
	usleep(3000);
	crunch(DELAY_MS);
}

INCIDENT(hog_has_exited)
{
	set_stage();
	signal(SIGCHLD, SIG_IGN);
	start_process("culprit", hog);
	schedule_as(10);
	play(nothing);
}

static void hog_and_repent(void)
{
	hog();
	schedule_as(0);
	pthread_setname_np(pthread_self(), "innocent");
	linger();
}

INCIDENT(hog_has_changed)
{
	set_stage();
	start_thread("culprit", hog_and_repent);
	schedule_as(10);
	play(nothing);
}

static void hog_for_long(void)
{
	schedule_as(40);
	await_cue();
	usleep(3000);
	crunch(2000);
}

INCIDENT(hog_outlasted_timeline)
{
	set_stage();
	start_process("culprit", hog_for_long);
	schedule_as(10);
	play(nothing);
}

static void compete(void)
{
	schedule_as(0);
	await_cue();
	crunch(DELAY_MS);
}

static void work_a_little(void)
{
	const clock_t end = clock() + CLOCKS_PER_SEC / 1000;

	while (clock() < end)
		;
	sched_yield();
}

/* It needs no privilege. */
INCIDENT(victim_was_nice)
{
	const struct sched_param none = {};

	set_stage();
	start_process("culprit", compete);
	schedule_as(0);
	CHECK(!pthread_setschedparam(pthread_self(), SCHED_IDLE, &none));
	play(work_a_little);
}

static void book(void)
{
	pthread_mutex_lock(&ledger);
	pthread_mutex_unlock(&ledger);
}

static void audit(void)
{
	await_cue();
	pthread_mutex_lock(&ledger);
	usleep(DELAY_MS * 1000);
	pthread_mutex_unlock(&ledger);
	linger();
}

INCIDENT(lock_was_released)
{
	set_stage();
	start_thread("culprit", audit);
	play(book);
}

static void reprice(void)
{
	await_cue();
	pthread_rwlock_rdlock(&prices);
	crunch(DELAY_MS);
	pthread_rwlock_unlock(&prices);
	linger();
}

static void set_price(void)
{
	pthread_rwlock_wrlock(&prices);
	pthread_rwlock_unlock(&prices);
}

INCIDENT(reader_was_computing)
{
	set_stage();
	start_thread("culprit", reprice);
	play(set_price);
}

static void fill_archive(void)
{
	await_cue();
	pthread_mutex_lock(&archive);
	cue->has_begun = 1;
	usleep(DELAY_MS * 1000);
	pthread_mutex_unlock(&archive);
}

static void move_to_archive(void)
{
	ready();
	while (!cue->has_begun)
		usleep(5000);
	pthread_mutex_lock(&ledger);
	pthread_mutex_lock(&archive);
	pthread_mutex_unlock(&archive);
	pthread_mutex_unlock(&ledger);
	linger();
}

INCIDENT(two_locks_were_released)
{
	set_stage();
	start_thread("culprit", fill_archive);
	start_thread("middle", move_to_archive);
	play(book);
}

static void hold_at_low_priority(void)
{
	schedule_as(5);
	ready();
	while (!cue->has_begun)
		usleep(5000);
	pthread_mutex_lock(&ledger);
	sem_post(&cue->go);
	crunch(2);
	pthread_mutex_unlock(&ledger);
	linger();
}

INCIDENT(inversion_has_ended)
{
	set_stage();
	start_thread("culprit", hog_at_once);
	start_thread("middle", hold_at_low_priority);
	schedule_as(80);
	rounds(50, book);
	cue->has_begun = 1;
	for (;;)
		round_with(book);
}

static void lock_spool(int operation)
{
	static int fd;

	fd = fd ?: open("spool.lock", O_RDWR | O_CREAT, 0644);
	CHECK(!flock(fd, operation));
}

static void back_up(void)
{
	await_cue();
	lock_spool(LOCK_EX);
	usleep(DELAY_MS * 1000);
}

static void spool(void)
{
	lock_spool(LOCK_EX);
	lock_spool(LOCK_UN);
}

INCIDENT(file_lock_was_released)
{
	set_stage();
	start_process("culprit", back_up);
	play(spool);
}

static void serve(void)
{
	char byte;

	ready();
	while (read(channel[1], &byte, 1) == 1) {
		if (!sem_trywait(&cue->go))
			crunch(DELAY_MS);
		CHECK(write(channel[1], &byte, 1) == 1);
	}
}

static void ask(void)
{
	char byte = 0;

	CHECK(write(channel[0], &byte, 1) == 1 && read(channel[0], &byte, 1) == 1);
}

INCIDENT(server_was_slow)
{
	set_stage();
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, channel));
	start_process("culprit", serve);
	play(ask);
}

INCIDENT(tcp_server_was_slow)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET, .sin_port = htons(7004),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	set_stage();
	channel[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1));
	CHECK(!connect(channel[0], (void *)&address, sizeof(address)));
	channel[1] = accept(listener, NULL, NULL);
	start_process("culprit", serve);
	play(ask);
}

static void supply(void)
{
	schedule_as(10);
	ready();
	for (;;) {
		usleep(10000);
		sem_post(&supplied);
	}
}

INCIDENT(supplier_was_starved)
{
	set_stage();
	sem_init(&supplied, 0, 0);
	start_process("culprit", hog);
	start_thread("middle", supply);
	for (int i = 0;; i++) {
		const unsigned long long start = now_us();

		if (i == 60)
			sem_post(&cue->go);
		sem_wait(&supplied);
		latency_us = now_us() - start;
	}
}

static void run_child(void)
{
	if (!fork()) {
		pthread_setname_np(pthread_self(), "culprit");
		crunch(DELAY_MS);
		_exit(0);
	}
	wait(NULL);
}

INCIDENT(child_was_slow)
{
	play_once(run_child);
}

static void rebalance(void)
{
	crunch(DELAY_MS);
}

INCIDENT(own_function_was_slow)
{
	play_once(rebalance);
}

static void back_off(void)
{
	usleep(DELAY_MS * 1000);
	beat();
}

INCIDENT(own_sleep_was_long)
{
	play_once(back_off);
}

static void stop_for_a_while(void)
{
	await_cue();
	kill(getppid(), SIGSTOP);
	usleep(DELAY_MS * 1000);
	kill(getppid(), SIGCONT);
}

INCIDENT(was_stopped)
{
	set_stage();
	start_process("operator", stop_for_a_while);
	play(nothing);
}

static void overspend(void)
{
	write_file(CGROUP "cpu.max", "2000 400000");
	crunch(30);
	write_file(CGROUP "cpu.max", "max");
}

INCIDENT(quota_has_returned)
{
	write_file(CGROUP "cgroup.procs", "0");
	play_once(overspend);
}

static void spend_quota(void)
{
	schedule_as(0);
	await_cue();
	write_file(CGROUP "cpu.max", "20000 400000");
	crunch(2 * DELAY_MS);
	write_file(CGROUP "cpu.max", "max");
}

INCIDENT(sibling_spent_the_quota)
{
	write_file(CGROUP "cgroup.procs", "0");
	set_stage();
	start_thread("spender", spend_quota);
	schedule_as(0);
	play(nothing);
}

static void read_cold_pages(void)
{
	const unsigned long long end = now_us() + DELAY_MS * 1000;
	const size_t size = 64 << 20;
	const int fd = open("/dev/ram0", O_RDONLY);
	volatile char *disk = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	CHECK(disk != MAP_FAILED && !madvise((void *)disk, size, MADV_RANDOM));
	for (size_t at = 0; at < size && now_us() < end; at += 1 << 16)
		(void)disk[at];
}

INCIDENT(pages_were_on_disk)
{
	write_file(CGROUP "cgroup.procs", "0");
	write_file(CGROUP "io.max", "1:0 rbps=200000");
	play_once(read_cold_pages);
}

static void exceed_memory(void)
{
	const unsigned long long end = now_us() + DELAY_MS * 1000;
	const size_t size = 64 << 20;
	char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const int limit = open(CGROUP "memory.high", O_WRONLY);

	CHECK(write(limit, "8M", 2) == 2);
	for (size_t at = 0; at < size && now_us() < end; at += 4096)
		block[at] = 1;
	munmap(block, size);
}

INCIDENT(memory_was_short)
{
	write_file(CGROUP "cgroup.procs", "0");
	play_once(exceed_memory);
}

/* A timer whose interrupt has hundreds of watchers to tell, and that is restarted at once */
static void weather_storm(void)
{
	const struct itimerspec soon = { .it_value.tv_nsec = 20000 };
	const unsigned long long end = now_us() + DELAY_MS * 1000;
	unsigned long long count;

	while (now_us() < end) {
		CHECK(!timerfd_settime(channel[0], 0, &soon, NULL));
		while (read(channel[0], &count, sizeof(count)) < 0)
			;
	}
}

INCIDENT(interrupts_were_many)
{
	struct epoll_event event = { .events = EPOLLIN };
	int copies[100];

	schedule_as(0);
	channel[0] = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
	for (int i = 0; i < 100; i++)
		copies[i] = dup(channel[0]);
	for (int i = 0; i < 200; i++) {
		const int watcher = epoll_create1(0);

		for (int j = 0; j < 100; j++)
			CHECK(!epoll_ctl(watcher, EPOLL_CTL_ADD, copies[j], &event));
	}
	play_once(weather_storm);
}

/* The queue fills behind a hog, which has left by the time that it is full. */
static void hog_for_most_of_it(void)
{
	schedule_as(40);
	await_cue();
	while (depth < 130)
		;
	cue->has_begun = 1;
}

INCIDENT(queue_filled_behind_hog)
{
	set_stage();
	start_thread("culprit", hog_for_most_of_it);
	schedule_as(10);
	work(300);
	sem_post(&cue->go);
	while (!cue->has_begun)
		;
	/* It keeps up no longer, but is held up by nothing. */
	for (;;)
		usleep(10000);
}

/* Innocent */

static void miscalculate(void)
{
	rounds(50, book);
	for (;;) {
		latency_us = 123456789;
		work(10);
	}
}

INCIDENT(value_is_just_wrong)
{
	miscalculate();
}

/* The hog has a CPU that the victim does not want. */
INCIDENT(hog_was_elsewhere)
{
	cpu_set_t first = {};

	set_stage();
	start_process("culprit", hog);
	CPU_SET(0, &first);
	CHECK(!sched_setaffinity(0, sizeof(first), &first));
	sem_post(&cue->go);
	miscalculate();
}

INCIDENT(lock_was_long_ago)
{
	set_stage();
	start_thread("culprit", audit);
	sem_post(&cue->go);
	work(30);
	book();
	miscalculate();
}

/* A heavy round every so often is this program's way. */
INCIDENT(heavy_round_is_usual)
{
	for (int i = 0; i < 16; i++) {
		usleep(10000);
		crunch(60);
	}
	latency_us = 123456789;
	linger();
}
