// SPDX-License-Identifier: GPL-2.0
/* varwatch: who wants a timeline. The CPUs record only while some link does. */
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "timeline.h"

/* Or a user could interrupt every CPU all the time, by starting and stopping. */
#define LINGER	(5 * HZ)

/**
 * struct wish - what one link has asked for; under the target's mutex
 * @before_ns: how far back its records go, or 0
 * @since: when it began to ask. It had no right to anything earlier.
 */
struct wish {
	u64 before_ns;
	u64 since;
};

static struct varwatch_service service;

/* For starting and stopping, and the two variables after it */
static DEFINE_MUTEX(recording_mutex);
static bool is_recording;
static unsigned int rings_kb;

/* Links that ask, and calls that are about to. It may drop without the mutex, but not rise. */
static atomic_t nr_users;

static void free_memory(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		vfree(per_cpu(varwatch_rings, cpu).entries);
		per_cpu(varwatch_rings, cpu) = (struct varwatch_ring) {};
	}
	varwatch_names_free();
	varwatch_codes_free();
	varwatch_unreserve(true, rings_kb);
}

static int alloc_ring(int cpu, size_t size)
{
	struct varwatch_ring *ring = per_cpu_ptr(&varwatch_rings, cpu);

	ring->entries = __vmalloc_node(size, 1, VARWATCH_GFP | __GFP_ZERO, cpu_to_node(cpu),
				       __builtin_return_address(0));
	ring->mask = size / sizeof(*ring->entries) - 1;
	return ring->entries ? 0 : -ENOMEM;
}

static unsigned int wanted_kb(void)
{
	return rounddown_pow_of_two(READ_ONCE(varwatch_sysctls.timeline_kb)) * num_possible_cpus();
}

/* Every possible CPU gets a ring, so that hotplug needs no care. */
static int start_recording(void)
{
	int cpu, err;

	rings_kb = wanted_kb();
	err = varwatch_reserve(true, rings_kb);
	if (err)
		return err;

	for_each_possible_cpu(cpu)
		err = err ?: alloc_ring(cpu, rings_kb / num_possible_cpus() * SZ_1K);
	err = err ?: varwatch_names_alloc() ?: varwatch_codes_alloc() ?: varwatch_probes_attach();
	if (err)
		free_memory();
	is_recording = !err;
	return err;
}

static void stop_if_unused(void)
{
	if (is_recording && !atomic_read(&nr_users)) {
		varwatch_probes_detach();
		free_memory();
		is_recording = false;
	}
}

static void try_to_stop(struct work_struct *work)
{
	mutex_lock(&recording_mutex);
	stop_if_unused();
	mutex_unlock(&recording_mutex);
}

static DECLARE_DELAYED_WORK(stop_work, try_to_stop);

static int get_recording(void)
{
	int err = 0;

	if (mutex_lock_killable(&recording_mutex))
		return -EINTR;
	if (rings_kb != wanted_kb())
		stop_if_unused();
	if (!is_recording)
		err = start_recording();
	if (!err)
		atomic_inc(&nr_users);
	mutex_unlock(&recording_mutex);
	return err;
}

/* Stopping takes a grace period, for which a target that exits must not wait. */
static void put_recording(struct varwatch_session *session)
{
	if (atomic_dec_and_test(&nr_users))
		mod_delayed_work(system_unbound_wq, &stop_work, session->privileged ? 0 : LINGER);
}

static struct wish *wish_of(struct varwatch_link *link)
{
	return varwatch_state(&service, LINK, link);
}

static struct varwatch_sites *sites_of(struct varwatch_target *target)
{
	return rcu_dereference_protected(varwatch_timeline_of(target)->sites,
					 lockdep_is_held(&target->mutex));
}

/* Links share their target's sites, and each pays as if it had them alone. */
static int pay_for_sites(struct varwatch_link *link)
{
	unsigned int kb = varwatch_sites_kb();
	int err = varwatch_reserve(link->session->privileged, kb);

	if (err)
		return err;
	err = varwatch_charge(link->session->account, VARWATCH_USE_KB, link->charged ? kb : 0);
	if (err)
		varwatch_unreserve(link->session->privileged, kb);
	return err;
}

static void refund_sites(struct varwatch_link *link)
{
	unsigned int kb = varwatch_sites_kb();

	varwatch_uncharge(link->session->account, VARWATCH_USE_KB, link->charged ? kb : 0);
	varwatch_unreserve(link->session->privileged, kb);
}

/* The caller keeps the recording on. @new is used if the target has no sites yet. */
static int begin_wish(struct varwatch_link *link, struct varwatch_sites *new)
{
	struct varwatch_timeline_target *state = varwatch_timeline_of(link->target);
	int err = pay_for_sites(link);

	if (err)
		return err;

	if (!sites_of(link->target))
		rcu_assign_pointer(state->sites, varwatch_sites_get(new));
	atomic_add(varwatch_sees_codes(link->session), &varwatch_code_readers);
	state->nr_links++;
	atomic_inc(&nr_users);
	wish_of(link)->since = ktime_get_ns();
	varwatch_link_count_item(link, true);
	return 0;
}

