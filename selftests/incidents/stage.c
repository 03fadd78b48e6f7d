// SPDX-License-Identifier: GPL-2.0
/*
 * usage: plant INCIDENT
 *
 * Works until its input has something to read, and a little longer, and then runs into
 * the incident. It makes its files in the current directory.
 */
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "stage.h"

#define BEAT_MS		10

volatile unsigned int beats, depth, latency_us;
struct incident *incidents;

static sem_t *readiness;

struct party {
	const char *name;
	void (*run)(void);
};

void fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: not true: %s (%s)\n", file, line, what, strerror(errno));
	exit(1);
}

void beat(void)
{
	depth = 0;
	beats++;
}

void work(int milliseconds)
{
	for (int i = 0; i < milliseconds; i += BEAT_MS) {
		usleep(BEAT_MS * 1000);
		beat();
	}
}

void ready(void)
{
	sem_post(readiness);
}

static void await_ready(void)
{
	do
		work(3 * BEAT_MS);
	while (sem_trywait(readiness));
	work(3 * BEAT_MS);
}

static void *run_party(void *data)
{
	struct party party = *(struct party *)data;

	prctl(PR_SET_NAME, party.name);
	party.run();
	return NULL;
}

pthread_t start_thread(const char *name, void (*run)(void))
{
	struct party party = { name, run };
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, run_party, &party));
	await_ready();
	return thread;
}

pid_t start_process(const char *name, void (*run)(void))
{
	struct party party = { name, run };
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (!pid) {
		run_party(&party);
		_exit(0);
	}
	await_ready();
	return pid;
}

void linger(void)
{
	for (;;)
		sleep(1000);
}

void spin(void)
{
	static volatile unsigned long turns;

	for (;;)
		turns++;
}

void *shared_memory(void)
{
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	CHECK(write(fd, text, strlen(text)) > 0);
	close(fd);
}

void schedule_as(int priority)
{
	struct sched_param param = { .sched_priority = priority };
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
	CHECK(!pthread_setschedparam(pthread_self(), priority ? SCHED_FIFO : SCHED_OTHER, &param));
}

/* The bystanders */

static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_queued = PTHREAD_COND_INITIALIZER;
static int idle_sockets[2];

static void idle_worker(void)
{
	pthread_mutex_lock(&jobs_lock);
	ready();
	for (;;)
		pthread_cond_wait(&jobs_queued, &jobs_lock);
}

static void producer(void)
{
	/* With no other CPU to go to, a hog would make it as much a victim as the victim. */
	if (sysconf(_SC_NPROCESSORS_ONLN) == 1)
		schedule_as(50);
	ready();
	for (;;) {
		pthread_mutex_lock(&jobs_lock);
		depth++;
		pthread_mutex_unlock(&jobs_lock);
		usleep(3000);
	}
}

static void silent_client(void)
{
	ready();
	linger();
}

static void listener(void)
{
	char byte;

	ready();
	CHECK(read(idle_sockets[0], &byte, 1) > 0);
}

static void janitor(void)
{
	ready();
	for (;;)
		usleep(150000);
}

static struct incident *chosen;

static void victim(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, idle_sockets));
	start_process("client", silent_client);
	close(idle_sockets[1]);
	start_thread("worker", idle_worker);
	start_thread("worker", idle_worker);
	start_thread("listener", listener);
	start_thread("janitor", janitor);
	start_thread("producer", producer);
	close(creat("started", 0644));
	while (!poll(&input, 1, 0))
		work(BEAT_MS);
	work(20 * BEAT_MS);
	chosen->run();
}

int main(int argc, char **argv)
{
	struct party party = { "victim", victim };
	pthread_t thread;

	for (chosen = incidents; chosen && argc == 2; chosen = chosen->next)
		if (!strcmp(chosen->name, argv[1]))
			break;
	CHECK(chosen && argc == 2);
	readiness = shared_memory();
	sem_init(readiness, 1, 0);
	CHECK(!pthread_create(&thread, NULL, run_party, &party));
	pthread_join(thread, NULL);
	return pause();
}
