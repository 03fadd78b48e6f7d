// SPDX-License-Identifier: GPL-2.0
/* varwatch: checking what a user asks for, and making a watch of it. */
#include <linux/compat.h>
#include <linux/hrtimer.h>
#include <linux/sched/mm.h>
#include <linux/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "history.h"
#include "program.h"
#include "sampler.h"

#define WATCH_FLAGS (VARWATCH_F_REPEAT | VARWATCH_F_NO_HOLDOFF | VARWATCH_F_ONESHOT | \
		     VARWATCH_F_LOG | VARWATCH_F_STOP_TRACE | VARWATCH_F_EXACT | \
		     VARWATCH_F_DIFF | VARWATCH_F_AGAINST)

#define DEFAULT_INTERVAL_NS	NSEC_PER_MSEC
#define DEFAULT_HOLDOFF_NS	NSEC_PER_SEC

static bool path_is_valid(const s64 *offsets, u8 nr_pointers)
{
	return nr_pointers <= VARWATCH_MAX_POINTERS &&
	       !memchr_inv(offsets + nr_pointers, 0,
			   (VARWATCH_MAX_POINTERS - nr_pointers) * sizeof(*offsets));
}

static bool pointers_are_valid(const struct varwatch_attr *attr)
{
	u8 size = attr->pointer_size;

	return path_is_valid(attr->offsets, attr->nr_pointers) &&
	       path_is_valid(attr->offsets2, attr->nr_pointers2) &&
	       (!attr->nr_pointers2 || attr->type2) && (!size || size == 4 || size == sizeof(long));
}

static u8 pointer_type(const struct varwatch_attr *attr)
{
	unsigned int size = attr->pointer_size ?: in_compat_syscall() ? 4 : sizeof(long);

	return size == 4 ? VARWATCH_U32 : VARWATCH_U64;
}

static bool lacks_support(const struct varwatch_attr *attr)
{
	return (!IS_ENABLED(CONFIG_VARWATCH_EXACT) && (attr->flags & VARWATCH_F_EXACT)) ||
	       (!IS_ENABLED(CONFIG_VARWATCH_TEXT) && (attr->flags & VARWATCH_F_LOG)) ||
	       (!IS_ENABLED(CONFIG_VARWATCH_POINTERS) &&
		(attr->nr_pointers || attr->nr_pointers2)) ||
	       (!IS_ENABLED(CONFIG_VARWATCH_PROGRAMS) &&
		(attr->op == VARWATCH_PROGRAM || attr->nr_insns || attr->nr_show));
}

static int check_attr(const struct varwatch_attr *attr)
{
	bool exact = attr->flags & VARWATCH_F_EXACT;

	if ((attr->flags & ~WATCH_FLAGS) || !valid_signal(attr->signal) ||
	    varwatch_cond_check(attr) || (exact && attr->duration_ns) ||
	    !pointers_are_valid(attr) || memchr_inv(attr->reserved, 0, sizeof(attr->reserved)) ||
	    attr->reserved2 || ((attr->flags & VARWATCH_F_NO_HOLDOFF) && attr->holdoff_ns))
		return -EINVAL;
	if (!memchr(attr->name, '\0', sizeof(attr->name)))
		return -ENAMETOOLONG;
	if (max3(attr->interval_ns, attr->holdoff_ns, attr->duration_ns) > VARWATCH_MAX_TIME_NS ||
	    attr->history > VARWATCH_MAX_HISTORY)
		return -ERANGE;
	if (lacks_support(attr))
		return -EOPNOTSUPP;
	if (exact && !perfmon_capable())
		return -EPERM;
	if ((attr->flags & (VARWATCH_F_LOG | VARWATCH_F_STOP_TRACE)) && !varwatch_privileged())
		return -EPERM;
	return 0;
}

