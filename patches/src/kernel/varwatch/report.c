// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the latest triggers, kept for /proc/varwatch and the kernel log.
 *
 * A report is a trigger's record without the bulk, and with what it takes to judge,
 * after the process has gone, who may read which parts and under which pids.
 */
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/ratelimit.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "session/service.h"
#include "snapshot/snapshot.h"
#include "top.h"

#define REPORT_BYTES	SZ_128K

/* How many are kept */
#define PER_PROCESS	4
#define PER_USER	16
#define IN_ALL		32

/* Room for the mapping in which a task was running */
#define MAPPING_BYTES	512

/* For the list. Nothing is allocated or printed under it. */
static DEFINE_RT_MUTEX(reports_mutex);
static LIST_HEAD(reports);
static unsigned int nr_reports;
static u32 last_serial;

static void put_report(struct varwatch_report *report)
{
	if (!report || !refcount_dec_and_test(&report->refs))
		return;

	while (report->nr_pids)
		put_pid(report->pids[--report->nr_pids]);
	put_pid(report->pid);
	put_pid_ns(report->ns);
	put_user_ns(report->ptrace_ns);
	put_cred(report->cred);
	kvfree(report);
}

/* How much of a section a report keeps: its struct, that and its tail, or nothing */
static u32 kept_size(const struct varwatch_section *section)
{
	if (section->type > VARWATCH_SECTION_USER_REGS)
		return 0;
	if (section->type == VARWATCH_SECTION_KERNEL_STACK)
		return section->size;
	return sizeof(*section) + section->struct_size;
}

static void keep_pid(struct varwatch_report *report, pid_t nr)
{
	rcu_read_lock();
	report->pids[report->nr_pids++] = get_pid(find_pid_ns(nr, report->ns));
	rcu_read_unlock();
}

/* The log names a PC by file and offset, as an address would undo address randomisation. */
static void keep_mapping(struct varwatch_report *report, struct varwatch_session *session,
			 struct varwatch_regs *regs)
{
	struct task_struct *task = get_pid_task(report->pids[report->nr_pids - 2], PIDTYPE_PID);

	if (task) {
		varwatch_add_mapping_at(&report->draft, session, task, regs->pc);
		put_task_struct(task);
	}
}

static void copy_sections(struct varwatch_report *report, struct varwatch_session *session,
			  struct varwatch_record *from)
{
	struct varwatch_task *task = NULL;
	struct varwatch_draft *draft = &report->draft;
	struct varwatch_system *system = NULL;
	struct varwatch_section *section = NULL;
	bool full = false;

	*draft->record = *from;
	draft->record->size = sizeof(*from);

	while ((section = varwatch_next_section(from, section))) {
		struct varwatch_attr *attr = varwatch_body(section);
		struct varwatch_hit *hit = varwatch_body(section);
		u32 size = kept_size(section);
		void *copy;

		if (section->type == VARWATCH_SECTION_WATCH) {
			report->log |= !!(attr->flags & VARWATCH_F_LOG);
			full = draft->record->size > REPORT_BYTES / 2;
			report->omitted_hits += full;
		} else if (section->type == VARWATCH_SECTION_HIT) {
			report->first |= hit->number == 1;
		} else if (section->type == VARWATCH_SECTION_SYSTEM) {
			full = false;
		}

		full |= draft->record->size + size > draft->size;
		if (full && section->type == VARWATCH_SECTION_TASK)
			system->omitted_tasks++;
		if (full || !size)
			continue;

		copy = varwatch_section_add(draft, section->type, section->struct_size,
					    size - sizeof(*section) - section->struct_size);
		memcpy(copy, varwatch_body(section), size - sizeof(*section));

		if (section->type == VARWATCH_SECTION_SYSTEM) {
			system = copy;
		} else if (section->type == VARWATCH_SECTION_TASK) {
			task = copy;
			keep_pid(report, task->tid);
			keep_pid(report, task->pid);
		} else if (section->type == VARWATCH_SECTION_USER_REGS && report->log &&
			   task->state == VARWATCH_TASK_RUNNING) {
			keep_mapping(report, session, copy);
		}
	}
}

/* Returns NULL if memory is short: the session's record matters more. */
static struct varwatch_report *make_report(struct varwatch_link *link,
					   struct varwatch_record *record)
{
	u32 size = sizeof(*record), nr_pids = 0, head;
	struct varwatch_section *section = NULL;
	struct varwatch_report *report;

	while ((section = varwatch_next_section(record, section))) {
		struct varwatch_task *task = varwatch_body(section);

		size += kept_size(section);
		if (section->type == VARWATCH_SECTION_TASK) {
			size += task->state == VARWATCH_TASK_RUNNING ? MAPPING_BYTES : 0;
			nr_pids += 2;
		}
	}
	size = min_t(u32, size, REPORT_BYTES);
	nr_pids = min_t(u32, nr_pids, 2 * size / sizeof(struct varwatch_task));
	head = ALIGN(struct_size(report, pids, nr_pids), 8);

	report = kvmalloc(head + size, GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!report)
		return NULL;

	memset(report, 0, sizeof(*report));
	refcount_set(&report->refs, 1);
	report->watcher = link->session->cred->uid;
	report->privileged = link->session->privileged;
	report->ns = get_pid_ns(link->session->ns);
	report->draft.record = (void *)report + head;
	report->draft.size = size;
	report->pid = get_pid(link->target->pid);
	report->cred = varwatch_target_cred(link->target, &report->ptrace_ns);
	copy_sections(report, link->session, record);
	return report;
}

