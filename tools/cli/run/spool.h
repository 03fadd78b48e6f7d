/* SPDX-License-Identifier: GPL-2.0 */
/* --spool: a directory with one complete capture for each incident. */
#ifndef VARWATCH_RUN_SPOOL_H
#define VARWATCH_RUN_SPOOL_H

#include "incident.h"
#include "output.h"

struct spool;

/* A @max_size of 0 stands for the default. On failure this prints the reason, and returns NULL. */
struct spool *spool_open(const char *directory, uint64_t max_size);
/*
 * Returns the path of the new capture, for the caller to free; or NULL, if the
 * record is counted as left out. @host is the record that begins the capture.
 */
char *spool_save(struct spool *spool, const struct varwatch_record *host,
		 const struct varwatch_record *record, const struct incident *incident);
/* The records that were left out, and the triggers that were left out or trimmed away */
struct shortfall spool_shortfall(const struct spool *spool);
void spool_close(struct spool *spool);

#endif
