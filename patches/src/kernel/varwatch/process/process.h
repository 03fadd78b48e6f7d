/* SPDX-License-Identifier: GPL-2.0 */
/* What the services that follow threads and processes share. */
#ifndef _VARWATCH_PROCESS_H
#define _VARWATCH_PROCESS_H

#include "../session/record.h"
#include "../session/service.h"

/* hold.c */
bool varwatch_hold(struct varwatch_link *link, struct task_struct *thread, u32 needs);
bool varwatch_is_stuck(struct varwatch_session *session);

/* processes.c */
void varwatch_emit_process(struct varwatch_link *link, struct task_struct *thread, u16 event,
			   u16 flags);

#endif /* _VARWATCH_PROCESS_H */
