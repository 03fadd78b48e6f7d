// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: /proc/stackmon, the stack in a thread's status and maps, /sys/kernel/stackmon/
 * and the stackmon= boot parameter.
 */
#include <linux/cred.h>
#include <linux/kobject.h>
#include <linux/proc_fs.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/sysfs.h>

#include "stack.h"

#define MAX_STACKSIZE_KB	(U32_MAX / SZ_1K)
#define MAX_TICKS		(3600 * HZ)

static struct pid_namespace *reader_ns(struct seq_file *m)
{
	return proc_pid_ns(file_inode(m->file)->i_sb);
}

/* The position is a thread id, and the item is that thread, referenced. */
static void *seek(struct seq_file *m, loff_t *pos)
{
	int nr = min_t(loff_t, *pos, INT_MAX);
	struct task_struct *task = varwatch_next_task(reader_ns(m), &nr);

	if (task)
		*pos = nr;
	return task;
}

static void *stackmon_start(struct seq_file *m, loff_t *pos)
{
	return *pos ? seek(m, pos) : SEQ_START_TOKEN;
}

static void stackmon_stop(struct seq_file *m, void *task)
{
	if (task && task != SEQ_START_TOKEN)
		put_task_struct(task);
}

static void *stackmon_next(struct seq_file *m, void *task, loff_t *pos)
{
	stackmon_stop(m, task);
	++*pos;
	return seek(m, pos);
}

/* The descriptor may have been handed to a reader who has more rights than its opener. */
static bool opener_may_inspect(struct seq_file *m, struct task_struct *task)
{
	const struct cred *cred;
	bool may;

	if (m->file->f_cred == current_cred())
		return true;

	task_lock(task);
	cred = get_task_cred(task);
	/* As in ptrace_may_access(). Pairs with the barrier in commit_creds(). */
	smp_rmb();
	may = task->mm &&
	      varwatch_may_inspect(m->file->f_cred, cred, varwatch_task_ptrace_ns(task));
	task_unlock(task);
	put_cred(cred);
	return may;
}

static int stackmon_show(struct seq_file *m, void *task)
{
	char name[VARWATCH_TEXT_LEN];
	struct varwatch_stack info;
	int err;

	if (task == SEQ_START_TOKEN) {
		seq_puts(m, "     bytes resident     peak stack process thread name\n");
		return 0;
	}

	err = varwatch_stack_inspect(task, reader_ns(m), &info);
	if (err || !opener_may_inspect(m, task))
		return err == -EINTR ? err : 0;

	seq_printf(m, "%10llu %8llu %8llu ", info.current_bytes, info.resident_bytes >> PAGE_SHIFT,
		   (info.peak_bytes + PAGE_SIZE - 1) >> PAGE_SHIFT);
	seq_printf(m, "%08llx-%08llx pid: %d tid: %d %s", info.start, info.end, info.pid, info.tid,
		   varwatch_escape(name, info.comm, "\\"));
	if (info.flags & VARWATCH_STACK_UPPER_BOUND)
		seq_puts(m, "\tupper-bound");
	if (info.flags & VARWATCH_STACK_SIGNAL)
		seq_puts(m, "\tsignal-stack");
	if (info.flags & VARWATCH_STACK_FOREIGN)
		seq_puts(m, "\tforeign");
	seq_putc(m, '\n');
	return 0;
}

static const struct seq_operations stackmon_ops = {
	.start	= stackmon_start,
	.next	= stackmon_next,
	.stop	= stackmon_stop,
	.show	= stackmon_show,
};

/* Every ps reads this for every thread, so it walks no pages and waits for no lock. */
void varwatch_stack_status(struct seq_file *m, struct task_struct *task, struct mm_struct *mm)
{
	unsigned long sp = mm ? varwatch_user_sp(task) : 0;
	long depth;

	if (!sp || !ptrace_may_access(task, PTRACE_MODE_READ_FSCREDS | PTRACE_MODE_NOAUDIT))
		return;

	depth = varwatch_stack_depth(task, mm, sp);
	if (varwatch_has_left(task, mm))
		return;

	seq_put_decimal_ull_width(m, "stack usage:\t", DIV_ROUND_UP(max(depth, 0L), SZ_1K), 8);
	seq_puts(m, " kB\n");
}

