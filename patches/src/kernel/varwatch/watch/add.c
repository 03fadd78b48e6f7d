// SPDX-License-Identifier: GPL-2.0
/* varwatch: adding, describing and removing watches. */
#include <linux/compat.h>
#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/sched/mm.h>
#include <linux/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "../internal.h"

#define WATCH_FLAGS (VARWATCH_F_REPEAT | VARWATCH_F_NO_HOLDOFF | VARWATCH_F_ONESHOT | \
		     VARWATCH_F_LOG | VARWATCH_F_STOP_TRACE | VARWATCH_F_EXACT | \
		     VARWATCH_F_DIFF | VARWATCH_F_AGAINST)

/* What a watch takes besides its history, and what each of its pointers can, generously */
#define WATCH_BYTES		SZ_1K
#define POINTER_BYTES		SZ_512

#define DEFAULT_INTERVAL_NS	NSEC_PER_MSEC
#define DEFAULT_HOLDOFF_NS	NSEC_PER_SEC

/* Under varwatch_mutex */
static unsigned int nr_watches[2];	/* not charged to an account, and charged */
static DEFINE_HASHTABLE(thread_watches, 7);

static void for_each_anchor(struct varwatch_watch *watch, void (*fn)(struct varwatch_anchor *))
{
	struct varwatch_extra *extra = varwatch_extra(watch);
	int i;

	for (i = 0; extra && extra->anchors && i < VARWATCH_NR_ANCHORS; i++)
		if (extra->anchors[i].page)
			fn(&extra->anchors[i]);
}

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

static int check_attr(const struct varwatch_attr *attr)
{
	bool exact = attr->flags & VARWATCH_F_EXACT;

	if ((attr->flags & ~WATCH_FLAGS) || !valid_signal(attr->signal) ||
	    varwatch_cond_check(attr) || (exact && attr->duration_ns) ||
	    !pointers_are_valid(attr) || memchr_inv(attr->reserved, 0, sizeof(attr->reserved)) ||
	    ((attr->flags & VARWATCH_F_NO_HOLDOFF) && attr->holdoff_ns))
		return -EINVAL;
	if (!memchr(attr->name, '\0', sizeof(attr->name)))
		return -ENAMETOOLONG;
	if (max3(attr->interval_ns, attr->holdoff_ns, attr->duration_ns) > VARWATCH_MAX_TIME_NS ||
	    attr->history > VARWATCH_MAX_HISTORY)
		return -ERANGE;
	if (exact && !IS_ENABLED(CONFIG_VARWATCH_EXACT))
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
static unsigned int extra_kb(u32 history, unsigned int nr_pointers)
{
	return DIV_ROUND_UP(varwatch_history_bytes(history) + nr_pointers * POINTER_BYTES, SZ_1K);
}

static void watch_dealloc(struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	if (extra) {
		if (extra->thread)
			put_task_struct(extra->thread);
		varwatch_launch_put(extra->launch);
		kfree(extra->anchors);
		kfree(extra->paths[0]);
		kfree(extra->paths[1]);
		kvfree(extra->ring);
		kfree(extra);
	}
	varwatch_unreserve(!watch->charged, watch->extra_kb + WATCH_BYTES / SZ_1K);
	kfree(watch);
}

static bool needs_extra(const struct varwatch_attr *attr)
{
	return varwatch_cond_needs_terms(attr) || attr->history || attr->tid || attr->anchor ||
	       attr->anchor2 || attr->nr_pointers || (attr->flags & VARWATCH_F_EXACT);
}

/* On an error, watch_dealloc() undoes what this has done. */
static int extra_alloc(struct varwatch_watch *watch, const struct varwatch_attr *attr)
{
	size_t window = varwatch_op_is_rate(attr->op) ? VARWATCH_BUCKETS + 1 : 0;
	const s64 *offsets[] = { attr->offsets, attr->offsets2 };
	const u8 nr_pointers[] = { attr->nr_pointers, attr->nr_pointers2 };
	struct varwatch_extra *extra;
	int i;

	extra = kzalloc(struct_size(extra, window, window), VARWATCH_GFP);
	if (!extra)
		return -ENOMEM;

	extra->watch = watch;
	extra->offset2 = offset_in_page(attr->addr2);
	extra->read_at = ktime_get_ns();
	varwatch_cond_init(&watch->cond, attr, &extra->terms, extra->window);

	for (i = 0; i < ARRAY_SIZE(extra->paths); i++) {
		if (!nr_pointers[i])
			continue;
		extra->paths[i] = varwatch_path_alloc(watch, offsets[i], nr_pointers[i],
						      pointer_type(attr));
		if (!extra->paths[i])
			return -ENOMEM;
	}
	return attr->history ? varwatch_history_alloc(extra, attr->history) : 0;
}

static struct varwatch_watch *watch_alloc(const struct varwatch_attr *attr)
{
	unsigned int kb = extra_kb(attr->history, attr->nr_pointers + attr->nr_pointers2);
	size_t name_size = strlen(attr->name) + 1;
	bool privileged = varwatch_privileged();
	struct varwatch_watch *watch;

	if (varwatch_reserve(privileged, kb + WATCH_BYTES / SZ_1K))
		return NULL;
	watch = kzalloc(struct_size(watch, name, name_size), VARWATCH_GFP);
	if (!watch) {
		varwatch_unreserve(privileged, kb + WATCH_BYTES / SZ_1K);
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

	if (!needs_extra(attr)) {
		varwatch_cond_init(&watch->cond, attr, NULL, NULL);
	} else if (extra_alloc(watch, attr)) {
		watch_dealloc(watch);
		return NULL;
	}
	return watch;
}

/* The users' watches do not count against the privileged ones, nor the other way round. */
static int charge(struct varwatch_watch *watch, struct varwatch_account *account)
{
	if (nr_watches[watch->charged] >= READ_ONCE(varwatch_sysctls.max_watches))
		return -ENOSPC;

	if (watch->charged) {
		if (varwatch_charge(account, VARWATCH_USE_WATCHES, 1))
			return -EDQUOT;
		if (varwatch_charge(account, VARWATCH_USE_KB, watch->extra_kb)) {
			varwatch_uncharge(account, VARWATCH_USE_WATCHES, 1);
			return -EDQUOT;
		}
	}
	nr_watches[watch->charged]++;
	return 0;
}

static void put_anchor(struct varwatch_anchor *anchor)
{
	varwatch_page_put(anchor->page, NULL);
}

static void put_extra_pages(struct varwatch_extra *extra)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(extra->paths); i++)
		if (extra->paths[i])
			varwatch_path_release(extra->paths[i]);
	if (extra->page2)
		varwatch_page_put(extra->page2, NULL);
	for_each_anchor(extra->watch, put_anchor);
}

