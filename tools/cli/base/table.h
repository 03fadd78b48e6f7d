/* SPDX-License-Identifier: GPL-2.0 */
/* Finding things by name: exactly, and as near as can be. */
#ifndef VARWATCH_BASE_TABLE_H
#define VARWATCH_BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
	const char *name;
	const void *value;
	struct table_entry *next;
};

/* Filled, then sealed, then searched. It borrows its names, which may repeat. */
struct table {
	struct table_entry *entries;
	size_t count;
	struct table_entry **buckets;	/* NULL until it is sealed */
};

void table_add(struct table *table, const char *name, const void *value);
void table_seal(struct table *table);
void table_free(struct table *table);

/* The entry called @name that was added next after @last, or first if that is NULL. */
const struct table_entry *table_find(const struct table *table, const char *name,
				     const struct table_entry *last);

#define table_for_each_match(entry, table, name)				\
	for (__auto_type entry = table_find(table, name, NULL); entry;		\
	     (entry) = table_find(table, name, entry))

/* The name most like @wanted of those offered; @best stays NULL if none is close. */
struct nearest {
	const char *wanted;
	const char *best;
	unsigned int distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
void nearest_offer_table(struct nearest *nearest, const struct table *table);

#endif
