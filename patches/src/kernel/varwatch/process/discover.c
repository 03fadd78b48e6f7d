// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: finding the processes that a session waits for, by name or by cgroup.
 *
 * While any session does, every exec on the machine comes through here. Until it has
 * matched, it takes no lock that a session's owner could keep busy.
 */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/nsproxy.h>
#include <linux/ptrace.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "process.h"

#define DISCOVER_FLAGS (VARWATCH_FOLLOW_CRASHES | VARWATCH_FOLLOW_PROCESSES | \
			VARWATCH_FOLLOW_HOLD_FORK | VARWATCH_FOLLOW_HOLD_EXEC)

/**
 * struct search - what a session waits for; it does not change
 * @attr: as given
 * @cred: of whoever asked
 * @charged: the links that it makes count against the session's account
 * @cgroup: a path from the real root and without a '/' at its end, or NULL. A service's
 *	cgroup is made anew at each start, so a reference to it would not do.
 */
struct search {
	struct varwatch_discover attr;
	const struct cred *cred;
	bool charged;
	char *cgroup;
};

struct access_check {
	struct work_struct work;
	const struct cred *cred;
	struct task_struct *task;
	bool allowed;
};

atomic_t varwatch_discoverers;

static struct varwatch_service service;

static struct search **search_of(struct varwatch_session *session)
{
	return varwatch_state(&service, SESSION, session);
}

/* Returns, for kfree(), the path of the caller's cgroup or of its namespace's root; or NULL. */
static char *get_cgroup_path(bool of_namespace)
{
	char *path = NULL;
#ifdef CONFIG_CGROUPS
	struct css_set *set;

	path = kmalloc(PATH_MAX, VARWATCH_GFP);
	if (!path)
		return NULL;

	rcu_read_lock();
	set = of_namespace ? current->nsproxy->cgroup_ns->root_cset : task_css_set(current);
	if (cgroup_path(set->dfl_cgrp, path, PATH_MAX) < 0 || !strcmp(path, "/"))
		*path = '\0';
	rcu_read_unlock();
#endif
	return path;
}

static bool is_in_cgroup(const char *wanted)
{
	char *path = get_cgroup_path(false);
	size_t len = strlen(wanted);
	bool is_in = path && !strncmp(path, wanted, len) && (!path[len] || path[len] == '/');

	kfree(path);
	return is_in;
}

static bool is_named(const struct search *search, const char *name)
{
	int i;

	for (i = 0; i < VARWATCH_DISCOVER_NAMES; i++) {
		const char *wanted = search->attr.names[i];
		size_t len = strlen(wanted);

		if (len && !strncmp(name, wanted,
				    wanted[len - 1] == '*' ? len - 1 : VARWATCH_COMM_LEN - 1))
			return true;
	}
	return false;
}

static bool has_names(const struct search *search)
{
	return memchr_inv(search->attr.names, 0, sizeof(search->attr.names));
}

static bool runs_named_file(const struct search *search)
{
	struct file *exe = get_mm_exe_file(current->mm);
	struct name_snapshot name;
	bool found;

	if (!exe)
		return false;

	take_dentry_name_snapshot(&name, exe->f_path.dentry);
	found = is_named(search, name.name.name);
	release_dentry_name_snapshot(&name);
	fput(exe);
	return found;
}

/* The first test is a quick part of may_attach(). */
static bool matches(const struct search *search, bool is_exec)
{
	char comm[TASK_COMM_LEN];

	if (!uid_eq(search->cred->uid, current_uid()) &&
	    !varwatch_may_ptrace_in(search->cred, current_user_ns()))
		return false;

	get_task_comm(comm, current);
	if (!is_named(search, comm) &&
	    (!is_exec || (has_names(search) && !runs_named_file(search))))
		return false;
	return !search->cgroup || is_in_cgroup(search->cgroup);
}

static void check_access(struct work_struct *work)
{
	struct access_check *check = container_of(work, struct access_check, work);
	const struct cred *old = override_creds(check->cred);

	check->allowed = ptrace_may_access(check->task,
					   PTRACE_MODE_ATTACH_REALCREDS | PTRACE_MODE_NOAUDIT);
	revert_creds(old);
}

/*
 * Whether a stranger with @cred could ptrace the caller, with the say of the security
 * modules. A task may always look at itself, so another has to ask.
 */
static bool may_attach(const struct cred *cred)
{
	struct access_check check = { .cred = cred, .task = current };

	INIT_WORK_ONSTACK(&check.work, check_access);
	queue_work(system_highpri_wq, &check.work);
	flush_work(&check.work);
	destroy_work_on_stack(&check.work);
	return check.allowed;
}

