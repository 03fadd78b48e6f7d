/* SPDX-License-Identifier: GPL-2.0 */
/* Uses a known amount of stack. */
#ifndef DEPTH_H
#define DEPTH_H

#include "calls.h"

/* Where the latest dig() began, and the lowest byte that it wrote. */
extern volatile uintptr_t dig_start, dig_bottom;

/* Write @bytes of stack from the top down, and call @at_bottom there unless it is NULL. */
void dig(size_t bytes, void (*at_bottom)(void));
/* The same in a new thread with a stack of @stack_size. Returns its id, once it has exited. */
pid_t dig_in_thread(size_t stack_size, size_t bytes, void (*at_bottom)(void));

/* The depth of the latest dig(), after a check that @stack begins where that did. */
size_t true_depth(const struct varwatch_stack *stack);

#define CHECK_NEAR(bytes, truth) ({						\
	long long truth_ = (truth), page_ = PAGE;				\
										\
	CHECK_BETWEEN(bytes, truth_ - page_, truth_ + page_);			\
})

#endif
