/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the top layer share. */
#ifndef _VARWATCH_TOP_H
#define _VARWATCH_TOP_H

#include <linux/workqueue.h>

#include "session/session.h"

struct seq_file;

/**
 * struct varwatch_report - a trigger, for reading as text
 * @refs: the list, each reader, and @log_work
 * @node: in reports, oldest first
 * @serial: rises along that list
 * @first: it has the first trigger of a watch
 * @privileged: the session was
 * @log: one of its watches asks for the kernel log
 * @log_work: prints it, where a slow console delays no snapshot
 * @watcher: the user whose watch it was
 * @cred: of the target
 * @ptrace_ns: varwatch_task_ptrace_ns() of the target, referenced
 * @ns: in which the ids in @draft hold
 * @pid: the target
 * @omitted_hits: left out for lack of room
 * @draft: the record
 * @nr_pids: length of @pids
 * @pids: thread and process of each task in turn, NULL for those already gone
 */
struct varwatch_report {
	refcount_t refs;
	struct list_head node;
	u32 serial;
	bool first;
	bool privileged;
	bool log;
	struct work_struct log_work;
	kuid_t watcher;
	const struct cred *cred;
	struct user_namespace *ptrace_ns;
	struct pid_namespace *ns;
	struct pid *pid;
	u32 omitted_hits;
	struct varwatch_draft draft;
	u32 nr_pids;
	struct pid *pids[];
};

/* file.c */
int varwatch_session_open(const struct varwatch_session_attr *attr);
struct varwatch_session *varwatch_session_of_fd(unsigned long fd);

/* report.c */
u32 varwatch_report_next(u32 serial);
void varwatch_report_show(struct seq_file *m, u32 serial, u8 view);

/* shorten.c */
void varwatch_shorten(struct varwatch_sealed *head, u32 size, struct varwatch_session *session,
		      struct varwatch_record *from);

/* print.c */
void varwatch_report_print(struct varwatch_report *report, struct seq_file *m,
			   struct pid_namespace *ns, u8 view);

#endif /* _VARWATCH_TOP_H */
