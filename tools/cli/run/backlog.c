// SPDX-License-Identifier: GPL-2.0
/*
 * O_NONBLOCK cannot serve here: it would also apply to the shell and to a started
 * program, which share these open files. So each write is an ordinary one, which
 * a timer interrupts if it has to wait.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "backlog.h"
#include "base/util.h"

#define MAX_QUEUED		(4 << 20)
#define MAX_WRITE_US		10000
#define CATCH_UP_NS		(2 * NSEC_PER_SEC)
#define LAST_WRITE_NS		NSEC_PER_SEC

struct chunk {
	struct chunk *next;
	struct shortfall content;	/* what is missed if it is not written in full */
	uint64_t queued_ns;
	size_t size;
	size_t written;
	char bytes[];
};

struct queue {
	int fd;
	struct chunk *first, *last;
	size_t size;
	bool abandoned;		/* in the middle of a line, so nothing may follow */
};

static struct queue queues[BACKLOG_FDS] = { { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } };
static struct queue *const events = &queues[0];
static struct queue *messages = &queues[1];
static struct shortfall unprinted;
static int output_error;
static bool enabled;
static uint64_t progress_ns;	/* when standard output last took something */
static bool is_stuck;		/* so that the end need not wait for it */

static void interrupt_write(int signal)
{
	(void)signal;
}

/* As write(), but it fails with EAGAIN or EINTR where that would wait. */
static ssize_t write_briefly(int fd, const void *bytes, size_t size)
{
	/* It repeats, in case it first expires before the write has begun. */
	static const struct itimerval off, on = {
		.it_interval.tv_usec = MAX_WRITE_US, .it_value.tv_usec = MAX_WRITE_US,
	};
	struct pollfd writable = { .fd = fd, .events = POLLOUT };
	ssize_t done;
	int error;

	errno = EAGAIN;
	if (poll(&writable, 1, 0) <= 0)
		return -1;
	setitimer(ITIMER_REAL, &on, NULL);
	done = write(fd, bytes, size);
	error = errno;
	setitimer(ITIMER_REAL, &off, NULL);
	errno = error;
	return done;
}

static void count_unprinted(struct shortfall content)
{
	unprinted.records += content.records;
	unprinted.triggers += content.triggers;
}

static void free_chunk(struct queue *queue, struct chunk *chunk)
{
	if (chunk->written < chunk->size)
		count_unprinted(chunk->content);
	queue->size -= chunk->size;
	free(chunk);
}

static void remove_first(struct queue *queue)
{
	struct chunk *chunk = queue->first;

	queue->first = chunk->next;
	free_chunk(queue, chunk);
}

static void flush_queue(struct queue *queue)
{
	struct chunk *chunk;

	while ((chunk = queue->first)) {
		ssize_t done = write_briefly(queue->fd, chunk->bytes + chunk->written,
					     chunk->size - chunk->written);

		if (done >= 0)
			chunk->written += done;
		if (done > 0 && queue == events)
			progress_ns = monotonic_ns();
		if (done >= 0 ? chunk->written < chunk->size : errno == EAGAIN || errno == EINTR)
			return;
		if (done < 0 && queue == events)
			output_error = errno;
		remove_first(queue);
	}
}

void backlog_flush(void)
{
	static bool reported;

	flush_queue(events);
	flush_queue(messages);
	if (output_error && !reported) {
		reported = true;
		notice("cannot write to the output: %s; the capture goes on",
		       strerror(output_error));
	}
}

static bool is_full(const struct queue *queue)
{
	return queue->size >= MAX_QUEUED || queue->abandoned;
}

static void enqueue(struct queue *queue, const char *text, size_t size, struct shortfall content)
{
	struct chunk *chunk;

	if (!size)
		return;
	if (is_full(queue)) {
		count_unprinted(content);
		return;
	}
	chunk = xmalloc(sizeof(*chunk) + size);
	*chunk = (struct chunk){ .content = content, .queued_ns = monotonic_ns(), .size = size };
	memcpy(chunk->bytes, text, size);
	if (queue->first)
		queue->last->next = chunk;
	else
		queue->first = chunk;
	queue->last = chunk;
	queue->size += size;
	backlog_flush();
}

static void print_message(const char *text, size_t size)
{
	enqueue(messages, text, size, (struct shortfall){});
}

bool backlog_is_empty(void)
{
	return !events->first;
}

bool backlog_is_full(void)
{
	if (is_full(events))
		backlog_flush();
	return is_full(events);
}

void backlog_print_event(const char *text, size_t size, size_t triggers)
{
	enqueue(events, text, size, (struct shortfall){ 1, triggers });
}

void backlog_count_unprinted(size_t triggers)
{
	count_unprinted((struct shortfall){ 1, triggers });
}

void backlog_print(const char *text, size_t size)
{
	if (enabled)
		enqueue(events, text, size, (struct shortfall){});
	else
		write_all(STDOUT_FILENO, text, size);
}

void backlog_poll_fds(struct pollfd fds[BACKLOG_FDS])
{
	for (int i = 0; i < BACKLOG_FDS; i++)
		fds[i] = (struct pollfd){ queues[i].first ? queues[i].fd : -1, POLLOUT, 0 };
}

/* A signal cuts this short. */
static void flush_until(uint64_t until_ns)
{
	struct pollfd fds[BACKLOG_FDS];
	uint64_t now;

	while ((events->first || messages->first) && (now = monotonic_ns()) < until_ns) {
		uint64_t left_ms = (until_ns - now) / NSEC_PER_MSEC + 1;

		backlog_poll_fds(fds);
		if (poll(fds, BACKLOG_FDS, left_ms < INT32_MAX ? left_ms : INT32_MAX) < 0)
			return;
		backlog_flush();
	}
}

static void drop_unstarted(struct queue *queue)
{
	struct chunk *started = queue->first && queue->first->written ? queue->first : NULL;

	if (started)
		queue->first = started->next;
	while (queue->first)
		remove_first(queue);
	if (started)
		started->next = NULL;
	queue->first = started;
	queue->last = started;
}

struct shortfall backlog_drain(uint64_t until_ns)
{
	flush_until(until_ns);
	if (events->first && events->first->queued_ns > progress_ns)
		progress_ns = events->first->queued_ns;
	flush_until(progress_ns + CATCH_UP_NS);
	is_stuck = events->first && monotonic_ns() >= progress_ns + CATCH_UP_NS;
	drop_unstarted(events);
	if (events->first && !is_stuck)
		flush_until(monotonic_ns() + LAST_WRITE_NS);
	if (events->first) {
		events->abandoned = true;
		remove_first(events);
	}
	return unprinted;
}

static void flush_at_exit(void)
{
	if (!is_stuck)
		flush_until(monotonic_ns() + LAST_WRITE_NS);
}

static bool is_same_file(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

void backlog_enable(void)
{
	struct sigaction action = { .sa_handler = interrupt_write };
	sigset_t set;

	if (enabled)
		return;
	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	sigaction(SIGALRM, &action, NULL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	/* One queue keeps the order, and keeps a message out of the middle of an event. */
	if (is_same_file(STDOUT_FILENO, STDERR_FILENO))
		messages = events;
	notice_writer = print_message;
	enabled = true;
	atexit(flush_at_exit);
}