/* Frees a watch that is no longer sampled, and is not pending. Under varwatch_mutex. */
void varwatch_watch_free(struct varwatch_watch *watch)
{
	struct varwatch_account *account = watch->link->session->account;

	if (varwatch_extra(watch))
		put_extra_pages(varwatch_extra(watch));
	if (watch->page) {
		struct varwatch_space *space = watch->page->space;

		varwatch_page_put(watch->page, watch);
		varwatch_space_put(space);
	}

	nr_watches[watch->charged]--;
	if (watch->charged) {
		varwatch_uncharge(account, VARWATCH_USE_WATCHES, 1);
		varwatch_uncharge(account, VARWATCH_USE_KB, watch->extra_kb);
	}
	varwatch_link_put(watch->link);
	watch_dealloc(watch);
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
	watch->cond.primed = varwatch_peek(watch, &watch->cond.value);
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
		anchors[i].page = varwatch_page_get(watch->page->space, addrs[i], NULL);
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
		extra->page2 = varwatch_page_get(space, attr->addr2, NULL);
		if (!extra->page2)
			return -ENOMEM;
	}
	if ((attr->anchor || attr->anchor2) && get_anchors(watch, attr))
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(extra->paths); i++)
		if (extra->paths[i])
			varwatch_path_resolve(extra->paths[i]);

	if (attr->tid && bind_to_thread(watch, attr->tid))
		return -ESRCH;
	if (attr->duration_ns && !varwatch_op_is_rate(attr->op))
		return varwatch_launch_wait(watch, extra->thread ?: task);
	return 0;
}

static int arm(struct varwatch_watch *watch)
{
	bool exact = watch->flags & VARWATCH_F_EXACT;
	int err = exact ? varwatch_exact_add(watch) : 0;

	if (err)
		return err;
	err = varwatch_sampler_add(watch, granted_interval(watch));
	if (err && exact)
		varwatch_exact_remove(watch);
	return err;
}

static void disarm(struct varwatch_watch *watch)
{
	if (watch->flags & VARWATCH_F_EXACT)
		varwatch_exact_remove(watch);
	varwatch_sampler_remove(watch);
}

