// SPDX-License-Identifier: GPL-2.0
/* varwatch: the list of services, and running them only while a session needs them. */
#include <linux/workqueue.h>

#include "service.h"

LIST_HEAD(varwatch_services);
size_t varwatch_state_size[VARWATCH_NR_OBJECTS] __ro_after_init;
u32 varwatch_features __ro_after_init;

/* Must be called before there can be a session, as from a subsys_initcall(). Returns 0. */
int __init varwatch_service_register(struct varwatch_service *service)
{
	int i;

	for (i = 0; i < VARWATCH_NR_OBJECTS; i++) {
		service->state_offset[i] = varwatch_state_size[i];
		varwatch_state_size[i] += ALIGN(service->state_size[i], sizeof(u64));
	}
	varwatch_features |= service->features;
	list_add_tail(&service->node, &varwatch_services);
	return 0;
}

bool varwatch_services_hold(struct varwatch_link *link, struct task_struct *thread)
{
	struct varwatch_service *service;

	list_for_each_entry(service, &varwatch_services, node)
		if (service->holds && service->holds(link, thread))
			return true;
	return false;
}

/**
 * struct demand - the privileged sessions, or the others
 * @mutex: for starting and stopping the services
 * @started: they run; under @mutex
 * @sessions: may drop without @mutex, but not rise
 * @stop_work: stops them
 */
struct demand {
	struct mutex mutex; /* see above */
	bool started;
	atomic_t sessions;
	struct work_struct stop_work;
};

static void stop_if_unused(struct work_struct *work);

static struct demand demands[2] = { {
	.mutex = __MUTEX_INITIALIZER(demands[0].mutex),
	.stop_work = __WORK_INITIALIZER(demands[0].stop_work, stop_if_unused),
}, {
	.mutex = __MUTEX_INITIALIZER(demands[1].mutex),
	.stop_work = __WORK_INITIALIZER(demands[1].stop_work, stop_if_unused),
} };

static void stop_if_unused(struct work_struct *work)
{
	struct demand *demand = container_of(work, struct demand, stop_work);

	mutex_lock(&demand->mutex);
	if (!atomic_read(&demand->sessions)) {
		varwatch_call_services_reverse(stop, demand == &demands[true]);
		demand->started = false;
	}
	mutex_unlock(&demand->mutex);
}

/* The caller may be one of the services' threads, so somebody else stops them. */
void varwatch_services_put(bool privileged)
{
	if (atomic_dec_and_test(&demands[privileged].sessions))
		queue_work(system_unbound_wq, &demands[privileged].stop_work);
}

int varwatch_services_get(bool privileged)
{
	struct demand *demand = &demands[privileged];
	struct varwatch_service *service;
	int err = 0;

	mutex_lock(&demand->mutex);
	list_for_each_entry(service, &varwatch_services, node)
		if (!demand->started && !err && service->on_start)
			err = service->on_start(privileged);

	if (err)
		varwatch_call_services_reverse(stop, privileged);
	else
		atomic_inc(&demand->sessions);
	demand->started = !err;
	mutex_unlock(&demand->mutex);
	return err;
}
