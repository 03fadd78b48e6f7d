/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say how a watch behaves, on the command line or after its condition. */
#ifndef VARWATCH_SYNTAX_SETTING_H
#define VARWATCH_SYNTAX_SETTING_H

#include <getopt.h>

#include <linux/varwatch.h>

/* In varwatch_attr.history, until an option has set it */
#define HISTORY_UNSET	UINT32_MAX

enum {
	SETTING_INTERVAL = 'i',
	SETTING_HISTORY = 0x400,
	SETTING_HOLDOFF,
	SETTING_SIGNAL,
	SETTING_FLAG = 1 << 16,	/* ORed with the VARWATCH_F_* that the option sets */
};

/* For getopt_long() */
extern const struct option setting_names[];

/* Sets a field of @attr. Returns NULL, or what is wrong with @value. */
const char *setting_apply(struct varwatch_attr *attr, int setting, const char *value);

#endif