/* On an error, varwatch_watch_free() undoes what this has done. */
static int start(struct varwatch_watch *watch, const struct varwatch_attr *attr,
		 struct task_struct *task)
{
	struct varwatch_session *session = watch->link->session;
	struct varwatch_extra *extra = varwatch_extra(watch);
	int err = extra ? prepare_extra(watch, attr, task) : 0;

	if (err)
		return err;
	if (session->last_id == INT_MAX)
		return -ENOSPC;

	watch->id = session->last_id + 1;
	err = xa_insert(&session->watches, watch->id, watch, VARWATCH_GFP);
	if (err)
		return err;

	prime(watch);
	err = arm(watch);
	if (err) {
		xa_erase(&session->watches, watch->id);
		return err;
	}

	for_each_anchor(watch, varwatch_anchor_add);
	if (attr->tid)
		hash_add(thread_watches, &extra->thread_node, (unsigned long)extra->thread);
	watch->link->nr_watches++;
	return ++session->last_id;
}

/* Takes over @watch and @space, whatever happens. Under varwatch_mutex. */
static int install(struct varwatch_watch *watch, struct varwatch_space *space,
		   const struct varwatch_attr *attr, struct task_struct *task)
{
	struct varwatch_link *link = watch->link;
	int ret = IS_ERR(link) ? PTR_ERR(link) : charge(watch, link->session->account);

	if (ret) {
		if (!IS_ERR(link))
			varwatch_link_put(link);
		varwatch_space_put(space);
		watch_dealloc(watch);
		return ret;
	}

	if (varwatch_page_get(space, attr->addr, watch)) {
		ret = start(watch, attr, task);
	} else {
		varwatch_space_put(space);
		ret = -ENOMEM;
	}
	if (ret < 0)
		varwatch_watch_free(watch);
	return ret;
}

/* A pointer may carry a tag in its top bits, on some architectures. */
static int prepare_variable(struct mm_struct *mm, __u64 *addr, u8 type)
{
	if (*addr <= ULONG_MAX)
		*addr = untagged_addr((unsigned long)*addr);
	return varwatch_fault_in(mm, *addr, type);
}

/* All that may wait for the target comes before varwatch_mutex is taken. */
int varwatch_watch_add(struct varwatch_session *session, struct varwatch_attr *attr)
{
	struct varwatch_space *space;
	struct varwatch_watch *watch;
	struct task_struct *task;
	struct mm_struct *mm;
	int ret;

	ret = check_attr(attr);
	if (ret)
		return ret;

	task = varwatch_find_task(attr->pid, &mm);
	if (IS_ERR(task))
		return PTR_ERR(task);

	/* Signal 0 is not sent, but is checked like any other. */
	if (attr->signal)
		ret = group_send_sig_info(0, SEND_SIG_NOINFO, task, PIDTYPE_TGID) ? -EPERM : 0;
	if (!ret)
		ret = prepare_variable(mm, &attr->addr,
				       attr->nr_pointers ? pointer_type(attr) : attr->type);
	if (!ret && attr->type2)
		ret = prepare_variable(mm, &attr->addr2,
				       attr->nr_pointers2 ? pointer_type(attr) : attr->type2);
	if (!ret && attr->anchor)
		ret = prepare_variable(mm, &attr->anchor, VARWATCH_U8);
	if (!ret && attr->anchor2)
		ret = prepare_variable(mm, &attr->anchor2, VARWATCH_U8);
	if (ret)
		goto out;

	watch = watch_alloc(attr);
	space = watch ? varwatch_space_get(mm, session->privileged) : ERR_PTR(-ENOMEM);
	if (IS_ERR(space)) {
		if (watch)
			watch_dealloc(watch);
		ret = PTR_ERR(space);
		goto out;
	}

	varwatch_enter();
	watch->link = varwatch_link_get(session, task, mm);
	ret = install(watch, space, attr, task);
	varwatch_leave();
out:
	mmput(mm);
	put_task_struct(task);
	/* The freezer or a debugger got in the way, and nothing has been changed. */
	return ret == -EINTR ? -ERESTARTNOINTR : ret;
}

/* A trigger that the watch has latched is still delivered. Under varwatch_mutex. */
void varwatch_watch_remove(struct varwatch_watch *watch)
{
	struct varwatch_session *session = watch->link->session;
	struct varwatch_extra *extra = varwatch_extra(watch);
	bool is_pending;

	for_each_anchor(watch, varwatch_anchor_del);
	disarm(watch);

	if (extra && extra->thread)
		hash_del(&extra->thread_node);
	xa_erase(&session->watches, watch->id);
	varwatch_watch_add_counts(watch, &session->past);
	watch->link->nr_watches--;

	raw_spin_lock_irq(&varwatch_lock);
	watch->state |= VARWATCH_W_REMOVED;
	is_pending = watch->state & VARWATCH_W_PENDING;
	raw_spin_unlock_irq(&varwatch_lock);
	if (!is_pending)
		varwatch_watch_free(watch);
}