/* Whoever asks for too much gets coarser timing, not a refusal. */
static u64 granted_interval(const struct varwatch_watch *watch)
{
	unsigned int floor = max(READ_ONCE(varwatch_sysctls.min_interval_ns), hrtimer_resolution);

	if (watch->charged)
		floor = max(floor, READ_ONCE(varwatch_sysctls.min_user_interval_ns));
	return max_t(u64, watch->interval, floor);
}

/* The memory that depends on what was asked for; the number of watches has its own quota. */
static unsigned int extra_kb(const struct varwatch_attr *attr, struct varwatch_program **programs)
{
	return DIV_ROUND_UP(varwatch_history_bytes(attr->history) +
			    (attr->nr_pointers + attr->nr_pointers2) * VARWATCH_STEP_BYTES +
			    varwatch_programs_bytes(programs), SZ_1K);
}

static bool needs_extra(const struct varwatch_attr *attr)
{
	return varwatch_cond_needs_terms(attr) || attr->tid || attr->anchor || attr->anchor2 ||
	       attr->nr_pointers || attr->nr_show || (attr->flags & VARWATCH_F_EXACT);
}

/* On an error, varwatch_watch_dealloc() undoes what this has done. */
static int extra_alloc(struct varwatch_watch *watch, const struct varwatch_attr *attr,
		       struct varwatch_program **programs)
{
	size_t window = varwatch_op_is_rate(attr->op) ? VARWATCH_BUCKETS + 1 : 0;
	const s64 *offsets[] = { attr->offsets, attr->offsets2 };
	const u8 nr_pointers[] = { attr->nr_pointers, attr->nr_pointers2 };
	struct varwatch_extra *extra;
	int i;

	extra = kzalloc(struct_size(extra, window, window), VARWATCH_GFP_ACCOUNT);
	if (!extra)
		return -ENOMEM;

	extra->watch = watch;
	extra->offset2 = offset_in_page(attr->addr2);
	extra->read_at = ktime_get_ns();
	varwatch_cond_init(&watch->cond, attr, &extra->terms, extra->window);

	if (varwatch_programs_attach(watch, programs))
		return -ENOMEM;
	for (i = 0; i < VARWATCH_NR_VARIABLES; i++) {
		if (!IS_ENABLED(CONFIG_VARWATCH_POINTERS) || !nr_pointers[i])
			continue;
		extra->paths[i] = varwatch_path_alloc(watch, offsets[i], nr_pointers[i],
						      pointer_type(attr));
		if (!extra->paths[i])
			return -ENOMEM;
	}
	return 0;
}

static struct varwatch_watch *watch_alloc(const struct varwatch_attr *attr,
					  struct varwatch_program **programs)
{
	unsigned int kb = extra_kb(attr, programs);
	size_t name_size = strlen(attr->name) + 1;
	bool privileged = varwatch_privileged();
	struct varwatch_watch *watch;
	int err = 0;

	if (varwatch_reserve(privileged, kb + VARWATCH_WATCH_KB))
		return NULL;
	watch = kzalloc(offsetof(struct varwatch_watch, name[name_size]), VARWATCH_GFP_ACCOUNT);
	if (!watch) {
		varwatch_unreserve(privileged, kb + VARWATCH_WATCH_KB);
		return NULL;
	}

	memcpy(watch->name, attr->name, name_size);
	watch->offset = offset_in_page(attr->addr);
	watch->interval = attr->interval_ns ?: DEFAULT_INTERVAL_NS;
	if (!(attr->flags & VARWATCH_F_NO_HOLDOFF))
		watch->holdoff = attr->holdoff_ns ?: DEFAULT_HOLDOFF_NS;
	watch->flags = attr->flags;
	watch->signal = attr->signal;
	watch->charged = !privileged;
	watch->extra_kb = kb;

	if (needs_extra(attr))
		err = extra_alloc(watch, attr, programs);
	else
		varwatch_cond_init(&watch->cond, attr, NULL, NULL);
	if (IS_ENABLED(CONFIG_VARWATCH_HISTORY) && !err && attr->history)
		err = varwatch_history_alloc(watch, attr->history);
	if (err) {
		varwatch_watch_dealloc(watch);
		return NULL;
	}
	return watch;
}

