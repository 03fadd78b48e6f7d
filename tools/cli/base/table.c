// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <string.h>

#include "table.h"
#include "util.h"

/* Longer names get no suggestion. */
#define MAX_COMPARED	96

static struct table_entry **bucket(const struct table *table, const char *name)
{
	uint32_t hash = 2166136261U;	/* FNV-1a */

	while (*name)
		hash = (hash ^ (unsigned char)*name++) * 16777619;
	return &table->buckets[hash % (table->count + 1)];
}

void table_add(struct table *table, const char *name, const void *value)
{
	xpush(table->entries, table->count, (struct table_entry){ .name = name, .value = value });
}

void table_seal(struct table *table)
{
	table->buckets = xcalloc(table->count + 1, sizeof(*table->buckets));
	for (size_t i = table->count; i--;) {
		struct table_entry **head = bucket(table, table->entries[i].name);

		table->entries[i].next = *head;
		*head = &table->entries[i];
	}
}

void table_free(struct table *table)
{
	free(table->entries);
	free(table->buckets);
	*table = (struct table){};
}

const struct table_entry *table_find(const struct table *table, const char *name,
				     const struct table_entry *last)
{
	const struct table_entry *entry = last ? last->next : *bucket(table, name);

	while (entry && strcmp(entry->name, name))
		entry = entry->next;
	return entry;
}

static unsigned int least(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours; letter case is free. */
static unsigned int edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	unsigned char rows[3][MAX_COMPARED + 1];

	for (size_t i = 0; i <= a_len; i++) {
		unsigned char *row = rows[i % 3], *above = rows[(i + 2) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			unsigned int cost = row[j - 1] + 1;

			if (i) {
				bool differ = tolower((unsigned char)a[i - 1]) !=
					      tolower((unsigned char)b[j - 1]);

				cost = least(cost, least(above[j] + 1, above[j - 1] + differ));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost = least(cost, rows[(i + 1) % 3][j - 2] + 1);
			row[j] = cost;
		}
	}
	return rows[a_len % 3][b_len];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t wanted_len = strlen(nearest->wanted), len = strlen(name);
	unsigned int limit = nearest->best ? nearest->distance : (wanted_len + 4) / 3, distance;

	if (len > MAX_COMPARED || wanted_len > MAX_COMPARED ||
	    len >= wanted_len + limit || wanted_len >= len + limit)
		return;
	distance = edit_distance(nearest->wanted, wanted_len, name, len);
	if (distance < limit && strcmp(name, nearest->wanted)) {
		nearest->best = name;
		nearest->distance = distance;
	}
}

void nearest_offer_table(struct nearest *nearest, const struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		nearest_offer(nearest, table->entries[i].name);
}