static void log_report(struct work_struct *work)
{
	static DEFINE_MUTEX(one_at_a_time);
	struct varwatch_report *report = container_of(work, struct varwatch_report, log_work);
	u8 view = VARWATCH_VIEW_TASKS;

	/* Without symbols, addresses are all that a stack can be, as in an oops. */
	if (!IS_ENABLED(CONFIG_KALLSYMS))
		view |= VARWATCH_VIEW_ADDRS;

	mutex_lock(&one_at_a_time);
	varwatch_report_print(report, NULL, &init_pid_ns, view);
	mutex_unlock(&one_at_a_time);
	put_report(report);
}

static bool same_watcher(struct varwatch_report *a, struct varwatch_report *b)
{
	return uid_eq(a->watcher, b->watcher) && a->privileged == b->privileged;
}

/* Whether @report is of the same user as @like, and with @by_process of its process too */
static bool is_like(struct varwatch_report *report, struct varwatch_report *like, bool by_process)
{
	return same_watcher(report, like) && (!by_process || report->pid == like->pid);
}

static unsigned int count_like(struct varwatch_report *like, bool by_process)
{
	struct varwatch_report *report;
	unsigned int count = 0;

	list_for_each_entry(report, &reports, node)
		count += is_like(report, like, by_process);
	return count;
}

/*
 * The first trigger of a watch tells the most, so the oldest repeat goes, though never
 * the newest report. Failing that the oldest does; but a process keeps its very first.
 */
static void drop_one_like(struct varwatch_report *like, bool by_process)
{
	struct varwatch_report *report, *victim = NULL;
	unsigned int seen = 0;

	list_for_each_entry(report, &reports, node) {
		if (!is_like(report, like, by_process))
			continue;
		if (!report->first && !list_is_last(&report->node, &reports)) {
			victim = report;
			break;
		}
		if (seen++ == by_process)
			victim = report;
	}
	list_del(&victim->node);
	put_report(victim);
}

/* Returns a report of the user who has the most. In a tie, that is not a privileged one. */
static struct varwatch_report *find_biggest_holder(void)
{
	struct varwatch_report *report, *biggest = NULL;
	unsigned int most = 0, rank;

	list_for_each_entry(report, &reports, node) {
		rank = 2 * count_like(report, false) - report->privileged;
		if (rank > most) {
			most = rank;
			biggest = report;
		}
	}
	return biggest;
}

static void keep_report(struct varwatch_link *link, struct varwatch_record *record)
{
	static DEFINE_RATELIMIT_STATE(log_limit, DEFAULT_RATELIMIT_INTERVAL,
				      DEFAULT_RATELIMIT_BURST);
	struct varwatch_report *new;

	new = record->type == VARWATCH_RECORD_TRIGGER ? make_report(link, record) : NULL;
	if (!new)
		return;

	if (new->log && __ratelimit(&log_limit)) {
		refcount_inc(&new->refs);
		INIT_WORK(&new->log_work, log_report);
		queue_work(system_unbound_wq, &new->log_work);
	}

	rt_mutex_lock(&reports_mutex);
	new->serial = ++last_serial;
	list_add_tail(&new->node, &reports);
	if (count_like(new, true) > PER_PROCESS)
		drop_one_like(new, true);
	else if (count_like(new, false) > PER_USER)
		drop_one_like(new, false);
	else if (nr_reports == IN_ALL)
		drop_one_like(find_biggest_holder(), false);
	else
		nr_reports++;
	rt_mutex_unlock(&reports_mutex);
}

/* Returns, referenced, the first report with a serial number from @serial on, or NULL. */
static struct varwatch_report *get_report(u32 serial)
{
	struct varwatch_report *report, *found = NULL;

	rt_mutex_lock(&reports_mutex);
	list_for_each_entry(report, &reports, node) {
		if (report->serial >= serial) {
			refcount_inc(&report->refs);
			found = report;
			break;
		}
	}
	rt_mutex_unlock(&reports_mutex);
	return found;
}

/* The first serial number from @serial on that is in use, or 0 */
u32 varwatch_report_next(u32 serial)
{
	struct varwatch_report *report = get_report(serial);

	serial = report ? report->serial : 0;
	put_report(report);
	return serial;
}

/* Prints a report to /proc/varwatch, if it is still there and the reader may see it. */
void varwatch_report_show(struct seq_file *m, u32 serial, u8 view)
{
	struct pid_namespace *ns = proc_pid_ns(file_inode(m->file)->i_sb);
	struct varwatch_report *report = get_report(serial);
	const struct cred *cred = m->file->f_cred;

	if (report && report->serial == serial && pid_nr_ns(report->pid, ns) &&
	    (view || (uid_eq(cred->uid, report->watcher) &&
		      varwatch_may_inspect(cred, report->cred, report->ptrace_ns)))) {
		seq_putc(m, '\n');
		varwatch_report_print(report, m, ns, view);
	}
	put_report(report);
}

static struct varwatch_service service __ro_after_init = {
	.on_snapshot_taken = keep_report,
};

static int __init varwatch_report_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_report_init);
