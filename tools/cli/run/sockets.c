// SPDX-License-Identifier: GPL-2.0
/* Finding the other end of a Unix or TCP socket, if that is on this machine. */
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#include "peers.h"

/* Columns of /proc/net/tcp and /proc/net/unix */
enum { TCP_LOCAL = 1, TCP_REMOTE, TCP_STATE, TCP_INODE = 9, NR_COLUMNS };
enum { UNIX_INODE = 6, UNIX_PATH };

#define PORT_LEN	4
#define IPV4_END_LEN	13	/* also the end of an IPv6 address that stands for one of IPv4 */

struct table {
	pid_t tid;		/* whose network it is */
	const char *names;	/* of the files that are still to be read, for nth_name() */
	FILE *file;
	char line[256];
	const char *column[NR_COLUMNS];
};

/* The caller goes on to the end, which closes the files. */
static bool next_row(struct table *table)
{
	char *rest = table->line;

	while (!table->file || !fgets(table->line, sizeof(table->line), table->file)) {
		if (table->file)
			fclose(table->file);
		if (!*table->names)
			return false;
		snprintf(table->line, sizeof(table->line), "/proc/%d/net/%s", table->tid,
			 table->names);
		table->names += strlen(table->names) + 1;
		table->file = fopen(table->line, "re");
	}
	for (int i = 0; i < NR_COLUMNS; i++)
		table->column[i] = strtok_r(i ? NULL : table->line, "\n ", &rest) ?: "";
	return true;
}

static unsigned long number_in(const struct table *table, int column)
{
	return strtoull(table->column[column], NULL, 10);
}

static bool is_listening(const struct table *table)
{
	return !strcmp(table->column[TCP_STATE], "0A");
}

static bool same_end(const char *a, const char *b, size_t len)
{
	return strlen(a) >= len && !strcmp(a + strlen(a) - len, b + strlen(b) - len);
}

static unsigned long find_tcp_peer(struct task *task, unsigned long inode, char *name)
{
	const struct table first = { .tid = task->head.tid, .names = "tcp\0tcp6\0" };
	unsigned long peer = 0, listener = 0;
	char local[sizeof(first.line)];
	struct table table = first;
	bool is_local = false;

	while (next_row(&table)) {
		if (number_in(&table, TCP_INODE) != inode)
			continue;
		task->peer.object = OBJECT_TCP;
		strcpy(local, table.column[TCP_LOCAL]);
		strcpy(name, is_listening(&table) ? local : table.column[TCP_REMOTE]);
	}
	for (table = first; task->peer.object == OBJECT_TCP && next_row(&table);) {
		if (!same_end(table.column[TCP_LOCAL], name, PORT_LEN))
			continue;
		if (is_listening(&table)) {
			listener = number_in(&table, TCP_INODE);
		} else if (same_end(table.column[TCP_LOCAL], name, IPV4_END_LEN) &&
			   same_end(table.column[TCP_REMOTE], local, IPV4_END_LEN)) {
			is_local = true;
			peer = number_in(&table, TCP_INODE);
		}
	}
	return peer ?: is_local ? listener : 0;
}

/* It sees the network namespace in which it was made. Only root can enter another. */
static int open_diag(pid_t tid)
{
	int ours = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), theirs, fd;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);
	theirs = open(path, O_RDONLY | O_CLOEXEC);
	/* Whoever may not come back must not leave. */
	if (!setns(ours, CLONE_NEWNET))
		setns(theirs, CLONE_NEWNET);
	fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	setns(ours, CLONE_NEWNET);
	close(ours);
	close(theirs);
	return fd;
}

/* The other end of @inode, as far as the description of one socket shows it, or 0 */
static uint32_t peer_in(const struct nlmsghdr *message, uint32_t inode)
{
	const struct unix_diag_msg *described = NLMSG_DATA(message);
	int left = message->nlmsg_len - NLMSG_LENGTH(sizeof(*described));

	for (struct rtattr *attr = (void *)(described + 1); RTA_OK(attr, left);
	     attr = RTA_NEXT(attr, left)) {
		const uint32_t *inodes = RTA_DATA(attr);

		if (attr->rta_type == UNIX_DIAG_PEER && described->udiag_ino == inode)
			return *inodes;
		if (attr->rta_type != UNIX_DIAG_ICONS)
			continue;
		/* The connections that a listener has yet to accept */
		for (size_t i = 0; i < RTA_PAYLOAD(attr) / sizeof(*inodes); i++)
			if (inodes[i] == inode)
				return described->udiag_ino;
	}
	return 0;
}

static uint32_t ask_for_unix_peer(pid_t tid, uint32_t inode)
{
	static const struct {
		struct nlmsghdr head;
		struct unix_diag_req body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 },
		{ .sdiag_family = AF_UNIX, .udiag_states = -1,
		  .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS },
	};
	const int fd = open_diag(tid);
	struct nlmsghdr reply[2048];
	ssize_t left = write(fd, &request, sizeof(request));
	uint32_t peer = 0;

	while (left >= 0 && !peer) {
		left = recv(fd, reply, sizeof(reply), MSG_DONTWAIT);
		for (struct nlmsghdr *message = reply; !peer && NLMSG_OK(message, left);
		     message = NLMSG_NEXT(message, left))
			if (message->nlmsg_type == SOCK_DIAG_BY_FAMILY)
				peer = peer_in(message, inode);
	}
	close(fd);
	return peer;
}

unsigned long find_other_socket(struct task *task, unsigned long inode, char name[PATH_MAX])
{
	struct table table = { .tid = task->head.tid, .names = "unix\0" };
	const unsigned long peer = ask_for_unix_peer(task->head.tid, inode);
	bool is_unix = false;

	task->peer.object = OBJECT_SOCKET;
	while (next_row(&table)) {
		const unsigned long row = number_in(&table, UNIX_INODE);

		is_unix |= row == inode;
		if ((row == inode || (peer && row == peer)) && *table.column[UNIX_PATH])
			strcpy(name, table.column[UNIX_PATH]);
	}
	return is_unix ? peer : find_tcp_peer(task, inode, name);
}
