/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_RUN_AFTER_H
#define VARWATCH_RUN_AFTER_H

#include <varwatch.h>

/* A copy of the trigger @record, with the samples and the timeline that @session has since */
struct varwatch_record *add_aftermath(struct varwatch_session *session,
				      const struct varwatch_record *record);

#endif
