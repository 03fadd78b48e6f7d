/* SPDX-License-Identifier: GPL-2.0 */
/* Saving a recording, within --max-size and over as many files as --rotate makes. */
#ifndef VARWATCH_RUN_CAPTURE_WRITE_H
#define VARWATCH_RUN_CAPTURE_WRITE_H

#include "output.h"

struct capture_writer;

/*
 * On failure these print the reason, and return NULL or -1. Unless @past_host is NULL,
 * the records are those of its boot, until capture_begin_this_boot().
 */
struct capture_writer *capture_create(const struct output_options *options,
				      const struct varwatch_record *past_host);
void capture_begin_this_boot(struct capture_writer *writer);
/* A record that finds no room is counted, which is no failure. With --rotate, nothing is. */
int capture_append(struct capture_writer *writer, const struct varwatch_record *record);
int capture_finish(struct capture_writer *writer);

/* The records that were left out, and the triggers that were left out or trimmed away */
struct shortfall capture_shortfall(const struct capture_writer *writer);

#endif