static int bind_to_thread(struct varwatch_watch *watch, pid_t tid)
{
	struct task_struct *thread = find_get_task_by_vpid(tid);

	varwatch_extra(watch)->thread = thread;
	if (!thread || !same_thread_group(thread, watch->link->target->task) ||
	    (READ_ONCE(thread->flags) & PF_EXITING))
		return -ESRCH;
	return 0;
}

/* A change is measured from the time of the call, not of the first sample. */
static void prime(struct varwatch_watch *watch)
{
	raw_spin_lock_irq(&varwatch_lock);
	watch->cond.primed = varwatch_peek(watch, ktime_get_ns(), &watch->cond.value);
	raw_spin_unlock_irq(&varwatch_lock);
}

static int get_anchors(struct varwatch_watch *watch, const struct varwatch_attr *attr)
{
	const u64 addrs[VARWATCH_NR_ANCHORS] = { attr->anchor, attr->anchor2 };
	struct varwatch_anchor *anchors;
	int i;

	anchors = kcalloc(VARWATCH_NR_ANCHORS, sizeof(*anchors), VARWATCH_GFP);
	if (!anchors)
		return -ENOMEM;

	varwatch_extra(watch)->anchors = anchors;
	for (i = 0; i < VARWATCH_NR_ANCHORS; i++) {
		if (!addrs[i])
			continue;
		anchors[i].watch = watch;
		anchors[i].page = varwatch_page_get(watch->page->space, addrs[i]);
		if (!anchors[i].page)
			return -ENOMEM;
	}
	return 0;
}

/* @task is the thread that @attr->pid led to. */
static int prepare_extra(struct varwatch_watch *watch, const struct varwatch_attr *attr,
			 struct task_struct *task)
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	struct varwatch_space *space = watch->page->space;
	int i;

	if (varwatch_cond_is_pair(&watch->cond)) {
		extra->page2 = varwatch_page_get(space, attr->addr2);
		if (!extra->page2)
			return -ENOMEM;
	}
	if ((attr->anchor || attr->anchor2) && get_anchors(watch, attr))
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(extra->paths); i++)
		if (varwatch_path_of(extra, i))
			varwatch_path_resolve(extra->paths[i]);

	if (attr->tid && bind_to_thread(watch, attr->tid))
		return -ESRCH;
	if ((attr->duration_ns && !varwatch_op_is_rate(attr->op)) ||
	    (varwatch_is_program(watch) && varwatch_test_of(watch)->code.has_duration))
		return varwatch_launch_wait(watch, extra->thread ?: task);
	return 0;
}

/* Takes over @space. On an error, varwatch_watch_free() undoes what this has done. */
static int start(struct varwatch_watch *watch, struct varwatch_space *space,
		 const struct varwatch_attr *attr, struct task_struct *task)
{
	struct varwatch_session_watches *watches = varwatch_session_watches(watch->link->session);
	int err;

	watch->page = varwatch_page_get(space, attr->addr);
	if (!watch->page) {
		varwatch_space_put(space);
		return -ENOMEM;
	}
	if (watches->last_id == INT_MAX)
		return -ENOSPC;
	watch->id = watches->last_id + 1;

	err = varwatch_extra(watch) ? prepare_extra(watch, attr, task) : 0;
	if (err)
		return err;

	prime(watch);
	return varwatch_watch_arm(watch, granted_interval(watch)) ?: ++watches->last_id;
}

