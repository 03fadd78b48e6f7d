// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: the latest triggers, kept for /proc/varwatch and the kernel log.
 *
 * A report is a trigger's record without the bulk, and with what it takes to judge,
 * after the process has gone, who may read which parts and under which pids.
 */
#include <linux/cred.h>
#include <linux/kallsyms.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/ratelimit.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/workqueue.h>

#include "internal.h"

#define REPORT_BYTES	SZ_128K

/* How many are kept */
#define PER_PROCESS	4
#define PER_USER	16
#define IN_ALL		32

/* A console can be slow. */
#define LOG_TASKS	64

/* Room for the mapping in which a task was running */
#define MAPPING_BYTES	512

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
 * @ptrace_ns: varwatch_ptrace_ns() of the target, referenced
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

/* Under varwatch_mutex */
static LIST_HEAD(reports);
static unsigned int nr_reports;
static u32 last_serial;

void varwatch_report_put(struct varwatch_report *report)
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
struct varwatch_report *varwatch_report_make(struct varwatch_link *link,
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

/* Where a report is going */
struct reader {
	struct varwatch_report *report;
	struct seq_file *m;	/* NULL for the kernel log */
	struct pid_namespace *ns;
	u8 view;
};

static __printf(2, 3) void line(struct reader *r, const char *fmt, ...)
{
	va_list args;
	struct va_format vaf = { fmt, &args };

	va_start(args, fmt);
	if (r->m)
		seq_printf(r->m, "%pV\n", &vaf);
	else
		pr_info("%pV\n", &vaf);
	va_end(args);
}

/* An id from the record, as the reader knows it */
static pid_t translate(struct reader *r, pid_t nr, struct pid *pid)
{
	return r->ns == r->report->ns ? nr : pid_nr_ns(pid, r->ns);
}

static noinline_for_stack void print_hit(struct reader *r, struct varwatch_attr *attr,
					 struct varwatch_hit *hit)
{
	char name[VARWATCH_TEXT_LEN], limit[VARWATCH_TEXT_LEN], text[VARWATCH_TEXT_LEN];
	struct varwatch_attr shown = *attr;

	if (!r->m)
		shown.addr2 = 0;
	if (attr->flags & VARWATCH_F_AGAINST)
		varwatch_value_text(limit, attr->type2, hit->other);
	else
		varwatch_value_text(limit, attr->type, attr->threshold);

	line(r, "  name: %s, threshold: %s, value: %s", varwatch_escape(name, attr->name, "\\,"),
	     limit, varwatch_value_text(text, attr->type, hit->value));
	line(r, "    condition: %s, process: %d", varwatch_cond_text(text, &shown),
	     pid_nr_ns(r->report->pid, r->ns));
}

static void print_system(struct reader *r, struct varwatch_system *system)
{
	u32 *load = system->load;

	if (r->report->omitted_hits)
		line(r, "  and %u more", r->report->omitted_hits);
	line(r, "Timestamp (ns): %llu", r->report->draft.record->wall_ns);
	line(r, "Recent Load: %u.%02u, %u.%02u, %u.%02u", load[0] / 100, load[0] % 100,
	     load[1] / 100, load[1] % 100, load[2] / 100, load[2] % 100);
	line(r, "Tasks: %u running, %u blocked, %u left out", system->running, system->blocked,
	     system->omitted_tasks);
}

static void print_task(struct reader *r, struct varwatch_task *task, struct pid **pids)
{
	static const char states[][9] = { "running", "runnable", "blocked", "sleeping", "stopped" };
	char name[VARWATCH_TEXT_LEN];

	line(r, "task: name %s, pid %d, state %s", varwatch_escape(name, task->comm, "\\,"),
	     translate(r, task->tid, pids[0]), states[task->state - VARWATCH_TASK_RUNNING]);
	line(r, "  cpu: %u, process: %d, %s: %d%s", task->cpu, translate(r, task->pid, pids[1]),
	     task->rt_priority ? "rt priority" : "nice", task->rt_priority ?: task->nice,
	     task->flags & VARWATCH_TASK_ORIGIN ? ", made the store" : "");
}

static noinline_for_stack void print_frames(struct reader *r, struct varwatch_section *section)
{
	u64 *frame = varwatch_body(section), *end = (void *)frame + varwatch_tail_size(section);
	char name[KSYM_SYMBOL_LEN];

	for (; frame < end; frame++) {
		if (varwatch_name_frame(name, *frame))
			line(r, "  %s", name);
		else if (r->view & VARWATCH_VIEW_ADDRS)
			line(r, "  0x%llx", *frame);
	}
}

static void print_place(struct reader *r, struct varwatch_mapping *mapping, u64 pc)
{
	const char *file = kbasename((char *)(mapping + 1));
	char name[VARWATCH_TEXT_LEN];

	line(r, "  user pc: %s+0x%llx", *file ? varwatch_escape(name, file, "\\,") : "[anon]",
	     pc - mapping->start + mapping->offset);
}

static void print_report(struct reader *r)
{
	struct pid **pids = r->report->pids;
	struct varwatch_task *task = NULL;
	struct varwatch_section *section = NULL;
	struct varwatch_attr *attr = NULL;
	unsigned int tasks = 0;
	u64 pc = 0;

	line(r, "Threshold reached:");
	while ((section = varwatch_next_section(r->report->draft.record, section))) {
		struct varwatch_regs *regs = varwatch_body(section);
		void *body = varwatch_body(section);

		switch (section->type) {
		case VARWATCH_SECTION_WATCH:
			attr = body;
			break;
		case VARWATCH_SECTION_HIT:
			print_hit(r, attr, body);
			break;
		case VARWATCH_SECTION_SYSTEM:
			print_system(r, body);
			break;
		case VARWATCH_SECTION_TASK:
			if (!r->m && tasks++ == LOG_TASKS) {
				line(r, "more tasks in /proc/varwatch");
				return;
			}
			task = body;
			if ((task->flags & VARWATCH_TASK_TARGET) || (r->view & VARWATCH_VIEW_TASKS))
				print_task(r, task, pids);
			else
				task = NULL;
			pids += 2;
			cond_resched();
			break;
		case VARWATCH_SECTION_KERNEL_STACK:
			if (r->view & VARWATCH_VIEW_TASKS)
				print_frames(r, section);
			break;
		case VARWATCH_SECTION_KERNEL_REGS:
			if (r->m && (r->view & VARWATCH_VIEW_ADDRS))
				line(r, "  kernel pc: 0x%llx, sp: 0x%llx", regs->pc, regs->sp);
			break;
		case VARWATCH_SECTION_USER_REGS:
			pc = regs->pc;
			if (r->m && task && task->state == VARWATCH_TASK_RUNNING)
				line(r, "  user pc: 0x%llx, sp: 0x%llx", regs->pc, regs->sp);
			break;
		case VARWATCH_SECTION_MAPPING:
			if (!r->m)
				print_place(r, body, pc);
			break;
		}
	}
}

static void log_report(struct work_struct *work)
{
	static DEFINE_MUTEX(one_at_a_time);
	struct reader r = {
		.report = container_of(work, struct varwatch_report, log_work),
		.ns = &init_pid_ns,
		.view = VARWATCH_VIEW_TASKS,
	};

	/* Without symbols, addresses are all that a stack can be, as in an oops. */
	if (!IS_ENABLED(CONFIG_KALLSYMS))
		r.view |= VARWATCH_VIEW_ADDRS;

	mutex_lock(&one_at_a_time);
	print_report(&r);
	mutex_unlock(&one_at_a_time);
	varwatch_report_put(r.report);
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
	varwatch_report_put(victim);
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

/* Takes over @new, which may be NULL. Under varwatch_mutex. */
void varwatch_report_keep(struct varwatch_report *new)
{
	static DEFINE_RATELIMIT_STATE(log_limit, DEFAULT_RATELIMIT_INTERVAL,
				      DEFAULT_RATELIMIT_BURST);

	if (!new)
		return;

	if (new->log && __ratelimit(&log_limit)) {
		refcount_inc(&new->refs);
		INIT_WORK(&new->log_work, log_report);
		queue_work(system_unbound_wq, &new->log_work);
	}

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
}

static struct varwatch_report *find_report(u32 serial)
{
	struct varwatch_report *report;

	list_for_each_entry(report, &reports, node)
		if (report->serial >= serial)
			return report;
	return NULL;
}

/* The first serial number from @serial on that is in use, or 0. Under varwatch_mutex. */
u32 varwatch_report_next(u32 serial)
{
	struct varwatch_report *report = find_report(serial);

	return report ? report->serial : 0;
}

/* Prints a report to /proc/varwatch, if it is still there and the reader may see it. */
void varwatch_report_show(struct seq_file *m, u32 serial, u8 view)
{
	struct reader r = { .m = m, .ns = proc_pid_ns(file_inode(m->file)->i_sb), .view = view };
	const struct cred *cred = m->file->f_cred;
	struct varwatch_report *report;

	varwatch_enter();
	report = find_report(serial);
	if (report && report->serial == serial)
		refcount_inc(&report->refs);
	else
		report = NULL;
	varwatch_leave();

	if (report && pid_nr_ns(report->pid, r.ns) &&
	    (view || (uid_eq(cred->uid, report->watcher) &&
		      varwatch_may_inspect(cred, report->cred, report->ptrace_ns)))) {
		r.report = report;
		seq_putc(m, '\n');
		print_report(&r);
	}
	varwatch_report_put(report);
}
