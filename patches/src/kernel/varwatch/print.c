// SPDX-License-Identifier: GPL-2.0
/* varwatch: a report as text, for /proc/varwatch and the kernel log. */
#include <linux/kallsyms.h>
#include <linux/seq_file.h>

#include "snapshot/snapshot.h"
#include "top.h"
#include "watch/cond.h"

/* A console can be slow. */
#define LOG_TASKS	64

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

/* To @m, or with NULL to the log; with the ids of @ns, and what @view allows. */
void varwatch_report_print(struct varwatch_report *report, struct seq_file *m,
			   struct pid_namespace *ns, u8 view)
{
	print_report(&(struct reader){ report, m, ns, view });
}
