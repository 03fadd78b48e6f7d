// SPDX-License-Identifier: GPL-2.0
/* The small recorder's stand-ins agree with the C library, on seeded random input. */
#include <stdlib.h>
#include <string.h>

#include "../cli/tap.h"

#define memmem	small_memmem
#define strstr	small_strstr
#define qsort	small_qsort
#include "../../tools/small/libc.c"
#undef memmem
#undef strstr
#undef qsort

#define ROUNDS		5000
#define ITEM_SIZE	3
#define MAX_ITEMS	70

/* Of few letters, so that matches and ties are common */
static size_t random_text(char *text, size_t most)
{
	const size_t len = random() % (most + 1);

	for (size_t i = 0; i < len; i++)
		text[i] = 'a' + random() % 3;
	text[len] = '\0';
	return len;
}

static void searches_find_the_first_match(void)
{
	char haystack[21], needle[5];

	for (int round = 0; round < ROUNDS; round++) {
		const size_t size = random_text(haystack, 20), len = random_text(needle, 4);

		EXPECT(small_strstr(haystack, needle) == strstr(haystack, needle));
		EXPECT(small_memmem(haystack, size, needle, len) ==
		       memmem(haystack, size, needle, len));
	}
}

static int compare_items(const void *a, const void *b)
{
	return memcmp(a, b, ITEM_SIZE);
}

static void sorting_gives_the_same_order(void)
{
	char ours[MAX_ITEMS * ITEM_SIZE + 1], theirs[sizeof(ours)];

	for (int round = 0; round < ROUNDS; round++) {
		const size_t len = random_text(ours, sizeof(ours) - 1);

		memcpy(theirs, ours, len + 1);
		small_qsort(ours, len / ITEM_SIZE, ITEM_SIZE, compare_items);
		qsort(theirs, len / ITEM_SIZE, ITEM_SIZE, compare_items);
		EXPECT(!strcmp(ours, theirs));
	}
}

int main(void)
{
	srandom(1);
	RUN(searches_find_the_first_match);
	RUN(sorting_gives_the_same_order);
	return tap_finish();
}
