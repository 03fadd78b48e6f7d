// SPDX-License-Identifier: GPL-2.0
/* However a session is read, or not read, no record is torn and every loss is counted. */
#include <poll.h>
#include <sys/epoll.h>

#include "calls.h"

static volatile int32_t depth;
static struct session *s;
static uint64_t buffer[MB / sizeof(uint64_t)];
static struct varwatch_record *first = (struct varwatch_record *)buffer;

static short events_of(int fd)
{
	struct pollfd pollfd = { .fd = fd, .events = POLLIN | POLLOUT };

	OK(poll(&pollfd, 1, 0));
	return pollfd.revents;
}

TEST(poll_says_readable_only_while_a_record_waits)
{
	s = open_session();
	CHECK_EQ(events_of(s->fd), 0);
	OK(try_snapshot(s, 0));
	CHECK_EQ(events_of(s->fd), POLLIN);
	EXPECT(s, SNAPSHOT);
	CHECK_EQ(events_of(s->fd), 0);
}

TEST(epoll_wakes_for_a_trigger)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = OK(epoll_create1(0));

	s = open_session();
	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, s->fd, &event));
	add(s, WATCH(depth, EQ, 0, .duration_ns = 50 * MSEC));
	CHECK_EQ(epoll_wait(epoll, &event, 1, deadline() / MSEC), 1);
	CHECK(poll_record(s, 0));
}

TEST(a_read_blocks_until_a_trigger)
{
	ssize_t len;

	s = open_session();
	add(s, WATCH(depth, EQ, 0, .duration_ns = 50 * MSEC));
	len = OK(read(s->fd, buffer, sizeof(buffer)));
	CHECK_EQ(len, first->size);
	CHECK_EQ(first->type, VARWATCH_RECORD_TRIGGER);
}

static void ignore(int signal)
{
}

TEST(a_signal_interrupts_a_read)
{
	struct sigaction action = { .sa_handler = ignore };

	s = open_session();
	OK(sigaction(SIGALRM, &action, NULL));
	ualarm(50000, 50000);
	CHECK_ERRNO(read(s->fd, buffer, sizeof(buffer)), EINTR);
}

TEST(a_nonblocking_read_of_nothing_says_try_again)
{
	s = open_session_with(VARWATCH_S_NONBLOCK, 0, 0);
	CHECK_ERRNO(read(s->fd, buffer, sizeof(buffer)), EAGAIN);
	s = open_session();
	OK(fcntl(s->fd, F_SETFL, O_NONBLOCK));
	CHECK_ERRNO(read(s->fd, buffer, sizeof(buffer)), EAGAIN);
}

TEST(a_session_cannot_be_written_or_mapped)
{
	s = open_session();
	CHECK_EQ(write(s->fd, "x", 1), -1);
	CHECK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, s->fd, 0) == MAP_FAILED);
}

TEST(a_read_of_one_byte_consumes_nothing)
{
	s = open_session();
	OK(try_snapshot(s, 0));
	CHECK_ERRNO(read(s->fd, buffer, 1), EMSGSIZE);
	CHECK_ERRNO(read(s->fd, buffer, sizeof(*first)), EMSGSIZE);
	EXPECT(s, SNAPSHOT);
}

TEST(a_bad_buffer_consumes_nothing)
{
	char *area = map_private(MB);

	s = open_session();
	OK(try_snapshot(s, 0));
	OK(mprotect(area + PAGE, MB - PAGE, PROT_NONE));
	CHECK_ERRNO(read(s->fd, area + PAGE, MB - PAGE), EFAULT);
	CHECK_ERRNO(read(s->fd, area + PAGE - 64, MB - PAGE), EFAULT);
	EXPECT(s, SNAPSHOT);
	CHECK_EQ(totals_of(s).lost, 0);
}

TEST(a_read_gives_as_many_whole_records_as_fit)
{
	const size_t size = sizeof(*first) + sizeof(struct varwatch_section) +
			    sizeof(struct varwatch_state);

	s = open_session();
	for (int i = 0; i < 3; i++) {
		pid_t pid = spawn(idle);

		add(s, WATCH(depth, GT, 0, .pid = pid));
		kill_child(pid);
	}
	CHECK_EQ(read(s->fd, buffer, 3 * size - 1), 2 * size);
	CHECK_EQ(first->seq, 1);
	CHECK_EQ(read(s->fd, buffer, size), size);
	CHECK_EQ(first->seq, 3);
}

static int drain(int type)
{
	struct varwatch_record *record;
	int count = 0;

	while ((record = poll_record(s, 0)))
		count += record->type == type;
	return count;
}

TEST(a_reader_that_never_reads_is_told_exactly_what_it_lost)
{
	int id, triggers;

	s = open_session_with(0, VARWATCH_MIN_BUFFER, 0);
	id = add(s, WATCH(depth, EQ, 0, .flags = EVERY_SAMPLE));
	WAIT_FOR(totals_of(s).lost >= 10);
	OK(try_remove(s, id));
	triggers = drain(VARWATCH_RECORD_TRIGGER);
	CHECK_EQ(s->lost, totals_of(s).lost);
	CHECK_EQ(triggers + s->lost, totals_of(s).counts.triggers);
	snapshot(s, 0);
}

TEST(a_slow_reader_gets_whole_records_between_its_losses)
{
	s = open_session_with(0, VARWATCH_MIN_BUFFER, 0);
	add(s, WATCH(depth, EQ, 0, .flags = EVERY_SAMPLE));
	for (int round = 0; round < 8; round++) {
		uint64_t lost = totals_of(s).lost;

		WAIT_FOR(totals_of(s).lost > lost);
		while (s->lost <= lost)
			next_record(s);
	}
}

TEST(a_full_session_does_not_hold_up_another)
{
	struct session *full = open_session_with(0, VARWATCH_MIN_BUFFER, 0);

	add(full, WATCH(depth, EQ, 0, .flags = EVERY_SAMPLE));
	WAIT_FOR(totals_of(full).lost);
	s = open_session();
	EXPECT_HIT(s, add(s, WATCH(depth, EQ, 0)));
	CHECK_EQ(totals_of(s).lost, 0);
}

#define SHARED_RECORDS 40

static int times_read[SHARED_RECORDS + 1], records_read;

static void read_shared(void)
{
	char *own = malloc(MB);

	for (;;) {
		char *end = own + OK(read(s->fd, own, MB));

		for (char *at = own; at < end; at += ((struct varwatch_record *)at)->size) {
			struct varwatch_record *record = (struct varwatch_record *)at;

			CHECK_BETWEEN(record->seq, 1, SHARED_RECORDS);
			check_record(&(struct session) { .next_seq = record->seq }, record);
			CHECK_EQ(__sync_fetch_and_add(&times_read[record->seq], 1), 0);
			__sync_fetch_and_add(&records_read, 1);
		}
	}
}

TEST(several_readers_get_each_record_once)
{
	s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	for (int i = 0; i < 3; i++)
		start_named("reader", read_shared);
	for (int i = 0; i < SHARED_RECORDS; i++)
		OK(try_snapshot(s, 0));
	WAIT_FOR(__atomic_load_n(&records_read, __ATOMIC_RELAXED) == SHARED_RECORDS);
}