/* Only @task's own stack is named: to name all would take a search for each mapping. */
void varwatch_stack_label(struct seq_file *m, struct vm_area_struct *vma, struct task_struct *task)
{
	unsigned long top = READ_ONCE(task->varwatch_stack.top);
	unsigned long size = READ_ONCE(task->varwatch_stack.size) ?: 1;
	struct mm_struct *mm = vma->vm_mm;

	if (!mm || vma->vm_file || !(vma->vm_flags & VM_ACCESS_FLAGS) ||
	    top <= vma->vm_start || top - min(top, size) >= vma->vm_end ||
	    (vma->vm_start <= mm->start_stack && mm->start_stack <= vma->vm_end) ||
	    varwatch_has_left(task, mm))
		return;

	seq_pad(m, ' ');
	seq_puts(m, "[thread stack]");
}

static DEFINE_MUTEX(settings_mutex);

static bool is_valid(const struct varwatch_stackmon *set)
{
	return set->stacksize && set->stacksize <= MAX_STACKSIZE_KB &&
	       set->ticks && set->ticks <= MAX_TICKS;
}

static struct kobj_attribute mode_attr, ticks_attr;

static unsigned int *number_in(struct varwatch_stackmon *set, struct kobj_attribute *attr)
{
	if (attr == &mode_attr)
		return &set->mode;
	return attr == &ticks_attr ? &set->ticks : &set->stacksize;
}

static ssize_t number_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(*number_in(&varwatch_stackmon, attr)));
}

static ssize_t number_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			    size_t count)
{
	struct varwatch_stackmon set;
	bool ok;

	mutex_lock(&settings_mutex);
	set = varwatch_stackmon;
	ok = !kstrtouint(buf, 10, number_in(&set, attr)) && is_valid(&set);
	if (ok)
		varwatch_stackmon_apply(&set);
	mutex_unlock(&settings_mutex);
	return ok ? count : -EINVAL;
}

static const char * const actions[] = { "log", "trap" };

static ssize_t action_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", actions[READ_ONCE(varwatch_stackmon.trap)]);
}

static ssize_t action_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			    size_t count)
{
	int trap = sysfs_match_string(actions, buf);

	if (trap < 0)
		return trap;

	mutex_lock(&settings_mutex);
	WRITE_ONCE(varwatch_stackmon.trap, trap);
	mutex_unlock(&settings_mutex);
	return count;
}

static struct kobj_attribute mode_attr = __ATTR(mode, 0644, number_show, number_store);
static struct kobj_attribute stacksize_attr = __ATTR(stacksize, 0644, number_show, number_store);
static struct kobj_attribute ticks_attr = __ATTR(ticks, 0644, number_show, number_store);
static struct kobj_attribute action_attr = __ATTR_RW(action);

static struct attribute *stackmon_attrs[] = {
	&mode_attr.attr,
	&stacksize_attr.attr,
	&ticks_attr.attr,
	&action_attr.attr,
	NULL
};

static const struct attribute_group stackmon_group = {
	.name	= "stackmon",
	.attrs	= stackmon_attrs,
};

static struct varwatch_stackmon boot_settings __initdata;

static int __init stackmon_setup(char *text)
{
	struct varwatch_stackmon set = {};
	unsigned int *numbers[] = { &set.stacksize, &set.mode, &set.ticks };
	char copy[40], *rest = copy, *field;
	bool ok = strscpy(copy, text, sizeof(copy)) > 0;
	int i;

	for (i = 0; ok && i < ARRAY_SIZE(numbers); i++) {
		field = strsep(&rest, ":");
		ok = field && !kstrtouint(field, 10, numbers[i]);
	}

	if (ok && !rest && is_valid(&set))
		boot_settings = set;
	else
		pr_warn("stackmon: ignoring \"%s\": expected <stacksize>:<mode>:<ticks>\n", text);
	return 1;
}
__setup("stackmon=", stackmon_setup);

static int __init stackmon_init(void)
{
	if (is_valid(&boot_settings)) {
		mutex_lock(&settings_mutex);
		varwatch_stackmon_apply(&boot_settings);
		mutex_unlock(&settings_mutex);
	}

	if (!proc_create_seq("stackmon", 0444, NULL, &stackmon_ops))
		return -ENOMEM;
	return sysfs_create_group(kernel_kobj, &stackmon_group);
}
fs_initcall(stackmon_init);
