// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: /proc/varwatch.
 *
 * The position in the file names an item, as a session and a watch id or as a
 * report's serial number. So nothing is held between two items, and a read of
 * any length takes time in proportion to it.
 */
#include <linux/cred.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/user_namespace.h>

#include "top.h"
#include "watch/watch.h"

/* In the place of a session's id, which is at least 1 and less than this */
#define REPORTS		INT_MAX

static loff_t position(u32 session, u32 id)
{
	return (loff_t)session << 32 | id;
}

/* As judged when the file was opened */
static u8 view(struct seq_file *m)
{
	return *(u8 *)m->private;
}

static bool may_see_session(struct seq_file *m, struct varwatch_session *session)
{
	return view(m) || uid_eq(m->file->f_cred->uid, session->cred->uid);
}

/* Moves *@pos on to the first item from there, if there is one. */
static void *seek(struct seq_file *m, loff_t *pos)
{
	unsigned long first = *pos >> 32, index, id = 0;
	struct varwatch_session *session;

	for (index = first; (session = varwatch_next_session(&index)); index++) {
		struct xarray *watches = &varwatch_session_watches(session)->by_id;
		bool found;

		id = index == first ? (u32)*pos : 0;
		found = may_see_session(m, session) && xa_find(watches, &id, ULONG_MAX, XA_PRESENT);
		varwatch_session_put(session);
		if (found)
			break;
		cond_resched();
	}
	if (!session) {
		index = REPORTS;
		id = varwatch_report_next(first == REPORTS ? (u32)*pos : 0);
	}

	if (!id)
		return NULL;
	*pos = position(index, id);
	return pos;
}

static void *proc_start(struct seq_file *m, loff_t *pos)
{
	return *pos ? seek(m, pos) : SEQ_START_TOKEN;
}

static void *proc_next(struct seq_file *m, void *item, loff_t *pos)
{
	++*pos;
	cond_resched();
	return seek(m, pos);
}

static void proc_stop(struct seq_file *m, void *item)
{
}

static bool may_see_target(struct seq_file *m, struct varwatch_target *target)
{
	struct user_namespace *ptrace_ns;
	const struct cred *cred;
	bool may;

	if (view(m))
		return true;

	cred = varwatch_target_cred(target, &ptrace_ns);
	may = varwatch_may_inspect(m->file->f_cred, cred, ptrace_ns);
	put_user_ns(ptrace_ns);
	put_cred(cred);
	return may;
}

static void show_watch(struct seq_file *m, struct varwatch_watch *watch)
{
	pid_t pid = pid_nr_ns(watch->link->target->pid, proc_pid_ns(file_inode(m->file)->i_sb));
	struct varwatch_status status;
	struct varwatch_attr attr = {};
	char text[VARWATCH_TEXT_LEN];

	if (!pid || !may_see_target(m, watch->link->target))
		return;

	varwatch_watch_describe(watch, &attr);
	varwatch_watch_status(watch, &status);
	seq_printf(m, "%-16s ", *attr.name ? varwatch_escape(text, attr.name, "\\ ") : "-");
	seq_printf(m, "%7d %-16s ", pid, varwatch_cond_text(text, &attr));
	seq_printf(m, "%11s %11llu %12llu %10llu %10llu %8llu %8llu\n",
		   varwatch_value_text(text, attr.type, status.value), status.interval_ns,
		   status.effective_ns, status.counts.samples, status.counts.unreadable,
		   status.counts.overruns, status.counts.triggers);
}

static int proc_show(struct seq_file *m, void *item)
{
	struct varwatch_session *session;
	struct varwatch_watch *watch;
	loff_t *pos = item;
	unsigned long index;

	if (item == SEQ_START_TOKEN) {
		seq_printf(m, "%-16s %7s %-16s %11s %s\n", "name", "pid", "condition", "value",
			   "interval_ns effective_ns    samples unreadable overruns triggers");
		return 0;
	}

	index = *pos >> 32;
	if (index == REPORTS) {
		varwatch_report_show(m, *pos, view(m));
		return 0;
	}

	session = varwatch_next_session(&index);
	if (!session)
		return 0;

	if (index == *pos >> 32 && may_see_session(m, session)) {
		rt_mutex_lock(&session->mutex);
		watch = xa_load(&varwatch_session_watches(session)->by_id, (u32)*pos);
		if (watch)
			show_watch(m, watch);
		rt_mutex_unlock(&session->mutex);
	}
	varwatch_session_put(session);
	return 0;
}

static const struct seq_operations seq_ops = {
	.start	= proc_start,
	.next	= proc_next,
	.stop	= proc_stop,
	.show	= proc_show,
};

static int proc_open(struct inode *inode, struct file *file)
{
	u8 *view = __seq_open_private(file, &seq_ops, sizeof(*view));

	if (!view)
		return -ENOMEM;
	*view = varwatch_current_view();
	return 0;
}

static const struct proc_ops proc_ops = {
	.proc_open	= proc_open,
	.proc_read_iter	= seq_read_iter,
	.proc_lseek	= seq_lseek,
	.proc_release	= seq_release_private,
};

static int __init varwatch_proc_init(void)
{
	return proc_create("varwatch", 0444, NULL, &proc_ops) ? 0 : -ENOMEM;
}
fs_initcall(varwatch_proc_init);
