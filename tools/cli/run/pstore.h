/* SPDX-License-Identifier: GPL-2.0 */
/* Incidents that had not reached the disk when the machine went down. */
#ifndef VARWATCH_RUN_PSTORE_H
#define VARWATCH_RUN_PSTORE_H

#include "record/event.h"

/* What an earlier boot has left. The caller frees it all. */
struct leftovers {
	struct varwatch_record *host;		/* of that boot; NULL if there are no records */
	struct varwatch_record **records;
	size_t count;
};

struct pstore;

/*
 * Takes over @key_path, which names the file for the keys, and changes nothing yet.
 * Returns NULL if the kernel or the caller's rights do not allow for pstore.
 */
struct pstore *pstore_open(char *key_path, struct leftovers *leftovers);
/* Once the leftovers are saved: makes them unreadable, and keeps the keys for this boot. */
void pstore_begin(struct pstore *pstore);

/* These accept NULL. */

/* Has the kernel keep a copy of each of the session's incidents. */
void pstore_attach(struct pstore *pstore, struct varwatch_session *session);
/* Says that @record is on the disk or not wanted, so that its copy is not needed. */
void pstore_saved(struct pstore *pstore, const struct varwatch_record *record);
/* At the end of a recording, when nothing is left to recover */
void pstore_close(struct pstore *pstore);

#endif
