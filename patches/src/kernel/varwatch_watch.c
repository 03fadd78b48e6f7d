// SPDX-License-Identifier: GPL-2.0
/* varwatch: adding, describing and removing watches. */
#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/sched/mm.h>
#include <linux/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "varwatch_internal.h"

#define WATCH_FLAGS (VARWATCH_F_REPEAT | VARWATCH_F_NO_HOLDOFF | VARWATCH_F_ONESHOT | \
		     VARWATCH_F_LOG | VARWATCH_F_STOP_TRACE | VARWATCH_F_EXACT | \
		     VARWATCH_F_DIFF | VARWATCH_F_AGAINST)

#define DEFAULT_INTERVAL_NS	NSEC_PER_MSEC
#define DEFAULT_HOLDOFF_NS	NSEC_PER_SEC

/* Under varwatch_mutex */
static unsigned int nr_watches;
static DEFINE_HASHTABLE(thread_watches, 7);

static int check_attr(const struct varwatch_attr *attr)
{
	bool exact = attr->flags & VARWATCH_F_EXACT;

	if ((attr->flags & ~WATCH_FLAGS) || !valid_signal(attr->signal) ||
	    varwatch_cond_check(attr) || (exact && attr->duration_ns) ||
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

static unsigned int history_kb(const struct varwatch_watch *watch)
{
	const size_t each = sizeof(struct varwatch_entry) + sizeof(struct varwatch_sample);

	return DIV_ROUND_UP(varwatch_history_len(watch) * each, SZ_1K);
}

static void watch_dealloc(struct varwatch_watch *watch)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	if (extra) {
		if (extra->thread)
			put_task_struct(extra->thread);
		kvfree(extra->ring);
		kfree(extra);
	}
	kfree(watch);
}

static struct varwatch_watch *watch_alloc(const struct varwatch_attr *attr)
{
	size_t window = varwatch_op_is_rate(attr->op) ? VARWATCH_BUCKETS + 1 : 0;
	size_t name_size = strlen(attr->name) + 1;
	struct varwatch_watch *watch;
	struct varwatch_extra *extra;

	watch = kzalloc(struct_size(watch, name, name_size), GFP_KERNEL_ACCOUNT);
	if (!watch)
		return NULL;

	memcpy(watch->name, attr->name, name_size);
	watch->offset = offset_in_page(attr->addr);
	watch->interval = attr->interval_ns ?: DEFAULT_INTERVAL_NS;
	if (!(attr->flags & VARWATCH_F_NO_HOLDOFF))
		watch->holdoff = attr->holdoff_ns ?: DEFAULT_HOLDOFF_NS;
	watch->flags = attr->flags;
	watch->signal = attr->signal;
	watch->charged = !varwatch_privileged();

	if (!varwatch_cond_needs_terms(attr) && !attr->history && !attr->tid &&
	    !(attr->flags & VARWATCH_F_EXACT)) {
		varwatch_cond_init(&watch->cond, attr, NULL, NULL);
		return watch;
	}

	extra = kzalloc(struct_size(extra, window, window), GFP_KERNEL_ACCOUNT);
	if (extra) {
		extra->watch = watch;
		extra->offset2 = offset_in_page(attr->addr2);
		varwatch_cond_init(&watch->cond, attr, &extra->terms, extra->window);
		if (!attr->history || !varwatch_history_alloc(extra, attr->history))
			return watch;
	}
	watch_dealloc(watch);
	return NULL;
}

static int charge(struct varwatch_watch *watch, struct varwatch_account *account)
{
	if (nr_watches >= READ_ONCE(varwatch_sysctls.max_watches))
		return -ENOSPC;

	if (watch->charged) {
		if (varwatch_charge(account, VARWATCH_USE_WATCHES, 1))
			return -EDQUOT;
		if (varwatch_charge(account, VARWATCH_USE_KB, history_kb(watch))) {
			varwatch_uncharge(account, VARWATCH_USE_WATCHES, 1);
			return -EDQUOT;
		}
	}
	nr_watches++;
	return 0;
}

/* Frees a watch that is no longer sampled, and has no news. Under varwatch_mutex. */
void varwatch_watch_free(struct varwatch_watch *watch)
{
	struct varwatch_account *account = watch->link->session->account;
	struct varwatch_extra *extra = varwatch_extra(watch);

	if (extra && extra->page2)
		varwatch_page_put(extra->page2, NULL);
	if (watch->page) {
		struct varwatch_space *space = watch->page->space;

		varwatch_page_put(watch->page, watch);
		varwatch_space_put(space);
	}

	nr_watches--;
	if (watch->charged) {
		varwatch_uncharge(account, VARWATCH_USE_WATCHES, 1);
		varwatch_uncharge(account, VARWATCH_USE_KB, history_kb(watch));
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

/* On an error, varwatch_watch_free() undoes what this has done. */
static int start(struct varwatch_watch *watch, const struct varwatch_attr *attr)
{
	struct varwatch_session *session = watch->link->session;
	struct varwatch_extra *extra = varwatch_extra(watch);
	int err;

	if (varwatch_cond_is_pair(&watch->cond)) {
		extra->page2 = varwatch_page_get(watch->page->space, attr->addr2, NULL);
		if (!extra->page2)
			return -ENOMEM;
	}
	if (attr->tid && bind_to_thread(watch, attr->tid))
		return -ESRCH;
	if (session->last_id == INT_MAX)
		return -ENOSPC;

	watch->id = session->last_id + 1;
	err = xa_insert(&session->watches, watch->id, watch, GFP_KERNEL_ACCOUNT);
	if (err)
		return err;

	prime(watch);
	if (attr->flags & VARWATCH_F_EXACT)
		err = varwatch_exact_add(watch);
	else
		err = varwatch_sampler_add(watch, granted_interval(watch));
	if (err) {
		xa_erase(&session->watches, watch->id);
		return err;
	}

	if (attr->tid)
		hash_add(thread_watches, &extra->thread_node, (unsigned long)extra->thread);
	watch->link->nr_watches++;
	return ++session->last_id;
}

/* Takes over @watch and @space, whatever happens. Under varwatch_mutex. */
static int install(struct varwatch_watch *watch, struct varwatch_space *space,
		   const struct varwatch_attr *attr)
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
		ret = start(watch, attr);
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
		ret = prepare_variable(mm, &attr->addr, attr->type);
	if (!ret && attr->type2)
		ret = prepare_variable(mm, &attr->addr2, attr->type2);
	if (ret)
		goto out;

	watch = watch_alloc(attr);
	space = watch ? varwatch_space_get(mm) : ERR_PTR(-ENOMEM);
	if (IS_ERR(space)) {
		if (watch)
			watch_dealloc(watch);
		ret = PTR_ERR(space);
		goto out;
	}

	varwatch_enter();
	watch->link = varwatch_link_get(session, task, mm);
	ret = install(watch, space, attr);
	varwatch_leave();
out:
	mmput(mm);
	put_task_struct(task);
	return ret;
}

/* A trigger that the watch has latched is still delivered. Under varwatch_mutex. */
void varwatch_watch_remove(struct varwatch_watch *watch)
{
	struct varwatch_session *session = watch->link->session;
	struct varwatch_extra *extra = varwatch_extra(watch);
	bool has_news;

	if (watch->flags & VARWATCH_F_EXACT)
		varwatch_exact_remove(watch);
	else
		varwatch_sampler_remove(watch);

	if (extra && extra->thread)
		hash_del(&extra->thread_node);
	xa_erase(&session->watches, watch->id);
	varwatch_watch_add_counts(watch, &session->past);
	watch->link->nr_watches--;

	raw_spin_lock_irq(&varwatch_lock);
	watch->state |= VARWATCH_W_REMOVED;
	has_news = watch->state & VARWATCH_W_NEWS;
	raw_spin_unlock_irq(&varwatch_lock);
	if (!has_news)
		varwatch_watch_free(watch);
}

/* Those of @link, or with NULL all of them */
void varwatch_watch_remove_all(struct varwatch_session *session, struct varwatch_link *link)
{
	struct varwatch_watch *watch;
	unsigned long id;

	xa_for_each(&session->watches, id, watch) {
		if (!link || watch->link == link)
			varwatch_watch_remove(watch);
		cond_resched();
	}
}

/* Removes a watch that its owner has not asked to, and says why. */
void varwatch_watch_end(struct varwatch_watch *watch, u8 reason)
{
	varwatch_tell_state(watch->link, watch->id, VARWATCH_STATE_ENDED, reason);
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
