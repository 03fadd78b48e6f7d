// SPDX-License-Identifier: GPL-2.0
#include <linux/varwatch.h>

long varwatch_prctl(unsigned long op, unsigned long arg, unsigned long size,
		    unsigned long fd)
{
	return -EINVAL;
}

void __varwatch_fork(struct task_struct *child) { }
void __varwatch_exec_begin(void) { }
void __varwatch_exec(void) { }
void __varwatch_exit(bool group_dead) { }
void __varwatch_creds_changed(void) { }