/* Takes over @watch and @space, whatever happens. */
static int install(struct varwatch_watch *watch, struct varwatch_space *space,
		   const struct varwatch_attr *attr, struct task_struct *task)
{
	struct varwatch_link *link = watch->link;
	int ret = IS_ERR(link) ? PTR_ERR(link) : varwatch_watch_charge(watch);

	if (ret) {
		varwatch_space_put(space);
		varwatch_watch_dealloc(watch);
	} else {
		refcount_inc(&link->refs);
		ret = start(watch, space, attr, task);
		if (ret < 0)
			varwatch_watch_free(watch);
	}
	if (!IS_ERR(link))
		varwatch_link_release(link);
	return ret;
}

static int prepare_anchors(struct mm_struct *mm, struct varwatch_attr *attr)
{
	int err = attr->anchor ? varwatch_prepare_variable(mm, &attr->anchor, VARWATCH_U8) : 0;

	if (err || !attr->anchor2)
		return err;
	return varwatch_prepare_variable(mm, &attr->anchor2, VARWATCH_U8);
}

static int prepare_addresses(struct mm_struct *mm, struct varwatch_attr *attr,
			     struct varwatch_program **programs)
{
	u8 type = attr->nr_pointers ? pointer_type(attr) : attr->type;
	u8 type2 = attr->nr_pointers2 ? pointer_type(attr) : attr->type2;
	int err = varwatch_programs_fault_in(programs, mm, attr);

	if (!err && attr->op != VARWATCH_PROGRAM)
		err = varwatch_prepare_variable(mm, &attr->addr, type);
	if (!err && attr->type2)
		err = varwatch_prepare_variable(mm, &attr->addr2, type2);
	return err ?: prepare_anchors(mm, attr);
}

static int end_unmapped(struct varwatch_link *link, void *id)
{
	struct varwatch_watch *watch = xa_load(&varwatch_link_watches(link)->by_id, *(int *)id);

	if (watch)
		varwatch_watch_end(watch, VARWATCH_END_UNMAPPED);
	return !!watch;
}

/* All that may wait for the target comes before any mutex is taken. */
static int add(struct varwatch_session *session, struct varwatch_attr *attr,
	       struct varwatch_program **programs)
{
	struct mutex *add_mutex = &varwatch_session_watches(session)->add_mutex;
	struct varwatch_space *space;
	struct varwatch_watch *watch;
	struct task_struct *task;
	struct mm_struct *mm;
	int ret = 0;

	task = varwatch_find_task(attr->pid, &mm);
	if (IS_ERR(task))
		return PTR_ERR(task);

	/* Signal 0 is not sent, but is checked like any other. */
	if (attr->signal)
		ret = group_send_sig_info(0, SEND_SIG_NOINFO, task, PIDTYPE_TGID) ? -EPERM : 0;
	ret = ret ?: prepare_addresses(mm, attr, programs);
	if (ret)
		goto out;

	watch = watch_alloc(attr, programs);
	space = watch ? varwatch_space_get(mm, session->privileged) : ERR_PTR(-ENOMEM);
	if (IS_ERR(space)) {
		if (watch)
			varwatch_watch_dealloc(watch);
		ret = PTR_ERR(space);
		goto out;
	}

	mutex_lock(add_mutex);
	watch->link = varwatch_link_acquire(session, task, mm);
	ret = install(watch, space, attr, task);
	mutex_unlock(add_mutex);

	/* An anchor may have gone before the watch began to listen to it. */
	if (ret > 0 && prepare_anchors(mm, attr) == -EFAULT)
		varwatch_walk_links(session, end_unmapped, &ret);
out:
	mmput(mm);
	put_task_struct(task);
	return ret;
}

/* VARWATCH_ADD */
int varwatch_watch_add(struct varwatch_session *session, void *attr)
{
	struct varwatch_program *programs[VARWATCH_NR_PROGRAMS] = {};
	int ret = check_attr(attr) ?: varwatch_programs_get(attr, programs) ?:
		  add(session, attr, programs);

	varwatch_programs_free(programs);
	/* The freezer or a debugger got in the way, and nothing has been changed. */
	return ret == -EINTR ? -ERESTARTNOINTR : ret;
}
