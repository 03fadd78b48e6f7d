/* SPDX-License-Identifier: GPL-2.0 */
/* The hook through which ramoops lends varwatch its zone for messages. */
#ifndef _LINUX_VARWATCH_PERSIST_H
#define _LINUX_VARWATCH_PERSIST_H

#include <linux/types.h>

struct persistent_ram_zone;

typedef int (*varwatch_zone_write_t)(struct persistent_ram_zone *zone, const void *bytes,
				     unsigned int size);

#if defined(CONFIG_VARWATCH) && defined(CONFIG_PSTORE_PMSG)
void varwatch_set_zone(struct persistent_ram_zone *zone, size_t size,
		       varwatch_zone_write_t write);
#else
static inline void varwatch_set_zone(struct persistent_ram_zone *zone, size_t size,
				     varwatch_zone_write_t write)
{
}
#endif

#endif /* _LINUX_VARWATCH_PERSIST_H */