/* Those of @link; or with NULL all of them, dropping varwatch_mutex now and then */
void varwatch_watch_remove_all(struct varwatch_session *session, struct varwatch_link *link)
{
	struct varwatch_watch *watch;
	unsigned long id;

	xa_for_each(&session->watches, id, watch) {
		if (!link || watch->link == link)
			varwatch_watch_remove(watch);
		if (link)
			cond_resched();
		else
			varwatch_yield();
	}
}

/* Removes a watch that its owner has not asked to, and says why. */
void varwatch_watch_end(struct varwatch_watch *watch, u8 reason)
{
	varwatch_emit_state(watch->link, watch->id, VARWATCH_STATE_ENDED, reason);
	varwatch_watch_remove(watch);
}

static struct varwatch_watch *watch_of_current(void)
{
	struct varwatch_extra *extra;

	hash_for_each_possible(thread_watches, extra, thread_node, (unsigned long)current)
		if (extra->thread == current)
			return extra->watch;
	return NULL;
}

/* Ends the watches that are bound to the calling thread. May drop varwatch_mutex. */
void varwatch_watch_thread_exit(void)
{
	struct varwatch_watch *watch = watch_of_current();

	if (watch)
		varwatch_flush(watch->link->target);
	while ((watch = watch_of_current()))
		varwatch_watch_end(watch, VARWATCH_END_THREAD_EXIT);
}

static u8 describe_path(const struct varwatch_path *path, struct varwatch_attr *attr, s64 *offsets)
{
	int i;

	if (!path)
		return 0;

	attr->pointer_size = varwatch_type_size(path->pointer_type);
	for (i = 0; i < path->nr_steps; i++)
		offsets[i] = path->steps[i].offset;
	return path->nr_steps;
}

/* Fills a zeroed @attr with what was asked for, defaults spelt out. */
void varwatch_watch_describe(struct varwatch_watch *watch, struct varwatch_attr *attr)
{
	struct pid_namespace *ns = watch->link->session->ns;
	struct varwatch_extra *extra = varwatch_extra(watch);

	strscpy(attr->name, watch->name, sizeof(attr->name));
	attr->addr = watch->page->addr + watch->offset;
	attr->interval_ns = watch->interval;
	attr->holdoff_ns = watch->holdoff;
	attr->flags = watch->flags;
	attr->pid = pid_nr_ns(watch->link->target->pid, ns);
	attr->signal = watch->signal;
	varwatch_cond_describe(&watch->cond, attr);
	if (!extra)
		return;

	attr->history = extra->history;
	if (extra->thread)
		attr->tid = task_pid_nr_ns(extra->thread, ns);
	if (extra->page2)
		attr->addr2 = extra->page2->addr + extra->offset2;
	if (extra->anchors && extra->anchors[0].page)
		attr->anchor = extra->anchors[0].page->addr;
	if (extra->anchors && extra->anchors[1].page)
		attr->anchor2 = extra->anchors[1].page->addr;
	attr->nr_pointers = describe_path(extra->paths[0], attr, attr->offsets);
	attr->nr_pointers2 = describe_path(extra->paths[1], attr, attr->offsets2);
}

void varwatch_watch_status(struct varwatch_watch *watch, struct varwatch_status *status)
{
	status->interval_ns = watch->interval;

	raw_spin_lock_irq(&varwatch_lock);
	status->value = watch->cond.value;
	status->flags = varwatch_peek(watch, &status->value) ? VARWATCH_STATUS_READABLE : 0;
	status->effective_ns = varwatch_sampler_counts(watch, &status->counts);
	raw_spin_unlock_irq(&varwatch_lock);
}

void varwatch_watch_add_counts(struct varwatch_watch *watch, struct varwatch_counts *sum)
{
	struct varwatch_counts counts;

	raw_spin_lock_irq(&varwatch_lock);
	varwatch_sampler_counts(watch, &counts);
	raw_spin_unlock_irq(&varwatch_lock);

	sum->samples += counts.samples;
	sum->unreadable += counts.unreadable;
	sum->overruns += counts.overruns;
	sum->triggers += counts.triggers;
	sum->suppressed += counts.suppressed;
}
