// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: who the tasks in the timeline are.
 *
 * The rings hold only ids. A task that is still there is asked for the rest when a
 * record is made. One that exits, or takes a new name, leaves what it was here.
 */
#include <linux/pid_namespace.h>
#include <linux/vmalloc.h>

#include "timeline.h"

/* Each has a ring of its own, since it takes no time to be renamed a thousand times. */
#define NR_EXITS	1024
#define NR_RENAMES	256
#define NR_KEPT		(NR_EXITS + NR_RENAMES)

/* A reader in a deeper pid namespace gets no names of tasks that have exited. */
#define NR_LEVELS	4

/**
 * struct kept_name - a task, up to a time
 * @name: with the ids of the initial namespace
 * @target: its process, if that was one. It is only compared, as is @levels.ns.
 * @levels: its ids in each namespace
 */
struct kept_name {
	struct varwatch_name name;
	struct varwatch_target *target;
	struct {
		struct pid_namespace *ns;
		pid_t pid;
		pid_t tid;
	} levels[NR_LEVELS];
};

/* For these three. No interrupt takes it, and it is held for one name at a time. */
static DEFINE_RAW_SPINLOCK(names_lock);
static struct kept_name *kept_names;
static unsigned int nr_exits, nr_renames;

int varwatch_names_alloc(void)
{
	kept_names = __vmalloc(NR_KEPT * sizeof(*kept_names), VARWATCH_GFP | __GFP_ZERO);
	return kept_names ? 0 : -ENOMEM;
}

void varwatch_names_free(void)
{
	vfree(kept_names);
	kept_names = NULL;
}

static void describe(struct varwatch_name *name, struct task_struct *task)
{
	varwatch_describe_task(&name->info, task);
	name->start_ns = task->start_time;
}

/* From a probe, as @task exits or is about to be renamed */
void varwatch_names_keep(struct task_struct *task, bool exits)
{
	struct kept_name new = { .target = rcu_access_pointer(task->signal->varwatch) };
	/* It is the caller or one of its threads, and under RCU these stay valid. */
	struct pid *tid = data_race(task_pid(task)), *pid = data_race(task_tgid(task));
	unsigned int level;

	if (!tid || !pid)
		return;
	describe(&new.name, task);
	new.name.info.tid = task->pid;
	new.name.info.time_ns = ktime_get_ns();
	new.name.info.state = exits ? VARWATCH_TASK_EXITED : 0;
	for (level = 0; level < NR_LEVELS && level <= tid->level; level++) {
		new.levels[level].ns = tid->numbers[level].ns;
		new.levels[level].tid = tid->numbers[level].nr;
		new.levels[level].pid = pid->numbers[level].nr;
	}

	raw_spin_lock(&names_lock);
	kept_names[exits ? nr_exits++ % NR_EXITS : NR_EXITS + nr_renames++ % NR_RENAMES] = new;
	raw_spin_unlock(&names_lock);
}

/*
 * Copies a kept name with the ids that the reader knows it by, which may be 0. Returns its
 * id in the initial namespace, or 0 if it is older than @since. The link was there by
 * then, so its pointers cannot have been those of anything else.
 */
static pid_t read_kept(struct varwatch_name *name, unsigned int index, struct varwatch_link *link,
		       u64 since)
{
	struct pid_namespace *ns = link->session->ns;
	struct kept_name kept;
	bool is_visible;

	raw_spin_lock(&names_lock);
	kept = kept_names[index];
	raw_spin_unlock(&names_lock);

	is_visible = ns->level < NR_LEVELS && kept.levels[ns->level].ns == ns;
	*name = kept.name;
	name->info.pid = is_visible ? kept.levels[ns->level].pid : 0;
	name->info.tid = is_visible ? kept.levels[ns->level].tid : 0;
	if (kept.target == link->target)
		name->info.flags |= VARWATCH_TASK_TARGET;
	return kept.name.info.time_ns >= since ? kept.name.info.tid : 0;
}

static bool find_living(struct varwatch_name *name, pid_t nr, struct varwatch_link *link)
{
	struct task_struct *task;

	rcu_read_lock();
	task = find_task_by_pid_ns(nr, &init_pid_ns);
	if (task) {
		describe(name, task);
		name->info.state = READ_ONCE(task->flags) & PF_EXITING ? VARWATCH_TASK_EXITED : 0;
		name->info.tid = task_pid_nr_ns(task, link->session->ns);
		name->info.pid = task_tgid_nr_ns(task, link->session->ns);
		if (same_thread_group(task, link->target->task))
			name->info.flags |= VARWATCH_TASK_TARGET;
	}
	rcu_read_unlock();
	return task;
}

/* The latest task that had the id @nr in the initial namespace, if it was there after @since */
bool varwatch_find_name(struct varwatch_name *name, pid_t nr, struct varwatch_link *link, u64 since)
{
	unsigned int i, index;

	if (find_living(name, nr, link))
		return true;

	/* From the latest back */
	for (i = 0, index = data_race(nr_exits); i < NR_EXITS; i++) {
		index = (index - 1) % NR_EXITS;
		/* Only a likely match is worth the lock. */
		if (data_race(kept_names[index].name.info.tid) == nr &&
		    read_kept(name, index, link, since) == nr) {
			name->info.time_ns = 0;
			return true;
		}
	}
	return false;
}

/* Steps *@at, at first 0, through the names that were given up after @since. */
bool varwatch_next_old_name(struct varwatch_name *name, pid_t *nr, unsigned int *at,
			    struct varwatch_link *link, u64 since)
{
	while (*at < NR_RENAMES) {
		*nr = read_kept(name, NR_EXITS + (*at)++, link, since);
		if (*nr)
			return true;
	}
	return false;
}