static void subscribe(struct varwatch_session *session, const struct search *search, bool is_exec)
{
	struct varwatch_target *target = varwatch_target_get(current);
	struct varwatch_link *link = ERR_PTR(-ENOMEM);

	if (target) {
		/* From here on, a change of credentials revokes the link. */
		rt_mutex_lock(&target->mutex);
		link = varwatch_link_find(session, target);
		if (!link && may_attach(search->cred))
			link = varwatch_link_create(session, target, search->cred, search->charged);
	}
	if (IS_ERR_OR_NULL(link)) {
		if (link)
			varwatch_count_lost(session, 0);
		varwatch_target_release(target);
		return;
	}

	/* Otherwise the subscription has just reported this exec, and holds it. */
	if (!is_exec || !(link->follow & VARWATCH_FOLLOW_HOLD_EXEC)) {
		varwatch_link_follow(link, link->follow | search->attr.flags, search->attr.hold_ns,
				     false);
		varwatch_emit_process(link, current,
				      is_exec ? VARWATCH_PROCESS_EXEC : VARWATCH_PROCESS_NAMED,
				      VARWATCH_PROCESS_DISCOVERED | VARWATCH_PROCESS_HELD);
	}
	varwatch_link_release(link);
}

void __varwatch_discover(bool is_exec)
{
	struct varwatch_session *session;
	unsigned long id;

	for (id = 0; (session = varwatch_next_session(&id)); id++) {
		/* Pairs with the cmpxchg() in discover(). */
		const struct search *search = smp_load_acquire(search_of(session));

		if (search && session->opener != task_tgid(current) &&
		    task_tgid_nr_ns(current, session->ns) && matches(search, is_exec))
			subscribe(session, search, is_exec);
		varwatch_session_put(session);
		cond_resched();
	}
}

static int set_cgroup(struct search *search)
{
	char *given, *root;
	size_t len;

	if (!IS_ENABLED(CONFIG_CGROUPS))
		return -EOPNOTSUPP;
	given = strndup_user(u64_to_user_ptr(search->attr.cgroup), PATH_MAX);
	if (IS_ERR(given))
		return PTR_ERR(given);
	if (*given != '/') {
		kfree(given);
		return -EINVAL;
	}

	for (len = strlen(given); len && given[len - 1] == '/'; len--)
		given[len - 1] = '\0';
	root = get_cgroup_path(true);
	if (root)
		search->cgroup = kasprintf(VARWATCH_GFP_ACCOUNT, "%s%s", root, given);
	kfree(root);
	kfree(given);
	return search->cgroup ? 0 : -ENOMEM;
}

static int check_attr(const struct varwatch_discover *attr)
{
	int i;

	if ((attr->flags & ~DISCOVER_FLAGS) || !(attr->flags & VARWATCH_FOLLOW_PROCESSES) ||
	    attr->reserved)
		return -EINVAL;
	for (i = 0; i < VARWATCH_DISCOVER_NAMES; i++)
		if (!memchr(attr->names[i], '\0', VARWATCH_COMM_LEN))
			return -ENAMETOOLONG;
	if (attr->hold_ns > VARWATCH_MAX_TIME_NS)
		return -ERANGE;
	if ((attr->flags & VARWATCH_FOLLOW_CRASHES) && !IS_ENABLED(CONFIG_VARWATCH_CRASHES))
		return -EOPNOTSUPP;
	return 0;
}

static void free_search(struct search *search)
{
	put_cred(search->cred);
	kfree(search->cgroup);
	kfree(search);
}

/* VARWATCH_DISCOVER */
static int discover(struct varwatch_session *session, void *arg)
{
	struct varwatch_discover *attr = arg;
	int err = check_attr(attr);
	struct search *search;

	if (err)
		return err;
	search = kzalloc(sizeof(*search), VARWATCH_GFP_ACCOUNT);
	if (!search)
		return -ENOMEM;

	search->attr = *attr;
	search->cred = get_current_cred();
	search->charged = !varwatch_privileged();
	err = attr->cgroup ? set_cgroup(search) : 0;
	if (!err && cmpxchg(search_of(session), NULL, search))
		err = -EEXIST;
	if (err)
		free_search(search);
	else
		atomic_inc(&varwatch_discoverers);
	return err;
}

static void session_free(struct varwatch_session *session)
{
	if (*search_of(session)) {
		free_search(*search_of(session));
		atomic_dec(&varwatch_discoverers);
	}
}

static struct varwatch_service service __ro_after_init = {
	.state_size[VARWATCH_IN_SESSION]	= sizeof(struct search *),
	.operations[VARWATCH_DISCOVER]		= discover,
	.on_session_free			= session_free,
};

static int __init varwatch_discover_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_discover_init);
