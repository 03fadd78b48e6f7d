// SPDX-License-Identifier: GPL-2.0
/*
 * For the small recorder, in place of musl's own, which take over 4 KB between them to be
 * fast on long needles and on sorted arrays. The recorder's needles have a few bytes.
 */
#include <stdlib.h>
#include <string.h>

void *memmem(const void *haystack, size_t size, const void *needle, size_t len)
{
	for (size_t at = 0; at + len <= size; at++)
		if (!memcmp((const char *)haystack + at, needle, len))
			return (char *)haystack + at;
	return NULL;
}

char *strstr(const char *haystack, const char *needle)
{
	return memmem(haystack, strlen(haystack), needle, strlen(needle));
}

static void swap_items(char *a, char *b, size_t size)
{
	while (size--) {
		const char byte = a[size];

		a[size] = b[size];
		b[size] = byte;
	}
}

/* A heap sort, so no input makes it slow. The heap is the first @count items. */
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	char *items = base;

	for (size_t root = count / 2; count > 1;) {
		if (root)
			root--;
		else
			swap_items(items, items + --count * size, size);
		for (size_t at = root, child; (child = 2 * at + 1) < count; at = child) {
			if (child + 1 < count &&
			    compare(items + child * size, items + (child + 1) * size) < 0)
				child++;
			if (compare(items + at * size, items + child * size) >= 0)
				break;
			swap_items(items + at * size, items + child * size, size);
		}
	}
}
