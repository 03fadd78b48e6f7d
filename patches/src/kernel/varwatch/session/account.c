// SPDX-License-Identifier: GPL-2.0
/* varwatch: how much each user may have. */
#include <linux/slab.h>

#include "service.h"

static DEFINE_SPINLOCK(accounts_lock);
static LIST_HEAD(accounts);

/* Returns a reference, or NULL if there is no memory. */
struct varwatch_account *varwatch_account_get(kuid_t uid, bool privileged)
{
	struct varwatch_account *account, *new;

	new = kzalloc(sizeof(*new) + varwatch_state_size[VARWATCH_IN_ACCOUNT], VARWATCH_GFP);
	if (!new)
		return NULL;
	refcount_set(&new->refs, 1);
	new->uid = uid;
	new->privileged = privileged;
	varwatch_call_services(account_init, new);

	spin_lock(&accounts_lock);
	list_for_each_entry(account, &accounts, node) {
		if (uid_eq(account->uid, uid) && account->privileged == privileged) {
			refcount_inc(&account->refs);
			spin_unlock(&accounts_lock);
			kfree(new);
			return account;
		}
	}
	list_add(&new->node, &accounts);
	spin_unlock(&accounts_lock);
	return new;
}

void varwatch_account_put(struct varwatch_account *account)
{
	bool is_last;

	if (refcount_dec_not_one(&account->refs))
		return;

	spin_lock(&accounts_lock);
	is_last = refcount_dec_and_test(&account->refs);
	if (is_last)
		list_del(&account->node);
	spin_unlock(&accounts_lock);
	if (is_last)
		kfree(account);
}

int varwatch_charge(struct varwatch_account *account, enum varwatch_resource what,
		    unsigned int amount)
{
	int used = atomic_read(&account->used[what]);

	do {
		if (amount && (u64)used + amount > READ_ONCE(varwatch_sysctls.max_user[what]))
			return -EDQUOT;
	} while (!atomic_try_cmpxchg(&account->used[what], &used, used + amount));
	return 0;
}
