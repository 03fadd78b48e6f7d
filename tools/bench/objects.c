// SPDX-License-Identifier: GPL-2.0
/* The program that is sampled: objects that keep moving, and can go wrong. */
#include <sys/mman.h>

#include "bench.h"

const char *const job_names[] = {
	"threshold", "stall", "diff", "against", "rate", "terms", "pointer", "mix",
};

static char *objects;
static int nr_moving;

volatile struct object *object(int index)
{
	return (volatile struct object *)(objects + index * SPACING);
}

volatile int *variable(int index)
{
	return &object(index)->depth;
}

void map_variables(void)
{
	objects = mmap(NULL, MAX_VARIABLES * SPACING, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (objects == MAP_FAILED)
		err(1, "mmap");

	for (int i = 0; i < MAX_VARIABLES; i++)
		object(i)->backlog = (int *)&object(i)->errors;
}

/* From now on, each round of spin() changes the first @count objects. */
void set_moving(int count)
{
	nr_moving = count;
}

/* No condition holds at any time, even between two of the stores. */
void move_objects(void)
{
	static uint32_t round;
	const uint32_t level = ++round * 7 % 101;

	for (int i = 0; i < nr_moving; i++) {
		volatile struct object *at = object(i);

		at->depth = level;
		at->beat++;
		at->head += 3;
		at->tail = at->head - level - 3;
		at->limit = 200 + level;
		at->used = 1 + level;
		at->drops++;
		at->errors = level / 2;
	}
}

/* Stops the last of the moving objects, in a state in which each condition comes to hold. */
void break_object(void)
{
	volatile struct object *at = object(--nr_moving);

	at->depth = THRESHOLD + 1;
	at->head += 2 * THRESHOLD;
	at->used = 1000;
	at->drops += MAX_DROPS;
	at->errors = THRESHOLD + 1;
}

void mend_object(void)
{
	volatile struct object *at = object(nr_moving++);

	*at = (struct object){ .backlog = at->backlog };
}