static void link_end(struct varwatch_link *link, u8 reason)
{
	struct varwatch_timeline_target *state = varwatch_timeline_of(link->target);
	struct varwatch_sites *sites = sites_of(link->target);

	if (!wish_of(link)->before_ns)
		return;

	wish_of(link)->before_ns = 0;
	if (!--state->nr_links) {
		RCU_INIT_POINTER(state->sites, NULL);
		varwatch_sites_put(sites);
	}
	refund_sites(link);
	atomic_sub(varwatch_sees_codes(link->session), &varwatch_code_readers);
	put_recording(link->session);
	varwatch_link_count_item(link, false);
}

static int end_wish(struct varwatch_link *link, void *unused)
{
	link_end(link, 0);
	return 0;
}

struct setting {
	u64 before_ns;
	struct varwatch_sites *sites;
};

static int set_wish(struct varwatch_link *link, void *arg)
{
	const struct setting *setting = arg;
	int err = wish_of(link)->before_ns ? 0 : begin_wish(link, setting->sites);

	if (err)
		return err;
	wish_of(link)->before_ns = setting->before_ns;
	varwatch_sites_keep_for(sites_of(link->target), setting->before_ns);
	return 0;
}

/* VARWATCH_TIMELINE */
static int set_timeline(struct varwatch_session *session, void *arg)
{
	struct varwatch_timeline *attr = arg;
	struct setting setting = { .before_ns = attr->before_ns };
	int err;

	if (attr->flags)
		return -EINVAL;
	if (attr->before_ns > VARWATCH_MAX_BEFORE_NS)
		return -ERANGE;
	if (!attr->before_ns)
		return varwatch_with_link(session, attr->pid, end_wish, NULL);
	if (!READ_ONCE(varwatch_sysctls.unprivileged_timeline) && !varwatch_privileged())
		return -EACCES;

	err = get_recording();
	if (err)
		return err;
	/* Here, since the caller's cgroup is charged, and that must not be under a mutex. */
	setting.sites = varwatch_sites_alloc();
	err = setting.sites ? varwatch_with_link(session, attr->pid, set_wish, &setting) : -ENOMEM;
	varwatch_sites_put(setting.sites);
	put_recording(session);
	return err;
}

struct reading {
	struct varwatch_draft draft;
	u64 since;
};

/* This takes long and has no budget, so nobody is kept waiting for the target's mutex. */
static int fill_reading(struct varwatch_link *link, void *arg)
{
	struct wish *wish = wish_of(link), was = *wish;
	struct reading *reading = arg;
	struct varwatch_sites *sites;

	if (!was.before_ns)
		return -ENOENT;
	sites = varwatch_sites_get(sites_of(link->target));
	atomic_inc(&nr_users);
	varwatch_draft_begin(&reading->draft, VARWATCH_RECORD_TIMELINE, link, ktime_get_ns());

	rt_mutex_unlock(&link->target->mutex);
	varwatch_add_timeline(&reading->draft, link, sites, max(reading->since, was.since));
	varwatch_sites_put(sites);
	put_recording(link->session);
	rt_mutex_lock(&link->target->mutex);

	/* If the right has ended meanwhile, the record may show too much. */
	return wish->before_ns && wish->since == was.since ? 0 : -ENOENT;
}

/* VARWATCH_TIMELINE_READ. The memory is the caller's, and no more than a record of its session. */
static int read_timeline(struct varwatch_session *session, void *arg)
{
	struct varwatch_timeline_read *attr = arg;
	struct reading reading = {
		.draft.size = ALIGN_DOWN(min(attr->size, session->draft.size), 8),
		.since = attr->since_ns,
	};
	unsigned int kb = DIV_ROUND_UP(reading.draft.size, SZ_1K);
	unsigned int charge = session->privileged ? 0 : kb;
	struct varwatch_record *record;
	int ret;

	if (attr->size < sizeof(*record))
		return -EMSGSIZE;
	if (varwatch_charge(session->account, VARWATCH_USE_KB, charge))
		return -EDQUOT;

	record = kvmalloc(reading.draft.size, VARWATCH_GFP_ACCOUNT);
	reading.draft.record = record;
	ret = record ? varwatch_with_link(session, attr->pid, fill_reading, &reading) : -ENOMEM;
	if (!ret && copy_to_user(u64_to_user_ptr(attr->record), record, record->size))
		ret = -EFAULT;
	kvfree(record);
	varwatch_uncharge(session->account, VARWATCH_USE_KB, charge);
	return ret;
}

static void snapshot_taken(struct varwatch_link *link, struct varwatch_record *record)
{
	struct wish *wish = wish_of(link);
	u32 size = link->session->draft.size;
	/* The rest is for the symbols. */
	struct varwatch_draft draft = { record, size - size / 32 };

	if (wish->before_ns)
		varwatch_add_timeline(&draft, link, sites_of(link->target),
				      max_t(s64, record->time_ns - wish->before_ns, wish->since));
}

static struct varwatch_service service __ro_after_init = {
	.features				= VARWATCH_HAS_TIMELINE,
	.state_size[VARWATCH_IN_TARGET]		= sizeof(struct varwatch_timeline_target),
	.state_size[VARWATCH_IN_LINK]		= sizeof(struct wish),
	.operations[VARWATCH_TIMELINE]		= set_timeline,
	.operations[VARWATCH_TIMELINE_READ]	= read_timeline,
	.on_link_end				= link_end,
	.on_snapshot_taken			= snapshot_taken,
};

static int __init varwatch_timeline_init(void)
{
	varwatch_service_register(&service);
	varwatch_timeline_offset = service.state_offset[VARWATCH_IN_TARGET];
	return 0;
}
subsys_initcall(varwatch_timeline_init);
