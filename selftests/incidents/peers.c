// SPDX-License-Identifier: GPL-2.0
/* Incidents in which another process is to blame. */
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "stage.h"

static int ends[2], back[2];

static void only_sleep(void)
{
	ready();
	linger();
}

static void keep_first_end(void)
{
	close(ends[1]);
	only_sleep();
}

static void keep_second_end(void)
{
	close(ends[0]);
	only_sleep();
}

static void read_from(int fd)
{
	char byte;

	beat();
	CHECK(read(fd, &byte, 1) < 0);
}

static void flood(int fd)
{
	static char block[4096];

	do
		beat();
	while (write(fd, block, sizeof(block)) > 0);
}

INCIDENT(full_pipe)
{
	CHECK(!pipe(ends));
	start_process("culprit", keep_first_end);
	close(ends[0]);
	flood(ends[1]);
}

INCIDENT(empty_pipe)
{
	CHECK(!pipe(ends));
	start_process("culprit", keep_second_end);
	close(ends[1]);
	read_from(ends[0]);
}

static void wait_for_request(void)
{
	close(ends[0]);
	close(back[1]);
	ready();
	read_from(back[0]);
}

INCIDENT(pipe_deadlock)
{
	CHECK(!pipe(ends) && !pipe(back));
	start_process("culprit", wait_for_request);
	close(ends[1]);
	close(back[0]);
	read_from(ends[0]);
}

static union {
	struct sockaddr any;
	struct sockaddr_un local;
	struct sockaddr_in inet;
} address;
static socklen_t address_size;
static int accepts;

static void serve(void)
{
	int fd = socket(address.any.sa_family, SOCK_STREAM, 0);

	CHECK(!bind(fd, &address.any, address_size) && !listen(fd, 4));
	ready();
	CHECK(!accepts || accept(fd, NULL, NULL) >= 0);
	linger();
}

static int connect_to_server(int family, int is_accepted)
{
	int fd;

	address.any.sa_family = family;
	if (family == AF_UNIX) {
		strcpy(address.local.sun_path, "service.sock");
		address_size = sizeof(address.local);
	} else {
		address.inet.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		address.inet.sin_port = htons(is_accepted ? 7001 : 7002);
		address_size = sizeof(address.inet);
	}
	accepts = is_accepted;
	start_process("culprit", serve);
	fd = socket(family, SOCK_STREAM, 0);
	CHECK(!connect(fd, &address.any, address_size));
	return fd;
}

INCIDENT(unix_socket)
{
	read_from(connect_to_server(AF_UNIX, 1));
}

INCIDENT(unix_socket_not_accepted)
{
	read_from(connect_to_server(AF_UNIX, 0));
}

INCIDENT(tcp_socket)
{
	struct pollfd reply = { .fd = connect_to_server(AF_INET, 1), .events = POLLIN };

	beat();
	poll(&reply, 1, 600000);
}

INCIDENT(tcp_socket_not_accepted)
{
	read_from(connect_to_server(AF_INET, 0));
}

INCIDENT(slow_child)
{
	pid_t pid = start_process("culprit", only_sleep);

	beat();
	waitpid(pid, NULL, 0);
}

static int lock_command;

static void lock_file(off_t start)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = start, .l_len = 10 };
	int fd = open("spool.lock", O_RDWR | O_CREAT, 0600);

	beat();
	CHECK(!(lock_command ? fcntl(fd, lock_command, &range) : flock(fd, LOCK_EX)));
}

static void hold_file(void)
{
	lock_file(0);
	only_sleep();
}

static void hold_other_range(void)
{
	lock_file(100);
	only_sleep();
}

INCIDENT(file_lock)
{
	start_process("culprit", hold_file);
	lock_file(0);
}

INCIDENT(record_lock)
{
	lock_command = F_SETLKW;
	start_process("culprit", hold_file);
	start_process("innocent", hold_other_range);
	lock_file(5);
}

INCIDENT(open_file_lock)
{
	lock_command = F_OFD_SETLKW;
	start_process("culprit", hold_file);
	lock_file(0);
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void log_too_much(void)
{
	static char line[1 << 17];

	pthread_mutex_lock(&log_lock);
	ready();
	CHECK(write(ends[1], line, sizeof(line)) < 0);
}

INCIDENT(stopped_log_reader)
{
	pid_t pid;

	CHECK(!pipe(ends));
	pid = start_process("culprit", keep_first_end);
	close(ends[0]);
	kill(pid, SIGSTOP);
	start_thread("middle", log_too_much);
	beat();
	pthread_mutex_lock(&log_lock);
}
