/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A wait can lead out of the target: through a pipe, a socket, a file lock, a shared
 * mutex or a child. The recorder looks up the process at the other end, the peer, and
 * takes a snapshot of that too. This is a moment after the trigger, which a stall allows.
 */
#ifndef VARWATCH_RUN_PEERS_H
#define VARWATCH_RUN_PEERS_H

#include "base/path.h"
#include "record/event.h"

/* peers.c. A copy of @record with its tasks' peers, or NULL if there is nothing to add. */
struct varwatch_record *add_peers(const struct varwatch_record *record,
				  const struct varwatch_session_attr *attr);

/* holders.c. Fills in @task->peer, and @name if its wait has one. */
void find_peer(const struct event *event, struct task *task, uint64_t deadline_ns,
	       char name[PATH_MAX]);

/*
 * sockets.c. The inode of the socket at the other end of one that @task has, or 0. If
 * the connection has not been accepted, that is the listening socket. Sets @name and
 * @task->peer.object too.
 */
unsigned long find_other_socket(struct task *task, unsigned long inode, char name[PATH_MAX]);

#endif
