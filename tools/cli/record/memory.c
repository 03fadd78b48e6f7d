// SPDX-License-Identifier: GPL-2.0
/* Memory that lasts as long as an event. */
#include <string.h>

#include "event.h"

void *event_alloc(struct event *event, size_t count, size_t size)
{
	void *memory = xcalloc(count, size);

	xpush(event->allocations, event->nr_allocations, memory);
	return memory;
}

char *event_strdup(struct event *event, const char *text)
{
	return strcpy(event_alloc(event, strlen(text) + 1, 1), text);
}
